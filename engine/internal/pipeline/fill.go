package pipeline

import (
	"math"
	"slices"

	"github.com/weir/weir/window"
)

// AwaitedAtEnd is the end of the last window that the end of the input would close, or Unknown.
func (p *Pipeline) AwaitedAtEnd() int64 {
	_, awaited := p.Waiting()
	if awaited == window.Unknown || !slices.ContainsFunc(p.stages, func(s *stage) bool { return s.spec.Fill > 0 }) {
		return awaited
	}
	end := window.Unknown
	for i, s := range p.stages {
		if s.windows != nil {
			end = max(end, s.spec.End(p.lastWindow(i)))
		}
	}
	return min(awaited, end)
}

// lastWindow is the last of a stage's windows to start by the greatest event time that its input can have had.
func (p *Pipeline) lastWindow(stage int) (k int64) {
	if p.Newest == window.Unknown {
		return math.MinInt64
	}
	newest := p.Newest
	for _, s := range p.stages[:stage+1] {
		if !s.spec.Inherited {
			k = s.spec.Started(newest)
			newest = s.spec.End(k) - 1
		}
	}
	return k
}

// endFill returns the last window to close at the end of the input, and drops the empty ones after
// it once their turn comes. What an earlier quiet spell set going is finished first.
func (s *stage) endFill(last int64) int64 {
	due := s.due()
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
