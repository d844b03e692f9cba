package engine

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sqltest"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// maxRehearsedBytes bounds what one make-believe topic holds.
const maxRehearsedBytes = 1 << 30

// mockTopic is a topic of a rehearsal, or the rows of a SELECT.
type mockTopic struct {
	// streams are those that describe it. A SELECT has none.
	streams    []*sql.Stream
	partitions []mockPartition
	// ended means that the test adds no more, and fromFile that a table's own file has filled it.
	ended, fromFile bool

	writers []*mockOutput
	output  *sqltest.Output
	// awaited is the watermark that its readers have asked for.
	awaited int64
}

type mockPartition struct {
	record.List
	heard int64 // when it last got a record, by the clock
}

func (t *mockTopic) widen(partitions int, now int64) {
	for len(t.partitions) < partitions {
		t.partitions = append(t.partitions, mockPartition{heard: now})
	}
}

func (t *mockTopic) add(r sqltest.Record, now int64) {
	if r.Timestamp == record.NoTimestamp {
		r.Timestamp = now
	}
	p := &t.partitions[r.Partition]
	p.Add(int64(p.Len()), r.Timestamp, r.Key, r.Value, r.Headers)
	p.heard = now
}

// mockFeed reads a mockTopic.
type mockFeed struct {
	rehearsal *rehearsal
	inlet     *inlet
	topic     *mockTopic
	positions []int
}

func (f *mockFeed) poll(v *view) error {
	t, now := f.topic, f.rehearsal.run.now()
	if f.positions == nil {
		f.positions, v.standing.Watermark = make([]int, len(t.partitions)), window.Unknown
	}
	v.parts, v.goals, v.loaded, v.chained = v.parts[:0], v.goals[:0], true, len(t.writers) > 0 && f.inlet.TimeColumn < 0
	if v.final = t.ended; len(t.writers) > 0 {
		v.final = !slices.ContainsFunc(t.writers, func(w *mockOutput) bool { return !w.promise.finished })
	}
	for p := range t.partitions {
		at, end, goal := int64(f.positions[p]), int64(t.partitions[p].Len()), int64(math.MaxInt64)
		part := kafka.Partition{Position: at, Stable: end, End: end, Ready: at < end}
		if v.loaded = v.loaded && !part.Ready; !part.Ready {
			part.SilentSince, part.SilentUntil = time.UnixMilli(t.partitions[p].heard), now
		}
		if v.final {
			goal = end
		}
		v.parts, v.goals = append(v.parts, part), append(v.goals, goal)
	}
	if v.standing.Resting = false; v.chained && v.loaded { // a promise holds once the rows before it are read
		v.standing = chain.Standing{Watermark: window.Finished, Resting: true}
		for _, w := range t.writers {
			if !w.promise.finished && w.promise.watermark < v.standing.Watermark {
				v.standing.Watermark, v.standing.Holder = w.promise.watermark, w.query.Name
			}
			v.standing.Resting = v.standing.Resting && (w.promise.resting || w.promise.finished)
		}
	}
	return nil
}

func (f *mockFeed) take(partition, want, most int) (record.Source, int, int64) {
	p, from := &f.topic.partitions[partition], f.positions[partition]
	to := min(from+min(want, most), p.Len())
	f.positions[partition] = to
	return &record.List{Data: p.Data, Records: p.Records[from:to]}, to - from, int64(to)
}

func (*mockFeed) doze(time.Duration) {}
func (*mockFeed) close()             {}

// mockOutput writes a mockTopic, and notes all that it is given in the outcome.
type mockOutput struct {
	rehearsal *rehearsal
	query     *sql.Query
	target    *mockTopic
	promise   promise
	bytes     int
}

// admit counts a result, and reports whether it is within the limits.
func (o *mockOutput) admit(size int) bool {
	o.rehearsal.results++
	o.bytes += size * len(o.target.writers)
	return o.overflow() == nil
}

func (o *mockOutput) overflow() error {
	if o.rehearsal.results > sqltest.MaxRows || o.bytes > maxRehearsedBytes {
		return invalidf("the results are past a test's limit of %d rows and dead letters, or %d MB of one output", sqltest.MaxRows, maxRehearsedBytes>>20)
	}
	return nil
}

// Row implements pipeline.Sink.
func (o *mockOutput) Row(row pipeline.Row) {
	if !o.admit(len(row.Key) + len(row.Value) + len(row.Headers)) {
		return
	}
	r, t := o.rehearsal, o.target
	if o.query.Target == nil && !o.query.Changes() {
		row.Key = nil // it is only to sort by
	}
	t.output.Rows = append(t.output.Rows, sqltest.Row{Step: max(r.outcome.Done-1, 0), Key: bytes.Clone(row.Key), Value: bytes.Clone(row.Value)})
	if t.output.Read {
		stamp := r.clock
		if o.query.Target.Options.StampEventTime {
			stamp = min(max(row.Time, 0), stamp+maxStampAhead)
		}
		t.add(sqltest.Record{Key: row.Key, Value: row.Value, Headers: row.Headers, Timestamp: stamp}, r.clock)
	}
}

// DeadLetter implements pipeline.Sink.
func (o *mockOutput) DeadLetter(d *pipeline.DeadLetter) {
	if outcome := &o.rehearsal.outcome; o.admit(len(d.Record)) {
		outcome.Letters = append(outcome.Letters, sqltest.Letter{
			Query: fmt.Sprint("Query ", d.Query), Reason: string(d.Reason), Detail: d.Detail, Record: string(d.Record),
		})
	}
}

func (o *mockOutput) pass(*session) (full bool, err error) { return false, o.overflow() }

func (o *mockOutput) commit(s *session) error {
	s.pipe.Discard()
	o.promise = s.promise()
	return o.overflow()
}

func (o *mockOutput) awaited() int64 { return o.target.awaited }

func (*mockOutput) ask(l *lane, awaited int64) {
	t := l.feed.(*mockFeed).topic
	t.awaited = max(t.awaited, awaited)
}

func (*mockOutput) busy() bool        { return false }
func (*mockOutput) stateBytes() int64 { return 0 }
func (*mockOutput) settle() error     { return nil }
