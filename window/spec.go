// Package window holds the stateful operators and watermarks. It takes rows and times and returns
// rows: it does no I/O, reads no clock and starts no goroutines. It is part of weir's engine and
// not for outside use.
package window

import (
	"math"

	"github.com/weir/weir/internal/value"
)

// Spec describes time windows, in milliseconds. Window k is [k*Slide, k*Slide+Size).
type Spec struct {
	Size, Slide int64
	// Inherited means that the rows are results of these same windows, and each stays in its own.
	Inherited bool
}

// Range is a run of windows, by number. All the times that share a Range form a pane.
type Range struct{ First, Last int64 }

// Empty reports whether the range has no window.
func (r Range) Empty() bool { return r.First > r.Last }

// Start is where window k starts.
func (s Spec) Start(k int64) int64 { return k * s.Slide }

// End is the first time after window k.
func (s Spec) End(k int64) int64 { return k*s.Slide + s.Size }

// Overlaps reports whether a row can be in more than one window.
func (s Spec) Overlaps() bool { return s.Size > s.Slide && !s.Inherited }

// Holding returns the windows that hold time t.
func (s Spec) Holding(t int64) Range {
	first := value.FloorDiv(t-s.Size, s.Slide) + 1
	if s.Inherited {
		return Range{first, first}
	}
	return Range{first, value.FloorDiv(t, s.Slide)}
}

// Place sets windows[row] to Holding(times[row]) for each of rows, with one division for each.
func (s Spec) Place(windows []Range, times []int64, rows []int32) {
	whole, odd := s.Size/s.Slide, s.Size%s.Slide
	for _, row := range rows {
		last := value.FloorDiv(times[row], s.Slide)
		r := Range{last - whole + 1 + (times[row]-last*s.Slide-odd)>>63, last}
		if s.Inherited {
			r.Last = r.First
		}
		windows[row] = r
	}
}

// Closed is the last window whose end a watermark has reached.
func (s Spec) Closed(watermark int64) int64 {
	switch watermark {
	case Unknown:
		return math.MinInt64
	case Finished:
		return math.MaxInt64 - 1
	}
	return value.FloorDiv(watermark-s.Size, s.Slide)
}
