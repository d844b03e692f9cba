package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/value"

	"github.com/weir/weir/internal/expr"
)

// subquery plans a statement's query, or a subquery, short of any LIMIT that ends it.
func (c *compiler) subquery(s *selectStatement) *relation {
	defer c.withNames(s.with)()
	if len(s.union) > 0 {
		r := c.union(s)
		c.orderRows(r, s, &binder{from: r, clause: "ORDER BY"}, r.columns, nil)
		return r
	}
	return c.selection(s)
}

// selection plans one SELECT.
func (c *compiler) selection(s *selectStatement) *relation {
	r := c.from(s)
	if s.where != nil {
		bind := func() *expr.Expr { return (&binder{from: r, clause: "WHERE", items: s.items}).condition(s.where) }
		var early, late *expr.Expr
		if early = bind(); r.pending() && early.Uses(isBound) {
			late, early = early, nil
		}
		if r.restrict(early); late != nil {
			c.settle(r)
			r.restrict(bind())
		}
	}
	if s.aggregates() && r.pending() && s.computesWithBounds(r) {
		c.settle(r)
	}
	input := *r
	b := &binder{from: &input, clause: "SELECT", functions: new(overs)}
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
	c.orderRows(r, s, b, columns, s.qualify)
	return r
}

func refuseFunctions(e *expr.Expr, n *node, clause string) {
	if e.Uses(func(in *expr.Expr) bool { return in.Index >= pendingFunction }) {
		fail(n.start(), "Put that condition in QUALIFY.", "a function with OVER cannot be used in %s", clause)
	}
}

// orderRows plans what follows the select list: functions with OVER, QUALIFY, DISTINCT, ORDER BY and a window's LIMIT.
func (c *compiler) orderRows(r *relation, s *selectStatement, b *binder, columns []Output, qualify *node) {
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
		c.distinct(r, s)
		for i, place := range places {
			later[i] = r.columns[place].Expr
		}
	}
	if r.window != nil && !r.window.timed() && r.window.Inherited {
		r.leaveWindow() // each of its rows is a window of its own
	}
	if len(s.orderBy) > 0 || s.limit.kind != endToken && r.window != nil {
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
	return len(s.groupBy) > 0 || s.having != nil || len(s.calls()) > 0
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
func (c *compiler) distinct(r *relation, s *selectStatement) {
	switch {
	case r.changes():
		fail(s.distinct.at, ChangesHint, "the rows of a running total cannot be made DISTINCT")
	case r.window != nil && !r.window.timed() && r.window.Inherited:
		r.leaveWindow()
	case r.pending() && slices.ContainsFunc(r.columns, func(o Output) bool { return o.Expr.Uses(isBound) && o.Expr.Uses(notBound) }):
		c.settle(r)
	}
	if r.window == nil && s != c.outermost {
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

// defaultName names an output that has no alias.
func defaultName(n *node, position int) string {
	call := n.kind == callNode || n.kind == overNode
	switch {
	case n.kind == columnNode:
		return n.path[len(n.path)-1].text
	case call && len(n.args) == 0:
		return strings.ToLower(n.token.text)
	case call && n.args[0].kind == columnNode && n.distinct:
		return strings.ToLower(n.token.text) + "_distinct_" + defaultName(n.args[0], 0)
	case call && n.args[0].kind == columnNode:
		return strings.ToLower(n.token.text) + "_" + defaultName(n.args[0], 0)
	}
	return "col_" + strconv.Itoa(position)
}
