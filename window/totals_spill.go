package window

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/state"
)

// spilledTotals is what running totals keep out of memory. A key is in one place: in memory, or in
// one of the spills until a record or Changes brings it back.
type spilledTotals struct {
	// given has the keys whose rows have been given, and changed the others.
	given, changed *state.Spill
	heat           heat
	// wanted are hashes to look for. asked, in order, have been looked for since the last Shrink.
	wanted, asked []uint32

	totalsProgress
	stored totalsProgress
	// isStored means that stored has been saved.
	isStored bool
}

type totalsProgress struct {
	// since is when state_ttl began to run for keys that were spilled without one.
	since int64
	// expired is the time below which the stamp of a key in given means that it is forgotten.
	expired int64
	// numbers counts the keys that have shed values.
	numbers int64
}

func newSpilledTotals(cold *state.Cold) spilledTotals {
	return spilledTotals{
		given:   cold.Spill('g', state.SpillConfig{Hashed: true, Until: func(_, stored []byte) int64 { return storedStamp(stored) }}),
		changed: cold.Spill('c', state.SpillConfig{Hashed: true}), totalsProgress: totalsProgress{since: Unknown, expired: math.MinInt64},
	}
}

// spillHash turns a table's hash into a spill's, and back. Their orders differ, so that keys which
// come back in the one do not crowd a stretch of the other.
func spillHash(hash uint32) uint32 { return bits.Reverse32(hash) }

func (s *spilledTotals) size() int { return s.given.Len() + s.changed.Len() }

// forgotten reports whether a spilled key has run out of time, though it may not have been dropped yet.
func (s *spilledTotals) forgotten(stored []byte) bool {
	if len(stored) == 0 || stored[0]&changed != 0 {
		return false
	}
	stamp := storedStamp(stored)
	return stamp < s.expired && (stamp != Unknown || s.since != Unknown && s.since < s.expired)
}

// find visits the keys with some spill hashes, which are in order, and perhaps takes them out.
func (s *spilledTotals) find(hashes []uint32, verdict state.Verdict, visit func(key, stored []byte)) {
	for _, spill := range [...]*state.Spill{s.given, s.changed} {
		spill.Find(hashes, func(_ int, key, stored []byte) state.Verdict {
			if !s.forgotten(stored) {
				visit(key, stored)
			}
			return verdict
		})
	}
}

// scan visits every key, for as long as visit says so.
func (s *spilledTotals) scan(visit func(key, stored []byte) bool) {
	more := true
	for _, spill := range [...]*state.Spill{s.given, s.changed} {
		func() {
			c := spill.Seek(nil, nil)
			defer c.Close()
			for more && c.Next() {
				more = s.forgotten(c.Value()) || visit(c.Key(), c.Value())
			}
		}()
	}
}

// Bytes implements Spiller.
func (t *Totals) Bytes() int { return t.bytes() + 4*cap(t.changed) + len(t.spilled.heat.counts) }

// Expect implements Spiller.
func (t *Totals) Expect(in *Input, rows []int32) {
	s := &t.spilled
	if s.size() == 0 {
		return
	}
	for _, row := range rows {
		route := &in.routes[row]
		if hash := t.tableHash(route.hash); t.pane.find(in.keys[route.key.Start:route.key.End], hash) < 0 {
			if _, asked := slices.BinarySearch(s.asked, spillHash(hash)); !asked {
				s.wanted = append(s.wanted, spillHash(hash))
			}
		}
	}
}

func (t *Totals) recallWanted() {
	s := &t.spilled
	if len(s.wanted) == 0 {
		return
	}
	slices.Sort(s.wanted)
	s.asked, s.wanted = slices.Compact(s.wanted), s.asked[:0]
	s.find(s.asked, state.Remove, t.recall)
}

// recallChanged brings back up to piece keys whose rows have yet to be given.
func (t *Totals) recallChanged(piece int) {
	c := t.spilled.changed.Seek(nil, nil)
	defer c.Close()
	for room := t.Cold.Room; piece > 0 && room > 0 && c.Next(); piece-- {
		t.recall(c.Key(), c.Value())
		room -= 96 + len(c.Key()) + 3*len(c.Value())
		c.Remove()
	}
}

func (t *Totals) recall(key, stored []byte) {
	p := &t.pane
	e := t.loadSpilled(p, key, stored)
	if t.layout.stamped && p.stamps[e] == Unknown {
		p.stamps[e] = t.spilled.since
	}
	if p.marks[e]&changed != 0 {
		t.changed = append(t.changed, e)
	}
}

func (b *base) loadSpilled(p *pane, key, stored []byte) int32 {
	if len(key) < 4 {
		mustBeSound(errors.New("it has no hash"))
	}
	e, _, err := b.loadEntry(p, key[4:], spillHash(binary.BigEndian.Uint32(key)), stored)
	mustBeSound(err)
	return e
}

// Shrink implements Spiller. Large sets of values go first, and then the keys that have been used least.
func (t *Totals) Shrink(target int) {
	if t.Bytes() <= target {
		return
	}
	t.shedLargeSets()
	if t.Bytes() <= target {
		return
	}
	p, s := &t.pane, &t.spilled
	weights := 0
	for e := range p.all {
		weights += t.set.Weight(p.cells[e])
	}
	each := (t.Bytes() - weights) / max(len(p.entries), 1)
	var byHeat [256]int
	for e := range p.all {
		byHeat[s.heat.of(p.entries[e].hash)] += each + t.set.Weight(p.cells[e])
	}
	// Keys that are hotter than this stay, and of those that are as hot, the newest.
	level := len(byHeat) - 1
	for ; level > 0 && byHeat[level] <= target; level-- {
		target -= byHeat[level]
	}
	excess := byHeat[level] - target
	for e := range p.all {
		heat, weight := int(s.heat.of(p.entries[e].hash)), t.set.Weight(p.cells[e])
		// One that is this large and in use would only be read back whole, again and again.
		if heat > level || heat == level && excess <= 0 || heat > 0 && weight > t.Cold.Room {
			continue
		}
		if t.spill(e); heat == level {
			excess -= each + weight
		}
	}
	s.given.Flush()
	s.changed.Flush()
	t.rebuild()
	t.listChanged()
	s.heat.cool(p.size())
	s.asked = s.asked[:0]
}

// spill is followed by rebuild.
func (t *Totals) spill(e int32) {
	p, to := &t.pane, t.spilled.given
	if p.marks[e]&changed != 0 {
		to = t.spilled.changed
	}
	t.key = append(binary.BigEndian.AppendUint32(t.key[:0], spillHash(p.entries[e].hash)), p.key(e)...)
	t.value = t.set.Store(t.layout.store(t.value[:0], &p.notes, e), p.cells[e])
	to.Add(t.key, t.value)
	p.abandon(e)
}

// expire follows a sweep of the keys that are in memory.
func (s *spilledTotals) expire(watermark, ttl int64) {
	if s.since == Unknown {
		s.since = watermark
	}
	if s.expired = max(s.expired, watermark-ttl); s.expired > s.since {
		s.given.Expire(s.expired)
	}
}

// save stores the progress if anything that is spilled depends on it.
func (s *spilledTotals) save(w state.Writer, needed bool) {
	if needed && (!s.isStored || s.stored != s.totalsProgress) {
		w.Put([]byte{progressKind}, binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(nil, s.since), s.expired), s.numbers))
	} else if !needed && s.isStored {
		w.Delete([]byte{progressKind})
	}
	s.stored, s.isStored = s.totalsProgress, needed
}

func (s *spilledTotals) load(stored []byte) error {
	from := reader{rest: stored}
	s.stored, s.isStored = totalsProgress{from.int(), from.int(), from.int()}, true
	if s.totalsProgress = s.stored; from.bad {
		return fmt.Errorf("%w: a shard's progress cannot be read", state.ErrDamaged)
	}
	return nil
}
