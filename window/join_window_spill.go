package window

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// windowJoinRowCost is about what a row takes in memory besides its bytes.
const windowJoinRowCost = 80

var windowJoinSpilledKey = []byte{'s'}

// windowJoinSpills are the rows that are out of memory. A window that has any is closed from them alone, so
// the rest of its rows are spilled when it opens.
//
// A row is written once, in the shelf of its last window. A shelf is as many windows as hold one
// row, so that a window reads one shelf if they tumble, and two if they slide.
type windowJoinSpills struct {
	rows    *state.Spill // by shelf, join key, side and bytes
	waiting *state.Spill // the ranges of the panes that have not entered
	shelf   int64
	// earliest is the least First of those, or Never. entered is the greatest Last of the other
	// panes, and latest that of all; both can be Unknown.
	earliest, entered, latest int64
	// widest is the greatest Last less First, and heaviest the most bytes of a row. serial tells like rows apart.
	widest, heaviest, serial int64
	// moved is the last window that has taken rows out of memory. They may still be in stored pieces.
	moved int64

	windowJoinReading
	progress heldProgress
	key      []byte
}

func newWindowJoinSpills(cold *state.Cold, spec *Spec) windowJoinSpills {
	return windowJoinSpills{
		rows: cold.Spill(0, state.SpillConfig{Until: func(key, value []byte) int64 {
			windows, _ := spilledWindows(key, value)
			return windows.Last
		}}),
		waiting: cold.Spill(1, state.SpillConfig{Unique: true}),
		shelf:   max(spec.Size-1, 0)/max(spec.Slide, 1) + 1, earliest: Never, entered: Unknown, latest: Unknown, moved: Unknown,
	}
}

// spilledWindows also returns what comes before the windows in a row's key.
func spilledWindows(key, value []byte) (windows Range, before []byte) {
	at := len(key) - int(value[0])
	first, rest := takeHeldInt(key[at:])
	more, _ := takeHeldInt(rest)
	return Range{first, first + more}, key[:at]
}

// spilledJoinKey reads what follows the shelf in a row's key, up to its side.
func spilledJoinKey(key []byte) (joinKey, rest []byte) {
	size, rest := takeSortable(key[4:])
	return rest[:size], rest[size:]
}

func (s *windowJoinSpills) any() bool { return s.latest != Unknown }

func (s *windowJoinSpills) shelfOf(k int64) int64 { return value.FloorDiv(k, s.shelf) }

// spilledWindow is the next window that has spilled rows, or Never.
func (j *WindowJoin) spilledWindow() int64 {
	if s := &j.spills; s.entered == Unknown || s.entered < j.panes.next {
		return max(s.earliest, j.panes.next)
	}
	return j.panes.next
}

func (j *WindowJoin) spilledDue() int64 {
	if !j.spills.any() {
		return Never
	}
	return j.panes.end(j.spilledWindow())
}

// Bytes implements Spiller.
func (j *WindowJoin) Bytes() int {
	j.restore()
	const listed = 5 // a row's place in its pane, which grows in steps
	c := &j.cursor
	return j.memory() + j.panes.memory() + heldSize(j.links[0]) + heldSize(j.links[1]) + listed*(len(j.links[0])+len(j.links[1])) +
		heldSize(j.groups) + heldSize(j.active) + heldSize(c.keys) + heldSize(c.ids[0]) + heldSize(c.ids[1])
}

// Shrink implements Spiller. All rows go, whatever the target: none is used until its window closes, and then all are.
func (j *WindowJoin) Shrink(int) {
	j.restore()
	if c, s := &j.cursor, &j.spills; c.key > 0 || c.step > 0 {
		if !c.open {
			j.openWindow()
		}
		if !c.listed {
			j.listKey()
		}
		s.windowJoinReading = windowJoinReading{at: j.appendSpilledKey(nil, int32(c.keys[c.key])), step: c.step}
		for side, ids := range c.ids {
			if j.config.Outer[side] && c.step > 0 {
				s.marks = j.sides[side].appendMarks(s.marks, ids)
			}
		}
	}
	for p, k := range j.panes.all {
		j.spillPane(p)
		s := &j.spills
		s.key, s.earliest = appendSortable(appendSortable(s.key[:0], k), p.Last), min(s.earliest, k)
		s.waiting.Add(s.key, nil)
	}
	j.spills.rows.Flush()
	j.spills.waiting.Flush()
	j.emptyOut()
	next := j.panes.next
	j.panes, j.links, j.groups, j.active, j.cursor = newHeldPanes[windowJoinPane](j.panes.spec), [2][]windowJoinLink{}, nil, nil, windowJoinCursor{}
	j.panes.next = next
}

func (j *WindowJoin) appendSpilledKey(dst []byte, e int32) []byte {
	key := j.keys.key(e)
	return append(appendSortable(binary.BigEndian.AppendUint32(dst, j.keys.entries[e].hash), int64(len(key))), key...)
}

func (j *WindowJoin) spillPane(p *heldPane[windowJoinPane]) {
	s := &j.spills
	s.latest, s.widest = max(s.latest, p.Last), max(s.widest, p.Last-p.First)
	s.key = appendSortable(s.key[:0], s.shelfOf(p.Last))
	shelf, windows := len(s.key), heldVarintSize(p.First)+heldVarintSize(p.Last-p.First)
	for side, ids := range p.held {
		for _, id := range ids {
			e, row := j.links[side][id].key, j.sides[side].row(id)
			key := append(append(j.appendSpilledKey(s.key[:shelf], e), byte(side)), row[:len(row)-len(j.keys.key(e))]...)
			s.key, s.serial, s.heaviest = appendSortable(key, s.serial), s.serial+1, max(s.heaviest, int64(len(row)))
			s.rows.Add(s.key, []byte{byte(windows + len(s.key) - len(key))})
		}
	}
}

// enterSpilled readies a window that has spilled rows. It can be repeated.
func (j *WindowJoin) enterSpilled(k int64) {
	s := &j.spills
	if j.panes.next = k; !j.panes.empty() && j.panes.window() == k {
		j.panes.open(j.enter)
		for _, p := range j.panes.entered {
			j.spillPane(p)
			s.entered = max(s.entered, p.Last)
		}
		s.rows.Flush()
		j.panes.close(math.MaxInt64-1, j.leave)
		j.panes.next, s.moved = k, k
		j.tidy()
	}
	if s.earliest > k {
		return
	}
	c := s.waiting.Seek(nil, nil)
	defer c.Close()
	for s.earliest = Never; c.Next(); c.Remove() {
		first, rest := takeSortable(c.Key())
		if first > k {
			s.earliest = first
			return
		}
		last, _ := takeSortable(rest)
		s.entered = max(s.entered, last)
	}
}

// spilledRows visits the rows that have a window to come, with the first of those as their First.
func (j *WindowJoin) spilledRows(visit func(side int, windows Range, key, values []byte) bool) {
	s := &j.spills
	if !s.any() {
		return
	}
	c := s.rows.Seek(appendSortable(nil, s.shelfOf(j.spilledWindow())), nil)
	defer c.Close()
	for c.Next() {
		windows, rest := spilledWindows(c.Key(), c.Value())
		_, rest = takeSortable(rest)
		key, rest := spilledJoinKey(rest)
		if windows.First = max(windows.First, j.panes.next); !windows.Empty() && !visit(int(rest[0]), windows, key, rest[1:]) {
			return
		}
	}
}

// recall takes all the rows back if they are few, since a sliding window would otherwise stay spilled for ever.
func (j *WindowJoin) recall() (recalled bool) {
	s := &j.spills
	if len(s.at) > 0 || int64(s.rows.Len())*(s.heaviest+windowJoinRowCost) > int64(j.config.Cold.Room/2) {
		return false
	}
	j.spilledRows(func(side int, windows Range, key, values []byte) bool {
		j.admit(side, append(j.sides[side].begin(), values...), windows, key, xxhash.Sum64(key))
		return true
	})
	s.clear()
	j.progress.moved = true
	return true
}

func (s *windowJoinSpills) clear() {
	s.rows.Clear()
	s.waiting.Clear()
	s.earliest, s.entered, s.latest, s.widest, s.heaviest, s.serial = Never, Unknown, Unknown, 0, 0, 0
}

func (j *WindowJoin) peekSpilled(peek *heldPeek, visit func(*Rows)) {
	j.spilledRows(func(side int, windows Range, key, values []byte) bool {
		if peek.picks(key) {
			if windows.First != j.showing {
				j.endPeek(visit)
			}
			j.showing = windows.First
			j.peekAt(side, j.invite(values, intervalJoinRow{}, joinPlace{}), visit)
		}
		return !peek.spent()
	})
	j.endPeek(visit)
}

func (j *WindowJoin) saveSpilled(w state.Writer) {
	s := &j.spills
	now := s.progress.scratch
	if s.any() || s.moved != Unknown && j.size() > 0 {
		for _, n := range [...]int64{s.earliest, s.entered, s.latest, s.widest, s.heaviest, s.serial, s.moved, s.step} {
			now = binary.AppendVarint(now, n)
		}
		now = append(appendHeldText(now, s.at), s.marks...)
	}
	s.progress.saveAs(w, windowJoinSpilledKey, now)
}

func (s *windowJoinSpills) load(stored []byte) error {
	from := reader{rest: stored}
	for _, n := range [...]*int64{&s.earliest, &s.entered, &s.latest, &s.widest, &s.heaviest, &s.serial, &s.moved, &s.step} {
		*n = from.int()
	}
	s.at = bytes.Clone(from.heldText())
	s.marks = bytes.Clone(from.rest)
	return s.progress.loaded(stored, !from.bad && s.widest|s.heaviest|s.serial|s.step >= 0 && s.any() == (s.earliest != Never || s.entered != Unknown))
}
