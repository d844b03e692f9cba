package window

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weir/weir/internal/value"
)

// Sessions is one shard of an aggregation over sessions. Its columns are the keys, the calls, and
// the session's start and end.
type Sessions struct {
	shelves
	config Config
	gap    int64
	types  []value.Type
	open   *openSessions
	// closing are the next sessions to give, which all end together, with the first last.
	closing []int32
	cold    coldSessions

	rows          Rows
	cells, chosen []int32 // scratch
}

var _ Spiller = (*Sessions)(nil)

// NewSessions returns an empty shard in which a key's records at most gap apart share a session.
func NewSessions(c Config, gap int64) *Sessions {
	s := &Sessions{config: c, gap: min(gap, shelfFarthest), types: boundedTypes(c), cold: newColdSessions(c.Cold)}
	s.rows.Columns = make([]value.Column, len(s.types))
	startSequenced(&s.rows, s.types, 0) // a pause has no rows, but needs their types
	s.build()
	return s
}

func (s *Sessions) build() {
	s.open = newOpenSessions(s.config, s.gap)
	s.all = append(s.all, &s.open.shelf)
}

// Add implements Operator.
func (s *Sessions) Add(in *Input, rows []int32) {
	o, cells, lifted := s.open, value.Resize(s.cells, len(rows)), 0
	for i, row := range rows {
		route, time := &in.routes[row], in.Times[row]
		key := o.book.of(in.keys[route.key.Start:route.key.End], route.hash, time)
		id, after := o.near(key, time, time)
		switch {
		case id == noItem && after == noItem:
			id = o.begin(key, time, time)
		case id == noItem:
			id = after
		case after != noItem:
			o.set.Lift(cells[lifted:i], in.Args, rows[lifted:i]) // before either cell goes
			id, lifted = o.merge(id, after), i
		}
		one := &o.sessions[id]
		one.first, one.last, one.weight = min(one.first, time), max(one.last, time), one.weight+1
		o.change(id)
		cells[i], o.newest = id, max(o.newest, time)
	}
	o.set.Lift(cells[lifted:], in.Args, rows[lifted:])
	s.cells = cells
	s.added()
}

// nextLast is the last record's time in the session that ends first, or Never. It may be less, if any is spilled.
func (s *Sessions) nextLast() int64 {
	if n := len(s.closing); n > 0 {
		return s.open.sessions[s.closing[n-1]].last
	}
	return min(s.open.nextLast(), s.cold.ends.earliest(), s.cold.later.earliest())
}

// Due implements Timed.
func (s *Sessions) Due() int64 {
	if last := s.nextLast(); last != Never {
		return last + s.gap + 1
	}
	return Never
}

// Awaited implements Timed.
func (s *Sessions) Awaited() int64 {
	if s.Partials() == 0 {
		return Unknown
	}
	return max(s.open.newest, s.cold.later.newest(), s.cold.keyed.newest()) + s.gap + 1
}

// Hold implements Timed.
func (s *Sessions) Hold() int64 {
	if last := s.nextLast(); last != Never {
		return last + s.gap - 1
	}
	return Never
}

// Horizon implements Timed. A session that has grown counts from where it once ended, which errs toward fewer rows.
func (s *Sessions) Horizon(watermark int64, budget int) int64 {
	if c := &s.cold; c.size() > 0 { // as far as it can go with what is in memory
		watermark = min(watermark, max(s.Due(), min(c.later.earliest(), min(c.ends.earliest(), shelfFarthest)+s.gap+1)))
	}
	if s.open.size() <= budget {
		return watermark
	}
	due, horizon := s.Due(), watermark
	if budget -= len(s.closing); budget <= 0 {
		return min(due, watermark)
	}
	s.open.ends.ascend(func(last int64, _ int32) (int64, int32, bool) {
		closes := last + s.gap + 1
		if budget--; budget <= 0 {
			horizon = min(max(closes, due), watermark)
		}
		return 0, noItem, budget > 0 && closes < watermark
	})
	return horizon
}

// Release implements Timed. Sessions that end together go by key.
func (s *Sessions) Release(watermark int64, piece int) *Rows {
	if s.rows.Partial = false; s.cold.size() > 0 {
		return s.releaseSpilled(min(watermark, Never-1), max(piece, 1))
	}
	o, chosen := s.open, s.chosen[:0]
	for len(chosen) < max(piece, 1) && s.Due() <= min(watermark, Never-1) {
		if len(s.closing) == 0 {
			s.closing = o.takeNext(s.closing)
			slices.SortFunc(s.closing, func(a, b int32) int { return bytes.Compare(o.keyOf(b), o.keyOf(a)) })
		}
		n := len(s.closing) - 1
		chosen, s.closing = append(chosen, s.closing[n]), s.closing[:n]
	}
	if s.chosen = chosen; len(chosen) == 0 {
		return nil
	}
	return s.give(chosen, watermark)
}

// give makes the results of sessions that have been taken from ends, and lets go of them.
func (s *Sessions) give(chosen []int32, watermark int64) *Rows {
	o := s.open
	s.setRows(chosen)
	o.set.Clear(chosen)
	for _, id := range chosen {
		o.end(id)
	}
	if o.size() == 0 {
		o.newest = Unknown
	}
	if s.Due() > min(watermark, Never-1) {
		s.cold.room.used = 0
		s.shrink(s.build)
	}
	return &s.rows
}

func (s *Sessions) setRows(ids []int32) {
	o, columns, keys := s.open, s.rows.Columns, len(s.config.Keys)
	startSequenced(&s.rows, s.types, len(ids))
	for row, id := range ids {
		one := &o.sessions[id]
		value.ReadKey(o.keyOf(id), columns[:keys], row)
		columns[len(columns)-2].SetInt(row, one.first)
		columns[len(columns)-1].SetInt(row, one.last+s.gap)
		s.rows.Times[row] = one.last + s.gap - 1
	}
	s.rows.Failures = o.set.LowerCells(ids, columns[keys:], s.rows.Failures)
}

func (o *openSessions) itemTime(id int32) int64 { return o.sessions[id].last }

func (o *openSessions) appendItem(dst []byte, id int32) []byte {
	one := &o.sessions[id]
	return o.set.Store(binary.AppendVarint(appendSized(dst, o.keyOf(id)), one.last-one.first), id)
}

func (o *openSessions) loadItem(last int64, from *reader) int32 {
	key := o.book.loadKey(from)
	first := last - readCount(from)
	if before, after := o.near(key, first, last); from.bad || before != noItem || after != noItem {
		from.bad = true
		return noItem
	}
	id, size := o.begin(key, first, last), len(from.rest)
	loadNumberedCell(from, o.set, id)
	o.sessions[id].weight, o.newest = int64(size-len(from.rest)), max(o.newest, last)
	return id
}
