package expr

import (
	"math/big"

	"github.com/weir/weir/internal/value"
)

// The digits after the point in a quotient: the first if there is room, and never fewer than the second.
const (
	quotientScale      = 16
	leastQuotientScale = 6
)

// DecimalDigits returns how many digits a DECIMAL or a BIGINT has before the point and after it.
func DecimalDigits(t value.Type) (whole, scale int) {
	if t.Kind() != value.DecimalKind {
		return 19, 0
	}
	return t.Precision() - t.Scale(), t.Scale()
}

// DecimalResult is the type of exact arithmetic on two DECIMALs or BIGINTs.
// It reports false if the digits after the point alone would be too many.
func DecimalResult(op Op, a, b value.Type) (t value.Type, ok bool) {
	aWhole, aScale := DecimalDigits(a)
	bWhole, bScale := DecimalDigits(b)
	whole, scale := max(aWhole, bWhole)+1, max(aScale, bScale)
	switch op {
	case Multiply:
		whole, scale = aWhole+bWhole, aScale+bScale
	case Divide:
		whole = aWhole + bScale
		scale = max(aScale, leastQuotientScale, min(quotientScale, value.MaxDigits-whole))
	case IntDivide:
		whole, scale = max(aWhole+bScale, 1), 0
	}
	return value.DecimalOf(min(whole+scale, value.MaxDigits), scale), scale <= value.MaxDigits
}

func (ev *Evaluator) decimalArithmetic(f *Frame, a, b *value.Column, rows []int32) {
	out, op := &ev.out, ev.expr.Op
	// Each side is first multiplied by ten to the power of its shift.
	common := max(a.Type.Scale(), b.Type.Scale())
	xShift, yShift := common-a.Type.Scale(), common-b.Type.Scale()
	switch op {
	case Multiply:
		xShift, yShift = 0, 0
	case Divide:
		xShift, yShift = out.Type.Scale()-a.Type.Scale()+b.Type.Scale(), 0
	}
	for _, r := range rows {
		if out.Null[r] = a.Null[r] || b.Null[r] || op.divides() && b.Digits(int(r)).Sign() == 0; out.Null[r] {
			continue
		}
		x, y := a.Digits(int(r)), b.Digits(int(r))
		z, ok := applyNarrow(op, x, xShift, y, yShift)
		if !ok {
			if ev.wide == nil {
				ev.wide = &wide{}
			}
			z, ok = ev.wide.apply(op, x, xShift, y, yShift)
		}
		if out.Decimals[r] = z; !ok || !z.Fits(out.Type.Precision()) {
			ev.overflow(f, r)
		}
	}
}

// applyNarrow reports false if the work needs more than 128 bits, or a divisor more than 64, or is for DIV or a remainder.
func applyNarrow(op Op, x value.Int128, xShift int, y value.Int128, yShift int) (z value.Int128, ok bool) {
	x, xFits := x.Shift(xShift, value.HalfAway)
	y, yFits := y.Shift(yShift, value.HalfAway)
	switch op {
	case Add:
		z, ok = x.Add(y)
	case Subtract:
		z, ok = x.Add(y.Neg())
	case Multiply:
		z, ok = x.Mul(y)
	case Divide:
		if yFits {
			z, ok = x.Div(y)
		}
	}
	return z, ok && xFits && yFits
}

// wide is working space that is kept from row to row, so that big numbers allocate nothing.
type wide struct{ x, y, z, rest big.Int }

var bigPowers = func() (powers [2*value.MaxDigits + 1]*big.Int) {
	for i := range powers {
		powers[i] = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(i)), nil)
	}
	return powers
}()

func (w *wide) apply(op Op, x value.Int128, xShift int, y value.Int128, yShift int) (value.Int128, bool) {
	w.x.Mul(x.Big(&w.z), bigPowers[xShift])
	w.y.Mul(y.Big(&w.z), bigPowers[yShift])
	switch op {
	case Add:
		w.z.Add(&w.x, &w.y)
	case Subtract:
		w.z.Sub(&w.x, &w.y)
	case Multiply:
		w.z.Mul(&w.x, &w.y)
	default:
		w.z.QuoRem(&w.x, &w.y, &w.rest)
	}
	if op == Modulo {
		return value.Int128OfBig(&w.rest)
	}
	if op == Divide && w.rest.Lsh(&w.rest, 1).CmpAbs(&w.y) >= 0 {
		w.z.Add(&w.z, w.rest.SetInt64(int64(w.x.Sign()*w.y.Sign())))
	}
	return value.Int128OfBig(&w.z)
}
