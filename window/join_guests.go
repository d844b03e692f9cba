package window

import "unsafe"

// joinGuests are copies of spilled rows, which last until the results of their steps are made.
type joinGuests struct {
	guests     []joinGuest
	guestBytes []byte
	// guestMarked reports whether one, of an Outer side, is known to have matched.
	guestMarked func(side int, g *joinGuest) bool
}

type joinGuest struct {
	intervalJoinRow
	start, end int
	place      joinPlace
}

// joinPlace is where a guest's join notes that it has matched.
type joinPlace struct{ batch, number int64 }

// invite returns a guest's number for a step. Once the guests have taken their room, the piece is full.
func (j *joiner) invite(values []byte, row intervalJoinRow, place joinPlace) int32 {
	start := len(j.guestBytes)
	j.guestBytes = append(j.guestBytes, values...)
	j.guests = append(j.guests, joinGuest{row, start, len(j.guestBytes), place})
	if len(j.guestBytes)+len(j.guests)*int(unsafe.Sizeof(joinGuest{})) >= j.config.Cold.Room/2 {
		j.stepBytes = heldResultBytes
	}
	return noHeld - int32(len(j.guests))
}

func (j *joinGuests) guest(id int32) *joinGuest { return &j.guests[noHeld-1-id] }

func (j *joinGuests) guestValues(id int32) []byte {
	g := j.guest(id)
	return j.guestBytes[g.start:g.end]
}

func (j *joinGuests) dismissGuests() { j.guests, j.guestBytes = j.guests[:0], j.guestBytes[:0] }

func (j *joiner) marked(side int, id int32) bool {
	if id < 0 {
		return j.guestMarked(side, j.guest(id))
	}
	return j.sides[side].marked[id]
}

// emptyOut lets go of all rows and keys, and returns them for a last reading.
func (j *joiner) emptyOut() (sides [2]heldRows, keys heldKeys) {
	sides, keys = j.sides, j.keys
	j.sides, j.keys = [2]heldRows{sides[0].emptied(), sides[1].emptied()}, heldKeys{}
	j.guests, j.guestBytes, j.progress.moved = nil, nil, true
	clear(j.values[:cap(j.values)])
	return sides, keys
}
