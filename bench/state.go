package main

import (
	"fmt"
	"log"
	"math"
	"runtime/debug"

	"github.com/weir/weir/bench/internal/report"
)

// The limits of -scale. The least leaves weir its least memory.
const (
	leastScale = 0.004
	mostScale  = 10.0
)

// scaled multiplies a size by -scale, to the nearest hundred.
func (o *options) scaled(n int) int { return int(math.Round(float64(n)*o.scale/100)) * 100 }

// memorySetting returns the flag that gives weir that many bytes.
func memorySetting(bytes int) string { return fmt.Sprintf("--set=memory=%d", bytes) }

// atScale keeps a figure from being taken for one at full size.
func (o *options) atScale(title string) string {
	if o.scale == 1 {
		return title
	}
	return fmt.Sprintf("%s (at -scale %g)", title, o.scale)
}

// releaseMemory gives what making an input took back to the page cache.
func releaseMemory() { debug.FreeOSMemory() }

// A stateRun is the measurement of a run whose state may have gone to disk.
type stateRun struct {
	measurement
	diskBytes int64
}

func (m measurement) perSecond() float64     { return float64(m.records) / m.Wall.Seconds() }
func (m measurement) anonMegabytes() float64 { return float64(m.PeakAnon) / 1e6 }

func (r stateRun) log() {
	log.Printf("  %s: %s records a second, %s per CPU-second, %.0f MB anonymous, %d MB on disk", r.name,
		report.Count(r.perSecond()), report.Count(r.perCPUSecond()), r.anonMegabytes(), r.diskBytes/1e6)
}

func (b *bench) addStateTable(title, note string, runs ...stateRun) {
	t := report.Table{Title: b.atScale(title), Note: note, Header: []string{
		"Run", "Records", "Result rows", "Records a second", "Records per CPU-second", "Wall s", "Peak anonymous MB", "Disk MB",
	}}
	for _, r := range runs {
		t.Add(r.name, report.Count(r.records), report.Count(r.rows), report.Count(r.perSecond()), report.Count(r.perCPUSecond()),
			seconds(r.Wall), report.Count(r.anonMegabytes()), report.Count(r.diskBytes/1e6))
	}
	b.results.add(t)
}
