package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/postgres"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

const (
	fakeURL = "postgres://ann@db.invalid/shop"
	// lookUpWindows asks the database about rows that have left the state.
	lookUpWindows = "INSERT INTO out SELECT c * p.n AS n FROM (SELECT k, COUNT(*) AS c FROM input OVER (WINDOW 1 SECOND) GROUP BY k) JOIN prices p USING (k);\n"
)

func pricesInDatabase(options string) string {
	return declareInput + "CREATE TABLE prices (k STRING, n BIGINT, PRIMARY KEY (k)) WITH (url = '" + fakeURL + "'" + options + ");\n"
}

// fakeDatabase has prices, as JSON, and takes up to 100 keys in a query.
type fakeDatabase struct {
	mu            sync.Mutex
	prices        map[string]string
	down, hung    bool
	keys, queries int
}

func (d *fakeDatabase) with(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *fakeDatabase) setDown(down bool) { d.with(func() { d.down = down }) }

func (d *fakeDatabase) hooks() testHooks {
	return testHooks{database: func(postgres.Config) databaseTable { return d }}
}

func (d *fakeDatabase) Open(ctx context.Context) (_ string, err error) {
	var down, hung bool
	if d.with(func() { down, hung = d.down, d.hung }); hung {
		kafka.Sleep(ctx, 15*time.Second)
	}
	if down || hung {
		err = postgres.ErrDown
	}
	return "", err
}

func (d *fakeDatabase) Fetch(ctx context.Context, keys []*value.Column, rows []int32, found func(int, []byte)) (int, error) {
	if _, err := d.Open(ctx); err != nil {
		return 0, err
	}
	rows = rows[:min(len(rows), 100)]
	d.with(func() {
		d.keys, d.queries = d.keys+len(rows), d.queries+1
		for i, row := range rows {
			if n, has := d.prices[string(keys[0].Text(int(row)))]; has {
				found(i, []byte(`{"n":`+n+`}`))
			}
		}
	})
	return len(rows), nil
}

func (*fakeDatabase) Close() {}

func (d *fakeDatabase) wasAsked(t *testing.T, keys, queries int) {
	t.Helper()
	var got [2]int
	if d.with(func() { got = [2]int{d.keys, d.queries} }); got != [2]int{keys, queries} {
		t.Fatalf("the database was asked for %d keys in %d queries, want %d in %d", got[0], got[1], keys, queries)
	}
}

func (w *world) sendEach(keys ...string) {
	var values [][]byte
	for _, key := range keys {
		values = append(values, fmt.Appendf(nil, `{"k":%q,"ts":%d}`, key, base))
	}
	w.produce("input", 0, values...)
}

func keysLike(n int, format string) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprintf(format, i))
	}
	return keys
}

func TestRowsAndAbsentKeysAreCachedForTheirTimeToLive(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		d := &fakeDatabase{prices: map[string]string{"a": "1"}}
		w.create("input", 1)
		w.start(pricesInDatabase(", cache_ttl = '30s'")+lookUpPrices, Config{test: d.hooks()})
		w.sendEach("a", "b", "a")
		w.after(29*time.Second, "out", 1, 0, 1)
		d.with(func() { d.prices["a"], d.prices["b"] = "2", "3" })
		w.sendEach("a", "b")
		w.after(2*time.Second, "out", 1, 0, 1, 1, 0)
		d.wasAsked(t, 2, 1)
		w.sendEach("a", "b")
		w.after(2*time.Second, "out", 1, 0, 1, 1, 0, 2, 3)
		d.wasAsked(t, 4, 2)
	})
}

func TestKeysAreAskedForOnceInBatchesWithinTheCachesSize(t *testing.T) {
	for options, again := range map[string]int{"": 0, ", cache_size = '1MB'": 1, ", cache_ttl = 0": 1} {
		t.Run(options, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				d, keys := new(fakeDatabase), keysLike(400, "%03d"+strings.Repeat("x", 1000))
				w.create("input", 1)
				w.start(pricesInDatabase(options)+lookUpPrices, Config{test: d.hooks()})
				w.sendEach(slices.Concat(keys[:250], keys[:250])...)
				time.Sleep(time.Second)
				d.wasAsked(t, 250, 3)
				for _, suffix := range []string{"y", "z"} {
					w.sendEach(keysLike(400, "%03d"+strings.Repeat(suffix, 1000))...)
					time.Sleep(time.Second)
				}
				w.sendEach(keys[0])
				time.Sleep(time.Second)
				d.wasAsked(t, 1050+again, 11+again)
			})
		})
	}
}

func TestOutageCommitsWhatCameBeforeAndIsNoIdleness(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		d := &fakeDatabase{prices: map[string]string{"a": "5"}}
		w.create("input", 1)
		script := "SET max_delay = '20s';" + pricesInDatabase(", cache_ttl = 0") + "INSERT INTO out SELECT SUM(n) AS n FROM input OVER (WINDOW 1 SECOND) LEFT JOIN prices USING (k)"
		p := w.start(script, Config{test: d.hooks()})
		w.send("input", 0, 0, 1000)
		w.after(time.Second, "out")
		d.setDown(true)
		w.send("input", 0, 1001)
		w.after(time.Second, "out", 5)
		w.after(2*time.Minute, "out", 5)
		w.contains(p.status(0).WaitingFor, "waiting for the database of table prices (postgres://ann@db.invalid:5432/shop)")
		d.setDown(false)
		time.Sleep(10 * time.Second)
		w.send("input", 0, 1002, 2000)
		w.after(21*time.Second, "out", 5, 15)
		if n := p.status(0).Records; n.Read != 5 || n.Used != 5 || strings.Count(p.said(), "waiting for the database") > 3 {
			t.Fatalf("it has the counts %+v, and said:\n%s", n, p.said())
		}
		w.contains(p.said(), "is back, after 2m")
	})
}

func TestOutageAfterAWindowLeavesNoTransactionOpen(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		d, keys := &fakeDatabase{prices: map[string]string{}}, keysLike(800, "%03d"+strings.Repeat("x", 1000))
		w.create("input", 1)
		script := "SET max_delay = '20s';" + pricesInDatabase("") + "INSERT INTO out SELECT k, n FROM (SELECT k FROM input OVER (WINDOW 1 SECOND) GROUP BY k) LEFT JOIN prices USING (k)"
		p := w.start(script, Config{test: d.hooks()})
		w.sendEach(keys...) // enough to be sent before the commit, by any other query
		w.send("input", 0, 1000)
		time.Sleep(time.Second)
		d.setDown(true)
		w.send("input", 0, 2000)
		time.Sleep(2 * kafka.TransactionTimeout)
		w.contains(p.status(0).WaitingFor, "waiting for the database")
		d.setDown(false)
		time.Sleep(25 * time.Second)
		if rows := len(w.values("out")); rows != 801 || strings.Contains(p.said(), "recovering") {
			t.Fatalf("it gave %d rows, and said:\n%s", rows, p.said())
		}
	})
}

func TestStopDuringAnOutageIsPromptAndLosesNothing(t *testing.T) {
	for name, query := range map[string]string{"records": lookUpPrices, "windows": lookUpWindows} {
		for _, hung := range []bool{false, true} {
			t.Run(fmt.Sprint(name, hung), func(t *testing.T) {
				inWorld(t, func(t *testing.T, w *world) {
					d, script := &fakeDatabase{prices: map[string]string{"a": "5"}}, pricesInDatabase("")+query
					w.create("input", 1)
					p := w.start(script, Config{test: d.hooks()})
					time.Sleep(time.Second)
					d.with(func() { d.down, d.hung = true, hung })
					w.send("input", 0, 0, 1000)
					w.after(20*time.Second, "out")
					asked := time.Now()
					if w.check(p.stop()); time.Since(asked) > 2*fetchGrace {
						t.Fatalf("it took %v to stop", time.Since(asked))
					}
					p = w.start(script, Config{test: d.hooks(), Until: UntilEnd})
					w.after(time.Minute, "out")
					d.with(func() { d.down, d.hung = false, false })
					w.check(p.wait())
					w.after(0, "out", 5, 5)
					w.after(0, "weir.dead-letter.out")
				})
			})
		}
	}
}

// The same script on a file in the database's place is the reference, since that is an ordinary table.
func TestDatabaseGivesWhatItsStandInDoesWhateverTheOutages(t *testing.T) {
	for seed, query := range []string{
		"SELECT i.k, i.ts, p.n FROM input i LEFT JOIN prices p ON p.k = i.k AND p.n > 20",
		"SELECT i.ts, a.n AS a, b.n AS b FROM prices a JOIN input i USING (k) LEFT JOIN prices b ON b.k = 'k' || a.n",
		"SELECT n % 7 AS g, window_end, COUNT(*) AS c FROM input OVER (WINDOW 2 SECONDS, SLIDE 1 SECOND) JOIN prices USING (k) GROUP BY 1",
		"SELECT window_end, SUM(c * n) AS s FROM (SELECT k, COUNT(*) AS c FROM input OVER (WINDOW 1 SECOND) GROUP BY k) JOIN prices USING (k)",
		"SELECT k, c, twice FROM (SELECT k, COUNT(*) AS c FROM input OVER (SESSION 1 SECOND) GROUP BY k) LEFT JOIN (SELECT k, 2 * n AS twice FROM prices WHERE n < 50) USING (k)",
	} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				random, d, file := rand.New(rand.NewPCG(uint64(seed), 0)), &fakeDatabase{prices: map[string]string{}}, ""
				for _, key := range keysLike(200, "k%d") {
					d.prices[key] = fmt.Sprint(random.IntN(300))
					file += fmt.Sprintf(`{"k":%q,"n":%s}`+"\n", key, d.prices[key])
				}
				w.create("input", 3)
				script, hooks := "SET idle = 'off';"+pricesInDatabase(", cache_ttl = '2s'"), d.hooks()
				hooks.threads, hooks.pieceRows = 3, 16
				p := w.start(script+"INSERT INTO out "+query, Config{test: hooks})
				for round := range 30 {
					d.setDown(round%10 == 5 || random.IntN(3) == 0)
					for partition := range 3 {
						var values [][]byte
						for i := range 20 {
							values = append(values, fmt.Appendf(nil, `{"k":"k%d","ts":%d}`, random.IntN(300), base+500*round+i))
						}
						w.produce("input", partition, values...)
					}
					time.Sleep(time.Duration(1+random.IntN(3)) * time.Second)
				}
				w.check(p.stop())
				w.contains(p.said(), "is back")
				d.setDown(false)
				w.check(w.start(script+"INSERT INTO out "+query, Config{test: hooks, Until: UntilEnd}).wait())
				w.check(w.start(script+"INSERT INTO want "+query, Config{Until: UntilEnd, Inputs: map[string]string{"prices": writeFile(t, "prices.jsonl", file)}}).wait())
				if got, want := slices.Sorted(slices.Values(w.values("out"))), slices.Sorted(slices.Values(w.values("want"))); len(want) == 0 || !slices.Equal(got, want) {
					t.Fatalf("it gives %d rows, and the stand-in %d:\n%.500s\n%.500s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
				}
			})
		})
	}
}

func TestSharedQueryWaitsForItsDatabase(t *testing.T) {
	inEachTopology(t, func(t *testing.T, w *world, topology sql.Topology) {
		d := &fakeDatabase{prices: map[string]string{}}
		for _, key := range alphabet {
			d.prices[key] = "5"
		}
		w.create("input", 2)
		script := "SET shards = 4;" + pricesInDatabase(", cache_ttl = 0") + "INSERT INTO out SELECT k, SUM(n) AS n FROM input OVER (WINDOW 1 SECOND) JOIN prices USING (k) GROUP BY k"
		c := sharedCatalog(t, script, func() sql.Topology { return topology })
		nodes := []*node{w.startNode("even", c, d.hooks()), w.startNode("odd", c, d.hooks())}
		dealAll(nodes, func(shard int) int { return shard % 2 })
		w.sendAlphabet(0, 0)
		w.afterAlphabet(2 * time.Second)
		d.setDown(true)
		w.sendAlphabet(1, 1)
		w.afterAlphabet(80 * time.Second)
		dealAll(nodes, func(shard int) int { return shard / 2 })
		w.afterAlphabet(time.Minute)
		d.setDown(false)
		w.afterAlphabet(time.Minute, 10)
	})
}

func TestServerCountsLookupsAndSaysWhatItWaitsFor(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		d := &fakeDatabase{prices: map[string]string{"a": "5", "b": `"many"`}}
		w.create("input", 1)
		s := w.serve("state", func(p *process) { p.hooks = d.hooks() })
		s.refuses(apiScript(pricesInDatabase("")), api.Invalid, "not started with --database postgres://ann@db.invalid:5432/shop")
		allowed, err := allowDatabases([]string{fakeURL})
		w.check(err)
		*s.shared.databases = *allowed
		s.submits(apiScript(pricesInDatabase("")+lookUpPrices), "created input, created prices, created out")
		w.sendEach("a", "a", "b", "c", "a")
		w.after(3*time.Second, "out", 5, 5, 0, 5)
		w.contains(strings.Join(w.values("weir.dead-letter.out"), ""), `the row of table prices with k = \"b\" does not fit: column n: \"many\" is not a BIGINT`)
		d.setDown(true)
		w.sendEach("d")
		time.Sleep(time.Second)
		w.sendEach("a")
		asked := time.Now()
		q := s.is("out", api.Running, "It waits for the database of table prices")
		if l := q.Lookups[0]; l.Hits != 2 || l.Misses != 3 || l.Queries != 1 || l.CacheBytes == 0 || q.Lag != 2 || time.Since(asked) >= statusPatience {
			t.Fatalf("after %v it has the lag %d and %+v", time.Since(asked), q.Lag, l)
		}
		s.does(verb(api.Pause, "out"), "paused out")
		d.setDown(false)
		s.does(verb(api.Resume, "out"), "resumed out")
		w.after(3*time.Second, "out", 5, 5, 0, 5, 0, 5)
	})
}
