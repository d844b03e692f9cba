package sql

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

func literal(t token, sign string) *expr.Expr {
	switch {
	case t.kind == stringToken:
		return expr.NewString(t.text)
	case t.is("NULL"):
		return expr.NewConstant(value.Unknown)
	case t.kind == wordToken:
		e := expr.NewConstant(value.Boolean)
		e.Value.SetBool(0, t.is("TRUE"))
		return e
	}
	e, err := numberLiteral(sign + t.text)
	if errors.Is(err, value.ErrNotNumber) {
		fail(t.at, `A name that starts with a digit needs quotes: "`+t.text+`".`, "%s is not a number", t)
	} else if err != nil {
		fail(t.at, "", "%s is outside the range of %s", t, e.Type)
	}
	return e
}

// numberLiteral makes digits alone a BIGINT, or if they are too many a DECIMAL, and anything else a DOUBLE.
func numberLiteral(text string) (*expr.Expr, error) {
	if strings.ContainsAny(text, ".eEnN") {
		e, err := parseConstant(text, value.Double)
		e.Written = text
		return e, err
	}
	e, err := parseConstant(text, value.Bigint)
	if errors.Is(err, value.ErrOutOfRange) {
		return parseConstant(text, value.DecimalOf(value.MaxDigits, 0))
	}
	return e, err
}

func parseConstant(text string, t value.Type) (*expr.Expr, error) {
	e := expr.NewConstant(t)
	return e, e.Value.Parse(0, []byte(text), &value.TimeReader{})
}

// coerce gives a NULL or a quoted literal the type that its place calls for, as PostgreSQL does.
// Anything else comes back as it is. A time with no offset is in UTC.
func coerce(e *expr.Expr, t value.Type, at int) *expr.Expr {
	text, quoted := e.Text()
	switch {
	case e.Type == t || t == value.Unknown:
		return e
	case e.Type == value.Unknown:
		return expr.NewConstant(t)
	case !quoted:
		return e
	case t.Numeric() && t != value.Double:
		if number, err := numberLiteral(strings.TrimSpace(text)); err == nil {
			return number // '1.5' may be compared with a BIGINT
		}
	}
	return castLiteral(e, t, at)
}

func castLiteral(e *expr.Expr, t value.Type, at int) *expr.Expr {
	converted, err := expr.Fold(expr.New(expr.Cast, t, e))
	if err != nil {
		fail(at, "", "%.200s is not a %s: %v", e, t, errors.Unwrap(err))
	}
	return converted
}

// exactly returns numeric literals, and sums, products and choices of them, as the narrowest DECIMAL that
// they are written as. Anything else comes back as it is.
func exactly(e *expr.Expr) *expr.Expr {
	switch {
	case e.Op == expr.Constant && (e.Written != "" || e.Type == value.Bigint && !e.Value.Null[0]):
		text := cmp.Or(e.Written, e.String())
		if t, ok := value.DecimalTypeOf([]byte(text)); ok {
			e, _ = parseConstant(text, t)
		}
	case e.Type != value.Double && e.Type != value.Number, e.Size > maxExactTerms:
	case e.Op == expr.Negate:
		if x := exactly(e.Args[0]); isDecimal(x.Type) {
			return expr.New(e.Op, x.Type, x)
		}
	case e.Op == expr.Add, e.Op == expr.Subtract, e.Op == expr.Multiply:
		if x, y := exactly(e.Args[0]), exactly(e.Args[1]); isExact(x.Type) && isExact(y.Type) {
			if t, ok := expr.DecimalResult(e.Op, x.Type, y.Type); ok {
				return expr.New(e.Op, t, x, y)
			}
		}
	case e.Op == expr.Case:
		return exactChoice(e)
	}
	return e
}

// exactChoice is exactly for a CASE between literals, such as rates of tax.
func exactChoice(e *expr.Expr) *expr.Expr {
	args, t := slices.Clone(e.Args), value.Unknown
	for i, a := range args {
		if !isCaseResult(i, len(args)) || a.Op == expr.Constant && a.Value.Null[0] {
			continue
		}
		if args[i] = exactly(a); !isExact(args[i].Type) {
			return e
		}
		t, _ = merge(t, args[i].Type)
	}
	if !isDecimal(t) {
		return e
	}
	for i, a := range args {
		if isCaseResult(i, len(args)) {
			args[i] = expr.New(expr.Cast, t, a)
		}
	}
	return expr.New(expr.Case, t, args...)
}

// maxExactTerms keeps exactly from going through a long expression again at each of its operators.
const maxExactTerms = 50

func isDecimal(t value.Type) bool { return t.Kind() == value.DecimalKind }

func isExact(t value.Type) bool { return isDecimal(t) || t == value.Bigint }

// converts reports whether a value may become another type with no CAST.
func converts(from, to value.Type) bool {
	switch {
	case from == to, from == value.Unknown, from == value.JSON, to == value.JSON && from.Nested():
		return true
	case from.Kind() != to.Kind():
		return from.Numeric() && to.Numeric()
	case from.Kind() == value.ArrayKind, from.Kind() == value.MapKind:
		return to.Element() == value.JSON || converts(from.Element(), to.Element())
	case from.Kind() == value.StructKind:
		return slices.EqualFunc(from.Fields(), to.Fields(), func(x, y value.Field) bool {
			return strings.EqualFold(x.Name, y.Name) && converts(x.Type, y.Type)
		})
	}
	return true
}

// convert gives e the type t, if it converts. A row that would lose something on the way fails.
func convert(e *expr.Expr, t value.Type, at int) (converted *expr.Expr, ok bool) {
	if e = coerce(e, t, at); isDecimal(t) {
		e = exactly(e)
	}
	switch {
	case e.Type == t:
		return e, true
	case !converts(e.Type, t):
		return e, false
	case e.Op == expr.Constant:
		converted, err := expr.Fold(expr.New(expr.Convert, t, e))
		if err != nil {
			fail(at, "", "%.200s is not a %s: %v", e.Value.AppendText(nil, 0), t, errors.Unwrap(err))
		}
		if (t == value.Double || t == value.Number) && (e.Written != "" || e.Type == value.Bigint && !e.Value.Null[0]) {
			converted.Written = cmp.Or(e.Written, e.String())
		}
		return converted, true
	}
	return expr.New(expr.Convert, t, e), true
}

// merge returns a type that holds the values of two. JSON takes the other's type.
func merge(x, y value.Type) (t value.Type, ok bool) {
	if y == value.Unknown || y == value.JSON && x != value.Unknown {
		x, y = y, x
	}
	switch {
	case x == y, x == value.Unknown:
		return y, true
	case x == value.JSON && y.Numeric():
		return value.Number, true
	case x == value.JSON:
		return y, true
	case isExact(x) && isExact(y):
		xWhole, xScale := expr.DecimalDigits(x)
		yWhole, yScale := expr.DecimalDigits(y)
		scale := max(xScale, yScale)
		return value.DecimalOf(min(max(xWhole, yWhole)+scale, value.MaxDigits), scale), true
	case x.Numeric() && y.Numeric():
		return value.Number, true
	case x.Kind() == value.ArrayKind && y.Kind() == value.ArrayKind:
		t, ok = merge(x.Element(), y.Element())
		return value.ArrayOf(t), ok
	case x.Kind() == value.MapKind && y.Kind() == value.MapKind:
		t, ok = merge(x.Element(), y.Element())
		return value.MapOf(t), ok
	}
	return x, false
}

// commonType returns the type that some values, and some of a known type, can all take. Literals
// follow the others where they can. If there is no such type, it returns the first that does not suit.
func commonType(known value.Type, values []*expr.Expr) (t value.Type, misfit int) {
	t, quoted := known, false
	for _, literals := range []bool{false, true} {
		for i, e := range values {
			_, isText := e.Text()
			if quoted = quoted || isText; isText || literals != (e.Op == expr.Constant) || literals && t == value.Double && e.Type.Numeric() {
				continue
			}
			if isDecimal(t) {
				e = exactly(e)
			}
			merged, ok := merge(t, e.Type)
			if !ok {
				return t, i
			}
			t = merged
		}
	}
	if quoted && (t == value.Unknown || t == value.JSON) {
		t = value.String
	}
	return t, -1
}

// unify converts values in place to their common type. what names them for a message.
func unify(values []*expr.Expr, nodes []*node, what string) value.Type {
	t, misfit := commonType(value.Unknown, values)
	for i := 0; i < len(values) && misfit < 0; i++ {
		var ok bool
		if values[i], ok = convert(values[i], t, nodes[i].start()); !ok {
			misfit = i
		}
	}
	if misfit >= 0 {
		fail(nodes[misfit].start(), "Use CAST to give them one type.", "%s cannot mix a %s with %.200s, a %s", what, t, values[misfit], values[misfit].Type)
	}
	return t
}

// cast applies CAST or TRY_CAST. A literal that cannot be cast is a mistake in the script.
func cast(n *node, e *expr.Expr) *expr.Expr {
	to := n.to
	if isExact(to) {
		e = exactly(e)
	}
	_, quoted := e.Text()
	switch {
	case n.anyDecimal && isDecimal(e.Type), e.Type == to:
		return e
	case e.Type == value.Unknown:
		return expr.NewConstant(to)
	case !expr.Castable(e.Type, to):
		fail(n.token.at, castHint(e.Type, to), "there is no cast from %s to %s", e.Type, to)
	case quoted && n.op == expr.Cast:
		return castLiteral(e, to, n.args[0].start())
	}
	result := expr.New(n.op, to, e)
	if e.Op == expr.Constant {
		if folded, err := expr.Fold(result); err == nil {
			return folded
		}
	}
	return result
}

func castHint(from, to value.Type) string {
	switch {
	case from == value.Timestamp && to.Numeric():
		return "Write UNIX_MILLIS(x), or for seconds EXTRACT(EPOCH FROM x)."
	case from == value.Interval && to.Numeric():
		return "For seconds, write EXTRACT(EPOCH FROM x)."
	case from.Numeric() && to == value.Interval:
		return "Write x * INTERVAL '1' SECOND."
	}
	return ""
}
