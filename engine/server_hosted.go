package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

const (
	// maxRetryWait is the longest pause before a served query is tried again.
	maxRetryWait = time.Minute
	// maxSnapshots is how many stopped queries may have their state loaded at once.
	maxSnapshots = 2
	// acceptLossFor is how long a resume that accepts a loss holds, for whichever server comes to run the query.
	acceptLossFor = time.Minute
)

// hosted is one revision of a query in a server. Any change to its entry or its role gives it a new host.
type hosted struct {
	server *server
	entry  *catalog.Query
	role   role
	tenure *tenure
	task   *task // nil unless the entry and the role say to run
	log    *slog.Logger

	life     context.Context
	stop     context.CancelFunc
	previous *hosted
	// settled closes when the query first runs, fails, or says what it is waiting for. rested closes
	// when it has let go of its directory, and done when the host has nothing more to do.
	settled, rested, done chan struct{}
	settle                func()

	// latest is what its session last published, or what it had committed if it is not running.
	latest atomic.Pointer[api.Query]
	*annals
	// stuck means that the last error is that of an attempt to drop it.
	stuck atomic.Bool

	mu    sync.Mutex
	state api.State
}

// annals outlive a query's revisions.
type annals struct {
	lastError atomic.Pointer[api.Fault]
	restarts  atomic.Int64
	diskBytes atomic.Int64
	// acceptLossUntil is for the next task to start, if that is before this time, in milliseconds.
	acceptLossUntil atomic.Int64
	// owners counts the hosts that run it as a single query, or have yet to stop.
	owners atomic.Int64
	// directory is held by whoever has the state directory open.
	directory chan struct{}
	recent    recentSamples
}

func (s *server) newHosted(entry *catalog.Query, role role, previous *hosted) *hosted {
	h := &hosted{
		server: s, entry: entry, role: role, tenure: newTenure(s.cluster), previous: previous, log: s.log.With("query", entry.Name), annals: &annals{directory: make(chan struct{}, 1)},
		settled: make(chan struct{}), rested: make(chan struct{}), done: make(chan struct{}), state: api.Starting,
	}
	h.settle = sync.OnceFunc(func() { close(h.settled) })
	h.life, h.stop = context.WithCancel(s.life)
	if previous != nil {
		h.annals = previous.annals
		if h.inherit(); entry.AcceptLoss != previous.entry.AcceptLoss && entry.AcceptLoss != "" {
			h.acceptLossUntil.Store(time.Now().Add(acceptLossFor).UnixMilli())
		}
	}
	switch {
	case entry.Dropping:
		h.state = api.Dropping
	case entry.Broken != nil:
		h.state = api.Failed
		h.noteError(fmt.Errorf("its stored SQL does not compile: %w", entry.Broken))
	case entry.Paused:
		h.state = api.Paused
	case entry.Waits != nil, role != owner && role != sharer:
	default:
		r := s.newRun()
		r.wereEmpty = entry.WereEmpty
		r.AcceptLoss = time.Now().UnixMilli() < h.acceptLossUntil.Swap(0) && entry.AcceptLoss != ""
		r.Notice = func(message string) { h.log.Info(strings.TrimPrefix(message, entry.Name+": ")) }
		h.task = newTask(r, entry.Plan)
		h.task.host, r.tasks = h, []*task{h.task}
		h.task.claim = serverClaim + h.task.claim
		if h.task.starting("it is starting"); role == owner {
			h.owners.Add(1)
		}
	}
	return h
}

// inherit takes the last host's status, if that was of the same state.
func (h *hosted) inherit() {
	if h.previous.entry.Void == h.entry.Void && h.previous.role == h.role {
		h.latest.Store(h.previous.latest.Load())
	}
}

func (h *hosted) current() api.State {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}

func (h *hosted) become(state api.State) {
	h.mu.Lock()
	changed := h.state != state
	h.state = state
	h.mu.Unlock()
	if h.settle(); changed && state == api.Running {
		h.log.Info("running")
	}
}

func (h *hosted) noteError(err error) {
	message := err.Error()
	if lost := lostInput(""); errors.As(err, &lost) {
		message = string(lost) + "\nweir resume with " + switchName("accept-loss") + " goes on without them, and weir reset starts again"
	}
	h.lastError.Store(&api.Fault{Message: message, Time: clockTime(time.Now())})
}

// noteFault is told of a fault that the query will try to get past.
func (h *hosted) noteFault(err error) {
	h.noteError(err)
	h.restarts.Add(1)
	h.become(api.Retrying)
}

func (h *hosted) supervise() {
	defer close(h.done)
	defer h.settle()
	if h.previous != nil {
		<-h.previous.done
		h.inherit()
		h.previous = nil
	}
	if h.role == owner && h.entry.Topology.Shared() {
		if !h.entry.Dropping {
			h.settle()
		}
		ctx, cancel := context.WithTimeout(h.life, settleWait)
		h.server.awaitOthers(ctx, h.entry) // they may still be committing
		cancel()
	}
	switch {
	case h.role == follower:
		h.settle()
		h.persist(h.keepWarm)
	case h.role == bystander && h.entry.Dropping:
		_ = h.withDirectory(h.life, h.removeDirectories) // failing that, the sweep removes them
	case h.role == bystander:
	case h.entry.Dropping:
		h.persist(h.drop)
	case h.task != nil:
		h.persist(h.runQuery)
	case h.entry.Waits != nil && !h.entry.Paused:
		h.persist(h.awaitRecords)
	}
	if close(h.rested); h.task != nil && h.role == owner {
		h.owners.Add(-1)
	}
	h.server.cluster.changed()
	h.settle()
	if h.life.Err() == nil && h.role == owner && h.entry.Plan != nil && !h.entry.Dropping && h.latest.Load() == nil {
		err := h.contain(func() error {
			return h.snapshot(h.life, func(s *snapshot) { h.latest.Store(s.status()) })
		})
		if err != nil && h.life.Err() == nil {
			h.log.Warn("cannot read what it had committed, so its status has no counts", "error", err.Error())
		}
	}
}

// persist does work until it succeeds or fails for good, with longer and longer pauses.
func (h *hosted) persist(work func() error) {
	for wait := time.Second; ; wait = min(2*wait, maxRetryWait) {
		started := time.Now()
		err := h.withDirectory(h.life, func() error { return h.contain(work) })
		if err == nil || h.life.Err() != nil {
			return
		}
		if lasting(err) && !h.entry.Dropping {
			h.noteError(err)
			h.become(api.Failed)
			h.log.Error("failed", "error", h.lastError.Load().Message)
			return
		}
		if time.Since(started) > 2*maxRetryWait {
			wait = time.Second
		}
		if h.log.Warn("trying again", "in", wait.String(), "error", err.Error()); h.entry.Dropping {
			h.noteError(err)
			h.stuck.Store(true)
			h.settle()
		} else {
			h.noteFault(err)
		}
		if !kafka.Sleep(h.life, wait) {
			return
		}
	}
}

// withDirectory stops waiting when the host is replaced, since the next may keep the directory for good.
func (h *hosted) withDirectory(ctx context.Context, use func() error) error {
	select {
	case h.directory <- struct{}{}:
		defer func() { <-h.directory }()
		return use()
	case <-h.life.Done():
		return h.life.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errBug = errors.New("a bug in weir stopped it")

// contain keeps a broken invariant in one query from ending the others.
func (h *hosted) contain(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			first, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
			err = fmt.Errorf("%w: %s; the server's log has the rest", errBug, first)
			h.log.Error("panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	return work()
}

// lasting reports whether an error needs a person. Any other may pass: a disk can be freed, and an ACL granted.
func lasting(err error) bool {
	return errors.As(err, new(*pipeline.Stop)) || errors.As(err, new(lostInput)) || errors.As(err, new(window.Limit)) ||
		slices.ContainsFunc([]error{ErrInvalid, errFenced, errWriterReset, errBug, state.ErrDamaged, state.ErrVersion}, func(kind error) bool { return errors.Is(err, kind) })
}

func (h *hosted) runQuery() error {
	t := h.task
	if h.entry.Void != "" && !t.claimed {
		changelog, err := t.run.client.Topic(h.life, t.run.name(changelogKind, t.query.Name))
		if err != nil {
			return err
		}
		t.run.Reset = changelog.Exists() && changelog.ID() == h.entry.Void
	}
	if err := t.openFiles(); err != nil {
		return errors.New(err.Error()) // no mistake now, since the file may come back
	}
	var err error
	if h.role == sharer {
		err = t.runShared(h.life, h.tenure)
	} else {
		err = h.runOwned()
	}
	if err == nil && happened(t.ended) {
		h.become(api.Finished)
	}
	return err
}

func (h *hosted) drop() error {
	s, name := h.server, h.entry.Name
	if err := s.cluster.confirm(h.life); err != nil {
		return err
	}
	err := s.shared.drop(h.life, s.shared.client, name, h.entry.Meaning)
	if errors.Is(err, kafka.ErrInterrupted) { // its neighbour's drop may have just deleted a topic that they shared
		err = s.shared.drop(h.life, s.shared.client, name, h.entry.Meaning)
	}
	if err != nil {
		return err
	}
	h.log.Info("dropped")
	return s.amend(h.life, func(next *catalog.Catalog) error {
		if next.Queries[name] == h.entry {
			delete(next.Queries, name)
		}
		return nil
	})
}

// awaitWriters waits until a stream's readers can know of the writers that started together with this
// query. Otherwise their rows could be read with no watermark, or be passed by another writer's.
func (t *task) awaitWriters(ctx context.Context, client *kafka.Client, stream string) error {
	if t.host == nil {
		return nil
	}
	for since := time.Now(); ; {
		awaited, queries := maps.Clone(t.host.entry.After), t.host.server.catalog.latest.Load().Queries
		maps.DeleteFunc(awaited, func(name, _ string) bool {
			return queries[name] == nil || queries[name].Dropping || queries[name].Meaning.Target() != stream
		})
		if len(awaited) == 0 {
			return nil
		}
		progress, err := client.Topic(ctx, t.run.name(progressKind, stream))
		if err != nil {
			return err
		}
		board, _, err := readBoard(ctx, client, progress, kafka.Committed, 0)
		if err != nil {
			return err
		}
		maps.DeleteFunc(awaited, func(name, void string) bool {
			return board.Writers[name] != nil && board.Writers[name].Latest.Generation != void
		})
		if len(awaited) == 0 {
			return nil
		}
		name := slices.Min(slices.Collect(maps.Keys(awaited)))
		t.starting("it waits for query %s, which writes %s, to start", name, stream)
		if other := (*t.host.server.hosts.Load())[name]; other != nil && other.stalled(since) {
			t.host.become(api.Starting)
		}
		if !t.poll(ctx, since) {
			return ctx.Err()
		}
	}
}

// stalled reports whether a query that has been awaited for some time is not about to start. Of one that runs elsewhere, that is a guess.
func (h *hosted) stalled(awaited time.Time) bool {
	if h.computes() {
		return happened(h.settled) && h.current() != api.Running
	}
	return !runs(h.entry) || time.Since(awaited) > statusPatience
}

// wakeReaders tells the queries that may be waiting for a topic, or for its writers, to look again.
func (s *server) wakeReaders(topic string) {
	for _, h := range *s.hosts.Load() {
		if m := h.entry.Meaning; h.task != nil && h.task.preparing.Load() != nil && (m.Target() == topic || slices.Contains(m.Sources(), topic)) {
			kafka.Signal(h.task.wake)
		}
	}
}
