package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// union plans UNION ALL. Its rows stay in their windows if every branch has the same ones.
func (c *compiler) union(s *selectStatement) *relation {
	var branches []*relation
	for _, branch := range s.union {
		r := c.inner(branch)
		if r.changes() {
			fail(branch.at, "Put the UNION ALL inside the total, or write each total to a stream of its own.", "a running total cannot be part of a UNION ALL, since its rows replace one another")
		}
		if branches = append(branches, r); len(r.columns) != len(branches[0].columns) {
			fail(branch.at, "", "this part of the UNION ALL has %d columns, but the first has %d", len(r.columns), len(branches[0].columns))
		}
	}
	if !samePending(branches) {
		for _, r := range branches {
			c.settle(r)
		}
	}
	first := branches[0]
	if slices.ContainsFunc(branches, func(r *relation) bool { return !r.window.same(first.window) }) {
		for _, r := range branches {
			r.leaveWindow()
		}
	}
	u := &unionBuilder{node: c.newNode(Union, s.at, nil), branches: branches, statement: s}
	for _, r := range branches {
		u.node.Inputs = append(u.node.Inputs, r.input())
	}
	return u.relation()
}

// samePending reports whether the branches' rows can be put in their windows after the union.
func samePending(branches []*relation) bool {
	return !slices.ContainsFunc(branches, func(r *relation) bool {
		return !r.pending() || !r.window.same(branches[0].window) || slices.ContainsFunc(r.columns, func(o Output) bool { return o.Expr.Uses(isBound) })
	})
}

type unionBuilder struct {
	node      *Node
	branches  []*relation
	statement *selectStatement
}

// column carries an expression of each branch as one column, or returns nil if a branch has none.
func (u *unionBuilder) column(name string, of func(i int, r *relation) *expr.Expr) *expr.Expr {
	var values []*expr.Expr
	var places []*node
	for i, r := range u.branches {
		e := of(i, r)
		if e == nil {
			return nil
		}
		values, places = append(values, e), append(places, &node{token: token{at: u.statement.union[i].at}})
	}
	if !slices.ContainsFunc(values, func(e *expr.Expr) bool { return !isBound(e) || e.Index != values[0].Index }) {
		return values[0]
	}
	t := unify(values, places, "column "+name+" of UNION ALL")
	if t == value.Unknown {
		return values[0]
	}
	for i, in := range u.node.Inputs {
		in.Carried = append(in.Carried, u.branches[i].resolve(values[i]))
	}
	carried := u.node.Inputs[0].Carried
	return expr.NewInput(len(carried)-1, u.node.carriedName(0, carried[len(carried)-1]), t)
}

func (u *unionBuilder) relation() *relation {
	first, zero := u.branches[0], expr.NewInt(value.Bigint, 0)
	r := &relation{node: u.node, window: first.window, windowAt: first.windowAt, terms: first.terms}
	for i, c := range first.columns {
		e := u.column(c.Name, func(_ int, b *relation) *expr.Expr { return b.columns[i].Expr })
		r.columns = append(r.columns, Output{c.Name, e})
		like, known := timeLike{e, 1 << 62, -1 << 62}, true
		for _, b := range u.branches {
			low, high, ok := b.afterTime(b.columns[i].Expr)
			like.low, like.high, known = min(like.low, low), max(like.high, high), known && ok
		}
		if known {
			r.times = append(r.times, like)
		}
	}
	for _, h := range first.hidden {
		if e := u.column(h.Name, func(_ int, b *relation) *expr.Expr { return findOutput(b.hidden, word(h.Name, 0)) }); e != nil {
			if r.hidden = append(r.hidden, Output{h.Name, e}); h.Name == "_time" {
				r.times = append(r.times, timeLike{expr: e})
			}
		}
	}
	for i := range first.bounds {
		r.bounds = append(r.bounds, u.column(bounds[i].Name, func(_ int, b *relation) *expr.Expr { return b.bounds[i] }))
	}
	for place := range 2 {
		r.order = append(r.order, u.column("order", func(i int, b *relation) *expr.Expr {
			order := b.order
			if len(order) > 2 || !wholeNumbers(order) {
				order = nil
			}
			if len(order) == 0 {
				order = []*expr.Expr{zero}
			}
			return refine(order, expr.NewInt(value.Bigint, int64(i)), int64(len(u.branches)))[place]
		}))
	}
	for i, t := range []value.Type{value.String, value.String, value.Bigint} {
		r.envelope = append(r.envelope, u.column("envelope", func(_ int, b *relation) *expr.Expr {
			if b.envelope == nil {
				return expr.NewConstant(t)
			}
			return b.envelope[i]
		}))
	}
	return r
}
