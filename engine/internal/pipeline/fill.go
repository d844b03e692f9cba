package pipeline

import (
	"math"
	"slices"

	"github.com/weir/weir/window"
)

// AwaitedAtEnd is the end of the last window that the end of the input would close, or Unknown.
func (p *Pipeline) AwaitedAtEnd() int64 {
	_, awaited := p.Waiting()
	if awaited == window.Unknown || !slices.ContainsFunc(p.steps, func(s *step) bool { return s.spec.Fill > 0 }) {
		return awaited
	}
	end := window.Unknown
	for _, s := range p.steps {
		if _, last := s.waiting(); s.spec.Fill == 0 {
			end = max(end, last)
		}
		if s.windows != nil {
			end = max(end, s.spec.End(p.lastWindow(s)))
		}
	}
	return min(awaited, end)
}

// lastWindow is the last of a step's windows to start by the greatest event time that its input can have had.
func (p *Pipeline) lastWindow(s *step) int64 {
	if p.Newest == window.Unknown {
		return math.MinInt64
	} else if s.spec.Inherited {
		return s.spec.Closed(p.newestOf(s.feeders) + 1)
	}
	return s.spec.Started(p.newestOf(s.feeders))
}

// newestOf is the greatest event time that a record, or the rows of these steps, can have.
func (p *Pipeline) newestOf(steps []*step) int64 {
	newest := p.Newest
	for _, s := range steps {
		switch w := s.node.Inputs[0].Window; {
		case w == nil || w.Rows || w.Inherited:
			newest = max(newest, p.newestOf(s.feeders))
		case w.Gap > 0:
			newest = max(newest, p.newestOf(s.feeders)+w.Gap-1)
		default:
			newest = max(newest, s.spec.End(p.lastWindow(s))-1)
		}
	}
	return newest
}

// endFill returns the last window to close at the end of the input, and drops the empty ones after
// it once their turn comes. What an earlier quiet spell set going is finished first.
func (s *step) endFill(last int64) int64 {
	due := s.nextWindow()
	if due <= last || due == window.Never {
		return last
	}
	if slices.ContainsFunc(s.windows, (*window.Windows).Owing) {
		return due
	}
	for _, w := range s.windows {
		w.Abandon()
	}
	return last
}
