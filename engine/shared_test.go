package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weir/weir/engine/internal/exchange"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

const countKeys = "SET shards = 4;" + declareInput + "INSERT INTO out SELECT k, COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND) GROUP BY k;\n"

// alphabet has some of every shard's.
var alphabet = strings.Split("abcdefghijklmnop", "")

func inEachTopology(t *testing.T, test func(t *testing.T, w *world, topology sql.Topology)) {
	for _, topology := range []sql.Topology{sql.Broadcast, sql.Shuffle} {
		t.Run(string(topology), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) { test(t, w, topology) })
		})
	}
}

// pair is two nodes, which have the even shards and the odd.
func (w *world) pair(script string, topology sql.Topology) []*node {
	c := sharedCatalog(w.t, script, func() sql.Topology { return topology })
	nodes := []*node{w.startNode("even", c, testHooks{}), w.startNode("odd", c, testHooks{})}
	dealAll(nodes, func(shard int) int { return shard % 2 })
	return nodes
}

func dealAll(nodes []*node, owner func(shard int) int) {
	for query := range nodes[0].hosts {
		deal(nodes, query, owner, func() bool { return false })
	}
}

// sendAlphabet produces a record of each of alphabet at each time.
func (w *world) sendAlphabet(partition int, times ...int64) {
	var values [][]byte
	for _, t := range times {
		for _, key := range alphabet {
			values = append(values, fmt.Appendf(nil, `{"k":"%s","ts":%d}`, key, base+t))
		}
	}
	w.produce("input", partition, values...)
}

// afterAlphabet lets time pass, and then requires that each of alphabet has had these counts.
func (w *world) afterAlphabet(d time.Duration, counts ...int) {
	w.t.Helper()
	time.Sleep(d)
	got := map[string][]int{}
	for _, text := range w.values("out") {
		var row struct {
			K string
			N int
		}
		w.check(json.Unmarshal([]byte(text), &row))
		got[row.K] = append(got[row.K], row.N)
	}
	for _, key := range alphabet {
		if !slices.Equal(got[key], counts) {
			w.t.Fatalf("the counts are %v, want %v for each", got, counts)
		}
	}
}

func fatesOn(nodes []*node) (read, used, late int64) {
	for _, n := range nodes {
		counts := n.hosts["out"].latest.Load().Records
		read, used, late = read+counts.Read, used+counts.Used, late+counts.Late
	}
	return read, used, late
}

func TestEveryOwnerCommitsRowsAndIdlenessSpansServers(t *testing.T) {
	inEachTopology(t, func(t *testing.T, w *world, topology sql.Topology) {
		w.create("input", 2)
		w.sendAlphabet(0, 0, 1, 1000, 2000)
		nodes := w.pair(countKeys, topology)
		w.afterAlphabet(4 * time.Second)
		w.contains(nodes[0].hosts["out"].latest.Load().WaitingFor, "which has given no event time yet",
			map[sql.Topology]string{sql.Broadcast: "partition 1 of input", sql.Shuffle: "the server that owns shard 1"}[topology])
		w.afterAlphabet(4*time.Second, 2, 1)
		for _, n := range nodes {
			if q := n.hosts["out"].latest.Load(); q.Records.Rows == 0 || len(q.Partitions) != 1 {
				t.Errorf("node %s has written %d rows, and lists %v", n.name, q.Records.Rows, q.Partitions)
			}
		}

		w.sendAlphabet(1, 500, 2500) // it wakes at the query's watermark
		w.afterAlphabet(20*time.Second, 2, 1)
		w.afterAlphabet(15*time.Second, 2, 1, 2) // all is quiet
		n := int64(len(alphabet))
		if read, used, late := fatesOn(nodes); read != 6*n || used != 5*n || late != n || len(w.values("weir.dead-letter.out")) != len(alphabet) {
			t.Errorf("%d were read, %d used and %d late, with %d dead letters", read, used, late, len(w.values("weir.dead-letter.out")))
		}
		offsets, err := w.admin().FetchOffsets(t.Context(), "weir.group.out")
		if w.check(err); offsets["input"][0].At != 4*n || offsets["input"][1].At != 2*n {
			t.Errorf("the group's offsets are %v", offsets)
		}
	})
}

func TestDeadServerIsNeverIdleAndItsShardsResumeElsewhere(t *testing.T) {
	inEachTopology(t, func(t *testing.T, w *world, topology sql.Topology) {
		w.create("input", 2)
		w.sendAlphabet(0, 0, 1000)
		w.sendAlphabet(1, 0, 1000)
		nodes := w.pair(countKeys, topology)
		w.afterAlphabet(2*time.Second, 2)
		nodes[1].kill()
		w.sendAlphabet(0, 1001, 3000)
		w.sendAlphabet(1, 1002, 1003, 3000)
		time.Sleep(20 * time.Second)
		dealAll(nodes, func(int) int { return 0 })
		w.afterAlphabet(2*time.Second, 2, 5)
	})
}

func TestShardsThatStayRunWhileOthersAreRestored(t *testing.T) {
	inEachTopology(t, func(t *testing.T, w *world, topology sql.Topology) {
		w.create("input", 1)
		script := strings.Replace(countKeys, " OVER (WINDOW 1 SECOND)", "", 1)
		slow := make(chan struct{})
		defer close(slow)
		c := sharedCatalog(t, script, func() sql.Topology { return topology })
		nodes := []*node{w.startNode("stays", c, testHooks{}, func(p *process) {
			p.onOpen = func(dir string) {
				if strings.HasSuffix(dir, "#3") {
					<-slow
				}
			}
		}), w.startNode("leaves", c, testHooks{})}
		dealAll(nodes, func(shard int) int { return shard / 3 })
		w.sendAlphabet(0, 0)
		w.afterAlphabet(2*time.Second, 1)
		dealAll(nodes, func(int) int { return 0 })
		time.Sleep(time.Second)
		w.sendAlphabet(0, 1)
		time.Sleep(time.Second)
		if more := len(w.values("out")) - len(alphabet); more == 0 || more == len(alphabet) {
			t.Fatalf("%d keys gave rows while one shard was being restored", more)
		}
		slow <- struct{}{}
		w.afterAlphabet(time.Second, 1, 2)
		if said := nodes[0].said() + nodes[1].said(); strings.Contains(said, "recovering") {
			t.Errorf("a hand-over was a fault: %s", said)
		}
	})
}

func TestSharedQueryReadsNewPartitionsAndItsHistory(t *testing.T) {
	inEachTopology(t, func(t *testing.T, w *world, topology sql.Topology) {
		w.create("input", 2)
		var past strings.Builder
		for _, key := range alphabet {
			fmt.Fprintf(&past, `{"k":"%s","ts":%d}`+"\n"+`{"k":"%[1]s","ts":%[3]d}`+"\n", key, base, base+1000)
		}
		w.pair(strings.Replace(countKeys, declareInput, declareHistory(writeFile(t, "past.jsonl", past.String()), 1500), 1), topology)
		w.sendAlphabet(1, 1000, 1500)
		w.afterAlphabet(3*time.Second, 1)
		_, err := w.admin().CreatePartitions(t.Context(), 2, "input")
		w.check(err)
		w.producer, err = w.client.Producer(t.Context())
		w.check(err)
		w.sendAlphabet(2, 1600)
		w.sendAlphabet(3, 1700)
		w.afterAlphabet(time.Minute, 1, 4)
	})
}

func TestShuffleCombinesWhereThatShrinksAndIsTrimmed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		nodes := w.pair(countKeys, sql.Shuffle)
		shuffled := func(send func()) (bytes int) {
			time.Sleep(2 * trimEvery)
			for _, r := range w.read("weir.shuffle.out") {
				bytes -= len(r.Value)
			}
			nodes[1].freeze() // so that it deletes nothing
			defer nodes[1].thaw()
			send()
			time.Sleep(3 * time.Second)
			for _, r := range w.read("weir.shuffle.out") {
				bytes += len(r.Value)
			}
			return bytes
		}
		const n = 8000
		repeated := shuffled(func() { w.sendAlphabet(0, slices.Repeat([]int64{0}, n/len(alphabet))...) })
		spread := shuffled(func() { w.sendAlphabet(0, steadily(n/len(alphabet), 1000)...) })
		if repeated > n/4 || spread < n {
			t.Errorf("%d records took %d bytes with few groups, and %d with many", n, repeated, spread)
		}

		time.Sleep(2 * time.Minute)
		topic, err := w.client.Topic(t.Context(), "weir.shuffle.out")
		w.check(err)
		starts, err := w.client.Starts(t.Context(), topic)
		w.check(err)
		for _, r := range w.read(topic.Name) {
			if r.Key == nil || slices.Min(starts) == 0 {
				t.Fatalf("the topic starts at %v, and still has rows", starts)
			}
		}
		ends, err := w.client.Ends(t.Context(), topic, kafka.Uncommitted)
		w.check(err)
		time.Sleep(time.Minute)
		if later, _ := w.client.Ends(t.Context(), topic, kafka.Uncommitted); !slices.Equal(later, ends) {
			t.Errorf("with nothing to do, the servers went on talking: from %v to %v", ends, later)
		}
	})
}

func TestSharedStateIsNotForWeirRunUntilItIsReset(t *testing.T) {
	inEachTopology(t, func(t *testing.T, w *world, topology sql.Topology) {
		w.create("input", 1)
		w.sendAlphabet(0, 0, 1000)
		nodes := w.pair(countKeys, topology)
		w.afterAlphabet(2*time.Second, 1)
		w.contains(fmt.Sprint(w.start(countKeys, Config{}).wait()), "shared among servers", string(topology))
		for _, n := range nodes {
			n.kill()
		}
		w.check(w.start(countKeys, Config{Reset: true, Until: UntilEnd}).wait())
		w.afterAlphabet(0, 1, 1, 1)
		w.check(w.start("DROP QUERY out", Config{}).wait())
		if got := w.topics(); got != "input out" {
			t.Errorf("the topics left are %s", got)
		}
	})
}

func TestSharedQueryStopsAtLostInput(t *testing.T) {
	inEachTopology(t, func(t *testing.T, w *world, topology sql.Topology) {
		w.create("input", 2)
		nodes := w.pair(countKeys, topology)
		time.Sleep(time.Second)
		dealAll(nodes, func(int) int { return -1 })
		time.Sleep(time.Second)
		w.sendAlphabet(1, 0)
		_, err := w.admin().DeleteRecords(t.Context(), kadm.Offsets{"input": {1: {Topic: "input", Partition: 1, At: 3}}})
		w.check(err)
		dealAll(nodes, func(shard int) int { return shard % 2 })
		w.contains(fmt.Sprint(nodes[1].wait()), "partition 1: offsets 0 to 2 were deleted before they were read")
	})
}

// The new owner sends the old one no rows, but it does send it watermarks.
func TestAZombieWritesNoWrongRowAtLeastOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		nodes := w.pair("SET guarantee = 'at-least-once';"+countKeys, sql.Shuffle)
		w.sendAlphabet(0, 0)
		w.afterAlphabet(2 * time.Second)
		deal(nodes[:1], "out", func(int) int { return 0 }, func() bool { return false })
		time.Sleep(time.Second)
		nodes[1].tenures["out"].mu.Lock()
		nodes[1].tenures["out"].wanted = assignment{} // it finds that out only after a fault
		nodes[1].tenures["out"].mu.Unlock()
		w.sendAlphabet(0, 1, 1000)
		w.afterAlphabet(2*time.Second, 2)
	})
}

func TestAnOwnerPromisesOfEveryPartitionThatItsShardsHaveWritten(t *testing.T) {
	inEachTopology(t, func(t *testing.T, w *world, topology sql.Topology) {
		w.create("input", 1)
		nodes := w.pair(countKeys, topology)
		time.Sleep(time.Second)
		_, err := w.admin().CreatePartitions(t.Context(), 2, "out")
		w.check(err)
		dealAll(nodes, func(int) int { return 0 })
		w.sendAlphabet(0, 0, 1000)
		w.afterAlphabet(5*time.Second, 1)
		progress, err := w.client.Topic(t.Context(), "weir.progress.out")
		w.check(err)
		board, _, err := readBoard(t.Context(), w.client, progress, kafka.Committed, 0)
		if w.check(err); len(board.Writers["out"].Latest.Ends) != 3 {
			t.Errorf("its promise has the ends %v, for 3 partitions", board.Writers["out"].Latest.Ends)
		}
	})
}

func TestAPeerHasComeOnlyAsFarAsEveryShardHasHeard(t *testing.T) {
	early, late, idle := &exchange.Note{Reached: 1}, &exchange.Note{Reached: 2}, &exchange.Note{Reached: 2, Idle: true}
	for _, c := range []struct {
		a, b *exchange.Note
		want exchange.Note
	}{{late, early, *early}, {early, late, *early}, {idle, late, *late}, {idle, idle, *idle}, {late, nil, exchange.Note{Reached: window.Unknown}}} {
		g := sharing{own: []int{1, 2}, places: []*place{nil, {heard: exchange.Heard{c.a}}, {heard: exchange.Heard{c.b}}}}
		if got := g.leastHeardOf(0); got.Reached != c.want.Reached || got.Idle != c.want.Idle {
			t.Errorf("of %+v and %+v it takes %+v", c.a, c.b, got)
		}
	}
}
