package aggregator

import (
	"math"
	"math/big"

	"github.com/weir/weir/internal/value"
)

// meanScale is how many digits the mean of a DECIMAL has after the point, room permitting.
const meanScale = 16

func sumType(arg value.Type) value.Type {
	if arg.Kind() == value.DecimalKind {
		return value.DecimalOf(value.MaxDigits, arg.Scale())
	}
	return arg
}

// meanType leaves room for the argument's digits before the point, so a mean cannot overflow.
func meanType(arg value.Type) value.Type {
	if arg.Kind() == value.DecimalKind {
		room := value.MaxDigits - (arg.Precision() - arg.Scale())
		return value.DecimalOf(value.MaxDigits, max(arg.Scale(), min(meanScale, room)))
	}
	return value.Double
}

func sumBank(arg value.Type) bank {
	switch arg.Kind() {
	case value.DoubleKind:
		return invertedBank[floatTotal](floatSum{})
	case value.DecimalKind:
		return invertedBank[decimalTotal](new(decimalSum))
	case value.NumberKind:
		return &split[intTotal, floatTotal]{
			whole: invertedBank[intTotal](intSum{}), fractions: invertedBank[floatTotal](floatSum{}),
			isEmpty: func(t *floatTotal) bool { return t.n == 0 }, join: lowerNumberSum,
		}
	}
	return invertedBank[intTotal](intSum{})
}

// lowerNumberSum is SUM and AVG of a NUMBER's BIGINTs and DOUBLEs.
func lowerNumberSum(whole *intTotal, fractions *floatTotal, c *Call, out *value.Column, row int) bool {
	sums := !c.Func.averages()
	if sums {
		out.IsFloat[row] = fractions.n > 0
	}
	if fractions.n == 0 {
		return intSum{}.lower(whole, c, out, row)
	}
	total := floatTotal{n: whole.n}
	total.merge(fractions, 1)
	total.addWide(whole.low, whole.high)
	if !(floatSum{}).lower(&total, c, out, row) {
		return false
	}
	// Where doubles skip integers, a whole sum must not be rounded for the sake of a 12.0 in it.
	size := math.Abs(out.Floats[row])
	if !sums {
		size *= float64(total.n)
	}
	if size >= 1<<52 && !math.IsInf(out.Floats[row], 0) {
		switch exact, _ := total.exact().Rat(nil); {
		case !exact.IsInt():
		case !sums:
			out.Floats[row], _ = exact.Quo(exact, big.NewRat(total.n, 1)).Float64()
		case exact.Num().IsInt64():
			out.SetNumberInt(row, exact.Num().Int64())
		}
	}
	return true
}
