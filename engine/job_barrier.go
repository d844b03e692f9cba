package engine

import (
	"slices"

	"github.com/weir/weir/internal/kafka"
)

// barrier is one query's part in a Flush: how far it must have read each input before it commits and says so.
type barrier struct {
	// goals say whether a lane, by its place, has come that far. They are for the session's goroutine.
	goals map[int]func(*lane) bool
	// reachedBy is the session that has seen them met.
	reachedBy *session
	passed    chan struct{}
	// ends are those of the target's partitions, and progressEnd of its progress topic, once it has passed.
	ends        []int64
	progressEnd int64
}

// newBarrier returns nil for a query that no sent row reaches. flushed are the barriers that its writers have passed.
func newBarrier(t *task, marks map[*feeder]feedMark, flushed map[*task]*barrier) *barrier {
	b := &barrier{goals: map[int]func(*lane) bool{}, passed: make(chan struct{})}
	for i, in := range t.inlets {
		switch {
		case in.feeder != nil:
			mark := marks[in.feeder]
			b.goals[i] = func(l *lane) bool { return in.links[0].rowsTaken >= mark.rows && (!mark.ended || l.done()) }
		case !slices.ContainsFunc(in.writers, func(w *task) bool { return flushed[w] != nil }):
		case len(in.links) > 0:
			b.goals[i] = linksGoal(in.links)
		default:
			b.goals[i] = topicGoal(in.writers, flushed)
		}
	}
	if len(b.goals) == 0 {
		return nil
	}
	return b
}

// linksGoal is to have taken the messages that have been sent so far.
func linksGoal(links []*link) func(*lane) bool {
	sent := map[*link]int64{}
	for _, l := range links {
		sent[l] = l.sent.Load()
	}
	return func(*lane) bool { return !slices.ContainsFunc(links, func(l *link) bool { return l.done < sent[l] }) }
}

// topicGoal is to have read the rows and the promises that writers have committed.
func topicGoal(writers []*task, flushed map[*task]*barrier) func(*lane) bool {
	var passed []*barrier
	for _, w := range writers {
		if flushed[w] != nil {
			passed = append(passed, flushed[w])
		}
	}
	return func(l *lane) bool {
		for _, b := range passed {
			for p, end := range b.ends {
				if p < len(l.view.parts) && l.view.parts[p].Position < end && !l.view.done(p) {
					return false
				}
			}
			if !l.upstream.reached(b.progressEnd) {
				return false
			}
		}
		return true
	}
}

// passBarrier comes after the windows have been closed. Goals that are met only now may have
// been met since the lanes were polled, so it takes one more turn of the loop.
func (s *session) passBarrier() error {
	b := s.barrier.Load()
	if b == nil {
		return nil
	}
	if b.reachedBy != s {
		for i, met := range b.goals {
			if !met(s.lanes[i]) {
				return nil
			}
		}
		b.reachedBy = s
		kafka.Signal(s.wake)
		return nil
	}
	if s.openIfMoved(s.run.now()); !s.batch.Opened.IsZero() {
		if err := s.commit(); err != nil {
			return err
		}
	}
	if err := s.settle(); err != nil {
		return err
	}
	s.publish()
	b.ends, b.progressEnd = slices.Clone(s.last.Ends), s.endedAt
	s.barrier.CompareAndSwap(b, nil)
	close(b.passed)
	return nil
}

// settle waits for the commits under way, which must cover all that has been read.
func (s *session) settle() error {
	if err := s.out.settle(); err != nil {
		return err
	}
	for _, in := range s.inlets {
		if in.feeder != nil {
			in.links[0].rowsSettled = in.links[0].rowsTaken
		}
	}
	return nil
}
