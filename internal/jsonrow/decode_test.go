package jsonrow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir/weir/internal/value"
)

var testFields = []value.Field{
	{Name: "s", Type: value.String}, {Name: "n", Type: value.Bigint}, {Name: "d", Type: value.Double},
	{Name: "t", Type: value.Timestamp}, {Name: "b", Type: value.Boolean},
}

func newTestDecoder() *Decoder { return NewDecoder(testFields, nil, value.TimeReader{}) }

// outcome decodes a record into the text of its columns, or of its error.
func outcome(d *Decoder, decode func([]byte, int) error, record []byte) string {
	d.Reset(1)
	if err := decode(record, 0); err != nil {
		return "error: " + err.Error()
	}
	var cells []string
	for i := range d.Columns {
		if c := &d.Columns[i]; !c.Null[0] {
			cells = append(cells, d.fields[i].Name+"="+string(c.AppendText(nil, 0)))
		}
	}
	return strings.Join(cells, " ")
}

func TestDecode(t *testing.T) {
	d := newTestDecoder()
	for _, c := range []struct{ record, want string }{
		{`{"s":"a","n":-3,"d":1.5,"t":1741600805,"b":true}`, "s=a n=-3 d=1.5 t=2025-03-10T10:00:05.000Z b=true"},
		{`{"s":12.50,"n":"12","d":"1e3","t":"2025-03-10","b":"FALSE"}`, "s=12.50 n=12 d=1000 t=2025-03-10T00:00:00.000Z b=false"},
		{`{"n":9007199254740993.0}`, "n=9007199254740993"},
		{"\ufeff {\t\"s\" : null ,\r\n\"other\":{\"n\":[1,{}]} } ", ""},
		{`{"\u0073":"\u00e9\ud83d\ude00\ud83d\/"}`, "s=é😀\ufffd/"},
		{`{"n":1,"N":2}`, "n=1"},
		{`{"N":2}`, "n=2"},
		{`{"n":"x","n":2}`, "n=2"},
		{`{"n":1.5}`, "error: column n: 1.5 is not a BIGINT: it has a fraction"},
		{`{"n":9223372036854775808}`, "error: column n: 9223372036854775808 is not a BIGINT: it is out of range"},
		{`{"s":[1]}`, "error: column s: [1] is not a STRING: it is an array or an object"},
		{"{\"s\":\"\xe9\"}", "error: column s: \"\ufffd\" is not a STRING: it is not UTF-8 text"},
		{`{"b":2}`, "error: column b: 2 is not a BOOLEAN: it is neither true nor false"},
		{`{"x":01}`, "error: invalid JSON at byte 7: unexpected 1}"},
		{`{"n":1,}`, "error: invalid JSON at byte 8: unexpected }"},
		{`{"n":1`, "error: invalid JSON: it ends too soon, after 6 bytes"},
		{`[1]`, "error: expected a JSON object, found [1]"},
		{`{"x":` + strings.Repeat("[", MaxDepth), "error: invalid JSON at byte 1005: a misplaced bracket, or nesting past the limit of 1000 levels"},
	} {
		for pass := range 2 { // the second meets the layout that the first learned
			if got := outcome(d, d.Decode, []byte(c.record)); got != c.want {
				t.Errorf("%.60s, pass %d:\n got %s\nwant %s", c.record, pass, got, c.want)
			}
		}
	}
}

func TestUnusedColumnKeepsItsField(t *testing.T) {
	d := NewDecoder(testFields, []string{"N"}, value.TimeReader{})
	if got := outcome(d, d.Decode, []byte(`{"N":2,"S":"x"}`)); got != "s=x" {
		t.Errorf("got %s", got)
	}
}

// followedBy returns the record with other bytes in its spare capacity.
func followedBy(record, after []byte) []byte {
	return slices.Clip(slices.Concat(record, after))[:len(record)]
}

func TestLayoutAgreesWithGeneralPath(t *testing.T) {
	values := []string{
		`0`, `7`, `12345678`, `123456789012345`, `1741600805000000`, `99999999999999999999`, `-1`, `01`, `1.0`, `-0.25`, `01.5`, `.5`, `1.5.2`, `0.1e1`, `123456789.012345`, `0.12345678901234567`, `1.`, `2E1`, `1e`, `null`, `true`, `nul`,
		`""`, `"1"`, `"abcdefghijklmnopq"`, `"a\"b"`, `"é"`, "\"\xff\"", "\"\n\"", `"2025-03-10"`, `"open`, `[1,{"n":2}]`, ` 1`, `1 `, `1,"n":5`, ``,
	}
	templates := []string{
		`{"s":%s,"n":%s,"t":%s}`, `{ "d" : %s , "a name of more than sixteen bytes": %s, "b": %s }`, `{"n":%s,"N":%s,"n":%s}`,
		// These start alike, so the decoder changes layout part of the way through.
		`{"s":%s,"n":%s,"d":%s}`, `{"s":%s,"n":%s,"s":%s}`, `{"N":%s,"s":%s,"t":%s}`, `{"N":%s,"s":%s,"n":%s}`,
	}
	tails := []string{``, `"}"}"}"}"}"}"}"}"}`, `}}}}}}}}}}}}}}}}}`, `1234567}          `, `99999999999999999`, `aaaaaaaaaaaaaaaaaaaa"}`, `,"t":1}          `}
	fast, general, hits := newTestDecoder(), newTestDecoder(), 0
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		pick := func() any { return values[r.IntN([]int{2, len(values)}[r.IntN(2)])] }
		for range 300 {
			whole := fmt.Appendf(nil, templates[(int(seed)+r.IntN(1+int(seed)%5))%len(templates)], pick(), pick(), pick())
			record := followedBy(whole, []byte(tails[r.IntN(len(tails))]))
			if r.IntN(5) == 0 { // cut short, with the rest still there
				record = record[:r.IntN(len(record))]
			}
			if fast.Reset(1); fast.decodeByLayout(record, 0) {
				hits++
			}
			if got, want := outcome(fast, fast.Decode, record), outcome(general, general.decodeAny, slices.Clip(record)); got != want {
				t.Fatalf("seed %d: %q before %q:\n got %s\nwant %s", seed, record, record[len(record):cap(record)], got, want)
			}
		}
	}
	if hits < 3000 {
		t.Errorf("only %d records took the fast path", hits)
	}
}

// checkValue compares one field with what encoding/json found in the record.
func checkValue(t *testing.T, record []byte, field value.Field, raw json.RawMessage) {
	d := NewDecoder([]value.Field{field}, nil, value.TimeReader{})
	got, want := outcome(d, d.Decode, record), "error"
	isNumber := raw[0] == '-' || raw[0]-'0' <= 9
	switch {
	case raw[0] == 'n':
		want = ""
	case raw[0] == '{' || raw[0] == '[':
	case field.Type == value.String && utf8.Valid(raw):
		text := string(raw)
		if raw[0] == '"' && json.Unmarshal(raw, &text) != nil {
			t.Fatalf("encoding/json cannot read %s", raw)
		}
		want = "s=" + text
	case field.Type == value.Double && isNumber:
		if f, err := strconv.ParseFloat(string(raw), 64); err == nil {
			want = "d=" + string(value.AppendDouble(nil, f))
		}
	case field.Type == value.Bigint && isNumber && !bytes.ContainsAny(raw, "eE"):
		if n, _ := new(big.Rat).SetString(string(raw)); n.IsInt() && n.Num().IsInt64() {
			want = "n=" + n.Num().String()
		}
	case field.Type != value.String:
		return
	}
	if got != want && (want != "error" || !strings.HasPrefix(got, want)) {
		t.Fatalf("%q: got %s, want %s", record, got, want)
	}
}

func FuzzDecode(f *testing.F) {
	const usual = `{"s":"a","n":12,"d":1,"t":1741600805000,"x":[true,{"y":null}]}`
	for _, record := range []string{usual, `{"s":"\ud83d\ude00\n","n":-0,"d":1e400}`, `{"n":1.50,"s":1e5}`, `{"d":-12.375,"n":1}`, `{}`, ` {"S":"é"} x`, `null`} {
		f.Add([]byte(usual), []byte(record), []byte(`0"}0"}0"}0"}0"}0"}`))
	}
	f.Fuzz(func(t *testing.T, before, record, after []byte) {
		fast, general := newTestDecoder(), newTestDecoder()
		want := outcome(general, general.decodeAny, slices.Clip(record))
		outcome(fast, fast.Decode, before)
		for range 2 {
			if got := outcome(fast, fast.Decode, followedBy(record, after)); got != want {
				t.Fatalf("%q after %q:\n got %s\nwant %s", record, before, got, want)
			}
		}
		if bytes.Count(record, []byte("["))+bytes.Count(record, []byte("{")) > MaxDepth {
			return
		}
		var object map[string]json.RawMessage
		valid := json.Unmarshal(bytes.TrimPrefix(record, []byte("\ufeff")), &object) == nil && object != nil
		if err := NewDecoder(nil, nil, value.TimeReader{}).Decode(record, 0); valid != (err == nil) {
			t.Fatalf("%q: got %v, but encoding/json says valid is %t", record, err, valid)
		}
		for _, field := range testFields {
			if raw, ok := object[field.Name]; ok && valid {
				checkValue(t, record, field, raw)
			}
		}
	})
}

// decodeChunk returns a function that decodes records of one layout, or of two in turn.
func decodeChunk(t testing.TB, layouts int) (run func(), records int) {
	templates := []string{
		`{"s":"word%d","n":%d,"t":%d,"unused":"some text"}`,
		`{"N":%[2]d,"s":"é\n%[1]d","d":"%[3]d.5","t":"2025-03-10T10:00:05.123Z","b":true,"x":[{}]}`,
	}
	chunk := make([][]byte, 1000)
	for i := range chunk {
		chunk[i] = followedBy(fmt.Appendf(nil, templates[i%layouts], i, i*31, 1741600805000+i), make([]byte, 16))
	}
	d := newTestDecoder()
	return func() {
		d.Reset(len(chunk))
		for row, record := range chunk {
			if err := d.Decode(record, row); err != nil {
				t.Fatal(err)
			}
		}
	}, len(chunk)
}

func TestDecodeAllocatesNothing(t *testing.T) {
	for _, layouts := range []int{1, 2} {
		run, _ := decodeChunk(t, layouts)
		if n := testing.AllocsPerRun(5, run); n > 0 {
			t.Errorf("%d layouts: %v allocations per chunk", layouts, n)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for i, name := range []string{"one-layout", "changing-layouts"} {
		b.Run(name, func(b *testing.B) {
			run, records := decodeChunk(b, i+1)
			perRecord(b, run, records)
		})
	}
}

func perRecord(b *testing.B, run func(), records int) {
	b.ReportAllocs()
	run()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
}

func TestKindsOfRecordInTurnKeepTheirLayouts(t *testing.T) {
	records := []string{`{"n":1,"s":"a"}`, `{"n":2,"d":3}`, `{"n":4}`, `{"t":5,"other":{}}`}
	d := newTestDecoder()
	d.Reset(1)
	for i := range 3 * len(records) {
		record := []byte(records[i%len(records)])
		if known := d.decodeByLayout(record, 0); known != (i >= len(records)) {
			t.Fatalf("record %d, %s: took the fast path: %t", i, record, known)
		}
		if err := d.Decode(record, 0); err != nil {
			t.Fatal(err)
		}
	}
}
