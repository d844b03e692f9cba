//go:build linux

package integration

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
)

// localServers is a cluster that deploy/local-servers.sh keeps.
type localServers struct {
	*world
	env []string
}

func (l *localServers) keep(n int) {
	l.t.Helper()
	cmd := exec.Command("../deploy/local-servers.sh", fmt.Sprint(n))
	cmd.Env = l.env
	if out, err := cmd.CombinedOutput(); err != nil {
		l.t.Errorf("local-servers.sh %d: %v\n%s", n, err, out)
	}
}

func (l *localServers) log(n int) string {
	text, _ := os.ReadFile(filepath.Join(l.stateDir, fmt.Sprint(n, ".log"))) // it has none until it starts
	return string(text)
}

// server is the nth, which must not have been stopped yet.
func (l *localServers) server(n int) *server {
	l.t.Helper()
	s := &server{process: &process{world: l.world}}
	l.await(fmt.Sprintf("server %d listens", n), func() bool {
		_, after, _ := strings.Cut(l.log(n), "msg=listening")
		s.url = serverAddress.FindString(after)
		return s.url != ""
	})
	return s
}

func (s *server) scale() (scale api.Scale) {
	s.world.t.Helper()
	s.request(http.MethodGet, "/v1/scale", "", &scale)
	return scale
}

func TestClusterFollowsItsLoadUpAndDown(t *testing.T) {
	const most = 3
	w := newWorld(t)
	l := &localServers{w, append(bareEnvironment(),
		"SERVERS_DIR="+w.stateDir, "SERVERS_PROGRAM="+binary, "WEIR_BROKERS="+w.route, "WEIR_CLUSTER="+w.cluster, "WEIR_LISTEN=127.0.0.1:0", "GOMAXPROCS=1",
		// Low thresholds make the test light, and leave them far from both an idle server and a fed one.
		fmt.Sprint("WEIR_SCALE_MAX=", most), "WEIR_SCALE_ALPHA=0.2", "WEIR_SCALE_BETA=0.08", "WEIR_SCALE_PERIOD=2s", "WEIR_SCALE_COOL_DOWN=2s")}
	t.Cleanup(func() {
		l.keep(0)
		for n := 1; n <= most && t.Failed(); n++ {
			t.Logf("server %d:\n%.6000s", n, l.log(n))
		}
	})
	w.create("$clicks", 6)
	l.keep(1)
	first := l.server(1)
	// The filter passes every click, and makes each one cost about half a millisecond.
	first.submit("SET shards = 6; SET topology = 'shuffle';" + strings.Replace(statsScript, "GROUP BY", "WHERE MD5(REPEAT(word, 100000)) <> '' GROUP BY", 1))

	var wanted []int
	has := func(n int) bool {
		scale := first.scale()
		wanted = slices.Compact(append(wanted, scale.Wanted))
		return scale.Servers == n && scale.Wanted == n
	}
	// Feeding whenever little is left keeps the servers busy, however fast they are.
	busyUntil := func(what string, done func(api.Query) bool) {
		w.await(what, func() bool {
			q := first.status("$stats")
			if len(w.clicks)-int(q.Records.Read) < 1500 {
				w.feed(1200)
			}
			return has(most) && done(q)
		})
	}
	busyUntil("the cluster grows, and every server has shards", func(q api.Query) bool { return len(q.Owners) == most })
	for n := 2; n <= most; n++ {
		other := l.server(n)
		busyUntil("the others want as many", func(api.Query) bool { return other.scale().Wanted == most })
	}
	w.await("the cluster shrinks", func() bool { return has(1) })
	for calm := time.Now().Add(4 * time.Second); time.Now().Before(calm); time.Sleep(100 * time.Millisecond) {
		has(1)
	}
	if peak := slices.Index(wanted, most); !slices.IsSorted(wanted[:peak]) || !slices.IsSortedFunc(wanted[peak:], func(a, b int) int { return b - a }) {
		t.Errorf("it flapped: it wanted %v", wanted)
	}
	for n := 2; n <= most; n++ {
		w.await("the others have stopped cleanly", func() bool { return strings.Contains(l.log(n), "msg=stopped") })
	}
	first.ask("explain", "--query", "$stats").exits(0).mentions("single, because there is one server", "shuffle; changing that takes")
	w.feed(600) // which may well ask for a server again
	stats, _ := w.wantSoFar()
	first.reaches("$stats", "$clicks", stats)
}

func TestLocalServersLeaveOtherProcessesAlone(t *testing.T) {
	w := &world{t: t, stateDir: t.TempDir()}
	other := w.launch(exec.Command("sleep", "60"))
	must(t, os.WriteFile(filepath.Join(w.stateDir, "1.pid"), fmt.Appendln(nil, other.cmd.Process.Pid), 0o600))
	(&localServers{w, append(bareEnvironment(), "SERVERS_DIR="+w.stateDir)}).keep(0)
	if time.Sleep(100 * time.Millisecond); !other.running() {
		t.Error("it ended a process that has since got a server's id")
	}
}
