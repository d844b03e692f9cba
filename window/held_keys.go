package window

import "math"

// heldKeys is a table whose keys come and go for ever. A key keeps its number until it is
// released, and the number is then used again.
type heldKeys struct {
	table
	free  []int32
	waste int    // bytes of released keys
	other []byte // the buffer that keys move to next
}

// hold returns a key's number, and whether the key is new.
func (t *heldKeys) hold(key []byte, hash uint32) (e int32, fresh bool) {
	if 2*t.size() >= len(t.slots) {
		t.reserve(t.size() + 1)
	}
	mask := uint32(len(t.slots) - 1)
	at := hash >> (t.shift & 31)
	for ; t.slots[at] != 0; at = (at + 1) & mask {
		if slot := t.slots[at]; uint32(slot>>32) == hash && string(t.key(int32(slot)-1)) == string(key) {
			return int32(slot) - 1, false
		}
	}
	if t.waste > len(t.keys)/2+len(t.entries) || uint64(len(t.keys)+len(key)) > math.MaxUint32 {
		t.pack(len(key))
	}
	e, reused := takeLast(&t.free)
	if reused {
		t.holes--
	} else {
		e = int32(len(t.entries))
	}
	start := len(t.keys)
	t.keys = append(t.keys, key...)
	setHeld(&t.entries, e, entry{hash, uint32(start), uint32(len(t.keys))})
	t.slots[at] = uint64(hash)<<32 | uint64(e+1)
	return e, true
}

func (t *heldKeys) release(e int32) {
	t.waste += len(t.key(e))
	t.remove(e)
	t.free = append(t.free, e)
}

// pack closes the gaps between keys, before more bytes are added.
func (t *heldKeys) pack(more int) {
	if uint64(len(t.keys)-t.waste+more) > math.MaxUint32 {
		panic(Limit("the different keys of a table, or of one shard of a join, are past the limit of 4 GB"))
	}
	packed := t.other[:0]
	for e := range t.all {
		start := len(packed)
		packed = append(packed, t.key(e)...)
		t.entries[e].start, t.entries[e].end = uint32(start), uint32(len(packed))
	}
	t.keys, t.other, t.waste = packed, t.keys, 0
}
