package engine

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/sql"
)

// node runs every query of a catalog as a server would, but is assigned shards by a test and not by a group.
type node struct {
	*process
	name    string
	hosts   map[string]*hosted
	tenures map[string]*tenure
	// frozen is held while the node's requests wait.
	frozen atomic.Pointer[chan struct{}]
}

func (n *node) node() string                    { return n.name }
func (*node) confirm(ctx context.Context) error { return ctx.Err() }
func (*node) changed()                          {}

func sharedCatalog(t *testing.T, script string, topology func() sql.Topology) *catalog.Catalog {
	compiled, err := sql.Env{Defaults: sql.NewDefaults()}.Compile(script)
	if err != nil {
		t.Fatal(err)
	}
	c := catalog.New()
	for _, q := range compiled.Queries {
		c.Queries[q.Name] = catalog.NewQuery(catalog.Entry{Definition: q.Definition, Topology: topology(), Shards: q.Settings.Shards})
	}
	c.Order(slices.Sorted(maps.Keys(c.Queries)))
	return c
}

func (w *world) startNode(name string, c *catalog.Catalog, hooks testHooks, prepare ...func(*process)) *node {
	n := &node{process: &process{world: w, done: make(chan struct{})}, name: name, hosts: map[string]*hosted{}, tenures: map[string]*tenure{}}
	for _, f := range prepare {
		f(n.process)
	}
	onRequest := n.onRequest
	n.onRequest = func(p *process, address string, key kmsg.Key) fate {
		if thaw := n.frozen.Load(); thaw != nil {
			<-*thaw
		}
		if onRequest == nil {
			return delivered
		}
		return onRequest(p, address, key)
	}
	hooks.dial, hooks.disk = n.dial, n.openDisk
	server := &server{log: slog.New(slog.DiscardHandler)}
	server.shared = &run{Config: Config{Brokers: w.cluster.ListenAddrs(), StateDir: name, test: hooks}, pool: memory.NewPool(1 << 30)}
	w.check(server.shared.checkConfig())
	server.catalog.latest.Store(c)
	server.hosts.Store(&map[string]*hosted{})
	server.life, n.cancel = context.WithCancel(context.Background())
	var running sync.WaitGroup
	for query, entry := range c.Queries {
		h := &hosted{server: server, entry: entry, annals: new(annals), settle: func() {}, log: slog.New(slog.NewTextHandler(lockedWriter{n.process}, nil))}
		h.task = newTask(server.newRun(), entry.Plan)
		h.task.run.files = nil
		w.check(h.task.openFiles())
		h.task.run.Notice = func(message string) { n.locked(func() { n.notices = append(n.notices, message) }) }
		h.task.host, n.hosts[query], n.tenures[query] = h, h, newTenure(n)
		running.Go(func() {
			for ctx := server.life; ctx.Err() == nil; time.Sleep(time.Second) {
				if err := h.task.runShared(ctx, n.tenures[query]); lasting(err) && ctx.Err() == nil {
					n.locked(func() { n.err = fmt.Errorf("%w\n%s", err, &n.output) })
					return
				}
			}
		})
	}
	go func() {
		running.Wait()
		close(n.done)
	}()
	w.t.Cleanup(func() {
		n.thaw()
		_ = n.stop()
	})
	return n
}

func (n *node) freeze() { n.frozen.CompareAndSwap(nil, new(make(chan struct{}))) }

func (n *node) thaw() {
	if thaw := n.frozen.Swap(nil); thaw != nil {
		close(*thaw)
	}
}

// deal gives each of a query's shards to the node that owner names, and copies of some to others.
func deal(nodes []*node, query string, owner func(shard int) int, warm func() bool) {
	assignments := make([]assignment, len(nodes))
	for shard := range nodes[0].hosts[query].entry.Shards {
		for i, chosen := 0, owner(shard); i < len(nodes); i++ {
			if a := &assignments[i]; i == chosen {
				a.own = append(a.own, shard)
			} else if warm() {
				a.warm = append(a.warm, shard)
			}
		}
	}
	for i, n := range nodes {
		if n.frozen.Load() == nil { // one that is frozen hears nothing
			n.tenures[query].assign(assignments[i])
		}
	}
}

// sharedSimulation adds to a simulation's faults those of a cluster. Shards move at any moment, with no
// wait for their last owner, and frozen nodes wake to find that they have been replaced.
type sharedSimulation struct {
	*simulation
	catalog *catalog.Catalog
	nodes   []*node
	owners  map[string][]int
}

func (s *sharedSimulation) plan(script string) {
	topologies := []sql.Topology{sql.Shuffle, sql.Broadcast}
	earlier := s.catalog
	s.catalog = sharedCatalog(s.t, script, func() sql.Topology { return topologies[s.roll(2)] })
	for name, q := range s.catalog.Queries {
		if earlier != nil {
			q.Topology = earlier.Queries[name].Topology
			continue
		}
		s.seen.note(string(q.Topology), true)
		s.script += fmt.Sprintf("\n-- %s: %s", name, q.Topology)
		for range q.Shards {
			s.owners[name] = append(s.owners[name], s.roll(len(s.nodes)))
		}
	}
}

func (s *sharedSimulation) restart(i int, faulty bool) {
	if n := s.nodes[i]; n != nil {
		n.thaw()
		if err := n.stop(); err != nil {
			s.require(err.Error())
		}
		s.history = append(s.history, fmt.Sprintf("node %d (killed: %v) said:\n%s", i, n.killed(), n.said()))
		s.seen.note("recovered in place", strings.Contains(n.said(), "recovering from the last commit"))
		s.seen.note("fenced", strings.Contains(n.said(), "FENCED") || strings.Contains(n.said(), "EPOCH"))
		if s.seen.note("disk lost", s.roll(4) == 0) {
			s.mu.Lock()
			maps.DeleteFunc(s.disks, func(dir string, _ map[string][]byte) bool { return strings.Contains(dir, n.name) })
			s.mu.Unlock()
		}
	}
	s.nodes[i] = s.startNode(fmt.Sprint("node", i), s.catalog, s.hooks, func(p *process) {
		if faulty {
			s.afflict(p, 3000)
			s.stallCommits(p)
		}
	})
}

// stallCommits sometimes holds a commit up, so that the node is replaced with its transaction open.
func (s *sharedSimulation) stallCommits(p *process) {
	afflicted := p.onRequest
	p.onRequest = func(p *process, address string, key kmsg.Key) fate {
		if s.seen.note("stalled in a commit", key == kmsg.EndTxn && s.roll(25) == 0) {
			time.Sleep(time.Duration(s.roll(2000)) * time.Millisecond)
		}
		return afflicted(p, address, key)
	}
}

func (s *sharedSimulation) assign() {
	for _, query := range slices.Sorted(maps.Keys(s.owners)) {
		deal(s.nodes, query, func(shard int) int { return s.owners[query][shard] }, func() bool { return s.roll(3) == 0 })
	}
}

func (s *sharedSimulation) disturb() {
	i := s.roll(len(s.nodes))
	switch n, choice := s.nodes[i], s.roll(8); {
	case n.killed():
		s.restart(i, true)
	case s.seen.note("zombie", n.frozen.Load() != nil):
		n.thaw()
		time.Sleep(time.Duration(s.roll(500)) * time.Millisecond)
	case choice == 0:
		n.freeze()
	case s.seen.note("handed over", choice == 1):
		s.restart(i, true)
	}
	for _, query := range slices.Sorted(maps.Keys(s.owners)) {
		for shard, owner := range s.owners[query] {
			if s.seen.note("moved", s.roll(4) == 0 || s.nodes[owner].frozen.Load() != nil) {
				s.owners[query][shard] = s.roll(len(s.nodes))
			}
		}
	}
	s.assign()
}

// endure feeds the input to a faulty cluster, and then lets a sound one close the last windows by the clock.
func (s *sharedSimulation) endure(input []delivery) (statuses []Status) {
	defer func() { s.seen.note("spilled", s.spilled.Load()) }()
	script := s.script
	s.plan(script)
	if s.seen.note("split with state", s.roll(3) == 0) {
		s.deliver(input[:len(input)/3]...)
		s.check(s.run(UntilCaughtUp, false).wait())
		input = input[len(input)/3:]
	}
	for i := range s.nodes {
		s.restart(i, true)
	}
	s.assign()
	for some := range slices.Chunk(input, 1+len(input)/8) {
		s.deliver(some...)
		s.disturbBrokers()
		time.Sleep(time.Duration(s.roll(1500)) * time.Millisecond)
		s.disturb()
	}
	s.plan(strings.ReplaceAll(strings.Replace(script, "SET idle = 'off';", "SET idle = '1s'; SET quiet = '1s';", 1), "idle = 'off')", "idle = '1s', quiet = '1s')"))
	for _, n := range s.nodes {
		n.thaw()
		n.cancel()
	}
	for i := range s.nodes {
		s.restart(i, false)
	}
	s.assign()
	s.settle()
	for _, query := range slices.Sorted(maps.Keys(s.owners)) {
		whole := Status{Query: query}
		for _, n := range s.nodes {
			if status := n.hosts[query].task.status.Load(); len(n.tenures[query].holding().own) > 0 && status != nil {
				whole.Records = Counts(pipeline.Counts(whole.Records).Plus(pipeline.Counts(status.Records), 1))
				s.history = append(s.history, fmt.Sprint(n.name, " has ", n.tenures[query].holding(), " of ", query, ": ", n.hosts[query].latest.Load().WaitingFor))
			}
		}
		statuses = append(statuses, whole)
	}
	for _, n := range s.nodes {
		if err := n.stop(); err != nil {
			s.require(err.Error())
		}
		s.history = append(s.history, n.name+" said:\n"+n.said())
	}
	return statuses
}

// settle waits until no node has had anything to read or to close for a while.
func (s *sharedSimulation) settle() {
	for calm, waited := 0, 0; calm < 3 && waited < 150; waited++ {
		time.Sleep(time.Second)
		calm++
		for _, n := range s.nodes {
			for query, h := range n.hosts {
				own, status := n.tenures[query].assigned().own, h.task.status.Load()
				if len(own) > 0 && (status == nil || h.task.preparing.Load() != nil || !slices.Equal(n.tenures[query].holding().own, own) ||
					status.Lag > 0 || status.WaitingFor != "" && !strings.Contains(status.WaitingFor, "first record")) {
					calm = 0
				}
			}
		}
	}
}

func newSharedSimulation(t *testing.T, seed uint64, script string, seen *tally) *sharedSimulation {
	s := &sharedSimulation{simulation: newSimulation(t, rand.New(rand.NewPCG(seed, 5)), script, seen), owners: map[string][]int{}}
	s.nodes = make([]*node, 2+s.roll(2))
	return s
}

var sharedCases = []string{
	"shuffle", "broadcast", "moved", "zombie", "fenced", "handed over", "stalled in a commit", "split with state",
	"killed", "commit unanswered", "disk lost", "spilled", "late", "partly late",
}

// TestSimulationOfSharedPlans is TestSimulationOfPlans on several servers.
func TestSimulationOfSharedPlans(t *testing.T) {
	tryFewerSeeds(t, 5, slices.Concat(sharedCases, []string{"chain", "sessions", "row windows", "LIMIT", "LAG", "FULL interval join", "FULL window join", "LEFT lookup", "INNER AS OF"}),
		func(t *testing.T, seed uint64, seen *tally) {
			p := newPlan(seed, false, 200)
			synctest.Test(t, func(t *testing.T) {
				s := newSharedSimulation(t, seed, p.script(), seen)
				s.deliver(p.begin(s.world)...)
				statuses := s.endure(p.rest())
				if p.loose {
					s.require(p.runAgain(t))
				}
				s.require(difference(p.results(s.world), p.want) + p.miscounts(statuses))
				for query := range p.origins {
					if !p.loose {
						s.requireLetters(p.counts(query), query)
					}
				}
			})
			p.report(seen)
		})
}

// TestSimulationOfSharedWindows is TestSimulation on several servers, where a shuffle combines every aggregate.
func TestSimulationOfSharedWindows(t *testing.T) {
	tryFewerSeeds(t, 5, sharedCases, func(t *testing.T, seed uint64, seen *tally) {
		synctest.Test(t, func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 2))
			scenario := newScenario(dice, seed, 1+dice.IntN(4), 160)
			s := newSharedSimulation(t, seed, scenario.script(), seen)
			s.create("input", scenario.partitions)
			var input []delivery
			for _, e := range scenario.events {
				input = append(input, delivery{topic: "input", partition: e.partition, value: e.value()})
			}
			s.interleaved = true
			s.verify(scenario, s.endure(input))
		})
	})
}
