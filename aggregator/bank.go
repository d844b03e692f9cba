package aggregator

import (
	"github.com/weir/weir/internal/value"
)

// arguments are the columns that a function lifts: its argument, and what an ordered one sorts by.
type arguments struct {
	*value.Column
	*sorting
}

type sorting struct {
	by    []*value.Column // of MIN_BY and MAX_BY: one column
	order []*value.Column
}

// function is an aggregate with partial results of type P.
type function[P any] interface {
	// lift adds the value in each of rows to the partial result at the same place in cells.
	lift(partials []P, cells []int32, in arguments, rows []int32)
	// combine leaves into sharing no memory with from that either might change.
	combine(into, from *P)
	// lower sets a row of out, and reports false if the answer is out of range.
	lower(p *P, c *Call, out *value.Column, row int) bool
	store(dst []byte, p *P) []byte
	load(r *reader, p *P)
}

// bank holds one function's partial results in flat arrays, hiding their type.
type bank interface {
	growCells(n int)
	lift(cells []int32, in arguments, rows []int32)
	clearCells(cells []int32)
	merge(into, from int32)
	lowerCells(cells []int32, c *Call, out *value.Column, failed []int32) []int32
	store(dst []byte, cell int32) []byte
	load(r *reader, cell int32)
	drain(cell int32, d *drain)
	takePart(cell int32, r *reader, count int64, keep bool)
	bytes() int
	weight(cell int32) int
	takeReasons() []error

	growGroups(n int)
	enter(moves []Move)
	leave(moves []Move)
	lowerGroups(groups []int32, c *Call, out *value.Column, failed []int32) []int32
}

// grow doubles, where append would copy a large array many times over. Unlike append, make leaves
// the spare half untouched, so it takes no memory until it is used.
func grow[T any](s []T, n int) []T {
	if n > cap(s) {
		s = append(make([]T, 0, max(n, 2*len(s))), s...)
	}
	return s[:max(n, len(s))]
}

type cellBank[P any] struct {
	fn    function[P]
	keep  func(into, from *P) // combines two cells
	parts divisible[P]        // nil unless fn is
	cells []P
	// scale is nil unless fn is weighty. held is what the cells and any groups weigh together.
	scale   weighty[P]
	weights []int
	held    int
}

func newCellBank[P any](fn function[P]) cellBank[P] {
	b := cellBank[P]{fn: fn, keep: fn.combine}
	if keeper, ok := fn.(interface{ keep(into, from *P) }); ok {
		b.keep = keeper.keep
	}
	b.parts, _ = fn.(divisible[P])
	b.scale, _ = fn.(weighty[P])
	return b
}

func (b *cellBank[P]) growCells(n int) {
	if b.cells = grow(b.cells, n); b.scale != nil {
		b.weights = grow(b.weights, n)
	}
}

func (b *cellBank[P]) lift(cells []int32, in arguments, rows []int32) {
	b.fn.lift(b.cells, cells, in, rows)
	b.reweigh(cells...)
}

func (b *cellBank[P]) clearCells(cells []int32) {
	var empty P
	for _, c := range cells {
		b.cells[c] = empty
	}
	b.reweigh(cells...)
}

func (b *cellBank[P]) merge(into, from int32) {
	b.keep(&b.cells[into], &b.cells[from])
	b.reweigh(into)
}

func (b *cellBank[P]) lowerCells(cells []int32, c *Call, out *value.Column, failed []int32) []int32 {
	failed = b.lower(b.cells, cells, c, out, failed)
	b.reweigh(cells...) // a histogram settles
	return failed
}

func (b *cellBank[P]) lower(partials []P, which []int32, c *Call, out *value.Column, failed []int32) []int32 {
	for row, i := range which {
		if !b.fn.lower(&partials[i], c, out, row) {
			failed = append(failed, int32(row))
		}
	}
	return failed
}

func (b *cellBank[P]) store(dst []byte, cell int32) []byte {
	dst = b.fn.store(dst, &b.cells[cell])
	b.reweigh(cell)
	return dst
}

func (b *cellBank[P]) load(r *reader, cell int32) {
	b.fn.load(r, &b.cells[cell])
	b.reweigh(cell)
}
