package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
)

const (
	// warmEvery is how often copies catch up, and trimEvery how often what has been read leaves the shuffle topic.
	warmEvery = 500 * time.Millisecond
	trimEvery = 5 * time.Second
)

// holder is one server's part in a shared query, from one fault to the next. It claims, restores and
// releases shards on its own goroutine, so that those which stay are computed meanwhile.
type holder struct {
	*task
	client *kafka.Client
	copies *copies
	// session names its claim, and transaction is the id that a later claim on its shards fences.
	session, transaction string
	plain                *kafka.Producer
	progress             kafka.Topic
	definition           chain.Definition

	own, ready []int
	running    *sharedSession // nil while it owns nothing
	trimmed    time.Time
}

// runShared is runSessions for a query whose shards are shared. It follows the tenure until the context ends.
func (t *task) runShared(ctx context.Context, tenure *tenure) error {
	t.tenure = tenure
	defer t.joinPool()()
	defer tenure.hold(assignment{})
	copies := newCopies(t)
	defer copies.close()
	for failures, backoff := 0, 50*time.Millisecond; ; failures, backoff = failures+1, min(2*backoff, maxBackoff) {
		before := t.commits.Load()
		err := t.hold(ctx, copies)
		if t.commits.Load() > before {
			failures, backoff = 0, 50*time.Millisecond
		}
		if errors.Is(err, errFenced) {
			err = fmt.Errorf("%w: another server is setting the query up", kafka.ErrInterrupted)
		}
		if err = t.blameDisk(err, t.commits.Load() > before); !errors.Is(err, kafka.ErrInterrupted) || failures == maxRecoveries {
			return unlessStopped(ctx, err)
		}
		t.notice("%v; recovering from the last commit", err)
		if t.host.noteFault(err); !kafka.Sleep(ctx, backoff) {
			return nil
		}
	}
}

func (t *task) hold(ctx context.Context, copies *copies) (err error) {
	for t.tenure.assigned().equal(assignment{}) {
		copies.keep(nil)
		t.tenure.hold(assignment{})
		t.standBy()
		select {
		case <-ctx.Done():
			return nil
		case <-t.tenure.news:
		}
	}
	h := &holder{task: t, copies: copies, session: rand.Text(), transaction: t.run.name(transactionKind, t.query.Name+"#"+t.tenure.member.node())}
	if h.client, err = kafka.New(t.run.kafkaOptions(t.query.Name + ": ")); err != nil {
		return err
	}
	defer h.client.Close()
	t.client.Store(h.client)
	if err := h.awaitSplit(ctx); err != nil || happened(t.ended) {
		return err
	}
	if h.plain, err = h.client.Producer(ctx); err != nil {
		return err
	}
	err = h.follow(ctx)
	if h.running != nil {
		if stopped := h.stop(); err == nil || ctx.Err() != nil {
			err = stopped
		}
	}
	return err
}

// standBy is the state of a server that owns none of the shards.
func (t *task) standBy() {
	t.host.latest.Store(new(api.Query))
	t.starting("it has none of its shards on this server")
	t.host.become(api.Running)
}

func without(all, some []int) []int {
	return slices.DeleteFunc(slices.Clone(all), func(shard int) bool { return slices.Contains(some, shard) })
}

func union(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// follow makes what the server holds match what it is assigned, until the context ends or something fails.
func (h *holder) follow(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		var err error
		want := h.tenure.assigned()
		if all := union(want.own, want.warm); len(all) > 0 && all[len(all)-1] >= h.definition.Shards {
			return invalidf("it was submitted with other shards than the %d that its state has; reset it", h.definition.Shards)
		}
		h.copies.keep(union(h.own, union(want.own, want.warm)))
		if leaving := without(h.own, want.own); len(leaving) > 0 {
			err = h.release(ctx, leaving)
		} else if coming := without(want.own, h.own); len(coming) > 0 {
			err = h.acquire(ctx, coming)
		} else if err = h.warm(ctx, without(want.warm, h.own)); err == nil {
			h.trim(ctx)
			err = h.rest(ctx, timer, len(want.warm) > 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *holder) rest(ctx context.Context, timer *time.Timer, warming bool) error {
	var ended <-chan struct{}
	if timer.Reset(trimEvery); warming {
		timer.Reset(warmEvery)
	}
	if h.running != nil {
		ended = h.running.done
	} else {
		h.standBy()
	}
	select {
	case <-ended:
		return h.stop()
	case <-ctx.Done():
	case <-h.tenure.news:
	case <-timer.C:
	}
	return nil
}

// untilNews returns a context that ends when the assignment is no longer the one given.
func (h *holder) untilNews(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	var ended <-chan struct{}
	if h.running != nil {
		ended = h.running.done
	}
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		defer cancel()
		select {
		case <-h.tenure.news:
			kafka.Signal(h.tenure.news)
		case <-ended:
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel()
		<-watched
	}
}

// warm brings copies up to what their owners have committed, but gives way to any news.
func (h *holder) warm(ctx context.Context, shards []int) error {
	h.ready = without(h.ready, without(h.ready, shards))
	if h.tenure.hold(assignment{h.own, h.ready}); len(shards) == 0 {
		return nil
	}
	patient, done := h.untilNews(ctx)
	defer done()
	if _, err := h.copies.catchUp(patient, h.client, shards, kafka.Committed); err != nil {
		return unlessStopped(patient, err)
	}
	h.ready = shards
	h.tenure.hold(assignment{h.own, h.ready})
	return nil
}

// claim says which shards the session has. With none, it withdraws.
func (h *holder) claim(ctx context.Context, shards []int) (end int64, err error) {
	r := chain.Holder{Transaction: h.transaction, Shards: shards}.Record(h.query.Name, h.session)
	return h.plain.SendOne(ctx, kafka.Address{Topic: h.progress.Name}, time.Now().UnixMilli(), r.Key, r.Value)
}

// acquire takes shards over. The claim comes after the session has its own producer, so that whoever
// reads the claim can fence that, and before it looks for others', so that of two who race, at least one is fenced.
func (h *holder) acquire(ctx context.Context, shards []int) (err error) {
	if err := h.tenure.member.confirm(ctx); err != nil || len(without(shards, h.tenure.assigned().own)) > 0 {
		return err
	}
	running := h.running
	if running == nil {
		h.starting("it is taking over %s, and restoring their state", count(int64(len(shards)), "shard"))
		if running, err = h.newSession(ctx); err != nil {
			return err
		}
		defer func() {
			if h.running == nil {
				running.close()
			}
		}()
	}
	own := union(h.own, shards)
	end, err := h.claim(ctx, own)
	if err != nil {
		return err
	}
	h.ready = without(h.ready, shards)
	h.tenure.hold(assignment{own, h.ready})
	board, end, err := readBoard(ctx, h.client, h.progress, kafka.Uncommitted, end)
	if err != nil {
		return err
	} else if board.Claims[h.query.Name] != h.definition.Split {
		return errFenced
	}
	rivals := maps.Clone(board.Holders[h.query.Name])
	maps.DeleteFunc(rivals, func(session string, other chain.Holder) bool {
		return session == h.session || other.Transaction != h.transaction && len(without(other.Shards, shards)) == len(other.Shards)
	})
	if err := fenceHolders(ctx, h.client, h.plain, h.progress, h.query.Name, rivals, h.transaction); err != nil {
		return err
	}
	arrivals, err := h.copies.restore(ctx, h.client, shards, running.pipe)
	if err != nil {
		return err
	}
	if h.running == nil {
		running.board, running.boardEnd = board, end
	}
	if err := running.reshape(ctx, arrivals, nil); err != nil {
		return err
	}
	h.own, h.running, h.started, h.distrusted = own, running, true, h.distrusted && h.running == nil
	return nil
}

// fenceHolders settles the transactions of some sessions, and deletes their claims. Those with the id that is spared are fenced already.
func fenceHolders(ctx context.Context, client *kafka.Client, plain *kafka.Producer, progress kafka.Topic, query string, holders map[string]chain.Holder, spared string) error {
	for _, session := range slices.Sorted(maps.Keys(holders)) {
		if id := holders[session].Transaction; id != spared {
			if _, err := client.Fence(ctx, id); err != nil {
				return err
			}
		}
		r := chain.Holder{}.Record(query, session)
		if _, err := plain.SendOne(ctx, kafka.Address{Topic: progress.Name}, time.Now().UnixMilli(), r.Key, r.Value); err != nil {
			return err
		}
	}
	return nil
}

// release commits shards and gives them up, so that their next owner need not fence this server.
func (h *holder) release(ctx context.Context, shards []int) (err error) {
	own := without(h.own, shards)
	if len(own) == 0 {
		err = h.stop()
	} else if err = h.running.reshape(ctx, nil, shards); err == nil {
		_, err = h.claim(ctx, own)
	}
	if err == nil {
		h.own, h.ready = own, union(h.ready, without(shards, without(shards, h.tenure.assigned().warm)))
		h.tenure.hold(assignment{h.own, h.ready})
	}
	return err
}

// stop ends the session, and withdraws its claim if its last transaction is settled.
func (h *holder) stop() error {
	running := h.running
	h.running = nil
	if err := running.stop(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = h.claim(ctx, nil) // failing that, the next owner fences this server, which does no harm
	return nil
}

// trim lets a failure pass: the next try deletes the same and more.
func (h *holder) trim(ctx context.Context) {
	if h.running == nil || time.Since(h.trimmed) < trimEvery {
		return
	}
	h.trimmed = time.Now()
	if read := h.running.exchanged.Swap(nil); read != nil {
		ctx, cancel := context.WithTimeout(ctx, trimEvery)
		defer cancel()
		name := h.run.name(shuffleKind, h.query.Name)
		if err := h.client.Trim(ctx, name, *read); err != nil && ctx.Err() == nil {
			h.noticeOnce("cannot delete what has been read of topic %s, which will grow until it can: %v", name, err)
		}
	}
}
