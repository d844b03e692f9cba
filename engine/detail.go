package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// detail is the part of a served query's status that its session knows.
func (s *session) detail(status *Status) *api.Query {
	r := &s.reporter
	if !s.backlog() || time.Since(r.counted) >= time.Second {
		r.partials, r.counted = s.pipe.Partials(), time.Now()
	}
	q := &api.Query{
		WaitingFor: s.explanation(status), Records: api.Records(s.pipe.Counts), Lag: status.Lag, Watermark: pipeline.TimeOf(s.watermark.Value),
		Batches:   api.Batches{IntervalMillis: s.trigger.Interval().Milliseconds(), Auto: s.trigger.Auto != nil, ClosedBy: r.closedBy},
		StateSize: api.StateSize{Bytes: s.out.stateBytes(), Partials: r.partials},
	}
	for _, l := range s.lanes {
		for p, part := range l.view.parts {
			if !l.readsTopic() {
				break
			}
			own := l.timing.Own(l.marks[p].Greatest)
			if l.view.chained {
				own = l.view.standing.Watermark
			}
			if l.Role == sql.Latest {
				own = window.Unknown
			}
			end := max(part.End, part.Position)
			q.Partitions = addPartition(q.Partitions, api.Partition{
				Topic: l.Options.Topic, Partition: p, Offset: part.Position, End: end, Lag: end - part.Position,
				Watermark: pipeline.TimeOf(own), State: l.partitionState(p),
			})
		}
	}
	return q
}

// addPartition lists a partition that a query reads in two ways once, at the lesser of its offsets.
func addPartition(all []api.Partition, p api.Partition) []api.Partition {
	i := slices.IndexFunc(all, func(have api.Partition) bool { return have.Topic == p.Topic && have.Partition == p.Partition })
	if i < 0 {
		return append(all, p)
	}
	if p.Offset < all[i].Offset {
		p, all[i] = all[i], p
	}
	all[i].Watermark = cmp.Or(all[i].Watermark, p.Watermark)
	return all
}

func (l *lane) partitionState(p int) string {
	switch part := l.view.parts[p]; {
	case l.blockage(p) != "":
		return "blocked"
	case part.Position < part.End && l.parts[p].paused:
		return "ahead"
	case part.Position < part.End:
		return "reading"
	case l.marks[p].Idle:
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
