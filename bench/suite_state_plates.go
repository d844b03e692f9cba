package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/weir/weir/bench/internal/broker"
	"github.com/weir/weir/bench/internal/plates"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
	"github.com/weir/weir/examples/traffic/city"
)

const (
	cityPlates    = 10_000_000
	pastSightings = 50_000_000
	newSightings  = 2_000_000
	// cityMoving spreads the sightings over about 21 hours, so that none leaves the join.
	cityMoving = 60_000
	cityMemory = 1 << 30
	// fewSightings are enough for some dozens of rows.
	fewSightings  = 20_000
	progressEvery = 20 * time.Second
)

// The parts of the topic.
const (
	cutOverPart = iota
	measuredPart
	restartPart
)

// A platesRun takes one query through its history, new sightings and a restart.
type platesRun struct {
	*bench
	name, dir, input string
	in               *plates.Input
	rows             *broker.Reader

	history, live         stateRun
	stopping, firstResult time.Duration
}

func suiteStatePlates(ctx context.Context, b *bench) error {
	// The short one is first, so that a fault shows early.
	tenth, err := b.measurePlates(ctx, "A tenth of the history", b.scaled(pastSightings/10))
	if err != nil {
		return err
	}
	whole, err := b.measurePlates(ctx, "The whole history", b.scaled(pastSightings))
	if err != nil {
		return err
	}
	note := fmt.Sprintf("Exactly once. The whole history has %s plates, and a tenth of it %s. Memory is the peak of the process so far, and disk is the state directory "+
		"at the end of each step. With the whole history, stopping took %s s, and the first result of a restart %s s; with a tenth, %s s and %s s.",
		report.Count(whole.in.Plates), report.Count(tenth.in.Plates),
		seconds(whole.stopping), seconds(whole.firstResult), seconds(tenth.stopping), seconds(tenth.firstResult))
	b.addStateTable(fmt.Sprintf("Cloned plates within 24 hours, in %.4g MB", float64(b.scaled(cityMemory))/(1<<20)), note,
		whole.history, whole.live, tenth.history, tenth.live)
	b.results.AtLeast(b.atScale("New sightings a second against the whole history"), whole.live.perSecond(), 100_000, "")
	b.results.AtMost(b.atScale("Speed with a tenth of the history against the whole"), tenth.live.perSecond()/whole.live.perSecond(), 2, "x")
	b.results.AtMost(b.atScale("First result after a restart with the whole history"), whole.firstResult.Seconds(), 5, " s")
	return nil
}

func (b *bench) measurePlates(ctx context.Context, name string, history int) (*platesRun, error) {
	r := &platesRun{bench: b, name: name}
	err := b.attempt(ctx, func(ctx context.Context, dir string) error {
		r.dir = dir
		output, err := r.prepare(ctx, history)
		if err != nil {
			return err
		}
		if r.rows, err = b.broker.Follow(output); err != nil {
			return err
		}
		defer r.rows.Close()
		if err := r.firstRun(ctx); err != nil {
			return err
		}
		if err := r.restart(ctx); err != nil {
			return fmt.Errorf("restarting: %w", err)
		}
		check := r.in.NewCheck()
		if err := b.broker.ReadAll(ctx, output, check.Add); err != nil {
			return err
		}
		return check.Complete()
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	log.Printf("  %s: all %s rows are right", name, report.Count(r.rows.Rows()))
	return r, nil
}

func (r *platesRun) path(name string) string { return filepath.Join(r.dir, name) }

func (r *platesRun) prepare(ctx context.Context, history int) (output string, err error) {
	log.Printf("  making %s sightings", report.Count(history))
	config := plates.Config{
		City:    city.Config{Seed: r.seed, Cameras: 2500, Plates: r.scaled(cityPlates), Moving: r.scaled(cityMoving), CloneEvery: 100},
		History: history, Partitions: broker.Partitions,
		Parts: []int{cutOverPart: fewSightings, measuredPart: r.scaled(newSightings), restartPart: fewSightings},
	}
	err = writeInput(r.path("history.jsonl"), func(to io.Writer) (err error) {
		r.in, err = plates.Generate(config, to)
		return err
	})
	if err != nil {
		return "", err
	}
	releaseMemory()
	if r.input, err = r.newTopic(ctx, "sightings"); err != nil {
		return "", err
	}
	if output, err = r.newTopic(ctx, "clones"); err != nil {
		return "", err
	}
	script := r.in.Script(r.path("cameras.csv"), r.path("history.jsonl"), r.input, output)
	return output, errors.Join(os.WriteFile(r.path("cameras.csv"), r.in.Cameras, 0o644), os.WriteFile(r.path("query.sql"), []byte(script), 0o644))
}

// withWeir loads a part, starts weir, and stops it cleanly once drive has returned.
func (r *platesRun) withWeir(ctx context.Context, part int, drive func(context.Context, *proc.Process) error) error {
	p := r.in.Parts[part]
	if err := r.broker.LoadValues(ctx, r.input, len(p.Sightings), p.Append); err != nil {
		return err
	}
	weir, err := proc.Start(exec.CommandContext(ctx, r.weir, "run", r.path("query.sql"),
		"--brokers", r.broker.Addr, "--state-dir", r.path("state"), memorySetting(r.scaled(cityMemory))))
	if err != nil {
		return err
	}
	defer weir.Kill()
	running, cancel := weir.While(ctx)
	defer cancel()
	if err := drive(running, weir); err != nil {
		return weir.Explain(err)
	}
	return weir.Stop()
}

// firstRun holds the new sightings in an open transaction, so that loading them is not measured.
func (r *platesRun) firstRun(ctx context.Context) error {
	var done time.Time
	err := r.withWeir(ctx, cutOverPart, func(ctx context.Context, weir *proc.Process) (err error) {
		r.history, err = r.step(weir, "from the file", func() error { return r.await(ctx, cutOverPart) })
		if err != nil {
			return err
		}
		r.history.records = r.in.History + fewSightings
		r.history.log()
		p := r.in.Parts[measuredPart]
		held, err := r.broker.HoldValues(ctx, r.input, len(p.Sightings), p.Append)
		if err != nil {
			return err
		}
		defer held.Close()
		r.live, err = r.step(weir, "new sightings", func() error {
			if err := held.Release(ctx); err != nil {
				return err
			}
			return r.await(ctx, measuredPart)
		})
		if err != nil {
			return err
		}
		r.live.records, done = len(p.Sightings), time.Now()
		r.live.log()
		return nil
	})
	r.stopping = time.Since(done)
	return err
}

func (r *platesRun) step(weir *proc.Process, name string, work func() error) (s stateRun, err error) {
	before := r.rows.Rows()
	s.Usage, err = during(weir, work)
	s.name, s.rows, s.diskBytes = r.name+", "+name, r.rows.Rows()-before, proc.Disk(r.path("state"))
	return s, err
}

// restart has sightings waiting. Every row that was due before them is committed, so the next is a new one.
func (r *platesRun) restart(ctx context.Context) error {
	return r.withWeir(ctx, restartPart, func(ctx context.Context, _ *proc.Process) error {
		began := time.Now()
		if err := r.rows.Await(ctx, r.in.Parts[measuredPart].Rows+1); err != nil {
			return err
		}
		r.firstResult = time.Since(began)
		log.Printf("  %s: stopped in %s s with %d MB on disk, and gave a result %s s after a restart",
			r.name, seconds(r.stopping), proc.Disk(r.path("state"))/1e6, seconds(r.firstResult))
		return r.await(ctx, restartPart)
	})
}

// await returns once the rows that are due by the end of a part are committed.
func (r *platesRun) await(ctx context.Context, part int) error {
	for want, said := r.in.Parts[part].Rows, time.Now(); r.rows.Rows() < want; {
		if err := r.rows.Await(ctx, r.rows.Rows()+1); err != nil {
			return fmt.Errorf("waiting for %d rows: %w", want, err)
		}
		if time.Since(said) >= progressEvery {
			log.Printf("    %s of %s rows", report.Count(r.rows.Rows()), report.Count(want))
			said = time.Now()
		}
	}
	return nil
}
