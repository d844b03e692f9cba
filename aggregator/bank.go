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
	cells []P
}

func (b *cellBank[P]) growCells(n int) { b.cells = grow(b.cells, n) }

func (b *cellBank[P]) lift(cells []int32, in arguments, rows []int32) {
	b.fn.lift(b.cells, cells, in, rows)
}

func (b *cellBank[P]) clearCells(cells []int32) {
	var empty P
	for _, c := range cells {
		b.cells[c] = empty
	}
}

func (b *cellBank[P]) merge(into, from int32) { b.fn.combine(&b.cells[into], &b.cells[from]) }

func (b *cellBank[P]) lowerCells(cells []int32, c *Call, out *value.Column, failed []int32) []int32 {
	return b.lower(b.cells, cells, c, out, failed)
}

func (b *cellBank[P]) lower(partials []P, which []int32, c *Call, out *value.Column, failed []int32) []int32 {
	for row, i := range which {
		if !b.fn.lower(&partials[i], c, out, row) {
			failed = append(failed, int32(row))
		}
	}
	return failed
}

func (b *cellBank[P]) store(dst []byte, cell int32) []byte { return b.fn.store(dst, &b.cells[cell]) }
func (b *cellBank[P]) load(r *reader, cell int32)          { b.fn.load(r, &b.cells[cell]) }
