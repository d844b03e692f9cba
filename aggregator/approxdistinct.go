package aggregator

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
)

// maxSparse is the most coupons that are simply counted, which is all but exact. Whether a set of
// values has more does not depend on their order, so neither does the answer.
const maxSparse = 1024

// sketch is a set of hashed values: a sorted list of coupons, or past maxSparse, registers.
type sketch struct {
	sparse []coupon
	dense  *registers
}

func (s *sketch) add(c coupon) {
	if s.dense != nil {
		s.dense.raise(c)
		return
	}
	at, found := slices.BinarySearch(s.sparse, c)
	switch {
	case found:
	case s.sparse == nil:
		s.sparse = append(make([]coupon, 0, 8), c)
	case len(s.sparse) < maxSparse:
		s.sparse = slices.Insert(s.sparse, at, c)
	default:
		s.densify()
		s.dense.raise(c)
	}
}

func (s *sketch) densify() {
	s.dense = newRegisters()
	for _, c := range s.sparse {
		s.dense.raise(c)
	}
	s.sparse = nil
}

// slidingSketch is a union of sketches from which one can be taken back. Unlike a tree of
// sketches, it works in proportion to the pane that moves, and has one set of registers.
type slidingSketch struct {
	sparse multiset[coupon] // of the sparse sketches
	dense  int              // how many of the others
	// While the union is large, holders counts the coupons of sparse and the dense sketches that
	// put each register at each level, and top has the greatest.
	holders map[coupon]int32
	top     *registers
}

func (g *slidingSketch) large() bool { return g.dense > 0 || len(g.sparse.values) > maxSparse }

func (g *slidingSketch) hold(c coupon) {
	g.holders[plainCoupon(c.register(), c.level())]++
	g.top.raise(c)
}

func (g *slidingSketch) drop(c coupon) {
	register, level := c.register(), c.level()
	c = plainCoupon(register, level)
	if n := g.holders[c]; n > 1 {
		g.holders[c] = n - 1
		return
	}
	delete(g.holders, c)
	if level == g.top.levels[register] {
		for level > 0 && g.holders[plainCoupon(register, level)] == 0 {
			level--
		}
		g.top.set(register, level)
	}
}

// approxDistinct is APPROX_COUNT_DISTINCT.
type approxDistinct struct{ key []byte }

func (f *approxDistinct) lift(partials []sketch, cells []int32, in arguments, rows []int32) {
	column := []*value.Column{in.Column}
	for i, row := range rows {
		if !in.Null[row] {
			f.key = value.AppendKey(f.key[:0], column, int(row))
			partials[cells[i]].add(newCoupon(xxhash.Sum64(f.key)))
		}
	}
}

func (*approxDistinct) combine(into, from *sketch) {
	for _, c := range from.sparse {
		into.add(c)
	}
	if from.dense == nil {
		return
	}
	if into.dense == nil {
		into.densify()
	}
	for c := range from.dense.coupons {
		into.dense.raise(c)
	}
}

func (*approxDistinct) enter(g *slidingSketch, s *sketch) {
	for _, c := range s.sparse {
		if g.sparse.hold(c) && g.top != nil {
			g.hold(c)
		}
	}
	if s.dense != nil {
		g.dense++
	}
	if g.top == nil && g.large() {
		g.holders, g.top = map[coupon]int32{}, newRegisters()
		for _, c := range g.sparse.values {
			g.hold(c)
		}
	}
	if s.dense != nil {
		for c := range s.dense.coupons {
			g.hold(c)
		}
	}
}

func (*approxDistinct) leave(g *slidingSketch, s *sketch) {
	for _, c := range s.sparse {
		if g.sparse.drop(c) && g.top != nil {
			g.drop(c)
		}
	}
	if s.dense != nil {
		g.dense--
		for c := range s.dense.coupons {
			g.drop(c)
		}
	}
	if g.dense == 0 && len(g.sparse.values) < maxSparse/2 { // well below, so as not to rebuild at every slide
		g.holders, g.top = nil, nil
	}
}

func (*approxDistinct) lower(s *sketch, _ *Call, out *value.Column, row int) bool {
	if s.dense != nil {
		out.SetInt(row, s.dense.estimate())
	} else {
		out.SetInt(row, int64(len(s.sparse)))
	}
	return true
}

func (*approxDistinct) lowerGroup(g *slidingSketch, _ *Call, out *value.Column, row int) bool {
	if g.large() {
		out.SetInt(row, g.top.estimate())
	} else {
		out.SetInt(row, int64(len(g.sparse.values)))
	}
	return true
}

// denseMark takes the place of the number of coupons.
const denseMark = -1

func (*approxDistinct) store(dst []byte, s *sketch) []byte {
	if s.dense != nil {
		return append(binary.AppendVarint(dst, denseMark), s.dense.levels[:]...)
	}
	dst = binary.AppendVarint(dst, int64(len(s.sparse)))
	var before coupon
	for _, c := range s.sparse {
		dst, before = binary.AppendVarint(dst, int64(c-before)), c
	}
	return dst
}

func (*approxDistinct) load(r *reader, s *sketch) {
	n := r.between(denseMark, maxSparse)
	if n == denseMark {
		s.densify()
		for register, level := range r.take(numRegisters) {
			r.bad = r.bad || level > maxLevel
			s.dense.set(register, min(level, maxLevel))
		}
		return
	}
	s.sparse = make([]coupon, n)
	var c coupon
	for i := range s.sparse {
		c += coupon(r.between(1, math.MaxUint32-int64(c)))
		s.sparse[i], r.bad = c, r.bad || c.level() == 0 || c.level() > maxLevel
	}
}
