package aggregator

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/internal/value"
)

// Values in these tests are nil, int64, float64 or string, and answers are text.

const outOfRange = "out of range"

func newTestSet(t value.Type) *Set {
	var calls []Call
	for f := CountRows; f <= Max; f++ {
		if _, ok := f.Result(t); ok {
			calls = append(calls, Call{Func: f, Arg: t})
		}
	}
	return NewSet(calls)
}

func liftValues(s *Set, values []any) (cell int32) {
	var c value.Column
	c.Reset(s.calls[0].Arg, len(values))
	cell = s.Extend(nil)[0]
	for row, v := range values {
		switch v := v.(type) {
		case int64:
			c.SetInt(row, v)
		case float64:
			c.SetFloat(row, v)
		case string:
			c.SetText(row, []byte(v))
		default:
			c.Null[row] = true
		}
		s.Lift([]int32{cell}, []*value.Column{&c}, []int32{int32(row)})
	}
	return cell
}

func answers(s *Set, lower func([]int32, []value.Column, []value.Failure) []value.Failure, which int32) (texts []string, failures int) {
	out := make([]value.Column, len(s.calls))
	failures = len(lower([]int32{which}, out, nil))
	for i := range out {
		if texts = append(texts, "NULL"); !out[i].Null[0] {
			texts[i] = string(out[i].AppendText(nil, 0))
		}
	}
	return texts, failures
}

func show(v any) string {
	if f, ok := v.(float64); ok {
		return string(value.AppendDouble(nil, f))
	}
	return fmt.Sprint(v)
}

func order(a, b any) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return -cmp.Compare(-a, -b.(float64)) // NaN is greatest
	}
	return cmp.Compare(a.(string), b.(string))
}

func naive(f Func, all []any) string {
	values := slices.DeleteFunc(slices.Clone(all), func(v any) bool { return v == nil })
	slices.SortFunc(values, order)
	switch {
	case f == CountRows:
		return show(len(all))
	case f == Count:
		return show(len(values))
	case f == CountDistinct:
		return show(len(slices.CompactFunc(values, func(a, b any) bool { return order(a, b) == 0 })))
	case len(values) == 0:
		return "NULL"
	case f == Min:
		return show(values[0])
	case f == Max:
		return show(values[len(values)-1])
	}
	return naiveSum(f, values)
}

func naiveSum(f Func, values []any) string {
	sum, nonFinite, n := new(big.Float).SetPrec(2200), 0.0, float64(len(values))
	for _, v := range values {
		if x, ok := v.(float64); !ok {
			sum.Add(sum, new(big.Float).SetInt64(v.(int64)))
		} else if math.IsInf(x, 0) || math.IsNaN(x) {
			nonFinite += x
		} else {
			sum.Add(sum, big.NewFloat(x))
		}
	}
	rounded, _ := sum.Float64()
	whole, accuracy := sum.Int64()
	mean, _ := sum.Quo(sum, big.NewFloat(n)).Float64()
	switch _, floats := values[0].(float64); {
	case nonFinite != 0:
		return show(nonFinite)
	case f == Avg && floats && !math.IsInf(rounded, 0):
		return show(rounded / n)
	case f == Avg:
		return show(mean)
	case floats && !math.IsInf(rounded, 0):
		return show(rounded)
	case !floats && accuracy == big.Exact:
		return show(whole)
	}
	return outOfRange
}

func randomValue(r *rand.Rand, t value.Type) any {
	switch rare := r.IntN(25) == 0; {
	case r.IntN(8) == 0:
		return nil
	case t == value.String:
		return string(make([]byte, r.IntN(3))) + string(rune('!'+r.IntN(90)))
	case t == value.Bigint && rare:
		return []int64{math.MaxInt64, math.MinInt64, 1<<53 + 1}[r.IntN(3)]
	case t == value.Bigint:
		return r.Int64N(200) - 100
	case rare && r.IntN(10) == 0:
		return []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[r.IntN(3)]
	case rare:
		return []float64{math.MaxFloat64, -math.MaxFloat64, 1e200, -1e200, 5e-324, 1e-100}[r.IntN(6)]
	}
	return float64(r.IntN(2000)-1000) / 10
}

// Each pane is stored and loaded on its way into the window.
func TestSlidingAgainstNaive(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(45) {
		r, kind := rand.New(rand.NewPCG(seed, 0)), []value.Type{value.Bigint, value.Double, value.String}[seed%3]
		s, scratch := newTestSet(kind), newTestSet(kind)
		var cells []int32
		var panes [][]any
		for step := range 30 {
			values := make([]any, r.IntN([]int{4, 4, 20, 90}[r.IntN(4)]))
			for i := range values {
				values[i] = randomValue(r, kind)
			}
			cell := s.Extend(nil)[0]
			if rest, err := s.Load(append(scratch.Store(nil, liftValues(scratch, values)), '!'), cell); err != nil || string(rest) != "!" {
				t.Fatalf("seed %d: loading leaves %q, %v", seed, rest, err)
			}
			s.Enter([]Move{{Cell: cell, Leaf: int32(len(cells)), OwnLeaf: true}}, 1)
			cells, panes = append(cells, cell), append(panes, values)
			for len(cells) > 1+r.IntN(6) {
				s.Leave([]Move{{Cell: cells[0], OwnLeaf: true}})
				s.Release(cells[:1])
				cells, panes = cells[1:], panes[1:]
			}
			got, failures := answers(s, s.LowerGroups, 0)
			for i, c := range s.calls {
				want := naive(c.Func, slices.Concat(panes...))
				if seen[kind.String()+" "+want] = true; want == outOfRange {
					want, failures = "NULL", failures-1
				}
				if got[i] != want {
					t.Fatalf("seed %d, step %d: function %d of %s is %s, want %s", seed, step, c.Func, kind, got[i], want)
				}
			}
			if failures != 0 {
				t.Fatalf("seed %d, step %d: the count of failures is off by %d", seed, step, failures)
			}
		}
	}
	for _, hard := range []string{"BIGINT " + outOfRange, "DOUBLE " + outOfRange, "DOUBLE NaN", "DOUBLE +Inf", "STRING NULL", "STRING 60", "BIGINT 60"} {
		if !seen[hard] {
			t.Errorf("%s never came up", hard)
		}
	}
}

func TestSumsAreExact(t *testing.T) {
	const most = int64(math.MaxInt64)
	for _, c := range []struct {
		kind     value.Type
		values   []any
		sum, avg string
	}{
		{value.Bigint, []any{most, most, -most}, "9223372036854775807", "3074457345618258400"},
		{value.Bigint, []any{most, most}, "NULL", "9223372036854776000"},
		{value.Double, []any{1e100, 1.0, 1e-100, -1e100, -1.0}, "1e-100", "2e-101"},
		{value.Double, []any{1e308, 1e308, -1e308, nil}, "1e+308", "3.333333333333333e+307"},
		{value.Double, slices.Repeat([]any{0.1}, 10), "1", "0.1"},
	} {
		s := NewSet([]Call{{Func: Sum, Arg: c.kind}, {Func: Avg, Arg: c.kind}})
		if got, _ := answers(s, s.LowerCells, liftValues(s, c.values)); got[0] != c.sum || got[1] != c.avg {
			t.Errorf("%v: got %s, want %s and %s", c.values, got, c.sum, c.avg)
		}
	}
}

func TestShortBytesAreRefused(t *testing.T) {
	for kind, values := range map[value.Type][]any{value.Bigint: {int64(300)}, value.Double: {1e300, 0.5}, value.String: {"text"}} {
		s := newTestSet(kind)
		stored := s.Store(nil, liftValues(s, values))
		for n := range len(stored) {
			if _, err := s.Load(stored[:n], s.Extend(nil)[0]); !errors.Is(err, ErrDamaged) {
				t.Errorf("%s, %d of %d bytes: got %v", kind, n, len(stored), err)
			}
		}
	}
}
