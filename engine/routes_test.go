package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/api/apitest"
	"github.com/weir/weir/internal/embedded"
	"github.com/weir/weir/internal/entry"
)

const routesScript = `
CREATE STREAM clicks (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', partitions = 1, idle = 'off');
INSERT INTO totals SELECT word, COUNT(*) AS clicks, SUM(num) AS total FROM clicks GROUP BY word;
INSERT INTO lows SELECT word, MIN(num) AS low FROM clicks OVER (WINDOW 20 SECONDS, SLIDE 10 SECONDS) GROUP BY word;`

// routeTour is a real server whose traffic is held to the OpenAPI file.
type routeTour struct {
	*testing.T
	ctx     context.Context
	client  *api.Client
	checker *apitest.Checker
}

func TestEveryRouteOfARealServer(t *testing.T) {
	tour := startRouteTour(t)
	tour.submit()
	tour.post()
	tour.inspect()
	tour.follow()
	tour.describe()
	tour.refuse()
	tour.control()
	tour.equal("routes that never answered 200", tour.checker.Untried(), []string(nil))
}

func startRouteTour(t *testing.T) routeTour {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := routeTour{T: t, ctx: ctx}
	description, err := os.ReadFile("../internal/api/openapi.yaml")
	r.must(err)
	files := t.TempDir()
	r.must(os.WriteFile(filepath.Join(files, "nums.csv"), []byte("num\n4\n5\n"), 0o600))
	broker, err := embedded.Start("127.0.0.1:0")
	r.must(err)
	t.Cleanup(broker.Close)
	server, err := entry.NewServer(context.WithoutCancel(ctx), entry.ServerConfig{
		Brokers: broker.ListenAddrs(), Cluster: "tour", StateDir: t.TempDir(), FilesDir: files, Token: "secret", Loopback: true, Log: slog.New(slog.DiscardHandler),
	})
	r.must(err)
	r.checker = apitest.NewChecker(t, description, server)
	listener := httptest.NewServer(r.checker)
	t.Cleanup(listener.Close)
	t.Cleanup(func() { r.must(server.Close()) })
	r.client, err = api.NewClient(api.ClientOptions{Server: listener.URL, Token: "secret"})
	r.must(err)
	r.await("readiness", func() (any, error) { return r.client.Ready(ctx), nil }, nil)
	return r
}

func (r routeTour) submit() {
	r.changes("[clicks created lows created totals created]")(r.client.Submit(r.ctx, api.Script{SQL: routesScript, DryRun: true}))
	r.awaitStates("[]")
	r.changes("[clicks created lows created totals created]")(r.client.Submit(r.ctx, api.Script{SQL: routesScript}))
	r.changes("[clicks unchanged lows unchanged totals unchanged]")(r.client.Submit(r.ctx, api.Script{SQL: routesScript}))
	r.awaitStates("[lows running totals running]")
	outcome, err := r.client.Submit(r.ctx, api.Script{SQL: "SHOW QUERIES; DESCRIBE clicks; EXPLAIN SELECT word FROM clicks;"})
	r.must(err)
	r.equal("answers", len(outcome.Answers), 3)
}

func (r routeTour) post() {
	posted, err := r.client.Post(r.ctx, "clicks", "word", [][]byte{
		[]byte(`{"word": "weir", "num": 2, "ts": "2025-03-10T10:00:01Z"}`),
		[]byte(`{"word": "dam", "num": "many", "ts": "2025-03-10T10:00:02Z"}`),
		[]byte(`{"word": "dam", "num": 7, "ts": "2025-03-10T10:00:03Z"}`),
		[]byte(`{"word": "weir", "num": 3, "ts": "2025-03-10T10:00:15Z"}`),
	})
	r.must(err)
	r.equal("the post", posted, api.Posted{Topic: "clicks", Written: 4})
	for _, name := range []string{"totals", "lows"} {
		r.await("the counts of "+name, func() (any, error) {
			q, err := r.client.Query(r.ctx, name)
			return []int64{q.Records.Read, q.Records.Used, q.Records.Malformed, q.Lag, int64(len(q.DeadLetters))}, err
		}, "[4 3 1 0 1]")
	}
	letters, err := r.client.DeadLetters(r.ctx, "totals", 0)
	r.must(err)
	r.equal("dead letters about many", strings.Count(fmt.Sprintf("%s", letters), `\"num\":\"many\"`), 1)
}

func (r routeTour) inspect() {
	r.equal("totals", r.inspected("totals", "total", api.InspectOptions{Keys: []string{"weir"}}), "[5]")
	r.equal("open windows", r.inspected("lows", "low", api.InspectOptions{Keys: []string{"word=weir"}, Panes: true}), "[2 3]")
	r.equal("an unknown key", r.inspected("lows", "low", api.InspectOptions{Keys: []string{"none"}}), "[]")
}

func (r routeTour) inspected(query, column string, options api.InspectOptions) []any {
	inspection, err := r.client.Inspect(r.ctx, query, options)
	r.must(err)
	r.equal("having groups", len(inspection.Groups) > 0, options.Panes)
	var values []any
	for _, text := range inspection.Rows {
		var row map[string]any
		r.must(json.Unmarshal(text, &row))
		values = append(values, row[column])
	}
	return values
}

func (r routeTour) follow() {
	found := errors.New("found")
	r.equal("following totals", r.client.Results(r.ctx, "totals", 10, func(e api.Event) error {
		if string(e.Data) == `{"word":"weir","clicks":2,"total":5}` {
			return found
		}
		return nil
	}), found)
	for want, selection := range map[string]api.Selection{
		`[columns {"num":2} {"num":3} done]`: {SQL: "SELECT num FROM clicks WHERE word = 'weir'", Until: "end"},
		`[columns {"total":9} done]`:         {SQL: "SELECT SUM(num) AS total FROM nums", Inputs: map[string]string{"nums": "nums.csv"}},
	} {
		var got []string
		r.must(r.client.Select(r.ctx, selection, func(e api.Event) error {
			if e.Kind == api.RowEvent {
				got = append(got, string(e.Data))
			} else if e.Kind != api.NoticeEvent {
				got = append(got, e.Kind)
			}
			return nil
		}))
		r.equal(selection.SQL, got, want)
	}
}

func (r routeTour) describe() {
	cluster, err := r.client.Nodes(r.ctx)
	r.must(err)
	r.equal("what the server holds", cluster.Nodes[0].Holdings, "[{lows single [0] [] []} {totals single [0] [] []}]")
	scale, err := r.client.Scale(r.ctx)
	r.must(err)
	r.equal("servers", scale.Servers, 1)
	plans, err := r.client.Plans(r.ctx, api.Question{Query: "lows"})
	r.must(err)
	r.equal("the topology advised", plans.Queries[0].Advice.Topology, "single")
	report, err := r.client.Report(r.ctx, "lows")
	r.must(err)
	r.equal("its parts", len(report.Parts), 1)
	info, err := r.client.Info(r.ctx)
	r.must(err)
	r.equal("the cluster", info.Cluster, "tour")
	streams, err := r.client.Streams(r.ctx)
	r.must(err)
	r.equal("streams", len(streams), 3)
	stream, err := r.client.Stream(r.ctx, "clicks")
	r.must(err)
	r.equal("clicks", []any{stream.Declared, stream.Readers, len(stream.Columns)}, "[true [lows totals] 3]")
	r.await("a history", func() (any, error) {
		samples, err := r.client.Samples(r.ctx, "totals")
		return len(samples) > 0, err
	}, true)
	for path, text := range map[string]string{
		"/healthz": "ok", "/v1/openapi.yaml": "openapi:", "/metrics": `weir_query_records_total{outcome="used",query="totals"} 3`,
	} {
		request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Host = "localhost"
		request.Header.Set("Authorization", "Bearer secret")
		r.checker.ServeHTTP(response, request)
		r.equal(path+" having "+text, strings.Contains(response.Body.String(), text), true)
	}
}

func (r routeTour) refuse() {
	c, ctx := r.client, r.ctx
	ignore := func(api.Event) error { return nil }
	failure := func(_ any, err error) error { return err }
	for code, errs := range map[api.Code][]error{
		api.NotFound: {
			failure(c.Query(ctx, "none")), failure(c.Samples(ctx, "none")), failure(c.DeadLetters(ctx, "none", 0)),
			failure(c.Inspect(ctx, "none", api.InspectOptions{})), c.Results(ctx, "none", 0, ignore), failure(c.Stream(ctx, "none")),
			failure(c.Post(ctx, "none", "", [][]byte{[]byte("{}")})), failure(c.Control(ctx, api.Control{Verb: api.Pause, Queries: []string{"totals", "none"}})),
		},
		api.Invalid: {
			failure(c.Submit(ctx, api.Script{SQL: "SELECT word FROM clicks"})), failure(c.Submit(ctx, api.Script{SQL: "INSERT INTO x SELECT wrod FROM clicks"})),
			c.Select(ctx, api.Selection{SQL: "INSERT INTO x SELECT word FROM clicks"}, ignore), c.Select(ctx, api.Selection{SQL: "SELECT wrod FROM clicks"}, ignore),
		},
	} {
		for i, err := range errs {
			if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != code {
				r.Errorf("refusal %d: got %#v, want %s", i, err, code)
			}
		}
	}
	r.awaitStates("[lows running totals running]")
}

func (r routeTour) control() {
	both := []string{"lows", "totals"}
	r.changes("[lows paused totals paused]")(r.client.Control(r.ctx, api.Control{Verb: api.Pause, Queries: both}))
	r.awaitStates("[lows paused totals paused]")
	r.equal("paused totals", r.inspected("totals", "total", api.InspectOptions{Keys: []string{"weir"}}), "[5]")
	r.changes("[lows resumed totals resumed]")(r.client.Control(r.ctx, api.Control{Verb: api.Resume, Queries: both}))
	r.awaitStates("[lows running totals running]")
	r.changes("[lows reset]")(r.client.Control(r.ctx, api.Control{Verb: api.Reset, Queries: both[:1]}))
	r.changes("[lows dropped totals dropped]")(r.client.Control(r.ctx, api.Control{Verb: api.Drop, Queries: both}))
	r.awaitStates("[]")
}

func (r routeTour) changes(want string) func(api.Outcome, error) {
	return func(outcome api.Outcome, err error) {
		r.Helper()
		r.must(err)
		var got []string
		for _, change := range outcome.Changes {
			got = append(got, change.Name+" "+change.Action)
		}
		slices.Sort(got)
		r.equal("changes", got, want)
	}
}

func (r routeTour) awaitStates(want string) {
	r.Helper()
	r.await("states", func() (any, error) {
		queries, err := r.client.Queries(r.ctx)
		var got []string
		for _, q := range queries {
			got = append(got, q.Name+" "+string(q.State))
		}
		return got, err
	}, want)
}

func (r routeTour) await(what string, look func() (any, error), want any) {
	r.Helper()
	for last := any(nil); ; time.Sleep(20 * time.Millisecond) {
		got, err := look()
		if err != nil || r.ctx.Err() != nil {
			r.Fatalf("waiting for %s to be %v: last saw %v, then %v", what, want, last, err)
		}
		if last = got; fmt.Sprint(got) == fmt.Sprint(want) {
			return
		}
	}
}

// equal compares values as they print.
func (r routeTour) equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r routeTour) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}
