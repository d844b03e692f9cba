package window

import (
	"slices"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// Totals is one shard of a GROUP BY with no window.
type Totals struct {
	ledger
	expiry  expiry
	changed []int32
	taken   int // how many of changed have been returned
	chosen  []int32
	spilled spilledTotals
	shed    shedValues
}

// NewTotals returns an empty shard.
func NewTotals(c Config) *Totals {
	return &Totals{
		ledger: newLedger(c, bucketKind, layout{marked: true, stamped: c.TTL > 0, total: true}), expiry: newExpiry(c.TTL),
		spilled: newSpilledTotals(c.Cold), shed: shedValues{Spill: c.Cold.Spill('v', state.SpillConfig{Hashed: true}), collected: Unknown},
	}
}

// Add implements Operator.
func (t *Totals) Add(in *Input, rows []int32) {
	if t.spilled.size() > 0 {
		t.recallWanted()
		t.Expect(in, rows)
		t.recallWanted()
	}
	p, cells := &t.pane, value.Resize(t.cells, len(rows))
	for i, row := range rows {
		route := &in.routes[row]
		key, hash := in.keys[route.key.Start:route.key.End], t.tableHash(route.hash)
		e, _ := t.cell(p, key, hash)
		if t.spilled.heat.touch(hash); int(e) == len(p.marks) {
			t.layout.extend(&p.notes, e)
		}
		if t.TTL > 0 {
			if t.expiry.over(p.stamps[e], in.Now[row]) {
				e = t.restart(e, key, hash)
			}
			p.stamps[e] = max(p.stamps[e], in.Times[row], in.Now[row])
		}
		if cells[i] = p.cells[e]; p.marks[e]&changed == 0 {
			p.marks[e] |= changed
			t.changed = append(t.changed, e)
		}
		t.rewrite(e)
	}
	t.lift(cells, in, rows)
	if t.cells = cells; t.tidy() {
		t.listChanged()
	}
}

// restart gives a key that has run out of time a new, empty entry.
func (t *Totals) restart(old int32, key []byte, hash uint32) int32 {
	t.forget(old)
	e := t.entry(key, hash)
	t.pane.marks[e] = t.pane.marks[old] & emitted
	return e
}

func (t *Totals) listChanged() { t.changed, t.taken, t.chosen = t.pane.listChanged(), 0, nil }

// Expire forgets the keys that have been untouched for longer than the TTL.
func (t *Totals) Expire(watermark int64) {
	if t.expiry.sweep(&t.ledger, watermark) {
		t.listChanged()
	}
	if t.expiry.swept != Unknown {
		t.spilled.expire(t.expiry.swept, t.TTL)
		t.collectShed(t.expiry.swept)
	}
}

// Changes returns the current rows of up to piece groups that have changed, or nil if none has.
// All of them must be taken before any call but SetEmitted, Shrink and Save.
func (t *Totals) Changes(piece int) *Rows {
	if t.taken == 0 && t.pane.holes > 0 {
		t.changed = slices.DeleteFunc(t.changed, t.pane.gone)
	}
	if t.taken == len(t.changed) {
		if t.changed, t.taken = t.changed[:0], 0; t.spilled.changed.Len() == 0 {
			return nil
		}
		t.recallChanged(piece)
	}
	t.chosen = t.changed[t.taken:]
	t.chosen = t.chosen[:min(len(t.chosen), piece)]
	t.taken += len(t.chosen)
	for _, e := range t.chosen {
		t.pane.marks[e] &^= changed
		t.rewrite(e)
	}
	t.settleShed(&t.base, &t.pane, t.chosen, true)
	t.paneRows(&t.pane, t.chosen)
	return &t.rows
}

// Changed implements Changer.
func (t *Totals) Changed() bool { return t.taken < len(t.changed) || t.spilled.changed.Len() > 0 }

// SetEmitted implements Changer.
func (t *Totals) SetEmitted(row int, now bool) (before bool) {
	mark := &t.pane.marks[t.chosen[row]]
	before = *mark&emitted != 0
	if *mark &^= emitted; now {
		*mark |= emitted
	}
	return before
}

// Save implements Operator.
func (t *Totals) Save(w state.Writer) {
	t.ledger.Save(w)
	t.spilled.save(w, t.spilled.size()+t.shed.Len() > 0)
}

// Load implements Operator.
func (t *Totals) Load(key, stored []byte) error {
	if len(key) == 1 && key[0] == progressKind {
		return t.spilled.load(stored)
	}
	return t.loadSegment(key, stored)
}

// Loaded follows the last Load, of the shard and of its Cold.
func (t *Totals) Loaded() error {
	if err := t.loaded(); err != nil {
		return err
	}
	if t.listChanged(); t.TTL == 0 {
		t.spilled.since = Unknown
	}
	return nil
}
