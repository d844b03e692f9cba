package engine

import (
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/window"
)

// dozeAfter is how long every partition must have been empty before a session asks about them less often.
const dozeAfter = 3 * time.Second

// doze makes a quiet query cost next to nothing. Records and promises still wake it at once, so the
// only limit is when the clock next has something to do.
func (s *session) doze(now time.Time) {
	// News of an empty partition is up to two polls old.
	d := min(s.slack(now)/3, kafka.MaxDoze)
	if d <= tick {
		d = 0
	}
	if d != s.dozing {
		s.dozing = d
		for _, l := range s.lanes {
			l.feed.doze(d)
		}
	}
}

// slack is at most how long it will be until the clock could close a window, here or downstream.
func (s *session) slack(now time.Time) time.Duration {
	const ample = time.Hour
	w, silent, unconfirmed := &s.watermark, ample, time.Duration(0)
	if !s.durable() || s.shared != nil || s.run.Until != "" || !s.batch.Opened.IsZero() && s.batch.Records > 0 {
		return 0
	}
	for _, l := range s.lanes {
		if l.file != nil || len(s.lanes) > 1 && s.pipe.Timely() && !w.Resting {
			return 0 // a file is looked at, and several lanes have several clocks
		}
		for _, part := range l.view.parts {
			if part.SilentSince.IsZero() {
				return 0
			}
			silent, unconfirmed = min(silent, now.Sub(part.SilentSince)), max(unconfirmed, now.Sub(part.SilentUntil))
		}
	}
	switch first, _ := s.pipe.Waiting(); {
	case silent < dozeAfter:
		return 0
	case s.holder != nil && s.holder.view.chained || w.Idle == window.Off:
		return ample
	case w.Holder >= 0:
		return millis(w.Idle) - silent
	case w.Quiet == window.Off:
		return ample
	case s.out.awaited() > w.Value:
		return millis(w.Quiet) - silent // when its windows end is not known
	case first != window.Unknown && w.Value != window.Unknown:
		// The watermark has yet to move by the part of the quiet spell that is not confirmed.
		return max(millis(w.Quiet)-silent, -unconfirmed) + millis(min(first-w.Value, ample.Milliseconds()))
	}
	return ample
}
