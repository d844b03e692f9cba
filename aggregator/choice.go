package aggregator

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/weir/weir/internal/value"
)

// candidate is the best row so far: what it is compared by, its place in the order, and its value.
// The first two are keys, which sort by their bytes. A nil candidate is no row.
type candidate struct {
	data           []byte
	byEnd, sortEnd uint32
	inline         [64]byte // most fit, and then take one allocation
}

func (c *candidate) by() []byte    { return c.data[:c.byEnd] }
func (c *candidate) place() []byte { return c.data[c.byEnd:c.sortEnd] }
func (c *candidate) value() []byte { return c.data[c.sortEnd:] }

// replace copies from into a cell's own candidate. Reusing that, LAST allocates nothing for a record.
func replace(cell **candidate, from *candidate) {
	if *cell == nil {
		*cell = new(candidate)
		(*cell).data = (*cell).inline[:0]
	}
	c := *cell
	c.data, c.byEnd, c.sortEnd = append(c.data[:0], from.data...), from.byEnd, from.sortEnd
}

// choice is FIRST, LAST, MIN_BY or MAX_BY: the value of one row. Trees point at the cells' candidates.
type choice struct {
	f   Func
	arg value.Type
	row candidate // scratch
}

// compare is negative if a is the better, whatever their values, and zero if that depends on them.
func (f *choice) compare(a, b *candidate) int {
	switch f.f {
	case First:
		return bytes.Compare(a.place(), b.place())
	case Last:
		return bytes.Compare(b.place(), a.place())
	case MinBy:
		return cmp.Or(bytes.Compare(a.by(), b.by()), bytes.Compare(a.place(), b.place()))
	default:
		return cmp.Or(bytes.Compare(b.by(), a.by()), bytes.Compare(a.place(), b.place()))
	}
}

func (f *choice) pick(a, b *candidate) *candidate {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	order := f.compare(a, b)
	if order == 0 {
		if order = bytes.Compare(a.value(), b.value()); f.f == Last {
			order = -order
		}
	}
	if order <= 0 {
		return a
	}
	return b
}

func (*choice) commutes() bool { return true }

func (f *choice) lift(partials []*candidate, cells []int32, in arguments, rows []int32) {
	c := &f.row
	for i, row := range rows {
		if in.Null[row] || len(in.by) > 0 && in.by[0].Null[row] {
			continue
		}
		c.data = value.AppendKey(c.data[:0], in.by, int(row))
		c.byEnd = uint32(len(c.data))
		c.data = value.AppendKey(c.data, in.order, int(row))
		c.sortEnd = uint32(len(c.data))
		cell := &partials[cells[i]]
		if *cell != nil && f.compare(*cell, c) < 0 {
			continue
		}
		if c.data = in.AppendStored(c.data, int(row)); f.pick(*cell, c) == c {
			replace(cell, c)
		}
	}
}

func (f *choice) combine(into, from **candidate) {
	if f.pick(*into, *from) != *into {
		replace(into, *from)
	}
}

func (*choice) lower(p **candidate, _ *Call, out *value.Column, row int) bool {
	if out.Null[row] = *p == nil; *p != nil {
		out.ReadStored((*p).value(), row)
	}
	return true
}

func (*choice) store(dst []byte, p **candidate) []byte {
	c := *p
	if c == nil {
		return binary.AppendVarint(dst, 0)
	}
	return append(appendText(appendText(binary.AppendVarint(dst, 1), c.by()), c.place()), c.value()...)
}

func (f *choice) load(r *reader, p **candidate) {
	if r.int() == 0 {
		return
	}
	c := &f.row
	c.data = append(c.data[:0], r.bytes()...)
	c.byEnd = uint32(len(c.data))
	c.data = append(c.data, r.bytes()...)
	c.sortEnd = uint32(len(c.data))
	c.data = append(c.data, r.value(f.arg)...)
	replace(p, c)
}
