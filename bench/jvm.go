package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/weir/weir/bench/internal/broker"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/workload"
)

// peerCommitInterval is longer than weir's longest, which saves the peers work.
const peerCommitInterval = 5 * time.Second

// A peer is a Java program under peers/.
type peer struct {
	name, module, class string
	// heap is for 1,000 keys. More would raise its peak memory but not its speed.
	heap string
	// trails is set if a sliding window closes one slide after the watermark passes it.
	trails bool
	// shrink divides a slow peer's input, so that its runs take about as long.
	shrink int
}

var peers = []peer{
	{name: "Flink SQL", module: "flink", class: "weir.bench.FlinkPeer", heap: "512m", shrink: 1},
	{name: "Kafka Streams", module: "streams", class: "weir.bench.StreamsPeer", heap: "256m", shrink: 3, trails: true},
}

// A peerJob is a job that is measured repeatedly, after some records that are not.
type peerJob struct {
	job
	warmUp   int
	manyKeys bool
}

// preparePeers builds the modules named, or else all.
func (b *bench) preparePeers(ctx context.Context, modules ...string) error {
	if b.brokerKind != "kafka" {
		return errors.New("the peers run only with -broker kafka")
	}
	args := []string{"-q", "-B", "-f", "peers/pom.xml", "compile"}
	for _, module := range modules {
		args = append(args, "-pl", module)
	}
	_, err := proc.Run(exec.CommandContext(ctx, "mvn", args...))
	return err
}

func (p peer) java(ctx context.Context, dir string, flags []string, args ...string) (*exec.Cmd, error) {
	target := filepath.Join("peers", p.module, "target")
	jars, err := os.ReadFile(filepath.Join(target, "classpath"))
	if err != nil {
		return nil, err
	}
	flags = append(flags, "-XX:+UseParallelGC", "-Djava.io.tmpdir="+dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", filepath.Join(target, "classes")+":"+string(jars), p.class)
	return exec.CommandContext(ctx, "java", append(flags, args...)...), nil
}

func (p peer) command(ctx context.Context, j peerJob, addr, input, output, dir string) (*exec.Cmd, error) {
	flags := []string{"-Xmx" + p.heap}
	if j.manyKeys {
		flags = []string{"-Xms3g", "-Xmx3g", "-Dmany.keys=true"}
	}
	return p.java(ctx, dir, flags, addr, input, output, filepath.Join(dir, "state"), strconv.Itoa(j.query.Window), strconv.Itoa(j.query.Slide),
		fmt.Sprint(peerCommitInterval.Milliseconds()), strconv.Itoa(runtime.NumCPU()))
}

// A stage is the input up to a cut, and the result rows that it gives in all.
type stage struct{ records, rows int }

// stages cuts the input into a warm-up and n equal parts, and returns the
// answer that p should have given by the end.
func (p peer) stages(j peerJob, n int) ([]stage, workload.Digest) {
	first := j.query.Cut(j.stream, j.warmUp/p.shrink)
	step := j.query.WholeSlides(j.stream, j.stream.Records/p.shrink)
	j.stream.Records = first + n*step
	answer := workload.Expect(j.stream, j.query)

	var stages []stage
	var closed int64
	for records := first; records <= j.stream.Records; records += step {
		closed = j.query.Closed(j.stream, records)
		if p.trails && j.query.Slide != j.query.Window {
			closed -= int64(j.query.Slide) * 1000
		}
		stages = append(stages, stage{records, answer.Through(closed).Rows()})
	}
	return stages, answer.Through(closed)
}

// measurePeer leaves out start-up and warm-up. Each measured part of the input
// waits in an open transaction until the peer has committed the results of all
// before it, and is measured from its release to the commit of its own results.
// The parts share one JVM, so the time that warming takes is spent only once.
func (b *bench) measurePeer(ctx context.Context, dir string, p peer, j peerJob) (m measurement, err error) {
	stages, want := p.stages(j, b.repeats)
	input, err := b.newTopic(ctx, "words")
	if err != nil {
		return m, err
	}
	s := j.stream
	s.Records = stages[0].records
	if err := b.broker.Load(ctx, input, s); err != nil {
		return m, err
	}
	held := make([]*broker.Held, b.repeats)
	for i := range held {
		s.Records = stages[i+1].records
		if held[i], err = b.broker.Hold(ctx, input, s, stages[i].records); err != nil {
			return m, err
		}
		defer held[i].Close()
	}
	output, err := b.newTopic(ctx, "stats")
	if err != nil {
		return m, err
	}
	cmd, err := p.command(ctx, j, b.broker.Addr, input, output, dir)
	if err != nil {
		return m, err
	}
	jvm, err := proc.Start(cmd)
	if err != nil {
		return m, err
	}
	runs, err := b.measureStages(ctx, jvm, p.name, output, stages, held)
	jvm.Kill()
	if err != nil {
		return m, jvm.Explain(err)
	}
	return median(runs), b.verifyTopic(ctx, output, want)
}

func (b *bench) measureStages(ctx context.Context, jvm *proc.Process, name, output string,
	stages []stage, held []*broker.Held,
) (runs []measurement, err error) {
	ctx, cancel := jvm.While(ctx)
	defer cancel()
	rows, err := b.broker.Follow(output)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if err := rows.Await(ctx, stages[0].rows); err != nil {
		return nil, fmt.Errorf("warming up: %w", err)
	}
	for i, part := range held {
		from, to := stages[i], stages[i+1]
		m, err := b.withBrokerCPU(func() (proc.Usage, error) {
			return during(jvm, func() error {
				if err := part.Release(ctx); err != nil {
					return err
				}
				return rows.Await(ctx, to.rows)
			})
		})
		if err != nil {
			return nil, err
		}
		m.name, m.records, m.rows = name, to.records-from.records, to.rows-from.rows
		m.log()
		runs = append(runs, m)
	}
	return runs, nil
}
