package assignor

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// herd is servers that do as they are told, each at its own pace.
type herd struct {
	*testing.T
	random  *rand.Rand
	work    []Work
	members []Member
	round   int64
}

func (h *herd) each(visit func(query string, shard int)) {
	for _, w := range h.work {
		for shard := range w.Units() {
			visit(w.Name, shard)
		}
	}
}

func (h *herd) who(has func(m Member) Set, query string, shard int) (ids []string) {
	for _, m := range h.members {
		if has(m).Has(query, shard) {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

func owns(m Member) Set    { return m.Given.Own }
func holds(m Member) Set   { return m.Held }
func targets(m Member) Set { return m.Given.Target }

// step is one round, checked, after which each thing that was asked for is done with some chance. It reports whether any share changed.
func (h *herd) step(chance float64) (changed bool) {
	h.random.Shuffle(len(h.members), func(i, j int) { h.members[i], h.members[j] = h.members[j], h.members[i] })
	shares, before := Assign(h.work, h.members), slices.Clone(h.members)
	h.round++
	for i := range h.members {
		m := &h.members[i]
		changed = changed || !reflect.DeepEqual(m.Given, shares[m.ID])
		m.Given, m.Round = shares[m.ID], h.round
	}
	staying := slices.ContainsFunc(h.members, func(m Member) bool { return !m.Leaving })
	h.each(func(query string, shard int) {
		owners, holders := h.who(owns, query, shard), h.who(holds, query, shard)
		if len(owners) > 1 || len(owners) == 1 && len(holders) > 0 && !slices.Equal(owners, holders) {
			h.Fatalf("%s#%d is given to %v, and held by %v", query, shard, owners, holders)
		}
		if len(owners) == 0 && len(holders) == 0 && staying {
			h.Fatalf("%s#%d is free, and is given to nobody", query, shard)
		}
		for i, m := range h.members {
			ready := slices.ContainsFunc(h.members, func(to Member) bool { return to.Given.Target.Has(query, shard) && to.Warm.Has(query, shard) })
			if before[i].Given.Own.Has(query, shard) && !m.Given.Own.Has(query, shard) && !ready {
				h.Fatalf("%s#%d is taken from %s before its target is warm", query, shard, m.ID)
			}
		}
	})
	for i := range h.members {
		m := &h.members[i]
		var held, warm Set
		h.each(func(query string, shard int) {
			acts := h.random.Float64() < chance
			if acts && m.Given.Own.Has(query, shard) || !acts && m.Held.Has(query, shard) {
				held.add(query, shard)
			}
			if m.Given.Warm.Has(query, shard) && (acts || m.Warm.Has(query, shard)) {
				warm.add(query, shard)
			}
		})
		m.Held, m.Warm = held, warm
	}
	return changed
}

func (h *herd) settle() {
	h.step(1)
	for rounds := 0; h.step(1); rounds++ {
		if rounds == 8 {
			h.Fatalf("it does not settle: %+v", h.members)
		}
	}
}

func (h *herd) even(what string, count func(m Member) int) {
	var counts []int
	for _, i := range candidates(h.members) {
		counts = append(counts, count(h.members[i]))
	}
	if len(counts) > 0 && slices.Max(counts)-slices.Min(counts) > 1 {
		h.Fatalf("%s are spread as %v", what, counts)
	}
}

func (h *herd) checkSettled() {
	servers := candidates(h.members)
	for i, m := range h.members {
		if len(servers) > 0 && (!reflect.DeepEqual(m.Given.Own, m.Given.Target) || len(m.Given.Own) > 0 && !slices.Contains(servers, i)) {
			h.Fatalf("%s is left with %+v", m.ID, m.Given)
		}
	}
	h.even("single queries", func(m Member) int {
		return len(slices.DeleteFunc(slices.Clone(h.work), func(w Work) bool { return w.Shards > 0 || !m.Given.Own.Has(w.Name, 0) }))
	})
	for _, w := range h.work {
		for _, cut := range append(slices.Clone(w.Readers), w.Shards) {
			h.even(fmt.Sprint("the first ", cut, " shards of ", w.Name), func(m Member) int {
				n, _ := slices.BinarySearch(m.Given.Own[w.Name], cut)
				return n
			})
		}
	}
	h.each(func(query string, shard int) {
		spare := slices.ContainsFunc(h.members, func(m Member) bool { return m.Standby && !m.Leaving && !m.Given.Own.Has(query, shard) })
		if copies := h.who(func(m Member) Set { return m.Warm }, query, shard); len(copies) != map[bool]int{true: 1}[spare] {
			h.Fatalf("%s#%d has copies on %v", query, shard, copies)
		}
	})
}

func (h *herd) disturb(serial int) {
	switch n, r := len(h.members), h.random; r.IntN(7) {
	case 0, 1:
		h.members = append(h.members, Member{ID: fmt.Sprint("n", r.IntN(100), "-", serial), Standby: r.IntN(5) == 0})
	case 2:
		if n > 1 {
			h.members = h.members[1:]
		}
	case 3:
		h.members[0].Leaving = true
	case 4:
		h.work = append(h.work, Work{Name: fmt.Sprint("q", r.IntN(100), "-", serial)})
	case 5:
		w := Work{Name: fmt.Sprint("s", r.IntN(100), "-", serial), Shards: 1 + r.IntN(16)}
		for range r.IntN(3) {
			w.Readers = append(w.Readers, 1+r.IntN(w.Shards))
		}
		h.work = append(h.work, w)
	case 6:
		if len(h.work) > 0 {
			h.work = h.work[1:]
		}
	}
}

func TestEveryHistoryIsSafeAndEndsBalanced(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := &herd{T: t, random: rand.New(rand.NewPCG(seed, 1)), members: []Member{{ID: "first"}}}
			for serial := range 30 {
				h.disturb(serial)
				if h.step(0.5); h.random.IntN(3) == 0 {
					h.settle()
					h.checkSettled()
				}
			}
		})
	}
}

func TestOnlyTheFairShareMoves(t *testing.T) {
	var singles []Work
	for i := range 23 {
		singles = append(singles, Work{Name: fmt.Sprint("q", i)})
	}
	for _, work := range [][]Work{singles, {{Name: "s", Shards: 23}}} {
		h := &herd{T: t, random: rand.New(rand.NewPCG(1, 1)), work: work}
		moves := func(change func()) (n int) {
			before := map[string][]string{}
			h.each(func(query string, shard int) { before[fmt.Sprint(query, "#", shard)] = h.who(targets, query, shard) })
			change()
			h.settle()
			h.each(func(query string, shard int) {
				if !slices.Equal(before[fmt.Sprint(query, "#", shard)], h.who(owns, query, shard)) {
					n++
				}
			})
			return n
		}
		for n := 1; n <= 8; n++ {
			if got := moves(func() { h.members = append(h.members, Member{ID: fmt.Sprint(n)}) }); got != 23/n {
				t.Errorf("server %d moved %d", n, got)
			}
		}
		for len(h.members) > 1 {
			lost := len(slices.Concat(slices.Collect(maps.Values(h.members[0].Given.Own))...))
			if got := moves(func() { h.members = h.members[1:] }); got != lost {
				t.Errorf("the loss of %d moved %d", lost, got)
			}
		}
	}
}

func TestTheReadersOfManyQueriesAreSpread(t *testing.T) {
	h := &herd{T: t, random: rand.New(rand.NewPCG(1, 1)), members: []Member{{ID: "a"}}}
	for i := range 6 {
		h.work = append(h.work, Work{Name: fmt.Sprint(i), Shards: 4, Readers: []int{1}})
	}
	h.settle()
	h.members = append(h.members, Member{ID: "b"}, Member{ID: "c"})
	h.settle()
	h.even("readers", func(m Member) int {
		return len(slices.DeleteFunc(slices.Clone(h.work), func(w Work) bool { return !m.Given.Own.Has(w.Name, 0) }))
	})
}

func TestWhoGetsAShard(t *testing.T) {
	q := Set{"q": {0}}
	had := Share{Own: q, Target: q}
	for name, members := range map[string][]Member{
		"the later of two owners":      {{ID: "a", Given: had, Held: q, Round: 1}, {ID: "wins", Given: had, Held: q, Round: 2}},
		"whoever has it on disk":       {{ID: "a"}, {ID: "wins", Kept: q}},
		"a standby with a copy, first": {{ID: "a"}, {ID: "wins", Standby: true, Warm: q}},
		"its owner, if all leave":      {{ID: "a", Leaving: true}, {ID: "wins", Leaving: true, Given: had}},
	} {
		if shares := Assign([]Work{{Name: "q"}}, members); !shares["wins"].Own.Has("q", 0) || len(shares["a"].Own) > 0 {
			t.Errorf("%s: got %+v", name, shares)
		}
	}
}
