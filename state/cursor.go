package state

import (
	"bytes"
	"slices"
	"sort"
	"sync"
)

// maxChunk is the most of a block that a cursor copies at once. It starts with one page, and doubles.
const maxChunk = 32 << 10

// Cursor goes through a spill's entries in order. It must be closed before its Cold is next tidied or saved.
type Cursor struct {
	spill   *Spill
	to      []byte
	bounded bool
	readers []*reader // a heap
	all     []*reader
	started bool
}

// reader is a cursor's place in one run.
type reader struct {
	blocks []*block
	// page is the next to copy of the first block. rest follows the entry numbered index.
	page, index, want int
	chunk, rest       []byte
	key, value        []byte
}

var cursors = sync.Pool{New: func() any { return new(Cursor) }}

// Seek returns a cursor over the keys that are at least from and, unless it is nil, below to.
// It costs a read for each run that may have some.
func (s *Spill) Seek(from, to []byte) *Cursor { return s.seek(s.runs, from, to) }

func (s *Spill) seek(runs []*run, from, to []byte) *Cursor {
	c := cursors.Get().(*Cursor)
	c.spill, c.to, c.bounded, c.readers, c.started = s, append(c.to[:0], to...), to != nil, c.readers[:0], false
	for _, run := range runs {
		if len(c.readers) == len(c.all) {
			c.all = append(c.all, new(reader))
		}
		r := c.all[len(c.readers)]
		r.blocks = run.blocks[sort.Search(len(run.blocks), func(i int) bool { return !run.blocks[i].before(from) }):]
		r.page, r.index, r.want, r.rest = 0, -1, 0, nil
		if c.advance(r, from) {
			c.readers = append(c.readers, r)
		}
	}
	slices.SortFunc(c.readers, func(a, b *reader) int { return bytes.Compare(a.key, b.key) })
	return c
}

// advance moves a reader to its next live entry that is at least from, and reports whether the cursor wants it.
func (c *Cursor) advance(r *reader, from []byte) bool {
	for len(r.blocks) > 0 {
		b := r.blocks[0]
		for len(r.rest) > 0 && b.live > 0 {
			r.key, r.value, r.rest = nextEntry(r.rest, r.key)
			if r.index++; !b.isDead(r.index) && (from == nil || bytes.Compare(r.key, from) >= 0) {
				return !c.bounded || bytes.Compare(r.key, c.to) < 0
			}
		}
		if c.bounded && bytes.Compare(b.first, c.to) >= 0 {
			return false
		}
		if b.live == 0 || b.nextLive(r.index+1) >= b.count {
			r.blocks, r.page, r.index, r.rest = r.blocks[1:], 0, -1, nil
		} else {
			c.spill.cold.read(b, func(p pages) { r.copyPages(p, from, min(maxChunk, c.spill.cold.Room/64)) })
		}
	}
	return false
}

// copyPages passes over the pages that have only removed entries, or only keys below from.
func (r *reader) copyPages(p pages, from []byte, most int) {
	if from != nil && r.page == 0 {
		r.page = sort.Search(p.pages-1, func(i int) bool {
			r.key, _, _ = nextEntry(p.page(i+1), r.key)
			return bytes.Compare(r.key, from) >= 0
		})
	}
	live := p.nextLive(p.index(r.page))
	r.page = sort.Search(p.pages-1, func(i int) bool { return p.index(i+1) > live })
	r.index, r.chunk = p.index(r.page)-1, r.chunk[:0]
	for ; r.page < p.pages && len(r.chunk) <= r.want; r.page++ {
		r.chunk = append(r.chunk, p.page(r.page)...)
	}
	r.rest, r.want = r.chunk, min(2*len(r.chunk), most)
}

// Next moves to the next entry, at first to the first, and reports whether there is one.
func (c *Cursor) Next() bool {
	for c.step() {
		// Find or another cursor may have removed it, since its reader got there.
		if r := c.readers[0]; r.blocks[0].live > 0 && !r.blocks[0].isDead(r.index) {
			return true
		}
	}
	return false
}

func (c *Cursor) step() bool {
	heap := c.readers
	if !c.started || len(heap) == 0 {
		c.started = true
		return len(heap) > 0
	}
	if !c.advance(heap[0], nil) {
		heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		c.readers = heap
	}
	for at, child := 0, 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && bytes.Compare(heap[child+1].key, heap[child].key) < 0 {
			child++
		}
		if bytes.Compare(heap[at].key, heap[child].key) <= 0 {
			break
		}
		heap[at], heap[child] = heap[child], heap[at]
	}
	return len(heap) > 0
}

// Key is valid until Next.
func (c *Cursor) Key() []byte { return c.readers[0].key }

// Value is valid until Next.
func (c *Cursor) Value() []byte { return c.readers[0].value }

// Remove takes the entry out of the spill.
func (c *Cursor) Remove() { c.spill.remove(c.readers[0].blocks[0], c.readers[0].index) }

// Close gives the cursor up.
func (c *Cursor) Close() {
	for _, r := range c.all {
		if r.blocks = nil; cap(r.chunk) > 4*maxChunk {
			*r = reader{}
		}
	}
	c.spill = nil
	cursors.Put(c)
}
