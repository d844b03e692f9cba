package pipeline

import (
	"math"
	"slices"

	"github.com/weir/weir/window"
)

// Totals reports whether the query's result is a running total.
func (p *Pipeline) Totals() bool {
	return len(p.stages) > 0 && p.stages[len(p.stages)-1].totals != nil
}

// Flush gives the current row of groups that have changed, and reports whether it has more to give.
// One record can change many windows, so those come a bounded part at a time. Until it has no more,
// the pipeline must be given no other work.
func (p *Pipeline) Flush() (more bool, err error) {
	if len(p.stages) == 0 || p.stages[len(p.stages)-1].changers == nil {
		return false, nil
	}
	s := p.stages[len(p.stages)-1]
	p.each(p.Shards, p.lastStep, func(shard int) {
		r, changer := p.results[shard], s.changers[shard]
		r.reset()
		for given := 0; given < p.PieceRows || s.totals != nil; {
			rows := changer.Changes(p.PieceRows)
			if rows == nil {
				break
			}
			r.aggregated(rows, p.Newest, changer)
			given += rows.Len
		}
		if s.totals != nil {
			s.totals[shard].Expire(p.reached)
		}
	})
	return p.Changed(), p.gatherResults()
}

// RoundLimit is the most records to give Process at once. All the rows that they change must go in one commit.
func (p *Pipeline) RoundLimit() int {
	const mostChanges = 2_000_000
	if len(p.stages) == 0 || !p.stages[0].spec.Changes {
		return math.MaxInt
	}
	spec := &p.stages[0].spec
	return int(mostChanges / (spec.Size/spec.Slide + 1))
}

// Changed reports whether Flush has anything to give.
func (p *Pipeline) Changed() bool {
	return len(p.stages) > 0 && slices.ContainsFunc(p.stages[len(p.stages)-1].changers, window.Changer.Changed)
}
