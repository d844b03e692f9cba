// Package trigger decides when a batch commits. It is given the time, and reads no clock.
package trigger

import "time"

const (
	// Rho is the share of its interval that a batch should spend being processed.
	Rho = 0.7
	// retreat is how far the interval drops when longer batches make things worse.
	retreat = 0.25
)

// Sample is a batch that has been committed.
type Sample struct {
	Duration time.Duration // from its first record to its closing
	Work     time.Duration // busy time, and then the commit
}

// Controller tunes the batch interval by fixed-point iteration (Das et al., SoCC 2014): it seeks
// the shortest interval whose batches are processed in Rho times that interval.
type Controller struct {
	Floor, Ceiling time.Duration

	interval time.Duration
	previous Sample
}

// Interval is how long a result may wait for its commit. It starts at the floor.
func (c *Controller) Interval() time.Duration { return min(max(c.interval, c.Floor), c.Ceiling) }

// Observe takes a batch that was closed by time.
func (c *Controller) Observe(latest Sample) {
	short, long := c.previous, latest
	if short.Duration > long.Duration {
		short, long = long, short
	}
	c.previous = latest
	worse := short.Duration > 0 && short.Duration < long.Duration &&
		float64(long.Work)/float64(long.Duration) > float64(short.Work)/float64(short.Duration)
	if worse && float64(latest.Work) > Rho*float64(latest.Duration) {
		c.interval = time.Duration((1 - retreat) * float64(short.Duration))
	} else {
		c.interval = time.Duration(float64(latest.Work) / Rho)
	}
}
