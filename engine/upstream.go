package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

const (
	// lookEvery is how often a stream is checked for a first writer, and for writers that were dropped.
	lookEvery = 2 * time.Second
	// dropChecks is how many of those checks in a row must miss a writer's changelog. A broker that
	// has just started can be behind, and letting a live writer go would make its rows late.
	dropChecks = 3
)

var errWriterReset = errors.New("has been reset, so rows would repeat")

// upstream follows the progress topic of a query's input, in the background.
type upstream struct {
	*inlet
	client  *kafka.Client
	stop    context.CancelFunc
	workers sync.WaitGroup
	// dozing makes checks rare, and roused ends the wait for the next one.
	dozing atomic.Bool
	roused chan struct{}

	mu     sync.Mutex
	topic  kafka.Topic // may not exist
	board  *chain.Board
	offset int64
	// generations are those of the writers whose rows have been read.
	generations map[string]string
	err         error
}

func (in *inlet) watchUpstream(ctx context.Context, client *kafka.Client) (*upstream, error) {
	u := &upstream{inlet: in, client: client, board: chain.NewBoard(), generations: map[string]string{}, roused: make(chan struct{}, 1)}
	least := int64(0)
	for _, w := range in.writers {
		least = max(least, w.registeredAt)
	}
	for {
		found, err := u.load(ctx, least)
		if denied, is := errors.AsType[*kafka.Denied](err); is && !in.task.durable() && len(in.writers) == 0 {
			// Whoever may read a topic may query it, as they could under another cluster's name.
			in.task.notice("%s, so %s is read as if no query wrote it", denied.Missing(), in.Options.Topic)
			u.topic, u.board, u.stop = kafka.Topic{}, chain.NewBoard(), func() {}
			return u, nil
		} else if err != nil {
			return nil, err
		}
		if found || len(in.writers) == 0 {
			break
		}
		if !kafka.Sleep(ctx, 50*time.Millisecond) { // this broker has not heard of the topic yet
			return nil, ctx.Err()
		}
	}
	ctx, u.stop = context.WithCancel(context.Background())
	u.workers.Go(func() { u.fail(ctx, u.tail(ctx)) })
	u.workers.Go(func() { u.fail(ctx, u.watchForDrops(ctx)) })
	return u, nil
}

func (u *upstream) close() {
	u.stop()
	u.workers.Wait()
}

func (u *upstream) doze(on bool) {
	if u.dozing.Swap(on) && !on {
		kafka.Signal(u.roused)
	}
}

// pause waits for the next check, and reports false if the context ends.
func (u *upstream) pause(ctx context.Context, roused <-chan struct{}, patient bool) bool {
	wait := lookEvery
	if patient && u.dozing.Load() {
		wait = 2 * kafka.MaxDoze
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-roused:
	case <-timer.C:
	}
	return true
}

func (u *upstream) fail(ctx context.Context, err error) {
	if ctx.Err() == nil {
		u.mu.Lock()
		u.err = err
		u.mu.Unlock()
		kafka.Signal(u.task.wake)
	}
}

// load reads the progress topic whole, so that no promise is applied before every writer is known.
func (u *upstream) load(ctx context.Context, least int64) (found bool, err error) {
	run := u.task.run
	topic, err := u.client.Topic(ctx, run.name(progressKind, u.Options.Topic))
	if err != nil || !topic.Exists() {
		return false, err
	}
	board, offset, err := readBoard(ctx, u.client, topic, kafka.Committed, least)
	if err != nil {
		return false, err
	}
	gone, err := run.dropped(ctx, u.client, u.outsiders(board))
	for _, query := range gone {
		board.Drop(query)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.topic, u.board, u.offset = topic, board, offset
	if err != nil {
		return false, err
	}
	return true, u.checkChanges(board)
}

// outsiders are the board's writers that other runs look after.
func (u *upstream) outsiders(board *chain.Board) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(board.Claims)), func(name string) bool {
		return slices.ContainsFunc(u.writers, func(w *task) bool { return w.query.Name == name })
	})
}

func (u *upstream) tail(ctx context.Context) error {
	for found := u.topic.Exists(); !found; {
		var err error
		if !u.pause(ctx, u.roused, true) {
			return nil
		} else if found, err = u.load(ctx, 0); err != nil {
			return err
		}
	}
	return u.client.Scan(ctx, u.topic, []int64{u.offset}, nil, kafka.Committed, func(_ int, records *record.List) error {
		defer kafka.Signal(u.task.wake)
		u.mu.Lock()
		defer u.mu.Unlock()
		if n := len(records.Records); n > 0 {
			u.offset = records.Records[n-1].Offset + 1
		}
		if err := applyAll(u.board, u.topic, records); err != nil {
			return err
		}
		return u.checkChanges(u.board)
	})
}

func (u *upstream) watchForDrops(ctx context.Context) error {
	for misses := map[string]int{}; u.pause(ctx, nil, len(misses) == 0); {
		u.mu.Lock()
		writers := u.outsiders(u.board)
		u.mu.Unlock()
		gone, err := u.task.run.dropped(ctx, u.client, writers)
		if err != nil {
			return err
		}
		maps.DeleteFunc(misses, func(query string, _ int) bool { return !slices.Contains(gone, query) })
		for _, query := range gone {
			if misses[query]++; misses[query] == dropChecks {
				u.task.notice("query %s has been dropped, and no longer holds the watermark back", query)
				u.mu.Lock()
				u.board.Drop(query)
				u.mu.Unlock()
			}
		}
	}
	return nil
}

// expect says which generations of the writers the stored state has read.
func (u *upstream) expect(generations map[string]string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.Copy(u.generations, generations)
}

// read returns the generations to store.
func (u *upstream) read() map[string]string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return maps.Clone(u.generations)
}

// progressTopic is empty until that exists.
func (u *upstream) progressTopic() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.topic.Name
}

// restarts gives, for each writer that has been reset, where its new output begins.
func (u *upstream) restarts() map[string][]int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	starts := map[string][]int64{}
	for name, w := range u.board.Writers {
		if len(w.Latest.Starts) > 0 {
			starts[name] = w.Latest.Starts
		}
	}
	return starts
}

func (u *upstream) reached(offset int64) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.offset >= offset
}

// standing reports whether queries write the stream, and what they allow a reader at these positions.
func (u *upstream) standing(positions []int64) (written bool, standing chain.Standing, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for name, w := range u.board.Writers {
		if read, known := u.generations[name]; known && read != w.Latest.Generation {
			return false, standing, fmt.Errorf("query %s, which writes its input, %w; start this query again too, with --reset or weir reset", name, errWriterReset)
		}
		u.generations[name] = w.Latest.Generation
	}
	return u.board.Written(), u.board.Standing(positions), u.err
}
