package aggregator

import (
	"encoding/binary"
	"unsafe"

	"github.com/weir/weir/internal/value"
)

func distinctBank(arg value.Type) bank {
	numbers := func(float bool) *inverted[multiset[int64]] {
		return invertedBank[multiset[int64]](distinctNumber{float: float})
	}
	switch {
	case arg.Textual():
		return invertedBank[multiset[string]](new(distinctText))
	case arg.Kind() == value.DecimalKind:
		return invertedBank[multiset[value.Int128]](distinctDecimal{})
	case arg == value.Number:
		return &split[multiset[int64], multiset[int64]]{
			whole: numbers(false), fractions: numbers(true), byValue: true,
			isEmpty: func(m *multiset[int64]) bool { return m.size() == 0 },
			join: func(whole, fractions *multiset[int64], _ *Call, out *value.Column, row int) bool {
				out.SetInt(row, whole.size()+fractions.size())
				return true
			},
		}
	}
	return numbers(arg == value.Double)
}

// distinct is the part of COUNT(DISTINCT x) that is the same for every type.
type distinct[K comparable] struct{}

func (distinct[K]) combine(into, from *multiset[K]) {
	for _, v := range from.values {
		into.hold(v)
	}
}

func (distinct[K]) invert(into, from *multiset[K]) {
	for _, v := range from.values {
		into.drop(v)
	}
}

func (distinct[K]) lower(p *multiset[K], _ *Call, out *value.Column, row int) bool {
	out.SetInt(row, p.size())
	return true
}

type distinctNumber struct {
	distinct[int64]
	float bool
}

func (d distinctNumber) lift(partials []multiset[int64], cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if m := &partials[cells[i]]; !in.Null[row] && m.find(number(in.Column, d.float, row)) < 0 {
			m.insert(number(in.Column, d.float, row), 1)
		}
	}
}

// A cell's counts mean nothing, and are not stored.
func (distinctNumber) store(dst []byte, p *multiset[int64]) []byte {
	dst = p.storeSize(dst)
	for _, v := range p.values {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

func (distinctNumber) load(r *reader, p *multiset[int64]) {
	for n := p.loadSize(r); n > 0 && !r.bad; n-- {
		p.insert(r.int(), 1)
	}
}

type distinctDecimal struct{ distinct[value.Int128] }

func (distinctDecimal) lift(partials []multiset[value.Int128], cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if m := &partials[cells[i]]; !in.Null[row] && m.find(in.Decimals[row]) < 0 {
			m.insert(in.Decimals[row], 1)
		}
	}
}

func (distinctDecimal) store(dst []byte, p *multiset[value.Int128]) []byte {
	dst = p.storeSize(dst)
	for _, v := range p.values {
		dst = appendWide(dst, v)
	}
	return dst
}

func (distinctDecimal) load(r *reader, p *multiset[value.Int128]) {
	for n := p.loadSize(r); n > 0 && !r.bad; n-- {
		p.insert(r.wide(), 1)
	}
}

// distinctText takes strings and nested values.
type distinctText struct {
	distinct[string]
	key []byte // scratch
}

func (d *distinctText) lift(partials []multiset[string], cells []int32, in arguments, rows []int32) {
	isJSON := in.Type == value.JSON
	for i, row := range rows {
		if in.Null[row] {
			continue
		}
		text := in.Text(int(row))
		if isJSON { // where 12 and 12.0 are one value
			d.key = value.AppendKey(d.key[:0], []*value.Column{in.Column}, int(row))
			text = d.key
		}
		// The borrowed string is only compared; a copy is what is kept.
		if m := &partials[cells[i]]; m.find(unsafe.String(unsafe.SliceData(text), len(text))) < 0 {
			m.insert(string(text), 1)
			m.text += textBytes(len(text))
		}
	}
}

// keep is combine for a cell, which may outlive the one whose strings it takes.
func (*distinctText) keep(into, from *multiset[string]) {
	for _, v := range from.values {
		if into.hold(v) {
			into.text += textBytes(len(v))
		}
	}
}

func (*distinctText) store(dst []byte, p *multiset[string]) []byte {
	dst = p.storeSize(dst)
	for _, v := range p.values {
		dst = appendText(dst, v)
	}
	return dst
}

func (*distinctText) load(r *reader, p *multiset[string]) {
	for n := p.loadSize(r); n > 0 && !r.bad; n-- {
		text := r.text()
		p.insert(text, 1)
		p.text += textBytes(len(text))
	}
}
