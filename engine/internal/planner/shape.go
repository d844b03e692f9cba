package planner

import (
	"cmp"
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/sql"
)

type kind uint8

const (
	stateless kind = iota
	windows
	totals
	// rows is any operation that holds rows back: a join of streams, a session, a ranking or a function of earlier rows.
	rows
)

// Shape is what the model takes from a query. Its first operation by key stands for all its work,
// since later ones mostly get far fewer rows. Times are in seconds.
type Shape struct {
	kind kind
	// size is how long a record stays in the state, and slide how often a window closes.
	size, slide float64
	changes     bool
	// keepsValues means that a partial result grows with its records, so that combining them saves little.
	combines, keepsValues bool
	// keyless means that all rows have one key.
	keyless bool
	// asksDatabase means that under broadcast every server would ask it for every key.
	asksDatabase bool
	// steps is how many operations by key a row passes through in turn.
	steps  int
	shards int
	// floor and ceiling bound the length of a batch.
	floor, ceiling float64
}

func seconds(millis int64) float64 { return float64(millis) / 1000 }

// ShapeOf describes a query whose state has so many shards.
func ShapeOf(q *sql.Query, shards int) Shape {
	s := Shape{steps: depth(q.From), shards: shards, floor: seconds(q.Settings.AutoDelayFloor), ceiling: seconds(q.Settings.AutoDelayCeiling)}
	if s.asksDatabase = len(q.Databases) > 0; q.Settings.MaxDelay != sql.Auto {
		s.floor = seconds(max(q.Settings.MaxDelay, 1))
		s.ceiling = s.floor
	}
	i := slices.IndexFunc(q.Stateful, keyed)
	if i < 0 {
		return s
	}
	n := q.Stateful[i]
	w := cmp.Or(n.Window, n.Inputs[0].Window)
	s.kind, s.keyless, s.combines = rows, len(n.Inputs[0].Keys) == 0, pipeline.Combines(q, n)
	timed := w != nil && w.Gap == 0 && !w.Rows
	switch {
	case timed && w.Months:
		const month = 30 * 24 * 3600
		s.size, s.slide = float64(w.Size)*month, float64(w.Slide)*month
	case timed:
		s.size, s.slide = seconds(w.Size), seconds(w.Slide)
	case n.Op == sql.IntervalJoin:
		s.size = seconds(n.High) - seconds(n.Low)
	}
	if n.Op == sql.Aggregate && (timed || w == nil) {
		if s.kind, s.keepsValues = totals, slices.ContainsFunc(n.Aggregation.Calls, keepsValues); timed {
			s.kind, s.changes = windows, w.Changes
		}
	}
	return s
}

func keyed(n *sql.Node) bool { return n.Op > sql.Lookup }

func depth(n *sql.Node) (steps int) {
	for _, in := range n.Inputs {
		steps = max(steps, depth(in.From))
	}
	if keyed(n) {
		steps++
	}
	return steps
}

func keepsValues(c aggregator.Call) bool {
	return slices.Contains([]aggregator.Func{aggregator.CountDistinct, aggregator.SumDistinct, aggregator.AvgDistinct, aggregator.Percentile, aggregator.ArrayAgg, aggregator.ArrayAggDistinct}, c.Func)
}

func (s Shape) stateful() bool { return s.kind != stateless }

// HasKeys reports whether the number of keys matters to the query.
func (s Shape) HasKeys() bool { return s.stateful() && !s.keyless }

// Shards is the most servers that can share the query.
func (s Shape) Shards() int { return s.shards }
