package jsonrow

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/weir/weir/internal/value"
)

func randomRows(r *rand.Rand, n int) (columns []*value.Column) {
	for _, f := range testFields {
		columns = append(columns, new(value.Column))
		columns[len(columns)-1].Reset(f.Type, n)
	}
	runes := []rune("ab\"\\/\n\t\x00\x1b\x7f\u0085\u009f\u00a0é\u2028😀")
	for row := range n {
		text := make([]rune, r.IntN(8))
		for i := range text {
			text[i] = runes[r.IntN(len(runes))]
		}
		columns[0].SetText(row, []byte(string(text)))
		columns[1].SetInt(row, int64(r.Uint64())>>r.IntN(64))
		columns[2].SetFloat(row, []float64{r.Float64(), math.Float64frombits(r.Uint64()), math.NaN(), math.Inf(-1)}[r.IntN(4)])
		columns[3].SetInt(row, 1741600805000*r.Int64N(3))
		columns[4].SetBool(row, r.IntN(2) == 0)
		columns[r.IntN(len(columns))].Null[row] = true
	}
	return columns
}

func TestEncodingJSONReadsWhatWeWrite(t *testing.T) {
	const seed, rows = 1, 3000
	columns, names := randomRows(rand.New(rand.NewPCG(seed, 0)), rows), []string{"s\"\n", "n", "d", "t", "b"}
	e := NewEncoder(names)
	for row := range rows {
		text := e.Append(nil, columns, row)
		var object map[string]json.RawMessage
		if err := json.Unmarshal(text, &object); err != nil || strings.ContainsFunc(string(text), unicode.IsControl) {
			t.Fatalf("seed %d: %q: %v", seed, text, err)
		}
		f := columns[2].Floats[row]
		for i, want := range []any{string(columns[0].Text(row)), columns[1].Ints[row], f, time.UnixMilli(columns[3].Ints[row]).UTC(), columns[4].True(row)} {
			raw, got := object[names[i]], reflect.New(reflect.TypeOf(want))
			null := columns[i].Null[row] || i == 2 && (math.IsNaN(f) || math.IsInf(f, 0))
			if err := json.Unmarshal(raw, got.Interface()); err != nil || null != (string(raw) == "null") || !null && got.Elem().Interface() != want {
				t.Fatalf("seed %d: column %d of %s: want %v (null: %t), %v", seed, i, text, want, null, err)
			}
		}
	}
}

func encodeChunk() (run func(), rows int) {
	const n = 1000
	columns, e := randomRows(rand.New(rand.NewPCG(1, 0)), n), NewEncoder([]string{"s", "n", "d", "t", "b"})
	var text []byte
	return func() {
		for row := range n {
			text = e.Append(text[:0], columns, row)
		}
	}, n
}

func TestEncodeAllocatesNothing(t *testing.T) {
	run, _ := encodeChunk()
	if n := testing.AllocsPerRun(5, run); n > 0 {
		t.Errorf("%v allocations per chunk", n)
	}
}

func BenchmarkEncode(b *testing.B) {
	run, rows := encodeChunk()
	perRecord(b, run, rows)
}
