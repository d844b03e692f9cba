// Package load describes live traffic, and follows each record from when it
// was due to when a committed running total first included it. It reads no clock.
package load

import (
	"math"
	"time"

	"github.com/weir/weir/bench/internal/workload"
)

// Tick is how often records are sent.
const Tick = 5 * time.Millisecond

// A Shape gives the records per second and the number of keys at a point of
// the run, where progress goes from 0 to 1.
type Shape func(progress float64) (rate float64, keys int)

// Steady is a constant load.
func Steady(rate, keys int) Shape {
	return func(float64) (float64, int) { return float64(rate), keys }
}

// Sine swings twice between a tenth of the mean rate and nearly double.
func Sine(mean, keys int) Shape {
	return func(progress float64) (float64, int) {
		return float64(mean) * (1 + 0.9*math.Sin(4*math.Pi*progress)), keys
	}
}

// Jump changes the number of keys half-way.
func Jump(rate, before, after int) Shape {
	return func(progress float64) (float64, int) {
		if progress < 0.5 {
			return float64(rate), before
		}
		return float64(rate), after
	}
}

// A Send is an event and when it is due, from the start of the run.
type Send struct {
	Event workload.Event
	Due   time.Duration
}

// Schedule lists a run's events in order. It is fixed in advance, so a slow
// engine cannot hide its delay by slowing the sender. The shape's first
// value holds during the lead-in.
func Schedule(seed uint64, shape Shape, leadIn, length time.Duration) []Send {
	var sends []Send
	owed := 0.0
	for due := time.Duration(0); due < leadIn+length; due += Tick {
		rate, keys := shape(max(0, float64(due-leadIn)/float64(length)))
		stream := workload.Stream{Seed: seed, Keys: keys, Rate: max(1, int(rate))}
		for owed += rate * Tick.Seconds(); owed >= 1; owed-- {
			e := stream.Event(len(sends))
			e.Millis = workload.StartMillis + due.Milliseconds()
			sends = append(sends, Send{e, due})
		}
	}
	return sends
}
