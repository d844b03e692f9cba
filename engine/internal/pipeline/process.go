package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/window"
)

// Piece is a run of one partition's records.
type Piece struct {
	Source    record.Source
	Partition int
	Size      int // about how many records
	// Least is set by Process: the least event time, or window.Finished if it has none.
	Least int64
}

// Clock is what records are judged against.
type Clock struct {
	Now       int64
	Watermark int64 // the query's
	Timing    window.Timing
	// Chained means that the watermark comes from the queries that write the input.
	Chained bool
	// Arrival lets a record with no other time have the clock's.
	Arrival bool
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

// Process takes pieces, each partition's in order, and moves the partitions' greatest event times.
// After a *Stop it has taken everything before that record, and nothing else.
func (p *Pipeline) Process(pieces []Piece, partitions []window.Partition, c Clock) error {
	for len(p.workers) < len(pieces) {
		p.workers = append(p.workers, p.newWorker())
	}
	workers, size := p.workers[:len(pieces)], 0
	for i, w := range workers {
		w.piece, size = &pieces[i], size+pieces[i].Size
	}
	p.each(len(workers), size, func(i int) {
		w := workers[i]
		w.list.Reset()
		if w.err = w.piece.Source.Unpack(&w.list); w.err == nil {
			w.decode(&c)
		}
	})
	for _, w := range workers {
		if w.err != nil {
			return fmt.Errorf("topic %s, partition %d, %w", p.query.Source.Options.Topic, w.piece.Partition, w.err)
		}
		if p.query.Settings.StateTTL > 0 {
			w.others = othersReached(partitions, w.piece.Partition, &c)
		}
		greatest := &partitions[w.piece.Partition].Greatest
		w.base, *greatest = *greatest, max(*greatest, w.most)
	}
	p.each(len(workers), size, func(i int) { workers[i].admit(p, &c) })

	workers, stop := p.stopAtFirstReject(workers, partitions, &c)
	if len(p.stages) > 0 {
		p.each(p.Shards, size, func(shard int) {
			for _, w := range workers {
				if rows := w.intake.input.ByShard[shard]; len(rows) > 0 {
					p.stages[0].operators[shard].Add(&w.intake.input, rows)
				}
			}
		})
	}
	for _, w := range workers {
		p.gather(w, c.Arrival)
	}
	return stop
}

// admit filters a decoded piece, judges lateness, and routes or encodes what is left.
func (w *worker) admit(p *Pipeline, c *Clock) {
	n := len(w.list.Records)
	if w.results != nil {
		w.results.reset()
		rows := w.results.begin(w.columns, n, w.rows, nil)
		w.counts.Filtered = int64(len(w.rows) - len(rows) - w.results.failed.count)
		w.results.forward(w, rows, c)
		w.rejectFailures(&w.results.failed)
	} else {
		rows := w.intake.begin(w.columns, n, w.rows, nil)
		w.counts.Filtered = int64(len(w.rows) - len(rows) - w.intake.failed.count)
		if p.stages[0].windows != nil {
			rows = w.placeInWindows(rows, c)
		} else if p.query.Settings.StateTTL > 0 {
			w.stamp(rows, c)
		}
		w.intake.finish(rows, p.Shards)
		w.rejectFailures(&w.intake.failed)
	}
	slices.SortFunc(w.rejects, func(a, b reject) int { return cmp.Compare(a.row, b.row) })
}

// watermark is the one that a row is judged by: its partition's, just before it.
func (w *worker) watermark(row int32, c *Clock) int64 {
	if c.Chained {
		return max(w.before[row], c.Watermark)
	}
	return max(c.Timing.Own(max(w.before[row], w.base)), c.Watermark)
}

func (w *worker) rejectFailures(f *failures) {
	for row, err := range f.each {
		w.reject(int(row), Error, err.Error())
	}
}

// stopAtFirstReject cuts the work short under on_error = 'fail'.
func (p *Pipeline) stopAtFirstReject(workers []*worker, partitions []window.Partition, c *Clock) ([]*worker, error) {
	i := slices.IndexFunc(workers, func(w *worker) bool { return len(w.rejects) > 0 })
	if i < 0 || !p.query.Settings.FailOnError {
		return workers, nil
	}
	for _, later := range slices.Backward(workers[i:]) {
		partitions[later.piece.Partition].Greatest = later.base
	}
	w := workers[i]
	stop := &Stop{Letter: w.letter(w.rejects[0], c.Arrival), Piece: i}
	w.list.Records = w.list.Records[:w.rejects[0].row]
	w.decode(c)
	w.admit(p, c)
	partitions[w.piece.Partition].Greatest = max(w.base, w.most)
	return workers[:i+1], stop
}

// gather passes on a piece's rows and dead letters, and counts its records.
func (p *Pipeline) gather(w *worker, inFile bool) {
	total, n := &p.Counts, w.counts
	for _, r := range w.rejects {
		letter := w.letter(r, inFile)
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
	w.piece.Least, p.Newest = w.least, max(p.Newest, w.newest)
	p.Seen = Observations{p.Seen.ArrivalTime || w.seen.ArrivalTime, p.Seen.KafkaTime || w.seen.KafkaTime, p.Seen.SmallTime || w.seen.SmallTime}
}
