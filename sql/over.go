package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// maxRowsBack limits LAG's offset, a frame of ROWS and a window of ROWS.
const maxRowsBack = 10_000_000

// overs collects a SELECT's functions with OVER. Until they are planned, each stands as an Input of its own.
type overs struct {
	calls []*overCall
	// delay asks for rows to wait for the watermark, even with no calls.
	delay bool
	at    int
}

// overCall is a function with OVER, bound.
type overCall struct {
	Function
	at   int
	name string // canonical
	t    value.Type
	// args are LAG's two, or a Trailing call's.
	args      []*expr.Expr
	partition []*expr.Expr
	sort      []*expr.Expr
	sortKeys  []SortKey
	// byTime means that it is known to go by event time.
	byTime bool
}

func (f *overCall) placeholder(i int) *expr.Expr {
	return expr.NewInput(pendingFunction+i, f.name, cmp.Or(f.t, value.Bigint))
}

func (f *overCall) expressions() [][]*expr.Expr { return [][]*expr.Expr{f.args, f.partition, f.sort} }

func texts(all []*expr.Expr) string { return list(all, (*expr.Expr).String) }

// ordering is the same for two calls that can share an operation.
func (f *overCall) ordering() string {
	text := "PARTITION BY " + list(f.partition, identity)
	if !f.byTime {
		text += fmt.Sprint(" ORDER BY ", list(f.sort, identity), f.sortKeys)
	}
	return text
}

// over binds a function with OVER.
func (b *binder) over(n *node) *expr.Expr {
	name := strings.ToUpper(n.token.text)
	if b.functions == nil {
		fail(n.token.at, "Select it in a subquery, or filter by it with QUALIFY.", "a function with OVER cannot be used in %s", b.clause)
	}
	inner := &binder{from: b.from, clause: "another function with OVER", group: b.group, aliases: b.aliases}
	bind := func(n *node) *expr.Expr {
		e := inner.bind(n)
		refuseFunctions(e, n, inner.clause)
		return storable(e)
	}
	f := &overCall{at: n.token.at}
	for _, part := range n.over.partition {
		f.partition = append(f.partition, bind(part))
	}
	for _, item := range n.over.order {
		f.sort, f.sortKeys = append(f.sort, ordered(bind(item.expr), item.expr)), append(f.sortKeys, item.key(len(f.sort)))
	}
	if len(f.sort) == 0 {
		fail(n.token.at, "To aggregate whole windows, use GROUP BY. "+windowHint, "%s needs an ORDER BY in its OVER", name)
	}
	switch ranker := slices.Index(rankerNames, name); {
	case ranker >= 0 && len(n.args) > 0 || n.star && name != "COUNT":
		fail(n.token.at, "", "%s takes no such argument", name)
	case (ranker >= 0 || name == "LAG") && (n.over.framed || n.filter != nil || n.distinct):
		fail(n.token.at, "", "%s takes no frame, FILTER or DISTINCT", name)
	case ranker >= 0:
		f.Kind, f.Ranker, f.name = Numbering, Ranker(ranker), name+"()"
	case name == "LAG":
		f.lag(n, bind)
	default:
		f.trailing(n, inner)
	}
	i := slices.IndexFunc(b.functions.calls, func(other *overCall) bool {
		return other.name == f.name && other.ordering() == f.ordering() && list(other.args, identity) == list(f.args, identity)
	})
	if i < 0 {
		i, b.functions.calls = len(b.functions.calls), append(b.functions.calls, f)
	}
	return f.placeholder(i)
}

// storable gives a bare NULL a type, since it is about to be stored.
func storable(e *expr.Expr) *expr.Expr {
	if e.Type == value.Unknown {
		return expr.NewConstant(value.Bigint)
	}
	return e
}

func (f *overCall) lag(n *node, bind func(*node) *expr.Expr) {
	if len(n.args) == 0 || len(n.args) > 3 {
		fail(n.token.at, "Write LAG(x), LAG(x, rows) or LAG(x, rows, default).", "LAG takes one to three arguments")
	}
	f.Kind, f.Back, f.args = Lag, 1, []*expr.Expr{bind(n.args[0])}
	if len(n.args) > 1 {
		f.Back = rowCount(n.args[1].token, 1, "LAG's second argument")
	}
	if len(n.args) > 2 && !n.args[2].token.is("NULL") {
		f.args = append(f.args, bind(n.args[2]))
		unify(f.args, []*node{n.args[0], n.args[2]}, "LAG")
	}
	f.t, f.name = f.args[0].Type, fmt.Sprintf("LAG(%s, %d)", texts(f.args), f.Back)
}

func rowCount(t token, least int64, what string) int64 {
	n, err := strconv.ParseInt(t.text, 10, 64)
	if err != nil || n < least || n > maxRowsBack || t.kind != numberToken && t.kind != stringToken {
		fail(t.at, "", "%s must be a whole number from %d to %d", what, least, maxRowsBack)
	}
	return n
}

func (f *overCall) trailing(n *node, b *binder) {
	call := bindCall(n, b, func(e *expr.Expr) *expr.Expr {
		refuseFunctions(e, n, b.clause)
		return storable(e)
	})
	f.Kind, f.Call, f.Back, f.ByTime = Trailing, call.Call, n.over.back, !n.over.rows
	for _, e := range []*expr.Expr{call.arg, call.by} {
		if e != nil {
			f.args = append(f.args, e)
		}
	}
	frame := "all the rows so far"
	if f.Back >= 0 && f.ByTime {
		frame = value.FormatDuration(f.Back)
	} else if f.Back >= 0 {
		frame = fmt.Sprintf("%d rows", f.Back+1)
	} else if f.ByTime {
		frame = "all the times so far"
	}
	f.t, _ = call.Func.Result(call.Arg)
	f.name = call.Name + " OVER " + frame
}

// planFunctions adds an operation for each ordering, and puts their columns in the place of the
// placeholders: in the relation, and in later.
func (c *compiler) planFunctions(r *relation, functions *overs, later []*expr.Expr) {
	if functions.delay {
		c.analytic(r, nil, functions.at)
		return
	}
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
				resolveCalls(r, calls, later)
				r.leaveWindow()
			}
			c.planOrdering(r, calls, i, ranks, later)
		}
	}
}

// planned is the type of a call that has been.
const planned = value.Type("planned")

func (r *relation) followsTime(f *overCall) bool {
	if f.byTime {
		return true
	}
	low, high, known := r.afterTime(f.sort[0])
	return len(f.sort) == 1 && known && low == high && !f.sortKeys[0].Descending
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
			fail(f.at, r.timeHint(), "%s goes by event time, so its ORDER BY must be that alone, ascending", strings.SplitN(f.name, "(", 2)[0])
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
			for i := 0; f.Call.Func.Ordered() && i <= len(in.Order); i++ {
				function.Call.Order = append(function.Call.Order, in.argument(r.rowOrder()[i]))
			}
		}
		n.Functions, n.Own = append(n.Functions, function), append(n.Own, value.Field{Name: f.name, Type: cmp.Or(f.t, value.Bigint)})
	}
	r.sort = nil
	return r.pass(n, 0)
}

var rankingFields = slices.Concat([]value.Field{
	{Name: "ROW_NUMBER()", Type: value.Bigint}, {Name: "RANK()", Type: value.Bigint}, {Name: "DENSE_RANK()", Type: value.Bigint},
}, boundFields)

// ranking gives the rows of each window and partition in order, when the window closes; or with no window, when the input ends.
func (c *compiler) ranking(r *relation, partition, sort []*expr.Expr, keys []SortKey, limit int64, at int) func(*expr.Expr) *expr.Expr {
	switch w := r.window; {
	case w == nil:
		c.needEnd(at)
	case !w.timed():
		fail(r.windowAt, "Add an aggregate such as COUNT(*).", "a SESSION, or a window of ROWS, needs an aggregate")
	case w.Fill > 0:
		fail(r.windowAt, "Add an aggregate such as COUNT(*).", "FILL gives empty groups, and so needs an aggregate")
	}
	in := r.input()
	in.Window, in.Keys = r.window, r.routeBy(partition)
	n := c.newNode(Ranking, at, rankingFields, in)
	n.Limit = limit
	for i, key := range keys {
		if sort[i].Uses(notBound) {
			key.Arg = in.argument(r.resolve(storable(sort[i])))
			n.Sort = append(n.Sort, key)
		}
	}
	ties := r.rowOrder()
	if r.sort != nil {
		ties = r.resolveAll(r.sort)
	}
	for _, e := range ties {
		n.Ties = append(n.Ties, SortKey{Arg: in.argument(e)})
	}
	totals := r.changes()
	through := r.pass(n, 0)
	r.sort = nil
	for _, k := range in.Keys {
		r.sort = append(r.sort, through(k.Expr))
	}
	if r.sort = append(r.sort, n.own(int(RowNumber))); r.window != nil {
		r.enterWindow(r.window, len(rankerNames))
	} else if totals {
		c.ranksTotals = at
	}
	return through
}

// needEnd notes that the query gives nothing until its input ends.
func (c *compiler) needEnd(at int) {
	if c.needsEnd == nil {
		c.needsEnd = Place{c.script, max(at, c.viewUse)}.Mistake("Give FROM a window, to order each window's rows; or read a file, or give --until end. "+windowHint,
			"with no window, rows can be put in this order only when the input ends")
	}
}

// settle puts rows in their windows, if they are still to be, with a row for each window. It returns what carries an expression along.
func (c *compiler) settle(r *relation) func(*expr.Expr) *expr.Expr {
	if !r.pending() {
		return func(e *expr.Expr) *expr.Expr { return e }
	}
	return c.ranking(r, nil, nil, nil, NoLimit, r.windowAt)
}

// sortRows plans ORDER BY, and LIMIT with it or with a window.
func (c *compiler) sortRows(r *relation, s *selectStatement, sort []*expr.Expr) {
	at, limit := s.limit.at, s.rowLimit()
	var keys []SortKey
	for i, item := range s.orderBy {
		keys, at = append(keys, item.key(i)), s.orderBy[0].expr.start()
	}
	if s.emit.is("CHANGES") && r.window != nil {
		fail(at, "Leave out one of the two.", "ORDER BY and LIMIT pick each window's rows when it closes, and so cannot go with EMIT CHANGES")
	}
	if r.pending() && slices.ContainsFunc(sort, func(e *expr.Expr) bool { return e.Uses(isBound) && e.Uses(notBound) }) {
		rewriteCalls(c.settle(r), nil, sort)
	}
	c.ranking(r, nil, sort, keys, limit, at)
}

func (s *selectStatement) rowLimit() int64 {
	if s.limit.kind == endToken {
		return NoLimit
	}
	limit, err := strconv.ParseInt(s.limit.text, 10, 64)
	if err != nil {
		fail(s.limit.at, "", "LIMIT takes a whole number of rows")
	}
	return limit
}

// limitBy lets an operation drop, as early as it can, the rows whose numbers a condition on its rows will reject.
func (n *Node) limitBy(condition *expr.Expr) {
	numbers := 0
	if n.Op == Ranking {
		numbers = len(rankerNames)
	} else if n.Op == Analytic && len(n.Functions) == 1 && n.Functions[0].Kind == Numbering && n.Functions[0].Ranker == RowNumber {
		numbers = 1
	}
	for _, e := range conjuncts(condition) {
		if len(e.Args) != 2 || n.Limit != NoLimit {
			continue
		}
		number, limit, op := e.Args[0], e.Args[1], e.Op
		if limit.Op == expr.Input {
			number, limit, op = limit, number, map[expr.Op]expr.Op{expr.Equal: op, expr.Greater: expr.Less, expr.GreaterOrEqual: expr.LessOrEqual}[op]
		}
		if number.Op != expr.Input || number.Index < 0 || number.Index >= numbers || limit.Op != expr.Constant || limit.Type != value.Bigint || limit.Value.Null[0] {
			continue
		}
		if most := max(limit.Value.Ints[0], 0); op == expr.Equal || op == expr.LessOrEqual {
			n.Limit, n.LimitBy = most, Ranker(number.Index)
		} else if op == expr.Less {
			n.Limit, n.LimitBy = max(most-1, 0), Ranker(number.Index)
		}
	}
}
