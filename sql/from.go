package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

const (
	// maxOperations and maxSources are a query's. They leave an operation's number a byte, and a source's five bits.
	maxOperations = 200
	maxSources    = 32
	// MaxElements limits the rows that UNNEST makes of one.
	MaxElements = 1 << 20
)

// from plans a FROM clause.
func (c *compiler) from(s *selectStatement) *relation {
	r := c.fromItem(s.from)
	for i := range s.joins {
		j := &s.joins[i]
		if r.changes() {
			fail(j.at, ChangesHint, "the subquery is a running total, and cannot be joined")
		}
		if j.unnest != nil {
			c.unnest(r, j)
		} else {
			c.join(r, j, s)
		}
	}
	return r
}

// newNode counts an operation.
func (c *compiler) newNode(op Operation, at int, own []value.Field, inputs ...*Input) *Node {
	if c.operations++; c.operations > maxOperations {
		fail(at, "Split it into queries that write to streams.", "with its views written out, the query is past the limit of %d operations", maxOperations)
	}
	return &Node{Op: op, Own: own, Inputs: inputs, Limit: NoLimit}
}

func (c *compiler) fromItem(item fromItem) *relation {
	var r *relation
	if item.subquery != nil {
		r = c.inner(item.subquery)
	} else if r = c.named(item.stream); r == nil {
		r = c.scan(c.source(item.stream), Rows, item.stream.at)
	}
	if r.name = item.stream; item.alias.kind != endToken {
		r.name = item.alias
	}
	if item.asOf != nil {
		fail(item.asOf.start(), "", "FOR SYSTEM_TIME AS OF goes with a TABLE on the right of a JOIN")
	}
	if w := item.window; w != nil {
		c.settle(r)
		r.leaveWindow()
		r.window, r.windowAt = w.window(), w.at
	}
	return r
}

// inner plans a query whose rows another takes.
func (c *compiler) inner(s *selectStatement) *relation {
	r := c.subquery(s)
	if s.emit.is("CHANGES") {
		fail(s.emit.at, "Put it at the end of the outermost query.", "a subquery cannot EMIT CHANGES")
	} else if s.limit.kind != endToken && r.node.Op != Ranking {
		fail(s.limit.at, "Give it a window, or an ORDER BY.", "which rows this LIMIT keeps would depend on the order of reading")
	}
	r.joined = nil
	return r
}

func (c *compiler) scan(stream *Stream, role Role, at int) *relation {
	i := slices.IndexFunc(c.sources, func(s *Source) bool { return s.Name == stream.Name && s.Role == role })
	if i < 0 {
		if i, c.sources = len(c.sources), append(c.sources, &Source{Stream: stream, Role: role, places: map[value.Field]int{}}); i == maxSources {
			fail(at, "", "a query reads at most %d streams and tables", maxSources)
		}
	}
	r := &relation{node: c.newNode(Scan, at, nil), terms: &c.terms}
	r.node.Source = c.sources[i]
	r.columns, r.hidden = stream.inputs()
	r.order = []*expr.Expr{stream.hiddenInput(HiddenPosition)}
	r.envelope = []*expr.Expr{stream.hiddenInput(HiddenRawKey), stream.hiddenInput(HiddenRawHeaders), stream.hiddenInput(HiddenPartition)}
	r.times = []timeLike{{expr: stream.hiddenInput(HiddenTime)}}
	if name := stream.Options.Timestamp; name != "" {
		if e := stream.timeColumn(name, at); e.Type == value.Timestamp {
			r.times = append(r.times, timeLike{expr: e})
		}
		return r
	}
	for _, t := range readTimes(stream.times) {
		if i := findField(stream.Columns, t.Name); i >= 0 {
			r.times = append(r.times, timeLike{r.columns[i].Expr, t.Low, t.High})
		}
	}
	return r
}

// unnest gives a row for each element of an array.
func (c *compiler) unnest(r *relation, j *joinClause) {
	array := (&binder{from: r, clause: "UNNEST"}).bind(j.unnest)
	if r.pending() && array.Uses(isBound) {
		c.settle(r)
		array = (&binder{from: r, clause: "UNNEST"}).bind(j.unnest)
	}
	if kind := array.Type.Kind(); kind != value.ArrayKind && kind != value.JSONKind {
		fail(j.unnest.start(), "", "UNNEST takes an ARRAY, but %.200s is a %s", array, array.Type)
	}
	in := r.input()
	in.Args = []*expr.Expr{r.resolve(array)}
	element := partType(array.Type)
	if element == value.Unknown {
		element = value.JSON
	}
	name := "UNNEST(" + in.Args[0].String() + ")"
	n := c.newNode(Unnest, j.at, []value.Field{{Name: name, Type: element}, {Name: "ORDINALITY(" + name + ")", Type: value.Bigint}}, in)
	n.Outer[0] = j.outer[0]
	r.pass(n, 0)
	r.order = refine(r.order, expr.New(expr.Coalesce, value.Bigint, n.own(1), expr.NewInt(value.Bigint, 0)), MaxElements+1)
	r.sort, r.key = nil, nil
	added := scope{name: j.item.alias}
	for i, column := range j.names {
		added.columns = append(added.columns, Output{column.text, n.own(i)})
	}
	r.add(r.scopes(), added)
}

// add makes the relation a join of some scopes and more.
func (r *relation) add(scopes []scope, more ...scope) {
	for _, s := range more {
		if s.name.kind != endToken && slices.ContainsFunc(scopes, func(other scope) bool { return s.name.matches(other.name.text) }) {
			fail(s.name.at, "Give one another name, with AS.", "FROM has %s twice", s.name)
		}
	}
	r.joined, r.scope = slices.Concat(scopes, more), scope{hidden: r.hidden}
}

// refine adds a digit below radix to an order, keeping one that is all whole numbers to two of them.
func refine(order []*expr.Expr, digit *expr.Expr, radix int64) []*expr.Expr {
	if len(order) != 2 || !wholeNumbers(order) {
		return append(slices.Clip(order), digit)
	}
	// A number that is already large stays as it is, and leaves the tie to the rows' values.
	limit := expr.NewInt(value.Bigint, (1<<63-1)/radix-1)
	small := and(expr.New(expr.Less, value.Boolean, order[1], limit), expr.New(expr.GreaterOrEqual, value.Boolean, order[1], expr.NewInt(value.Bigint, 0)))
	refined := expr.New(expr.Add, value.Bigint, expr.New(expr.Multiply, value.Bigint, order[1], expr.NewInt(value.Bigint, radix)), digit)
	return []*expr.Expr{order[0], expr.New(expr.Case, value.Bigint, small, refined, order[1])}
}

func wholeNumbers(order []*expr.Expr) bool {
	return !slices.ContainsFunc(order, func(e *expr.Expr) bool { return e.Type != value.Bigint })
}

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

// namedTime is a column of a query's results that follows their event time.
type namedTime struct {
	Name      string
	Low, High int64
}

// writeTimes is the form that an Object has them in.
func writeTimes(times []namedTime) string {
	var parts []string
	for _, t := range times {
		parts = append(parts, fmt.Sprintf("%q %d %d", t.Name, t.Low, t.High))
	}
	return strings.Join(parts, "\n")
}

func readTimes(text string) (times []namedTime) {
	for line := range strings.Lines(text) {
		var t namedTime
		if _, err := fmt.Sscanf(line, "%q %d %d", &t.Name, &t.Low, &t.High); err == nil {
			times = append(times, t)
		}
	}
	return times
}
