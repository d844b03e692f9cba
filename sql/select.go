package sql

import (
	"slices"
	"strconv"

	"github.com/weir/weir/internal/value"

	"github.com/weir/weir/internal/expr"
)

// subquery plans a statement's query, or a subquery, short of any LIMIT that ends it.
func (c *compiler) subquery(s *selectStatement) *relation {
	defer c.withNames(s.with)()
	if len(s.union) > 0 {
		r := c.union(s)
		c.orderRows(r, s, &binder{from: r, clause: "ORDER BY"}, s == c.outermost)
		return r
	}
	return c.selection(s)
}

// selection plans one SELECT.
func (c *compiler) selection(s *selectStatement) *relation {
	r, outermost := c.from(s), s == c.outermost
	if s.where != nil {
		bind := func() *expr.Expr { return (&binder{from: r, clause: "WHERE", items: s.items}).condition(s.where) }
		var early, late *expr.Expr
		if early = bind(); r.pending() && early.Uses(isBound) {
			late, early = early, nil
		}
		if r.restrict(early); late != nil {
			r.needBounds(s.where.start())
			c.settle(r)
			r.restrict(bind())
		}
	}
	if s = s.expandGroupByAll(r); s.aggregates() && r.pending() && s.computesWithBounds(r) {
		r.needBounds(s.at)
		c.settle(r)
	}
	input := *r
	b := &binder{from: &input, clause: "SELECT", functions: new(overs), starred: s.starred()}
	if s.aggregates() {
		b.group = c.aggregate(r, s, &input)
	}
	var columns []Output
	for _, item := range s.items {
		for _, o := range b.item(item, len(columns)+1) {
			if slices.ContainsFunc(columns, func(have Output) bool { return have.Name == o.Name }) {
				fail(item.at, "Rename one with AS.", "two columns are called %q", o.Name)
			}
			if columns = append(columns, o); len(columns) > maxColumns {
				fail(item.at, "", "a query gives at most %d columns", maxColumns)
			}
		}
	}
	b.aliases = columns
	if s.having != nil {
		having := (&binder{from: &input, clause: "HAVING", group: b.group, aliases: columns}).condition(s.having)
		refuseFunctions(having, s.having, "HAVING")
		r.restrict(having)
	}
	r.scope, r.joined = scope{columns: columns, hidden: r.hidden}, nil
	c.orderRows(r, s, b, outermost)
	return r
}

// needBounds refuses, for a clause that comes before grouping and uses a window's bounds, the windows that cannot give them.
func (r *relation) needBounds(at int) {
	if !r.window.timed() || r.window.Fill > 0 {
		fail(at, "Use them in the select list or HAVING.", "with SESSION, ROWS or FILL, window_start and window_end are known only after grouping")
	}
}

func refuseFunctions(e *expr.Expr, n *node, clause string) {
	if e.Uses(func(in *expr.Expr) bool { return in.Index >= pendingFunction }) {
		fail(n.start(), "Put that condition in QUALIFY.", "a function with OVER cannot be used in %s", clause)
	}
}

// orderRows plans what follows the select list: functions with OVER, QUALIFY, DISTINCT, ORDER BY and a window's LIMIT.
func (c *compiler) orderRows(r *relation, s *selectStatement, b *binder, outermost bool) {
	columns, qualify := r.columns, s.qualify
	var later []*expr.Expr
	for _, item := range s.orderBy {
		b.clause = "ORDER BY"
		later = append(later, b.sortItem(item, columns))
	}
	var places []int // of those in the select list
	for i, e := range later {
		places = append(places, slices.IndexFunc(columns, func(o Output) bool { return identity(o.Expr) == identity(e) }))
		if places[i] < 0 && s.distinct.kind != endToken {
			fail(s.orderBy[i].expr.start(), "", "with DISTINCT, ORDER BY takes only what is selected")
		}
	}
	if qualify != nil {
		if b.clause = "QUALIFY"; len(b.functions.calls) == 0 && !qualify.any(func(n *node) bool { return n.kind == overNode }) {
			fail(qualify.start(), "Use WHERE or HAVING.", "QUALIFY needs a function with OVER, such as ROW_NUMBER() OVER (...)")
		}
		later = append(later, b.condition(qualify))
	}
	if b.functions != nil {
		c.planFunctions(r, b.functions, later)
	}
	if qualify != nil {
		r.restrict(later[len(later)-1])
	}
	if s.distinct.kind != endToken {
		c.distinct(r, s, outermost)
		for i, place := range places {
			later[i] = r.columns[place].Expr
		}
	}
	if r.window != nil && !r.window.timed() && r.window.Inherited {
		r.leaveWindow() // each of its rows is a window of its own
	}
	if len(s.orderBy) > 0 || s.limit.kind != endToken && (r.window != nil || !outermost && r.node.Op == Ranking) {
		c.sortRows(r, s, later[:len(s.orderBy)])
	}
	if r.pending() && slices.ContainsFunc(r.columns, func(o Output) bool { return o.Expr.Uses(isBound) && o.Expr.Uses(notBound) }) {
		c.settle(r)
	}
}

// sortItem binds an item of ORDER BY, which can be a name or a position in the select list.
func (b *binder) sortItem(item sortItem, columns []Output) *expr.Expr {
	var e *expr.Expr
	switch n := item.expr; {
	case n.kind == literalNode && n.token.kind == numberToken:
		position, err := strconv.Atoi(n.token.text)
		if err != nil || position < 1 || position > len(columns) {
			fail(n.token.at, "", "ORDER BY %s is not a position in the select list", n.token.text)
		}
		e = columns[position-1].Expr
	case n.kind == literalNode && n.token.kind == stringToken:
		fail(n.token.at, `Write "`+n.token.text+`".`, "single quotes make a string, not a name, so this would order nothing")
	case n.kind == columnNode && len(n.path) == 1:
		e = findOutput(columns, n.token)
	}
	if e == nil {
		e = b.bind(item.expr)
	}
	return ordered(e, item.expr)
}

func ordered(e *expr.Expr, n *node) *expr.Expr {
	if !e.Type.Ordered() {
		fail(n.start(), "Order by their parts.", "values of type %s have no order", e.Type)
	}
	return e
}

// afterGrouping lists the expressions that are computed after any grouping.
func (s *selectStatement) afterGrouping() (nodes []*node) {
	nodes = []*node{s.having, s.qualify}
	for _, item := range s.items {
		nodes = append(nodes, item.expr)
	}
	for _, item := range s.orderBy {
		nodes = append(nodes, item.expr)
	}
	return nodes
}

func (s *selectStatement) calls() (calls []*node) {
	for _, n := range s.afterGrouping() {
		calls = n.calls(calls)
	}
	return calls
}

func (s *selectStatement) aggregates() bool {
	return len(s.groupBy) > 0 || s.groupsAll || s.having != nil || len(s.calls()) > 0
}

// computesWithBounds reports whether a key or an argument needs its row's window, and so a row for each window.
func (s *selectStatement) computesWithBounds(r *relation) bool {
	bind := func(n *node) *expr.Expr { return (&binder{from: r, clause: "GROUP BY"}).bind(n) }
	mentions := func(n *node) bool {
		return n.any(func(part *node) bool {
			if part.kind != columnNode {
				return false
			}
			e := r.at(part.path[:(&binder{from: r}).columnLength(part.path)])
			return e != nil && e.Uses(isBound)
		})
	}
	for _, n := range s.groupBy {
		if n = s.groupedExpression(n, r); mentions(n) && bind(n).Uses(notBound) {
			return true
		}
	}
	return slices.ContainsFunc(s.calls(), mentions)
}

// distinct groups by the whole select list. With no window, a subquery's rows go on to be used, and
// so each must be the first by event time, not by the order of reading.
func (c *compiler) distinct(r *relation, s *selectStatement, outermost bool) {
	switch {
	case r.changes():
		fail(s.distinct.at, ChangesHint, "the rows of a running total cannot be made DISTINCT")
	case r.window != nil && !r.window.timed() && r.window.Inherited:
		r.leaveWindow()
	case r.pending() && slices.ContainsFunc(r.columns, func(o Output) bool { return o.Expr.Uses(isBound) && o.Expr.Uses(notBound) }):
		c.settle(r)
	}
	if r.window == nil && !outermost {
		f := &overCall{at: s.distinct.at, name: "ROW_NUMBER()", Function: Function{Kind: Numbering}, byTime: true}
		for _, column := range r.columns {
			f.partition = append(f.partition, column.Expr)
		}
		first := []*expr.Expr{expr.New(expr.Equal, value.Boolean, f.placeholder(0), expr.NewInt(value.Bigint, 1))}
		c.planFunctions(r, &overs{calls: []*overCall{f}}, first)
		r.restrict(first[0])
		return
	}
	columns := r.columns
	g := c.groupBy(r, columns, nil, r, s.distinct.at)
	for i, column := range columns {
		if key := g.keys[column.Expr.Identity()]; key != nil {
			columns[i].Expr = key
		}
	}
	r.columns, c.once = columns, r.window == nil
}
