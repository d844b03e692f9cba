package sql

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// joiner plans one JOIN.
type joiner struct {
	*compiler
	clause *joinClause
	where  *node
	node   *Node
	// sides are as they were before the join, and result is the relation after it.
	sides  [2]relation
	result *relation
	// equalities are pairs of expressions over each side's own rows.
	equalities [][2]*expr.Expr
	// sameWindow means that the SQL equates the windows, which is then equality enough.
	sameWindow bool
	// low and high bound the difference between the sides' times, where bounded says so.
	low, high int64
	bounded   [2]bool
}

func (c *compiler) join(r *relation, written *joinClause, s *selectStatement) {
	j, right := *written, c.fromItem(written.item)
	x := &joiner{compiler: c, clause: &j, result: r, where: s.where}
	swapped := r.isTable() && !right.isTable()
	if swapped {
		j.item.refuseAsOf()
		*r, *right = *right, *r
		j.item, j.outer = s.from, [2]bool{j.outer[1], j.outer[0]}
	}
	if right.isTable() {
		x.lookup(right)
	} else {
		j.item.refuseAsOf()
		x.streams(right)
	}
	x.node.Outer = j.outer
	for _, e := range conjuncts(x.condition()) {
		x.checkWindows(e)
		x.take(e)
	}
	if !slices.ContainsFunc(s.joins, func(other joinClause) bool { return other.at > j.at && other.outer[1] }) && j.outer == [2]bool{} {
		x.borrow(s.where, j.on == nil || !x.keyed())
	}
	if last := len(r.joined) - 1; swapped {
		r.joined[last-1], r.joined[last] = r.joined[last], r.joined[last-1]
	}
	if x.node.Op == Lookup {
		x.lookupKeys()
		return
	}
	if !x.keyed() {
		x.refuseUnkeyed()
	}
	if x.node.Op == IntervalJoin {
		x.checkBounds()
	}
	x.routingKeys()
}

// keyed reports whether the equalities so far are enough to find a row's matches.
func (x *joiner) keyed() bool {
	if x.node.Op == Lookup {
		return len(x.equalities) == len(x.node.Inputs[1].From.Source.PrimaryKey)
	}
	return len(x.equalities) > 0 || x.sameWindow
}

func (x *joiner) refuseUnkeyed() {
	fix := "Compare a column of each side with =, outside any OR. To let NULL match NULL, compare COALESCE of each."
	if x.node.Op == WindowJoin {
		fix += " To pair all the rows of each window, write USING (window_end)."
	}
	fail(x.clause.at, fix+x.whereHint(), "a join needs an equality between its two sides")
}

func (x *joiner) whereHint() string {
	if x.where == nil || x.clause.outer == [2]bool{} {
		return ""
	}
	return " In an outer join that must be in ON, since WHERE comes after it."
}

func (x *joiner) condition() *expr.Expr {
	j, r := x.clause, x.result
	if j.on != nil {
		return (&binder{from: r, clause: "ON"}).condition(j.on)
	}
	var all *expr.Expr
	last := len(r.joined) - 1
	for i, name := range j.using {
		left, right := (&relation{joined: r.joined[:last]}).find(name), findOutput(r.joined[last].columns, name)
		if x.node.Op == WindowJoin && findOutput(bounds, name) != nil {
			left, right = r.joined[last-1].bound(name), r.joined[last].bound(name)
		}
		if left == nil || right == nil {
			fail(name.at, "", "USING needs a column %s on both sides", name)
		}
		n := &node{op: expr.Equal, token: name, args: []*node{{token: name}, {token: name}}}
		all = and(all, comparison(n, []*expr.Expr{left, right}))
		if j.outer[1] {
			both := []*expr.Expr{left, right}
			left = expr.New(expr.Coalesce, unify(both, n.args, "USING"), both...)
		}
		for s := range r.joined {
			r.joined[s].merged = append(slices.Clip(r.joined[s].merged), strings.ToLower(name.text))
		}
		r.joined, last = slices.Insert(r.joined, i, scope{columns: []Output{{name.text, left}}}), last+1
	}
	return all
}

// sideOf says which side's rows an expression of the join's rows is over: -1 for neither, and 2 for both.
// Unless that is 2, it also gives the expression in that side's terms.
func (x *joiner) sideOf(e *expr.Expr) (side int, own *expr.Expr) {
	side = -1
	own = e.Rewrite(func(in *expr.Expr) *expr.Expr {
		from, place := x.node.carriedBy(in.Index)
		if isBound(in) || from < 0 || side >= 0 && side != from {
			side = 2
			return in
		}
		side = from
		return x.node.Inputs[from].Carried[place]
	})
	return side, own
}

// take gives a part of ON to the keys, or to one side's filter, or else leaves it for each pair.
func (x *joiner) take(e *expr.Expr) {
	side, own := x.sideOf(e)
	filters := side == 0 && !x.node.Outer[0] || side == 1 && !x.node.Outer[1] && x.node.Op != Lookup
	switch {
	case x.equate(e):
	case filters:
		x.node.Inputs[side].Filter = and(x.node.Inputs[side].Filter, own)
	case x.result.pending() && e.Uses(isBound):
		fail(x.clause.on.start(), "Put that condition in WHERE.", "a lookup comes before the rows are put in windows, so ON cannot use their bounds")
	case !x.bound(e):
		x.node.Condition = and(x.node.Condition, x.result.resolve(e))
	}
}

// borrow takes the bounds of an inner join, and perhaps its keys, from WHERE, where they would only come too late.
func (x *joiner) borrow(where *node, keys bool) {
	if where == nil {
		return
	}
	if where.kind == operatorNode && where.op == expr.And {
		x.borrow(where.args[0], keys)
		x.borrow(where.args[1], keys)
		return
	}
	for _, e := range conjuncts(x.tryCondition(where)) {
		x.checkWindows(e)
		if x.bound(e); keys {
			x.equate(e)
		}
	}
}

// tryCondition is nil for a part of WHERE that cannot be bound yet, as when it names a later FROM item.
func (x *joiner) tryCondition(n *node) *expr.Expr {
	defer func() {
		cause := recover()
		if _, mistake := cause.(*Error); cause != nil && !mistake {
			panic(cause)
		}
	}()
	return (&binder{from: x.result, clause: "WHERE"}).condition(n)
}

// equate reports whether it has made keys of an equality, and nothing is left to check.
func (x *joiner) equate(e *expr.Expr) bool {
	if e.Op != expr.Equal {
		return false
	}
	if x.node.Op == WindowJoin && e.Args[0].Uses(isBound) && !e.Uses(notBound) && same(e.Args[0], e.Args[1]) {
		x.sameWindow = true
		return true
	}
	side, a := x.sideOf(e.Args[0])
	other, b := x.sideOf(e.Args[1])
	if side == 1 {
		side, other, a, b = other, side, b, a
	}
	if x.node.Op == Lookup {
		// Only the primary key finds a row, and a constant may give part of it.
		key := x.primaryKeyPart(b)
		if other != 1 || side > 0 || key < 0 || slices.ContainsFunc(x.equalities, func(p [2]*expr.Expr) bool { return x.primaryKeyPart(p[1]) == key }) {
			return false
		}
	} else if side != 0 || other != 1 {
		return false
	}
	x.bound(e)
	exact := a.Type == b.Type
	if !exact {
		t, _ := merge(a.Type, b.Type)
		exact = t == value.Number && !isDecimal(a.Type) && !isDecimal(b.Type) // nothing is rounded
		a, _ = convert(a, t, x.clause.at)
		b, _ = convert(b, t, x.clause.at)
	}
	if !slices.ContainsFunc(x.equalities, func(p [2]*expr.Expr) bool { return same(p[0], a) && same(p[1], b) }) {
		x.equalities = append(x.equalities, [2]*expr.Expr{a, b})
	}
	return exact
}
