package main

import (
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/report"
)

// results collects what the suites find, printing each table as it comes.
type results struct {
	report.Targets
	tables strings.Builder
	failed []string
}

func (r *results) add(t report.Table) {
	fmt.Print(t.Markdown())
	r.tables.WriteString(t.Markdown())
}

// AtLeast records a target, and says at once whether it was met.
func (r *results) AtLeast(measure string, got, goal float64, unit string) {
	r.Targets.AtLeast(measure, got, goal, unit)
	log.Printf("  %s", r.Latest())
}

// AtMost is like AtLeast.
func (r *results) AtMost(measure string, got, goal float64, unit string) {
	r.Targets.AtMost(measure, got, goal, unit)
	log.Printf("  %s", r.Latest())
}

// finish prints the targets and writes the results file.
func (r *results) finish(o options) error {
	summary := r.Markdown()
	if len(r.failed) > 0 {
		summary += fmt.Sprintf("**Failed, with no figures or only some: %s.**\n\n", strings.Join(r.failed, ", "))
	}
	fmt.Print(summary)
	text := fmt.Sprintf("# Benchmark results\n\n`go run . %s` on %s: %d cores of %s, broker %s, repeats %d.\n\n%s%s",
		o.command, time.Now().UTC().Format(time.DateOnly), runtime.NumCPU(), processor(), o.brokerKind, o.repeats,
		summary, r.tables.String())
	return os.WriteFile(o.resultsPath, []byte(strings.TrimSuffix(text, "\n")), 0o644)
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		return string(model[1])
	}
	return runtime.GOARCH
}
