package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
)

const servedChain = countSeconds + sumMinutes

// served is a server in the world.
type served struct {
	whole
	*process
}

func (w *world) serve(stateDir string, prepare ...func(*process)) *served {
	w.t.Helper()
	p := &process{world: w, cancel: func() {}}
	for _, f := range prepare {
		f(p)
	}
	p.hooks.dial, p.hooks.disk = p.dial, p.openDisk
	listener, err := w.network.Listen("tcp", fmt.Sprint("127.0.0.1:", 7000+w.servers.Add(1)))
	w.check(err)
	p.hooks.dialPeer = w.network.DialContext
	s, err := newServer(w.t.Context(), entry.ServerConfig{
		Brokers: w.cluster.ListenAddrs(), StateDir: stateDir, Memory: p.memory, Advertise: listener.Addr().String(), Token: "secret", Standby: p.standby,
		SchemaRegistry: p.registry, FilesDir: p.schemaDir,
	}, p.hooks)
	w.check(err)
	web := &http.Server{Handler: http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if p.killed() {
			panic(http.ErrAbortHandler)
		}
		p.awaitThaw()
		s.ServeHTTP(out, r)
	})}
	go func() { _ = web.Serve(listener) }()
	w.t.Cleanup(func() {
		p.thaw()
		w.check(errors.Join(s.Close(), web.Close()))
	})
	return &served{whole{backend{s}}, p}
}

func summary(o api.Outcome) string {
	var parts []string
	for _, c := range o.Changes {
		parts = append(parts, c.Action+" "+c.Name)
	}
	return strings.Join(parts, ", ")
}

func (s *served) submits(script api.Script, want string) api.Outcome {
	s.world.t.Helper()
	outcome, err := s.Submit(context.Background(), script)
	if s.world.check(err); want != "" && summary(outcome) != want {
		s.world.t.Fatalf("the outcome is %q, want %q", summary(outcome), want)
	}
	return outcome
}

func (s *served) does(c api.Control, want string) {
	s.world.t.Helper()
	outcome, err := s.Control(context.Background(), c)
	if s.world.check(err); summary(outcome) != want {
		s.world.t.Fatalf("the outcome is %q, want %q", summary(outcome), want)
	}
}

func verb(v api.Verb, queries ...string) api.Control { return api.Control{Verb: v, Queries: queries} }

func (w *world) refused(err error, code api.Code, phrases ...string) {
	w.t.Helper()
	var refusal *api.Error
	if !errors.As(err, &refusal) || refusal.Code != code {
		w.t.Fatalf("got %v, want a refusal as %s", err, code)
	}
	w.contains(refusal.Message, phrases...)
}

// refuses also checks that the catalog is left as it was.
func (s *served) refuses(script api.Script, code api.Code, phrases ...string) {
	s.world.t.Helper()
	before := len(s.world.read("weir.catalog"))
	_, err := s.Submit(context.Background(), script)
	if s.world.refused(err, code, phrases...); len(s.world.read("weir.catalog")) != before {
		s.world.t.Fatal("a refused script changed the catalog")
	}
}

func (s *served) is(name string, state api.State, phrases ...string) api.Query {
	s.world.t.Helper()
	q, err := s.Query(context.Background(), name)
	if s.world.check(err); q.State != state {
		s.world.t.Fatalf("query %s is %s, want %s: %s", name, q.State, state, q.WaitingFor)
	}
	s.world.contains(q.WaitingFor, phrases...)
	return q
}

func (s *served) open(name string, options api.InspectOptions) (rows []string) {
	s.world.t.Helper()
	in, err := s.Inspect(context.Background(), name, options)
	s.world.check(err)
	for _, row := range in.Rows {
		rows = append(rows, string(row))
	}
	return rows
}

func (w *world) topics() string {
	names, err := w.client.TopicNames(w.t.Context())
	w.check(err)
	return strings.Join(names, " ")
}

func TestSubmittedChainSurvivesAKillAndALostDisk(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("first")
		s.submits(api.Script{SQL: servedChain, DryRun: true}, "created input, created out, created minutes")
		if got := w.topics(); got != "input weir.catalog" || len(s.Queries()) > 0 {
			t.Fatalf("a dry run left %s", got)
		}
		s.submits(api.Script{SQL: servedChain}, "created input, created out, created minutes")
		s.is("minutes", api.Running, "first record of out; upstream, query out has written no row: it waits for the first record of input.")
		w.send("input", 0, 0, 1, 1000, 2000)
		w.after(3*time.Second, "out", 2, 1)
		before := s.open("minutes", api.InspectOptions{})
		sameRows(t, "open", before, []string{`{"window_start":"1998-07-09T16:00:00.000Z","window_end":"1998-07-09T16:01:00.000Z","n":3}`})

		s.kill()
		s = w.serve("second")
		s.submits(api.Script{SQL: "-- again\n" + servedChain}, "unchanged input, unchanged out, unchanged minutes")
		sameRows(t, "open", s.open("minutes", api.InspectOptions{}), before)
		if n := s.is("out", api.Running, "The window ending 1998-07-09T16:00:03.000Z waits for partition 0 of input").Records; n.Read != 4 || n.Rows != 2 {
			t.Errorf("the counts are %+v", n)
		}
		w.send("input", 0, 60000)
		w.after(time.Second, "minutes", 4)
	})
}

func TestAScriptWithOneMistakeChangesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: servedChain + "CREATE QUERY copy AS INSERT INTO copied SELECT n FROM minutes"}, "")
		const fine = "INSERT INTO fine SELECT n FROM out;\n"
		s.refuses(api.Script{SQL: fine + "INSERT INTO x SELECT m FROM out"}, api.Invalid, "2:22", `no column "m"`)
		s.refuses(api.Script{SQL: fine + "SELECT n FROM out"}, api.Invalid, "2:1", "cannot be submitted")
		s.refuses(api.Script{SQL: fine + "CREATE QUERY back AS INSERT INTO out SELECT n FROM copied"}, api.Invalid, "2:", "out -> minutes -> copied -> out")
		s.refuses(api.Script{SQL: fine + "CREATE QUERY total AS INSERT INTO out SELECT COUNT(*) AS n FROM input"}, api.Invalid, "query minutes aggregates")
		s.refuses(api.Script{SQL: fine + "CREATE QUERY copy AS INSERT INTO copied SELECT n + 1 AS n FROM minutes"}, api.Conflict, "OR REPLACE")
		s.refuses(api.Script{SQL: fine + `INSERT INTO "weir.catalog" SELECT n FROM out`}, api.Invalid, "internal")
		s.refuses(api.Script{SQL: fine + "DROP STREAM input"}, api.Conflict, "used by query out")
		s.refuses(api.Script{SQL: fine + "DROP QUERY minuets"}, api.NotFound, "Did you mean minutes?")
		s.refuses(api.Script{SQL: "-- nothing"}, api.Invalid, "no statement")
		answers := s.submits(api.Script{SQL: "SHOW QUERIES; SHOW TOPICS"}, "").Answers
		w.contains(fmt.Sprintf("%s", answers[0].Rows), `{"name":"minutes","state":"running","reads":"out","writes":"minutes"}`)
		if got := fmt.Sprintf("%s", answers[1].Rows); got != `[{"name":"copied"} {"name":"input"} {"name":"minutes"} {"name":"out"}]` {
			t.Errorf("the topics are %s", got)
		}
	})
}

func TestReplacingKeepsStateOnlyIfTheMeaningIsTheSame(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: servedChain}, "")
		w.send("input", 0, 0, 1, 1000)
		w.after(3*time.Second, "out", 2)
		s.submits(api.Script{SQL: "CREATE OR REPLACE QUERY out AS INSERT INTO out SELECT 10 * COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND)"}, "replaced out")
		w.send("input", 0, 2000)
		w.after(time.Second, "out", 2, 10)

		const longer = "INSERT INTO out SELECT COUNT(*) AS n FROM input OVER (WINDOW 2 SECONDS);"
		s.refuses(api.Script{SQL: longer}, api.Conflict, "window: was 1 second; is now 2 seconds", "--reset")
		s.refuses(api.Script{SQL: longer, Reset: true}, api.Conflict, "would repeat in query minutes")
		s.submits(api.Script{SQL: longer + sumMinutes, Reset: true}, "replaced out, reset minutes")
		s.submits(api.Script{SQL: longer + sumMinutes, Reset: true}, "unchanged out, unchanged minutes")
		w.send("input", 0, 60000)
		w.after(time.Second, "out", 2, 10, 3, 1)
		w.after(0, "minutes", 4) // of the new rows alone
	})
}

func TestAResetHappensOnceWhereverItIsInterrupted(t *testing.T) {
	for requests := int64(1); requests < 160; requests += 9 {
		t.Run(fmt.Sprint(requests), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				var left atomic.Int64
				w.create("input", 1)
				s := w.serve("dir", func(p *process) {
					p.onRequest = func(p *process, _ string, key kmsg.Key) fate {
						if key != kmsg.ApiVersions && left.Add(-1) == 0 {
							p.kill()
						}
						return delivered
					}
				})
				s.submits(api.Script{SQL: "SET shards = 1;" + servedChain}, "")
				w.send("input", 0, 0, 1, 1000)
				w.after(3*time.Second, "out", 2)
				left.Store(requests)
				ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
				defer cancel()
				_, _ = s.Control(ctx, api.Control{Verb: api.Reset, Queries: []string{"out"}, Downstream: true})
				s.kill()
				w.check(w.serve("dir").Close())
				w.serve("dir")
				w.send("input", 0, 60000)
				w.after(5*time.Second, "minutes", 3)
				if wasReset := len(w.read("weir.catalog")) > 3; wasReset {
					w.after(0, "out", 2, 2, 1)
				} else {
					w.after(0, "out", 2, 1)
				}
			})
		})
	}
}

func TestPausedQueryStaysPausedAndCanBeInspected(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("first")
		s.submits(api.Script{SQL: servedChain}, "")
		w.send("input", 0, 0, 1000, 1001)
		w.after(time.Second, "out", 1)
		s.does(verb(api.Pause, "OUT"), "paused out")
		s.does(verb(api.Pause, "out"), "unchanged out")
		w.send("input", 0, 2000)
		w.check(s.Close())

		s = w.serve("second")
		w.after(time.Minute, "out", 1)
		if q := s.is("out", api.Paused, "weir resume out"); q.Records.Read != 3 || q.Lag != 1 || q.StateSize.Partials != 1 {
			t.Errorf("its status is %+v", q)
		}
		s.is("minutes", api.Running, "upstream, query out is paused")
		w.contains(strings.Join(s.open("out", api.InspectOptions{}), ""), `"n":2`)
		s.does(verb(api.Resume, "out"), "resumed out")
		w.after(time.Second, "out", 1, 2)
	})
}

func TestDropRemovesOnlyWhatIsInternal(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: servedChain}, "")
		w.send("input", 0, 0, 1000)
		w.after(time.Second, "out", 1)
		_, err := s.Control(t.Context(), verb(api.Drop, "out"))
		w.refused(err, api.Conflict, "read by query minutes", "--force")
		_, err = s.Control(t.Context(), verb(api.Reset, "out"))
		w.refused(err, api.Conflict, "repeat in query minutes", "--downstream")

		s.does(api.Control{Verb: api.Drop, Queries: []string{"out"}, Force: true}, "dropped out")
		w.after(2*time.Minute, "minutes", 1) // no longer held back
		s.submits(api.Script{SQL: "DROP QUERY minutes; DROP STREAM input"}, "dropped minutes, dropped input")
		if got := w.topics(); got != "input minutes out weir.catalog" || len(s.Queries())+len(s.Streams()) > 0 {
			t.Errorf("left: %s, %v, %v", got, s.Queries(), s.Streams())
		}
		w.contains(strings.Join(s.submits(api.Script{SQL: countSeconds}, "created input, created out").Warnings, ""), "topic out already holds records")
	})
}

func TestRunDropsItsOwnQueries(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.check(w.start(servedChain, Config{Until: UntilCaughtUp}).wait())
		w.contains(fmt.Sprint(w.start("DROP QUERY out", Config{}).wait()), "is read by minutes")
		w.contains(fmt.Sprint(w.start(declareInput+"CREATE QUERY out AS INSERT INTO elsewhere SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND)", Config{}).wait()),
			"target: was out; is now elsewhere")
		shown := w.start("SHOW QUERIES", Config{})
		w.check(shown.wait())
		sameRows(t, "shown", shown.printed(), []string{`{"name":"minutes"}`, `{"name":"out"}`})
		w.check(w.start("DROP QUERY out; DROP QUERY minutes; DROP QUERY IF EXISTS other", Config{}).wait())
		if got := w.topics(); got != "input minutes out" {
			t.Errorf("left: %s", got)
		}
	})
}

func TestOneQuerysFailureLeavesTheOthersRunning(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		strict := "INSERT INTO strict SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND);"
		s.submits(api.Script{SQL: countSeconds + "SET on_error = 'fail';" + strict}, "")
		w.produce("input", 0, []byte("not JSON"))
		time.Sleep(time.Second)
		if q := s.is("out", api.Running, "it has used none so far: 1 malformed"); len(q.DeadLetters) != 1 {
			t.Errorf("the dead letters are %s", q.DeadLetters)
		}
		w.send("input", 0, 0, 1000)
		w.after(time.Second, "out", 1)
		s.is("strict", api.Failed, "offset 0 of partition 0", "on_error")
		s.does(verb(api.Resume, "strict"), "resumed strict")
		time.Sleep(time.Second)
		s.is("strict", api.Failed)
		s.submits(api.Script{SQL: strict}, "replaced strict")
		w.after(time.Second, "strict", 1)
	})
}

func TestStatusSaysWhyThereIsNoOutput(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("inputs", 1)
		var down atomic.Bool
		s := w.serve("dir", func(p *process) {
			p.onRequest = func(*process, string, kmsg.Key) fate {
				if down.Load() {
					return dropped
				}
				return delivered
			}
		})
		outcome := s.submits(api.Script{SQL: servedChain + `
			INSERT INTO none SELECT ts FROM input WHERE ts < '1990-01-01';
			INSERT INTO few SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND) HAVING n > 5`}, "")
		w.contains(strings.Join(outcome.Warnings, "\n"), "query out is starting. It waits for topic input, which does not exist; did you mean inputs?")
		s.is("minutes", api.Starting, "It waits for query out, which writes out, to start.")
		w.create("input", 1)
		time.Sleep(time.Second)
		s.is("out", api.Running, "It waits for the first record of input.")
		w.send("input", 0, 0, 1000)
		time.Sleep(time.Second)
		s.is("none", api.Running, "It has read all of input", "2 filtered out by WHERE")
		s.is("few", api.Running, "no group has passed COUNT(*) > 5")
		down.Store(true)
		time.Sleep(30 * time.Second)
		if s.is("out", api.Running, "It waits for the brokers"); s.Ready() == nil {
			t.Error("it is ready with no broker")
		}
		down.Store(false)
		w.after(2*time.Minute, "out", 1, 1)
		w.check(s.Ready())
	})
}

func TestOfTwoRacingSubmitsOneWins(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		var won atomic.Int64
		var racers sync.WaitGroup
		for i, s := range []*served{w.serve("a"), w.serve("b")} {
			racers.Go(func() {
				script := fmt.Sprintf("%sCREATE QUERY q AS INSERT INTO out SELECT %d AS n FROM input", declareInput, i)
				if _, err := s.Submit(context.Background(), api.Script{SQL: script}); err == nil {
					won.Add(1)
				}
			})
		}
		if racers.Wait(); won.Load() != 1 || len(w.read("weir.catalog")) != 2 {
			t.Errorf("%d won, and the catalog has %d records", won.Load(), len(w.read("weir.catalog")))
		}
	})
}

func TestAQuietQueryMakesFewRequestsAndStillWakesAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		var requests, beats atomic.Int64
		s := w.serve("dir", func(p *process) {
			p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
				if key == kmsg.Heartbeat {
					beats.Add(1)
				} else {
					requests.Add(1)
				}
				return delivered
			}
		})
		s.submits(api.Script{SQL: declareInput + "INSERT INTO out SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 HOUR)"}, "")
		w.send("input", 0, 0)
		time.Sleep(time.Minute)
		requests.Store(0)
		beats.Store(0)
		if time.Sleep(10 * time.Minute); requests.Load() > 600 || beats.Load() > 230 {
			t.Errorf("%d requests and %d heartbeats in 10 minutes", requests.Load(), beats.Load())
		}
		w.send("input", 0, 3600000)
		w.after(100*time.Millisecond, "out", 1)
	})
}

func TestPostedEventsKeepTheirOrderAndKeys(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.serve("dir")
		s.submits(api.Script{SQL: "CREATE STREAM plain (k STRING) WITH (partitions = 3); CREATE STREAM keyed (k STRING) WITH (partitions = 3, key = 'k')"}, "")
		events := [][]byte{[]byte(`{"k":"a\n"}`), []byte(`{"K":7}`), []byte(`{"k":null}`)}
		for _, name := range []string{"plain", "keyed", "plain"} {
			_, err := s.Post(t.Context(), name, "", events)
			w.check(err)
		}
		if got := w.values("plain"); !slices.Equal(got, slices.Repeat([]string{`{"k":"a\n"}`, `{"K":7}`, `{"k":null}`}, 2)) {
			t.Errorf("got %q", got)
		}
		_, err := s.Post(t.Context(), "keyed", "", append(events, []byte(`{}`)))
		w.refused(err, api.Invalid, "event 4", "none was written")
		var keys []string
		for _, r := range w.read("keyed") {
			keys = append(keys, string(r.Key))
		}
		if slices.Sort(keys); !slices.Equal(keys, []string{"7", "a\n", `{"k":null}`}) {
			t.Errorf("the keys are %q", keys)
		}
		_, err = s.Post(t.Context(), "plane", "", events)
		w.refused(err, api.NotFound, "Did you mean plain?")
		_, err = s.Post(t.Context(), "weir.catalog", "", events)
		w.refused(err, api.Forbidden)
	})
}
