package window

import "unsafe"

// heldSize is the memory of a slice's own array.
func heldSize[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(*new(T))) }

func (b *heldBlock) memory() int { return cap(b.bytes) + heldSize(b.ids) }

// measure brings the count up to date with a block. The open one is left until it is sealed, so that adding a row counts nothing.
func (s *heldRows) measure(b *heldBlock) {
	s.room, b.room = s.room+b.memory()-b.room, b.memory()
}

// seal ends the open block.
func (s *heldRows) seal() {
	if s.open != noHeld {
		s.measure(&s.blocks[s.open])
		s.open = noHeld
	}
}

func (s *heldRows) memory() int {
	bytes := s.room + heldSize(s.places) + cap(s.marked) + heldSize(s.free) + heldSize(s.blocks) + cap(s.value)
	if s.open != noHeld {
		bytes += s.blocks[s.open].memory() - s.blocks[s.open].room
	}
	return bytes
}

// emptied returns a store with no rows and no memory, whose next save deletes all that this one has stored.
// This one can still be read, so that the rows that are to stay can be copied.
func (s *heldRows) emptied() heldRows {
	empty := newHeldRows(s.kind)
	empty.next, empty.deleted = s.next, s.deleted
	for at := range s.blocks {
		empty.deleted = append(empty.deleted, s.blocks[at].pieces...)
	}
	return empty
}

// copyRow adds a row of another store, with its flag.
func (s *heldRows) copyRow(from *heldRows, id int32) int32 {
	copied := s.add(append(s.begin(), from.row(id)...))
	s.marked[copied] = from.marked[id]
	return copied
}

func (t *heldKeys) memory() int {
	return heldSize(t.slots) + heldSize(t.entries) + cap(t.keys) + cap(t.other) + heldSize(t.free)
}

func (q *heldTimes) memory() int { return heldSize(q.line.all) + heldSize(q.heap) + heldSize(q.sorted) }

// memory leaves out what the panes hold.
func (h *heldPanes[T]) memory() int {
	const listing = 64 // a pane's place in the map and a list
	return (len(h.byRange) + len(h.spare)) * (int(unsafe.Sizeof(heldPane[T]{})) + listing)
}
