package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// The Inputs that stand for a window's bounds until an operation gives them columns.
const (
	windowStart = -1
	windowEnd   = -2
)

var bounds = []Output{
	{"window_start", expr.NewInput(windowStart, "window_start", value.Timestamp)},
	{"window_end", expr.NewInput(windowEnd, "window_end", value.Timestamp)},
}

func isBound(e *expr.Expr) bool { return e.Op == expr.Input && e.Index < 0 }

func notBound(e *expr.Expr) bool { return !isBound(e) }

// relation is a FROM item or a SELECT, planned. All its expressions are over the rows of its node.
type relation struct {
	node   *Node
	filter *expr.Expr
	scope
	// joined are the FROM items of a join, each with its own names. The relation's own scope then has only hidden columns.
	joined []scope

	// window is the windows that the rows are in. Until it is Inherited they have yet to be put
	// there, and the bounds have no columns.
	window   *Window
	windowAt int
	bounds   []*expr.Expr

	// order decides between rows of one time, and sort, if there is one, between printed rows.
	order, sort []*expr.Expr
	// key is the GROUP BY columns, as written.
	key      []Output
	envelope []*expr.Expr
	times    []timeLike
	// rising go up with the event time, but are no fixed distance from it: a count of seconds, or the start of a month.
	rising []*expr.Expr

	terms *int // used so far by the whole script
}

// scope is the names of a FROM item.
type scope struct {
	name            token
	columns, hidden []Output
	// lead is how much later than the join's its windows start.
	lead int64
	// merged lists the columns that USING has given to another scope.
	merged []string
}

func (r *relation) pending() bool { return r.window != nil && !r.window.Inherited }

// changes reports whether the rows are those of a running total.
func (r *relation) changes() bool { return r.node.Aggregation.changes() }

func and(a, b *expr.Expr) *expr.Expr {
	if a == nil {
		return b
	} else if b == nil {
		return a
	}
	return expr.New(expr.And, value.Boolean, a, b)
}

func conjuncts(e *expr.Expr) []*expr.Expr {
	if e == nil {
		return nil
	} else if e.Op == expr.And {
		return append(conjuncts(e.Args[0]), conjuncts(e.Args[1])...)
	}
	return []*expr.Expr{e}
}

func (r *relation) restrict(condition *expr.Expr) {
	r.filter = and(r.filter, condition)
	r.node.limitBy(condition)
}

// resolve points an expression's window bounds at their columns.
func (r *relation) resolve(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(in *expr.Expr) *expr.Expr {
		if !isBound(in) {
			return in
		}
		return r.bounds[-1-in.Index]
	})
}

func (r *relation) resolveAll(all []*expr.Expr) (resolved []*expr.Expr) {
	for _, e := range all {
		resolved = append(resolved, r.resolve(e))
	}
	return resolved
}

// rewrite replaces every expression that the relation offers. It shares no list with a copy of the relation afterwards.
func (r *relation) rewrite(replace func(*expr.Expr) *expr.Expr) {
	outputs := func(all *[]Output) {
		*all = slices.Clone(*all)
		for i, o := range *all {
			(*all)[i].Expr = replace(o.Expr)
		}
	}
	r.joined, r.times = slices.Clone(r.joined), slices.Clone(r.times)
	outputs(&r.columns)
	outputs(&r.hidden)
	outputs(&r.key)
	for i := range r.joined {
		outputs(&r.joined[i].columns)
		outputs(&r.joined[i].hidden)
	}
	for _, all := range []*[]*expr.Expr{&r.order, &r.sort, &r.envelope, &r.bounds, &r.rising} {
		*all = slices.Clone(*all)
		for i, e := range *all {
			(*all)[i] = replace(e)
		}
	}
	for i, t := range r.times {
		r.times[i].expr = replace(t.expr)
	}
}

// leaveWindow makes ordinary columns of the bounds of the window that the rows have been in.
func (r *relation) leaveWindow() {
	if r.window == nil {
		return
	}
	r.filter = r.resolve(r.filter)
	r.rewrite(r.resolve)
	for i, b := range bounds {
		r.hidden = append(slices.DeleteFunc(r.hidden, func(o Output) bool { return o.Name == b.Name }), Output{b.Name, r.bounds[i]})
	}
	r.window, r.bounds = nil, nil
}

// input starts an operation on the relation's rows. It uses up the filter.
func (r *relation) input() *Input {
	in := &Input{From: r.node, Filter: r.resolve(r.filter)}
	r.filter = nil
	return in
}

// pass makes the relation that of a node, by having one of the node's inputs carry all that it
// offers. What is never used is pruned later. It returns what does the same for any other expression.
func (r *relation) pass(n *Node, side int) func(*expr.Expr) *expr.Expr {
	carry := n.carrier(side)
	through := func(e *expr.Expr) *expr.Expr {
		if e.Uses(func(in *expr.Expr) bool { return isBound(in) || in.Index >= pendingFunction }) { // so it is computed later
			return carryInputs(e, carry)
		}
		return carry(e)
	}
	for _, t := range r.times {
		if t.expr.Op != expr.Input { // a field is also found by way of its column
			defer func() { r.times = append(r.times, timeLike{carryInputs(t.expr, carry), t.low, t.high}) }()
		}
	}
	r.rewrite(through)
	r.node = n
	r.spend(len(n.Inputs[side].Carried), n.at)
	return func(e *expr.Expr) *expr.Expr { return carryInputs(e, carry) }
}

// spend counts work against the script's limit, since a short script can name a long view many times.
func (r *relation) spend(terms, at int) {
	if *r.terms += terms; *r.terms > maxTerms {
		fail(at, "", "with its subqueries written out, the script is past the limit of %d terms", maxTerms)
	}
}

// pendingFunction is the least Index of an Input that stands for a function that has yet to be planned.
const pendingFunction = 1 << 30

func carryInputs(e *expr.Expr, carry func(*expr.Expr) *expr.Expr) *expr.Expr {
	return e.Rewrite(func(in *expr.Expr) *expr.Expr {
		if isBound(in) || in.Index >= pendingFunction {
			return in
		}
		return carry(in)
	})
}

// enterWindow says that the node's rows come out as their windows close, with the bounds in its columns from first on.
func (r *relation) enterWindow(w *Window, first int) {
	r.window, r.bounds = w.inherited(), []*expr.Expr{r.node.own(first), r.node.own(first + 1)}
	eventTime, times := windowTimes(w)
	r.hidden = append(slices.DeleteFunc(slices.Clone(r.hidden), func(o Output) bool { return o.Name == "_time" }), Output{"_time", eventTime})
	if r.times, r.rising = times, nil; w.timed() {
		r.rising = []*expr.Expr{bounds[0].Expr}
	}
}

var boundFields = []value.Field{{Name: "window_start", Type: value.Timestamp}, {Name: "window_end", Type: value.Timestamp}}

// scopes are the FROM items that the relation's names come from.
func (r *relation) scopes() []scope {
	if r.joined != nil {
		return r.joined
	}
	return []scope{r.scope}
}
