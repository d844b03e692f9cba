package window

import (
	"math"
	"slices"

	"github.com/weir/weir/aggregator"
)

// fill is the keys that are owed a row in the next window even if they have nothing in it, each
// stamped with the last window that it is owed one in. A key comes here when its pane enters, so
// it is here once however long FILL is, and only while it gives a row in every window.
type fill struct {
	ledger
	reach int64 // no stamp is greater
	// cell and group are always empty.
	cell, group int32
	chosen      []int32
}

func newFill(salt uint64) *fill {
	return &fill{ledger: newLedger(Config{Salt: salt}, fillKind, layout{marked: true, stamped: true}), reach: math.MinInt64}
}

// reserveEmpty gives FILL its cell and group in a new set.
func (w *Windows) reserveEmpty() {
	f := w.fill
	f.cell, f.group, f.chosen = w.set.Extend(nil)[0], w.groups.reserve(), nil
	w.set.Enter([]aggregator.Move{{Group: f.group, Cell: f.cell, OwnLeaf: true}}, len(w.groups.all))
}

// size is how many keys are owed a row. f may be nil.
func (f *fill) size() int {
	if f == nil {
		return 0
	}
	return f.pane.size()
}

// take notes the keys of a pane whose records reach past its windows.
func (f *fill) take(p *pane) {
	for i, reach := range p.stamps {
		if reach > p.Last {
			f.owe(p.key(int32(i)), p.entries[i].hash, reach)
		}
	}
}

func (f *fill) owe(key []byte, hash uint32, reach int64) {
	if e := f.entry(key, hash); reach > f.pane.stamps[e] {
		f.pane.stamps[e], f.reach = reach, max(f.reach, reach)
		f.rewrite(e)
	}
}

// choose lists the keys with hashes in a range that are owed a row, and do not have one.
func (f *fill) choose(from, to uint64, present func(key []byte, hash uint32) bool) []int32 {
	f.chosen = f.chosen[:0]
	for e := range f.pane.all {
		if hash := f.pane.entries[e].hash; uint64(hash)-from < to-from && !present(f.pane.key(e), hash) {
			f.chosen = append(f.chosen, e)
		}
	}
	return f.chosen
}

// closed forgets the keys that are owed nothing after window k.
func (f *fill) closed(k int64) {
	for e := range f.pane.all {
		if f.pane.stamps[e] <= k {
			f.forget(e)
		}
	}
	f.tidy()
}

// Owing reports whether the shard has records in a window, or has given only some of a window's rows.
func (w *Windows) Owing() bool {
	owing := w.cursor > 0 || len(w.entered) > 0 || slices.ContainsFunc(w.waiting, func(p *pane) bool {
		return slices.ContainsFunc(p.marks, func(marks byte) bool { return marks&occupied != 0 })
	})
	for _, s := range [...]*scraps{w.spilled.current, w.spilled.waiting} {
		if !owing {
			s.walk(nil, everyWindow, func(c *scrapCursor) bool {
				owing = c.kind == partialScrap
				return !owing
			})
		}
	}
	return owing
}

// Abandon drops the windows that are left, if the shard is not Owing.
func (w *Windows) Abandon() {
	for len(w.waiting) > 0 {
		w.drop(w.takeWaiting())
	}
	w.fill.closed(Never)
	w.spilled.waiting.Clear()
	w.spilled.current.Clear()
	w.spilled.index.Clear()
	w.spilled.findEarliest()
	w.moved = true
}
