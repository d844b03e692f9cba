package window

import "math"

const (
	// A block takes rows until it has heldBlockBytes or heldBlockRows. Its room is a little more, for the last row.
	heldBlockBytes = 60 << 10
	heldBlockRoom  = 64 << 10
	heldBlockRows  = 4096
	// heldRowWeight is what a row costs besides its bytes.
	heldRowWeight = 8
	// heldSlack is waste that is not worth moving rows for.
	heldSlack = 128 << 10
	// heldSpares is how many empty blocks keep their memory, besides one for each that is in use.
	heldSpares = 8
	// noHeld stands where there is no row, key or block.
	noHeld = -1
)

// heldRows keeps rows as bytes, under small numbers that last until they are dropped and are then used again.
// Rows lie in blocks in order of arrival, so most blocks empty by themselves. tidy sees to the rest.
type heldRows struct {
	places []heldPlace
	marked []bool // a flag for the owner
	free   []int32

	blocks       []heldBlock
	spare, bare  []int32 // empty blocks, with memory and without
	open         int32   // the block that takes new rows
	weight, live int     // of all that is in the blocks, and of what has not been dropped
	room         int     // the sum of the blocks'

	heldPieces
}

type heldPlace struct {
	block, index int32
	start, end   uint32
}

func (p heldPlace) weight() int { return int(p.end-p.start) + heldRowWeight }

type heldBlock struct {
	bytes        []byte
	ids          []int32 // noHeld for a dropped row
	weight, live int
	room         int // its memory when it was last measured

	pieces []heldPiece
	saved  int32 // how many of ids are in pieces
	listed bool  // it is among the blocks to save
}

func newHeldRows(kind byte) heldRows {
	return heldRows{open: noHeld, heldPieces: heldPieces{kind: kind}}
}

func (s *heldRows) size() int { return len(s.places) - len(s.free) }

// row returns a row's bytes, which are valid until the next drop or tidy.
func (s *heldRows) row(id int32) []byte {
	p := &s.places[id]
	return s.blocks[p.block].bytes[p.start:p.end]
}

// begin returns a buffer, to which the caller appends one row and which it then gives to add.
func (s *heldRows) begin() []byte {
	if s.open != noHeld {
		if b := &s.blocks[s.open]; len(b.bytes) < heldBlockBytes && len(b.ids) < heldBlockRows {
			return b.bytes
		}
	}
	filled := s.open != noHeld
	s.seal()
	s.open = s.emptyBlock()
	b := &s.blocks[s.open]
	if filled && cap(b.bytes) < heldBlockRoom {
		b.bytes = make([]byte, 0, heldBlockRoom)
	}
	return b.bytes
}

func (s *heldRows) emptyBlock() int32 {
	if at, ok := takeLast(&s.spare); ok {
		return at
	}
	if at, ok := takeLast(&s.bare); ok {
		return at
	}
	s.blocks = append(s.blocks, heldBlock{})
	return int32(len(s.blocks) - 1)
}

// add numbers the row that was appended to what begin gave. A number that was never used is the next in turn.
func (s *heldRows) add(extended []byte) int32 {
	id := s.newID()
	s.place(id, s.open, extended)
	s.changed(s.open)
	s.fresh++
	return id
}

func (s *heldRows) newID() int32 {
	if id, ok := takeLast(&s.free); ok {
		s.marked[id] = false
		return id
	}
	if len(s.places) == math.MaxInt32 {
		panic(Limit("a table, or one shard of a join or a ranking, is past the limit of 2,147,483,647 rows"))
	}
	s.places, s.marked = append(s.places, heldPlace{}), append(s.marked, false)
	return int32(len(s.places) - 1)
}

func (s *heldRows) place(id, block int32, extended []byte) {
	b := &s.blocks[block]
	p := heldPlace{block, int32(len(b.ids)), uint32(len(b.bytes)), uint32(len(extended))}
	s.places[id], b.bytes, b.ids = p, extended, append(b.ids, id)
	weight := p.weight()
	b.weight, b.live, s.weight, s.live = b.weight+weight, b.live+weight, s.weight+weight, s.live+weight
}

func (s *heldRows) drop(id int32) {
	s.vacate(s.places[id])
	s.places[id].block, s.free = noHeld, append(s.free, id)
}

func (s *heldRows) vacate(p heldPlace) {
	b := &s.blocks[p.block]
	if b.ids[p.index] = noHeld; p.index >= b.saved {
		s.fresh = max(s.fresh-1, 0)
	}
	if b.live, s.live = b.live-p.weight(), s.live-p.weight(); b.live > 0 {
		return
	}
	s.weight -= b.weight
	s.deleted = append(s.deleted, b.pieces...)
	if s.open == p.block {
		s.open = noHeld
	}
	if used := len(s.blocks) - len(s.spare) - len(s.bare); len(s.spare) < used+heldSpares && cap(b.bytes) <= 2*heldBlockRoom {
		*b = heldBlock{bytes: b.bytes[:0], ids: b.ids[:0], room: b.room, pieces: b.pieces[:0], listed: b.listed}
		s.spare = append(s.spare, p.block)
	} else {
		*b = heldBlock{room: b.room, listed: b.listed}
		s.bare = append(s.bare, p.block)
	}
	s.measure(b)
}

// tidy moves the rows out of blocks that are mostly waste, once most of the whole is.
func (s *heldRows) tidy() {
	if s.weight <= s.live*5/2+heldSlack {
		return
	}
	s.seal()
	for at := range s.blocks {
		if b := &s.blocks[at]; 2*b.live >= b.weight {
			continue
		}
		for _, id := range s.blocks[at].ids {
			if id == noHeld {
				continue
			}
			from, extended := s.places[id], append(s.begin(), s.row(id)...)
			s.place(id, s.open, extended)
			s.changed(s.open)
			s.fresh++
			s.vacate(from)
		}
	}
}

// all yields the rows' numbers.
func (s *heldRows) all(yield func(int32) bool) {
	for id := range int32(len(s.places)) {
		if s.places[id].block != noHeld && !yield(id) {
			return
		}
	}
}

func takeLast[T any](stack *[]T) (last T, ok bool) {
	n := len(*stack)
	if n == 0 {
		return last, false
	}
	last, *stack = (*stack)[n-1], (*stack)[:n-1]
	return last, true
}

// setHeld sets what is known of a row or key, in a slice that grows to have its number.
func setHeld[T any](s *[]T, id int32, v T) {
	for int(id) >= len(*s) {
		*s = append(*s, v)
	}
	(*s)[id] = v
}
