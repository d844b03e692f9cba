package main

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/internal/api"
)

// backend answers as a server with two queries would, and notes what it was asked.
type backend struct {
	api.Backend
	mu    sync.Mutex
	asked []any
}

func (b *backend) note(request any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.asked = append(b.asked, request)
}

func (b *backend) expect(t *testing.T, want ...any) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	got, _ := json.Marshal(b.asked)
	if wanted, _ := json.Marshal(want); !reflect.DeepEqual(got, wanted) {
		t.Errorf("the server was asked %s\nwant %s", got, wanted)
	}
	b.asked = nil
}

func (b *backend) Ready() error   { return nil }
func (b *backend) Info() api.Info { return api.Info{} }

func (b *backend) Queries() []api.Query {
	return []api.Query{
		{Name: "peaks", State: api.Paused, WaitingFor: "It is paused."},
		{Name: "stats", State: api.Running, WaitingFor: "It waits for partition 3.", Records: api.Records{Read: 5, Used: 4, Late: 1}},
	}
}

func (b *backend) Query(_ context.Context, name string) (api.Query, error) {
	if name != "stats" {
		return api.Query{}, api.Errorf(api.NotFound, "there is no query %s", name)
	}
	return b.Queries()[1], nil
}

func (b *backend) Streams() []api.Stream {
	return []api.Stream{{Name: "clicks", Columns: []api.Column{{Name: "visitor", Type: "STRING"}}}}
}

func (b *backend) Inspect(_ context.Context, name string, options api.InspectOptions) (api.Inspection, error) {
	b.note(options)
	return api.Inspection{
		Query: name, Live: true, Watermark: "2025-03-10T10:00:05.000Z", Columns: []api.Column{{Name: "n", Type: "BIGINT"}},
		Rows: []json.RawMessage{[]byte(`{"n":7}`)}, Groups: []api.Group{{Key: []byte(`{"k":1}`)}},
	}, nil
}

func (b *backend) Submit(_ context.Context, script api.Script) (api.Outcome, error) {
	if script.SQL == "SHOW TABLES; SHOW VIEWS" {
		return api.Outcome{Answers: []api.Answer{{Rows: []json.RawMessage{[]byte(`{"name":"busy"}`)}}}}, nil
	}
	b.note(script)
	switch before, _, slip := strings.Cut(script.SQL, "slip"); {
	case slip:
		line := strings.Count(before, "\n") + 1
		return api.Outcome{}, &api.Error{Code: api.Invalid, Line: line, Column: 1, Message: string(rune('0'+line)) + ":1: a slip"}
	case strings.Contains(script.SQL, "outage"):
		return api.Outcome{}, api.Errorf(api.Unavailable, "no broker answers")
	case strings.Contains(script.SQL, "INSERT"):
		return api.Outcome{DryRun: script.DryRun, Changes: []api.Change{{Kind: "query", Name: "stats", Action: "created"}}}, nil
	}
	return api.Outcome{}, nil
}

func (b *backend) Control(_ context.Context, control api.Control) (api.Outcome, error) {
	b.note(control)
	if control.Verb == api.Drop && !control.Force && !control.Downstream {
		return api.Outcome{}, api.Errorf(api.Conflict, "peaks reads it")
	}
	return api.Outcome{Changes: []api.Change{{Kind: "query", Name: control.Queries[0], Action: "done"}}, Warnings: []string{"take care"}}, nil
}

// Select gives a row, and with no Until goes on until its client leaves.
func (b *backend) Select(ctx context.Context, selection api.Selection, emit func(api.Event) error) error {
	b.note(selection)
	_ = emit(api.Event{Kind: api.ColumnsEvent, Data: []byte(`[{"name":"n","type":"BIGINT"}]`)})
	_ = emit(api.Event{Kind: api.RowEvent, Data: []byte(`{"n":4242}`)})
	if selection.Until == "" {
		<-ctx.Done()
	}
	return emit(api.Event{Kind: api.DoneEvent, Data: []byte(`{"read":1,"used":1,"rows":1}`)})
}

// withBackend is isolate with such a server in WEIR_SERVER.
func withBackend(t *testing.T, token string, files map[string]string) *backend {
	isolate(t, files)
	b := new(backend)
	server := httptest.NewServer(api.NewHandler(b, api.Options{Token: token, Loopback: true}))
	t.Cleanup(server.Close)
	t.Setenv("WEIR_SERVER", server.URL)
	return b
}

func replace[T any](t *testing.T, variable *T, with T) {
	old := *variable
	*variable = with
	t.Cleanup(func() { *variable = old })
}

func command(t *testing.T, line string) result { return weir(t, "", strings.Fields(line)...) }

func TestSubmit(t *testing.T) {
	b := withBackend(t, "", map[string]string{"q.sql": "\ufeffINSERT", "bad.sql": "\nslip"})
	command(t, "submit q.sql --set lateness='1s' --reset --force").expect(t, 0, `{"kind":"query","name":"stats","action":"created"}`+"\n", "weir status")
	weir(t, "INSERT", "submit", "-", "--dry-run", "-o", "table").expect(t, 0, "query stats: would be created\n", "nothing has changed")
	b.expect(t, api.Script{SQL: "INSERT", Set: map[string]string{"lateness": "1s"}, Reset: true, Force: true}, api.Script{SQL: "INSERT", DryRun: true})
	command(t, "submit bad.sql").expect(t, 2, "", "weir: bad.sql:2:1: a slip")
	command(t, "submit -e slip").expect(t, 2, "", "weir: 1:1: a slip")
	command(t, "submit -e outage").expect(t, 1, "", "no broker answers")
	command(t, "submit q.sql --server "+defaultServer).expect(t, 1, "", "weir serve")
}

func TestListAndStatusGiveALineForEachQuery(t *testing.T) {
	b := withBackend(t, "", nil)
	for line, want := range map[string][]api.Query{"list": b.Queries(), "status": b.Queries(), "status stats": b.Queries()[1:]} {
		lines := strings.Split(strings.TrimSpace(command(t, line).stdout), "\n")
		for i, w := range want {
			var got api.Query
			if len(lines) != len(want) || json.Unmarshal([]byte(lines[i]), &got) != nil || got.WaitingFor != w.WaitingFor || got.Records != w.Records {
				t.Fatalf("%s: got %q", line, lines)
			}
		}
	}
	if got := command(t, "status stats -o table").stdout; !strings.HasPrefix(got, "stats: running\n  It waits for partition 3.\n") {
		t.Errorf("got %q", got)
	}
	command(t, "status none").expect(t, 2, "", "there is no query none")
	command(t, "list -o xml").expect(t, 2, "", `--output: "xml" is not json, csv or table`)
}

func TestControls(t *testing.T) {
	b := withBackend(t, "", nil)
	for line, want := range map[string]api.Control{
		"pause a b":              {Verb: api.Pause, Queries: []string{"a", "b"}},
		"resume a --accept-loss": {Verb: api.Resume, Queries: []string{"a"}, AcceptLoss: true},
		"reset a --downstream":   {Verb: api.Reset, Queries: []string{"a"}, Downstream: true},
		"drop a --force":         {Verb: api.Drop, Queries: []string{"a"}, Force: true},
		"drop a b --downstream":  {Verb: api.Drop, Queries: []string{"a", "b"}, Downstream: true},
	} {
		command(t, line+" -o table").expect(t, 0, "query a: done\n", "warning: take care")
		b.expect(t, want)
	}
	t.Setenv("WEIR_FORCE", "true")
	command(t, "drop a").expect(t, 2, "", "peaks reads it")
	command(t, "pause").expect(t, 2, "", "name the query to pause")
}

func TestInspectThroughAServer(t *testing.T) {
	b := withBackend(t, "", nil)
	const row = `{"n":7}` + "\n"
	command(t, "inspect stats --key a,b --key k=1 --limit 5 --stage 2").expect(t, 0, row, "The watermark is 2025-03-10T10:00:05.000Z")
	command(t, "inspect stats --panes").expect(t, 0, `Group {"k":1}, with 0 panes`+"\n", "")
	b.expect(t, api.InspectOptions{Keys: []string{"a,b", "k=1"}, Limit: 5, Stage: 2}, api.InspectOptions{Limit: api.DefaultInspectRows, Panes: true})
	if got := command(t, "inspect stats --panes -o json").stdout; !strings.HasPrefix(got, `{"key":{"k":1},`) {
		t.Errorf("got %q", got)
	}
	if r := weirUntil(t, row+row, "", "inspect", "stats", "--watch", "--interval", "100ms"); r.status != 0 || !strings.HasPrefix(r.stdout, row+row) {
		t.Errorf("got %+v", r)
	}
	for flags, message := range map[string]string{
		"--limit 0": "--limit", "--stage 0": "--stage", "--watch --interval 1ms": "--interval", "--interval 1s": "needs --watch",
		"--panes -o csv": "not CSV", "--state-dir d --server " + defaultServer: "either",
	} {
		command(t, "inspect stats "+flags).expect(t, 2, "", message)
	}

	t.Setenv("WEIR_STATE_DIR", "elsewhere")
	command(t, "inspect stats").expect(t, 0, row, "")
	command(t, "inspect stats --server "+defaultServer).expect(t, 1, "", "cannot reach")
	replace(t, &defaultServer, os.Getenv("WEIR_SERVER"))
	t.Setenv("WEIR_SERVER", "")
	command(t, "inspect stats").expect(t, 0, row, "")
}

func TestTokens(t *testing.T) {
	withBackend(t, "s3cret", map[string]string{
		"notepad": "\ufeffs3cret\r\n", "powershell": "\xff\xfes\x003\x00c\x00r\x00e\x00t\x00\r\x00\n\x00", "wrong": "other\n", "empty": "\n", "two": "s3cret\ns3cret",
	})
	for flags, status := range map[string]int{"": 2, "notepad": 0, "powershell": 0, "wrong": 2, "empty": 2, "two": 2, "none": 2} {
		if r := command(t, "list --token-file="+flags); r.status != status || strings.Contains(r.stderr, "s3cret") || status != 0 && !strings.Contains(r.stderr, "--token-file") {
			t.Errorf("%q: got %+v", flags, r)
		}
	}
	command(t, "list --token s3cret").expect(t, 2, "", "set WEIR_TOKEN")
	t.Setenv("WEIR_TOKEN", "s3cret\n")
	t.Setenv("WEIR_TOKEN_FILE", "wrong")
	if plain, flagged := command(t, "list"), command(t, "list --token-file wrong"); plain.status != 0 || flagged.status != 2 {
		t.Errorf("got %+v and %+v", plain, flagged)
	}
}

func TestTrustingACertificate(t *testing.T) {
	server := httptest.NewTLSServer(api.NewHandler(new(backend), api.Options{Loopback: true}))
	defer server.Close()
	isolate(t, map[string]string{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	command(t, "pause a --server "+server.URL).expect(t, 1, "", "--tls-ca")
	command(t, "pause a -o table --tls-ca ca.pem --server "+server.URL).expect(t, 0, "query a: done\n", "")
}

func TestShellCompletion(t *testing.T) {
	withBackend(t, "", nil)
	for line, want := range map[string]string{
		"status ":                                "peaks\tpaused\nstats\trunning\n:4\n",
		"inspect st":                             "stats\trunning\n:4\n",
		"inspect stats ":                         ":4\n",
		"drop stats ":                            "peaks\tpaused\n:4\n",
		"list --output ":                         "json\ncsv\ntable\n:4\n",
		"serve --log-level ":                     "debug\ninfo\nwarn\nerror\n:4\n",
		"run --until ":                           "end\ncaught-up\n:4\n",
		"submit ":                                "sql\n:8\n",
		"serve --state-dir ":                     ":16\n",
		"list --token-file ":                     ":0\n",
		"status --server " + defaultServer + " ": ":4\n",
	} {
		weir(t, "", strings.Split("__complete "+line, " ")...).expect(t, 0, want, "")
	}
	if r := command(t, "completion bash"); r.status != 0 || !strings.Contains(r.stdout, "__start_weir") {
		t.Errorf("got %+v", r)
	}
}
