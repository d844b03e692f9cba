package pipeline

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// stepRows is about how many rows of several small windows one shard gives in a step.
const stepRows = 1024

// due is the stage's next window with rows.
func (s *stage) due() int64 {
	due := int64(window.Never)
	for _, w := range s.windows {
		due = min(due, w.Due())
	}
	return due
}

// after is the watermark of the stage's rows: it stays below any that are still to come.
func (s *stage) after(watermark int64) int64 {
	if due := s.due(); due != window.Never {
		return min(watermark, s.spec.End(due)-1)
	}
	return watermark
}

// Watermark is what the query can promise downstream, given its own.
func (p *Pipeline) Watermark(watermark int64) int64 {
	for _, s := range p.stages {
		watermark = s.after(watermark)
	}
	return watermark
}

// Waiting returns the ends of the first and last windows that wait to close, or Unknown for both.
func (p *Pipeline) Waiting() (first, last int64) {
	first, last = window.Finished, window.Unknown
	for _, s := range p.stages {
		if due := s.due(); due != window.Never {
			first = min(first, s.spec.End(due))
		}
		for _, w := range s.windows {
			last = max(last, w.Awaited())
		}
	}
	return min(first, last), last
}

// Step closes a bounded part of the windows that a watermark has reached, in order, and reports
// whether there were any. The state can be saved between steps.
func (p *Pipeline) Step(watermark int64) (bool, error) {
	chosen, through := -1, int64(0)
	p.reached = watermark
	for i, s := range p.stages { // the last that can move, so that rows do not pile up between stages
		if s.windows != nil {
			closed := s.spec.Closed(watermark)
			if watermark == window.Finished && s.spec.Fill > 0 {
				closed = s.endFill(p.lastWindow(i))
			}
			if s.due() <= closed {
				chosen, through = i, closed
			}
		}
		watermark = s.after(watermark)
	}
	if chosen < 0 {
		return false, nil
	}
	s := p.stages[chosen]
	for _, w := range s.windows {
		through = w.Horizon(through, min(stepRows, p.PieceRows))
	}
	if chosen < len(p.stages)-1 {
		return true, p.feedNext(s, p.stages[chosen+1], through)
	}
	piece := p.PieceRows
	if p.Printed {
		piece = math.MaxInt32 // sorting needs the whole window
	}
	p.each(p.Shards, p.lastStep, func(shard int) {
		r := p.results[shard]
		r.reset()
		for rows := s.windows[shard].Close(through, piece); rows != nil; rows = s.windows[shard].Close(through, piece) {
			if s.spec.Changes {
				r.aggregated(rows, p.Newest, s.changers[shard])
			} else {
				r.aggregated(rows, s.spec.End(rows.Window)-1, nil)
			}
			if rows.Partial {
				return
			}
		}
	})
	return true, p.gatherResults()
}

// feedNext closes a subquery's windows into the aggregation around it.
func (p *Pipeline) feedNext(s, next *stage, through int64) error {
	in := next.intake
	var letters []DeadLetter
	for _, w := range s.windows {
		for rows := w.Close(through, p.PieceRows); rows != nil; rows = w.Close(through, p.PieceRows) {
			columns := pointers(nil, rows.Columns)
			passed := in.begin(columns, rows.Len, everyRow(&in.placed, rows.Len), rows.Failures)
			if !next.placeResults(rows.Window, s.spec.End(rows.Window)-1, rows.Len) {
				passed = nil
			}
			in.finish(passed, p.Shards)
			for shard, some := range in.input.ByShard {
				next.operators[shard].Add(&in.input, some)
			}
			letters = failedRows(letters, p.query, s.plan, columns, &in.failed)
		}
	}
	return p.gatherLetters(letters)
}

func (p *Pipeline) gatherLetters(letters []DeadLetter) error {
	for i := range letters {
		if p.query.Settings.FailOnError {
			return &Stop{Letter: letters[i], Piece: -1}
		}
		p.Counts.FailedRows++
		p.Sink.DeadLetter(&letters[i])
	}
	return nil
}

type printedRow struct {
	prefix uint64 // the key's first bytes, which settle most comparisons
	from   *results
	i      int
}

// gatherResults merges the shards' rows into window order.
func (p *Pipeline) gatherResults() error {
	p.lastStep = 0
	for _, r := range p.results {
		if err := p.gatherLetters(r.letters); err != nil {
			return err
		}
		p.lastStep += 4 * len(r.rows) // a result costs several times what a record does
	}
	for {
		k := int64(window.Never)
		for _, r := range p.results {
			if r.taken < len(r.rows) {
				k = min(k, r.rows[r.taken].window)
			}
		}
		if k == window.Never {
			return nil
		}
		p.sorted = p.sorted[:0]
		for _, r := range p.results {
			for ; r.taken < len(r.rows) && r.rows[r.taken].window == k; r.taken++ {
				if p.Printed {
					p.sorted = append(p.sorted, printedRow{keyPrefix(r.sortKey(r.taken)), r, r.taken})
				} else {
					p.emit(r, r.taken)
				}
			}
		}
		p.emitSorted()
	}
}

func keyPrefix(key []byte) (prefix uint64) {
	for i, c := range key[:min(len(key), 8)] {
		prefix |= uint64(c) << (56 - 8*i)
	}
	return prefix
}

func (p *Pipeline) emitSorted() {
	slices.SortFunc(p.sorted, func(a, b printedRow) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return bytes.Compare(a.from.sortKey(a.i), b.from.sortKey(b.i))
	})
	for n, row := range p.sorted {
		if int64(n) == p.query.Limit {
			return
		}
		p.emit(row.from, row.i)
	}
}

// Satisfied reports whether a query with no window has given all the rows that its LIMIT allows.
func (p *Pipeline) Satisfied() bool {
	if p.query.Limit == sql.NoLimit {
		return false
	}
	last := p.query.Last()
	return (last == nil || last.Window == nil) && p.Counts.Rows >= p.query.Limit
}

func (p *Pipeline) emit(r *results, i int) {
	if !p.Satisfied() {
		p.Counts.Rows++
		p.Sink.Row(r.row(i))
	}
}
