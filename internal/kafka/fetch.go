package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/record"
)

const (
	// A long poll lasts from minFetchWait to MaxDoze. Its answer is missed once it is overdue.
	minFetchWait  = 500 * time.Millisecond
	MaxDoze       = 10 * time.Second
	overdue       = 4500 * time.Millisecond
	metadataEvery = 2 * time.Second
	// After a small answer the next fetch waits for gatherTime, so that a trickle of records does
	// not cost a request each.
	gatherTime  = 4 * time.Millisecond
	smallAnswer = 32 << 10
	// pausedPoll is how often the other partitions are fetched while one's buffer is full. A long
	// poll would keep that one waiting once it has room.
	pausedPoll    = 25 * time.Millisecond
	maxFetchBytes = 16 << 20
)

// fetchBytes is how much to ask for from each partition.
func (r *Reader) fetchBytes() int { return min(max(maxFetchBytes/4/len(r.parts), 64<<10), 256<<10) }

// assign adopts fresh metadata, and starts a fetcher for each broker that has none.
func (r *Reader) assign(ctx context.Context, topic Topic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(topic.Leaders) < len(r.parts) {
		return
	}
	topic.keepNewer(r.topic)
	same := slices.Equal(topic.Leaders, r.topic.Leaders)
	if r.topic = topic; same {
		return
	}
	for len(r.parts) < len(topic.Leaders) {
		r.parts = append(r.parts, &buffered{Partition: Partition{Heard: time.Now()}})
	}
	for _, broker := range topic.Leaders {
		if broker >= 0 && r.fetchers[broker] == nil {
			work := make(chan struct{}, 1)
			r.fetchers[broker] = work
			r.workers.Go(func() { r.fetchFrom(ctx, broker, work) })
		}
		Signal(r.fetchers[broker])
	}
}

func (r *Reader) watchLeaders(ctx context.Context, original Topic) {
	timer := time.NewTimer(metadataEvery)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-r.refresh:
		}
		r.mu.Lock()
		timer.Reset(max(metadataEvery, 2*r.wait))
		r.mu.Unlock()
		missing := 0
		err := r.client.retry(ctx, "look up topic "+original.Name, func() error {
			topic, err := lookUp(ctx, r.raw, original.Name)
			switch {
			case err != nil:
				return err
			case topic.Exists() && topic.id == original.id:
				r.assign(ctx, topic)
				if p := slices.Index(topic.Leaders, -1); p >= 0 {
					return fmt.Errorf("partition %d: %w", p, kerr.LeaderNotAvailable)
				}
				return nil
			}
			if missing++; missing == missingTries {
				return errGone(original.Name)
			}
			return kerr.UnknownTopicID
		})
		if err != nil && ctx.Err() == nil {
			r.fail(err)
		}
	}
}

func (r *Reader) fetchFrom(ctx context.Context, broker int32, work <-chan struct{}) {
	trouble := fault{client: r.client}
	defer trouble.end(false)
	pause := time.NewTimer(time.Hour)
	defer pause.Stop()
	for turn := 0; ctx.Err() == nil; turn++ {
		request, someFull := r.nextRequest(broker, turn)
		wait := time.Hour
		if request != nil {
			sent := time.Now()
			response, err := request.RequestWith(ctx, r.raw.Broker(int(broker)))
			size, err := r.receive(request, response, err, sent)
			Signal(r.wake)
			switch {
			case err != nil && ctx.Err() == nil && !passing(err):
				name := request.Topics[0].Topic
				r.fail(fmt.Errorf("cannot read topic %s: %w", name, r.client.explain(err, onTopic(Read, name))))
				return
			case err != nil:
				Signal(r.refresh)
				if trouble.what = "read topic " + request.Topics[0].Topic; size < smallAnswer {
					trouble.wait(ctx, err)
				}
				continue
			case size >= smallAnswer:
				wait = 0
			case someFull:
				wait = pausedPoll
			default:
				wait = gatherTime - time.Since(sent)
			}
		}
		// A fault is also over once the broker's partitions have moved to others.
		if trouble.end(request != nil || r.allLed()); wait > 0 {
			pause.Reset(wait)
			select {
			case <-ctx.Done():
			case <-work:
			case <-pause.C:
			}
		}
	}
}

func (r *Reader) allLed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !slices.Contains(r.topic.Leaders, -1)
}

// nextRequest asks for the broker's partitions that have room, starting from a different one each
// turn, since the first is always served. It is nil if there are none.
func (r *Reader) nextRequest(broker int32, turn int) (request *kmsg.FetchRequest, someFull bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var partitions []kmsg.FetchRequestTopicPartition
	for i := range r.parts {
		p := (i + turn) % len(r.parts)
		switch b := r.parts[p]; {
		case r.topic.Leaders[p] != broker, b.fetched == Unread:
		case b.bytes >= r.fetchBytes()/2:
			someFull = true
		default:
			partition := kmsg.NewFetchRequestTopicPartition()
			partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = int32(p), b.fetched, int32(r.fetchBytes())
			partitions, b.waited, b.wait = append(partitions, partition), b.wait, r.wait
		}
	}
	if len(partitions) == 0 {
		return nil, someFull
	}
	request = kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MaxBytes = int8(r.isolation), maxFetchBytes
	if !someFull {
		request.MinBytes, request.MaxWaitMillis = 1, int32(r.wait.Milliseconds())
	}
	request.Topics = []kmsg.FetchRequestTopic{{Topic: r.topic.Name, TopicID: r.topic.id, Partitions: partitions}}
	return request, someFull
}

// receive queues what a fetch brought, and returns its size and the worst of its errors.
func (r *Reader) receive(request *kmsg.FetchRequest, response *kmsg.FetchResponse, err error, sent time.Time) (size int, _ error) {
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	answers := map[int32]*kmsg.FetchResponseTopicPartition{}
	if err == nil && len(response.Topics) > 0 {
		for i, p := range response.Topics[0].Partitions {
			answers[p.Partition] = &response.Topics[0].Partitions[i]
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, asked := range request.Topics[0].Partitions {
		b, got := r.parts[asked.Partition], answers[asked.Partition]
		if b.fetched != asked.FetchOffset { // its new leader has answered meanwhile
			continue
		}
		if got == nil {
			b.SilentSince, b.SilentUntil = time.Time{}, time.Time{}
			continue
		}
		size += len(got.RecordBatches)
		if failed := b.accept(got, r.isolation, sent); failed != nil && (err == nil || passing(err)) {
			err = fmt.Errorf("partition %d: %w", asked.Partition, failed)
		}
	}
	return size, err
}

func (b *buffered) accept(got *kmsg.FetchResponseTopicPartition, isolation Isolation, sent time.Time) error {
	since, until := b.SilentSince, b.SilentUntil
	b.SilentSince, b.SilentUntil = time.Time{}, time.Time{}
	if err := kerr.ErrorForCode(got.ErrorCode); errors.Is(err, kerr.OffsetOutOfRange) {
		return final{fmt.Errorf("%w: offset %d is no longer in the log", ErrInterrupted, b.fetched)}
	} else if err != nil {
		return err
	}
	from, now := b.fetched, time.Now()
	b.End, b.Stable, b.Heard = got.HighWatermark, got.LastStableOffset, now
	aborted := abortedSet{pending: got.AbortedTransactions}
	slices.SortFunc(aborted.pending, func(x, y kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(x.FirstOffset, y.FirstOffset)
	})
	for data := got.RecordBatches; ; {
		batch, rest, err := record.CutBatch(data)
		if err != nil {
			return final{fmt.Errorf("offset %d: %w", b.fetched, err)}
		}
		if batch == nil {
			break
		}
		hidden := isolation == Committed && aborted.holds(batch)
		if data = rest; batch.Next() <= b.fetched {
			continue
		}
		if b.fetched = batch.Next(); !hidden && !batch.Control() && batch.Count() > 0 {
			b.queue, b.bytes = append(b.queue, batch), b.bytes+len(batch)
		}
	}
	if b.fetched == b.End && b.Stable == b.End {
		// The answer is true of some moment since the request was sent; only that much is claimed.
		if b.fetched != from || sent.Sub(until) > stalePolls*b.longestWait() {
			since = now
		}
		b.SilentSince, b.SilentUntil = since, sent
		if sent.Before(since) {
			b.SilentUntil = since
		}
	}
	return nil
}

// abortedSet follows which producers are inside an aborted transaction, batch by batch.
type abortedSet struct {
	pending []kmsg.FetchResponseTopicPartitionAbortedTransaction
	inside  map[int64]bool
}

func (a *abortedSet) holds(batch record.Batch) bool {
	for ; len(a.pending) > 0 && a.pending[0].FirstOffset < batch.Next(); a.pending = a.pending[1:] {
		if a.inside == nil {
			a.inside = map[int64]bool{}
		}
		a.inside[a.pending[0].ProducerID] = true
	}
	if !batch.Transactional() || !a.inside[batch.ProducerID()] {
		return false
	}
	if batch.Aborts() {
		delete(a.inside, batch.ProducerID())
	}
	return true
}
