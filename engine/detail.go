package engine

import (
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
)

// detail is the part of a served query's status that its session knows.
func (s *session) detail(status *Status) *api.Query {
	r := &s.reporter
	s.reading.grow(len(s.view.parts))
	if !s.backlog() || time.Since(r.counted) >= time.Second {
		r.partials, r.counted = s.pipe.Partials(), time.Now()
	}
	q := &api.Query{
		WaitingFor: s.explanation(status), Records: api.Records(s.pipe.Counts), Lag: status.Lag, Watermark: pipeline.TimeOf(s.watermark.Value),
		Batches:   api.Batches{IntervalMillis: s.trigger.Interval().Milliseconds(), Auto: s.trigger.Auto != nil, ClosedBy: r.closedBy},
		StateSize: api.StateSize{Bytes: s.out.stateBytes(), Partials: r.partials},
	}
	for p, part := range s.view.parts[:min(len(s.view.parts), len(s.marks))] {
		own := s.watermark.Own(s.marks[p].Greatest)
		if s.view.chained {
			own = s.watermark.Value
		}
		q.Partitions = append(q.Partitions, api.Partition{
			Topic: s.query.Source.Options.Topic, Partition: p, Offset: part.Position, End: part.End, Lag: max(part.End-part.Position, 0),
			Watermark: pipeline.TimeOf(own), State: s.partitionState(p),
		})
	}
	return q
}

func (s *session) partitionState(p int) string {
	switch part := s.view.parts[p]; {
	case s.blockage(p) != "":
		return "blocked"
	case part.Position < part.End && s.reading.parts[p].paused:
		return "ahead"
	case part.Position < part.End:
		return "reading"
	case s.marks[p].Idle:
		return "idle"
	}
	return "caught-up"
}

// admitVisit gives visitors at most a tenth of the time of a session that has records to read.
func (s *session) admitVisit() {
	started := time.Now()
	if started.Before(s.reporter.nextVisit) {
		return
	}
	select {
	case visit := <-s.visits:
		visit(s)
		s.reporter.nextVisit = started.Add(10 * time.Since(started))
	default:
	}
}
