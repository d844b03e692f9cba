package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"

	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/bench/internal/workload"
)

const (
	crowdKeys       = 20_000_000
	crowdMemory     = 256 << 20
	unlimitedMemory = 1 << 40
	// overheadMegabytes is what the target allows on top of the memory setting.
	overheadMegabytes = 256

	crowdNote = "weir is measured from start to exit, which includes closing the window. Disk is the peak of the state directory."
)

func (b *bench) crowd(hot bool) workload.Crowd {
	return workload.Crowd{Seed: b.seed, Keys: b.scaled(crowdKeys), Hot: hot}
}

func (b *bench) crowdTitle(c workload.Crowd, where string) string {
	return fmt.Sprintf("%s keys in one window and %.4g MB, %s", report.Count(c.Keys), float64(b.scaled(crowdMemory))/(1<<20), where)
}

func (b *bench) judgeMemory(where string, r stateRun) {
	b.results.AtMost(b.atScale("Peak anonymous memory with state beyond it, "+where), r.anonMegabytes(), 256*b.scale+overheadMegabytes, " MB")
}

func suiteStateFile(ctx context.Context, b *bench) error {
	c := b.crowd(false)
	runs, err := b.crowdOnFile(ctx, c, b.scaled(crowdMemory))
	if err != nil {
		return err
	}
	b.addStateTable(b.crowdTitle(c, "on a file"), crowdNote, runs...)
	b.judgeMemory("on a file", runs[0])
	return nil
}

func suiteStateHot(ctx context.Context, b *bench) error {
	c := b.crowd(true)
	runs, err := b.crowdOnFile(ctx, c, b.scaled(crowdMemory), unlimitedMemory)
	if err != nil {
		return err
	}
	b.addStateTable(b.crowdTitle(c, "with nine records in ten to 1% of them"), "On a file, with the window's rows summed into at most 10,000. "+crowdNote, runs...)
	b.results.AtLeast(b.atScale("Speed with hot keys against unlimited memory"), runs[0].perSecond()/runs[1].perSecond(), 0.5, "x")
	return nil
}

func suiteStateKafka(ctx context.Context, b *bench) error {
	c := b.crowd(false)
	built := make(chan error, 1)
	if b.runs("streams") {
		go func() { built <- b.preparePeers(ctx, statePeer.module) }()
	} else {
		built <- nil
	}
	input, err := b.newTopic(ctx, "words")
	if err == nil {
		b.topics[c] = input
		defer delete(b.topics, c)
		err = b.prepareCrowd(c, func() error { return b.broker.LoadCrowd(ctx, input, c) })
	}
	if err := errors.Join(err, <-built); err != nil {
		return err
	}
	var runs []stateRun
	if b.runs("weir") {
		ours, err := b.measureState(ctx, "weir", func(ctx context.Context, dir string) (measurement, error) {
			return b.crowdOnKafka(ctx, dir, c, input)
		})
		if err != nil {
			return err
		}
		runs = append(runs, ours)
		b.judgeMemory("on Kafka", ours)
	}
	note := "Exactly once. " + crowdNote
	if b.runs("streams") {
		theirs, err := b.measureState(ctx, "Kafka Streams on RocksDB", func(ctx context.Context, dir string) (measurement, error) {
			return b.crowdOnStreams(ctx, dir, c, input)
		})
		if err != nil {
			return err
		}
		runs, note = append(runs, theirs), note+" "+b.streamsNote()
	}
	b.addStateTable(b.crowdTitle(c, "on Kafka"), note, runs...)
	if len(runs) == 2 {
		b.results.AtLeast(b.atScale("Speed with uniform keys against Kafka Streams on RocksDB"), runs[0].perSecond()/runs[1].perSecond(), 1, "x")
	}
	return nil
}

// prepareCrowd computes the answer, once, while write makes the input.
func (b *bench) prepareCrowd(c workload.Crowd, write func() error) error {
	log.Printf("  making %s records", report.Count(c.Records()))
	if b.crowds[c] != nil {
		return write()
	}
	var answer workload.Digest
	var computing sync.WaitGroup
	computing.Go(func() { answer = c.Expect() })
	err := write()
	computing.Wait()
	b.crowds[c] = answer
	releaseMemory()
	return err
}

// measureState makes one attempt, whose state must be in the directory named state.
func (b *bench) measureState(ctx context.Context, name string, run func(ctx context.Context, dir string) (measurement, error)) (r stateRun, err error) {
	log.Printf("  running %s", name)
	err = b.attempt(ctx, func(ctx context.Context, dir string) (err error) {
		peak := proc.WatchDisk(filepath.Join(dir, "state"))
		r.measurement, err = run(ctx, dir)
		r.diskBytes = peak()
		return err
	})
	if err != nil {
		return r, fmt.Errorf("%s: %w", name, err)
	}
	r.name = name
	r.log()
	return r, nil
}

// crowdOnFile runs weir once with each size of memory.
func (b *bench) crowdOnFile(ctx context.Context, c workload.Crowd, memories ...int) (runs []stateRun, err error) {
	input := filepath.Join(b.dir, "crowd.jsonl")
	defer func() { err = errors.Join(err, os.RemoveAll(input)) }()
	if err := b.prepareCrowd(c, func() error { return writeInput(input, c.WriteLines) }); err != nil {
		return nil, err
	}
	for _, memory := range memories {
		name := "weir"
		if memory == unlimitedMemory {
			name += ", unlimited"
		}
		r, err := b.measureState(ctx, name, func(ctx context.Context, dir string) (m measurement, err error) {
			cmd, err := b.weirCommand(ctx, dir, "", c.Select(),
				"--input", "words="+input, "--output", "json", "--state-dir", filepath.Join(dir, "state"), memorySetting(memory))
			if err != nil {
				return m, err
			}
			m, err = runChecked(cmd, dir, b.crowds[c])
			m.records = c.Records()
			return m, err
		})
		if err != nil {
			return nil, err
		}
		runs = append(runs, r)
	}
	return runs, nil
}

func (b *bench) crowdOnKafka(ctx context.Context, dir string, c workload.Crowd, input string) (m measurement, err error) {
	cmd, output, err := b.weirInsert(ctx, dir, input, c.Select(), "--until", "end", memorySetting(b.scaled(crowdMemory)))
	if err != nil {
		return m, err
	}
	if m.Usage, err = proc.Run(cmd); err != nil {
		return m, err
	}
	m.records, m.rows = c.Records(), b.crowds[c].Rows()
	log.Printf("  it took %s s; checking %s rows", seconds(m.Wall), report.Count(m.rows))
	return m, b.verifyTopic(ctx, output, b.crowds[c])
}
