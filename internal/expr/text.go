package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/value"
)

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

// ColumnName is a column's name as String should show it: in quotes, if it could be taken for anything else.
func ColumnName(name string) string {
	switch strings.ToUpper(name) {
	case "NULL", "TRUE", "FALSE", "NOT":
		return `"` + name + `"`
	}
	return value.QuoteName(name)
}

func (e *Expr) write(b *strings.Builder, nested bool) {
	switch e.Op {
	case Input:
		b.WriteString(e.Name)
	case Constant:
		b.WriteString(e.literal())
	case Call:
		writeList(b, e.Function.Name+"(", e.Args, false)
	case Coalesce:
		writeList(b, "COALESCE(", e.Args, false)
	case Cast, TryCast, Convert:
		b.WriteString(e.Op.String() + "(")
		e.Args[0].write(b, false)
		b.WriteString(" AS " + e.Type.String() + ")")
	case Field:
		e.Args[0].write(b, true)
		b.WriteString("." + value.QuoteName(string(e.Args[1].Value.Text(0))))
	case Member, Element:
		e.Args[0].write(b, true)
		b.WriteByte('[')
		e.Args[1].write(b, false)
		b.WriteByte(']')
	case Case:
		e.writeCase(b)
	default:
		if nested {
			b.WriteByte('(')
			defer b.WriteByte(')')
		}
		e.writeOperator(b)
	}
}

func writeList(b *strings.Builder, opener string, items []*Expr, nested bool) {
	b.WriteString(opener)
	for i, item := range items {
		if i > 0 {
			b.WriteString(", ")
		}
		item.write(b, nested)
	}
	b.WriteByte(')')
}

func (e *Expr) writeCase(b *strings.Builder) {
	b.WriteString("CASE")
	for i, a := range e.Args {
		word := [...]string{" WHEN ", " THEN "}[i%2]
		if i == len(e.Args)-1 {
			word = " ELSE "
		}
		b.WriteString(word)
		a.write(b, false)
	}
	b.WriteString(" END")
}

func (e *Expr) writeOperator(b *strings.Builder) {
	if e.Op == Not || e.Op == Negate {
		b.WriteString(e.Op.String() + " ")
		e.Args[0].write(b, true)
		return
	}
	e.Args[0].write(b, true)
	b.WriteString(" " + e.Op.String())
	if e.Op == In {
		writeList(b, " (", e.Args[1:], true)
	} else if len(e.Args) > 1 {
		b.WriteByte(' ')
		e.Args[1].write(b, true)
	}
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (e *Expr) literal() string {
	v := &e.Value
	if v.Null[0] {
		return "NULL"
	}
	text := string(v.AppendText(nil, 0))
	finite := !v.HoldsFloat(0) || !math.IsNaN(v.Floats[0]) && !math.IsInf(v.Floats[0], 0)
	if finite && v.HoldsFloat(0) && !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	switch t := e.Type; {
	case t == value.String:
		return quote(text)
	case t == value.Boolean, t == value.Bigint, t == value.Double && finite:
		return text
	case t.Nested(), t.Kind() == value.DecimalKind:
		return "CAST(" + quote(text) + " AS " + t.String() + ")"
	}
	return e.Type.String() + " " + quote(text)
}
