package expr

import (
	"fmt"
	"math"

	"github.com/weir/weir/internal/value"
)

func (ev *Evaluator) overflow(f *Frame, row int32) {
	ev.fail(f, row, fmt.Errorf("%s is outside the range of %s", ev.describe(), ev.expr.Type))
}

func (ev *Evaluator) negate(f *Frame, a *value.Column, rows []int32) {
	out := &ev.out
	for _, r := range rows {
		switch out.Copy(int(r), a, int(r)); {
		case a.Null[r]:
		case a.HoldsFloat(int(r)):
			out.Floats[r] = -a.Floats[r]
		case a.Type.Kind() == value.DecimalKind:
			out.Decimals[r] = a.Decimals[r].Neg()
		case a.Ints[r] == math.MinInt64:
			ev.overflow(f, r)
		default:
			out.Ints[r] = -a.Ints[r]
		}
	}
}

func (op Op) divides() bool { return op == Divide || op == IntDivide || op == Modulo }

func (ev *Evaluator) arithmetic(f *Frame, a, b *value.Column, rows []int32) {
	out, op := &ev.out, ev.expr.Op
	switch out.Type.Kind() {
	case value.DecimalKind:
		ev.decimalArithmetic(f, a, b, rows)
		return
	case value.TimestampKind, value.IntervalKind:
		ev.timeArithmetic(f, a, b, rows)
		return
	}
	divides, varies := op.divides(), out.Type == value.Number
	integers := out.Type == value.Bigint && a.Type == value.Bigint && b.Type == value.Bigint
	mayBeIntegers := out.Type != value.Double && a.Type.Kind() != value.DecimalKind && b.Type.Kind() != value.DecimalKind
	for _, r := range rows {
		row := int(r)
		if out.Null[r] = a.Null[r] || b.Null[r] || divides && b.Float(row) == 0; out.Null[r] {
			continue
		}
		var ok bool
		whole := integers || mayBeIntegers && !a.HoldsFloat(row) && !b.HoldsFloat(row)
		switch {
		case whole:
			out.Ints[r], ok = applyInts(op, a.Ints[r], b.Ints[r])
		case op == IntDivide:
			out.Ints[r], ok = value.WholeFloat(math.Trunc(a.Float(row) / b.Float(row)))
		default:
			out.Floats[r], ok = applyFloats(op, a.Float(row), b.Float(row))
		}
		if varies {
			out.IsFloat[r] = !whole
		}
		if !ok {
			ev.overflow(f, r)
		}
	}
}

// timeArithmetic adds and subtracts times and intervals, and scales an interval, which is on the left.
func (ev *Evaluator) timeArithmetic(f *Frame, a, b *value.Column, rows []int32) {
	out, op := &ev.out, ev.expr.Op
	least, most := int64(-value.MaxInterval), int64(value.MaxInterval)
	if out.Type == value.Timestamp {
		least, most = value.MinTime, value.MaxTime
	}
	for _, r := range rows {
		if out.Null[r] = a.Null[r] || b.Null[r] || op == Divide && b.Float(int(r)) == 0; out.Null[r] {
			continue
		}
		var ok bool
		if op == Add || op == Subtract {
			out.Ints[r], ok = applyInts(op, a.Ints[r], b.Ints[r])
		} else {
			scaled, _ := applyFloats(op, float64(a.Ints[r]), b.Float(int(r)))
			out.Ints[r], ok = value.WholeFloat(math.Round(scaled))
		}
		// The bounds of a window at the edge of the range are already outside it.
		if !ok || out.Ints[r] < min(least, a.Ints[r]) || out.Ints[r] > max(most, a.Ints[r]) {
			ev.overflow(f, r)
		}
	}
}

func applyInts(op Op, x, y int64) (result int64, ok bool) {
	switch op {
	case Add:
		z := x + y
		return z, (z > x) == (y > 0)
	case Subtract:
		z := x - y
		return z, (z < x) == (y > 0)
	case Multiply:
		z := x * y
		return z, x == 0 || z/x == y && (x != -1 || y != math.MinInt64)
	case IntDivide:
		return x / y, x != math.MinInt64 || y != -1
	default:
		return x % y, true
	}
}

func applyFloats(op Op, x, y float64) (z float64, ok bool) {
	switch op {
	case Add:
		z = x + y
	case Subtract:
		z = x - y
	case Multiply:
		z = x * y
	case Divide:
		z = x / y
	default:
		z = math.Mod(x, y)
	}
	return z, !math.IsInf(z, 0) || math.IsInf(x, 0) || math.IsInf(y, 0)
}
