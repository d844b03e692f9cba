package window

import (
	"bytes"
	"slices"

	"github.com/weir/weir/internal/value"
)

// rankingMerge goes through the rows of the open window.
type rankingMerge struct {
	open bool
	// runs is a heap of what is left of each pane. The first row of the first is the next to give, and has counts.
	runs   [][]int32
	counts rankingCounts
}

// Release implements Timed.
func (r *Ranking) Release(watermark int64, piece int) *Rows {
	r.restore()
	for m := &r.merge; r.panes.closes(watermark); {
		if !m.open {
			r.openWindow()
		}
		k := r.panes.next
		r.startRows()
		for size := 0; len(m.runs) > 0 && r.rows.Len < max(piece, 1) && size < heldResultBytes; r.advance() {
			size += r.show(m.runs[0][0])
			for i, n := range m.counts {
				r.rows.Columns[i].Ints = append(r.rows.Columns[i].Ints, n)
			}
		}
		r.finishRows(k, true)
		r.given += int64(r.rows.Len)
		r.progress.moved = true
		if r.rows.Partial = len(m.runs) > 0; !r.rows.Partial {
			r.panes.close(k, r.leave)
			m.open, r.given = false, 0
			r.store.tidy()
		}
		if r.rows.Len > 0 {
			return &r.rows
		}
	}
	return nil
}

func (r *Ranking) openWindow() {
	m := &r.merge
	r.panes.open(r.enter)
	m.open, m.runs, m.counts = true, m.runs[:0], rankingCounts{1, 1, 1}
	for _, p := range r.panes.entered {
		if len(p.held.ids) > 0 {
			m.runs = append(m.runs, p.held.ids)
		}
	}
	if r.panes.skipped() {
		m.runs = m.runs[:0]
	}
	for at := len(m.runs)/2 - 1; at >= 0; at-- {
		r.sink(at)
	}
	for n := r.given; n > 0 && len(m.runs) > 0; n-- {
		r.advance()
	}
}

func (r *Ranking) enter(p *heldPane[rankingPane]) {
	held := &p.held
	if r.config.Limit < 0 {
		r.sort(held.ids)
		return
	}
	slices.SortFunc(held.groups, func(a, b rankingGroup) int { return bytes.Compare(r.row(a.head).key(), r.row(b.head).key()) })
	for i := range held.groups {
		held.ids = append(held.ids, r.prune(p, &held.groups[i])...)
	}
	held.keys.reset()
	held.groups = held.groups[:0]
}

func (r *Ranking) leave(p *heldPane[rankingPane]) {
	for _, id := range p.held.ids {
		r.store.drop(id)
	}
	p.held.ids = p.held.ids[:0]
}

// advance moves to the next row that is within the limit.
func (r *Ranking) advance() {
	m := &r.merge
	last := r.row(m.runs[0][0])
	sameKey := func(id int32) bool { return bytes.Equal(r.row(id).key(), last.key()) }
	if r.pass(1); len(m.runs) > 0 && sameKey(m.runs[0][0]) {
		m.counts.count(bytes.Equal(r.row(m.runs[0][0]).sort(), last.sort()))
		if r.config.Limit < 0 || m.counts[r.config.LimitBy] <= r.config.Limit {
			return
		}
		for len(m.runs) > 0 && sameKey(m.runs[0][0]) {
			n := 1
			for n < len(m.runs[0]) && sameKey(m.runs[0][n]) {
				n++
			}
			r.pass(n)
		}
	}
	m.counts = rankingCounts{1, 1, 1}
}

// pass takes n rows from the first run.
func (r *Ranking) pass(n int) {
	m := &r.merge
	if m.runs[0] = m.runs[0][n:]; len(m.runs[0]) == 0 {
		m.runs[0], m.runs = m.runs[len(m.runs)-1], m.runs[:len(m.runs)-1]
	}
	r.sink(0)
}

func (r *Ranking) sink(at int) {
	runs := r.merge.runs
	less := func(i, j int) bool { return r.compare(r.row(runs[i][0]), r.row(runs[j][0])) < 0 }
	for child := 2*at + 1; child < len(runs); at, child = child, 2*child+1 {
		if child+1 < len(runs) && less(child+1, child) {
			child++
		}
		if !less(child, at) {
			return
		}
		runs[at], runs[child] = runs[child], runs[at]
	}
}

func (r *Ranking) startRows() {
	r.rows.Len, r.rows.Times, r.rows.Partial, r.values = 0, r.rows.Times[:0], false, r.values[:0]
	for i := range rankingBounds {
		r.rows.Columns[i].Reset(value.Bigint, 0)
	}
}

// show adds a row to the results, and returns its size.
func (r *Ranking) show(id int32) int {
	row := r.row(id)
	if r.config.Spec == nil {
		r.rows.Times = append(r.rows.Times, row.time())
	}
	r.rows.Len, r.values = r.rows.Len+1, append(r.values, row.values())
	return len(row.bytes)
}

func (r *Ranking) finishRows(k int64, ranked bool) {
	columns, n := r.rows.Columns, r.rows.Len
	for i := range rankingBounds {
		columns[i].Reset(value.Bigint, n) // which keeps the numbers that are there
		fillHeld(columns[i].Null, !ranked)
	}
	if r.config.Spec != nil {
		setHeldWindow(&r.rows, columns[rankingBounds:], r.config.Spec, k)
	} else {
		for i := rankingBounds; i < rankingColumns; i++ {
			columns[i].Reset(value.Timestamp, n)
			fillHeld(columns[i].Null, true)
		}
	}
	gatherHeld(columns[rankingColumns:], r.config.Carried, r.values)
}

// Peek implements Timed. It shows each row once, in its first open window, and with no numbers.
func (r *Ranking) Peek(keys KeyFilter, limit int, visit func(*Rows)) {
	r.restore()
	peek := heldPeek{KeyFilter: keys, limit: limit}
	for p, k := range r.panes.all {
		size := 0
		flush := func() {
			if r.finishRows(k, false); r.rows.Len > 0 {
				visit(&r.rows)
			}
			r.startRows()
			size = 0
		}
		look := func(ids []int32) {
			for i := 0; i < len(ids) && !peek.spent(); i++ {
				if !peek.picks(r.row(ids[i]).key()) {
					continue
				}
				if size += r.show(ids[i]); r.rows.Len == heldPeekPiece || size >= heldResultBytes {
					flush()
				}
			}
		}
		r.startRows()
		look(p.held.ids)
		for i := 0; i < len(p.held.groups) && !peek.spent(); i++ {
			look(r.prune(p, &p.held.groups[i]))
		}
		if flush(); peek.spent() {
			return
		}
	}
}
