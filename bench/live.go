package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/bench/internal/broker"
	"github.com/weir/weir/bench/internal/load"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

// leadIn is traffic that is checked but not measured, while weir starts and
// its trigger settles.
const leadIn = 2 * time.Second

// A liveRun is a running total under traffic that is sent in real time.
type liveRun struct {
	shape     load.Shape
	length    time.Duration
	neighbour bool
	settings  []string // for --set
}

type liveResult struct {
	median, p99 time.Duration
	nanos       float64 // CPU per record
	backlog     int
	timeline    report.Series // p99 delay in milliseconds, by when the records were due
}

func (b *bench) runLive(ctx context.Context, r liveRun) (result liveResult, err error) {
	name := strings.Join(r.settings, " ")
	err = b.attempt(ctx, func(ctx context.Context, dir string) error {
		sends := load.Schedule(b.seed, r.shape, leadIn, r.length)
		tracker := load.NewTracker(sends, leadIn)
		cpu, err := b.driveWeir(ctx, dir, r, sends, tracker)
		if err == nil {
			result = summarise(tracker, r.length, cpu)
		}
		return err
	})
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	log.Printf("  %s: median %s ms, p99 %s ms", name, millis(result.median), millis(result.p99))
	return result, nil
}

// driveWeir returns weir's CPU time from the end of the lead-in to the last send.
func (b *bench) driveWeir(ctx context.Context, dir string, r liveRun, sends []load.Send, tracker *load.Tracker) (time.Duration, error) {
	input, err := b.newTopic(ctx, "words")
	if err != nil {
		return 0, err
	}
	var args []string
	for _, setting := range r.settings {
		args = append(args, "--set", setting)
	}
	cmd, output, err := b.weirInsert(ctx, dir, input, load.Select, args...)
	if err != nil {
		return 0, err
	}
	weir, err := proc.Start(cmd)
	if err != nil {
		return 0, err
	}
	defer weir.Kill()
	ctx, cancel := weir.While(ctx)
	defer cancel()
	if r.neighbour {
		neighbour, err := startNeighbour(ctx, leadIn+r.length)
		if err != nil {
			return 0, err
		}
		defer neighbour.Kill()
	}

	began := time.Now()
	var usage proc.Usage
	err = together(ctx,
		func(ctx context.Context) error { return b.send(ctx, input, sends, began) },
		func(ctx context.Context) error { return b.track(ctx, output, tracker, began) },
		func(ctx context.Context) (err error) {
			if err = sleep(ctx, leadIn); err == nil {
				usage, err = during(weir, func() error { return sleep(ctx, r.length) })
			}
			return err
		})
	if err != nil {
		return 0, weir.Explain(err)
	}
	return usage.CPU, weir.Stop()
}

func startNeighbour(ctx context.Context, length time.Duration) (*proc.Process, error) {
	cmd, err := helperCommand(ctx, "helper-spin", length.String())
	if err != nil {
		return nil, err
	}
	return proc.Start(cmd)
}

// together runs tasks at once, and returns the first failure after all have ended.
func together(ctx context.Context, tasks ...func(context.Context) error) (first error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error)
	for _, task := range tasks {
		go func() { results <- task(ctx) }()
	}
	for range tasks {
		if err := <-results; err != nil && first == nil {
			first = err
			cancel()
		}
	}
	return first
}

func (b *bench) send(ctx context.Context, topic string, sends []load.Send, began time.Time) error {
	// A short linger gathers each tick's records into one request.
	client, err := b.broker.Client(kgo.ProducerLinger(time.Millisecond), kgo.ProducerBatchCompression(kgo.SnappyCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	failure := kgo.AbortingFirstErrPromise(client)
	for _, send := range sends {
		if wait := send.Due - time.Since(began); wait > 0 {
			if err := sleep(ctx, wait); err != nil {
				return err
			}
		}
		client.Produce(ctx, broker.Record(topic, workload.Stream{}, send.Event), failure.Promise())
	}
	return errors.Join(client.Flush(ctx), failure.Err())
}

func (b *bench) track(ctx context.Context, topic string, tracker *load.Tracker, began time.Time) error {
	rows, err := b.broker.Follow(topic)
	if err != nil {
		return err
	}
	defer rows.Close()
	for tracker.Unanswered() > 0 {
		// One reading per poll, so that checking a row does not delay the next.
		var arrived time.Duration
		err := rows.Poll(ctx, func(row []byte) error {
			if arrived == 0 {
				arrived = time.Since(began)
			}
			return tracker.Observe(row, arrived)
		})
		if err != nil {
			return fmt.Errorf("with %d records unanswered: %w", tracker.Unanswered(), err)
		}
	}
	return nil
}

func summarise(tracker *load.Tracker, length, cpu time.Duration) liveResult {
	delays := tracker.Delays(leadIn, leadIn+length)
	result := liveResult{
		median:  report.Percentile(delays, 0.5),
		p99:     report.Percentile(delays, 0.99),
		nanos:   float64(cpu) / float64(len(delays)),
		backlog: tracker.Backlog(),
	}
	const step = 500 * time.Millisecond
	for at := time.Duration(0); at+step <= length; at += step {
		worst := report.Percentile(tracker.Delays(leadIn+at, leadIn+at+step), 0.99)
		result.timeline.Add((at + step).Seconds(), worst.Seconds()*1000)
	}
	return result
}

func millis(d time.Duration) string { return report.Count(d.Seconds() * 1000) }

var liveHeader = []string{"Median delay ms", "p99 delay ms", "CPU ns per record", "Greatest backlog"}

func (r liveResult) cells() []string {
	return []string{millis(r.median), millis(r.p99), report.Count(r.nanos), report.Count(r.backlog)}
}
