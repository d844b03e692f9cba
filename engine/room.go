package engine

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/state"
)

const (
	// Spilled blocks are committed, and then written to the disk, in loads of a sixteenth of the
	// allowance, within these bounds. A query waits once four loads are on their way.
	leastLoad = 256 << 10
	mostLoad  = 32 << 20
	// diskRetry is how often a disk that cannot be written is tried again.
	diskRetry = time.Second
)

// room is a session's part of the memory, and the way by which state leaves it.
type room struct {
	share *memory.Share // nil if nothing is ever spilled
	// stow sends the spilled blocks on their way to the disk, and waits if too much is.
	stow      func(ctx context.Context, s *session, due bool) error
	usage     pipeline.Usage
	allowance int
	spilled   bool
}

// joinPool gives the task a share until the function returned is called.
func (t *task) joinPool() (leave func()) {
	t.share = t.run.pool.Join(t.query.Settings.Memory, func() { kafka.Signal(t.wake) })
	t.allow(0)
	return t.share.Leave
}

// allow returns what the task may use, given what it needs.
func (t *task) allow(needs int) int {
	allowance := int(t.share.Allowance(int64(needs)))
	if t.run.test.memory > 0 {
		t.load.Store(int64(t.run.test.memory))
		return t.run.test.memory
	}
	t.load.Store(int64(min(max(allowance/16, leastLoad), mostLoad)))
	return allowance
}

// relieve keeps the state within the session's allowance. It may commit.
func (s *session) relieve(ctx context.Context) error {
	r := &s.room
	for more := r.share != nil; more && ctx.Err() == nil; {
		r.usage = s.pipe.Usage()
		r.allowance = s.allow(r.usage.Needs())
		if more = s.pipe.Relieve(r.usage, r.allowance); more {
			s.run.pool.Pressed()
		}
		if more || r.usage.Stored > 0 {
			r.usage, r.spilled = s.pipe.Usage(), true
		}
		if note := s.run.test.spilled; note != nil && r.usage.Stored > 0 {
			note()
		}
		if err := r.stow(ctx, s, r.usage.Unsaved+r.usage.Freed/4 >= int(s.load.Load())); err != nil {
			return err
		}
		if more {
			s.report(time.Now())
		}
	}
	return nil
}

// flushSpilledTotals gives the rows that a run which commits nothing has kept for its end, within its allowance.
func (s *session) flushSpilledTotals(ctx context.Context) (err error) {
	for more := s.room.spilled && !s.durable() && s.pipe.Totals(); more && err == nil; {
		if more, err = s.pipe.Flush(); err == nil {
			_, err = s.out.pass(s)
		}
		if err == nil {
			err = s.relieve(ctx)
		}
	}
	return err
}

// mostUnsaved is how many changed groups close a batch.
func (r *room) mostUnsaved() int { return min(max(r.allowance/512, leastUnsaved), maxUnsaved) }

// awaitDisk tries a write until it succeeds, and meanwhile says why the query has stopped.
func (t *task) awaitDisk(ctx context.Context, dir string, write func() error) error {
	err := write()
	if err == nil {
		return nil
	}
	t.notice("stopped until %s can be written: %v. Nothing is lost, and it goes on by itself once there is room", dir, err)
	defer t.showStopped(ctx, fmt.Errorf("%s cannot be written: %w", dir, err))()
	for err != nil {
		t.starting("it has stopped until %s can be written: %v", dir, err)
		if !kafka.Sleep(ctx, diskRetry) {
			return ctx.Err()
		}
		err = write()
	}
	t.notice("%s can be written again, so the query goes on", dir)
	return nil
}

// showStopped makes a wait for the disk a fault in the query's status, until the function returned is called.
func (t *task) showStopped(ctx context.Context, cause error) (undo func()) {
	said, was := t.preparing.Load(), api.Running
	t.starting("it has stopped, since %v", cause)
	if t.diskless.Store(true); t.host != nil {
		was = t.host.current()
		t.host.noteError(cause)
		t.host.become(api.Retrying)
	}
	return func() {
		if t.host != nil && ctx.Err() == nil {
			t.host.become(was)
		}
		t.diskless.Store(false)
		t.preparing.Store(said)
	}
}

// stow implements room's. A block leaves memory only when it has been committed, and a checkpoint has it.
func (o *topicOutput) stow(ctx context.Context, s *session, due bool) error {
	if u := s.room.usage; u.Unsaved+u.Freed > 0 {
		s.batch.Open(time.Now())
	}
	if due {
		s.reporter.closedBy.Limit++
		if err := s.commit(); err != nil {
			return err
		}
	}
	// Changes to state that is in memory can wait for longer, since there is only so much of it.
	most := 4 * int(s.load.Load())
	if !s.room.spilled {
		most = max(most, s.room.allowance/4)
	}
	for o.store.Waiting() > most && o.failure() == nil && ctx.Err() == nil {
		if o.checkpointFails.Load() {
			return o.awaitCheckpoint(ctx, s)
		}
		if o.store.Fresh() { // or else what waits is yet to be committed, or is being written
			kafka.Signal(o.checkpointSoon)
		}
		select {
		case <-o.checkpointed:
		case <-time.After(publishEvery):
		}
	}
	return o.failure()
}

func (o *topicOutput) awaitCheckpoint(ctx context.Context, s *session) error {
	if !s.batch.Opened.IsZero() { // or its transaction would hold up readers, and time out
		if err := s.commit(); err != nil {
			return err
		}
	}
	if err := o.settle(); err != nil {
		return err
	}
	s.publish()
	_ = s.awaitDisk(ctx, "the state directory "+s.stateDir(), o.store.Checkpoint) // the loop sees that the context has ended
	return nil
}

// scratch holds what is spilled by a run that commits nothing.
type scratch struct {
	disk     *state.Scratch
	store    *state.Store
	journals journals
	// written has the outcome of the write that is under way, or is nil.
	written chan error
	bytes   atomic.Int64
}

// scratchDisk is in the state directory if one was named or exists, and otherwise among the temporary files.
func (r *run) scratchDisk() *state.Scratch {
	if _, err := os.Stat(r.StateDir); err == nil || r.StateDir != defaultStateDir {
		return &state.Scratch{Parent: r.StateDir}
	}
	return &state.Scratch{Parent: os.TempDir()}
}

func (r *run) newScratch(shards int) *scratch {
	c := &scratch{disk: r.scratchDisk(), journals: newJournals(shards)}
	c.store, _ = state.NewStore(c.disk) // it is empty
	return c
}

// stow implements room's. It writes one load while the next is made.
func (c *scratch) stow(ctx context.Context, s *session, due bool) error {
	if !due {
		return nil
	}
	if c.wait() != nil {
		if s.awaitDisk(ctx, fmt.Sprintf("%s, where state beyond memory goes,", c.disk.Parent), c.store.Checkpoint) != nil {
			return nil //nolint:nilerr // the loop sees that the context has ended
		}
	}
	s.pipe.SaveCold(c.journals)
	c.store.Apply(c.journals.drain(), state.Mark{})
	written := make(chan error, 1)
	c.written = written
	go func() {
		err := c.store.Checkpoint()
		c.bytes.Store(c.disk.Bytes())
		written <- err
	}()
	return nil
}

func (c *scratch) wait() error {
	written := c.written
	if c.written = nil; written == nil {
		return nil
	}
	return <-written
}

func (c *scratch) close() error {
	_ = c.wait() // nothing needs it any more
	return c.disk.Close()
}
