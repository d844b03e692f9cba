package window

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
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
	s.waiting.walk(nil, Range{math.MinInt64, beyond - 1}, take)
	s.findEarliest()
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
	var names []byte
	var groups [][]byte
	starts := Range{Never, math.MinInt64}
	for _, e := range c.changed {
		if changed := c.pane.windows[e].changed; len(changed) > 0 {
			starts = Range{min(starts.First, changed[0].First-w.spec.span()+1), max(starts.Last, changed[len(changed)-1].Last)}
			start := len(names)
			names = appendGroup(names, c.pane.key(e), c.pane.entries[e].hash)
			groups = append(groups, names[start:])
		}
	}
	slices.SortFunc(groups, bytes.Compare)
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
