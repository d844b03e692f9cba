package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/bench/internal/nexmark"
	"github.com/weir/weir/bench/internal/proc"
	"github.com/weir/weir/bench/internal/report"
)

// A nexmarkQuery has a file of its name in nexmark/weir and in nexmark/flink.
type nexmarkQuery struct {
	name, about string
	// keyFields is how many of the first columns are the key, if the result is a table of changes.
	keyFields int
}

var nexmarkQueries = []nexmarkQuery{
	{"q0", "pass through", 0},
	{"q1", "currency conversion", 0},
	{"q2", "selection", 0},
	{"q5", "hot items", 0},
	{"q7", "highest bid", 0},
	{"q8", "new users", 0},
	{"q11", "user sessions", 0},
	{"q13", "side input", 0},
	{"q14", "calculation", 0},
	{"q15", "bidding statistics", 1},
	{"q16", "channel statistics", 2},
	{"q17", "auction statistics", 2},
	{"q18", "last bid", 2},
	{"q21", "channel id", 0},
	{"q22", "directories", 0},
}

// A nexmarkRun is what the queries of one run of the suite share.
type nexmarkRun struct {
	*bench
	events      nexmark.Stream
	input, side string
	flink       savedFigures
}

func suiteNexmark(ctx context.Context, b *bench) error {
	n := &nexmarkRun{bench: b, events: nexmark.Stream{Seed: b.seed, Events: b.events}, side: filepath.Join(b.dir, "side.csv")}
	if err := n.prepare(ctx); err != nil {
		return err
	}
	defer delete(b.topics, n.events)
	t := report.Table{
		Title: "Nexmark",
		Note: fmt.Sprintf("%s events, Kafka to Kafka, exactly once, JSON in and out. weir is measured from start to exit, "+
			"and Flink SQL once warm, on the last third. The two gave the same rows.", report.Count(b.events)),
		Header: []string{"Query", "Result rows", "weir, events per CPU-second", "Flink, events per CPU-second", "Ratio", "weir, peak MB", "Flink, peak MB"},
	}
	if !b.runs("flink") {
		t.Note += " **Flink did not run: its figures and rows are those saved on " + n.flink.origin() + ".**"
		t.Header[3] += " (saved)"
	}
	var ratios []float64
	var failures []error
	for _, q := range nexmarkQueries {
		if !b.asksFor(q) || ctx.Err() != nil {
			continue
		}
		ours, err := n.measureQuery(ctx, q)
		if err != nil {
			log.Printf("  %s failed", q.name)
			failures = append(failures, fmt.Errorf("%s: %w", q.name, err))
		} else if b.runs("weir") {
			theirs := n.flink[q.name]
			ratio := ours.perCPUSecond() / theirs.PerCPUSecond
			ratios = append(ratios, ratio)
			t.Add(q.name+", "+q.about, report.Count(ours.rows), report.Count(ours.perCPUSecond()), report.Count(theirs.PerCPUSecond),
				fmt.Sprintf("%.2f", ratio), report.Count(ours.megabytes()), report.Count(theirs.Megabytes))
		}
	}
	if len(ratios) > 0 {
		n.conclude(t, ratios)
	}
	return errors.Join(failures...)
}

func (n *nexmarkRun) conclude(t report.Table, ratios []float64) {
	var logs float64
	for _, ratio := range ratios {
		logs += math.Log(ratio)
	}
	mean, against := math.Exp(logs/float64(len(ratios))), "Flink"
	if !n.runs("flink") {
		against = "Flink's saved figures"
	}
	t.Add("Geometric mean", "", "", "", fmt.Sprintf("%.2f", mean), "", "")
	n.results.add(t)
	n.results.AtLeast(fmt.Sprintf("Nexmark against %s, geometric mean of %d queries", against, len(ratios)), mean, 5, "x")
	n.results.AtLeast("Nexmark against "+against+", the worst query", slices.Min(ratios), 1, "x")
}

func (n *nexmarkRun) prepare(ctx context.Context) (err error) {
	if n.flink, err = readFigures(n.saved); err != nil {
		return err
	}
	if n.runs("flink") {
		err = n.preparePeers(ctx)
	} else {
		err = n.checkSaved()
	}
	if err != nil {
		return err
	}
	if err := os.WriteFile(n.side, nexmark.SideInput(), 0o644); err != nil {
		return err
	}
	if n.input, err = n.newTopic(ctx, "events"); err != nil {
		return err
	}
	n.topics[n.events] = n.input
	log.Printf("  loading %s events", report.Count(n.events.Events))
	return n.broker.LoadValues(ctx, n.input, n.events.Events, n.events.AppendEvent)
}

func (n *nexmarkRun) measureQuery(ctx context.Context, q nexmarkQuery) (m measurement, err error) {
	var theirs *nexmark.Rows
	if n.runs("flink") {
		err := n.attempt(ctx, func(ctx context.Context, dir string) (err error) {
			theirs, err = n.runFlink(ctx, dir, q)
			return err
		})
		if err != nil {
			return m, fmt.Errorf("Flink SQL: %w", err) //nolint:staticcheck // a name
		}
	}
	if !n.runs("weir") {
		return m, nil
	}
	all, err := n.measure(ctx, contender{q.name + ", weir", func(ctx context.Context, dir string) (measurement, error) {
		return n.runWeir(ctx, dir, q, theirs)
	}})
	if err != nil {
		return m, err
	}
	return all[0], nil
}

// script writes out an engine's SQL for a query, to a new output topic.
func (n *nexmarkRun) script(ctx context.Context, dir, engine string, q nexmarkQuery) (path, output string, err error) {
	if output, err = n.newTopic(ctx, "results"); err != nil {
		return "", "", err
	}
	schema, schemaErr := os.ReadFile(filepath.Join("nexmark", engine, "schema.sql"))
	query, queryErr := os.ReadFile(filepath.Join("nexmark", engine, q.name+".sql"))
	names := strings.NewReplacer("${brokers}", n.broker.Addr, "${input}", n.input, "${output}", output, "${side}", n.side)
	path = filepath.Join(dir, "query.sql")
	return path, output, errors.Join(schemaErr, queryErr, os.WriteFile(path, []byte(names.Replace(string(schema)+string(query))), 0o644))
}

// runWeir checks weir's rows against theirs or, if Flink did not run, against its saved digest.
func (n *nexmarkRun) runWeir(ctx context.Context, dir string, q nexmarkQuery, theirs *nexmark.Rows) (m measurement, err error) {
	script, output, err := n.script(ctx, dir, "weir", q)
	if err != nil {
		return m, err
	}
	cmd := exec.CommandContext(ctx, n.weir, "run", script, "--brokers", n.broker.Addr, "--state-dir", filepath.Join(dir, "state"), "--until", "end")
	if m, err = n.withBrokerCPU(func() (proc.Usage, error) { return proc.Run(cmd) }); err != nil {
		return m, err
	}
	ours := nexmark.NewRows(q.keyFields)
	if err := n.broker.ReadAll(ctx, output, ours.Add); err != nil {
		return m, err
	}
	got, want := ours.Digest(), n.flink[q.name].Digest
	m.records, m.rows = n.events.Events, got.Rows
	switch {
	case got.Rows == 0:
		return m, errors.New("there are no rows to compare: raise -events")
	case got == want:
		return m, nil
	case theirs == nil:
		return m, fmt.Errorf("wrong output: the %d rows differ from the %d that Flink gave; run Flink too to see how", got.Rows, want.Rows)
	}
	return m, n.explainDifference(ctx, output, ours, theirs)
}

func (n *nexmarkRun) explainDifference(ctx context.Context, output string, ours, theirs *nexmark.Rows) error {
	a, b := ours.Sorted(), theirs.Sorted()
	surplus, example := nexmark.Surplus(a, b), ""
	err := n.broker.ReadAll(ctx, output, func(row []byte) error {
		if _, found := slices.BinarySearch(surplus, ours.Hash(row)); found && example == "" {
			example = ", such as " + string(row)
		}
		return nil
	})
	return errors.Join(err, fmt.Errorf("wrong output: %d of Flink's %d rows are missing, and %d of weir's %d are not Flink's%s",
		len(nexmark.Surplus(b, a)), len(b), len(surplus), len(a), example))
}
