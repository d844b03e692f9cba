package window

// Spiller is an operator that can keep state out of memory, in the spills of its Config's Cold.
// Whatever it has spilled, and whenever, its results are the same.
//
// Between two calls, all that it holds is either in memory and written by its own Save, or in a spill
// that has been flushed. Its Cold is saved in the same commit, and tidied between any two calls, so no
// cursor outlasts one. No call takes much more memory than Cold.Room, however large a window or a key:
// one that would returns Partial rows, perhaps none, and is called again.
type Spiller interface {
	// Bytes is about how much memory it holds, leaving out buffers of a fixed size. It is called
	// in every round, so it costs next to nothing.
	Bytes() int
	// Shrink moves what it needs least to its spills, until it holds about target bytes, and lets go of
	// that memory. It can come between any two calls, except among those of Changes.
	Shrink(target int)
	// Expect names rows that Add is about to be given, so that a round's reads can be made together.
	// It is called only while something is spilled, and Add must not depend on it.
	Expect(in *Input, rows []int32)
}

// heat counts, roughly, how often each key has been used of late. It is kept only once an operator has spilled.
type heat struct {
	counts []uint8
	shift  uint8
}

// cool halves the counts, and makes room for about so many keys.
func (h *heat) cool(keys int) {
	if 2*keys > len(h.counts) || len(h.counts) > 64*keys+64 || h.counts == nil {
		for h.shift = 32 - 6; h.shift > 0 && 1<<(32-h.shift) < 4*keys; {
			h.shift--
		}
		h.counts = make([]uint8, 1<<(32-h.shift))
	}
	for i := range h.counts {
		h.counts[i] /= 2
	}
}

// touch does nothing before the first cool.
func (h *heat) touch(hash uint32) {
	if h.counts != nil && h.counts[hash>>h.shift] < 255 {
		h.counts[hash>>h.shift]++
	}
}

func (h *heat) of(hash uint32) uint8 {
	if h.counts == nil {
		return 0
	}
	return h.counts[hash>>h.shift]
}
