package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/weir/weir/bench/internal/broker"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

// A bench holds what suites share. The broker, inputs and expected answers are
// made on first use and kept.
type bench struct {
	options
	results results
	dir     string

	broker  *broker.Broker
	topics  map[any]string // by the stream that each holds
	files   map[workload.Stream]string
	answers map[job]workload.Digest
	crowds  map[workload.Crowd]workload.Digest
}

// A job is a query over an input.
type job struct {
	stream workload.Stream
	query  workload.Query
}

func newBench(opts options) (*bench, error) {
	if _, err := os.Stat(opts.weir); err != nil && opts.runs("weir") {
		return nil, fmt.Errorf("%w: run `make build`, or set -weir", err)
	}
	dir, err := os.MkdirTemp("", "weir-bench-")
	if err != nil {
		return nil, err
	}
	return &bench{
		options: opts,
		dir:     dir,
		topics:  map[any]string{},
		files:   map[workload.Stream]string{},
		answers: map[job]workload.Digest{},
		crowds:  map[workload.Crowd]workload.Digest{},
	}, nil
}

func (b *bench) close() error {
	var err error
	if b.broker != nil {
		err = b.broker.Stop()
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

func (b *bench) startBroker(ctx context.Context) (err error) {
	switch {
	case b.broker != nil:
	case b.brokerKind == "embedded":
		b.broker, err = broker.StartEmbedded(ctx, b.weir)
	default:
		b.broker, err = broker.StartKafka("../scripts/kafka.sh")
	}
	return err
}

// newTopic returns an empty topic that lasts until the end of the attempt.
func (b *bench) newTopic(ctx context.Context, prefix string) (string, error) {
	if err := b.startBroker(ctx); err != nil {
		return "", err
	}
	return b.broker.NewTopic(ctx, prefix)
}

// topic returns a topic that holds the stream.
func (b *bench) topic(ctx context.Context, s workload.Stream) (string, error) {
	if topic, ok := b.topics[s]; ok {
		return topic, nil
	}
	topic, err := b.newTopic(ctx, "words")
	if err != nil {
		return "", err
	}
	log.Printf("  loading %s records", report.Count(s.Records))
	if err := b.broker.Load(ctx, topic, s); err != nil {
		return "", err
	}
	b.topics[s] = topic
	return topic, nil
}

// file returns the path of a JSON-lines file that holds the stream.
func (b *bench) file(s workload.Stream) (string, error) {
	if path, ok := b.files[s]; ok {
		return path, nil
	}
	path := filepath.Join(b.dir, fmt.Sprintf("words-%d.jsonl", len(b.files)))
	if err := writeInput(path, s.WriteLines); err != nil {
		return "", err
	}
	b.files[s] = path
	return path, nil
}

// writeInput syncs the file, so that writing it back does not overlap a measurement.
func writeInput(path string, fill func(io.Writer) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(f), f.Sync(), f.Close())
}

func (b *bench) answer(j job) workload.Digest {
	if b.answers[j] == nil {
		b.answers[j] = workload.Expect(j.stream, j.query)
	}
	return b.answers[j]
}

// attempt gives one run a time limit and a directory, and cleans up after it.
func (b *bench) attempt(ctx context.Context, run func(ctx context.Context, dir string) error) error {
	dir, err := os.MkdirTemp(b.dir, "run-")
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	if err = run(limited, dir); err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("passed the -timeout of %v: %w", b.timeout, err)
	}
	if b.broker != nil && ctx.Err() == nil {
		err = errors.Join(err, b.broker.DeleteTopicsExcept(ctx, slices.Collect(maps.Values(b.topics))))
	}
	return errors.Join(err, os.RemoveAll(dir))
}
