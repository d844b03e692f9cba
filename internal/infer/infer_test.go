package infer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/internal/value"
)

func describe(in *Inferrer) string {
	result, err := in.Result()
	if err != nil {
		return err.Error()
	}
	return strings.TrimSuffix(strings.TrimPrefix(value.StructOf(result.Columns).String(), "STRUCT<"), ">")
}

func numbered(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func TestColumns(t *testing.T) {
	for _, c := range [][2]string{
		{`{"b":1,"a":"x"}|{"c":true,"b":12.5,"d":null}`, "b NUMBER, a STRING, c BOOLEAN, d JSON"},
		{`{"a":1,"b":1,"c":"1","d":1,"e":1,"f":1}|{"a":"2.5","b":"x","c":"2","d":true,"e":{},"f":"007"}`, "a NUMBER, b STRING, c STRING, d JSON, e JSON, f STRING"},
		{`{"a":"2025-03-10T10:00:05.5Z","b":"2025/03/31 10:00+01"}|{"a":"2025-03-10"}`, "a TIMESTAMP, b TIMESTAMP"},
		{`{"a":"20250310","b":"2025-03-10-01","c":"2025-03-10","d":"2025-02-30 10:00:00","e":"20250310T100005"}`, "a STRING, b STRING, c STRING, d STRING, e STRING"},
		{`{"a":"2025-03-10T10:00:05Z"}|{"a":"soon"}`, "a STRING"},
		{`{"a":{"x":[1,null]},"b":[],"c":{},"d":[{"p":1},{"q":"x"}]}|{"a":{"y":false}}`, "a STRUCT<x ARRAY<NUMBER>, y BOOLEAN>, b ARRAY<JSON>, c JSON, d ARRAY<STRUCT<p NUMBER, q STRING>>"},
		{`{"a":1,"b":-9223372036854775808,"c":1.5,"d":1}|{"a":9223372036854775808,"b":9223372036854775807,"c":100000000000000000000,"d":1` + strings.Repeat("0", 38) + `}`,
			"a DECIMAL(38,0), b NUMBER, c NUMBER, d STRING"},
		{`{"a":"10 Mar 2025 10:00:05","b":"Mon, 10 Mar 2025 10:00:05 GMT","c":"10:00","d":"10 Mar 2025"}`, "a TIMESTAMP, b TIMESTAMP, c STRING, d STRING"},
		{`{"userId":1}|{"USERID":"x"}`, "userId STRING"},
		{`{"a":1}|{"A":"x"}|{"A":"x","a":2}`, "a NUMBER, A STRING"},
		{`{"a":1,"A":"x"}`, "a NUMBER, A STRING"},
		{`{"\u0061":1,"":2}|{"a":  3 }| {"a" : 4}`, "a NUMBER"},
		{`nonsense|{"a":1}|{"a":"x","b":|[{"c":1}]|{"a":"x"}}||{"a":1,"d":1,}`, "a NUMBER"},
		{numbered(MaxStructFields+1, `{"m":{"k%d":1}}`, "|"), "m MAP<STRING, NUMBER>"},
		{`{"a":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}", "a " + strings.Repeat("ARRAY<", MaxDepth-1) + "JSON" + strings.Repeat(">", MaxDepth-1)},
		{numbered(MaxColumns+1, `{"k%d":1}`, "|"), "its records have more than the limit of 2000 fields, or 200000 with the nested ones"},
	} {
		whole, each := New(nil), New(nil)
		whole.AddLines([]byte(strings.ReplaceAll(c[0], "|", "\n")+"\n"), 1)
		for i, record := range strings.Split(c[0], "|") {
			each.Add([]byte(record), int64(i))
		}
		if a, b := describe(whole), describe(each); a != c[1] || b != c[1] {
			t.Errorf("%.200s:\n got %s\n and %s\nwant %s", c[0], a, b, c[1])
		}
	}
}

func TestTextThatSeemsMeantAsSomethingElseGetsAdvice(t *testing.T) {
	in := New(nil)
	in.Add([]byte(`{"id":"12","price":"12","day":"13/03/2025","cost":"$1,200.50","share":"5 %","word":"x"}`), 1)
	in.Add([]byte(`{"price":"3.10"}`), 2)
	result, _ := in.Result()
	var got []string
	for _, odd := range result.Oddities {
		got = append(got, fmt.Sprint(odd.Column, odd.Value, odd.Offset))
	}
	if want := `price"3.10"2 day"13/03/2025"1 cost"$1,200.50"1 share"5 %"1`; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestWithTime(t *testing.T) {
	in := New(nil)
	in.Add([]byte(`{"P":{"time":1,"n":1},"ts":"x"}`), 1)
	result, _ := in.Result()
	if got := value.StructOf(WithTime(WithTime(result.Columns, "p.time"), "TS")).String(); got != "STRUCT<P STRUCT<time TIMESTAMP, n NUMBER>, ts TIMESTAMP>" {
		t.Error(got)
	}
}

// randomValue mostly gives a place the same kind of value, so that not everything ends as JSON.
func randomValue(r *rand.Rand, place, depth int) any {
	kind := place % 7
	if r.IntN(60) == 0 {
		kind = r.IntN(8)
	}
	switch {
	case kind == 0:
		return r.NormFloat64() * 1e3
	case kind == 1:
		return []string{"x", "a\"\\\n", "é}"}[r.IntN(3)]
	case kind == 2:
		return "2025-03-10T10:00:05Z"
	case kind == 3:
		return r.IntN(2) == 0
	case kind == 4 && depth < 3:
		return []any{randomValue(r, place/7, depth+1), randomValue(r, place/7, depth+1)}[:r.IntN(3)]
	case kind < 7 && depth < 3:
		object := map[string]any{}
		for range r.IntN(5) {
			key := r.IntN(9)
			object[[]string{"a", "b", "c", "d", "e", "a rather long name", "g", "h", "A"}[key]] = randomValue(r, place/3+key, depth+1)
		}
		return object
	}
	return nil
}

// The oracle learns every record from scratch, so it shares neither the quick check nor its predictions.
func TestSharingAndShortcutsChangeNothing(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		oracle, shares := New(nil), []*Inferrer{New(nil), New(nil), New(nil)}
		for offset := range int64(40) {
			record, err := json.Marshal(randomValue(r, 5+7*int(seed), 0))
			if err != nil {
				t.Fatal(err)
			}
			if r.IntN(10) == 0 {
				record = record[:r.IntN(len(record))]
			}
			alone := New(nil)
			alone.learn(record, offset)
			oracle.Merge(alone)
			shares[r.IntN(len(shares))].AddLines(append(record, '\n'), offset)
		}
		shares[2].Merge(shares[0])
		shares[2].Merge(shares[1])
		if got, want := describe(shares[2]), describe(oracle); got != want {
			t.Fatalf("seed %d:\n got %s\nwant %s", seed, got, want)
		}
	}
}

const reference = `{"word":"w%d","num":12345,"ts":1741600805123}`

func TestFamiliarRecordsAllocateNothing(t *testing.T) {
	in, text := New(nil), []byte(numbered(100, `{"a":"w%d","t":"2025-03-30T10:00:05+01:00","n":{"x":[1,2.5]}}`, "\n")+"\n")
	if n := testing.AllocsPerRun(5, func() { in.AddLines(text, 1) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkAddLines(b *testing.B) {
	const records = 2000
	in, text := New(nil), []byte(numbered(records, reference, "\n")+"\n")
	for b.Loop() {
		in.AddLines(text, 1)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
}

func FuzzInfer(f *testing.F) {
	f.Add([]byte("{\"a\":[1,{\"b\":\"x\"}],\"A\":null}\n{\"a\": [ ],\"c\":\"2025-03-10 10:00\"}"))
	f.Fuzz(func(t *testing.T, text []byte) {
		in, oracle := New(nil), New(nil)
		in.AddLines(append(text[:len(text):len(text)], '\n'), 0)
		for i, record := range strings.Split(string(text), "\n") {
			oracle.learn([]byte(record), int64(i))
		}
		if got, want := describe(in), describe(oracle); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
