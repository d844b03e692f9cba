// Package window holds the stateful operators and watermarks. It takes rows and times and returns
// rows: it does no I/O, reads no clock and starts no goroutines. It is part of weir's engine and
// not for outside use.
package window

import (
	"math"
	"time"

	"github.com/weir/weir/internal/value"
)

// Spec describes time windows. Each instant has a position, which never falls as time goes on
// (calendar.go), and window k holds the positions in [k*Slide, k*Slide+Size).
type Spec struct {
	// Size and Slide are milliseconds, or months if Months is set.
	Size, Slide int64
	Months      bool
	// Offset, in milliseconds, and OffsetMonths move every window later.
	Offset, OffsetMonths int64
	Zone                 *time.Location // nil for UTC
	// Fill is how long after a record its group is given empty windows: milliseconds, or months.
	Fill       int64
	FillMonths bool
	// Inherited means that the rows are results of these same windows, and each stays in its own.
	Inherited bool
	// Changes means that a group's row is given whenever it changes, and not when its window closes.
	Changes bool
}

// Range is a run of windows, by number. All the times that share a Range form a pane.
type Range struct{ First, Last int64 }

// Empty reports whether the range has no window.
func (r Range) Empty() bool { return r.First > r.Last }

// Start is where window k starts.
func (s Spec) Start(k int64) int64 { return s.instant(k * s.Slide) }

// End is the first time after window k.
func (s Spec) End(k int64) int64 { return s.instant(k*s.Slide + s.Size) }

// skipped reports whether the zone's clocks jump over all of window k, or from before its start
// to the next one's. It gives no rows, so that no two windows start together.
func (s Spec) skipped(k int64) bool {
	return s.Zone != nil && s.Start(k) == min(s.End(k), s.Start(k+1))
}

// overlaps reports whether a row can be in more than one window.
func (s Spec) overlaps() bool { return s.Size > s.Slide && !s.Inherited }

// span is the most windows that a row can be in.
func (s Spec) span() int64 {
	if !s.overlaps() {
		return 1
	}
	return (s.Size + s.Slide - 1) / s.Slide
}

// Holding returns the windows that hold time t.
func (s Spec) Holding(t int64) Range {
	at := s.position(t, nil)
	first := value.FloorDiv(at-s.Size, s.Slide) + 1
	if s.Inherited {
		return Range{first, first}
	}
	return Range{first, value.FloorDiv(at, s.Slide)}
}

// Started is the last window that starts at or before t.
func (s Spec) Started(t int64) int64 { return value.FloorDiv(s.position(t, nil), s.Slide) }

// Closed is the last window whose end a watermark has reached.
func (s Spec) Closed(watermark int64) int64 { return s.closed(watermark, nil) }

func (s *Spec) closed(watermark int64, days *zoneDays) int64 {
	switch watermark {
	case Unknown:
		return math.MinInt64
	case Finished:
		return math.MaxInt64 - 1
	}
	return value.FloorDiv(s.position(watermark, days)-s.Size, s.Slide)
}

// Placer does a Spec's work for each record. It remembers what it has learnt of the zone, and so is
// for one goroutine.
type Placer struct {
	Spec
	days *zoneDays
}

// NewPlacer returns a Placer for windows that are not inherited.
func NewPlacer(s Spec) Placer {
	if s.Zone == nil {
		return Placer{Spec: s}
	}
	return Placer{s, new(zoneDays)}
}

// Place sets windows[row] to Holding(times[row]) for each of rows, with one division for each.
func (p *Placer) Place(windows []Range, times []int64, rows []int32) {
	slide, whole, odd, offset := p.Slide, p.Size/p.Slide, p.Size%p.Slide, p.Offset
	place := func(at int64) Range {
		last := value.FloorDiv(at, slide)
		return Range{last - whole + 1 + (at-last*slide-odd)>>63, last}
	}
	if p.Zone == nil && !p.Months {
		for _, row := range rows {
			windows[row] = place(times[row] - offset)
		}
		return
	}
	for _, row := range rows {
		windows[row] = place(p.position(times[row], p.days))
	}
}

// Closed is the last window whose end a watermark has reached.
func (p *Placer) Closed(watermark int64) int64 { return p.closed(watermark, p.days) }

// Reach is the last window that starts at most Fill after t.
func (p *Placer) Reach(t int64) int64 {
	if p.FillMonths {
		return value.FloorDiv(p.position(t, p.days)+p.Fill, p.Slide)
	}
	return value.FloorDiv(p.position(t+p.Fill, p.days), p.Slide)
}
