//go:build unix

package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/internal/api"
)

var topologies = []string{"single", "broadcast", "shuffle"}

// another starts one more server, on a directory of its own.
func (w *world) another() *server {
	w.t.Helper()
	w.stateDir = w.t.TempDir()
	return w.serve()
}

// shares waits until the server sees that many, each with work of its own and none on its way.
func (s *server) shares(servers int) {
	s.world.t.Helper()
	s.await(fmt.Sprint("the work is with ", servers, " servers"), func() bool {
		nodes := decodeLines[api.Node](s.ask("nodes", "--output", "json"))
		return len(nodes) == servers && !slices.ContainsFunc(nodes, func(n api.Node) bool {
			return n.Problem != "" || len(n.Holdings) == 0 || slices.ContainsFunc(n.Holdings, func(h api.Holding) bool { return len(h.Warm)+len(h.Warming) > 0 })
		})
	})
}

func TestServerThatIsCutOffIsReplacedAndComesBack(t *testing.T) {
	for _, topology := range topologies {
		t.Run(topology, func(t *testing.T) {
			w := newWorld(t)
			w.create("$clicks", 2)
			w.feed(3500)
			a := w.another()
			network := w.throughProxy()
			b := w.another()
			a.submit("SET topology = '" + topology + "';" + chainScript)
			a.shares(2)
			b.runsChain()
			a.ask("status", "$stats", "--output", "table").exits(0).mentions("Topology   " + topology + ", on ")

			network.set(faults{down: true})
			w.feed(500)
			a.shares(1)
			a.runsChain()

			network.set(faults{})
			w.feed(500)
			a.shares(2)
			b.runsChain()

			a.stop()
			b.shares(1)
			b.ask("nodes", "--output", "table").exits(0).mentions(b.url, "serving, leader", "$stats", "$minutes")
			w.feed(500)
			b.runsChain()
			w.weir("", "serve", "--listen", "127.0.0.1:0", "--brokers", w.route, "--cluster", w.cluster, "--state-dir", w.stateDir).exits(2).says("another server is using")
			w.weir("", "serve", "--listen", "127.0.0.1:0", "--brokers", w.route, "--cluster", w.cluster, "--state-dir", t.TempDir(), "--session-timeout", "1s").
				exits(2).says("group.min.session.timeout.ms")
		})
	}
}
