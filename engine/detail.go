package engine

import (
	"cmp"
	"math"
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
		StateSize: s.stateSize(), Lookups: s.pipe.Lookups(),
	}
	for _, l := range s.lanes {
		for p, part := range l.view.parts {
			if !l.readsTopic() {
				break
			} else if s.shared != nil && !s.shared.isHome(l, p) {
				continue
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

func (s *session) stateSize() api.StateSize {
	u := s.pipe.Usage()
	return api.StateSize{
		Bytes: s.out.stateBytes(), Partials: s.reporter.partials, SpilledBytes: int64(u.Stored),
		MemoryBytes: int64(u.Held + u.Memory + u.Unsaved), MemoryLimit: int64(cmp.Or(s.room.allowance, s.allow(u.Needs()))),
		Misses: u.Misses, HitRate: s.reporter.hits.rate(s.pipe.Counts.Used, u.Misses, time.Now()),
	}
}

// hitMemory is how long it takes for a record to count about a third as much in the hit rate.
const hitMemory = 10 * time.Second

// hits follows the share of records that need no read from disk. It keeps its value while there are none.
type hits struct {
	at                       time.Time
	used, misses             int64
	recentUsed, recentMisses float64
}

func (h *hits) rate(used, misses int64, now time.Time) *float64 {
	if h.at.IsZero() {
		h.at, h.used = now, used // of earlier runs
	} else if used > h.used {
		fade := math.Exp(-float64(now.Sub(h.at)) / float64(hitMemory))
		*h = hits{now, used, misses, h.recentUsed*fade + float64(used-h.used), h.recentMisses*fade + float64(misses-h.misses)}
	}
	if h.recentUsed == 0 {
		return nil
	}
	return new(max(1-h.recentMisses/h.recentUsed, 0))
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
