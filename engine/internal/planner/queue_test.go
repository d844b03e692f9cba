package planner

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*want) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func TestQueueGivesTheTextbookValues(t *testing.T) {
	for _, c := range []struct {
		queue
		chance, seconds float64
	}{
		// With one worker, the chance is the utilisation, and the delay 1/(mu - lambda).
		{queue{8, 0.1, 1}, 0.8, 0.5},
		// With two, they are 2 rho^2/(1 + rho) and 1/(mu (1 - rho^2)).
		{queue{2, 1. / 3, 2}, 1. / 6, 3. / 8},
		{queue{1.5, 1, 2}, 9. / 14, 16. / 7},
		{queue{2, 1, 3}, 4. / 9, 13. / 9},
		// A call centre with 10 erlangs.
		{queue{200, 0.05, 11}, 0.68212, 0.05 * 1.68212},
		{queue{200, 0.05, 14}, 0.17413, 0.05 * (1 + 0.17413/4)},
	} {
		near(t, "the chance of waiting", c.waitChance(), c.chance, 1e-4)
		near(t, "the delay", c.delay(), c.seconds, 1e-4)
	}
	if q := (queue{4, 0.5, 2}); q.waitChance() != 1 || !math.IsInf(q.delay(), 1) {
		t.Errorf("a full queue has a delay of %g", q.delay())
	}
}

func TestErlangCAgreesWithItsDefinition(t *testing.T) {
	for _, workers := range []int{1, 5, 40, 300} {
		for _, busy := range []float64{0.3, 0.9, 0.99} {
			a, term, sum := busy*float64(workers), 1.0, 0.0
			for k := range workers {
				sum, term = sum+term, term*a/float64(k+1)
			}
			near(t, "the chance of waiting", queue{a, 1, workers}.waitChance(), term/(term+(1-busy)*sum), 1e-9)
		}
	}
}

func TestQueuesInSeriesAgreeWithASimulation(t *testing.T) {
	const jobs, arrivals = 100_000, 10
	for _, stages := range [][]queue{
		{{arrivals, 0.07, 1}},
		{{arrivals, 0.3, 4}},
		{{arrivals, 0.14, 2}, {arrivals, 0.06, 1}, {arrivals, 0.6, 8}},
	} {
		r, times, now, total := rand.New(rand.NewPCG(1, 2)), make([]float64, jobs), 0.0, 0.0
		for i := range times {
			now += r.ExpFloat64() / arrivals
			times[i], total = now, total-now
		}
		for _, q := range stages {
			free := make([]float64, q.workers)
			for i, came := range times {
				worker := slices.Index(free, slices.Min(free))
				free[worker] = max(came, free[worker]) + r.ExpFloat64()*q.service
				times[i] = free[worker]
			}
			slices.Sort(times)
		}
		for _, left := range times {
			total += left
		}
		near(t, "the simulated delay", total/jobs, inSeries(stages...), 0.04)
	}
}
