package embedded

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

const victimDir = "EMBEDDED_TEST_VICTIM_DIR"

var kills = flag.Int("kills", 15, "how often TestKillLoop kills the broker")

func TestMain(m *testing.M) {
	if dir := os.Getenv(victimDir); dir != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // it ends if the test dies
			os.Exit(1)
		}()
		writeUntilKilled(dir)
	}
	m.Run()
}

// writeUntilKilled runs a broker and, as a server does, its client in one process.
// It prints each step of each transaction.
func writeUntilKilled(dir string) {
	s := openSession(dir)
	s.ensure("rows")
	s.ensure("catalog")
	p := s.writer()
	for n := 0; ; n++ {
		value := fmt.Sprintf("%d-%d", os.Getpid(), n)
		if rand.IntN(5) == 0 {
			check(s.send(p, "rows", "aborted"))
			p = s.writer()
		}
		fmt.Println("writing", value)
		check(s.send(p, "rows", value))
		check(s.send(p, "catalog", value))
		fmt.Println("committing", value)
		check(p.Commit(s.ctx))
		fmt.Println("committed", value)
	}
}

// killOnce returns the values that were committed, and the one that may have been.
func killOnce(t *testing.T, dir string) (sure []string, doubtful string) {
	victim := exec.Command(must(os.Executable()))
	victim.Env, victim.Stderr = append(os.Environ(), victimDir+"="+dir), os.Stderr
	must(victim.StdinPipe())
	lines := bufio.NewScanner(must(victim.StdoutPipe()))
	check(victim.Start())
	kill := func() { _ = victim.Process.Kill() }
	if rand.IntN(4) == 0 { // perhaps while it repairs
		defer time.AfterFunc(rand.N(30*time.Millisecond), kill).Stop()
	}
	for n, last := 0, 3+rand.IntN(2); lines.Scan(); n++ {
		if n == last { // during the second transaction's writes or its commit, which are too quick for a timer
			for until := time.Now().Add(rand.N(600 * time.Microsecond)); time.Now().Before(until); {
				runtime.Gosched()
			}
			kill()
		}
		if step, value, _ := strings.Cut(lines.Text(), " "); step == "committed" {
			sure, doubtful = append(sure, value), ""
		} else {
			doubtful = value
		}
	}
	if err := victim.Wait(); victim.ProcessState.Exited() {
		t.Fatalf("the broker ended by itself: %v", err)
	}
	return sure, doubtful
}

func TestKillLoop(t *testing.T) {
	dir := t.TempDir()
	s := openSession(dir)
	id := s.ensure("catalog").ID()
	s.ensure("rows")
	s.close()
	var want []string
	undecided := 0
	for range *kills {
		sure, doubtful := killOnce(t, dir)
		want = append(want, sure...)
		s := openSession(killedCopy(t, dir)) // so that the next victim finds what the last one left
		if got := s.committed(t, "rows"); doubtful != "" {
			if undecided++; slices.Contains(got, doubtful) {
				want = append(want, doubtful)
			}
		}
		s.expect(t, "rows", want...)
		s.expect(t, "catalog", want...)
		if now := s.ensure("catalog").ID(); now != id {
			t.Fatalf("the topic's id went from %s to %s", id, now)
		}
		s.close()
	}
	t.Logf("%d transactions; %d of %d kills came during one", len(want), undecided, *kills)
	if undecided == 0 {
		t.Error("no kill came during a transaction")
	}
}
