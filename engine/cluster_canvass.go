package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir/weir/engine/internal/assignor"
	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/api"
)

// speakers are the servers whose statuses make up a query's, as far as this one knows.
func (s *server) speakers(e *catalog.Query) []seat {
	seats := s.cluster.roster.Load().owners(e)
	if h := (*s.hosts.Load())[e.Name]; len(seats) == 0 && h != nil && h.computes() {
		return []seat{s.ownSeat()}
	}
	return slices.DeleteFunc(seats, func(at seat) bool { return !runs(e) && !at.Own.Has(e.Name, 0) })
}

// canvass is what the servers have said of some queries.
type canvass struct {
	hosts    map[string]*hosted
	speakers map[string][]seat
	parts    map[[2]string]api.Part // by server and query
	failures map[string]error
}

// canvass asks the servers that compute some queries. The one that is named, if any, is brought up to date.
func (s *server) canvass(ctx context.Context, queries []string, named string) *canvass {
	c := &canvass{hosts: *s.hosts.Load(), speakers: map[string][]seat{}, parts: map[[2]string]api.Part{}, failures: map[string]error{}}
	seats := map[string]seat{}
	for _, name := range queries {
		if h := c.hosts[name]; h != nil {
			c.speakers[name] = s.speakers(h.entry)
		}
		for _, at := range c.speakers[name] {
			seats[at.ID] = at
		}
	}
	rounds := map[string]int64{}
	for _, r := range s.reports(ctx, slices.Collect(maps.Values(seats)), named) {
		if c.failures[r.ID] = r.err; r.err != nil {
			continue
		}
		r.Own = assignor.Set{}
		for _, holding := range r.value.Node.Holdings {
			r.Own[holding.Query] = holding.Own
		}
		seats[r.ID], rounds[r.ID] = r.seat, r.value.Round
		for _, part := range r.value.Parts {
			c.parts[[2]string{r.ID, part.Status.Name}] = part
		}
	}
	for name, speakers := range c.speakers {
		for i, at := range speakers {
			speakers[i] = seats[at.ID]
		}
		c.speakers[name] = withoutSuperseded(speakers, name, rounds)
	}
	return c
}

// withoutSuperseded leaves out the servers that have yet to hear that some of their shards have moved, which would count twice.
func withoutSuperseded(seats []seat, query string, rounds map[string]int64) []seat {
	taken, superseded := map[int]bool{}, map[string]bool{}
	for _, at := range slices.SortedStableFunc(slices.Values(seats), func(a, b seat) int { return cmp.Compare(rounds[b.ID], rounds[a.ID]) }) {
		if superseded[at.ID] = slices.ContainsFunc(at.Own[query], func(shard int) bool { return taken[shard] }); superseded[at.ID] {
			continue
		}
		for _, shard := range at.Own[query] {
			taken[shard] = true
		}
	}
	return slices.DeleteFunc(seats, func(at seat) bool { return superseded[at.ID] || len(at.Own[query]) == 0 })
}

// witnesses are a query's speakers that answer, and why the others do not. A lone speaker is not asked first.
func (s *server) witnesses(ctx context.Context, e *catalog.Query) (seats []seat, silent []string) {
	if seats = s.speakers(e); len(seats) < 2 {
		return seats, nil
	}
	c := s.canvass(ctx, []string{e.Name}, "")
	seats = nil
	for _, at := range c.speakers[e.Name] {
		if failure := c.failures[at.ID]; failure != nil {
			silent = append(silent, failure.Error())
		} else {
			seats = append(seats, at)
		}
	}
	return seats, silent
}
