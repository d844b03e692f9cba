package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
)

const (
	declarePrices = "CREATE TABLE prices (k STRING, n BIGINT, ts TIMESTAMP, PRIMARY KEY (k)) WITH (timestamp = 'ts', lateness = '0s');\n"
	plainPrices   = "CREATE TABLE prices (k STRING, n BIGINT, PRIMARY KEY (k));\n"
	lookUpPrices  = "INSERT INTO out SELECT COALESCE(p.n, 0) AS n FROM input LEFT JOIN prices p ON input.k = p.k;\n"
	lookUpAsOf    = "INSERT INTO out SELECT COALESCE(p.n, 0) AS n FROM input LEFT JOIN prices FOR SYSTEM_TIME AS OF input.ts AS p ON input.k = p.k;\n"
)

func apiScript(text string) api.Script { return api.Script{SQL: text} }

func (w *world) price(n int, at int64) {
	w.deliver(delivery{topic: "prices", key: []byte("a"), value: fmt.Appendf(nil, `{"k":"a","n":%d,"ts":%d}`, n, base+at)})
}

func TestLatestTableIsLoadedFirstAndThenHoldsNothingBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.create("prices", 2)
		w.check(w.cluster.MoveTopicPartition("prices", 0, 1))
		w.price(5, -60000)
		w.send("input", 0, 0, 1, 1000)
		var down atomic.Bool
		down.Store(true)
		script := "SET idle = 'off';" + declareInput + declarePrices + "INSERT INTO out SELECT SUM(n) AS n FROM input OVER (WINDOW 1 SECOND) JOIN prices USING (k)"
		p := w.start(script, Config{}, func(p *process) {
			p.onRequest = func(_ *process, address string, key kmsg.Key) fate {
				if key == kmsg.Fetch && address == w.cluster.ListenAddrs()[1] && down.Load() {
					return dropped
				}
				return delivered
			}
		})
		w.after(20*time.Second, "out")
		w.contains(p.status(0).WaitingFor, "table prices to be read to its end")
		down.Store(false)
		w.after(20*time.Second, "out", 10)
		w.price(7, -50000)
		time.Sleep(time.Second)
		down.Store(true)
		w.send("input", 0, 1001, 2000)
		w.after(3*time.Second, "out", 10, 12)
	})
}

func TestBusyTableDoesNotKeepAChainFromClosing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.create("prices", 1)
		w.price(5, 0)
		w.send("input", 0, 0)
		w.start(declareInput+plainPrices+copyToLeft+"INSERT INTO out SELECT SUM(n) AS n FROM lefts OVER (WINDOW 1 SECOND) JOIN prices USING (k)", Config{})
		for range 80 {
			w.price(5, 0)
			time.Sleep(500 * time.Millisecond)
		}
		w.after(0, "out", 5)
	})
}

func TestQuietTableStopsHoldingAsOfBackOnceIdle(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.create("prices", 1)
		w.price(5, 0)
		w.price(6, 1000)
		w.send("input", 0, 500, 1500, 2500)
		p := w.start(declareInput+declarePrices+lookUpAsOf, Config{})
		w.after(3*time.Second, "out", 5)
		w.contains(p.status(0).WaitingFor, "looked up as of their time", "partition 0 of prices")
		w.price(7, 1400)
		w.after(4*time.Second, "out", 5)
		w.after(3*time.Second, "out", 5, 7)
		w.price(8, 3_600_000) // a table that is ahead leads nothing on
		time.Sleep(10 * time.Second)
		w.send("input", 0, 3000)
		w.after(time.Minute, "out", 5, 7, 7, 7)
	})
}

func TestRecreatedTableTopicReplacesItsRows(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = declareInput + plainPrices + lookUpPrices
		w.create("input", 1)
		w.create("prices", 1)
		w.price(4, 0)
		w.price(5, 0)
		w.send("input", 0, 0)
		w.check(w.start(script, Config{Until: UntilCaughtUp}).wait())
		w.check(w.client.Delete(t.Context(), "prices"))
		w.create("prices", 1)
		var err error
		w.producer, err = w.client.Producer(t.Context())
		w.check(err)
		w.price(6, 0)
		w.send("input", 0, 1)
		w.contains(fmt.Sprint(w.start(script, Config{Until: UntilCaughtUp}).wait()), "topic prices has been recreated")
		w.check(w.start(script, Config{Until: UntilCaughtUp, AcceptLoss: true}).wait())
		w.send("input", 0, 2)
		w.check(w.start(script, Config{Until: UntilCaughtUp}).wait())
		w.after(0, "out", 5, 6, 6)
	})
}

// priceFile is a table's file, and the prices that lookups have found in it.
type priceFile struct {
	*world
	path  string
	found []int
}

func (w *world) priceFile(content string) *priceFile {
	w.create("input", 1)
	return &priceFile{world: w, path: writeFile(w.t, "prices.jsonl", content)}
}

func (f *priceFile) script(path string) string {
	return declareInput + fmt.Sprintf("CREATE TABLE prices (k STRING, n BIGINT, PRIMARY KEY (k)) WITH (file = '%s');\n", path) + lookUpPrices
}

func (f *priceFile) write(content string) { f.check(os.WriteFile(f.path, []byte(content), 0o600)) }

func (f *priceFile) gives(n int) {
	f.t.Helper()
	time.Sleep(5 * time.Second)
	f.send("input", 0, 0)
	f.found = append(f.found, n)
	f.after(2*time.Second, "out", f.found...)
}

func TestTableFileIsReadAgainWhenItChanges(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		f := w.priceFile(`{"k":"a","n":1}`)
		var breakCommit atomic.Bool
		p := w.start(f.script(f.path), Config{}, func(p *process) {
			p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
				if key == kmsg.EndTxn && breakCommit.Swap(false) {
					return unanswered
				}
				return delivered
			}
		})
		f.gives(1)
		f.write(`{"k":"a","n":22}`)
		f.gives(22)
		f.write(`{"k":"other","n":3}`)
		f.gives(0)

		// While it is being written, the rows that it had stay.
		text := ""
		for i := range 20 {
			text += fmt.Sprintf(`{"k":"a","n":%d}`+"\n", 100+i)
			f.write(text + `{"k":`)
			time.Sleep(300 * time.Millisecond)
		}
		f.write(text)
		f.gives(119)
		if n := p.status(0).Records; n.Malformed > 0 {
			t.Errorf("a file was read half written: %+v", n)
		}

		w.check(os.Remove(f.path))
		f.gives(119)
		breakCommit.Store(true)
		f.gives(119)
		f.gives(119)
		w.contains(p.said(), "has gone")
		for _, junk := range []string{"\x00\x01\x02 not a table", `{"k":"a","n":`, `{"k":"a","n":"no number"}`} {
			f.write(junk)
			f.gives(119)
		}
		w.contains(p.said(), "table prices keeps the rows that it had")
		f.write(`{"k":"a","n":5}` + "\n" + `{"k":"b","n":"no number"}`)
		f.gives(5)

		w.check(p.stop())
		f.write(`{"k":"b","n":6}`)
		p = w.start(f.script(f.path), Config{})
		f.gives(0)
		f.write(`{"k":"a","n":77}`)
		f.gives(77)
		w.check(p.stop())
		f.write(`{"k":"a","n":"no number"}`)
		w.contains(fmt.Sprint(w.start(f.script(f.path), Config{}).wait()), "table prices: none of its records is a row", "line 1")
		w.check(os.Remove(f.path))
		w.contains(fmt.Sprint(w.start(f.script(f.path), Config{}).wait()), "table prices", "prices.jsonl")
	})
}

func TestTableFileOnAServer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		f := w.priceFile(`{"k":"a","n":1}`)
		script := apiScript(f.script("prices.jsonl"))
		p := &process{world: w, cancel: func() {}}
		server, err := newServer(t.Context(), entry.ServerConfig{
			Brokers: w.cluster.ListenAddrs(), StateDir: "dir", FilesDir: filepath.Dir(f.path),
		}, testHooks{dial: p.dial, disk: p.openDisk})
		w.check(err)
		t.Cleanup(func() { w.check(server.Close()) })
		s := &served{whole{backend{server}}, p}
		s.refuses(apiScript(f.script("missing.jsonl")), api.Invalid, "missing.jsonl")
		s.submits(script, "")
		f.gives(1)
		f.write(`{"k":"a","n":22}` + "\n" + `{"k":"b","n":3}`)
		f.gives(22)
		sameRows(t, "the table", s.open("out", api.InspectOptions{}), []string{`{"k":"a","n":22}`, `{"k":"b","n":3}`})

		s.does(verb(api.Pause, "out"), "paused out")
		w.send("input", 0, 0)
		if q := s.is("out", api.Paused); q.Lag != 1 || len(q.Partitions) != 1 {
			t.Errorf("the lag is %d in %+v", q.Lag, q.Partitions)
		}
		w.check(os.Remove(f.path))
		s.does(verb(api.Resume, "out"), "resumed out")
		time.Sleep(time.Second)
		s.is("out", api.Retrying, "prices.jsonl")
		f.write(`{"k":"a","n":333}`)
		f.found = append(f.found, 333)
		f.gives(333)
	})
}

func TestEveryOperatorShowsInStatusAndInspect(t *testing.T) {
	const (
		minute  = `"window_start":"1998-07-09T16:00:00.000Z","window_end":"1998-07-09T16:01:00.000Z"`
		oneTime = `"1998-07-09T16:00:00.001Z"`
	)
	// Each has the records a and b in input, and b in other and in prices.
	for name, test := range map[string]struct{ query, explains, waits, rowsOfB string }{
		"session": {
			"SELECT k, COUNT(*) AS n FROM input OVER (SESSION 1 SECOND) GROUP BY k", "sessions", "The session ending 1998-07-09T16:00:01.001Z waits for partition 0 of input",
			`{"window_start":` + oneTime + `,"window_end":"1998-07-09T16:00:01.001Z","k":"b","n":1}`,
		},
		"row window": {
			"SELECT k, COUNT(*) AS n FROM input OVER (WINDOW 2 ROWS) GROUP BY k", "2 rows", "wait to be counted into windows",
			`{"window_start":null,"window_end":null,"k":"b","n":null}`,
		},
		"top groups": {
			"SELECT k, COUNT(*) AS n FROM input OVER (WINDOW 1 MINUTE) GROUP BY k ORDER BY n LIMIT 1", "rank", "The window ending 1998-07-09T16:01:00.000Z",
			`{` + minute + `,"k":"b","n":1}`,
		},
		"ranking": {
			"SELECT k FROM input OVER (WINDOW 1 MINUTE) QUALIFY RANK() OVER (PARTITION BY k ORDER BY ts) = 1", "rank", "The window ending", `{` + minute + `,"k":"b"}`,
		},
		"per record": {
			"SELECT k, LAG(k) OVER (PARTITION BY k ORDER BY ts) AS before FROM input", "LAG", "wait to be put in order", `{"k":"b","before":null}`,
		},
		"window join": {
			"SELECT x.k FROM input OVER (WINDOW 1 MINUTE) x FULL JOIN other OVER (WINDOW 1 MINUTE) y ON x.k = y.k", "window join", "The window ending",
			`{"join_key":"b",` + minute + `,"k":"b"} {"join_key":"b",` + minute + `,"k":null}`,
		},
		"interval join": {
			"SELECT y.k FROM input x JOIN other y ON x.k = y.k AND y.ts BETWEEN x.ts AND x.ts + INTERVAL '1' MINUTE", "interval join", "The interval join is at",
			`{"join_key":"b","_time":` + oneTime + `,"k":"b"} {"join_key":"b","_time":` + oneTime + `,"k":null}`,
		},
		"lookup": {"SELECT n FROM input JOIN prices USING (k)", "lookup", "It has read all of input, and waits for more records", `{"k":"b","n":5}`},
		"one table in two ways": {
			"SELECT p.n, q.n AS now FROM input x JOIN prices FOR SYSTEM_TIME AS OF x.ts AS p ON x.k = p.k JOIN prices q ON x.k = q.k", "as of", "as of their time", `{"k":"b","n":5}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				for _, topic := range []string{"input", "other", "prices"} {
					w.create(topic, 1)
					w.produce(topic, 0, fmt.Appendf(nil, `{"k":"b","n":5,"ts":%d}`, base+1))
				}
				w.send("input", 0, 1)
				script := "SET idle = 'off';" + declareBoth + declarePrices + "INSERT INTO out " + test.query
				plan, err := Explain(t.Context(), script, Config{})
				w.check(err)
				w.contains(plan, test.explains)
				s := w.serve("dir")
				s.submits(apiScript(script), "")
				time.Sleep(3 * time.Second)
				q := s.is("out", api.Running, test.waits)
				if len(q.Partitions) != len(q.Sources) || q.StateSize.Partials == 0 {
					t.Errorf("it has the partitions %+v of %v, and the state %+v", q.Partitions, q.Sources, q.StateSize)
				}
				all := s.open("out", api.InspectOptions{})
				for range 2 {
					sameRows(t, "all", s.open("out", api.InspectOptions{}), all)
					sameRows(t, "b", s.open("out", api.InspectOptions{Keys: []string{"k=b"}}), strings.Fields(test.rowsOfB))
					sameRows(t, "z", s.open("out", api.InspectOptions{Keys: []string{"z"}}), nil)
					_, err := s.Control(t.Context(), verb(api.Pause, "out"))
					w.check(err)
				}
			})
		})
	}
}
