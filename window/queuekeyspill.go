package window

import (
	"cmp"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/state"
)

// The names of a sequencer's spills. Each of its books has the last two, in turn.
const (
	queuedSpill = iota
	stampedSpill
	unstampedSpill
)

// firstRecall is how many keys are read back at once, until their size is known.
const firstRecall = 16

// coldKeys are the keys of a book that are out of memory, each with all of its parts. It outlasts a rebuild.
type coldKeys struct {
	room *recallRoom
	// Keys with no stamp are apart, so that they can be given one once there is a TTL.
	stamped, unstamped *datedSpill
	heat               heat
	// typical is the memory of the keys that were last read back, or 0.
	typical int
	// swept is how far event time has come, and shrunk how far it had at the last Shrink.
	swept, shrunk int64

	hashes []uint32 // scratch
}

func newColdKeys(room *recallRoom, book int) *coldKeys {
	return &coldKeys{
		room: room, swept: Unknown, shrunk: Unknown,
		stamped:   room.spill(byte(stampedSpill+2*book), true, leadingVarint),
		unstamped: room.spill(byte(unstampedSpill+2*book), true, nil),
	}
}

func (c *coldKeys) size() int { return c.stamped.Len() + c.unstamped.Len() }

// recallable is about how many keys can be read back at once.
func (c *coldKeys) recallable() int {
	if c.typical == 0 {
		return firstRecall
	}
	return max(c.room.cold.Room/2/c.typical, 1)
}

// recalledBytes guesses the memory of keys, or sessions, from the size of their entries.
func recalledBytes(entries, stored int) int { return 64*entries + 6*stored }

func (b *keyBook) memory() int {
	bytes := b.shelf.memory() + heldSize(b.slots) + heldSize(b.keys) + b.data.memory() + b.ends.memory()
	for _, p := range b.parts {
		bytes += p.memory()
	}
	return bytes
}

// evict spills a share of the keys, the least used. The book and its trails must then be rebuilt.
// An outsized key that has been used since the last time stays, since its next row would bring it all back.
func (b *keyBook) evict(share float64, target int) {
	if b.size() == 0 {
		return
	}
	c := b.cold
	colder := func(i, j int32) int {
		x, y := &b.keys[i], &b.keys[j]
		return cmp.Or(cmp.Compare(c.heat.of(x.hash), c.heat.of(y.hash)), cmp.Compare(x.stamp, y.stamp), cmp.Compare(i, j))
	}
	cut, keys := b.sampledCut(share, colder), b.size()
	var key, stored []byte
	for id := range int32(len(b.keys)) {
		if !b.holds(id) || share < 1 && colder(id, cut) > 0 {
			continue
		}
		k, to := &b.keys[id], c.unstamped
		if stored = stored[:0]; k.stamp != Unknown {
			stored, to = binary.AppendVarint(stored, k.stamp), c.stamped
		}
		stored = b.appendParts(stored, id)
		for _, t := range b.trails {
			stored = t.appendPanes(stored, id)
		}
		if c.room.outsized(recalledBytes(1, len(stored)), target) && k.stamp >= c.shrunk {
			continue
		}
		key = append(binary.BigEndian.AppendUint32(key[:0], k.hash), b.bytes(id)...)
		to.Add(key, stored)
		b.abandon(id)
		for _, t := range b.trails {
			t.abandonPanes(id)
		}
	}
	c.stamped.flush()
	c.unstamped.flush()
	c.heat.cool(min(keys, 4*b.size()))
}

// restore puts a spilled key in a book, which need not be the one that it left.
func (b *keyBook) restore(entry, stored []byte, stamped bool) {
	from, stamp := &b.reading, Unknown
	if *from = (reader{rest: stored}); stamped {
		stamp = from.int()
	}
	id := b.insert(entry[4:], xxhash.Sum64(entry[4:]), stamp)
	b.loadParts(from, id)
	for _, t := range b.trails {
		t.loadPanes(from, id)
	}
	from.endRecalled()
}

// find visits the entries of some hashes. Keys that only share a hash with those that are wanted come too.
func (c *coldKeys) find(hashes []uint32, visit func(entry, stored []byte, stamped bool) state.Verdict) {
	for _, s := range [...]*datedSpill{c.stamped, c.unstamped} {
		s.Find(hashes, func(_ int, entry, stored []byte) state.Verdict { return visit(entry, stored, s == c.stamped) })
	}
}

// recall brings back the keys of some waiting rows.
func (b *keyBook) recall(q *rowQueue, ids []int32) {
	c := b.cold
	if 2*b.size() > len(c.heat.counts) { // it could no longer tell keys apart
		c.heat.cool(b.size())
	}
	c.hashes = c.hashes[:0]
	for _, id := range ids {
		key, _ := q.split(id)
		hash := q.rows[id].hash
		if c.heat.touch(b.short(hash)); b.find(key, hash) == noItem {
			c.hashes = append(c.hashes, b.short(hash))
		}
	}
	keys, bytes := 0, 0
	c.find(distinctHashes(c.hashes), func(entry, stored []byte, stamped bool) state.Verdict {
		b.restore(entry, stored, stamped)
		keys, bytes = keys+1, bytes+recalledBytes(1, len(entry)+len(stored))
		return state.Remove
	})
	c.room.used += bytes
	// It falls slowly, since a few rows may have small keys by chance.
	c.typical = max(bytes/max(keys, 1), c.typical-c.typical/8, recalledBytes(1, 0))
}

// awaitsStamps reports whether some spilled keys were stored before the TTL was set.
func (b *keyBook) awaitsStamps() bool { return b.life >= 0 && b.cold.unstamped.Len() > 0 }

// recallUnstamped brings some of those back, for sweep to stamp.
func (b *keyBook) recallUnstamped() {
	c := b.cold.unstamped.Seek(nil, nil)
	defer c.Close()
	for size := 0; size <= b.cold.room.cold.Room && c.Next(); c.Remove() {
		b.restore(c.Key(), c.Value(), false)
		size += recalledBytes(1, len(c.Key())+len(c.Value()))
	}
}

// spilledEnd is when the last spilled key is over, or Never.
func (b *keyBook) spilledEnd() int64 {
	switch {
	case b.awaitsStamps():
		return Unknown + 1
	case b.life < 0 || b.cold.stamped.Len() == 0:
		return Never
	}
	return b.cold.stamped.newest() + b.life + 1
}

// sweepSpilled lets the spills drop the keys that are over. One that is read back first is over all the same.
func (b *keyBook) sweepSpilled(now int64) {
	const stages = 32 // of a life, so that Tidy need not look at every block in every round
	c := b.cold
	if c.swept = max(c.swept, now); b.life < 0 || now == Unknown || c.size() == 0 {
		return
	}
	if now == Finished {
		c.unstamped.Clear()
	}
	if c.stamped.Len() > 0 && now > c.stamped.newest()+b.life {
		c.stamped.Clear()
	} else if stage := b.life/stages + 1; c.stamped.Len() > 0 {
		c.stamped.Expire((now/stage-1)*stage - b.life)
	}
}

// copySpilled gives another book up to limit of the spilled keys that a filter picks, from a bounded number.
func (b *keyBook) copySpilled(to *keyBook, keys KeyFilter, limit int) {
	size, scanned := 0, 0
	try := func(entry, stored []byte, stamped bool) state.Verdict {
		over := stamped && b.life >= 0 && b.cold.swept > leadingVarint(nil, stored)+b.life
		if !over && to.size() < limit && size < queuePieceBytes && keys.picks(entry[4:]) {
			to.restore(entry, stored, stamped)
			size += recalledBytes(1, len(stored))
		}
		return state.Keep
	}
	if keys.Only != nil {
		b.cold.find(b.shortHashes(keys.Only), try)
		return
	}
	c := b.cold.stamped.Seek(nil, nil)
	defer c.Close()
	for ; to.size() < limit && scanned < queuePeekScan && c.Next(); scanned++ {
		try(c.Key(), c.Value(), true)
	}
}

func (b *keyBook) shortHashes(keys [][]byte) (hashes []uint32) {
	for _, key := range keys {
		hashes = append(hashes, b.short(xxhash.Sum64(key)))
	}
	return distinctHashes(hashes)
}

// appendPanes writes all of a key's panes: how many, and then each as it is in a segment, without the key.
func (t *trail) appendPanes(dst []byte, key int32) []byte {
	n, before := int64(0), int64(0)
	for id := t.keys[key].head; id != noItem; id = t.panes[id].next {
		n++
	}
	dst = binary.AppendVarint(dst, n)
	for id := t.keys[key].head; id != noItem; id = t.panes[id].next {
		dst = t.appendPane(binary.AppendVarint(dst, t.panes[id].first-before), id)
		before = t.panes[id].first
	}
	return dst
}

func (t *trail) loadPanes(from *reader, key int32) {
	for n, time := readCount(from), int64(0); n > 0 && !from.bad; n-- {
		time += from.int()
		t.link(t.loadPane(time, key, from))
	}
}

func (t *trail) abandonPanes(key int32) {
	for id := t.keys[key].head; id != noItem; id = t.panes[id].next {
		t.abandon(id)
	}
}

func (t *trail) memory() int {
	return t.shelf.memory() + t.set.Bytes() + heldSize(t.keys) + heldSize(t.panes) + heldSize(t.values) + t.data.memory()
}

// Bytes implements Spiller.
func (s *sequencer) Bytes() int {
	bytes := s.queue.memory()
	for _, b := range s.books {
		bytes += b.memory() + len(b.cold.heat.counts)
	}
	return bytes
}

// Expect implements Spiller. A key is not needed until its row is released, and is read with those of its piece.
func (s *sequencer) Expect(*Input, []int32) {}

// Shrink implements Spiller. Waiting rows go first, because they are written and read back in order, and only once.
func (s *sequencer) Shrink(target int) {
	s.settle()
	kept := s.queue.evict(min(target/4, s.room.cold.Room))
	for range shrinkTries {
		bytes := 0.0
		for _, b := range s.books {
			bytes += float64(b.memory()) * b.filled()
		}
		if room := float64(target - kept); bytes > room {
			for _, b := range s.books {
				b.evict(1-room/bytes, target)
			}
		}
		s.rebuild(s.build)
		s.loaded, s.busy = true, 0
		if s.settle(); s.Bytes() <= target+target/4 || s.shelves.Partials() == s.queue.size() {
			break
		}
	}
	for _, c := range s.coldKeys {
		c.shrunk = c.swept
	}
}
