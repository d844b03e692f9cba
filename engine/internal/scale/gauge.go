package scale

import (
	"math"
	"slices"
	"sync"
	"time"
)

// Stopwatch adds up a worker's busy time. Any goroutine may use it.
type Stopwatch struct {
	mu    sync.Mutex
	total time.Duration
	since time.Time
}

// Set says whether the worker is busy from now on.
func (s *Stopwatch) Set(now time.Time, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total, s.since = s.at(now), (time.Time{}); busy {
		s.since = now
	}
}

// Take returns the busy time since it was last called, with that of work that is still going on.
func (s *Stopwatch) Take(now time.Time) (busy time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if busy, s.total = s.at(now), 0; !s.since.IsZero() {
		s.since = now
	}
	return busy
}

func (s *Stopwatch) at(now time.Time) time.Duration {
	if s.since.IsZero() {
		return s.total
	}
	return s.total + max(now.Sub(s.since), 0)
}

// Ticks is how many times a server is sampled in a period.
const Ticks = 12

// Tick is what a server has done since the tick before.
type Tick struct {
	Length time.Duration
	// Queries are those that it runs, by name.
	Queries map[string]Work
	// Restoring means that it reads a query's changelog.
	Restoring bool
}

// Work is a query's part of a Tick.
type Work struct {
	Busy time.Duration
	// Lag is the offsets left to read, and Rate the records read in a second.
	Lag, Rate float64
	// Parts is its shards on this server, or 1 if it is not shared.
	Parts int
}

// Gauge holds a server's last period.
type Gauge struct{ ticks []Tick }

// Add takes the next tick.
func (g *Gauge) Add(t Tick) {
	g.ticks = append(slices.Delete(g.ticks, 0, max(len(g.ticks)+1-Ticks, 0)), t)
}

// Read sums up the period. Queries take turns on the cores, so the cores together count as one more worker.
func (g *Gauge) Read(cores int) (r Reading) {
	if len(g.ticks) == 0 {
		return r
	}
	var elapsed, all, busiest time.Duration
	busy := map[string]time.Duration{}
	for _, t := range g.ticks {
		elapsed, r.Restoring = elapsed+t.Length, r.Restoring || t.Restoring
		for name, w := range t.Queries {
			busy[name] += w.Busy
			all, busiest = all+w.Busy, max(busiest, busy[name])
		}
	}
	r.Load = min(max(busiest.Seconds(), all.Seconds()/float64(cores))/max(elapsed, 1).Seconds(), 1)
	for name, w := range g.ticks[len(g.ticks)-1].Queries {
		backlog, falling := g.trend(name, w.Rate)
		r.Parts, r.Backlog, r.Falling = r.Parts+w.Parts, r.Backlog || backlog, r.Falling || falling
	}
	return r
}

// leastBacklog is the most offsets that may wait, however slow the stream, without being a backlog.
const leastBacklog = 1000

// trend compares the thirds of the period by their least lag, since lag rises and falls with every fetch.
// Up to a second's records are on their way, and no backlog.
func (g *Gauge) trend(query string, rate float64) (backlog, falling bool) {
	least, throughout := [3]float64{math.Inf(1), math.Inf(1), math.Inf(1)}, len(g.ticks) == Ticks
	for i, t := range g.ticks {
		w, ran := t.Queries[query]
		third := (Ticks - len(g.ticks) + i) * 3 / Ticks
		least[third], throughout = min(least[third], w.Lag), throughout && ran
	}
	slack := max(rate, leastBacklog)
	return least[2] > slack, throughout && least[0] < least[1] && least[1] < least[2] && least[2]-least[0] > slack
}
