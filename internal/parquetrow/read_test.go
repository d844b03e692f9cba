package parquetrow

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// readRows gives each row as JSON, or why it cannot be read. With no names it reads every column.
func readRows(data io.ReaderAt, size int, names ...string) (rows []string, err error) {
	f, err := Open(data, int64(size))
	if err != nil {
		return nil, err
	}
	var picks []Pick
	for _, c := range f.Columns() {
		if len(names) == 0 || c.Name == names[0] {
			picks = append(picks, Pick{c.Name, c.Name})
		}
	}
	r, err := f.Read(picks)
	for err == nil && len(rows) < 1<<16 {
		var b *Batch
		if b, err = r.Next(); err != nil {
			break
		}
		scanner := b.From(0)
		for i := range b.Rows {
			if i == b.Rows/2 {
				scanner = b.From(i)
			}
			row, flaw := scanner.Append(nil)
			if flaw != nil {
				row = fmt.Appendf(nil, "%q", flaw)
			}
			rows = append(rows, string(row))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

func readFile(file []byte) ([]string, error) { return readRows(bytes.NewReader(file), len(file)) }

// exactly parses JSON so that numbers are equal only if their values are.
func exactly(t *testing.T, text string) any {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tokens []any
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return tokens
		} else if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if n, is := token.(json.Number); is {
			r, _ := new(big.Rat).SetString(string(n))
			token = json.Number(r.String())
		}
		tokens = append(tokens, token)
	}
}

func TestReadsWhatPyarrowAndDuckDBWrite(t *testing.T) {
	python, dir := cmp.Or(os.Getenv("WEIR_TEST_PYTHON"), "python3"), t.TempDir()
	if err := exec.CommandContext(t.Context(), python, "-c", "import pyarrow, duckdb").Run(); err != nil && os.Getenv("WEIR_TEST_REQUIRE") == "" {
		t.Skip("needs python3, or WEIR_TEST_PYTHON, with pyarrow and duckdb")
	}
	if out, err := exec.CommandContext(t.Context(), python, "testdata/write_samples.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.parquet"))
	if len(paths) < 25 {
		t.Fatalf("there are only %d samples", len(paths))
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			name := strings.TrimSuffix(path, ".parquet")
			file, _ := os.ReadFile(path)
			rows, err := readFile(file)
			if want, missing := os.ReadFile(name + ".refused"); missing == nil {
				if err == nil || !strings.Contains(err.Error(), string(want)) {
					t.Errorf("got %v, want an error with %q", err, want)
				}
				return
			}
			text, missing := os.ReadFile(name + ".jsonl")
			want := strings.Split(string(text), "\n")
			if err != nil || missing != nil || len(rows) != len(want)-1 {
				t.Fatalf("read %d rows of %d: %v", len(rows), len(want)-1, errors.Join(err, missing))
			}
			for i, row := range rows {
				if !reflect.DeepEqual(exactly(t, row), exactly(t, want[i])) {
					t.Fatalf("row %d is\n%s\nand not\n%s", i+1, row, want[i])
				}
			}
		})
	}
}

// entry is a repetition level, a definition level and, unless it is 0, an INT32.
type entry [3]byte

// byHand writes the forms that today's writers will not. Each entry has a page to itself, so rows span pages.
func byHand(t *testing.T, rows int64, schema []format.SchemaElement, columns ...[]entry) []byte {
	file, group := []byte(plainMagic), format.RowGroup{NumRows: rows}
	add := func(v any) {
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), v)
		if file = append(file, encoded...); err != nil {
			t.Fatal(err)
		}
	}
	for _, entries := range columns {
		start := int64(len(file))
		for _, e := range entries {
			page := []byte{2, 0, 0, 0, 2, e[0], 2, 0, 0, 0, 2, e[1], e[2], 0, 0, 0}
			add(&format.PageHeader{
				CompressedPageSize: 16, UncompressedPageSize: 16,
				DataPageHeader: thrift.New(format.DataPageHeader{NumValues: 1, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}),
			})
			file = append(file, page...)
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: format.ColumnMetaData{Type: format.Int32, NumValues: int64(len(entries)), DataPageOffset: start}})
	}
	start := len(file)
	add(&format.FileMetaData{NumRows: rows, RowGroups: []format.RowGroup{group}, Schema: append([]format.SchemaElement{groupOf("schema", format.Required, 1)}, schema...)})
	return append(binary.LittleEndian.AppendUint32(file, uint32(len(file)-start)), plainMagic...)
}

func groupOf(name string, repetition format.FieldRepetitionType, children int32, mark ...deprecated.ConvertedType) format.SchemaElement {
	e := format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children)}
	if len(mark) > 0 {
		e.ConvertedType = thrift.New(mark[0])
	}
	return e
}

func numberOf(name string, repetition format.FieldRepetitionType) format.SchemaElement {
	return format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(format.Int32)}
}

func TestOlderListsAndMaps(t *testing.T) {
	const required, optional, repeated = format.Required, format.Optional, format.Repeated
	type schema = []format.SchemaElement
	list, x, y := groupOf("a", optional, 1, deprecated.List), numberOf("x", required), numberOf("y", required)
	flat, deep := []entry{{0, 2, 1}, {1, 2, 2}, {0, 1, 0}, {0, 0, 0}}, []entry{{0, 3, 1}, {2, 3, 2}, {1, 2, 0}, {0, 1, 0}, {0, 0, 0}}
	for name, c := range map[string]struct {
		schema  schema
		columns [][]entry
		want    string
	}{
		"two levels":     {schema{list, numberOf("array", repeated)}, [][]entry{flat}, `[1,2] [] null`},
		"three levels":   {schema{list, groupOf("bag", repeated, 1), x}, [][]entry{flat}, `[1,2] [] null`},
		"Avro's structs": {schema{list, groupOf("array", repeated, 1), x}, [][]entry{flat}, `[{"x":1},{"x":2}] [] null`},
		"Thrift's":       {schema{list, groupOf("a_tuple", repeated, 1), x}, [][]entry{flat}, `[{"x":1},{"x":2}] [] null`},
		"two fields":     {schema{list, groupOf("e", repeated, 2), x, y}, [][]entry{flat, flat}, `[{"x":1,"y":1},{"x":2,"y":2}] [] null`},
		"lists of lists": {schema{list, groupOf("array", repeated, 1, deprecated.List), numberOf("array", repeated)}, [][]entry{deep}, `[[1,2],[]] [] null`},
		"repeated field": {schema{list, groupOf("e", repeated, 1), numberOf("x", repeated)}, [][]entry{deep}, `[{"x":[1,2]},{"x":[]}] [] null`},
		"required lists": {schema{list, groupOf("list", repeated, 1), groupOf("x", required, 1, deprecated.List), groupOf("list", repeated, 1), x}, [][]entry{deep}, `[[1,2],[]] [] null`},
		"not marked":     {schema{numberOf("a", repeated)}, [][]entry{{{0, 1, 1}, {1, 1, 2}, {0, 0, 0}, {0, 1, 3}}}, `[1,2] [] [3]`},
		"older map":      {schema{groupOf("a", optional, 1, deprecated.MapKeyValue), groupOf("map", repeated, 2), x, y}, [][]entry{flat, flat}, `{"1":1,"2":2} {} null`},
		"marked twice":   {schema{groupOf("a", optional, 1, deprecated.Map), groupOf("map", repeated, 2, deprecated.MapKeyValue), x, y}, [][]entry{flat, flat}, `{"1":1,"2":2} {} null`},
		"only keys":      {schema{groupOf("a", optional, 1, deprecated.Map), groupOf("map", repeated, 1), x}, [][]entry{flat}, `[1,2] [] null`},
		"disagreeing":    {schema{list, groupOf("e", repeated, 2), x, y}, [][]entry{flat, {{0, 2, 1}, {0, 1, 0}, {0, 0, 0}}}, fmt.Sprintf(`%q [] null`, errLevels)},
	} {
		rows, err := readFile(byHand(t, 3, c.schema, c.columns...))
		for i := range rows {
			rows[i] = strings.TrimSuffix(strings.TrimPrefix(rows[i], `{"a":`), "}")
		}
		if got := strings.Join(rows, " "); got != c.want || err != nil {
			t.Errorf("%s: got %s and %v, want %s", name, got, err, c.want)
		}
	}
	for rows, want := range map[int64]string{2: "more rows", 4: "fewer rows"} {
		if _, err := readFile(byHand(t, rows, schema{list, numberOf("array", repeated)}, flat)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %d rows claimed: %v", rows, err)
		}
	}
}

func TestOlderLevelsAndFrames(t *testing.T) {
	levels, rest, err := cutLevels([]byte{0b00000101, 0b00111001, 0b01110111, 9}, format.BitPacked, 7, 8)
	if !bytes.Equal(levels, []byte{0, 1, 2, 3, 4, 5, 6, 7}) || !bytes.Equal(rest, []byte{9}) || err != nil {
		t.Errorf("got %v, %v and %v", levels, rest, err)
	}
	half, block := bytes.Repeat([]byte("weir"), 50), make([]byte, 300)
	n, _ := lz4.CompressBlock(half, block, nil)
	sized := append(binary.BigEndian.AppendUint32(nil, uint32(n)), block[:n]...)
	framed := append(binary.BigEndian.AppendUint32(nil, 400), bytes.Repeat(sized, 2)...)
	for size, packed := range map[int][]byte{400: framed, 200: block[:n]} {
		if page, err := decompress(format.Lz4, packed, size); !bytes.Equal(page, bytes.Repeat(half, size/200)) {
			t.Errorf("%d bytes became %q: %v", size, page, err)
		}
	}
}

type visit struct {
	Word  string           `parquet:"word,dict"`
	Num   int64            `parquet:"num,delta"`
	Note  *string          `parquet:"note"`
	Tags  []string         `parquet:"tags,list"`
	Sizes map[string]int32 `parquet:"sizes"`
}

func visits(t testing.TB, n int, options ...parquet.WriterOption) []byte {
	rows := make([]visit, n)
	for i := range rows {
		rows[i] = visit{Word: fmt.Sprint("w", i%100), Num: int64(i), Tags: []string{"a", "b"}[:i%3], Sizes: map[string]int32{"s": int32(i)}}
	}
	return written(t, rows, options...)
}

func written[T any](t testing.TB, rows []T, options ...parquet.WriterOption) []byte {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

type countedReader struct {
	io.ReaderAt
	bytes int
}

func (c *countedReader) ReadAt(p []byte, at int64) (int, error) {
	c.bytes += len(p)
	return c.ReaderAt.ReadAt(p, at)
}

func TestOnlyUsedColumnsAreRead(t *testing.T) {
	file := visits(t, 20000)
	data := &countedReader{ReaderAt: bytes.NewReader(file)}
	rows, err := readRows(data, len(file), "num")
	if err != nil || len(rows) != 20000 || rows[19999] != `{"num":19999}` || data.bytes > len(file)/10 {
		t.Errorf("%d rows took %d bytes of %d: %v", len(rows), data.bytes, len(file), err)
	}
}

func TestLongValuesMakeShortBatches(t *testing.T) {
	long := strings.Repeat("x", 2<<20)
	file := written(t, []visit{{Word: long}, {Word: long}, {Word: strings.Repeat(long, 8)}, {Word: "last"}})
	rows, err := readRows(bytes.NewReader(file), len(file), "word")
	if err != nil || len(rows) != 4 || !strings.Contains(rows[2], "limit of 16 MB") || rows[3] != `{"word":"last"}` {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	f, _ := Open(bytes.NewReader(file), int64(len(file)))
	r, _ := f.Read([]Pick{{"word", "word"}})
	if b, err := r.Next(); err != nil || b.Rows != 1 {
		t.Errorf("the first batch is not one row: %v", err)
	}
}

func TestDamageIsRefusedCheaply(t *testing.T) {
	whole := visits(t, 20, parquet.Compression(&parquet.Snappy))
	want, _ := readFile(whole)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	pagesEnd := len(whole) - 8 - int(binary.LittleEndian.Uint32(whole[len(whole)-8:]))
	refused := 0
	for at := range whole {
		if _, err := readFile(whole[:at]); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("cut at %d: %v", at, err)
		}
		for _, damage := range []string{"\x7f", "\xfe\xff\xff\xff\x07"} {
			file := bytes.Clone(whole)
			copy(file[at:], damage)
			if rows, err := readFile(file); err != nil {
				refused++
			} else if at+len(damage) < pagesEnd && !reflect.DeepEqual(rows, want) { // its pages have checksums
				t.Errorf("damage at %d changed the rows to %v", at, rows)
			}
		}
	}
	if runtime.ReadMemStats(&after); refused < len(whole)/2 || after.TotalAlloc-before.TotalAlloc > 256<<20 {
		t.Errorf("%d were refused, and all took %d MB", refused, (after.TotalAlloc-before.TotalAlloc)>>20)
	}
	deep := append([]byte(plainMagic), bytes.Repeat([]byte{0xfc}, 1<<20)...)
	if _, err := readFile(append(binary.LittleEndian.AppendUint32(deep, 1<<20), plainMagic...)); err == nil || !strings.Contains(err.Error(), "too deeply") {
		t.Errorf("a footer of nested structures: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(visits(f, 5))
	f.Add(visits(f, 5, parquet.DataPageVersion(1), parquet.Compression(&parquet.Zstd)))
	f.Fuzz(func(t *testing.T, file []byte) {
		rows, _ := readFile(file)
		for _, row := range rows {
			if !json.Valid([]byte(row)) {
				t.Fatalf("%s is not JSON", row)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const rows = 500000
	file := visits(b, rows, parquet.Compression(&parquet.Snappy))
	var text []byte
	for b.Loop() {
		f, _ := Open(bytes.NewReader(file), int64(len(file)))
		r, _ := f.Read([]Pick{{"word", "word"}, {"num", "num"}})
		for batch, err := r.Next(); err == nil; batch, err = r.Next() {
			scanner := batch.From(0)
			for range batch.Rows {
				text, _ = scanner.Append(text[:0])
			}
		}
	}
	b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "rows/s")
}
