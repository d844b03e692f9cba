package window

import (
	"fmt"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/state"
)

const (
	// ledgerBucket is small, because a batch changes a few scattered keys and each rewrites its bucket.
	ledgerBucket = 16
	// fewHoles are not worth a ledger's rebuilding.
	fewHoles = 64
)

// ledger is a pane that never closes, and whose keys can be forgotten one by one.
type ledger struct {
	base
	pane    pane
	unsaved int
}

func newLedger(c Config, kind byte, l layout) ledger {
	b := newBase(c, 0)
	b.kind, b.layout = kind, l
	return ledger{base: b}
}

// entry returns a key's number, adding the key if need be. Numbers last until tidy.
func (l *ledger) entry(key []byte, hash uint32) int32 {
	e, _ := l.cell(&l.pane, key, hash)
	l.layout.extend(&l.pane.notes, e)
	return e
}

// rewrite notes that an entry's stored form has changed.
func (l *ledger) rewrite(e int32) {
	p := &l.pane
	if l.unsaved++; p.stored && p.touch(p.entries[e].hash) {
		l.unsaved += len(p.cells) >> p.depth
	}
}

func (l *ledger) forget(e int32) {
	l.rewrite(e)
	l.pane.remove(e)
}

// tidy gives back the memory of forgotten keys once they are the most, and reports whether it did.
func (l *ledger) tidy() bool {
	old, oldSet := &l.pane, l.set
	if old.holes <= max(old.size(), fewHoles) {
		return false
	}
	fresh := pane{stored: old.stored, depth: old.depth, dirty: old.dirty}
	fresh.reserve(old.size() + 1)
	l.set = aggregator.NewSet(l.Calls)
	for e := range old.all {
		_, cell := l.cell(&fresh, old.key(e), old.entries[e].hash)
		l.layout.copy(&fresh.notes, &old.notes, e)
		l.value = oldSet.Store(l.value[:0], old.cells[e])
		if _, err := l.set.Load(l.value, cell); err != nil {
			panic(fmt.Sprintf("window: a partial result does not load as it was stored: %v", err))
		}
	}
	l.pane = fresh
	return true
}

// Unsaved implements Operator.
func (l *ledger) Unsaved() int { return l.unsaved }

// Save implements Operator.
func (l *ledger) Save(w state.Writer) {
	if l.unsaved > 0 {
		l.savePane(w, &l.pane, ledgerBucket)
		l.unsaved = 0
	}
}

// Load implements Operator.
func (l *ledger) Load(key, stored []byte) error {
	_, depth, err := l.parseBucketKey(key)
	if err != nil {
		return err
	}
	return l.loadBucket(&l.pane, depth, stored, ledgerBucket)
}
