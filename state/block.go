package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"sync/atomic"
)

const (
	// blockBytes keeps a block within one record. Blocks are large so that a batch of lookups
	// shares Badger's cost for each, and pages are small so that a lookup reads little of one.
	blockBytes = 240 << 10
	foundPage  = 512
	walkedPage = 4 << 10
	// slotBytes is a page's place in the directory: its first hash, its start, its first entry's number, and its checksum.
	slotBytes = 16
	// boundBytes is how much a block's head has of its first and last keys.
	boundBytes = 48
	// headBytes is about what a head takes in memory, besides its filter.
	headBytes = 320
)

// block is the head of some entries in order, which are never changed. It stays in memory.
type block struct {
	number             uint64
	run                *run
	size, count, pages int
	directorySum       uint32
	first, last        []byte
	// soonest and latest bound the entries' Until.
	soonest, latest int64
	filter          filter

	dead []uint64 // a bit for each entry; nil until one is removed
	live int
	// removals are not saved yet, and logged means that some are only in the log.
	removals               []stretch
	logged, hasStoredMarks bool

	data    []byte // until it is saved
	checked atomic.Bool
}

type stretch struct{ from, n int }

func (b *block) isDead(i int) bool { return b.dead != nil && b.dead[i/64]>>(i%64)&1 != 0 }

// nextLive is the first entry from i on that has not been removed. It may be past the last.
func (b *block) nextLive(i int) int {
	for b.dead != nil && i < b.count {
		if word := ^b.dead[i/64] >> (i % 64); word != 0 {
			return i + bits.TrailingZeros64(word)
		}
		i = i/64*64 + 64
	}
	return i
}

// mark reports whether the entry was live.
func (b *block) mark(i int) bool {
	if b.dead == nil {
		b.dead = make([]uint64, (b.count+63)/64)
	} else if b.isDead(i) {
		return false
	}
	b.dead[i/64] |= 1 << (i % 64)
	b.live--
	return true
}

// weight estimates the bytes that are still wanted.
func (b *block) weight(expired int64) int {
	share := float64(b.live) / float64(b.count)
	if b.soonest < expired && b.latest != math.MaxInt64 {
		share *= max(float64(b.latest)-float64(expired)+1, 0) / (float64(b.latest) - float64(b.soonest) + 1)
	}
	return int(share * float64(b.size))
}

func (b *block) memory() int { return headBytes + 8*len(b.filter) + b.count/8 }

// before reports whether all the block's keys are surely below one.
func (b *block) before(key []byte) bool { return bytes.Compare(b.last, bound(key)) < 0 }

func bound(key []byte) []byte { return key[:min(len(key), boundBytes)] }

// hashOf is the number that a key starts with.
func hashOf(key []byte) uint32 {
	if len(key) >= 4 {
		return binary.BigEndian.Uint32(key)
	}
	var padded [4]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint32(padded[:])
}

// pages are a block's bytes, for the length of a read. Each page is checked as it is read, so that
// a lookup need not touch the rest.
type pages struct {
	*block
	body, directory []byte
}

func (b *block) open(data []byte) pages {
	if len(data) != b.size {
		b.damaged()
	}
	at := b.size - slotBytes*b.pages
	if !b.checked.Load() {
		if crc32.Checksum(data[at:], castagnoli) != b.directorySum {
			b.damaged()
		}
		b.checked.Store(true)
	}
	return pages{b, data[:at], data[at:]}
}

func (b *block) damaged() {
	panic(Fault{fmt.Errorf("%w: spilled block %d fails its checksum", ErrDamaged, b.number)})
}

func (p pages) field(page, i int) uint32 {
	return binary.BigEndian.Uint32(p.directory[page*slotBytes+4*i:])
}
func (p pages) hash(page int) uint32 { return p.field(page, 0) }
func (p pages) index(page int) int   { return int(p.field(page, 2)) }

func (p pages) page(page int) []byte {
	start, end := int(p.field(page, 1)), len(p.body)
	if page+1 < p.pages {
		end = int(p.field(page+1, 1))
	}
	if start >= end || end > len(p.body) || crc32.Checksum(p.body[start:end], castagnoli) != p.field(page, 3) {
		p.damaged()
	}
	return p.body[start:end]
}

// nextEntry reads the first of some checked entries, given the key before it.
func nextEntry(entries, before []byte) (key, value, rest []byte) {
	shared, own, size, at := uint64(entries[0]), uint64(entries[1]), uint64(entries[2]), 3
	if shared|own|size >= 0x80 {
		var a, b, c int
		shared, a = binary.Uvarint(entries)
		own, b = binary.Uvarint(entries[a:])
		size, c = binary.Uvarint(entries[a+b:])
		at = a + b + c
	}
	entries = entries[at:]
	return append(before[:shared], entries[:own]...), entries[own : own+size : own+size], entries[own+size:]
}

// builder packs entries, which come in order, into blocks.
type builder struct {
	spill           *Spill
	head            *block
	body, directory []byte
	key             []byte
	pageStart       int
	hashes          []uint32
}

// fits reports whether an entry can join the block. One that is too large for any has a block to itself.
func (w *builder) fits(key, value []byte) bool {
	return w.head == nil || len(w.body)+len(w.directory)+len(key)+len(value)+2*slotBytes <= w.spill.cold.BlockBytes
}

func (w *builder) add(key, value []byte) {
	config, hash, shared := &w.spill.config, hashOf(key), 0
	if w.head == nil {
		w.head = &block{first: bytes.Clone(bound(key)), soonest: math.MaxInt64, latest: math.MinInt64}
	}
	head, page := w.head, walkedPage
	if config.Hashed {
		if page = foundPage; head.count == 0 || hash != w.hashes[len(w.hashes)-1] {
			w.hashes = append(w.hashes, hash)
		}
	}
	if head.count == 0 || len(w.body)-w.pageStart >= min(page, w.spill.cold.BlockBytes/4) {
		w.endPage()
		for _, field := range [...]uint32{hash, uint32(len(w.body)), uint32(head.count)} {
			w.directory = binary.BigEndian.AppendUint32(w.directory, field)
		}
	} else {
		for most := min(len(key), len(w.key)); shared < most && key[shared] == w.key[shared]; {
			shared++
		}
	}
	w.body = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(w.body, uint64(shared)), uint64(len(key)-shared)), uint64(len(value)))
	w.body, w.key = append(append(w.body, key[shared:]...), value...), append(w.key[:shared], key[shared:]...)
	until := int64(math.MaxInt64)
	if config.Until != nil {
		until = config.Until(key, value)
	}
	head.count, head.soonest, head.latest = head.count+1, min(head.soonest, until), max(head.latest, until)
}

func (w *builder) endPage() {
	if len(w.body) > w.pageStart {
		w.directory = binary.BigEndian.AppendUint32(w.directory, crc32.Checksum(w.body[w.pageStart:], castagnoli))
		w.pageStart = len(w.body)
	}
}

// finish adds the block to the end of a run, and returns its size.
func (w *builder) finish(to *run) int {
	b := w.head
	if b == nil {
		return 0
	}
	w.endPage()
	b.data = append(append(make([]byte, 0, len(w.body)+len(w.directory)), w.body...), w.directory...)
	b.size, b.live, b.pages, b.directorySum = len(b.data), b.count, len(w.directory)/slotBytes, crc32.Checksum(w.directory, castagnoli)
	b.last, b.filter = bytes.Clone(bound(w.key)), newFilter(w.hashes)
	w.spill.cold.create(b, to)
	w.head, w.body, w.directory, w.hashes, w.pageStart = nil, w.body[:0], w.directory[:0], w.hashes[:0], 0
	return b.size
}
