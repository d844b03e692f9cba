package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/window"
)

// Piece is a run of one partition's records.
type Piece struct {
	Records record.Source
	// Source is its place among the query's.
	Source, Partition int
	Size              int // about how many records
	// Foreign means that its records are counted elsewhere, or have been. Takers are, under broadcast, the shards that are to have its rows.
	Foreign bool
	Takers  []bool
	// Least is set by Process: the least event time, or window.Finished if it has none.
	Least int64
	// Passed is set by Process: how many of its records were outside the Clock's Span.
	Passed int
}

// Span is the event times from From, and before Until.
type Span struct{ From, Until int64 }

// Clock is what one source's records are judged against.
type Clock struct {
	Now       int64
	Watermark int64 // the query's
	// Floors, unless it is nil, has for each partition a watermark that has been promised of it, beside the query's.
	Floors []int64
	Timing window.Timing
	// Partitions have their greatest event times moved by Process.
	Partitions []window.Partition
	// Chained means that the watermark comes from the queries that write the input.
	Chained bool
	// Arrival lets a record with no other time have the clock's.
	Arrival bool
	// StandIn means that the records come from no topic, and are JSON whatever the stream's format.
	StandIn bool
	// Span, unless it is nil, filters out the records of other times, which come from elsewhere. They move nothing.
	Span *Span
}

// Stop is the error for a record or row that on_error = 'fail' stops at.
type Stop struct {
	Letter DeadLetter
	// Piece is the one that holds the record, and of which only what came before it was taken.
	// It is -1 for a result row, and then the pipeline's state must not be saved.
	Piece int
}

func (s *Stop) Error() string {
	return fmt.Sprintf("stopped at %s, as on_error = 'fail' asks: %s: %s", s.Letter.Place(), s.Letter.Reason, s.Letter.Detail)
}

// Process takes pieces, each partition's in order, with a clock for each source.
// After a *Stop it has taken everything before that record, and nothing else.
// After an *Outage or an *Unresolved it has taken nothing, and can be given the same pieces again.
func (p *Pipeline) Process(pieces []Piece, clocks []Clock) error {
	workers, size := p.hire(pieces, clocks)
	p.each(len(workers), size, func(i int) {
		w := workers[i]
		w.list.Reset()
		if w.err = w.piece.Records.Unpack(&w.list); w.err == nil {
			w.decode()
		}
	})
	if err := p.unresolved(workers); err != nil {
		return err
	}
	for i, w := range workers {
		if w.err != nil {
			retreat(workers[:i])
			return fmt.Errorf("topic %s, partition %d, %w", w.source.Options.Topic, w.piece.Partition, w.err)
		}
		if w.others = window.Unknown; p.query.Settings.StateTTL > 0 && len(clocks) == 1 && p.sharing == nil {
			w.others = w.othersReached()
		}
		if w.floor = w.clock.Watermark; w.piece.Takers != nil {
			w.floor = window.Unknown
		} else if w.clock.Floors != nil {
			w.floor = max(w.floor, w.clock.Floors[w.piece.Partition])
		}
		greatest := &w.clock.Partitions[w.piece.Partition].Greatest
		w.base, *greatest = *greatest, max(*greatest, w.most)
	}
	p.each(len(workers), size, func(i int) { workers[i].admit(p) })

	hired := workers
	workers, stop := p.stopAtFirstReject(workers)
	if fault := p.fault.Swap(nil); fault != nil {
		retreat(hired)
		return *fault
	}
	if len(p.steps) > 0 {
		p.each(p.Shards, size, func(shard int) {
			for _, w := range workers {
				for _, f := range w.flows {
					f.port.expect(shard)
				}
			}
			for _, w := range workers {
				for _, f := range w.flows {
					f.port.add(shard)
				}
			}
		})
	}
	for _, w := range workers {
		p.gather(w)
	}
	return stop
}

// add gives a shard its rows. The port may be nil.
func (p *port) add(shard int) {
	if p == nil || p.step.table != nil || len(p.input.ByShard[shard]) == 0 {
		return
	}
	if sharing := p.pipeline.sharing; sharing != nil && !sharing.owned[shard] {
		sharing.posts[shard].send(p, p.input.ByShard[shard])
	} else {
		p.step.operators[shard].Add(&p.input, p.input.ByShard[shard])
	}
}

// hire gives each piece a worker for its source.
func (p *Pipeline) hire(pieces []Piece, clocks []Clock) (workers []*worker, size int) {
	workers = p.hired[:0]
	clear(p.busy)
	for i := range pieces {
		source := pieces[i].Source
		if p.busy[source] == len(p.workers[source]) {
			p.workers[source] = append(p.workers[source], p.newWorker(source))
		}
		w := p.workers[source][p.busy[source]]
		w.piece, w.clock, p.now = &pieces[i], &clocks[source], clocks[source].Now
		workers, size, p.busy[source] = append(workers, w), size+pieces[i].Size, p.busy[source]+1
	}
	p.hired = workers
	return workers, size
}

// othersReached is the least of the greatest event times of the other partitions that hold the query back.
func (w *worker) othersReached() int64 {
	if w.clock.Chained {
		return window.Unknown
	}
	least := window.Finished
	for i, p := range w.clock.Partitions {
		if i != w.piece.Partition && !p.Idle && !p.Finished {
			least = min(least, p.Greatest)
		}
	}
	return least
}

// admit takes a decoded piece along each of its flows, to be routed or encoded. A record is one
// whole: if any of its rows fails, none is used, so that its dead letter can be sent again.
func (w *worker) admit(p *Pipeline) {
	n := len(w.list.Records)
	w.failed.reset(n)
	w.verdicts = value.Resize(w.verdicts, n)
	clear(w.verdicts)
	if w.results != nil {
		w.results.reset()
	}
	w.batch = batch{columns: w.columns, n: n, rows: w.rows, times: w.times}
	for _, f := range w.flows {
		if b := f.pass(&w.batch, &w.failed); f.port != nil {
			f.port.take(b, w, &w.failed)
		} else {
			f.results.take(b, w, &w.failed, nil)
		}
	}
	w.requireKeys()
	for _, f := range w.flows {
		if f.port != nil {
			f.port.deal(&w.failed, p.Shards)
		}
	}
	if w.results != nil {
		w.results.settle(&w.failed, len(w.flows) > 1)
	}
	if w.judge(); w.piece.Foreign {
		w.disown()
	}
	if w.piece.Takers != nil {
		w.keepOwn(p.sharing.closed)
	}
	slices.SortFunc(w.rejects, func(a, b reject) int { return cmp.Compare(a.row, b.row) })
}

func (w *worker) judgeAll(b *batch, rows []int32, v verdict) {
	for _, row := range rows {
		w.verdicts[b.origin(row)] |= v
	}
}

// judge counts each record that was decoded, or rejects it.
func (w *worker) judge() {
	for _, row := range w.rows {
		switch v := w.verdicts[row]; {
		case v == passed && w.failed.count == 0:
		case v&(passed|missedAll) == missedAll:
			w.rejectLate(row)
		case w.failed.has(row):
			w.reject(int(row), Error, w.failed.byRow[row].Error())
		case v == 0:
			w.counts.Filtered++
		case v != passed:
			w.counts.PartlyLate++
		}
	}
}

// watermark is the one that a record is judged by: its partition's, just before it.
func (w *worker) watermark(row int32) int64 {
	c := w.clock
	if c.Chained {
		return max(w.before[row], w.floor)
	}
	return max(c.Timing.Own(max(w.before[row], w.base)), w.floor)
}

func (w *worker) rejectLate(row int32) {
	watermark, result := "the input had ended", "its windows had closed"
	if t := w.watermark(row); t != window.Finished {
		watermark = "the watermark was " + value.FormatTime(t)
	}
	if slices.ContainsFunc(w.flows, func(f *flow) bool { return f.port != nil && f.port.strict }) {
		result = "later rows may have been given already"
	}
	w.reject(int(row), Late, fmt.Sprintf("its time is %s, and %s, so %s", value.FormatTime(w.times[row]), watermark, result))
}

// stopAtFirstReject cuts the work short under on_error = 'fail'.
func (p *Pipeline) stopAtFirstReject(workers []*worker) ([]*worker, error) {
	i := slices.IndexFunc(workers, func(w *worker) bool { return len(w.rejects) > 0 })
	if i < 0 || !p.query.Settings.FailOnError {
		return workers, nil
	}
	retreat(workers[i:])
	w := workers[i]
	stop := &Stop{Letter: w.letter(w.rejects[0]), Piece: i}
	w.list.Records = w.list.Records[:w.rejects[0].row]
	w.decode()
	w.admit(p)
	w.clock.Partitions[w.piece.Partition].Greatest = max(w.base, w.most)
	return workers[:i+1], stop
}

// gather passes on a piece's rows and dead letters, and counts its records.
func (p *Pipeline) gather(w *worker) {
	total, n := &p.Counts, w.counts
	for _, r := range w.rejects {
		letter := w.letter(r)
		p.Sink.DeadLetter(&letter)
		switch r.reason {
		case Late:
			total.Late++
		case Malformed:
			total.Malformed++
		case Future:
			total.Future++
		case Error:
			total.Error++
		}
	}
	total.Read += n.Read
	total.Tombstone += n.Tombstone
	total.Filtered += n.Filtered
	total.PartlyLate += n.PartlyLate
	total.Used += n.Read - n.Tombstone - n.Filtered - int64(len(w.rejects))
	if w.results != nil {
		for i := range w.results.rows {
			p.emit(w.results, i)
		}
	}
	if w.piece.Least, w.piece.Passed = w.least, w.passed; w.fillTables() {
		p.Seen.add(Observations{SmallColumn: w.seen.SmallColumn})
		return
	}
	p.Newest = max(p.Newest, w.newest)
	p.Seen.add(w.seen)
}
