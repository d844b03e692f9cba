package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// operator checks an operator's arguments, and converts them where it must.
func (b *binder) operator(n *node) *expr.Expr {
	if arg := n.args[0]; n.op == expr.Negate && arg.kind == literalNode && arg.token.kind == numberToken {
		return literal(arg.token, "-")
	}
	if e := b.calendarShift(n); e != nil {
		return e
	}
	if last := n.args[len(n.args)-1]; last.kind == quantifierNode && len(n.args) == 2 {
		return b.quantified(n, last)
	}
	args := b.arguments(n.args)
	switch n.op {
	case expr.IsNull:
	case expr.And, expr.Or, expr.Not:
		for i, a := range args {
			var ok bool
			if args[i], ok = convert(a, value.Boolean, n.args[i].start()); !ok {
				fail(n.args[i].start(), "", "%s needs conditions, but %.200s is a %s", n.op, a, a.Type)
			}
		}
	case expr.Concat:
		return concatenation(n, args)
	case expr.Negate, expr.Add, expr.Subtract, expr.Multiply, expr.Divide, expr.IntDivide, expr.Modulo:
		return arithmetic(n, args)
	default:
		return comparison(n, args)
	}
	return expr.New(n.op, value.Boolean, args...)
}

// quantified binds x = ANY(array) and x <> ALL(array).
func (b *binder) quantified(n, quantifier *node) *expr.Expr {
	all := quantifier.token.is("ALL")
	if all && n.op != expr.NotEqual || !all && n.op != expr.Equal {
		refuseQuantifier(quantifier)
	}
	e := b.function(callOf("ARRAY_CONTAINS", n.token.at, quantifier.args[0], n.args[0]))
	if all {
		return expr.New(expr.Not, value.Boolean, e)
	}
	return e
}

func refuseQuantifier(n *node) {
	fail(n.token.at, "For other comparisons, use ARRAY_MIN or ARRAY_MAX.", "ANY works only after =, and ALL only after <>")
}

func concatenation(n *node, args []*expr.Expr) *expr.Expr {
	if x, y := args[0].Type, args[1].Type; x.Kind() == value.ArrayKind || y.Kind() == value.ArrayKind {
		name := "ARRAY_CAT"
		if y != value.Unknown && arrayDepth(x) > arrayDepth(y) {
			name = "ARRAY_APPEND"
		} else if x != value.Unknown && arrayDepth(x) < arrayDepth(y) {
			name = "ARRAY_PREPEND"
		}
		return applyFunction(callOf(name, n.token.at, n.args...), args)
	}
	for i, a := range args {
		if args[i] = coerce(a, value.String, 0); a.Type == value.JSON {
			args[i] = expr.New(expr.Cast, value.String, a)
		}
	}
	if args[0].Type != value.String && args[1].Type != value.String {
		fail(n.token.at, "For logic, write OR.", "|| joins strings, but neither side is one")
	}
	return expr.New(expr.Concat, value.String, args...)
}

func arrayDepth(t value.Type) (depth int) {
	for ; t.Kind() == value.ArrayKind; t = t.Element() {
		depth++
	}
	return depth
}

func anyOfType(args []*expr.Expr, suits func(value.Type) bool) bool {
	return slices.ContainsFunc(args, func(a *expr.Expr) bool { return suits(a.Type) })
}

// asNumber gives JSON, a NULL or a quoted literal a numeric type.
func asNumber(e *expr.Expr, at int) *expr.Expr {
	if e.Type == value.JSON {
		return expr.New(expr.Convert, value.Number, e)
	}
	return coerce(e, value.Bigint, at)
}

func arithmetic(n *node, args []*expr.Expr) *expr.Expr {
	if anyOfType(args, func(t value.Type) bool { return t == value.Timestamp || t == value.Interval }) {
		return timeArithmetic(n, args)
	}
	decimals := anyOfType(args, isDecimal)
	for i, a := range args {
		if args[i] = asNumber(a, n.args[i].start()); !args[i].Type.Numeric() {
			fix := ""
			if a.Type == value.String && n.op == expr.Add {
				fix = "To join strings, write ||."
			} else if a.Type == value.String {
				fix = "If it holds numbers, write CAST(... AS NUMBER)."
			}
			fail(n.args[i].start(), fix, "%s needs numbers, but %.200s is a %s", n.op, a, a.Type)
		}
		if decimals {
			args[i] = exactly(args[i])
		}
	}
	x, y, t := args[0].Type, args[len(args)-1].Type, value.Bigint
	switch {
	case n.op == expr.Negate:
		t = x
	case decimals && isExact(x) && isExact(y):
		var ok bool
		if t, ok = expr.DecimalResult(n.op, x, y); !ok {
			fail(n.token.at, "ROUND one side first.", "this product would have more than %d digits after the point", value.MaxDigits)
		}
	case n.op == expr.IntDivide:
	case n.op == expr.Divide || decimals || x == value.Double || y == value.Double:
		t = value.Double
	case x == value.Number || y == value.Number:
		t = value.Number
	}
	return expr.New(n.op, t, args...)
}

// comparison also binds IN, whose left side's type is settled first, since it must suit every item.
func comparison(n *node, args []*expr.Expr) *expr.Expr {
	if _, quoted := args[0].Text(); quoted || args[0].Type == value.Unknown || args[0].Type == value.JSON {
		if t, misfit := commonType(value.Unknown, args); misfit < 0 && args[0].Type == value.JSON {
			args[0], _ = convert(args[0], t, n.args[0].start())
		} else {
			args[0] = coerce(args[0], t, n.args[0].start())
		}
	}
	decimals := anyOfType(args, isDecimal)
	for i, a := range args {
		if args[i] = coerce(a, args[0].Type, n.args[i].start()); a.Type == value.JSON && args[0].Type.Numeric() {
			args[i] = asNumber(a, 0)
		}
		if decimals {
			args[i] = exactly(args[i])
		}
	}
	for i, a := range args {
		x, y := args[0].Type, a.Type
		if x == y || x.Numeric() && y.Numeric() {
			continue
		}
		t, ok := merge(x, y)
		if ok && (t == x || len(args) == 2) {
			args[0], _ = convert(args[0], t, n.args[0].start())
			args[i], _ = convert(a, t, n.args[i].start())
		}
		if args[0].Type != args[i].Type {
			fail(n.token.at, comparisonHint(x, y), "cannot compare %.200s, a %s, with %.200s, a %s", args[0], x, a, y)
		}
	}
	if ranks := n.op >= expr.Less && n.op <= expr.GreaterOrEqual; ranks && !args[0].Type.Ordered() {
		fail(n.token.at, "Compare their parts.", "values of type %s have no order", args[0].Type)
	}
	return expr.New(n.op, value.Boolean, args...)
}

func comparisonHint(x, y value.Type) string {
	switch {
	case x == value.Timestamp || y == value.Timestamp:
		return "Write a time as '2025-03-10T10:00:00Z'. CAST(n AS TIMESTAMP) reads a number since 1970."
	case x == value.Interval || y == value.Interval:
		return "Write a length of time as INTERVAL '5' MINUTE."
	case x == value.String || y == value.String:
		return "Put a string in single quotes, or CAST one side to the other's type."
	}
	return ""
}

// choice binds a CASE.
func (b *binder) choice(n *node) *expr.Expr {
	nodes, args := n.args, b.arguments(n.args)
	compared := args[0]
	if n.compares {
		nodes, args = nodes[1:], args[1:]
	}
	var resultNodes []*node
	var results []*expr.Expr
	for i, a := range args {
		switch {
		case isCaseResult(i, len(args)):
			resultNodes, results = append(resultNodes, nodes[i]), append(results, a)
		case n.compares:
			args[i] = comparison(apply(nodes[i].token, expr.Equal, n.args[0], nodes[i]), []*expr.Expr{compared, a})
		default:
			args[i] = asCondition(a, nodes[i], "WHEN")
		}
	}
	t := unify(results, resultNodes, "CASE")
	for i, result := range results {
		args[min(2*i+1, len(args)-1)] = result
	}
	return expr.New(expr.Case, t, args...)
}

func isCaseResult(i, args int) bool { return i%2 == 1 || i == args-1 }

func asCondition(e *expr.Expr, n *node, clause string) *expr.Expr {
	e, ok := convert(e, value.Boolean, n.start())
	if !ok {
		fail(n.start(), "Compare it with something.", "%s needs a condition, but this is a %s", clause, e.Type)
	}
	return e
}
