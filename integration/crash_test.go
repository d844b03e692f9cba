//go:build unix

package integration

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const checkpointOften = "SET checkpoint_interval = '100 milliseconds';"

func TestKillsAtRandomMomentsLoseAndDoubleNothing(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 3)
	stop := w.trickle()
	for range 6 {
		// The first kill of each round comes at work, and the second somewhere in the recovery from it.
		p, started := w.start(checkpointOften+chainScript), time.Now()
		p.commits("$stats", "$clicks")
		recovery := time.Since(started)
		time.Sleep(rand.N(500 * time.Millisecond))
		p.kill()
		p = w.start(checkpointOften + chainScript)
		time.Sleep(rand.N(min(recovery, time.Second)))
		p.kill()
	}
	stop()
	w.finish(chainScript).says(w.allUsed("$stats"))
	w.holdsChain()
}

// halfway leaves the stats query stopped, with open windows and more to read.
func halfway(t *testing.T) *world {
	w := newWorld(t)
	w.create("$clicks", 3)
	w.feed(2000)
	w.catchUp(statsScript)
	w.feed(1000)
	return w
}

func (w *world) finishStats(flags ...string) *process {
	w.t.Helper()
	p := w.finish(statsScript, flags...).says(w.allUsed("$stats"))
	w.holds("$stats", wantStats(w.clicks))
	return p
}

func (w *world) queryDir() string { return filepath.Join(w.stateDir, w.cluster, w.expand("$stats")) }

func TestLostStateDirectoryIsRebuilt(t *testing.T) {
	w := halfway(t)
	must(t, os.RemoveAll(w.queryDir()))
	w.finishStats()
}

func TestStaleStateDirectoryIsBroughtUpToDate(t *testing.T) {
	w := halfway(t)
	w.catchUp(statsScript, "--state-dir", t.TempDir())
	w.feed(1000)
	w.finishStats().neverSaid("rebuilding")
}

func TestCheckpointOlderThanTheTombstonesIsRebuilt(t *testing.T) {
	w := halfway(t)
	w.configure("@.changelog.$stats", "delete.retention.ms", "1")
	w.finishStats().says("is so old", "rebuilding")
}

func TestForeignStateDirectoryIsRebuilt(t *testing.T) {
	w := halfway(t)
	w.catchUp(declareClicks + "INSERT INTO $other SELECT word, SUM(num) FROM $clicks OVER (WINDOW 1 HOUR) GROUP BY word;")
	must(t, os.RemoveAll(w.queryDir()))
	must(t, os.Rename(filepath.Join(w.stateDir, w.cluster, w.expand("$other")), w.queryDir()))
	w.finishStats().says("belongs to another changelog topic")
}

func TestTornStateDirectoryIsRebuilt(t *testing.T) {
	t.Parallel()
	truncate := func(data []byte) []byte { return data[:len(data)/2] }
	overwrite := func(from, to int) func([]byte) []byte {
		return func(data []byte) []byte {
			copy(data[len(data)*from/100:len(data)*to/100], bytes.Repeat([]byte{0xa5}, len(data)))
			return data
		}
	}
	for name, tear := range map[string]struct {
		files  string
		damage func([]byte) []byte
	}{
		"table truncated":      {"*.sst", truncate},
		"table corrupted":      {"*.sst", overwrite(5, 60)},
		"table end corrupted":  {"*.sst", overwrite(90, 100)},
		"manifest corrupted":   {"MANIFEST", overwrite(70, 100)},
		"every file truncated": {"*", truncate},
	} {
		t.Run(name, func(t *testing.T) {
			w := halfway(t)
			files, _ := filepath.Glob(filepath.Join(w.queryDir(), tear.files))
			if len(files) == 0 {
				t.Fatalf("there is no %s to damage", tear.files)
			}
			for _, file := range files {
				data, err := os.ReadFile(file)
				must(t, errors.Join(err, os.WriteFile(file, tear.damage(data), 0o600)))
			}
			w.finishStats()
		})
	}
}

func TestStateIsRebuiltFromACompactedChangelog(t *testing.T) {
	const changelog = "@.changelog.$stats"
	w := newWorld(t)
	w.create("$clicks", 3)
	p := w.start(statsScript)
	for range 8 {
		w.feed(400)
		p.commits("$stats", "$clicks")
	}
	p.stop()
	ends, written := w.ends(changelog), len(w.consume(changelog))
	if w.fake == nil {
		w.configure(changelog, "segment.ms", "100")
		w.configure(changelog, "min.cleanable.dirty.ratio", "0.01")
	}
	w.configure(changelog, "delete.retention.ms", "1")
	w.await("compaction removes most of the changelog", func() bool {
		// Only a write rolls a segment, and the newest segment is never compacted.
		w.feed(100)
		if w.catchUp(statsScript); w.fake != nil {
			w.fake.Compact()
		}
		left := slices.DeleteFunc(w.consume(changelog), func(r *kgo.Record) bool { return r.Offset >= ends[r.Partition] })
		t.Logf("%d of the first %d records are left", len(left), written)
		return len(left) < written/4
	})
	must(t, os.RemoveAll(w.queryDir()))
	w.feed(500)
	w.finishStats()
}

func smallDisk(t *testing.T, size string) string {
	dir := t.TempDir()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size="+size, "tmpfs", dir).CombinedOutput(); err != nil {
		t.Skipf("needs to mount a small tmpfs: %v: %s", err, out)
	}
	t.Cleanup(func() { must(t, exec.Command("umount", dir).Run()) })
	return dir
}

func TestFullDiskIsWaitedForAtTheStart(t *testing.T) {
	w := halfway(t)
	w.stateDir = smallDisk(t, "80m")
	filler := filepath.Join(w.stateDir, "filler")
	must(t, os.WriteFile(filler, make([]byte, 80<<20), 0o600))
	p := w.start(statsScript).says("the disk is full", w.stateDir, "Nothing is lost")
	must(t, os.Remove(filler))
	p.says("can be written again").commits("$stats", "$clicks")
	p.stop()
	w.finishStats()
}

func TestDiskThatFillsUpOnlyPausesCheckpoints(t *testing.T) {
	w := halfway(t)
	w.stateDir = smallDisk(t, "100m")
	p := w.start(checkpointOften + statsScript)
	p.commits("$stats", "$clicks")
	filler := filepath.Join(w.stateDir, "filler")
	// A little is left, for a checkpoint that has already checked for room.
	must(t, os.WriteFile(filler, make([]byte, 98<<20), 0o600))
	w.feed(1000)
	p.says("the disk is full", "going on without checkpoints")
	w.feed(1000)
	p.commits("$stats", "$clicks")
	must(t, os.Remove(filler))
	p.says("checkpoints are being written again").kill()
	w.finishStats()
}

func TestSecondCopyFencesTheFirst(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 3)
	stop := w.trickle()
	first := w.start(chainScript)
	first.commits("$stats", "$clicks")
	second := w.start(chainScript, "--state-dir", t.TempDir())
	first.exits(1).says("has been fenced")
	second.commits("$stats", "$clicks")
	stop()
	second.stop()
	w.finish(chainScript).says(w.allUsed("$stats"))
	w.holdsChain()
}

func TestFrozenCopyIsFencedWhenItWakes(t *testing.T) {
	w := newWorld(t)
	w.create("$clicks", 3)
	stop := w.trickle()
	first := w.start(statsScript)
	first.commits("$stats", "$clicks")
	first.signal(syscall.SIGSTOP)
	second := w.start(statsScript, "--state-dir", t.TempDir())
	second.commits("$stats", "$clicks")
	second.commits("$stats", "$clicks") // the first wait could be met by a commit that was under way
	first.signal(syscall.SIGCONT)
	first.exits(1).says("has been fenced")
	second.commits("$stats", "$clicks")
	stop()
	second.stop()
	w.finishStats()
}

func TestStateDirectoryInUseIsRefused(t *testing.T) {
	w := halfway(t)
	first := w.start(statsScript)
	first.commits("$stats", "$clicks")
	w.start(statsScript).exits(1).says("another weir is using it")
	w.feed(500)
	first.commits("$stats", "$clicks")
	first.stop()
	w.finishStats()
}
