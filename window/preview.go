package window

import (
	"cmp"
	"slices"
	"sort"
)

// preview slides a spare group over one key's cells, ahead of the watermark. So the rows of a run
// of open windows cost one entering and one leaving for each cell, as they do when they close.
type preview struct {
	group int32
	// cells[left:entered] are in the group, in order of leaving. The rest are in order of entering.
	cells         []previewCell
	left, entered int
}

type previewCell struct {
	Range
	cell int32
}

func (w *Windows) newPreview(r run) (v *preview) {
	c := w.changes
	if n := len(c.idle); n > 0 {
		v, c.idle = c.idle[n-1], c.idle[:n-1]
	} else {
		v = &preview{group: w.groups.reserve()}
	}
	v.cells, v.left, v.entered = v.cells[:0], 0, 0
	key, hash := c.pane.key(r.entry), c.pane.entries[r.entry].hash
	first := sort.Search(len(c.panes), func(i int) bool { return c.panes[i].Last >= r.First })
	for _, p := range c.panes[first:] {
		if p.Last > r.Last+w.spec.Size/w.spec.Slide { // no pane is in more windows than that
			break
		}
		if e := p.find(key, hash); e >= 0 && p.First <= r.Last {
			p.marks[e] &^= changed
			v.cells = append(v.cells, previewCell{p.Range, p.cells[e]})
		}
	}
	slices.SortFunc(v.cells, func(a, b previewCell) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Last, b.Last)) })
	return v
}

// enterPreviews brings in the cells that start with the window that changes are being given for.
func (w *Windows) enterPreviews() {
	if !w.spec.overlaps() {
		return
	}
	c, gs := w.changes, &w.groups
	gs.moves = gs.moves[:0]
	for _, r := range c.active {
		for v := r.preview; v.entered < len(v.cells) && v.cells[v.entered].First <= c.window; v.entered++ {
			gs.moves = append(gs.moves, gs.entering(v.group, v.cells[v.entered].cell, v.cells[v.entered].Last))
			for i := v.entered; i > v.left && v.cells[i-1].Last > v.cells[i].Last; i-- {
				v.cells[i-1], v.cells[i] = v.cells[i], v.cells[i-1]
			}
		}
	}
	w.set.Enter(gs.moves, len(gs.all))
}

// leavePreviews lets go of the cells that end with that window, and of all those of the runs that do.
func (w *Windows) leavePreviews() {
	if !w.spec.overlaps() {
		return
	}
	c, gs := w.changes, &w.groups
	gs.moves = gs.moves[:0]
	for _, r := range c.active {
		v, over := r.preview, r.Last == c.window
		for ; v.left < v.entered && (over || v.cells[v.left].Last <= c.window); v.left++ {
			gs.moves = append(gs.moves, gs.leaving(v.group, v.cells[v.left].cell, v.cells[v.left].Last))
		}
		if over {
			c.idle = append(c.idle, v)
		}
	}
	w.set.Leave(gs.moves)
}
