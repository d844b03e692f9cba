package render

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/value"
)

var fields = []value.Field{{Name: "word", Type: value.String}, {Name: "n", Type: value.Bigint}}

// encode makes a row whose n is NULL if it is zero.
func encode(f Format, word string, n int64) []byte {
	var text, number value.Column
	text.Reset(value.String, 1)
	text.SetText(0, []byte(word))
	number.Reset(value.Bigint, 1)
	number.Ints[0], number.Null[0] = n, n == 0
	return f.NewEncoder([]string{"word", "n"}).Append(nil, []*value.Column{&text, &number}, 0)
}

func TestCells(t *testing.T) {
	for _, c := range []struct {
		format     Format
		word, want string
	}{
		{CSV, "plain", "plain,-1"}, {CSV, "", `"",-1`}, {CSV, "a,\"b\"\n", "\"a,\"\"b\"\"\n\",-1"}, {CSV, "=1+1", "'=1+1,-1"},
		{Table, "é\t\n\x1b[2J\u202e", `é\t\n\x1b[2J\u202e` + "\t-1"},
	} {
		if got := string(encode(c.format, c.word, -1)); got != c.want {
			t.Errorf("%q as %s: got %q, want %q", c.word, c.format, got, c.want)
		}
	}
	if got := Safe("a\x07\nb\xff"); got != "a\\a\nb\\xff" {
		t.Errorf("Safe gives %q", got)
	}
}

func TestPrinter(t *testing.T) {
	for format, want := range map[Format]string{
		JSON: `{"word":"日本","n":1}` + "\n" + `{"word":"b","n":2}` + "\n" + `{"word":"c","n":null,"_deleted":true}` + "\n" + `{"word":"d","n":4}` + "\n",
		CSV:  "word,n,_deleted\n日本,1,false\nb,2,false\nc,,true\nword,n\nd,4\n",
		Table: "word  n\n----  -\n日本  1\nb     2\n" +
			"\nword     n\n----  ----\nc     NULL  (deleted)\n" + // a column has widened
			"\nword  n\n----  -\nd     4\n",
	} {
		var out strings.Builder
		p := NewPrinter(&out, format)
		first, second := p.NewResult(fields), p.NewResult(fields)
		first.Deletes = true
		for _, add := range []func(){
			func() { first.Add(encode(format, "日本", 1)) },
			func() { first.Add(encode(format, "b", 2)) },
			func() { first.AddDeleted(encode(format, "c", 0)) },
			func() { second.Add(encode(format, "d", 4)) },
		} {
			add()
			if first.Flush() != nil || second.Flush() != nil {
				t.Fatal("cannot flush")
			}
		}
		if out.String() != want {
			t.Errorf("%s: got\n%s\nwant\n%s", format, &out, want)
		}
	}
}
