package input

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/value"
)

func asParquet[T any](t *testing.T, rows ...T) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// inFolder writes paths and contents in turn.
func inFolder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func describe(t *testing.T, in *Input) (columns value.Type, records string) {
	t.Helper()
	inferred, err := in.Infer(t.Context(), Inference{})
	if err != nil {
		t.Fatal(err)
	}
	all, err := readAll(t.Context(), in, inferred.Columns...)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range all {
		records += fmt.Sprintf("%s:%d %s\n", filepath.Base(f.File), f.Line, f.json)
	}
	return value.StructOf(inferred.Columns), records
}

func TestFolderOfDifferingFiles(t *testing.T) {
	type older struct {
		ID    int32 `parquet:"id"`
		Price int32 `parquet:"price,decimal(2:9)"`
	}
	type newer struct {
		Price int64  `parquet:"Price,decimal(4:10)"`
		Shop  string `parquet:"shop"`
	}
	dir := inFolder(t,
		"shop=a%2Fb/hour=9/1.parquet", asParquet(t, older{1, 150}, older{2, -5}),
		"shop=c/hour=10/2", asParquet(t, newer{12345, "own"}),
		"shop=c/hour=__HIVE_DEFAULT_PARTITION__/3.parquet", asParquet(t, older{3, 0}),
		"_SUCCESS", "", "_temporary/0/x.parquet", "PAR1", "shop=c/.2.crc", "\x00\x00\x00\x00")
	if err := os.Symlink(dir, filepath.Join(dir, "shop=c", "loop")); err != nil {
		t.Log(err) // not every system allows links
	}
	for _, path := range []string{dir, dir + "/", dir + "/*/*/*", dir + "/shop=*"} {
		if strings.HasSuffix(path, "*") {
			_ = os.Remove(filepath.Join(dir, "shop=c", "loop"))
		}
		in, err := Find(lines.Host{}, nil, path)
		if err != nil {
			t.Fatal(err)
		}
		columns, records := describe(t, in)
		if want := "STRUCT<id BIGINT, price DECIMAL(11,4), shop STRING, hour BIGINT>"; columns.String() != want || !in.Unordered() {
			t.Errorf("%s has %v, want %s", path, columns, want)
		}
		if want := `1.parquet:1 {"shop":"a/b","hour":9,"id":1,"price":1.50}
1.parquet:2 {"shop":"a/b","hour":9,"id":2,"price":-0.05}
2:1 {"hour":10,"price":1.2345,"shop":"own"}
3.parquet:1 {"shop":"c","hour":null,"id":3,"price":0.00}
`; records != want {
			t.Errorf("%s gives\n%swant\n%s", path, records, want)
		}
	}
}

func TestFolderOfText(t *testing.T) {
	in, err := Find(lines.Host{}, nil, inFolder(t, "month=03/a.csv", "n\n1\n", "month=11/b.jsonl", "{\"n\":2}\n { }\nbad\n"))
	if err != nil {
		t.Fatal(err)
	}
	columns, records := describe(t, in)
	want := "a.csv:2 {\"month\":\"03\",\"n\":1}\nb.jsonl:1 {\"month\":\"11\",\"n\":2}\nb.jsonl:2 {\"month\":\"11\" }\nb.jsonl:3 bad\n"
	if columns.String() != "STRUCT<n NUMBER, month STRING>" || records != want {
		t.Errorf("got %v and\n%s", columns, records)
	}
	if _, err := Find(lines.Host{}, nil, inFolder(t, "_SUCCESS", "")); err == nil || !strings.Contains(err.Error(), "has no files") {
		t.Errorf("an empty folder: %v", err)
	}
}

func TestAnArchivesSubfoldersAreNoColumn(t *testing.T) {
	for _, subfolder := range []string{"date", "event_date"} {
		in, err := Find(lines.Host{}, nil, inFolder(t, subfolder+"=2025-03-10/a.jsonl", `{"n":1,"_time":"2025-03-10T10:00:00Z"}`))
		if err != nil {
			t.Fatal(err)
		}
		if columns, _ := describe(t, in); columns.String() != "STRUCT<n NUMBER>" {
			t.Errorf("under %s: %v", subfolder, columns)
		}
	}
}

func TestParquetInAPipe(t *testing.T) {
	type row struct{ N int64 }
	spare := t.TempDir()
	t.Setenv("TMPDIR", spare)
	columns, records := describe(t, piped(iotest.OneByteReader(strings.NewReader(asParquet(t, row{7}, row{8})))))
	if left, _ := os.ReadDir(spare); columns.String() != "STRUCT<N BIGINT>" || records != "standard input:1 {\"N\":7}\nstandard input:2 {\"N\":8}\n" || len(left) > 0 {
		t.Errorf("got %v and\n%sleaving %v", columns, records, left)
	}
}

func TestWhatOnlyLooksLikeParquet(t *testing.T) {
	for _, name := range []string{"PARENT", "PAR1"} {
		if columns, _ := describe(t, onDisk(t, "a", "a", name+",B\n1,2\n")); columns.Fields()[0].Name != name {
			t.Errorf("got %v", columns)
		}
	}
	whole := asParquet(t, struct{ N int64 }{1})
	for content, want := range map[string]string{"": "cut short", "PA": "cut short", whole[:len(whole)-1]: "cut short", "PARE\x10\x00\x00\x00": "encrypted"} {
		if _, err := readAll(t.Context(), onDisk(t, "a.parquet", "a.parquet", content)); !errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "a.parquet") {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
	told := onDisk(t, "a", "a", `{"n":1}`)
	told.Options.Format = "parquet"
	if _, err := readAll(t.Context(), told); err == nil || !strings.Contains(err.Error(), "is not Parquet; if it is JSON lines, give format = 'json'") {
		t.Errorf("JSON with format = 'parquet': %v", err)
	}
}
