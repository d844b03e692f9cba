package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weir/weir/bench/internal/broker"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

const scalingRecords = 10_000_000

func suiteScaling(ctx context.Context, b *bench) error {
	for _, part := range []func(context.Context) error{b.scaleOut, b.compareTopologies, b.project} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	return nil
}

func declareWords(topic string) string {
	return "CREATE STREAM words (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', topic = '" + topic + "');\n"
}

// shareWords measures a SELECT over a stream on some servers.
func (b *bench) shareWords(ctx context.Context, s workload.Stream, query string, rows, servers int, topology string, verify func(ctx context.Context, topic string) error) (cpu spent, err error) {
	input, err := b.closedTopic(ctx, fmt.Sprint(s), func(topic string) error { return b.broker.Load(ctx, topic, s) }, func(dst []byte, i int) ([]byte, uint64) {
		return s.AppendJSON(dst, workload.Event{Word: int32(s.Keys + i), Millis: s.Event(s.Records).Millis + time.Minute.Milliseconds()}), uint64(i)
	})
	if err != nil {
		return nil, err
	}
	err = b.withCluster(ctx, servers, func(ctx context.Context, c *cluster) error {
		output, err := b.newTopic(ctx, "stats")
		if err != nil {
			return err
		}
		j := sharedJob{declareWords(input) + "INSERT INTO " + output + "\n" + query, output, s.Records + broker.Partitions, rows}
		if cpu, err = c.run(ctx, j, topology); err != nil {
			return err
		}
		return verify(ctx, output)
	})
	if err != nil {
		return nil, fmt.Errorf("%s on %d: %w", topology, servers, err)
	}
	log.Printf("  %s on %d: CPU %v", topology, servers, cpu)
	return cpu, nil
}

func (b *bench) scaleOut(ctx context.Context) error {
	s := b.stream(b.scaled(scalingRecords))
	want := b.answer(job{s, reference})
	t := report.Table{
		Title:  b.atScale("The reference query on several servers"),
		Note:   fmt.Sprintf("%s records. Each server has one thread. One run.", report.Count(s.Records)),
		Header: []string{"Topology", "Servers", "Busiest CPU s", "Total CPU s", "Busiest against single", "Total against single"},
	}
	var single, alone time.Duration
	for _, run := range []struct {
		topology string
		servers  int
	}{{"single", 1}, {"shuffle", 1}, {"shuffle", 2}, {"shuffle", 4}} {
		cpu, err := b.shareWords(ctx, s, reference.Select(), want.Rows(), run.servers, run.topology, func(ctx context.Context, topic string) error {
			return b.verifyTopic(ctx, topic, want)
		})
		if err != nil {
			return err
		}
		switch {
		case run.topology == "single":
			single = cpu.total()
		case run.servers == 1:
			alone = cpu.total()
		default:
			name := fmt.Sprintf("%d servers under shuffle", run.servers)
			b.results.AtMost(b.atScale("Busiest of "+name+", against an even share of one's CPU"), float64(run.servers)*ratio(cpu.busiest(), alone), 1.5, "x")
			b.results.AtMost(b.atScale("CPU of "+name+", against one under shuffle"), ratio(cpu.total(), alone), 1.5, "x")
			b.results.AtMost(b.atScale("CPU of "+name+", against one under single"), ratio(cpu.total(), single), 1.5, "x")
		}
		t.Add(run.topology, fmt.Sprint(run.servers), seconds(cpu.busiest()), seconds(cpu.total()),
			fmt.Sprintf("%.2f", ratio(cpu.busiest(), single)), fmt.Sprintf("%.2f", ratio(cpu.total(), single)))
	}
	b.results.add(t)
	return nil
}

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

// project asks the planner, and measures nothing.
func (b *bench) project(ctx context.Context) error {
	t := report.Table{
		Title: "A model of the reference query on up to 100 servers",
		Note: "Predicted by `weir plan`, and not measured: under shuffle, with live input and one core to a server. Delay and appends are at half the rate. " +
			"Appends are writes to the shuffle topic, each with a transaction marker. They grow as servers times shards, and the model takes the brokers to keep up. " +
			"A gain above the number of servers comes from dividing the cost of the results, which does not grow with the rate.",
		Header: []string{"Keys", "Partitions", "Shards", "Servers", "Records a second", "Against one server", "Delay ms", "Appends a second", "What gives way first"},
	}
	script := declareWords("words") + "INSERT INTO stats " + reference.Select()
	for _, c := range []struct{ keys, partitions, shards, servers int }{
		{1000, 4, 16, 1}, {1000, 4, 16, 2}, {1000, 4, 16, 4}, {1000, 4, 16, 100}, {1000, 200, 16, 100},
		{1000, 200, 200, 10}, {1000, 200, 200, 50}, {1000, 200, 200, 100}, {100_000, 200, 200, 10}, {100_000, 200, 200, 100},
	} {
		flags := fmt.Sprintf("--keys %d --partitions %d --set shards=%d --servers %d --cores 1 --record-bytes 56 --memory 4GB --rate ", c.keys, c.partitions, c.shards, c.servers)
		light, err := b.plan(ctx, script, flags+"1")
		if err != nil {
			return err
		}
		full := light.option("shuffle")
		half, err := b.plan(ctx, script, flags+fmt.Sprint(full.MaxRate/2))
		if err != nil {
			return err
		}
		t.Add(report.Count(c.keys), fmt.Sprint(c.partitions), fmt.Sprint(c.shards), fmt.Sprint(c.servers), report.Count(int(full.MaxRate/1e5)*1e5),
			fmt.Sprintf("%.1f", full.MaxRate/light.option("single").MaxRate), report.Count(half.option("shuffle").DelayMillis), report.Count(half.option("shuffle").Appends), full.Limit)
	}
	b.results.add(t)
	return nil
}
