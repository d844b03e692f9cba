package aggregator

import "github.com/weir/weir/internal/value"

// invertible is a function that can take back what it combined.
type invertible[P any] interface {
	function[P]
	invert(into, from *P)
}

// inverted slides by adding the cell that enters and subtracting the one that leaves.
type inverted[P any] struct {
	cellBank[P]
	inverse invertible[P]
	groups  []P
}

func invertedBank[P any](fn invertible[P]) *inverted[P] {
	return &inverted[P]{cellBank: newCellBank[P](fn), inverse: fn}
}

func (b *inverted[P]) growGroups(n int) { b.groups = grow(b.groups, n) }

func (b *inverted[P]) enter(moves []Move) {
	for _, m := range moves {
		g := &b.groups[m.Group]
		b.held -= b.weighGroup(g)
		b.fn.combine(g, &b.cells[m.Cell])
		b.held += b.weighGroup(g)
	}
}

func (b *inverted[P]) weighGroup(g *P) int {
	if b.scale == nil {
		return 0
	}
	return b.scale.weigh(g)
}

func (b *inverted[P]) leave(moves []Move) {
	var empty P
	for _, m := range moves {
		g := &b.groups[m.Group]
		if b.held -= b.weighGroup(g); m.Last {
			*g = empty
		} else {
			b.inverse.invert(g, &b.cells[m.Cell])
			b.held += b.weighGroup(g)
		}
	}
}

func (b *inverted[P]) lowerGroups(groups []int32, c *Call, out *value.Column, failed []int32) []int32 {
	return b.lower(b.groups, groups, c, out, failed)
}

// indexable is an invertible function whose groups need more than a partial result, of type G,
// to take a cell back or to answer quickly.
type indexable[P, G any] interface {
	function[P]
	enter(g *G, p *P)
	leave(g *G, p *P)
	weighGroup(g *G) int
	lowerGroup(g *G, c *Call, out *value.Column, row int) bool
}

// indexed is inverted for such a function.
type indexed[P, G any] struct {
	cellBank[P]
	slider indexable[P, G]
	groups []G
}

func indexedBank[P, G any](fn indexable[P, G]) bank {
	return &indexed[P, G]{cellBank: newCellBank[P](fn), slider: fn}
}

func (b *indexed[P, G]) growGroups(n int) { b.groups = grow(b.groups, n) }

func (b *indexed[P, G]) enter(moves []Move) {
	for _, m := range moves {
		g := &b.groups[m.Group]
		b.held -= b.slider.weighGroup(g)
		b.slider.enter(g, &b.cells[m.Cell])
		b.held += b.slider.weighGroup(g)
	}
}

func (b *indexed[P, G]) leave(moves []Move) {
	var empty G
	for _, m := range moves {
		g := &b.groups[m.Group]
		if b.held -= b.slider.weighGroup(g); m.Last {
			*g = empty
		} else {
			b.slider.leave(g, &b.cells[m.Cell])
			b.held += b.slider.weighGroup(g)
		}
	}
}

func (b *indexed[P, G]) lowerGroups(groups []int32, c *Call, out *value.Column, failed []int32) []int32 {
	for row, g := range groups {
		if !b.slider.lowerGroup(&b.groups[g], c, out, row) {
			failed = append(failed, int32(row))
		}
	}
	return failed
}
