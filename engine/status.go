package engine

import (
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/api"
)

// Counts say what became of a query's records, over all its runs. Read is the sum of the seven
// counts after it: each record is in the first that fits of Tombstone, Malformed, Future,
// Filtered, Late, Error and Used. More fields may be added.
type Counts struct {
	Read      int64
	Used      int64
	Filtered  int64
	Late      int64
	Malformed int64
	Future    int64
	Error     int64
	Tombstone int64
	// PartlyLate is how many of the used records missed some of their windows.
	PartlyLate int64
	// Rows are the results. FailedRows are results of an aggregation that became dead letters instead.
	Rows       int64
	FailedRows int64
}

// Status is a query's state at one moment. It includes work that is not yet committed. More fields may be added.
type Status struct {
	// Query is empty in the Progress of a pass over files that comes before any query starts. WaitingFor then says what that is.
	Query   string
	Records Counts
	// Lag is how many offsets of the input topic are left to read.
	Lag int64
	// FileBytes is the size on disk of an input of regular files, and FileBytesRead how much of that has been read.
	FileBytes, FileBytesRead int64
	// WaitingFor is a sentence for people, or empty if the query waits for nothing.
	WaitingFor string
	// DeadLetterTopic is empty unless the query writes to Kafka.
	DeadLetterTopic string
}

const (
	publishEvery = 100 * time.Millisecond
	// patience is how long no window may close before the query says why. It doubles each time.
	patience = 10 * time.Second
)

type reporter struct {
	published time.Time
	complain  time.Time
	patience  time.Duration
	explained pipeline.Observations
	// behind means that there has been a round since the last publication.
	behind, anyClosed bool
	closedBy          api.ClosedBy
	hits              hits
	partials          int64
	counted           time.Time // when partials was
	// nextVisit keeps a busy session's time mostly for its records.
	nextVisit time.Time
}

func (r *reporter) count(bySize bool) {
	if bySize {
		r.closedBy.BatchSize++
	} else {
		r.closedBy.MaxDelay++
	}
}

func (r *reporter) closed(now time.Time) { r.patience, r.complain = patience, now.Add(patience) }

func (s *session) report(now time.Time) {
	r := &s.reporter
	if r.behind = now.Sub(r.published) < publishEvery; r.behind {
		return
	}
	if r.published = now; r.complain.IsZero() {
		r.closed(now)
	}
	s.publish()
	if now.After(r.complain) {
		r.patience = min(2*r.patience, time.Hour)
		r.complain = now.Add(r.patience)
		if sentence := s.status.Load().WaitingFor; sentence != "" && !s.bounded() && s.host == nil {
			s.notice("%s", sentence)
		}
	}
}

func (s *session) publish() {
	status := &Status{Query: s.query.Name, Records: Counts(s.pipe.Counts), WaitingFor: s.waitingFor()}
	status.FileBytesRead, status.FileBytes = s.fileProgress()
	for _, l := range s.lanes {
		for p, part := range l.view.parts {
			if l.readsTopic() && (s.shared == nil || s.shared.isHome(l, p)) {
				status.Lag += max(min(part.End, l.view.goals[p])-part.Position, 0)
			}
		}
	}
	if s.durable() {
		status.DeadLetterTopic = s.run.name(deadLetterKind, s.query.Name)
	}
	s.status.Store(status)
	if s.host != nil {
		s.host.latest.Store(s.detail(status))
	}
}
