package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/engine/internal/planner"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/sql"
)

// predict is Explain, with a prediction for each topology and the number of servers that the load needs.
// It returns the JSON that POST /v1/plans gives, and needs no server.
func predict(ctx context.Context, script string, config Config, load entry.Load) ([]byte, error) {
	r := &run{Config: config}
	defer r.disconnect()
	question := api.Question{
		SQL: script, Rate: load.Rate, Partitions: load.Partitions, Keys: load.Keys, RecordBytes: load.RecordBytes,
		Servers: load.Servers, Cores: load.Cores, Sizing: load.Sizing,
	}
	plans, err := newAdviser(ctx, r, question, 0).planScript(catalog.New(), sql.Env{})
	if err != nil {
		return nil, err
	}
	return json.Marshal(plans)
}

func checkQuestion(q api.Question) error {
	const mostServers, mostCores, mostKeys, mostBytes = 10_000, 1024, 1e12, 1e9
	for _, f := range []struct {
		name        string
		value, most float64
	}{
		{"rate", q.Rate, planner.MaxRate}, {"keys", float64(q.Keys), mostKeys}, {"record-bytes", float64(q.RecordBytes), mostBytes},
		{"partitions", float64(q.Partitions), sql.MaxPartitions}, {"servers", float64(q.Servers), mostServers},
		{"cores", float64(q.Cores), mostCores}, {"memory", float64(q.MemoryBytes), memory.Most},
	} {
		if !(f.value >= 0 && f.value <= f.most) {
			return invalidf("--%s: %.0f is not from 0 to %.0f", f.name, f.value, f.most)
		}
	}
	return nil
}

// explained compiles a script, and gives the text of its answers.
func (r *run) explained(ctx context.Context, script string, env sql.Env) (*sql.Script, string, error) {
	var answers strings.Builder
	r.Output, r.Format, r.impatient = &answers, string(render.Table), true
	if err := r.checkConfig(); err != nil {
		return nil, "", err
	}
	compiled, err := r.compile(ctx, script, env, false)
	if err == nil && len(compiled.Queries)+len(compiled.Answers) == 0 {
		err = errNoQuery
	}
	if err == nil {
		err = r.printAnswers(ctx, compiled.Answers)
	}
	return compiled, answers.String(), err
}

func (a *adviser) planScript(submitted *catalog.Catalog, env sql.Env) (api.Plans, error) {
	if err := checkQuestion(a.given); err != nil {
		return api.Plans{}, err
	}
	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	script, answers, err := a.run.explained(ctx, a.given.SQL, env)
	if err != nil {
		return api.Plans{}, err
	}
	plans := api.Plans{Answers: answers, Queries: []api.Plan{}, Enough: true}
	var sized []planner.Option
	for _, q := range script.Queries {
		plan := api.Plan{Name: q.Name, Operators: q.Explain()}
		if q.Target != nil || a.given.Sizing {
			shards, fixed := sql.DefaultShards, planner.Fixed{Topology: q.Settings.Topology, Why: "the setting topology asks for it"}
			old := submitted.Queries[q.Name]
			if old != nil && old.Topology.Shared() && fixed.Topology == "" {
				shards, fixed = old.Shards, planner.Fixed{Topology: old.Topology, Why: "its state is shared in that way already"}
			}
			advice, option := a.advise(q, cmp.Or(q.Settings.Shards, shards), fixed, nil)
			if old != nil {
				advice.Current = string(cmp.Or(old.Topology, sql.Single))
			}
			plan.Advice, plans.Enough, sized = advice, plans.Enough && advice.Enough, append(sized, option)
			plans.Servers = planner.Together(sized, advice.Load.Cores)
		}
		plans.Queries = append(plans.Queries, plan)
	}
	return plans, nil
}

func (b backend) Plans(ctx context.Context, question api.Question) (api.Plans, error) {
	c, err := b.current(ctx)
	if err != nil {
		return api.Plans{}, refusal(err)
	}
	a := newAdviser(ctx, b.newRun(), question, b.headcount())
	if a.run.Set = question.Set; question.Query == "" {
		plans, err := a.planScript(c, c.Env())
		return plans, refusal(err)
	}
	if err := checkQuestion(question); err != nil {
		return api.Plans{}, refusal(err)
	}
	name, err := findQuery(question.Query, c.Queries)
	if err != nil {
		return api.Plans{}, err
	}
	q := c.Queries[name]
	status, err := whole{b}.Query(ctx, name)
	if err != nil {
		return api.Plans{}, err
	} else if q.Plan == nil {
		return api.Plans{}, api.Errorf(api.Conflict, "query %s has no plan. %s", name, status.WaitingFor)
	}
	advice, _ := a.advise(q.Plan, cmp.Or(q.Shards, q.Plan.Settings.Shards, sql.DefaultShards), planner.Fixed{}, &status)
	advice.Current = string(cmp.Or(q.Topology, sql.Single))
	return api.Plans{Queries: []api.Plan{{Name: name, Operators: q.Plan.Explain(), Advice: advice}}, Servers: advice.Servers, Enough: advice.Enough}, nil
}
