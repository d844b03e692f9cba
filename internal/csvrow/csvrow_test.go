package csvrow

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/value"
)

func TestNumbers(t *testing.T) {
	// Each is read under a decimal point, and under a decimal comma.
	for text, want := range map[string][2]string{
		"12": {"12", "12"}, "+1.5": {"1.5", ""}, "-1,5": {"", "-1.5"}, ".5": {"0.5", ""}, "1,234": {"1234", "1.234"}, "0,234": {"", "0.234"},
		"1,234,567.25": {"1234567.25", ""}, "1.234.567": {"", "1234567"}, "12,34,567": {"1234567", ""}, "1'234.5": {"1234.5", ""},
		"1\u00a0234,5": {"", "1234.5"}, "(3.5)": {"-3.5", ""}, "3-": {"-3", "-3"}, "1,5E+03": {"", "1.5E+03"}, "1234,567": {"", "1234.567"},
		"1,23,4": {}, "1.2.3": {}, "10.03.2025": {}, "1.": {}, "-": {}, "e5": {}, "1e": {}, "1 2": {}, "--1": {}, "1,234 567": {},
	} {
		for i, decimal := range []byte(".,") {
			if got, ok := appendNumber(nil, []byte(text), decimal); ok != (want[i] != "") || ok && string(got) != want[i] {
				t.Errorf("%q under %c: got %s, %t; want %q", text, decimal, got, ok, want[i])
			}
		}
	}
}

func TestKinds(t *testing.T) {
	for want, cells := range map[Kind][]string{
		Missing: {"", "N/A", "null", "-"}, Boolean: {"TRUE", "false"}, Number: {"0", "0.5", "-7", "1,5", "1.5e3", "9223372036854775807"},
		NumberLike: {"+4930123456", "612 345 678", "12E3", "192.168.100.101", "NaN", "#DIV/0!"}, Text: {"007", "9223372036854775808", "yes", "1.2.3"},
	} {
		for _, cell := range cells {
			if got := KindOf([]byte(cell)); got != want {
				t.Errorf("%q: got %d, want %d", cell, got, want)
			}
		}
	}
}

func TestSniff(t *testing.T) {
	for text, want := range map[string]string{
		"a;b\n1,5;2,5\n": "a b", "id,tags\n1,a;b;c\n": "id tags", "name;price, EUR\nx;1,5\n": "name price, EUR", "n\n1\n": "n",
		"Report\nMarch\nDraft\na,b\n1,2\n": "a b", "Report, March, 2025\n\na,b\n1,2\n3,4\n": "a b", "Exported,2025-03-10\na,b\n1,2\n": "a b",
		"Who,,How much,\na,b,c,d\nx,y,1,2\n": "a b c d", ",a,b\nx,y,z\n": "col_1 a b", "a,a,a_2\n1,2,3\n": "a a_2 a_2_2",
		"country,2020,2021\nx,1,2\n": "country 2020 2021", "a,b,c\n1,2\n3,4\n": "a b c", "#,name\n1,x\n": "# name", "a,b\n": "a b",
		"name\nx\ny\nz, w\n": "name", "name\nx\nv\ny\nz; w\n": "name", "\"a\nb\",c\n1,2\n": "a b c", "a,b,c\nx,,\ny,z,w\n": "a b c",
	} {
		if table, err := Sniff([]byte(text), true, Hints{}); err != nil || strings.Join(table.Names, " ") != want {
			t.Errorf("%q: got %+v, %v; want %s", text, table, err, want)
		}
	}
}

// objects reads a whole text, with every column a STRING.
func objects(t *testing.T, table *Table, text []byte) (all []map[string]string) {
	var fields []value.Field
	for _, name := range table.Names {
		fields = append(fields, value.Field{Name: name, Type: value.String})
	}
	s, e := Scanner{Table: table}, NewEncoder(table, fields, fields, 0)
	for rest := text[table.Start:]; len(rest) > 0; {
		n := s.Next(rest, true)
		if n == 0 {
			t.Fatalf("no row in %q", rest)
		}
		if cells, _ := s.Split(bytes.TrimRight(rest[:n], "\r\n")); cells != nil {
			var object map[string]string
			if written, _ := e.Append(nil, cells); json.Unmarshal(written, &object) != nil {
				t.Fatalf("%q gave %s", rest[:n], written)
			}
			all = append(all, object)
		}
		rest = rest[n:]
	}
	return all
}

func TestWhatEncodingCSVWritesIsReadBack(t *testing.T) {
	pieces := []string{"x", "1", ",", ";", "\t", "|", `"`, "\n", "é", `\`, " y", "\x01"}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		rows := [][]string{[]string{"a", "b", "c", "d"}[:2+r.IntN(3)]}
		for range 1 + r.IntN(20) {
			row := slices.Repeat([]string{"v"}, len(rows[0]))
			for i := range row {
				for range r.IntN(4) {
					row[i] = pieces[r.IntN(len(pieces))] + row[i]
				}
			}
			rows = append(rows, row)
		}
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rune(delimiters[r.IntN(len(delimiters))]), r.IntN(2) == 0
		if err := w.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		table, err := Sniff(text.Bytes(), true, Hints{})
		if err != nil || !slices.Equal(table.Names, rows[0]) {
			t.Fatalf("seed %d: got %+v, %v from %q", seed, table, err, text.Bytes())
		}
		got := objects(t, table, text.Bytes())
		if !slices.EqualFunc(got, rows[1:], func(object map[string]string, row []string) bool {
			return slices.EqualFunc(rows[0], row, func(name, cell string) bool { return object[name] == cell })
		}) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, rows[1:])
		}
	}
}

func FuzzSniff(f *testing.F) {
	f.Add([]byte("Title;;\n\na;b;c\n1,5;\"x\ny\";\n"), 0)
	f.Add([]byte("sep=|\na|\"b\"\"\n1.234,5e3|\xe9"), 2)
	f.Fuzz(func(t *testing.T, text []byte, header int) {
		if number, ok := appendNumber(nil, text, ','); ok && !json.Valid(number) {
			t.Fatalf("%q gave the number %s", text, number)
		}
		_, _ = Sniff(text, false, Hints{Columns: []value.Field{{Name: "a"}, {Name: "b"}}})
		if table, err := Sniff(text, true, Hints{Header: header % 3, Western: true}); err == nil {
			objects(t, table, text)
		}
	})
}
