package pipeline

import (
	"slices"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// stepRows is about how many rows of several small windows one shard gives in a step.
const stepRows = 1024

// movable reports whether the step's watermark lets it do anything, and the least that would.
func (p *Pipeline) movable(s *step) (due int64, ok bool) {
	due = window.Never
	if k := s.nextWindow(); s.windows != nil {
		if s.closed = s.spec.Closed(s.reached); s.reached == window.Finished && s.spec.Fill > 0 {
			s.closed, k = s.endFill(p.lastWindow(s)), s.nextWindow()
		}
		if k <= s.closed {
			return s.spec.End(k), true
		}
	}
	for _, t := range s.timed {
		due = min(due, t.Due())
		ok = ok || t.Due() <= s.reached && (t.Due() != window.Never || t.Awaited() == window.Finished)
	}
	return due, ok || s != p.final && s.reached == window.Finished && slices.ContainsFunc(s.totals, (*window.Totals).Changed)
}

// Step gives a bounded part of the rows that a watermark lets go, oldest first, and reports
// whether there were any. The state can be saved between steps.
func (p *Pipeline) Step(watermark int64) (bool, error) {
	var chosen *step
	least, promise := int64(window.Never), p.Watermark(watermark)
	for _, s := range p.steps {
		before := s.promise
		// The one that is furthest behind, and of equals the last, so that rows do not pile up between steps.
		if due, ok := p.movable(s); ok && due <= least {
			chosen, least = s, due
		} else if !ok && s.windows != nil && min(s.reached, s.hold(false)) != before {
			return true, nil // it has given up its empty windows, which may let others move
		}
	}
	if chosen == nil {
		p.tendTables(promise)
		return false, nil
	}
	// Printed rows are sorted, which needs all those of a window at once. Memory comes first.
	most, whole := p.piece(), p.Printed && chosen.outlets[0].port == nil && !chosen.spilled()
	if whole {
		most = p.sortedPiece(chosen)
	}
	next := p.releaser(chosen, most)
	if outlet := chosen.outlets[0]; outlet.port != nil {
		for shard := range p.Shards {
			for given, rows := 0, next(shard); rows != nil; rows = next(shard) {
				p.carry(chosen, outlet, rows, nil)
				if given += rows.Len; rows.Partial || given >= most {
					break
				}
			}
		}
		return true, p.gatherFailures(chosen)
	}
	p.each(p.Shards, p.lastStep, func(shard int) {
		outlet := chosen.outlets[shard]
		outlet.results.reset()
		var changer window.Changer
		if chosen.changers != nil {
			changer = chosen.changers[shard]
		}
		for rows := next(shard); rows != nil; rows = next(shard) {
			if p.carry(chosen, outlet, rows, changer); len(outlet.results.rows) >= most || rows.Partial && (!whole || chosen.windows != nil) {
				return
			}
		}
	})
	return true, p.gatherResults(chosen)
}

// releaser returns what gives a shard's next rows, up to a point that all shards share.
func (p *Pipeline) releaser(s *step, most int) func(shard int) *window.Rows {
	budget, piece := min(stepRows, p.piece()), p.piece()
	if s.windows != nil {
		piece = most // in one pass
	}
	switch {
	case s.windows != nil:
		through := s.closed
		for _, w := range s.windows {
			through = w.Horizon(through, budget)
		}
		return func(shard int) *window.Rows { return s.windows[shard].Close(through, piece) }
	case s.totals != nil:
		return func(shard int) *window.Rows { return s.totals[shard].Changes(piece) }
	}
	through := s.reached
	for _, t := range s.timed {
		through = min(through, t.Horizon(through, budget))
	}
	return func(shard int) *window.Rows { return s.timed[shard].Release(through, piece) }
}

// carry takes some of a step's rows along a flow. Each is one whole, as a record is.
func (p *Pipeline) carry(s *step, f *flow, rows *window.Rows, changer window.Changer) {
	b := &f.first
	b.columns, b.n, b.window, b.rows = pointers(b.columns[:0], rows.Columns), rows.Len, rows.Window, everyRow(&f.all, rows.Len)
	switch {
	case s.timed != nil:
		b.times = rows.Times
	case s.changers != nil:
		f.times = repeated(f.times, p.Newest, b.n)
		b.times = f.times
	default:
		f.times = repeated(f.times, s.spec.End(rows.Window)-1, b.n)
		b.times = f.times
	}
	f.taken += b.n
	f.failed.reset(b.n)
	for _, failure := range rows.Failures {
		f.failed.add(failure.Row, failure.Err)
	}
	b.rows = f.failed.spare(b, b.rows, &f.sound)
	if last := f.pass(b, &f.failed); f.port != nil {
		f.port.take(last, nil, &f.failed)
		f.port.deal(&f.failed, p.Shards)
		for shard := range p.Shards {
			f.port.add(shard)
		}
	} else {
		earlier := len(f.results.rows)
		if f.results.take(last, nil, &f.failed, changer); f.failed.count > 0 && changer == nil {
			kept := slices.DeleteFunc(f.results.rows[earlier:], func(e encoded) bool { return f.failed.has(e.origin) })
			f.results.rows = f.results.rows[:earlier+len(kept)]
		}
		if s.node.Op == sql.Ranking && s.node.Inputs[0].Window == nil { // it has put them in an order of its own
			for i := earlier; i < len(f.results.rows); i++ {
				f.results.rows[i].turn = 0
			}
		}
	}
	f.letters = failedRows(f.letters, p.query, s.node, b.columns, &f.failed)
}

// tendTables lets tables take back their hot keys, and drop what no row that is still to come can look up.
func (p *Pipeline) tendTables(promise int64) {
	for _, s := range p.steps {
		if s.table == nil {
			continue
		}
		if s.table.Warm(); promise != window.Unknown && promise != window.Finished {
			s.table.Forget(promise + s.node.Low)
		}
	}
}
