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
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/bench/internal/nexmark"
	"github.com/weir/weir/bench/internal/proc"
)

// helpers are parts of the benchmark that need a process to themselves.
var helpers = map[string]func(ctx context.Context, args []string) error{
	"helper-drain":   drain,
	"helper-spin":    spin,
	"helper-nexmark": writeNexmark,
}

func helperCommand(ctx context.Context, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return exec.CommandContext(ctx, self, args...), nil
}

// drain reads a number of records from a topic and does nothing with them.
func drain(ctx context.Context, args []string) error {
	if len(args) != 3 {
		return errors.New("usage: helper-drain BROKER TOPIC RECORDS")
	}
	want, err := strconv.Atoi(args[2])
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(args[0]), kgo.ConsumeTopics(args[1]),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer client.Close()
	got := 0
	for got < want {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		got += fetches.NumRecords()
	}
	if got != want {
		return fmt.Errorf("read %d records, want %d", got, want)
	}
	return nil
}

// spin takes a quarter of the machine for a time, in bursts on every core. It
// paces itself by the CPU it has been given, so contention does not shrink its share.
func spin(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("usage: helper-spin DURATION")
	}
	length, err := time.ParseDuration(args[0])
	if err != nil {
		return err
	}
	const period = 100 * time.Millisecond
	began, cores := time.Now(), runtime.NumCPU()
	for ; time.Since(began) < length && ctx.Err() == nil; time.Sleep(period - time.Since(began)%period) {
		used, err := proc.CPU(os.Getpid())
		if err != nil {
			return err
		}
		owed := (time.Since(began)+period)/4 - used/time.Duration(cores)
		until := time.Now().Add(min(owed, period))
		var burst sync.WaitGroup
		for range cores {
			burst.Go(func() {
				for time.Now().Before(until) {
					continue
				}
			})
		}
		burst.Wait()
	}
	return nil
}

// writeNexmark writes events.jsonl and side.csv in a directory, for profiles and for trying the queries by hand.
func writeNexmark(_ context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("usage: helper-nexmark DIRECTORY EVENTS")
	}
	events, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(args[0], "events.jsonl"))
	if err != nil {
		return err
	}
	return errors.Join(nexmark.Stream{Seed: 1, Events: events}.WriteLines(f), f.Close(),
		os.WriteFile(filepath.Join(args[0], "side.csv"), nexmark.SideInput(), 0o644))
}
