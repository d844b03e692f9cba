package window

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weir/weir/state"
)

const (
	// lookupStretch is the size at which a key's older versions are cut off, to be read by time.
	lookupStretch = 1 << 10
	// A spilled key comes back once its heat is lookupHot, and one in memory can stay if it is lookupWarm.
	lookupHot, lookupWarm = 8, 2
)

// lookupSpills are the keys that are out of memory. A key is here or in memory, and comes back to be written.
// Either way, its older versions may be apart from it in the past, in stretches. Each of those, and what is
// left with the key, starts at a row that is later than all before it, so a lookup needs only one.
type lookupSpills struct {
	cold *state.Cold
	keys *state.Spill
	past *state.Spill // by key, and the time at which the next stretch starts
	// sources and pastSources lead from a Kafka key to the primary keys that have versions of it there.
	sources, pastSources *state.Spill
	// due says when spilled keys have versions to forget.
	due *state.Spill

	// prepared is how many more writes have had their keys read back.
	prepared int

	// Lookups share these.
	mu      sync.Mutex
	heat    heat
	touches int
	wanted  map[uint32]bool
	// recent has a copy of the stretch that was last read of some keys, since the next lookup is mostly near in time.
	recent      map[string]lookupStretchCopy
	recentBytes int

	key, value []byte
}

func newLookupSpills(colds []*state.Cold) *lookupSpills {
	s := &lookupSpills{wanted: map[uint32]bool{}}
	if len(colds) > 0 {
		s.cold = colds[0]
	}
	until := func(_, value []byte) int64 {
		end, _ := takeHeldInt(value)
		return end - 1
	}
	s.keys, s.sources = s.cold.Spill(0, state.SpillConfig{Hashed: true}), s.cold.Spill(1, state.SpillConfig{Hashed: true})
	s.past, s.pastSources = s.cold.Spill(2, state.SpillConfig{Hashed: true, Until: until}), s.cold.Spill(3, state.SpillConfig{Hashed: true, Until: until})
	s.due = s.cold.Spill(4, state.SpillConfig{Unique: true})
	return s
}

func (s *lookupSpills) all() [5]*state.Spill {
	return [...]*state.Spill{s.keys, s.sources, s.past, s.pastSources, s.due}
}

// touch cools all keys now and then, so that one which is used no more than the rest never grows hot.
func (s *lookupSpills) touch(hash uint32) {
	if s.touches++; s.touches > len(s.heat.counts) {
		s.touches = 0
		s.heat.cool(s.cold.Room / 32)
	}
	s.heat.touch(hash)
}

func appendPastKey(dst, key []byte) []byte {
	return append(appendSortable(binary.BigEndian.AppendUint32(dst, lookupHash(key)), int64(len(key))), key...)
}

// seekPast starts at the stretch of a key that has a time.
func (s *lookupSpills) seekPast(key []byte, at int64) *state.Cursor {
	prefix := slices.Clip(appendPastKey(nil, key))
	return s.past.Seek(appendSortable(prefix, at+1), append(prefix, 255, 255))
}

type lookupStretchCopy struct {
	from, end int64 // it answers for these times
	versions  []byte
}

// stretchAt returns the stretch of a key that has a time. It has no versions if there is none.
func (s *lookupSpills) stretchAt(key []byte, at int64) lookupStretchCopy {
	s.mu.Lock()
	stretch := s.recent[string(key)]
	if s.mu.Unlock(); stretch.from <= at && at < stretch.end {
		return stretch
	}
	c := s.seekPast(key, at)
	defer c.Close()
	if !c.Next() {
		return lookupStretchCopy{end: Never}
	}
	end, versions := takeHeldInt(c.Value())
	_, first := takeHeldInt(versions)
	from, _ := takeHeldInt(first[1:])
	stretch = lookupStretchCopy{min(from, at), end, slices.Clone(versions)}
	s.mu.Lock()
	defer s.mu.Unlock()
	const listing, rooms = 80, 4 // a table has the room of all shards
	if s.recent == nil || s.recentBytes > rooms*s.cold.Room {
		s.recent, s.recentBytes = map[string]lookupStretchCopy{}, 0
	}
	if old, known := s.recent[string(key)]; known {
		s.recentBytes -= len(old.versions) + len(key) + listing
	}
	s.recent[string(key)], s.recentBytes = stretch, s.recentBytes+len(versions)+len(key)+listing
	return stretch
}

// Spilled reports whether any of the table is out of memory.
func (l *Lookup) Spilled() bool { return l.spills.keys.Len()+l.spills.past.Len() > 0 }

// Expect implements Spiller. A table has Prepare and FindAll instead.
func (l *Lookup) Expect(*Input, []int32) {}

// Bytes implements Spiller.
func (l *Lookup) Bytes() int {
	const perVersion = 6 // in a list, which grows in steps
	return l.store.memory() + heldSize(l.versions) + l.keys.memory() + heldSize(l.only) + heldSize(l.lists) + heldSize(l.freeLists) +
		perVersion*(l.store.size()-l.keys.size()+len(l.lists)) + l.expiries.memory() + l.sources.memory() + heldSize(l.bySource)
}

// Shrink implements Spiller.
func (l *Lookup) Shrink(target int) {
	s, coldest := l.spills, l.coldestToKeep(target)
	old := *l
	l.reset()
	var order []uint64
	kept := 0
	for e := range old.keys.all {
		hash := old.keys.entries[e].hash
		if order = append(order, uint64(hash)<<32|uint64(e)); int(s.heat.of(hash)) >= coldest {
			kept++
		}
	}
	slices.Sort(order)
	l.keys.reserve(kept + 1) // keys come in hash order, and would crowd a growing table
	for _, both := range order {
		e, hash := int32(both), uint32(both>>32)
		list := old.spillPast(e)
		if s.value = old.appendKey(s.value[:0], e, list); int(s.heat.of(hash)) >= coldest {
			l.loadKey(&reader{rest: s.value})
			continue
		}
		s.key = binary.BigEndian.AppendUint32(s.key[:0], hash)
		s.keys.Add(s.key, s.value)
		old.spillSources(s.sources, e, list, Never)
		if l.config.Versioned && (len(list) > 1 || old.versions[list[0]].deletion) {
			s.key = binary.BigEndian.AppendUint32(appendSortable(s.key[:0], old.versions[list[len(list)/2]].time), hash)
			s.due.Add(s.key, nil)
		}
	}
	for _, spill := range s.all() {
		spill.Flush()
	}
}

// coldestToKeep is the least heat at which the keys fit in a target, with room for their tables to double.
func (l *Lookup) coldestToKeep(target int) int {
	var rows [256]int
	for e := range l.keys.all {
		rows[l.spills.heat.of(l.keys.entries[e].hash)] += len(l.list(e))
	}
	coldest, room := len(rows), target*2/3/(l.Bytes()/max(l.store.size(), 1)+1)
	for ; coldest > lookupWarm && rows[coldest-1] <= room; coldest-- {
		room -= rows[coldest-1]
	}
	return coldest
}

// spillPast cuts off a key's older versions, if they are many, and returns the rest.
func (l *Lookup) spillPast(e int32) []int32 {
	s, list := l.spills, l.list(e)
	if !l.config.Versioned {
		return list
	}
	const versionBytes = 16
	start, size := 0, 0
	for i, id := range list {
		if v := &l.versions[id]; size >= min(lookupStretch, s.cold.BlockBytes) && !v.deletion && v.time > l.versions[list[i-1]].time {
			s.key = appendSortable(appendPastKey(s.key[:0], l.keys.key(e)), v.time)
			s.value = l.appendVersions(binary.AppendVarint(s.value[:0], v.time), list[start:i])
			s.past.Add(s.key, s.value)
			start, size = i, 0
		}
		size += len(l.store.row(id)) + versionBytes
	}
	if start > 0 {
		l.spillSources(s.pastSources, e, list[:start], l.versions[list[start]].time)
	}
	return list[start:]
}

func (l *Lookup) spillSources(to *state.Spill, e int32, list []int32, end int64) {
	s := l.spills
	l.members = l.members[:0]
	for _, id := range list {
		if source := l.versions[id].source; source != noHeld {
			l.members = append(l.members, source)
		}
	}
	slices.Sort(l.members)
	for _, source := range slices.Compact(l.members) {
		if s.value = s.value[:0]; end != Never {
			s.value = binary.AppendVarint(s.value, end)
		}
		s.key, s.value = binary.BigEndian.AppendUint32(s.key[:0], l.sources.entries[source].hash), append(s.value, l.keys.key(e)...)
		to.Add(s.key, s.value)
	}
}
