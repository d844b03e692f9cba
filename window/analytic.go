package window

import (
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
)

// Analytics is one shard of an operator that gives each row with functions of the rows before it.
//
// Bounded RANGE frames have a book of keys of their own, which forgets a key once they have all
// emptied. So the TTL never cuts one short.
type Analytics struct {
	sequencer
	config AnalyticConfig
	types  []value.Type // of the functions
	// counted and ranged are nil if no function needs them.
	counted, ranged *keyBook
	functions       []analyticFunction
	peers           []analyticFrame // the RANGE frames

	piece analyticPiece
	kept  []int32
}

var _ Spiller = (*Analytics)(nil)

// analyticPiece is some rows, in order.
type analyticPiece struct {
	args            []*value.Column
	times           []int64
	counted, ranged []int32 // their keys in each book
	numbers         []int64 // their ROW_NUMBERs
	all             []int32 // 0, 1, 2 and so on
	// gathered means that the RANGE frames have the rows already.
	gathered bool
}

// analyticFunction fills some columns of the result for a piece.
type analyticFunction interface{ apply(p *analyticPiece) }

// analyticFrame can also take rows, all of one time, ahead of apply.
type analyticFrame interface {
	analyticFunction
	gather(p *analyticPiece)
}

// NewAnalytic returns an empty shard.
func NewAnalytic(c AnalyticConfig) *Analytics {
	if len(c.Functions) != 1 || c.Functions[0].Kind != Numbering || c.Functions[0].Ranker != RowNumber {
		c.Limit = -1
	}
	a := &Analytics{config: c}
	for _, f := range c.Functions {
		t := value.Bigint
		switch f.Kind {
		case Lag:
			t = c.Args[f.Arg]
		case Trailing:
			t = f.Call.Result()
		}
		a.types = append(a.types, t)
	}
	a.start(&c.Config, len(c.Functions)+len(c.Carried), a.buildFunctions)
	a.piece.args = a.args
	a.startRows(a.queue, nil) // a pause has no rows, but needs their types
	return a
}

func (f *Analytic) boundedByTime() bool { return f.Kind == Trailing && f.ByTime && f.Back >= 0 }

// sharesFrame reports whether two aggregates can be in one set.
func (f *Analytic) sharesFrame(o *Analytic) bool {
	return o.Kind == Trailing && f.ByTime == o.ByTime && max(f.Back, -1) == max(o.Back, -1) &&
		(f.Back >= 0 || needsIndex(f.Call) == needsIndex(o.Call))
}

func (a *Analytics) buildFunctions() {
	c := &a.config
	a.newQueue(c.Args, c.Carried)
	a.counted, a.ranged, a.functions, a.peers = nil, nil, nil, nil
	longest := int64(-1)
	for _, f := range c.Functions {
		if f.boundedByTime() {
			longest = max(longest, f.Back)
		} else if a.counted == nil {
			a.counted = a.newBook(c.Salt, lifeOf(c.TTL), true)
		}
	}
	if longest >= 0 {
		a.ranged = a.newBook(c.Salt, longest, false)
	}
	for i, f := range c.Functions {
		switch {
		case f.Kind == Lag:
			t := a.newTrail(a.counted, trailOfValues, newFrameAnswers(nil, &a.rows, nil))
			t.valueType = a.types[i]
			a.functions = append(a.functions, &lagFunction{trail: t, Analytic: f, column: &a.rows.Columns[i]})
		case f.Kind == Numbering:
			a.functions = append(a.functions, newNumbering(a.counted, f.Ranker, &a.rows.Columns[i]))
		case !slices.ContainsFunc(c.Functions[:i], func(o Analytic) bool { return f.sharesFrame(&o) }):
			frame := a.newFrame(&f)
			if a.functions = append(a.functions, frame); f.ByTime {
				a.peers, a.queue.gathers = append(a.peers, frame), true
			}
		}
	}
}

// newFrame makes the frame of an aggregate and of all that share it.
func (a *Analytics) newFrame(f *Analytic) analyticFrame {
	var calls []aggregator.Call
	var columns []int
	for i, o := range a.config.Functions {
		if f.sharesFrame(&o) {
			calls, columns = append(calls, o.Call), append(columns, i)
		}
	}
	answers, back := newFrameAnswers(calls, &a.rows, columns), min(f.Back, shelfFarthest)
	switch {
	case f.Back < 0:
		return newUnboundedFrame(a.counted, answers, f.ByTime, needsIndex(f.Call))
	case f.ByTime:
		return &boundedFrame{trail: a.newTrail(a.ranged, trailOfTimes, answers), back: back}
	}
	return &boundedFrame{trail: a.newTrail(a.counted, trailOfRows, answers), back: back}
}

// Add implements Operator.
func (a *Analytics) Add(in *Input, rows []int32) {
	if a.settle(); a.config.Limit == 0 {
		return
	}
	if a.config.Limit > 0 {
		a.kept = a.kept[:0]
		for _, row := range rows {
			route := &in.routes[row]
			key := a.counted.find(in.keys[route.key.Start:route.key.End], route.hash)
			// A row that finds its key alive keeps it so for every row between, whenever that comes.
			if key == noItem || a.counted.over(key, in.Times[row]) || a.unstamped(key) || !a.duplicate(key, in.Times[row]) {
				a.kept = append(a.kept, row)
			} else {
				a.counted.cold.heat.touch(a.counted.short(route.hash))
			}
		}
		rows = a.kept
	}
	a.queue.push(in, rows)
	a.added()
}

// unstamped reports whether a key was stored before the TTL was set, and its time has yet to start.
func (a *Analytics) unstamped(key int32) bool {
	return a.config.TTL > 0 && a.counted.keys[key].stamp == Unknown
}

// duplicate reports whether a key has had all the rows that Limit allows. If so, the row only touches it.
func (a *Analytics) duplicate(key int32, time int64) bool {
	if a.config.Limit < 0 || a.counted.keys[key].count < a.config.Limit {
		return false
	}
	if k := &a.counted.keys[key]; a.config.TTL > 0 {
		a.counted.touch(key, time)
	} else if k.stamp != Unknown { // it was stored with a TTL, and will not be kept up
		k.stamp = Unknown
		a.counted.change(key)
	}
	return true
}

// Release implements Timed.
func (a *Analytics) Release(watermark int64, piece int) *Rows {
	return a.release(watermark, piece, a.step)
}

// step gives the next piece. A RANGE frame needs all the rows of a time before it can answer for one,
// so a piece has only whole times. The rows of a time that is too large for that go through the queue twice.
func (a *Analytics) step(watermark int64, piece int) {
	a.take(watermark, piece)
	q, p := a.queue, &a.piece
	last := q.rows[a.taken[len(a.taken)-1]]
	if p.gathered = last.gathered != 0; q.gathers && !p.gathered && last.time == q.oldest() {
		whole := slices.IndexFunc(a.taken, func(id int32) bool { return q.rows[id].time == last.time })
		if whole == 0 {
			a.gather()
			return
		}
		q.link(a.taken[whole:])
		a.taken = a.taken[:whole]
	}
	a.identify(a.taken, true)
	for _, f := range a.functions {
		f.apply(p)
	}
}

// gather gives the rows that were taken to the RANGE frames, and puts them back.
func (a *Analytics) gather() {
	a.identify(a.taken, false)
	for _, f := range a.peers {
		f.gather(&a.piece)
	}
	for _, id := range a.taken {
		a.queue.rows[id].gathered = 1
		a.queue.change(id)
	}
	a.queue.link(a.taken)
	a.taken, a.rows.Len = a.taken[:0], 0
}

// identify makes a piece of queued rows. If they are being given, it numbers them and drops duplicates.
func (a *Analytics) identify(ids []int32, giving bool) {
	p := &a.piece
	a.kept, p.times, p.counted, p.ranged, p.numbers = a.kept[:0], p.times[:0], p.counted[:0], p.ranged[:0], p.numbers[:0]
	for _, id := range ids {
		r := &a.queue.rows[id]
		encoded, _ := a.queue.split(id)
		if b := a.counted; b != nil {
			key := b.of(encoded, r.hash, r.time)
			if a.duplicate(key, r.time) {
				continue
			}
			k := &b.keys[key]
			if b.touch(key, r.time); giving {
				k.count++
			}
			if a.config.Limit >= 0 && a.config.TTL == 0 {
				k.stamp = Unknown // duplicates will not keep it up
			}
			p.counted, p.numbers = append(p.counted, key), append(p.numbers, k.count)
		}
		if b := a.ranged; b != nil {
			key := b.of(encoded, r.hash, r.time)
			b.touch(key, r.time)
			p.ranged = append(p.ranged, key)
		}
		a.kept, p.times = append(a.kept, id), append(p.times, r.time)
	}
	for len(p.all) < len(a.kept) {
		p.all = append(p.all, int32(len(p.all)))
	}
	a.startRows(a.queue, a.kept)
}

// startRows makes results of a queue's rows, with their functions yet to be filled in.
func (a *Analytics) startRows(q *rowQueue, ids []int32) {
	startSequenced(&a.rows, a.types, len(ids))
	for row, id := range ids {
		a.rows.Times[row] = q.rows[id].time
	}
	q.read(ids, a.args, a.rows.Columns[len(a.types):])
}

// Peek implements Timed. It shows the rows that wait for the watermark.
func (a *Analytics) Peek(keys KeyFilter, limit int, visit func(*Rows)) {
	a.settle()
	shown, size := newRowQueue(a.config.Args, a.config.Carried), 0
	a.peekQueue(keys, func(r queuedRow, data []byte) bool {
		if shown.size() < limit {
			shown.hold(r, data)
			size += len(data)
		}
		return shown.size() < limit && size < queuePieceBytes
	})
	if shown.size() == 0 {
		return
	}
	a.startRows(shown, shown.adding)
	for i := range a.types {
		setAllNull(&a.rows.Columns[i])
	}
	visit(&a.rows)
}
