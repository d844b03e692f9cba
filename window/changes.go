package window

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/value"
)

// changes is what EMIT CHANGES keeps: for each key, the open windows in which its row has changed,
// and those in which its last row went out. Only the second are stored, since every change is
// given before a Save.
type changes struct {
	ledger
	changed []int32 // entries, some of which may be gone
	pending int64   // how many rows have changed

	// While changes are being given, window by window:
	giving bool
	runs   []run // that have not started, in order
	active []run
	window int64
	given  int     // how many of active
	panes  []*pane // by their last window
	idle   []*preview

	// The last rows are of these runs, or else of a window that closed, and before says which had gone out.
	chosen []run
	before []bool
}

// run is a stretch of windows in which a key's row has changed.
type run struct {
	Range
	entry   int32
	preview *preview // if windows overlap
}

func newChanges(salt uint64) *changes {
	return &changes{ledger: newLedger(Config{Salt: salt}, emittedKind, layout{marked: true, tracked: true})}
}

// note takes the windows of a key's record.
func (c *changes) note(key []byte, hash uint32, r Range) {
	e := c.entry(key, hash)
	if c.pane.marks[e]&changed == 0 {
		c.pane.marks[e] |= changed
		c.changed = append(c.changed, e)
	}
	c.pending += c.pane.windows[e].changed.add(r)
}

// closing forgets a key's part in window k, and reports whether its row has yet to be given.
func (c *changes) closing(key []byte, hash uint32, k int64, empty bool) (due bool) {
	before := false
	if e := c.pane.find(key, hash); e >= 0 {
		// The stored form may keep closed windows until it is next written, which does no harm.
		windows := &c.pane.windows[e]
		if before, due = windows.emitted.trim(k), windows.changed.trim(k); due {
			c.pending--
		}
		if len(windows.emitted)+len(windows.changed) == 0 {
			c.forget(e)
		}
	}
	if due = due || empty; due {
		c.before = append(c.before, before)
	}
	return due
}

// Changed implements Changer.
func (w *Windows) Changed() bool {
	return w.changes != nil && (w.changes.pending > 0 || w.changes.giving)
}

// Pending counts the rows that Changes has to give.
func (w *Windows) Pending() int {
	if w.changes == nil {
		return 0
	}
	return int(w.changes.pending)
}

// Changes returns the current rows of up to piece groups that have changed in one open window, or
// nil if none has. Windows come in order. All must be taken before any call but SetEmitted.
func (w *Windows) Changes(piece int) *Rows {
	c := w.changes
	if !c.giving {
		w.listRuns()
	}
	for c.given == len(c.active) {
		if !w.nextChanged() {
			c.finish()
			return nil
		}
	}
	c.chosen = c.active[c.given:]
	c.chosen = c.chosen[:min(len(c.chosen), piece)]
	c.given += len(c.chosen)
	keys, aggregates := w.startRows(len(c.chosen))
	w.chosen = w.chosen[:0]
	p := w.panes[Range{c.window, c.window}]
	for row, r := range c.chosen {
		key := c.pane.key(r.entry)
		if value.ReadKey(key, keys, row); r.preview != nil {
			w.chosen = append(w.chosen, r.preview.group)
			continue
		}
		e := p.find(key, c.pane.entries[r.entry].hash)
		p.marks[e] &^= changed
		w.chosen = append(w.chosen, p.cells[e])
	}
	w.lower(w.chosen, aggregates)
	w.setBounds(c.window)
	w.rows.Partial = false
	return &w.rows
}

func (w *Windows) listRuns() {
	c := w.changes
	w.recallChanged()
	for _, e := range c.changed {
		if windows := &c.pane.windows[e]; !c.pane.gone(e) {
			for _, r := range windows.changed {
				c.runs = append(c.runs, run{Range: r, entry: e})
			}
			windows.changed = windows.changed[:0]
		}
	}
	// The next to start is at the end, so that taking it keeps the room.
	slices.SortFunc(c.runs, func(a, b run) int { return cmp.Or(cmp.Compare(b.First, a.First), cmp.Compare(b.entry, a.entry)) })
	if c.giving, c.pending = true, 0; len(c.runs) > 0 && w.spec.overlaps() {
		c.panes = append(append(c.panes, w.entered...), w.waiting...)
		slices.SortFunc(c.panes, func(a, b *pane) int { return cmp.Compare(a.Last, b.Last) })
	}
}

// nextChanged moves to the next window that has changes, and reports whether there is one.
func (w *Windows) nextChanged() bool {
	c := w.changes
	w.leavePreviews()
	c.active, c.given = slices.DeleteFunc(c.active, func(r run) bool { return r.Last == c.window }), 0
	switch {
	case len(c.active) > 0:
		c.window++
	case len(c.runs) > 0:
		c.window = c.runs[len(c.runs)-1].First
	default:
		return false
	}
	for n := len(c.runs); n > 0 && c.runs[n-1].First == c.window; n-- {
		r := c.runs[n-1]
		if w.spec.overlaps() {
			r.preview = w.newPreview(r)
		}
		c.runs, c.active = c.runs[:n-1], append(c.active, r)
	}
	if w.enterPreviews(); w.spec.skipped(c.window) {
		c.given = len(c.active)
	}
	return true
}

func (c *changes) finish() {
	for _, e := range c.changed {
		if c.pane.marks[e] &^= changed; !c.pane.gone(e) && len(c.pane.windows[e].emitted) == 0 {
			c.forget(e)
		}
	}
	clear(c.panes)
	c.changed, c.panes, c.chosen, c.giving = c.changed[:0], c.panes[:0], nil, false
	c.tidy()
}

// SetEmitted implements Changer. It is for the rows of Close too.
func (w *Windows) SetEmitted(row int, now bool) (before bool) {
	c := w.changes
	if !c.giving {
		return c.before[row]
	}
	e := c.chosen[row].entry
	windows := &c.pane.windows[e].emitted
	if before = windows.has(c.window); before == now {
		return before
	}
	if c.rewrite(e); now {
		windows.add(Range{c.window, c.window})
	} else {
		windows.remove(c.window)
	}
	return before
}
