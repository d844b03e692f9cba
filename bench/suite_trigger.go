package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/bench/internal/load"
	"github.com/weir/weir/bench/internal/report"
)

const (
	liveKeys = 5000
	liveNote = "A running total at a mean of %s records a second, one run of %v each. " +
		"Delay is from when a record is due to be sent until a committed row includes it."
	// nearBest is how far from the best fixed interval counts as near it.
	nearBest = 1.5
)

func suiteTrigger(ctx context.Context, b *bench) error {
	if err := b.warmBroker(ctx); err != nil {
		return err
	}
	scenarios := []struct {
		name, title string
		run         liveRun
	}{
		{"sine", "a sine-wave rate", liveRun{shape: load.Sine(b.rate, liveKeys)}},
		{"jump", "a jump from 500 to 40,000 keys", liveRun{shape: load.Jump(b.rate, 500, 40_000)}},
		{"neighbour", "a neighbour taking a quarter of the CPU", liveRun{shape: load.Steady(b.rate, liveKeys), neighbour: true}},
	}
	for _, s := range scenarios {
		if err := b.compareTriggers(ctx, s.name, s.title, s.run); err != nil {
			return fmt.Errorf("%s: %w", s.title, err)
		}
	}
	return nil
}

func (b *bench) compareTriggers(ctx context.Context, name, title string, run liveRun) error {
	t := report.Table{
		Title: "Trigger: " + title, Note: fmt.Sprintf(liveNote, report.Count(b.rate), b.duration),
		Header: append([]string{"max_delay"}, liveHeader...),
	}
	var lines []report.Series
	auto, bestFixed := time.Duration(0), time.Duration(math.MaxInt64)
	for _, delay := range []string{"auto", "50ms", "500ms", "2s"} {
		run.length, run.settings = b.duration, []string{"max_delay=" + delay}
		r, err := b.runLive(ctx, run)
		if err != nil {
			return err
		}
		t.Add(append([]string{delay}, r.cells()...)...)
		r.timeline.Name = delay
		lines = append(lines, r.timeline)
		if delay == "auto" {
			auto = r.p99
		} else {
			bestFixed = min(bestFixed, r.p99)
		}
	}
	b.results.add(t)
	b.results.AtMost("p99 delay of auto against the best fixed interval, with "+title, auto.Seconds()/bestFixed.Seconds(), nearBest, "x")
	return report.DrawLines(b.plotPath("trigger-"+name), "max_delay under "+title, "seconds", "p99 delay, ms", lines)
}

func suiteSweep(ctx context.Context, b *bench) error {
	if err := b.warmBroker(ctx); err != nil {
		return err
	}
	length := b.duration / 2
	t := report.Table{
		Title: "batch_size and max_delay", Note: fmt.Sprintf(liveNote, report.Count(b.rate), length),
		Header: append([]string{"batch_size", "max_delay"}, liveHeader...),
	}
	var lines []report.Series
	for _, size := range []int{1000, 10_000, 1_000_000} {
		line := report.Series{Name: "batch_size " + report.Count(size)}
		for _, delay := range []string{"20ms", "200ms", "1s"} {
			r, err := b.runLive(ctx, liveRun{
				shape: load.Steady(b.rate, liveKeys), length: length,
				settings: []string{fmt.Sprintf("batch_size=%d", size), "max_delay=" + delay},
			})
			if err != nil {
				return err
			}
			t.Add(append([]string{report.Count(size), delay}, r.cells()...)...)
			line.Add(r.nanos, r.median.Seconds()*1000)
		}
		lines = append(lines, line)
	}
	b.results.add(t)
	return report.DrawLines(b.plotPath("sweep"), "Delay against cost, with max_delay of 20 ms, 200 ms and 1 s",
		"CPU ns per record", "median delay, ms", lines)
}

// warmBroker makes a run that is thrown away, so that the first one kept does
// not wait for the broker to compile its code for small transactions.
func (b *bench) warmBroker(ctx context.Context) error {
	_, err := b.runLive(ctx, liveRun{shape: load.Steady(b.rate, liveKeys), length: b.duration / 2, settings: []string{"max_delay=20ms"}})
	return err
}
