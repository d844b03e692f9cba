package window

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weir/weir/internal/value"
)

// rankingMerge goes through the rows of the open window.
type rankingMerge struct {
	open bool
	// runs is a heap of what is left of each pane, and passed counts the rows that have left it.
	runs   [][]int32
	passed int64
	// counts, key and sort are those of the last row, whether or not it was within the limit.
	counts    rankingCounts
	key, sort []byte
}

func (m *rankingMerge) started() bool { return m.counts[RowNumber] > 0 }

func (m *rankingMerge) store(dst []byte) []byte {
	if dst = binary.AppendVarint(dst, m.passed); !m.started() {
		return dst
	}
	for _, n := range m.counts {
		dst = binary.AppendVarint(dst, n)
	}
	return appendSized(appendSized(dst, m.key), m.sort)
}

func (m *rankingMerge) load(from *reader) {
	if m.passed = readCount(from); m.passed > 0 || len(from.rest) > 0 {
		m.counts = rankingCounts{readCount(from), readCount(from), readCount(from)}
		m.key, m.sort = bytes.Clone(readSized(from)), bytes.Clone(readSized(from))
	}
}

// Release implements Timed.
func (r *Ranking) Release(watermark int64, piece int) *Rows {
	for m := &r.merge; r.Due() <= watermark && !r.empty(); {
		resumed := m.started()
		if !m.open {
			r.openWindow()
		}
		k := r.panes.next
		r.startRows()
		r.rows.Partial = r.rank(k, max(piece, 1))
		r.finishRows(k, true)
		if r.progress.moved = true; !r.rows.Partial {
			r.panes.close(k, r.leave)
			m.open, m.runs, m.passed, m.counts = false, m.runs[:0], 0, rankingCounts{}
			r.store.tidy()
		}
		if r.rows.Len > 0 || r.rows.Partial || resumed {
			return &r.rows
		}
	}
	return nil
}

// rank shows the next rows of the open window that are within the limit, and reports whether it has more.
func (r *Ranking) rank(k int64, piece int) (more bool) {
	m, c, spilled := &r.merge, &r.config, r.openSpilled(k)
	if spilled.cursor != nil {
		defer spilled.cursor.Close()
	}
	key, sort, size, skipped := m.key, m.sort, 0, r.panes.skipped()
	for {
		row, held := spilled.first, false
		if len(m.runs) > 0 {
			if first := r.row(m.runs[0][0]); row.bytes == nil || r.compare(first, row) <= 0 {
				row, held = first, true
			}
		}
		if more = row.bytes != nil; !more {
			break
		}
		counts := m.counts
		if m.started() && bytes.Equal(row.key(), key) {
			counts.count(bytes.Equal(row.sort(), sort))
		} else {
			counts = rankingCounts{1, 1, 1}
		}
		within := !skipped && (c.Limit < 0 || counts[c.LimitBy] <= c.Limit)
		if within && (r.rows.Len == piece || size >= heldResultBytes) || spilled.read > r.room.cold.Room {
			break
		}
		if m.counts, key, sort = counts, row.key(), row.sort(); within {
			size += r.show(row)
			for i, n := range counts {
				r.rows.Columns[i].Ints = append(r.rows.Columns[i].Ints, n)
			}
		}
		if !held {
			r.passSpilled(&spilled)
			continue
		}
		n := 1
		for run := m.runs[0]; !within && n < len(run) && bytes.Equal(r.row(run[n]).key(), key); {
			n++
		}
		r.pass(n)
		m.passed += int64(n)
	}
	m.key, m.sort = append(m.key[:0], key...), append(m.sort[:0], sort...)
	return more
}

func (r *Ranking) openWindow() {
	m, k := &r.merge, r.window()
	if !m.started() && r.spilled.earliest() == k {
		r.recall()
	}
	if r.panes.next = k; !r.panes.empty() && r.panes.window() == k {
		r.panes.open(r.enter)
	}
	m.open, m.runs = true, m.runs[:0]
	for _, p := range r.panes.entered {
		if len(p.held.ids) > 0 && !r.panes.skipped() {
			m.runs = append(m.runs, p.held.ids)
		}
	}
	for at := len(m.runs)/2 - 1; at >= 0; at-- {
		r.sink(at)
	}
	for n := m.passed; n > 0 && len(m.runs) > 0; n-- {
		r.pass(1)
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
	p.held.ids, p.held.grouped, r.grouped = p.held.ids[:0], 0, r.grouped-p.held.grouped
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
func (r *Ranking) show(row rankingRow) int {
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
	peek, window, size := heldPeek{KeyFilter: keys, limit: limit}, int64(0), 0
	flush := func() {
		if r.finishRows(window, false); r.rows.Len > 0 {
			visit(&r.rows)
		}
		r.startRows()
		size = 0
	}
	look := func(row rankingRow, k int64) (shown bool) {
		if !peek.picks(row.key()) {
			return false
		}
		if k != window || r.rows.Len == heldPeekPiece || size >= heldResultBytes {
			flush()
		}
		window, size = k, size+r.show(row)
		return true
	}
	c := r.spilled.Seek(nil, nil)
	defer c.Close()
	left := c.Next()
	lookSpilled := func(through int64) {
		for ; left && !peek.spent() && leadingRising(c.Key(), nil) <= through; left = c.Next() {
			before := len(r.recalled)
			if row, windows := r.unspill(c); !look(row, windows.First) {
				r.recalled = r.recalled[:before]
			}
		}
	}
	r.startRows()
	for p, k := range r.panes.all {
		lookAt := func(ids []int32) {
			for i := 0; i < len(ids) && !peek.spent(); i++ {
				look(r.row(ids[i]), k)
			}
		}
		lookSpilled(k)
		lookAt(p.held.ids)
		for i := 0; i < len(p.held.groups) && !peek.spent(); i++ {
			lookAt(r.prune(p, &p.held.groups[i]))
		}
		if peek.spent() {
			break
		}
	}
	lookSpilled(Never)
	flush()
	r.recalled = nil
}
