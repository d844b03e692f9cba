// Package planner predicts how a query would fare under each topology, and chooses among them.
// It does no I/O and reads no clock. docs/scaling.md describes the model.
package planner

import "math"

// queue is an M/M/c queue: jobs arrive at random, and any of some equal workers takes the oldest.
type queue struct {
	// arrivals are jobs a second, and service the mean seconds that one takes.
	arrivals, service float64
	workers           int
}

// offered is how many workers are busy, on average.
func (q queue) offered() float64 { return q.arrivals * q.service }

// waitChance is Erlang's C formula. It goes by way of the recurrence for his B formula, which cannot overflow.
func (q queue) waitChance() float64 {
	a, c := q.offered(), float64(q.workers)
	if a >= c {
		return 1
	}
	blocked := 1.0
	for k := 1.0; k <= c; k++ {
		blocked = a * blocked / (k + a*blocked)
	}
	return blocked / (1 - a/c*(1-blocked))
}

// delay is the mean seconds from a job's arrival to its end. It is infinite if the workers cannot keep up.
func (q queue) delay() float64 {
	spare := float64(q.workers) - q.offered()
	if spare <= 0 {
		return math.Inf(1)
	}
	return q.service * (1 + q.waitChance()/spare)
}

// inSeries adds delays up. That is exact, since what leaves an M/M/c queue is as random as what came.
func inSeries(queues ...queue) (delay float64) {
	for _, q := range queues {
		delay += q.delay()
	}
	return delay
}
