package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Reader follows a topic's committed records from the start.
type Reader struct {
	client *kgo.Client
	next   [Partitions]int64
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
		if err := visit(record.Value); err != nil {
			return err
		}
	}
	return nil
}

// Await returns once the topic has shown that many rows in all.
func (r *Reader) Await(ctx context.Context, rows int) error {
	for r.rows < rows {
		if err := r.Poll(ctx, func([]byte) error { return nil }); err != nil {
			return fmt.Errorf("with %d of %d rows committed: %w", r.rows, rows, err)
		}
	}
	return nil
}

// ReadAll visits every committed value of a topic whose writers have stopped.
func (b *Broker) ReadAll(ctx context.Context, topic string, visit func(value []byte) error) error {
	ends, err := b.admin.ListEndOffsets(ctx, topic)
	if err := errors.Join(err, ends.Error()); err != nil {
		return err
	}
	r, err := b.Follow(topic)
	if err != nil {
		return err
	}
	defer r.Close()
	for !r.reached(ends[topic]) {
		if err := r.Poll(ctx, visit); err != nil {
			return fmt.Errorf("reading %s: %w", topic, err)
		}
	}
	return nil
}

func (r *Reader) reached(ends map[int32]kadm.ListedOffset) bool {
	for partition, end := range ends {
		if r.next[partition] < end.Offset {
			return false
		}
	}
	return true
}
