package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type object = map[string]any

// embedding is a program that has started a job. In a bubble, a goroutine that the job leaves behind fails the test.
type embedding struct {
	*Job
	t       *testing.T
	cancel  context.CancelFunc
	rows    []Row
	letters bytes.Buffer
}

func embed(t *testing.T, script string, config Config) *embedding {
	t.Helper()
	e := &embedding{t: t}
	if config.DeadLetters = &e.letters; config.Results == nil {
		config.Results = func(row Row) error {
			e.rows = append(e.rows, row)
			return nil
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	job, err := Start(ctx, script, config)
	e.Job, e.cancel = job, cancel
	if err != nil {
		cancel()
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.stop() })
	return e
}

func (w *world) embed(script string, config Config) *embedding {
	p := &process{world: w}
	config.Brokers, config.test.dial, config.test.disk = w.cluster.ListenAddrs(), p.dial, p.openDisk
	return embed(w.t, script, config)
}

func (e *embedding) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e *embedding) stop() error {
	e.cancel()
	_, err := e.Wait()
	return err
}

func (e *embedding) send(stream string, rows ...any) {
	e.t.Helper()
	for _, row := range rows {
		e.check(e.Send(e.t.Context(), stream, row))
	}
}

// expect flushes, and compares the rows since the last time.
func (e *embedding) expect(want ...string) {
	e.t.Helper()
	e.check(e.Flush(e.t.Context()))
	if got := rowTexts(e.rows); !slices.Equal(got, want) {
		e.t.Fatalf("got %q, want %q\n%s", got, want, &e.letters)
	}
	e.rows = nil
}

func rowTexts(rows []Row) (texts []string) {
	for _, row := range rows {
		var values []string
		for _, name := range row.Columns {
			values = append(values, fmt.Sprint(row.Values[name]))
		}
		if row.Deleted {
			values = append(values, "deleted")
		}
		texts = append(texts, strings.Join(values, " "))
	}
	return texts
}

func mustSay(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v and %q", err, kind, text)
	}
}

const declareFed = "CREATE STREAM fed (k STRING, v BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', time_unit = 's', lateness = '0s', idle = 'off');\n"

var onlyFed = []string{"fed"}

func fed(k string, v, seconds int) object { return object{"k": k, "v": v, "ts": seconds} }

func TestValuesComeBackAsTheyWereSent(t *testing.T) {
	columns := []string{
		"b BOOLEAN", "i BIGINT", "f DOUBLE", "n NUMBER", "d DECIMAL(38,2)", "s STRING", "t TIMESTAMP", "v INTERVAL", "j JSON",
		"a ARRAY<TIMESTAMP>", "m MAP<STRING, DECIMAL(5,1)>", `r STRUCT<x DOUBLE, "y z" ARRAY<INTERVAL>>`,
	}
	moment := time.Date(2025, 3, 10, 9, 15, 0, 123e6, time.UTC)
	full := object{
		"b": true, "i": int64(math.MinInt64), "f": math.Inf(-1), "n": int64(1<<62 + 1), "d": json.Number("123456789012345678901234567890.10"),
		"s": "é\x00\"", "t": moment, "v": -26*time.Hour - time.Millisecond, "j": json.RawMessage(`{"a":[1.50,null]}`),
		"a": []any{moment, nil}, "m": object{"é\n": json.Number("1.5")}, "r": object{"x": 2.0, "y z": []any{time.Second}},
	}
	empty, selected := object{}, ""
	var functions []Function
	for name := range full {
		empty[name] = nil
		selected += fmt.Sprintf(", same_%s(%[1]s) AS %[1]s", name)
	}
	for _, column := range columns {
		name, sqlType, _ := strings.Cut(column, " ")
		functions = append(functions, Scalar{Signature: fmt.Sprintf("same_%s(x %s) %[2]s", name, sqlType), TakesNull: true, Call: func(args []any) (any, error) { return args[0], nil }})
	}
	synctest.Test(t, func(t *testing.T) {
		e := embed(t, "CREATE STREAM fed ("+strings.Join(columns, ", ")+"); SELECT * FROM fed; SELECT "+selected[1:]+" FROM fed", Config{Feeds: onlyFed, Functions: functions})
		for _, want := range []object{full, empty} {
			e.send("FED", want)
			if e.check(e.Flush(t.Context())); len(e.rows) != 2 || !reflect.DeepEqual(e.rows[0].Values, want) || !reflect.DeepEqual(e.rows[1].Values, want) {
				t.Errorf("got %v, want twice %v\n%s", e.rows, want, &e.letters)
			}
			e.rows = nil
		}
	})
}

func TestFlushReachesTheEndOfAChain(t *testing.T) {
	const script = declareFed + `
		INSERT INTO seconds SELECT k, SUM(v) AS v FROM fed OVER (WINDOW 1 SECOND) GROUP BY k;
		INSERT INTO minutes SELECT k, SUM(v) AS v FROM seconds OVER (WINDOW 1 MINUTE) GROUP BY k;
		SELECT * FROM minutes`
	follow := func(t *testing.T, e *embedding) {
		for minute := range 5 {
			e.send("fed", fed("a", minute, 60*minute+1), fed("a", 10, 60*minute+59))
			e.expect()
			e.send("fed", fed("a", 0, 60*minute+60))
			e.expect(fmt.Sprint("a ", minute+10))
		}
		if s := e.Status(); s[0].Records.Read != 15 || s[2].Query != "select" || s[2].Records.Rows != 5 {
			t.Errorf("%+v", s)
		}
		e.check(e.End("fed"))
		e.expect("a 0")
		_, err := e.Wait()
		e.check(err)
		mustSay(t, e.Send(t.Context(), "fed", fed("a", 0, 0)), nil, "after its End")
		_, err = e.Inspect(t.Context(), "seconds", InspectOptions{})
		mustSay(t, err, ErrStopped, "query seconds is no longer running")
	}
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		if follow(t, embed(t, script, Config{Feeds: onlyFed})); time.Since(started) > 0 {
			t.Errorf("it waited %v for the clock", time.Since(started))
		}
	})
	inWorld(t, func(t *testing.T, w *world) { follow(t, w.embed(script, Config{Feeds: onlyFed})) })
}

func TestFlushedRowsSurviveAKill(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = declareFed + "SET max_delay = '1 hour'; INSERT INTO out SELECT k, SUM(v) AS v FROM fed GROUP BY k"
		p := &process{world: w, cancel: func() {}}
		e := embed(t, script, Config{Feeds: onlyFed, Brokers: w.cluster.ListenAddrs(), test: testHooks{dial: p.dial, disk: p.openDisk}})
		e.send("fed", fed("a", 1, 0), fed("a", 2, 0))
		e.expect()
		sameRows(t, "committed", w.values("out"), []string{`{"k":"a","v":3}`})
		p.kill()
		e.send("fed", fed("a", 100, 0))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if e.Flush(ctx) == nil || e.stop() == nil {
			t.Fatal("a row was lost without an error")
		}
		e = w.embed(script, Config{Feeds: onlyFed, StateDir: "another"})
		e.send("fed", fed("a", 4, 0))
		e.expect()
		sameRows(t, "committed", w.values("out"), []string{`{"k":"a","v":3}`, `{"k":"a","v":7}`})
	})
}

func TestSentRowsSeeATableAsItWasSentBeforeThem(t *testing.T) {
	const table = "CREATE TABLE rates (k STRING PRIMARY KEY, rate BIGINT);"
	const join = "SELECT v, rate FROM fed LEFT JOIN rates USING (k)"
	synctest.Test(t, func(t *testing.T) {
		e := embed(t, declareFed+table+join, Config{Feeds: []string{"fed", "rates"}})
		e.send("fed", fed("a", -1, 0))
		want := []string{"-1 <nil>"}
		for i := range 50 {
			e.send("rates", object{"k": "a", "rate": i})
			e.send("fed", fed("a", i, 0))
			want = append(want, fmt.Sprint(i, i))
		}
		e.expect(want...)

		e = embed(t, declareFed+table+join, Config{Feeds: []string{"rates"}, Inputs: map[string]string{"fed": writeFile(t, "fed.jsonl", `{"k":"a","v":1,"ts":0}`)}})
		e.send("rates", object{"k": "b", "rate": 1})
		time.Sleep(time.Second)
		if s := e.Status()[0]; !strings.Contains(s.WaitingFor, "first Flush") {
			t.Errorf("%+v", s)
		}
		e.send("rates", object{"k": "a", "rate": 2})
		e.check(e.Flush(t.Context()))
		_, err := e.Wait()
		e.check(err)
		e.expect("1 2")
	})
}

func TestSendWaitsForASlowReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, received := make(chan struct{}), 0
		e := embed(t, declareFed+"SELECT v FROM fed", Config{Feeds: onlyFed, Results: func(row Row) error {
			if <-release; row.Values["v"] != int64(received) {
				t.Errorf("row %d is %v", received, row.Values)
			}
			received++
			return nil
		}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		sent := 0
		for ; sent < 50_000 && e.Send(ctx, "fed", fed("a", sent, 0)) == nil; sent++ {
		}
		mustSay(t, e.Flush(ctx), context.DeadlineExceeded, "")
		close(release)
		if e.check(e.Flush(t.Context())); sent > 20_000 || received != sent {
			t.Errorf("%d rows were taken, and %d received", sent, received)
		}
	})
}

func TestManyGoroutinesSendAndFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var totals sync.Map
		e := embed(t, declareFed+"SELECT k, COUNT(*) AS n FROM fed GROUP BY k", Config{Feeds: onlyFed, Results: func(row Row) error {
			totals.Store(row.Values["k"], row.Values["n"])
			return nil
		}})
		var senders sync.WaitGroup
		for _, key := range strings.Fields("a b c d") {
			senders.Go(func() {
				for n := int64(1); n <= 1000; n++ {
					err := e.Send(t.Context(), "fed", fed(key, 0, 0))
					if n%100 == 0 {
						err = errors.Join(err, e.Flush(t.Context()))
					}
					if got, _ := totals.Load(key); err != nil || n%100 == 0 && got != n {
						t.Errorf("%s has %v of %d: %v", key, got, n, err)
					}
				}
			})
		}
		senders.Wait()
	})
}

func TestAJobSaysWhyItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := errors.New("the disk is full")
		e := embed(t, declareFed+"SELECT v FROM fed", Config{Feeds: onlyFed, Results: func(Row) error { return full }})
		e.send("fed", fed("a", 1, 0))
		for _, err := range []error{e.Flush(t.Context()), e.Send(t.Context(), "fed", fed("a", 1, 0))} {
			mustSay(t, err, ErrStopped, "no longer running")
			mustSay(t, err, full, "")
		}
		mustSay(t, e.stop(), full, "query select")

		e = embed(t, declareFed+"INSERT INTO next SELECT v FROM fed; SELECT v FROM next LIMIT 1", Config{Feeds: onlyFed})
		e.send("fed", fed("a", 1, 0), fed("a", 2, 0))
		e.expect("1")
		e.check(e.stop())
		mustSay(t, e.Send(t.Context(), "fed", fed("a", 1, 0)), ErrStopped, "read fed")

		release := make(chan struct{})
		e = embed(t, declareFed+"SELECT v FROM fed", Config{Feeds: onlyFed, Results: func(Row) error { <-release; return nil }})
		e.send("fed", fed("a", 1, 0))
		synctest.Wait()
		e.send("fed", fed("a", 2, 0), fed("a", 3, 0))
		e.cancel()
		close(release)
		mustSay(t, e.stop(), nil, "the last 2 rows sent to fed")
	})
}

func TestMistakesInUsingAJob(t *testing.T) {
	file := writeFile(t, "fed.jsonl", `{"ts":0}`)
	for _, test := range []struct {
		script string
		config Config
		want   string
	}{
		{declareFed + "SELECT v FROM fed", Config{}, "Feeds or Inputs"},
		{declareFed + "SELECT v FROM fed", Config{Feeds: []string{"fed", "other"}}, `reads a stream or a table "other"`},
		{declareFed + "SELECT v FROM fed", Config{Feeds: onlyFed, Inputs: map[string]string{"fed": file}}, "comes from files"},
		{declareFed + "INSERT INTO out SELECT v FROM fed; SELECT * FROM out", Config{Feeds: []string{"fed", "out"}}, "written by query out"},
		{"SELECT v FROM fed", Config{Feeds: onlyFed}, "declare them"},
	} {
		_, err := Start(t.Context(), test.script, test.config)
		mustSay(t, err, ErrInvalid, test.want)
	}
	_, err := Run(t.Context(), declareFed+"SELECT v FROM fed", Config{Feeds: onlyFed})
	mustSay(t, err, ErrInvalid, "call Start")

	e := embed(t, declareFed+"SELECT v FROM fed", Config{Feeds: onlyFed})
	mustSay(t, e.Send(t.Context(), "fad", object{}), ErrInvalid, `"fad" is not one of`)
	mustSay(t, e.End("fad"), ErrInvalid, `"fad" is not one of`)
	for want, row := range map[string]any{
		"not a struct": []object{{}}, "gives null": nil, "is empty": []byte{}, "chan int": object{"k": make(chan int)},
		"limit of 16 MB": make([]byte, 17<<20), "no exported fields": struct{ v int }{1},
	} {
		mustSay(t, e.Send(t.Context(), "fed", row), nil, want)
	}
	_, err = e.Inspect(t.Context(), "selec", InspectOptions{})
	mustSay(t, err, ErrInvalid, "it has select")
	_, err = e.Inspect(t.Context(), "select", InspectOptions{Limit: -1})
	mustSay(t, err, ErrInvalid, "the limit")
	e.send("fed", []byte(`{"v":`), object{"v": 1.5, "ts": 0}, json.RawMessage(`{"v":7,"ts":0}`))
	if e.expect("7"); e.Status()[0].Records.Malformed != 2 || !strings.Contains(e.letters.String(), `"line":2`) {
		t.Errorf("%+v\n%s", e.Status(), &e.letters)
	}
}

func TestADeletedRowHasItsKeys(t *testing.T) {
	e := embed(t, declareFed+"SELECT k, SUM(v) AS v FROM fed GROUP BY k HAVING SUM(v) > 0", Config{Feeds: onlyFed})
	e.send("fed", fed("a", 1, 0))
	e.expect("a 1")
	e.send("fed", fed("a", -1, 0))
	e.expect("a <nil> deleted")
}

func TestInspectingAJobAndThenItsDirectory(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		config := Config{Feeds: onlyFed, Functions: members, StateDir: t.TempDir(), Brokers: w.cluster.ListenAddrs(), test: testHooks{dial: w.network.DialContext}}
		e := embed(t, declareFed+"INSERT INTO out SELECT k, listed(v) AS vs, 1.5::DECIMAL(3,2) AS d FROM fed OVER (WINDOW 2 MINUTES, SLIDE 1 MINUTE) GROUP BY k HAVING COUNT(*) > 1", config)
		e.send("fed", fed("a", 1, 10), fed("b", 2, 20), fed("a", 3, 70))
		e.expect()
		options := InspectOptions{Keys: []string{"k=a"}}
		live, err := e.Inspect(t.Context(), "out", options)
		e.check(errors.Join(err, e.stop()))
		stored, err := Inspect(t.Context(), "out", config, options)
		e.check(err)
		for _, in := range []Inspection{live, stored} {
			const day, zone = "1970-01-01 00:0", ":00 +0000 UTC "
			if !slices.Equal(rowTexts(in.Rows), []string{day + "0" + zone + day + "2" + zone + "a [1 3] 1.50", day + "1" + zone + day + "3" + zone + "a [3] 1.50"}) || !slices.Equal(in.HeldBack, []int{1}) ||
				in.Watermark.Unix() != 70 || in.Rows[1].Time.UnixMilli() != 179999 {
				t.Errorf("%+v", in)
			}
		}
		_, err = Inspect(t.Context(), "out", Config{StateDir: config.StateDir}, options)
		mustSay(t, err, nil, "no function LISTED")
	})
}

func BenchmarkSend(b *testing.B) {
	type sale struct {
		K  string
		V  int
		TS time.Time
	}
	for _, aggregate := range []string{"SUM(v)", "SUM(twice(v))", "total(v)"} {
		b.Run(aggregate, func(b *testing.B) {
			job, err := Start(b.Context(), declareFed+"SELECT k, "+aggregate+" FROM fed OVER (WINDOW 1 MINUTE, SLIDE 10 SECONDS) GROUP BY k", Config{Feeds: onlyFed, Functions: []Function{twice, summed}})
			for i := 0; err == nil && i < b.N; i++ {
				err = job.Send(b.Context(), "fed", sale{"abcdefghij"[i%10:], i, time.UnixMilli(int64(i))})
			}
			if err != nil || job.End("fed") != nil {
				b.Fatal(err)
			}
			if statuses, err := job.Wait(); err != nil || statuses[0].Records.Used != int64(b.N) {
				b.Fatal(statuses, err)
			}
		})
	}
}

func TestFlushPutsAFoldersFilesInPlace(t *testing.T) {
	follow := func(t *testing.T, start func(script string, config Config) *embedding) {
		dir := t.TempDir()
		e := start(declareFed+"CREATE STREAM kept (v BIGINT) WITH (folder = '"+dir+"', format = 'json'); INSERT INTO kept SELECT v FROM fed", Config{Feeds: onlyFed})
		e.send("fed", fed("a", 1, 0))
		e.expect()
		if files, _ := filepath.Glob(filepath.Join(dir, "*", "*.json*")); len(files) != 1 {
			t.Errorf("the folder has %q", files)
		}
		e.check(e.stop())
	}
	follow(t, func(script string, config Config) *embedding { return embed(t, script, config) })
	inWorld(t, func(t *testing.T, w *world) { follow(t, w.embed) })
}

func TestEveryKindOfStateCanBeInspected(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT listed(v) AS x FROM fed GROUP BY k":                                 "[1 2]",
		"SELECT inverted(v) AS x FROM fed OVER (SESSION 1 MINUTE) GROUP BY k":       "[1 2]",
		"SELECT listed(v) AS x FROM fed OVER (WINDOW 5 ROWS) GROUP BY k":            "[1]",
		"SELECT v AS x, listed(v) OVER (PARTITION BY k ORDER BY ts) FROM fed":       "2",
		"SELECT v AS x, NULL FROM fed OVER (WINDOW 1 HOUR) ORDER BY v DESC LIMIT 1": "2",
	} {
		e := embed(t, declareFed+query, Config{Feeds: onlyFed, Functions: members})
		e.send("fed", fed("a", 1, 10), fed("a", 2, 20))
		e.check(e.Flush(t.Context()))
		if in, err := e.Inspect(t.Context(), "select", InspectOptions{}); err != nil || len(in.Rows) != 1 || fmt.Sprint(in.Rows[0].Values["x"]) != want {
			t.Errorf("%s: %+v, %v", query, in, err)
		}
	}
}
