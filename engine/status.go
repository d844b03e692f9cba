package engine

import (
	"fmt"
	"time"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/window"
)

// Counts say what became of a query's records, over all its runs. Read is the sum of the seven
// counts after it: each record is in the first that fits of Tombstone, Malformed, Future,
// Filtered, Late, Error and Used.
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

// Status is a query's state at one moment. It includes work that is not yet committed.
type Status struct {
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
}

func (r *reporter) closed(now time.Time) { r.patience, r.complain = patience, now.Add(patience) }

func (s *session) report(now time.Time) {
	r := &s.reporter
	if now.Sub(r.published) < publishEvery {
		return
	}
	if r.published = now; r.complain.IsZero() {
		r.closed(now)
	}
	s.publish()
	if now.After(r.complain) {
		r.patience = min(2*r.patience, time.Hour)
		r.complain = now.Add(r.patience)
		if sentence := s.status.Load().WaitingFor; sentence != "" && !s.bounded() {
			s.notice("%s", sentence)
		}
	}
}

func (s *session) publish() {
	status := &Status{Query: s.query.Name, Records: Counts(s.pipe.Counts), WaitingFor: s.waitingFor()}
	status.FileBytesRead, status.FileBytes = s.fileProgress()
	for p, part := range s.view.parts {
		if s.readsTopic() {
			status.Lag += max(min(part.End, s.view.goals[p])-part.Position, 0)
		}
	}
	if s.durable() {
		status.DeadLetterTopic = s.run.name(deadLetterKind, s.query.Name)
	}
	s.status.Store(status)
}

func (s *session) waitingFor() string {
	stream := s.query.Source.Name
	first, _ := s.pipe.Waiting()
	switch {
	case s.inputEnded || len(s.marks) == 0:
		return ""
	case s.pipe.Counts.Read == 0:
		return "waiting for the first record of " + stream + s.obstacle()
	case first == window.Unknown && s.obstacle() != "":
		return "waiting for " + stream + s.obstacle()
	case first == window.Unknown:
		return ""
	}
	return fmt.Sprintf("the window ending %s waits for %s", value.FormatTime(first), s.holder())
}

// obstacle names a partition that cannot be read, if there is one.
func (s *session) obstacle() string {
	for p := range s.view.parts {
		if why := s.blockage(p); why != "" {
			return fmt.Sprintf("; partition %d is %s", p, why)
		}
	}
	return ""
}

func (s *session) blockage(p int) string {
	const unheard = 5 * time.Second
	switch part := s.view.parts[p]; {
	case !s.readsTopic() || part.Ready || s.view.done(p):
		return ""
	case time.Since(part.Heard) > unheard:
		return "on a broker that is not answering"
	case part.Position >= part.Stable && part.Stable < part.End:
		return fmt.Sprintf("behind a transaction that has been open since offset %d", part.Stable)
	}
	return ""
}

func at(watermark int64) string {
	if watermark == window.Unknown {
		return "which has given no event time yet"
	}
	return "whose watermark is " + value.FormatTime(watermark)
}

func (s *session) holder() string {
	stream, w := s.query.Source.Name, &s.watermark
	switch standing := s.view.standing; {
	case s.view.chained && standing.Holder == "":
		return "a query that writes " + stream + " to make its first commit"
	case s.view.chained && standing.Behind:
		return fmt.Sprintf("the rows that query %s has written to %s to be read%s", standing.Holder, stream, s.obstacle())
	case s.view.chained:
		return fmt.Sprintf("query %s, which writes %s and must be running, and %s", standing.Holder, stream, at(standing.Watermark))
	case w.Lateness == window.Off:
		return "the end of " + stream
	case w.Holder < 0 && w.Quiet == window.Off:
		return fmt.Sprintf("more records in %s, %s; quiet is off, so no clock closes it", stream, at(w.Value))
	case w.Holder < 0:
		return fmt.Sprintf("more records in %s, %s; after %s with none, the clock moves it on", stream, at(w.Value), value.FormatDuration(w.Quiet))
	}
	part, mark := s.view.parts[w.Holder], s.marks[w.Holder]
	if !s.readsTopic() {
		return stream + ", " + at(w.Own(mark.Greatest))
	}
	text := fmt.Sprintf("partition %d of %s, %s", w.Holder, stream, at(w.Own(mark.Greatest)))
	switch why := s.blockage(w.Holder); {
	case why != "":
		return text + ", and which is " + why
	case part.Position < part.End:
		return fmt.Sprintf("%s, with %d offsets to read", text, part.End-part.Position)
	case w.Idle == window.Off:
		return text + "; it is read to its end, and idle is off"
	}
	return text + "; it is read to its end"
}
