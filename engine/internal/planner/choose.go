package planner

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/sql"
)

const (
	// fitsWell is how busy one server may be for a query to stay there, whatever the others would give.
	// Sharing cannot be undone without a reset, so it is not done for a few milliseconds.
	fitsWell = 0.5
	// Comfortable is how busy a server is planned to be at most.
	Comfortable = 0.7
)

// Choice is the options, and the winner among them.
type Choice struct {
	// Options are single, broadcast and shuffle, in that order.
	Options []Option
	Winner  Option
	// Why is a clause for people.
	Why string
}

// Fixed is a topology that is not the planner's to choose. The zero value leaves it free.
type Fixed struct {
	Topology sql.Topology
	Why      string
}

// Choose picks the least delay, or if nothing keeps up, what comes nearest.
func Choose(s Shape, l Load, c Cluster, fixed Fixed) Choice {
	var options []Option
	for _, topology := range []sql.Topology{sql.Single, sql.Broadcast, sql.Shuffle} {
		options = append(options, Predict(s, l, c, topology))
	}
	ranked := slices.DeleteFunc(slices.Clone(options), func(o Option) bool { return o.Topology == sql.Broadcast && s.asksDatabase })
	slices.SortStableFunc(ranked, func(a, b Option) int {
		if a.Busy >= 1 && b.Busy >= 1 {
			return cmp.Compare(b.MaxRate, a.MaxRate)
		}
		return cmp.Compare(a.Delay, b.Delay)
	})
	single, best, second := options[0], ranked[0], ranked[1]
	choice := func(winner Option, format string, args ...any) Choice {
		return Choice{options, winner, fmt.Sprintf(format, args...)}
	}
	switch {
	case fixed.Topology != "":
		return choice(options[slices.IndexFunc(options, func(o Option) bool { return o.Topology == fixed.Topology })], "%s", fixed.Why)
	case c.Servers == 1:
		return choice(single, "there is one server")
	case single.Busy <= fitsWell && !single.Spills:
		return choice(single, "it fits well on one server, which it keeps %s busy", percent(single.Busy))
	case best.Busy >= 1:
		return choice(best, "nothing keeps up, and it comes nearest")
	case second.Busy >= 1:
		return choice(best, "it alone keeps up")
	}
	return choice(best, "it has the least delay: %.0f ms, against %.0f ms under %s", 1000*best.Delay, 1000*second.Delay, second.Topology)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// Size finds the fewest servers that leave the busiest one Comfortable. If no number does, it gives
// the fewest that come near the best that can be had.
func Size(s Shape, l Load, c Cluster, fixed Fixed) (servers int, enough bool) {
	least := math.Inf(1)
	for c.Servers = 1; c.Servers <= s.shards; c.Servers++ {
		busy := Choose(s, l, c, fixed).Winner.Busy
		if busy <= Comfortable {
			return c.Servers, true
		} else if busy < 0.95*least {
			servers, least = c.Servers, busy
		}
	}
	return servers, false
}

// Together is how many servers some queries need, given each one's option on the servers that it needs alone.
func Together(options []Option, cores int) (servers int) {
	var used float64
	for _, o := range options {
		// What a query cannot use of a server's cores is left for the others.
		servers, used = max(servers, o.Servers), used+min(o.Cores, float64(o.Servers)*speed(cores))
	}
	return max(servers, min(int(math.Ceil(used/(Comfortable*float64(cores)))), total(options)))
}

func total(options []Option) (servers int) {
	for _, o := range options {
		servers += o.Servers
	}
	return servers
}
