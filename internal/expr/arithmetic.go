package expr

import (
	"fmt"
	"math"

	"github.com/weir/weir/internal/value"
)

func (ev *Evaluator) overflow(f *Frame, row int32) {
	ev.out.Null[row] = true
	f.Failures = append(f.Failures, value.Failure{Row: row, Err: fmt.Errorf("%s is outside the range of %s", ev.expr, ev.expr.Type)})
}

func (ev *Evaluator) negate(f *Frame, a *value.Column, rows []int32) {
	out := &ev.out
	for _, r := range rows {
		switch {
		case a.Null[r]:
			out.Null[r] = true
		case a.Type == value.Double:
			out.SetFloat(int(r), -a.Floats[r])
		case a.Ints[r] == math.MinInt64:
			ev.overflow(f, r)
		default:
			out.SetInt(int(r), -a.Ints[r])
		}
	}
}

func asFloat(c *value.Column, row int32) float64 {
	if c.Type == value.Double {
		return c.Floats[row]
	}
	return float64(c.Ints[row])
}

func (ev *Evaluator) arithmetic(f *Frame, a, b *value.Column, rows []int32) {
	out, op := &ev.out, ev.expr.Op
	divides := op == Divide || op == IntDivide || op == Modulo
	integers := a.Type != value.Double && b.Type != value.Double && op != Divide
	for _, r := range rows {
		if out.Null[r] = a.Null[r] || b.Null[r] || divides && asFloat(b, r) == 0; out.Null[r] {
			continue
		}
		var ok bool
		switch {
		case integers:
			out.Ints[r], ok = applyInts(op, a.Ints[r], b.Ints[r])
		case op == IntDivide:
			q := math.Trunc(asFloat(a, r) / asFloat(b, r))
			out.Ints[r], ok = int64(q), q >= -(1<<63) && q < 1<<63
		default:
			out.Floats[r], ok = applyFloats(op, asFloat(a, r), asFloat(b, r))
		}
		if !ok {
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
