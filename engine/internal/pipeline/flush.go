package pipeline

import (
	"math"
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/window"
)

// Totals reports whether the query's result is a running total.
func (p *Pipeline) Totals() bool {
	return p.final != nil && p.final.totals != nil
}

// Flush gives the current row of groups that have changed, and reports whether it has more to give.
// One record can change many windows, so those come a bounded part at a time. Until it has no more,
// the pipeline must be given no other work, except that running totals can be relieved.
func (p *Pipeline) Flush() (more bool, err error) {
	s := p.final
	if s == nil || s.changers == nil {
		return false, nil
	}
	// Printed totals are sorted, which needs them all at once. Memory comes first.
	most := p.piece()
	if p.Printed && s.totals != nil {
		most = p.sortedPiece(s)
	}
	p.each(p.Shards, p.lastStep, func(shard int) {
		outlet, changer := s.outlets[shard], s.changers[shard]
		outlet.results.reset()
		for given := 0; given < most; {
			rows := changer.Changes(p.piece())
			if rows == nil {
				break
			}
			p.carry(s, outlet, rows, changer)
			given += rows.Len
		}
		if s.totals != nil && !changer.Changed() {
			s.totals[shard].Expire(s.reached)
		}
	})
	return p.Changed(), p.gatherResults(s)
}

// FinishTotal gives the one row of a printed total with no GROUP BY that has had no rows, as SQL does of an empty table.
func (p *Pipeline) FinishTotal() error {
	s := p.final
	if !p.Printed || !p.Totals() || len(s.node.Aggregation.Keys) > 0 || len(s.node.Aggregation.Calls) == 0 || p.Counts.Rows > 0 || s.partials() > 0 {
		return nil
	}
	set, rows := aggregator.NewSet(s.node.Aggregation.Calls), window.Rows{Columns: make([]value.Column, len(s.node.Own)), Len: 1}
	set.Number(1)
	rows.Failures = set.LowerCells([]int32{0}, rows.Columns, nil)
	for _, outlet := range s.outlets {
		outlet.results.reset()
	}
	p.carry(s, s.outlets[0], &rows, nil)
	return p.gatherResults(s)
}

// RoundLimit is the most records to give Process at once. All the rows that they change must go in one commit.
func (p *Pipeline) RoundLimit() int {
	const mostChanges = 2_000_000
	if p.final == nil || !p.final.spec.Changes {
		return math.MaxInt
	}
	spec := &p.final.spec
	return int(mostChanges / (spec.Size/spec.Slide + 1))
}

// PendingChanges counts the rows of open windows that Flush has to give.
func (p *Pipeline) PendingChanges() (rows int) {
	if p.final != nil {
		for _, w := range p.final.windows {
			rows += w.Pending()
		}
	}
	return rows
}

// Changed reports whether Flush has anything to give.
func (p *Pipeline) Changed() bool {
	return p.final != nil && slices.ContainsFunc(p.final.changers, window.Changer.Changed)
}
