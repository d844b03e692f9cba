package aggregator

import (
	"math/bits"
	"unsafe"
)

// weighty is a function whose partial results point to more memory.
type weighty[P any] interface {
	// weigh is about how much, and takes constant time.
	weigh(p *P) int
}

// Bytes is about how much memory the cells and groups take. Its cost does not depend on their number.
func (s *Set) Bytes() (n int) {
	for _, b := range s.banks {
		n += b.bytes()
	}
	return n
}

// Weight is the memory that a cell takes beyond what an empty one does.
func (s *Set) Weight(cell int32) (n int) {
	for _, b := range s.banks {
		n += b.weight(cell)
	}
	return n
}

func arrayBytes[T any](s []T) int {
	var one T
	return cap(s) * int(unsafe.Sizeof(one))
}

// textBytes allows for the allocator's rounding.
func textBytes(n int) int { return (n + n/16 + 7) &^ 7 }

// mapBytes is the size of a map of n entries, which doubles when seven eighths full.
func mapBytes(n int, entry uintptr) int {
	if n == 0 {
		return 0
	}
	return 1 << bits.Len(uint(n+n/7)) * int(entry+entry/8+1)
}

func (b *cellBank[P]) bytes() int { return arrayBytes(b.cells) + arrayBytes(b.weights) + b.held }

func (b *cellBank[P]) weight(cell int32) int {
	if b.scale == nil {
		return 0
	}
	return b.weights[cell]
}

// reweigh follows any change to cells.
func (b *cellBank[P]) reweigh(cells ...int32) {
	if b.scale == nil {
		return
	}
	for _, c := range cells {
		now := b.scale.weigh(&b.cells[c])
		b.held, b.weights[c] = b.held+now-b.weights[c], now
	}
}

func (b *inverted[P]) bytes() int   { return b.cellBank.bytes() + arrayBytes(b.groups) }
func (b *indexed[P, G]) bytes() int { return b.cellBank.bytes() + arrayBytes(b.groups) }

func (b *trees[P]) bytes() int {
	return b.cellBank.bytes() + arrayBytes(b.groups) + b.nodes*int(unsafe.Sizeof(b.answer))
}

func (b *split[W, F]) bytes() int { return b.whole.bytes() + b.fractions.bytes() }

func (b *split[W, F]) weight(cell int32) int {
	if !b.mixed {
		return b.whole.weight(cell)
	}
	return b.whole.weight(cell) + b.fractions.weight(cell)
}

func (m *multiset[K]) bytes() int {
	var entry struct {
		key K
		at  int32
	}
	return arrayBytes(m.values) + arrayBytes(m.counts) + mapBytes(len(m.index), unsafe.Sizeof(entry)) + m.text
}

func (distinct[K]) weigh(p *multiset[K]) int    { return p.bytes() }
func (*distinctSum) weigh(p *distinctTotal) int { return p.set.bytes() }

func (extremeText) weigh(p *optional[string]) int { return textBytes(len(p.value)) }

func (*choice) weigh(p **candidate) int {
	switch c := *p; {
	case c == nil:
		return 0
	case cap(c.data) > len(c.inline):
		return int(unsafe.Sizeof(*c)) + cap(c.data)
	default:
		return int(unsafe.Sizeof(*c))
	}
}

func (*collect) weigh(l *list) int       { return cap(l.items) }
func (*collect) weighGroup(g *lists) int { return arrayBytes(g.runs) }

func (*spread) weigh(p *moments) int { return arrayBytes(p.sum.words) + arrayBytes(p.squares.words) }

func (*percentile) weigh(h *histogram) int    { return arrayBytes(h.bins) + arrayBytes(h.pending) }
func (*percentile) weighGroup(g *ranking) int { return arrayBytes(g.nodes) }

func (r *registers) bytes() int {
	if r == nil {
		return 0
	}
	return numRegisters + int(unsafe.Sizeof(*r))
}

func (*approxDistinct) weigh(s *sketch) int { return arrayBytes(s.sparse) + s.dense.bytes() }

func (*approxDistinct) weighGroup(g *slidingSketch) int {
	return g.sparse.bytes() + mapBytes(len(g.holders), 8) + g.top.bytes()
}
