package engine

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/kafka"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many seeds each simulation tries")
	firstSeed = flag.Uint64("first-seed", 0, "the first of them")
)

var hardCases = []string{
	"killed", "killed while recovering", "killed in a checkpoint", "checkpoint failed", "commit unanswered", "produce unanswered",
	"broker error", "leaders moved", "disk lost", "disk stale", "disk damaged", "compacted", "recovered in place",
	"committed inside a window", "late", "partly late", "tombstone written", "spilled", "stopped for the disk",
}

// TestSimulation runs random queries on a fake clock, log and disk, with a fault possible at every
// request and write, and requires the model's rows, dead letters and counts. A seed fixes the query,
// the input and the dice; goroutines may still interleave differently, so repeat one with -count.
func TestSimulation(t *testing.T) {
	trySeeds(t, slices.Concat(hardCases, allFeatures()), func(t *testing.T, seed uint64, seen *tally) {
		synctest.Test(t, func(t *testing.T) { simulate(t, seed, seen) })
	})
}

// trySeeds tries seeds side by side and, if they are many, requires that some had each of the cases.
func trySeeds(t *testing.T, cases []string, try func(t *testing.T, seed uint64, seen *tally)) {
	tryFewerSeeds(t, 1, cases, try)
}

// tryFewerSeeds is for seeds that cost several times as much.
func tryFewerSeeds(t *testing.T, times uint64, cases []string, try func(t *testing.T, seed uint64, seen *tally)) {
	seen := &tally{counts: map[string]int{}}
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+max(*seeds/times, 1); seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				seen.note("seeds", true)
				try(t, seed, seen)
			})
		}
	})
	t.Logf("%d seeds: %v", seen.counts["seeds"], seen.counts)
	for _, name := range cases {
		if seen.counts["seeds"] >= int(200/times) && seen.counts[name] == 0 {
			t.Errorf("no seed had the case %q", name)
		}
	}
}

type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) note(name string, happened bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if happened {
		t.counts[name]++
	}
	return happened
}

type simulation struct {
	*world
	script  string
	seen    *tally
	hooks   testHooks
	spilled atomic.Bool
	stale   map[string]map[string][]byte
	// interleaved means that several servers write, so that windows are in order only for each key.
	interleaved bool
	history     []string // for a failure's message

	diceMu sync.Mutex
	dice   *rand.Rand
}

func (s *simulation) roll(n int) int {
	s.diceMu.Lock()
	defer s.diceMu.Unlock()
	return s.dice.IntN(n)
}

func newSimulation(t *testing.T, dice *rand.Rand, script string, seen *tally) *simulation {
	s := &simulation{world: newWorld(t), script: script, seen: seen, dice: dice}
	s.hooks = testHooks{threads: 1 + s.roll(3), pieceRows: []int{2, 8192}[s.roll(2)], batchBytes: []int{4000, 0}[s.roll(2)]}
	if s.roll(2) == 0 {
		s.hooks = cramp(s.hooks, s.roll, func() { s.spilled.Store(true) })
	}
	return s
}

// cramp leaves so little memory that state is spilled all the time.
func cramp(hooks testHooks, roll func(n int) int, spilled func()) testHooks {
	hooks.memory, hooks.blockBytes, hooks.spilled = 256<<roll(5), 64<<roll(5), spilled
	return hooks
}

func simulate(t *testing.T, seed uint64, seen *tally) {
	dice := rand.New(rand.NewPCG(seed, 2))
	scenario := newScenario(dice, seed, 1+dice.IntN(4), 160)
	s := newSimulation(t, dice, scenario.script(), seen)
	for _, name := range scenario.features() {
		seen.note(name, true)
	}
	s.create("input", scenario.partitions)
	var input []delivery
	for _, e := range scenario.events {
		input = append(input, delivery{topic: "input", partition: e.partition, value: e.value()})
	}
	s.verify(scenario, s.endure(input))
}

// endure feeds the input to one faulty run after another, until one finishes. It returns that one's
// statuses, or nil if it was killed after its last commit.
func (s *simulation) endure(input []delivery) []Status {
	defer func() { s.seen.note("spilled", s.spilled.Load()) }()
	for instalment := range slices.Chunk(input, 1+len(input)/3) {
		p := s.run([]Until{"", UntilCaughtUp}[s.roll(2)], true)
		for some := range slices.Chunk(instalment, 1+s.roll(30)) {
			s.deliver(some...)
			s.disturbBrokers()
			time.Sleep(time.Duration(s.roll(200)) * time.Millisecond)
		}
		if time.Sleep(time.Duration(s.roll(3000)) * time.Millisecond); s.roll(3) == 0 {
			p.kill()
		}
		p.cancel()
		s.afterRun(p)
	}
	for tries := 0; ; tries++ {
		p := s.run(UntilEnd, tries < 3)
		if err := p.wait(); tries > 0 && errors.Is(err, ErrInvalid) && strings.Contains(err.Error(), "finished") {
			return nil
		}
		if s.afterRun(p); !p.killed() {
			return p.statuses
		}
	}
}

func (s *simulation) run(until Until, faulty bool) *process {
	return s.start(s.script, Config{Until: until, test: s.hooks}, func(p *process) {
		if faulty {
			s.afflict(p, 500)
		}
	})
}

// afflict gives a process faults, and a kill within so many requests.
func (s *simulation) afflict(p *process, life int) {
	requests, killAt, committed := 0, 1+s.roll(life), false
	p.onRequest = func(p *process, _ string, key kmsg.Key) fate {
		time.Sleep(time.Duration(s.roll(1+s.roll(8)*s.roll(8))) * time.Millisecond) // reorders the brokers' answers
		due, recovering := false, false
		p.locked(func() {
			requests, committed = requests+1, committed || key == kmsg.EndTxn
			due, recovering = requests == killAt, !committed
		})
		if s.seen.note("killed", due) {
			s.seen.note("killed while recovering", recovering)
			p.kill()
		}
		fate := map[int]fate{0: dropped, 1: unanswered}[s.roll(70)]
		s.seen.note("commit unanswered", fate == unanswered && key == kmsg.EndTxn)
		s.seen.note("produce unanswered", fate == unanswered && key == kmsg.Produce)
		return fate
	}
	p.onWrite = func(p *process, n int) int {
		if n == 0 || s.roll(8) > 0 {
			return n
		}
		if !s.seen.note("checkpoint failed", s.roll(4) > 0) {
			s.seen.note("killed in a checkpoint", true)
			p.kill()
		}
		return s.roll(n)
	}
}

func (s *simulation) disturbBrokers() {
	if s.seen.note("leaders moved", s.roll(10) == 0) {
		s.cluster.ShufflePartitionLeaders()
	}
	faults := []kfake.Fault{
		{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas},
		{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition},
		{Keys: []kmsg.Key{kmsg.AddPartitionsToTxn}, Err: kerr.ConcurrentTransactions},
		{Keys: []kmsg.Key{kmsg.TxnOffsetCommit}, Err: kerr.CoordinatorLoadInProgress},
		{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.NotCoordinator},
		{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.InvalidProducerEpoch},
		{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.InvalidTxnState},
	}
	if s.seen.note("broker error", s.roll(4) == 0) {
		s.cluster.Fault(faults[s.roll(len(faults))])
	}
}

// afterRun requires a run that was not killed to have ended well, and then mistreats its disk.
func (s *simulation) afterRun(p *process) {
	if err := p.wait(); err != nil && !p.killed() {
		s.t.Fatalf("%v\n%s\nit said:\n%s", err, s.script, p.said())
	}
	s.history = append(s.history, fmt.Sprintf("run %d (killed: %v) said:\n%s", len(s.history)+1, p.killed(), p.said()))
	s.seen.note("recovered in place", strings.Contains(p.said(), "recovering from the last commit"))
	s.seen.note("stopped for the disk", strings.Contains(p.said(), "so the query goes on"))
	s.seen.note("met a damaged block", strings.Contains(p.said(), "damaged state"))
	for _, r := range s.read("weir.changelog.out") {
		// A shard's progress entry ends with its cursor, and then the checksum.
		s.seen.note("committed inside a window", r.Key[2] != positionKey[0] && r.Key[3] == 'p' && r.Value != nil && r.Value[len(r.Value)-5] != 0)
	}
	if s.seen.note("compacted", s.roll(5) == 0) {
		time.Sleep(2 * kafka.TransactionTimeout) // the embedded broker's compaction is wrong about open transactions
		s.cluster.Compact()
	}
	switch choice := s.roll(8); {
	case s.seen.note("disk lost", choice == 0):
		clear(s.disks)
	case s.seen.note("disk stale", choice == 1 && s.stale != nil):
		s.disks, s.stale = s.stale, nil
	case choice == 2:
		for _, entries := range s.disks {
			odds, scribble := 1+s.roll(4), s.roll(2) == 0
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				if s.seen.note("disk damaged", s.roll(odds) == 0 && (key != "mark" || s.roll(4) == 0)) {
					if entries[key] = []byte("scribble"); !scribble {
						delete(entries, key)
					}
				}
			}
		}
	case choice == 3 && s.spilled.Load(): // which a restart does not notice
		for _, entries := range s.disks {
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				if isBlock(key) && s.roll(3) == 0 {
					entries[key] = slices.Clone(entries[key])
					entries[key][s.roll(len(entries[key]))] ^= 1 << s.roll(8)
				}
			}
		}
	case s.stale == nil:
		s.stale = map[string]map[string][]byte{}
		for dir, entries := range s.disks {
			s.stale[dir] = maps.Clone(entries)
		}
	}
}

func (s *simulation) verify(scenario *scenario, statuses []Status) {
	want, counts := scenario.expected()
	s.seen.note("late", counts.Late > 0)
	s.seen.note("partly late", counts.PartlyLate > 0)
	s.require(difference(scenario.final(s.results(scenario.shape)), want))
	if statuses != nil && scenario.inputCounts(statuses) != counts {
		s.t.Errorf("counts are %+v, want %+v", scenario.inputCounts(statuses), counts)
	}
	s.requireLetters(counts, "mid", "out")
}

func (s *simulation) require(difference string) {
	if s.t.Helper(); difference != "" {
		s.t.Fatalf("%s\n%s\n%s", difference, s.script, strings.Join(s.history, "\n"))
	}
}

func (s *simulation) requireLetters(counts Counts, queries ...string) {
	reasons := map[string]int64{}
	for _, query := range queries {
		for _, text := range s.values("weir.dead-letter." + query) {
			var letter struct{ Reason string }
			s.check(json.Unmarshal([]byte(text), &letter))
			reasons[letter.Reason]++
		}
	}
	if reasons["late"] != counts.Late || reasons["malformed"] != counts.Malformed || reasons["future"] != counts.Future || reasons["error"] != counts.Error {
		s.require(fmt.Sprintf("dead letters are %v, want %+v", reasons, counts))
	}
}

// results are the latest rows of a running total, or all the rows of windows, which must be in order unless they are changes.
func (s *simulation) results(shape shape) (rows []string) {
	latest, lastEnd := map[string]string{}, map[string]string{}
	for _, r := range s.read("out") {
		if s.seen.note("tombstone written", r.Value == nil) {
			delete(latest, string(r.Key))
			continue
		}
		var row struct {
			End string `json:"window_end"`
		}
		among := fmt.Sprint("partition ", r.Partition)
		if s.interleaved {
			among = "key " + string(r.Key)
		}
		if s.check(json.Unmarshal(r.Value, &row)); row.End < lastEnd[among] && shape != changing {
			s.t.Errorf("%s has window %s after %s", among, row.End, lastEnd[among])
		}
		rows, latest[string(r.Key)], lastEnd[among] = append(rows, string(r.Value)), string(r.Value), row.End
	}
	if shape == runningTotal {
		return slices.Collect(maps.Values(latest))
	}
	return rows
}
