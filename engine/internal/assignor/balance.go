package assignor

import (
	"cmp"
	"slices"
)

// How closely a shard is tied to a server.
const (
	untied = iota
	kept
	warm
	owned
	targeted
)

// spread is one query on its way to being balanced over the servers that can be targets.
type spread struct {
	// ties are by shard and then server, and targets by shard.
	ties    [][]uint8
	targets []int
	counts  []int
	// cuts end its tiers. The shards before each cut are spread evenly, so that the readers of every input are.
	cuts []int
}

// tier is a stretch of a query's shards. Once it is placed every server has to/n of the shards
// before its end, and to%n servers have one extra.
type tier struct {
	*spread
	from, to int
	extra    []bool
	extras   int
}

// balance gives the target of each shard of each query, as an index of the members.
func balance(work []Work, members []Member) (targets [][]int) {
	servers := candidates(members)
	var all, single, shared []*spread
	for _, w := range work {
		s := newSpread(w, members, servers)
		if all = append(all, s); w.Shards == 0 {
			single = append(single, s)
		} else {
			shared = append(shared, s)
		}
	}
	loads := make([]int, len(servers))
	for _, pool := range [][]*spread{single, shared} {
		for depth := 0; len(servers) > 0; depth++ {
			tiers := tiersAt(pool, depth)
			if len(tiers) == 0 {
				break
			}
			chooseExtras(tiers, loads, depth == 0)
			for _, t := range tiers {
				t.place()
			}
		}
	}
	for _, s := range all {
		for shard, server := range s.targets {
			if server != nobody {
				s.targets[shard] = servers[server]
			}
		}
		targets = append(targets, s.targets)
	}
	return targets
}

func candidates(members []Member) (servers []int) {
	for _, standby := range []bool{false, true} {
		for i, m := range members {
			if !m.Leaving && m.Standby == standby {
				servers = append(servers, i)
			}
		}
		if len(servers) > 0 {
			break
		}
	}
	return servers
}

func newSpread(w Work, members []Member, servers []int) *spread {
	s := &spread{targets: slices.Repeat([]int{nobody}, w.Units()), counts: make([]int, len(servers)), cuts: []int{w.Units()}}
	for _, readers := range w.Readers {
		s.cuts = append(s.cuts, min(max(readers, 1), w.Units()))
	}
	slices.Sort(s.cuts)
	s.cuts = slices.Compact(s.cuts)
	for shard := range w.Units() {
		target := latest(members, func(m *Member) bool { return m.Given.Target.Has(w.Name, shard) })
		ties := make([]uint8, len(servers))
		for server, i := range servers {
			switch m := &members[i]; {
			case i == target:
				ties[server] = targeted
			case m.Given.Own.Has(w.Name, shard):
				ties[server] = owned
			case m.Warm.Has(w.Name, shard):
				ties[server] = warm
			case m.Kept.Has(w.Name, shard):
				ties[server] = kept
			}
		}
		s.ties = append(s.ties, ties)
	}
	return s
}

// suitors counts the servers that a shard is tied to. Those with the most are the cheapest to move, and so choose last.
func (s *spread) suitors(shard int) (n int) {
	for _, tie := range s.ties[shard] {
		if tie != untied {
			n++
		}
	}
	return n
}

func tiersAt(pool []*spread, depth int) (tiers []*tier) {
	for _, s := range pool {
		if depth >= len(s.cuts) {
			continue
		}
		n := len(s.counts)
		t := &tier{spread: s, to: s.cuts[depth], extra: make([]bool, n), extras: s.cuts[depth] % n}
		if depth > 0 {
			t.from = s.cuts[depth-1]
		}
		for server, count := range s.counts {
			if t.extra[server] = count > t.to/n; t.extra[server] {
				t.extras--
			}
		}
		tiers = append(tiers, t)
	}
	slices.SortStableFunc(tiers, func(a, b *tier) int { return cmp.Compare(a.suitors(a.from), b.suitors(b.from)) })
	return tiers
}

// wants reports whether a server has ties of some strength to more than its even part.
func (t *tier) wants(server int, strength uint8) bool {
	count := t.counts[server]
	for _, ties := range t.ties[t.from:t.to] {
		if ties[server] >= strength {
			count++
		}
	}
	return count > t.to/len(t.counts)
}

// chooseExtras says which servers get the shards that do not divide evenly. With even set, those are evened out over the tiers.
func chooseExtras(tiers []*tier, loads []int, even bool) {
	total, taken := 0, make([]int, len(loads))
	for _, t := range tiers {
		total += t.extras
	}
	each, spare := total/len(loads), total%len(loads)
	full := func(server int) bool { return even && (taken[server] > each || taken[server] == each && spare <= 0) }
	give := func(t *tier, server int) {
		if taken[server] >= each {
			spare--
		}
		t.extra[server] = true
		t.extras--
		taken[server]++
		loads[server]++
	}
	for strength := uint8(targeted); strength > untied; strength-- {
		for _, t := range tiers {
			for server := range loads {
				if t.extras > 0 && !t.extra[server] && !full(server) && t.wants(server, strength) {
					give(t, server)
				}
			}
		}
	}
	for _, t := range tiers {
		for t.extras > 0 {
			best := nobody
			for server := range loads {
				if !t.extra[server] && (best == nobody || cmp.Or(taken[server]-taken[best], loads[server]-loads[best]) < 0) {
					best = server
				}
			}
			give(t, best)
		}
	}
}

func (t *tier) room(server int) int {
	room := t.to/len(t.counts) - t.counts[server]
	if t.extra[server] {
		room++
	}
	return room
}

func (t *tier) place() {
	var shards []int
	for shard := t.from; shard < t.to; shard++ {
		shards = append(shards, shard)
	}
	slices.SortStableFunc(shards, func(a, b int) int { return cmp.Compare(t.suitors(a), t.suitors(b)) })
	for strength := targeted; strength >= untied; strength-- {
		shards = slices.DeleteFunc(shards, func(shard int) bool {
			best := nobody
			for server, tie := range t.ties[shard] {
				if int(tie) >= strength && t.room(server) > 0 && (best == nobody || t.room(server) > t.room(best)) {
					best = server
				}
			}
			if t.targets[shard] = best; best != nobody {
				t.counts[best]++
			}
			return best != nobody
		})
	}
}
