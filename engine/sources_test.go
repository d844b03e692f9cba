package engine

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/pipeline"
)

const (
	declareBoth = declareInput + "CREATE STREAM other (k STRING, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s');\n"
	countUnion  = "INSERT INTO out SELECT COUNT(*) AS n FROM (SELECT k FROM %s UNION ALL SELECT k FROM %s) OVER (WINDOW 1 SECOND);\n"
)

var countBoth = declareBoth + fmt.Sprintf(countUnion, "input", "other")

func (w *world) createBoth() {
	w.create("input", 1)
	w.create("other", 2)
}

func (w *world) admin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(w.cluster.ListenAddrs()...), kgo.Dialer(w.network.DialContext))
	w.check(err)
	w.t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

func recordsAt(times ...int64) string {
	var text []byte
	for _, t := range times {
		text = fmt.Appendf(text, `{"k":"a","ts":%d}`+"\n", base+t)
	}
	return string(text)
}

func TestEmptySourceHoldsBackUntilIdle(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		w.send("input", 0, 0, 1, 1000)
		p := w.start(countBoth, Config{})
		w.after(4*time.Second, "out")
		w.contains(p.status(0).WaitingFor, "partition 0 of other, which has given no event time yet")
		w.after(3*time.Second, "out", 2)
		w.after(20*time.Second, "out", 2)
		w.after(10*time.Second, "out", 2, 1) // both are quiet
	})
}

func TestSlowSourceHoldsBackForAsLongAsItSends(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		w.send("input", 0, 0, 60000)
		p := w.start(countBoth, Config{})
		for i := range int64(20) {
			w.send("other", 1, i)
			w.after(3*time.Second, "out")
		}
		w.contains(p.status(0).WaitingFor, "partition 1 of other")
		w.after(5*time.Second, "out", 21)
	})
}

func TestEachSourceHasItsOwnIdleAndLateness(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		w.send("input", 0, 0, 5000, 1)
		w.send("other", 0, 0, 5000, 1)
		w.send("other", 1, 5000)
		p := w.start(strings.Replace(countBoth, "'0s');\nINSERT", "'10s', idle = 'off');\nINSERT", 1), Config{})
		w.after(5*time.Minute, "out")
		w.send("other", 0, 11000)
		w.send("other", 1, 11000)
		w.after(10*time.Second, "out", 3)
		if late := p.status(0).Records.Late; late != 1 {
			t.Errorf("%d records were late, want 1", late)
		}
	})
}

func TestUntilWithSeveralSources(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		w.send("input", 0, 0, 1000, 5000)
		w.send("other", 0, 0, 2000)
		w.check(w.start(countBoth, Config{Until: UntilCaughtUp}).wait())
		w.after(0, "out", 2, 1) // the empty partition is idle, but the one that was read from is not

		offsets, err := w.admin().FetchOffsets(t.Context(), "weir.group.out")
		w.check(err)
		got := map[string]int64{}
		offsets.Each(func(o kadm.OffsetResponse) { got[fmt.Sprint(o.Topic, " ", o.Partition)] = o.At })
		if want := map[string]int64{"input 0": 3, "other 0": 2, "other 1": 0}; !maps.Equal(got, want) {
			t.Errorf("the group's offsets are %v, want %v", got, want)
		}

		w.send("other", 1, 2001)
		w.check(w.start(countBoth, Config{Until: UntilEnd}).wait())
		w.after(0, "out", 2, 1, 2, 1)
	})
}

func TestLagCountsEverySource(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		s := w.serve("dir")
		s.submits(apiScript(countBoth), "")
		w.send("input", 0, 0)
		time.Sleep(time.Second)
		s.does(verb("pause", "out"), "paused out")
		w.send("input", 0, 1)
		w.send("other", 1, 1, 2)
		if q := s.is("out", "paused"); q.Lag != 3 || len(q.Partitions) != 3 || strings.Join(q.Sources, " ") != "input other" {
			t.Errorf("the lag is %d in %+v of %v", q.Lag, q.Partitions, q.Sources)
		}
	})
}

func TestFileBesideATopic(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("other", 1)
		script := strings.Replace(countBoth, ", lateness = '0s'", "", 1)
		config := Config{Inputs: map[string]string{"input": writeFile(t, "input", recordsAt(5000, 0, 1000))}}
		p := w.start(script, config)
		w.after(3*time.Second, "out")
		w.contains(p.status(0).WaitingFor, "partition 0 of other")
		w.after(4*time.Second, "out", 1, 1) // the empty topic is idle
		w.send("other", 0, 5001)
		w.after(time.Second, "out", 1, 1)
		p.kill()
		_ = p.wait()
		w.start(script, config)
		w.after(time.Minute, "out", 1, 1, 2)
	})
}

func TestFailureOnTheSecondSourceCommitsNothingPastIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		w.send("input", 0, 0, 1, 2000)
		w.send("other", 1, 0)
		w.produce("other", 1, []byte("not JSON"))
		w.send("other", 1, 1, 2000)
		for range 2 {
			p := w.start("SET on_error = 'fail';"+countBoth, Config{Until: UntilEnd})
			if !errors.As(p.wait(), new(*pipeline.Stop)) {
				t.Fatalf("got %v, want a stop", p.err)
			}
			w.contains(p.err.Error(), "offset 1 of partition 1 of topic other")
			w.after(0, "out")
		}
		p := w.start(countBoth, Config{Until: UntilEnd})
		w.check(p.wait())
		w.after(0, "out", 4, 2)
		if n := p.statuses[0].Records; n.Read != 7 || n.Malformed != 1 {
			t.Errorf("the counts are %+v", n)
		}
	})
}

func TestFailureOfAJoinedRowKeepsItsInput(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = declareBoth + "INSERT INTO out SELECT CAST(a.k || b.k AS BIGINT) AS n FROM input a JOIN other b ON a.k = b.k AND a.ts = b.ts"
		w.createBoth()
		w.send("input", 0, 0)
		w.send("other", 0, 0)
		if p := w.start("SET on_error = 'fail';"+script, Config{Until: UntilEnd}); !errors.As(p.wait(), new(*pipeline.Stop)) {
			t.Fatalf("got %v, want a stop", p.err)
		}
		p := w.start(script, Config{Until: UntilEnd})
		w.check(p.wait())
		if letters := w.values("weir.dead-letter.out"); len(letters) != 1 || p.statuses[0].Records.FailedRows != 1 {
			t.Errorf("the dead letters are %v, and the counts %+v", letters, p.statuses[0].Records)
		}
	})
}

func TestLossOnTheSecondSourceStopsTheQuery(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		w.send("input", 0, 0)
		w.check(w.start(countBoth, Config{Until: UntilCaughtUp}).wait())
		w.send("other", 1, 1, 2, 3)
		var before kadm.Offsets
		before.AddOffset("other", 1, 2, -1)
		_, err := w.admin().DeleteRecords(t.Context(), before)
		w.check(err)
		w.contains(fmt.Sprint(w.start(countBoth, Config{Until: UntilEnd}).wait()), "topic other has lost records", "partition 1: offsets 0 to 1")
		w.check(w.start(countBoth, Config{Until: UntilEnd, AcceptLoss: true}).wait())
		w.after(0, "out", 2)
	})
}

const (
	copyToLeft  = "INSERT INTO lefts SELECT k FROM input;\n"
	copyToRight = "INSERT INTO rights SELECT k FROM other;\n"
)

var countCopies = fmt.Sprintf(countUnion, "lefts", "rights")

func TestResetOfTheSecondSourcesWriter(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		w.send("input", 0, 0)
		w.send("other", 0, 0, 1)
		script := declareBoth + copyToLeft + copyToRight + countCopies
		w.check(w.start(script, Config{Until: UntilEnd}).wait())
		w.contains(fmt.Sprint(w.start(declareBoth+copyToRight, Config{Until: UntilEnd, Reset: true}).wait()), "them: out")
		w.check(w.start(script, Config{Until: UntilEnd, Reset: true}).wait())
		w.after(0, "out", 3, 3)
	})
}

func TestReaderOutlivesWritersThatFinished(t *testing.T) {
	const declareCopies = "CREATE STREAM lefts (k STRING); CREATE STREAM rights (k STRING);\n"
	for name, test := range map[string]struct {
		writers string
		wait    time.Duration
	}{"both": {copyToLeft + copyToRight, 3 * time.Second}, "one, beside an empty topic": {copyToLeft, time.Minute}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.createBoth()
				w.create("rights", 1)
				w.send("input", 0, 0, 1, 1000)
				w.check(w.start(declareBoth+test.writers, Config{Until: UntilEnd}).wait())
				w.start(declareCopies+countCopies, Config{})
				w.after(test.wait, "out", 2, 1)
			})
		})
	}
}

// timedOperators each give rows of k from lefts, and some from rights too, which have one record each.
var timedOperators = map[string]string{
	"session":       "SELECT k FROM lefts OVER (SESSION 20 SECONDS) GROUP BY k",
	"row window":    "SELECT k FROM lefts OVER (WINDOW 1 ROWS) GROUP BY k",
	"ranking":       "SELECT k FROM lefts OVER (WINDOW 20 SECONDS) ORDER BY k LIMIT 1",
	"per record":    "SELECT LAG(k, 1, 'z') OVER (PARTITION BY k ORDER BY _time) AS k FROM lefts",
	"window join":   "SELECT a.k FROM lefts OVER (WINDOW 20 SECONDS) a JOIN rights OVER (WINDOW 20 SECONDS) b ON a.k = b.k",
	"unmatched row": "SELECT a.k FROM lefts a LEFT JOIN rights b ON a.k = b.k AND b._time BETWEEN a._time + INTERVAL '5' SECOND AND a._time + INTERVAL '20' SECOND",
	"as of":         "SELECT a.k FROM lefts a LEFT JOIN prices FOR SYSTEM_TIME AS OF a._time AS p ON a.k = p.k",
	"several steps": "SELECT k FROM (SELECT k FROM (SELECT k FROM lefts OVER (WINDOW 1 SECOND) GROUP BY k) OVER (SESSION 20 SECONDS) GROUP BY k) OVER (WINDOW 1 MINUTE) GROUP BY k",
}

// The last query also reads a stream that runs ahead, so only the promises of the one before keep its row from being late.
func TestQuietChainThroughEachOperator(t *testing.T) {
	for name, query := range timedOperators {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.createBoth()
				w.create("prices", 1)
				w.create("ahead", 1)
				w.send("input", 0, 0)
				w.send("other", 0, 0)
				w.send("ahead", 0, 3_600_000)
				p := w.start("SET max_delay = '1ms';"+declareBoth+declarePrices+copyToLeft+copyToRight+"INSERT INTO mid "+query+";\n"+
					"CREATE STREAM ahead (k STRING, ts TIMESTAMP) WITH (timestamp = 'ts');\n"+fmt.Sprintf(countUnion, "mid", "ahead"), Config{})
				w.after(4*time.Minute, "out", 1, 1)
				if n := p.status(3).Records; n.Late > 0 {
					t.Errorf("the counts are %+v", n)
				}
				board, rested := chain.NewBoard(), false
				for _, r := range w.read("weir.progress.mid") {
					if w.check(board.Apply(r.Key, r.Value)); board.Writers["mid"] == nil {
						continue
					}
					promise := board.Writers["mid"].Latest
					if rested = promise.Resting; rested && fmt.Sprint(promise.Ends) == "[0]" {
						t.Fatalf("it said that it rested while it held a row: %+v", promise)
					}
				}
				if !rested {
					t.Error("it never came to rest")
				}
			})
		})
	}
}

func TestBrokerThatIsDownOnOneSourceIsNotIdleness(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.createBoth()
		w.send("input", 0, 0, 1000)
		w.send("other", 1, 1)
		healed := time.Now().Add(time.Minute)
		p := w.start(countBoth, Config{}, func(p *process) {
			p.onRequest = func(_ *process, address string, key kmsg.Key) fate {
				if key == kmsg.Fetch && address == w.cluster.ListenAddrs()[1] && time.Now().Before(healed) {
					return dropped
				}
				return delivered
			}
		})
		w.after(50*time.Second, "out")
		w.contains(p.status(0).WaitingFor, "partition 1 of other")
		w.after(2*time.Minute, "out", 2, 1)
	})
}
