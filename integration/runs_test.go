//go:build unix

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestChangedSQLThatMeansTheSameKeepsItsState(t *testing.T) {
	w := halfway(t)
	w.finish(declareClicks + `-- Reworded.
		insert into $stats
		select c.word, window_end as closed, count(*) as n, sum(c.num) as total, max(c.num) as most, count(distinct c.num) as kinds
		from $clicks over (window 10000 milliseconds, slide 2 seconds) as c group by c.word;`).says(w.allUsed("$stats"))
	w.holds("$stats", wantStats(w.clicks))
}

func TestChangedSQLThatMeansSomethingElseIsRefused(t *testing.T) {
	w := halfway(t)
	running := w.start(statsScript)
	running.commits("$stats", "$clicks")
	for _, c := range []struct{ old, changed, difference string }{
		{"WINDOW 10", "WINDOW 20", "window: was"},
		{"MAX(num)", "MIN(num)", "aggregates: was"},
		{"GROUP BY", "WHERE num > 0 GROUP BY", "filter: was none"},
	} {
		w.start(strings.Replace(statsScript, c.old, c.changed, 1), "--state-dir", t.TempDir()).exits(2).says(c.difference, "--reset")
	}
	running.stop() // a refused script must not have fenced it
	w.finishStats()
}

func TestFinishedQueryIsNotRunAgain(t *testing.T) {
	w := halfway(t)
	w.finish(statsScript)
	w.start(statsScript, "--until", "end").exits(2).says("has finished", "--reset", "--until caught-up")
	w.holds("$stats", wantStats(w.clicks))
}

func TestUntilCaughtUpResumesAndTheCountsAddUp(t *testing.T) {
	w := newWorld(t)
	script := strings.Replace(statsScript, "GROUP BY", "WHERE word <> 'skip' GROUP BY", 1)
	w.create("$clicks", 1)
	for run := 1; run <= 3; run++ {
		w.feed(250)
		tombstone := w.record("$clicks", 0, "")
		tombstone.Value = nil
		w.produce(tombstone, w.record("$clicks", 0, "{not json"),
			w.record("$clicks", 0, click{"skip", 1, epoch}.String()),
			w.record("$clicks", 0, click{"late", 1, epoch.Add(-time.Hour)}.String()),
			w.record("$clicks", 0, click{"future", 1, time.Now().Add(48 * time.Hour)}.String()))
		w.catchUp(script).says(fmt.Sprintf("%d read: %d used, %[3]d filtered, %[3]d late, %[3]d malformed, %[3]d future, %[3]d tombstone;", 255*run, 250*run, run))
		missing, extra := compare(w.rows("$stats"), wantStats(w.clicks))
		if len(missing) == 0 || len(extra) > 0 {
			t.Fatalf("run %d left %d rows for later and wrote %d wrong ones", run, len(missing), len(extra))
		}
	}
	w.finish(script)
	w.holds("$stats", wantStats(w.clicks))
	var reasons []string
	for _, letter := range w.deadLetters("$stats") {
		reasons = append(reasons, letter.Reason)
	}
	sameRows(t, "the dead-letter topic", reasons, slices.Repeat([]string{"malformed", "late", "future"}, 3))
}

func TestStartSaysWhereOnlyTheFirstRunBegins(t *testing.T) {
	t.Parallel()
	now := time.Now()
	for name, c := range map[string]struct {
		start   string
		skipped int
	}{"earliest": {"earliest", 0}, "latest": {"latest", 60}, "a time": {stamp(now.Add(-4 * time.Hour)), 20}, "a duration": {"2 hours ago", 40}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.create("$clicks", 2)
			for _, hours := range []time.Duration{5, 3, 1} {
				records := w.nextClicks(20)
				for _, r := range records {
					r.Timestamp = now.Add(-hours * time.Hour)
				}
				w.produce(records...)
			}
			w.catchUp(copyScript, "--set", "start="+c.start)
			w.feed(20)
			w.catchUp(copyScript, "--set", "start="+c.start)
			w.holds("$copy", wantCopies(w.clicks[c.skipped:]))
		})
	}
}

func TestOnErrorFailStopsAtTheRecord(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 1)
	w.feed(40)
	w.produce(w.record("$clicks", 0, "{not json"))
	w.feed(40)
	for range 2 {
		w.start(copyScript, "--set", "on_error=fail").exits(1).says("offset 40 of partition 0 of topic $clicks", "malformed")
		w.holds("$copy", wantCopies(w.clicks[:40]))
	}
	w.finish(copyScript).says("81 read: 80 used, 1 malformed")
	w.holds("$copy", wantCopies(w.clicks))
}

func TestInternalTopicsAreConfiguredAndReplicated(t *testing.T) {
	w := halfway(t)
	for topic, want := range map[string]struct {
		policy     string
		partitions int
	}{"@.changelog.$stats": {"compact", 4}, "@.progress.$stats": {"compact", 1}, "@.dead-letter.$stats": {"delete", 1}} {
		config := w.config(topic)
		if config["cleanup.policy"] != want.policy || config["retention.ms"] != "-1" || config["retention.bytes"] != "-1" || len(w.ends(topic)) != want.partitions {
			t.Errorf("%s has %d partitions and %v", topic, len(w.ends(topic)), config)
		}
	}
	topics := w.topics()
	if len(topics) != 5 || len(w.ends("$stats")) != len(w.ends("$clicks")) {
		t.Errorf("topics %v; want the input, three internal ones, and a target with as many partitions as the input", topics.Names())
	}
	byDefault := topics[w.expand("$clicks")].Partitions.NumReplicas()
	for name, topic := range topics {
		if got := topic.Partitions.NumReplicas(); got != byDefault {
			t.Errorf("%s has %d replicas, and the broker's default is %d", name, got, byDefault)
		}
	}
}

func TestRunningTotalGoesToACompactedTopic(t *testing.T) {
	const script = declareClicks + "INSERT INTO $totals SELECT word, SUM(num) AS total FROM $clicks GROUP BY word;"
	w := newWorld(t)
	w.create("$clicks", 2)
	for range 2 {
		w.feed(500)
		w.catchUp(script)
	}
	if policy := w.config("$totals")["cleanup.policy"]; policy != "compact" {
		t.Errorf("cleanup.policy is %s", policy)
	}
	latest, totals := map[string]string{}, map[string]int{}
	for _, r := range w.consume("$totals") {
		latest[string(r.Key)] = string(r.Value)
	}
	for _, c := range w.clicks {
		totals[c.word] += c.num
	}
	for word, total := range totals {
		if want := fmt.Sprintf(`{"word":%q,"total":%d}`, word, total); latest[word] != want {
			t.Errorf("the last row of key %s is %s, want %s", word, latest[word], want)
		}
	}
}

func TestPrintedSelectLeavesNothingOnTheBroker(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 3)
	w.feed(1000)
	p := w.finish(strings.Replace(statsScript, "INSERT INTO $stats", "", 1))
	sameRows(t, "standard output", p.printed(), wantStats(w.clicks))
	groups, err := w.admin.ListGroups(w.context())
	must(t, err)
	transactions, err := w.admin.ListTransactions(w.context(), nil, nil)
	must(t, err)
	left := w.own(slices.Concat(w.topics().Names(), groups.Groups(), transactions.TransactionalIDs()))
	if !slices.Equal(left, []string{w.expand("$clicks")}) {
		t.Errorf("the broker has %v; want only the input", left)
	}
}
