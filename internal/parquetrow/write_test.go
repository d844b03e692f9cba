package parquetrow

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/internal/value"
)

func encodeOne(t *testing.T, of value.Type, text string) (*Layout, []byte, error) {
	t.Helper()
	layout, err := NewLayout([]value.Field{{Name: "c", Type: of}})
	if err != nil {
		t.Fatal(err)
	}
	c := new(value.Column)
	if c.Reset(of, 1); of.Textual() {
		c.SetText(0, []byte(text))
	} else if err := c.Parse(0, []byte(text), nil); err != nil {
		t.Fatal(err)
	}
	row, err := layout.NewEncoder().Append(nil, []*value.Column{c}, 0)
	return layout, row, err
}

func TestNumberIsNeverRoundedToBeWritten(t *testing.T) {
	inStruct := value.StructOf([]value.Field{{Name: "ids", Type: value.ArrayOf(value.Number)}})
	for number, fits := range map[string]bool{
		"9007199254740992": true, "-9007199254740992": true, "1e300": true, "9007199254740993": false, "-9223372036854775808": false,
	} {
		_, _, alone := encodeOne(t, value.Number, number)
		_, _, nested := encodeOne(t, inStruct, `{"ids":[1,`+number+`]}`)
		if (alone == nil) != fits || (nested == nil) != fits || !fits && !strings.HasPrefix(nested.Error(), "c.ids is a NUMBER") {
			t.Errorf("%s gives %v and %v", number, alone, nested)
		}
	}
}

func TestNumberComesBackAsOne(t *testing.T) {
	const record = `{"x":1e+15,"n":[7,9007199254740991,-1000000000000000,2.5,1e+300]}`
	of := value.StructOf([]value.Field{{Name: "x", Type: value.Double}, {Name: "n", Type: value.ArrayOf(value.Number)}})
	layout, row, err := encodeOne(t, of, record)
	if err != nil {
		t.Fatal(err)
	}
	written := writeAndOpen(t, layout, row, 1)
	f, err := Open(written, written.Size())
	if err != nil {
		t.Fatal(err)
	}
	rows, err := readRows(written, int(written.Size()))
	if err != nil || f.Columns()[0].Type.String() != of.String() || rows[0] != `{"c":`+record+`}` {
		t.Errorf("got %v of %v, and %v", rows, f.Columns()[0].Type, err)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

// writeAndOpen writes a row many times, after a file that has failed.
func writeAndOpen(t *testing.T, layout *Layout, row []byte, times int) *parquet.File {
	t.Helper()
	var out bytes.Buffer
	w := layout.NewWriter()
	if w.Begin(fullDisk{}); errors.Join(w.Write(row), w.End()) == nil {
		t.Fatal("a failed write went unnoticed")
	}
	w.Begin(&out)
	if err := errors.Join(w.Write(bytes.Repeat(row, times)), w.End()); err != nil {
		t.Fatal(err)
	}
	file, err := parquet.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil || file.NumRows() != int64(times) {
		t.Fatalf("%v, or not %d rows", err, times)
	}
	return file
}

func TestLargeFileIsWrittenInCompressedRowGroups(t *testing.T) {
	layout, row, _ := encodeOne(t, value.String, strings.Repeat("x", 1<<20))
	if file := writeAndOpen(t, layout, row, 40); len(file.RowGroups()) != 2 || file.Size() > 5<<20 {
		t.Errorf("it has %d row groups and %d bytes", len(file.RowGroups()), file.Size())
	}
}

func TestWhatParquetHasNoShapeForIsWrittenAsJSON(t *testing.T) {
	deep := value.Bigint
	for range maxWrittenDepth + 30 {
		deep = value.ArrayOf(deep)
	}
	nest := func(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }
	for of, texts := range map[value.Type][2]string{deep: {nest(maxWrittenDepth + 30), nest(30)}, value.StructOf(nil): {"{}", "{}"}} {
		layout, row, err := encodeOne(t, of, texts[0])
		if err != nil {
			t.Fatal(err)
		}
		rows := make([]parquet.Row, 1)
		if n, err := writeAndOpen(t, layout, row, 1).RowGroups()[0].Rows().ReadRows(rows); n != 1 || rows[0][0].String() != texts[1] {
			t.Errorf("got %v and %v, want %s", rows, err, texts[1])
		}
	}
}

func TestTooManyColumnsAreNotWritten(t *testing.T) {
	var columns []value.Field
	for i := range MaxWrittenColumns + 1 {
		columns = append(columns, value.Field{Name: fmt.Sprint("c", i), Type: value.Bigint})
	}
	if _, err := NewLayout(columns); err == nil || !strings.Contains(err.Error(), "limit of 10000") {
		t.Errorf("got %v", err)
	}
}
