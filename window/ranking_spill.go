package window

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

const (
	rankedSpill = 0
	// rankedRowBytes is a held row's memory besides its bytes, and rankedGroupBytes a group's besides its key.
	rankedRowBytes   = 56
	rankedGroupBytes = 64
)

// Bytes implements Spiller.
func (r *Ranking) Bytes() int {
	bytes := r.store.memory() + heldSize(r.shapes) + r.panes.memory() + r.grouped + heldSize(r.loaded)
	if r.config.Limit < 0 {
		bytes += 4 * r.store.size() // in their panes
	}
	for _, p := range r.panes.spare {
		bytes += heldSize(p.held.ids) + heldSize(p.held.groups) + p.held.keys.memory()
	}
	return bytes
}

// Expect implements Spiller. Add reads nothing.
func (r *Ranking) Expect(*Input, []int32) {}

// Shrink implements Spiller. The rows that came first go, and the rest are held anew.
func (r *Ranking) Shrink(target int) {
	r.restore()
	m := &r.merge
	if !m.open && m.started() {
		r.openWindow()
	}
	// Rows that the open window has passed are wanted only from the next.
	left := make([]bool, len(r.shapes))
	for _, run := range m.runs {
		for _, id := range run {
			left[id] = true
		}
	}
	each := (r.store.live + rankedRowBytes*r.store.size() + r.grouped) / max(r.store.size(), 1)
	surplus := r.store.size() - target/max(each, 1)
	old, shapes, next := r.store, r.shapes, r.panes.next
	r.store, r.shapes, r.panes, r.grouped = old.emptied(), nil, newHeldPanes[rankingPane](r.config.Spec), 0
	r.panes.next, r.ids, r.sorting, r.recalled = next, nil, nil, nil
	for at := range old.blocks {
		for _, id := range old.blocks[at].ids {
			if id == noHeld {
				continue
			}
			row := rankingRow{old.row(id), shapes[id]}
			windows := r.windowsOf(row)
			if windows.First = max(windows.First, next); m.open && windows.First == next && !left[id] {
				windows.First++
			}
			switch surplus--; {
			case windows.Empty():
			case surplus >= 0:
				r.spill(row, windows)
			default:
				r.hold(row, windows)
			}
		}
		old.blocks[at] = heldBlock{}
	}
	r.spilled.flush()
	m.open, m.runs, m.passed, r.progress.moved = false, nil, 0, true
}

func (r *Ranking) windowsOf(row rankingRow) Range {
	if r.config.Spec == nil {
		return Range{}
	}
	return (&reader{rest: row.bytes}).heldRange()
}

// hold copies a row into memory, for some windows.
func (r *Ranking) hold(row rankingRow, windows Range) {
	stored := r.store.begin()
	start := len(stored)
	stored, shape := appendRankingRow(r.appendWhen(stored, windows, row.time()), start, row.key(), row.order(), len(row.sort()))
	id := r.store.add(append(stored, row.values()...))
	setHeld(&r.shapes, id, shape)
	p := r.panes.pane(windows)
	r.keep(p, r.group(p, row.key(), xxhash.Sum64(row.key())), id)
}

// spill writes a row under a key that sorts by its next window, and then as compare does.
func (r *Ranking) spill(row rankingRow, windows Range) {
	key := append(appendEnded(appendRising(r.order[:0], windows.First), row.key()), row.order()...)
	at, values, columns := len(key), row.values(), [...]*value.Column{&r.scratch[0]}
	for _, t := range r.config.Carried {
		columns[0].Reset(t, 1)
		values = columns[0].TakeStored(values, 0)
		key = appendRankingOrder(key, []SortKey{{}}, columns[:], 0)
	}
	var room [5 * binary.MaxVarintLen64]byte
	stored := binary.AppendVarint(room[:0], windows.Last)
	for _, size := range [...]int{len(row.sort()), len(row.order()), len(key) - at, len(row.values())} {
		stored = binary.AppendVarint(stored, int64(size))
	}
	if key = append(key, row.values()...); r.config.Spec == nil {
		key = appendRising(key, row.time())
	}
	r.order = key
	r.spilled.Add(key, stored)
}

// unspill undoes spill. The row lasts until recalled is emptied.
func (r *Ranking) unspill(c *state.Cursor) (rankingRow, Range) {
	from, sizes := reader{rest: c.Key()}, reader{rest: c.Value()}
	windows, time := Range{from.rising(), sizes.int()}, int64(0)
	r.order = from.appendEndedText(r.order[:0])
	sortSize, order := int(sizes.int()), from.next(sizes.int())
	from.next(sizes.int())
	values := from.next(sizes.int())
	if r.config.Spec == nil {
		time = from.rising()
	}
	from.endRecalled()
	start := len(r.recalled)
	stored, shape := appendRankingRow(r.appendWhen(r.recalled, windows, time), start, r.order, order, sortSize)
	r.recalled = append(stored, values...)
	return rankingRow{r.recalled[start:], shape}, windows
}

func (r *reader) next(size int64) (b []byte) {
	if r.bad = r.bad || size < 0 || size > int64(len(r.rest)); !r.bad {
		b, r.rest = r.rest[:size], r.rest[size:]
	}
	return b
}

// appendEndedText undoes appendEnded.
func (r *reader) appendEndedText(dst []byte) []byte {
	for {
		dst = append(dst, r.next(int64(bytes.IndexByte(r.rest, 0)))...)
		if r.byte(); r.byte() == 0 {
			return dst
		}
		dst = append(dst, 0)
	}
}

// recall brings the first spilled rows back, so that small windows do not each cost a read.
func (r *Ranking) recall() {
	c, size := r.spilled.Seek(nil, nil), 0
	defer c.Close()
	for ; size <= r.room.batch() && c.Next(); c.Remove() {
		r.recalled = r.recalled[:0]
		r.hold(r.unspill(c))
		size += rankedRowBytes + len(r.recalled)
	}
}

// spilledRun is the spilled rows of the open window, for the length of a call.
type spilledRun struct {
	cursor *state.Cursor
	// first is the next, and has no bytes if there is none.
	first   rankingRow
	windows Range
	read    int
}

func (r *Ranking) openSpilled(k int64) (run spilledRun) {
	if r.recalled = r.recalled[:0]; r.spilled.earliest() == k {
		run.cursor = r.spilled.Seek(nil, appendRising(nil, k+1))
		r.readSpilled(&run)
	}
	return run
}

func (r *Ranking) readSpilled(run *spilledRun) {
	if run.first.bytes = nil; run.cursor.Next() {
		run.first, run.windows = r.unspill(run.cursor)
	}
}

// passSpilled takes the first row out of the spill. If it has more windows, it waits for them in memory.
func (r *Ranking) passSpilled(run *spilledRun) {
	run.cursor.Remove()
	if run.windows.First++; !run.windows.Empty() {
		r.hold(run.first, run.windows)
	}
	run.read += rankedRowBytes + len(run.first.bytes)
	r.readSpilled(run)
}
