package engine

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/window"
)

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
	switch part := s.view.parts[p]; {
	case !s.readsTopic() || part.Ready || s.view.done(p):
		return ""
	case part.Unheard:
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
		return text + ", with " + count(part.End-part.Position, "record") + " to read"
	case w.Idle == window.Off:
		return text + "; it is read to its end, and idle is off"
	}
	return text + "; it is read to its end, and stops holding the query back after " + value.FormatDuration(w.Idle) + " with no record"
}

// explanation is waitingFor for someone who has asked. It is never empty, and also says why there may be no rows.
func (s *session) explanation(status *Status) string {
	text, stream := status.WaitingFor, s.query.Source.Name
	switch rest, cut := strings.CutPrefix(text, "waiting "); {
	case cut:
		text = "it waits " + rest
	case text != "":
	case s.inputEnded:
		text = "its input has ended"
	case status.Lag > 0:
		text = "it is reading " + stream + ", with " + count(status.Lag, "record") + " to read"
	default:
		text = "it has read all of " + stream + ", and waits for more records"
	}
	return text + s.whyNoRows()
}

func (s *session) whyNoRows() string {
	n := &s.pipe.Counts
	switch first, _ := s.pipe.Waiting(); {
	case n.Read > 0 && n.Used == 0:
		return "; it has used none so far: " + fates(n)
	case n.Rows > 0 || n.Used == 0:
	case n.FailedRows > 0:
		return "; every result so far has become a dead letter"
	case s.query.Filter != nil && (first == window.Unknown && !s.pipe.Changed() || s.reporter.anyClosed):
		return "; so far no group has passed " + s.query.Filter.String()
	}
	return ""
}

func fates(n *pipeline.Counts) string {
	var parts []string
	for _, fate := range []struct {
		n    int64
		what string
	}{
		{n.Filtered, "filtered out by WHERE"}, {n.Malformed, "malformed"}, {n.Late, "late"},
		{n.Future, "too far in the future"}, {n.Error, "with an error"}, {n.Tombstone, "with no value"},
	} {
		if fate.n > 0 {
			parts = append(parts, humanize.Comma(fate.n)+" "+fate.what)
		}
	}
	return strings.Join(parts, ", ")
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// sentence gives a clause, which starts with a word of weir's own, its capital and its full stop.
func sentence(clause string) string {
	if !strings.HasSuffix(clause, "?") && !strings.HasSuffix(clause, ".") {
		clause += "."
	}
	return strings.ToUpper(clause[:1]) + clause[1:]
}
