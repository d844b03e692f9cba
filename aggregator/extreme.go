package aggregator

import (
	"encoding/binary"

	"github.com/weir/weir/internal/value"
)

type optional[T comparable] struct {
	value   T
	present bool
}

func extremeBank(arg value.Type, greatest bool) bank {
	var flip uint64
	if !greatest {
		flip = ^flip
	}
	switch arg.Kind() {
	case value.StringKind:
		return treeBank[optional[string]](extremeText{greatest})
	case value.NumberKind, value.DecimalKind:
		return treeBank[wideRank](extremeWide{flip: flip, decimal: arg != value.Number})
	}
	return treeBank[rank](extremeNumber{mask: greatestFirst ^ flip, float: arg == value.Double})
}

// number is a row of Ints or Floats, as an integer that sorts the same way.
func number(in *value.Column, float bool, row int32) int64 {
	if float {
		return value.OrderFloat(in.Floats[row])
	}
	return in.Ints[row]
}

// rank is a number mapped so that the one to keep is the greater, and the zero value is no
// worse than any. So combining needs no branch, where new cells would make one unpredictable.
type rank struct{ value, present uint64 }

// greatestFirst is the mask that turns a number into its rank for MAX, and back. MIN's is its complement.
const greatestFirst = 1 << 63

// extremeNumber is MIN or MAX of a type that fits 64 bits, and so also BOOL_AND or BOOL_OR.
type extremeNumber struct {
	mask  uint64
	float bool
}

func (e extremeNumber) lift(partials []rank, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if !in.Null[row] {
			p := &partials[cells[i]]
			*p = e.pick(*p, rank{uint64(number(in.Column, e.float, row)) ^ e.mask, 1})
		}
	}
}

func (extremeNumber) pick(a, b rank) rank { return rank{max(a.value, b.value), a.present | b.present} }

func (extremeNumber) commutes() bool { return true }

func (e extremeNumber) combine(into, from *rank) { *into = e.pick(*into, *from) }

func (e extremeNumber) lower(p *rank, _ *Call, out *value.Column, row int) bool {
	if n := int64(p.value ^ e.mask); e.float {
		out.Floats[row] = value.UnorderFloat(n)
	} else {
		out.Ints[row] = n
	}
	out.Null[row] = p.present == 0
	return true
}

func (e extremeNumber) store(dst []byte, p *rank) []byte {
	if p.present == 0 {
		return binary.AppendVarint(dst, 0)
	}
	return binary.AppendVarint(binary.AppendVarint(dst, 1), int64(p.value^e.mask))
}

func (e extremeNumber) load(r *reader, p *rank) {
	if r.int() != 0 {
		*p = rank{uint64(r.int()) ^ e.mask, 1}
	}
}

// extremeText is MIN or MAX of strings, by their bytes.
type extremeText struct{ greatest bool }

func (e extremeText) lift(partials []optional[string], cells []int32, in arguments, rows []int32) {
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

func (extremeText) lower(p *optional[string], _ *Call, out *value.Column, row int) bool {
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
