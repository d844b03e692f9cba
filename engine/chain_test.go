package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	declareOut = "CREATE STREAM out (n BIGINT);\n"
	sumMinutes = "INSERT INTO minutes SELECT SUM(n) AS n FROM out OVER (WINDOW 1 MINUTE);\n"
)

func TestChainedWindowClosesWithItsUpstream(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.start(countSeconds+sumMinutes, Config{})
		w.send("input", 0, 0, 1000, 59999)
		w.after(3*time.Second, "minutes")
		w.send("input", 0, 60000)
		w.after(150*time.Millisecond, "minutes", 3) // two batches of 50 ms, and no lateness
	})
}

func TestQuietReachesAReaderInAnotherRun(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.send("input", 0, 0, 1)
		reader := w.start(declareOut+sumMinutes, Config{}) // first, so that it has to wait for the topic
		printer := w.start(declareOut+"SELECT SUM(n) AS n FROM out OVER (WINDOW 2 MINUTES)", Config{})
		time.Sleep(time.Second)
		w.start(countSeconds, Config{})
		w.after(80*time.Second, "minutes")
		w.contains(reader.said(), "waiting for topic out", "waits for query out")
		w.after(20*time.Second, "minutes", 2)
		time.Sleep(2 * time.Minute)
		sameRows(t, "printed", printer.printed(), []string{`{"n":2}`})
	})
}

func TestSlowestWriterHoldsAChainUntilItIsDropped(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const second = "CREATE STREAM other (ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s');\n" +
			"CREATE QUERY second AS INSERT INTO out SELECT COUNT(*) AS n FROM other OVER (WINDOW 1 SECOND)"
		w.create("input", 1)
		w.create("other", 1)
		w.send("other", 0, 0, 60000)
		w.check(w.start(second, Config{Until: UntilCaughtUp}).wait())
		w.send("input", 0, 0, 1, 60000, 120000)
		p := w.start(countSeconds+sumMinutes, Config{})
		w.after(5*time.Minute, "minutes", 3)
		w.contains(p.status(1).WaitingFor, "query second", "must be running")
		w.check(w.client.Delete(t.Context(), "weir.changelog.second"))
		w.after(30*time.Second, "minutes", 3, 1, 1)
	})
}

func TestResetTakesItsChainWithIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.send("input", 0, 0, 1)
		w.check(w.start(countSeconds+sumMinutes, Config{Until: UntilEnd}).wait())
		for want, p := range map[string]*process{
			"--until caught-up":     w.start(countSeconds+sumMinutes, Config{Until: UntilEnd}),
			"them: minutes":         w.start(countSeconds, Config{Until: UntilEnd, Reset: true}),
			"input -> out -> input": w.start("CREATE STREAM out (k STRING, ts TIMESTAMP);\nINSERT INTO input SELECT * FROM out", Config{}),
		} {
			if !errors.Is(p.wait(), ErrInvalid) {
				t.Fatalf("got %v, want a refusal with %q", p.err, want)
			}
			w.contains(p.err.Error(), want)
		}
		w.send("input", 0, 2)
		p := w.start(countSeconds+sumMinutes, Config{Until: UntilEnd, Reset: true})
		w.check(p.wait())
		w.contains(p.said(), "will repeat")
		w.after(0, "out", 2, 3)
		w.after(0, "minutes", 2, 3)
	})
}

func TestChangesOfAnotherRunCannotBeAggregated(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.check(w.start(declareInput+"INSERT INTO out SELECT COUNT(*) AS n FROM input", Config{Until: UntilCaughtUp}).wait())
		p := w.start(declareOut+sumMinutes, Config{})
		if !errors.Is(p.wait(), ErrInvalid) {
			t.Fatalf("got %v, want a refusal", p.err)
		}
		w.contains(p.err.Error(), "counted twice")
	})
}

func TestWritersOfOneScriptStartTogether(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const second = "CREATE STREAM other (ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s');\n" +
			"INSERT INTO out SELECT COUNT(*) AS n FROM other OVER (WINDOW 1 SECOND)"
		w.create("input", 1)
		w.send("input", 0, 0, 60000)
		w.start(declareOut+sumMinutes, Config{})
		w.start(countSeconds+second, Config{})
		time.Sleep(10 * time.Second)
		w.create("other", 1)
		w.send("other", 0, 0, 60000)
		w.after(3*time.Second, "minutes", 2)
	})
}

func TestReaderOutlivesAWriterThatFinished(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		backfill := Config{Inputs: map[string]string{"input": writeFile(t, "past", `{"ts":"1998-07-01"}`)}}
		w.check(w.start(declareInput+"CREATE QUERY past AS INSERT INTO out SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND)", backfill).wait())
		w.start(declareOut+sumMinutes, Config{})
		w.after(3*time.Second, "minutes", 1)
		w.create("input", 1)
		w.send("input", 0, 0, 1, 60000)
		w.start(countSeconds, Config{})
		w.after(3*time.Second, "minutes", 1, 2)
	})
}

func TestLatestMissesNothingOfTheSameRun(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.create("out", 1)
		w.produce("out", 0, []byte(`{"n":100}`))
		w.send("input", 0, 0, 1)
		slowReader := func(p *process) {
			p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
				if key == kmsg.ListOffsets {
					time.Sleep(time.Second)
				}
				return delivered
			}
		}
		w.check(w.start("CREATE STREAM out (n BIGINT) WITH (start = 'latest');"+countSeconds+sumMinutes, Config{Until: UntilEnd}, slowReader).wait())
		w.after(0, "minutes", 2)
	})
}

func TestResetIntoAnotherStreamLetsGoOfTheOld(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const moved = declareInput + "CREATE QUERY moved AS INSERT INTO %s SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND)"
		w.create("input", 1)
		w.check(w.start(fmt.Sprintf(moved, "out"), Config{Until: UntilCaughtUp}).wait())
		w.check(w.start(fmt.Sprintf(moved, "elsewhere"), Config{Until: UntilCaughtUp, Reset: true}).wait())
		w.send("input", 0, 0, 60000)
		w.start(countSeconds+sumMinutes, Config{})
		w.after(3*time.Second, "minutes", 1)
	})
}
