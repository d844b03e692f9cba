package main

import (
	"context"
	"fmt"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

const (
	costRecords = 4_000_000
	// repeatedNums holds every record, and gives a row for about one in 10,000.
	repeatedNums = "SELECT word, num, ts FROM words QUALIFY LAG(num) OVER (PARTITION BY word ORDER BY ts) = num"
)

// suiteCosts solves runs that differ in one kind of work for the planner's unit costs.
func suiteCosts(ctx context.Context, b *bench) error {
	narrow := b.stream(b.scaled(costRecords))
	wide, crowded := narrow, narrow
	wide.Records, wide.Wide, crowded.Keys = narrow.Records/10, true, 1_000_000
	tumbling := workload.Query{Window: 60, Slide: 60}
	const none, all = "SELECT word, num, ts FROM words WHERE num < 0", "SELECT word, num, ts FROM words"
	m, err := b.measure(ctx,
		b.counted("No record passes", narrow, none, 0), b.counted("No 1 KB record passes", wide, none, 0), b.counted("Every record passes", narrow, all, narrow.Records),
		b.onOneThread("Few groups", job{narrow, tumbling}), b.onOneThread("Many groups", job{crowded, tumbling}), b.onOneThread("Sliding", job{narrow, reference}),
		b.onOneThread("Different values", job{narrow, workload.Query{Window: 60, Slide: 60, Distinct: true}}))
	if err != nil {
		return err
	}
	// Starting a shared query has a cost of its own, which a short run takes out.
	short := b.stream(narrow.Records / 10)
	long, err := b.holdRows(ctx, narrow)
	if err != nil {
		return err
	}
	fixed, err := b.holdRows(ctx, short)
	if err != nil {
		return err
	}
	held, shuffled := (long[0]-fixed[0])/float64(narrow.Records-short.Records), (long[1]-fixed[1])/float64(narrow.Records-short.Records)
	perRecord := func(m measurement) float64 { return 1e9 / m.perCPUSecond() }
	read, aggregated := perRecord(m[0]), perRecord(m[3])
	perRow := func(m measurement) float64 { return (perRecord(m) - aggregated) * float64(m.records) / float64(m.rows) }
	size := func(s workload.Stream) float64 { return float64(len(s.AppendJSON(nil, s.Event(0)))) }
	perByte, row := (perRecord(m[1])-read)/(size(wide)-size(narrow)), perRecord(m[2])-read
	t := report.Table{Title: b.atScale("The planner's unit costs"), Note: "Nanoseconds of CPU, with one thread.", Header: []string{"Work", "ns"}}
	for _, cost := range []struct {
		name  string
		nanos float64
	}{
		{"Reading a record", read - perByte*size(narrow)}, {"Each byte of it", perByte}, {"Adding a row to its group", aggregated - read},
		{"Writing a result", row}, {"Finding and storing a group", perRow(m[4]) - row}, {"The same in a sliding window", perRow(m[5]) - row},
		{"Keeping a value", perRecord(m[6]) - aggregated}, {"Holding a row", held - read},
		{"Passing a row through the shuffle", 2 * (shuffled - held)}, // half of them go to the other server
	} {
		t.Add(cost.name, fmt.Sprintf("%.1f", cost.nanos))
	}
	b.results.add(table(b.atScale("Runs for the planner's unit costs"), "", m))
	b.results.add(t)
	return nil
}

// holdRows gives the nanoseconds of a query that cannot combine, on one server and under shuffle on two.
func (b *bench) holdRows(ctx context.Context, s workload.Stream) (nanos []float64, err error) {
	path, err := b.file(s)
	if err != nil {
		return nil, err
	}
	want, err := b.printedSum(ctx, declareWords("words")+repeatedNums, "--input", "words="+path)
	if err != nil {
		return nil, err
	}
	for i, topology := range []string{"single", "shuffle"} {
		cpu, err := b.shareWords(ctx, s, repeatedNums, want.rows, i+1, topology, func(ctx context.Context, topic string) error { return b.verifySum(ctx, topic, want) })
		if err != nil {
			return nil, err
		}
		nanos = append(nanos, float64(cpu.total()))
	}
	return nanos, nil
}

func (b *bench) onOneThread(name string, j job) contender {
	return b.toTheEnd(name, j.stream, j.query.Select(), b.answer(j).Rows(), func(ctx context.Context, topic string) error { return b.verifyTopic(ctx, topic, b.answer(j)) })
}

// counted checks only how many rows there are.
func (b *bench) counted(name string, s workload.Stream, query string, rows int) contender {
	return b.toTheEnd(name, s, query, rows, func(ctx context.Context, topic string) error {
		var got rowSum
		if err := b.broker.ReadAll(ctx, topic, got.add); err != nil || got.rows == rows {
			return err
		}
		return fmt.Errorf("wrong output: %d rows, want %d", got.rows, rows)
	})
}

func (b *bench) toTheEnd(name string, s workload.Stream, query string, rows int, verify func(ctx context.Context, topic string) error) contender {
	return contender{name, func(ctx context.Context, dir string) (m measurement, err error) {
		input, err := b.topic(ctx, s)
		if err != nil {
			return m, err
		}
		cmd, output, err := b.weirInsert(ctx, dir, input, query, "--until", "end")
		if err != nil {
			return m, err
		}
		cmd.Env = append(cmd.Environ(), "GOMAXPROCS=1")
		if m, err = b.withBrokerCPU(func() (proc.Usage, error) { return proc.Run(cmd) }); err != nil {
			return m, err
		}
		m.records, m.rows = s.Records, rows
		return m, verify(ctx, output)
	}}
}
