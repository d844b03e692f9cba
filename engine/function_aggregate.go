package engine

import (
	"fmt"
	"reflect"

	"github.com/weir/weir/engine/internal/govalue"
	"github.com/weir/weir/engine/internal/partial"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/function"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// Aggregate is an aggregate function with partial results of type P. It serves every kind of window, running totals,
// OVER and FILTER. The aggregate of no rows is NULL. Set its fields by name; more may be added.
//
// Partial results are stored with the query's state, unexported fields included. P may be built of booleans, integers, floats,
// strings, structs, arrays, slices, maps and pointers. A type with MarshalBinary and UnmarshalBinary methods is stored by those.
//
// Combine, Invert and Lower own the values that they are given, and may change or return them.
type Aggregate[P any] struct {
	// Signature is as in [Scalar], with at least one parameter.
	Signature string
	// Version is to be raised whenever partial results come to mean something else. State from another version
	// is refused, as is state from other types in the Signature, or from a P with other fields.
	Version int
	// TakesNull passes NULL arguments as nil. Without it a row that has one is skipped.
	TakesNull bool

	// Lift gives the partial result of one row. If it fails, that row is the dead letter.
	Lift func(args []any) (P, error)
	// Combine gives that of the rows of both. Rows meet in no fixed order, so it must be associative and commutative.
	// An aggregate that depends on their order takes _time as an argument, and keeps it in P.
	Combine func(a, b P) P
	// Lower gives the answer. If it fails, or Combine panics, the result row is the dead letter.
	Lower func(p P) (any, error)
	// Invert, which may be nil, takes back from total a part that was combined into it, and must leave no trace of that.
	// With it a window slides in constant time. Without it weir keeps a FlatFAT tree, and the time is logarithmic.
	Invert func(total, part P) P
}

func (a Aggregate[P]) define() (any, error) {
	signature, err := parseSignature(a.Signature)
	switch {
	case err != nil:
		return nil, err
	case len(signature.Params) == 0:
		return nil, fmt.Errorf("%s has no parameter, and an aggregate needs one", signature.Name)
	case a.Lift == nil || a.Combine == nil || a.Lower == nil:
		return nil, fmt.Errorf("%s needs all of Lift, Combine and Lower", signature.Name)
	}
	codec, err := partial.For(reflect.TypeFor[P]())
	if err != nil {
		return nil, fmt.Errorf("the partial result of %s: %w", signature.Name, err)
	}
	o := &operations[P]{a, signature.Result, codec}
	return &sql.Custom{
		Signature: signature, Aggregate: o, Edition: edition(a.Version, a.TakesNull) + ", storing " + codec.Shape,
		Scalar: function.Define(signature.Name, signature.Params, value.String, a.TakesNull, withArguments(o.lift)),
	}, nil
}

// operations implements aggregator.Operations, with a *P for each partial result.
type operations[P any] struct {
	own    Aggregate[P]
	result value.Type
	codec  *partial.Codec
}

func (o *operations[P]) Result() value.Type { return o.result }
func (o *operations[P]) Invertible() bool   { return o.own.Invert != nil }

func (o *operations[P]) lift(args []any, c *expr.Operands, row int) error {
	p, err := o.own.Lift(args)
	if err != nil {
		return err
	}
	start := len(c.Out.Bytes)
	stored, _, err := o.Store(c.Out.Bytes, &p)
	if err == nil {
		c.Out.Bytes = stored
		c.Out.SealText(row, start)
	}
	return err
}

func (o *operations[P]) Load(stored []byte) (_ any, size int, err error) {
	defer catchPanic(&err)
	p := new(P)
	if size, err = o.codec.Read(stored, p); err != nil {
		err = fmt.Errorf("its partial result cannot be read back: %w", err)
	}
	return p, size, err
}

func (o *operations[P]) Store(dst []byte, p any) (_ []byte, size int, err error) {
	defer catchPanic(&err)
	if dst, size, err = o.codec.Append(dst, p); err != nil {
		err = fmt.Errorf("its partial result cannot be stored: %w", err)
	}
	return dst, size, err
}

func (o *operations[P]) Copy(p any) (copied any, err error) {
	if o.codec.Flat {
		return new(*p.(*P)), nil
	}
	stored, _, err := o.Store(nil, p)
	if err == nil {
		copied, _, err = o.Load(stored)
	}
	return copied, err
}

func (o *operations[P]) Combine(into, from any) (err error) {
	defer catchPanic(&err)
	*into.(*P) = o.own.Combine(*into.(*P), *from.(*P))
	return nil
}

func (o *operations[P]) Invert(into, from any) (err error) {
	defer catchPanic(&err)
	*into.(*P) = o.own.Invert(*into.(*P), *from.(*P))
	return nil
}

func (o *operations[P]) Lower(p any, out *value.Column, row int) (err error) {
	defer catchPanic(&err)
	if !o.codec.Flat {
		if p, err = o.Copy(p); err != nil {
			return err
		}
	}
	answer, err := o.own.Lower(*p.(*P))
	if err != nil {
		return err
	}
	start := len(out.Bytes)
	if err = govalue.Set(out, row, answer); err == nil {
		err = value.CheckSize(len(out.Bytes)-start, len(out.Bytes))
	}
	if err != nil {
		out.Bytes = out.Bytes[:start]
	}
	return err
}
