package sql

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

const boundingHint = "Give both sides a window, as in a OVER (WINDOW 1 MINUTE) JOIN b OVER (WINDOW 1 MINUTE); or bound their event times in ON, " +
	"as in b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' MINUTE; or declare one side with CREATE TABLE."

// joiner plans one JOIN.
type joiner struct {
	*compiler
	clause *joinClause
	node   *Node
	// sides are as they were before the join, and result is the relation after it.
	sides  [2]relation
	result *relation
	// equalities are pairs of expressions over each side's own rows.
	equalities [][2]*expr.Expr
	// low and high bound the difference between the sides' times, where bounded says so.
	low, high int64
	bounded   [2]bool
}

func (c *compiler) join(r *relation, j *joinClause, s *selectStatement) {
	x := &joiner{compiler: c, clause: j, result: r}
	if table := c.table(j.item); table != nil {
		x.lookup(table)
	} else {
		x.streams(c.fromItem(j.item))
	}
	x.node.Outer = j.outer
	for _, e := range conjuncts(x.condition()) {
		x.take(e)
	}
	if !slices.ContainsFunc(s.joins, func(other joinClause) bool { return other.outer[1] }) && !j.outer[0] {
		x.borrow(s.where)
	}
	if len(x.equalities) == 0 {
		fail(j.at, "Compare a column of each side with =.", "a join needs an equality between its two sides")
	}
	switch x.node.Op {
	case Lookup:
		x.lookupKeys()
	case IntervalJoin:
		x.checkBounds()
		fallthrough
	default:
		x.routingKeys()
	}
}

// table returns the TABLE that a FROM item names, or nil.
func (c *compiler) table(item fromItem) *Stream {
	if item.subquery != nil || c.isNamed(item.stream) {
		return nil
	}
	if s := c.declared(item.stream); s != nil && len(s.PrimaryKey) > 0 {
		return s
	}
	return nil
}

func (x *joiner) lookup(table *Stream) {
	r, item, role := x.result, x.clause.item, Latest
	if item.window != nil {
		fail(item.window.at, "", "a TABLE has no windows; put OVER after the stream")
	} else if x.clause.outer[1] {
		fail(x.clause.at, "Write JOIN or LEFT JOIN.", "a TABLE is only looked up, so its unmatched rows cannot be given")
	}
	var asOf *expr.Expr
	var lag int64
	if item.asOf != nil {
		role = Versions
		if r.window != nil && r.window.Inherited {
			r.leaveWindow()
		}
		// A row waits until the table is known up to its time.
		x.planFunctions(r, &overs{delay: true, at: item.asOf.start()}, nil)
		asOf = (&binder{from: r, clause: "AS OF"}).bind(item.asOf)
		low, high, known := r.afterTime(asOf)
		if lag = low; !known || high > 1 || r.pending() && asOf.Uses(isBound) {
			fail(item.asOf.start(), r.timeHint(), "AS OF takes the event time of the rows on the left, or a fixed time before it")
		}
		if table.Options.Path != "" && table.Options.Timestamp == "" {
			fail(item.asOf.start(), "Give the table a timestamp option.", "the rows of a file have no time of their own")
		}
	}
	right := x.scan(table, role, item.stream.at)
	if right.name = item.stream; item.alias.kind != endToken {
		right.name = item.alias
	}
	x.sides = [2]relation{*r, *right}
	x.node = x.newNode(Lookup, x.clause.at, nil, r.input(), right.input())
	if x.node.Low = lag; asOf != nil {
		x.node.Inputs[0].Args = []*expr.Expr{r.resolve(asOf)}
	}
	r.pass(x.node, 0)
	right.pass(x.node, 1)
	r.add(r.scopes(), right.scope)
}

func (x *joiner) streams(right *relation) {
	r, at := x.result, x.clause.at
	switch {
	case right.changes():
		fail(at, "Write it to a TABLE with INSERT INTO, and join that.", "the subquery is a running total, and cannot be joined")
	case r.node.Op == Scan && len(r.node.Source.PrimaryKey) > 0:
		fail(at, "Put the stream first, and the TABLE after JOIN.", "a TABLE cannot be on the left of a join")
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
	r.hidden, r.key, r.sort, r.envelope = nil, nil, nil, nil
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

func (x *joiner) condition() *expr.Expr {
	j, r := x.clause, x.result
	if j.on != nil {
		return (&binder{from: r, clause: "ON"}).condition(j.on)
	}
	var all *expr.Expr
	last := len(r.joined) - 1
	for _, name := range j.using {
		left, right := (&relation{joined: r.joined[:last]}).find(name), findOutput(r.joined[last].columns, name)
		if left == nil || right == nil {
			fail(name.at, "", "USING needs a column %s on both sides", name)
		}
		n := &node{op: expr.Equal, token: name, args: []*node{{token: name}, {token: name}}}
		all = and(all, comparison(n, []*expr.Expr{left, right}))
		if j.outer[1] {
			both := []*expr.Expr{left, right}
			left = expr.New(expr.Coalesce, unify(both, n.args, "USING"), both...)
		}
		for i := range r.joined {
			r.joined[i].merged = append(slices.Clip(r.joined[i].merged), strings.ToLower(name.text))
		}
		r.joined, last = slices.Insert(r.joined, 0, scope{columns: []Output{{name.text, left}}}), last+1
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

// borrow takes the keys and bounds of an inner join from WHERE, where they would only come too late.
func (x *joiner) borrow(where *node) {
	if where == nil {
		return
	}
	if where.kind == operatorNode && where.op == expr.And {
		x.borrow(where.args[0])
		x.borrow(where.args[1])
		return
	}
	defer func() {
		cause := recover()
		if _, mistake := cause.(*Error); cause != nil && !mistake { // it may name a later FROM item; WHERE will be checked as a whole
			panic(cause)
		}
	}()
	if e := (&binder{from: x.result, clause: "WHERE"}).condition(where); x.clause.on == nil && x.equate(e) {
		return
	} else {
		x.bound(e)
	}
}

// equate reports whether it has made keys of an equality, and nothing is left to check.
func (x *joiner) equate(e *expr.Expr) bool {
	if e.Op != expr.Equal {
		return false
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
	} else if _, _, isTime := x.sides[0].afterTime(a); isTime && x.node.Op == IntervalJoin {
		x.bound(e)
	}
	exact := a.Type == b.Type
	if !exact {
		t, _ := merge(a.Type, b.Type)
		a, _ = convert(a, t, x.clause.at)
		b, _ = convert(b, t, x.clause.at)
	}
	x.equalities = append(x.equalities, [2]*expr.Expr{a, b})
	return exact
}

// primaryKeyPart says which column of the table's primary key an expression is, or -1.
func (x *joiner) primaryKeyPart(e *expr.Expr) int {
	if e.Op == expr.Convert {
		e = e.Args[0]
	}
	table := x.node.Inputs[1].From.Source
	if e.Op != expr.Input || e.Index < 0 || e.Index >= len(table.Columns) {
		return -1
	}
	return slices.Index(table.PrimaryKey, table.Columns[e.Index].Name)
}

// bound narrows the difference between the sides' times by a comparison, and reports whether that is all it says.
func (x *joiner) bound(e *expr.Expr) (exact bool) {
	if x.node.Op != IntervalJoin || e.Op != expr.Equal && (e.Op < expr.Less || e.Op > expr.GreaterOrEqual) {
		return false
	}
	a, b, op := e.Args[0], e.Args[1], e.Op
	if limit, constant := constantMillis(b); constant && a.Op == expr.Subtract && a.Args[1].Type == value.Timestamp {
		a, b = a.Args[0], expr.New(expr.Add, value.Timestamp, a.Args[1], expr.NewInt(value.Interval, limit))
	}
	side, a := x.sideOf(a)
	other, b := x.sideOf(b)
	if side == 0 && other == 1 {
		a, b, side, other = b, a, other, side
		op = map[expr.Op]expr.Op{expr.Equal: op, expr.Less: expr.Greater, expr.LessOrEqual: expr.GreaterOrEqual, expr.Greater: expr.Less, expr.GreaterOrEqual: expr.LessOrEqual}[op]
	}
	if side != 1 || other != 0 {
		return false
	}
	rightLow, rightHigh, known := x.sides[1].afterTime(a)
	leftLow, leftHigh, alsoKnown := x.sides[0].afterTime(b)
	if !known || !alsoKnown {
		return false
	}
	var strict int64
	if op == expr.Less || op == expr.Greater {
		strict = 1
	}
	if high := leftHigh - rightLow - strict; op <= expr.LessOrEqual && (!x.bounded[1] || high < x.high) {
		x.high, x.bounded[1] = high, true
	}
	if low := leftLow - rightHigh + strict; (op == expr.Equal || op >= expr.Greater) && (!x.bounded[0] || low > x.low) {
		x.low, x.bounded[0] = low, true
	}
	return leftLow == leftHigh && rightLow == rightHigh
}

func (x *joiner) checkBounds() {
	switch at := x.clause.at; {
	case !x.bounded[0] && !x.bounded[1]:
		fail(at, boundingHint+" "+x.sides[0].timeHint(), "this join would have to keep every row for ever, since ON does not bound the event times")
	case !x.bounded[0] || !x.bounded[1]:
		fail(at, boundingHint, "this join would have to keep one side's rows for ever, since ON bounds the event times from one side only")
	case x.low > x.high:
		fail(at, "", "no two rows can meet the bounds that ON puts on their times")
	}
	x.node.Low, x.node.High = x.low, x.high
	// A pair has the later of its times, and so each side's own is up to the other's reach before that.
	times := x.result.times
	for i := 1; i < len(times); i++ {
		side, _ := x.sideOf(times[i].expr)
		times[i].low -= max([]int64{x.high, -x.low}[side], 0)
	}
}

func isNotNull(e *expr.Expr) *expr.Expr {
	return expr.New(expr.Not, value.Boolean, expr.New(expr.IsNull, value.Boolean, e))
}

// routingKeys keeps NULL from matching: a side's rows with one are filtered out, or if they must stay, get a key of their own.
func (x *joiner) routingKeys() {
	slices.SortStableFunc(x.equalities, func(a, b [2]*expr.Expr) int { return strings.Compare(a[0].String(), b[0].String()) })
	for side, in := range x.node.Inputs {
		var whole *expr.Expr
		for _, pair := range x.equalities {
			in.Keys, whole = append(in.Keys, Output{pair[0].String(), pair[side]}), and(whole, isNotNull(pair[side]))
		}
		switch {
		case !x.node.Outer[side]:
			in.Filter = and(in.Filter, whole)
		case x.node.Outer[1-side]:
			in.Keys = append(in.Keys, Output{"null side", expr.New(expr.Case, value.Bigint, whole, expr.NewInt(value.Bigint, 0), expr.NewInt(value.Bigint, int64(side+1)))})
		}
	}
}

func (x *joiner) lookupKeys() {
	table := x.node.Inputs[1].From.Source
	for part, name := range table.PrimaryKey {
		i := slices.IndexFunc(x.equalities, func(p [2]*expr.Expr) bool { return x.primaryKeyPart(p[1]) == part })
		if i < 0 {
			fail(x.clause.at, "Its primary key is "+strings.Join(table.PrimaryKey, ", ")+".", "a TABLE is looked up by its whole primary key, but ON has no equality for %s", name)
		}
		for side, in := range x.node.Inputs {
			in.Keys = append(in.Keys, Output{name, x.equalities[i][side]})
		}
	}
}
