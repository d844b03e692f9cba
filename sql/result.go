package sql

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/expr"
)

// planning is what the compiler gathers about the query that it is planning.
type planning struct {
	outermost  *selectStatement
	sources    []*Source
	operations int
	with       []*view
	usedViews  []Object
	depth      int
	// viewUse is where the script names the view of the catalog that is being planned, or -1.
	viewUse  int
	needsEnd error
	// ranksTotals is where the rows of a running total are ordered, or 0.
	ranksTotals int
	once        bool
}

func (c *compiler) startQuery(s *selectStatement) { c.planning = planning{outermost: s, viewUse: -1} }

// plan finishes a statement's outermost SELECT.
func (c *compiler) plan(s *selectStatement, inserted bool) *Query {
	c.startQuery(s)
	r := c.subquery(s)
	limited := s.limit.kind != endToken && len(s.orderBy) == 0 && r.window == nil
	c.settle(r)
	q := &Query{Settings: c.defaults.settings, Limit: NoLimit, Once: c.once && r.changes(), NeedsEnd: c.needsEnd, views: c.usedViews}
	if q.Settings.AutoDelayFloor > q.Settings.AutoDelayCeiling {
		fail(s.at, "", "auto_delay_floor is above auto_delay_ceiling")
	}
	checkEmit(s, r)
	if limited {
		if q.Limit = s.rowLimit(); inserted {
			fail(s.limit.at, "Give FROM a time window, to limit each window's rows. Sessions and windows of ROWS can be its subquery.", "with no time window, LIMIT ends a query, and an INSERT INTO goes on")
		}
	}
	if inserted && c.ranksTotals > 0 {
		fail(min(c.ranksTotals, len(c.script)), "Give FROM a window. "+windowHint, "a running total can be ordered only when it is printed")
	}
	for _, o := range r.columns {
		if low, high, known := r.afterTime(o.Expr); known {
			q.times = append(q.times, namedTime{o.Name, low, high})
		}
	}
	r.leaveWindow()
	q.Input, q.Outputs, q.groupKey = *r.input(), r.columns, r.key
	for _, b := range bounds {
		if e := findOutput(r.hidden, word(b.Name, 0)); e != nil {
			q.bounds = append(q.bounds, Output{b.Name, e})
		}
	}
	if r.node.holdsRows() {
		if q.Sort = r.sort; r.sort == nil && !inserted {
			q.Sort = r.order
		}
		if inserted {
			q.Envelope = r.envelope
		}
	}
	q.Sources = slices.SortedStableFunc(slices.Values(c.sources), func(a, b *Source) int {
		return cmp.Or(cmp.Compare(a.Options.Topic, b.Options.Topic), cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name))
	})
	q.prune()
	q.separateDatabases()
	q.Key = q.keyColumns()
	return q
}

func checkEmit(s *selectStatement, r *relation) {
	last := r.node.Aggregation
	switch {
	case s.emit.is("FINAL") && r.changes():
		fail(s.emit.at, windowHint, "a running total is never final; give it a window")
	case !s.emit.is("CHANGES") || r.changes():
	case last != nil && !last.Window.timed():
		fail(s.emit.at, "Leave it out.", "a SESSION, or a window of ROWS, cannot EMIT CHANGES")
	case last != nil:
		changing := *last.Window
		changing.Changes, last.Window = true, &changing
	case r.window != nil:
		fail(s.emit.at, "Leave it out.", "only a window's own aggregates can EMIT CHANGES; these rows come when it closes")
	}
}

// keyColumns are the GROUP BY columns in the order written, under their output names if they have any.
func (q *Query) keyColumns() []Output {
	key := slices.Clone(q.groupKey)
	for i, k := range key {
		if o := slices.IndexFunc(q.Outputs, func(o Output) bool {
			return o.Expr.Op == expr.Input && k.Expr.Op == expr.Input && o.Expr.Index == k.Expr.Index
		}); o >= 0 {
			key[i].Name = q.Outputs[o].Name
		}
	}
	return key
}
