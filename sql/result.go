package sql

import "strconv"

// plan finishes a statement's outermost SELECT.
func (c *compiler) plan(s *selectStatement, inserted bool) *Query {
	r := c.selection(s)
	if r.window != nil && !r.window.Inherited {
		fail(r.windowAt, "Add an aggregate such as COUNT(*), or leave out OVER.", "a window with no aggregate is not supported yet")
	}
	q := &Query{Settings: c.defaults.settings, Source: r.source, Aggregations: r.aggregations, Filter: r.resolve(r.filter), Limit: NoLimit}
	for _, o := range r.columns {
		q.Outputs = append(q.Outputs, Output{o.Name, r.resolve(o.Expr)})
	}
	if q.Settings.AutoDelayFloor > q.Settings.AutoDelayCeiling {
		fail(s.at, "", "auto_delay_floor is above auto_delay_ceiling")
	}
	if last := q.Last(); last != nil {
		q.Key = last.keyColumns(q.Outputs)
		if s.emit.is("CHANGES") && last.Window != nil {
			last.Window.Changes = true
			if s.limit.kind != endToken {
				fail(s.limit.at, "Leave out one of the two.", "LIMIT picks each window's rows when it closes, and so cannot go with EMIT CHANGES")
			}
		}
		if s.emit.is("FINAL") && last.Window == nil {
			fail(s.emit.at, windowHint, "a running total is never final; give it a window")
		}
	}
	if s.limit.kind != endToken {
		var err error
		if q.Limit, err = strconv.ParseInt(s.limit.text, 10, 64); err != nil {
			fail(s.limit.at, "", "LIMIT takes a whole number of rows")
		}
		if inserted {
			unsupported(s.limit.at, "LIMIT in INSERT INTO")
		}
	}
	q.pruneSource()
	return q
}
