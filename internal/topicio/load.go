// Package topicio copies lines of text to a topic, and a topic's records to lines of text.
package topicio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
)

// Load writes lines to a topic, in order. It stops at a line that it cannot write, having written those before.
type Load struct {
	Topic      string
	Name       string // of the file, for messages
	Partitions int    // if the topic is created; 0 is the broker's default
	KeyField   string

	written atomic.Int64
	keys    *jsonrow.Decoder
}

// Written counts the records that the broker has acknowledged.
func (l *Load) Written() int64 { return l.written.Load() }

// Run copies the text.
func (l *Load) Run(ctx context.Context, client *kafka.Client, text io.Reader) error {
	reader := lines.NewReader(text)
	block, readErr := reader.Next()
	if readErr == nil {
		readErr = block.CheckStart(l.Name)
	}
	if readErr != nil && !errors.Is(readErr, io.EOF) {
		return fmt.Errorf("cannot read %s: %w", l.Name, readErr)
	}
	topic, err := client.Ensure(ctx, l.Topic, cmp.Or(l.Partitions, -1), nil)
	if err != nil {
		return err
	}
	limits, err := client.Limits(ctx, l.Topic)
	if err != nil {
		return err
	}
	producer, err := client.Producer(ctx)
	if err != nil {
		return err
	}
	l.keys = jsonrow.NewDecoder([]value.Field{{Name: l.KeyField, Type: value.String}}, nil, value.TimeReader{})
	batcher := kafka.NewBatcher(l.Topic, len(topic.Leaders), limits.MaxBatchBytes)
	var list record.List
	for ; readErr == nil; block, readErr = reader.Next() {
		list.Reset()
		if err := block.Unpack(&list); err != nil {
			return err
		}
		n, refused := l.deal(&list, batcher, len(topic.Leaders), limits.MaxBatchBytes-record.Overhead)
		batches := batcher.Drain(nil)
		if err := producer.Send(ctx, batches); err != nil {
			return err
		}
		for _, b := range batches {
			b.Recycle()
		}
		if l.written.Add(int64(n)); refused != nil {
			return fmt.Errorf("line %d: %w", list.Records[n].Offset, refused)
		}
	}
	if !errors.Is(readErr, io.EOF) {
		return fmt.Errorf("cannot read %s: %w", l.Name, readErr)
	}
	return nil
}

// deal batches lines up to the first that cannot be written, and returns how many that is.
func (l *Load) deal(list *record.List, to *kafka.Batcher, partitions, maxBytes int) (int, error) {
	now := time.Now().UnixMilli()
	for i, r := range list.Records {
		line, partition := list.Bytes(r.Value), int((l.Written()+int64(i))%int64(partitions))
		key, err := l.key(line)
		if err != nil {
			return i, err
		}
		if most := min(maxBytes, lines.MaxBytes); len(key)+len(line) > most {
			return i, fmt.Errorf("it is longer than the %d bytes that topic %s takes", most, l.Topic)
		}
		if key != nil {
			partition = record.Partition(key, partitions)
		}
		to.Add(partition, now, key, line, nil)
	}
	return len(list.Records), nil
}

func (l *Load) key(line []byte) ([]byte, error) {
	if l.KeyField == "" {
		return nil, nil
	}
	l.keys.Reset(1)
	if err := l.keys.Decode(line, 0); err != nil {
		return nil, fmt.Errorf("cannot read its key: %w", err)
	}
	if l.keys.Columns[0].Null[0] {
		return nil, fmt.Errorf("its key field %s is missing or null", l.KeyField)
	}
	return append([]byte{}, l.keys.Columns[0].Text(0)...), nil
}
