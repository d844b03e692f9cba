package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/archive"
	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/trigger"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
)

const queuedJobs = 2

// job is one thing for the committer to do, in order.
type job struct {
	results []*kafka.Batch
	// shuffled are for other servers, and go in the transaction whatever the guarantee.
	shuffled []*kafka.Batch
	closing  *closing
	// ask is a record for the progress topic askIn.
	askIn string
	ask   chain.Record
	// done is closed when the job has been done, or skipped after a failure.
	done chan struct{}
}

// closing is the rest of a batch's transaction.
type closing struct {
	changes    []state.Change
	offsets    map[string][]int64 // by topic
	promise    promise
	definition *chain.Definition
	exchanged  *map[int]int64
	files      *archive.Batch // nil unless there are rows for a folder
	sample     trigger.Sample
	opened     time.Time
	counts     bool // as progress, when deciding whether to go on recovering
}

// storage is where committed state goes: a Store, or one for each shard.
type storage interface {
	Lend(changes []state.Change)
	Apply(changes []state.Change, mark state.Mark) (pendingBytes int)
	Waiting() int
	Fresh() bool
	Checkpoint() error
}

// committer is the part of a topicOutput that runs beside the session, so that the next batch
// overlaps the commit. After a failure it commits nothing more.
type committer struct {
	jobs     chan job
	underWay atomic.Int32
	wanted   atomic.Int64 // the furthest that a reader awaits
	// exchanged is how much of the shuffle topic is no longer needed.
	exchanged atomic.Pointer[map[int]int64]

	// These belong to the committer's goroutine, once it has started, and to whoever has settled it.
	transactional, plain *kafka.Producer
	held                 []*kafka.Batch // results that wait for their batch's close
	progress             chain.Progress
	progressEnd          int64
	mark                 state.Mark
	written              []bool // by shard, in this session

	// exchanges means that results depend on what other servers send.
	exchanges bool

	store                        storage
	checkpointSoon, checkpointed chan struct{}
	checkpointFails              atomic.Bool

	mu     sync.Mutex
	err    error
	sample trigger.Sample
}

func (c *committer) enqueue(j job) {
	if j.closing != nil {
		c.underWay.Add(1)
	}
	c.jobs <- j
}

func (c *committer) busy() bool     { return c.underWay.Load() > 0 }
func (c *committer) awaited() int64 { return c.wanted.Load() }

func (c *committer) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// outcome returns, once, how the last batch went.
func (c *committer) outcome() (sample trigger.Sample, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	sample, c.sample = c.sample, trigger.Sample{}
	return sample, c.err
}

func (o *topicOutput) fail(err error) {
	o.mu.Lock()
	if o.err == nil {
		o.err = err
	}
	o.mu.Unlock()
	kafka.Signal(o.task.wake)
}

func (o *topicOutput) settle() error {
	done := make(chan struct{})
	o.enqueue(job{done: done})
	<-done
	o.task.last, o.task.endedAt = o.progress, o.progressEnd
	return o.failure()
}

// startCommitting starts the committer, the checkpoints and the watch on the progress topic.
// Commits outlive the context by stopGrace. The function returned stops all three.
func (o *topicOutput) startCommitting(ctx context.Context) (stop func()) {
	o.jobs, o.checkpointSoon, o.checkpointed = make(chan job, queuedJobs), make(chan struct{}, 1), make(chan struct{}, 1)
	o.written = make([]bool, len(o.journals))
	o.wanted.Store(o.board.Awaited())
	patient, abandon := context.WithCancel(context.Background())
	var committing, helpers sync.WaitGroup
	helpers.Go(func() {
		select {
		case <-ctx.Done():
			kafka.Sleep(patient, stopGrace)
			abandon()
		case <-patient.Done():
		}
	})
	helpers.Go(func() { o.checkpointRegularly(patient) })
	helpers.Go(func() { o.watchReaders(patient) })
	committing.Go(func() {
		for j := range o.jobs {
			o.do(patient, j)
		}
	})
	return func() {
		giveUp := time.AfterFunc(stopGrace, abandon)
		defer giveUp.Stop()
		close(o.jobs)
		committing.Wait()
		_ = o.transactional.Finish(patient) // failing that, the next fence or the timeout settles it
		abandon()
		helpers.Wait()
		o.checkpoint()
	}
}

func (o *topicOutput) do(ctx context.Context, j job) {
	var err error
	switch started := time.Now(); {
	case j.done != nil:
		close(j.done)
	case o.failure() != nil:
	case j.askIn != "":
		_, err = o.plain.SendOne(ctx, kafka.Address{Topic: j.askIn}, started.UnixMilli(), j.ask.Key, j.ask.Value)
	case j.closing == nil:
		err = o.sendResults(ctx, j.results, j.shuffled)
	case j.closing.files != nil:
		err = o.closeFolderBatch(ctx, j)
	default:
		if err = o.closeBatch(ctx, j.results, j.shuffled, j.closing); err == nil && j.closing.sample.Duration > 0 {
			o.mu.Lock()
			o.sample = trigger.Sample{Duration: j.closing.sample.Duration, Work: j.closing.sample.Work + time.Since(started)}
			o.mu.Unlock()
		}
	}
	if err != nil {
		o.fail(err)
	}
	if j.closing != nil {
		o.underWay.Add(-1)
		kafka.Signal(o.task.wake)
	}
}

// sendResults writes results as the guarantee asks, and more in the transaction.
func (o *topicOutput) sendResults(ctx context.Context, results, more []*kafka.Batch) error {
	switch guarantee := o.task.query.Settings.Guarantee; {
	case guarantee == sql.AtMostOnce, guarantee == sql.AtLeastOnce && o.exchanges:
		o.held = append(o.held, results...)
	case guarantee == sql.AtLeastOnce:
		if err := o.send(ctx, o.plain, results); err != nil {
			return err
		}
	default:
		more = append(more, results...)
	}
	return o.send(ctx, o.transactional, more)
}

// send writes batches and notes where each partition now ends.
func (o *topicOutput) send(ctx context.Context, producer *kafka.Producer, batches []*kafka.Batch) error {
	if err := producer.Send(ctx, batches); err != nil {
		return err
	}
	for _, b := range batches {
		switch b.Topic {
		case o.target.Name:
			o.progress.Ends[b.Partition] = b.End
		case o.changelog.Name:
			// A broker that is cut off can report too early an end, and the state would then lack commits.
			if first := b.End - int64(b.Count()); !o.written[b.Partition] && first != o.mark.Offsets[b.Partition] {
				return fmt.Errorf("%w: partition %d of topic %s was restored up to offset %d, but ends at %d",
					kafka.ErrInterrupted, b.Partition, b.Topic, o.mark.Offsets[b.Partition], first)
			}
			o.written[b.Partition] = true
			o.mark.Offsets[b.Partition] = b.End
		case o.progressTopic.Name:
			o.progressEnd = b.End
		}
		b.Recycle()
	}
	return nil
}

// closeBatch commits a batch. The promise follows the results, since it names their offsets.
func (o *topicOutput) closeBatch(ctx context.Context, results, shuffled []*kafka.Batch, c *closing) error {
	t, now := o.task, time.Now().UnixMilli()
	changelog := kafka.NewBatcher(o.changelog.Name, len(o.changelog.Leaders), kafka.DefaultMaxBatchBytes)
	for _, change := range c.changes {
		changelog.Add(change.Shard, now, change.Key, change.Value, nil)
	}
	changes, guarantee := changelog.Drain(shuffled), t.query.Settings.Guarantee
	if guarantee == sql.ExactlyOnce {
		if err := o.transactional.Join(ctx, slices.Concat(changes, results), kafka.Address{Topic: o.progressTopic.Name}); err != nil {
			return err
		}
	}
	err := o.sendResults(ctx, results, changes)
	if err == nil && guarantee == sql.AtLeastOnce {
		// An owner that has been replaced hears watermarks without their rows, and so computes wrong results.
		// That the changelog has taken its place in the shuffle topic shows that it had not been.
		err = o.sendHeld(ctx)
	}
	if err == nil && guarantee != sql.AtMostOnce {
		err = o.send(ctx, o.transactional, o.promiseRecords(c, now))
	}
	if err == nil && len(c.offsets) > 0 {
		err = o.transactional.SendOffsets(ctx, t.run.name(groupKind, t.query.Name), c.offsets)
	}
	if err == nil {
		err = o.transactional.Commit(ctx)
	}
	if err != nil {
		return err
	}
	if o.exchanged.Store(c.exchanged); c.counts {
		t.commits.Add(1)
	}
	if c.counts && !c.opened.IsZero() {
		t.delay.Store(time.Since(c.opened).Milliseconds())
	}
	if o.mark.Time = now; o.store.Apply(c.changes, o.mark) > 2*int(t.load.Load()) || c.definition != nil {
		kafka.Signal(o.checkpointSoon)
	}
	kafka.Signal(o.checkpointed) // stow may now have something to ask a checkpoint for
	if guarantee == sql.AtMostOnce {
		if err = o.sendHeld(ctx); err == nil {
			err = o.send(ctx, o.plain, o.promiseRecords(c, now))
		}
	}
	return err
}

func (o *topicOutput) sendHeld(ctx context.Context) error {
	held := o.held
	o.held = nil
	return o.send(ctx, o.plain, held)
}

func (o *topicOutput) promiseRecords(c *closing, now int64) []*kafka.Batch {
	name, records := o.task.query.Name, kafka.NewBatcher(o.progressTopic.Name, 1, kafka.DefaultMaxBatchBytes)
	if c.definition != nil && (len(o.progress.Shards) == 0 || o.progress.Shards[0] == 0) {
		r := c.definition.Record(name)
		records.Add(0, now, r.Key, r.Value, nil)
	}
	o.progress.Watermark, o.progress.Resting, o.progress.Finished = c.promise.watermark, c.promise.resting, c.promise.finished
	r := o.progress.Record(name)
	records.Add(0, now, r.Key, r.Value, nil)
	return records.Drain(nil)
}

// watchReaders learns what the target's readers await, and of any later claim on the query.
func (o *topicOutput) watchReaders(ctx context.Context) {
	t, board := o.task, chain.NewBoard()
	board.Readers = o.board.Readers
	err := o.client.Scan(ctx, o.progressTopic, []int64{o.boardEnd}, nil, kafka.Uncommitted, func(_ int, records *record.List) error {
		err := applyAll(board, o.progressTopic, records)
		if claim := board.Claims[t.query.Name]; claim != "" && claim != t.claim {
			return errFenced
		}
		clear(board.Writers)
		if awaited := board.Awaited(); o.wanted.Swap(awaited) != awaited {
			kafka.Signal(t.wake)
		}
		return err
	})
	if !errors.Is(err, context.Canceled) {
		o.fail(err)
	}
}

func (o *topicOutput) checkpointRegularly(ctx context.Context) {
	ticker := time.NewTicker(millis(o.task.query.Settings.CheckpointInterval))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-o.checkpointSoon:
		}
		o.checkpoint()
	}
}

// checkpoint cannot fail the query: Kafka has the state, and a restart only replays more of it. See stow for when it stops it.
func (o *topicOutput) checkpoint() {
	err := o.store.Checkpoint()
	if failed := o.checkpointFails.Swap(err != nil); err != nil && !failed {
		o.task.notice("state directory %s: %v; going on without checkpoints while memory lasts, since the changelog has the state", o.task.stateDir(), err)
	} else if err == nil && failed {
		o.task.notice("checkpoints are being written again")
	}
	kafka.Signal(o.checkpointed)
}
