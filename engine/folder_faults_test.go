package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const declareNumbered = "SET shards = 2;\nCREATE STREAM input (k STRING, n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s', idle = 'off');\n"

func (v *volume) declare(options string) string {
	return fmt.Sprintf("%sCREATE STREAM out WITH (folder = '%s'%s);\n", declareNumbered, v.folder, options)
}

func (v *volume) copying(options string) string {
	return v.declare(options) + "INSERT INTO out SELECT k, n FROM input;\n"
}

// spacedRows makes rows that are step apart.
func spacedRows(from, to int, step time.Duration) (rows []archived) {
	for n := from; n < to; n++ {
		rows = append(rows, archived{fmt.Sprint("k", n%3), int64(n), time.UnixMilli(base).Add(time.Duration(n) * step)})
	}
	return rows
}

func (a archived) record() []byte {
	return fmt.Appendf(nil, `{"k":%q,"n":%d,"ts":%d}`, a.K, a.N, a.Time.UnixMilli())
}

func described(rows []archived, zone *time.Location) (all []string) {
	for _, row := range rows {
		all = append(all, row.in(zone))
	}
	return all
}

func (w *world) sendRows(rows []archived) []string {
	var values [][]byte
	for _, row := range rows {
		values = append(values, row.record())
	}
	w.produce("input", 0, values...)
	return described(rows, time.UTC)
}

func asFile(t *testing.T, rows []archived) map[string]string {
	var text []byte
	for _, row := range rows {
		text = append(append(text, row.record()...), '\n')
	}
	return map[string]string{"input": writeFile(t, "input.jsonl", string(text))}
}

// startOn starts a process whose file operations end with its death. before may be nil.
func (w *world) startOn(v *volume, script string, config Config, before func(p *process, operation string) error, prepare ...func(*process)) *process {
	var self *process
	config.test.folders = mount{v, func(operation string) (err error) {
		if before != nil && !self.killed() {
			err = before(self, operation)
		}
		if self.killed() {
			return errDead
		}
		return err
	}}
	return w.start(script, config, append(prepare, func(p *process) { self = p })...)
}

// killAtRename kills a process that has committed files, before it has published so many.
func killAtRename(n int64) func(*process, string) error {
	var renames atomic.Int64
	return func(p *process, operation string) error {
		if operation == "rename" && renames.Add(1) == n {
			p.kill()
		}
		return nil
	}
}

// daily is a naive SUM(n) of each key and day of UTC.
func daily(rows []archived) (sums []archived) {
	places := map[string]int{}
	for _, row := range rows {
		last := row.Time.UTC().Truncate(24 * time.Hour).Add(24*time.Hour - time.Millisecond)
		key := fmt.Sprint(row.K, last)
		if _, seen := places[key]; !seen {
			places[key], sums = len(sums), append(sums, archived{row.K, 0, last})
		}
		sums[places[key]].N += row.N
	}
	return sums
}

// TestFolderSimulation is TestSimulation for folders: any request or file operation can fail or be a process's last, and power can go with it.
func TestFolderSimulation(t *testing.T) {
	cases := []string{"killed", "recovered in place", "stopped for the disk", "power lost", "two queries", "killed at sync directory", "failed at sync directory"}
	tryFewerSeeds(t, 8, cases, func(t *testing.T, seed uint64, seen *tally) {
		synctest.Test(t, func(t *testing.T) { simulateFolder(t, seed, seen) })
	})
}

func simulateFolder(t *testing.T, seed uint64, seen *tally) {
	v, dice := newVolume(t), rand.New(rand.NewPCG(seed, 7))
	zone, err := time.LoadLocation([]string{"UTC", "America/Sao_Paulo", "Asia/Kathmandu"}[dice.IntN(3)])
	if err != nil {
		t.Fatal(err)
	}
	rows := spacedRows(0, 150, time.Duration(1+dice.IntN(100))*time.Minute)
	script := v.declare(fmt.Sprintf(", format = '%s', time_zone = '%s', roll_interval = '%dms'", []string{"json", "parquet"}[seed%2], zone, 1+dice.IntN(1500)))
	var want []string
	queries := 1 + dice.IntN(3)
	if queries&1 != 0 {
		script, want = script+"INSERT INTO out SELECT k, n FROM input;\n", described(rows, zone)
	}
	if seen.note("two queries", queries == 3); queries&2 != 0 {
		script += "INSERT INTO out SELECT SUM(n) AS n, k FROM input OVER (WINDOW 1 DAY) GROUP BY k;\n"
		want = append(want, described(daily(rows), zone)...)
	}
	s := newSimulation(t, dice, script, seen)
	s.hooks.batchBytes = []int{600, 4000, 0}[s.roll(3)]
	s.create("input", 2)
	flaky := func(p *process, operation string) error {
		if luck := s.roll(120); seen.note("killed at "+operation, luck == 0) {
			p.kill()
		} else if seen.note("failed at "+operation, luck < 4 && operation != "stat" && operation != "mkdir") {
			return syscall.ENOSPC
		}
		return nil
	}
	after := func(p *process) {
		// One that is stopped while its disk fails says that it is not done.
		if err := p.wait(); err == nil || !strings.Contains(err.Error(), "could not be moved into place") {
			s.afterRun(p)
		}
		if seen.note("power lost", s.roll(2) == 0) {
			v.losePower(s.roll(3))
		}
		v.holdsSomeOf(want)
	}
	for from := 0; from < len(rows); from += 30 {
		p := s.startOn(v, script, Config{test: s.hooks}, flaky, func(p *process) { s.afflict(p, 400) })
		for _, row := range rows[from : from+30] {
			if s.deliver(delivery{topic: "input", partition: int(row.N % 2), value: row.record()}); s.roll(10) == 0 {
				s.disturbBrokers()
				time.Sleep(time.Duration(s.roll(1500)) * time.Millisecond)
			}
		}
		if time.Sleep(time.Duration(s.roll(3000)) * time.Millisecond); s.roll(3) == 0 {
			p.kill()
		}
		p.cancel()
		after(p)
	}
	for tries, ended := 0, false; !ended; tries++ {
		p := s.startOn(v, script, Config{Until: UntilEnd, test: s.hooks}, map[bool]func(*process, string) error{true: flaky}[tries < 3])
		if err := p.wait(); tries > 0 && errors.Is(err, ErrInvalid) && strings.Contains(err.Error(), "finished") {
			break
		}
		ended = !p.killed()
		after(p)
	}
	v.holds(want)
}

// atEveryOperation has try run with a fault at the first file operation, then at the second, and so on, until a run has too few.
func atEveryOperation(t *testing.T, least int64, try func(t *testing.T, due func() bool)) {
	t.Parallel()
	for n, reached := int64(1), true; reached && !t.Failed(); n++ {
		var operations atomic.Int64
		synctest.Test(t, func(t *testing.T) { try(t, func() bool { return operations.Add(1) == n }) })
		if reached = operations.Load() >= n; t.Failed() || !reached && n < least {
			t.Errorf("at operation %d of %d", n, operations.Load())
		}
	}
}

// The last commit of a query that finishes is the hardest, since no later run has anything to do.
func TestFolderSurvivesALossOfPowerAtEveryFileOperation(t *testing.T) {
	atEveryOperation(t, 30, func(t *testing.T, due func() bool) {
		w, v := newWorld(t), newVolume(t)
		w.create("input", 1)
		want, config := w.sendRows(spacedRows(0, 4, 9*time.Hour)), Config{Until: UntilEnd, test: testHooks{batchBytes: 1000}}
		_ = w.startOn(v, v.copying(""), config, func(p *process, _ string) error {
			if due() {
				p.kill()
			}
			return nil
		}).wait()
		v.losePower(0)
		v.holdsSomeOf(want)
		if err := w.startOn(v, v.copying(""), config, nil).wait(); err != nil {
			w.contains(err.Error(), "has finished")
		}
		v.losePower(0)
		v.holds(want)
		v.isTidy()
	})
}

// The zombie sleeps through a successor that commits files and dies before it has published them, and that it must leave alone.
func TestFolderIsSafeFromACopyFrozenAtAnyFileOperation(t *testing.T) {
	atEveryOperation(t, 30, func(t *testing.T, due func() bool) {
		w, v := newWorld(t), newVolume(t)
		w.create("input", 1)
		script, want := v.copying(", format = 'json', roll_interval = '1s'"), w.sendRows(spacedRows(0, 4, 9*time.Hour))
		_ = w.startOn(v, script, Config{}, killAtRename(1)).wait()
		want = append(want, w.sendRows(spacedRows(4, 6, 9*time.Hour))...)
		zombie := w.startOn(v, script, Config{StateDir: "zombie"}, func(p *process, operation string) error {
			if operation != "stat" && due() || operation == "stat" && p.said() != "" && due() {
				p.freeze()
			}
			p.awaitThaw()
			return nil
		})
		time.Sleep(5 * time.Second)
		var fed atomic.Bool
		successor := w.startOn(v, script, Config{}, func(p *process, operation string) error {
			if operation == "rename" && fed.Load() {
				p.kill()
			}
			return nil
		})
		time.Sleep(5 * time.Second)
		fed.Store(true)
		want = append(want, w.sendRows(spacedRows(6, 9, 9*time.Hour))...)
		_ = successor.wait()
		zombie.thaw()
		time.Sleep(5 * time.Second)
		_ = zombie.stop()
		v.holdsSomeOf(want)
		w.check(w.startOn(v, script, Config{Until: UntilCaughtUp}, nil).wait())
		v.holds(want)
		v.isTidy()
	})
}

func TestUncommittedFilesAreNeverPublished(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		v := newVolume(t)
		w.create("input", 1)
		want := w.sendRows(spacedRows(0, 10, 9*time.Hour))
		var staged atomic.Bool
		first := w.startOn(v, v.copying(""), Config{StateDir: "first"}, func(_ *process, operation string) error {
			staged.Store(staged.Load() || operation == "sync")
			return nil
		}, func(p *process) {
			p.onRequest = func(p *process, _ string, key kmsg.Key) fate {
				if key == kmsg.EndTxn && staged.Swap(false) {
					p.freeze()
				}
				return delivered
			}
		})
		time.Sleep(70 * time.Second)
		if _, hidden := v.files(); len(hidden) < 4 {
			t.Fatalf("only %v are staged", hidden)
		}
		v.holds(nil)
		w.check(w.startOn(v, v.copying(""), Config{Until: UntilCaughtUp}, nil).wait())
		if first.thaw(); !errors.Is(first.wait(), errFenced) {
			t.Fatalf("the first copy ended with %v", first.err)
		}
		v.holds(want)
		v.isTidy()
	})
}

func TestFolderWithNoBrokerSurvivesAFaultAtEveryFileOperation(t *testing.T) {
	for _, fault := range []string{"failure", "kill", "loss of power"} {
		t.Run(fault, func(t *testing.T) {
			rows := spacedRows(0, 6, 7*time.Hour)
			inputs, want := asFile(t, rows), described(rows, time.UTC)
			atEveryOperation(t, 40, func(t *testing.T, due func() bool) {
				v := newVolume(t)
				run := func(ctx context.Context, before func(string) error) error {
					_, err := Run(ctx, "SET batch_size = 2;"+v.copying(", format = 'json'"), Config{Inputs: inputs, test: testHooks{folders: mount{v, before}, batchBytes: 150}})
					return err
				}
				ctx, kill := context.WithCancel(t.Context())
				defer kill()
				err := run(ctx, func(string) error {
					if now := due(); now && fault == "failure" {
						return syscall.ENOSPC
					} else if now {
						kill()
					}
					return map[bool]error{true: errDead}[ctx.Err() != nil]
				})
				if fault == "loss of power" {
					v.losePower(0)
				}
				if v.holdsSomeOf(want); err == nil && ctx.Err() == nil {
					v.holds(want)
				}
				if err := run(t.Context(), func(string) error { return nil }); err != nil && !strings.Contains(err.Error(), "has already written this input") {
					t.Fatal(err)
				}
				v.losePower(0)
				v.holds(want)
			})
		})
	}
}
