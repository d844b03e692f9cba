package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
)

// inspectPatience leaves time to say which server did not answer, before the request's own limit.
const inspectPatience = 15 * time.Second

// whole answers for the cluster, where backend answers for this server.
type whole struct{ backend }

func (w whole) Member() api.Member { return w.backend }

func (w whole) Nodes(ctx context.Context) api.Cluster { return w.nodes(ctx) }

// merged is nil for a query that was not asked about.
func (c *canvass) merged(name string) *api.Query {
	speakers, asked := c.speakers[name]
	if !asked {
		return nil
	}
	h, owned := c.hosts[name], 0
	var parts []api.Query
	var owners []api.Owner
	for _, at := range speakers {
		part := c.parts[[2]string{at.ID, name}]
		q := part.Status
		if failure := c.failures[at.ID]; failure != nil {
			q = h.unheard(api.Unknown, failure.Error())
		} else if !part.Computes {
			q = h.unheard(api.Starting, "it is moving from one server to another")
		} else if len(speakers) > 1 && q.State != api.Running && q.State != api.Finished {
			q.WaitingFor = fmt.Sprintf("on server %s, %s", at.ID, q.WaitingFor)
		}
		owner := api.Owner{Node: at.ID, URL: at.URL}
		if owned += len(at.Own[name]); h.entry.Topology.Shared() {
			owner.Shards = at.Own[name]
		}
		parts, owners = append(parts, q), append(owners, owner)
	}
	if len(parts) == 0 {
		parts = append(parts, h.unheard(api.Starting, h.server.cluster.unplaced()))
	} else if runs(h.entry) && owned < h.entry.Shards {
		parts = append(parts, h.unheard(api.Starting, "some of its shards are moving from one server to another"))
	}
	if h.entry.Topology.Shared() && !runs(h.entry) { // one server speaks for it, but all keep their shards
		owners = nil
		for _, at := range h.server.cluster.roster.Load().owners(h.entry) {
			owners = append(owners, api.Owner{Node: at.ID, URL: at.URL, Shards: at.Own[name]})
		}
	}
	q := mergeStatuses(parts)
	q.Owners = owners
	return &q
}

// unheard stands in for a part of a query's status. Only the catalog is sure, so it has the last word on one that does not run.
func (h *hosted) unheard(state api.State, why string) api.Query {
	q := h.withEntry(api.Query{})
	switch q.State, q.WaitingFor = state, why; {
	case h.entry.Dropping:
		q.State = api.Dropping
	case h.entry.Paused:
		q.State, q.WaitingFor = api.Paused, "it is paused, and has no counts because "+why
	case state == api.Unknown:
		q.WaitingFor += ", so what it computes is missing from this status; if it is down, the others are about to take over"
	}
	return q
}

// unplaced says why a query has no server.
func (c *cluster) unplaced() string {
	if failure := c.failure.Load(); failure != nil {
		return "it waits for a server: " + (*failure).Error()
	} else if trouble := c.group.Trouble(); trouble != "" {
		return waitsForBrokers + ": the server " + trouble
	}
	return "it waits for the servers to agree on which of them runs it"
}

func (c *canvass) status(name string) api.Query {
	return explained(*c.merged(name), c.hosts[name].server.catalog.latest.Load(), c.merged)
}

func (w whole) Queries() (all []api.Query) {
	names := slices.Sorted(maps.Keys(*w.hosts.Load()))
	c := w.canvass(w.life, names, "")
	for _, name := range names {
		if c.hosts[name] != nil {
			all = append(all, c.status(name))
		}
	}
	return all
}

// statusOf is a query's across the cluster, and reports false if it has gone.
func (s *server) statusOf(ctx context.Context, name string, fresh bool) (api.Query, bool) {
	c := s.canvass(ctx, upstreamOf(s.catalog.latest.Load(), name), map[bool]string{true: name}[fresh])
	if c.hosts[name] == nil {
		return api.Query{}, false
	}
	return c.status(name), true
}

func (s *server) states(ctx context.Context, queries []string) map[string]api.State {
	states := map[string]api.State{}
	c := s.canvass(ctx, queries, "")
	for name := range c.speakers {
		states[name] = c.merged(name).State
	}
	return states
}

// placedHost is host, once every part of the query has a server or patience has run out.
func (s *server) placedHost(ctx context.Context, name string, patience time.Duration) (*hosted, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		placed := *s.placed.Load()
		h, err := s.host(name)
		if err != nil {
			return nil, err
		}
		owned := 0
		for _, at := range s.seats() {
			owned += len(at.Own[h.entry.Name])
		}
		known := s.cluster.presumed.Load() != nil || s.cluster.roster.Load().covers(h.entry)
		if known && owned >= max(h.entry.Shards, 1) || await(ctx, placed) != nil {
			return h, nil
		}
	}
}

func (w whole) Query(ctx context.Context, name string) (api.Query, error) {
	h, err := w.placedHost(ctx, name, statusPatience)
	if err != nil {
		return api.Query{}, err
	}
	q, found := w.statusOf(ctx, h.entry.Name, true)
	if !found {
		return q, api.Errorf(api.NotFound, "query %s has just been dropped", h.entry.Name)
	}
	if n := q.Records; n.Late+n.Malformed+n.Future+n.Error+n.FailedRows > 0 && w.catalog.client.Trouble() == "" {
		ctx, cancel := context.WithTimeout(ctx, statusPatience)
		defer cancel()
		q.DeadLetters, _ = w.DeadLetters(ctx, name, statusLetters) // the rest is worth having without them
	}
	return q, nil
}

func (w whole) Samples(name string) ([]api.Sample, error) {
	h, err := w.host(name)
	if err != nil {
		return nil, err
	}
	seats, silent := w.witnesses(w.life, h.entry)
	if len(silent) > 0 {
		return nil, api.Errorf(api.Unavailable, "%s", silent[0])
	}
	var parts [][]api.Sample
	for _, r := range ask(w.life, w.server, seats, peerPatience, func(ctx context.Context, server informant) ([]api.Sample, error) {
		return server.Samples(ctx, h.entry.Name)
	}) {
		if parts = append(parts, r.value); r.err != nil {
			return nil, api.Errorf(api.Unavailable, "%v", r.err)
		}
	}
	return mergeSamples(parts), nil
}

func (w whole) Inspect(ctx context.Context, name string, options api.InspectOptions) (api.Inspection, error) {
	h, err := w.placedHost(ctx, name, statusPatience)
	if err != nil {
		return api.Inspection{}, err
	} else if h.entry.Plan == nil || h.entry.Dropping {
		return w.backend.Inspect(ctx, name, options)
	}
	var parts []api.Inspection
	seats, missing := w.witnesses(ctx, h.entry)
	owned := 0
	for _, r := range ask(ctx, w.server, seats, inspectPatience, func(ctx context.Context, server informant) (api.Inspection, error) {
		return server.Inspect(ctx, h.entry.Name, options)
	}) {
		switch owned += len(r.Own[h.entry.Name]); {
		case r.silent:
			missing = append(missing, r.err.Error())
		case r.err != nil, !r.value.Live: // what is committed covers every shard
			return r.value, r.err
		default:
			parts = append(parts, r.value)
		}
	}
	if owned < max(h.entry.Shards, 1) && len(missing) == 0 {
		missing = append(missing, "some of it is moving from one server to another")
	}
	if len(parts) == 0 {
		return api.Inspection{}, api.Errorf(api.Unavailable, "query %s cannot be inspected just now: %s", h.entry.Name, missing[0])
	}
	if stateful, stage := h.entry.Plan.Stateful, parts[0].Stage; stage > 0 && stage <= len(stateful) && stateful[stage-1].Op == sql.Lookup {
		// Every server has the whole of a table.
		parts = append(parts[:1], slices.DeleteFunc(parts[1:], func(p api.Inspection) bool { return p.Stage == stage })...)
	}
	in := mergeInspections(parts, options)
	for _, why := range missing {
		in.Notes = append(in.Notes, sentence("rows are missing, because "+why))
	}
	return in, nil
}

// awaitOthers waits until the other servers that have shards of a query have acted on its entry, or cannot be asked.
func (s *server) awaitOthers(ctx context.Context, e *catalog.Query) {
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, movingBeat) {
		r := s.cluster.roster.Load()
		others := slices.DeleteFunc(r.owners(e), func(at seat) bool { return at.ID == s.cluster.id })
		waits := slices.ContainsFunc(s.reports(ctx, others, e.Name), func(other reply[api.Report]) bool {
			i := slices.IndexFunc(other.value.Parts, func(p api.Part) bool { return p.Status.Name == e.Name })
			if other.err != nil || i < 0 && e.Dropping {
				return false
			}
			return i < 0 || other.value.Round < r.Round || other.value.Parts[i].Revision < e.Revision || !other.value.Parts[i].Settled
		})
		if !waits || s.catalog.latest.Load().Queries[e.Name] != e || !kafka.Sleep(ctx, pause) {
			return
		}
	}
}

// awaitSettled waits until every server has acted on a query's entry. It reports false if that has been replaced meanwhile.
func (s *server) awaitSettled(ctx context.Context, e *catalog.Query) bool {
	for {
		h, err := s.placedHost(ctx, e.Name, settleWait)
		if err != nil || h.entry != e {
			return false
		}
		if h.role != sharer || h.computes() {
			_ = await(ctx, h.settled) // if time runs out, its status says why
		}
		if s.awaitOthers(ctx, e); e.Dropping && !h.computes() {
			_ = s.catchUp(ctx) // its owner may have just deleted it
		}
		if now := (*s.hosts.Load())[e.Name]; now == h || ctx.Err() != nil {
			return now != nil && now.entry == e
		}
	}
}
