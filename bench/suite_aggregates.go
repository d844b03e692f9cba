package main

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

// suiteAggregates has few records in a pane, so that sliding is much of the work, and prints few
// of its rows, so that writing them is not.
func suiteAggregates(ctx context.Context, b *bench) error {
	windows := []int{10, 100, 1000}
	t := report.Table{
		Title:  "Aggregates as WINDOW over SLIDE grows",
		Note:   "CPU ns per record, on a file with 4 keys and 4 records to a key's pane. A cost that follows the logarithm has a ratio of at most 3.",
		Header: []string{"Aggregate", "10 panes", "100 panes", "1,000 panes", "Ratio"},
	}
	worst, worstCall := 0.0, ""
	for _, a := range workload.Aggregates {
		s := workload.Stream{Seed: b.seed, Keys: 4, Rate: 16, Records: b.records / 10}
		if a.Linear {
			s.Records /= 20
		}
		s.Records = max(s.Records, 2*s.Rate*workload.SampleSeconds)
		var contenders []contender
		for _, window := range windows {
			contenders = append(contenders, b.weirAggregating(a, s, window))
		}
		m, err := b.measure(ctx, contenders...)
		if err != nil {
			return err
		}
		cost := func(i int) float64 { return 1e9 / m[i].perCPUSecond() }
		ratio := cost(2) / cost(0)
		t.Add("`"+a.Call+"`", report.Count(cost(0)), report.Count(cost(1)), report.Count(cost(2)), fmt.Sprintf("%.2f", ratio))
		if !a.KeepsValues && ratio > worst {
			worst, worstCall = ratio, a.Call
		}
	}
	b.results.add(t)
	growth := math.Log2(float64(windows[2])) / math.Log2(float64(windows[0]))
	b.results.AtMost("Cost per record with 1,000 panes against 10, at worst (`"+worstCall+"`)", worst, math.Round(growth), "x")
	return nil
}

func (b *bench) weirAggregating(a workload.Aggregate, s workload.Stream, window int) contender {
	return contender{fmt.Sprintf("%s, %d panes", a.Call, window), func(ctx context.Context, dir string) (m measurement, err error) {
		input, err := b.file(s)
		if err != nil {
			return m, err
		}
		cmd, err := b.weirCommand(ctx, dir, ", lateness = '2 seconds'", a.Select(window), "--input", "words="+input, "--output", "json")
		if err != nil {
			return m, err
		}
		var rows bytes.Buffer
		cmd.Stdout, m.records = &rows, s.Records
		if m.Usage, err = proc.Run(cmd); err != nil {
			return m, err
		}
		return m, a.Check(s, window, &rows)
	}}
}
