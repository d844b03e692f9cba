package window

import (
	"encoding/binary"
	"fmt"

	"github.com/weir/weir/state"
)

// shelves are all that an operator stores.
type shelves struct {
	all       []*shelf
	discarded bool
	// busy is a fading peak of the items held, so that what fills and drains with every batch keeps its room.
	busy int
}

// Unsaved implements Operator.
func (s *shelves) Unsaved() (n int) {
	if s.discarded {
		return 0
	}
	for _, one := range s.all {
		n += one.unsaved + len(one.broken)*min(one.mostItems, 16)
	}
	return n
}

// Save implements Operator.
func (s *shelves) Save(w state.Writer) {
	s.discarded = false
	for _, one := range s.all {
		one.save(w)
	}
}

// Discard implements Timed. There is nothing to let go of, since a shelf lists an item at most twice.
func (s *shelves) Discard() { s.discarded = true }

// Partials implements Timed.
func (s *shelves) Partials() (n int) {
	for _, one := range s.all {
		n += one.size()
	}
	return n
}

// Load implements Operator.
func (s *shelves) Load(key, stored []byte) error {
	for _, one := range s.all {
		if len(key) != shelfKeySize || key[0] != one.kind || binary.BigEndian.Uint16(key[1:]) != one.part {
			continue
		}
		if name := binary.BigEndian.Uint64(key[3:]); name > shelfFarthest || !one.load(name, stored) {
			return fmt.Errorf("%w: the segment with key %x cannot be read", state.ErrDamaged, key)
		}
		return nil
	}
	return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
}

// added notes how full an Add has left the operator.
func (s *shelves) added() { s.busy = max(s.Partials(), s.busy-s.busy/8) }

// shrink rebuilds, and reports so, if most of the room has been unused for a while.
func (s *shelves) shrink(build func()) bool {
	room := 0
	for _, one := range s.all {
		room += len(one.homes)
	}
	if room <= max(8*max(s.Partials(), s.busy), fewShelved) {
		return false
	}
	s.rebuild(build)
	return true
}

// rebuild calls build, which makes all the shelves and their items anew, and moves the items there.
func (s *shelves) rebuild(build func()) {
	old := s.all
	s.all = nil
	build()
	for i, one := range s.all {
		one.takeOver(old[i])
	}
}
