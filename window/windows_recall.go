package window

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/state"
)

// recall brings what window k has in the spills back to memory, and reports whether that was small
// enough. It brings the next windows too while there is room, so that small ones share a read.
func (w *Windows) recall(k int64) bool {
	s := &w.spilled
	if s.current.Len() == 0 && s.earliest > k {
		return true
	}
	// The current panes come back only if well within the room, or they might come and go with each window.
	room := w.Cold.Room
	if w.cursor > 0 || s.current.Len() > room/128 || s.current.beyond(room/2) != Never {
		return false
	}
	beyond := s.earliest
	if beyond <= k {
		if beyond = s.waiting.beyond(room); beyond <= k {
			return false
		}
	}
	var pile scrapPile
	take := func(c *scrapCursor) bool {
		pile.add(&c.scrap)
		c.Remove()
		return true
	}
	s.current.walk(nil, everyWindow, take)
	if s.earliest < beyond {
		s.waiting.walk(nil, Range{math.MinInt64, beyond - 1}, take)
		s.earliest = beyond
	}
	w.absorb(&pile)
	return true
}

// beyond is the First of the first scrap that would not fit in some memory, or Never.
func (s *scraps) beyond(room int) int64 {
	first, at := int64(Never), everyWindow
	s.walk(nil, everyWindow, func(c *scrapCursor) bool {
		if s.timed && c.Range != at {
			at, room = c.Range, room-paneBytes
		}
		if room -= c.weight(); room < 0 {
			first = c.First
		}
		return room >= 0
	})
	return first
}

// recallChanged brings back what the changed rows are made of, and whether those before them went out.
func (w *Windows) recallChanged() {
	c, s := w.changes, &w.spilled
	if s.size() == 0 || c.pending == 0 {
		return
	}
	groups, starts := w.spilledChanges()
	if len(groups) == 0 {
		return
	}
	var pile scrapPile
	take := func(at *scrapCursor) bool {
		if at.kind != reachScrap && c.pane.windows[c.pane.find(at.key, at.hash)].changed.meets(at.Range) {
			pile.add(&at.scrap)
			at.Remove()
		}
		return true
	}
	s.current.walk(groups, starts, take)
	s.waiting.walk(groups, starts, take)
	s.findEarliest()
	w.absorb(&pile)
}

// spilledChanges takes from the index the groups that have scraps in their changed windows. It
// returns them in order, and the range in which those scraps start.
func (w *Windows) spilledChanges() (groups [][]byte, starts Range) {
	p, hashes := &w.changes.pane, make([]uint32, 0, len(w.changes.changed))
	for _, e := range w.changes.changed {
		hashes = append(hashes, p.entries[e].hash)
	}
	slices.Sort(hashes)
	starts = Range{Never, math.MinInt64}
	var c scrap
	w.spilled.index.Find(slices.Compact(hashes), func(_ int, key, _ []byte) state.Verdict {
		if !c.setName(key) || len(c.detail) != rangeBytes {
			mustBeSound(fmt.Errorf("the key %x", key))
		}
		r := readRange(c.detail)
		if e := p.find(c.key, c.hash); e < 0 || !p.windows[e].changed.meets(r) {
			return state.Keep
		}
		groups, starts = append(groups, bytes.Clone(c.group)), Range{min(starts.First, r.First), max(starts.Last, r.First)}
		return state.Remove
	})
	slices.SortFunc(groups, bytes.Compare)
	return groups, starts
}

// absorb adds scraps to what is in memory. None can be of a pane that has entered.
func (w *Windows) absorb(pile *scrapPile) {
	var c scrap
	// Keys in the order of their hashes would crowd a growing table, so they first take their places in another.
	width := bits.Len(uint(len(pile.items)))
	for i := range uint64(1) << width {
		if at := int(bits.Reverse64(i) >> (64 - width)); at < len(pile.items) {
			if pile.read(&c, at); c.kind != valueScrap {
				w.place(&c)
			}
		}
	}
	spare := w.set.Extend(nil)
	for i := range pile.items {
		if pile.read(&c, i); c.kind == reachScrap || c.kind == emittedScrap {
			continue
		}
		p := w.panes[c.Range]
		cell := p.cells[p.find(c.key, c.hash)]
		if c.kind == valueScrap {
			mustBeSound(w.set.Restore(cell, c.detail, c.count()))
			continue
		}
		_, err := w.set.Load(c.body, spare[0])
		mustBeSound(err)
		w.set.Merge(cell, spare[0])
		w.set.Clear(spare)
	}
	w.set.Release(spare)
}

// place gives a scrap's key its entry and its notes.
func (w *Windows) place(c *scrap) {
	switch {
	case c.kind == emittedScrap:
		if w.changes != nil {
			e := w.changes.entry(c.key, c.hash)
			w.changes.pane.windows[e].emitted.add(c.Range)
			w.changes.rewrite(e)
		}
		return
	case c.kind == reachScrap && c.First <= w.next:
		w.fill.owe(c.key, c.hash, c.until())
		w.latest = max(w.latest, c.until())
		return
	}
	p := w.changing(c.Range)
	known := len(p.cells)
	e, _ := w.cell(p, c.key, c.hash)
	if w.layout.extend(&p.notes, e); len(p.cells) > known || p.log.touch(e) {
		w.unsaved++
	}
	if c.kind == reachScrap {
		p.stamps[e] = max(p.stamps[e], c.until())
		w.reaches(p, c.until())
	} else if w.layout.marked {
		p.marks[e] |= occupied
	}
	w.weigh(p)
}
