package window

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/weir/weir/aggregator"
)

// The first byte of a stored key. docs/state-format.md describes the rest.
const (
	bucketKind   = 'b'
	emittedKind  = 'e'
	fillKind     = 'f'
	progressKind = 'p'
)

// maxDepth is the most bits of a hash that choose a stored bucket.
const maxDepth = 28

// pane holds a partial result for each key among the rows that share a range of windows.
type pane struct {
	Range
	table
	cells  []int32
	groups []int32 // once it has entered a sliding window
	notes
	reach int64 // the last window in which any of its keys has a row

	log     paneLog
	touched bool // it is on its operator's list of panes to save
	weight  int  // its memory when it was last weighed
}

// newPane makes room for as many keys as a slightly older pane has, which saves growing step by step.
func newPane(older []*pane) *pane {
	const behind, most = 3, 128
	p := new(pane)
	if len(older) >= behind {
		like := older[len(older)-behind]
		if n := min(len(like.entries), most); n > 0 {
			p.reserve(n + 1)
			p.entries, p.cells, p.keys = make([]entry, 0, n), make([]int32, 0, n), make([]byte, 0, like.entries[n-1].end)
		}
	}
	return p
}

// paneBytes is what an empty pane takes, with its places in its operator's lists.
const paneBytes = int(unsafe.Sizeof(pane{})) + 64

// bytes is the pane's memory, without that of its partial results.
func (p *pane) bytes() int {
	return paneBytes + p.table.bytes() + 4*(cap(p.cells)+cap(p.groups)) + p.notes.bytes() + 8*cap(p.log.dirty)
}

// cell returns the entry and cell of a key, adding them if need be.
func (b *base) cell(p *pane, key []byte, hash uint32) (e, cell int32) {
	e = p.intern(key, hash)
	if int(e) == len(p.cells) {
		p.cells = b.set.Extend(p.cells)
	}
	return e, p.cells[e]
}

// copyCell fills an empty cell from one of another set, and returns the size of its stored form.
func (b *base) copyCell(cell int32, from *aggregator.Set, theirs int32) int {
	b.value = from.Store(b.value[:0], theirs)
	if _, err := b.set.Load(b.value, cell); err != nil {
		panic(fmt.Sprintf("window: a partial result does not load as it was stored: %v", err))
	}
	return len(b.value)
}

// byHash yields a pane's entries in the order of their hashes, and then of their keys' lengths and bytes.
func (p *pane) byHash(yield func(int32) bool) {
	order := make([]uint64, 0, p.size())
	for _, slot := range p.slots { // which are nearly in order
		if slot != 0 {
			order = append(order, slot)
		}
	}
	slices.Sort(order)
	for len(order) > 0 {
		n := 1
		for n < len(order) && order[n]>>32 == order[0]>>32 {
			n++
		}
		if n > 1 {
			slices.SortFunc(order[:n], func(x, y uint64) int {
				a, b := p.key(int32(x)-1), p.key(int32(y)-1)
				return cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
			})
		}
		for _, slot := range order[:n] {
			if !yield(int32(slot) - 1) {
				return
			}
		}
		order = order[n:]
	}
}
