package scale

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	usual = Rule{Min: 1, Max: 20, Alpha: 0.9, Beta: 0.4, Period: time.Minute, CoolDown: 5 * time.Minute}
	noon  = time.Date(2025, 3, 10, 12, 0, 0, 0, time.UTC)
)

// even is n servers, of which one has the reading and the rest as much load.
func even(n int, r Reading) []Reading {
	return append(slices.Repeat([]Reading{{Load: r.Load, Parts: r.Parts}}, n-1), r)
}

func TestRule(t *testing.T) {
	for name, c := range map[string]struct {
		readings []Reading
		want     int
	}{
		"between the thresholds":         {even(4, Reading{Load: 0.6, Parts: 4}), 4},
		"at alpha":                       {even(4, Reading{Load: 0.9, Parts: 4}), 4},
		"above alpha":                    {even(4, Reading{Load: 0.95, Parts: 4}), 6},
		"one server above alpha":         {append(even(3, Reading{Load: 0.1, Parts: 4}), Reading{Load: 0.91, Parts: 2}), 6},
		"above alpha, with one part":     {append(even(3, Reading{Load: 0.1, Parts: 4}), Reading{Load: 1, Falling: true, Parts: 1}), 4},
		"at the most":                    {even(19, Reading{Load: 1, Parts: 2}), 20},
		"growing lag":                    {even(4, Reading{Load: 0.2, Falling: true, Parts: 4}), 5},
		"below beta":                     {even(4, Reading{Load: 0.39, Parts: 4}), 3},
		"below beta, with a backlog":     {even(4, Reading{Load: 0.1, Backlog: true, Parts: 4}), 4},
		"idle":                           {even(8, Reading{}), 4},
		"at the least":                   {even(1, Reading{}), 1},
		"while a server is restoring":    {even(4, Reading{Load: 1, Restoring: true, Parts: 4}), 4},
		"below beta on all but a server": {append(even(3, Reading{Parts: 4}), Reading{Load: 0.5, Parts: 4}), 4},
	} {
		if got := usual.Decide(noon, Decision{Servers: len(c.readings)}, time.Hour, c.readings); got.Servers != c.want {
			t.Errorf("%s: %+v, want %d", name, got, c.want)
		}
	}
}

func TestRuleWaits(t *testing.T) {
	last, hot := Decision{2, noon, "so"}, even(2, Reading{Load: 1, Parts: 8})
	later := noon.Add(usual.CoolDown)
	for name, got := range map[string]Decision{
		"for the cool-down":                 usual.Decide(later.Add(-1), last, time.Hour, hot),
		"for a period with the same number": usual.Decide(later, last, usual.Period-1, hot),
		"for readings":                      usual.Decide(later, last, time.Hour, nil),
	} {
		if got != last {
			t.Errorf("it did not wait %s: %+v", name, got)
		}
	}
	more := usual.Decide(later, last, usual.Period, hot)
	if again := usual.Decide(later.Add(time.Hour), more, time.Hour, hot); more.Servers != 4 || !more.At.Equal(later) || again != more {
		t.Errorf("it wanted %+v, and when none came, %+v", more, again)
	}
	if got := usual.Decide(noon, Decision{30, noon, "so"}, 0, nil); got.Servers != usual.Max {
		t.Errorf("lower bounds gave %+v", got)
	}
	if first := usual.Decide(noon, Decision{}, time.Hour, even(2, Reading{Load: 0.5, Parts: 8})); first.Servers != 2 || !first.At.IsZero() {
		t.Errorf("a first decision that changes nothing is %+v", first)
	}
}

// The cluster has a load that steps, with noise, and gets the servers that it wants two minutes later.
func TestClusterSettlesWithoutFlapping(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		rule := usual
		rule.Beta = 0.1 + 0.6*r.Float64()
		now, since, servers, d := noon, noon, 1, Decision{Servers: 1}
		for range 6 {
			demand, moves := 15*r.Float64()*r.Float64(), map[bool]int{}
			for range 240 {
				if now = now.Add(30 * time.Second); d.Servers != servers && now.Sub(d.At) >= 2*time.Minute {
					servers, since = d.Servers, now
				}
				load := min(demand/float64(servers)*(1-0.02*r.Float64()), 1)
				next := rule.Decide(now, d, now.Sub(since), even(servers, Reading{Load: load, Parts: 2}))
				if next != d {
					if moves[next.Servers > d.Servers]++; now.Sub(d.At) < rule.CoolDown || next.Servers != rule.Bound(next.Servers) {
						t.Fatalf("%+v came after %+v", next, d)
					}
				}
				d = next
			}
			load, fewer := demand/float64(servers), demand/float64(servers-1)
			if len(moves) > 1 || load > 1.03*rule.Alpha || load < 0.97*rule.Beta && fewer < 0.8*rule.Alpha {
				t.Fatalf("with beta %g, a demand of %g ended on %d servers; moves up: %v", rule.Beta, demand, servers, moves)
			}
		}
	}
}

func TestStopwatchCountsWorkThatIsGoingOn(t *testing.T) {
	var s Stopwatch
	at := func(seconds time.Duration) time.Time { return noon.Add(seconds * time.Second) }
	s.Set(at(0), true)
	s.Set(at(1), true)
	s.Set(at(2), false)
	s.Set(at(5), true)
	got := []time.Duration{s.Take(at(6)), s.Take(at(10))}
	s.Set(at(11), false)
	if got = append(got, s.Take(at(20)), s.Take(at(30))); !slices.Equal(got, []time.Duration{3 * time.Second, 4 * time.Second, time.Second, 0}) {
		t.Error(got)
	}
}

func read(cores int, queries func(tick int) map[string]Work) Reading {
	var g Gauge
	for tick := -Ticks; tick < Ticks; tick++ {
		g.Add(Tick{Length: time.Second, Queries: queries(tick), Restoring: tick < 0})
	}
	return g.Read(cores)
}

func TestLoadIsThatOfTheBusiestQueryOrOfTheCores(t *testing.T) {
	three := func(tick int) map[string]Work {
		if tick < 0 {
			return map[string]Work{"old": {Busy: time.Second}}
		}
		return map[string]Work{"a": {Busy: time.Duration(tick%2) * time.Second, Parts: 1}, "b": {Busy: 400e6, Parts: 4}, "c": {Busy: 400e6, Parts: 1}}
	}
	for cores, want := range map[int]float64{1: 1, 2: 0.65, 8: 0.5} {
		if got := read(cores, three); math.Abs(got.Load-want) > 1e-9 || got.Parts != 6 || got.Restoring {
			t.Errorf("on %d cores: %+v, want a load of %g", cores, got, want)
		}
	}
}

func TestLagMustLastToCount(t *testing.T) {
	for name, c := range map[string]struct {
		lag              func(tick int) int
		backlog, falling bool
	}{
		"none":                 {func(int) int { return 0 }, false, false},
		"under a second's":     {func(tick int) int { return 5000 + 300*tick }, false, false},
		"a sawtooth":           {func(tick int) int { return (tick + Ticks) % 3 * 50_000 }, false, false},
		"a burst at the end":   {func(tick int) int { return max(tick-7, 0) * 50_000 }, true, false},
		"a shrinking backlog":  {func(tick int) int { return 1e6 - 20_000*tick }, true, false},
		"a standing backlog":   {func(tick int) int { return 1e6 + 100*tick }, true, false},
		"growth, with a noise": {func(tick int) int { return 1e6 + 20_000*tick + tick%2*50_000 }, true, true},
	} {
		got := read(1, func(tick int) map[string]Work { return map[string]Work{"q": {Lag: float64(c.lag(tick)), Rate: 10_000}} })
		if got.Backlog != c.backlog || got.Falling != c.falling {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
