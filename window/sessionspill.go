package window

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weir/weir/state"
)

// The names of the spills of Sessions.
const (
	laterSessions = iota
	keyedSessions
	sessionEnds
)

// mostSought is how many sessions are looked for at once.
const mostSought = 4096

// coldSessions are sessions that are out of memory. Add never reads them, so each may be only a
// part of a session, and the parts are put together before any of them is given.
type coldSessions struct {
	room *recallRoom
	// later are those that started too late to matter to the next session to close, by their start.
	later *datedSpill
	// keyed are the rest, by key. ends has their last times and hashes, and those of some that have gone.
	keyed, ends *datedSpill

	hashes []uint32 // scratch, as are the rest
	passed []bool
	found  []int32
}

func newColdSessions(cold *state.Cold) coldSessions {
	room := newRecallRoom(cold)
	return coldSessions{
		room: room, later: room.spill(laterSessions, false, leadingVarint),
		keyed: room.spill(keyedSessions, true, leadingVarint), ends: room.spill(sessionEnds, false, nil),
	}
}

func (c *coldSessions) size() int { return c.later.Len() + c.keyed.Len() }

// Partials implements Timed.
func (s *Sessions) Partials() int { return s.open.size() + s.cold.size() }

// Bytes implements Spiller.
func (s *Sessions) Bytes() int {
	o := s.open
	return o.memory() + o.set.Bytes() + o.book.memory() + heldSize(o.roots) + heldSize(o.sessions) + o.ends.memory() + heldSize(s.closing)
}

// Expect implements Spiller. Add reads nothing.
func (s *Sessions) Expect(*Input, []int32) {}

// Shrink implements Spiller. The sessions that have been quiet for longest go.
func (s *Sessions) Shrink(target int) {
	for range shrinkTries {
		if bytes := float64(s.Bytes()) * s.open.filled(); bytes > float64(target) {
			s.evict(1-float64(target)/bytes, target)
		}
		s.closing, s.busy = nil, 0
		if s.rebuild(s.build); s.Bytes() <= target+target/4 || s.open.size() == 0 {
			return
		}
	}
}

// evict spills a share of the sessions. An outsized one that is soon needed stays.
func (s *Sessions) evict(share float64, target int) {
	o, c := s.open, &s.cold
	quieter := func(i, j int32) int {
		return cmp.Or(cmp.Compare(o.sessions[i].last, o.sessions[j].last), cmp.Compare(i, j))
	}
	cut, soon := o.sampledCut(share, quieter), s.nextLast()+s.gap
	var key, stored []byte
	for id := range int32(len(o.sessions)) {
		if !o.holds(id) || share < 1 && quieter(id, cut) > 0 {
			continue
		}
		one := &o.sessions[id]
		stored = o.appendSpilled(stored[:0], id)
		size, hash := recalledBytes(1, len(o.keyOf(id))+len(stored)), o.book.keys[one.key].hash
		switch {
		case one.first > soon:
			key = append(appendRising(key[:0], one.first), o.keyOf(id)...)
			c.later.Add(key, stored)
		case c.room.outsized(size, target):
			continue
		default:
			key = append(binary.BigEndian.AppendUint32(key[:0], hash), o.keyOf(id)...)
			c.keyed.Add(key, stored)
			key, stored = binary.BigEndian.AppendUint32(appendRising(key[:0], one.last), hash), binary.AppendVarint(stored[:0], int64(size))
			c.ends.Add(key, stored)
		}
		o.abandon(id)
	}
	c.later.flush()
	c.keyed.flush()
	c.ends.flush()
}

// releaseSpilled is Release while anything is spilled. Sessions that end together come in no particular order.
func (s *Sessions) releaseSpilled(watermark int64, piece int) *Rows {
	o, c := s.open, &s.cold
	for s.Due() <= watermark {
		if c.room.pause(s.Due() == watermark) {
			s.rows.Partial = true
			return noSequenced(&s.rows)
		}
		// No session may close while one that it could reach is among the later.
		latest := min(watermark, c.later.earliest()) - s.gap - 1
		if min(o.nextLast(), c.ends.earliest()) > latest {
			s.recallLater()
			continue
		}
		if c.ends.earliest() < o.nextLast() {
			s.recallEnding()
		}
		if o.nextLast() <= min(latest, c.ends.earliest()) && !s.whole(o.ends.entries[0].id) {
			s.seekNext()
		}
		if chosen := s.takeSought(min(latest, c.ends.earliest()), piece); len(chosen) > 0 {
			return s.give(chosen, watermark)
		}
	}
	c.room.used = 0
	return nil
}

// recallLater brings back the first of the later sessions, and the keyed ones that they may continue.
func (s *Sessions) recallLater() {
	c, size := &s.cold, 0
	cursor := c.later.Seek(nil, nil)
	defer cursor.Close()
	for c.hashes = c.hashes[:0]; size <= c.room.batch() && cursor.Next(); cursor.Remove() {
		s.want(s.open.absorb(laterKey(cursor.Key()), cursor.Value()))
		size += recalledBytes(1, len(cursor.Key())+len(cursor.Value()))
	}
	c.room.used += size
	s.recallKeyed(Never)
}

// want adds a key to those for the next recallKeyed, which must bring back all of their sessions.
func (s *Sessions) want(key int32) {
	if o, c := s.open, &s.cold; c.keyed.Len() > 0 && !o.roots[key].sought {
		c.hashes, o.roots[key].sought = append(c.hashes, o.book.keys[key].hash), true
	}
}

func laterKey(entry []byte) []byte {
	from := reader{rest: entry}
	from.rising()
	return from.rest
}

func endingHash(entry []byte) uint32 { return binary.BigEndian.Uint32(entry[len(entry)-4:]) }

// recallEnding brings back the keyed sessions that end first.
func (s *Sessions) recallEnding() {
	c, through := &s.cold, Unknown
	cursor := c.ends.Seek(nil, nil)
	defer cursor.Close()
	c.hashes = c.hashes[:0]
	for size := 0; size <= c.room.cold.Room/2 && cursor.Next(); cursor.Remove() {
		c.hashes, through = append(c.hashes, endingHash(cursor.Key())), leadingRising(cursor.Key(), nil)
		size += int(leadingVarint(nil, cursor.Value()))
	}
	s.recallKeyed(through)
}

// recallKeyed brings back the sessions of the hashes in the scratch that end by a time.
func (s *Sessions) recallKeyed(through int64) {
	o, c := s.open, &s.cold
	c.hashes = distinctHashes(c.hashes)
	c.passed, c.found = append(c.passed[:0], make([]bool, len(c.hashes))...), c.found[:0]
	c.keyed.Find(c.hashes, func(i int, entry, stored []byte) state.Verdict {
		if leadingVarint(nil, stored) > through {
			c.passed[i] = true
			return state.Keep
		}
		c.found = append(c.found, int32(i), o.absorb(entry[4:], stored))
		c.room.used += recalledBytes(1, len(entry)+len(stored))
		return state.Remove
	})
	for pair := range slices.Chunk(c.found, 2) {
		if !c.passed[pair[0]] {
			o.roots[pair[1]].sought = true
		}
	}
	if s.added(); c.keyed.Len() == 0 {
		c.ends.Clear()
	}
}

// whole reports whether no part of a session can be among the keyed.
func (s *Sessions) whole(id int32) bool {
	return s.cold.keyed.Len() == 0 || s.open.roots[s.open.sessions[id].key].sought
}

// seekNext brings back the rest of the sessions in memory that end next. It looks past the watermark, to have many to read together.
func (s *Sessions) seekNext() {
	o, c := s.open, &s.cold
	c.hashes = c.hashes[:0]
	left := min(c.room.cold.Room/2/recalledBytes(1, 32), mostSought)
	o.ends.ascend(func(last int64, id int32) (int64, int32, bool) {
		if one := &o.sessions[id]; one.listed == last {
			s.want(one.key)
		}
		left--
		return 0, noItem, left > 0
	})
	s.recallKeyed(Never)
}

// takeSought takes the next sessions that end by a time, for as long as they are known to be whole.
func (s *Sessions) takeSought(last int64, piece int) []int32 {
	o, ids := s.open, s.chosen[:0]
	for ; len(ids) < piece && o.nextLast() <= last; o.ends.pop() {
		id := o.ends.entries[0].id
		if !s.whole(id) {
			break
		}
		ids, o.sessions[id].listed = append(ids, id), Unknown
	}
	s.chosen = ids
	return ids
}

// absorb adds a spilled session, joins it to those within the gap, and returns its key's number.
func (o *openSessions) absorb(encoded, stored []byte) int32 {
	from := reader{rest: stored}
	last := from.int()
	first, key := last-readCount(&from), o.book.keyed(encoded)
	id, after := o.near(key, first, last)
	if id == noItem {
		id = after
	}
	if id == noItem {
		id = o.begin(key, first, last)
		loadNumberedCell(&from, o.set, id)
	} else {
		o.one[0] = int32(len(o.sessions))
		o.set.Number(len(o.sessions) + 1)
		loadNumberedCell(&from, o.set, o.one[0])
		o.set.Merge(id, o.one[0])
		o.set.Clear(o.one[:])
	}
	from.endRecalled()
	one := &o.sessions[id]
	one.first, one.last, one.weight = min(one.first, first), max(one.last, last), one.weight+int64(len(stored))
	for after != noItem {
		if _, after = o.near(key, o.sessions[id].first, o.sessions[id].last); after != noItem {
			id = o.merge(id, after)
		}
	}
	o.change(id)
	o.newest = max(o.newest, last)
	return key
}

func (o *openSessions) appendSpilled(dst []byte, id int32) []byte {
	one := &o.sessions[id]
	return o.set.Store(binary.AppendVarint(binary.AppendVarint(dst, one.last), one.last-one.first), id)
}
