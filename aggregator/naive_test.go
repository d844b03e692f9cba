package aggregator

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// This file recomputes every aggregate from all of its rows, in exact fractions.
// Values are nil, int64, float64, bool, string, decimal or nested, and answers are text.

const outOfRange = "out of range"

type (
	decimal string // with as many places as its type
	nested  string // JSON
)

type testRow struct {
	x, by any
	time  int64
}

func show(v any) string {
	if f, ok := v.(float64); ok {
		return string(value.AppendDouble(nil, f))
	}
	return fmt.Sprint(v)
}

func showJSON(v any) string {
	if text, ok := v.(string); ok {
		return string(value.AppendQuoted(nil, []byte(text)))
	}
	if x, ok := v.(float64); ok && exactly(x) == nil {
		return "null"
	}
	return show(v)
}

// exactly is nil for anything but a finite number.
func exactly(v any) *big.Rat {
	switch v := v.(type) {
	case int64:
		return big.NewRat(v, 1)
	case float64:
		return new(big.Rat).SetFloat64(v)
	case decimal:
		x, _ := new(big.Rat).SetString(string(v))
		return x
	}
	return nil
}

func nearest(v any) float64 {
	switch v := v.(type) {
	case float64:
		return v
	case int64:
		return float64(v)
	}
	return rounded(exactly(v))
}

func rounded(x *big.Rat) float64 {
	f, _ := x.Float64()
	return f
}

func order(a, b any) int {
	switch a.(type) {
	case bool, string, nested:
		return cmp.Compare(show(a), show(b))
	}
	if c := -cmp.Compare(-nearest(a), -nearest(b)); c != 0 || a == b || exactly(a) == nil { // NaN is greatest
		return c
	}
	return exactly(a).Cmp(exactly(b))
}

// asNumber is a NUMBER as its comparisons give it back.
func asNumber(v any, t value.Type) any {
	if x, ok := v.(float64); ok && t == value.Number && x == math.Trunc(x) && -(1<<63) <= x && x < 1<<63 {
		return int64(x)
	}
	return v
}

// naiveWindow is a window's rows that have a value, in the orders that the aggregates need.
type naiveWindow struct {
	all              int
	byTime           []testRow
	sorted, distinct []any
}

func newNaiveWindow(rows []testRow, t value.Type) *naiveWindow {
	w := &naiveWindow{all: len(rows), byTime: slices.DeleteFunc(slices.Clone(rows), func(r testRow) bool { return r.x == nil })}
	slices.SortFunc(w.byTime, func(a, b testRow) int { return cmp.Compare(a.time, b.time) })
	for _, r := range w.byTime {
		w.sorted = append(w.sorted, r.x)
	}
	slices.SortFunc(w.sorted, order)
	for i, v := range w.sorted {
		if i == 0 || order(v, w.sorted[i-1]) != 0 {
			w.distinct = append(w.distinct, asNumber(v, t))
		}
	}
	return w
}

// answer also gives the relative error that is allowed.
func (w *naiveWindow) answer(c Call) (text string, tolerance float64) {
	switch c.Func {
	case CountRows:
		return show(w.all), 0
	case Count:
		return show(len(w.sorted)), 0
	case CountDistinct, ApproxCountDistinct:
		return show(len(w.distinct)), 0
	}
	if len(w.sorted) == 0 {
		return "NULL", 0
	}
	switch c.Func {
	case Min, BoolAnd:
		return show(w.distinct[0]), 0
	case Max, BoolOr:
		return show(w.distinct[len(w.distinct)-1]), 0
	case First:
		return show(w.byTime[0].x), 0
	case Last:
		return show(w.byTime[len(w.byTime)-1].x), 0
	case MinBy, MaxBy:
		return w.chosenBy(c.Func), 0
	case ArrayAgg, ArrayAggDistinct:
		return w.array(c.Func), 0
	case Sum, Avg:
		return naiveSum(c, w.sorted), 0
	case SumDistinct, AvgDistinct:
		return naiveSum(c, w.distinct), 0
	case Percentile, ApproxPercentile:
		return naivePercentile(c, w.sorted)
	}
	return naiveSpread(c.Func, w.sorted), 1e-15
}

func (w *naiveWindow) chosenBy(f Func) string {
	rows := slices.DeleteFunc(slices.Clone(w.byTime), func(r testRow) bool { return r.by == nil })
	compare := func(a, b testRow) int { return order(a.by, b.by) }
	switch {
	case len(rows) == 0:
		return "NULL"
	case f == MinBy:
		return show(slices.MinFunc(rows, compare).x)
	}
	return show(slices.MaxFunc(rows, compare).x)
}

func (w *naiveWindow) array(f Func) string {
	var texts []string
	for i, r := range w.byTime {
		if f == ArrayAgg || !slices.ContainsFunc(w.byTime[:i], func(before testRow) bool { return order(before.x, r.x) == 0 }) {
			texts = append(texts, showJSON(r.x))
		}
	}
	return "[" + strings.Join(texts, ",") + "]"
}

func naiveSum(c Call, values []any) string {
	sum, nonFinite, floats := new(big.Rat), 0.0, false
	for _, v := range values {
		if x := exactly(v); x != nil {
			sum.Add(sum, x)
		} else {
			nonFinite += v.(float64)
		}
		_, isFloat := v.(float64)
		floats = floats || isFloat
	}
	mean := new(big.Rat).Quo(sum, big.NewRat(int64(len(values)), 1))
	result, _ := c.Func.Result(c.Arg)
	switch finite, isDecimal := !math.IsInf(rounded(sum), 0), result.Kind() == value.DecimalKind; {
	case nonFinite != 0:
		return show(nonFinite)
	case isDecimal && c.Func.averages():
		return mean.FloatString(result.Scale())
	case isDecimal:
		if text := sum.FloatString(result.Scale()); len(strings.NewReplacer("-", "", ".", "").Replace(text)) <= value.MaxDigits {
			return text
		}
	case c.Func.averages() && floats && finite && (c.Arg == value.Double || !sum.IsInt()):
		return show(rounded(sum) / float64(len(values)))
	case c.Func.averages():
		return show(rounded(mean))
	case c.Arg != value.Double && sum.IsInt() && sum.Num().IsInt64():
		return show(sum.Num())
	case floats && finite:
		return show(rounded(sum))
	}
	return outOfRange
}

func naivePercentile(c Call, sorted []any) (text string, tolerance float64) {
	rank, part := math.Modf(c.Fraction * float64(len(sorted)-1))
	below := nearest(sorted[int(rank)])
	if c.Func == ApproxPercentile {
		return show(below), 1.0 / 128
	}
	if part == 0 {
		return show(below), 0
	}
	above := nearest(sorted[int(rank)+1])
	if exactly(below) == nil || exactly(above) == nil {
		return show(below + above), 0
	}
	gap := new(big.Rat).Sub(exactly(above), exactly(below))
	return show(rounded(gap.Add(exactly(below), gap.Mul(gap, exactly(part))))), 1e-13
}

// naiveSpread takes the mean first, and then the squares of the distances from it.
func naiveSpread(f Func, values []any) string {
	n, freedom := int64(len(values)), int64(len(values))
	if f == VarSamp || f == StddevSamp {
		freedom--
	}
	if freedom == 0 {
		return "NULL"
	}
	if slices.ContainsFunc(values, func(v any) bool { return exactly(v) == nil }) {
		return "NaN"
	}
	wide := func() *big.Float { return new(big.Float).SetPrec(400) }
	mean, squares := wide(), wide()
	for _, v := range values {
		mean.Add(mean, wide().SetRat(exactly(v)))
	}
	mean.Quo(mean, wide().SetInt64(n))
	for _, v := range values {
		if distance := wide().SetRat(exactly(v)); order(values[0], values[n-1]) != 0 {
			squares.Add(squares, distance.Mul(distance.Sub(distance, mean), distance))
		}
	}
	if squares.Quo(squares, wide().SetInt64(freedom)); f == StddevSamp || f == StddevPop {
		squares.Sqrt(squares)
	}
	if answer, _ := squares.Float64(); !math.IsInf(answer, 0) {
		return show(answer)
	}
	return outOfRange
}
