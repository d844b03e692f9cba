package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/engine/internal/assignor"
	"github.com/weir/weir/engine/internal/catalog"
	"github.com/weir/weir/internal/kafka"
)

// role is what a host does about its query. A change of role gives the query a new host.
type role int

const (
	// A bystander does nothing.
	bystander role = iota
	// A follower keeps a warm copy of a single query's state.
	follower
	// The owner runs a single query. For any query that does not run, it does what there is to do, such as dropping it.
	owner
	// A sharer has been given shards of a shared query that runs, and its tenure says which.
	sharer
)

// serverClaim starts the claims that servers make, as against those of weir run.
const serverClaim = "server-"

// runs reports whether an entry says to run.
func runs(e *catalog.Query) bool { return e.Plan != nil && !e.Paused && !e.Dropping }

// roleIn is given the query's present host, if it has one. A sharer stays one, since it lets go of its shards by itself.
func roleIn(e *catalog.Query, a assignment, present *hosted) role {
	switch {
	case e.Topology.Shared() && runs(e) && (len(a.own)+len(a.warm) > 0 || present != nil && present.entry == e && present.role == sharer):
		return sharer
	case slices.Contains(a.own, 0):
		return owner
	case len(a.warm) > 0 && runs(e):
		return follower
	}
	return bystander
}

// assignments returns what gives this server's part in each query.
func (c *cluster) assignments() func(*catalog.Query) assignment {
	r, presumed := c.roster.Load(), c.presumed.Load()
	mine := r.seat(c.id)
	return func(q *catalog.Query) (a assignment) {
		if r.covers(q) {
			return assignment{own: mine.Own[q.Name], warm: mine.Warm[q.Name]}
		}
		for shard := range max(q.Shards, 1) {
			if presumed != nil && (q.Revision >= presumed.from || presumed.kept.Has(q.Name, shard)) {
				a.own = append(a.own, shard)
			}
		}
		return a
	}
}

// place makes a change, and then makes what runs match the catalog and the roster.
func (s *server) place(change func()) {
	s.placing.Lock()
	defer s.placing.Unlock()
	change()
	if c := s.catalog.latest.Load(); c != nil {
		s.reconcile(c)
	}
	close(*s.placed.Swap(new(make(chan struct{}))))
}

// computes reports whether the host's status is the query's, or part of it.
func (h *hosted) computes() bool {
	return h.role == owner || h.role == sharer && len(h.tenure.assigned().own) > 0
}

// holdings are what the server has yet to let go of, and its copies that need no more warming.
func (s *server) holdings() (held, warm assignor.Set) {
	held, warm = assignor.Set{}, assignor.Set{}
	for name, h := range *s.hosts.Load() {
		a := h.tenure.holding()
		if happened(h.rested) { // it has nothing to copy, or cannot
			a = assignment{warm: h.tenure.assigned().warm}
		}
		if h.owners.Load() > 0 && len(a.own) == 0 {
			a.own = []int{0}
		}
		if len(a.own) > 0 {
			held[name] = a.own
		}
		if len(a.warm) > 0 {
			warm[name] = a.warm
		}
	}
	return held, warm
}

// runOwned runs a single query. If another server fences it, it goes on only if the group says that it is still the owner.
func (h *hosted) runOwned() error {
	t := h.task
	for {
		err := t.runSessions(h.life)
		if !errors.Is(err, errFenced) || !h.fencedByServer() {
			return err
		}
		t.claimed = false
		t.starting("it has been fenced by another server, and waits to hear whose the query is")
		if err := h.server.cluster.confirm(h.life); err != nil {
			return err
		}
	}
}

func (h *hosted) fencedByServer() bool {
	r := h.server.shared
	progress, err := r.client.Topic(h.life, r.name(progressKind, h.entry.Meaning.Target()))
	if err != nil {
		return true
	}
	board, _, err := readBoard(h.life, r.client, progress, kafka.Uncommitted, 0)
	return err != nil || strings.HasPrefix(board.Claims[h.entry.Name], serverClaim)
}

// mayVoid spares a changelog that another server has made since this one found that the query was to be reset.
func (t *task) mayVoid(changelog kafka.Topic) bool {
	return t.host == nil || changelog.ID() == t.host.entry.Void
}

// mayClaim returns once a single query's server knows that it is the owner, and fails if it is not.
func (t *task) mayClaim(ctx context.Context) error {
	if t.host == nil || t.tenure != nil { // a shared query has just asked
		return nil
	}
	return t.host.server.cluster.confirm(ctx)
}
