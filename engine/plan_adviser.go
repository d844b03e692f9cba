package engine

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/engine/internal/planner"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/security"
	"github.com/weir/weir/sql"
)

// What is taken for a figure that is neither given nor measured.
const (
	assumedRate        = 10_000
	assumedKeys        = 1000
	assumedRecordBytes = 100
	assumedServers     = 3
)

// adviser feeds the planner, for the queries of one script in their order.
type adviser struct {
	ctx   context.Context
	run   *run
	given api.Question
	// servers is 0 if there is no cluster to ask.
	servers int
	// deadline is set by the first measurement.
	deadline time.Time
	topics   map[string]*traffic
	// written is what the queries so far would write, by topic.
	written map[string]inflow
}

// inflow is what a query gets from one topic.
type inflow struct {
	rate       float64
	partitions int
	assumed    bool
}

func newAdviser(ctx context.Context, r *run, given api.Question, servers int) *adviser {
	return &adviser{ctx: ctx, run: r, given: given, servers: servers, topics: map[string]*traffic{}, written: map[string]inflow{}}
}

// ask reports whether the brokers answered. Advice is worth having without them.
func (a *adviser) ask(request func(ctx context.Context, client *kafka.Client) error) bool {
	if len(a.run.Brokers) == 0 {
		return false
	} else if a.deadline.IsZero() {
		a.deadline = time.Now().Add(trafficPatience)
	}
	ctx, cancel := context.WithDeadline(a.ctx, a.deadline)
	defer cancel()
	err := ctx.Err()
	if err == nil {
		err = a.run.connect(ctx)
	}
	if security.Refused(err) {
		a.run.notice("the load is not measured: " + err.Error())
		a.deadline = time.Now() // no more failed logins
	}
	return err == nil && request(ctx, a.run.client) == nil
}

// traffic is nil if the topic could not be measured.
func (a *adviser) traffic(topic string) *traffic {
	t, tried := a.topics[topic]
	if !tried && !a.ask(func(ctx context.Context, client *kafka.Client) (err error) {
		t, err = measureTraffic(ctx, client, topic)
		return err
	}) {
		t = nil
	}
	a.topics[topic] = t
	return t
}

// inflow prefers what is given to what is measured. A topic that the script has yet to write gets what its writers would give.
func (a *adviser) inflow(s *sql.Source) inflow {
	in, written := a.written[s.Options.Topic]
	t := a.traffic(s.Options.Topic)
	switch {
	case written && (a.given.Rate > 0 || t == nil || t.rate == 0):
	case a.given.Rate > 0:
		in = inflow{rate: a.given.Rate}
	case t != nil:
		in = inflow{rate: t.rate}
	default:
		in = inflow{rate: assumedRate, assumed: true}
	}
	if in.partitions = cmp.Or(s.Options.Partitions, in.partitions); t != nil {
		in.partitions = t.partitions
	}
	in.partitions = cmp.Or(a.given.Partitions, in.partitions)
	return in
}

// load adds up a query's streams. running is its status, if it has one.
func (a *adviser) load(q *sql.Query, shape planner.Shape, running *api.Query) (l planner.Load, assumed []string) {
	const columnBytes = 12
	assume := func(name string, unknown bool) {
		if unknown && !slices.Contains(assumed, name) {
			assumed = append(assumed, name)
		}
	}
	var sampled, bytes, judged, passed float64
	counts := map[string]int{}
	for _, s := range q.Sources {
		if s.Role != sql.Rows {
			continue
		}
		in := a.inflow(s)
		l.Rate, l.Partitions, l.RowBytes = l.Rate+in.rate, max(l.Partitions, in.partitions), max(l.RowBytes, columnBytes*float64(len(s.Reads)+1))
		assume("rate", in.assumed)
		if t := a.traffic(s.Options.Topic); t != nil && t.latest.Len() > 0 {
			sampled, bytes = sampled+float64(t.latest.Len()), bytes+float64(len(t.latest.Data))
			if rows, known := pipeline.CountKeys(q, s, &t.latest, a.run.registry.Schemas(), time.Now().UnixMilli(), counts); known {
				judged, passed = judged+float64(t.latest.Len()), passed+float64(rows)
			}
		}
	}
	if l.Passed = 1; judged > 0 {
		l.Passed = passed / judged
	}
	if running != nil && running.Records.Read > 0 {
		n, size := running.Records, running.StateSize
		if l.Rows = float64(n.Rows) / float64(n.Read); judged == 0 {
			l.Passed = float64(n.Used) / float64(n.Read)
		}
		if a.given.Rate == 0 && a.given.Keys == 0 { // these hold only for the load that it has
			l.Rate, l.StateBytes = cmp.Or(l.Rate, running.Rates.Read), float64(max(size.Bytes, size.MemoryBytes+size.SpilledBytes))
		}
	}
	if l.Keys = float64(a.given.Keys); l.Keys == 0 {
		l.Keys, l.Hottest = planner.EstimateKeys(counts)
	}
	l.RecordBytes = cmp.Or(float64(a.given.RecordBytes), bytes/max(sampled, 1))
	assume("keys", l.Keys == 0 && shape.HasKeys())
	assume("record_bytes", l.RecordBytes == 0)
	assume("partitions", l.Partitions == 0)
	l.Keys, l.RecordBytes, l.Partitions = cmp.Or(l.Keys, assumedKeys), cmp.Or(l.RecordBytes, assumedRecordBytes), cmp.Or(l.Partitions, shape.Shards())
	if !shape.HasKeys() {
		l.Keys = 0
	}
	return l, assumed
}

// pinned keeps a query single if sharing it could lose rows or take long at every takeover.
func (a *adviser) pinned(q *sql.Query) planner.Fixed {
	if q.Folder() != "" {
		return planner.Fixed{Topology: sql.Single, Why: "it writes a folder"}
	}
	for _, s := range q.Sources {
		if s.Options.Folder != "" {
			return planner.Fixed{Topology: sql.Single, Why: "stream " + s.Name + " is a folder"}
		}
		if s.Options.History != "" {
			return planner.Fixed{Topology: sql.Single, Why: "stream " + s.Name + " has a history"}
		}
		if s.Role == sql.Rows || s.Options.Path != "" || len(a.run.Brokers) == 0 {
			continue
		}
		// A topic that a query creates for its changes is compacted.
		expires := !slices.ContainsFunc(s.Writers, (*sql.Query).Changes)
		answered := a.ask(func(ctx context.Context, client *kafka.Client) error {
			topic, err := client.Topic(ctx, s.Options.Topic)
			if err != nil || !topic.Exists() {
				return err
			}
			limits, err := client.Limits(ctx, topic.Name)
			expires = limits.Expires()
			return err
		})
		if expires || !answered {
			why := fmt.Sprintf("retention may delete rows of table %s, which a shared query reads from its start at each takeover; make topic %s compacted", s.Name, s.Options.Topic)
			return planner.Fixed{Topology: sql.Single, Why: why}
		}
	}
	return planner.Fixed{}
}

// advise also gives the winner on the servers that the query needs.
func (a *adviser) advise(q *sql.Query, shards int, fixed planner.Fixed, running *api.Query) (*api.Advice, planner.Option) {
	if fixed.Topology == "" {
		fixed = a.pinned(q)
	}
	shape := planner.ShapeOf(q, shards)
	load, assumed := a.load(q, shape, running)
	held := cmp.Or(a.given.MemoryBytes, a.run.Memory, memory.Default())
	cluster := planner.Cluster{Cores: cmp.Or(a.given.Cores, runtime.GOMAXPROCS(0)), Memory: float64(min(held, cmp.Or(q.Settings.Memory, held)))}
	advice := new(api.Advice)
	advice.Servers, advice.Enough = planner.Size(shape, load, cluster, fixed)
	cluster.Servers = advice.Servers
	sized := planner.Choose(shape, load, cluster, fixed).Winner
	if a.given.Servers > 0 || !a.given.Sizing {
		if cluster.Servers = cmp.Or(a.given.Servers, a.servers); cluster.Servers == 0 {
			cluster.Servers, assumed = assumedServers, append(assumed, "servers")
		}
	}
	choice := planner.Choose(shape, load, cluster, fixed)
	advice.Topology, advice.Why = string(choice.Winner.Topology), choice.Why
	for _, o := range choice.Options {
		advice.Options = append(advice.Options, optionDocument(o))
	}
	advice.Load = api.Load{
		Rate: math.Round(load.Rate*10) / 10, Keys: int64(load.Keys), RecordBytes: int(load.RecordBytes), Partitions: load.Partitions,
		Servers: cluster.Servers, Cores: cluster.Cores, MemoryBytes: int64(cluster.Memory), Shards: shards, Assumed: append([]string{}, assumed...),
	}
	if q.Target != nil {
		out := a.written[q.Target.Options.Topic]
		partitions := cmp.Or(q.Target.Options.Partitions, load.Partitions)
		a.written[q.Target.Options.Topic] = inflow{out.rate + choice.Winner.Rows, partitions, out.assumed || slices.Contains(assumed, "rate")}
	}
	return advice, sized
}

func optionDocument(o planner.Option) api.Option {
	round := func(x float64) float64 { return math.Round(x*1000) / 1000 }
	document := api.Option{
		Topology: string(o.Topology), Busy: round(o.Busy), Cores: round(o.Cores), Readers: o.Readers, Combine: o.Combine, Sent: round(o.Sent),
		Appends: math.Round(o.Appends), MaxRate: math.Round(o.MaxRate), Limit: string(o.Limit),
	}
	if o.Busy < 1 {
		document.DelayMillis = new(math.Round(o.Delay*1e4) / 10)
	}
	return document
}
