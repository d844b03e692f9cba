package window

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
)

// streamed is a piece of a window that is read from a spill. Row i has cell i+1, and cell 0 is spare.
type streamed struct {
	set   *aggregator.Set
	cells []int32
	keys  []byte
	ends  []int
	bytes int

	// Of the group that is being read:
	group, part             []byte
	owed, occupied, emitted bool
}

// stream gives a piece of window k, which is too large for memory. It spills the rest of the window,
// and then reads through it in order of hashes, where each group's scraps lie together.
func (w *Windows) stream(k int64, piece int) {
	s := &w.spilled
	if len(w.entered) > 0 || w.earliest <= k || w.fill.size() > 0 {
		w.spillFill()
		if w.spillPanes(func(r Range) bool { return r.First <= k }); len(w.panes) == 0 {
			w.rebuild()
		}
	}
	if w.streamed == nil {
		w.streamed = &streamed{set: aggregator.NewSet(w.Calls)}
	}
	if w.changes != nil {
		w.changes.before = w.changes.before[:0]
	}
	if !w.spec.overlaps() && w.fill == nil {
		if w.readPiece(s.waiting, k, piece); !w.rows.Partial {
			s.findEarliest()
		}
	} else if w.rows.Partial = !s.enter(k, w.Cold.Room); !w.rows.Partial {
		w.readPiece(s.current, k, piece)
	}
	t := w.streamed
	keys, aggregates := w.startRows(len(t.cells))
	start := 0
	for row, end := range t.ends {
		value.ReadKey(t.keys[start:end], keys, row)
		start = end
	}
	w.rows.Failures = t.set.LowerCells(t.cells, aggregates, w.rows.Failures)
	t.set.Clear(t.cells)
	if t.cells, t.keys, t.ends, t.bytes = t.cells[:0], t.keys[:0], t.ends[:0], 0; !w.rows.Partial {
		w.streamed = nil
	}
}

// enter moves about room bytes of the panes that start by window k to current, and reports whether that was all.
func (s *spilledPanes) enter(k int64, room int) bool {
	if s.earliest <= k {
		s.waiting.walk(nil, Range{math.MinInt64, k}, func(c *scrapCursor) bool {
			s.current.add(c.Range, c.name, c.body)
			c.Remove()
			room -= len(c.name) + len(c.body) + 32
			return room > 0
		})
		s.current.Flush()
		s.findEarliest()
	}
	return s.earliest > k
}

// readPiece moves the cursor over about piece of window k's groups.
func (w *Windows) readPiece(from *scraps, k int64, piece int) {
	t, skipped := w.streamed, w.spec.skipped(k)
	c := from.seek(Range{k, k}, binary.BigEndian.AppendUint32(nil, uint32(w.cursor)))
	defer c.Close()
	w.cursor, w.rows.Partial = 0, false
	var hash uint32
	for more, read := c.next(k), 0; more; read++ {
		if read > 0 && c.hash != hash && (read >= piece || t.bytes >= w.Cold.Room) {
			w.cursor, w.rows.Partial = uint64(c.hash), true
			return
		}
		cell, start := int32(len(t.cells)+1), len(t.keys)
		hash, t.keys = c.hash, append(t.keys, c.key...)
		more = t.readGroup(c, k, cell)
		due := t.occupied || t.owed
		if changes := w.changes; changes != nil && due {
			if due = changes.closing(t.keys[start:], hash, k, !t.occupied); due && t.emitted {
				changes.before[len(changes.before)-1] = true
			}
		}
		if t.cells = append(t.cells, cell); due && !skipped {
			t.ends, t.bytes = append(t.ends, len(t.keys)), t.bytes+len(t.group)+t.set.Weight(cell)+64
			continue
		}
		t.set.Clear(t.cells[cell-1:])
		t.cells, t.keys = t.cells[:cell-1], t.keys[:start]
	}
}

// readGroup combines a group's scraps in a cell, and removes those that no window after k needs.
// It reports whether the cursor has come to another group.
func (t *streamed) readGroup(c *scrapCursor, k int64, cell int32) (more bool) {
	t.set.Number(int(cell) + 1)
	t.group, t.owed, t.occupied, t.emitted = append(t.group[:0], c.group...), false, false, false
	var count int64 // of part
	for more = true; more && bytes.Equal(c.group, t.group); more = c.next(k) {
		if c.until() <= k || c.kind == reachScrap && t.owed {
			c.Remove()
			t.bytes += 16
		}
		switch c.kind {
		case reachScrap:
			t.owed = true
		case emittedScrap:
			t.emitted = true
		case partialScrap:
			t.combine(cell, c.body)
		case valueScrap:
			if count > 0 && !bytes.Equal(c.detail, t.part) {
				mustBeSound(t.set.Tally(cell, t.part, count))
				count = 0
			}
			t.part, count = append(t.part[:0], c.detail...), count+c.count()
		}
	}
	if count > 0 {
		mustBeSound(t.set.Tally(cell, t.part, count))
	}
	return more
}

func (t *streamed) combine(cell int32, stored []byte) {
	if !t.occupied {
		_, err := t.set.Load(stored, cell)
		mustBeSound(err)
		t.occupied = true
		return
	}
	_, err := t.set.Load(stored, 0)
	mustBeSound(err)
	t.set.Merge(cell, 0)
	t.set.Clear(spareCell)
}

var spareCell = []int32{0}
