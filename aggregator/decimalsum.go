package aggregator

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/weir/weir/internal/value"
)

// decimalTotal is a 192-bit sum, which no number of DECIMALs can overflow, and their count.
type decimalTotal struct {
	low, middle uint64
	high, n     int64
}

func oneDecimal(x value.Int128) decimalTotal { return decimalTotal{x.Lo, uint64(x.Hi), x.Hi >> 63, 1} }

// merge adds from, or subtracts it if sign is -1.
func (t *decimalTotal) merge(from decimalTotal, sign int64) {
	flip := uint64(sign >> 63)
	carry := flip & 1
	t.low, carry = bits.Add64(t.low, from.low^flip, carry)
	t.middle, carry = bits.Add64(t.middle, from.middle^flip, carry)
	t.high += (from.high ^ int64(flip)) + int64(carry)
	t.n += sign * from.n
}

// decimalSum is SUM and AVG of DECIMAL. Its fields are scratch.
type decimalSum struct{ sum, scaled, other big.Int }

func (*decimalSum) lift(partials []decimalTotal, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if !in.Null[row] {
			partials[cells[i]].merge(oneDecimal(in.Decimals[row]), 1)
		}
	}
}

func (*decimalSum) combine(into, from *decimalTotal) { into.merge(*from, 1) }
func (*decimalSum) invert(into, from *decimalTotal)  { into.merge(*from, -1) }

func (d *decimalSum) lower(p *decimalTotal, c *Call, out *value.Column, row int) bool {
	switch sum := (value.Int128{Hi: int64(p.middle), Lo: p.low}); {
	case p.n == 0:
		out.Null[row] = true
	case c.Func.averages():
		out.SetDecimal(row, d.mean(p, out.Type.Scale()-c.Arg.Scale()))
	default:
		out.SetDecimal(row, sum)
		return p.high == sum.Hi>>63 && sum.Fits(value.MaxDigits)
	}
	return true
}

// mean has more places than the sum, and rounds a half away from zero.
func (d *decimalSum) mean(p *decimalTotal, places int) value.Int128 {
	sum := fixed{words: []uint64{p.low, p.middle, uint64(p.high)}}
	shift, _ := value.Int128Of(1).Shift(places, value.HalfAway)
	d.scaled.Mul(sum.magnitude(&d.sum), shift.Big(&d.other))
	d.scaled.Add(&d.scaled, d.other.SetInt64(p.n/2))
	d.sum.QuoRem(&d.scaled, d.other.SetInt64(p.n), &d.scaled)
	mean, _ := value.Int128OfBig(&d.sum)
	if p.high < 0 {
		return mean.Neg()
	}
	return mean
}

func (*decimalSum) store(dst []byte, p *decimalTotal) []byte {
	dst = appendWide(binary.AppendVarint(dst, p.n), value.Int128{Hi: int64(p.middle), Lo: p.low})
	return binary.AppendVarint(dst, p.high-int64(p.middle)>>63)
}

func (*decimalSum) load(r *reader, p *decimalTotal) {
	p.n = r.int()
	sum := r.wide()
	p.low, p.middle, p.high = sum.Lo, uint64(sum.Hi), r.int()+sum.Hi>>63
}
