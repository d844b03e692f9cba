package engine

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/value"
)

func declareHistory(path string, until int64) string {
	return strings.Replace(declareInput, "lateness", fmt.Sprintf("history = '%s', history_until = '%s', lateness", path, value.FormatTime(base+until)), 1)
}

func countHistory(path string, until int64) string {
	return strings.Replace(countSeconds, declareInput, declareHistory(path, until), 1)
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func steadily(n int, step int64) (times []int64) {
	for i := range int64(n) {
		times = append(times, i*step)
	}
	return times
}

// killAtCommit kills a process just before its nth commit reaches the broker.
func killAtCommit(n int64) func(*process) {
	var commits atomic.Int64
	return func(p *process) {
		p.onRequest = func(p *process, _ string, key kmsg.Key) fate {
			if key == kmsg.EndTxn && commits.Add(1) == n {
				p.kill()
			}
			return delivered
		}
	}
}

func sorted(rows []string) []string { return slices.Sorted(slices.Values(rows)) }

// The archive is a file for each partition, so that time starts again in each, and it overlaps the topic.
func TestHistoryGivesWhatOneUnbrokenStreamWould(t *testing.T) {
	const records, partitions, cutOver, overlap = 12000, 2, 100_000, 5000
	for name, query := range map[string]string{
		"sliding":  "SELECT k, window_end, COUNT(*), MAX(ts) FROM input OVER (WINDOW 30 SECONDS, SLIDE 7 SECONDS) GROUP BY k",
		"sessions": "SELECT k, window_start, COUNT(*) FROM input OVER (SESSION 2 SECONDS) GROUP BY k",
		"join":     "SELECT a.k, a.ts, b.ts AS next FROM input a JOIN input b ON a.k = b.k AND b.ts > a.ts AND b.ts < a.ts + INTERVAL '0.1' SECOND",
		"firsts":   "SELECT k, ts FROM input QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) = 1",
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				r, dir := rand.New(rand.NewPCG(uint64(len(query)), 8)), t.TempDir()
				w.create("input", partitions)
				var all, lines, table strings.Builder
				var live [partitions][][]byte
				table.WriteString("ts;k\r\n")
				for _, at := range steadily(records, 10) {
					key, p := fmt.Sprint("k", r.IntN(50)), r.IntN(partitions)
					line := fmt.Sprintf(`{"k":"%s","ts":%d}`, key, base+at)
					if fmt.Fprintln(&all, line); at >= cutOver-overlap {
						live[p] = append(live[p], []byte(line))
					}
					if at < cutOver+overlap && p == 0 {
						fmt.Fprintln(&lines, line)
					} else if at < cutOver+overlap {
						fmt.Fprintf(&table, "%s;%s\r\n", value.FormatTime(base+at), key)
					}
				}
				for p := range live {
					w.produce("input", p, live[p]...)
				}
				w.check(os.WriteFile(filepath.Join(dir, "part-0.jsonl.gz"), []byte(gzipped(lines.String())), 0o600))
				w.check(os.WriteFile(filepath.Join(dir, "part-1.csv"), []byte(table.String()), 0o600))
				var batch bytes.Buffer
				_, err := Run(t.Context(), declareInput+query, Config{Inputs: map[string]string{"input": writeFile(t, "all.jsonl", all.String())}, Output: &batch})
				w.check(err)

				script := "SET batch_size = 1500;" + declareHistory(filepath.Join(dir, "part-*"), cutOver) + "INSERT INTO out " + query
				for run := range 3 {
					p := w.start(script, Config{Until: UntilEnd, StateDir: fmt.Sprint(run % 2)}, killAtCommit(4))
					if err := p.wait(); !p.killed() || run == 0 && strings.Contains(p.said(), "has been read") {
						t.Fatalf("run %d came further than it should before its kill: %v", run, err)
					}
				}
				p := w.start(script, Config{Until: UntilEnd, StateDir: "0"})
				w.check(p.wait())
				if n := p.statuses[0].Records; n.Used != records || n.Filtered != 2*overlap/10 || n.Read != n.Used+n.Filtered {
					t.Errorf("the counts are %+v", n)
				}
				sameRows(t, "rows", sorted(w.values("out")), sorted(splitLines(batch.String())))
			})
		})
	}
}

func TestHistoryClosesWindowsAsItGoesAndResumes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.send("input", 0, 1, 19_999, 20_000, 21_000)
		archive := recordsAt(steadily(20000, 1)...)
		path := writeFile(t, "past.jsonl", archive)
		script := "SET batch_size = 5000;" + countHistory(path, 20_000)
		_ = w.start(script, Config{}, killAtCommit(5)).wait()
		if n := len(w.values("out")); n < 4 || n > 15 {
			t.Fatalf("%d windows had closed at the kill", n)
		}

		w.check(os.WriteFile(path, []byte(recordsAt(7)+archive), 0o600))
		w.contains(fmt.Sprint(w.start(script, Config{}).wait()), "the history of input has changed since 15,000 records", "--reset")
		w.check(os.Remove(path))
		w.contains(fmt.Sprint(w.start(script, Config{}).wait()), "the history of input", "no such file")
		w.check(os.WriteFile(path, []byte(archive), 0o600))

		// What retention takes meanwhile is from before the cut-over, and no loss.
		_, err := w.admin().DeleteRecords(t.Context(), kadm.Offsets{"input": {0: {Topic: "input", At: 1}}})
		w.check(err)
		p := w.start(script, Config{Until: UntilCaughtUp})
		w.check(p.wait())
		w.after(0, "out", append(slices.Repeat([]int{1000}, 20), 1)...)
		if w.contains(p.said(), "has been read (20,000 records, from 1998-07-09T16:00:00.000Z to 1998-07-09T16:00:19.999Z)"); strings.Contains(p.said(), "missing") {
			t.Errorf("it warned of a gap: %s", p.said())
		}

		w.check(os.Remove(path))
		w.contains(fmt.Sprint(w.start(script, Config{Reset: true}).wait()), "no such file")
		w.send("input", 0, 21_001, 22_000)
		w.check(w.start(script, Config{Until: UntilCaughtUp}).wait())
		w.after(0, "out", append(slices.Repeat([]int{1000}, 20), 1, 2)...)
		w.contains(fmt.Sprint(w.start(countHistory(path, 19_000), Config{}).wait()), "history until: was 1998-07-09T16:00:20.000Z")
	})
}

func TestHistoryWarnsOfATopicThatStartsAfterTheCutOver(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 2)
		w.send("input", 0, 1500, 5000)
		w.send("input", 1, 6000)
		_, err := w.admin().DeleteRecords(t.Context(), kadm.Offsets{"input": {0: {Topic: "input", At: 1}}})
		w.check(err)
		p := w.start(countHistory(writeFile(t, "past.jsonl", recordsAt(0, 1)), 1000), Config{Until: UntilEnd})
		w.check(p.wait())
		if w.contains(p.said(), "partition 0 of topic input is read from 1998-07-09T16:00:05.000Z", "are missing"); strings.Contains(p.said(), "partition 1") {
			t.Errorf("it warned of a partition that is whole: %s", p.said())
		}
	})
}

func TestHistoryGivesColumnsAndRowsWhileTheTopicIsEmpty(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 2)
		script := countHistory(writeFile(t, "past.jsonl", recordsAt(1200, 0, 1)+"oops\n"), 1500)
		p := w.start(strings.Replace(script, "(k STRING, ts TIMESTAMP)", "", 1), Config{})
		w.after(3*time.Second, "out", 2)
		w.send("input", 1, 1499, 1500)
		w.after(time.Minute, "out", 2, 2)
		w.contains(p.said(), "dead letter (malformed) at line 4 of", "past.jsonl")
	})
}

func TestBadHistoryIsRefusedBeforeAnythingIsCommitted(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.create("other", 1)
		long := gzipped(recordsAt(steadily(40000, 1)...))
		for phrase, script := range map[string]string{
			"no such file":                      countHistory("nowhere.jsonl", 0),
			"no file matches":                   countHistory("nowhere/*.csv", 0),
			"has no files":                      countHistory(t.TempDir(), 0),
			"is not a regular file":             countHistory(os.DevNull, 0),
			"cannot read":                       countHistory(writeFile(t, "cut.jsonl.gz", long[:len(long)-100]), 0),
			"no record has an event time in ts": countHistory(writeFile(t, "other.jsonl", `{"time":1}`), 0),
			"has not come yet":                  countHistory(writeFile(t, "past.jsonl", recordsAt(0)), base),
		} {
			err := w.start("CREATE STREAM other (k STRING); INSERT INTO copy SELECT k FROM other;"+script, Config{}).wait()
			if w.contains(fmt.Sprint(err), "the history of input", phrase); !errors.Is(err, ErrInvalid) || w.topics() != "input other" {
				t.Errorf("%v, which left the topics %s", err, w.topics())
			}
		}
	})
}

// The steps are those of docs/history.md.
func TestCorrectedQueryRunsBesideTheOldOne(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		path := writeFile(t, "past.jsonl", recordsAt(0, 1, 2, 1000, 1001, 2000))
		server, err := newServer(t.Context(), entry.ServerConfig{
			Brokers: w.cluster.ListenAddrs(), FilesDir: filepath.Dir(path),
		}, testHooks{dial: w.network.DialContext, disk: (&process{world: w}).openDisk})
		w.check(err)
		t.Cleanup(func() { w.check(server.Close()) })
		s := &served{whole{backend{server}}, &process{world: w}}
		s.submits(api.Script{SQL: strings.Replace(countSeconds, "COUNT(*)", "COUNT(DISTINCT k)", 1)}, "")
		w.send("input", 0, 0, 1, 2, 1000, 1001, 2000, 2001, 3000)
		w.after(3*time.Second, "out", 1, 1, 1)
		_, err = w.admin().DeleteRecords(t.Context(), kadm.Offsets{"input": {0: {Topic: "input", At: 4}}})
		w.check(err)

		corrected := func(path string) api.Script {
			return api.Script{SQL: strings.NewReplacer("STREAM input", "STREAM whole", "WITH (", "WITH (topic = 'input', ", "FROM input", "FROM whole", "INTO out", "INTO out2").Replace(countHistory(path, 2000))}
		}
		s.refuses(corrected("../"+filepath.Base(filepath.Dir(path))+"/past.jsonl"), api.Invalid, "the history of whole")
		s.refuses(corrected("lost.jsonl"), api.Invalid, "the history of whole", "no such file")
		s.submits(corrected("past.jsonl"), "created whole, created out2")
		w.send("input", 0, 3001, 4000)
		w.after(3*time.Second, "out2", 3, 2, 2, 2)
		w.after(0, "out", 1, 1, 1, 1)
		s.is("out2", api.Running, "The window ending 1998-07-09T16:00:05.000Z waits for partition 0 of whole")

		w.check(os.Remove(path))
		s.submits(corrected("past.jsonl"), "unchanged whole, unchanged out2")
		s.does(verb(api.Drop, "out"), "dropped out")
		s.does(verb(api.Pause, "out2"), "paused out2")
		s.does(verb(api.Resume, "out2"), "resumed out2")
		w.send("input", 0, 5000)
		w.after(3*time.Second, "out2", 3, 2, 2, 2, 1)
	})
}

func TestArchiveThatHasGrownIsResumedAsItWas(t *testing.T) {
	for _, as := range []string{"history", "folder"} {
		t.Run(as, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.create("input", 1)
				dir, times := t.TempDir(), steadily(20000, 1)
				add := func(name string, hour int64, records string) {
					name = filepath.Join(dir, name)
					w.check(os.WriteFile(name, []byte(records), 0o600))
					w.check(os.Chtimes(name, time.Time{}, time.Unix(hour*3600, 0)))
				}
				add("a", 1, recordsAt(times[:10000]...))
				add("c", 2, recordsAt(times[10000:]...))
				script := "SET batch_size = 2500;" + countHistory(dir, 20_000)
				if as == "folder" {
					script = "SET batch_size = 2500;" + strings.Replace(countSeconds, "lateness", "folder = '"+dir+"', format = 'json', lateness", 1)
				}
				_ = w.start(script, Config{}, killAtCommit(5)).wait()

				add("b", 0, recordsAt(7))
				w.contains(fmt.Sprint(w.start(script, Config{Until: UntilEnd}).wait()), "--reset")
				add("b", 3, recordsAt(7))
				p := w.start(script, Config{Until: UntilEnd})
				w.check(p.wait())
				w.contains(p.said(), "has gained 1 file since")
				w.after(0, "out", slices.Repeat([]int{1000}, 20)...)
			})
		})
	}
}
