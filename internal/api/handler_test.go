package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"
)

func TestMistakesAreNamedAndReachNoBackend(t *testing.T) {
	f := &fake{}
	h := NewHandler(f, Options{Console: consoleFiles})
	for _, c := range []struct {
		line, body string
		status     int
		text       string
	}{
		{"GET /v1/querys", "", 404, `did you mean "/v1/queries"?`},
		{"GET /v1/queries/", "", 404, `did you mean "/v1/queries"?`},
		{"GET /v1/queries/totals/window", "", 404, `did you mean "/v1/queries/totals/windows"?`},
		{"GET /queries", "", 404, `did you mean "/v1/queries"?`},
		{"POST /", "", 404, "there is no route"},
		{"GET /v1/nothing/like/it%1b", "", 404, `it\x1b"; /v1/openapi.yaml lists them`},
		{"GET /v1/queries/q/pause", "", 405, `takes POST, not "GET"`},
		{"PUT /v1/streams/s", "{}", 405, "takes GET or POST"},
		{"GET /v1/queries?all", "", 400, "this route takes none"},
		{"POST /v1/scripts?dry-run", "DROP QUERY q", 400, "did you mean dry_run?"},
		{"POST /v1/scripts?dry_run=maybe", "DROP QUERY q", 400, "must be true or false"},
		{"POST /v1/scripts?set=a", "DROP QUERY q", 400, "is not NAME=VALUE"},
		{"POST /v1/queries/q/pause?force", "", 400, "this route takes with"},
		{"POST /v1/queries/q/pause?with=", "", 400, "needs the name of a query"},
		{"POST /v1/queries/q/reset", `{"downstream": true}`, 400, "takes no body"},
		{"GET /v1/queries/q/windows?limit=-1", "", 400, "from 0 to 100000"},
		{"GET /v1/queries/q/windows?limit=100001", "", 400, "from 0 to 100000"},
		{"GET /v1/queries/q/windows?limit=1&limit=2", "", 400, "given 2 times"},
		{"GET /v1/queries/q/windows?key=50%", "", 400, "write % as %25"},
		{"GET /v1/queries/q/results?last=ten", "", 400, `not "ten"`},
		{"GET /v1/queries/q/dead-letters?limit=1001", "", 400, "from 0 to 1000,"},
		{"POST /v1/select?until=ever", "SELECT 1", 400, "end or caught-up"},
		{"POST /v1/select", " \n", 400, "there is no SQL"},
		{"POST /v1/scripts", "{}", 400, "there is no SQL"},
		{"POST /v1/scripts", `{"sql": "x", "dryrun": true}`, 400, `unknown field "dryrun"; did you mean dry_run?`},
		{"POST /v1/scripts", `{"sql": "x", "set": {"shards": 4}}`, 400, "has a JSON number where a string belongs"},
		{"POST /v1/scripts", "{\"sql\":\n \"x\",}", 400, "line 2, column 6: the body is not valid JSON"},
		{"POST /v1/scripts", `{"sql": "x"} {"dry_run": true}`, 400, "after top-level value"},
		{"POST /v1/scripts", "SELECT\n'caf\xe9'", 400, "line 2, column 5: the body is not UTF-8"},
		{"POST /v1/scripts", strings.Repeat(" ", MaxScriptBytes+1), 413, "limit of 4 MiB"},
		{"POST /v1/streams/s", "{}\n{]\n", 400, "line 2, column 2: event 2 is not valid JSON"},
	} {
		t.Run(c.line, func(t *testing.T) {
			refused(t, ask(h, c.line, c.body), c.status, c.text)
			f.expect(t)
		})
	}
	same(t, ask(h, "PUT /v1/queries/q", "").Header().Get("Allow"), "GET, DELETE")
}

func TestSQLAsTheBody(t *testing.T) {
	f := &fake{}
	h := NewHandler(f, Options{})
	ask(h, "POST /v1/scripts?dry_run&reset=false&force=1&set=a=b=c&set=idle=5+seconds", "\ufeffSELECT '5% + a&b'")
	f.expect(t, Script{SQL: "SELECT '5% + a&b'", DryRun: true, Force: true, Set: map[string]string{"a": "b=c", "idle": "5 seconds"}})
	ask(h, "POST /v1/scripts?dry_run&set=a=2", ` {"sql": "x", "reset": true, "set": {"a": "1", "b": "1"}}`)
	f.expect(t, Script{SQL: "x", DryRun: true, Reset: true, Set: map[string]string{"a": "2", "b": "1"}})
	ask(h, "POST /v1/select?until=caught-up&input=s=a.csv&bounds", "SELECT 1", "Content-Type: application/json")
	f.expect(t, Selection{SQL: "SELECT 1", Until: "caught-up", Bounds: true, Inputs: map[string]string{"s": "a.csv"}})
	ask(h, "POST /v1/queries/q/pause", "{}")
	f.expect(t, Control{Verb: Pause, Queries: []string{"q"}})
}

func TestListsAreNeverNull(t *testing.T) {
	f := &fake{}
	h := NewHandler(f, Options{})
	same(t, ask(h, "GET /v1/queries", "").Body.String(), "{\"queries\":[]}\n")
	f.queries = []Query{{Name: "bare"}}
	if body := ask(h, "GET /v1/queries", "").Body.String(); strings.Contains(body, "null") || !strings.Contains(body, `"partitions":[]`) {
		t.Error(body)
	}
	same(t, f.queries, []Query{{Name: "bare"}})
}

func TestStrangeDeadLettersKeepTheirBytes(t *testing.T) {
	var got []struct {
		Reason string
		Bytes  []byte `json:"record_base64"`
	}
	must(t, json.Unmarshal(encode(asObjects([]json.RawMessage{someLetters[0], []byte("{\xff"), []byte("12"), nil})), &got))
	same(t, []string{got[0].Reason, string(got[1].Bytes), string(got[2].Bytes), string(got[3].Bytes)}, []string{"late", "{\xff", "12", ""})
}

func TestFaultsAreLoggedAndSecretsAreNot(t *testing.T) {
	var log bytes.Buffer
	f := &fake{}
	h := NewHandler(f, Options{Token: "secret-1", Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	const token = "Authorization: Bearer secret-1"
	ask(h, "POST /v1/scripts?set=a=secret-2", "SET b = 'secret-3'", token)
	ask(h, "POST /v1/streams/s", "secret-4", token)
	ask(h, "GET /secret-5", "", "Authorization: Bearer secret-6")
	same(t, strings.Count(log.String(), "level=DEBUG"), 3)

	f.hook = func(context.Context) error { return errors.New("disk full") }
	refused(t, ask(h, "GET /v1/queries/q", "", token), 500, "disk full")
	f.hook = func(context.Context) error { panic("a bug") }
	for _, path := range []string{"", "/samples", "/results"} {
		refused(t, ask(h, "GET /v1/queries/q"+path, "", token), 500, "met a bug")
	}
	for text, want := range map[string]bool{"secret": false, `route="POST /v1/scripts" name="" status=200`: true, `level=ERROR msg="request failed"`: true, `cause="a bug"`: true} {
		if strings.Contains(log.String(), text) != want {
			t.Errorf("has %q: want %v, in\n%s", text, want, &log)
		}
	}
}

func TestMetrics(t *testing.T) {
	f := &fake{queries: []Query{someQuery, {Name: "odd \"\n\xff", State: Failed}}}
	h := NewHandler(f, Options{})
	for _, line := range []string{"GET /v1/queries/a", "GET /v1/queries/b", "GET /v1/x", "BREW /v1"} {
		ask(h, line, "")
	}
	body := ask(h, "GET /metrics", "").Body.String()
	for _, line := range []string{
		`weir_query_state{query="totals",state="running"} 1`, `weir_query_state{query="totals",state="failed"} 0`,
		`weir_query_state{query="odd \"\n` + "\uFFFD" + `",state="failed"} 1`,
		`weir_query_records_total{outcome="used",query="totals"} 1`, `weir_query_records_total{outcome="filtered",query="totals"} 2`,
		`weir_query_records_total{outcome="late",query="totals"} 3`, `weir_query_records_total{outcome="malformed",query="totals"} 4`,
		`weir_query_records_total{outcome="future",query="totals"} 5`, `weir_query_records_total{outcome="error",query="totals"} 6`,
		`weir_query_records_total{outcome="tombstone",query="totals"} 7`, `weir_query_partly_late_records_total{query="totals"} 8`,
		`weir_query_rows_total{query="totals"} 9`, `weir_query_failed_rows_total{query="totals"} 10`, `weir_query_lag_offsets{query="totals"} 11`,
		`weir_query_restarts_total{query="totals"} 12`, `weir_query_batches_total{query="totals",trigger="batch_size"} 13`,
		`weir_query_batches_total{query="totals",trigger="max_delay"} 14`, `weir_query_batches_total{query="totals",trigger="limit"} 15`,
		`weir_query_state_bytes{query="totals"} 16`, `weir_query_state_partials{query="totals"} 17`, `weir_query_state_disk_bytes{query="totals"} 18`,
		`weir_query_state_memory_bytes{query="totals"} 19`, `weir_query_state_memory_limit_bytes{query="totals"} 20`, `weir_query_state_spilled_bytes{query="totals"} 21`,
		`weir_query_state_cache_misses_total{query="totals"} 22`, `weir_query_state_cache_hit_ratio{query="totals"} 0.75`, `weir_query_restore_ratio{query="totals"} 0.25`,
		`weir_query_delay_seconds{query="totals"} 0.25`, `weir_query_batch_interval_seconds{query="totals"} 0.05`,
		`weir_query_watermark_timestamp_seconds{query="totals"} 1.7416080005e+09`,
		`weir_partition_lag_offsets{partition="0",query="totals",topic="clicks"} 11`,
		`weir_partition_watermark_timestamp_seconds{partition="0",query="totals",topic="clicks"} 1.7416080005e+09`,
		`weir_http_requests_total{route="GET /v1/queries/{name}",status="200"} 2`, `weir_http_requests_total{route="other",status="404"} 1`,
		`weir_http_requests_total{route="other",status="405"} 1`, `weir_http_event_streams 0`, `# TYPE go_goroutines gauge`,
	} {
		if !strings.Contains(body, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	same(t, strings.Contains(body, `watermark_timestamp_seconds{partition="1"`), false)
	f.queries = nil
	same(t, strings.Contains(ask(h, "GET /metrics", "").Body.String(), "totals"), false)
}

func TestTheManualNamesEveryRouteAndSeries(t *testing.T) {
	manual, err := os.ReadFile("../../docs/api.md")
	must(t, err)
	var names []string
	for _, r := range routes {
		names = append(names, strings.Replace(r.pattern(), "{name}", "NAME", 1))
	}
	h := NewHandler(&fake{queries: []Query{someQuery}}, Options{})
	ask(h, "GET /v1", "")
	for line := range strings.Lines(ask(h, "GET /metrics", "").Body.String()) {
		if strings.HasPrefix(line, "# TYPE weir_") {
			names = append(names, strings.Fields(line)[2])
		}
	}
	for _, name := range names {
		if !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("docs/api.md lacks %s", name)
		}
	}
}
