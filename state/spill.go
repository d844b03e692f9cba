package state

import (
	"bytes"
	"math"
	"slices"
)

// SpillConfig says how a spill is used. It is part of what the stored state means.
type SpillConfig struct {
	// Hashed means that each key starts with a 32-bit hash, big-endian, by which Find looks for it.
	Hashed bool
	// Unique means that entries with equal keys are alike, so that any number may be kept as one.
	Unique bool
	// Until, unless it is nil, gives the last time at which an entry is wanted. See Expire.
	Until func(key, value []byte) int64
}

// Spill is a bag of entries that are kept out of memory, in order of their keys. Several can have
// one key, and then come in no particular order. Entries are added in batches, each of which becomes
// a sorted run of blocks, and runs are merged a little at a time. An entry can be removed as it is read.
//
// Every change is part of the next Save of its Cold. Reading can panic with a Fault.
type Spill struct {
	cold   *Cold
	name   byte
	config SpillConfig

	runs    []*run
	merges  []*merge
	entries int
	expired int64
	// owed is how many bytes of merging the new runs have earned. settled means that Tidy has nothing to do.
	owed    int
	settled bool

	batch *batch

	first      []byte
	firstKnown bool
}

// run is blocks in order of their keys, and of their numbers.
type run struct {
	number uint64
	spill  *Spill
	blocks []*block
	busy   bool // in a merge
}

func (s *Spill) newRun() *run {
	r := &run{number: s.cold.nextNumber(), spill: s}
	s.runs = append(s.runs, r)
	return r
}

// Len counts the entries, with any that have expired and not been dropped yet.
func (s *Spill) Len() int { return s.entries }

// Add copies an entry, which can be read once Flush has been called. A large batch is flushed by itself.
func (s *Spill) Add(key, value []byte) {
	if s.batch == nil {
		s.batch = batches.Get().(*batch)
	}
	if s.batch.add(key, value); s.batch.memory() >= min(s.cold.Room, maxBatchBytes) {
		s.Flush()
	}
}

// Flush writes out the entries that have been added. A Cursor that is open may or may not see them.
func (s *Spill) Flush() {
	b := s.batch
	if b == nil {
		return
	}
	b.sort()
	to, w, written := s.runAfter(b.key(0)), &b.builder, 0
	w.spill = s
	for i := range b.items {
		key, value := b.key(i), b.value(i)
		if s.config.Unique && i > 0 && bytes.Equal(key, w.key) {
			continue
		}
		if !w.fits(key, value) {
			written += w.finish(to)
		}
		w.add(key, value)
	}
	written += w.finish(to)
	s.batch, s.owed, s.settled, s.firstKnown = nil, s.owed+mergeShare*written, false, false
	b.recycle()
}

// runAfter continues a run if it can, so that entries which come in order are never merged.
// After a small block it starts another, since merging is what packs those together.
func (s *Spill) runAfter(key []byte) *run {
	for _, r := range slices.Backward(s.runs) {
		if n := len(r.blocks); !r.busy && n > 0 && r.blocks[n-1].before(key) && (n > 1 || r.blocks[0].size >= s.cold.BlockBytes/4) {
			return r
		}
	}
	return s.newRun()
}

// First returns the least key, or nil if there is none. It is valid until the spill next changes, and cheap until then.
func (s *Spill) First() []byte {
	if s.entries == 0 {
		return nil
	}
	if !s.firstKnown {
		c := s.Seek(nil, nil)
		defer c.Close()
		c.Next()
		s.first, s.firstKnown = append(slices.Grow(s.first[:0], 1), c.Key()...), true
	}
	return s.first
}

// Latest is at least the greatest Until of any entry, or the least number if there is none.
func (s *Spill) Latest() int64 {
	latest := int64(math.MinInt64)
	for b := range s.liveBlocks {
		latest = max(latest, b.latest)
	}
	return latest
}

func (s *Spill) liveBlocks(yield func(*block) bool) {
	for _, r := range s.runs {
		for _, b := range r.blocks {
			if b.live > 0 && !yield(b) {
				return
			}
		}
	}
}

// Expire lets later calls of Tidy drop the entries whose Until is below a time. Until they
// have, those are still read. The time is not stored.
func (s *Spill) Expire(before int64) {
	if before > s.expired {
		s.expired, s.settled = before, s.entries == 0 && s.settled
	}
}

// Clear removes every entry.
func (s *Spill) Clear() {
	s.Flush()
	for b := range s.liveBlocks {
		s.drop(b)
	}
}

// drop removes what is left of a block. It leaves its run in the next sweep.
func (s *Spill) drop(b *block) {
	s.entries, b.live, s.settled, s.firstKnown = s.entries-b.live, 0, false, false
}

func (s *Spill) remove(b *block, i int) {
	if b.live == 0 || !b.mark(i) {
		return
	}
	s.entries, s.settled, s.firstKnown = s.entries-1, false, false
	switch n := len(b.removals); {
	case n > 0 && b.removals[n-1].from+b.removals[n-1].n == i:
		b.removals[n-1].n++
	case n == 0:
		s.cold.marked = append(s.cold.marked, b)
		fallthrough
	default:
		b.removals = append(b.removals, stretch{i, 1})
		s.cold.removals++
	}
}

// sweep lets go of the blocks that have nothing left.
func (s *Spill) sweep() {
	for _, r := range s.runs {
		r.blocks = slices.DeleteFunc(r.blocks, func(b *block) bool {
			if b.live == 0 {
				s.cold.release(b)
			}
			return b.live == 0
		})
	}
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return len(r.blocks) == 0 && !r.busy })
}
