package sql

import "testing"

func TestTypesReadBackAsWritten(t *testing.T) {
	read := func(text string) string {
		script, err := noCatalog().Compile("CREATE STREAM t (x " + text + ")")
		if err != nil {
			t.Fatal(err)
		}
		return script.Streams[0].Columns[0].Type.String()
	}
	for written, want := range map[string]string{
		"numeric(10)": "DECIMAL(10,0)", "NUMBER(5, 2)": "DECIMAL(5,2)", "decimal": "DECIMAL(38,9)", "number": "NUMBER", "jsonb": "JSON",
		"int[][]": "ARRAY<ARRAY<BIGINT>>", "TEXT ARRAY": "ARRAY<STRING>", "MAP(VARCHAR(9), array<float>)": "MAP<STRING, ARRAY<DOUBLE>>",
		"ROW<a INT, `b.\"c` ROW(end TIMESTAMP(3) WITH TIME ZONE, \"1\" INTERVAL)>": `STRUCT<a BIGINT, "b.""c" STRUCT<end TIMESTAMP, "1" INTERVAL>>`,
	} {
		if got := read(written); got != want || read(got) != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}
