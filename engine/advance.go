package engine

import (
	"time"

	"github.com/weir/weir/window"
)

// askAfter is how long a chained query goes without a record before it asks its writers to move on.
const askAfter = time.Second

// advance moves the watermark as far as the view allows.
func (s *session) advance(now time.Time) {
	s.pipe.SetNow(now.UnixMilli())
	v, allDone := &s.view, true
	for len(s.marks) < len(v.parts) {
		s.marks = append(s.marks, window.Partition{Greatest: window.Unknown})
	}
	s.reading.grow(len(v.parts))
	for p, part := range v.parts {
		mark := &s.marks[p]
		mark.Finished, allDone = v.final && v.done(p), allDone && v.done(p)
		// A partition that this run has read from is only paused by --until caught-up, not idle.
		mark.Silent = !part.SilentSince.IsZero() && (!v.done(p) || !s.reading.parts[p].fed)
		mark.SilentSince, mark.SilentUntil = part.SilentSince.UnixMilli(), part.SilentUntil.UnixMilli()
	}
	_, awaited := s.pipe.Waiting()
	awaited = max(awaited, s.out.awaited())
	switch s.inputEnded = s.inputEnded || v.final && allDone; {
	case s.inputEnded:
		s.watermark.Value, s.watermark.Resting = window.Finished, false
	case v.chained:
		s.follow(now, awaited)
	default:
		s.watermark.Advance(s.marks, now.UnixMilli(), awaited)
	}
}

// follow takes the watermark from the queries upstream.
func (s *session) follow(now time.Time, awaited int64) {
	w, standing := &s.watermark, s.view.standing
	if standing.Watermark == window.Finished {
		// The writers have finished but the stream has not. Going further would make a later writer's rows late.
		standing.Watermark = max(s.pipe.AwaitedAtEnd(), s.out.awaited())
	}
	w.Value = max(w.Value, standing.Watermark)
	if !standing.Resting {
		s.restingSince = 0
	} else if s.restingSince == 0 {
		s.restingSince = now.UnixMilli()
	}
	switch {
	case s.durable():
		if awaited > w.Value && now.Sub(s.reading.last) >= askAfter {
			s.out.ask(awaited)
		}
	case standing.Resting && w.Idle != window.Off && w.Quiet != window.Off:
		// A query that leaves nothing on the broker cannot ask, so it goes on by itself.
		w.Pace(s.restingSince, now.UnixMilli(), awaited)
	}
	w.Resting = standing.Resting && w.Value >= awaited
}

// over reports whether the session has done what it was asked to.
func (s *session) over() bool {
	if s.inputEnded || s.pipe.Satisfied() {
		return true
	}
	for p := range s.view.parts {
		if !s.view.done(p) {
			return false
		}
	}
	return !s.awaitsIdleness()
}

// awaitsIdleness reports whether a run that has caught up should stay until a partition with no
// new records counts as idle. If it left at once, an empty partition would hold back every run.
func (s *session) awaitsIdleness() bool {
	if s.view.chained || s.watermark.Idle == window.Off {
		return false
	}
	reachable, fed := window.Finished, false
	greatest := window.Unknown
	for p, mark := range s.marks {
		greatest = max(greatest, s.watermark.Own(mark.Greatest))
		if part := s.view.parts[p]; s.reading.parts[p].fed || part.End > part.Position {
			reachable, fed = min(reachable, s.watermark.Own(mark.Greatest)), true
		}
	}
	if !fed {
		reachable = greatest
	}
	first, _ := s.pipe.Waiting()
	if len(s.query.Aggregations) > 0 && (first == window.Unknown || first > reachable) {
		return false
	}
	return s.watermark.Value < reachable && (s.query.Target != nil || first != window.Unknown)
}
