package window

import (
	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/state"
)

// fewHoles are not worth a ledger's rebuilding.
const fewHoles = 64

// ledger is a pane that never closes, and whose keys can be forgotten one by one.
type ledger struct {
	base
	pane pane
}

func newLedger(c Config, kind byte, l layout) ledger {
	b := newBase(c, 0)
	b.kind, b.layout = kind, l
	return ledger{base: b}
}

// entry returns a key's number, adding the key if need be. Numbers last until tidy or rebuild.
func (l *ledger) entry(key []byte, hash uint32) int32 {
	e, _ := l.cell(&l.pane, key, hash)
	l.layout.extend(&l.pane.notes, e)
	return e
}

// rewrite notes that an entry's stored form has changed.
func (l *ledger) rewrite(e int32) { l.pane.log.touch(e) }

func (l *ledger) forget(e int32) {
	l.set.Clear(l.pane.cells[e : e+1])
	l.pane.forget(e)
}

// tidy gives back the memory of forgotten keys once they are the most, and reports whether it did.
func (l *ledger) tidy() bool {
	if l.pane.holes <= max(l.pane.size(), fewHoles) {
		return false
	}
	l.rebuild()
	return true
}

func (l *ledger) rebuild() {
	old, oldSet, n := &l.pane, l.set, l.pane.size()
	fresh := pane{log: old.log.renumbered(), cells: make([]int32, 0, n)}
	fresh.reserve(n + 1)
	fresh.entries, l.set = make([]entry, 0, n), aggregator.NewSet(l.Calls)
	for e := range old.all {
		_, cell := l.cell(&fresh, old.key(e), old.entries[e].hash)
		l.layout.copy(&fresh.notes, &old.notes, e)
		l.copyCell(cell, oldSet, old.cells[e])
	}
	l.pane, l.value = fresh, nil
}

func (l *ledger) bytes() int { return l.pane.bytes() + l.set.Bytes() }

// Unsaved implements Operator.
func (l *ledger) Unsaved() int { return l.pane.unsaved() }

// Save implements Operator.
func (l *ledger) Save(w state.Writer) { l.savePane(w, &l.pane) }

func (l *ledger) loaded() error { return l.replay(func(Range) *pane { return &l.pane }) }
