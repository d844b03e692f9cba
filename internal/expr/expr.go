// Package expr holds typed expressions and evaluates them a column at a time.
package expr

import (
	"strconv"
	"strings"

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
)

var symbols = [...]string{
	Negate: "-", Add: "+", Subtract: "-", Multiply: "*", Divide: "/", IntDivide: "DIV", Modulo: "%", Concat: "||",
	Equal: "=", NotEqual: "<>", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">=",
	Distinct: "IS DISTINCT FROM", And: "AND", Or: "OR", Not: "NOT", IsNull: "IS NULL", In: "IN",
}

func (op Op) String() string { return symbols[op] }

// Expr is an immutable, type-checked expression. Subtrees may be shared.
type Expr struct {
	Op    Op
	Type  value.Type
	Args  []*Expr
	Index int          // of an Input's column
	Name  string       // of an Input
	Value value.Column // a Constant's one row
	Size  int          // nodes, counting a shared subtree each time, and long text as several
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
	args := make([]*Expr, len(e.Args))
	for i, a := range e.Args {
		args[i] = a.Rewrite(replace)
	}
	return New(e.Op, e.Type, args...)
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

// Identity is equal for two expressions over the same rows only if they compute the same thing.
// Their Strings can be equal by accident, since two columns can have one name.
func (e *Expr) Identity() string {
	return e.Rewrite(func(in *Expr) *Expr { return NewInput(in.Index, "$"+strconv.Itoa(in.Index), in.Type) }).String()
}

// String is the expression as canonical SQL. Stored state is identified by it.
func (e *Expr) String() string {
	var b strings.Builder
	e.write(&b, false)
	return b.String()
}

func (e *Expr) write(b *strings.Builder, nested bool) {
	switch e.Op {
	case Input:
		b.WriteString(e.Name)
		return
	case Constant:
		b.WriteString(e.literal())
		return
	}
	if nested {
		b.WriteByte('(')
		defer b.WriteByte(')')
	}
	if e.Op == Not || e.Op == Negate {
		b.WriteString(e.Op.String() + " ")
		e.Args[0].write(b, true)
		return
	}
	e.Args[0].write(b, true)
	b.WriteString(" " + e.Op.String())
	separator := " "
	if e.Op == In {
		separator = " ("
		defer b.WriteByte(')')
	}
	for _, a := range e.Args[1:] {
		b.WriteString(separator)
		a.write(b, true)
		separator = ", "
	}
}

func (e *Expr) literal() string {
	if e.Value.Null[0] {
		return "NULL"
	}
	text := string(e.Value.AppendText(nil, 0))
	switch {
	case e.Type == value.String:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case e.Type == value.Timestamp:
		return "TIMESTAMP '" + text + "'"
	case e.Type == value.Double && !strings.ContainsAny(text, ".e"):
		return text + ".0"
	}
	return text
}
