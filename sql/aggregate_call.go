package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// boundCall is an aggregate whose arguments have yet to be numbered. Either may be nil.
type boundCall struct {
	aggregator.Call
	arg, by *expr.Expr
}

func identity(e *expr.Expr) string {
	if e == nil {
		return ""
	}
	return e.Identity() + " " + e.Type.String()
}

// bindCalls gives the aggregation each different call once, and each different argument once.
func (r *relation) bindCalls(a *Aggregation, g *grouping, nodes []*node, input *relation) {
	calls, names := map[string]boundCall{}, map[*node]string{}
	for _, n := range nodes {
		call := bindCall(n, &binder{from: input, clause: "another aggregate"}, func(e *expr.Expr) *expr.Expr { return r.resolve(storable(e)) })
		names[n] = call.Name + identity(call.arg) + identity(call.by)
		calls[names[n]] = call
	}
	inputs := map[string]int{}
	number := func(arg *expr.Expr) int {
		id := identity(arg)
		if _, known := inputs[id]; !known {
			inputs[id], a.Args = len(a.Args), append(a.Args, arg)
		}
		return inputs[id]
	}
	var order []int
	results := map[string]*expr.Expr{}
	for i, name := range slices.Sorted(maps.Keys(calls)) {
		call := calls[name]
		if call.arg != nil {
			call.Input = number(call.arg)
		}
		if call.by != nil {
			call.By = number(call.by)
		}
		if call.Func.Ordered() {
			if order == nil {
				for _, e := range r.rowOrder() {
					order = append(order, number(e))
				}
			}
			call.Order = order
		}
		t := call.Result()
		a.Calls, results[name] = append(a.Calls, call.Call), expr.NewInput(len(a.Keys)+i, call.Name, t)
	}
	for n, name := range names {
		g.calls[n] = results[name]
	}
}

// bindCall binds an aggregate's arguments with b, and has ready make each fit to be stored.
func bindCall(n *node, b *binder, ready func(*expr.Expr) *expr.Expr) boundCall {
	d := functions[strings.ToUpper(n.token.text)]
	if n.custom == nil {
		checkArguments(n, d)
	}
	condition := func(n *node, clause string) *expr.Expr {
		own := *b
		own.clause = clause
		return ready(own.condition(n))
	}
	var filter *expr.Expr
	if n.filter != nil {
		filter = condition(n.filter, "FILTER")
	}
	if n.custom != nil {
		return bindCustom(n, b, ready, filter)
	}
	call, text := boundCall{Call: aggregator.Call{Func: d.Func}}, "*"
	switch {
	case n.star:
		call.Func = aggregator.CountRows
	case n.token.is("COUNT_IF", "COUNTIF"):
		call.Func, filter = aggregator.CountRows, and(filter, condition(n.args[0], strings.ToUpper(n.token.text)))
	default:
		call.arg = ready(fitArgument(b.bind(n.args[0]), d, n.args[0]))
		text = call.arg.String()
	}
	if n.distinct || n.token.is("COUNT_DISTINCT", "COLLECT_SET") {
		distinct, ok := call.Func.OfDistinct()
		if !ok || call.arg == nil {
			fail(n.token.at, "COUNT, SUM, AVG and ARRAY_AGG do.", "%s does not take DISTINCT", strings.ToUpper(n.token.text))
		}
		if distinct != call.Func {
			call.Func, text = distinct, "DISTINCT "+text
		}
	}
	switch {
	case d.Name == "MEDIAN":
		call.Fraction = 0.5
	case call.Func.TakesBy():
		if call.by = ready(b.bind(n.args[1])); !call.by.Type.Ordered() {
			fail(n.args[1].start(), "Compare a number, a string or a timestamp.", "%s cannot compare %s, which is a %s", d.Name, call.by, call.by.Type)
		}
		text += ", " + call.by.String()
	case len(n.args) == 2:
		call.Fraction = fraction(b.bind(n.args[1]), d, n.args[1])
		text += ", " + string(value.AppendDouble(nil, call.Fraction))
	}
	if call.Name = d.Name + "(" + text + ")"; filter != nil {
		call.restrict(filter)
	}
	if call.arg != nil {
		call.Arg = call.arg.Type
	}
	return call
}

// restrict applies a FILTER. Aggregates skip NULL, and CASE computes only the branch that a row takes.
func (c *boundCall) restrict(filter *expr.Expr) {
	only := func(e *expr.Expr) *expr.Expr { return expr.New(expr.Case, e.Type, filter, e, expr.NewConstant(e.Type)) }
	if c.Func == aggregator.CountRows {
		c.Func, c.arg = aggregator.Count, expr.NewInt(value.Bigint, 1)
	}
	if c.arg = only(c.arg); c.by != nil {
		c.by = only(c.by)
	}
	c.Name += " FILTER (WHERE " + filter.String() + ")"
}

func checkArguments(n *node, d aggregator.Description) {
	name, want := strings.ToUpper(n.token.text), 1+strings.Count(d.Signature, ",")
	switch {
	case n.star && name != "COUNT":
		fail(n.token.at, "Name a column.", "only COUNT takes *")
	case n.star || len(n.args) == want:
	case len(n.args) < want:
		fail(n.token.at, "For example, "+d.Example+".", "%s takes two arguments: %s", name, d.Signature)
	case n.distinct && name == "COUNT":
		fail(n.args[1].start(), "Join them into one value, as in a || '/' || b.", "COUNT takes one argument")
	default:
		fail(n.args[want].start(), "Write "+d.Signature+".", "%s takes %s", name, [...]string{1: "one argument", 2: "two arguments"}[want])
	}
}

// fitArgument checks an aggregate's first argument. JSON, which may be anything, is converted to what the function takes.
func fitArgument(arg *expr.Expr, d aggregator.Description, n *node) *expr.Expr {
	if _, ok := d.Func.Result(arg.Type); ok {
		return arg
	}
	wanted, fix := value.Number, "It takes a number."
	switch extreme := d.Func == aggregator.Min || d.Func == aggregator.Max; {
	case d.Func == aggregator.BoolAnd || d.Func == aggregator.BoolOr:
		wanted, fix = value.Boolean, "It takes a condition, as in "+d.Name+"(x > 0)."
	case extreme && arg.Type == value.Boolean:
		fix = "Use BOOL_AND or BOOL_OR."
	case extreme:
		fix = "It takes a number, a string or a timestamp."
	case arg.Type == value.Boolean:
		fix = "To count rows, write COUNT(*) FILTER (WHERE ...)."
	case arg.Type == value.String:
		fix = "If it holds numbers, write CAST(... AS NUMBER)."
	}
	switch arg.Type {
	case value.Unknown:
		return expr.NewConstant(wanted)
	case value.JSON:
		return expr.New(expr.Convert, wanted, arg)
	}
	fail(n.start(), fix, "%s does not take %s, which is a %s", d.Name, arg, arg.Type)
	return nil
}

// fraction reads a percentile's q.
func fraction(e *expr.Expr, d aggregator.Description, n *node) float64 {
	fix := "For example, " + d.Example + "."
	var q *expr.Expr
	if e.Type.Numeric() && !e.Uses(func(*expr.Expr) bool { return true }) {
		q, _ = expr.Fold(e)
	}
	if q == nil || q.Value.Null[0] {
		fail(n.start(), fix, "the second argument of %s must be a constant number from 0 to 1", d.Name)
	}
	x := q.Value.Float(0)
	if x > 1 && x <= 100 {
		fix = "It is a fraction, not a percentage: the 95th percentile is 0.95."
	}
	if !(x >= 0 && x <= 1) {
		fail(n.start(), fix, "the second argument of %s must be from 0 to 1, but is %s", d.Name, q)
	}
	return x
}
