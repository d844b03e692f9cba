//go:build unix

// Package integration tests the weir binary against a broker, as a user would run it.
//
// WEIR_TEST_BROKERS names a Kafka cluster; scripts/kafka.sh sets it. Without it each test starts
// a kfake of its own, and those that need real Kafka are skipped.
package integration

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is long because no test is about speed.
const patience = 2 * time.Minute

var binary string

func TestMain(m *testing.M) {
	if job := os.Getenv(soakVariable); job != "" {
		os.Exit(soakProcess(job))
	}
	// The tests mostly wait, so more can run together than there are cores. The command line still wins.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "weir-integration")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "weir")
	if out, err := exec.Command("go", "build", "-pgo=off", "-buildvcs=false", "-o", binary, "../cmd/weir").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot build weir: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// transcript is what a process has written so far.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

type process struct {
	world          *world
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

// start runs a script in the background. Flags given here override the world's.
func (w *world) start(script string, flags ...string) *process {
	w.t.Helper()
	// Few shards, since every partition is work for the broker.
	args := []string{"run", "-e", w.expand("SET shards = 4;\n" + script), "--cluster", w.cluster, "--state-dir", w.stateDir, "--brokers", w.route}
	return w.launch(exec.Command(binary, append(args, flags...)...))
}

// run runs a script that must succeed.
func (w *world) run(script string, flags ...string) *process {
	w.t.Helper()
	return w.start(script, flags...).exits(0)
}

func (w *world) catchUp(script string, flags ...string) *process {
	w.t.Helper()
	return w.run(script, append(flags, "--until", "caught-up")...)
}

func (w *world) finish(script string, flags ...string) *process {
	w.t.Helper()
	return w.run(script, append(flags, "--until", "end")...)
}

func (w *world) launch(cmd *exec.Cmd) *process {
	w.t.Helper()
	p := &process{world: w, cmd: cmd, exited: make(chan struct{})}
	if w.properties != "" {
		cmd.Env = append(cmd.Environ(), "WEIR_COMMAND_CONFIG="+w.properties)
	}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	must(w.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the status is in ProcessState
		close(p.exited)
	}()
	w.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if <-p.exited; w.t.Failed() && p.stderr.String() != "" {
			w.t.Logf("%s, %v:\n%.4000s", filepath.Base(cmd.Path), cmd.ProcessState, p.stderr.String())
		}
	})
	return p
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) signal(s syscall.Signal) {
	p.world.t.Helper()
	must(p.world.t, p.cmd.Process.Signal(s))
}

func (p *process) kill() {
	p.world.t.Helper()
	p.signal(syscall.SIGKILL)
	p.exits(-1)
}

func (p *process) stop() *process {
	p.world.t.Helper()
	p.signal(syscall.SIGTERM)
	return p.exits(0)
}

func (p *process) exits(status int) *process {
	t := p.world.t
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		t.Fatalf("still running; want exit status %d", status)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		t.Fatalf("exit status %d, want %d", got, status)
	}
	return p
}

// says waits for each phrase to appear on standard error.
func (p *process) says(phrases ...string) *process {
	p.world.t.Helper()
	for _, phrase := range phrases {
		phrase = p.world.expand(phrase)
		p.await(fmt.Sprintf("it says %q", phrase), func() bool { return strings.Contains(p.stderr.String(), phrase) })
	}
	return p
}

func (p *process) neverSaid(phrase string) {
	if t := p.world.t; strings.Contains(p.stderr.String(), phrase) {
		t.Helper()
		t.Errorf("it said %q", phrase)
	}
}

// await is world.await, but gives up as soon as the process has exited.
func (p *process) await(what string, done func() bool) {
	t := p.world.t
	t.Helper()
	p.world.await(what, func() bool {
		t.Helper()
		running, ok := p.running(), done()
		if !running && !ok {
			t.Fatalf("it exited before %s", what)
		}
		return ok
	})
}

// commits waits until a query has committed all that its input holds now.
func (p *process) commits(query, input string) {
	w := p.world
	w.t.Helper()
	ends := w.ends(input)
	p.await("query "+query+" commits its input", func() bool {
		positions := w.positions(query, input)
		for partition, end := range ends {
			if at, known := positions[partition]; !known || at < end {
				return false
			}
		}
		return true
	})
}

func (p *process) printed() []string {
	return slices.DeleteFunc(strings.Split(p.stdout.String(), "\n"), func(line string) bool { return line == "" })
}
