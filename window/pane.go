package window

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/state"
)

// The first byte of a stored key. docs/state-format.md describes the rest.
const (
	bucketKind   = 'b'
	emittedKind  = 'e'
	fillKind     = 'f'
	progressKind = 'p'
)

const (
	bucketKeySize = 1 + 8 + 8 + 1 + 4
	maxDepth      = 28
)

// pane holds a partial result for each key among the rows that share a range of windows.
//
// It is stored as 2^depth buckets, by the top bits of the key's hash. That packs small entries
// into few records, rewrites only what changed, and lets one key be found without the rest.
type pane struct {
	Range
	table
	cells  []int32
	groups []int32 // once it has entered a sliding window
	notes
	reach int64 // the last window in which any of its keys has a row

	stored  bool
	depth   uint8
	dirty   []uint64 // a bit for each stored bucket
	touched bool     // it is on its operator's list of panes to save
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

// cell returns the entry and cell of a key, adding them if need be.
func (b *base) cell(p *pane, key []byte, hash uint32) (e, cell int32) {
	e = p.intern(key, hash)
	if int(e) == len(p.cells) {
		p.cells = b.set.Extend(p.cells)
	}
	return e, p.cells[e]
}

// touch notes a change to a stored pane, and reports whether its bucket was clean.
func (p *pane) touch(hash uint32) bool {
	bucket := uint64(hash) >> (32 - p.depth)
	was := p.dirty[bucket/64]
	p.dirty[bucket/64] |= 1 << (bucket % 64)
	return was != p.dirty[bucket/64]
}

func (p *pane) setDepth(depth uint8) {
	p.stored, p.depth, p.dirty = true, depth, make([]uint64, 1<<depth/64+1)
}

func (b *base) appendBucketKey(dst []byte, r Range, depth uint8, bucket uint32) []byte {
	dst = binary.BigEndian.AppendUint64(append(dst, b.kind), uint64(r.First))
	dst = binary.BigEndian.AppendUint64(dst, uint64(r.Last))
	return binary.BigEndian.AppendUint32(append(dst, depth), bucket)
}

// savePane writes the buckets that changed, or all of them anew once they average over twice target,
// or have mostly emptied.
func (b *base) savePane(w state.Writer, p *pane, target int) {
	n, room := p.size(), target<<p.depth
	if p.stored && n <= 2*room && (n > room/8 || n > 0 && p.depth == 0) {
		for i, word := range p.dirty {
			for ; word != 0; word &= word - 1 {
				b.saveBucket(w, p, uint32(i*64+bits.TrailingZeros64(word)))
			}
		}
		clear(p.dirty)
		return
	}
	if p.stored {
		b.deleteBuckets(w, p.Range, p.depth)
	}
	if n == 0 {
		p.stored = false
		return
	}
	p.setDepth(uint8(bits.Len(uint((n - 1) / target))))
	for bucket := range uint32(1) << p.depth {
		b.saveBucket(w, p, bucket)
	}
}

func (b *base) saveBucket(w state.Writer, p *pane, bucket uint32) {
	b.cells = p.withPrefix(b.cells[:0], bucket, p.depth)
	stored := b.value[:0]
	for _, e := range b.cells {
		stored = b.appendEntry(stored, p, e)
	}
	b.key, b.value = b.appendBucketKey(b.key[:0], p.Range, p.depth, bucket), stored
	w.Put(b.key, stored)
}

// appendEntry appends one key's part of a bucket.
func (b *base) appendEntry(dst []byte, p *pane, e int32) []byte {
	key := p.key(e)
	dst = append(binary.AppendUvarint(dst, uint64(len(key))), key...)
	return b.set.Store(b.layout.store(dst, &p.notes, e), p.cells[e])
}

func (b *base) deleteBuckets(w state.Writer, r Range, depth uint8) {
	for bucket := range uint32(1) << depth {
		b.key = b.appendBucketKey(b.key[:0], r, depth, bucket)
		w.Delete(b.key)
	}
}

func (b *base) parseBucketKey(key []byte) (r Range, depth uint8, err error) {
	if len(key) != bucketKeySize || key[0] != b.kind || key[17] > maxDepth {
		return r, 0, fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
	}
	return Range{int64(binary.BigEndian.Uint64(key[1:])), int64(binary.BigEndian.Uint64(key[9:]))}, key[17], nil
}

func (b *base) loadBucket(p *pane, depth uint8, stored []byte, target int) error {
	if !p.stored {
		p.setDepth(depth)
		p.reserve(target << depth) // keys come in hash order, and would crowd a growing table
	}
	if depth != p.depth {
		return fmt.Errorf("%w: a pane has buckets of two sizes", state.ErrDamaged)
	}
	for len(stored) > 0 {
		size, n := binary.Uvarint(stored)
		if n <= 0 || size > uint64(len(stored)-n) {
			return fmt.Errorf("%w: a bucket ends too soon", state.ErrDamaged)
		}
		key := stored[n : n+int(size)]
		stored = stored[n+int(size):]
		known := len(p.entries)
		e, cell := b.cell(p, key, b.tableHash(xxhash.Sum64(key)))
		if int(e) < known {
			return fmt.Errorf("%w: a pane holds a key twice", state.ErrDamaged)
		}
		from := reader{rest: stored}
		if b.layout.load(&from, &p.notes, e); from.bad {
			return fmt.Errorf("%w: a key's notes cannot be read", state.ErrDamaged)
		}
		var err error
		if stored, err = b.set.Load(from.rest, cell); err != nil {
			return fmt.Errorf("%w: %w", state.ErrDamaged, err)
		}
	}
	return nil
}
