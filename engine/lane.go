package engine

import (
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// inlet is one of a task's sources: a file, links from a pipe, a feeder or writers, or else a topic.
type inlet struct {
	*sql.Source
	task    *task
	file    *inputFile
	feeder  *feeder // nil unless its rows are sent
	links   []*link
	writers []*task
	history *historyFiles // nil if the stream has none
	// ends are the topic's, when the first session began.
	ends []int64
	// rows counts those of a table's file, once it has been read to its end.
	rows int64
	// rereads means that the session may replace file, which other goroutines must then leave alone.
	rereads bool
}

func (in *inlet) readsTopic() bool { return !in.rereads && in.file == nil && len(in.links) == 0 }
func (in *inlet) isTable() bool    { return in.Role != sql.Rows }

// bounded reports whether all its records come from regular files.
func (in *inlet) bounded() bool {
	if in.file != nil {
		return in.file.regular
	}
	return len(in.links) > 0 && in.writersEnd()
}

func (in *inlet) writersEnd() bool {
	return len(in.writers) > 0 && !slices.ContainsFunc(in.writers, func(w *task) bool { return !w.bounded() })
}

func (in *inlet) timing() window.Timing {
	options := in.Options
	timing := window.Timing{Lateness: options.Lateness, Idle: options.Idle, Quiet: options.Quiet}
	if in.file != nil && in.file.Unordered() {
		timing.Lateness = window.Off
	} else if timing.Lateness == sql.Default {
		if timing.Lateness = defaultLateness; in.bounded() {
			timing.Lateness = window.Off
		}
	}
	if timing.Quiet == sql.Default {
		if timing.Quiet = defaultQuiet; !in.task.durable() {
			timing.Quiet = defaultPrintedQuiet
		}
	}
	return timing
}

// lane is an inlet, for the length of a session.
type lane struct {
	*source
	// index is its source's place among the query's.
	index int
	// past is the lane of the stream's history, until that has been read. floors are set in such a lane.
	past   *lane
	floors *survey
	// span is the event times that it gives, if the stream has a history.
	span   *pipeline.Span
	feed   feed
	timing window.Timing
	view   view
	marks  []window.Partition
	parts  []partitionReading
	// loaded means that a table has been read to its end, so that rows can be looked up in it.
	loaded bool
	// resumed means that an earlier session had read some of it.
	resumed      bool
	restingSince int64
	chainTiming  window.Timing
	// promised is, in a shared query, the watermark that other servers have been promised of each partition.
	promised  []int64
	committed []int64
}

// poll brings the view up to date, and gives new partitions their marks.
func (l *lane) poll() error {
	err := l.feed.poll(&l.view)
	greatest := window.Unknown
	if l.span != nil {
		greatest = l.span.From
	}
	for len(l.marks) < len(l.view.parts) {
		l.marks = append(l.marks, window.Partition{Greatest: greatest})
	}
	for len(l.parts) < len(l.view.parts) {
		l.parts = append(l.parts, partitionReading{})
	}
	l.marks = l.marks[:len(l.view.parts)]
	l.loaded = l.view.loaded || l.loaded && !l.view.replaced
	return err
}

func (l *lane) done() bool {
	for p := range l.view.parts {
		if !l.view.done(p) {
			return false
		}
	}
	return true
}

func (l *lane) positions() []int64 {
	positions := make([]int64, len(l.view.parts))
	for p, part := range l.view.parts {
		positions[p] = part.Position
	}
	return positions
}

func (l *lane) moved() bool {
	return !slices.EqualFunc(l.view.parts, l.committed, func(part kafka.Partition, at int64) bool { return part.Position == at })
}

var punctual window.Timing

// mark says what the watermark needs to know of each partition.
func (l *lane) mark(now time.Time) {
	v, resumed := &l.view, l.task.outages.ended.Load()
	for p, part := range v.parts {
		mark := &l.marks[p]
		mark.Finished, mark.Timing, mark.Passive = v.final && v.done(p) || part.Position == kafka.Unread, &l.timing, l.isTable()
		if mark.Finished && l.timing.Lateness == window.Off {
			mark.Timing = &punctual // a file that has ended leads on the topics beside it, if they are idle
		}
		// A partition that this run has read from is only paused by --until caught-up, not idle.
		mark.Silent = !part.SilentSince.IsZero() && (!v.done(p) || !l.parts[p].fed)
		mark.SilentSince, mark.SilentUntil = max(part.SilentSince.UnixMilli(), resumed), part.SilentUntil.UnixMilli()
	}
	if !v.chained || !v.standing.Resting {
		l.restingSince = 0
	} else if l.restingSince == 0 || l.restingSince < resumed {
		l.restingSince = now.UnixMilli()
	}
}

// loading returns a table that has still to be read to its end, or nil.
func (s *session) loading() *lane {
	if i := slices.IndexFunc(s.lanes, func(l *lane) bool { return l.isTable() && !l.loaded }); i >= 0 {
		return s.lanes[i]
	}
	return nil
}

// poll brings every lane up to date.
func (s *session) poll() error {
	loading := s.loading() != nil
	for i, l := range s.lanes {
		l.view.hoard = loading && !l.isTable()
		if err := l.poll(); err != nil {
			return err
		}
		if l.view.replaced {
			s.pipe.ClearTable(i)
			l.marks[0].Greatest = window.Unknown
			s.batch.Open(time.Now())
		}
	}
	if s.shared != nil {
		return s.shared.poll(s)
	}
	return nil
}

func (s *session) closeLanes() {
	for _, l := range s.lanes {
		if l.feed != nil {
			l.feed.close()
		}
	}
}
