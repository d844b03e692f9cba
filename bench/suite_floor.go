package main

import (
	"context"
	"strconv"
	"time"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

func suiteConsumer(ctx context.Context, b *bench) error {
	s := b.stream(b.records)
	m, err := b.compare(ctx, "Beside a consumer that only reads",
		"The consumer is franz-go with its defaults and read_committed. It counts records and decodes none.",
		b.weirOnKafka("weir, reference query", job{s, reference}), b.bareConsumer(s))
	if err != nil {
		return err
	}
	b.results.AtMost("CPU against a consumer that only reads", m[0].CPU.Seconds()/m[1].CPU.Seconds(), 2, "x")
	return nil
}

func (b *bench) bareConsumer(s workload.Stream) contender {
	return contender{"Bare consumer", func(ctx context.Context, _ string) (m measurement, err error) {
		topic, err := b.topic(ctx, s)
		if err != nil {
			return m, err
		}
		cmd, err := helperCommand(ctx, "helper-drain", b.broker.Addr, topic, strconv.Itoa(s.Records))
		if err != nil {
			return m, err
		}
		m, err = b.withBrokerCPU(func() (proc.Usage, error) { return proc.Run(cmd) })
		m.records = s.Records
		return m, err
	}}
}

// suiteIdle gives the query some input first, so that it is known to be
// running, and has open windows and state to look after while it waits.
func suiteIdle(ctx context.Context, b *bench) error {
	var usage proc.Usage
	err := b.attempt(ctx, func(ctx context.Context, dir string) (err error) {
		usage, err = b.measureIdle(ctx, dir)
		return err
	})
	if err != nil {
		return err
	}
	percent := 100 * usage.CPU.Seconds() / usage.Wall.Seconds()
	t := report.Table{
		Title: "No input", Note: "The reference query with windows open, after its input has stopped. One run.",
		Header: []string{"Run", "Wall s", "CPU s", "Peak MB"},
	}
	t.Add("weir", seconds(usage.Wall), seconds(usage.CPU), report.Count(measurement{Usage: usage}.megabytes()))
	b.results.add(t)
	b.results.AtMost("Share of a core with no input", percent, 1, "%")
	return nil
}

func (b *bench) measureIdle(ctx context.Context, dir string) (usage proc.Usage, err error) {
	j := job{b.stream(0), reference}
	j.stream.Records = reference.Cut(j.stream, 100_000)
	want := b.answer(j).Through(reference.Closed(j.stream, j.stream.Records))
	input, err := b.topic(ctx, j.stream)
	if err != nil {
		return usage, err
	}
	// Otherwise a long -duration would measure the clock closing the open windows.
	cmd, output, err := b.weirInsert(ctx, dir, input, reference.Select(), "--set", "quiet=1h")
	if err != nil {
		return usage, err
	}
	rows, err := b.broker.Follow(output)
	if err != nil {
		return usage, err
	}
	defer rows.Close()
	weir, err := proc.Start(cmd)
	if err != nil {
		return usage, err
	}
	defer weir.Kill()
	running, cancel := weir.While(ctx)
	defer cancel()

	if err = rows.Await(running, want.Rows()); err == nil {
		err = sleep(running, time.Second)
	}
	if err == nil {
		usage, err = during(weir, func() error { return sleep(running, b.duration) })
	}
	if err != nil {
		return usage, weir.Explain(err)
	}
	if err := weir.Stop(); err != nil {
		return usage, err
	}
	return usage, b.verifyTopic(ctx, output, want)
}
