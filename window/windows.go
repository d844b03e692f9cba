package window

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// Windows is one shard of a tumbling or sliding aggregation.
//
// A row updates one pane. A row that missed some of its windows has a Range that starts later,
// and so a pane of its own, which enters only once those windows have closed.
type Windows struct {
	base
	spec Spec

	panes    map[Range]*pane
	recent   [8]*pane
	waiting  []*pane // have not entered the window; in order unless unsorted is set
	unsorted bool
	earliest int64   // the least First among them
	latest   int64   // the last window that has rows
	entered  []*pane // in order of leaving
	spare    []*pane
	groups   groups
	chosen   []int32
	fill     *fill    // nil without FILL
	changes  *changes // nil without EMIT CHANGES

	paneBytes int // the weights of the panes, with the spare ones
	spilled   spilledPanes
	streamed  *streamed // between the pieces of a window that is read from a spill

	// Windows before next are closed, and so are the keys of next whose hashes are below cursor.
	next   int64
	cursor uint64

	touched        []*pane
	dropped        []droppedPane
	unsaved        int
	moved          bool
	progressStored bool
}

type droppedPane struct {
	Range
	first, next uint64 // its segments
}

// NewWindows returns an empty shard.
func NewWindows(c Config, spec Spec) *Windows {
	w := &Windows{
		base: newBase(c, 2), spec: spec, panes: map[Range]*pane{}, groups: groups{byKey: map[string]int32{}},
		earliest: math.MaxInt64, latest: math.MinInt64, next: math.MinInt64, spilled: newSpilledPanes(c, spec),
	}
	w.layout = layout{marked: spec.Fill > 0 || spec.Changes, stamped: spec.Fill > 0}
	if spec.Fill > 0 {
		w.fill = newFill(w.Salt)
		w.reserveEmpty()
	}
	if spec.Changes {
		w.changes = newChanges(w.Salt)
	}
	return w
}

// Add implements Operator. Each row's windows must all be open.
func (w *Windows) Add(in *Input, rows []int32) {
	if w.layout.marked {
		w.addWithNotes(in, rows)
		return
	}
	cells := value.Resize(w.cells, len(rows))
	for i, row := range rows {
		r, route := in.Windows[row], &in.routes[row]
		p := w.recent[r.Last&7]
		if p == nil || p.Range != r || !p.touched {
			p = w.touchPane(r)
		}
		known := len(p.cells)
		e, cell := w.cell(p, in.keys[route.key.Start:route.key.End], w.tableHash(route.hash))
		if cells[i], w.unsaved = cell, w.unsaved+len(p.cells)-known; p.log.touch(e) {
			w.unsaved++
		}
	}
	w.lift(cells, in, rows)
	w.cells = cells
}

// addWithNotes is Add with FILL or EMIT CHANGES, which plain windows should not pay for.
func (w *Windows) addWithNotes(in *Input, rows []int32) {
	cells, lifted := w.cells[:0], w.chosen[:0]
	for _, row := range rows {
		r, route := in.Windows[row], &in.routes[row]
		between := r.Empty()
		if between {
			r.Last = r.First // an empty cell stands for it in the first window that it fills
		}
		p := w.recent[r.Last&7]
		if p == nil || p.Range != r || !p.touched {
			p = w.touchPane(r)
		}
		key, hash, known := in.keys[route.key.Start:route.key.End], w.tableHash(route.hash), len(p.cells)
		e, cell := w.cell(p, key, hash)
		if w.layout.extend(&p.notes, e); len(p.cells) > known || p.log.touch(e) {
			w.unsaved++
		}
		if w.fill != nil && in.Reach[row] > p.stamps[e] {
			p.stamps[e] = in.Reach[row]
			w.reaches(p, in.Reach[row])
		}
		if between {
			continue
		}
		if w.changes != nil && p.marks[e]&changed == 0 {
			w.changes.note(key, hash, r)
		}
		p.marks[e] |= occupied | changed
		cells, lifted = append(cells, cell), append(lifted, row)
	}
	w.lift(cells, in, lifted)
	w.cells, w.chosen = cells, lifted
}

func (w *Windows) reaches(p *pane, k int64) { p.reach, w.latest = max(p.reach, k), max(w.latest, k) }

func (w *Windows) touchPane(r Range) *pane {
	if w.begun(r) {
		panic(fmt.Sprintf("window: a row for window %d, which has closed", r.First))
	}
	w.weigh(w.recent[r.Last&7])
	w.recent[r.Last&7] = w.changing(r)
	return w.recent[r.Last&7]
}

// changing returns a pane that the next Save will look at.
func (w *Windows) changing(r Range) *pane {
	p := w.pane(r)
	if !p.touched {
		w.forgetDropped()
		p.touched, w.touched = true, append(w.touched, p)
	}
	return p
}

// forgetDropped keeps touched in proportion to the panes, however many come back from a spill and close between two Saves.
func (w *Windows) forgetDropped() {
	if len(w.touched) > 2*len(w.panes)+8 {
		w.touched = slices.DeleteFunc(w.touched, func(p *pane) bool {
			p.touched = w.panes[p.Range] == p
			return !p.touched
		})
	}
}

func (w *Windows) pane(r Range) *pane {
	p := w.panes[r]
	if p != nil {
		return p
	}
	if n := len(w.spare); n > 0 {
		p, w.spare = w.spare[n-1], w.spare[:n-1]
	} else {
		p = newPane(w.waiting)
	}
	p.Range, p.reach, w.panes[r] = r, r.Last, p
	if n := len(w.waiting); n > 0 && byEntry(p, w.waiting[n-1]) < 0 {
		w.unsorted = true
	}
	w.waiting = append(w.waiting, p)
	w.earliest, w.latest = min(w.earliest, r.First), max(w.latest, r.Last)
	return p
}

// drop forgets a pane whose last window has closed, or that has been spilled.
func (w *Windows) drop(p *pane) {
	const maxSpare = 4
	if p.log.first < p.log.next {
		w.dropped = append(w.dropped, droppedPane{p.Range, p.log.first, p.log.next})
	}
	w.unsaved, w.paneBytes = w.unsaved-p.unsaved(), w.paneBytes-p.weight
	w.set.Release(p.cells)
	delete(w.panes, p.Range)
	if w.recent[p.Last&7] == p {
		w.recent[p.Last&7] = nil
	}
	// A table that a burst left mostly empty is not worth clearing again and again.
	reuse := len(w.spare) < maxSpare && len(p.slots) <= 16*len(p.entries)
	emptied := pane{touched: p.touched}
	if reuse {
		p.reset()
		emptied.table, emptied.cells, emptied.groups = p.table, p.cells[:0], p.groups[:0]
		emptied.marks, emptied.stamps = p.marks[:0], p.stamps[:0]
		w.spare = append(w.spare, p)
	}
	if *p = emptied; reuse {
		w.weigh(p)
	}
}

// Unsaved implements Operator. It counts the changed rows too, since they go in the same commit.
func (w *Windows) Unsaved() int {
	n := w.unsaved
	if w.fill != nil {
		n += w.fill.Unsaved()
	}
	if w.changes != nil {
		n += w.changes.Unsaved() + w.Pending()
	}
	return n
}

// Save implements Operator. A pane that came and went since the last time is never written.
func (w *Windows) Save(to state.Writer) {
	for _, d := range w.dropped {
		w.deleteSegments(to, d.Range, d.first, d.next)
	}
	for _, p := range w.touched {
		if p.touched = false; len(p.cells) > 0 {
			w.savePane(to, p)
		}
	}
	clear(w.touched)
	w.dropped, w.touched, w.unsaved = w.dropped[:0], w.touched[:0], 0
	if w.fill != nil {
		w.fill.Save(to)
	}
	if w.changes != nil {
		w.changes.Save(to)
	}
	if !w.moved {
		return
	}
	// Progress matters only while some pane has had a window closed, or empty windows are owed.
	needed := len(w.entered) > 0 || w.cursor > 0 || w.fill.size() > 0 || w.spilled.current.Len() > 0 || min(w.earliest, w.spilled.earliest) < w.next
	if needed {
		to.Put([]byte{progressKind}, binary.AppendUvarint(binary.AppendVarint(nil, w.next), w.cursor))
	} else if w.progressStored {
		to.Delete([]byte{progressKind})
	}
	w.moved, w.progressStored = false, needed
}

// Discard forgets what Save would write, in a run that stores nothing.
func (w *Windows) Discard() {
	for _, p := range w.touched {
		p.touched = false
	}
	clear(w.touched)
	w.touched = w.touched[:0]
}

// Load implements Operator.
func (w *Windows) Load(key, stored []byte) error {
	if len(key) == 1 && key[0] == progressKind {
		next, n := binary.Varint(stored)
		cursor, m := binary.Uvarint(stored[max(n, 0):])
		if n <= 0 || m <= 0 || cursor >= allHashes {
			return fmt.Errorf("%w: a shard's progress cannot be read", state.ErrDamaged)
		}
		w.next, w.cursor, w.progressStored = next, cursor, true
		return nil
	}
	switch {
	case len(key) > 0 && key[0] == emittedKind && w.changes != nil:
		return w.changes.loadSegment(key, stored)
	case len(key) > 0 && key[0] == fillKind && w.fill != nil:
		return w.fill.loadSegment(key, stored)
	}
	return w.loadSegment(key, stored)
}

// Loaded follows the last Load, of the shard and of its Cold.
func (w *Windows) Loaded() error {
	if err := w.replay(w.pane); err != nil {
		return err
	}
	for _, p := range w.waiting {
		if w.weigh(p); p.holes > 0 {
			return fmt.Errorf("%w: a key has been removed from a window's pane", state.ErrDamaged)
		}
		for _, reach := range p.stamps {
			w.reaches(p, reach)
		}
	}
	if w.changes != nil {
		if err := w.changes.loaded(); err != nil {
			return err
		}
	}
	if f := w.fill; f != nil {
		if err := f.loaded(); err != nil {
			return err
		}
		for e := range f.pane.all {
			f.reach = max(f.reach, f.pane.stamps[e])
		}
		w.latest = max(w.latest, f.reach)
	}
	if w.latest = max(w.latest, w.spilled.waiting.Latest(), w.spilled.current.Latest()); w.cursor > 0 {
		w.latest = max(w.latest, w.next)
	}
	return state.Catch(w.spilled.findEarliest)
}
