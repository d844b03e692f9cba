package state

import (
	"math"
	"sync/atomic"
)

// Fault is what reading a spill panics with, so that operators need not pass errors up. Whoever runs
// them recovers it, and must then drop their state.
type Fault struct{ Err error }

func (f Fault) Error() string { return f.Err.Error() }
func (f Fault) Unwrap() error { return f.Err }

// BlockStore gives back the blocks that a Cold has saved, from the moment that it has.
type BlockStore interface {
	// ReadBlock lends a block's bytes to read. Several goroutines may call it at once.
	ReadBlock(key []byte, size int, read func(block []byte)) error
	// ClaimBlock is called once for each block of a Cold that is being loaded, and reports whether it is there.
	ClaimBlock(key []byte, size int) bool
}

// Cold is what one shard of one operator keeps out of memory: some spills. Its owner saves, loads and
// tidies it, and the operator uses only Spill and Room.
type Cold struct {
	// Room is about how much memory one call of the operator may take for what it reads back.
	Room int
	// BlockBytes is the size of a block. Tests make it small.
	BlockBytes int

	store  BlockStore
	spills []*Spill
	next   uint64 // numbers blocks, runs and logs

	// Since the last Save: blocks that were made, that have lost entries, and that have gone.
	fresh, marked, gone []*block
	removals            int
	// logs are the numbers of the stored logs of removals, which name the blocks in logged.
	logs     []uint64
	logBytes int
	logged   []*block

	loading *loading

	memory, stored, unsaved, freed int
	misses                         atomic.Int64
}

// NewCold returns one that holds nothing.
func NewCold(store BlockStore) *Cold {
	return &Cold{Room: maxBatchBytes, BlockBytes: blockBytes, store: store}
}

// Spill returns the spill of a name, which is empty at first. If the Cold is nil, it is never saved.
func (c *Cold) Spill(name byte, config SpillConfig) *Spill {
	if c == nil {
		c = NewCold(nil)
	}
	s := c.named(name)
	s.config = config
	return s
}

func (c *Cold) named(name byte) *Spill {
	for _, s := range c.spills {
		if s.name == name {
			return s
		}
	}
	s := &Spill{cold: c, name: name, expired: math.MinInt64, settled: true}
	c.spills = append(c.spills, s)
	return s
}

// Usage is the size of a Cold.
type Usage struct {
	// Memory is that of its heads and filters, which stay. Stored is the size of its blocks,
	// Unsaved that of those which stay in memory until Save, and Freed that of those which Save will delete.
	Memory, Stored, Unsaved, Freed int
	// Misses counts the hashes for which Find has had to read.
	Misses int64
}

// Usage is cheap.
func (c *Cold) Usage() Usage {
	return Usage{c.memory, c.stored, c.unsaved + 16*c.removals + headBytes*len(c.fresh), c.freed, c.misses.Load()}
}

// Add makes it the sum of two.
func (u *Usage) Add(other Usage) {
	*u = Usage{u.Memory + other.Memory, u.Stored + other.Stored, u.Unsaved + other.Unsaved, u.Freed + other.Freed, u.Misses + other.Misses}
}

// Owed is about how many bytes Tidy would write, at most. It is 0 only if Tidy has nothing to do.
func (c *Cold) Owed() (bytes int) {
	for _, s := range c.spills {
		if !s.settled {
			bytes += s.owed + 1
		}
	}
	return min(bytes, c.Room)
}

// Tidy gives back the room of what is removed or expired, and merges runs until it has written
// about Room bytes. It reports whether it should be called again before more is added.
func (c *Cold) Tidy() (more bool) {
	room := c.Room
	for _, s := range c.spills {
		s.Flush()
		written, owes := s.tidy(max(room, 1))
		room, more = room-written, more || owes
	}
	return more
}

func (c *Cold) nextNumber() uint64 {
	c.next++
	return c.next - 1
}

func (c *Cold) create(b *block, to *run) {
	b.number, c.fresh, c.unsaved = c.nextNumber(), append(c.fresh, b), c.unsaved+b.size
	c.adopt(b, to)
}

func (c *Cold) adopt(b *block, to *run) {
	b.run, to.blocks = to, append(to.blocks, b)
	c.memory, c.stored, to.spill.entries = c.memory+b.memory(), c.stored+b.size, to.spill.entries+b.live
}

func (c *Cold) release(b *block) {
	if c.memory, c.stored = c.memory-b.memory(), c.stored-b.size; b.data == nil {
		c.gone, c.freed = append(c.gone, b), c.freed+b.size
	} else {
		c.unsaved -= b.size
	}
	b.data, b.filter, b.dead = nil, nil, nil
}

func (c *Cold) read(b *block, use func(pages)) {
	if b.data != nil {
		use(b.open(b.data))
	} else if err := c.store.ReadBlock(coldKey(blockKind, b.number), b.size, func(data []byte) { use(b.open(data)) }); err != nil {
		panic(Fault{err})
	}
}
