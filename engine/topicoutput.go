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
	"github.com/weir/weir/state"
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

	// folder is nil unless the rows go there. There is then no target.
	folder *folderTarget

	rows, letters *kafka.Batcher
	journals      journals
	definition    *chain.Definition // until it has been committed
	now           int64             // the Kafka timestamp of rows
	sentBytes     int
	firstSent     time.Time
	// asked is what has been asked of the writers in each progress topic that the query has registered in.
	asked map[string]int64
	// speaker is the name that it asks under, if that is not the query's.
	speaker string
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
	if o.now = 0; o.folder != nil {
		return o.passToFolder(s)
	}
	size := o.rows.Size() + o.letters.Size() + o.post(s, false)
	// A query that asks a database sends nothing before its commit, so that no transaction is open while it waits.
	if size >= sendBytes && len(s.query.Databases) == 0 {
		if o.sentBytes == 0 {
			o.firstSent = time.Now()
		}
		o.sentBytes, size = o.sentBytes+size, 0
		o.enqueue(o.drain(s, nil))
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

// post batches what goes to other servers, and returns the size of all that is batched.
func (o *topicOutput) post(s *session, committing bool) int {
	if s.shared == nil || s.shared.batcher == nil {
		return 0
	}
	s.shared.post(s, committing, o.clock())
	return s.shared.batcher.Size()
}

func (o *topicOutput) drain(s *session, c *closing) job {
	j := job{results: o.letters.Drain(o.rows.Drain(nil)), closing: c}
	if s.shared != nil && s.shared.batcher != nil {
		j.shuffled = s.shared.batcher.Drain(nil)
	}
	return j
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
		o.enqueue(job{askIn: progress, ask: chain.Awaits(cmp.Or(o.speaker, o.task.query.Name), awaited)})
	}
}

func (o *topicOutput) commit(s *session) error {
	started := time.Now()
	s.pipe.Save(o.journals)
	closing := &closing{offsets: map[string][]int64{}, promise: s.committed.promise, definition: o.definition, opened: s.batch.Opened}
	if o.post(s, true); o.definition != nil {
		o.registerAsReader()
	}
	if o.folder != nil {
		closing.files = o.folder.seal()
	}
	if err := o.putPosition(s); err != nil {
		return err
	}
	o.definition = nil
	for _, l := range s.lanes {
		offsets := l.committed
		if s.shared != nil {
			offsets, closing.exchanged = s.shared.homeOffsets(l), s.shared.exchanged()
		}
		// Of two lanes on one topic, lag tools are told of the one that is behind.
		if other, twice := closing.offsets[l.topic.Name]; l.readsTopic() && offsets != nil && (!twice || slices.Compare(offsets, other) < 0) {
			closing.offsets[l.topic.Name] = offsets
		}
	}
	closing.changes = o.journals.drain()
	o.store.Lend(closing.changes)
	// Only a batch that the controller's interval closed says anything about that interval.
	if b := &s.batch; b.Awaited && b.CaughtUp && !s.trigger.Full(b) {
		closing.sample = trigger.Sample{Duration: started.Sub(b.Opened), Work: b.Busy + time.Since(started)}
	}
	closing.counts = s.batch.Records > 0 || s.batch.Awaited
	o.sentBytes, o.now = 0, 0
	o.enqueue(o.drain(s, closing))
	return o.failure()
}

func (o *topicOutput) stateBytes() int64 { return o.journals.bytes() }

func (o *topicOutput) putPosition(s *session) error {
	switch {
	case s.shared != nil:
		return s.shared.put(s, o)
	case o.definition != nil && o.definition.Topology.Shared():
		return o.putSplit(s)
	case o.definition != nil:
		if err := putJSON(o.journals[0], definitionKey, o.definition); err != nil {
			return err
		}
	}
	return putJSON(o.journals[0], positionKey, o.position(s))
}

func putJSON(journal *state.Journal, key []byte, entry any) error {
	value, err := json.Marshal(entry)
	journal.Put(key, value)
	return err
}

func (o *topicOutput) position(s *session) *position {
	p := &position{
		Watermark: s.watermark.Value, Newest: s.pipe.Newest,
		Counts: s.pipe.Counts, Entries: o.journals.entries(), Ended: s.inputEnded, Finished: s.finished, Starts: o.progress.Starts,
	}
	if o.folder != nil {
		p.Files = o.folder.committed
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
