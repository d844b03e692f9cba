package window

import "math/bits"

// table numbers keys in order of arrival, by open addressing. It holds no pointers per key.
// The top bits of a hash choose the slot, so the keys of one hash prefix lie together.
type table struct {
	slots   []uint64 // hash<<32 | entry+1
	shift   uint8
	entries []entry
	keys    []byte
	holes   int // entries whose keys have been removed
}

type entry struct{ hash, start, end uint32 }

func (t *table) key(e int32) []byte { return t.keys[t.entries[e].start:t.entries[e].end] }

// intern returns a key's number, which is the old count of entries if the key is new.
func (t *table) intern(key []byte, hash uint32) int32 {
	if 2*len(t.entries) >= len(t.slots) {
		t.reserve(len(t.entries) + 1)
	}
	mask := uint32(len(t.slots) - 1)
	at := hash >> (t.shift & 31)
	for ; t.slots[at] != 0; at = (at + 1) & mask {
		if slot := t.slots[at]; uint32(slot>>32) == hash && string(t.key(int32(slot)-1)) == string(key) {
			return int32(slot) - 1
		}
	}
	start := len(t.keys)
	t.keys = append(t.keys, key...)
	t.entries = append(t.entries, entry{hash, uint32(start), uint32(len(t.keys))})
	t.slots[at] = uint64(hash)<<32 | uint64(len(t.entries))
	return int32(len(t.entries) - 1)
}

// find returns a key's number, or -1.
func (t *table) find(key []byte, hash uint32) int32 {
	if len(t.slots) == 0 {
		return -1
	}
	mask := uint32(len(t.slots) - 1)
	for at := hash >> t.shift; t.slots[at] != 0; at = (at + 1) & mask {
		if slot := t.slots[at]; uint32(slot>>32) == hash && string(t.key(int32(slot)-1)) == string(key) {
			return int32(slot) - 1
		}
	}
	return -1
}

// remove leaves a hole in the numbering. If the key comes again, it gets a new number.
func (t *table) remove(e int32) {
	mask, free := uint32(len(t.slots)-1), t.entries[e].hash>>t.shift
	for int32(t.slots[free])-1 != e {
		free = (free + 1) & mask
	}
	// Keys that were pushed past the slot move back, so that no search stops short of them.
	for at := (free + 1) & mask; t.slots[at] != 0; at = (at + 1) & mask {
		if own := uint32(t.slots[at]>>32) >> t.shift; (at-own)&mask >= (at-free)&mask {
			t.slots[free], free = t.slots[at], at
		}
	}
	t.slots[free], t.entries[e].start, t.entries[e].end = 0, 1, 0
	t.holes++
}

// abandon is remove, for a table that is about to be rebuilt and will not be searched until then.
func (t *table) abandon(e int32) {
	t.entries[e].start, t.entries[e].end = 1, 0
	t.holes++
}

func (t *table) gone(e int32) bool { return t.entries[e].start > t.entries[e].end }

func (t *table) size() int { return len(t.entries) - t.holes }

// all yields the entries that are not gone.
func (t *table) all(yield func(int32) bool) {
	for e := range int32(len(t.entries)) {
		if !t.gone(e) && !yield(e) {
			return
		}
	}
}

// reserve makes room for n keys, at no more than half full.
func (t *table) reserve(n int) {
	width := max(bits.Len(uint(2*n-1)), 2)
	if 1<<width <= len(t.slots) {
		return
	}
	old := t.slots
	t.slots, t.shift = make([]uint64, 1<<width), uint8(32-width)
	mask := uint32(len(t.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := uint32(slot>>32) >> t.shift
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = slot
	}
}

// withPrefix appends the entries whose hashes start with the depth bits of prefix.
func (t *table) withPrefix(dst []int32, prefix uint32, depth uint8) []int32 {
	if depth == 0 {
		for e := range t.all {
			dst = append(dst, e)
		}
		return dst
	}
	low := prefix << (32 - depth)
	first, last := int(low>>t.shift), int((low|(1<<(32-depth)-1))>>t.shift)
	for at := first; at < first+len(t.slots); at++ {
		slot := t.slots[at&(len(t.slots)-1)]
		if slot == 0 && at >= last { // a key lies at its own slot or in the run after it
			break
		}
		if slot != 0 && uint32(slot>>32)>>(32-depth) == prefix {
			dst = append(dst, int32(slot)-1)
		}
	}
	return dst
}

// bytes is the memory that the table takes.
func (t *table) bytes() int { return 8*cap(t.slots) + 12*cap(t.entries) + cap(t.keys) }

func (t *table) reset() {
	clear(t.slots)
	t.entries, t.keys = t.entries[:0], t.keys[:0]
}
