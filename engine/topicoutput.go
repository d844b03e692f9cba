package engine

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/engine/internal/trigger"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/window"
)

const (
	// sendBytes of output go to the open transaction without waiting for the commit.
	sendBytes = 512 << 10
	// A batch closes early on this much output, this many changed groups, or this long a transaction.
	maxBatchBytes  = 32 << 20
	maxUnsaved     = 2 << 20
	maxTransaction = kafka.TransactionTimeout / 3
	// With little memory it closes on fewer groups, but not on fewer than these.
	leastUnsaved = 64 << 10
	// maxStampAhead stays inside the hour by which Kafka 4 lets a timestamp be ahead.
	maxStampAhead = 55 * 60 * 1000
)

// topicOutput writes a query's results to Kafka. The session's goroutine fills batches, and the
// committer's sends them. What a crash can double or lose is in docs/guarantees.md.
type topicOutput struct {
	task    *task
	client  *kafka.Client
	sources sources

	target, changelog, progressTopic kafka.Topic
	// board is the progress topic up to boardEnd, as it was on taking over.
	board    *chain.Board
	boardEnd int64

	rows, letters *kafka.Batcher
	journals      journals
	definition    *chain.Definition // until it has been committed
	now           int64             // the Kafka timestamp of rows
	sentBytes     int
	firstSent     time.Time
	// asked is what has been asked of the writers in each progress topic that the query has registered in.
	asked   map[string]int64
	scratch []byte

	committer
}

// Row implements pipeline.Sink.
func (o *topicOutput) Row(r pipeline.Row) {
	stamp := o.clock()
	if o.task.query.Target.Options.StampEventTime {
		stamp = min(max(r.Time, 0), stamp+maxStampAhead)
	}
	o.rows.Add(r.Partition, stamp, r.Key, r.Value, r.Headers)
}

// clock is read once between passes, not for each row.
func (o *topicOutput) clock() int64 {
	if o.now == 0 {
		o.now = time.Now().UnixMilli()
	}
	return o.now
}

// DeadLetter implements pipeline.Sink.
func (o *topicOutput) DeadLetter(d *pipeline.DeadLetter) {
	o.task.showLetter(d)
	o.scratch = d.AppendJSON(o.scratch[:0], kafka.DefaultMaxBatchBytes-record.Overhead)
	o.letters.Add(0, o.clock(), nil, o.scratch, nil)
}

func (o *topicOutput) pass(s *session) (full bool, err error) {
	o.now = 0
	size := o.rows.Size() + o.letters.Size()
	if size >= sendBytes {
		if o.sentBytes == 0 {
			o.firstSent = time.Now()
		}
		o.sentBytes, size = o.sentBytes+size, 0
		o.enqueue(job{results: o.letters.Drain(o.rows.Drain(nil))})
	}
	if sample, err := o.outcome(); err != nil {
		return false, err
	} else if sample != (trigger.Sample{}) && s.trigger.Auto != nil {
		s.trigger.Auto.Observe(sample)
	}
	o.registerAsReader()
	return o.sentBytes+size >= cmp.Or(o.task.run.test.batchBytes, maxBatchBytes) || s.pipe.Unsaved() >= s.room.mostUnsaved() ||
		o.sentBytes > 0 && time.Since(o.firstSent) >= maxTransaction, nil
}

// registerAsReader tells the writers of the input, once they exist, that resetting them concerns this query.
func (o *topicOutput) registerAsReader() {
	for _, s := range o.sources {
		if s.upstream != nil && s.progress == "" {
			s.progress = s.upstream.progressTopic()
			o.tell(s.progress, window.Unknown)
		}
	}
}

func (o *topicOutput) ask(l *lane, awaited int64) {
	o.registerAsReader()
	o.tell(l.progress, awaited)
}

func (o *topicOutput) tell(progress string, awaited int64) {
	if asked, told := o.asked[progress]; progress != "" && (!told || awaited > asked) {
		o.asked[progress] = awaited
		o.enqueue(job{askIn: progress, ask: chain.Awaits(o.task.query.Name, awaited)})
	}
}

func (o *topicOutput) commit(s *session) error {
	started := time.Now()
	s.pipe.Save(o.journals)
	closing := &closing{offsets: map[string][]int64{}, promise: s.committed.promise, definition: o.definition, opened: s.batch.Opened}
	for _, l := range s.lanes {
		// Of two lanes on one topic, lag tools are told of the one that is behind.
		if other, twice := closing.offsets[l.topic.Name]; l.readsTopic() && (!twice || slices.Compare(l.committed, other) < 0) {
			closing.offsets[l.topic.Name] = l.committed
		}
	}
	if o.definition != nil {
		o.registerAsReader()
		if err := o.put(definitionKey, o.definition); err != nil {
			return err
		}
		o.definition = nil
	}
	if err := o.put(positionKey, o.position(s)); err != nil {
		return err
	}
	closing.changes = o.journals.drain()
	o.store.Lend(closing.changes)
	// Only a batch that the controller's interval closed says anything about that interval.
	if b := &s.batch; b.Awaited && b.CaughtUp && !s.trigger.Full(b) {
		closing.sample = trigger.Sample{Duration: started.Sub(b.Opened), Work: b.Busy + time.Since(started)}
	}
	closing.counts = s.batch.Records > 0 || s.batch.Awaited
	o.sentBytes, o.now = 0, 0
	o.enqueue(job{results: o.letters.Drain(o.rows.Drain(nil)), closing: closing})
	return o.failure()
}

func (o *topicOutput) stateBytes() int64 { return o.journals.bytes() }

func (o *topicOutput) put(key []byte, entry any) error {
	value, err := json.Marshal(entry)
	o.journals[0].Put(key, value)
	return err
}

func (o *topicOutput) position(s *session) *position {
	p := &position{
		Watermark: s.watermark.Value, Newest: s.pipe.Newest,
		Counts: s.pipe.Counts, Entries: o.journals.entries(), Ended: s.inputEnded, Finished: s.finished, Starts: o.progress.Starts,
	}
	if o.journals[0].Has(positionKey) {
		p.Entries--
	}
	for _, l := range s.lanes[:len(s.inlets)] {
		at := inputPosition{Input: l.identity(), Offsets: l.committed}
		if l.past != nil {
			at.History = &historyPosition{l.past.identity(), l.past.committed[0]}
		}
		for _, mark := range l.marks {
			at.Greatest = append(at.Greatest, mark.Greatest)
		}
		if l.upstream != nil {
			at.Upstream = l.upstream.read()
		}
		p.Inputs = append(p.Inputs, at)
	}
	return p
}
