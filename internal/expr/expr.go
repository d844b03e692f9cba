// Package expr holds typed expressions and evaluates them a column at a time.
package expr

import (
	"github.com/weir/weir/internal/value"
)

// Op is what an expression does.
type Op uint8

// The operations.
const (
	Input Op = iota
	Constant
	Negate
	Add
	Subtract
	Multiply
	Divide
	IntDivide
	Modulo
	Concat
	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	Distinct
	And
	Or
	Not
	IsNull
	In
	Cast
	TryCast
	Convert // a cast that nobody wrote, and so one that fails rather than lose anything
	Case    // each condition and its result, and then the ELSE
	Coalesce
	Field   // of a STRUCT; or the member of that name, or else one that differs only in case
	Member  // of exactly that name
	Element // from 1
	Call
)

var symbols = [...]string{
	Negate: "-", Add: "+", Subtract: "-", Multiply: "*", Divide: "/", IntDivide: "DIV", Modulo: "%", Concat: "||",
	Equal: "=", NotEqual: "<>", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">=",
	Distinct: "IS DISTINCT FROM", And: "AND", Or: "OR", Not: "NOT", IsNull: "IS NULL", In: "IN",
	Cast: "CAST", TryCast: "TRY_CAST", Convert: "CONVERT", Case: "CASE", Coalesce: "COALESCE", Field: ".", Member: "[]", Element: "[]", Call: "()",
}

func (op Op) String() string { return symbols[op] }

// Expr is an immutable, type-checked expression. Subtrees may be shared.
type Expr struct {
	Op       Op
	Type     value.Type
	Args     []*Expr
	Index    int          // of an Input's column
	Name     string       // of an Input
	Value    value.Column // a Constant's one row
	Function *Function    // of a Call
	// Written is a DOUBLE Constant as the script has it, so that it can become a DECIMAL with nothing lost.
	Written string
	Size    int // nodes, counting a shared subtree each time, and long text as several
}

// NewInput refers to a column of the rows being evaluated.
func NewInput(index int, name string, t value.Type) *Expr {
	return &Expr{Op: Input, Type: t, Index: index, Name: name, Size: TextSize(name)}
}

// TextSize is the Size of a name or a string, so that a limit on Size bounds an expression's text too.
func TextSize(text string) int { return 1 + len(text)/64 }

// NewConstant returns a NULL of type t; the caller may then set row 0 of Value.
func NewConstant(t value.Type) *Expr {
	e := &Expr{Op: Constant, Type: t, Size: 1}
	e.Value.Reset(t, 1)
	e.Value.Null[0] = true
	return e
}

// NewInt returns a constant BIGINT, TIMESTAMP or INTERVAL.
func NewInt(t value.Type, n int64) *Expr {
	e := NewConstant(t)
	e.Value.SetInt(0, n)
	return e
}

// NewString returns a constant STRING.
func NewString(text string) *Expr {
	e := NewConstant(value.String)
	e.Value.SetText(0, []byte(text))
	e.Size = TextSize(text)
	return e
}

// Text returns the value of a constant STRING that is not NULL.
func (e *Expr) Text() (text string, ok bool) {
	if e.Op != Constant || e.Type != value.String || e.Value.Null[0] {
		return "", false
	}
	return string(e.Value.Text(0)), true
}

// New applies op to arguments whose types the caller has checked.
func New(op Op, t value.Type, args ...*Expr) *Expr {
	e := &Expr{Op: op, Type: t, Args: args, Size: 1}
	for _, a := range args {
		e.Size += a.Size
	}
	return e
}

// Rewrite returns e with each Input replaced.
func (e *Expr) Rewrite(replace func(input *Expr) *Expr) *Expr {
	switch {
	case e == nil || e.Op == Constant:
		return e
	case e.Op == Input:
		return replace(e)
	}
	return e.withArgs(func(a *Expr) *Expr { return a.Rewrite(replace) })
}

func (e *Expr) withArgs(replace func(*Expr) *Expr) *Expr {
	args := make([]*Expr, len(e.Args))
	for i, a := range e.Args {
		args[i] = replace(a)
	}
	rewritten := New(e.Op, e.Type, args...)
	rewritten.Function = e.Function
	return rewritten
}

// Uses reports whether any Input of e matches.
func (e *Expr) Uses(match func(input *Expr) bool) bool {
	if e.Op == Input {
		return match(e)
	}
	for _, a := range e.Args {
		if a.Uses(match) {
			return true
		}
	}
	return false
}
