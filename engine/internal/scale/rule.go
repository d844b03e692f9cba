// Package scale measures load, and decides from it how many servers a cluster should have.
// It does no I/O and reads no clock.
package scale

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// Rule is when to ask for more servers, and when for fewer.
type Rule struct {
	// Min and Max bound the number. A Max of 0 is no bound.
	Min, Max int
	// Load above Alpha asks for more, and below Beta for fewer.
	Alpha, Beta float64
	// Period is how long load is measured over, and CoolDown the least time between two changes.
	Period, CoolDown time.Duration
}

// Reading is how one server has done over the last period.
type Reading struct {
	// Load is the share of the time that its busiest worker was busy.
	Load float64 `json:"load"`
	// Falling means that its lag is growing, and Backlog that it has some.
	Falling bool `json:"falling,omitempty"`
	Backlog bool `json:"backlog,omitempty"`
	// Restoring means that work has been on its way to it, so that nobody's load is yet what it will be.
	Restoring bool `json:"restoring,omitempty"`
	// Parts are its queries and shards. With one, another server could take nothing from it.
	Parts int `json:"parts"`
}

// Decision is a number of servers, with when and why it was first wanted. The zero value is none.
type Decision struct {
	Servers int       `json:"servers"`
	At      time.Time `json:"at"`
	Why     string    `json:"why"`
}

// Bound brings a number within the rule's.
func (r Rule) Bound(servers int) int {
	if r.Max > 0 {
		servers = min(servers, r.Max)
	}
	return max(servers, r.Min)
}

// Decide takes a reading from each server. It goes by the servers that there are, and not by those
// that were wanted, so that asking in vain does not raise the number without end.
// steady is how long the cluster has had the same servers: load from before then says nothing of them.
func (r Rule) Decide(now time.Time, last Decision, steady time.Duration, readings []Reading) Decision {
	if bounded := r.Bound(last.Servers); last.Servers != 0 && bounded != last.Servers {
		return Decision{bounded, now, "the bounds have changed"}
	}
	if steady < r.Period || len(readings) == 0 || now.Sub(last.At) < r.CoolDown || slices.ContainsFunc(readings, func(s Reading) bool { return s.Restoring }) {
		return last
	}
	servers, why := r.want(readings)
	if servers = r.Bound(servers); servers == last.Servers {
		return last
	} else if last.Servers == 0 && servers == len(readings) {
		return Decision{Servers: servers, Why: why} // nothing changes, so nothing has to cool down
	}
	return Decision{servers, now, why}
}

// margin keeps a server unless the others could take its load with that much of Alpha.
const margin = 0.9

func (r Rule) want(readings []Reading) (servers int, why string) {
	n, load, shareable, falling := len(readings), 0.0, 0.0, false
	for _, s := range readings {
		if load = max(load, s.Load); s.Parts > 1 {
			shareable, falling = max(shareable, s.Load), falling || s.Falling
		}
	}
	// Aiming between the thresholds keeps one change from causing the opposite one.
	aim := func(load float64) int { return int(math.Ceil(float64(n) * load / ((r.Alpha + r.Beta) / 2))) }
	switch {
	case shareable > r.Alpha:
		return min(max(aim(shareable), n+1), 2*n), fmt.Sprintf("load was %.2f, above %g", shareable, r.Alpha)
	case falling:
		return n + 1, "lag was growing"
	case load > r.Alpha:
		return n, fmt.Sprintf("load was %.2f, on a server whose work cannot be split", load)
	case slices.ContainsFunc(readings, func(s Reading) bool { return s.Backlog || s.Falling }):
		return n, "there was a backlog"
	case load < r.Beta && load*float64(n) < margin*r.Alpha*float64(n-1):
		return min(max(aim(load), (n+1)/2), n-1), fmt.Sprintf("load was %.2f, below %g", load, r.Beta)
	}
	return n, fmt.Sprintf("load was %.2f", load)
}
