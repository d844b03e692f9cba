package window

import (
	"bytes"
	"cmp"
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

	rows          Rows
	cells, chosen []int32 // scratch
}

// NewSessions returns an empty shard in which a key's records at most gap apart share a session.
func NewSessions(c Config, gap int64) *Sessions {
	s := &Sessions{config: c, gap: min(gap, shelfFarthest), types: boundedTypes(c)}
	s.rows.Columns = make([]value.Column, len(s.types))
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

// nextLast is the last record's time in the session that ends first, or Never.
func (s *Sessions) nextLast() int64 {
	if n := len(s.closing); n > 0 {
		return s.open.sessions[s.closing[n-1]].last
	}
	return s.open.nextLast()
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
	if s.open.size() == 0 {
		return Unknown
	}
	return s.open.newest + s.gap + 1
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
	s.setRows(chosen)
	o.set.Clear(chosen)
	for _, id := range chosen {
		o.end(id)
	}
	if o.size() == 0 {
		o.newest = Unknown
	}
	if s.Due() > min(watermark, Never-1) {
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

// Peek implements Timed. It shows sessions as they would be if nothing more came.
func (s *Sessions) Peek(keys KeyFilter, limit int, visit func(*Rows)) {
	o := s.open
	var ids []int32
	if keys.Only != nil {
		o.book.picked(keys, func(key int32) bool {
			ids = o.appendTree(ids, o.roots[key], limit)
			return len(ids) < limit
		})
	} else {
		scanned, seen := 0, map[int32]bool{}
		try := func(id int32) bool {
			if len(ids) < limit && !seen[id] && o.holds(id) && (keys.Passes == nil || keys.Passes(o.keyOf(id))) {
				ids, seen[id] = append(ids, id), true
			}
			scanned++
			return len(ids) < limit && scanned < queuePeekScan
		}
		for i := len(s.closing) - 1; i >= 0 && try(s.closing[i]); {
			i--
		}
		o.ends.ascend(func(_ int64, id int32) (int64, int32, bool) { return 0, noItem, try(id) })
	}
	if len(ids) == 0 {
		return
	}
	slices.SortFunc(ids, func(a, b int32) int {
		return cmp.Or(cmp.Compare(o.sessions[a].last, o.sessions[b].last), bytes.Compare(o.keyOf(a), o.keyOf(b)))
	})
	s.setRows(ids)
	visit(&s.rows)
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
