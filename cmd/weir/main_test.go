package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/engine"
)

const (
	declared = "CREATE STREAM s (word STRING, n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');\n"
	sums     = "SELECT word, SUM(n) FROM s OVER (WINDOW 1 MINUTE) GROUP BY word"
	events   = `{"word":"b","n":1,"ts":"2025-03-10T10:00:05Z"}
{"word":"a","n":2,"ts":"2025-03-10T10:00:06Z"}
{"word":"b","n":3,"ts":"2025-03-10T10:00:07Z"}
`
	sumsJSON = `{"word":"a","sum_n":2}` + "\n" + `{"word":"b","sum_n":4}` + "\n"
)

// asWeir, in its environment, makes the test binary be the command.
const asWeir = "TEST_AS_WEIR"

// TestMain keeps the tests from the developer's variables, config file, server and broker.
func TestMain(m *testing.M) {
	userConfigDir = func() (string, error) { return filepath.Abs("user") }
	defaultServer, defaultBroker = "http://127.0.0.1:0", "127.0.0.1:0"
	if os.Getenv(asWeir) != "" {
		main()
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "WEIR_") {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

// isolate gives a test a directory of its own.
func isolate(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// output collects text, and can act as Ctrl-C once some has appeared.
type output struct {
	mu    sync.Mutex
	text  strings.Builder
	watch func(text string)
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.text.Write(p); o.watch != nil {
		o.watch(o.text.String())
	}
	return len(p), nil
}

type result struct {
	status         int
	stdout, stderr string
}

func weir(t *testing.T, stdin string, args ...string) result {
	return weirUntil(t, "", stdin, args...)
}

// weirUntil interrupts the command once it has printed awaited, unless that is empty.
func weirUntil(t *testing.T, awaited, stdin string, args ...string) result {
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	watch := func(text string) {
		if awaited != "" && strings.Contains(text, awaited) {
			interrupt()
		}
	}
	stdout, stderr := &output{watch: watch}, &output{watch: watch}
	status := execute(ctx, args, strings.NewReader(stdin), stdout, stderr)
	return result{status, stdout.text.String(), stderr.text.String()}
}

func (r result) expect(t *testing.T, status int, stdout, inStderr string) {
	t.Helper()
	if r.status != status || r.stdout != stdout || !strings.Contains(r.stderr, inStderr) {
		t.Errorf("got status %d, output %q and messages %q\nwant %d, %q and %q", r.status, r.stdout, r.stderr, status, stdout, inStderr)
	}
}

func TestExitStatuses(t *testing.T) {
	isolate(t, map[string]string{
		"q.sql": declared + sums, "slip.sql": declared + "SELECT wrod FROM s", "s.jsonl": events,
		"broken.jsonl": "nonsense\n", "mixed.jsonl": events + "nonsense\n", "s.csv": "word,n\na,1\n", "array.json": `[{"n":1}]`,
	})
	for _, c := range []struct {
		args    string
		status  int
		message string
	}{
		{"rnu", 2, "Did you mean this?\n"},
		{"run --nonsense", 2, "See 'weir run --help'."},
		{"run", 2, "give either a file of SQL or -e"},
		{"run q.sql -e x", 2, "give either a file of SQL or -e"},
		{"run none.sql", 2, "cannot read the script"},
		{"run q.sql", 2, "--input"},
		{"run slip.sql --input s=s.jsonl", 2, "slip.sql:2:8: there is no column \"wrod\"\n  SELECT wrod FROM s\n         ^\nDid you mean word?"},
		{"explain slip.sql", 2, "slip.sql:2:8"},
		{"run q.sql --input s.jsonl", 2, "expected NAME=PATH"},
		{"run q.sql --input s=a --input s=b", 2, "given twice"},
		{"run q.sql --input s=none.jsonl", 2, "none.jsonl"},
		{"run q.sql --input other=s.jsonl", 2, "other"},
		{"run - --input s=-", 2, "both the script and stream s"},
		{"run q.sql --input s=s.jsonl --output xml", 2, "xml"},
		{"run q.sql --input s=s.jsonl --until never", 2, "never"},
		{"run q.sql --input s=s.jsonl --set latness=1s", 2, "did you mean lateness?"},
		{"run q.sql --input s=s.jsonl --dead-letter ./s.jsonl", 2, "is also being read"},
		{"run q.sql --input s=broken.jsonl", 1, "1 malformed"},
		{"run q.sql --input s=mixed.jsonl --set on_error='fail'", 1, "line 4"},
		{"run q.sql --input s=s.csv", 1, "s.csv has no column ts"},
		{"run q.sql --input s=array.json", 1, "line 1 of array.json: it has no event time"},
		{"demo --duration -1s", 2, "cannot be negative"},
		{"broker --listen nonsense", 2, "--listen"},
	} {
		t.Run(c.args, func(t *testing.T) { weir(t, "", strings.Fields(c.args)...).expect(t, c.status, "", c.message) })
	}
	weir(t, "", "run", sums).expect(t, 2, "", "write -e before it")
}

func TestWaysOfGivingInput(t *testing.T) {
	isolate(t, map[string]string{"q.sql": "\ufeff" + strings.ReplaceAll(declared+sums, "\n", "\r\n"), "s.jsonl": events})
	const summary = "3 read: 3 used; 2 rows"
	weir(t, "", "run", "q.sql", "--input", "s=s.jsonl").expect(t, 0, sumsJSON, summary)
	weir(t, events, "run", "-e", declared+sums, "--input", "s=-").expect(t, 0, sumsJSON, summary)
	weir(t, declared+sums, "run", "-", "--input", "s=s.jsonl").expect(t, 0, sumsJSON, summary)
	if files, _ := filepath.Glob("*"); len(files) != 2 {
		t.Errorf("runs on files left %s", files)
	}
}

func TestOutputFormats(t *testing.T) {
	isolate(t, nil)
	run := func(flags ...string) result {
		return weir(t, events, append([]string{"run", "-e", declared + sums, "--input", "s=-"}, flags...)...)
	}
	run("--output", "table").expect(t, 0, `window_start              window_end                word  sum_n
------------------------  ------------------------  ----  -----
2025-03-10T10:00:00.000Z  2025-03-10T10:01:00.000Z  a         2
2025-03-10T10:00:00.000Z  2025-03-10T10:01:00.000Z  b         4
`, "")
	t.Setenv("WEIR_OUTPUT", "csv")
	run().expect(t, 0, "word,sum_n\na,2\nb,4\n", "")
	run("-o", "json").expect(t, 0, sumsJSON, "")
}

func TestCSVMarksDeletedRows(t *testing.T) {
	const records = `{"k":"a","n":1}` + "\n" + `{"k":"a","n":5}` + "\n"
	isolate(t, map[string]string{"s.jsonl": records})
	run := func(input, having string) result {
		return weir(t, records, "run", "-o", "csv", "--set", "batch_size=1", "--input", "s="+input,
			"-e", "CREATE STREAM s (k STRING, n BIGINT); SELECT k, SUM(n) AS n FROM s GROUP BY k "+having)
	}
	run("-", "HAVING SUM(n) < 3").expect(t, 0, "k,n,_deleted\na,1,false\na,,true\n", "")
	run("-", "").expect(t, 0, "k,n\na,1\na,6\n", "")
	run("s.jsonl", "HAVING SUM(n) > 3").expect(t, 0, "k,n\na,6\n", "")
}

func TestDeadLetterFile(t *testing.T) {
	isolate(t, map[string]string{"dead.jsonl": "earlier\n"})
	input := events + "\x1b[2Jnonsense\n" + `{"word":"a","n":9,"ts":"2025-03-10T09:00:00Z"}`
	r := weir(t, input, "run", "-e", declared+sums, "--input", "s=-", "--dead-letter", "dead.jsonl")
	r.expect(t, 0, sumsJSON, "5 read: 3 used, 1 late, 1 malformed; 2 rows; dead letters are in dead.jsonl")
	content, err := os.ReadFile("dead.jsonl")
	letters := strings.Split(strings.TrimSpace(string(content)), "\n")
	if err != nil || len(letters) != 3 || letters[0] != "earlier" || strings.Contains(r.stderr+string(content), "\x1b") {
		t.Fatalf("got %q and messages %q, %v", content, r.stderr, err)
	}
	for i, reason := range []string{"malformed", "late"} {
		var letter struct {
			Reason string
			Line   int
		}
		if err := json.Unmarshal([]byte(letters[i+1]), &letter); err != nil || letter.Reason != reason || letter.Line != i+4 {
			t.Errorf("got %s, %v; want line %d as %s", letters[i+1], err, i+4, reason)
		}
	}
}

func TestCommandsThatOnlyPrint(t *testing.T) {
	for want, args := range map[string][]string{
		"to 4 shards": {"explain", "-e", declared + sums, "--set", "shards=4"}, "state format 1": {"version"}, "weir demo": {"--help"},
	} {
		if r := weir(t, "", args...); r.status != 0 || r.stderr != "" || !strings.Contains(r.stdout, want) {
			t.Errorf("%s: got %+v, want %s", args[0], r, want)
		}
	}
}

func TestProgressLine(t *testing.T) {
	var screen strings.Builder
	c, now := newConsole(&screen), time.Unix(100, 0)
	for i, want := range []string{"q: 0 read, 0/s, lag 9,500", "q: 1,000 read, 1,000/s, lag 8,500, 9s left", "q: 2,000 read, 1,000/s"} {
		status := engine.Status{Query: "q", Lag: []int64{9500, 8500, 10}[i]}
		status.Records.Read = 1000 * int64(i)
		if got := c.progress([]engine.Status{status}, now.Add(time.Duration(i)*time.Second)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	c.show(strings.Repeat("x", 100))
	c.notice("note")
	c.show("again")
	say(sharedScreen{c, &screen}, "row")
	if want := strings.Repeat("x", 79) + "\r\x1b[Knote\nagain\r\x1b[Krow\n"; screen.String() != want {
		t.Errorf("got %q, want %q", &screen, want)
	}
}
