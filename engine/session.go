package engine

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/engine/internal/trigger"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

const (
	defaultLateness     = 2000
	defaultQuiet        = 30000
	defaultPrintedQuiet = 5000
	pieceRows           = 8192
	// tick is the longest that a session sleeps, unless it is dozing.
	tick = 500 * time.Millisecond
	// unaskedProgress is how often the clock's progress is committed, if it closes nothing and no reader awaits it.
	unaskedProgress = 10 * time.Second
)

// feed is a query's input.
type feed interface {
	// poll brings the view up to date. Everything taken before has been processed.
	poll(v *view) error
	// take returns about want of a partition's next records, at most most, and the position after
	// them. The source is valid until the next poll.
	take(partition, want, most int) (source record.Source, size int, next int64)
	// doze says how long the session can do without news of input that stays empty.
	doze(d time.Duration)
	close()
}

// view is the state of a feed.
type view struct {
	parts []kafka.Partition
	// goals are where reading stops. At them the input has ended if final is set, and is only
	// caught up otherwise.
	goals []int64
	final bool
	// chained means that the watermark is standing's, and not the partitions'.
	chained  bool
	standing chain.Standing
	// loaded means that a table is read to its end, and replaced that it has just begun again.
	loaded, replaced bool
	// hoard asks a feed that is not being read to keep what it is sent, instead of making the sender wait.
	hoard bool
}

func (v *view) done(p int) bool { return v.parts[p].Position >= v.goals[p] }

// output is where a query's results go.
type output interface {
	pipeline.Sink
	// pass lets go of the results so far, and reports whether the batch has grown too large to stay open.
	pass(s *session) (full bool, err error)
	// commit closes the batch. It may complete later, and until then the output is busy.
	commit(s *session) error
	busy() bool
	// awaited is how far queries downstream need the watermark to go.
	awaited() int64
	// ask tells the queries that write a lane the same.
	ask(l *lane, awaited int64)
	// settle waits for the commits under way.
	settle() error
	stateBytes() int64
}

// session is one stretch of a task's work, on one goroutine.
type session struct {
	*task
	pipe *pipeline.Pipeline
	// lanes are the sources', in their order, and then those of histories.
	lanes []*lane
	out   output
	// shared is nil if the session has all the shards.
	shared *sharing

	watermark window.Watermark
	// inputEnded means that only closing windows is left, and finished that they are closed.
	inputEnded, finished bool
	// holders are what the watermark was last moved by, and holder is the lane of the one that holds it back.
	holders []window.Partition
	holder  *lane
	holding int
	dozing  time.Duration

	trigger trigger.Trigger
	batch   trigger.Batch
	// What the batch started from.
	committed struct {
		promise promise
		results int64
		at      time.Time
	}

	reading  reading
	reporter reporter
	room     room
}

// promise is what the query tells those downstream.
type promise struct {
	watermark         int64
	resting, finished bool
}

func newSession(t *task, q *sql.Query, config pipeline.Config, out output) *session {
	if config.Sink == nil {
		config.Sink = out
	}
	config.Schemas = t.run.registry.Schemas()
	config.Threads = cmp.Or(t.run.test.threads, runtime.GOMAXPROCS(0))
	config.PieceRows = cmp.Or(t.run.test.pieceRows, pieceRows)
	config.BlockBytes = t.run.test.blockBytes
	s := &session{task: t, pipe: pipeline.New(q, config), out: out, room: room{share: t.share}}
	s.watermark = window.Watermark{Value: window.Unknown, Holder: -1}
	s.committed.promise.watermark = window.Unknown
	settings := t.query.Settings
	s.trigger = trigger.Trigger{Size: settings.BatchSize, Delay: millis(settings.MaxDelay)}
	if settings.MaxDelay == sql.Auto {
		s.trigger.Auto = &trigger.Controller{Floor: millis(settings.AutoDelayFloor), Ceiling: millis(settings.AutoDelayCeiling)}
	}
	return s
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// loop runs until the input ends or the context does, and then commits what it has.
func (s *session) loop(ctx context.Context) (err error) {
	defer func() {
		if errors.Is(err, errStoppedWaiting) {
			err = s.out.settle()
		}
	}()
	defer pipeline.CatchLimit(&err)
	timer := time.NewTimer(tick)
	defer timer.Stop()
	s.publish()
	if s.preparing.Store(nil); s.host != nil {
		s.host.become(api.Running)
	}
	defer s.publish()
	defer func() { s.busy.Set(time.Now(), false) }()
	closeDatabases, err := s.openDatabases(ctx)
	defer closeDatabases()
	if err != nil {
		return err
	}
	for {
		now := time.Now()
		s.busy.Set(now, true)
		if err := s.poll(); err != nil {
			return err
		}
		if err := s.cutOver(ctx, now); err != nil {
			return unlessStopped(ctx, err)
		}
		s.advance(now)
		if err := s.closeWindows(ctx, now); err != nil {
			return err
		}
		if ctx.Err() != nil || s.over() {
			return s.finish(ctx)
		}
		if err := s.passBarrier(); err != nil {
			return err
		}
		if s.due(now) {
			s.reporter.count(s.trigger.Full(&s.batch))
			if err := s.commit(); err != nil {
				return err
			}
		}
		took, err := s.read(ctx, now)
		if s.shared != nil && err == nil {
			var received bool
			received, err = s.shared.receive(s, now)
			took = took || received
		}
		if stop := (*pipeline.Stop)(nil); errors.As(err, &stop) {
			s.advance(now)
			return errors.Join(s.closeWindows(ctx, now), s.commit(), s.out.settle(), stop)
		} else if err != nil {
			return err
		}
		s.batch.Busy += time.Since(now)
		s.report(now)
		s.doze(now)
		if took {
			s.admitVisit()
		} else {
			s.sleep(ctx, timer)
		}
	}
}

func (s *session) sleep(ctx context.Context, timer *time.Timer) {
	wait := max(tick, s.dozing)
	if s.reporter.behind {
		wait = publishEvery
	}
	if !s.batch.Opened.IsZero() && !s.out.busy() {
		wait = min(wait, time.Until(s.trigger.Deadline(&s.batch)))
	}
	timer.Reset(wait)
	s.busy.Set(time.Now(), false)
	select {
	case <-ctx.Done():
	case <-s.wake:
	case <-timer.C:
	case visit := <-s.visits:
		visit(s)
	}
}

// closeWindows gives the rows of every window that the watermark has reached, committing on the way if they are many.
func (s *session) closeWindows(ctx context.Context, now time.Time) error {
	for more := true; more; {
		var err error
		if more = false; ctx.Err() == nil && s.loading() == nil {
			if more, err = s.pipe.Step(s.watermark.Value); err != nil {
				return err
			}
		}
		if more {
			s.batch.Open(now)
			s.reporter.closed(now)
			s.reporter.anyClosed = true
		}
		full, err := s.out.pass(s)
		if err == nil && full {
			s.reporter.closedBy.Limit++
			err = s.commit()
		}
		if err == nil {
			err = s.relieve(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) promise() promise {
	resting := s.watermark.Resting
	if resting { // rows that one step has just given may now wait in the next
		first, _ := s.pipe.Waiting()
		resting = first == window.Unknown
	}
	return promise{s.pipe.Watermark(s.watermark.Value), resting, s.finished}
}

func (s *session) results() int64 {
	n := &s.pipe.Counts
	return n.Rows + n.FailedRows + n.Late + n.Malformed + n.Future + n.Error
}

// openIfMoved opens a batch for progress that came with no record, such as the clock's.
func (s *session) openIfMoved(now time.Time) {
	promised := s.promise()
	if s.dozing > 0 && now.Sub(s.committed.at) < unaskedProgress {
		promised.watermark = s.committed.promise.watermark
	}
	moved := promised != s.committed.promise || slices.ContainsFunc(s.lanes, (*lane).moved) || s.hasNews()
	if moved {
		s.batch.Open(now)
	}
}

func (s *session) hasNews() bool { return s.shared != nil && s.shared.hasNews(s) }

// due reports whether the trigger closes the batch. One that only time would close waits for the
// commit before it, so that commits never queue.
func (s *session) due(now time.Time) bool {
	if s.openIfMoved(now); s.batch.Opened.IsZero() {
		return false
	}
	s.batch.Awaited = s.batch.Records == 0 || s.results() > s.committed.results || s.pipe.Changed() || s.hasNews()
	s.batch.CaughtUp = s.batch.CaughtUp || !s.backlog()
	return s.trigger.Full(&s.batch) || !s.out.busy() && !now.Before(s.trigger.Deadline(&s.batch))
}

func (s *session) commit() error {
	// From regular files, a running total is printed once, when it is final.
	for more := s.durable() || !s.bounded() || s.finished || !s.pipe.Totals(); more; {
		var err error
		if more, err = s.pipe.Flush(); err == nil && more {
			_, err = s.out.pass(s)
		}
		if err != nil {
			return err
		}
	}
	for _, l := range s.lanes {
		l.committed = l.positions()
	}
	s.committed.promise, s.committed.results, s.committed.at = s.promise(), s.results(), time.Now()
	err := s.out.commit(s)
	s.batch = trigger.Batch{}
	return err
}

func (s *session) finish(ctx context.Context) error {
	stopped := ctx.Err() != nil
	s.finished, s.dozing = s.inputEnded && !stopped, 0
	if s.finished {
		if err := s.pipe.FinishTotal(); err != nil {
			return err
		}
		if err := s.flushSpilledTotals(ctx); err != nil {
			return err
		}
	}
	if s.openIfMoved(time.Now()); !s.batch.Opened.IsZero() {
		if err := s.commit(); err != nil {
			return err
		}
	}
	if err := s.settle(); err != nil || stopped || s.tenure != nil && !s.finished {
		return err
	}
	close(s.ended)
	return nil
}
