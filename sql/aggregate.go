package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// parts are the expressions directly inside one.
func (n *node) parts() []*node {
	parts := n.args
	if n.between {
		parts = []*node{n.args[0], n.args[1].args[1]} // the tested expression is in both halves
	}
	if n.filter != nil {
		parts = append(slices.Clip(parts), n.filter)
	}
	if n.over != nil {
		parts = slices.Concat(parts, n.over.partition)
		for _, item := range n.over.order {
			parts = append(parts, item.expr)
		}
	}
	return parts
}

func (n *node) any(match func(*node) bool) bool {
	return match(n) || slices.ContainsFunc(n.parts(), func(part *node) bool { return part.any(match) })
}

// calls appends the outermost aggregate calls in an expression.
func (n *node) calls(found []*node) []*node {
	if n == nil {
		return found
	}
	if n.kind == callNode {
		return append(found, n)
	}
	for _, a := range n.parts() {
		found = a.calls(found)
	}
	return found
}

// grouping maps what a SELECT list may use to the columns of its aggregation.
type grouping struct {
	keys  map[string]*expr.Expr // by Identity
	calls map[*node]*expr.Expr
	// computedKeys means that some key is more than a column, so whole expressions must be compared.
	computedKeys bool
	// Every subtree is compared with the keys. These keep that from repeating the work below it.
	sizes     map[int]bool
	ungrouped map[*node]*expr.Expr
	plain     map[*node]bool
}

// aggregate adds a SELECT's aggregation to the relation. input is the relation before it.
func (c *compiler) aggregate(r *relation, s *selectStatement, input *relation) *grouping {
	if r.changes() {
		fail(s.at, ChangesHint, "the subquery is a running total, and cannot be aggregated")
	}
	var keys []Output
	for _, n := range s.groupBy {
		n = s.groupedExpression(n, input)
		if keys = append(keys, Output{defaultName(n, len(keys)+1), (&binder{from: input, clause: "GROUP BY"}).bind(n)}); len(keys) > maxColumns {
			fail(n.start(), "", "GROUP BY takes at most %d columns", maxColumns)
		}
	}
	return c.groupBy(r, keys, s.calls(), input, s.at)
}

func (c *compiler) groupBy(r *relation, keys []Output, calls []*node, input *relation, at int) *grouping {
	a := &Aggregation{Input: *r.input()}
	a.Window = r.window
	g := &grouping{
		keys: map[string]*expr.Expr{}, calls: map[*node]*expr.Expr{},
		sizes: map[int]bool{}, ungrouped: map[*node]*expr.Expr{}, plain: map[*node]bool{},
	}
	var written []Output
	for _, k := range keys {
		onlyBounds := k.Expr.Uses(isBound) && !k.Expr.Uses(notBound)
		if onlyBounds || g.keys[k.Expr.Identity()] != nil { // the window is always part of the grouping
			continue
		}
		g.keys[k.Expr.Identity()], g.computedKeys = k.Expr, g.computedKeys || k.Expr.Op != expr.Input
		g.sizes[k.Expr.Size], written = true, append(written, k)
	}
	n := c.newNode(Aggregate, at, nil, &a.Input)
	var order, sort []*expr.Expr
	byText := func(x, y Output) int { return strings.Compare(x.Expr.String(), y.Expr.String()) }
	for i, k := range slices.SortedStableFunc(slices.Values(written), byText) {
		key := r.resolve(storable(k.Expr))
		a.Keys, n.Own = append(a.Keys, Output{k.Name, key}), append(n.Own, value.Field{Name: key.String(), Type: key.Type})
		g.keys[k.Expr.Identity()], order = n.own(i), append(order, n.own(i))
	}
	for i, k := range written {
		written[i].Expr = g.keys[k.Expr.Identity()]
		sort = append(sort, written[i].Expr)
	}
	r.bindCalls(a, g, calls, input)
	for _, call := range a.Calls {
		t := call.Result()
		n.Own = append(n.Own, value.Field{Name: call.Name, Type: t})
	}
	w := r.window
	if w != nil && w.Rows {
		a.Order = r.resolveAll(r.order)
	}
	n.Aggregation = a
	*r = relation{node: n, order: order, sort: sort, key: written, windowAt: r.windowAt, terms: r.terms}
	if w != nil {
		n.Own = append(n.Own, boundFields...)
		r.enterWindow(w, len(n.Own)-len(boundFields))
	}
	return g
}

// groupedExpression lets GROUP BY name a select item by its position or, failing a column, its alias.
func (s *selectStatement) groupedExpression(n *node, input *relation) *node {
	if n.kind == literalNode && n.token.kind == stringToken {
		fail(n.token.at, `Write "`+n.token.text+`".`, "single quotes make a string, not a name, so this would put every row in one group")
	}
	if n.kind == literalNode && n.token.kind == numberToken {
		position, err := strconv.Atoi(n.token.text)
		if err != nil || position < 1 || position > len(s.items) || s.items[position-1].expr == nil {
			fail(n.token.at, "", "GROUP BY %s is not the position of an expression in the select list", n.token.text)
		}
		return s.items[position-1].expr
	}
	if n.kind == columnNode && len(n.path) == 1 && input.find(n.token) == nil {
		for _, item := range s.items {
			if item.alias.kind != endToken && n.token.matches(item.alias.text) {
				return item.expr
			}
		}
	}
	return n
}

// expandGroupByAll returns the statement with GROUP BY ALL written out: each item that uses a column, and no aggregate or function with OVER.
func (s *selectStatement) expandGroupByAll(input *relation) *selectStatement {
	if len(s.groupBy) != 1 || s.groupBy[0].kind != columnNode || len(s.groupBy[0].path) != 1 || !s.groupBy[0].token.is("ALL") || input.find(s.groupBy[0].token) != nil {
		return s
	}
	expanded := *s
	expanded.groupBy, expanded.groupsAll = nil, true
	for _, item := range s.items {
		switch {
		case item.expr == nil:
			fail(item.at, "List the columns, or write SELECT DISTINCT.", "GROUP BY ALL does not go with *")
		case item.expr.any(func(n *node) bool { return n.kind == callNode || n.kind == overNode }):
		case item.expr.any(func(n *node) bool { return n.kind == columnNode }):
			expanded.groupBy = append(expanded.groupBy, item.expr)
		}
	}
	return &expanded
}
