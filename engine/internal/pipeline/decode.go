package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// Observations are things about event times that a user may need to be told.
type Observations struct {
	// ArrivalTime and KafkaTime mean that some record had no better event time.
	ArrivalTime, KafkaTime bool
	// SmallTime means that an event time was so near 1970 that a number's unit cannot be guessed.
	SmallTime bool
	// SmallColumn names another TIMESTAMP column of which that is so.
	SmallColumn string
}

func (o *Observations) add(more Observations) {
	*o = Observations{o.ArrivalTime || more.ArrivalTime, o.KafkaTime || more.KafkaTime, o.SmallTime || more.SmallTime, cmp.Or(o.SmallColumn, more.SmallColumn)}
}

// worker holds one piece of input through all its phases.
type worker struct {
	pipeline *Pipeline
	query    *sql.Query
	source   *sql.Source
	decoder  *jsonrow.Decoder
	values   *format.Reader // has the decoder, and fills its columns from other formats
	keys     *keys          // nil unless they are decoded
	needs    map[Need]int
	flows    []*flow
	results  *results // shared by the flows that end there
	hidden   []*hiddenColumn
	columns  []*value.Column

	piece *Piece
	clock *Clock
	list  record.List
	err   error
	// rows are the records still in play.
	rows  []int32
	times []int64
	// before is, for each row, the greatest event time earlier in the piece, or in a chain the
	// watermark that the row came with.
	before      []int64
	least, most int64
	newest      int64
	base        int64 // the partition's greatest event time before the piece
	floor       int64 // the least watermark that its records are judged by
	others      int64 // with state_ttl, how far the other partitions had come by then
	passed      int   // records outside the clock's span
	seen        Observations
	counts      Counts
	rejects     []reject
	batch       batch
	verdicts    []verdict
	failed      failures
}

// reject is a record that becomes a dead letter.
type reject struct {
	row    int32
	reason Reason
	detail string
}

func (p *Pipeline) newWorker(source int) *worker {
	s := p.query.Sources[source]
	var parts []jsonrow.Part
	for _, r := range s.Reads {
		if r.Hidden == sql.NotHidden {
			parts = append(parts, r.Part)
		}
	}
	values := format.NewReader(s.ValueFormat(), format.Wanted{Declared: s.Columns, Parts: parts, Times: s.Options.Times}, p.Schemas)
	w := &worker{pipeline: p, query: p.query, source: s, decoder: values.JSON, values: values}
	for i, r := range s.Reads {
		if r.Hidden == sql.NotHidden {
			w.columns = append(w.columns, &w.decoder.Columns[i-len(w.hidden)])
			continue
		}
		h := &hiddenColumn{read: r}
		w.hidden, w.columns = append(w.hidden, h), append(w.columns, &h.column)
	}
	if s.DecodesKeys() {
		w.keys = w.newKeys(p.Schemas)
	}
	for _, r := range p.routes[source] {
		f := p.newFlow(r, w.results)
		w.flows, w.results = append(w.flows, f), cmp.Or(w.results, f.results)
	}
	return w
}

func pointers(dst []*value.Column, columns []value.Column) []*value.Column {
	for i := range columns {
		dst = append(dst, &columns[i])
	}
	return dst
}

func (w *worker) reject(row int, reason Reason, detail string) {
	w.rejects = append(w.rejects, reject{int32(row), reason, detail})
}

// decode converts the listed records, and sets aside the tombstones, the malformed and the future.
func (w *worker) decode() {
	c := w.clock
	n := len(w.list.Records)
	w.decoder.Reset(n)
	w.times, w.before = value.Resize(w.times, n), value.Resize(w.before, n)
	w.rows, w.rejects, w.counts = w.rows[:0], w.rejects[:0], Counts{Read: int64(n)}
	standIn := w.standsIn()
	for row := range w.list.Records {
		span := w.list.Records[row].Value
		if span == record.Null {
			w.counts.Tombstone++
		} else if span.End-span.Start > lines.MaxBytes {
			w.reject(row, Malformed, fmt.Sprintf("the record is longer than the limit of %d MB", lines.MaxBytes>>20))
		} else if data := w.list.Data[span.Start:span.End]; !standIn && !w.values.IsJSON(data) {
			w.decodeFormatted(data, row)
		} else if err := w.decoder.Decode(data, row); err != nil {
			w.reject(row, Malformed, err.Error())
		} else {
			w.rows = append(w.rows, int32(row))
		}
	}
	if w.keys != nil {
		w.decodeKeys()
	}
	if w.source.TimeColumn >= 0 {
		w.timesFromColumn()
	} else {
		w.timesFromEnvelope(c)
	}
	if w.passed = 0; c.Span != nil {
		w.keepWithin(*c.Span)
	}
	w.fillHidden()
	w.track(c)
	w.lookForSmallTimes()
}

// lookForSmallTimes finds the likes of a spreadsheet's day numbers, for which a piece's first rows are enough.
func (w *worker) lookForSmallTimes() {
	const sample = 8
	for i, c := range w.columns {
		r := &w.source.Reads[i]
		if c.Type != value.Timestamp || i == w.source.TimeColumn || r.Hidden != sql.NotHidden || w.source.Options.Times.Unit != 0 || w.clock.Chained {
			continue
		}
		for _, row := range w.rows[:min(len(w.rows), sample)] {
			if !c.Null[row] && c.Ints[row] > 0 && c.Ints[row] < value.SmallTime {
				w.seen.SmallColumn = r.Name
			}
		}
	}
}

func (w *worker) keepWithin(span Span) {
	all := len(w.rows)
	w.rows = slices.DeleteFunc(w.rows, func(row int32) bool { return w.times[row] < span.From || w.times[row] >= span.Until })
	w.passed = all - len(w.rows)
	w.counts.Filtered += int64(w.passed)
}

func (w *worker) timesFromColumn() {
	column, kept := w.columns[w.source.TimeColumn], w.rows[:0]
	for _, row := range w.rows {
		if column.Null[row] {
			w.reject(int(row), Malformed, "it has no event time: "+w.source.Options.Timestamp+" is missing or null")
			continue
		}
		w.times[row], kept = column.Ints[row], append(kept, row)
	}
	w.rows = kept
}

func (w *worker) timesFromEnvelope(c *Clock) {
	kept := w.rows[:0]
	for _, row := range w.rows {
		r := &w.list.Records[row]
		headers := w.list.Bytes(r.Headers)
		t, ok := headerTime(headers, record.TimeHeader)
		switch {
		case !ok:
			w.reject(int(row), Malformed, "its "+record.TimeHeader+" header is not a number of milliseconds")
			continue
		case t != window.Unknown:
		case r.Timestamp >= 0 && r.Timestamp <= value.MaxTime:
			t, w.seen.KafkaTime = r.Timestamp, true
		case c.Arrival:
			t, w.seen.ArrivalTime = c.Now, true
		default:
			w.reject(int(row), Malformed, "it has no event time: the stream has no timestamp option, and the record no Kafka timestamp")
			continue
		}
		w.times[row], kept = t, append(kept, row)
		if c.Chained {
			w.before[row], _ = headerTime(headers, record.WatermarkHeader)
		}
	}
	w.rows = kept
}

// headerTime is Unknown if the header is missing or wrong. A window's end can lie past the range of a TIMESTAMP.
func headerTime(headers []byte, name string) (t int64, ok bool) {
	text := record.Header(headers, name)
	if text == nil {
		return window.Unknown, true
	}
	t, err := value.ParseBigint(text)
	if err != nil || t < 2*value.MinTime || t > 2*value.MaxTime {
		return window.Unknown, false
	}
	return t, true
}

// track follows the greatest event time through the piece.
func (w *worker) track(c *Clock) {
	kept, limited := w.rows[:0], w.source.Options.MaxFuture != sql.Off && !c.Chained
	horizon := c.Now + w.source.Options.MaxFuture
	least, most, newest := window.Finished, window.Unknown, window.Unknown
	for _, row := range w.rows {
		t := w.times[row]
		if limited && t > horizon {
			w.reject(int(row), Future, fmt.Sprintf("its time %s is more than max_future (%s) ahead of the clock",
				value.FormatTime(t), value.FormatDuration(w.source.Options.MaxFuture)))
			continue
		}
		kept, newest = append(kept, row), max(newest, t)
		if limited { // one fast clock must not make its neighbours late
			if t = min(t, c.Now); w.list.Records[row].Timestamp >= 0 {
				t = min(t, w.list.Records[row].Timestamp)
			}
		}
		if !c.Chained {
			w.before[row] = most
		}
		least, most = min(least, t), max(most, t)
	}
	w.rows, w.least, w.most, w.newest = kept, least, most, newest
	if len(kept) > 0 && w.source.TimeColumn >= 0 && newest >= 0 && newest < value.SmallTime {
		w.seen.SmallTime = true
	}
}
