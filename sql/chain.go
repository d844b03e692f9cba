package sql

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// ChangesHint explains why changes cannot be aggregated.
const ChangesHint = "Each of its rows replaces an earlier one, so they would be counted twice. Aggregate the original stream; " +
	"or to look up the latest row of each key, declare it with CREATE TABLE and JOIN it."

// order links streams to their writers, refuses cycles, and puts writers before readers.
// Streams are linked by topic, since two can name the same one.
func (c *compiler) order() {
	for _, s := range c.Streams {
		for _, q := range c.Queries {
			if q.Target != nil && q.Target.Options.Topic == s.Options.Topic && !s.InDatabase() {
				s.Writers = append(s.Writers, q)
			}
		}
	}
	var ordered, path []*Query
	var visit func(q *Query)
	visit = func(q *Query) {
		if slices.Contains(ordered, q) {
			return
		}
		if i := slices.Index(path, q); i >= 0 {
			c.refuseCycle(path[i:])
		}
		path = append(path, q)
		for _, s := range q.Sources {
			for _, w := range s.Writers {
				visit(w)
			}
		}
		path, ordered = path[:len(path)-1], append(ordered, q)
	}
	for _, q := range c.Queries {
		visit(q)
	}
	c.Queries = ordered
	for _, q := range ordered {
		c.avoidBroadcast(q)
		last := q.Last()
		q.changes = last.changes()
		for _, s := range q.Sources {
			if s.Role == Rows && s.Changes() && s.Counted {
				fail(c.places[q], ChangesHint, "%s %s holds changes, as a TABLE, a running total or EMIT CHANGES gives, and cannot be aggregated", s.kind(), s.Name)
			}
			q.changes = q.changes || s.Role == Rows && s.Changes()
		}
		if c.checkFolders(q); last.changes() && last.Window != nil {
			c.keyByWindow(q)
		}
		if what := q.keptForEver(); what != "" && q.Settings.StateTTL == 0 {
			c.Warnings = append(c.Warnings, Warning{q, q.Name + ": " + what + " for ever; " +
				"to forget groups that get no records, put SET state_ttl = '7 days' or the like before it"})
		}
	}
}

// keptForEver says what grows with the number of keys, if anything does.
func (q *Query) keptForEver() string {
	for _, n := range q.Stateful {
		switch a := n.Aggregation; {
		case a != nil && a.Window == nil && len(a.Calls) == 0:
			return "it has no window, so it keeps every different row"
		case a != nil && a.Window == nil:
			return "it has no window, so it keeps a running total of every group"
		case a != nil && a.Window.Rows && len(a.Keys) > 0:
			return "it keeps the last rows of every group"
		case len(n.Inputs[0].Keys) > 0 && slices.ContainsFunc(n.Functions, func(f Function) bool { return f.Kind != Trailing || !f.ByTime || f.Back < 0 }):
			return "it keeps something of every key of its PARTITION BY"
		}
	}
	return ""
}

// keyByWindow adds window_start to the key of a window's changes, unless it is there already.
func (c *compiler) keyByWindow(q *Query) {
	last := q.Last()
	start := len(last.Keys) + len(last.Calls)
	for _, k := range q.Key {
		if k.Expr.Uses(func(in *expr.Expr) bool { return in.Index >= len(last.Keys) && in.Index < start }) {
			fail(c.places[q], "Use GROUP BY columns.", "the key of a window's changes cannot be %s, which changes", k.Name)
		}
	}
	if slices.ContainsFunc(q.Key, func(k Output) bool { return k.Expr.Op == expr.Input && k.Expr.Index == start }) {
		return
	}
	name := bounds[0].Name
	for slices.ContainsFunc(q.Key, func(k Output) bool { return k.Name == name }) {
		name += "_"
	}
	q.Key = append(slices.Clip(q.Key), Output{name, expr.NewInput(start, bounds[0].Name, value.Timestamp)})
}

// refuseCycle takes queries that each read the one after.
func (c *compiler) refuseCycle(cycle []*Query) {
	at, names := 0, []string{cycle[0].Target.Name}
	for _, q := range slices.Backward(cycle) {
		at, names = max(at, c.places[q]), append(names, q.Target.Name)
	}
	fail(at, "Write the results to another stream.", "this query would feed its own input, in a cycle: %s", strings.Join(names, " -> "))
}
