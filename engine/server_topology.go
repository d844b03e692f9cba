package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/engine/internal/planner"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/sql"
)

// chooseTopology keeps the topology of state that is shared already, since that cannot be joined
// again. Failing that and a setting, it asks the planner, unless there is nobody to share with.
func (s *submission) chooseTopology(q *sql.Query, kept chain.Definition) {
	topology, shards := cmp.Or(kept.Topology, q.Settings.Topology), cmp.Or(q.Settings.Shards, kept.Shards, sql.DefaultShards)
	asks := func(q *sql.Query) bool { return q.Settings.Topology == "" }
	if servers := s.server.headcount(); servers > 1 && slices.ContainsFunc(s.script.Queries, asks) {
		if s.adviser == nil {
			s.adviser = newAdviser(s.ctx, s.run, api.Question{}, servers)
		}
		// One that has its topology is modelled too, for the sake of those that will read it.
		advice, _ := s.adviser.advise(q, shards, planner.Fixed{Topology: topology}, nil)
		if chosen := sql.Topology(advice.Topology); topology == "" && chosen.Shared() {
			topology = chosen
			s.addDetail(q.Name, fmt.Sprintf("its topology is %s, because %s", chosen, advice.Why))
		}
	}
	s.next.Amend(q.Name, func(e *catalog.Entry) {
		if e.Topology, e.Shards = topology, 0; topology.Shared() {
			e.Shards = shards
		}
	})
}

func (s *submission) addDetail(query, detail string) {
	for i := range s.outcome.Changes {
		if c := &s.outcome.Changes[i]; c.Kind == string(sql.QueryKind) && c.Name == query {
			if c.Detail != "" {
				c.Detail += "; "
			}
			c.Detail += detail
		}
	}
}
