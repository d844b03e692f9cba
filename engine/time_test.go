package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/kafka"
)

const (
	declareInput = "CREATE STREAM input (k STRING, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s');\n"
	countSeconds = declareInput + "INSERT INTO out SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND);\n"
	// base is in the past of a bubble's clock, which starts in 2000.
	base = 900_000_000_000
)

func inWorld(t *testing.T, test func(t *testing.T, w *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t)) })
}

// send produces a record for each time, in milliseconds after base.
func (w *world) send(topic string, partition int, times ...int64) {
	var values [][]byte
	for _, t := range times {
		values = append(values, fmt.Appendf(nil, `{"k":"a","ts":%d}`, base+t))
	}
	w.produce(topic, partition, values...)
}

// after lets time pass, and then requires a topic's rows to be these counts.
func (w *world) after(d time.Duration, topic string, counts ...int) {
	w.t.Helper()
	time.Sleep(d)
	var want []string
	for _, n := range counts {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	if got := w.values(topic); !slices.Equal(got, want) {
		w.t.Fatalf("topic %s has %v, want %v", topic, got, want)
	}
}

func (w *world) contains(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestEmptyPartitionHoldsBackUntilIdle(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 2)
		w.send("input", 0, 0, 1, 1000)
		p := w.start(countSeconds, Config{})
		w.after(4*time.Second, "out")
		w.contains(p.status(0).WaitingFor, "window ending 1998-07-09T16:00:01.000Z", "partition 1 of input")
		w.after(3*time.Second, "out", 2)

		w.send("input", 1, 500, 1500) // it wakes at the query's watermark
		w.after(time.Minute, "out", 2, 2)
		if late := p.status(0).Records.Late; late != 1 {
			t.Errorf("%d records were late, want 1", late)
		}
	})
}

func TestQuietInputMovesAtThePaceOfTheClock(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.send("input", 0, 0)
		p := w.start(declareInput+"INSERT INTO out SELECT COUNT(*) AS n FROM input OVER (WINDOW 20 SECONDS)", Config{})
		w.after(49*time.Second, "out")
		w.contains(p.said(), "the window ending 1998-07-09T16:00:20.000Z waits for more records in input")
		w.after(3*time.Second, "out", 1)

		time.Sleep(10 * time.Minute) // with nothing to close, it stops
		w.send("input", 0, 20000)
		w.after(time.Minute, "out", 1, 1)
	})
}

func TestNoClockClosesAWindowWithIdleOff(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.send("input", 0, 0)
		p := w.start(countSeconds, Config{Set: map[string]string{"idle": "off"}})
		w.after(5*time.Minute, "out")
		w.contains(p.said(), "idle is off")
	})
}

func TestUnansweredPartitionIsNeverIdle(t *testing.T) {
	for name, fault := range map[string]func() fate{
		"cut off": func() fate { return dropped },
		"slow":    func() fate { time.Sleep(8 * time.Second); return delivered },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.create("input", 2)
				w.send("input", 0, 0, 1000, 2000)
				var healed atomic.Bool
				p := w.start(declareInput+"SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND)", Config{}, func(p *process) {
					p.onRequest = func(_ *process, address string, key kmsg.Key) fate {
						if key == kmsg.Fetch && strings.HasSuffix(address, "9002") && !healed.Load() {
							return fault()
						}
						return delivered
					}
				})
				if time.Sleep(3 * time.Minute); len(p.printed()) > 0 {
					t.Fatalf("closed %v without partition 1", p.printed())
				}
				w.contains(p.said(), "partition 1 of input")
				w.send("input", 1, 5)
				healed.Store(true)
				time.Sleep(time.Minute)
				sameRows(t, "printed", p.printed(), []string{`{"n":2}`, `{"n":1}`, `{"n":1}`})
			})
		})
	}
}

func TestOpenTransactionIsNeverIdle(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 2)
		w.send("input", 0, 0, 1000)
		slow, err := w.client.Fence(t.Context(), "slow")
		w.check(err)
		_, err = slow.SendOne(t.Context(), kafka.Address{Topic: "input", Partition: 1}, time.Now().UnixMilli(), nil, fmt.Appendf(nil, `{"ts":%d}`, base))
		w.check(err)
		p := w.start(countSeconds, Config{})
		w.after(50*time.Second, "out")
		w.contains(p.said(), "partition 1 of input", "transaction that has been open since offset 0")
		w.check(slow.Commit(t.Context()))
		w.after(10*time.Second, "out", 2)
	})
}

func TestDowntimeIsNotIdleness(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.send("input", 0, 0)
		w.check(w.start(countSeconds, Config{Until: UntilCaughtUp}).wait())
		time.Sleep(time.Hour)
		w.start(countSeconds, Config{})
		w.after(20*time.Second, "out")
		w.send("input", 0, 1, 1000)
		w.after(time.Second, "out", 2)
	})
}

func TestBurstAfterSilenceMakesNothingLate(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 3)
		w.start(countSeconds, Config{})
		time.Sleep(time.Minute)
		for partition := range 3 {
			w.send("input", partition, 0, 60000)
			time.Sleep(300 * time.Millisecond)
		}
		w.after(time.Second, "out", 3)
	})
}

func TestCaughtUpIsNotHeldBackByAnEmptyPartition(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 3)
		w.send("input", 0, 0, 9000)
		w.send("input", 1, 1, 1000)
		w.check(w.start(countSeconds, Config{Until: UntilCaughtUp}).wait())
		w.after(0, "out", 2)
	})
}

func TestFastClockCannotMakeNeighboursLate(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		now := time.Now().UnixMilli() - base
		w.send("input", 0, now+30*60000, now)
		p := w.start(countSeconds, Config{Until: UntilEnd})
		w.check(p.wait())
		w.after(0, "out", 1, 1)
	})
}

func TestPartitionFarAheadIsPaused(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const records = 100_000
		w.create("input", 2)
		for start := int64(0); start < records; start += 1000 {
			w.send("input", 0, slices.Repeat([]int64{5000 + start}, 1000)...)
		}
		w.send("input", 1, 0)
		p := w.start(countSeconds, Config{test: testHooks{threads: 1}})
		if time.Sleep(3 * time.Second); p.status(0).Records.Read > 2*maxAhead || p.status(0).Lag < records/2 {
			t.Fatalf("while partition 1 is behind, the status is %+v", p.status(0))
		}
		if time.Sleep(10 * time.Second); p.status(0).Records.Used != records+1 {
			t.Fatalf("once partition 1 is idle, the status is %+v", p.status(0))
		}
	})
}

func TestPrintedSelectStopsAtItsLimit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.send("input", 0, 1, 2, 3)
		p := w.start(declareInput+"SELECT k FROM input LIMIT 2", Config{})
		w.check(p.wait())
		sameRows(t, "printed", p.printed(), []string{`{"k":"a"}`, `{"k":"a"}`})
	})
}

func TestIdleQueryCommitsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 2)
		w.send("input", 0, 0)
		var commits atomic.Int64
		w.start(countSeconds+"INSERT INTO more SELECT SUM(n) AS n FROM out OVER (WINDOW 2 SECONDS)", Config{}, func(p *process) {
			p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
				if key == kmsg.EndTxn {
					commits.Add(1)
				}
				return delivered
			}
		})
		w.after(time.Minute, "more", 1)
		before := commits.Load()
		if time.Sleep(5 * time.Minute); commits.Load() != before {
			t.Errorf("%d commits with nothing to do", commits.Load()-before)
		}
	})
}
