//go:build unix

package integration

import (
	"slices"
	"testing"
	"time"
)

func TestResetStartsAWholeChainAgain(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 3)
	w.feed(4000)
	w.catchUp(chainScript)
	stats, minutes := w.rows("$stats"), w.rows("$minutes")
	if len(minutes) == 0 {
		t.Fatal("no minute closed before the reset")
	}
	w.finish(chainScript, "--reset").says("will repeat", w.allUsed("$stats"))
	w.holds("$stats", slices.Concat(stats, wantStats(w.clicks)))
	w.holds("$minutes", slices.Concat(minutes, wantMinutes(w.clicks)))
}

func TestResetIsRefusedWithoutTheQueriesDownstream(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 3)
	w.feed(4000)
	w.catchUp(chainScript)
	w.start(statsScript, "--reset").exits(2).says("cannot be reset alone", "reads them: $minutes")
	w.finish(chainScript)
	w.holdsChain()
}

// One writer is a whole run behind the other, and none of its rows may be late for that.
func TestStreamWithSeveralWritersWaitsForTheSlowest(t *testing.T) {
	const (
		declare = declareClicks + "CREATE STREAM $both (word STRING, num BIGINT);"
		low     = "CREATE QUERY $low AS INSERT INTO $both SELECT word, num FROM $clicks WHERE num < 20;"
		high    = "CREATE QUERY $high AS INSERT INTO $both SELECT word, num FROM $clicks WHERE num >= 20;"
		reader  = `INSERT INTO $totals
			SELECT word, window_end AS closed, COUNT(*) AS n, SUM(num) AS total FROM $both OVER (WINDOW 5 SECONDS) GROUP BY word;`
	)
	w := newWorld(t)
	w.create("$clicks", 2)
	w.feed(1000)
	w.catchUp(declare + low + high + reader)
	closed := w.rows("$totals")
	if len(closed) == 0 {
		t.Fatal("no window closed while both writers ran")
	}
	w.feed(2000)
	w.catchUp(declare + low + reader)
	w.holds("$totals", closed)
	w.finish(declare + low + high + reader).says(w.allUsed("$totals"))
	w.holds("$totals", wantTotals(w.clicks, 5*time.Second))
}

func TestChainAcrossProcessesClosesItsLastWindowWhenInputGoesQuiet(t *testing.T) {
	const downstream = `CREATE STREAM $seconds (word STRING, closed TIMESTAMP, n BIGINT, total BIGINT);
		INSERT INTO $fours
		SELECT word, window_end AS closed, COUNT(*) AS n, SUM(total) AS total FROM $seconds OVER (WINDOW 4 SECONDS) GROUP BY word;`
	w := newWorld(t)
	w.create("$clicks", 2) // the second stays empty
	// The last window downstream ends two seconds after the last one upstream.
	for i := range 12 {
		w.put(0, click{[]string{"a", "b", "c"}[i%3], i, epoch.Add(time.Duration(i) * 500 * time.Millisecond)})
	}
	second := w.start(downstream)
	second.says("waiting for topic $seconds")
	first := w.start(secondsScript)
	want := wantTotals(asInput(windows(w.clicks, time.Second, time.Second)), 4*time.Second)
	second.await("the last window closes", func() bool { return len(w.rows("$fours")) >= len(want) })
	first.stop()
	second.stop()
	w.holds("$seconds", wantTotals(w.clicks, time.Second))
	w.holds("$fours", want)
}
