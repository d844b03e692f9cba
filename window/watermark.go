package window

import (
	"cmp"
	"math"
)

// The two watermarks that are not times.
const (
	Unknown  int64 = math.MinInt64 // nothing has been read
	Finished int64 = math.MaxInt64 // nothing more will be
)

// Off disables a duration of Timing.
const Off = -1

// wakeGrace is how long idle partitions are waited for again after the whole input was idle.
// A producer that starts up reaches its partitions one by one, and the first must not make the rest late.
const wakeGrace = 2000

// Timing is a stream's options about time, in milliseconds.
type Timing struct {
	Lateness int64 // Off: nothing is late
	Idle     int64
	Quiet    int64
}

// Own is the watermark of a partition whose greatest event time is given.
func (t Timing) Own(greatest int64) int64 {
	if greatest == Unknown || t.Lateness == Off {
		return Unknown
	}
	return greatest - t.Lateness
}

// Partition is what is known about one partition of the input.
type Partition struct {
	Greatest int64 // event time, or Unknown
	Finished bool
	// Silent means that the partition is confirmed to be read to its end, with nothing new,
	// at every check from SilentSince to SilentUntil. These are clock times.
	Silent                   bool
	SilentSince, SilentUntil int64
	// Timing, unless it is nil, is its own stream's, in place of the query's.
	Timing *Timing
	// Passive means that it can hold the query back, but never lead it on.
	Passive bool
	// Idle is set by Advance: the partition does not hold the query back.
	Idle bool
}

// Watermark is a query's watermark. It never goes back.
type Watermark struct {
	Timing
	Value int64
	// Holder is the partition that holds it back, or -1 if none does.
	Holder int
	// Resting means that the input is quiet and nothing waits to close.
	Resting bool

	allIdle    bool
	graceUntil int64
	pacedUntil int64
}

func (w *Watermark) timingOf(p *Partition) *Timing { return cmp.Or(p.Timing, &w.Timing) }

// Advance moves the watermark as far as the partitions allow. A quiet input takes it no further
// than awaited, the end of the last window that waits to close here or downstream.
func (w *Watermark) Advance(partitions []Partition, now, awaited int64) {
	w.markIdle(partitions, now)
	least, greatest := Finished, Unknown
	quiet, open := true, false
	quietFrom, confirmed := Unknown, Finished
	w.Holder = -1
	for i, p := range partitions {
		timing := w.timingOf(&p)
		own := timing.Own(p.Greatest)
		if !p.Passive {
			greatest = max(greatest, own)
		}
		if p.Finished {
			continue
		}
		open = true
		if !p.Idle && own < least {
			least, w.Holder = own, i
		}
		quiet = quiet && p.Silent && timing.Idle != Off && timing.Quiet != Off
		quietFrom, confirmed = max(quietFrom, p.SilentSince+timing.Quiet), min(confirmed, p.SilentUntil)
	}
	quiet = quiet && open && confirmed >= quietFrom
	if open && (quiet || w.Holder < 0 || least > greatest) {
		least = greatest
	}
	w.Value = max(w.Value, least)
	if quiet {
		w.Pace(quietFrom, confirmed, awaited)
	}
	w.Resting = quiet && w.Value >= awaited
}

// Pace moves the watermark toward awaited by the part of a quiet spell that it has not yet used.
func (w *Watermark) Pace(from, until, awaited int64) {
	from = max(from, w.pacedUntil)
	if until <= from {
		return
	}
	if w.Value != Unknown && w.Value < awaited {
		w.Value = min(w.Value+until-from, awaited)
	}
	w.pacedUntil = until
}

func (w *Watermark) markIdle(partitions []Partition, now int64) {
	all := true
	for i := range partitions {
		p := &partitions[i]
		idle := w.timingOf(p).Idle
		p.Idle = idle != Off && p.Silent && p.SilentUntil-p.SilentSince >= idle
		all = all && (p.Idle || p.Finished)
	}
	if w.allIdle && !all {
		w.graceUntil = now + min(w.Idle, wakeGrace)
	}
	w.allIdle = all
	for i := range partitions {
		// Only a check made after the grace shows that the partition was left out.
		partitions[i].Idle = partitions[i].Idle && partitions[i].SilentUntil >= w.graceUntil
	}
}
