package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/weir/weir/engine/internal/assignor"
	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/sql"
)

func topologyOf(e *catalog.Query) string {
	if e.Topology.Shared() {
		return string(e.Topology)
	}
	return string(sql.Single)
}

func (b backend) ID() string { return b.cluster.id }

// ownSeat stands in for the roster's while the server has started without the group.
func (s *server) ownSeat() seat {
	c := s.cluster
	own := seat{ID: c.id, URL: c.url, Standby: c.standby, Leaving: c.leaving.Load(), Share: assignor.Share{Own: assignor.Set{}, Warm: assignor.Set{}}}
	for name, h := range *s.hosts.Load() {
		a := h.tenure.assigned()
		own.Own[name], own.Warm[name] = a.own, a.warm
	}
	return own
}

// seats are those of all the servers, this one among them.
func (s *server) seats() []seat {
	r := s.cluster.roster.Load()
	if r.seat(s.cluster.id).ID == "" {
		return append(slices.Clone(r.Seats), s.ownSeat())
	}
	return r.Seats
}

// describe says what the group knows of a server, given which of its copies are warm.
func (s *server) describe(at seat, warm assignor.Set) api.Node {
	n := api.Node{ID: at.ID, URL: at.URL, State: api.Serving}
	if at.Leaving {
		n.State = api.Leaving
	} else if at.Standby {
		n.State = api.Standby
	}
	queries := s.catalog.latest.Load().Queries
	for _, name := range slices.Sorted(maps.Keys(queries)) {
		holding := api.Holding{Query: name, Topology: topologyOf(queries[name]), Own: at.Own[name]}
		for _, shard := range at.Warm[name] {
			if warm.Has(name, shard) {
				holding.Warm = append(holding.Warm, shard)
			} else {
				holding.Warming = append(holding.Warming, shard)
			}
		}
		if len(at.Own[name])+len(at.Warm[name]) > 0 {
			n.Holdings = append(n.Holdings, holding)
		}
	}
	return n
}

func (b backend) Report(ctx context.Context, query string) (api.Report, error) {
	if h := (*b.hosts.Load())[query]; h != nil {
		h.refresh(ctx)
	}
	scale := b.Scale()
	b.placing.Lock()
	report, hosts, own := api.Report{Round: b.cluster.roster.Load().Round, Wanted: scale.Wanted}, *b.hosts.Load(), b.ownSeat()
	b.placing.Unlock()
	_, warm := b.holdings()
	info, n := b.Info(), b.describe(own, warm)
	n.Version, n.Started, n.Load = info.Version, info.Started, scale.Load
	names := upstreamOf(b.catalog.latest.Load(), query)
	if query == "" {
		names = slices.Sorted(maps.Keys(hosts))
	}
	for _, name := range names {
		h := hosts[name]
		if h == nil {
			continue
		}
		if part := (api.Part{Revision: h.entry.Revision, Settled: happened(h.settled), Computes: h.computes()}); part.Computes || name == query {
			part.Status = h.ownStatus()
			if report.Parts = append(report.Parts, part); part.Computes && part.Status.State == api.Running {
				n.Lag += part.Status.Lag
			}
		}
	}
	report.Node = n
	return report, nil
}

// reports asks some servers for theirs.
func (s *server) reports(ctx context.Context, seats []seat, query string) []reply[api.Report] {
	patience := peerPatience
	if query != "" {
		patience += statusPatience
	}
	return ask(ctx, s, seats, patience, func(ctx context.Context, server informant) (api.Report, error) { return server.Report(ctx, query) })
}

// nodes asks every server how it is. It takes at most peerPatience.
func (s *server) nodes(ctx context.Context) (all api.Cluster) {
	leader := s.cluster.roster.Load().Leader
	for _, r := range s.reports(ctx, s.seats(), "") {
		n := r.value.Node
		if r.err != nil {
			n = s.describe(r.seat, nil)
			n.Problem = sentence(r.err.Error())
		}
		if n.Leader, n.Self = r.ID == leader, r.ID == s.cluster.id; n.Leader {
			all.Wanted = r.value.Wanted
		}
		all.Nodes = append(all.Nodes, n)
	}
	return all
}
