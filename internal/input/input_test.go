package input

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/csvrow"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
)

// onDisk writes names and contents in turn, and finds the pattern among them.
func onDisk(t testing.TB, pattern string, files ...string) *Input {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		if err := os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	in, err := Find(root, nil, pattern)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func piped(r io.Reader) *Input {
	in, _ := Find(nil, r, "-")
	return in
}

type found struct {
	Place
	json string // empty for a row that cannot be read
}

// readAll infers the columns unless they are given, and cuts each block in two on the way.
func readAll(ctx context.Context, in *Input, declared ...value.Field) (all []found, err error) {
	if declared == nil {
		inferred, err := in.Infer(ctx, Inference{})
		if declared = inferred.Columns; err != nil {
			return nil, err
		}
	}
	if err := in.Check(Columns{Declared: declared, Used: declared}); err != nil {
		return nil, err
	}
	last := int64(0)
	err = in.Read(ctx, Columns{Declared: declared, Used: declared}, nil, func(b *Block) error {
		defer b.Recycle()
		head, tail := b.Cut(b.Len() / 2)
		for _, part := range []*Block{head.(*Block), tail.(*Block)} {
			var list record.List
			if err := part.Unpack(&list); err != nil {
				return err
			}
			for _, r := range list.Records {
				if r.Offset <= last {
					return fmt.Errorf("offset %d follows %d", r.Offset, last)
				}
				f := found{part.Locate(r.Offset, ""), string(list.Bytes(r.Value))}
				f.Text, f.Problem, last = bytes.Clone(f.Text), part.Fault(r.Offset, list.Bytes(r.Value)), r.Offset
				all = append(all, f)
			}
		}
		return nil
	})
	return all, err
}

// bare is the records without their spacing.
func bare(all []found) string {
	var text strings.Builder
	for _, f := range all {
		text.WriteString(strings.Join(strings.Fields(f.json), ""))
	}
	return text.String()
}

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	out, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestEveryFormGivesTheSameRecords(t *testing.T) {
	const first, second = `{"id":"007","city":"Köln","amount":1234.5}`, `{"id":"12","city":"a,b","amount":-2}`
	const clean = "id,city,amount\n007,Köln,1234.5\n12,\"a,b\",-2\n"
	indented := strings.NewReplacer("{", "{\n  ", `,"`, ",\n  \"", "}", "\n}").Replace
	for name, text := range map[string]string{
		"clean": clean, "no last line feed": strings.TrimSpace(clean), "gzip": zipped(clean), "BOM": "\ufeff" + clean,
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"), "CRCRLF": strings.ReplaceAll(clean, "\n", "\r\r\n"),
		"UTF-16": encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean), "Windows-1252": encoded(t, charmap.Windows1252, clean),
		"tabs":            "id\tcity\tamount\n007\tKöln\t1234.5\n12\ta,b\t-2\n",
		"bars and spaces": "id | city | amount\n007 | Köln | 1234.5\n12 | \"a,b\" | -2\n",
		"German":          "Umsatz, März;;\n;;\nid;city;amount\n007;Köln;1.234,5\n;;\n12;a,b;2-\n",
		"French":          "sep=:\nid:city:amount\n007:Köln:1\u202f234,5\n12:a,b:\u22122\n",
		"accounts":        "# exported today\n\"id\",\"city\",\"amount\",\n\"007\",\"Köln\",\"1,234.5\",\n\"12\",\"a,b\",\"(2)\",\n",
		"joined":          "id,city,amount\n007,Köln,1234.5\n\ufeffid,city,amount\n12,\"a,b\",-2\n",
		"JSON lines":      first + "\n\n" + second, "JSON with CR": first + "\r" + second + "\r",
		"JSON in Windows-1252": encoded(t, charmap.Windows1252, first+"\n"+second),
		"array":                "[" + first + "," + second + "]", "array of lines": "[\n" + first + ",\n" + second + ",\n]\n",
		"indented array": "[" + indented(first) + ", " + indented(second) + "]", "indented": indented(first) + "\n" + indented(second) + "\n",
		"concatenated": first + second, "an array a line": "[" + first + "]\n[" + second + "]\n",
	} {
		inputs := map[string]*Input{"file": onDisk(t, "f", "f", text), "pipe": piped(strings.NewReader(text))}
		if name != "JSON in Windows-1252" {
			inputs["trickle"] = piped(iotest.OneByteReader(strings.NewReader(text)))
		}
		for how, in := range inputs {
			if got, err := readAll(t.Context(), in); err != nil || bare(got) != first+second {
				t.Errorf("%s, from a %s: got %s, %v", name, how, bare(got), err)
			}
		}
	}
}

func TestBadRecordsCostOnlyThemselves(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.csv", "a,b\n1,\"x\n2,y\n3\n4,\"p\r\nq\"\n5,y,z\n6,\"y\"z\n7,\"y", `2! 1,"x|3 {"a":2,"b":"y"}|4! 3|5 {"a":4,"b":"p\nq"}|7! 5,y,z|8! 6,"y"z|9! 7,"y`},
		{"a.csv", "a,b,c\n1,\"x,0\n2,5\"\n3,y,0\n", `2! 1,"x,0|3! 2,5"|4 {"a":3,"b":"y","c":0}`},
		{"a.csv", "a,b,c\n1,x,\n2,x,y,\n3,x,\n", `2 {"a":1,"b":"x","c":null}|3! 2,x,y,|4 {"a":3,"b":"x","c":null}`},
		{"a.tsv", "a\tb\n1\t\"x\" y\n", `2 {"a":1,"b":"\"x\" y"}`},
		{"a.json", "[\n {\"a\":1,\n {\"a\":\"x},\n {\"a\":3},\n 4,\n {\"a\":5}", `2 {"a":1,|3 {"a":"x},|4 {"a":3}|5 4|6 {"a":5}|6! `},
		{"a.json", "{\"a\":\n{\"a\":2}\n{\"a\":3}\n", `1 {"a":|2 {"a":2}|3 {"a":3}`},
		{"a.json", "[{\"a\":1}]\n{\"a\":2}\n", `1 [{"a":1}]|2 {"a":2}`},
	} {
		all, err := readAll(t.Context(), onDisk(t, c.name, c.name, c.text))
		var got []string
		for _, f := range all {
			if f.Problem != "" {
				got = append(got, fmt.Sprintf("%d! %s", f.Line, f.Text))
			} else {
				got = append(got, fmt.Sprintf("%d %s", f.Line, f.json))
			}
		}
		if err != nil || strings.Join(got, "|") != c.want {
			t.Errorf("%q:\n got %s, %v\nwant %s", c.text, strings.Join(got, "|"), err, c.want)
		}
	}
}

func TestDoubtIsRefusedUntilAnOptionSettlesIt(t *testing.T) {
	for _, c := range []struct {
		name, text, message string
		options             Options
		want                string
	}{
		{"a.csv", "k;n\na;12\nb;1.234\n", "line 3: column n: 1.234 is ambiguous: give decimal = '.'", Options{Decimal: ','}, `{"k":"a","n":12}{"k":"b","n":1234}`},
		{"a.csv", "k,n\na,\"1,234\"\n", "line 2: column n: 1,234 is ambiguous", Options{Decimal: ','}, `{"k":"a","n":1.234}`},
		{"a.csv", "a,1\nb,2\n", `"1" looks like a value; give header = 'true'`, Options{Header: csvrow.NoHeader}, `{"col_1":"a","col_2":1}{"col_1":"b","col_2":2}`},
		{"a.csv", "a,1\nb,2\n", "looks like a value", Options{Header: csvrow.SomeHeader}, `{"a":"b","1":2}`},
		{"a.csv", "x,1\ny,2\nk,n\nb,2\n", "header = N", Options{Header: 3}, `{"k":"b","n":2}`},
		{"a.csv", encoded(t, japanese.ShiftJIS, "都市,n\n東京,1\n"), "give the file's encoding", Options{Encoding: "shift_jis"}, `{"都市":"東京","n":1}`},
		{"a.json", "k,n\na,1\n", "give format = 'csv'", Options{Format: "csv"}, `{"k":"a","n":1}`},
	} {
		in := onDisk(t, c.name, c.name, c.text)
		if _, err := readAll(t.Context(), in); !errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.message)
		}
		in.Options = c.options
		if got, err := readAll(t.Context(), in); err != nil || bare(got) != c.want {
			t.Errorf("%q with %+v: got %s, %v", c.text, c.options, bare(got), err)
		}
	}
}

func TestDecimalMarkIsFoundFarDown(t *testing.T) {
	got, err := readAll(t.Context(), onDisk(t, "f", "f", "k;n\na;1.234\n"+strings.Repeat("a;1\n", 100000)+"a;2,5\n"))
	if err != nil || got[0].json != `{"k":"a","n":1234}` || got[len(got)-1].Line != 100003 {
		t.Errorf("got %v, %v", got[:min(len(got), 1)], err)
	}
}

func TestDeclaredColumns(t *testing.T) {
	declared := []value.Field{{Name: "order_id", Type: value.String}, {Name: "paid", Type: value.Boolean}, {Name: "tags", Type: value.ArrayOf(value.String)}}
	in := onDisk(t, "f", "f", "From,To,Sheet\nTAGS,Paid ,Order ID,other\n\"[\"\"a\"\"]\",Yes,NA,x\nN/A,,1.50,y\n")
	const want = `{"order_id":"NA","paid":true,"tags":["a"]}{"order_id":"1.50","paid":null,"tags":null}`
	if got, err := readAll(t.Context(), in, declared...); err != nil || bare(got) != want {
		t.Errorf("got %s, %v", bare(got), err)
	}
	for text, message := range map[string]string{"a,b\n1,2\n": "names none of the stream's columns", "\x00\x00\x02\x03\x04\x05\n": "not text", "<a>\n<b/>\n": "XML"} {
		if _, err := readAll(t.Context(), onDisk(t, "f", "f", text), declared...); !errors.Is(err, ErrUnreadable) || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: got %v, want %s", text, err, message)
		}
	}
}

func TestPattern(t *testing.T) {
	in := onDisk(t, "*.*", "2.csv.gz", zipped("N;k\n2,5;b\n"), "1.csv", "k,n\n\na,1\n", "3.json", "\n{\"k\":\"c\"}\n", "4.csv", "", ".5.csv", "k\nhidden\n")
	all, err := readAll(t.Context(), in)
	var got []string
	for _, f := range all {
		got = append(got, fmt.Sprint(f.File, ":", f.Line, f.json))
	}
	if want := []string{`1.csv:3{"k":"a","n":1}`, `2.csv.gz:2{"k":"b","n":2.5}`, `3.json:2{"k":"c"}`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPatternStaysInItsRoot(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/in", 0o700), os.WriteFile(dir+"/out.csv", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir + "/in")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = root.Close() }()
	for _, pattern := range []string{"../*.csv", "../out.csv", dir + "/*.csv"} {
		if _, err := Find(root, nil, pattern); err == nil {
			t.Errorf("%s was found", pattern)
		}
	}
	if _, err := Find(lines.Host{}, nil, dir+"/*.csv"); err != nil {
		t.Error(err)
	}
}

func TestLongRecordHarmsNoOther(t *testing.T) {
	long := strings.Repeat("x", 2*lines.MaxBytes+100)
	for _, text := range []string{"k\na\n" + long + "\nb\n", "[{\"k\":\"a\"},\n{\"k\":\"" + long + "\"},\n\n{\"k\":\"b\"}]"} {
		got, err := readAll(t.Context(), piped(strings.NewReader(text)), value.Field{Name: "k", Type: value.String})
		if err != nil || len(got) != 3 || got[1].Problem != tooLong || got[2].json != `{"k":"b"}` || got[2].Line != 4 {
			t.Errorf("%.10q: got %d records, %v", text, len(got), err)
		}
	}
}

func TestSlowPipeGivesItsFirstRecord(t *testing.T) {
	for _, text := range []string{"{\"k\":\"a\"}\n", "{\"k\":\"a\"}", "k,n\na,1\n", "k\na\n", "[{\"k\":\"a\"}", "{\n \"k\":\"a\"\n}"} {
		for _, declared := range [][]value.Field{nil, {{Name: "k", Type: value.String}}} {
			r, w := io.Pipe()
			go func() { _, _ = io.WriteString(w, text) }()
			stuck := time.AfterFunc(time.Minute, func() { _ = w.CloseWithError(errors.New("it waited for more")) })
			in := piped(r)
			if declared == nil {
				inferred, err := in.Infer(t.Context(), Inference{})
				if declared = inferred.Columns; err != nil {
					t.Errorf("%q: %v", text, err)
				}
			}
			if err := in.Read(t.Context(), Columns{Declared: declared, Used: declared}, nil, func(*Block) error { return errFound }); !errors.Is(err, errFound) || !stuck.Stop() {
				t.Errorf("%q: %v", text, err)
			}
			_ = w.Close()
		}
	}
}

func TestUnpackingAllocatesNothingPerRecord(t *testing.T) {
	columns := []value.Field{{Name: "k", Type: value.String}, {Name: "n", Type: value.Number}}
	for _, text := range []string{"k;n\n" + strings.Repeat("\"é\"\"\";1.234,5\n", 1000), strings.Repeat("{\"k\":1}\n", 1000), strings.Repeat("{\"k\":1}", 1000)} {
		var list record.List
		err := piped(strings.NewReader(text)).Read(t.Context(), Columns{Declared: columns, Used: columns}, nil, func(b *Block) error {
			if n := testing.AllocsPerRun(5, func() { list.Reset(); _ = b.Unpack(&list) }); n > 5 || len(list.Records) != 1000 {
				t.Errorf("%.10q: %v allocations for %d records", text, n, len(list.Records))
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}

// FuzzDetect checks that any bytes at all are refused, or read with rising offsets and to their end.
func FuzzDetect(f *testing.F) {
	for _, seed := range []string{"Title;;\n\na;b;c\n1,5;\"x\ny\";\n", "sep=|\r\na|b\r\n", "[{\"a\":[1,{\"b\":\"\\\"\"}]},\n 2]", "{\n \"a\":1\n}{", "a\tb\r\"x\" y\t\xe9\r"} {
		f.Add([]byte(seed), 0)
	}
	f.Fuzz(func(t *testing.T, text []byte, header int) {
		in := &Input{Options: Options{Header: header % 3}, files: []*file{{
			info: fakeInfo{}, open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil },
		}}}
		if _, err := readAll(t.Context(), in); err != nil && !errors.Is(err, ErrUnreadable) && !strings.HasPrefix(err.Error(), "cannot read") {
			t.Fatal(err)
		}
	})
}

type fakeInfo struct{ os.FileInfo }
