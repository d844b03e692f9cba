package engine

import (
	"math"
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

// topicFeed reads a topic's committed records.
type topicFeed struct {
	task     *task
	reader   *kafka.Reader
	upstream *upstream
	// ended means that an earlier session reached the end, so nothing more may be read.
	ended bool

	goals     []int64
	positions []int64
	slices    []*record.Slice
	lent      int
}

func (f *topicFeed) close() { f.reader.Close() }

func (f *topicFeed) doze(d time.Duration) {
	f.reader.Doze(d)
	f.upstream.doze(d > 0)
}

func (f *topicFeed) poll(v *view) (err error) {
	if v.parts, err = f.reader.Poll(v.parts[:0]); err != nil {
		return err
	}
	f.positions, f.lent = f.positions[:0], 0
	for _, part := range v.parts {
		f.positions = append(f.positions, part.Position)
	}
	// Asked first: once the writers' last promises are known to be in, the standing includes them.
	stops, final := f.stops()
	written, standing, err := f.upstream.standing(f.positions)
	v.chained, v.standing, v.final = written && f.task.query.TimeColumn < 0, standing, final
	f.goals = f.goals[:0]
	for p := range v.parts {
		f.goals = append(f.goals, f.goal(p, stops))
	}
	v.goals = f.goals
	return err
}

// stops reports whether it is known where reading stops, and whether that is the input's end.
// A stream written in the same run stops when its writers do.
func (f *topicFeed) stops() (known, final bool) {
	t := f.task
	if f.ended {
		return true, true
	}
	finished := len(t.writers) > 0
	for _, w := range t.writers {
		if !happened(w.ended) || !f.upstream.reached(w.endedAt) {
			return false, false
		}
		finished = finished && w.last.Finished
	}
	return finished || t.run.Until != "", finished || t.run.Until == UntilEnd
}

func (f *topicFeed) goal(p int, stops bool) (goal int64) {
	if !stops {
		return math.MaxInt64
	}
	if f.ended {
		return 0
	}
	if p < len(f.task.goals) {
		goal = f.task.goals[p]
	}
	for _, w := range f.task.writers {
		if p < len(w.last.Ends) {
			goal = max(goal, w.last.Ends[p])
		}
	}
	return goal
}

func (f *topicFeed) take(partition, want, most int) (record.Source, int, int64) {
	if f.lent == len(f.slices) {
		f.slices = append(f.slices, new(record.Slice))
	}
	slice := f.slices[f.lent]
	size := f.reader.Take(partition, want, most, f.goals[partition], slice)
	if size > 0 {
		f.lent++
	}
	return slice, size, slice.To
}
