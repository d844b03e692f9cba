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

	rows  Rows
	taken []int32
	args  []*value.Column
}

func (s *sequencer) start(args []value.Type, columns int, build func()) {
	s.rows.Columns, s.build = make([]value.Column, columns), build
	for range args {
		s.args = append(s.args, new(value.Column))
	}
	build()
}

func (s *sequencer) newQueue(args, carried []value.Type) {
	s.queue, s.books, s.trails = newRowQueue(args, carried), nil, nil
	s.all = append(s.all, &s.queue.shelf)
}

func (s *sequencer) newBook(salt uint64, life int64, stored bool) *keyBook {
	b := newKeyBook(salt, life)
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
		due = min(due, b.ends.first())
	}
	return due
}

// Awaited implements Timed.
func (s *sequencer) Awaited() int64 {
	if s.queue.size() == 0 {
		return Unknown
	}
	return s.queue.newest + 1
}

// Hold implements Timed.
func (s *sequencer) Hold() int64 {
	s.settle()
	return s.queue.oldest()
}

// Horizon implements Timed. It counts the rows that go in, since no more can come out.
func (s *sequencer) Horizon(watermark int64, budget int) int64 {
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

// release calls step, which works through a piece of the queue, until that gives rows.
func (s *sequencer) release(watermark int64, piece int, step func(watermark int64, piece int)) *Rows {
	s.rows.Len = 0
	for s.settle(); s.rows.Len == 0 && s.queue.oldest() < watermark; {
		step(watermark, min(max(piece, 1), math.MaxInt32))
		s.queue.drop(s.taken)
		s.sweep(watermark)
	}
	if s.rows.Len == 0 {
		s.sweep(watermark)
	}
	if s.queue.oldest() >= watermark {
		s.loaded = s.shrink(s.build)
	}
	if s.rows.Len == 0 {
		return nil
	}
	return &s.rows
}

func (s *sequencer) sweep(watermark int64) {
	for _, b := range s.books {
		b.sweep(min(watermark, s.queue.oldest()))
	}
}

// peekQueue visits the oldest rows that a filter picks, from a bounded number.
func (s *sequencer) peekQueue(keys KeyFilter, visit func(id int32) bool) {
	scanned := 0
	s.queue.ascend(func(id int32) bool {
		key, _ := s.queue.split(id)
		picked := keys.Passes == nil || keys.Passes(key)
		if keys.Passes == nil && keys.Only != nil {
			picked = slices.ContainsFunc(keys.Only, func(only []byte) bool { return string(only) == string(key) })
		}
		scanned++
		return (!picked || visit(id)) && scanned < queuePeekScan
	})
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
		t, _ := call.Func.Result(call.Arg)
		types = append(types, t)
	}
	return append(types, value.Timestamp, value.Timestamp)
}
