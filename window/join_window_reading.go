package window

import (
	"bytes"
	"slices"

	"github.com/weir/weir/state"
)

// windowJoinAfter follows a key where its rows have their side, and so stands for the place after them.
const windowJoinAfter = 2

// windowJoinReading is a place among the steps of a spilled window, which are those that it would have in memory.
type windowJoinReading struct {
	// at is the key whose steps are being taken, or the place after one. It is empty until the window is begun.
	at   []byte
	step int64
	// marks has a bit for each row of the key's Outer sides. During a piece, those of its earlier keys come first.
	marks     []byte
	markStart [2]int

	listed bool
	lists  [2]windowJoinList
	// If idle, the window has been read from its start, and no key had a step. soonest is then the least Last of its rows.
	idle    bool
	soonest int64
}

// windowJoinList is one side's rows of a key, of which a stretch is at hand: all, unless they are many.
type windowJoinList struct {
	size, first int64
	bytes       []byte
	ends        []int
}

func (l *windowJoinList) restart(first int64) {
	l.first, l.bytes, l.ends = first, l.bytes[:0], l.ends[:0]
}

func (l *windowJoinList) end() int64 { return l.first + int64(len(l.ends)) }

func (l *windowJoinList) offer(row []byte, room int) (taken bool) {
	if taken = len(l.bytes)+8*len(l.ends) < room || len(l.ends) == 0; taken {
		l.bytes = append(l.bytes, row...)
		l.ends = append(l.ends, len(l.bytes))
	}
	return taken
}

func (l *windowJoinList) row(i int64) []byte {
	if i -= l.first; i > 0 {
		return l.bytes[l.ends[i-1]:l.ends[i]]
	}
	return l.bytes[:l.ends[0]]
}

// windowJoinScan goes through a window's rows in all its shelves. Its keys leave out the shelf.
type windowJoinScan struct {
	window  int64
	shelves []windowJoinShelf // the one with the least key is first
	// soonest is the least Last so far, and passed counts entries.
	soonest int64
	passed  int
}

type windowJoinShelf struct {
	*state.Cursor
	skip int
	key  []byte
}

// scan starts at one key, and ends before another unless that is nil.
func (j *WindowJoin) scan(from, to []byte) *windowJoinScan {
	s, k := &j.spills, j.panes.next
	scan := &windowJoinScan{window: k, soonest: Never}
	for shelf := s.shelfOf(k); shelf <= s.shelfOf(min(k+s.widest, s.latest)); shelf++ {
		start, end := appendSortable(nil, shelf), appendSortable(nil, shelf+1)
		if to != nil {
			end = slices.Concat(start, to)
		}
		scan.shelves = slices.Insert(scan.shelves, 0, windowJoinShelf{Cursor: s.rows.Seek(slices.Concat(start, from), end), skip: len(start)})
		scan.next()
	}
	return scan
}

// key is nil at the end.
func (s *windowJoinScan) key() []byte {
	if len(s.shelves) == 0 {
		return nil
	}
	return s.shelves[0].key
}

func (s *windowJoinScan) next() {
	all := s.shelves
	for all[0].Next() {
		s.passed++
		if windows, _ := spilledWindows(all[0].Key(), all[0].Value()); windows.First <= s.window && s.window <= windows.Last {
			all[0].key, s.soonest = all[0].Key()[all[0].skip:], min(s.soonest, windows.Last)
			for i := 1; i < len(all) && bytes.Compare(all[i].key, all[i-1].key) < 0; i++ {
				all[i], all[i-1] = all[i-1], all[i]
			}
			return
		}
	}
	all[0].Close()
	s.shelves = all[1:]
}

func (s *windowJoinScan) close() {
	for _, shelf := range s.shelves {
		shelf.Close()
	}
}

// releaseSpilled makes the next results of the window that is due, and closes it if they are its last.
// It returns how much work that was.
func (j *WindowJoin) releaseSpilled(watermark int64, piece int) (tried int) {
	s, k := &j.spills, j.spilledWindow()
	if j.enterSpilled(k); len(s.at) == 0 {
		s.idle, s.soonest = !j.panes.skipped(), Never
	}
	more := false
	if !j.panes.skipped() {
		more, tried = j.stepThroughSpilled(piece)
	}
	tried += len(j.steps)
	j.showing, j.progress.moved = k, true
	j.results()
	if s.step == 0 {
		s.marks = s.marks[:0]
	} else if spent := s.markStart[0]; spent > 0 {
		s.marks, s.markStart = slices.Delete(s.marks, 0, spent), [2]int{0, s.markStart[1] - spent}
	}
	if j.rows.Partial = more; more {
		return tried
	}
	if s.idle {
		k = max(k, min(j.panes.spec.Closed(watermark), j.panes.earliest-1, s.earliest-1, s.soonest))
	}
	s.windowJoinReading, j.panes.next = windowJoinReading{}, k+1
	if s.rows.Expire(k + 1); s.latest <= k {
		s.clear()
	}
	return tried
}

func (j *WindowJoin) stepThroughSpilled(piece int) (more bool, passed int) {
	s := &j.spills
	scan := new(windowJoinScan)
	defer func() { scan.close() }()
	for opened := false; !j.full(piece) && scan.passed < joinPatience; {
		if !s.listed {
			if !opened {
				scan, opened = j.scan(s.at, nil), true
			}
			if s.soonest = min(s.soonest, scan.soonest); scan.key() == nil {
				return false, scan.passed
			}
			j.listSpilled(scan)
		}
		sizes := [2]int64{s.lists[0].size, s.lists[1].size}
		before := s.step
		done := j.stepThrough(&s.step, sizes, piece, j.spilledRow)
		if s.idle = s.idle && s.step == before; done {
			s.at, s.step, s.listed = append(s.at, windowJoinAfter), 0, false
		}
	}
	s.soonest = min(s.soonest, scan.soonest)
	return true, scan.passed
}

func (j *WindowJoin) listRoom() int { return min(j.config.Cold.Room/8, 1<<20) }

// listSpilled counts the rows of the scan's key, and keeps the first of them.
func (j *WindowJoin) listSpilled(scan *windowJoinScan) {
	s := &j.spills
	_, rest := spilledJoinKey(scan.key())
	s.at, s.listed = append(s.at[:0], scan.key()[:len(scan.key())-len(rest)]...), true
	for side := range s.lists {
		s.lists[side].size = 0
		s.lists[side].restart(0)
	}
	for room := j.listRoom(); bytes.HasPrefix(scan.key(), s.at); scan.next() {
		l := &s.lists[scan.key()[len(s.at)]]
		l.size++
		l.offer(scan.key()[len(s.at)+1:], room)
	}
	end := len(s.marks)
	if s.step > 0 { // it was begun before, and has its marks
		end = 0
	}
	for side := range s.lists {
		if s.markStart[side] = end; j.config.Outer[side] {
			end += int(s.lists[side].size+7) / 8
		}
	}
	s.marks = append(s.marks, make([]byte, max(end-len(s.marks), 0))...)
}

// spilledRow makes a guest of one of the key's rows. They are mostly asked for in order.
func (j *WindowJoin) spilledRow(side int, i int64) int32 {
	s := &j.spills
	l := &s.lists[side]
	for i < l.first || i >= l.end() {
		from, first := slices.Concat(s.at, []byte{byte(side)}), int64(0)
		if i >= l.end() {
			from, first = append(append(from, l.row(l.end()-1)...), 0), l.end()
		}
		scan := j.scan(from, slices.Concat(s.at, []byte{byte(side + 1)}))
		for l.restart(first); scan.key() != nil && l.offer(scan.key()[len(s.at)+1:], j.listRoom()); {
			scan.next()
		}
		scan.close()
	}
	return j.invite(l.row(i), intervalJoinRow{}, joinPlace{number: 8*int64(s.markStart[side]) + i})
}
