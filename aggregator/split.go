package aggregator

import (
	"encoding/binary"
	"slices"

	"github.com/weir/weir/internal/value"
)

// split aggregates a NUMBER as two functions, one of its BIGINTs and one of its DOUBLEs. The second
// has no partial results until a DOUBLE comes, so whole numbers cost what a BIGINT column does.
type split[W, F any] struct {
	whole     *inverted[W]
	fractions *inverted[F]
	mixed     bool // a DOUBLE has come
	// byValue counts a whole DOUBLE among the BIGINTs, so that 12.0 is 12.
	byValue bool
	isEmpty func(*F) bool
	join    func(w *W, f *F, c *Call, out *value.Column, row int) bool

	column value.Column // scratch, as are the rest
	cells  [2][]int32
	rows   [2][]int32
}

func (b *split[W, F]) mix() {
	if !b.mixed {
		b.mixed = true
		b.fractions.growCells(len(b.whole.cells))
		b.fractions.growGroups(len(b.whole.groups))
	}
}

func (b *split[W, F]) growCells(n int) {
	if b.whole.growCells(n); b.mixed {
		b.fractions.growCells(n)
	}
}

func (b *split[W, F]) growGroups(n int) {
	if b.whole.growGroups(n); b.mixed {
		b.fractions.growGroups(n)
	}
}

func (b *split[W, F]) lift(cells []int32, in arguments, rows []int32) {
	if isFloat := in.IsFloat; !slices.ContainsFunc(rows, func(row int32) bool { return isFloat[row] }) {
		b.whole.lift(cells, in, rows)
		return
	}
	b.column.Null, b.column.Ints = in.Null, value.Resize(b.column.Ints, len(in.Null))
	for side := range b.rows {
		b.cells[side], b.rows[side] = b.cells[side][:0], b.rows[side][:0]
	}
	for i, row := range rows {
		if in.Null[row] {
			continue
		}
		side, n := 0, in.Ints[row]
		if in.IsFloat[row] {
			var whole bool
			if n, whole = value.WholeFloat(in.Floats[row]); !whole || !b.byValue {
				side = 1
			}
		}
		b.column.Ints[row] = n
		b.cells[side], b.rows[side] = append(b.cells[side], cells[i]), append(b.rows[side], row)
	}
	if b.whole.lift(b.cells[0], arguments{Column: &b.column}, b.rows[0]); len(b.rows[1]) > 0 {
		b.mix()
		b.fractions.lift(b.cells[1], in, b.rows[1])
	}
}

func (b *split[W, F]) clearCells(cells []int32) {
	if b.whole.clearCells(cells); b.mixed {
		b.fractions.clearCells(cells)
	}
}

func (b *split[W, F]) merge(into, from int32) {
	if b.whole.merge(into, from); b.mixed {
		b.fractions.merge(into, from)
	}
}

func (b *split[W, F]) enter(moves []Move) {
	if b.whole.enter(moves); b.mixed {
		b.fractions.enter(moves)
	}
}

func (b *split[W, F]) leave(moves []Move) {
	if b.whole.leave(moves); b.mixed {
		b.fractions.leave(moves)
	}
}

func (b *split[W, F]) lowerCells(cells []int32, c *Call, out *value.Column, failed []int32) []int32 {
	return b.lower(b.whole.cells, b.fractions.cells, cells, c, out, failed)
}

func (b *split[W, F]) lowerGroups(groups []int32, c *Call, out *value.Column, failed []int32) []int32 {
	return b.lower(b.whole.groups, b.fractions.groups, groups, c, out, failed)
}

func (b *split[W, F]) lower(whole []W, fractions []F, which []int32, c *Call, out *value.Column, failed []int32) []int32 {
	if !b.mixed {
		clear(out.IsFloat)
		return b.whole.lower(whole, which, c, out, failed)
	}
	for row, i := range which {
		if !b.join(&whole[i], &fractions[i], c, out, row) {
			failed = append(failed, int32(row))
		}
	}
	return failed
}

func (b *split[W, F]) store(dst []byte, cell int32) []byte {
	if dst = b.whole.store(dst, cell); !b.mixed || b.isEmpty(&b.fractions.cells[cell]) {
		return binary.AppendVarint(dst, 0)
	}
	return b.fractions.store(binary.AppendVarint(dst, 1), cell)
}

func (b *split[W, F]) load(r *reader, cell int32) {
	if b.whole.load(r, cell); r.int() != 0 {
		b.mix()
		b.fractions.load(r, cell)
	}
}
