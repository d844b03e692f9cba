package aggregator

import (
	"math"
	"math/bits"
)

// 2^14 registers give a standard error of 1.04/128, or 0.81%.
const (
	registerBits = 14
	numRegisters = 1 << registerBits
	maxLevel     = 64 - registerBits + 1
	levelBits    = 6
)

// coupon is what a sketch keeps of a hash: its top 26 bits, the first 14 of which choose a
// register, and then its level, which is one more than the zeros that follow those 14.
type coupon uint32

func newCoupon(hash uint64) coupon {
	level := min(bits.LeadingZeros64(hash<<registerBits)+1, maxLevel)
	return coupon(hash>>32)&^(1<<levelBits-1) | coupon(level)
}

// plainCoupon has nothing but a register and a level.
func plainCoupon(register int, level uint8) coupon {
	return coupon(register)<<(32-registerBits) | coupon(level)
}

func (c coupon) register() int { return int(c >> (32 - registerBits)) }
func (c coupon) level() uint8  { return uint8(c & (1<<levelBits - 1)) }

// registers are a HyperLogLog (Flajolet et al., 2007): the greatest level seen in each.
type registers struct {
	levels *[numRegisters]uint8
	// atLevel counts the registers at each level, so that an estimate need not read them.
	atLevel [maxLevel + 1]int32
}

func newRegisters() *registers {
	return &registers{levels: new([numRegisters]uint8), atLevel: [maxLevel + 1]int32{numRegisters}}
}

func (r *registers) set(register int, level uint8) {
	r.atLevel[r.levels[register]]--
	r.atLevel[level]++
	r.levels[register] = level
}

func (r *registers) raise(c coupon) {
	if c.level() > r.levels[c.register()] {
		r.set(c.register(), c.level())
	}
}

// coupons yields one for each register that is in use.
func (r *registers) coupons(yield func(coupon) bool) {
	for register, level := range r.levels {
		if level > 0 && !yield(plainCoupon(register, level)) {
			return
		}
	}
}

// estimate is Ertl's estimator ("New cardinality estimation algorithms for HyperLogLog sketches",
// 2017), which needs no table of biases. Its correction for full registers is left out: that
// matters only near 2^64 values. The conversions forbid fused multiplication.
func (r *registers) estimate() int64 {
	sum := 0.0
	for level := maxLevel; level > 0; level-- {
		sum = float64((sum + float64(r.atLevel[level])) / 2)
	}
	empty := float64(r.atLevel[0]) / numRegisters
	correction := empty
	for weight, before := 1.0, -1.0; correction != before; weight *= 2 {
		empty *= empty
		before, correction = correction, correction+float64(empty*weight)
	}
	sum += float64(numRegisters * correction)
	return int64(min(math.Round(numRegisters*numRegisters/(2*math.Ln2)/sum), 1<<62))
}
