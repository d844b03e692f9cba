//go:build unix

package integration

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

const replaceStats = declareClicks + "CREATE OR REPLACE QUERY $stats AS " + insertStats

// footprint is where each of the world's topics ends. Any write changes it.
func (w *world) footprint() map[string]int64 {
	sizes := map[string]int64{}
	for name := range w.topics() {
		for _, end := range w.ends(name) {
			sizes[name] += end
		}
	}
	return sizes
}

// changesNothing checks that a step writes nothing to a server that is at rest.
func (s *server) changesNothing(step func()) {
	w := s.world
	w.t.Helper()
	before := w.footprint()
	w.await("the server is at rest", func() bool {
		time.Sleep(300 * time.Millisecond)
		last := before
		before = w.footprint()
		return maps.Equal(last, before)
	})
	step()
	if after := w.footprint(); !maps.Equal(before, after) {
		w.t.Fatalf("the topics went from %v\nto %v", before, after)
	}
}

func TestSubmittingAgainChangesNothing(t *testing.T) {
	w := newWorld(t)
	s := w.servedChain()
	s.changesNothing(func() { s.submit(chainScript).mentions("unchanged") })
	s.stop()
	s = w.serve()
	s.runsChain()
	s.changesNothing(func() { s.submit(chainScript).mentions("unchanged") })
	w.feed(500)
	s.runsChain()
}

func TestDryRunAndMistakeChangeNothing(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 2)
	s := w.serve()
	s.changesNothing(func() {
		s.submit(chainScript, "--dry-run").mentions("$clicks", "$stats", "$minutes")
		s.offer(chainScript+"\nINSERT INTO $bad SELECT wrod FROM $clicks;").exits(2).mentions("wrod", "^", "word")
	})
	s.lists()
	s.submit(chainScript)
	w.feed(500)
	s.runsChain()
	s.changesNothing(func() { s.submit("DROP QUERY $minutes;", "--dry-run").mentions("$minutes") })
	s.lists("$minutes", "$stats")
}

func TestReplacingKeepsStateOnlyIfItMeansTheSame(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 2)
	w.feed(1000)
	s := w.serve()
	s.submit(statsScript)
	stats, _ := w.wantSoFar()
	s.reaches("$stats", "$clicks", stats)

	s.submit(strings.Replace(replaceStats, "WINDOW 10 SECONDS", "WINDOW 10000 MILLISECONDS", 1)).mentions("replaced")
	w.feed(500)
	stats, _ = w.wantSoFar()
	s.reaches("$stats", "$clicks", stats)

	filtered := strings.Replace(replaceStats, "GROUP BY", "WHERE num > -100 GROUP BY", 1) // which passes every click
	s.changesNothing(func() { s.offer(filtered).exits(2).mentions("filter: was none", "--reset") })
	s.submit(filtered, "--reset").mentions("repeat")
	s.reaches("$stats", "$clicks", stats, stats.closed...)
	if sql := s.status("$stats").SQL; !strings.Contains(sql, "num > -100") {
		t.Errorf("the query is %s", sql)
	}
}

func TestPauseLastsThroughARestart(t *testing.T) {
	w := newWorld(t)
	s := w.servedChain()
	stats, _ := w.wantSoFar()
	s.ask("pause", "$stats").exits(0)
	w.feed(1000)
	s.kill()

	s = w.serve()
	s.becomes("$minutes", api.Running)
	s.await("the reader says what it waits for", func() bool { return strings.Contains(s.status("$minutes").WaitingFor, w.expand("$stats")) })
	s.submit(chainScript)
	if q := s.status("$stats"); q.State != api.Paused {
		t.Fatalf("the query is %s", q.State)
	}
	w.holds("$stats", stats.closed)
	sameRows(t, "the paused query's inspection", w.inspect("$stats", "--server", s.url), stats.open)
	s.ask("resume", "$stats").exits(0)
	s.runsChain()
}

func TestResetTakesTheQueriesDownstream(t *testing.T) {
	w := newWorld(t)
	s := w.servedChain()
	oldStats, oldMinutes := w.wantSoFar()
	s.changesNothing(func() { s.ask("reset", "$stats").exits(2).mentions("$minutes", "--downstream") })
	s.ask("reset", "$stats", "--downstream").exits(0).mentions("$minutes", "repeat")
	w.feed(500)
	stats, minutes := w.wantSoFar()
	s.reaches("$stats", "$clicks", stats, oldStats.closed...)
	s.reaches("$minutes", "$stats", minutes, oldMinutes.closed...)
}

func TestDropRemovesOnlyWhatIsWeirs(t *testing.T) {
	w := newWorld(t)
	s := w.servedChain()
	s.stop() // which leaves checkpoints
	s = w.serve()
	s.runsChain()
	stats, minutes := w.wantSoFar()
	ownedBy := func(query string) (left []string) {
		for name := range w.topics() {
			left = append(left, name)
		}
		must(t, filepath.WalkDir(w.stateDir, func(path string, _ fs.DirEntry, _ error) error {
			left = append(left, strings.TrimPrefix(path, w.stateDir))
			return nil
		}))
		query = w.expand(query)
		return slices.DeleteFunc(left, func(name string) bool { return name == query || !strings.Contains(name, query) })
	}
	if owned := ownedBy("$stats"); len(owned) < 4 {
		t.Fatalf("before the drop the query has only %v", owned)
	}

	s.changesNothing(func() { s.ask("drop", "$stats").exits(2).mentions("$minutes", "--force") })
	s.ask("drop", "$minutes").exits(0)
	s.submit("DROP QUERY $stats;")
	s.lists()
	s.await("the internal topics and state are gone", func() bool { return len(ownedBy("$stats"))+len(ownedBy("$minutes")) == 0 })
	w.holds("$clicks", wantCopies(w.clicks))
	w.holds("$stats", stats.closed)
	w.holds("$minutes", minutes.closed)

	s.kill()
	s = w.serve()
	s.lists()
	s.submit(statsScript) // the name is free, and nothing of the old query comes back
	s.reaches("$stats", "$clicks", stats, stats.closed...)
}

func TestForcedDropOfAWriterReleasesItsReader(t *testing.T) {
	const script = declareClicks + `CREATE STREAM $both (word STRING, num BIGINT);
		CREATE QUERY $all AS INSERT INTO $both SELECT word, num FROM $clicks;
		CREATE QUERY $none AS INSERT INTO $both SELECT word, num FROM $clicks WHERE num > 1000;
		INSERT INTO $totals
		SELECT word, window_end AS closed, COUNT(*) AS n, SUM(num) AS total FROM $both OVER (WINDOW 5 SECONDS) GROUP BY word;`
	w := newWorld(t)
	w.create("$clicks", 1)
	s := w.serve()
	s.submit(script)
	for _, query := range []string{"$all", "$none", "$totals"} {
		s.becomes(query, api.Running)
	}
	s.ask("pause", "$none").exits(0)
	w.feed(1000)
	want := wantTotals(w.clicks, 5*time.Second)
	w.put(0, click{"last", 1, epoch.Add(time.Hour)})
	s.commits("$all", "$clicks")
	s.await("the reader names the writer that it waits for", func() bool {
		q := s.status("$totals")
		return q.Records.Read == int64(len(w.clicks)) && strings.Contains(q.WaitingFor, w.expand("$none"))
	})
	w.holds("$totals", nil)

	s.ask("drop", "$none").exits(2).mentions("$totals")
	s.ask("drop", "$none", "--force").exits(0)
	s.await("the windows close", func() bool { return len(w.rows("$totals")) >= len(want) })
	w.holds("$totals", want)
	s.lists("$all", "$totals")
}

func TestCycleThroughEarlierSubmissionsIsRefused(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 1)
	s := w.serve()
	s.submit(copyScript)
	s.submit("INSERT INTO $again SELECT word, num, ts FROM $copy;")
	s.stop()
	s = w.serve()
	s.offer("CREATE QUERY $back AS INSERT INTO $clicks SELECT word, num, ts FROM $again;").exits(2).mentions("own input", "$copy")
	s.lists("$again", "$copy")
}
