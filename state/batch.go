package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

const (
	maxBatchBytes = 16 << 20
	// smallSort is the most items that are sorted by comparing them.
	smallSort = 48
)

// batch is entries that wait to be sorted. Batches are shared, since few spills fill one at a time.
type batch struct {
	bytes        []byte
	items, spare []item
	builder
}

type item struct {
	digits          uint64 // eight bytes of the key, while sorting
	start, mid, end uint32
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) add(key, value []byte) {
	start := len(b.bytes)
	b.bytes = append(append(b.bytes, key...), value...)
	b.items = append(b.items, item{0, uint32(start), uint32(start + len(key)), uint32(len(b.bytes))})
}

func (b *batch) memory() int        { return len(b.bytes) + 24*len(b.items) }
func (b *batch) key(i int) []byte   { return b.bytes[b.items[i].start:b.items[i].mid] }
func (b *batch) value(i int) []byte { return b.bytes[b.items[i].mid:b.items[i].end] }

func (b *batch) recycle() {
	if b.bytes, b.items, b.spill = b.bytes[:0], b.items[:0], nil; cap(b.bytes) <= 2*maxBatchBytes {
		batches.Put(b)
	}
}

func (b *batch) compare(x, y item) int {
	return bytes.Compare(b.bytes[x.start:x.mid], b.bytes[y.start:y.mid])
}

func (b *batch) sort() {
	if !slices.IsSortedFunc(b.items, b.compare) {
		b.spare = slices.Grow(b.spare[:0], len(b.items))[:len(b.items)]
		b.sortFrom(b.items, 0)
	}
}

// sortFrom sorts items whose keys are alike before a place.
func (b *batch) sortFrom(items []item, place uint32) {
	const deepest = 64
	longer := false
	for i, it := range items {
		if key := b.bytes[min(it.start+place, it.mid):it.mid]; len(key) >= 8 {
			items[i].digits, longer = binary.BigEndian.Uint64(key), longer || len(key) > 8
		} else {
			var padded [8]byte
			copy(padded[:], key)
			items[i].digits = binary.BigEndian.Uint64(padded[:])
		}
	}
	b.sortDigits(items, place, longer && place < deepest)
}

// sortDigits deals items by the highest eight bits in which their digits differ, and then sorts each pile.
func (b *batch) sortDigits(items []item, place uint32, deeper bool) {
	differ := uint64(0)
	for _, it := range items {
		differ |= it.digits ^ items[0].digits
	}
	if len(items) <= smallSort || differ == 0 && !deeper {
		slices.SortFunc(items, func(x, y item) int {
			if x.digits != y.digits {
				return cmp.Compare(x.digits, y.digits)
			}
			return b.compare(x, y)
		})
		return
	} else if differ == 0 {
		b.sortFrom(items, place+8)
		return
	}
	var ends [256]int32
	shift, total := max(bits.Len64(differ)-8, 0), int32(0)
	for _, it := range items {
		ends[byte(it.digits>>shift)]++
	}
	for pile, n := range ends {
		ends[pile], total = total, total+n
	}
	for _, it := range items {
		end := &ends[byte(it.digits>>shift)]
		b.spare[*end] = it
		*end++
	}
	copy(items, b.spare)
	start := int32(0)
	for _, end := range ends {
		if end-start > 1 {
			b.sortDigits(items[start:end], place, deeper)
		}
		start = end
	}
}
