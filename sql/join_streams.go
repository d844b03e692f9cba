package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

func (x *joiner) streams(right *relation) {
	r, at := x.result, x.clause.at
	switch {
	case right.changes():
		fail(at, "Write it to a TABLE with INSERT INTO, and join that.", "the subquery is a running total, and cannot be joined")
	case findOutput(r.hidden, word("_time", 0)) == nil, findOutput(right.hidden, word("_time", 0)) == nil:
		fail(at, "Give the subquery a window.", "the rows of a running total have no event time, and cannot be joined with a stream")
	case (r.window == nil) != (right.window == nil) && (r.pending() || right.pending()):
		fail(at, boundingHint, "only one side of this join has a window")
	case r.window == nil || right.window == nil:
		r.leaveWindow()
		right.leaveWindow()
		x.node = x.newNode(IntervalJoin, at, []value.Field{{Name: "later", Type: value.Bigint}, {Name: "earlier", Type: value.Bigint}})
	default:
		x.node = x.newNode(WindowJoin, at, boundFields)
		x.node.Window = commonWindow(r.window, right.window, at)
	}
	var scopes [2][]scope
	for side, s := range []*relation{r, right} {
		if s.pending() && slices.ContainsFunc(s.scopes(), func(s scope) bool {
			return slices.ContainsFunc(s.columns, func(o Output) bool { return o.Expr.Uses(isBound) })
		}) {
			x.settle(s)
		}
		if s.window != nil && s.window.Inherited { // so that they are NULL where the side is missing
			s.filter = s.resolve(s.filter)
			s.rewrite(s.resolve)
		}
		x.sides[side] = *s
		in := s.input()
		in.Window, in.Order = s.window, s.resolveAll(s.order)
		x.node.Inputs = append(x.node.Inputs, in)
		s.pass(x.node, side)
		scopes[side] = slices.Clone(s.scopes())
		for i := 0; s.window != nil && i < len(scopes[side]); i++ {
			scopes[side][i].lead += x.node.Window.Size - s.window.Size
		}
	}
	left := *r
	r.hidden, r.key, r.sort, r.envelope, r.rising = nil, nil, nil, nil, nil
	r.add(scopes[0], scopes[1]...)
	if x.node.Op == WindowJoin {
		r.enterWindow(x.node.Window, 0)
		r.order = slices.Concat(left.order, right.order)
		return
	}
	a, b := findOutput(left.hidden, word("_time", 0)), findOutput(right.hidden, word("_time", 0))
	later := expr.New(expr.Case, value.Timestamp, expr.New(expr.Greater, value.Boolean, b, a), b, expr.New(expr.Coalesce, value.Timestamp, a, b))
	r.hidden, r.order = []Output{{"_time", later}}, []*expr.Expr{x.node.own(0), x.node.own(1)}
	r.times = slices.Concat([]timeLike{{expr: later}}, left.times, right.times) // checkBounds widens them
}

// commonWindow is the longer of two windows, which must end together.
func commonWindow(a, b *Window, at int) *Window {
	if a.Size < b.Size {
		a, b = b, a
	}
	same := *b
	same.Size, same.Offset = a.Size, a.Offset
	switch {
	case !a.timed() || !b.timed():
		fail(at, boundingHint, "sessions and windows of rows cannot be joined by their windows")
	case a.Fill > 0 || b.Fill > 0:
		fail(at, "Aggregate in a subquery, and join that.", "FILL gives empty groups, and a join has none")
	case a.Slide != b.Slide || a.Months != b.Months:
		fail(at, "With no SLIDE, it is the WINDOW.", "the two sides of a window join need the same SLIDE, but have %s and %s", formatLength(a.Slide, a.Months), formatLength(b.Slide, b.Months))
	case !same.same(a) || a.Offset != b.Offset || (a.Size-b.Size)%a.Slide != 0 || a.Size != b.Size && (a.Months || a.Zone != nil):
		fail(at, "Give them the same OFFSET and TIME ZONE, and lengths that differ by a multiple of SLIDE; on a calendar, the same length.", "the windows of the two sides do not end together")
	}
	joined := *a
	joined.Inherited = false
	return &joined
}

func isNotNull(e *expr.Expr) *expr.Expr {
	return expr.New(expr.Not, value.Boolean, expr.New(expr.IsNull, value.Boolean, e))
}

// nullSide names the key that parts the NULL keys of a full join's sides.
const nullSide = "null side"

// routingKeys keeps NULL from matching: a side's rows with one are filtered out, or if they must stay, get a key of their own.
func (x *joiner) routingKeys() {
	slices.SortStableFunc(x.equalities, func(a, b [2]*expr.Expr) int {
		return cmp.Or(strings.Compare(a[0].String(), b[0].String()), strings.Compare(a[1].String(), b[1].String()))
	})
	for side, in := range x.node.Inputs {
		var whole *expr.Expr
		for _, pair := range x.equalities {
			in.Keys, whole = append(in.Keys, Output{pair[0].String(), pair[side]}), and(whole, isNotNull(pair[side]))
		}
		switch {
		case !x.node.Outer[side]:
			in.Filter = and(in.Filter, whole)
		case x.node.Outer[1-side] && whole != nil:
			in.Keys = append(in.Keys, Output{nullSide, expr.New(expr.Case, value.Bigint, whole, expr.NewInt(value.Bigint, 0), expr.NewInt(value.Bigint, int64(side+1)))})
		}
	}
}

// checkWindows refuses a condition that pairs one window with another, since a window join would silently find no such rows.
func (x *joiner) checkWindows(e *expr.Expr) {
	if x.node.Op != WindowJoin || e.Op != expr.Equal && (e.Op < expr.Less || e.Op > expr.GreaterOrEqual) {
		return
	}
	a, known := x.linearOf(e.Args[0])
	b, alsoKnown := x.linearOf(e.Args[1])
	compares := known && alsoKnown && !a.constant() && a.left+a.right == b.left+b.right && a.low == a.high && b.low == b.high
	if compares && (e.Op != expr.Equal || a.low != b.low) || isBound(e.Args[0]) && isBound(e.Args[1]) && !same(e.Args[0], e.Args[1]) {
		fail(x.clause.at, "To compare a window with an earlier one, write LAG(x) OVER (PARTITION BY ... ORDER BY window_end); or write each side to a stream, and join those.",
			"a window join pairs only windows that end together, but this condition is about others")
	}
}
