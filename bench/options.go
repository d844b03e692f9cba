package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"
)

// minRecords leaves the window suite at least one record a second.
const minRecords = 100_000

type options struct {
	suites  []suite
	command string

	weir, duckdb, brokerKind, engines  string
	resultsPath, plots, saved, queries string

	seed                                   uint64
	records, peerRecords, peerWarmUp, rate int
	repeats, events                        int
	duration, timeout, streamsLimit        time.Duration
	scale                                  float64
}

// quickDefaults apply to the flags that `quick` was not given.
var quickDefaults = map[string]string{"broker": "embedded", "records": "2000000", "repeats": "1", "duration": "5s"}

// stateDefaults do the same when a suite of the state group is run.
var stateDefaults = map[string]string{"timeout": "20m"}

func (o *options) flags(out io.Writer) *flag.FlagSet {
	f := flag.NewFlagSet("bench", flag.ContinueOnError)
	f.SetOutput(out)
	f.StringVar(&o.weir, "weir", "../bin/weir", "the weir `binary`")
	f.StringVar(&o.duckdb, "duckdb", "", "the DuckDB `binary` (default: from PATH, or else installed from conda-forge)")
	f.StringVar(&o.brokerKind, "broker", "kafka", "kafka, or embedded for weir's own")
	f.StringVar(&o.engines, "engines", "weir,flink,streams", "which engines the peers, keys, nexmark and state-kafka suites run")
	f.StringVar(&o.resultsPath, "results", "results.md", "the `file` to write the tables to")
	f.StringVar(&o.plots, "plots", "../docs/plots", "the `directory` to draw plots in")
	f.Uint64Var(&o.seed, "seed", 1, "seed of the generated records")
	f.IntVar(&o.records, "records", 10_000_000, "records in the reference input; other inputs are sized from it")
	f.IntVar(&o.peerRecords, "peer-records", 3_000_000, "records in each of Flink's measurements on 1,000 keys; Kafka Streams gets a third")
	f.IntVar(&o.peerWarmUp, "peer-warm-up", 3_000_000, "records that Flink processes before it is measured; Kafka Streams gets a third")
	f.IntVar(&o.events, "events", 3_000_000, "events in the nexmark suite; the first two thirds warm Flink up")
	f.StringVar(&o.queries, "queries", "", "which queries the nexmark suite runs, as in q5,q7 (default: all)")
	f.StringVar(&o.saved, "saved", "nexmark/flink.json", "the `file` of Flink's Nexmark figures: written when Flink runs, and read when it does not")
	f.IntVar(&o.rate, "rate", 40_000, "mean records a second in the trigger and sweep suites")
	f.IntVar(&o.repeats, "repeats", 3, "runs to take the median of")
	f.DurationVar(&o.duration, "duration", 10*time.Second, "length of an idle or trigger run; a sweep run takes half, and a server run five times as long")
	f.DurationVar(&o.timeout, "timeout", 5*time.Minute, "limit on any one run; with a state suite, 20m")
	f.Float64Var(&o.scale, "scale", 1, "multiplies the keys, plates, records and memory of the state suites, and the records of scaling and costs")
	f.DurationVar(&o.streamsLimit, "streams-limit", 40*time.Second, "how long Kafka Streams is measured for in state-kafka")
	f.Usage = func() {
		var b strings.Builder
		b.WriteString("Usage: go run . [flags] SUITE...\n\n  all          every suite but those of state\n")
		b.WriteString("  state        those named state-\n")
		b.WriteString("  quick        those marked *, small, once, on the embedded broker\n")
		for _, s := range suites {
			if s.quick {
				s.about += " *"
			}
			fmt.Fprintf(&b, "  %-12s %s\n", s.name, s.about)
		}
		_, _ = fmt.Fprintf(out, "%s\nFlags:\n", b.String())
		f.PrintDefaults()
	}
	return f
}

// parseOptions takes flags before, between and after the names of suites.
func parseOptions(args []string, out io.Writer) (options, error) {
	o := options{command: strings.Join(args, " ")}
	f := o.flags(out)
	var names []string
	for ; ; args = f.Args()[1:] {
		if err := f.Parse(args); err != nil {
			return o, err
		}
		if f.NArg() == 0 {
			break
		}
		names = append(names, f.Arg(0))
	}
	if len(names) == 0 {
		f.Usage()
		return o, errors.New("name a suite")
	}
	for _, name := range names {
		if name != "quick" && !slices.ContainsFunc(suites, func(s suite) bool { return s.name == name || s.group() == name }) {
			return o, fmt.Errorf("no suite is named %q; -help lists them", name)
		}
	}
	quick := slices.Contains(names, "quick")
	for _, s := range suites {
		if slices.Contains(names, s.group()) || slices.Contains(names, s.name) || quick && s.quick {
			o.suites = append(o.suites, s)
		}
	}
	defaults := map[string]string{}
	if quick {
		maps.Copy(defaults, quickDefaults)
	}
	if slices.ContainsFunc(o.suites, func(s suite) bool { return s.group() == "state" }) {
		maps.Copy(defaults, stateDefaults)
	}
	f.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := f.Set(name, value); err != nil {
			return o, err
		}
	}
	return o, o.validate()
}

func (o *options) validate() error {
	for name := range strings.SplitSeq(o.engines, ",") {
		if name != "weir" && !slices.ContainsFunc(peers, func(p peer) bool { return p.module == name }) {
			return fmt.Errorf("-engines takes weir, flink and streams, not %q", name)
		}
	}
	for name := range strings.SplitSeq(o.queries, ",") {
		if o.queries != "" && !slices.ContainsFunc(nexmarkQueries, func(q nexmarkQuery) bool { return q.name == name }) {
			return fmt.Errorf("-queries takes the names of the queries in nexmark/weir, such as q5, not %q", name)
		}
	}
	switch {
	case o.brokerKind != "kafka" && o.brokerKind != "embedded":
		return fmt.Errorf("-broker must be kafka or embedded, not %q", o.brokerKind)
	case min(o.records, o.events) < minRecords:
		return fmt.Errorf("-records and -events must be at least %d", minRecords)
	case o.rate < 1000:
		return errors.New("-rate must be at least 1000")
	case min(o.repeats, o.peerRecords, o.peerWarmUp) < 1:
		return errors.New("-repeats, -peer-records and -peer-warm-up must be positive")
	case min(o.duration, o.timeout, o.streamsLimit) < time.Second:
		return errors.New("-duration, -timeout and -streams-limit must be at least 1s")
	case !(o.scale >= leastScale && o.scale <= mostScale):
		return fmt.Errorf("-scale must be from %g to %g", leastScale, mostScale)
	}
	return nil
}

func (o *options) runs(engine string) bool {
	return slices.Contains(strings.Split(o.engines, ","), engine)
}

func (o *options) asksFor(q nexmarkQuery) bool {
	return o.queries == "" || slices.Contains(strings.Split(o.queries, ","), q.name)
}
