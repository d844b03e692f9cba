package engine

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// planCases are what random plans must have had, on files or on topics.
func planCases() []string {
	cases := []string{
		"chain", "UNION ALL", "UNNEST", "outer UNNEST", "DISTINCT", "sessions", "row windows", "time windows", "inherited window", "windowed rows",
		"LIMIT", "ROW_NUMBER", "RANK", "DENSE_RANK", "LAG", "ROWS frame", "RANGE frame", "duplicates dropped", "self join", "join of a join",
		"INNER lookup", "LEFT lookup", "INNER AS OF", "LEFT AS OF",
		"late", "partly late", "tie in time", "tie at the limit", "records exactly a gap apart", "NULL key given alone", "spilled",
	}
	for _, kind := range joinKinds {
		cases = append(cases, kind+" window join", kind+" interval join")
	}
	for _, t := range modelTypes {
		cases = append(cases, "key "+t.name, "carried "+t.name)
	}
	for _, m := range measures {
		cases = append(cases, m.sql)
	}
	return cases
}

func (p *randomPlan) report(seen *tally) {
	for name, happened := range p.features {
		seen.note(name, happened && !p.loose)
	}
	seen.note("checked against another run", p.loose)
}

func TestRandomPlansOnFilesMatchTheModel(t *testing.T) {
	trySeeds(t, planCases(), func(t *testing.T, seed uint64, seen *tally) {
		p := newPlan(seed, true, 300)
		files, inputs := map[string][]byte{}, map[string]string{}
		for _, x := range p.input {
			files[x.topic] = append(append(files[x.topic], x.delivery().value...), '\n')
		}
		for topic, content := range files {
			inputs[topic] = writeFile(t, topic+".jsonl", string(content))
		}
		var spilled atomic.Bool
		runs := []testHooks{{threads: 3, pieceRows: 1 + p.r.IntN(20)}, {threads: 1}}
		if seed%2 == 0 {
			runs[0] = cramp(runs[0], p.r.IntN, func() { spilled.Store(true) })
		}
		for run, hooks := range runs {
			var out bytes.Buffer
			statuses, err := Run(t.Context(), p.script(), Config{Inputs: inputs, Output: &out, StateDir: t.TempDir(), test: hooks})
			if err != nil {
				t.Fatalf("%v\n%s", err, p.script())
			}
			rows := slices.Sorted(slices.Values(splitLines(out.String())))
			if p.loose && run == 0 {
				p.want = rows
			}
			if diff := difference(rows, p.want) + p.miscounts(statuses); diff != "" {
				t.Fatalf("%s\n%s", diff, p.script())
			}
			p.settings = ""
		}
		seen.note("spilled", spilled.Load())
		p.report(seen)
	})
}

// TestSimulationOfPlans is TestSimulation for trees of operators over several topics.
func TestSimulationOfPlans(t *testing.T) {
	cases := append(planCases(), "running total", "unequal partitions", "looked up a deleted row", "checked against another run",
		"killed", "killed while recovering", "killed in a checkpoint", "commit unanswered", "disk lost", "compacted", "recovered in place", "stopped for the disk", "met a damaged block")
	trySeeds(t, cases, func(t *testing.T, seed uint64, seen *tally) {
		p := newPlan(seed, false, 200)
		synctest.Test(t, func(t *testing.T) {
			s := newSimulation(t, rand.New(rand.NewPCG(seed, 4)), p.script(), seen)
			s.deliver(p.begin(s.world)...)
			statuses := s.endure(p.rest())
			if p.loose {
				s.require(p.runAgain(t))
			}
			s.require(difference(p.results(s.world), p.want) + p.miscounts(statuses))
			for query := range p.origins {
				if !p.loose {
					s.requireLetters(p.counts(query), query)
				}
			}
		})
		p.report(seen)
	})
}

// begin creates the topics, and returns what they must hold before a query starts.
func (p *randomPlan) begin(w *world) (first []delivery) {
	for _, topic := range slices.Sorted(maps.Keys(p.partitions)) {
		w.create(topic, p.partitions[topic])
	}
	for _, x := range p.records("latest") {
		first = append(first, x.delivery())
	}
	return first
}

func (p *randomPlan) rest() (all []delivery) {
	for _, x := range p.input {
		if x.topic != "latest" {
			all = append(all, x.delivery())
		}
	}
	return all
}

// runAgain takes the rows to want from a run with no faults and other settings.
func (p *randomPlan) runAgain(t *testing.T) (difference string) {
	w := newWorld(t)
	w.deliver(append(p.begin(w), p.rest()...)...)
	p.settings = "SET shards = 6;"
	if err := w.start(p.script(), Config{Until: UntilEnd}).wait(); err != nil {
		return err.Error()
	}
	p.want = p.results(w)
	return ""
}

func (p *randomPlan) results(w *world) []string {
	if !p.total {
		return slices.Sorted(slices.Values(w.values("out")))
	}
	latest := map[string]string{}
	for _, r := range w.read("out") {
		latest[string(r.Key)] = string(r.Value)
	}
	return slices.Sorted(maps.Values(latest))
}
