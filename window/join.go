package window

import (
	"fmt"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

const (
	// joinKind is the first byte of side 0's stored keys. Side 1 has the next.
	joinKind = '0'
	// joinColumns is how many columns of its own each kind of join has.
	joinColumns = 2
	// joinPatience is how many pairs one Release tries before it returns, even with no rows,
	// so that a condition that rejects all of a hot key's pairs does not hold up a commit.
	joinPatience = 1 << 20
)

// joinStep is a row of each side that may match. If one is noHeld, the other has met all its
// partners, and is given alone if none matched. A number below noHeld is a guest's.
type joinStep struct {
	ids   [2]int32
	later int8 // the side that gives the time
}

func joinAlone(side int, id int32) joinStep {
	step := joinStep{[2]int32{noHeld, noHeld}, int8(side)}
	step.ids[side] = id
	return step
}

func (s joinStep) alone() bool { return s.ids[0] == noHeld || s.ids[1] == noHeld }

// joiner is what the kinds of join share: the rows of both sides, each of which starts with its
// carried values, and the turning of steps into results.
type joiner struct {
	config   JoinConfig
	sides    [2]heldRows
	keys     heldKeys
	progress heldProgress
	// setOwn sets the times and the join's own columns. matched flags a row of an Outer side.
	setOwn  func(steps []joinStep)
	matched func(side int, id int32)
	joinGuests

	steps, pairs []joinStep
	stepBytes    int
	rows         Rows
	values       [][]byte
	passed       []int32
	scratch      value.Column
}

func newJoiner(c JoinConfig) joiner {
	c.Salt |= 1
	return joiner{
		config: c, sides: [2]heldRows{newHeldRows(joinKind), newHeldRows(joinKind + 1)},
		rows: Rows{Columns: make([]value.Column, joinColumns+len(c.Sides[0])+len(c.Sides[1]))},
	}
}

func (j *joiner) holdKey(key []byte, hash uint64) (e int32, fresh bool) {
	return j.keys.hold(key, j.salted(hash))
}

func (j *joiner) salted(hash uint64) uint32 { return uint32(hash * j.config.Salt >> 32) }

func (j *joiner) step(s joinStep) {
	j.steps = append(j.steps, s)
	for side, id := range s.ids {
		if id >= 0 {
			j.stepBytes += j.sides[side].places[id].weight()
		}
	}
}

func (j *joiner) full(piece int) bool {
	return len(j.steps) >= max(piece, 1) || j.stepBytes >= heldResultBytes
}

// results makes the rows that the steps give, and forgets the steps.
func (j *joiner) results() {
	steps, pairs := j.steps, j.pairs[:0]
	j.steps, j.stepBytes = steps[:0], 0
	var verdicts []bool
	if j.config.Match != nil {
		for _, s := range steps {
			if !s.alone() {
				pairs = append(pairs, s)
			}
		}
		if j.pairs = pairs; len(pairs) > 0 {
			j.build(pairs)
			verdicts = j.config.Match(&j.rows)
		}
	}
	given, passed, pair := steps[:0], j.passed[:0], int32(0)
	for _, s := range steps {
		if s.alone() {
			if !j.marked(int(s.later), s.ids[s.later]) {
				given = append(given, s)
			}
			continue
		}
		if j.config.Match == nil || verdicts[pair] {
			given, passed = append(given, s), append(passed, pair)
			for side, id := range s.ids {
				if j.config.Outer[side] && !j.marked(side, id) {
					j.matched(side, id)
				}
			}
		}
		pair++
	}
	switch j.passed = passed; {
	case len(pairs) == 0 || len(given) > len(passed):
		j.build(given)
	case len(passed) < len(pairs):
		for i := range j.rows.Columns {
			j.rows.Columns[i].Keep(passed)
		}
		j.rows.Len, j.rows.Times = len(passed), value.KeepRows(j.rows.Times, passed)
	}
	j.dismissGuests()
}

func (j *joiner) build(steps []joinStep) {
	j.rows.Len, j.rows.Partial, j.rows.Failures = len(steps), false, j.rows.Failures[:0]
	j.setOwn(steps)
	columns := j.rows.Columns[joinColumns:]
	j.values = value.Resize(j.values, len(steps))
	for side, types := range j.config.Sides {
		if len(types) == 0 {
			continue
		}
		for i, s := range steps {
			switch id := s.ids[side]; {
			case id >= 0:
				j.values[i] = j.sides[side].row(id)
			case id == noHeld:
				j.values[i] = nil
			default:
				j.values[i] = j.guestValues(id)
			}
		}
		gatherHeld(columns, types, j.values)
		columns = columns[len(types):]
	}
}

// peekAt adds a row to those being shown, and visits them if they are many.
func (j *joiner) peekAt(side int, id int32, visit func(*Rows)) {
	if j.step(joinAlone(side, id)); j.full(heldPeekPiece) {
		j.endPeek(visit)
	}
}

func (j *joiner) endPeek(visit func(*Rows)) {
	if steps := j.steps; len(steps) > 0 {
		j.steps, j.stepBytes = steps[:0], 0
		j.build(steps)
		j.dismissGuests()
		visit(&j.rows)
	}
}

func (j *joiner) size() int { return j.sides[0].size() + j.sides[1].size() }

func (j *joiner) unsaved() int {
	return j.sides[0].unsaved() + j.sides[1].unsaved() + j.progress.unsaved()
}

func (j *joiner) memory() int { return j.sides[0].memory() + j.sides[1].memory() + j.keys.memory() }

// Expect implements Spiller. A join reads nothing until it releases rows.
func (j *joiner) Expect(*Input, []int32) {}

func (j *joiner) tidy() {
	j.sides[0].tidy()
	j.sides[1].tidy()
}

// Discard implements Timed.
func (j *joiner) Discard() {
	j.sides[0].discard()
	j.sides[1].discard()
	j.progress.moved = false
}

// loadRows takes an entry of either side. accept reads what follows each row's values.
func (j *joiner) loadRows(key, stored []byte, accept func(side int, id int32, from *reader)) error {
	if len(key) == 0 || key[0]-joinKind > 1 {
		return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
	}
	side := int(key[0] - joinKind)
	var from reader
	return j.sides[side].load(key, stored, func(id int32, row []byte) bool {
		from = reader{rest: row}
		from.heldValues(j.config.Sides[side], &j.scratch)
		accept(side, id, &from)
		return !from.bad
	})
}
