package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Reader follows a topic's committed records from the start.
type Reader struct {
	client *kgo.Client
	next   Offsets
	rows   int
}

// Follow returns a Reader, which the caller must Close.
func (b *Broker) Follow(topic string) (*Reader, error) {
	// Without transaction markers, a reader could not tell that it had reached the end.
	client, err := b.Client(kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return nil, err
	}
	return &Reader{client: client}, nil
}

// Close disconnects the reader.
func (r *Reader) Close() { r.client.Close() }

// Poll waits for records and passes each one's value to visit.
func (r *Reader) Poll(ctx context.Context, visit func(value []byte) error) error {
	return r.poll(ctx, func(record *kgo.Record) error { return visit(record.Value) })
}

func (r *Reader) poll(ctx context.Context, visit func(*kgo.Record) error) error {
	fetches := r.client.PollFetches(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := fetches.Err(); err != nil {
		return err
	}
	for record := range fetches.RecordsAll() {
		r.next[record.Partition] = record.Offset + 1
		if record.Attrs.IsControl() {
			continue
		}
		r.rows++
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

// Rows counts those that have been read.
func (r *Reader) Rows() int { return r.rows }

// Await returns once the topic has shown that many rows in all.
func (r *Reader) Await(ctx context.Context, rows int) error {
	for r.rows < rows {
		if err := r.Poll(ctx, func([]byte) error { return nil }); err != nil {
			return fmt.Errorf("with %d of %d rows committed: %w", r.rows, rows, err)
		}
	}
	return nil
}

// Offsets has one for each partition.
type Offsets [Partitions]int64

// ReadAll visits every committed value of a topic whose writers have stopped.
func (b *Broker) ReadAll(ctx context.Context, topic string, visit func(value []byte) error) error {
	ends, err := b.Ends(ctx, topic)
	if err != nil {
		return err
	}
	return b.ReadBefore(ctx, topic, ends, func(_, value []byte) error { return visit(value) })
}

// ReadBefore visits the committed records that come before the offsets.
func (b *Broker) ReadBefore(ctx context.Context, topic string, ends Offsets, visit func(key, value []byte) error) error {
	r, err := b.Follow(topic)
	if err != nil {
		return err
	}
	defer r.Close()
	for !r.reached(ends) {
		err := r.poll(ctx, func(record *kgo.Record) error {
			if record.Offset >= ends[record.Partition] {
				return nil
			}
			return visit(record.Key, record.Value)
		})
		if err != nil {
			return fmt.Errorf("reading %s: %w", topic, err)
		}
	}
	return nil
}

func (r *Reader) reached(ends Offsets) bool {
	for partition, end := range ends {
		if r.next[partition] < end {
			return false
		}
	}
	return true
}

// Ends returns where a topic's partitions end.
func (b *Broker) Ends(ctx context.Context, topic string) (ends Offsets, err error) {
	listed, err := b.admin.ListEndOffsets(ctx, topic)
	if err := errors.Join(err, listed.Error()); err != nil {
		return ends, err
	}
	for partition, end := range listed[topic] {
		ends[partition] = end.Offset
	}
	return ends, nil
}

// Committed returns how far a group has got in a topic, once its transactions have settled.
func (b *Broker) Committed(ctx context.Context, group, topic string) (next Offsets, err error) {
	for {
		fetched, err := b.admin.FetchOffsets(kadm.RequireStable(ctx), group)
		if err = errors.Join(err, fetched.Error()); errors.Is(err, kerr.UnstableOffsetCommit) {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		for partition, offset := range fetched[topic] {
			next[partition] = offset.At
		}
		return next, err
	}
}
