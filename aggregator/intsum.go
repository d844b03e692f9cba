package aggregator

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/weir/weir/internal/value"
)

// intTotal is a 128-bit sum, which no number of 64-bit values can overflow, and their count.
type intTotal struct {
	low  uint64
	high int64
	n    int64
}

func (t *intTotal) add(low uint64, high, n int64) {
	var carry uint64
	t.low, carry = bits.Add64(t.low, low, 0)
	t.high += high + int64(carry)
	t.n += n
}

// intSum is SUM and AVG of BIGINT.
type intSum struct{}

func (intSum) lift(partials []intTotal, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if v := in.Ints[row]; !in.Null[row] {
			partials[cells[i]].add(uint64(v), v>>63, 1)
		}
	}
}

func (intSum) combine(into, from *intTotal) { into.add(from.low, from.high, from.n) }

func (intSum) invert(into, from *intTotal) {
	var borrow uint64
	into.low, borrow = bits.Sub64(into.low, from.low, 0)
	into.high -= from.high + int64(borrow)
	into.n -= from.n
}

func (intSum) lower(p *intTotal, c *Call, out *value.Column, row int) bool {
	sum := int64(p.low)
	fits := p.high == sum>>63
	switch {
	case p.n == 0:
		out.Null[row] = true
	case !c.Func.averages():
		out.SetInt(row, sum)
		return fits
	case fits && sum < 1<<53 && sum > -(1<<53):
		out.SetFloat(row, float64(sum)/float64(p.n))
	default:
		wide := big.NewInt(p.high)
		wide.Lsh(wide, 64).Add(wide, new(big.Int).SetUint64(p.low))
		mean, _ := new(big.Rat).SetFrac(wide, big.NewInt(p.n)).Float64()
		out.SetFloat(row, mean)
	}
	return true
}

func (intSum) store(dst []byte, p *intTotal) []byte {
	return appendWide(binary.AppendVarint(dst, p.n), value.Int128{Hi: p.high, Lo: p.low})
}

func (intSum) load(r *reader, p *intTotal) {
	p.n = r.int()
	sum := r.wide()
	p.low, p.high = sum.Lo, sum.Hi
}
