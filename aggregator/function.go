// Package aggregator holds the aggregate functions, and the two ways of sliding them:
// subtracting what leaves, and FlatFAT. It is part of weir's engine and not for outside use.
//
// Each function is written once, as a partial result that can be lifted from values, combined
// and lowered to an answer. The zero value of a partial result is the aggregate of nothing.
// Every answer, even an approximate one, depends only on which rows went into it, and never on
// the order in which they were lifted or combined.
package aggregator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/value"
)

// Func names an aggregate function.
type Func uint8

// The functions. CountRows is COUNT(*), and MEDIAN is a Percentile.
const (
	CountRows Func = iota
	Count
	CountDistinct
	Sum
	Avg
	Min
	Max
	SumDistinct
	AvgDistinct
	BoolAnd
	BoolOr
	MinBy
	MaxBy
	First
	Last
	ArrayAgg
	ArrayAggDistinct
	VarSamp
	VarPop
	StddevSamp
	StddevPop
	Percentile
	ApproxPercentile
	ApproxCountDistinct
	// Custom is one that a Go program supplies, and so the first that is not weir's own.
	Custom
)

// invertible reports whether the call slides by taking back what leaves. The others use FlatFAT.
func (c Call) invertible() bool {
	switch c.Func {
	case Custom:
		return c.Operations.Invertible()
	case Min, Max, BoolAnd, BoolOr, MinBy, MaxBy, First, Last:
		return false
	}
	return true
}

// Sliding says in words how the call slides.
func (c Call) Sliding() string {
	switch f := c.Func; {
	case !c.invertible():
		return "FlatFAT tree"
	case f == ArrayAgg || f == ArrayAggDistinct:
		return "keeps the window's panes, and joins their values for each result"
	case f == Percentile:
		return "inverted, in a ranked tree of the window's values"
	case f == ApproxPercentile:
		return "inverted, in a ranked tree of logarithmic buckets"
	case f == ApproxCountDistinct:
		return "inverted, in a HyperLogLog that counts the panes behind each register"
	}
	return "inverted (adds the entering pane, subtracts the leaving one)"
}

// Ordered reports whether the function needs Call.Order.
func (f Func) Ordered() bool { return MinBy <= f && f <= ArrayAggDistinct }

// TakesBy reports whether the function needs Call.By.
func (f Func) TakesBy() bool { return f == MinBy || f == MaxBy }

// OfDistinct is the function that f(DISTINCT x) stands for, if there is one.
func (f Func) OfDistinct() (distinct Func, ok bool) {
	switch f {
	case Count:
		return CountDistinct, true
	case Sum:
		return SumDistinct, true
	case Avg:
		return AvgDistinct, true
	case ArrayAgg:
		return ArrayAggDistinct, true
	}
	return f, f == Min || f == Max || f == BoolAnd || f == BoolOr || f == ApproxCountDistinct
}

func (f Func) averages() bool { return f == Avg || f == AvgDistinct }

// Result is the function's type for an argument of type arg, if it takes one.
func (f Func) Result(arg value.Type) (t value.Type, ok bool) {
	switch f {
	case Sum, SumDistinct:
		return sumType(arg), arg.Numeric()
	case Avg, AvgDistinct:
		return meanType(arg), arg.Numeric()
	case Min, Max:
		return arg, arg != value.Boolean && !arg.Nested()
	case BoolAnd, BoolOr:
		return value.Boolean, arg == value.Boolean
	case MinBy, MaxBy, First, Last:
		return arg, true
	case ArrayAgg, ArrayAggDistinct:
		return value.ArrayOf(arg), true
	case VarSamp, VarPop, StddevSamp, StddevPop, Percentile, ApproxPercentile:
		return value.Double, arg.Numeric()
	default:
		return value.Bigint, true
	}
}

// Call is one aggregate of a query.
type Call struct {
	Func  Func
	Arg   value.Type
	Input int // which of the argument columns; unused by CountRows
	By    int // the argument column that MinBy and MaxBy compare
	// Order lists the argument columns that say which row comes first, for an Ordered function.
	// Rows that are equal in all of them go by their values.
	Order    []int
	Fraction float64 // of a percentile, from 0 to 1
	Name     string  // for messages
	// Operations are those of a Custom function.
	Operations Operations
}

// Result is the type of the call's answers.
func (c Call) Result() value.Type {
	if c.Func == Custom {
		return c.Operations.Result()
	}
	t, _ := c.Func.Result(c.Arg)
	return t
}

// kind is what the call's partial results depend on. Calls that differ only in how they lower share them.
func (c *Call) kind() Call {
	kind := Call{Func: c.Func, Arg: c.Arg, Input: c.Input, By: c.By, Order: c.Order, Operations: c.Operations}
	switch c.Func {
	case Avg:
		kind.Func = Sum
	case AvgDistinct:
		kind.Func = SumDistinct
	case ArrayAggDistinct:
		kind.Func = ArrayAgg
	case VarPop, StddevSamp, StddevPop:
		kind.Func = VarSamp
	}
	return kind
}

func (c *Call) sameKind(o Call) bool {
	return c.Func == o.Func && c.Arg == o.Arg && c.Input == o.Input && c.By == o.By && slices.Equal(c.Order, o.Order) && c.Operations == o.Operations
}

// failure says why the call has no answer, for the n-th time in one lowering.
func (c *Call) failure(reasons []error, n int) error {
	if c.Func == Custom {
		return fmt.Errorf("%s failed: %w", c.Name, reasons[n])
	}
	if c.kind().Func == ArrayAgg {
		return fmt.Errorf("%s holds more than the limit of %d MB", c.Name, maxArrayBytes>>20)
	}
	return fmt.Errorf("%s is outside the range of %s", c.Name, c.Result())
}

// errDamaged means that stored bytes are not a partial result.
var errDamaged = errors.New("damaged partial result")

// newBank returns the storage for a kind of call, which is among some calls.
func newBank(c Call, calls []Call) bank {
	switch c.Func {
	case CountRows, Count:
		return invertedBank[int64](count{all: c.Func == CountRows})
	case CountDistinct:
		return distinctBank(c.Arg)
	case Sum:
		return sumBank(c.Arg)
	case SumDistinct:
		return invertedBank[distinctTotal](&distinctSum{kind: c.Arg.Kind()})
	case Min, BoolAnd:
		return extremeBank(c.Arg, false)
	case Max, BoolOr:
		return extremeBank(c.Arg, true)
	case MinBy, MaxBy, First, Last:
		return treeBank[*candidate](&choice{f: c.Func, arg: c.Arg})
	case ArrayAgg:
		return indexedBank[list, lists](&collect{arg: c.Arg})
	case VarSamp:
		return invertedBank[moments](new(spread))
	case Percentile, ApproxPercentile:
		f := &percentile{approximate: c.Func == ApproxPercentile}
		for _, call := range calls {
			if c.sameKind(call.kind()) {
				f.fractions = append(f.fractions, call.Fraction)
			}
		}
		return indexedBank[histogram, ranking](f)
	case ApproxCountDistinct:
		return indexedBank[sketch, slidingSketch](new(approxDistinct))
	case Custom:
		return customBank(c.Operations)
	}
	panic(fmt.Sprintf("aggregator: no function %d", c.Func))
}
