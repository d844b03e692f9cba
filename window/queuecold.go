package window

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/weir/weir/state"
)

const (
	// mostRecalled is enough to read back at once that the cost of seeking is lost in it.
	mostRecalled = 256 << 10
	// shrinkTries allows for the keys that stay being larger than those that go.
	shrinkTries = 3
)

// recallRoom meters what an operator reads back from its spills between two pauses.
type recallRoom struct {
	cold *state.Cold
	used int
}

func newRecallRoom(cold *state.Cold) *recallRoom {
	if cold == nil {
		cold = state.NewCold(nil)
	}
	return &recallRoom{cold: cold}
}

// batch is how much memory to fill with entries that are read back in order.
func (r *recallRoom) batch() int { return min(r.cold.Room/4, mostRecalled) }

// outsized reports whether a key or session is too large for one call, and is one of only a few that fill the shard.
func (r *recallRoom) outsized(bytes, target int) bool {
	const few = 8
	return target > 0 && bytes > max(target/few, r.cold.Room)
}

// pause reports whether Release should return Partial rows. It waits for the last time that the
// watermark lets go if it can, because other shards do not wait for this one.
func (r *recallRoom) pause(lastTime bool) bool {
	if r.used <= r.cold.Room || !lastTime && r.used <= 4*r.cold.Room {
		return false
	}
	r.used = 0
	return true
}

// datedSpill is a spill whose entries each have a time.
type datedSpill struct {
	*state.Spill
	// greatest saves a pass over the blocks, while it is known.
	greatest int64
	known    bool
}

func (r *recallRoom) spill(name byte, hashed bool, until func(key, value []byte) int64) *datedSpill {
	return &datedSpill{Spill: r.cold.Spill(name, state.SpillConfig{Hashed: hashed, Until: until})}
}

// newest is at least the time of any entry, or Unknown if there is none.
func (s *datedSpill) newest() int64 {
	if s.Len() == 0 {
		return Unknown
	}
	if !s.known {
		s.greatest, s.known = s.Latest(), true
	}
	return s.greatest
}

// earliest is the number that the least key starts with, or Never.
func (s *datedSpill) earliest() int64 {
	if s.Len() == 0 {
		return Never
	}
	return leadingRising(s.First(), nil)
}

func (s *datedSpill) flush() {
	s.Flush()
	s.known = false
}

// appendRising writes a number so that bytes sort as numbers do, and small ones are short.
func appendRising(dst []byte, n int64) []byte {
	if n < 0 {
		return binary.BigEndian.AppendUint64(append(dst, 0), uint64(n))
	}
	size := (bits.Len64(uint64(n)) + 7) / 8
	dst = binary.BigEndian.AppendUint64(append(dst, byte(1+size)), uint64(n)<<(64-8*size))
	return dst[:len(dst)-8+size]
}

func (r *reader) rising() (n int64) {
	size := int(r.byte()) - 1
	if size < 0 {
		size = 8
	}
	if r.bad = r.bad || size > min(len(r.rest), 8); r.bad {
		return 0
	}
	for _, b := range r.rest[:size] {
		n = n<<8 | int64(b)
	}
	r.rest = r.rest[size:]
	return n
}

func leadingRising(key, _ []byte) int64 { return (&reader{rest: key}).rising() }

func leadingVarint(_, value []byte) int64 { return (&reader{rest: value}).int() }

// endRecalled checks that a spilled entry has been read to its end.
func (r *reader) endRecalled() {
	if r.bad || len(r.rest) > 0 {
		panic(state.Fault{Err: fmt.Errorf("%w: a spilled entry cannot be read", state.ErrDamaged)})
	}
}

// distinctHashes puts hashes in the form that Find needs.
func distinctHashes(hashes []uint32) []uint32 {
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// sampledCut estimates the item below which a share of a shelf's items lie. It must have some.
func (s *shelf) sampledCut(share float64, compare func(a, b int32) int) int32 {
	const samples = 256
	var sample []int32
	for id, seen, every := int32(0), 0, s.size()/samples+1; int(id) < len(s.homes); id++ {
		if s.holds(id) {
			if seen++; (seen-1)%every == 0 {
				sample = append(sample, id)
			}
		}
	}
	slices.SortFunc(sample, compare)
	return sample[min(int(share*float64(len(sample))), len(sample)-1)]
}

// memory leaves out the items themselves.
func (s *shelf) memory() int {
	lists := heldSize(s.homes) + heldSize(s.vacant) + heldSize(s.listed) + heldSize(s.broken) + heldSize(s.unused)
	return lists + heldSize(s.sorted) + heldSize(s.segments) + 4*s.segmented
}

// filled is the share of its numbers that are in use.
func (s *shelf) filled() float64 { return float64(s.size()) / float64(max(len(s.homes), 1)) }

func (h *agenda) memory() int { return heldSize(h.entries) + heldSize(h.spare) }
