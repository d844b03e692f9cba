package window

import (
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// totalsBucket is small, because a batch changes a few scattered keys and each rewrites its bucket.
const totalsBucket = 16

// A key's marks.
const (
	emitted = 1 << iota // its last row passed HAVING
	changed
)

// Totals is one shard of a GROUP BY with no window: a single pane that never closes.
type Totals struct {
	base
	pane    pane
	changed []int32
	taken   int // how many of changed have been returned
	chosen  []int32
	unsaved int
}

// NewTotals returns an empty shard.
func NewTotals(c Config) *Totals {
	return &Totals{base: newBase(c, 0), pane: pane{marks: []byte{}}}
}

// Add implements Operator.
func (t *Totals) Add(in *Input, rows []int32) {
	p, cells := &t.pane, value.Resize(t.cells, len(rows))
	for i, row := range rows {
		route := &in.routes[row]
		hash := t.tableHash(route.hash)
		var e int32
		if e, cells[i] = t.cell(p, in.keys[route.key.Start:route.key.End], hash); int(e) == len(p.marks) {
			p.marks = append(p.marks, 0)
		}
		if p.marks[e]&changed != 0 {
			continue
		}
		p.marks[e] |= changed
		t.changed = append(t.changed, e)
		if t.unsaved++; p.stored && p.touch(hash) {
			t.unsaved += len(p.cells) >> p.depth
		}
	}
	t.set.Lift(cells, in.Args, rows)
	t.cells = cells
}

// Changes returns the current rows of up to piece groups that have changed, or nil if none has.
// All of them must be taken before Save.
func (t *Totals) Changes(piece int) *Rows {
	if t.taken == len(t.changed) {
		t.changed, t.taken = t.changed[:0], 0
		return nil
	}
	t.chosen = t.changed[t.taken:]
	t.chosen = t.chosen[:min(len(t.chosen), piece)]
	t.taken += len(t.chosen)
	for _, e := range t.chosen {
		t.pane.marks[e] &^= changed
	}
	t.paneRows(&t.pane, t.chosen)
	return &t.rows
}

// Changed reports whether any group has changed since it was last returned.
func (t *Totals) Changed() bool { return t.taken < len(t.changed) }

// SetEmitted notes whether a row of the last Changes went out, and reports whether the group's
// row before it had. If so and this one did not, the group needs a tombstone.
func (t *Totals) SetEmitted(row int, now bool) (before bool) {
	mark := &t.pane.marks[t.chosen[row]]
	before = *mark&emitted != 0
	if *mark &^= emitted; now {
		*mark |= emitted
	}
	return before
}

// Unsaved implements Operator.
func (t *Totals) Unsaved() int { return t.unsaved }

// Save implements Operator.
func (t *Totals) Save(w state.Writer) {
	if t.unsaved > 0 {
		t.savePane(w, &t.pane, totalsBucket)
		t.unsaved = 0
	}
}

// Load implements Operator.
func (t *Totals) Load(key, stored []byte) error {
	_, depth, err := parseBucketKey(key)
	if err != nil {
		return err
	}
	return t.loadBucket(&t.pane, depth, stored, totalsBucket)
}
