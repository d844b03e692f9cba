//go:build unix

package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/api"
)

// server is a `weir serve` on a free port.
type server struct {
	*process
	url string
}

var (
	serverAddress = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	brokerAddress = regexp.MustCompile(`(?:Listening on |address=)(127\.0\.0\.1:\d+)`)
)

// weir starts a command that no variable or configuration file of the developer's can reach.
func (w *world) weir(stdin string, args ...string) *process {
	w.t.Helper()
	cmd := exec.Command(binary)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, w.expand(arg))
	}
	cmd.Env, cmd.Stdin = bareEnvironment(), strings.NewReader(w.expand(stdin))
	return w.launch(cmd)
}

func bareEnvironment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "WEIR_") })
	return append(kept, "HOME="+binary+".home", "XDG_CONFIG_HOME="+binary+".home")
}

// announces waits for a pattern on standard error, and returns its last group.
func (p *process) announces(pattern *regexp.Regexp) string {
	p.world.t.Helper()
	var found []string
	p.await("it gives an address", func() bool {
		found = pattern.FindStringSubmatch(p.stderr.String())
		return found != nil
	})
	return found[len(found)-1]
}

// serve starts a server on the world's brokers, or on its own if the world has no route.
func (w *world) serve() *server {
	w.t.Helper()
	args := []string{"serve", "--listen", "127.0.0.1:0", "--cluster", w.cluster, "--state-dir", w.stateDir}
	if w.route != "" {
		args = append(args, "--brokers", w.route)
	} else {
		args = append(args, "--broker-listen", "127.0.0.1:0")
	}
	s := &server{process: w.weir("", args...)}
	s.url = s.announces(serverAddress)
	s.await("it is ready", func() bool { return s.request(http.MethodGet, "/readyz", "", nil) == http.StatusOK })
	return s
}

// request returns the status of an answer, and decodes its body if it is a success.
func (s *server) request(method, path, body string, into any) int {
	w := s.world
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.context(), method, s.url+w.expand(path), strings.NewReader(body))
	must(w.t, err)
	response, err := http.DefaultClient.Do(request)
	must(w.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(w.t, err)
	if into != nil && response.StatusCode == http.StatusOK {
		must(w.t, json.Unmarshal(text, into))
	} else if into != nil {
		w.t.Fatalf("%s %s: %s: %s", method, path, response.Status, text)
	}
	return response.StatusCode
}

// ask starts a command against the server.
func (s *server) ask(args ...string) *process {
	s.world.t.Helper()
	return s.world.weir("", append(args, "--server", s.url)...)
}

func (s *server) offer(script string, flags ...string) *process {
	s.world.t.Helper()
	return s.world.weir("SET shards = 4;\n"+script, append([]string{"submit", "-", "--server", s.url}, flags...)...)
}

// submit offers a script that must be taken.
func (s *server) submit(script string, flags ...string) *process {
	s.world.t.Helper()
	return s.offer(script, flags...).exits(0)
}

// mentions checks that a command that has ended wrote each phrase, on either stream.
func (p *process) mentions(phrases ...string) *process {
	w := p.world
	w.t.Helper()
	for _, phrase := range phrases {
		if text := p.stdout.String() + p.stderr.String(); !strings.Contains(text, w.expand(phrase)) {
			w.t.Fatalf("%s does not mention %q:\n%s", p.cmd.Args[1], w.expand(phrase), text)
		}
	}
	return p
}

func decodeLines[T any](p *process) (all []T) {
	p.world.t.Helper()
	for _, line := range p.exits(0).printed() {
		var one T
		must(p.world.t, json.Unmarshal([]byte(line), &one))
		all = append(all, one)
	}
	return all
}

// lists checks the names of all the server's queries, in order.
func (s *server) lists(want ...string) {
	w := s.world
	w.t.Helper()
	var names []string
	for _, q := range decodeLines[api.Query](s.ask("list", "--output", "json")) {
		names = append(names, q.Name)
	}
	if got, want := strings.Join(names, " "), w.expand(strings.Join(want, " ")); got != want {
		w.t.Fatalf("the queries are %q, want %q", got, want)
	}
}

func (s *server) status(query string) (q api.Query) {
	s.world.t.Helper()
	s.request(http.MethodGet, "/v1/queries/"+query, "", &q)
	return q
}

func (s *server) becomes(query string, state api.State) (q api.Query) {
	s.world.t.Helper()
	s.await(fmt.Sprintf("query %s is %s", query, state), func() bool {
		if q = s.status(query); q.State == api.Failed && state != api.Failed {
			s.world.t.Fatalf("query %s failed: %+v", query, q.LastError)
		}
		return q.State == state
	})
	return q
}

// post sends n more clicks over HTTP, and notes them as fed.
func (s *server) post(n int) {
	w := s.world
	w.t.Helper()
	var lines strings.Builder
	for _, r := range w.nextClicks(n) {
		fmt.Fprintf(&lines, "%s\n", r.Value)
	}
	var posted api.Posted
	if s.request(http.MethodPost, "/v1/streams/$clicks", lines.String(), &posted); posted.Written != n {
		w.t.Fatalf("%d of %d clicks were written", posted.Written, n)
	}
}

// inspect gives the open windows of $stats or $minutes, written like the rows of closed ones.
func (w *world) inspect(query string, flags ...string) (rows []string) {
	w.t.Helper()
	type row struct {
		Word        string
		Start       time.Time `json:"window_start"`
		End         time.Time `json:"window_end"`
		Closed      time.Time
		N, Total    int
		Most, Kinds *int
	}
	var look *process
	w.await("no shard of "+query+" is moving", func() bool {
		look = w.weir("", append([]string{"inspect", query, "--output", "json"}, flags...)...).exits(0)
		return !strings.Contains(look.stderr.String(), "is moving from one server to another")
	})
	for _, r := range decodeLines[row](look) {
		text, size := fmt.Sprintf(`{"word":%q,"closed":%q,"n":%d,"total":%d`, r.Word, stamp(r.Closed), r.N, r.Total), time.Minute
		if r.Most != nil && r.Kinds != nil {
			text, size = text+fmt.Sprintf(`,"most":%d,"kinds":%d`, *r.Most, *r.Kinds), 10*time.Second
		}
		if !r.End.Equal(r.Closed) || r.End.Sub(r.Start) != size {
			w.t.Fatalf("%s} has the bounds %v and %v", text, r.Start, r.End)
		}
		rows = append(rows, text+"}")
	}
	return rows
}

// progress is a query's rows part of the way through its input.
type progress struct{ closed, open []string }

// wantSoFar is how far the clicks take the chain. No clock moves its watermark.
func (w *world) wantSoFar() (stats, minutes progress) {
	newest := make([]time.Time, w.partitions)
	for i, c := range w.clicks {
		if c.at.After(newest[i%w.partitions]) {
			newest[i%w.partitions] = c.at
		}
	}
	watermark := slices.MinFunc(newest, time.Time.Compare).Add(-2 * time.Second)
	split := func(rows []string) (p progress) {
		for _, row := range rows {
			var r struct{ Closed time.Time }
			if must(w.t, json.Unmarshal([]byte(row), &r)); r.Closed.After(watermark) {
				p.open = append(p.open, row)
			} else {
				p.closed = append(p.closed, row)
			}
		}
		return p
	}
	forwarded := slices.DeleteFunc(asInput(windows(w.clicks, 10*time.Second, 2*time.Second)), func(c click) bool { return !c.at.Before(watermark) })
	return split(wantStats(w.clicks)), split(wantTotals(forwarded, time.Minute))
}

// reaches waits for a query to read its input, and checks its open windows and its output, which may start with earlier rows.
func (s *server) reaches(query, input string, want progress, earlier ...string) {
	w := s.world
	w.t.Helper()
	s.becomes(query, api.Running)
	s.commits(query, input)
	s.await("the windows of "+query+" close", func() bool { return len(w.rows(query)) >= len(earlier)+len(want.closed) })
	w.holds(query, slices.Concat(earlier, want.closed))
	sameRows(w.t, "the inspection of "+query, w.inspect(query, "--server", s.url), want.open)
}

// runsChain checks that the server has taken the chain as far as the clicks allow, using each once.
func (s *server) runsChain() {
	w := s.world
	w.t.Helper()
	stats, minutes := w.wantSoFar()
	s.reaches("$stats", "$clicks", stats)
	s.reaches("$minutes", "$stats", minutes)
	for query, n := range map[string]int{"$stats": len(w.clicks), "$minutes": len(stats.closed)} {
		s.await("the status of "+query+" catches up", func() bool { return s.status(query).Records.Read >= int64(n) })
		if got := decodeLines[api.Query](s.ask("status", query, "--output", "json")); len(got) != 1 || got[0].Records.Read != int64(n) || got[0].Records.Used != int64(n) {
			w.t.Fatalf("the status of %s is %+v; want %d records, all used", query, got, n)
		}
	}
}

// servedChain is a server whose chain has closed a minute, and has windows open in both queries.
func (w *world) servedChain() *server {
	w.t.Helper()
	w.create("$clicks", 2)
	w.feed(3500)
	s := w.serve()
	s.submit(chainScript)
	s.runsChain()
	return s
}
