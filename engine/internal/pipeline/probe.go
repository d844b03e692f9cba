package pipeline

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/window"
)

// These bound how long an inspection keeps the query from its records.
const (
	maxExamined = 4 << 20 // entries of panes
	maxCopied   = 1 << 20 // partial results, with a large one counting as several
	maxLayouts  = 10
)

// Probe says what to look at. See api.InspectOptions.
type Probe struct {
	Keys         []string
	Limit, Stage int
	Panes        bool
}

// Partials counts the partial results and the rows that the query holds.
func (p *Pipeline) Partials() (n int64) {
	for _, s := range p.steps {
		n += s.partials()
	}
	return n
}

func (s *step) partials() (n int64) {
	for _, o := range s.operators {
		n += int64(o.(interface{ Partials() int }).Partials())
	}
	if s.table != nil {
		n += int64(s.table.Partials())
	}
	return n
}

// Excerpt copies what a probe needs, in bounded time. The rest of the work is the excerpt's.
func (p *Pipeline) Excerpt(probe Probe) (*Excerpt, error) {
	x := &Excerpt{query: p.query, limit: probe.Limit, now: p.now, outputs: p.query.Outputs}
	switch n := len(p.steps); {
	case probe.Stage > n:
		return nil, fmt.Errorf("there is no stage %d: the query has %d", probe.Stage, n)
	case n == 0:
		return x, nil
	}
	s := p.steps[p.stepToShow(probe)]
	x.show(s.node)
	filter, err := newKeyFilter(x, probe.Keys)
	if err != nil {
		return nil, err
	}
	if s.windows == nil && s.totals == nil {
		x.peek(s, filter, probe.Panes)
		return x, nil
	}
	chosen := x.choose(s, filter)
	through := int64(window.Never)
	if len(chosen) > probe.Limit {
		x.more, chosen = true, chosen[:probe.Limit]
		through = chosen[len(chosen)-1].window
	}
	byShard := make([][][]byte, len(s.operators))
	for i, c := range chosen {
		if byShard[c.shard] = append(byShard[c.shard], c.key); probe.Panes && i < maxLayouts {
			x.layouts = append(x.layouts, keyLayout{c.key, s.operators[c.shard].(window.Inspectable).Layout(c.key)})
		}
	}
	if x.through = through; probe.Panes && len(chosen) > maxLayouts {
		x.note("Panes are shown for the first %d groups; name a key for another.", maxLayouts)
	}
	budget := maxCopied
	for shard, keys := range byShard {
		if len(keys) == 0 {
			continue
		}
		part := s.operators[shard].(window.Inspectable).Excerpt(keys, through, &budget)
		if part == nil {
			return nil, errors.New("that is too much state to copy without holding the query up; name a key, or give a lower limit")
		}
		x.parts = append(x.parts, part)
	}
	return x, nil
}

// stepToShow is the one asked for, or else the last that holds anything. Tables come last in that.
// A probe with keys passes over steps that have none.
func (p *Pipeline) stepToShow(probe Probe) int {
	if probe.Stage > 0 {
		return probe.Stage - 1
	}
	fits := func(s *step) bool { return len(probe.Keys) == 0 || len(s.node.Inputs[0].Keys) > 0 }
	empty := len(p.steps) - 1
	for i, s := range slices.Backward(p.steps) {
		if !fits(s) {
			continue
		} else if s.table == nil && s.partials() > 0 {
			return i
		} else if p.steps[empty].table != nil || !fits(p.steps[empty]) {
			empty = i
		}
	}
	return empty
}

type candidate struct {
	window int64
	key    []byte
	shard  int
}

func (c candidate) compare(other candidate) int {
	return cmp.Or(cmp.Compare(c.window, other.window), bytes.Compare(c.key, other.key))
}

// choose returns, in order, one more than the limit of the keys whose first rows come first.
// Those are all the keys that the first rows can have.
func (x *Excerpt) choose(s *step, filter *keyFilter) []candidate {
	var best []candidate
	var worst *candidate // once there are enough
	known, cutShort := map[string]bool{}, false
	trim := func() {
		if slices.SortFunc(best, candidate.compare); len(best) > x.limit {
			for _, c := range best[x.limit+1:] {
				delete(known, string(c.key))
			}
			best = best[:x.limit+1]
			worst = new(best[x.limit])
		}
	}
	for shard, o := range s.operators {
		examined := 0
		o.(window.Inspectable).Keys(filter.only, func(k int64, key []byte) bool {
			if worst != nil && k > worst.window {
				return false
			}
			if c := (candidate{k, key, shard}); (worst == nil || c.compare(*worst) < 0) && !known[string(key)] && filter.passes(key) {
				c.key, known[string(key)] = bytes.Clone(key), true
				if best = append(best, c); len(best) > 2*x.limit {
					trim()
				}
			}
			examined++
			cutShort = cutShort || examined*len(s.operators) > maxExamined
			return examined*len(s.operators) <= maxExamined
		})
	}
	if trim(); cutShort {
		x.more = true
		x.note("The state is too large to search whole, so some groups may be missing. A key that names every GROUP BY column is always found.")
	}
	return best
}
