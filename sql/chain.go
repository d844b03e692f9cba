package sql

import (
	"slices"
	"strings"
)

// ChangesHint explains why changes cannot be aggregated.
const ChangesHint = "Each of its rows replaces an earlier one, so they would be counted twice. Changes can only be read as a TABLE, " +
	"which is not supported yet; aggregate the original stream."

// order links streams to their writers, refuses cycles, and puts writers before readers.
// Streams are linked by topic, since two can name the same one.
func (c *compiler) order() {
	for _, s := range c.Streams {
		for _, q := range c.Queries {
			if q.Target != nil && q.Target.Options.Topic == s.Options.Topic {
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
		for _, w := range q.Source.Writers {
			visit(w)
		}
		path, ordered = path[:len(path)-1], append(ordered, q)
	}
	for _, q := range c.Queries {
		visit(q)
	}
	c.Queries = ordered
	for _, q := range ordered {
		q.changes = q.Last() != nil && q.Last().Window == nil || q.Last() == nil && q.Source.Changes()
		if q.Last() != nil && q.Source.Changes() {
			fail(c.places[q], ChangesHint, "stream %s holds the changes of a running total, and cannot be aggregated", q.Source.Name)
		}
		if q.Last() != nil && q.Last().Window == nil {
			c.Warnings = append(c.Warnings, Warning{q, q.Name + ": it has no window, so it keeps a running total of every group for ever"})
		}
	}
}

// refuseCycle takes queries that each read the one after.
func (c *compiler) refuseCycle(cycle []*Query) {
	at, names := 0, []string{cycle[0].Target.Name}
	for _, q := range slices.Backward(cycle) {
		at, names = max(at, c.places[q]), append(names, q.Target.Name)
	}
	fail(at, "Write the results to another stream.", "this query would feed its own input, in a cycle: %s", strings.Join(names, " -> "))
}
