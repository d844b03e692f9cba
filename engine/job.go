package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

// ErrStopped matches, with errors.Is, the error of a [Job]'s method that needs a query which has finished, stopped or failed.
// If one failed, the error wraps the cause too.
var ErrStopped = errors.New("no longer running")

// Job is a script that is running. Its methods may be called from any goroutine, but only Status from one of the Config's callbacks.
type Job struct {
	run *run
	// turn is held to send, and flushing to flush. tablesSent and streamsSent say what was sent last.
	turn                    chan struct{}
	tablesSent, streamsSent bool
	flushing                chan struct{}

	done     chan struct{}
	statuses []Status
	err      error
}

// Start is [Run] in the background. It returns once the script has been checked, and the context is that of the whole job.
// Unless its input ends, end the context and call Wait to let go of what the job holds.
func Start(ctx context.Context, script string, config Config) (*Job, error) {
	r := &run{Config: config, isJob: true}
	ctx, stop := context.WithCancel(ctx)
	err := r.checkConfig()
	var compiled *sql.Script
	if err == nil {
		compiled, err = r.compile(ctx, script, sql.Env{}, r.Until == "")
	}
	if err == nil {
		err = r.prepare(ctx, compiled)
	}
	if err != nil {
		stop()
		r.close()
		return nil, err
	}
	j := &Job{run: r, turn: make(chan struct{}, 1), flushing: make(chan struct{}, 1), done: make(chan struct{})}
	var pumps sync.WaitGroup
	for _, f := range r.feeders {
		j.tablesSent = j.tablesSent || f.table // so that they are loaded, even with no rows
		pumps.Go(func() { f.pump(ctx) })
	}
	go func() {
		defer close(j.done)
		j.statuses, j.err = r.runTasks(ctx)
		stop()
		pumps.Wait()
		r.close()
		for _, f := range r.feeders {
			if unread := f.close(); j.err == nil {
				j.err = unread
			}
		}
	}()
	return j, nil
}

// Wait waits for the job to stop, and returns what [Run] would. It is an error if the context ended while
// rows that had been sent were still to be read, or could not be committed: Flush first.
func (j *Job) Wait() ([]Status, error) {
	<-j.done
	return slices.Clone(j.statuses), j.err
}

// Status returns that of each query, each after those that it reads. It is up to date after Flush, and otherwise a tenth of a second old or so.
func (j *Job) Status() []Status {
	all := make([]Status, len(j.run.tasks))
	for i, t := range j.run.tasks {
		if s := t.status.Load(); s != nil {
			all[i] = *s
		} else if all[i].Query = t.query.Name; t.preparing.Load() != nil {
			all[i].WaitingFor = *t.preparing.Load()
		}
	}
	return all
}

// Send gives a row to one of the Config's Feeds, and waits while the queries are a few thousand rows behind.
// If it returns an error, the row was not taken.
//
// The row is a struct, a map with string keys, or a JSON object in a []byte or a json.RawMessage. A struct's exported fields
// are named by their json tags. They are read as the fields of a JSON record are, so a row that does not
// fit the stream's columns is a dead letter, and not an error of Send.
func (j *Job) Send(ctx context.Context, stream string, row any) error {
	f, err := j.run.feeder(stream)
	if err != nil {
		return err
	}
	text, err := encodeRow(row)
	if err != nil {
		return fmt.Errorf("cannot send a row to %s: %w", f.name, err)
	}
	if err := acquire(ctx, j.turn); err != nil {
		return err
	}
	defer func() { <-j.turn }()
	// A lookup finds a table as it is when the row is read, so the two must not overtake each other.
	if f.table && j.streamsSent || !f.table && j.tablesSent {
		if err := j.Flush(ctx); err != nil {
			return err
		}
	}
	j.tablesSent, j.streamsSent = f.table, !f.table
	if err = f.add(ctx, text); errors.Is(err, errUnwanted) {
		return j.stopped(ctx, "the queries that read "+f.name+" are", f.readers())
	}
	return err
}

// End says that one of the Feeds will have no more rows. Once all of a query's input has ended, it closes every window and finishes,
// as with UntilEnd. To stop in a way that can be resumed, Flush and end the job's context instead.
func (j *Job) End(stream string) error {
	f, err := j.run.feeder(stream)
	if err == nil {
		f.end()
	}
	return err
}

// Flush waits until the rows that were sent before it have passed through every query of the script that they reach.
// The results that they cause have then been given to Results, or committed to Kafka along with the state.
// It closes no window that the rows' event times have not.
func (j *Job) Flush(ctx context.Context) error {
	if err := acquire(ctx, j.flushing); err != nil {
		return err
	}
	defer func() { <-j.flushing }()
	marks := map[*feeder]feedMark{}
	for _, f := range j.run.feeders {
		marks[f] = f.mark()
	}
	flushed := map[*task]*barrier{}
	for _, t := range j.run.tasks { // writers come before their readers
		b := newBarrier(t, marks, flushed)
		if b == nil {
			continue
		}
		flushed[t] = b
		t.barrier.Store(b)
		kafka.Signal(t.wake)
		select {
		case <-b.passed:
		case <-ctx.Done():
			t.barrier.Store(nil)
			return ctx.Err()
		case <-t.gone:
			if happened(b.passed) {
				continue
			} else if !t.fulfilled() {
				return j.stopped(ctx, "query "+t.query.Name+" is", []*task{t})
			}
			b.ends, b.progressEnd = t.last.Ends, t.endedAt
		}
	}
	return nil
}

func acquire(ctx context.Context, lock chan struct{}) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case lock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// fulfilled reports whether a task has done all that was wanted of it: it ran to its end, or all its readers did.
func (t *task) fulfilled() bool {
	return happened(t.ended) || len(t.readers.links) > 0 && !slices.ContainsFunc(t.readers.links, func(l *link) bool { return !l.reader.fulfilled() })
}

// stopped is the error for tasks that have gone. One that was cut short takes the whole job with it, which then says why.
func (j *Job) stopped(ctx context.Context, subject string, tasks []*task) error {
	if slices.ContainsFunc(tasks, func(t *task) bool { return !t.fulfilled() }) && await(ctx, j.done) == nil && j.err != nil {
		return fmt.Errorf("%s %w: %w", subject, ErrStopped, j.err)
	}
	return fmt.Errorf("%s %w", subject, ErrStopped)
}
