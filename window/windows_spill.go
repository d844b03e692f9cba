package window

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/state"
)

// spilledPanes is what time windows keep out of memory. Partial results combine, so Add never reads
// it: a key that comes again starts afresh in memory, and a window is put together when it closes.
type spilledPanes struct {
	// waiting is in order of entering, and earliest is the least First there.
	waiting  *scraps
	earliest int64
	// current is the panes that have entered a window too large for memory. While it has any, no pane in memory has.
	current *scraps
	// index, with EMIT CHANGES, lists the ranges in which each group may have scraps. Its filters spare the reads for other groups.
	index *state.Spill

	name, body, indexed []byte // scratch
}

func newSpilledPanes(c Config, spec Spec) spilledPanes {
	until := func(key, _ []byte) int64 { return readRange(key[len(key)-rangeBytes:]).Last }
	return spilledPanes{
		waiting: newScraps(c.Cold, 'w', true, spec.Fill > 0), current: newScraps(c.Cold, 'c', false, spec.Fill > 0), earliest: Never,
		index: c.Cold.Spill('i', state.SpillConfig{Hashed: true, Unique: true, Until: until}),
	}
}

func (s *spilledPanes) addToIndex(group []byte, r Range) {
	s.indexed = appendRange(append(append(s.indexed[:0], group...), partialScrap), r)
	s.index.Add(s.indexed, nil)
}

// closed follows the last rows of window k.
func (s *spilledPanes) closed(k int64) {
	if s.index.Len() == 0 {
		return
	}
	if s.index.Expire(k + 1); s.size() == 0 {
		s.index.Clear()
	}
}

func (s *spilledPanes) size() int { return s.waiting.Len() + s.current.Len() }

// findEarliest follows any change to waiting.
func (s *spilledPanes) findEarliest() {
	s.waiting.Flush()
	s.index.Flush()
	if s.earliest = Never; s.waiting.Len() > 0 {
		s.earliest = readRange(s.waiting.First()).First
	}
}

// weigh follows changes to a pane. Those that Add is filling can wait until Bytes.
func (w *Windows) weigh(p *pane) {
	if p != nil {
		now := p.bytes()
		w.paneBytes, p.weight = w.paneBytes+now-p.weight, now
	}
}

// Bytes implements Spiller.
func (w *Windows) Bytes() int {
	for _, p := range w.recent {
		w.weigh(p)
	}
	n := w.paneBytes + w.set.Bytes() + w.groups.bytes()
	if w.fill != nil {
		n += w.fill.bytes()
	}
	if w.changes != nil {
		n += w.changes.bytes()
	}
	return n
}

// Expect implements Spiller. Add reads nothing.
func (w *Windows) Expect(*Input, []int32) {}

// Shrink implements Spiller. It spills whole panes, since a hot key costs only one more scrap each
// time. A sliding window stays if it can, because it is much quicker to slide in memory.
func (w *Windows) Shrink(target int) {
	held, most := w.Bytes(), target+target*2/5
	if held <= target {
		return
	}
	begun, all := 0, 1
	for _, p := range w.panes {
		if all += len(p.cells); w.begun(p.Range) {
			begun += len(p.cells)
		}
	}
	if groups := w.groups.bytes(); w.spec.overlaps() && begun > 0 && groups+(held-groups)/all*begun <= most {
		w.spillEmitted(w.next + w.spec.span() + 1)
		w.spillPanes(func(r Range) bool { return !w.begun(r) })
		if w.rebuild(); w.Bytes() <= most {
			return
		}
	}
	w.spillEmitted(w.Due())
	w.spillFill()
	w.spillPanes(func(Range) bool { return true })
	w.rebuild()
}

// begun reports whether one of a pane's windows has given rows.
func (w *Windows) begun(r Range) bool { return r.First < w.next || r.First == w.next && w.cursor > 0 }

// wanted reports whether a key has yet to be given its row in some window up to one.
func (w *Windows) wanted(hash uint32, until int64) bool {
	return until > w.next || until == w.next && uint64(hash) >= w.cursor
}

// spillPanes spills some panes. Those that had entered and stay will enter again, as they do after a Load.
func (w *Windows) spillPanes(chosen func(Range) bool) {
	for _, p := range w.entered {
		w.groups.leave(p, w.set)
	}
	w.waiting, w.entered, w.unsorted = append(w.waiting, w.entered...), nil, w.unsorted || len(w.entered) > 0
	w.sortWaiting()
	w.waiting = slices.DeleteFunc(w.waiting, func(p *pane) bool {
		if !chosen(p.Range) {
			return false
		}
		w.spillPane(p)
		w.drop(p)
		return true
	})
	if w.earliest = Never; len(w.waiting) > 0 {
		w.earliest = w.waiting[0].First
	}
	w.spilled.findEarliest()
}

// spillPane makes the scraps of partial results in the order of the entries, which is that of their
// memory, and adds them in the order of the spill, so that they become one run and need no sorting.
func (w *Windows) spillPane(p *pane) {
	s, divisible, group := &w.spilled, w.set.Divisible(true), 0
	addValue := func(part []byte, count int64) {
		s.name, s.body = append(append(s.name[:group], valueScrap), part...), binary.AppendVarint(s.body[:0], count)
		s.waiting.add(p.Range, s.name, s.body)
	}
	partials, ends := make([]byte, 0, len(p.keys)+24*len(p.cells)), make([]int, 1, len(p.cells)+1)
	for e := range p.all {
		hash, empty := p.entries[e].hash, w.fill != nil && p.marks[e]&occupied == 0
		s.name = appendGroup(s.name[:0], p.key(e), hash)
		if group = len(s.name); empty || w.fill != nil && p.stamps[e] > p.Last {
			if reach := max(p.stamps[e], p.Last); w.wanted(hash, reach) {
				s.waiting.add(p.Range, appendReach(s.name, reach), nil)
			}
		}
		if !empty && w.wanted(hash, p.Last) {
			if divisible {
				w.set.Drain(p.cells[e], true, addValue)
			}
			partials = w.set.Store(append(append(partials, s.name[:group]...), partialScrap), p.cells[e])
		}
		ends = append(ends, len(partials))
	}
	var c scrap
	for e := range p.byHash {
		if stored := partials[ends[e]:ends[e+1]]; c.setName(stored) {
			s.waiting.add(p.Range, stored[:len(c.group)+1], c.detail)
			if w.changes != nil {
				s.addToIndex(c.group, p.Range)
			}
		}
	}
}

// spillFill is followed by spillPanes.
func (w *Windows) spillFill() {
	if w.fill.size() == 0 {
		return
	}
	s, p := &w.spilled, &w.fill.pane
	for e := range p.byHash {
		if hash := p.entries[e].hash; w.wanted(hash, p.stamps[e]) {
			s.name = appendReach(appendGroup(s.name[:0], p.key(e), hash), p.stamps[e])
			s.waiting.add(Range{w.next, w.next}, s.name, nil)
		}
	}
	*p = pane{log: p.log.renumbered()}
	w.fill.rebuild()
}

// spillEmitted spills which rows went out, in the windows from one on, and is followed by spillPanes.
// No scrap has more windows than a pane can, so that a tumbling window's lie with its panes.
// The keys with changes still to give stay.
func (w *Windows) spillEmitted(from int64) {
	c, s := w.changes, &w.spilled
	if c == nil {
		return
	}
	p, due, span := &c.pane, w.Due(), w.spec.span()
	for e := range p.byHash {
		hash, windows := p.entries[e].hash, &p.windows[e]
		s.name = append(appendGroup(s.name[:0], p.key(e), hash), emittedScrap)
		windows.emitted.trim(due - 1)
		var kept ranges
		for _, r := range windows.emitted {
			if r.First < from {
				kept = append(kept, Range{r.First, min(r.Last, from-1)})
			}
			for k := max(r.First, from); k <= r.Last; k += span {
				if part := (Range{k, min(k+span-1, r.Last)}); w.wanted(hash, part.Last) {
					s.waiting.add(part, s.name, nil)
					s.addToIndex(s.name[:len(s.name)-1], part)
				}
			}
		}
		if windows.emitted = kept; len(kept)+len(windows.changed) == 0 {
			p.abandon(e)
		}
	}
	c.rebuild()
	c.changed, c.runs, c.active = p.listChanged(), nil, nil
}

// rebuild lets go of the memory that the panes do not need. None may have entered.
func (w *Windows) rebuild() {
	old := w.set
	w.set, w.groups = aggregator.NewSet(w.Calls), groups{byKey: map[string]int32{}}
	w.spare, w.paneBytes, w.waiting, w.panes = nil, 0, slices.Clone(w.waiting), maps.Collect(maps.All(w.panes))
	for _, p := range w.waiting {
		cells := make([]int32, 0, len(p.cells))
		for i, cell := range p.cells {
			cells = w.set.Extend(cells)
			w.copyCell(cells[i], old, cell)
		}
		p.cells, p.weight = cells, 0
		w.weigh(p)
	}
	w.touched = slices.Clone(slices.DeleteFunc(w.touched, func(p *pane) bool { return len(p.cells) == 0 }))
	w.chosen, w.value = nil, nil
	if w.fill != nil {
		w.reserveEmpty()
	}
	if w.changes != nil {
		w.changes.idle = nil
	}
}
