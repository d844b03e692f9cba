package window

import (
	"encoding/binary"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
)

// Combiner makes one partial result of the rows that share a key and a range of windows, on their
// way to another server's Windows or Totals. Those must have no FILL or TTL, which need each row's time.
type Combiner struct {
	set      *aggregator.Set
	windowed bool
	groups   table
	ranges   []Range
	cells    []int32
	// rows have been added, and taken groups given back, since it was last empty.
	rows, taken int

	lifted  []int32
	scratch []byte
}

// NewCombiner returns an empty one.
func NewCombiner(calls []aggregator.Call, windowed bool) *Combiner {
	return &Combiner{set: aggregator.NewSet(calls), windowed: windowed}
}

// Add takes some rows of a routed input.
func (c *Combiner) Add(in *Input, rows []int32) {
	const golden = 0x9e3779b97f4a7c15
	c.lifted, c.rows = value.Resize(c.lifted, len(rows)), c.rows+len(rows)
	for i, row := range rows {
		route, r := &in.routes[row], Range{}
		if c.windowed {
			r = in.Windows[row]
		}
		c.scratch = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(c.scratch[:0], uint64(r.First)), uint64(r.Last))
		c.scratch = append(c.scratch, in.keys[route.key.Start:route.key.End]...)
		e := c.groups.intern(c.scratch, uint32((route.hash+uint64(r.First)+uint64(r.Last)<<20)*golden>>32))
		if int(e) == len(c.cells) {
			c.cells, c.ranges = c.set.Extend(c.cells), append(c.ranges, r)
		}
		c.lifted[i] = c.cells[e]
	}
	c.set.Lift(c.lifted, in.Args, rows)
}

// Size is how many rows it holds, and in how many groups.
func (c *Combiner) Size() (rows, groups int) { return c.rows, len(c.cells) }

// Append gives up groups until dst has about limit bytes, and returns how many. Add must wait until that is none.
func (c *Combiner) Append(dst []byte, limit int) (_ []byte, n int) {
	const rangeBytes = 16
	for first := int64(0); c.taken < len(c.cells) && (n == 0 || len(dst) < limit); c.taken, n = c.taken+1, n+1 {
		if dst = appendSized(dst, c.groups.key(int32(c.taken))[rangeBytes:]); c.windowed {
			dst, first = appendRangeAfter(dst, c.ranges[c.taken], first), c.ranges[c.taken].First
		}
		c.scratch = c.set.Store(c.scratch[:0], c.cells[c.taken])
		dst = appendSized(dst, c.scratch)
	}
	if n == 0 {
		c.set.Release(c.cells)
		clear(c.groups.slots)
		c.groups.entries, c.groups.keys = c.groups.entries[:0], c.groups.keys[:0]
		c.cells, c.ranges, c.rows, c.taken = c.cells[:0], c.ranges[:0], 0, 0
	}
	return dst, n
}

// lift adds each of rows to the cell at the same place in cells.
func (b *base) lift(cells []int32, in *Input, rows []int32) {
	if len(in.partials) == 0 {
		b.set.Lift(cells, in.Args, rows)
		return
	}
	for i, row := range rows {
		var room [1]int32
		arrived := b.set.Extend(room[:0])
		if rest, err := b.set.Load(in.partials[row], arrived[0]); err != nil || len(rest) > 0 {
			panic(errWire) // its record's checksum was sound
		}
		b.set.Merge(cells[i], arrived[0])
		b.set.Release(arrived)
	}
}
