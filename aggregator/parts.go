package aggregator

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir/weir/internal/value"
)

// divisible is a function whose partial results grow with their values, and can be taken apart into
// those. Each value is a part: some bytes, which are equal for equal values, and a count.
type divisible[P any] interface {
	drain(p *P, d *drain)
	restore(p *P, r *reader, count int64)
	tally(p *P, r *reader, count int64)
}

// drain takes the parts of one bank, which all start with prefix.
type drain struct {
	prefix []byte
	ranked bool
	visit  func(part []byte, count int64)
}

func (d *drain) give(part []byte, count int64) {
	d.prefix = part[:len(d.prefix)]
	d.visit(part, count)
}

// Drain takes the values of DISTINCT aggregates out of a cell, and if ranked is set those of exact
// percentiles too. It lends each to visit as a part. The cell must not be in a group.
// Unless ranked is set, visit may call Tally.
func (s *Set) Drain(cell int32, ranked bool, visit func(part []byte, count int64)) {
	s.drain.ranked, s.drain.visit = ranked, visit
	for i, b := range s.banks {
		s.drain.prefix = binary.AppendUvarint(s.drain.prefix[:0], uint64(i))
		b.drain(cell, &s.drain)
	}
	s.drain.visit = nil
}

// Divisible reports whether Drain can ever find anything.
func (s *Set) Divisible(ranked bool) bool {
	return slices.ContainsFunc(s.kinds, func(c Call) bool {
		return c.Func == CountDistinct || c.Func == SumDistinct || ranked && c.Func == Percentile
	})
}

// Restore adds a part to a cell.
func (s *Set) Restore(cell int32, part []byte, count int64) error {
	return s.takePart(cell, part, count, true)
}

// Tally makes a part count toward a cell's answers, without keeping it. The cell must not have the
// part already, and cannot be merged or enter a group afterwards. If the parts are ranked, all of a
// cell's must come together, in the order of their bytes, with the counts of equal ones added up.
func (s *Set) Tally(cell int32, part []byte, count int64) error {
	return s.takePart(cell, part, count, false)
}

func (s *Set) takePart(cell int32, part []byte, count int64, keep bool) error {
	i, n := binary.Uvarint(part)
	if n <= 0 || i >= uint64(len(s.banks)) || count < 1 {
		return errDamaged
	}
	s.reader.rest, s.reader.bad = part[n:], false
	if s.banks[i].takePart(cell, &s.reader, count, keep); s.reader.bad {
		return errDamaged
	}
	return nil
}

func (b *cellBank[P]) drain(cell int32, d *drain) {
	if b.parts != nil {
		b.parts.drain(&b.cells[cell], d)
		b.reweigh(cell)
	}
}

func (b *cellBank[P]) takePart(cell int32, r *reader, count int64, keep bool) {
	switch {
	case b.parts == nil:
		r.bad = true
	case keep:
		b.parts.restore(&b.cells[cell], r, count)
	default:
		b.parts.tally(&b.cells[cell], r, count)
	}
	b.reweigh(cell)
}

func (b *split[W, F]) drain(cell int32, d *drain) {
	d.prefix = append(d.prefix, 0)
	if b.whole.drain(cell, d); b.mixed {
		d.prefix[len(d.prefix)-1] = 1
		b.fractions.drain(cell, d)
	}
}

func (b *split[W, F]) takePart(cell int32, r *reader, count int64, keep bool) {
	if r.int() == 0 {
		b.whole.takePart(cell, r, count, keep)
		return
	}
	b.mix()
	b.fractions.takePart(cell, r, count, keep)
}

func (m *multiset[K]) drain(d *drain, encode func([]byte, K) []byte) {
	for _, v := range m.values {
		d.give(encode(d.prefix, v), 1)
	}
	*m = multiset[K]{tallied: m.tallied}
}

func (distinct[K]) tally(p *multiset[K], _ *reader, _ int64) { p.tallied++ }

func (distinctNumber) drain(p *multiset[int64], d *drain)             { p.drain(d, binary.AppendVarint) }
func (distinctNumber) restore(p *multiset[int64], r *reader, _ int64) { p.hold(r.int()) }

func (distinctDecimal) drain(p *multiset[value.Int128], d *drain)             { p.drain(d, appendWide) }
func (distinctDecimal) restore(p *multiset[value.Int128], r *reader, _ int64) { p.hold(r.wide()) }

func (*distinctText) drain(p *multiset[string], d *drain) {
	p.drain(d, func(dst []byte, text string) []byte { return append(dst, text...) })
}

func (*distinctText) restore(p *multiset[string], r *reader, _ int64) {
	if p.hold(string(r.rest)) {
		p.text += textBytes(len(r.rest))
	}
}

func (f *distinctSum) drain(p *distinctTotal, d *drain) {
	for _, v := range p.set.values {
		f.count(p, v, -1)
	}
	p.set.drain(d, appendWide)
}

func (f *distinctSum) restore(p *distinctTotal, r *reader, _ int64) { f.add(p, r.wide()) }

func (f *distinctSum) tally(p *distinctTotal, r *reader, _ int64) {
	p.set.tallied++
	f.count(p, r.wide(), 1)
}

// drain gives first a part with no value, which counts all the others. Those sort as their values do.
func (f *percentile) drain(h *histogram, d *drain) {
	if f.approximate || !d.ranked {
		return
	}
	if f.settle(h); len(h.bins) > 0 {
		d.give(d.prefix, h.size())
	}
	for _, b := range h.bins {
		d.give(binary.BigEndian.AppendUint64(d.prefix, uint64(b.key)^1<<63), b.count)
	}
	*h = histogram{}
}

func (r *reader) binKey() int64 { return int64(math.Float64bits(r.float()) ^ 1<<63) }

func (*percentile) restore(h *histogram, r *reader, count int64) {
	if len(r.rest) == 0 {
		return
	}
	key := r.binKey()
	if at, found := slices.BinarySearchFunc(h.bins, key, bin.compare); found {
		h.bins[at].count += count
	} else {
		h.bins = slices.Insert(h.bins, at, bin{key, count})
	}
}

// tally starts a bin only for a value that an answer needs. The others add to the count of the bin before.
func (f *percentile) tally(h *histogram, r *reader, count int64) {
	if len(r.rest) == 0 {
		f.total, f.seen = count, 0
		return
	}
	needed := func(fraction float64) bool {
		rank := int64(fraction * float64(f.total-1))
		return f.seen <= rank+1 && rank < f.seen+count
	}
	if key := r.binKey(); len(h.bins) == 0 || slices.ContainsFunc(f.fractions, needed) {
		h.bins = append(h.bins, bin{key: key})
	}
	h.bins[len(h.bins)-1].count += count
	f.seen += count
}
