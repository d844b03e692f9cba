package aggregator

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/weir/weir/internal/value"
)

// wideRank is rank in 128 bits. No value has the rank zero, which stands for none.
type wideRank struct{ high, low uint64 }

// extremeWide is MIN or MAX of a DECIMAL or a NUMBER.
type extremeWide struct {
	flip    uint64 // all ones for MIN
	decimal bool
}

func (e extremeWide) rank(x value.Int128) wideRank {
	return wideRank{uint64(x.Hi) ^ greatestFirst ^ e.flip, x.Lo ^ e.flip}
}

func (e extremeWide) unrank(p *wideRank) value.Int128 {
	return value.Int128{Hi: int64(p.high ^ greatestFirst ^ e.flip), Lo: p.low ^ e.flip}
}

// A NUMBER sorts by the nearest DOUBLE, and then by how far it is from that, plus restBias.
const restBias = 1 << 16

func orderInt(n int64) value.Int128 {
	nearest := float64(n)
	return value.Int128{Hi: value.OrderFloat(nearest), Lo: uint64(n - wrap(nearest) + restBias)}
}

func orderFloat(x float64) value.Int128 { return value.Int128{Hi: value.OrderFloat(x), Lo: restBias} }

// wrap converts a whole number from -2^63 to 2^63, the last of which wraps.
func wrap(x float64) int64 {
	if x == 1<<63 {
		return math.MinInt64
	}
	return int64(x)
}

// unorder gives a BIGINT wherever the value is one, so it cannot matter whether 12 or 12.0 came first.
func unorder(o value.Int128) (n int64, x float64, isFloat bool) {
	x = value.UnorderFloat(o.Hi)
	if _, whole := value.WholeFloat(x); !whole && o.Lo == restBias {
		return 0, x, true
	}
	return wrap(x) + int64(o.Lo) - restBias, 0, false
}

func (e extremeWide) lift(partials []wideRank, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		var x value.Int128
		switch {
		case in.Null[row]:
			continue
		case e.decimal:
			x = in.Decimals[row]
		case in.IsFloat[row]:
			x = orderFloat(in.Floats[row])
		default:
			x = orderInt(in.Ints[row])
		}
		p := &partials[cells[i]]
		*p = e.pick(*p, e.rank(x))
	}
}

func (extremeWide) pick(a, b wideRank) wideRank {
	_, borrow := bits.Sub64(a.low, b.low, 0)
	_, borrow = bits.Sub64(a.high, b.high, borrow)
	return wideRank{a.high ^ (a.high^b.high)&-borrow, a.low ^ (a.low^b.low)&-borrow}
}

func (extremeWide) commutes() bool { return true }

func (e extremeWide) combine(into, from *wideRank) { *into = e.pick(*into, *from) }

func (e extremeWide) lower(p *wideRank, _ *Call, out *value.Column, row int) bool {
	switch out.Null[row] = *p == (wideRank{}); {
	case out.Null[row]:
	case e.decimal:
		out.Decimals[row] = e.unrank(p)
	default:
		out.Ints[row], out.Floats[row], out.IsFloat[row] = unorder(e.unrank(p))
	}
	return true
}

// What a stored wideRank begins with.
const (
	storedNone = iota
	storedExact
	storedFloat
)

func (e extremeWide) store(dst []byte, p *wideRank) []byte {
	if *p == (wideRank{}) {
		return binary.AppendVarint(dst, storedNone)
	}
	if e.decimal {
		return appendWide(binary.AppendVarint(dst, storedExact), e.unrank(p))
	}
	n, x, isFloat := unorder(e.unrank(p))
	if isFloat {
		return appendFloat(binary.AppendVarint(dst, storedFloat), x)
	}
	return binary.AppendVarint(binary.AppendVarint(dst, storedExact), n)
}

func (e extremeWide) load(r *reader, p *wideRank) {
	switch tag := r.between(storedNone, storedFloat); {
	case tag == storedNone:
	case e.decimal:
		*p = e.rank(r.wide())
	case tag == storedFloat:
		*p = e.rank(orderFloat(r.float()))
	default:
		*p = e.rank(orderInt(r.int()))
	}
}
