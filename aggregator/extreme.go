package aggregator

import (
	"encoding/binary"

	"github.com/weir/weir/internal/value"
)

type optional[T comparable] struct {
	value   T
	present bool
}

// number is a row of any type but STRING, as an integer that sorts the same way.
func number(in *value.Column, row int32) int64 {
	if in.Type == value.Double {
		return value.OrderFloat(in.Floats[row])
	}
	return in.Ints[row]
}

// extremeNumber is MIN of numbers and times. With flip -1 it is MAX: the least complement.
type extremeNumber struct{ flip int64 }

func (e extremeNumber) lift(partials []optional[int64], cells []int32, in *value.Column, rows []int32) {
	for i, row := range rows {
		if !in.Null[row] {
			p := &partials[cells[i]]
			*p = e.pick(*p, optional[int64]{number(in, row) ^ e.flip, true})
		}
	}
}

func (extremeNumber) pick(a, b optional[int64]) optional[int64] {
	if a.present && b.present {
		return optional[int64]{min(a.value, b.value), true}
	}
	return optional[int64]{a.value | b.value, a.present || b.present} // an absent value is zero
}

func (extremeNumber) commutes() bool { return true }

func (e extremeNumber) combine(into, from *optional[int64]) { *into = e.pick(*into, *from) }

func (e extremeNumber) lower(p *optional[int64], _ Func, out *value.Column, row int) bool {
	if out.Type == value.Double {
		out.Floats[row] = value.UnorderFloat(p.value ^ e.flip)
	} else {
		out.Ints[row] = p.value ^ e.flip
	}
	out.Null[row] = !p.present
	return true
}

func (e extremeNumber) store(dst []byte, p *optional[int64]) []byte {
	if !p.present {
		return binary.AppendVarint(dst, 0)
	}
	return binary.AppendVarint(binary.AppendVarint(dst, 1), p.value^e.flip)
}

func (e extremeNumber) load(r *reader, p *optional[int64]) {
	if r.int() != 0 {
		*p = optional[int64]{r.int() ^ e.flip, true}
	}
}

// extremeText is MIN or MAX of strings, by their bytes.
type extremeText struct{ greatest bool }

func (e extremeText) lift(partials []optional[string], cells []int32, in *value.Column, rows []int32) {
	for i, row := range rows {
		if in.Null[row] {
			continue
		}
		p, text := &partials[cells[i]], in.Text(int(row))
		if !p.present || e.greatest && string(text) > p.value || !e.greatest && string(text) < p.value {
			*p = optional[string]{string(text), true}
		}
	}
}

func (e extremeText) pick(a, b optional[string]) optional[string] {
	if !a.present || b.present && (b.value > a.value) == e.greatest {
		return b
	}
	return a
}

func (extremeText) commutes() bool { return true }

func (e extremeText) combine(into, from *optional[string]) { *into = e.pick(*into, *from) }

func (extremeText) lower(p *optional[string], _ Func, out *value.Column, row int) bool {
	out.SetText(row, []byte(p.value))
	out.Null[row] = !p.present
	return true
}

func (extremeText) store(dst []byte, p *optional[string]) []byte {
	if !p.present {
		return binary.AppendVarint(dst, 0)
	}
	return appendText(binary.AppendVarint(dst, 1), p.value)
}

func (extremeText) load(r *reader, p *optional[string]) {
	if r.int() != 0 {
		*p = optional[string]{r.text(), true}
	}
}
