package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// planFunctions adds an operation for each ordering, and puts their columns in the place of the
// placeholders: in the relation, and in later.
func (c *compiler) planFunctions(r *relation, functions *overs, later []*expr.Expr) {
	calls := functions.calls
	if len(calls) > 0 && r.changes() && slices.ContainsFunc(calls, func(f *overCall) bool { return f.Kind != Numbering }) {
		fail(calls[0].at, ChangesHint, "the rows of a running total have no order in time")
	}
	if r.window != nil && !r.window.timed() && r.window.Inherited && len(calls) > 0 {
		resolveCalls(r, calls, later)
		r.leaveWindow()
	}
	// Ranks go first, while the rows are still in their windows.
	for _, ranks := range []bool{true, false} {
		for i, f := range calls {
			if f.t == planned || (f.Kind == Numbering && !f.byTime && (r.window != nil || !r.followsTime(f))) != ranks {
				continue
			}
			if !ranks && r.window != nil {
				rewriteCalls(c.settle(r), calls, later)
				resolveCalls(r, calls, nil) // they look across windows, though the rows stay in theirs
			}
			c.planOrdering(r, calls, i, ranks, later)
		}
	}
}

// planned is the type of a call that has been.
const planned = value.Type("planned")

// followsTime reports whether a call can take its rows in event-time order.
func (r *relation) followsTime(f *overCall) bool { return f.byTime || r.whyNotByTime(f) == "" }

// whyNotByTime is the fix for a call that cannot.
func (r *relation) whyNotByTime(f *overCall) string {
	rises, inStep := r.risesWithTime(f.sort[0])
	byRows := f.Kind == Lag || f.Kind == Numbering && f.Ranker == RowNumber || f.Kind == Trailing && !f.ByTime
	switch ties := f.ties(); {
	case !rises, !inStep && f.ByTime && f.Back > 0:
		return r.timeHint()
	case f.sortKeys[0].Descending:
		return "Leave out DESC."
	case len(ties) == 0:
		return ""
	// A row's place among those of its time has room for one short value.
	case len(ties) > 1, f.sortKeys[1] != SortKey{Arg: 1}, !slices.Contains([]value.Type{value.Bigint, value.Number, value.Double, value.Timestamp}, ties[0].Type):
		return "One number or timestamp, ascending, can follow the time. With none, rows of one time go by partition and offset."
	case !byRows:
		return "To order rows of one time, give it a frame of ROWS, such as ROWS UNBOUNDED PRECEDING."
	}
	return ""
}

func rewriteCalls(replace func(*expr.Expr) *expr.Expr, calls []*overCall, later []*expr.Expr) {
	lists := [][]*expr.Expr{later}
	for _, f := range calls {
		if f.t != planned {
			lists = append(lists, f.expressions()...)
		}
	}
	for _, all := range lists {
		for i, e := range all {
			all[i] = replace(e)
		}
	}
}

func resolveCalls(r *relation, calls []*overCall, later []*expr.Expr) {
	rewriteCalls(r.resolve, calls, later)
}

// planOrdering plans one of the calls, and those that have its ordering.
func (c *compiler) planOrdering(r *relation, calls []*overCall, first int, ranks bool, later []*expr.Expr) {
	f := calls[first]
	if !ranks {
		for _, other := range calls {
			other.byTime = other.t != planned && r.followsTime(other)
		}
		if !f.byTime {
			fail(f.at, r.whyNotByTime(f), "%s goes by event time, and cannot take its rows in this order", strings.SplitN(f.name, "(", 2)[0])
		}
	}
	var sharing []*overCall
	for _, other := range calls {
		if other.t != planned && other.ordering() == f.ordering() && (other.Kind == Numbering || !ranks) {
			sharing = append(sharing, other)
		}
	}
	slices.SortStableFunc(sharing, func(a, b *overCall) int { return strings.Compare(a.name, b.name) })
	var through func(*expr.Expr) *expr.Expr
	if ranks {
		mixes := func(e *expr.Expr) bool { return e.Uses(isBound) && e.Uses(notBound) }
		if r.pending() && slices.ContainsFunc(slices.Concat(f.partition, f.sort), mixes) {
			rewriteCalls(c.settle(r), calls, later)
		}
		through = c.ranking(r, f.partition, f.sort, f.sortKeys, NoLimit, f.at)
	} else {
		through = c.analytic(r, sharing, f.at)
	}
	columns := map[int]*expr.Expr{}
	for i, other := range sharing {
		if ranks {
			i = int(other.Ranker)
		}
		columns[pendingFunction+slices.Index(calls, other)], other.t = r.node.own(i), planned
	}
	substitute := func(e *expr.Expr) *expr.Expr {
		return e.Rewrite(func(in *expr.Expr) *expr.Expr { return cmp.Or(columns[in.Index], in) })
	}
	r.rewrite(substitute)
	rewriteCalls(func(e *expr.Expr) *expr.Expr { return substitute(through(e)) }, calls, later)
}

// routeBy sorts keys, and leaves out repeats and the window, which always counts.
func (r *relation) routeBy(keys []*expr.Expr) (sorted []Output) {
	for _, e := range keys {
		if e.Uses(notBound) && !slices.ContainsFunc(sorted, func(have Output) bool { return identity(have.Expr) == identity(r.resolve(e)) }) {
			sorted = append(sorted, Output{e.String(), r.resolve(e)})
		}
	}
	slices.SortStableFunc(sorted, func(a, b Output) int { return strings.Compare(a.Name, b.Name) })
	return sorted
}

// argument numbers an argument of an operation, each different one once.
func (in *Input) argument(e *expr.Expr) int {
	i := slices.IndexFunc(in.Args, func(have *expr.Expr) bool { return identity(have) == identity(e) })
	if i < 0 {
		i, in.Args = len(in.Args), append(in.Args, e)
	}
	return i
}

// analytic gives the relation's rows in event-time order, with calls that have one PARTITION BY.
func (c *compiler) analytic(r *relation, calls []*overCall, at int) func(*expr.Expr) *expr.Expr {
	in := r.input()
	in.Order = r.resolveAll(r.order)
	if len(calls) > 0 {
		in.Order = slices.Concat(calls[0].ties(), in.Order)
		in.ties = len(calls[0].ties())
	}
	n := c.newNode(Analytic, at, nil, in)
	for _, f := range calls {
		in.Keys = r.routeBy(f.partition)
		function := f.Function
		switch function.Default = -1; {
		case f.Kind == Lag:
			if function.Arg = in.argument(f.args[0]); len(f.args) > 1 {
				function.Default = in.argument(f.args[1])
			}
		case f.Kind == Trailing && len(f.args) > 0:
			function.Call.Input, function.Call.By = in.argument(f.args[0]), in.argument(f.args[len(f.args)-1])
			if f.Call.Func.Ordered() {
				for _, e := range slices.Concat(r.rowOrder()[:1], in.Order) {
					function.Call.Order = append(function.Call.Order, in.argument(e))
				}
			}
		}
		n.Functions, n.Own = append(n.Functions, function), append(n.Own, value.Field{Name: f.name, Type: cmp.Or(f.t, value.Bigint)})
	}
	r.sort = nil
	return r.pass(n, 0)
}
