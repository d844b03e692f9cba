package window

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/value"
)

// sequencer is what the operators that take rows in event-time order have in common: the queue in
// which rows wait, and the keys whose pasts they remember.
type sequencer struct {
	shelves
	queue  *rowQueue
	books  []*keyBook
	trails []*trail
	// build makes all of those, empty.
	build func()
	// loaded means that what has been loaded is yet to be put in order.
	loaded bool

	// These are what is out of memory, and outlast a build.
	room     *recallRoom
	coldRows *datedSpill
	coldKeys []*coldKeys // by book

	rows  Rows
	taken []int32
	args  []*value.Column
}

func (s *sequencer) start(c *Config, columns int, build func()) {
	s.rows.Columns, s.build, s.room = make([]value.Column, columns), build, newRecallRoom(c.Cold)
	s.coldRows = s.room.spill(queuedSpill, false, leadingRising)
	for range c.Args {
		s.args = append(s.args, new(value.Column))
	}
	build()
}

func (s *sequencer) newQueue(args, carried []value.Type) {
	s.queue, s.books, s.trails = newRowQueue(args, carried), nil, nil
	s.queue.spilled, s.queue.room, s.all = s.coldRows, s.room, append(s.all, &s.queue.shelf)
}

func (s *sequencer) newBook(salt uint64, life int64, stored bool) *keyBook {
	b := newKeyBook(salt, life)
	if len(s.coldKeys) == len(s.books) {
		s.coldKeys = append(s.coldKeys, newColdKeys(s.room, len(s.books)))
	}
	b.cold = s.coldKeys[len(s.books)]
	if s.books = append(s.books, b); stored {
		s.all = append(s.all, &b.shelf)
	}
	return b
}

func (s *sequencer) newTrail(book *keyBook, holding trailKind, answers frameAnswers) *trail {
	t := newTrail(book, holding, len(s.trails), answers)
	s.trails, s.all = append(s.trails, t), append(s.all, &t.shelf)
	return t
}

// Load implements Operator.
func (s *sequencer) Load(key, stored []byte) error {
	s.loaded = true
	return s.shelves.Load(key, stored)
}

func (s *sequencer) settle() {
	if !s.loaded {
		return
	}
	s.loaded = false
	s.queue.settle()
	for _, t := range s.trails {
		t.settle()
	}
	for _, b := range s.books {
		b.sweep(Unknown)
	}
}

// Due implements Timed.
func (s *sequencer) Due() int64 {
	due := s.Hold()
	if due != Never {
		due++
	}
	for _, b := range s.books {
		due = min(due, b.ends.first(), b.spilledEnd())
	}
	return due
}

// Awaited implements Timed.
func (s *sequencer) Awaited() int64 {
	if s.queue.size()+s.coldRows.Len() == 0 {
		return Unknown
	}
	return max(s.queue.newest, s.coldRows.newest()) + 1
}

// Partials implements Timed. A spilled key counts as one.
func (s *sequencer) Partials() int {
	n := s.shelves.Partials() + s.coldRows.Len()
	for _, c := range s.coldKeys {
		n += c.size()
	}
	return n
}

// Hold implements Timed.
func (s *sequencer) Hold() int64 {
	s.settle()
	return s.queue.oldest()
}

// Horizon implements Timed. It counts the rows that go in, since no more can come out.
func (s *sequencer) Horizon(watermark int64, budget int) int64 {
	if first := s.coldRows.earliest(); first < watermark {
		watermark = first + 1
	}
	budget = s.recallable(budget)
	if s.settle(); s.queue.size() <= budget {
		return watermark
	}
	horizon := watermark
	s.queue.ascend(func(id int32) bool {
		time := s.queue.rows[id].time
		if budget--; budget <= 0 && time < watermark {
			horizon = time + 1
		}
		return budget > 0 && time < watermark
	})
	return horizon
}

// recallable cuts a number of rows down to those whose keys there is room to read back.
func (s *sequencer) recallable(rows int) int {
	for _, c := range s.coldKeys {
		if c.size() > 0 {
			rows = min(rows, c.recallable())
		}
	}
	return rows
}

// release calls step, which works through a piece of the queue, until that gives rows or it needs a pause.
func (s *sequencer) release(watermark int64, piece int, step func(watermark int64, piece int)) *Rows {
	s.settle()
	s.rows.Len, s.rows.Partial = 0, s.stampSpilled(watermark)
	for s.rows.Len == 0 && !s.rows.Partial && s.queue.oldest() < watermark {
		step(watermark, s.recallable(min(max(piece, 1), math.MaxInt32)))
		s.queue.drop(s.taken)
		s.sweep(watermark)
		next := s.queue.oldest()
		s.rows.Partial = next < watermark && s.room.pause(next == watermark-1)
	}
	if s.rows.Len == 0 {
		s.sweep(watermark)
	}
	if s.queue.oldest() >= watermark {
		s.loaded, s.room.used = s.shrink(s.build), 0
	}
	if s.rows.Len > 0 {
		return &s.rows
	} else if !s.rows.Partial {
		return nil
	}
	return noSequenced(&s.rows)
}

// take takes the next piece, and sees that its keys are in memory.
func (s *sequencer) take(watermark int64, piece int) {
	s.taken = s.queue.take(s.taken[:0], watermark, piece)
	for _, b := range s.books {
		if b.cold.size() > 0 {
			b.recall(s.queue, s.taken)
		}
	}
	if s.room.used > 0 {
		s.added()
	}
}

// stampSpilled starts the TTL of some spilled keys that were stored without one, and reports whether there were any.
func (s *sequencer) stampSpilled(watermark int64) bool {
	now := min(watermark, s.queue.oldest())
	i := slices.IndexFunc(s.books, (*keyBook).awaitsStamps)
	if i < 0 || now == Unknown || now == Finished {
		return false
	}
	s.books[i].recallUnstamped()
	return true
}

func (s *sequencer) sweep(watermark int64) {
	now := min(watermark, s.queue.oldest())
	for _, b := range s.books {
		b.sweep(now)
		b.sweepSpilled(now)
	}
}

// peekQueue visits the oldest rows that a filter picks, from a bounded number.
func (s *sequencer) peekQueue(keys KeyFilter, visit func(r queuedRow, data []byte) bool) {
	scanned := 0
	s.queue.scan(func(r queuedRow, data []byte) bool {
		key, _ := splitQueued(data)
		scanned++
		return (!keys.picks(key) || visit(r, data)) && scanned < queuePeekScan
	})
}

// noSequenced empties rows, for a pause.
func noSequenced(rows *Rows) *Rows {
	rows.Len, rows.Failures, rows.Times = 0, rows.Failures[:0], rows.Times[:0]
	for i := range rows.Columns {
		rows.Columns[i].Reset(rows.Columns[i].Type, 0)
	}
	return rows
}

// startSequenced readies n result rows, and their first columns.
func startSequenced(rows *Rows, types []value.Type, n int) {
	rows.Len, rows.Failures, rows.Times = n, rows.Failures[:0], value.Resize(rows.Times, n)
	for i, t := range types {
		rows.Columns[i].Reset(t, n)
	}
}

// boundedTypes are the columns of a window's results: keys, calls, start and end.
func boundedTypes(c Config) []value.Type {
	types := slices.Clone(c.Keys)
	for _, call := range c.Calls {
		t := call.Result()
		types = append(types, t)
	}
	return append(types, value.Timestamp, value.Timestamp)
}
