// Package aggregator holds the aggregate functions, and the two ways of sliding them:
// subtracting what leaves, and FlatFAT. It is part of weir's engine and not for outside use.
//
// Each function is written once, as a partial result that can be lifted from values, combined
// and lowered to an answer. The zero value of a partial result is the aggregate of nothing.
// Every function here is exact, so its answer does not depend on the order of combining.
package aggregator

import (
	"errors"

	"github.com/weir/weir/internal/value"
)

// Func names an aggregate function.
type Func uint8

// The functions. CountRows is COUNT(*).
const (
	CountRows Func = iota
	Count
	CountDistinct
	Sum
	Avg
	Min
	Max
)

// Invertible reports whether the function slides by subtraction. The others use FlatFAT.
func (f Func) Invertible() bool { return f != Min && f != Max }

// Result is the function's type for an argument of type arg, if it takes one.
func (f Func) Result(arg value.Type) (t value.Type, ok bool) {
	switch f {
	case Sum:
		return arg, arg.Numeric()
	case Avg:
		return value.Double, arg.Numeric()
	case Min, Max:
		return arg, arg != value.Boolean
	default:
		return value.Bigint, true
	}
}

// Call is one aggregate of a query.
type Call struct {
	Func  Func
	Arg   value.Type
	Input int    // which of the argument columns; unused by CountRows
	Name  string // for messages
}

// ErrDamaged means that stored bytes are not a partial result.
var ErrDamaged = errors.New("damaged partial result")

// function is an aggregate with partial results of type P.
type function[P any] interface {
	// lift adds the value in each of rows to the partial result at the same place in cells.
	lift(partials []P, cells []int32, in *value.Column, rows []int32)
	combine(into, from *P)
	// lower sets a row of out, and reports false if the answer is out of range.
	lower(p *P, f Func, out *value.Column, row int) bool
	store(dst []byte, p *P) []byte
	load(r *reader, p *P)
}

// invertible is a function that can take back what it combined.
type invertible[P any] interface {
	function[P]
	invert(into, from *P)
}

// newBank returns the storage for a call. Calls that differ only in how they lower can share it.
func newBank(c Call) bank {
	switch {
	case c.Func == CountRows || c.Func == Count:
		return invertedBank[int64](count{all: c.Func == CountRows})
	case c.Func == CountDistinct && c.Arg == value.String:
		return invertedBank[multiset[string]](distinctText{})
	case c.Func == CountDistinct:
		return invertedBank[multiset[int64]](distinctNumber{})
	case c.Func.Invertible() && c.Arg == value.Double:
		return invertedBank[floatTotal](floatSum{})
	case c.Func.Invertible():
		return invertedBank[intTotal](intSum{})
	case c.Arg == value.String:
		return treeBank[optional[string]](extremeText{greatest: c.Func == Max})
	case c.Func == Max:
		return treeBank[rank](extremeNumber{greatestFirst})
	default:
		return treeBank[rank](extremeNumber{leastFirst})
	}
}
