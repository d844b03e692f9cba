//go:build linux

package proc

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestParseCPU(t *testing.T) {
	got, err := parseCPU([]byte("7 (a (b) c) S 1 7 7 0 -1 4194304 90 0 0 0 150 25 999 999 20 0 1"))
	if err != nil || got != 1750*time.Millisecond {
		t.Errorf("got %v, %v; want 1.75s", got, err)
	}
	if _, err := parseCPU([]byte("7 (a) S 1")); err == nil {
		t.Error("a short status passed")
	}
}

func TestPeakMemoryIsTheChildsOwn(t *testing.T) {
	ballast := make([]byte, 64<<20)
	for i := range ballast {
		ballast[i] = 1
	}
	if own := readStatus(os.Getpid()).peakRSS(); own < int64(len(ballast)) {
		t.Fatalf("own peak is %d bytes, below what was just touched", own)
	}
	usage, err := Run(exec.Command("sleep", "0.2"))
	if err != nil || usage.PeakRSS == 0 || usage.PeakRSS > 32<<20 || usage.Wall < 200*time.Millisecond {
		t.Errorf("got %+v, %v", usage, err)
	}
	// Most of so small a program is its mapped code.
	if usage.PeakAnon == 0 || usage.PeakAnon >= usage.PeakRSS {
		t.Errorf("%d of %d resident bytes are anonymous", usage.PeakAnon, usage.PeakRSS)
	}
}

func TestDiskLeavesOutHoles(t *testing.T) {
	const written = 1 << 20
	dir := t.TempDir()
	path, data := filepath.Join(dir, "sparse"), make([]byte, written)
	_, _ = rand.Read(data) // so that no file system can compress it
	if err := errors.Join(os.WriteFile(path, data, 0o600), os.Truncate(path, 64*written)); err != nil {
		t.Fatal(err)
	}
	if got := WatchDisk(dir)(); got < written || got > 2*written {
		t.Errorf("got %d bytes, want about %d", got, written)
	}
}

func TestAFailureCancelsWaitingAndShowsTheLog(t *testing.T) {
	p, err := Start(exec.Command("sh", "-c", "echo no such topic >&2; exit 3"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := p.While(t.Context())
	defer cancel()
	<-ctx.Done()
	if err := p.Stop(); err == nil || !strings.Contains(err.Error(), "no such topic") {
		t.Errorf("got %v", err)
	}
}
