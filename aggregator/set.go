package aggregator

import (
	"math/bits"
	"slices"

	"github.com/weir/weir/internal/value"
)

// Set holds all the aggregates of one shard of a query. A cell is one partial result of each,
// into which values are lifted. A group is a sliding combination of cells.
// The caller numbers groups; the set numbers cells.
type Set struct {
	calls   []Call
	bankOf  []int // by call
	banks   []bank
	kinds   []Call // by bank
	cells   int32
	room    int32
	free    [maxBlock + 1][]int32
	failed  []int32
	reader  reader
	sorting sorting
	drain   drain
}

// Move is a cell entering or leaving a group. Cells that will leave together share a leaf of
// the group's trees, and leaves go from the front.
type Move struct {
	Group, Cell int32
	Leaf        int32 // on entering, the leaf's place from the front
	OwnLeaf     bool  // the move adds or removes the leaf
	Last        bool  // on leaving, the group is now empty
}

// NewSet returns an empty set.
func NewSet(calls []Call) *Set {
	s := &Set{calls: calls}
	for _, c := range calls {
		kind := c.kind()
		i := slices.IndexFunc(s.kinds, kind.sameKind)
		if i < 0 {
			i = len(s.kinds)
			s.kinds, s.banks = append(s.kinds, kind), append(s.banks, newBank(kind, calls))
		}
		s.bankOf = append(s.bankOf, i)
	}
	return s
}

// A pane's cells come in blocks that double up to 2^maxBlock, so that those in use together lie
// together, and a pane with few keys still takes little room.
const maxBlock = 4

// blockAt is the size, as a power of two, of the block that holds a run's i-th cell.
func blockAt(i int) int { return min(max(bits.Len(uint(i))-1, 0), maxBlock) }

// Extend appends an empty cell to a run of cells that will be released together.
func (s *Set) Extend(run []int32) []int32 {
	block := blockAt(len(run))
	if len(run)%(1<<block) != 0 {
		return append(run, run[len(run)-1]+1)
	}
	if free := s.free[block]; len(free) > 0 {
		s.free[block] = free[:len(free)-1]
		return append(run, free[len(free)-1])
	}
	first := s.cells
	if s.cells += 1 << block; s.cells > s.room {
		s.room += 4 << maxBlock
		for _, b := range s.banks {
			b.growCells(int(s.room))
		}
	}
	return append(run, first)
}

// Release gives back a whole run. Its cells must have left their groups.
func (s *Set) Release(run []int32) {
	for _, b := range s.banks {
		b.clearCells(run)
	}
	for i := 0; i < len(run); i += 1 << blockAt(i) {
		s.free[blockAt(i)] = append(s.free[blockAt(i)], run[i])
	}
}

// Lift adds each of rows of the argument columns to the cell at the same place in cells.
func (s *Set) Lift(cells []int32, args []*value.Column, rows []int32) {
	for i, b := range s.banks {
		b.lift(cells, s.arguments(&s.kinds[i], args), rows)
	}
}

func (s *Set) arguments(c *Call, args []*value.Column) arguments {
	if c.Func == CountRows {
		return arguments{}
	}
	if !c.Func.Ordered() {
		return arguments{Column: args[c.Input]}
	}
	s.sorting.by, s.sorting.order = s.sorting.by[:0], s.sorting.order[:0]
	if c.Func.TakesBy() {
		s.sorting.by = append(s.sorting.by, args[c.By])
	}
	for _, i := range c.Order {
		s.sorting.order = append(s.sorting.order, args[i])
	}
	return arguments{args[c.Input], &s.sorting}
}

// Merge makes a cell what it would be had another's values been lifted into it too. The other is
// unchanged, and may be in a group; into must not be.
func (s *Set) Merge(into, from int32) {
	for _, b := range s.banks {
		b.merge(into, from)
	}
}

// Enter combines cells into groups, all of which are numbered below groups.
// A cell must not be lifted into while it is in a group.
func (s *Set) Enter(moves []Move, groups int) {
	for _, b := range s.banks {
		b.growGroups(groups)
		b.enter(moves)
	}
}

// Leave undoes Enter.
func (s *Set) Leave(moves []Move) {
	for _, b := range s.banks {
		b.leave(moves)
	}
}

// LowerCells fills a column for each call with the answers of cells, and appends those out of range.
func (s *Set) LowerCells(cells []int32, out []value.Column, failures []value.Failure) []value.Failure {
	return s.lower(bank.lowerCells, cells, out, failures)
}

// LowerGroups is LowerCells for groups.
func (s *Set) LowerGroups(groups []int32, out []value.Column, failures []value.Failure) []value.Failure {
	return s.lower(bank.lowerGroups, groups, out, failures)
}

func (s *Set) lower(from func(bank, []int32, *Call, *value.Column, []int32) []int32, which []int32, out []value.Column, failures []value.Failure) []value.Failure {
	for i := range s.calls {
		c := &s.calls[i]
		b := s.banks[s.bankOf[i]]
		out[i].Reset(c.Result(), len(which))
		s.failed = from(b, which, c, &out[i], s.failed[:0])
		reasons := b.takeReasons()
		for n, row := range s.failed {
			out[i].Null[row] = true
			failures = append(failures, value.Failure{Row: row, Err: c.failure(reasons, n)})
		}
	}
	return failures
}

// Store appends a cell's stored form.
func (s *Set) Store(dst []byte, cell int32) []byte {
	for _, b := range s.banks {
		dst = b.store(dst, cell)
	}
	return dst
}

// Load fills an empty cell from the start of src, and returns the rest.
func (s *Set) Load(src []byte, cell int32) ([]byte, error) {
	s.reader.rest, s.reader.bad = src, false
	for _, b := range s.banks {
		b.load(&s.reader, cell)
	}
	if s.reader.bad {
		return nil, errDamaged
	}
	return s.reader.rest, nil
}
