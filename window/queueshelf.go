package window

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weir/weir/state"
)

// The first byte of a shelf's stored keys. docs/state-format-sequences.md describes the rest.
const (
	queuedShelf  = 'q'
	keyShelf     = 'k'
	trailShelf   = 't'
	sessionShelf = 's'
)

const (
	shelfKeySize = 1 + 2 + 8
	// shelfFarthest bounds times, lengths of time and counts, so that sums of a few cannot overflow.
	shelfFarthest = 1 << 60
	// fewShelved items are not worth an operator's rebuilding.
	fewShelved = 1024
)

// Where an item is, if not in a segment.
const (
	itemVacant       = -1 - iota
	itemVacantListed // it came and went since the last save
	itemUnsaved
)

// shelved is a collection of numbered items that a shelf stores.
type shelved interface {
	// itemTime is stored with an item. Items that are close in it tend to change or go together.
	itemTime(id int32) int64
	appendItem(dst []byte, id int32) []byte
	// loadItem adds an item, or leaves the reader bad.
	loadItem(time int64, from *reader) (id int32)
}

// shelf numbers items, and stores them in segments. A save gathers the new and changed items with
// what is left of the segments that lost any, and packs those anew in order of time. So items that
// stay as they are soon lie among their like, and are not written again.
type shelf struct {
	items                shelved
	kind                 byte
	part                 uint16
	mostItems, mostBytes int // of a segment

	homes     []int32 // by item: its segment, or one of the constants above
	vacant    []int32
	listed    []int32 // items that may be unsaved
	unsaved   int
	abandoned int
	segments  []shelfSegment
	broken    []int32 // stored segments that have lost an item
	unused    []int32 // segments that are not stored
	nextName  uint64
	// segmented is the room in the segments' lists of items.
	segmented int

	sorted     []agendaEntry // scratch, as are the rest
	key, value []byte
}

type shelfSegment struct {
	name   uint64
	items  []int32
	broken bool
}

// newShelf has small segments, for items that change here and there.
func newShelf(items shelved, kind byte, part int) shelf {
	return shelf{items: items, kind: kind, part: uint16(part), mostItems: 32, mostBytes: 4 << 10}
}

func (s *shelf) size() int { return len(s.homes) - len(s.vacant) - s.abandoned }

func (s *shelf) holds(id int32) bool { return s.homes[id] >= 0 || s.homes[id] == itemUnsaved }

// add numbers a new item, with at most one more than any number before.
func (s *shelf) add() int32 {
	id := int32(len(s.homes))
	if n := len(s.vacant); n > 0 {
		id, s.vacant = s.vacant[n-1], s.vacant[:n-1]
	} else {
		s.homes = setItem(s.homes, id, itemVacant)
	}
	s.change(id)
	return id
}

// change notes that an item's stored form is out of date.
func (s *shelf) change(id int32) {
	home := s.homes[id]
	if home == itemUnsaved {
		return
	}
	if home != itemVacantListed {
		s.listed = append(s.listed, id)
	}
	if home >= 0 && !s.segments[home].broken {
		s.segments[home].broken, s.broken = true, append(s.broken, home)
	}
	s.homes[id] = itemUnsaved
	s.unsaved++
}

func (s *shelf) remove(id int32) {
	s.change(id)
	s.homes[id], s.vacant = itemVacantListed, append(s.vacant, id)
	s.unsaved--
}

// abandon leaves an item out of the rebuild that is about to come.
func (s *shelf) abandon(id int32) {
	s.homes[id] = itemVacant
	s.abandoned++
}

func (s *shelf) save(w state.Writer) {
	sorted := s.sorted[:0]
	for _, id := range s.listed {
		if s.homes[id] == itemUnsaved {
			sorted = append(sorted, agendaEntry{at: s.items.itemTime(id), id: id})
		}
		if s.homes[id] < 0 {
			s.homes[id] = itemVacant // for now, since a loaded item can be listed twice
		}
	}
	for _, home := range s.broken {
		for _, id := range s.segments[home].items {
			if s.homes[id] == home {
				sorted = append(sorted, agendaEntry{at: s.items.itemTime(id), id: id})
			}
		}
	}
	slices.SortFunc(sorted, func(a, b agendaEntry) int { return cmp.Compare(a.at, b.at) })
	for rest := sorted; len(rest) > 0; {
		rest = s.saveSegment(w, rest)
	}
	for _, home := range s.broken {
		w.Delete(s.segmentKey(home))
	}
	s.unused = append(s.unused, s.broken...)
	s.sorted, s.listed, s.broken, s.unsaved = sorted, s.listed[:0], s.broken[:0], 0
}

// saveSegment writes the first of some items, over a broken segment if there is one, and returns the rest.
func (s *shelf) saveSegment(w state.Writer, items []agendaEntry) []agendaEntry {
	home := int32(len(s.segments))
	if n := len(s.broken); n > 0 {
		home, s.broken = s.broken[n-1], s.broken[:n-1]
	} else if n := len(s.unused); n > 0 {
		home, s.unused = s.unused[n-1], s.unused[:n-1]
	} else {
		s.segments = append(s.segments, shelfSegment{name: s.nextName})
		s.nextName++
	}
	ids, stored, before := s.segments[home].items[:0], s.value[:0], int64(0)
	for ; len(items) > 0 && len(ids) < s.mostItems && len(stored) < s.mostBytes; items = items[1:] {
		e := items[0]
		stored = s.items.appendItem(binary.AppendVarint(stored, e.at-before), e.id)
		ids, before, s.homes[e.id] = append(ids, e.id), e.at, home
	}
	s.segmented += cap(ids) - cap(s.segments[home].items)
	s.segments[home].items, s.segments[home].broken, s.value = ids, false, stored
	w.Put(s.segmentKey(home), stored)
	return items
}

func (s *shelf) segmentKey(home int32) []byte {
	s.key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint16(append(s.key[:0], s.kind), s.part), s.segments[home].name)
	return s.key
}

func (s *shelf) load(name uint64, stored []byte) bool {
	home, from := int32(len(s.segments)), reader{rest: stored}
	var ids []int32
	for time := int64(0); len(from.rest) > 0; {
		if time += from.int(); from.bad || !withinShelf(time) && (time != Unknown || s.kind != keyShelf) {
			return false
		}
		id := s.items.loadItem(time, &from)
		if from.bad || s.homes[id] != itemUnsaved { // or else it is stored twice
			return false
		}
		ids, s.homes[id] = append(ids, id), home
		s.unsaved--
	}
	s.segments, s.nextName = append(s.segments, shelfSegment{name: name, items: ids}), max(s.nextName, name+1)
	s.segmented += cap(ids)
	return len(ids) > 0
}

func withinShelf(n int64) bool { return -shelfFarthest <= n && n <= shelfFarthest }

// takeOver moves the items of an old shelf into an empty one, whose next save replaces the old segments.
func (s *shelf) takeOver(old *shelf) {
	for _, home := range old.unused {
		old.segments[home].name = old.nextName
	}
	for _, segment := range old.segments {
		if segment.name != old.nextName {
			s.broken = append(s.broken, int32(len(s.segments)))
			s.segments = append(s.segments, shelfSegment{name: segment.name, broken: true})
		}
	}
	s.nextName = old.nextName
	var from reader
	for id := range int32(len(old.homes)) {
		if !old.holds(id) {
			continue
		}
		s.value = old.items.appendItem(s.value[:0], id)
		from.rest = s.value
		if s.items.loadItem(old.items.itemTime(id), &from); from.bad {
			panic("window: an item does not load as it was stored")
		}
	}
}

func appendSized(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// readSized undoes appendSized.
func readSized(r *reader) (b []byte) {
	size, n := binary.Uvarint(r.rest)
	if r.bad = r.bad || n <= 0 || size > uint64(len(r.rest)-n); !r.bad {
		b, r.rest = r.rest[n:n+int(size)], r.rest[n+int(size):]
	}
	return b
}

// readCount reads a number that cannot be negative.
func readCount(r *reader) int64 {
	n := r.int()
	r.bad = r.bad || n < 0 || n > shelfFarthest
	return n
}
