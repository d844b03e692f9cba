package kafka

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/internal/record"
)

// stalePolls is for how many of its polls the broker's word that a partition is empty stays good.
const stalePolls = 4

// Unread is the offset of a partition that is not to be read. It is past every other.
const Unread = math.MaxInt64

// Reader fetches every partition of a topic in the background, a bounded amount ahead of its
// caller. A partition that is not taken from is thereby paused. Partitions that are added are
// read from offset 0.
type Reader struct {
	client    *Client
	raw       *kgo.Client // its own, since long polls would queue behind another reader's
	isolation Isolation
	wake      chan<- struct{}
	refresh   chan struct{}
	cancel    context.CancelFunc
	workers   sync.WaitGroup

	mu       sync.Mutex
	topic    Topic
	parts    []*buffered
	fetchers map[int32]chan struct{} // by broker; signalled when there is something to fetch
	err      error
	wait     time.Duration // of a long poll
}

type buffered struct {
	Partition
	fetched int64 // where the next fetch starts
	queue   []record.Batch
	bytes   int
	// wait is that of the fetch under way, and waited that of the one before.
	wait, waited time.Duration
}

func (b *buffered) longestWait() time.Duration { return max(b.wait, b.waited, minFetchWait) }

// Partition is how far a partition has been read, and what its broker last said.
type Partition struct {
	Position int64 // every record before it has been taken
	Stable   int64 // where the first open transaction starts, or else End
	End      int64
	Ready    bool // records are waiting to be taken
	// SilentSince and SilentUntil are zero unless every fetch from the one to the other, which is
	// recent, found the partition read to its end with no transaction open.
	SilentSince, SilentUntil time.Time
	// Heard is when its broker last answered for it. Unheard means that the next answer is long overdue.
	Heard   time.Time
	Unheard bool
}

// Read starts reading from the given offsets. It signals wake, without blocking, on any news.
func (c *Client) Read(topic Topic, from []int64, isolation Isolation, wake chan<- struct{}) (*Reader, error) {
	raw, err := newRaw(c.options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &Reader{
		client: c, raw: raw, isolation: isolation, wake: wake, cancel: cancel, wait: minFetchWait,
		refresh: make(chan struct{}, 1), fetchers: map[int32]chan struct{}{},
	}
	for _, offset := range from {
		r.parts = append(r.parts, &buffered{Partition: Partition{Position: offset, Stable: offset, End: offset, Heard: time.Now()}, fetched: offset})
	}
	r.assign(ctx, topic)
	r.workers.Go(func() { r.watchLeaders(ctx, topic) })
	return r, nil
}

// Doze says for how long the caller can do without news of partitions that stay empty, which saves
// requests. Records still come at once.
func (r *Reader) Doze(d time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	was := r.wait
	if r.wait = min(max(d, minFetchWait), MaxDoze); r.wait == minFetchWait && was > metadataEvery {
		Signal(r.refresh)
	}
}

// Leave stops reading a partition.
func (r *Reader) Leave(partition int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*r.parts[partition] = buffered{Partition: Partition{Position: Unread}, fetched: Unread}
}

// Close stops the reader.
func (r *Reader) Close() {
	r.cancel()
	r.workers.Wait()
	r.raw.Close()
}

// Signal wakes whoever waits on a channel with room for one, unless that is already arranged.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (r *Reader) fail(err error) {
	r.mu.Lock()
	if r.err == nil {
		r.err = err
	}
	r.mu.Unlock()
	r.cancel()
	Signal(r.wake)
}

// Poll appends the state of every partition.
func (r *Reader) Poll(into []Partition) ([]Partition, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for _, b := range r.parts {
		b.skipGap()
		p := b.Partition
		p.Unheard = now.Sub(p.Heard) > b.longestWait()+overdue
		if p.Ready = len(b.queue) > 0; p.Ready || now.Sub(p.SilentUntil) > stalePolls*b.longestWait() {
			p.SilentSince, p.SilentUntil = time.Time{}, time.Time{}
		}
		into = append(into, p)
	}
	return into, r.err
}

// skipGap passes over markers, aborted records and what compaction removed.
func (b *buffered) skipGap() {
	if len(b.queue) == 0 {
		b.Position = b.fetched
	} else {
		b.Position = max(b.Position, b.queue[0].First())
	}
}

// Take fills a slice with a partition's next records: whole batches until it has about want,
// but never more than most, nor any from offset end on. It returns at most how many it took.
func (r *Reader) Take(partition, want, most int, end int64, into *record.Slice) int {
	const maxPackedBytes = 1 << 20
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.parts[partition]
	b.skipGap()
	clear(into.Batches)
	into.Batches, into.From, into.To = into.Batches[:0], b.Position, b.Position
	taken, size := 0, 0
	for len(b.queue) > 0 && taken < min(want, most) && b.Position < end && size < maxPackedBytes {
		batch := b.queue[0]
		to := min(batch.Next(), end, b.Position+int64(most-taken))
		taken, size = taken+min(int(to-b.Position), batch.Count()), size+len(batch)
		into.Batches, into.To, b.Position = append(into.Batches, batch), to, to
		if to == batch.Next() {
			wasFull := b.bytes >= r.fetchBytes()/2
			b.queue[0], b.queue, b.bytes = nil, b.queue[1:], b.bytes-len(batch)
			if b.skipGap(); wasFull && b.bytes < r.fetchBytes()/2 {
				Signal(r.fetchers[r.topic.Leaders[partition]])
			}
		}
	}
	return taken
}

// drain visits everything that has been fetched, up to ends if they are given, and reports
// whether they have been reached. The list is valid only during the call.
func (r *Reader) drain(ends []int64, visit func(partition int, records *record.List) error) (done bool, err error) {
	var slice record.Slice
	var list record.List
	for {
		parts, err := r.Poll(nil)
		if err != nil {
			return false, err
		}
		took := false
		done = ends != nil
		for p, part := range parts {
			end := int64(math.MaxInt64)
			if ends != nil {
				if end = 0; p < len(ends) {
					end = ends[p]
				}
			}
			done = done && part.Position >= end
			if !part.Ready || r.Take(p, 4096, math.MaxInt32, end, &slice) == 0 {
				continue
			}
			took = true
			list.Reset()
			if err := slice.Unpack(&list); err != nil {
				return false, err
			}
			if err := visit(p, &list); err != nil {
				return false, err
			}
		}
		if !took {
			return done, nil
		}
	}
}

// Scan visits a topic's records from one set of offsets to another, or for ever if that is nil.
func (c *Client) Scan(ctx context.Context, topic Topic, from, to []int64, isolation Isolation, visit func(partition int, records *record.List) error) error {
	empty := to != nil
	for p := range to {
		empty = empty && from[p] >= to[p]
	}
	if empty {
		return nil
	}
	wake := make(chan struct{}, 1)
	r, err := c.Read(topic, from, isolation, wake)
	if err != nil {
		return err
	}
	defer r.Close()
	if to == nil && len(topic.Leaders) == 1 {
		r.Doze(MaxDoze)
	}
	for {
		done, err := r.drain(to, func(p int, records *record.List) error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return visit(p, records)
		})
		if done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-wake:
		}
	}
}
