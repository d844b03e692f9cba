package window

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/state"
)

const (
	// maxUnshed is the most memory that a key's sets of values take and still come and go with the key.
	maxUnshed    = 4 << 10
	maxShedBatch = 32 << 20
)

// shedValues holds the large sets of a running total's DISTINCT aggregates, value by value. A key
// that has shed its values gets a number to keep them under, and its cell only tallies them. New
// ones gather in the cell, and are looked for here before it gives an answer.
type shedValues struct {
	*state.Spill

	// The values of keys that have been forgotten are collected a little at a time. live lists the
	// numbers below known that were in use when that started, and resume is nil once it is over.
	live      []int64
	known     int64
	resume    []byte
	collected int64
}

// shedBatch is values on their way out of cells. Each has the form of a key of the spill.
type shedBatch struct {
	bytes []byte
	items []shedItem
}

type shedItem struct {
	hash, start, part, end uint32
	cell                   int32
	known                  bool
}

func (t *Totals) shedLargeSets() {
	if !t.set.Divisible(false) {
		return
	}
	p := &t.pane
	var large []int32
	for e := range p.all {
		if t.set.Weight(p.cells[e]) > min(maxUnshed, t.Cold.Room/4) {
			large = append(large, e)
		}
	}
	t.settle(&t.base, p, large, true)
}

// settleShed readies those of some entries that have shed values to give their answers.
func (t *Totals) settleShed(b *base, p *pane, entries []int32, keep bool) {
	if len(p.numbers) > 0 {
		t.settle(b, p, slices.DeleteFunc(slices.Clone(entries), func(e int32) bool { return p.marks[e]&withNumber == 0 }), keep)
	}
}

// settle takes the values out of some entries, and tallies those that they have not shed before.
// Unless keep is set the pane is a copy, and the spill does not change.
func (t *Totals) settle(b *base, p *pane, entries []int32, keep bool) {
	if len(entries) == 0 {
		return
	}
	var batch shedBatch
	// Each batch reads much of the spill, and takes less memory than the sets that it comes from.
	room := max(t.Cold.Room, min(b.set.Bytes()/2, maxShedBatch))
	for _, e := range entries {
		b.set.Drain(p.cells[e], false, func(part []byte, _ int64) {
			if p.log.touch(e); p.marks[e]&withNumber == 0 {
				p.setNumber(e, t.spilled.numbers)
				t.spilled.numbers++
			}
			if batch.add(p.numbers[e], part, p.cells[e]); len(batch.bytes)+24*len(batch.items) >= room {
				t.shed.tally(&batch, b.set, keep)
			}
		})
	}
	t.shed.tally(&batch, b.set, keep)
}

func (b *shedBatch) add(number int64, part []byte, cell int32) {
	start := len(b.bytes)
	b.bytes = append(binary.AppendVarint(append(b.bytes, 0, 0, 0, 0), number), part...)
	hash := uint32(xxhash.Sum64(b.bytes[start+4:]))
	binary.BigEndian.PutUint32(b.bytes[start:], hash)
	b.items = append(b.items, shedItem{hash: hash, start: uint32(start), part: uint32(len(b.bytes) - len(part)), end: uint32(len(b.bytes)), cell: cell})
}

// tally empties a batch.
func (s *shedValues) tally(b *shedBatch, set *aggregator.Set, keep bool) {
	slices.SortFunc(b.items, func(x, y shedItem) int { return cmp.Compare(x.hash, y.hash) })
	hashes, starts := make([]uint32, 0, len(b.items)), make([]int32, 0, len(b.items))
	for i, it := range b.items {
		if i == 0 || it.hash != b.items[i-1].hash {
			hashes, starts = append(hashes, it.hash), append(starts, int32(i))
		}
	}
	s.Find(hashes, func(h int, key, _ []byte) state.Verdict {
		for i := int(starts[h]); i < len(b.items) && b.items[i].hash == hashes[h]; i++ {
			it := &b.items[i]
			it.known = it.known || bytes.Equal(key, b.bytes[it.start:it.end])
		}
		return state.Keep
	})
	for _, it := range b.items {
		if it.known {
			continue
		}
		if mustBeSound(set.Tally(it.cell, b.bytes[it.part:it.end], 1)); keep {
			s.Add(b.bytes[it.start:it.end], nil)
		}
	}
	s.Flush()
	b.bytes, b.items = b.bytes[:0], b.items[:0]
}

// collectShed removes some of the values of forgotten keys. It goes through all of them twice in each TTL.
func (t *Totals) collectShed(watermark int64) {
	s := &t.shed
	if s.resume == nil {
		if s.Len() == 0 || watermark <= s.collected+t.TTL/2 {
			return
		}
		s.live, s.known, s.resume, s.collected = t.liveNumbers(), t.spilled.numbers, []byte{}, watermark
	}
	c := s.Seek(s.resume, nil)
	defer c.Close()
	for left := max(t.Cold.Room/16, 4096); c.Next(); left-- {
		if left == 0 {
			s.resume = bytes.Clone(c.Key())
			return
		}
		number, _ := binary.Varint(c.Key()[4:])
		if _, live := slices.BinarySearch(s.live, number); !live && number < s.known {
			c.Remove()
		}
	}
	s.live, s.resume = nil, nil
}

func (t *Totals) liveNumbers() (live []int64) {
	for e, number := range t.pane.numbers {
		if !t.pane.gone(e) {
			live = append(live, number)
		}
	}
	t.spilled.scan(func(_, stored []byte) bool {
		if number, ok := storedNumber(stored); ok {
			live = append(live, number)
		}
		return true
	})
	slices.Sort(live)
	return live
}
