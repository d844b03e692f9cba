package window

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// Inspectable is an operator whose groups can be looked at while it runs.
type Inspectable interface {
	// Partials counts the partial results that it holds.
	Partials() int
	// Keys visits each key, perhaps several times, with an open window in which it has a row. That is
	// the first such window at least once, and the windows never go back. If only is not nil, it visits just those keys.
	Keys(only [][]byte, visit func(k int64, key []byte) bool)
	// Excerpt copies what some keys have in the windows up to through. It gives up, returning nil,
	// once it has used up a budget of partial results.
	Excerpt(keys [][]byte, through int64, budget *int) Excerpt
	// Layout shows how a key is held.
	Layout(key []byte) Layout
}

// Excerpt is a copy of some groups, which another goroutine can work on.
type Excerpt interface {
	// Due is the next window with rows, or Never.
	Due() int64
	// Next returns that window's rows as they would be if nothing more came.
	Next() *Rows
}

// Layout is one key's state.
type Layout struct {
	Panes []PaneLayout
	// Values has a column for each aggregate, and a row for each pane.
	Values []value.Column
	Trees  []aggregator.Tree
}

// maxLaidOut is the most partial results that are read from spills to show one key's layout.
const maxLaidOut = 1 << 18

// PaneLayout is a pane's stretch of time, which is Unknown for a running total.
type PaneLayout struct {
	Start, End int64
	Entered    bool
}

func (b *base) hashOf(key []byte) uint32 { return b.tableHash(xxhash.Sum64(key)) }

// entriesOf visits a pane's entries, or if only is not nil those with these keys.
func (b *base) entriesOf(p *pane, only [][]byte) func(yield func(int32) bool) {
	if only == nil {
		return p.all
	}
	return func(yield func(int32) bool) {
		for _, key := range only {
			if e := p.find(key, b.hashOf(key)); e >= 0 && !yield(e) {
				return
			}
		}
	}
}

// copyKeys gives to, a pane of the operator into, some of the entries of one of b's panes.
func (b *base) copyKeys(from *pane, keys [][]byte, into *base, to func() *pane) (copied int) {
	for e := range b.entriesOf(from, keys) {
		p := to()
		_, cell := into.cell(p, from.key(e), from.entries[e].hash)
		if into.layout.marked {
			into.layout.copy(&p.notes, &from.notes, e)
		}
		copied += 1 + into.copyCell(cell, b.set, from.cells[e])/64
	}
	return copied
}

func (b *base) lowered(cells []int32) []value.Column {
	columns := make([]value.Column, len(b.Calls))
	b.set.LowerCells(cells, columns, nil)
	return columns
}

// Partials implements Inspectable. It counts each spilled scrap.
func (w *Windows) Partials() (n int) {
	for _, p := range w.panes {
		n += p.size()
	}
	return n + w.spilled.size()
}

func (w *Windows) panesInOrder() []*pane {
	w.sortWaiting()
	return slices.Concat(w.entered, w.waiting)
}

// groupsOf is what picks the scraps of some keys, or of all if keys is nil.
func (w *Windows) groupsOf(keys [][]byte) [][]byte {
	groups := slices.Clone(keys)
	for i, key := range keys {
		groups[i] = appendGroup(nil, key, w.hashOf(key))
	}
	slices.SortFunc(groups, bytes.Compare)
	return groups
}

// Keys implements Inspectable.
func (w *Windows) Keys(only [][]byte, visit func(k int64, key []byte) bool) {
	panes, more := w.panesInOrder(), true
	visitPane := func(p *pane, k int64) {
		for e := range w.entriesOf(p, only) {
			if more = more && visit(k, p.key(e)); !more {
				return
			}
		}
	}
	visitPanes := func(through int64) {
		for ; more && len(panes) > 0 && panes[0].First <= through; panes = panes[1:] {
			visitPane(panes[0], max(panes[0].First, w.next))
		}
	}
	if w.fill != nil {
		visitPane(&w.fill.pane, w.next)
	}
	for _, s := range [...]*scraps{w.spilled.current, w.spilled.waiting} {
		s.walk(w.groupsOf(only), everyWindow, func(c *scrapCursor) bool {
			k := max(c.First, w.next)
			visitPanes(k)
			more = more && visit(k, c.key)
			return more
		})
	}
	visitPanes(Never)
}

// Excerpt implements Inspectable.
func (w *Windows) Excerpt(keys [][]byte, through int64, budget *int) Excerpt {
	config, spec := w.Config, w.spec
	config.Cold, spec.Changes = nil, false
	c := NewWindows(config, spec)
	c.next, c.cursor = w.next, w.cursor
	for _, p := range w.panesInOrder() {
		if p.First > through {
			break
		}
		*budget -= len(keys)/8 + w.copyKeys(p, keys, &c.base, func() *pane {
			to := c.pane(p.Range)
			c.reaches(to, p.reach)
			return to
		})
		if *budget < 0 {
			return nil
		}
	}
	if f := w.fill; f != nil {
		f.copyKeys(&f.pane, keys, &c.fill.base, func() *pane { return &c.fill.pane })
		c.fill.reach = f.reach
	}
	var pile scrapPile
	for _, s := range [...]*scraps{w.spilled.current, w.spilled.waiting} {
		s.walk(w.groupsOf(keys), Range{math.MinInt64, through}, func(at *scrapCursor) bool {
			pile.add(&at.scrap)
			*budget -= 1 + len(at.body)/64
			return *budget >= 0
		})
	}
	if *budget < 0 {
		return nil
	}
	c.absorb(&pile)
	return windowsExcerpt{c}
}

type windowsExcerpt struct{ *Windows }

func (x windowsExcerpt) Next() *Rows { return x.Close(x.Due(), allHashes/4) }

// Layout implements Inspectable. Until a window with the key has closed it has no trees, so they are shown as they will be then.
func (w *Windows) Layout(key []byte) (l Layout) {
	if w.spilled.size() > 0 {
		if c, ok := w.Excerpt([][]byte{key}, Never, new(maxLaidOut)).(windowsExcerpt); ok {
			return c.Layout(key)
		}
		return l
	}
	panes := w.panesInOrder()
	slices.SortStableFunc(panes, func(a, b *pane) int { return cmp.Compare(a.Last, b.Last) })
	var cells []int32
	for _, p := range panes {
		if e := p.find(key, w.hashOf(key)); e >= 0 {
			start, end := w.spec.stretch(p.Range)
			cells, l.Panes = append(cells, p.cells[e]), append(l.Panes, PaneLayout{start, end, p.First < w.next && w.spec.overlaps()})
		}
	}
	l.Values = w.lowered(cells)
	if id, entered := w.groups.byKey[string(key)]; entered {
		l.Trees = w.set.Trees(id)
	} else if w.spec.overlaps() && len(cells) > 0 {
		c := w.Excerpt([][]byte{key}, Never, new(Never>>33)).(windowsExcerpt)
		c.sortWaiting()
		for k := c.Due(); c.earliest <= k; {
			c.groups.enter(c.takeWaiting(), c.set)
		}
		if id, entered := c.groups.byKey[string(key)]; entered {
			l.Trees = c.set.Trees(id)
		}
	}
	return l
}

// stretch is the times whose rows go to a pane. For a pane of rows that missed some windows, it is their whole slide.
func (s Spec) stretch(r Range) (start, end int64) {
	if !s.overlaps() {
		return s.Start(r.Last), s.End(r.Last)
	}
	if start, end = max(s.Start(r.Last), s.End(r.First-1)), min(s.Start(r.Last+1), s.End(r.First)); start < end {
		return start, end
	}
	return s.Start(r.Last), s.Start(r.Last + 1)
}

// Partials implements Inspectable.
func (t *Totals) Partials() int { return t.pane.size() + t.spilled.size() }

// Keys implements Inspectable.
func (t *Totals) Keys(only [][]byte, visit func(k int64, key []byte) bool) {
	for e := range t.entriesOf(&t.pane, only) {
		if !visit(0, t.pane.key(e)) {
			return
		}
	}
	if only == nil {
		t.spilled.scan(func(key, _ []byte) bool { return visit(0, key[4:]) })
		return
	}
	more := true
	t.findSpilled(only, func(key, _ []byte) { more = more && visit(0, key[4:]) })
}

// findSpilled visits the entries of the spills that some keys have.
func (t *Totals) findSpilled(keys [][]byte, visit func(key, stored []byte)) {
	var hashes []uint32
	wanted := map[string]bool{}
	for _, key := range keys {
		hashes, wanted[string(key)] = append(hashes, spillHash(t.hashOf(key))), true
	}
	slices.Sort(hashes)
	t.spilled.find(slices.Compact(hashes), state.Keep, func(key, stored []byte) {
		if wanted[string(key[4:])] {
			visit(key, stored)
		}
	})
}

// Excerpt implements Inspectable.
func (t *Totals) Excerpt(keys [][]byte, _ int64, budget *int) Excerpt {
	x := &totalsExcerpt{base: newBase(t.Config, 0)}
	x.layout = t.layout
	*budget -= t.copyKeys(&t.pane, keys, &x.base, func() *pane { return &x.pane })
	t.findSpilled(keys, func(key, stored []byte) {
		if *budget -= 1 + len(stored)/64; *budget >= 0 {
			x.loadSpilled(&x.pane, key, stored)
		}
	})
	if *budget < 0 {
		return nil
	}
	t.settleShed(&x.base, &x.pane, slices.Collect(x.pane.all), false)
	return x
}

type totalsExcerpt struct {
	base
	pane  pane
	given bool
}

func (x *totalsExcerpt) Due() int64 {
	if x.given || x.pane.size() == 0 {
		return Never
	}
	return 0
}

func (x *totalsExcerpt) Next() *Rows {
	x.given = true
	x.paneRows(&x.pane, slices.Collect(x.pane.all))
	return &x.rows
}

// Layout implements Inspectable.
func (t *Totals) Layout(key []byte) Layout {
	x, ok := t.Excerpt([][]byte{key}, Never, new(maxLaidOut)).(*totalsExcerpt)
	if !ok || x.pane.size() == 0 {
		return Layout{}
	}
	return Layout{Panes: []PaneLayout{{Start: Unknown, End: Unknown}}, Values: x.lowered(x.pane.cells)}
}
