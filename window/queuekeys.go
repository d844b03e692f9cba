package window

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// keyBook numbers keys. Unlike a table, it gives a forgotten key's number to the next new one, so
// that what others keep by that number never has to move.
type keyBook struct {
	shelf
	salt  uint64
	slots []uint64 // hash<<32 | number+1, by open addressing
	shift uint8
	keys  []bookedKey
	data  slab
	parts []keyPart
	// trails are among the parts. cold is nil in a book of sessions, which spill by themselves.
	trails  []*trail
	cold    *coldKeys
	reading reader

	// life is the event time for which an untouched key is kept, or negative for ever.
	life int64
	// ends has each key once, no later than its end.
	ends agenda
}

type bookedKey struct {
	stamp int64 // when it was last touched, or Unknown if that did not matter then
	count int64 // of its rows
	data  slabRef
	hash  uint32
}

// keyPart is something that is kept for each key of a book.
type keyPart interface {
	// open readies a new key's part.
	open(key int32)
	// forget lets go of a key's part, by the next flush.
	forget(key int32)
	flush()
	memory() int
	// appendPart and loadPart handle what is stored with the key, if anything.
	appendPart(dst []byte, key int32) []byte
	loadPart(from *reader, key int32)
}

func newKeyBook(salt uint64, life int64) *keyBook {
	const width = 4
	b := &keyBook{salt: salt | 1, life: min(life, shelfFarthest), slots: make([]uint64, 1<<width), shift: 32 - width}
	b.shelf = newShelf(b, keyShelf, 0)
	return b
}

// lifeOf is the life that a Config.TTL gives.
func lifeOf(ttl int64) int64 {
	if ttl > 0 {
		return ttl
	}
	return -1
}

func (b *keyBook) bytes(id int32) []byte { return b.data.bytes(b.keys[id].data) }

// short is the part of an Input's hash that the book uses.
func (b *keyBook) short(hash uint64) uint32 { return uint32(hash * b.salt >> 32) }

// find returns a key's number, or noItem. The hash is that of an Input.
func (b *keyBook) find(key []byte, hash uint64) int32 {
	short, mask := b.short(hash), uint32(len(b.slots)-1)
	for at := short >> b.shift; b.slots[at] != 0; at = (at + 1) & mask {
		if slot := b.slots[at]; uint32(slot>>32) == short && string(b.bytes(int32(slot)-1)) == string(key) {
			return int32(slot) - 1
		}
	}
	return noItem
}

func (b *keyBook) lookUp(key []byte) int32 { return b.find(key, xxhash.Sum64(key)) }

// insert adds a key that find does not know.
func (b *keyBook) insert(key []byte, hash uint64, stamp int64) int32 {
	if old := b.slots; 2*b.size() >= len(old) {
		b.slots, b.shift = make([]uint64, 2*len(old)), b.shift-1
		for _, slot := range old {
			if slot != 0 {
				b.place(slot)
			}
		}
	}
	id, short := b.add(), b.short(hash)
	b.keys = setItem(b.keys, id, bookedKey{stamp: stamp, data: b.data.put(key), hash: short})
	if b.place(uint64(short)<<32 | uint64(id+1)); b.life >= 0 {
		b.ends.push(agendaEntry{at: b.end(id), id: id})
	}
	for _, p := range b.parts {
		p.open(id)
	}
	return id
}

func (b *keyBook) place(slot uint64) {
	at := uint32(slot>>32) >> b.shift
	for b.slots[at] != 0 {
		at = (at + 1) & uint32(len(b.slots)-1)
	}
	b.slots[at] = slot
}

// hide makes find miss a key, if it does not already.
func (b *keyBook) hide(id int32) {
	mask, free := uint32(len(b.slots)-1), b.keys[id].hash>>b.shift
	for ; int32(b.slots[free])-1 != id; free = (free + 1) & mask {
		if b.slots[free] == 0 {
			return
		}
	}
	// Keys that were pushed past the slot move back, so that no search stops short of them.
	for at := (free + 1) & mask; b.slots[at] != 0; at = (at + 1) & mask {
		if own := uint32(b.slots[at]>>32) >> b.shift; (at-own)&mask >= (at-free)&mask {
			b.slots[free], free = b.slots[at], at
		}
	}
	b.slots[free] = 0
}

func (b *keyBook) forget(id int32) {
	for _, p := range b.parts {
		p.forget(id)
	}
	b.hide(id)
	b.data.release(b.keys[id].data)
	b.remove(id)
}

// end is the first time at which a key is forgotten. If it has no stamp, that is when it will get one.
func (b *keyBook) end(id int32) int64 {
	if b.keys[id].stamp == Unknown {
		return Unknown + 1
	}
	return b.keys[id].stamp + b.life + 1
}

func (b *keyBook) over(id int32, now int64) bool {
	return b.life >= 0 && b.keys[id].stamp != Unknown && now >= b.end(id)
}

// of returns the number of a row's key. A key that is over by then starts anew, under another
// number, so results do not depend on when sweep runs. The old number lasts until it does.
func (b *keyBook) of(key []byte, hash uint64, now int64) int32 {
	id := b.find(key, hash)
	if id != noItem {
		if !b.over(id, now) {
			return id
		}
		b.hide(id)
	}
	return b.insert(key, hash, now)
}

func (b *keyBook) touch(id int32, now int64) {
	b.keys[id].stamp = max(b.keys[id].stamp, now)
	b.change(id)
}

// sweep forgets the keys that are over, given that no row is to come before now.
// It leaves the true end of a key at the top of ends.
func (b *keyBook) sweep(now int64) {
	for len(b.ends.entries) > 0 {
		top := b.ends.entries[0]
		if b.keys[top.id].stamp == Unknown && now != Unknown && now != Finished {
			b.touch(top.id, now) // it was stored before state_ttl was set
		}
		if end := b.end(top.id); end <= now {
			b.ends.pop()
			b.forget(top.id)
		} else if end > top.at {
			b.ends.replaceTop(agendaEntry{at: end, id: top.id})
		} else {
			break
		}
	}
	for _, p := range b.parts {
		p.flush()
	}
}

// loadKey reads a key, which another shelf's items may have named already.
func (b *keyBook) loadKey(from *reader) int32 { return b.keyed(readSized(from)) }

// keyed returns a key's number, and adds it with no stamp if it is new.
func (b *keyBook) keyed(key []byte) int32 {
	hash := xxhash.Sum64(key)
	if id := b.find(key, hash); id != noItem {
		return id
	}
	return b.insert(key, hash, Unknown)
}

func (b *keyBook) itemTime(id int32) int64 { return b.keys[id].stamp }

func (b *keyBook) appendItem(dst []byte, id int32) []byte {
	return b.appendParts(appendSized(dst, b.bytes(id)), id)
}

func (b *keyBook) appendParts(dst []byte, id int32) []byte {
	dst = binary.AppendVarint(dst, b.keys[id].count)
	for _, p := range b.parts {
		dst = p.appendPart(dst, id)
	}
	return dst
}

func (b *keyBook) loadItem(time int64, from *reader) int32 {
	id := b.loadKey(from)
	from.bad = from.bad || b.homes[id] != itemUnsaved
	b.keys[id].stamp = time
	b.loadParts(from, id)
	return id
}

func (b *keyBook) loadParts(from *reader, id int32) {
	b.keys[id].count = readCount(from)
	for _, p := range b.parts {
		if !from.bad {
			p.loadPart(from, id)
		}
	}
}

// picked visits the keys that a filter picks, from a bounded number.
func (b *keyBook) picked(keys KeyFilter, visit func(id int32) bool) {
	try := func(id int32) bool {
		return id == noItem || !b.holds(id) || keys.Passes != nil && !keys.Passes(b.bytes(id)) || visit(id)
	}
	if keys.Only != nil {
		for _, key := range keys.Only {
			if !try(b.lookUp(key)) {
				return
			}
		}
		return
	}
	for id := int32(0); int(id) < min(len(b.keys), queuePeekScan) && try(id); {
		id++
	}
}
