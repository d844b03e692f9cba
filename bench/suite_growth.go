package main

import (
	"context"
	"fmt"
	"math"

	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

// suiteWindow cannot just compare totals, because a longer window gives more
// rows as the input ends. It runs each window on a dense and a sparse input of
// the same keys and span, and solves for the cost of a record and of a row.
func suiteWindow(ctx context.Context, b *bench) error {
	const span = 7200 // seconds, so that the long window fills and then slides
	dense := workload.Stream{Seed: b.seed, Rate: b.records / span, Keys: max(1, b.records/span/14)}
	sparse := dense
	sparse.Rate /= 5
	dense.Records, sparse.Records = dense.Rate*span, sparse.Rate*span

	windows := []int{20, 3600}
	var contenders []contender
	for _, window := range windows {
		q := workload.Query{Window: window, Slide: 1}
		contenders = append(contenders,
			b.weirOnKafka(fmt.Sprintf("%s s, dense", report.Count(window)), job{dense, q}),
			b.weirOnKafka(fmt.Sprintf("%s s, sparse", report.Count(window)), job{sparse, q}))
	}
	m, err := b.compare(ctx, "Window length",
		fmt.Sprintf("Kafka to Kafka, SLIDE 1 s, %d keys over two hours of event time.", dense.Keys), contenders...)
	if err != nil {
		return err
	}

	t := report.Table{
		Title: "Window length: unit costs", Note: "Solved from each window's dense and sparse run.",
		Header: []string{"WINDOW", "CPU ns per record", "CPU ns per result row"},
	}
	var perRecord, perRow [2]float64
	for i, window := range windows {
		perRecord[i], perRow[i] = report.UnitCosts(m[2*i].cost(), m[2*i+1].cost())
		t.Add(report.Count(window)+" s", report.Count(perRecord[i]*1e9), report.Count(perRow[i]*1e9))
	}
	b.results.add(t)
	if min(perRecord[0], perRecord[1], perRow[0], perRow[1]) <= 0 {
		// Noise has swamped the difference between the runs, so no ratio means anything.
		perRecord[0], perRow[0] = math.NaN(), math.NaN()
	}
	b.results.AtMost("Cost per record, 3,600 s window against 20 s", perRecord[1]/perRecord[0], 1.5, "x")
	b.results.AtMost("Cost per result row, 3,600 s window against 20 s", perRow[1]/perRow[0], 1.5, "x")
	return nil
}

func (m measurement) cost() report.Cost {
	return report.Cost{Records: float64(m.records), Rows: float64(m.rows), Seconds: m.CPU.Seconds()}
}

// sameMemory allows for when the garbage collector happens to run.
const sameMemory = 1.2

func suiteScale(ctx context.Context, b *bench) error {
	small, large := job{b.stream(b.records / 5), reference}, job{b.stream(b.records / 5 * 10), reference}
	streaming := fileOptions{lateness: true}
	m, err := b.compare(ctx, "Ten times the records", "The reference query. The file declares `lateness`.",
		b.weirOnKafka("Kafka", small), b.weirOnKafka("Kafka, ten times", large),
		b.weirOnFile("File", small, streaming), b.weirOnFile("File, ten times", large, streaming))
	if err != nil {
		return err
	}
	for i, source := range []string{"Kafka", "a file"} {
		small, large := m[2*i], m[2*i+1]
		b.results.AtMost("CPU for ten times the records, on "+source, large.CPU.Seconds()/small.CPU.Seconds(), 11, "x")
		b.results.AtMost("Memory for ten times the records, on "+source, large.megabytes()/small.megabytes(), sameMemory, "x")
	}
	return nil
}
