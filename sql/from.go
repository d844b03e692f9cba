package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

const (
	// maxOperations and maxSources are a query's. They leave an operation's number a byte, and a source's five bits.
	maxOperations = 200
	maxSources    = 32
)

// from plans a FROM clause.
func (c *compiler) from(s *selectStatement) *relation {
	r := c.fromItem(s.from)
	s.from.refuseAsOf()
	for i := range s.joins {
		j := &s.joins[i]
		if r.changes() {
			fail(j.at, "Join first, and then aggregate; or give the subquery a window.", "the subquery is a running total, and cannot be joined")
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
	return &Node{Op: op, Own: own, Inputs: inputs, Limit: NoLimit, at: at}
}

func (c *compiler) fromItem(item fromItem) *relation {
	var r *relation
	if item.subquery != nil {
		r = c.inner(item.subquery)
	} else if r = c.named(item.stream); r == nil {
		r = c.scan(c.source(item.stream), item.stream.at)
	}
	if r.name = item.stream; item.alias.kind != endToken {
		r.name = item.alias
	}
	r.rename(item.columns)
	if w := item.window; w != nil {
		if findOutput(r.hidden, word("_time", 0)) == nil {
			fail(w.at, ChangesHint, "the subquery is a running total, and cannot be put in windows")
		}
		c.settle(r)
		r.leaveWindow()
		r.window, r.windowAt = w.window(), w.at
	}
	return r
}

func (item fromItem) refuseAsOf() {
	if item.asOf != nil {
		fail(item.asOf.start(), "Declare it with CREATE TABLE, and name it after JOIN.", "FOR SYSTEM_TIME AS OF goes with a TABLE on the right of a JOIN")
	}
}

// rename gives the first columns the names that a list has for them.
func (r *relation) rename(names []token) {
	if len(names) > len(r.columns) {
		fail(names[len(r.columns)].at, "", "the list has %d names, for %d columns", len(names), len(r.columns))
	}
	r.columns = slices.Clone(r.columns)
	for i, name := range names {
		r.columns[i].Name = name.text
	}
	for i, name := range names {
		if slices.ContainsFunc(r.columns[i+1:], func(o Output) bool { return o.Name == name.text }) {
			fail(name.at, "", "two columns are called %q", name.text)
		}
	}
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

// read has a scan take a stream in a role, in place of any role that it had.
func (c *compiler) read(scan *Node, stream *Stream, role Role, at int) {
	if old := scan.Source; old != nil {
		old.scans--
		c.sources = slices.DeleteFunc(c.sources, func(s *Source) bool { return s.scans == 0 })
	}
	i := slices.IndexFunc(c.sources, func(s *Source) bool { return s.Name == stream.Name && s.Role == role })
	if i < 0 {
		if i, c.sources = len(c.sources), append(c.sources, &Source{Stream: stream, Role: role, at: at, places: map[value.Field]int{}}); i == maxSources {
			fail(at, "Split it into queries that write to streams.", "a query reads at most %d streams and tables", maxSources)
		}
	}
	scan.Source = c.sources[i]
	scan.Source.scans++
}

func (c *compiler) scan(stream *Stream, at int) *relation {
	r := &relation{node: c.newNode(Scan, at, nil), terms: &c.terms}
	c.read(r.node, stream, Rows, at)
	r.spend(len(stream.Columns)/10, at)
	r.columns, r.hidden = stream.inputs()
	r.order = []*expr.Expr{stream.hiddenInput(HiddenPosition)}
	r.envelope = []*expr.Expr{stream.hiddenInput(HiddenRawKey), stream.hiddenInput(HiddenRawHeaders), stream.hiddenInput(HiddenPartition)}
	r.times = []timeLike{{expr: stream.hiddenInput(HiddenTime)}}
	if name := stream.Options.Timestamp; name != "" {
		if e := stream.timeColumn(name, at); e.Type == value.Timestamp {
			r.times = append(r.times, timeLike{expr: e})
		} else {
			r.rising = []*expr.Expr{e}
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

// add makes the relation a join of some scopes and more.
func (r *relation) add(scopes []scope, more ...scope) {
	for _, s := range more {
		if s.name.kind != endToken && slices.ContainsFunc(scopes, func(other scope) bool { return s.name.matches(other.name.text) }) {
			fail(s.name.at, "Give one another name, with AS.", "FROM has %s twice", s.name)
		}
	}
	r.joined, r.scope = slices.Concat(scopes, more), scope{hidden: r.hidden}
}
