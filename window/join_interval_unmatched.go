package window

import (
	"bytes"
	"encoding/binary"

	"github.com/weir/weir/state"
)

// The last byte of a key among the unmatched rows. A note sorts just before its row.
const (
	intervalJoinNote = iota
	intervalJoinAlone
)

// intervalJoinUnmatched has a second copy of each released row of an Outer side that was spilled before it matched,
// in the order of their expiry. If it matches later, a note is written blind, and the two cancel when they are read.
type intervalJoinUnmatched struct {
	unmatched      *state.Spill
	firstUnmatched int64 // its time, or Never

	// For the length of a piece: a cursor at the first row, and the rows that have been given notes.
	expiring   *state.Cursor
	noted      map[joinPlace]bool
	firstNoted bool
	noteKey    []byte
}

func (s *intervalJoinUnmatched) unmatchedKey(time int64, place joinPlace, kind byte) []byte {
	s.noteKey = append(appendSortable(appendSortable(appendSortable(s.noteKey[:0], time), place.batch), place.number), kind)
	return s.noteKey
}

// spillUnmatched returns, by row, the number of each copy, or 0.
func (j *IntervalJoin) spillUnmatched(side int) []int32 {
	s := &j.of[side]
	numbers, number := make([]int32, len(s.rows)), int32(0)
	for _, t := range s.released.items() {
		if j.sides[side].marked[t.id] {
			continue
		}
		number++
		order := s.rows[t.id].order
		j.spillValue = append(binary.AppendVarint(binary.AppendVarint(j.spillValue[:0], order[0]), order[1]), j.valuesOf(side, t.id)...)
		s.unmatched.Add(s.unmatchedKey(t.time, joinPlace{j.shrinks, int64(number)}, intervalJoinAlone), j.spillValue)
		numbers[t.id], s.firstUnmatched = number, min(s.firstUnmatched, t.time)
	}
	s.unmatched.Flush()
	return numbers
}

func (s *intervalJoinUnmatched) noteMatch(g *joinGuest) {
	if s.noted == nil {
		s.noted = map[joinPlace]bool{}
	}
	s.noted[g.place], s.firstNoted = true, s.firstNoted || g.time <= s.firstUnmatched
	s.unmatched.Add(s.unmatchedKey(g.time, g.place, intervalJoinNote), nil)
}

// nextUnmatched moves the cursor to the first row that has no note, and removes all before it.
func (s *intervalJoinUnmatched) nextUnmatched() {
	if s.expiring == nil {
		s.expiring = s.unmatched.Seek(nil, nil)
	}
	s.noteKey, s.firstUnmatched = s.noteKey[:0], Never
	for c := s.expiring; c.Next(); c.Remove() {
		key := c.Key()
		if row := key[:len(key)-1]; key[len(row)] == intervalJoinNote {
			s.noteKey = append(s.noteKey[:0], row...)
		} else if !bytes.Equal(row, s.noteKey) {
			s.firstUnmatched, _ = takeSortable(key)
			return
		}
	}
}

// expireUnmatched gives the first row its step, unless it has first to be found.
func (j *IntervalJoin) expireUnmatched(side int) {
	s := &j.of[side]
	if c := s.expiring; c != nil {
		var row intervalJoinRow
		var place joinPlace
		var rest []byte
		row.time, rest = takeSortable(c.Key())
		place.batch, rest = takeSortable(rest)
		place.number, _ = takeSortable(rest)
		row.order[0], rest = takeHeldInt(c.Value())
		row.order[1], rest = takeHeldInt(rest)
		j.step(joinAlone(side, j.invite(rest, row, place)))
		c.Remove()
	}
	s.nextUnmatched()
}

// endPiece follows the results of a piece. If the first row has matched, it must no longer hold the watermark back.
func (s *intervalJoinSpills) endPiece() {
	s.closeUnmatched()
	if len(s.noted) == 0 {
		return
	}
	clear(s.noted)
	if s.unmatched.Flush(); s.firstNoted {
		s.firstNoted = false
		s.nextUnmatched()
		s.closeUnmatched()
		s.setFirstSpilled()
	}
}

func (s *intervalJoinUnmatched) closeUnmatched() {
	if s.expiring != nil {
		s.expiring.Close()
		s.expiring = nil
	}
}

// unmatchedUpTo guesses how many of the rows have times of at most t, as if they were spread evenly.
func (s *intervalJoinSpills) unmatchedUpTo(t int64) int {
	if t < s.firstUnmatched || s.firstUnmatched == Never {
		return 0
	}
	last := s.batches[len(s.batches)-1].newest
	return int(float64(s.unmatched.Len()) * float64(min(t, last)-s.firstUnmatched+1) / float64(last-s.firstUnmatched+1))
}
