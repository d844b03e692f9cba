// Package topicio copies files to a topic, and a topic's records to lines of text.
package topicio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/connectrow"
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
)

// Load writes an input's records to a topic, in order: lines as they are, and a table's rows or an
// array's values as JSON on one line. It stops at a record that it cannot write, having written those before.
type Load struct {
	Topic      string
	Partitions int // if the topic is created; 0 is the broker's default
	KeyField   string
	// Transcoder, unless it is nil, gives each value its format.
	Transcoder *format.Transcoder
	// Wrap puts each value in Kafka Connect's envelope, with a schema of the input's columns.
	Wrap bool
	// Surveyed and Copied count the bytes of the files that Prepare and Run have read.
	Surveyed, Copied atomic.Int64

	from    *input.Input
	columns input.Columns
	written atomic.Int64
	keys    *jsonrow.Decoder
	compact bytes.Buffer
	wrapper *connectrow.Encoder
}

// Written counts the records that the broker has acknowledged.
func (l *Load) Written() int64 { return l.written.Load() }

// Prepare finds the types of a table's columns, and refuses an input that cannot be read.
func (l *Load) Prepare(ctx context.Context, from *input.Input) error {
	from.AnyLines = true
	inferred, err := from.Infer(ctx, input.Inference{TablesOnly: !l.Wrap, KeepTime: true, Progress: &l.Surveyed})
	if err != nil {
		return err
	}
	if l.Wrap {
		l.wrapper = connectrow.NewEncoder("Value", inferred.Columns)
	}
	l.from, l.columns = from, input.Columns{Declared: inferred.Columns, Used: inferred.Columns, Times: new(value.TimeReader)}
	return from.Check(l.columns)
}

// Run copies the input that Prepare was given.
func (l *Load) Run(ctx context.Context, client *kafka.Client) error {
	topic, err := client.Ensure(ctx, l.Topic, cmp.Or(l.Partitions, -1), nil)
	if err != nil {
		return kafka.Needing(kafka.Write, err)
	}
	limits, err := client.Limits(ctx, l.Topic)
	if err != nil {
		return err
	}
	producer, err := client.Producer(ctx)
	if kafka.IsDenied(err) {
		return client.Lacks(kafka.ACL{Resource: kafka.TopicResource, Name: l.Topic, Operations: []kafka.Operation{kafka.Write}})
	} else if err != nil {
		return err
	}
	l.keys = jsonrow.NewDecoder([]value.Field{{Name: l.KeyField, Type: value.String}}, nil, value.TimeReader{})
	batcher := kafka.NewBatcher(l.Topic, len(topic.Leaders), limits.MaxBatchBytes)
	var list record.List
	return l.from.Read(ctx, l.columns, &l.Copied, func(block *input.Block) error {
		defer block.Recycle()
		list.Reset()
		if err := block.Unpack(&list); err != nil {
			return err
		}
		n, refused := l.deal(block, &list, batcher, len(topic.Leaders), limits.MaxBatchBytes-record.Overhead)
		batches := batcher.Drain(nil)
		if err := producer.Send(ctx, batches); err != nil {
			return err
		}
		for _, b := range batches {
			b.Recycle()
		}
		if l.written.Add(int64(n)); refused != nil {
			place := block.Locate(list.Records[n].Offset, "")
			if place.IsRow {
				return fmt.Errorf("%s, row %d: %w", place.File, place.Line, refused)
			}
			return fmt.Errorf("%s, line %d: %w", place.File, place.Line, refused)
		}
		return nil
	})
}

// deal batches records up to the first that cannot be written, and returns how many that is.
func (l *Load) deal(block *input.Block, list *record.List, to *kafka.Batcher, partitions, maxBytes int) (int, error) {
	now := time.Now().UnixMilli()
	for i, r := range list.Records {
		line, partition := list.Bytes(r.Value), int((l.Written()+int64(i))%int64(partitions))
		if fault := block.Fault(r.Offset, line); fault != "" {
			return i, errors.New(fault)
		}
		if block.Spaced() {
			l.compact.Reset()
			if err := json.Compact(&l.compact, line); err != nil {
				return i, fmt.Errorf("invalid JSON: %w", err)
			}
			line = l.compact.Bytes()
		}
		key, err := l.key(line)
		if err == nil && l.Transcoder != nil {
			line, err = l.Transcoder.Record(line)
		} else if err == nil && l.Wrap {
			line, err = l.wrapper.AppendJSON(nil, line)
		}
		if err != nil {
			return i, err
		}
		if most := min(maxBytes, lines.MaxBytes); len(key)+len(line) > most {
			return i, fmt.Errorf("it is longer than the %d bytes that topic %s takes", most, l.Topic)
		}
		if key != nil {
			partition = record.Partition(key, partitions)
		}
		headers := list.Bytes(r.Headers)
		if len(record.Header(headers, record.TimeHeader)) == 0 {
			headers = nil
		}
		to.Add(partition, now, key, line, headers)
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
