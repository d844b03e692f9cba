package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// calls appends the outermost aggregate calls in an expression.
func (n *node) calls(found []*node) []*node {
	if n == nil {
		return found
	}
	if n.kind == callNode {
		return append(found, n)
	}
	args := n.args
	if n.between {
		args = []*node{n.args[0], n.args[1].args[1]} // the tested expression is in both halves
	}
	for _, a := range args {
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
func (r *relation) aggregate(s *selectStatement, input *relation) *grouping {
	if last := r.last(); last != nil && last.Window == nil {
		fail(s.at, ChangesHint, "the subquery is a running total, and cannot be aggregated")
	}
	a := &Aggregation{Filter: r.resolve(r.filter), Window: r.window}
	g := &grouping{
		keys: map[string]*expr.Expr{}, calls: map[*node]*expr.Expr{},
		sizes: map[int]bool{}, ungrouped: map[*node]*expr.Expr{}, plain: map[*node]bool{},
	}
	var written []Output
	for _, n := range s.groupBy {
		n = s.groupedExpression(n, input)
		key := (&binder{from: input, clause: "GROUP BY"}).bind(n)
		onlyBounds := key.Uses(isBound) && !key.Uses(func(in *expr.Expr) bool { return !isBound(in) })
		if onlyBounds || g.keys[key.Identity()] != nil { // the window is always part of the grouping
			continue
		}
		r.refuseBounds(key, n)
		g.keys[key.Identity()], g.computedKeys = key, g.computedKeys || key.Op != expr.Input
		g.sizes[key.Size] = true
		if written = append(written, Output{defaultName(n, len(written)+1), key}); len(written) > maxColumns {
			fail(n.start(), "", "GROUP BY takes at most %d columns", maxColumns)
		}
	}
	byText := func(x, y Output) int { return strings.Compare(x.Expr.String(), y.Expr.String()) }
	for i, k := range slices.SortedStableFunc(slices.Values(written), byText) {
		key := r.perRecord(k.Expr)
		a.Keys, g.keys[k.Expr.Identity()] = append(a.Keys, Output{k.Name, key}), expr.NewInput(i, key.String(), key.Type)
	}
	for _, k := range written {
		a.written = append(a.written, Output{k.Name, g.keys[k.Expr.Identity()]})
	}
	calls := s.having.calls(nil)
	for _, item := range s.items {
		calls = item.expr.calls(calls)
	}
	r.bindCalls(a, g, calls, input)

	r.aggregations, r.filter = append(r.aggregations, a), nil
	if r.window != nil {
		r.window = r.window.inherited()
	}
	return g
}

// refuseBounds checks an expression that is computed before its record has a window.
func (r *relation) refuseBounds(e *expr.Expr, n *node) {
	if e.Uses(isBound) && !r.window.Inherited {
		unsupported(n.start(), "computing with window_start or window_end before aggregating")
	}
}

// perRecord readies a key or an argument.
func (r *relation) perRecord(e *expr.Expr) *expr.Expr {
	if e.Type == value.Unknown {
		return expr.NewConstant(value.Bigint)
	}
	return r.resolve(e)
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

// keyColumns are the GROUP BY columns in the order written, under their output names if they have any.
func (a *Aggregation) keyColumns(outputs []Output) []Output {
	key := slices.Clone(a.written)
	for i, k := range key {
		if o := slices.IndexFunc(outputs, func(o Output) bool { return o.Expr.Op == expr.Input && o.Expr.Index == k.Expr.Index }); o >= 0 {
			key[i].Name = outputs[o].Name
		}
	}
	return key
}
