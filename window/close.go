package window

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir/weir/internal/value"
)

const (
	allHashes = 1 << 32
	// maxPieces bounds the passes over a large window's keys.
	maxPieces = 32
)

// Never is what Due returns for a shard that holds nothing.
const Never = math.MaxInt64

func byEntry(a, b *pane) int {
	return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Last, b.Last))
}

// Due is the next window that has rows. Empty stretches of time are skipped.
func (w *Windows) Due() int64 {
	if len(w.entered) > 0 || w.fill.size() > 0 || w.cursor > 0 || w.spilled.current.Len() > 0 {
		return w.next
	}
	return max(min(w.earliest, w.spilled.earliest), w.next)
}

// Awaited is the end of the last window that has rows, or Unknown.
func (w *Windows) Awaited() int64 {
	if len(w.panes) == 0 && w.fill.size() == 0 && w.cursor == 0 && w.spilled.size() == 0 {
		return Unknown
	}
	return w.spec.End(w.latest)
}

func (w *Windows) sortWaiting() {
	if w.unsorted {
		slices.SortFunc(w.waiting, byEntry)
		w.unsorted = false
	}
}

// Horizon is the last window, up to through, that can close within about budget rows.
// It is never before the one that is due, however large that is.
func (w *Windows) Horizon(through int64, budget int) int64 {
	k := w.Due()
	if k >= through {
		return through
	}
	// How many rows a window has in the spills is not known until it is read.
	if w.spilled.current.Len() > 0 || w.spilled.earliest <= k {
		return k
	}
	through = min(through, w.spilled.earliest-1)
	w.sortWaiting()
	due, waiting := k, w.waiting
	width, last := int64(len(w.groups.live)), k-1 // an upper bound on each window's rows, until last
	if n := len(w.entered); n > 0 {
		last = w.entered[n-1].Last
	}
	if n := w.fill.size(); n > 0 {
		width, last = width+int64(n), max(last, w.fill.reach)
	}
	for room := int64(budget); k <= through; {
		if k > last {
			width = 0
		}
		for ; len(waiting) > 0 && waiting[0].First <= k; waiting = waiting[1:] {
			width, last = width+int64(len(waiting[0].cells)), max(last, waiting[0].reach)
		}
		until := int64(Never)
		if len(waiting) > 0 {
			until = waiting[0].First
		}
		if width > 0 {
			until = min(until, last+1)
			if fit := room / width; fit < until-k {
				return min(max(k+fit-1, due), through)
			}
			room -= width * (until - k)
		}
		k = until
	}
	return through
}

// Close returns the rows of the next window, or nil if that is after through. A window of more
// than piece rows comes in several parts, and the state can be saved between them.
// With EMIT CHANGES, it has only the rows that Changes has not given.
func (w *Windows) Close(through int64, piece int) *Rows {
	k := w.Due()
	if k > through {
		return nil
	}
	w.next, w.moved = k, true
	fits := w.recall(k)
	switch w.sortWaiting(); {
	case !fits:
		w.stream(k, piece)
	case w.spec.overlaps():
		w.slide(k, piece)
	default:
		w.tumble(k, piece)
	}
	if w.setBounds(k); !w.rows.Partial {
		w.spilled.closed(k)
		if w.next++; w.fill != nil {
			w.fill.closed(k)
		}
	}
	return &w.rows
}

func (w *Windows) setBounds(k int64) {
	bounds := w.rows.Columns[len(w.rows.Columns)-2:]
	for i, t := range [...]int64{w.spec.Start(k), w.spec.End(k)} {
		bounds[i].Reset(value.Timestamp, w.rows.Len)
		for row := range w.rows.Len {
			bounds[i].SetInt(row, t)
		}
	}
	w.rows.Window = k
}

// nextPiece moves the cursor over a range of hashes with about piece of a window's n keys.
func (w *Windows) nextPiece(n, piece int) (from, to uint64) {
	pieces := uint64(min(max(n+w.fill.size()-1, 0)/piece+1, maxPieces))
	from, to = w.cursor, min(w.cursor+(allHashes+pieces-1)/pieces, allHashes)
	w.cursor = to % allHashes
	w.rows.Partial = w.cursor > 0
	return from, to
}

func (w *Windows) takeWaiting() *pane {
	p := w.waiting[0]
	w.waiting[0], w.waiting, w.earliest = nil, w.waiting[1:], Never
	if len(w.waiting) > 0 {
		w.earliest = w.waiting[0].First
	}
	if w.fill != nil {
		w.fill.take(p)
	}
	return p
}

// lower fills the aggregate columns from cells, or from groups if windows overlap.
func (w *Windows) lower(which []int32, aggregates []value.Column) {
	if w.spec.overlaps() {
		w.rows.Failures = w.set.LowerGroups(which, aggregates, w.rows.Failures)
	} else {
		w.rows.Failures = w.set.LowerCells(which, aggregates, w.rows.Failures)
	}
}

// closingRows readies the rows of window k: first for w.chosen, and then for FILL's empty ones.
// It returns the aggregate columns, and the key columns with the empty rows' keys in place.
func (w *Windows) closingRows(k int64, empty []int32) (keys, aggregates []value.Column) {
	if w.spec.skipped(k) {
		w.chosen, empty = w.chosen[:0], nil
	}
	keys, aggregates = w.startRows(len(w.chosen) + len(empty))
	for i, e := range empty {
		value.ReadKey(w.fill.pane.key(e), keys, len(w.chosen)+i)
		if w.changes != nil {
			w.changes.before = append(w.changes.before, false)
		}
	}
	return keys, aggregates
}

// tumble closes a window that is a single pane, or with FILL perhaps none.
func (w *Windows) tumble(k int64, piece int) {
	p := &noPane
	if w.earliest <= k {
		p = w.waiting[0]
	}
	from, to := w.nextPiece(len(p.entries), piece)
	w.chosen = w.chosen[:0]
	for e := range p.entries {
		if hash := uint64(p.entries[e].hash); hash-from < to-from {
			w.chosen = append(w.chosen, int32(e))
		}
	}
	if c := w.changes; c != nil {
		c.before = c.before[:0]
		w.chosen = slices.DeleteFunc(w.chosen, func(e int32) bool {
			return !c.closing(p.key(e), p.entries[e].hash, k, p.marks[e]&occupied == 0)
		})
	}
	var empty []int32
	if w.fill != nil {
		empty = w.fill.choose(from, to, func(key []byte, hash uint32) bool { return p.find(key, hash) >= 0 })
	}
	keys, aggregates := w.closingRows(k, empty)
	for row, e := range w.chosen {
		value.ReadKey(p.key(e), keys, row)
		w.chosen[row] = p.cells[e]
	}
	for len(w.chosen) < w.rows.Len {
		w.chosen = append(w.chosen, w.fill.cell)
	}
	if w.lower(w.chosen, aggregates); !w.rows.Partial && p != &noPane {
		w.drop(w.takeWaiting())
	}
}

// noPane is only ever read.
var noPane pane

// slide brings in the panes that start with window k, and afterwards lets go of those that end with it.
func (w *Windows) slide(k int64, piece int) {
	for w.earliest <= k {
		p := w.takeWaiting()
		w.groups.enter(p, w.set)
		w.weigh(p)
		at := len(w.entered)
		for at > 0 && w.entered[at-1].Last > p.Last {
			at--
		}
		w.entered = slices.Insert(w.entered, at, p)
	}
	from, to := w.nextPiece(len(w.groups.live), piece)
	w.chosen = w.chosen[:0]
	for _, id := range w.groups.live {
		if hash := uint64(w.groups.all[id].hash); hash-from < to-from {
			w.chosen = append(w.chosen, id)
		}
	}
	if c := w.changes; c != nil {
		c.before = c.before[:0]
		w.chosen = slices.DeleteFunc(w.chosen, func(id int32) bool {
			return !c.closing(w.groups.all[id].keyBytes(), w.groups.all[id].hash, k, false)
		})
	}
	var empty []int32
	if w.fill != nil {
		empty = w.fill.choose(from, to, func(key []byte, _ uint32) bool {
			_, present := w.groups.byKey[string(key)]
			return present
		})
	}
	keys, aggregates := w.closingRows(k, empty)
	for row, id := range w.chosen {
		value.ReadKey(w.groups.all[id].keyBytes(), keys, row)
	}
	for len(w.chosen) < w.rows.Len {
		w.chosen = append(w.chosen, w.fill.group)
	}
	w.lower(w.chosen, aggregates)
	for !w.rows.Partial && len(w.entered) > 0 && w.entered[0].Last <= k {
		p := w.entered[0]
		w.entered[0], w.entered = nil, w.entered[1:]
		w.groups.leave(p, w.set)
		w.drop(p)
	}
}
