package aggregator

import (
	"github.com/weir/weir/internal/value"
)

// bank holds one function's partial results in flat arrays, hiding their type.
type bank interface {
	growCells(n int)
	lift(cells []int32, in *value.Column, rows []int32)
	clearCells(cells []int32)
	lowerCells(cells []int32, f Func, out *value.Column, failed []int32) []int32
	store(dst []byte, cell int32) []byte
	load(r *reader, cell int32)

	growGroups(n int)
	enter(moves []Move)
	leave(moves []Move)
	lowerGroups(groups []int32, f Func, out *value.Column, failed []int32) []int32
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

func (b *cellBank[P]) lift(cells []int32, in *value.Column, rows []int32) {
	b.fn.lift(b.cells, cells, in, rows)
}

func (b *cellBank[P]) clearCells(cells []int32) {
	var empty P
	for _, c := range cells {
		b.cells[c] = empty
	}
}

func (b *cellBank[P]) lowerCells(cells []int32, f Func, out *value.Column, failed []int32) []int32 {
	return b.lower(b.cells, cells, f, out, failed)
}

func (b *cellBank[P]) lower(partials []P, which []int32, f Func, out *value.Column, failed []int32) []int32 {
	for row, i := range which {
		if !b.fn.lower(&partials[i], f, out, row) {
			failed = append(failed, int32(row))
		}
	}
	return failed
}

func (b *cellBank[P]) store(dst []byte, cell int32) []byte { return b.fn.store(dst, &b.cells[cell]) }
func (b *cellBank[P]) load(r *reader, cell int32)          { b.fn.load(r, &b.cells[cell]) }

// inverted slides by adding the cell that enters and subtracting the one that leaves.
type inverted[P any] struct {
	cellBank[P]
	inverse invertible[P]
	groups  []P
}

func invertedBank[P any](fn invertible[P]) bank {
	return &inverted[P]{cellBank: cellBank[P]{fn: fn}, inverse: fn}
}

func (b *inverted[P]) growGroups(n int) { b.groups = grow(b.groups, n) }

func (b *inverted[P]) enter(moves []Move) {
	for _, m := range moves {
		b.fn.combine(&b.groups[m.Group], &b.cells[m.Cell])
	}
}

func (b *inverted[P]) leave(moves []Move) {
	var empty P
	for _, m := range moves {
		if m.Last {
			b.groups[m.Group] = empty
		} else {
			b.inverse.invert(&b.groups[m.Group], &b.cells[m.Cell])
		}
	}
}

func (b *inverted[P]) lowerGroups(groups []int32, f Func, out *value.Column, failed []int32) []int32 {
	return b.lower(b.groups, groups, f, out, failed)
}

// selective is a function with no inverse, whose partial results are plain values.
type selective[P comparable] interface {
	function[P]
	pick(a, b P) P
	commutes() bool
}

// trees slides with a FlatFAT for each group.
type trees[P comparable] struct {
	cellBank[P]
	pick     func(a, b P) P
	commutes bool
	groups   []flatFAT[P]
	answer   P
}

func treeBank[P comparable](fn selective[P]) bank {
	return &trees[P]{cellBank: cellBank[P]{fn: fn}, pick: fn.pick, commutes: fn.commutes()}
}

func (b *trees[P]) growGroups(n int) { b.groups = grow(b.groups, n) }

// warm reads the paths that the moves will update. An update waits for each node before it
// decides to go on, so it would take its cache misses one at a time; here they overlap.
func (b *trees[P]) warm(moves []Move) {
	const levels = 4
	for _, m := range moves {
		if t := &b.groups[m.Group]; len(t.nodes) > 0 {
			for level, node := 0, t.leaf(int(m.Leaf)); level < levels; level++ {
				b.answer = t.nodes[node>>level]
			}
		}
	}
}

func (b *trees[P]) enter(moves []Move) {
	b.warm(moves)
	for _, m := range moves {
		t, p := &b.groups[m.Group], b.cells[m.Cell]
		if m.OwnLeaf {
			t.insert(int(m.Leaf), p, b.pick)
		} else {
			t.set(int(m.Leaf), b.pick(t.get(int(m.Leaf)), p), b.pick)
		}
	}
}

func (b *trees[P]) leave(moves []Move) {
	b.warm(moves)
	for _, m := range moves {
		if m.OwnLeaf {
			b.groups[m.Group].pop(b.pick)
		}
	}
}

func (b *trees[P]) lowerGroups(groups []int32, f Func, out *value.Column, failed []int32) []int32 {
	for row, g := range groups {
		if b.commutes {
			b.answer = b.groups[g].root()
		} else {
			b.answer = b.groups[g].ordered(b.pick)
		}
		if !b.fn.lower(&b.answer, f, out, row) {
			failed = append(failed, int32(row))
		}
	}
	return failed
}
