package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
)

// listener keeps the events of a stream as text, and last the error that ended it.
type listener struct {
	world *world
	mu    sync.Mutex
	text  string
}

func (s *served) listen(stream func(context.Context, func(api.Event) error) error) *listener {
	l := &listener{world: s.world}
	add := func(format string, args ...any) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.text += fmt.Sprintf(format, args...)
	}
	go func() {
		err := stream(s.world.t.Context(), func(e api.Event) error {
			add("%s %s\n", e.Kind, e.Data)
			return nil
		})
		if refusal, ok := err.(*api.Error); ok { //nolint:errorlint // it must not be wrapped
			add("ended %s: %v\n", refusal.Code, err)
		}
	}()
	return l
}

func (s *served) follows(name string) *listener {
	return s.listen(func(ctx context.Context, emit func(api.Event) error) error { return s.Results(ctx, name, 0, emit) })
}

func (s *served) selects(script string) *listener {
	return s.listen(func(ctx context.Context, emit func(api.Event) error) error {
		return s.Select(ctx, api.Selection{SQL: script}, emit)
	})
}

// hears checks what has come since it was last called.
func (l *listener) hears(phrases ...string) {
	l.world.t.Helper()
	time.Sleep(10 * time.Second)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.world.contains(l.text, phrases...)
	l.text = ""
}

func cutOff(down *atomic.Bool) func(*process) {
	return func(p *process) {
		p.onRequest = func(*process, string, kmsg.Key) fate {
			if down.Load() {
				return dropped
			}
			return delivered
		}
	}
}

func TestListenersHearOfAnOutage(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		var down atomic.Bool
		s := w.serve("dir", cutOff(&down))
		s.submits(api.Script{SQL: countSeconds}, "")
		follower, selector := s.follows("out"), s.selects("SELECT * FROM out")
		follower.hears("columns")
		down.Store(true)
		time.Sleep(20 * time.Second)
		follower.hears(`notice {"message":"cannot`)
		selector.hears("columns", `notice {"message":"cannot`)
		s.follows("out").hears("ended unavailable: the server cannot look up topic out")
		s.selects("SELECT * FROM other").hears("ended unavailable")
		s.submits(api.Script{SQL: "SHOW STREAMS; SHOW QUERIES"}, "")
		down.Store(false)
		w.send("input", 0, 0, 1000)
		follower.hears("answering again", `row {"n":1}`)
	})
}

func TestFollowersHearWhatBecomesOfTheirQuery(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: countSeconds}, "")
		follower := s.follows("out")
		follower.hears("columns")
		s.does(verb(api.Pause, "out"), "paused out")
		follower.hears("query out is paused")
		s.does(verb(api.Resume, "out"), "resumed out")
		follower.hears("query out is running")
		s.does(verb(api.Reset, "out"), "reset out")
		follower.hears("has been reset")
		const replacement = "INSERT INTO out SELECT 2 * COUNT(*) AS %s FROM input OVER (WINDOW 1 SECOND)"
		s.submits(api.Script{SQL: fmt.Sprintf(replacement, "n")}, "replaced out")
		w.send("input", 0, 0, 1000)
		follower.hears("has been replaced", `row {"n":2}`)
		s.submits(api.Script{SQL: fmt.Sprintf(replacement, "m")}, "replaced out")
		follower.hears("ended conflict", "other columns")
		follower = s.follows("out")
		follower.hears(`"name":"m"`)
		s.does(verb(api.Drop, "out"), "dropped out")
		follower.hears("ended not_found", "has been dropped")
	})
}

// withhold makes the brokers refuse, as if for a moment, to describe a topic.
func (w *world) withhold(topic string) {
	w.cluster.ControlKey(kmsg.Metadata.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		w.cluster.KeepControl()
		request := r.(*kmsg.MetadataRequest)
		if len(request.Topics) != 1 || request.Topics[0].Topic == nil || *request.Topics[0].Topic != topic {
			return nil, nil, false
		}
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		for i := range int32(3) {
			response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: i, Host: "127.0.0.1", Port: 9001 + i})
		}
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: &topic, ErrorCode: kerr.LeaderNotAvailable.Code}}
		return response, nil, true
	})
}

func TestOneSlowTopicHoldsUpOnlyItsOwnRequests(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		w.withhold("slow")
		go func() { _, _ = s.Submit(t.Context(), api.Script{SQL: "INSERT INTO copy SELECT * FROM slow"}) }()
		time.Sleep(5 * time.Second)
		w.check(s.Ready())
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := s.Submit(ctx, api.Script{SQL: countSeconds})
		w.check(err)
	})
}

func TestSubmitsThatRaceInOneServerAllCount(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const racing = 12
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: declareInput}, "")
		var racers sync.WaitGroup
		var won atomic.Int64
		for i := range racing {
			racers.Go(func() {
				if _, err := s.Submit(t.Context(), api.Script{SQL: fmt.Sprintf("CREATE STREAM s%d (n BIGINT)", i)}); err != nil {
					t.Error(err)
				}
				if _, err := s.Submit(t.Context(), api.Script{SQL: fmt.Sprintf("CREATE QUERY q AS INSERT INTO out SELECT %d AS n FROM input", i)}); err == nil {
					won.Add(1)
				}
			})
		}
		if racers.Wait(); won.Load() != 1 || len(s.Streams()) != racing+2 {
			t.Errorf("%d won, and there are %d streams", won.Load(), len(s.Streams()))
		}
	})
}

func TestANewReaderWaitsForAResetThatHasYetToHappen(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: countSeconds}, "")
		w.send("input", 0, 0, 1, 1000)
		w.after(3*time.Second, "out", 2)
		s.does(verb(api.Pause, "out"), "paused out")
		s.does(verb(api.Reset, "out"), "reset out")
		s.submits(api.Script{SQL: sumMinutes}, "created minutes")
		s.is("minutes", api.Starting, "waits for query out")
		s.does(verb(api.Resume, "out"), "resumed out")
		w.send("input", 0, 60000)
		w.after(5*time.Second, "minutes", 3)
	})
}

func TestNoQueryLosesItsInputInSilence(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: servedChain + `CREATE STREAM letters (reason STRING) WITH (topic = 'weir.dead-letter.minutes');
			INSERT INTO reasons SELECT reason FROM letters`}, "")
		_, err := s.Control(t.Context(), verb(api.Drop, "minutes"))
		w.refused(err, api.Conflict, "dead letters", "query reasons")
		_, err = s.Control(t.Context(), verb(api.Drop, "out"))
		w.refused(err, api.Conflict, "--downstream (over HTTP, ?downstream)", "?force")

		renamed := s.submits(api.Script{SQL: "INSERT INTO out SELECT COUNT(*) AS m FROM input OVER (WINDOW 1 SECOND)"}, "replaced out")
		w.contains(strings.Join(renamed.Warnings, ""), "no longer writes n, which will be NULL in query minutes")

		const moved = "CREATE OR REPLACE QUERY out AS INSERT INTO elsewhere SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND)"
		s.refuses(api.Script{SQL: moved, Reset: true}, api.Conflict, "no longer write out, which is read by query minutes")
		s.refuses(api.Script{SQL: "DROP QUERY out;" + moved}, api.Conflict, "no longer write out")
		s.refuses(api.Script{SQL: "INSERT INTO Minutes SELECT ts FROM input"}, api.Conflict, "already a query minutes")
		warnings := s.submits(api.Script{SQL: moved, Reset: true, Force: true}, "replaced out").Warnings
		sameRows(t, "warnings", warnings, []string{"query minutes will get no more rows from query out"})
	})
}

func TestAServerDoesNotWriteToARecreatedCatalog(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s := w.serve("dir")
		s.submits(api.Script{SQL: declareInput}, "")
		w.check(w.client.Delete(t.Context(), "weir.catalog"))
		w.create("weir.catalog", 1)
		s.refuses(api.Script{SQL: "CREATE STREAM other"}, api.Unavailable, "restart the server")
		if time.Sleep(2 * time.Minute); s.Ready() == nil {
			t.Error("it is ready")
		}
	})
}

func TestADropThatFailsSaysWhy(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: countSeconds}, "")
		w.cluster.ControlKey(kmsg.DeleteTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
			response := r.ResponseKind().(*kmsg.DeleteTopicsResponse)
			response.Topics = []kmsg.DeleteTopicsResponseTopic{{Topic: new("any"), ErrorCode: kerr.TopicAuthorizationFailed.Code}}
			return response, nil, true
		})
		outcome, err := s.Control(t.Context(), verb(api.Drop, "out"))
		w.check(err)
		w.contains(strings.Join(outcome.Warnings, ""), "tried again", "lacks the ACL Delete on topic weir.progress.out")
		if time.Sleep(time.Minute); len(s.Queries()) > 0 {
			t.Error("it has not been dropped")
		}
	})
}

func TestAPasswordInABrokersAddressIsNotRepeated(t *testing.T) {
	if err := kafka.CheckBrokers([]string{"me:secret@127.0.0.1:9092"}); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestADropFinishesWhereverItIsInterrupted(t *testing.T) {
	for requests := int64(1); requests < 130; requests += 11 {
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
				drop := api.Control{Verb: api.Drop, Queries: []string{"out"}, Downstream: true}
				_, _ = s.Control(ctx, drop)
				s.kill()
				s = w.serve("dir")
				if time.Sleep(10 * time.Second); len(s.Queries()) > 0 {
					s.is("out", api.Running)
					s.does(drop, "dropped out, dropped minutes")
				}
				if got := w.topics(); got != "input minutes out weir.catalog" || len(s.Queries()) > 0 {
					t.Errorf("left: %s, %v", got, s.Queries())
				}
			})
		})
	}
}

func TestAPanicIsOneLineAndItsStackIsLogged(t *testing.T) {
	var log strings.Builder
	h := &hosted{log: slog.New(slog.NewTextHandler(&log, nil))}
	err := h.contain(func() error { panic("broken\nthe stack of another thread") })
	if !lasting(err) || !strings.Contains(err.Error(), "broken") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
	if !strings.Contains(log.String(), "another thread") || !strings.Contains(log.String(), "server_faults_test.go") {
		t.Errorf("the log has %s", &log)
	}
}

func TestPathOutsideTheFilesDirIsRefusedByName(t *testing.T) {
	outside, dir := writeFile(t, "outside.jsonl", "{}"), t.TempDir()
	root, err := os.OpenRoot(dir)
	if err := errors.Join(err, os.Symlink(outside, filepath.Join(dir, "link"))); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = root.Close() }()
	for _, path := range []string{outside, "../outside.jsonl", "link"} {
		_, opened := confined{root}.Open(path)
		_, measured := confined{root}.Stat(path)
		if want := path + " leads outside the server's --files-dir"; strings.Count(fmt.Sprint(opened, measured), want) != 2 {
			t.Errorf("%s: got %v and %v", path, opened, measured)
		}
	}
}
