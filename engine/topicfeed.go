package engine

import (
	"math"
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
)

// topicFeed reads a topic's committed records.
type topicFeed struct {
	*inlet
	reader   *kafka.Reader
	upstream *upstream
	// ended means that an earlier session reached the end, so nothing more may be read.
	ended bool
	// loadedAt is where a table ended when the session began.
	loadedAt []int64
	// limit, unless it is nil, gives an offset that a round must not pass.
	limit func(partition int) int64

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
	v.chained, v.standing, v.final = written && f.TimeColumn < 0, standing, final
	f.goals = f.goals[:0]
	for p := range v.parts {
		f.goals = append(f.goals, f.goal(p, stops))
	}
	v.goals, v.loaded = f.goals, true
	// A table that this run's queries are going to finish is loaded when they have.
	whole := len(f.writers) > 0 && (f.task.run.Until != "" || f.writersEnd())
	for p, part := range v.parts {
		v.loaded = v.loaded && (v.done(p) || !whole && (p >= len(f.loadedAt) || part.Position >= f.loadedAt[p]))
	}
	return err
}

// stops reports whether it is known where reading stops, and whether that is the input's end.
// A stream written in the same run stops when its writers do.
func (f *topicFeed) stops() (known, final bool) {
	t := f.task
	if f.ended {
		return true, true
	}
	finished := len(f.writers) > 0
	for _, w := range f.writers {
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
	if p < len(f.ends) {
		goal = f.ends[p]
	}
	for _, w := range f.writers {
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
	end := f.goals[partition]
	if f.limit != nil {
		end = min(end, f.limit(partition))
	}
	size := f.reader.Take(partition, want, most, end, slice)
	if size > 0 {
		f.lent++
	}
	return slice, size, slice.To
}
