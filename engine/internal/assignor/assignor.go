// Package assignor decides which server computes what, and moves work between servers one safe step at a time.
// It does no I/O, and the same members and work always give the same shares.
//
// Every shard has a target, which is balanced and changes as little as it can. A shard goes from its
// owner to its target in three rounds: the target warms a copy, the owner releases, the target owns.
package assignor

import (
	"cmp"
	"slices"
)

// Work is a query. One whose shards are not shared is its shard 0.
type Work struct {
	Name string `json:"name"`
	// Shards is 0 unless they are shared.
	Shards int `json:"shards,omitempty"`
	// Readers has, for each input that is divided between the servers, how many of the first shards read it.
	Readers []int `json:"readers,omitempty"`
}

// Units is how many parts the work has.
func (w Work) Units() int { return max(w.Shards, 1) }

// Set has shards, in order, by the name of their query.
type Set map[string][]int

// Has reports whether the set has a shard.
func (s Set) Has(query string, shard int) bool {
	_, found := slices.BinarySearch(s[query], shard)
	return found
}

func (s *Set) add(query string, shard int) {
	if *s == nil {
		*s = Set{}
	}
	(*s)[query] = append((*s)[query], shard)
}

// Share is one server's orders.
type Share struct {
	// Own is what it computes, and Warm what it keeps a copy of.
	Own  Set `json:"own,omitempty"`
	Warm Set `json:"warm,omitempty"`
	// Target is what it will own once nothing moves.
	Target Set `json:"target,omitempty"`
	// Release is what another server waits for it to let go of.
	Release Set `json:"release,omitempty"`
}

// Member is what a server says of itself.
type Member struct {
	ID string `json:"id"`
	// A Standby is a target only if no other server can be. One that is Leaving never is.
	Standby bool `json:"standby,omitempty"`
	Leaving bool `json:"leaving,omitempty"`
	// Given is its last share, and Round tells which of two that disagree is the later.
	Given Share `json:"given"`
	Round int64 `json:"round"`
	// Held is what it has yet to let go of, Warm its copies that have caught up, and Kept what else is on its disk.
	Held Set `json:"held,omitempty"`
	Warm Set `json:"warm,omitempty"`
	Kept Set `json:"kept,omitempty"`
}

const nobody = -1

// Assign gives every member its next share, by ID.
func Assign(work []Work, members []Member) map[string]Share {
	members = slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	work = slices.SortedFunc(slices.Values(work), func(a, b Work) int { return cmp.Compare(a.Name, b.Name) })
	r := &round{members: members, shares: make([]Share, len(members)), copies: make([]int, len(members))}
	targets := balance(work, members)
	for i, w := range work {
		for shard, target := range targets[i] {
			r.step(w.Name, shard, target)
		}
	}
	shares := map[string]Share{}
	for i, m := range members {
		shares[m.ID] = r.shares[i]
	}
	return shares
}

type round struct {
	members []Member
	shares  []Share
	// copies counts those that each standby has been asked to keep.
	copies []int
}

// latest finds the member of the latest round that fits.
func latest(members []Member, fits func(m *Member) bool) int {
	found := nobody
	for i := range members {
		if m := &members[i]; fits(m) && (found == nobody || m.Round > members[found].Round) {
			found = i
		}
	}
	return found
}

// step takes one shard as far towards its target as is safe.
func (r *round) step(query string, shard, target int) {
	owner := latest(r.members, func(m *Member) bool { return m.Given.Own.Has(query, shard) })
	holder := owner
	if owner == nobody {
		holder = latest(r.members, func(m *Member) bool { return m.Held.Has(query, shard) })
	}
	switch {
	case target == nobody: // every server is leaving
	case holder == target:
		owner = target
	case !r.members[target].Warm.Has(query, shard):
		if owner = holder; owner == nobody { // whoever has a copy stands in, while the target makes one
			owner = latest(r.members, func(m *Member) bool { return !m.Leaving && m.Warm.Has(query, shard) })
		}
		if owner == nobody {
			owner = target
		}
	case holder != nobody && r.members[holder].Held.Has(query, shard):
		owner = nobody
		r.shares[holder].Release.add(query, shard)
	default:
		owner = target
	}
	if owner != nobody {
		r.shares[owner].Own.add(query, shard)
	}
	if target == nobody {
		return
	}
	if r.shares[target].Target.add(query, shard); target != owner {
		r.shares[target].Warm.add(query, shard)
	}
	if spare := r.spare(query, shard, target); spare != nobody {
		if r.copies[spare]++; spare != owner {
			r.shares[spare].Warm.add(query, shard)
		}
	}
}

// spare chooses the standby that keeps a shard's copy: the one that has it, or else the one with the fewest.
func (r *round) spare(query string, shard, target int) int {
	found := nobody
	for i := range r.members {
		switch m := &r.members[i]; {
		case !m.Standby || m.Leaving || i == target:
		case m.Given.Warm.Has(query, shard) || m.Given.Own.Has(query, shard):
			return i
		case found == nobody || r.copies[i] < r.copies[found]:
			found = i
		}
	}
	return found
}
