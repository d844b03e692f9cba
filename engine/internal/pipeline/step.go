package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/state"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// step is an operation that keeps state.
type step struct {
	node   *sql.Node
	number int
	spec   window.Spec
	config window.Config
	// operators has one for each shard, and one of the next three lists has the same again. A table has none.
	operators []window.Operator
	windows   []*window.Windows
	totals    []*window.Totals
	timed     []window.Timed
	// changers are the same again, if their rows replace one another.
	changers []window.Changer
	table    *window.Lookup
	colds    []*state.Cold // by shard

	// feeders are the steps whose rows it takes.
	feeders []*step
	// onward means that it is another's feeder.
	onward bool
	// wires are how the rows of each input go to other servers, and combines whether they can be combined first.
	wires    []window.Wire
	combines bool
	// outlets take its rows on: one for each shard if they go to the result, and otherwise one.
	outlets []*flow
	// matchers check a join's pairs, by shard.
	matchers []*matcher
	// reached is the watermark of its input, and promise that of its rows.
	reached, promise int64
	// closed is the last time window that may close now.
	closed int64
}

func specOf(w *sql.Window) window.Spec {
	return window.Spec{
		Size: w.Size, Slide: w.Slide, Months: w.Months, Offset: w.Offset, OffsetMonths: w.OffsetMonths, Zone: w.Zone,
		Fill: w.Fill, FillMonths: w.FillMonths, Inherited: w.Inherited, Changes: w.Changes,
	}
}

func typesOf(all []*expr.Expr) (types []value.Type) {
	for _, e := range all {
		types = append(types, e.Type)
	}
	return types
}

func sortKeys(keys []sql.SortKey) (converted []window.SortKey) {
	for _, k := range keys {
		converted = append(converted, window.SortKey(k))
	}
	return converted
}

func (p *Pipeline) newStep(n *sql.Node) *step {
	s, in := &step{node: n, number: len(p.steps), reached: window.Unknown, promise: window.Unknown}, n.Inputs[0]
	colds := p.newColds()
	if n.Op == sql.Lookup {
		s.colds = colds
		versioned := n.Inputs[1].From.Source.Role == sql.Versions
		timed := versioned && n.Inputs[1].From.Source.TimeColumn >= 0
		s.table = window.NewLookup(window.LookupConfig{Colds: s.colds, Columns: typesOf(n.Inputs[1].Carried), Versioned: versioned, Timed: timed})
		return s
	}
	config := window.Config{
		Args: typesOf(in.Args), Carried: typesOf(in.Carried), TTL: p.query.Settings.StateTTL,
		Salt: xxhash.Sum64String(fmt.Sprint(p.query.Sources[0].Options.Topic, "/", len(p.steps))),
	}
	for _, k := range in.Keys {
		config.Keys = append(config.Keys, k.Expr.Type)
	}
	if n.Op == sql.Aggregate {
		config.Calls = n.Aggregation.Calls
	}
	if w := cmp.Or(n.Window, in.Window); w != nil {
		s.spec = specOf(w)
	}
	s.config = config
	for shard, cold := range colds {
		s.set(shard, p.newPart(s, cold))
	}
	for side := range n.Inputs {
		s.wires, s.combines = append(s.wires, p.wireOf(s, side)), Combines(p.query, n)
	}
	return s
}

func (p *Pipeline) newPart(s *step, cold *state.Cold) part {
	config, made := s.config, part{cold: cold}
	config.Cold = cold
	switch n, w := s.node, s.node.Inputs[0].Window; {
	case n.Op == sql.Aggregate && w == nil:
		made.operator = window.NewTotals(config)
	case n.Op == sql.Aggregate && w.Gap == 0 && !w.Rows:
		made.operator = window.NewWindows(config, s.spec)
	default:
		if n.Op >= sql.WindowJoin && n.Condition != nil {
			made.matcher = &matcher{selection: p.newSelection(n.Condition), query: p.query, node: n}
		}
		made.operator = newTimed(s, config, made.matcher)
	}
	return made
}

func newTimed(s *step, config window.Config, m *matcher) window.Timed {
	n, w := s.node, s.node.Inputs[0].Window
	switch n.Op {
	case sql.Aggregate:
		if w.Rows {
			return window.NewRowWindows(config, w.Size, w.Slide)
		}
		return window.NewSessions(config, w.Gap)
	case sql.Ranking:
		ranking := window.RankingConfig{Config: config, Sort: sortKeys(n.Sort), Ties: sortKeys(n.Ties), Limit: n.Limit, LimitBy: window.Ranker(n.LimitBy)}
		if w != nil {
			ranking.Spec = &s.spec
		}
		return window.NewRanking(ranking)
	case sql.Analytic:
		analytic := window.AnalyticConfig{Config: config, Limit: n.Limit}
		for _, f := range n.Functions {
			analytic.Functions = append(analytic.Functions, window.Analytic{
				Kind: window.AnalyticKind(f.Kind), Arg: f.Arg, Default: f.Default, Back: f.Back, ByTime: f.ByTime, Ranker: window.Ranker(f.Ranker), Call: f.Call,
			})
		}
		return window.NewAnalytic(analytic)
	}
	join := window.JoinConfig{Config: config, Sides: [2][]value.Type{config.Carried, typesOf(n.Inputs[1].Carried)}, Outer: n.Outer}
	if m != nil {
		join.Match = m.match
	}
	if n.Op == sql.WindowJoin {
		return window.NewWindowJoin(join, s.spec)
	}
	return window.NewIntervalJoin(join, n.Low, n.High)
}

// matcher applies a join's condition. A pair for which it cannot be computed is a dead letter, and no match.
type matcher struct {
	selection
	query   *sql.Query
	node    *sql.Node
	columns []*value.Column
	all     []int32
	matched []bool
	tried   int // pairs, since the results were last gathered
	letters []DeadLetter
}

func (m *matcher) match(pairs *window.Rows) []bool {
	m.columns, m.matched = pointers(m.columns[:0], pairs.Columns), value.Resize(m.matched, pairs.Len)
	m.tried += pairs.Len
	clear(m.matched)
	for _, row := range m.begin(m.columns, pairs.Len, everyRow(&m.all, pairs.Len), nil) {
		m.matched[row] = true
	}
	m.letters = failedRows(m.letters, m.query, m.node, m.columns, &m.failed)
	return m.matched
}

// nextWindow is the first window that has rows, of a step of time windows.
func (s *step) nextWindow() int64 {
	due := int64(window.Never)
	for _, w := range s.windows {
		due = min(due, w.Due())
	}
	return due
}

// waiting gives the least and the greatest watermark that the step needs to give rows, or Never and Unknown.
func (s *step) waiting() (first, last int64) {
	first, last = window.Never, window.Unknown
	if k := s.nextWindow(); k != window.Never {
		first = s.spec.End(k)
	}
	for _, w := range s.windows {
		last = max(last, w.Awaited())
	}
	for _, t := range s.timed {
		if awaited := t.Awaited(); awaited != window.Unknown && awaited != window.Finished {
			first, last = min(first, t.Due()), max(last, awaited)
		}
	}
	return first, last
}

// hold is at most the event time of any row that is still to come out of what the step holds.
func (s *step) hold(final bool) int64 {
	hold := int64(window.Never)
	if k := s.nextWindow(); k != window.Never {
		hold = s.spec.End(k) - 1
	}
	for _, t := range s.timed {
		hold = min(hold, t.Hold())
	}
	if !final && slices.ContainsFunc(s.totals, (*window.Totals).Changed) {
		hold = window.Finished - 1
	}
	return hold
}

// Watermark is what the query can promise downstream, given its own. It also gives each step its watermarks.
func (p *Pipeline) Watermark(watermark int64) int64 {
	watermark = min(watermark, p.heard(0))
	least := watermark
	for _, s := range p.steps {
		s.reached = watermark
		for _, feeder := range s.feeders {
			s.reached = min(s.reached, feeder.promise, p.heard(feeder.number+1))
		}
		s.promise = min(s.reached, s.hold(s == p.final))
		least = min(least, s.promise)
	}
	return least
}

// Waiting returns the least and the greatest watermark that some rows wait for, or Unknown for both.
func (p *Pipeline) Waiting() (first, last int64) {
	first, last = window.Finished, window.Unknown
	for _, s := range p.steps {
		from, to := s.waiting()
		first, last = min(first, from), max(last, to)
	}
	return min(first, last), last
}

// Awaiting says what waits for the least of those watermarks: the operation, and the time that a person would know it by.
func (p *Pipeline) Awaiting() (*sql.Node, int64) {
	first, _ := p.Waiting()
	for _, s := range p.steps {
		if from, _ := s.waiting(); from == first && s.timed != nil && (s.node.Inputs[0].Window == nil || s.node.Op == sql.Aggregate) {
			return s.node, first - 1 // it needs the watermark to be above its time
		} else if from == first {
			return s.node, first
		}
	}
	return nil, window.Unknown
}

// Timely reports whether any of the query's rows wait for the watermark.
func (p *Pipeline) Timely() bool {
	return slices.ContainsFunc(p.steps, func(s *step) bool { return s.windows != nil || s.timed != nil })
}
