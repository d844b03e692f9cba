package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// askAfter is how long a chained query goes without a record before it asks its writers to move on.
const askAfter = time.Second

// advance moves the watermark as far as the view allows.
func (s *session) advance(now time.Time) {
	s.pipe.SetNow(now.UnixMilli())
	var only *lane
	ended, holding := s.loading() == nil, 0
	for _, l := range s.lanes {
		if l.mark(now); !l.isTable() {
			ended = ended && l.view.final && l.done()
		}
		if l.Role != sql.Latest {
			only, holding = l, holding+1
		}
	}
	_, awaited := s.pipe.Waiting()
	awaited = max(awaited, s.awaitedElsewhere())
	switch s.inputEnded = s.inputEnded || ended; {
	case s.inputEnded:
		s.watermark.Value, s.watermark.Resting = window.Finished, false
	case s.loading() != nil:
		s.watermark.Resting = false
	case holding == 1 && only.view.chained:
		s.holder = only
		s.follow(only, now, awaited)
	case !slices.ContainsFunc(s.lanes, (*lane).expectsRows):
		s.watermark.Value = max(s.watermark.Value, s.pipe.AwaitedAtEnd(), s.awaitedElsewhere())
		s.holder, s.watermark.Resting = nil, true
	default:
		s.combine(now, awaited)
	}
}

// awaitedElsewhere is how far queries downstream, and the other servers of this one, need the watermark to go.
func (s *session) awaitedElsewhere() int64 {
	if s.shared != nil {
		return max(s.out.awaited(), s.shared.awaited)
	}
	return s.out.awaited()
}

// combine takes the watermark from the partitions of all lanes. A chained lane counts as one
// partition, which is idle while its writers rest.
func (s *session) combine(now time.Time, awaited int64) {
	s.holders = s.holders[:0]
	for _, l := range s.lanes {
		if l.Role != sql.Latest && !l.speaksAsOne() {
			s.holders = append(s.holders, l.marks...)
		} else if l.Role != sql.Latest {
			s.holders = append(s.holders, l.asOnePartition(now))
		}
	}
	own := len(s.holders)
	if s.shared != nil {
		s.holders, s.shared.peerHeld = s.shared.appendPeers(s.holders, now.UnixMilli()), nil
	}
	if s.watermark.Advance(s.holders, now.UnixMilli(), awaited); s.watermark.Holder >= own {
		s.shared.peerHeld = s.shared.peers[s.watermark.Holder-own]
	}
	s.holder = nil
	first := 0
	for _, l := range s.lanes {
		n := len(l.marks)
		if l.Role == sql.Latest {
			continue
		} else if l.speaksAsOne() {
			n = 1
		} else {
			copy(l.marks, s.holders[first:first+n])
		}
		if holder := s.watermark.Holder - first; holder >= 0 && holder < n {
			s.holder, s.holding = l, holder
		}
		first += n
	}
}

// speaksAsOne is true of a lane whose watermark does not come from its partitions' greatest times.
func (l *lane) speaksAsOne() bool { return l.view.chained || l.floors != nil }

func (l *lane) asOnePartition(now time.Time) window.Partition {
	if l.floors != nil {
		return window.Partition{Greatest: l.floors.after(l.view.parts[0].Position), Timing: &punctual}
	}
	l.chainTiming = window.Timing{Idle: min(l.timing.Idle, 0), Quiet: min(l.timing.Quiet, 0)}
	p := window.Partition{
		Greatest: l.view.standing.Watermark, Timing: &l.chainTiming, Passive: l.isTable(), Finished: l.view.final && l.done(),
		Silent: l.view.standing.Resting, SilentSince: l.restingSince, SilentUntil: now.UnixMilli(),
	}
	if p.Greatest == window.Finished { // its writers have, and so it leads no further than its rows
		p.Greatest, p.Silent, l.chainTiming.Idle = window.Unknown, true, 0
		for _, mark := range l.marks {
			p.Greatest = max(p.Greatest, mark.Greatest)
		}
	}
	return p
}

// expectsRows is false of a lane that holds nothing back, or that has ended, or whose writers all have.
func (l *lane) expectsRows() bool {
	return l.Role != sql.Latest && (!l.view.final || !l.done()) && (!l.view.chained || l.view.standing.Watermark != window.Finished)
}

// follow takes the watermark from the queries upstream.
func (s *session) follow(l *lane, now time.Time, awaited int64) {
	w, standing := &s.watermark, l.view.standing
	if standing.Watermark == window.Finished {
		// The writers have finished but the stream has not. Going further would make a later writer's rows late.
		standing.Watermark = max(s.pipe.AwaitedAtEnd(), s.awaitedElsewhere())
	}
	w.Value = max(w.Value, standing.Watermark)
	switch {
	case s.durable():
		if awaited > w.Value && now.Sub(s.reading.last) >= askAfter {
			s.out.ask(l, awaited)
		}
	case standing.Resting && w.Idle != window.Off && w.Quiet != window.Off:
		// A query that leaves nothing on the broker cannot ask, so it goes on by itself.
		w.Pace(l.restingSince, now.UnixMilli(), awaited)
	}
	w.Resting = standing.Resting && w.Value >= awaited
}

// over reports whether the session has done what it was asked to.
func (s *session) over() bool {
	if s.inputEnded && s.loading() == nil || s.pipe.Satisfied() {
		return true
	} else if s.tenure != nil { // it is set up once it has no history left to read
		return s.shared == nil && len(s.lanes) == len(s.inlets)
	}
	return !slices.ContainsFunc(s.lanes, func(l *lane) bool { return !l.done() }) && !s.awaitsIdleness()
}

// awaitsIdleness reports whether a run that has caught up should stay until a partition with no
// new records counts as idle. If it left at once, an empty partition would hold back every run.
func (s *session) awaitsIdleness() bool {
	reachable, greatest := window.Finished, window.Unknown
	for _, l := range s.lanes {
		if l.Role == sql.Latest {
			continue
		}
		for p, mark := range l.marks {
			own := l.timing.Own(mark.Greatest)
			if l.view.chained {
				own = min(l.view.standing.Watermark, window.Finished-1)
			}
			if !l.isTable() {
				greatest = max(greatest, own)
			}
			if part := l.view.parts[p]; !mark.Finished && (l.parts[p].fed || part.End > part.Position || l.view.chained || l.timing.Idle == window.Off) {
				reachable = min(reachable, own)
			}
		}
	}
	if s.holder != nil && s.holder.view.chained {
		return false
	}
	reachable = min(reachable, greatest)
	first, _ := s.pipe.Waiting()
	if s.query.HoldsRows() && (first == window.Unknown || first > reachable) {
		return false
	}
	return s.watermark.Value < reachable && (s.query.Target != nil || first != window.Unknown)
}
