package planner

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/sql"
)

const (
	sliding  = "SELECT k, SUM(n) FROM s OVER (WINDOW 20 SECONDS, SLIDE 1 SECOND) GROUP BY k"
	tumbling = "SELECT k, SUM(n) FROM s OVER (WINDOW 1 HOUR) GROUP BY k"
	counting = "SELECT k, COUNT(DISTINCT n) FROM s OVER (WINDOW 1 MINUTE) GROUP BY k"
	running  = "SELECT k, SUM(n) FROM s GROUP BY k"
	lagging  = "SELECT k, LAG(n) OVER (PARTITION BY k ORDER BY ts) FROM s"
	joining  = "SELECT a.k FROM s a JOIN s b ON a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '1 minute' AND a.ts + INTERVAL '2 minutes'"
	filter   = "SELECT k FROM s WHERE n > 0"
	ranking  = sliding + " ORDER BY 2 DESC LIMIT 3"
	keyless  = "SELECT COUNT(*) FROM s OVER (WINDOW 1 SECOND)"
)

func shape(t *testing.T, query string, shards int) Shape {
	t.Helper()
	env := sql.Env{Defaults: sql.NewDefaults()}
	script, err := env.Compile("CREATE STREAM s (k STRING, n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts'); INSERT INTO o " + query)
	if err != nil {
		t.Fatal(err)
	}
	return ShapeOf(script.Queries[0], shards)
}

func load(rate, keys float64) Load {
	return Load{Rate: rate, Keys: keys, RecordBytes: 50, RowBytes: 40, Passed: 1, Partitions: 16}
}

func servers(n int) Cluster { return Cluster{Servers: n, Cores: 1, Memory: 4e9} }

func TestShapes(t *testing.T) {
	for query, want := range map[string]Shape{
		sliding: {kind: windows, size: 20, slide: 1, steps: 1}, counting: {kind: windows, size: 60, slide: 60, keepsValues: true, steps: 1},
		running: {kind: totals, steps: 1}, lagging: {kind: rows, steps: 1}, joining: {kind: rows, size: 180, steps: 1}, filter: {},
		ranking: {kind: windows, size: 20, slide: 1, steps: 2}, keyless: {kind: windows, size: 1, slide: 1, keyless: true, steps: 1},
	} {
		if want.shards, want.floor, want.ceiling, want.combines = 4, 0.05, 2, want.kind == windows || want.kind == totals; shape(t, query, 4) != want {
			t.Errorf("%s\n got %+v\nwant %+v", query, shape(t, query, 4), want)
		}
	}
}

func TestChoices(t *testing.T) {
	for _, c := range []struct {
		name, query string
		load        Load
		servers     int
		want        sql.Topology
		combine     bool
	}{
		{"no input", sliding, load(0, 0), 4, sql.Single, false},
		{"a light load", sliding, load(1e5, 1000), 4, sql.Single, false},
		{"one server", sliding, load(1e8, 1000), 1, sql.Single, false},
		{"a fast stream with few keys", sliding, load(6e6, 1000), 4, sql.Shuffle, true},
		{"a fast stream with too many keys to combine", running, load(6e6, 1e7), 16, sql.Shuffle, false},
		{"a fast stream of rows to hold", lagging, load(4e6, 1000), 16, sql.Shuffle, false},
		{"more than any can take", sliding, load(1e9, 1000), 4, sql.Shuffle, true},
		{"a fast stream with no state", filter, load(6e6, 0), 16, sql.Shuffle, false},
		{"a modest stream with many results", sliding, load(1e5, 1e6), 8, sql.Broadcast, false},
		{"a modest stream with state beyond one memory", tumbling, load(1e5, 1e8), 8, sql.Broadcast, false},
	} {
		got := Choose(shape(t, c.query, 16), c.load, servers(c.servers), Fixed{})
		if got.Winner.Topology != c.want || got.Winner.Combine != c.combine {
			t.Errorf("%s: %s, because %s\n%+v", c.name, got.Winner.Topology, got.Why, got.Options)
		}
	}
	if got := Choose(shape(t, sliding, 16), load(1e8, 10), servers(4), Fixed{sql.Broadcast, "so"}); got.Winner.Topology != sql.Broadcast || got.Why != "so" {
		t.Errorf("a fixed topology gave %+v", got)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	few, hot, wide := load(1e6, 1000), load(1e6, 1e6), load(1e6, 1000)
	few.Partitions, hot.Hottest, wide.RecordBytes = 2, 0.9, 1e5
	for _, c := range []struct {
		query    string
		load     Load
		cluster  Cluster
		topology sql.Topology
		readers  int
		want     Limit
	}{
		{sliding, load(1e6, 1000), servers(8), sql.Broadcast, 8, Reading},
		{sliding, few, servers(8), sql.Shuffle, 2, Partitions},
		{sliding, load(1e6, 1000), servers(100), sql.Shuffle, 16, Shards},
		{lagging, hot, servers(8), sql.Shuffle, 8, HotKey},
		{lagging, load(1e6, 1e6), servers(8), sql.Shuffle, 8, Aggregating},
		{running, load(1e6, 1e10), servers(1), sql.Single, 1, Memory},
		{sliding, wide, Cluster{1, 64, 4e9}, sql.Single, 1, Network},
	} {
		if got := Predict(shape(t, c.query, 16), c.load, c.cluster, c.topology); got.Limit != c.want || got.Readers != c.readers {
			t.Errorf("want %s with %d readers, got %+v", c.want, c.readers, got)
		}
	}
}

func TestPredictionsHangTogether(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var shapes []Shape
	for _, query := range []string{sliding, tumbling, counting, running, lagging, joining, filter, ranking, keyless} {
		shapes = append(shapes, shape(t, query, 16))
	}
	won := map[sql.Topology]bool{}
	for range 400 {
		s, l := shapes[r.IntN(len(shapes))], load(math.Pow(10, 3+5*r.Float64()), math.Pow(10, 8*r.Float64()))
		c := Cluster{Servers: 1 + r.IntN(20), Cores: 1 + r.IntN(8), Memory: 4e9}
		l.Partitions, l.Passed = 1+r.IntN(32), r.Float64()
		fail := func(format string, args ...any) {
			t.Helper()
			t.Fatalf("%s\n%+v\n%+v\n%+v", fmt.Sprintf(format, args...), s, l, c)
		}
		choice := Choose(s, l, c, Fixed{})
		won[choice.Winner.Topology] = true
		for _, o := range choice.Options {
			if keepsUp := !math.IsInf(o.Delay, 1); !(o.Delay > 0 && o.Busy > 0 && o.Cores > 0) || keepsUp != (o.Busy < 1) {
				fail("%+v", o)
			} else if math.Abs(l.Rate/o.MaxRate-1) > 0.01 && keepsUp != (l.Rate < o.MaxRate) {
				fail("its greatest rate is at odds with its delay: %+v", o)
			} else if choice.Winner.Topology.Shared() && o.Delay < choice.Winner.Delay {
				fail("%+v lost to %+v", o, choice.Winner)
			}
		}
		n, enough := Size(s, l, c, Fixed{})
		for c.Servers = 1; c.Servers <= n; c.Servers++ {
			if busy := Choose(s, l, c, Fixed{}).Winner.Busy; (busy <= Comfortable) != (enough && c.Servers == n) {
				fail("it needs %d, enough %v, and on %d is %g busy", n, enough, c.Servers, busy)
			}
		}
	}
	if len(won) != 3 {
		t.Errorf("only these won: %v", won)
	}
}

func TestShuffleScalesAndBroadcastDoesNot(t *testing.T) {
	s, l := shape(t, sliding, 16), load(1e6, 1000)
	one := Predict(s, l, servers(1), sql.Single).MaxRate
	if gain := Predict(s, l, servers(8), sql.Shuffle).MaxRate / one; gain < 6 || gain > 8.01 {
		t.Errorf("8 servers under shuffle take %g times what one does", gain)
	}
	if gain := Predict(s, l, servers(8), sql.Broadcast).MaxRate / one; gain < 1 || gain > 2 {
		t.Errorf("8 servers under broadcast take %g times what one does", gain)
	}
}

func TestQueriesShareServers(t *testing.T) {
	small, large := Option{Servers: 1, Cores: 0.3}, Option{Servers: 4, Cores: 2.6}
	for _, c := range []struct {
		options     []Option
		cores, want int
	}{{[]Option{small, small}, 1, 1}, {[]Option{small, small, small}, 1, 2}, {[]Option{small, small, small}, 2, 1}, {[]Option{large, small}, 1, 5}, {[]Option{large, small}, 2, 4}} {
		if got := Together(c.options, c.cores); got != c.want {
			t.Errorf("%+v: %d", c, got)
		}
	}
}

func TestKeysAreEstimatedFromASample(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, keys := range []int{1, 1000, 50_000, 1_000_000} {
		counts := map[string]int{}
		for range 20_000 {
			counts[fmt.Sprint(r.IntN(keys))]++
		}
		counts["0"] += 5000
		got, hottest := EstimateKeys(counts)
		near(t, "the estimate", got, float64(keys), 0.15)
		near(t, "the hottest key's share", hottest, 0.2+0.8/float64(keys), 0.01)
	}
	if keys, hottest := EstimateKeys(nil); keys != 0 || hottest != 0 {
		t.Errorf("an empty sample gave %g and %g", keys, hottest)
	}
}
