package sql

import (
	"errors"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

func literal(t token, sign string) *expr.Expr {
	switch {
	case t.kind == stringToken:
		e := expr.NewConstant(value.String)
		e.Value.SetText(0, []byte(t.text))
		e.Size = expr.TextSize(t.text)
		return e
	case t.is("NULL"):
		return expr.NewConstant(value.Unknown)
	case t.kind == wordToken:
		e := expr.NewConstant(value.Boolean)
		e.Value.SetBool(0, t.is("TRUE"))
		return e
	}
	kind := value.Bigint
	if strings.ContainsAny(t.text, ".eE") {
		kind = value.Double
	}
	e, err := parseConstant([]byte(sign+t.text), kind, value.TimeReader{})
	if errors.Is(err, value.ErrNotNumber) {
		fail(t.at, `A name that starts with a digit needs quotes: "`+t.text+`".`, "%s is not a number", t)
	} else if err != nil {
		fail(t.at, "", "%s is outside the range of %s", t, kind)
	}
	return e
}

func parseConstant(text []byte, t value.Type, times value.TimeReader) (e *expr.Expr, err error) {
	e = expr.NewConstant(t)
	return e, e.Value.Parse(0, text, &times)
}

// coerce gives a NULL or a quoted literal the type that its place calls for, as PostgreSQL does.
// Anything else comes back as it is. A time with no offset is in UTC.
func coerce(e *expr.Expr, t value.Type, at int) *expr.Expr {
	switch {
	case e.Op != expr.Constant || e.Type == t || t == value.Unknown:
		return e
	case e.Type == value.Unknown:
		return expr.NewConstant(t)
	case e.Type != value.String || e.Value.Null[0] || t.Nested():
		return e
	}
	converted, err := parseConstant(e.Value.Text(0), t, value.TimeReader{})
	if errors.Is(err, value.ErrFraction) {
		converted, err = parseConstant(e.Value.Text(0), value.Double, value.TimeReader{})
	}
	if err != nil {
		fail(at, "", "%s is not a %s: %v", e, t, err)
	}
	return converted
}

// resultType checks an operator's arguments, coercing literals in place.
func (b *binder) resultType(n *node, args []*expr.Expr) value.Type {
	need := func(t value.Type, accepts func(value.Type) bool, what string) {
		for i := range args {
			if args[i] = coerce(args[i], t, n.args[i].start()); !accepts(args[i].Type) {
				fail(n.args[i].start(), operandHint(n.op, args[i].Type), "%s needs %s, but %s is a %s", n.op, what, args[i], args[i].Type)
			}
		}
	}
	switch n.op {
	case expr.IsNull:
		return value.Boolean
	case expr.And, expr.Or, expr.Not:
		need(value.Boolean, func(t value.Type) bool { return t == value.Boolean }, "conditions")
		return value.Boolean
	case expr.Concat:
		need(value.String, func(value.Type) bool { return true }, "")
		if args[0].Type != value.String && args[1].Type != value.String {
			fail(n.token.at, "For logic, write OR.", "|| joins strings, but neither side is one")
		}
		return value.String
	case expr.Negate, expr.Add, expr.Subtract, expr.Multiply, expr.Divide, expr.IntDivide, expr.Modulo:
		need(value.Bigint, func(t value.Type) bool { return t == value.Bigint || t == value.Double }, "numbers")
		if n.op != expr.IntDivide && (n.op == expr.Divide || args[0].Type == value.Double || args[len(args)-1].Type == value.Double) {
			return value.Double
		}
		return value.Bigint
	}
	// The left side's type is settled first, since it must suit every item of an IN list.
	for _, other := range args[1:] {
		if other.Op != expr.Constant || other.Type != value.String {
			args[0] = coerce(args[0], other.Type, n.args[0].start())
		}
	}
	for i := 1; i < len(args); i++ {
		if args[0].Type == value.Unknown {
			args[0] = coerce(args[0], args[i].Type, n.args[0].start())
		}
		args[i] = coerce(args[i], args[0].Type, n.args[i].start())
		if x, y := args[0].Type, args[i].Type; x != y && (!x.Numeric() || !y.Numeric()) {
			fail(n.token.at, comparisonHint(x, y), "cannot compare %s, a %s, with %s, a %s", args[0], x, args[i], y)
		}
	}
	return value.Boolean
}

func operandHint(op expr.Op, t value.Type) string {
	switch {
	case t == value.String && op == expr.Add:
		return "To join strings, write ||."
	case t == value.Timestamp:
		return "Arithmetic on times is not supported yet."
	}
	return ""
}

func comparisonHint(x, y value.Type) string {
	switch {
	case x == value.Timestamp || y == value.Timestamp:
		return "Write a time as '2025-03-10T10:00:00Z'."
	case x == value.String || y == value.String:
		return "Put a string in single quotes, or declare the column with the other type."
	}
	return ""
}
