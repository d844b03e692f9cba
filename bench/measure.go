package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
)

// A measurement is the cost of a run whose output was right.
type measurement struct {
	proc.Usage
	name          string
	records, rows int
	brokerCPU     time.Duration
	onBroker      bool
}

func (m measurement) perCPUSecond() float64 { return float64(m.records) / m.CPU.Seconds() }
func (m measurement) megabytes() float64    { return float64(m.PeakRSS) / 1e6 }

func (m measurement) log() {
	log.Printf("  %s: %s records per CPU-second, %.0f MB", m.name, report.Count(m.perCPUSecond()), m.megabytes())
}

// A contender is one row of a table: a way to make a measurement.
type contender struct {
	name string
	run  func(ctx context.Context, dir string) (measurement, error)
}

// measure returns each contender's medians. Contenders take turns, so that a
// slow spell of the machine does not fall on one of them alone.
func (b *bench) measure(ctx context.Context, contenders ...contender) ([]measurement, error) {
	runs := make([][]measurement, len(contenders))
	for range b.repeats {
		for i, c := range contenders {
			var m measurement
			err := b.attempt(ctx, func(ctx context.Context, dir string) (err error) {
				m, err = c.run(ctx, dir)
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			m.name = c.name
			m.log()
			runs[i] = append(runs[i], m)
		}
	}
	medians := make([]measurement, len(runs))
	for i := range runs {
		medians[i] = median(runs[i])
	}
	return medians, nil
}

func median(runs []measurement) measurement {
	m := runs[0]
	m.CPU = report.Median(runs, func(m measurement) time.Duration { return m.CPU })
	m.Wall = report.Median(runs, func(m measurement) time.Duration { return m.Wall })
	m.PeakRSS = report.Median(runs, func(m measurement) int64 { return m.PeakRSS })
	m.brokerCPU = report.Median(runs, func(m measurement) time.Duration { return m.brokerCPU })
	return m
}

// compare measures the contenders and adds their table to the results.
func (b *bench) compare(ctx context.Context, title, note string, contenders ...contender) ([]measurement, error) {
	medians, err := b.measure(ctx, contenders...)
	if err != nil {
		return nil, err
	}
	b.results.add(table(title, note, medians))
	return medians, nil
}

func table(title, note string, medians []measurement) report.Table {
	t := report.Table{Title: title, Note: note, Header: []string{
		"Run", "Records", "Result rows", "Records per CPU-second", "CPU s", "Wall s", "Peak MB", "Broker CPU s",
	}}
	for _, m := range medians {
		brokerCPU := "-"
		if m.onBroker {
			brokerCPU = seconds(m.brokerCPU)
		}
		t.Add(m.name, report.Count(m.records), report.Count(m.rows), report.Count(m.perCPUSecond()),
			seconds(m.CPU), seconds(m.Wall), report.Count(m.megabytes()), brokerCPU)
	}
	return t
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()) }

// withBrokerCPU fills in what the broker spent while run made a measurement.
func (b *bench) withBrokerCPU(run func() (proc.Usage, error)) (measurement, error) {
	before, err := b.broker.CPU()
	if err != nil {
		return measurement{}, err
	}
	usage, err := run()
	if err != nil {
		return measurement{}, err
	}
	after, err := b.broker.CPU()
	return measurement{Usage: usage, brokerCPU: after - before, onBroker: true}, err
}

// during returns what a long-lived process spent while work ran.
func during(p *proc.Process, work func() error) (proc.Usage, error) {
	before, err := proc.CPU(p.Pid())
	if err != nil {
		return proc.Usage{}, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return proc.Usage{}, err
	}
	after, err := proc.CPU(p.Pid())
	return proc.Usage{CPU: after - before, Wall: time.Since(began), PeakRSS: p.PeakRSS(), PeakAnon: p.PeakAnon()}, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
