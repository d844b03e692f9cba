package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"

	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

const peersNote = "Exactly once, JSON in and out. weir is measured from start to exit. " +
	"The peers are measured once warm, on fewer records of the same stream, and their wall time ends at a commit."

func suitePeers(ctx context.Context, b *bench) error {
	theirs := peerJob{job: job{b.stream(b.peerRecords), reference}, warmUp: b.peerWarmUp}
	all, err := b.comparePeers(ctx, "1,000 keys, 20 s window sliding by 1 s", "peers", job{b.stream(b.records), reference}, theirs)
	if err != nil {
		return err
	}
	if speed, memory, ok := againstBestPeer(all); ok {
		b.results.AtLeast("Records per CPU-second against the better peer, 1,000 keys", speed, 10, "x")
		b.results.AtMost("Peak memory against the smaller peer, 1,000 keys", memory, 0.1, "x")
	}
	return nil
}

func suiteKeys(ctx context.Context, b *bench) error {
	// Most records give a result row here, so every engine gets fewer.
	const shrink = 3
	tumbling := func(records int) job {
		s := b.stream(records / shrink)
		s.Keys = 1_000_000
		return job{s, workload.Query{Window: 60, Slide: 60}}
	}
	theirs := peerJob{job: tumbling(b.peerRecords), warmUp: b.peerWarmUp, manyKeys: true}
	all, err := b.comparePeers(ctx, "1,000,000 keys, 1-minute tumbling window", "keys", tumbling(b.records), theirs)
	if err != nil {
		return err
	}
	if speed, _, ok := againstBestPeer(all); ok {
		b.results.AtLeast("Records per CPU-second against the better peer, 1,000,000 keys", speed, 5, "x")
	}
	return nil
}

// comparePeers returns weir's measurement, if it runs, and then the peers'.
func (b *bench) comparePeers(ctx context.Context, title, plotName string, ours job, theirs peerJob) (all []measurement, err error) {
	if b.engines != "weir" {
		if err := b.preparePeers(ctx); err != nil {
			return nil, err
		}
	}
	if b.runs("weir") {
		if all, err = b.measure(ctx, b.weirOnKafka("weir", ours)); err != nil {
			return nil, err
		}
	}
	for _, p := range peers {
		if !b.runs(p.module) {
			continue
		}
		err := b.attempt(ctx, func(ctx context.Context, dir string) error {
			m, err := b.measurePeer(ctx, dir, p, theirs)
			all = append(all, m)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
	}
	b.results.add(table("Kafka to Kafka: "+title, peersNote, all))
	if err := b.drawBars(plotName+"-speed", title, "records per CPU-second", all, measurement.perCPUSecond); err != nil {
		return nil, err
	}
	return all, b.drawBars(plotName+"-memory", title, "peak memory, MB", all, measurement.megabytes)
}

// againstBestPeer has no answer unless every engine ran.
func againstBestPeer(all []measurement) (speed, memory float64, ok bool) {
	if len(all) != 1+len(peers) {
		return 0, 0, false
	}
	fastest, smallest := 0.0, math.Inf(1)
	for _, m := range all[1:] {
		fastest, smallest = max(fastest, m.perCPUSecond()), min(smallest, m.megabytes())
	}
	return all[0].perCPUSecond() / fastest, all[0].megabytes() / smallest, true
}

func (b *bench) drawBars(name, title, unit string, all []measurement, value func(measurement) float64) error {
	bars := make([]report.Bar, len(all))
	for i, m := range all {
		bars[i] = report.Bar{Name: m.name, Value: value(m)}
	}
	return report.DrawBars(b.plotPath(name), title, unit, bars)
}

func (b *bench) plotPath(name string) string { return filepath.Join(b.plots, name+".svg") }
