package state

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	// So many runs of about one size are merged. A lookup pays for each run, and a cursor hardly does.
	hashedRuns = 4
	walkedRuns = 16
	// mergeShare is how many bytes of merging a new byte earns. It is more than the times that a byte is merged.
	mergeShare = 8
)

// merge moves entries from the fronts of some runs to the end of another. The spill is whole at every
// moment, so a merge is not stored: after a load, its runs are like any others.
type merge struct {
	from []*run
	into *run
}

func (r *run) measure() (size, weight int) {
	for _, b := range r.blocks {
		size, weight = size+b.size, weight+b.weight(r.spill.expired)
	}
	return size, weight
}

func (m *merge) left() (bytes int) {
	for _, r := range m.from {
		_, weight := r.measure()
		bytes += weight
	}
	return bytes
}

// plan starts a merge of runs of about one size, or else of one that is mostly waste.
func (s *Spill) plan() {
	type measured struct {
		*run
		size, weight int
	}
	var idle []measured
	for _, r := range s.runs {
		if size, weight := r.measure(); !r.busy {
			idle = append(idle, measured{r, size, weight})
		}
	}
	slices.SortStableFunc(idle, func(a, b measured) int { return cmp.Compare(a.weight, b.weight) })
	fan, from, to := walkedRuns, 0, 0
	if s.config.Hashed {
		fan = hashedRuns
	}
	for i := 0; i+fan <= len(idle) && to == 0; i++ {
		if most := max(idle[i].weight, s.cold.BlockBytes/fan/fan) * (fan - 1); idle[i+fan-1].weight <= most {
			from, to = i, i+fan
		}
	}
	if to == 0 {
		from = slices.IndexFunc(idle, func(r measured) bool { return r.size > 2*r.weight+s.cold.BlockBytes })
		if to = from + 1; from < 0 {
			return
		}
	}
	m := &merge{into: s.newRun()}
	for _, r := range idle[from:to] {
		m.from, r.busy = append(m.from, r.run), true
	}
	m.into.busy, s.merges = true, append(s.merges, m)
}

// tidy drops what has expired, and merges until it has written about some bytes. It reports whether it owes more.
func (s *Spill) tidy(room int) (written int, more bool) {
	if s.settled {
		return 0, false
	}
	for b := range s.liveBlocks {
		if b.latest < s.expired {
			s.drop(b)
		}
	}
	for quota := min(max(s.owed, 1), room); written < quota; {
		s.sweep()
		if s.plan(); len(s.merges) == 0 {
			s.owed, s.settled = 0, true
			return written, false
		}
		// The smallest goes first, so that new runs do not pile up behind a long merge.
		m := slices.MinFunc(s.merges, func(a, b *merge) int { return cmp.Compare(a.left(), b.left()) })
		written += s.carryOn(m, quota-written)
	}
	s.sweep()
	s.owed = max(s.owed-written, 0)
	return written, s.owed > 0
}

// carryOn merges whole blocks, until it has written some bytes or the merge is over.
func (s *Spill) carryOn(m *merge, quota int) (written int) {
	c, b := s.seek(m.from, nil, nil), batches.Get().(*batch)
	defer c.Close()
	w := &b.builder
	for w.spill = s; c.Next(); c.Remove() {
		key, value := c.Key(), c.Value()
		if s.config.Unique && w.head != nil && bytes.Equal(key, w.key) || s.config.Until != nil && s.config.Until(key, value) < s.expired {
			continue
		}
		if !w.fits(key, value) {
			if written += w.finish(m.into); written >= quota {
				b.recycle()
				return written
			}
		}
		w.add(key, value)
	}
	written += w.finish(m.into)
	b.recycle()
	for _, r := range append(m.from, m.into) {
		r.busy = false
	}
	s.merges = slices.DeleteFunc(s.merges, func(other *merge) bool { return other == m })
	return written
}
