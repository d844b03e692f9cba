package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// sharedSession is a session whose shards come and go. Its methods are for the holder's goroutine.
type sharedSession struct {
	*session
	*topicOutput
	holder *holder
	lent   *lentCopies

	cancel         context.CancelFunc
	stopCommitting func()
	// done closes when the loop has ended, with err.
	done chan struct{}
	err  error
}

// newSession fences the server's earlier one, and owns nothing yet.
func (h *holder) newSession(ctx context.Context) (_ *sharedSession, err error) {
	t, d := h.task, h.definition
	r := &sharedSession{holder: h, lent: new(lentCopies)}
	o := &topicOutput{task: t, client: h.client, asked: map[string]int64{}, changelog: h.copies.changelog, progressTopic: h.progress, journals: newJournals(d.Shards)}
	r.topicOutput, o.store = o, r.lent
	if err := t.findWriters(ctx); err != nil {
		return nil, err
	}
	if o.plain, err = h.client.Producer(ctx); err != nil {
		return nil, err
	}
	if o.transactional, err = h.client.Fence(ctx, h.transaction); err != nil {
		return nil, err
	}
	config, err := o.openTargets(ctx, 1)
	if err != nil {
		return nil, err
	}
	o.mark = state.Mark{Offsets: make([]int64, d.Shards)}
	o.progress = chain.Progress{Generation: o.changelog.ID(), Of: d.Shards, Ends: make([]int64, len(o.target.Leaders))}
	tables := t.run.newScratch(d.Shards)
	config.Topology, config.Blocks = d.Topology, tables.journals.blocks(tables.store)
	r.session = newSession(t, t.query, config, o)
	r.room.stow = o.stow
	r.shared = newSharing(d, tables)
	if o.exchanges = r.pipe.Exchanges(d.Topology); o.exchanges {
		err = r.shared.findExchange(ctx, h)
	}
	return r, err
}

// reshape commits, changes which shards the session owns, and starts it if it has not started.
func (r *sharedSession) reshape(ctx context.Context, arrivals []arrival, leaving []int) error {
	// What is slow comes first, while the session runs.
	fresh, err := r.holder.findSources(ctx, r.holder.client)
	defer func() { fresh.close() }()
	if err != nil {
		return err
	}
	for _, source := range fresh {
		if err := r.shared.checkInput(ctx, source, arrivals); err != nil {
			return err
		}
	}
	if r.done != nil {
		r.holder.preparing.Store(nil) // finding the sources may have said that it waits
	}
	if len(arrivals) > 0 {
		if err := r.checkTarget(ctx); err != nil {
			return err
		}
	}
	// Since the fence, all that these shards ever wrote is below these.
	ends, err := r.holder.client.Ends(ctx, r.target, kafka.Uncommitted)
	if err != nil {
		return err
	}
	change := func() error { return r.change(ctx, arrivals, leaving, fresh, ends) }
	if r.done == nil {
		return r.start(ctx, change)
	}
	changed := make(chan struct{})
	select {
	case r.visits <- func(*session) {
		defer close(changed)
		if err = errors.New("the session has failed"); r.failure() == nil {
			err = change()
		}
		if err != nil {
			r.fail(err)
			r.shared.broken = err
		}
	}:
		if <-changed; err == nil {
			return nil
		}
		<-r.done
	case <-r.done:
	}
	return errors.Join(r.err, ctx.Err())
}

// checkTarget ends a session that knows fewer of the target's partitions than a shard's last owner may have.
// Its promises would not cover the rows in the others, and keys would go back to where they were.
func (r *sharedSession) checkTarget(ctx context.Context) error {
	target, err := r.holder.client.Topic(ctx, r.target.Name)
	if err == nil && len(target.Leaders) > len(r.target.Leaders) {
		err = fmt.Errorf("%w: topic %s has gained partitions", kafka.ErrInterrupted, target.Name)
	}
	return err
}

func (r *sharedSession) start(ctx context.Context, change func() error) error {
	ctx, r.cancel = context.WithCancel(ctx)
	r.stopCommitting = r.startCommitting(ctx)
	if err := r.holder.host.contain(change); err != nil {
		return err
	}
	r.done = make(chan struct{})
	go func() {
		defer close(r.done)
		r.err = r.holder.host.contain(func() error { return r.loop(ctx) })
	}()
	return nil
}

// stop ends the session cleanly, unless it has failed.
func (r *sharedSession) stop() error {
	r.cancel()
	<-r.done
	r.close()
	return r.err
}

func (r *sharedSession) close() {
	if r.stopCommitting != nil {
		r.stopCommitting()
		r.cancel()
	}
	r.closeLanes()
	r.sources.close()
	r.shared.close()
}

// change runs on the session's goroutine. It exchanges some of fresh for sources that it is done with.
func (r *sharedSession) change(ctx context.Context, arrivals []arrival, leaving []int, fresh sources, ends []int64) (err error) {
	defer pipeline.CatchLimit(&err)
	s, o, shared := r.session, r.topicOutput, r.shared
	if len(shared.own) > 0 {
		if err := errors.Join(s.commit(), o.settle()); err != nil {
			return err
		}
		// The next owner must find the changelog's end after the commit's marker.
		if err := o.transactional.Finish(ctx); err != nil {
			return err
		}
	}
	r.lent.change(arrivals, leaving)
	for _, shard := range leaving {
		s.pipe.Install(s.pipe.NewShard(shard, nil), false)
		o.journals[shard], shared.places[shard] = state.NewJournal(shard), nil
	}
	for _, a := range arrivals {
		s.pipe.Install(a.state, true)
		o.journals[a.shard], o.mark.Offsets[a.shard], o.written[a.shard] = a.journal, a.mark.Offsets[a.shard], false
		o.progress.Starts = a.position.Starts
		if err := shared.adopt(s, a); err != nil {
			return err
		}
	}
	shared.regroup(s)
	o.progress.Shards, o.speaker = shared.own, chain.Speaker(s.query.Name, shared.own)
	for p := range o.progress.Ends {
		o.progress.Ends[p] = max(o.progress.Ends[p], ends[p])
	}
	if err := r.restartLanes(ctx, fresh, arrivals); err != nil {
		return err
	}
	if err := shared.restartExchange(r.holder.client, s.wake); err != nil {
		return err
	}
	if err := s.poll(); err != nil {
		return err
	}
	s.advance(time.Now())
	if len(arrivals) > 0 {
		kept := r.holder.definition
		o.definition = s.newDefinition(kept.Shards)
		o.definition.Topology, o.definition.Readers, o.definition.Split = kept.Topology, kept.Readers, kept.Split
	}
	return errors.Join(s.commit(), o.settle())
}

// restartLanes reads the streams from where the shards now owned have got to. Tables go on if they can.
func (r *sharedSession) restartLanes(ctx context.Context, fresh sources, arrivals []arrival) (err error) {
	s, o := r.session, r.topicOutput
	for i, found := range fresh {
		if i == len(s.lanes) {
			s.lanes, o.sources = append(s.lanes, new(lane)), append(o.sources, &source{})
		}
		l := s.lanes[i]
		if l.feed != nil && l.isTable() && !slices.ContainsFunc(arrivals, l.fails) {
			continue
		} else if l.feed != nil {
			l.feed.close()
		}
		o.sources[i], fresh[i] = found, o.sources[i]
		if *l = (lane{source: found, index: i, timing: found.timing()}); l.isTable() {
			s.pipe.ClearTable(i)
			l.feed, err = found.start(ctx, nil, false)
		} else {
			err = r.shared.startStream(ctx, l)
		}
		if err != nil {
			l.feed = nil
			return err
		}
		if feed, ok := l.feed.(*topicFeed); ok {
			feed.limit = func(partition int) int64 { return r.shared.boundary(l, partition) }
		}
	}
	s.watermark = window.Watermark{
		Timing: s.lanes[slices.IndexFunc(s.lanes, func(l *lane) bool { return !l.isTable() })].timing, Value: r.shared.leastWatermark(), Holder: -1,
	}
	return nil
}

// fails reports whether a table must be read again for a shard: it may have forgotten versions that
// the shard needs, or have passed records that the shard has yet to count.
func (l *lane) fails(a arrival) bool {
	at := a.position.Inputs[l.index]
	return l.Role == sql.Versions || a.shard == 0 && (at.Input != l.identity() || !slices.Equal(at.Offsets, l.positions()))
}
