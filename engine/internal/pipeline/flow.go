package pipeline

import (
	"slices"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// batch is some rows on their way from a scan or a step.
type batch struct {
	columns []*value.Column
	n       int
	// rows are those of the n that are still in play, in order.
	rows  []int32
	times []int64
	// window is the one that the rows are in, if they have come out of one.
	window int64
	// origins says which of the flow's first rows each comes from. It is nil while each is its own.
	origins []int32
}

func (b *batch) origin(row int32) int32 {
	if b.origins == nil {
		return row
	}
	return b.origins[row]
}

// route is the way that the rows of a scan or a step take: through operations that keep nothing of
// them, to an input of a step, or with none, to the result.
type route struct {
	stages []side
	end    side
}

// side is one input of an operation.
type side struct {
	node  *sql.Node
	index int
}

func (s side) input() *sql.Input { return s.node.Inputs[s.index] }

// trace finds the routes of all that feeds an input. It returns the steps among them.
func (p *Pipeline) trace(from *sql.Node, r route) (feeders []*step) {
	if from.Op == sql.Scan {
		source := slices.Index(p.query.Sources, from.Source)
		p.routes[source] = append(p.routes[source], r)
		return nil
	}
	own := p.stepOf(from)
	for i, in := range from.Inputs {
		switch at := (side{from, i}); {
		case i == 1 && from.Database() != nil:
		case own == nil || own.table != nil && i == 0:
			feeders = append(feeders, p.trace(in.From, route{slices.Insert(slices.Clone(r.stages), 0, at), r.end})...)
		default:
			own.feeders = append(own.feeders, p.trace(in.From, route{end: at})...)
		}
	}
	if own == nil || own.table != nil {
		return feeders
	}
	for shard := range p.Shards {
		f := p.newFlow(r, nil)
		for _, s := range f.stages {
			s.afterStep = true
		}
		if own.outlets = append(own.outlets, f); f.port != nil {
			break
		}
		if len(from.Inputs[0].Keys) > 0 {
			f.results.shard = shard
		}
	}
	return []*step{own}
}

func (p *Pipeline) stepOf(n *sql.Node) *step {
	if i := slices.Index(p.query.Stateful, n); i >= 0 {
		return p.steps[i]
	}
	return nil
}

// flow is a route, with the working space to take one batch along it.
type flow struct {
	stages []*stage
	// It ends in one of these.
	port    *port
	results *results

	// For the rows of a step: their columns and times, and those that have failed.
	first      batch
	all, sound []int32
	times      []int64
	failed     failures
	letters    []DeadLetter
	// taken counts them until they are gathered, with any that a filter drops.
	taken int
}

// newFlow makes a flow, with results of its own unless some are given.
func (p *Pipeline) newFlow(r route, shared *results) *flow {
	f := new(flow)
	for _, at := range r.stages {
		f.stages = append(f.stages, p.newStage(at))
	}
	if r.end.node != nil {
		f.port = p.newPort(r.end)
	} else if f.results = shared; shared == nil {
		f.results = p.newResults()
	}
	return f
}

// pass takes a batch through the stages. A row that fails is noted by its origin.
func (f *flow) pass(b *batch, failed *failures) *batch {
	for _, s := range f.stages {
		b = s.pass(b, failed)
	}
	return b
}

// blame notes the failures of a batch's rows by their origins.
func (f *failures) blame(b *batch, rows *failures) {
	for row, err := range rows.each {
		f.add(b.origin(row), err)
	}
}

// spare returns the rows whose origins have not failed. It may overwrite into.
func (f *failures) spare(b *batch, rows []int32, into *[]int32) []int32 {
	if f.count == 0 {
		return rows
	}
	kept := (*into)[:0]
	for _, row := range rows {
		if !f.has(b.origin(row)) {
			kept = append(kept, row)
		}
	}
	*into = kept
	return kept
}
