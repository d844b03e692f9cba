package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/nexmark"
	"github.com/weir/weir/bench/internal/proc"
)

// nexmarkPeer has heap enough that the collector does not slow the queries with large state.
var nexmarkPeer = peer{module: "flink", class: "weir.bench.NexmarkPeer", heap: "3g"}

// savedFigures are Flink's latest, by query. They let weir's side run alone.
type savedFigures map[string]savedFigure

type savedFigure struct {
	Origin       string  `json:"origin"`
	Seed         uint64  `json:"seed"`
	Events       int     `json:"events"`
	PerCPUSecond float64 `json:"events_per_cpu_second"`
	Megabytes    float64 `json:"peak_mb"`
	nexmark.Digest
}

func readFigures(path string) (savedFigures, error) {
	figures := savedFigures{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return figures, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &figures)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return figures, nil
}

func (s savedFigures) write(path string) error {
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}

func (s savedFigures) origin() string {
	origins := map[string]bool{}
	for _, figure := range s {
		origins[figure.Origin] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(origins)), " and ")
}

func (n *nexmarkRun) checkSaved() error {
	for _, q := range nexmarkQueries {
		if f := n.flink[q.name]; n.asksFor(q) && (f.Seed != n.events.Seed || f.Events != n.events.Events) {
			return fmt.Errorf("%s has no figure for %s with -events %d and -seed %d: run once with -engines weir,flink",
				n.saved, q.name, n.events.Events, n.events.Seed)
		}
	}
	return nil
}

// runFlink runs a query to the end of the input, and saves its figures. The first two thirds warm the JVM.
// Closing the last windows, the last commit and shutting down are not measured either.
func (n *nexmarkRun) runFlink(ctx context.Context, dir string, q nexmarkQuery) (*nexmark.Rows, error) {
	script, output, err := n.script(ctx, dir, "flink", q)
	if err != nil {
		return nil, err
	}
	warmUp := n.events.Events / 3 * 2
	cmd, err := nexmarkPeer.java(ctx, dir, []string{"-Xms" + nexmarkPeer.heap, "-Xmx" + nexmarkPeer.heap},
		script, filepath.Join(dir, "state"), fmt.Sprint(peerCommitInterval.Milliseconds()), strconv.Itoa(runtime.NumCPU()),
		strconv.Itoa(warmUp), strconv.Itoa(n.events.Events))
	if err != nil {
		return nil, err
	}
	var printed bytes.Buffer
	cmd.Stdout = &printed
	m := measurement{name: q.name + ", Flink SQL"}
	if m.Usage, err = proc.Run(cmd); err != nil {
		return nil, err
	}
	_, figures, _ := strings.Cut(printed.String(), "measured ")
	if _, err := fmt.Sscan(figures, &m.records, &m.CPU, &m.Wall); err != nil || m.records == 0 || m.CPU == 0 {
		return nil, fmt.Errorf("no measurement in %q: raise -events", printed.String())
	}
	m.log()
	rows := nexmark.NewRows(q.keyFields)
	if err := n.broker.ReadAll(ctx, output, rows.Add); err != nil {
		return nil, err
	}
	n.flink[q.name] = savedFigure{
		Origin: fmt.Sprintf("%s, %d cores of %s", time.Now().UTC().Format(time.DateOnly), runtime.NumCPU(), processor()),
		Seed:   n.events.Seed, Events: n.events.Events,
		PerCPUSecond: float64(int(m.perCPUSecond())), Megabytes: float64(int(m.megabytes())), Digest: rows.Digest(),
	}
	return rows, n.flink.write(n.saved)
}
