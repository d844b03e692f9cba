package aggregator

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/weir/weir/internal/value"
)

// floatTotal is an exact sum of doubles, so that subtracting a value leaves no trace of it.
// The sum is high + low + rest. Everyday data fits the 106 bits of the first two.
type floatTotal struct {
	high, low float64
	n         int64
	rest      *remainder
}

// remainder holds what two doubles cannot.
type remainder struct {
	units     big.Int  // of 2^-1074, the least double
	nonFinite [3]int64 // how many NaNs, positive and negative infinities
}

const (
	unitExponent = 1074
	// maxPlain keeps high finite for any number of records.
	maxPlain = 1e280
)

// twoSum returns a + b rounded, and what the rounding lost (Knuth).
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

func (t *floatTotal) add(x float64) {
	t.high, x = twoSum(t.high, x)
	if t.low, x = twoSum(t.low, x); x != 0 {
		t.addUnusual(x)
	}
}

func (t *floatTotal) addUnusual(x float64) {
	if t.rest == nil {
		t.rest = new(remainder)
	}
	switch {
	case math.IsNaN(x):
		t.rest.nonFinite[0]++
	case math.IsInf(x, 1):
		t.rest.nonFinite[1]++
	case math.IsInf(x, -1):
		t.rest.nonFinite[2]++
	default:
		t.rest.units.Add(&t.rest.units, toUnits(x))
	}
}

func toUnits(x float64) *big.Int {
	f := big.NewFloat(x)
	units, _ := f.SetMantExp(f, unitExponent).Int(nil)
	return units
}

// addWide adds a 128-bit integer, in parts that doubles hold exactly.
func (t *floatTotal) addWide(low uint64, high int64) {
	if n := int64(low); high == n>>63 && -1<<53 <= n && n <= 1<<53 {
		t.add(float64(n))
		return
	}
	t.add(float64(high>>32) * 0x1p96)
	t.add(float64(uint32(high)) * 0x1p64)
	t.add(float64(low>>32) * 0x1p32)
	t.add(float64(uint32(low)))
}

// exact is the sum of the finite values.
func (t *floatTotal) exact() *big.Float {
	units := toUnits(t.high)
	if units.Add(units, toUnits(t.low)); t.rest != nil {
		units.Add(units, &t.rest.units)
	}
	exact := new(big.Float).SetInt(units)
	return exact.SetMantExp(exact, -unitExponent)
}

// merge adds from, or subtracts it if sign is -1.
func (t *floatTotal) merge(from *floatTotal, sign int64) {
	t.add(float64(sign) * from.high)
	t.add(float64(sign) * from.low)
	t.high, t.low = twoSum(t.high, t.low)
	t.n += sign * from.n
	if from.rest == nil {
		return
	}
	if t.rest == nil {
		t.rest = new(remainder)
	}
	t.rest.units.Add(&t.rest.units, new(big.Int).Mul(&from.rest.units, big.NewInt(sign)))
	for i, n := range from.rest.nonFinite {
		t.rest.nonFinite[i] += sign * n
	}
	if t.rest.units.Sign() == 0 && t.rest.nonFinite == [3]int64{} {
		t.rest = nil
	}
}

// floatSum is SUM and AVG of DOUBLE. SUM is the exact sum, rounded once.
type floatSum struct{}

func (floatSum) lift(partials []floatTotal, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if in.Null[row] {
			continue
		}
		t := &partials[cells[i]]
		t.n++
		if x := in.Floats[row]; math.Abs(x) <= maxPlain {
			t.add(x)
		} else {
			t.addUnusual(x)
		}
	}
}

// oneFloat is the total of a single value.
func oneFloat(x float64) floatTotal {
	t := floatTotal{n: 1}
	if math.Abs(x) <= maxPlain {
		t.add(x)
	} else {
		t.addUnusual(x)
	}
	return t
}

func (floatSum) combine(into, from *floatTotal) { into.merge(from, 1) }
func (floatSum) invert(into, from *floatTotal)  { into.merge(from, -1) }

func (floatSum) lower(p *floatTotal, c *Call, out *value.Column, row int) bool {
	if p.n == 0 {
		out.Null[row] = true
		return true
	}
	divisor := int64(1)
	if c.Func.averages() {
		divisor = p.n
	}
	if p.rest == nil {
		out.SetFloat(row, (p.high+p.low)/float64(divisor))
		return true
	}
	switch nans, above, below := p.rest.nonFinite[0], p.rest.nonFinite[1], p.rest.nonFinite[2]; {
	case nans > 0 || above > 0 && below > 0:
		out.SetFloat(row, math.NaN())
		return true
	case above > 0 || below > 0:
		out.SetFloat(row, math.Inf(int(above-below)))
		return true
	}
	exact := p.exact()
	sum, _ := exact.Float64()
	answer := sum / float64(divisor)
	if math.IsInf(sum, 0) { // the mean may still be in range
		answer, _ = new(big.Float).Quo(exact, new(big.Float).SetInt64(divisor)).Float64()
	}
	out.SetFloat(row, answer)
	return !math.IsInf(answer, 0)
}

func (floatSum) store(dst []byte, p *floatTotal) []byte {
	dst = appendFloat(appendFloat(binary.AppendVarint(dst, p.n), p.high), p.low)
	if p.rest == nil {
		return appendText(dst, "")
	}
	dst = appendText(dst, p.rest.units.Text(16))
	for _, n := range p.rest.nonFinite {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func (floatSum) load(r *reader, p *floatTotal) {
	p.n, p.high, p.low = r.int(), r.float(), r.float()
	units := r.text()
	if units == "" {
		return
	}
	p.rest = &remainder{nonFinite: [3]int64{r.int(), r.int(), r.int()}}
	if _, ok := p.rest.units.SetString(units, 16); !ok {
		r.bad = true
	}
}
