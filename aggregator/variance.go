package aggregator

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/weir/weir/internal/value"
)

// moments are the sum of values and of their squares. The usual objection to those, that their
// difference cancels, does not apply: both are exact, and only the answer is rounded.
type moments struct {
	n, nonFinite int64
	sum, squares fixed
}

// add adds magnitude × 2^exponent.
func (m *moments) add(magnitude uint64, exponent int, negative bool) {
	if magnitude == 0 {
		return
	}
	shift := uint(exponent & 63)
	m.sum.add([]uint64{magnitude << shift, magnitude >> (64 - shift), 0}, exponent>>6, negative)
	high, low := bits.Mul64(magnitude, magnitude)
	shift = uint(2 * exponent & 63)
	m.squares.add([]uint64{low << shift, high<<shift | low>>(64-shift), high >> (64 - shift), 0}, 2*exponent>>6, false)
}

func (m *moments) addInt(v int64) {
	sign := v >> 63
	m.add(uint64((v^sign)-sign), 0, v < 0)
}

func (m *moments) addFloat(x float64) {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		m.nonFinite++
		return
	}
	fraction, exponent := math.Frexp(math.Abs(x))
	m.add(uint64(fraction*(1<<53)), exponent-53, x < 0)
}

// addWide adds a 128-bit integer.
func (m *moments) addWide(low uint64, high int64) {
	if high == int64(low)>>63 {
		m.addInt(int64(low))
		return
	}
	m.sum.add([]uint64{low, uint64(high), uint64(high >> 63)}, 0, false)
	flip := uint64(high >> 63)
	low, carry := bits.Add64(low^flip, 0, flip&1)
	top := (uint64(high) ^ flip) + carry
	for i, a := range [...]uint64{low, top} {
		for j, b := range [...]uint64{low, top} {
			above, below := bits.Mul64(a, b)
			m.squares.add([]uint64{below, above, 0}, i+j, false)
		}
	}
}

func (m *moments) merge(from *moments, sign int64) {
	m.n += sign * from.n
	m.nonFinite += sign * from.nonFinite
	m.sum.add(from.sum.words, from.sum.low, sign < 0)
	m.squares.add(from.squares.words, from.squares.low, sign < 0)
}

// spread is the variances and standard deviations. Its fields are scratch.
type spread struct{ a, b, c big.Int }

func (*spread) lift(partials []moments, cells []int32, in arguments, rows []int32) {
	kind := in.Type.Kind()
	for i, row := range rows {
		if in.Null[row] {
			continue
		}
		m := &partials[cells[i]]
		m.n++
		switch {
		case kind == value.DecimalKind:
			m.addWide(in.Decimals[row].Lo, in.Decimals[row].Hi)
		case kind == value.DoubleKind || kind == value.NumberKind && in.IsFloat[row]:
			m.addFloat(in.Floats[row])
		default:
			m.addInt(in.Ints[row])
		}
	}
}

func (*spread) combine(into, from *moments) { into.merge(from, 1) }
func (*spread) invert(into, from *moments)  { into.merge(from, -1) }

func (s *spread) lower(p *moments, c *Call, out *value.Column, row int) bool {
	freedom := p.n
	if c.Func == VarSamp || c.Func == StddevSamp {
		freedom--
	}
	if freedom <= 0 {
		out.Null[row] = true
		return true
	}
	if p.nonFinite > 0 {
		out.SetFloat(row, math.NaN())
		return true
	}
	x, exponent := s.scatter(p)
	x /= float64(p.n) * float64(freedom) * math.Pow10(2*c.Arg.Scale())
	if c.Func == StddevSamp || c.Func == StddevPop {
		x, exponent = math.Sqrt(math.Ldexp(x, exponent&1)), exponent>>1
	}
	x = math.Ldexp(x, exponent)
	out.SetFloat(row, x)
	return !math.IsInf(x, 0)
}

// scatter is n Σx² − (Σx)², rounded to x × 2^exponent, which may be beyond the range of a double.
func (s *spread) scatter(p *moments) (x float64, exponent int) {
	low := min(p.squares.low, 2*p.sum.low)
	s.c.Mul(p.squares.magnitude(&s.a), s.b.SetInt64(p.n))
	s.c.Lsh(&s.c, uint(64*(p.squares.low-low)))
	s.b.Mul(p.sum.magnitude(&s.a), &s.a)
	s.c.Sub(&s.c, s.b.Lsh(&s.b, uint(64*(2*p.sum.low-low))))

	dropped := uint(max(s.c.BitLen()-64, 0))
	top := s.a.Rsh(&s.c, dropped).Uint64()
	if s.c.TrailingZeroBits() < dropped {
		top |= 1 // so that it does not pass for a tie when rounded
	}
	return float64(top), 64*low + int(dropped)
}

func (*spread) store(dst []byte, p *moments) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(dst, p.n), p.nonFinite)
	return p.squares.store(p.sum.store(dst))
}

func (*spread) load(r *reader, p *moments) {
	p.n, p.nonFinite = r.int(), r.int()
	p.sum.load(r)
	p.squares.load(r)
}
