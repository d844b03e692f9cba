package pipeline

import (
	"encoding/binary"
	"math"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// port prepares rows for one input of a step.
type port struct {
	selection
	step                       *step
	pipeline                   *Pipeline
	keys, args, carried, order projection
	// placer is set if rows are put in time windows here. shift renumbers those of the shorter side of a join.
	placer *window.Placer
	shift  int64
	// finder is set if rows stay in their windows, but a batch can hold several of those.
	finder *window.Placer
	// strict means that a row is late if its own time is behind the watermark.
	strict bool

	input window.Input
	batch *batch
	// rows have passed so far, and placed is room for fewer.
	rows, placed []int32
	key          []byte
	now          []int64
}

func (p *Pipeline) newPort(at side) *port {
	in, s := at.input(), p.stepOf(at.node)
	port := &port{
		selection: p.newSelection(in.Filter), step: s, pipeline: p,
		keys: newProjection(in.Keys), args: project(in.Args), carried: project(in.Carried), order: project(in.Order),
	}
	port.input.Side = at.index
	switch w := in.Window; {
	case w == nil || w.Gap > 0 || w.Rows:
		port.strict = s.timed != nil && at.node.Op != sql.Ranking
	default:
		if port.shift = (s.spec.Size - w.Size) / w.Slide; !w.Inherited {
			port.placer = new(window.NewPlacer(specOf(w)))
		} else if in.From.MixesWindows() {
			port.finder = new(window.NewPlacer(specOf(w)))
		}
	}
	return port
}

// verdict is what has become of a record's rows.
type verdict uint8

const (
	// passed means that one got past the filters, and was not late.
	passed verdict = 1 << iota
	missedAll
	missedSome
	// overtaken means that one was late only by its shard's watermark.
	overtaken
)

// take filters a batch, gives its rows their windows, and computes what the step needs of them.
// w is nil for the rows of a step.
func (p *port) take(b *batch, w *worker, failed *failures) {
	p.batch, p.rows = b, p.begin(b.columns, b.n, b.rows, nil)
	p.input.Times = b.times
	switch {
	case p.placer != nil:
		p.place(w)
	case p.strict && w != nil:
		p.dropLate(w)
	default:
		if p.step.windows != nil || p.step.timed != nil && !p.strict {
			k := b.window - p.shift
			p.input.Windows = repeated(p.input.Windows, window.Range{First: k, Last: k}, b.n)
			for i := 0; p.finder != nil && i < len(p.rows); i++ {
				k = p.finder.Closed(b.times[p.rows[i]]) + 1 - p.shift // a row's time is just before its window's end
				p.input.Windows[p.rows[i]] = window.Range{First: k, Last: k}
			}
		}
		if w != nil {
			w.judgeAll(b, p.rows, passed)
		}
		if p.step.totals != nil && p.step.totals[0].TTL > 0 {
			p.stamp(w)
		}
	}
	p.keys.eval(&p.frame, p.rows)
	p.order.eval(&p.frame, p.rows)
	p.input.Args, p.input.Carried = p.args.eval(&p.frame, p.rows), p.carried.eval(&p.frame, p.rows)
	p.rows = p.survivors(p.rows)
	failed.blame(b, &p.failed)
}

// deal routes the rows to their shards, less those of an origin that has failed.
func (p *port) deal(failed *failures, shards int) {
	if p.rows = failed.spare(p.batch, p.rows, &p.placed); p.step.table == nil {
		p.setOrder()
		p.input.Route(p.keys.columns, p.rows, p.batch.n, shards)
	}
}

// setOrder gives two numbers that sort as the rows' order does, as far as they can.
func (p *port) setOrder() {
	columns, order := p.order.columns, &p.input.Order
	if len(columns) == 0 {
		return
	}
	order[0], order[1] = value.Resize(order[0], p.batch.n), value.Resize(order[1], p.batch.n)
	first, last := columns[0], columns[len(columns)-1]
	whole := len(columns) <= 2 && first.Type == value.Bigint && last.Type == value.Bigint
	for _, row := range p.rows {
		if whole {
			order[0][row], order[1][row] = intOrLast(first, row), 0
			if len(columns) == 2 {
				order[1][row] = intOrLast(last, row)
			}
			continue
		}
		p.key = append(value.AppendKey(p.key[:0], columns, int(row)), make([]byte, 16)...)
		order[0][row], order[1][row] = int64(binary.BigEndian.Uint64(p.key)^1<<63), int64(binary.BigEndian.Uint64(p.key[8:])^1<<63)
	}
}

func intOrLast(c *value.Column, row int32) int64 {
	if c.Null[row] {
		return math.MaxInt64
	}
	return c.Ints[row]
}

func (p *port) dropLate(w *worker) {
	b, kept := p.batch, p.placed[:0]
	for row := range p.failed.rowsOnly { // being late comes before failing
		if origin := b.origin(row); b.times[row] < w.watermark(origin) {
			w.verdicts[origin] |= missedAll
		}
	}
	for _, row := range p.rows {
		if origin := b.origin(row); b.times[row] < w.watermark(origin) {
			w.verdicts[origin] |= missedAll
		} else {
			w.verdicts[origin] |= passed
			kept = append(kept, row)
		}
	}
	p.rows, p.placed = kept, kept
}

// place gives each row its open windows, and keeps those that have some.
func (p *port) place(w *worker) {
	b, placer, in := p.batch, p.placer, &p.input
	for row := range p.failed.rowsOnly { // being late comes before failing
		if r := placer.Holding(b.times[row]); w != nil && !r.Empty() && r.Last <= placer.Closed(w.watermark(b.origin(row))) {
			w.verdicts[b.origin(row)] |= missedAll
		}
	}
	windows, kept := value.Resize(in.Windows, b.n), p.placed[:0]
	placer.Place(windows, b.times, p.rows)
	if placer.Fill > 0 {
		in.Reach = value.Resize(in.Reach, b.n)
		for _, row := range p.rows {
			in.Reach[row] = placer.Reach(b.times[row])
		}
	}
	for _, row := range p.rows {
		r, origin, watermark, fate := &windows[row], b.origin(row), window.Unknown, passed
		if w != nil {
			watermark = w.watermark(origin)
		}
		keep := true
		if r.Empty() { // between windows, where SLIDE is longer than WINDOW
			r.First = max(r.First, placer.Closed(watermark)+1)
			keep = placer.Fill > 0 && in.Reach[row] >= r.First
		} else if watermark > b.times[row] { // or none of its windows can have closed
			if open := placer.Closed(watermark) + 1; open > r.Last {
				keep, fate = false, missedAll
			} else if open > r.First {
				r.First, fate = open, passed|missedSome
			}
		}
		if w != nil {
			w.verdicts[origin] |= fate
		}
		if keep {
			r.First, r.Last, kept = r.First-p.shift, r.Last-p.shift, append(kept, row)
		}
	}
	in.Windows, p.rows, p.placed = windows, kept, kept
}

// stamp gives rows their times for state_ttl. Now is the watermark as each record leaves it, and so a
// partition that happens to be read ahead of the others cannot make a key look old.
func (p *port) stamp(w *worker) {
	b := p.batch
	if p.input.Now = b.times; w == nil {
		return
	}
	c := w.clock
	p.now = value.Resize(p.now, b.n)
	for _, row := range p.rows {
		if p.now[row] = c.Watermark; w.others != window.Unknown {
			own := max(w.base, w.before[b.origin(row)], min(b.times[row], w.most))
			p.now[row] = max(c.Watermark, min(own, w.others)-max(c.Timing.Lateness, 0))
		}
	}
	p.input.Now = p.now
}

func repeated[T any](into []T, v T, n int) []T {
	into = value.Resize(into, n)
	for i := range into {
		into[i] = v
	}
	return into
}
