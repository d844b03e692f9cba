package engine

import (
	"io"
	"strings"
	"testing"
)

func TestNotesOnInputThatWouldQuietlyMislead(t *testing.T) {
	const dated = "CREATE STREAM input (k STRING, since TIMESTAMP)"
	table := func(rows string) string {
		return "CREATE TABLE t (k STRING PRIMARY KEY, n TIMESTAMP) WITH (file = '" + writeFile(t, "t.csv", rows) + "'); SELECT t.n FROM input JOIN t USING (k)"
	}
	for _, c := range []struct{ script, records, note string }{
		{"SELECT COUNT(*) FROM input OVER (WINDOW 1 DAY)", "k,since\na,2024-01-15 10:00\n", "declare input WITH (timestamp = 'since')"},
		{dated + "; SELECT since FROM input", "k,since\na,\nb,45306\n", "column since has times on 1 or 2 January 1970"},
		{dated + "; SELECT since FROM input", "k,since\na,2024-01-15\nb,0\n", ""},
		{dated + " WITH (time_unit = 'ms'); SELECT since FROM input", "k,since\na,45306\n", ""},
		{table("k,n\n"), "k,n\na,1\n", "table t is empty"},
		{table("k,n\nb,45306\n"), "k,n\na,1\n", "column n has times on 1 or 2 January 1970"},
		{table("k,n\nb,2024-01-15\n"), "k,n\na,1\n", ""},
	} {
		var notes strings.Builder
		config := Config{Inputs: map[string]string{"input": writeFile(t, "input.csv", c.records)}, Output: io.Discard, Notice: func(note string) { notes.WriteString(note) }}
		if _, err := Run(t.Context(), c.script, config); err != nil {
			t.Fatal(err)
		}
		if got := notes.String(); !strings.Contains(got, c.note) || c.note == "" && got != "" {
			t.Errorf("%s: got the notes %q, want %q", c.script, got, c.note)
		}
	}
}
