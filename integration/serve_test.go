//go:build unix

package integration

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

// postedChain creates its own topic, with one partition so that the order of posting decides the watermark.
var postedChain = strings.Replace(chainScript, "idle = 'off'", "idle = 'off', partitions = 1", 1)

// ownBrokerWorld has no brokers until the test starts weir's own.
func ownBrokerWorld(t *testing.T) *world {
	t.Parallel()
	return &world{t: t, cluster: "own", stateDir: t.TempDir(), partitions: 1}
}

func (w *world) startBroker(flags ...string) *process {
	w.t.Helper()
	broker := w.weir("", append([]string{"broker", "--listen", "127.0.0.1:0"}, flags...)...)
	w.route = broker.announces(brokerAddress)
	w.connect(w.route)
	return broker
}

func TestServerIsKilledAndFindsTheSameQueriesAndValues(t *testing.T) {
	var w *world
	if os.Getenv("WEIR_TEST_BROKERS") == "" {
		w = ownBrokerWorld(t)
		w.startBroker()
	} else {
		w = newWorld(t)
		w.partitions = 1
	}
	s := w.serve()
	s.submit("SET checkpoint_interval = '200 milliseconds';" + postedChain)
	s.post(3500)
	s.runsChain()
	stats, minutes := w.wantSoFar()
	if len(minutes.closed) == 0 || len(minutes.open) == 0 {
		t.Fatal("the clicks must close one minute and open another")
	}
	word := w.clicks[len(w.clicks)-1].word
	var ofWord []string
	for _, row := range stats.open {
		if strings.Contains(row, `"`+word+`"`) {
			ofWord = append(ofWord, row)
		}
	}
	sameRows(t, "the inspection of one key", w.inspect("$stats", "--server", s.url, "--key", word), ofWord)

	// Nothing outside says when a checkpoint is done, so a kill that came before it is tried again.
	w.await("a kill leaves every open window on disk", func() bool {
		time.Sleep(time.Second)
		s.kill()
		left := w.weir("", "inspect", "$stats", "--state-dir", w.stateDir, "--cluster", w.cluster)
		if <-left.exited; left.cmd.ProcessState.Success() {
			if missing, extra := compare(w.inspect("$stats", "--state-dir", w.stateDir, "--cluster", w.cluster), stats.open); len(missing)+len(extra) == 0 {
				left.mentions(" ago")
				return true
			}
		}
		s = w.serve()
		return false
	})

	for _, loseDisk := range []bool{false, true} {
		if loseDisk {
			must(t, os.RemoveAll(w.stateDir))
		}
		s = w.serve()
		s.lists("$minutes", "$stats")
		s.runsChain()
		s.post(500)
		s.runsChain()
		s.post(500) // the kill finds these in flight
		s.kill()
	}
	s = w.serve()
	s.runsChain()
	s.stop()
	stats, minutes = w.wantSoFar()
	sameRows(t, "the stopped state of $stats", w.inspect("$stats", "--state-dir", w.stateDir, "--cluster", w.cluster), stats.open)
	sameRows(t, "the stopped state of $minutes", w.inspect("$minutes", "--state-dir", w.stateDir, "--cluster", w.cluster), minutes.open)
}

func TestServerIsKilledWithItsBrokerInside(t *testing.T) {
	w := ownBrokerWorld(t)
	serve := func() *server {
		s := w.serve()
		w.connect(s.announces(brokerAddress))
		return s
	}
	s := serve()
	s.submit(postedChain)
	w.weir("", "serve", "--listen", "127.0.0.1:0", "--broker-listen", "127.0.0.1:0", "--state-dir", w.stateDir).exits(1).says("another weir is using it")
	for round := range 6 {
		s.becomes("$stats", api.Running)
		for range 8 {
			s.post(100)
			time.Sleep(time.Duration(round) * 5 * time.Millisecond)
		}
		s.kill()
		s = serve()
		s.lists("$minutes", "$stats")
	}
	s.runsChain()
	s.ask("drop", "$minutes").exits(0)
	s.kill()
	serve().lists("$stats")
}

func TestServerRidesOutItsBrokerBeingKilled(t *testing.T) {
	w, dir := ownBrokerWorld(t), t.TempDir()
	broker := w.startBroker("--data-dir", dir)
	s := w.serve()
	s.submit(postedChain)
	for _, noticed := range []bool{false, true} {
		s.becomes("$stats", api.Running)
		s.post(1800)
		broker.kill()
		if noticed {
			s.await("it is not ready", func() bool { return s.request(http.MethodGet, "/readyz", "", nil) == http.StatusServiceUnavailable })
		}
		broker = w.startBroker("--data-dir", dir, "--listen", w.route)
		s.await("it is ready again", func() bool { return s.request(http.MethodGet, "/readyz", "", nil) == http.StatusOK })
		s.runsChain()
	}
}

func TestServerSaysThatItsBrokersAreAwayAndCarriesOn(t *testing.T) {
	w := newWorld(t)
	network := w.throughProxy()
	s := w.servedChain()
	network.set(faults{down: true})
	w.feed(500)
	s.await("it is not ready", func() bool { return s.request(http.MethodGet, "/readyz", "", nil) == http.StatusServiceUnavailable })
	s.await("list says why nothing moves", func() bool {
		q := decodeLines[api.Query](s.ask("list", "--output", "json"))[1]
		return strings.Contains(strings.ToLower(q.WaitingFor), "broker")
	})
	s.ask("status", "$stats").exits(0).mentions("broker")
	if status := s.request(http.MethodGet, "/healthz", "", nil); status != http.StatusOK {
		t.Errorf("/healthz answers %d", status)
	}
	network.set(faults{})
	s.runsChain()
	s.submit(copyScript)
	s.commits("$copy", "$clicks")
	w.holds("$copy", wantCopies(w.clicks))
}

func TestFailedQueryLeavesTheOthersRunning(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 1)
	s := w.serve()
	s.submit(statsScript)
	s.submit("SET on_error = 'fail';" + copyScript)
	w.feed(40)
	w.produce(w.record("$clicks", 0, "{not json"))
	w.feed(1000)

	const place = "offset 40 of partition 0 of topic $clicks"
	if q := s.becomes("$copy", api.Failed); q.LastError == nil || !strings.Contains(q.LastError.Message, w.expand(place)) {
		t.Errorf("the last error is %+v", q.LastError)
	}
	s.ask("status", "$copy").exits(0).mentions("failed", place, "malformed")
	w.holds("$copy", wantCopies(w.clicks[:40]))
	w.feed(500)
	stats, _ := w.wantSoFar()
	s.reaches("$stats", "$clicks", stats)
	s.ask("status", "$stats").exits(0).mentions("running", "{not json")

	s.submit(declareClicks + "CREATE OR REPLACE QUERY $copy AS INSERT INTO $copy SELECT word, num, ts FROM $clicks;")
	s.becomes("$copy", api.Running)
	s.commits("$copy", "$clicks")
	w.holds("$copy", wantCopies(w.clicks))
}
