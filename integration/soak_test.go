//go:build unix

package integration

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/engine"
)

var soakFor = flag.Duration("soak", 0, "run TestSoak for this long")

// soakVariable makes the test binary run a soakJob, in a process that holds nothing but the engine.
const soakVariable = "WEIR_TEST_SOAK_JOB"

type soakJob struct {
	Script, Cluster, StateDir string
	Brokers                   []string
}

// soakProcess runs the engine, and prints its number of goroutines a few times a second.
func soakProcess(encoded string) int {
	var job soakJob
	if err := json.Unmarshal([]byte(encoded), &job); err != nil {
		panic(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	_, err := engine.Run(ctx, job.Script, engine.Config{
		Brokers: job.Brokers, Cluster: job.Cluster, StateDir: job.StateDir,
		Notice:   func(message string) { fmt.Fprintln(os.Stderr, message) },
		Progress: func([]engine.Status) { fmt.Println(runtime.NumGoroutine()) },
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// gauge is something that must stay level. It has grown if its last third is above its middle
// third by more than a tenth plus slack.
type gauge struct {
	name    string
	slack   float64
	read    func() float64
	samples []float64
}

func TestSoak(t *testing.T) {
	const perTick, ticksPerSecond, words = 500, 10, 1000
	if *soakFor == 0 {
		t.Skip("runs only with -soak DURATION: make soak")
	} else if *soakFor < 30*time.Second {
		t.Fatal("-soak must be at least 30s, for the windows to fill")
	}
	w := newSerialWorld(t)
	w.create("$clicks", 4)
	job, err := json.Marshal(soakJob{w.expand(chainScript), w.cluster, w.stateDir, w.brokers})
	must(t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), soakVariable+"="+string(job))
	p := w.launch(cmd)
	p.commits("$stats", "$clicks")
	gauges := []*gauge{
		{name: "resident memory, MB", slack: 8, read: p.residentMegabytes},
		{name: "state directory, MB", slack: 8, read: w.stateMegabytes},
		{name: "goroutines", slack: 2, read: p.goroutines},
	}

	ticker := time.NewTicker(time.Second / ticksPerSecond)
	defer ticker.Stop()
	sent := 0
	for started, tick := time.Now(), 1; time.Since(started) < *soakFor; tick++ {
		now, records := <-ticker.C, make([]*kgo.Record, perTick)
		for i := range records {
			// Words keep being replaced, so that state which is never freed shows as growth.
			c := click{fmt.Sprint("w", tick+rand.IntN(words)), rand.IntN(100), now}
			records[i] = w.record("$clicks", i%w.partitions, c.String())
		}
		w.produce(records...)
		if sent += perTick; tick%ticksPerSecond == 0 {
			for _, g := range gauges {
				g.samples = append(g.samples, g.read())
			}
		}
	}
	p.commits("$stats", "$clicks")
	p.commits("$minutes", "$stats")
	p.stop()

	t.Logf("%d records in %v; the mean and peak of each third:", sent, *soakFor)
	for _, g := range gauges {
		var means [3]float64
		line := fmt.Sprintf("%-20s", g.name)
		for i := range means {
			third := g.samples[len(g.samples)*i/3 : len(g.samples)*(i+1)/3]
			for _, sample := range third {
				means[i] += sample / float64(len(third))
			}
			line += fmt.Sprintf("  %7.1f (%6.1f)", means[i], slices.Max(third))
		}
		if t.Log(line); means[2] > means[1]*1.1+g.slack {
			t.Errorf("%s: grew from %.1f to %.1f", g.name, means[1], means[2])
		}
	}
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	must(t, err)
	return n
}

func (p *process) goroutines() float64 {
	p.await("it counts its goroutines", func() bool { return len(p.printed()) > 0 })
	lines := p.printed()
	return number(p.world.t, lines[len(lines)-1])
}

func (p *process) residentMegabytes() float64 {
	kilobytes, err := exec.Command("ps", "-o", "rss=", "-p", fmt.Sprint(p.cmd.Process.Pid)).Output()
	must(p.world.t, err)
	return number(p.world.t, string(kilobytes)) / 1024
}

// stateMegabytes counts blocks, since Badger's files are sparse.
func (w *world) stateMegabytes() (megabytes float64) {
	must(w.t, filepath.WalkDir(w.stateDir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil { // else Badger has just removed it
			megabytes += float64(info.Sys().(*syscall.Stat_t).Blocks) * 512 / (1 << 20)
		}
		return nil
	}))
	return megabytes
}
