package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/api"
)

var clusterTopologies = []string{"single", "broadcast", "shuffle"}

const (
	fleetKeys       = 12
	fleetPartitions = 3
)

var fleetQueries = []string{"q1", "q2", "q3"}

// fleet is servers that count the same traffic in three queries.
type fleet struct {
	*world
	topology string
	servers  []*served
	// seconds is how many seconds of event time have been sent.
	seconds int
}

func inFleet(t *testing.T, test func(t *testing.T, f *fleet)) {
	t.Parallel()
	for _, topology := range clusterTopologies {
		t.Run(topology, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.create("input", fleetPartitions)
				test(t, &fleet{world: w, topology: topology})
			})
		})
	}
}

func (f *fleet) add(dir string, prepare ...func(*process)) *served {
	f.servers = append(f.servers, f.serve(dir, prepare...))
	return f.servers[len(f.servers)-1]
}

// begin submits the queries, and sees them give rows.
func (f *fleet) begin() {
	f.t.Helper()
	script := fmt.Sprintf("SET topology = '%s'; SET shards = 6; CREATE STREAM input (k STRING, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s', idle = 'off');", f.topology)
	for _, name := range fleetQueries {
		script += "INSERT INTO " + name + " SELECT k, COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND) GROUP BY k;"
	}
	if warnings := f.servers[0].submits(api.Script{SQL: script}, "").Warnings; len(warnings) > 0 {
		f.t.Fatal(warnings)
	}
	f.traffic(2)
	f.exact(3 * time.Second)
}

// traffic sends, for each of some seconds, one record more of every key than the second before. It takes no time.
func (f *fleet) traffic(seconds int) {
	for range seconds {
		f.seconds++
		values := make([][][]byte, fleetPartitions)
		for i := range fleetKeys * f.seconds {
			p := (i + i/fleetKeys) % fleetPartitions
			values[p] = append(values[p], fmt.Appendf(nil, `{"k":"k%02d","ts":%d}`, i%fleetKeys, base+f.seconds*1000))
		}
		for p := range values {
			f.produce("input", p, values[p]...)
		}
	}
}

// exact lets time pass, and then requires every window but the last to have come out, once.
func (f *fleet) exact(d time.Duration) {
	f.t.Helper()
	time.Sleep(d)
	var want []string
	for i := range fleetKeys * (f.seconds - 1) {
		want = append(want, fmt.Sprintf(`{"k":"k%02d","n":%d}`, i%fleetKeys, 1+i/fleetKeys))
	}
	slices.Sort(want)
	for _, name := range fleetQueries {
		if got := slices.Sorted(slices.Values(f.values(name))); !slices.Equal(got, want) {
			q, _ := f.servers[len(f.servers)-1].Query(context.Background(), name)
			f.t.Fatalf("topic %s has %d rows, want %d: %s\n%v", name, len(got), len(want), q.WaitingFor, got)
		}
	}
}

// spread requires a server to see each of the servers own that many sixths of the work.
func (f *fleet) spread(asked *served, want string) {
	f.t.Helper()
	var got []string
	for _, n := range asked.Nodes(context.Background()).Nodes {
		owned := 0
		for _, h := range n.Holdings {
			owned += len(h.Own) * map[bool]int{true: 6, false: 1}[h.Topology == "single"]
		}
		got = append(got, fmt.Sprint(n.ID, ":", owned/len(fleetQueries), n.Problem))
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		f.t.Fatalf("the work is spread as %v, want %s", got, want)
	}
}

func counting(key kmsg.Key, n *atomic.Int64) func(*process) {
	return func(p *process) {
		p.onRequest = func(_ *process, _ string, sent kmsg.Key) fate {
			if sent == key {
				n.Add(1)
			}
			return delivered
		}
	}
}

func TestEveryServerWorksAndShowsTheWhole(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		var commits [3]atomic.Int64
		for i, dir := range []string{"a", "b", "c"} {
			f.add(dir, counting(kmsg.EndTxn, &commits[i]))
		}
		f.begin()
		for i := range commits {
			commits[i].Store(0)
		}
		f.traffic(1)
		f.exact(3 * time.Second)
		for i, s := range f.servers {
			f.spread(s, "a:2 b:2 c:2")
			if commits[i].Load() == 0 || len(s.Queries()) != 3 {
				t.Errorf("server %d made %d commits, and lists %v", i, commits[i].Load(), s.Queries())
			}
			for _, name := range fleetQueries {
				q := s.is(name, api.Running, "The window ending")
				if q.Records.Read != 6*fleetKeys || q.Records.Rows != 2*fleetKeys || len(q.Partitions) != fleetPartitions || q.Topology != f.topology || len(q.Owners) == 0 {
					t.Errorf("server %d says %+v", i, q)
				}
				if samples, err := s.Samples(name); err != nil || !slices.ContainsFunc(samples, func(s api.Sample) bool { return s.Rates.Read > 0 }) {
					t.Errorf("server %d gives the samples %v, %v", i, samples, err)
				}
				all, few := s.open(name, api.InspectOptions{}), s.open(name, api.InspectOptions{Limit: 5})
				if len(all) != fleetKeys || !slices.IsSorted(all) || !slices.Equal(few, all[:5]) || len(s.open(name, api.InspectOptions{Keys: []string{"k07"}})) != 1 {
					t.Errorf("server %d finds %v, and of those %v", i, all, few)
				}
			}
			f.contains(fmt.Sprintf("%s", s.submits(api.Script{SQL: "SHOW QUERIES"}, "").Answers[0].Rows), `"q1","state":"running"`, `"q2","state":"running"`, `"q3","state":"running"`)
		}
	})
}

func TestAnyServerControlsAnyQuery(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		a, b := f.add("a"), f.add("b")
		f.begin()
		for _, name := range fleetQueries {
			a.does(verb(api.Pause, name), "paused "+name)
			b.does(verb(api.Pause, name), "unchanged "+name)
			if q := b.is(name, api.Paused); q.Records.Read != 3*fleetKeys || len(a.open(name, api.InspectOptions{})) != fleetKeys {
				t.Errorf("paused, it is %+v", q)
			} else if f.topology != "single" && len(q.Owners) != 2 {
				t.Errorf("paused, its owners are %+v", q.Owners)
			}
			b.does(verb(api.Resume, name), "resumed "+name)
			a.is(name, api.Running)
			a.does(verb(api.Resume, name), "unchanged "+name)
		}
		f.traffic(1)
		f.exact(3 * time.Second)
		a.does(verb(api.Reset, fleetQueries...), "reset q1, reset q2, reset q3")
		time.Sleep(5 * time.Second)
		for _, name := range fleetQueries {
			if n := len(f.values(name)); n != 4*fleetKeys {
				t.Errorf("after one reset, %s has %d rows", name, n)
			}
		}
		b.does(verb(api.Drop, fleetQueries...), "dropped q1, dropped q2, dropped q3")
		if got := strings.TrimSuffix(f.topics(), " weir.scale"); got != "input q1 q2 q3 weir.catalog" || len(b.Queries()) > 0 {
			t.Errorf("left: %s, %v", got, b.Queries())
		}
	})
}

func TestADeadServersWorkMovesAndARestartedOneGetsItsOwnBack(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		var fences atomic.Int64
		a, b, c := f.add("a", counting(kmsg.InitProducerID, &fences)), f.add("b"), f.add("c")
		f.begin()
		before := fences.Load()
		c.kill()
		f.add("c")
		f.traffic(1)
		f.exact(3 * time.Second)
		if f.spread(a, "a:2 b:2 c:2"); fences.Load() != before {
			t.Error("a server that had nothing to do with it began a session")
		}

		b.kill()
		f.traffic(1)
		f.contains(fmt.Sprint(a.Queries()), "unknown", "erver b at http://localhost:7002 does not answer")
		f.exact(14 * time.Second)
		if nodes := a.Nodes(t.Context()).Nodes; len(nodes) != 2 {
			t.Errorf("the servers are %+v", nodes)
		}
	})
}

func TestAFrozenServerIsReplacedAndCommitsNothing(t *testing.T) {
	for _, at := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn, kmsg.JoinGroup, kmsg.SyncGroup} {
		t.Run(at.Name(), func(t *testing.T) {
			inFleet(t, func(t *testing.T, f *fleet) {
				var armed atomic.Bool
				frozen := make(chan time.Time, 1)
				var victim atomic.Int64
				for i, dir := range []string{"a", "b"} {
					f.add(dir, func(p *process) {
						p.onRequest = func(p *process, _ string, key kmsg.Key) fate {
							if int64(i) == victim.Load() && key == at && armed.Swap(false) {
								p.freeze()
								frozen <- time.Now()
							}
							return delivered
						}
					})
				}
				f.begin()
				if f.servers[1].cluster.leads() {
					victim.Store(1)
				}
				leader := f.servers[victim.Load()]
				armed.Store(true)
				f.traffic(1)
				f.add("c") // which starts a rebalance
				since := <-frozen
				f.traffic(2)
				f.exact(15*time.Second - time.Since(since))

				leader.thaw()
				f.traffic(1)
				f.exact(8 * time.Second)
				f.spread(leader, "a:2 b:2 c:2")
				for _, name := range fleetQueries {
					leader.is(name, api.Running)
				}
			})
		})
	}
}

func TestARebalanceInTheMiddleOfACommit(t *testing.T) {
	for _, at := range []kmsg.Key{kmsg.Produce, kmsg.EndTxn} {
		t.Run(at.Name(), func(t *testing.T) {
			inFleet(t, func(t *testing.T, f *fleet) {
				var slow atomic.Bool
				var held atomic.Int64
				f.add("a", func(p *process) {
					p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
						if key == at && slow.Load() {
							held.Add(1)
							time.Sleep(9 * time.Second) // longer than a stop waits for its commit
						}
						return delivered
					}
				})
				f.begin()
				slow.Store(true)
				f.traffic(2)
				time.Sleep(time.Second)
				f.add("b")
				f.add("c")
				time.Sleep(2 * time.Second)
				if slow.Store(false); held.Load() == 0 {
					t.Fatal("no commit was under way")
				}
				f.traffic(1)
				f.exact(20 * time.Second)
				f.spread(f.servers[0], "a:2 b:2 c:2")
			})
		})
	}
}

func TestAServerHandsOverBeforeItStops(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		a := f.add("a")
		f.begin()
		var slow atomic.Bool
		slow.Store(true)
		b := f.add("b", func(p *process) {
			p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
				for key == kmsg.DescribeConfigs && slow.Load() { // so that it cannot warm a copy
					time.Sleep(100 * time.Millisecond)
				}
				return delivered
			}
		})
		time.Sleep(time.Second)
		short, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if a.HandOver(short) == nil {
			t.Fatal("it handed over to a server that had no copy")
		}
		f.traffic(1)
		f.exact(2 * time.Second)
		f.spread(b, "a:6 b:0")

		slow.Store(false)
		began := time.Now()
		f.check(a.HandOver(t.Context()))
		f.spread(a, "a:0 b:6")
		f.check(a.Close())
		f.traffic(1)
		f.exact(2 * time.Second)
		f.spread(b, "b:6")
		if f.check(b.HandOver(t.Context())); time.Since(began) > 5*time.Second {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}

func TestServersThatAllLeaveDoNotWaitForOneAnother(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		f.add("a")
		f.add("b")
		f.begin()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		var leaving sync.WaitGroup
		for _, s := range f.servers {
			leaving.Go(func() {
				if err := s.HandOver(ctx); err != nil {
					t.Error(err)
				}
			})
		}
		leaving.Wait()
	})
}

func TestAStandbyKeepsCopiesAndStandsIn(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		a, standby := f.add("a"), f.add("s", func(p *process) { p.standby = true })
		f.begin()
		f.traffic(3)
		f.exact(35 * time.Second)
		f.spread(a, "a:6 s:0")
		copies := 0
		f.mu.Lock()
		for dir, entries := range f.disks {
			if strings.HasPrefix(dir, "s/") && len(entries) > 1 {
				copies++
			}
		}
		f.mu.Unlock()
		if n := a.Nodes(t.Context()).Nodes[1]; n.State != api.Standby || len(n.Holdings) != 3 || len(n.Holdings[0].Warm) == 0 || copies < 3 {
			t.Errorf("the standby is %+v, with %d copies on its disk", n, copies)
		}
		a.kill()
		f.traffic(1)
		f.exact(11 * time.Second)
		f.spread(standby, "s:6")
		f.add("b")
		f.traffic(1)
		f.exact(5 * time.Second)
		f.spread(standby, "b:6 s:0")
	})
}

func TestALoneServerDoesNotWaitForTheGroupsFirstRound(t *testing.T) {
	inFleet(t, func(t *testing.T, f *fleet) {
		slowToJoin := func(p *process) {
			var first sync.Once
			p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
				if key == kmsg.JoinGroup {
					first.Do(func() { time.Sleep(5 * time.Second) })
				}
				return delivered
			}
		}
		began := time.Now()
		a := f.add("a", slowToJoin)
		if f.begin(); time.Since(began) > 4*time.Second {
			t.Errorf("its first rows took %v", time.Since(began))
		}
		f.traffic(1)
		f.exact(10 * time.Second)
		if q := a.is("q1", api.Running); q.Restarts > 0 || !a.cluster.leads() {
			t.Errorf("once it has joined, it is %+v", q)
		}
	})
}
