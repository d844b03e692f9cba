package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/engine/internal/scale"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/sql"
)

const (
	// maxRecoveries is how many recoveries in a row may end with nothing committed.
	maxRecoveries = 20
	maxBackoff    = 5 * time.Second
)

// task is one query for the length of a run. Its work is done in sessions: after a fault that
// leaves a commit in doubt, a new session starts from what Kafka says was committed.
type task struct {
	run   *run
	query *sql.Query
	// claim tells this process's copy of the query from any other.
	claim  string
	wake   chan struct{}
	status atomic.Pointer[Status]
	// host is nil unless the query is a server's.
	host *hosted
	// tenure is nil unless servers share its shards.
	tenure *tenure
	// visits are run by the session between rounds, when its state is whole.
	visits chan func(*session)
	// barrier is nil unless a Flush waits for it.
	barrier atomic.Pointer[barrier]
	// preparing says what the query does before a session runs, and is nil while one does.
	preparing atomic.Pointer[string]
	client    atomic.Pointer[kafka.Client] // of the latest session
	delay     atomic.Int64                 // of the last batch, in milliseconds
	// busy runs whenever a session is not asleep.
	busy    scale.Stopwatch
	outages outages

	share *memory.Share
	// load is how much goes to the disk at a time, and distrusted means that what was read from it was damaged.
	load       atomic.Int64
	distrusted bool
	// diskless means that it waits for a disk to have room. restoring is nil unless it reads its changelog.
	diskless  atomic.Bool
	restoring atomic.Pointer[api.Restore]

	// writers is nil until the schemas of its rows are settled.
	writers *writers

	inlets  []*inlet
	readers fanOut

	// registered closes once the stream's progress topic names the query, at an offset below
	// registeredAt. ended closes if it ran to its end, and its last promise is then below endedAt.
	// gone closes when it has stopped for any reason.
	registered, ended, gone chan struct{}
	registeredAt, endedAt   int64
	firstEnds               []int64 // of the target, before this run wrote to it
	last                    chain.Progress

	// What the first session settled, and later ones keep.
	claimed, wasReset, started bool
	generation                 string
	commits                    atomic.Int64
	letters                    int
	said                       sync.Map
}

func newTask(r *run, q *sql.Query) *task {
	t := &task{
		run: r, query: q, claim: rand.Text(), wake: make(chan struct{}, 1), visits: make(chan func(*session)),
		registered: make(chan struct{}), ended: make(chan struct{}), gone: make(chan struct{}),
	}
	t.outages.waiting = make(chan struct{}, 1)
	for _, s := range q.Sources {
		t.inlets = append(t.inlets, &inlet{Source: s, task: t})
	}
	return t
}

func (t *task) starting(format string, args ...any) {
	t.preparing.Store(new(fmt.Sprintf(format, args...)))
}

// poll waits before something is looked for again, the longer the older the search, and reports false if the context ends.
func (t *task) poll(ctx context.Context, since time.Time) bool {
	timer := time.NewTimer(min(max(time.Since(since)/10, 50*time.Millisecond), maxBackoff))
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-t.wake:
	case <-timer.C:
	}
	return true
}

func (t *task) durable() bool {
	return t.query.Target != nil && (len(t.run.Brokers) > 0 || t.run.rehearsal != nil)
}

func (t *task) usesKafka() bool {
	return t.durable() || slices.ContainsFunc(t.inlets, (*inlet).readsTopic)
}

// bounded reports whether all the input, tables aside, comes from regular files.
func (t *task) bounded() bool {
	return !slices.ContainsFunc(t.inlets, func(in *inlet) bool { return !in.isTable() && !in.bounded() })
}

func (t *task) notice(format string, args ...any) {
	t.run.notice(t.query.Name + ": " + fmt.Sprintf(format, args...))
}

func (t *task) noticeOnce(format string, args ...any) {
	if _, said := t.said.LoadOrStore(format, true); !said {
		t.notice(format, args...)
	}
}

func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

func (t *task) execute(ctx context.Context) error {
	defer close(t.gone)
	for _, in := range t.inlets {
		for _, w := range in.writers {
			if w.durable() {
				if err := await(ctx, w.registered); err != nil {
					return err
				}
			}
		}
	}
	if !t.durable() {
		return t.runLocal(ctx)
	}
	return t.runSessions(ctx)
}

// runSessions runs a query that writes to Kafka, for as long as it recovers from its faults.
func (t *task) runSessions(ctx context.Context) error {
	defer t.joinPool()()
	disk, err := t.openDisk(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if err := disk.Close(); err != nil {
			t.notice("cannot close the state directory, so the next start may take longer: %v", err)
		}
	}()
	for failures, backoff := 0, 50*time.Millisecond; ; failures, backoff = failures+1, min(2*backoff, maxBackoff) {
		before := t.commits.Load()
		err := t.runDurable(ctx, disk)
		if t.commits.Load() > before {
			failures, backoff = 0, 50*time.Millisecond
		}
		err = t.blameDisk(err, t.commits.Load() > before)
		// What was read from a pipe cannot be read again.
		if !errors.Is(err, kafka.ErrInterrupted) || failures == maxRecoveries || slices.ContainsFunc(t.inlets, func(in *inlet) bool { return len(in.links) > 0 }) {
			return err
		}
		t.notice("%v; recovering from the last commit", err)
		if t.host != nil {
			t.host.noteFault(err)
		}
		if !kafka.Sleep(ctx, backoff) {
			return nil
		}
	}
}

// runLocal runs a query that prints its rows or passes them on in memory.
func (t *task) runLocal(ctx context.Context) error {
	shards := cmp.Or(t.query.Settings.Shards, sql.DefaultShards)
	if t.query.Folder() != "" {
		return t.runToFolder(ctx, shards)
	}
	out := newLocalOutput(t)
	return t.runUncommitted(ctx, out.query, out.config(shards), out)
}

// runUncommitted runs the one session of a query that stores no state.
func (t *task) runUncommitted(ctx context.Context, q *sql.Query, config pipeline.Config, out output) error {
	defer t.joinPool()()
	spilled := t.run.newScratch(config.Shards)
	defer func() {
		if err := spilled.close(); err != nil {
			t.notice("cannot remove what it had spilled: %v", err)
		}
	}()
	config.Blocks = spilled.journals.blocks(spilled.store)
	s := newSession(t, q, config, out)
	s.room.stow = spilled.stow
	sources, err := t.findSources(ctx, t.run.client)
	defer sources.close()
	if err != nil {
		return err
	}
	defer s.closeLanes()
	if err := s.startLanes(ctx, sources, nil); err != nil {
		return err
	}
	if err := s.loop(ctx); !errors.Is(err, errUnwanted) {
		return err
	}
	return nil
}
