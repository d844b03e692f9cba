package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// streams names what the query reads, tables aside.
func (s *session) streams() string { return s.streamsWith(" or ") }

func (s *session) streamsWith(conjunction string) string {
	var names []string
	for _, l := range s.lanes {
		if !l.isTable() && l.floors == nil {
			names = append(names, l.Name)
		}
	}
	return strings.Join(names, conjunction)
}

func (s *session) waitingFor() string {
	node, when := s.pipe.Awaiting()
	switch table, outage := s.loading(), s.outages.clause.Load(); {
	case outage != nil:
		return "waiting " + *outage
	case s.inputEnded:
		return ""
	case table != nil && table.feeder != nil:
		return "waiting for the first Flush, at which table " + table.Name + " counts as loaded"
	case table != nil:
		return "waiting for table " + table.Name + " to be read to its end" + s.obstacle()
	case node == nil && len(s.lanes) > len(s.inlets):
		return "waiting for " + s.lanes[len(s.inlets)].historyText()
	case !slices.ContainsFunc(s.lanes, (*lane).begun) && (node == nil || s.shared == nil):
		return "waiting for the first record of " + s.streams() + s.obstacle()
	case node == nil && s.query.NeedsEnd != nil:
		return "waiting for the end of " + s.streams() + ", to put the rows in order" + s.obstacle()
	case node == nil && s.obstacle() != "":
		return "waiting for " + s.streams() + s.obstacle()
	case node == nil:
		return ""
	}
	what := "the window ending %s waits for %s"
	if w := node.Inputs[0].Window; w != nil && w.Gap > 0 {
		what = "the session ending %s waits for %s"
	} else if w != nil && w.Rows {
		what = "the rows of %s wait to be counted into windows, and so for %s"
	} else if node.Op == sql.Analytic && len(node.Functions) == 0 {
		what = "the rows of %s wait to be looked up as of their time, and so for %s"
	} else if node.Op == sql.Analytic {
		what = "the rows of %s wait to be put in order, and so for %s"
	} else if w == nil {
		what = "the " + node.Op.String() + " is at %s, and waits for %s"
	}
	return fmt.Sprintf(what, value.FormatTime(when), s.holderText())
}

// begun reports whether a stream has given a record, in this run or an earlier one.
func (l *lane) begun() bool {
	return !l.isTable() && (slices.ContainsFunc(l.parts, func(p partitionReading) bool { return p.fed }) || l.resumed)
}

// obstacle names a partition that cannot be read, if there is one.
func (s *session) obstacle() string {
	for _, l := range s.lanes {
		for p := range l.view.parts {
			if why := l.blockage(p); why != "" && len(s.lanes) > 1 {
				return fmt.Sprintf("; partition %d of %s is %s", p, l.Name, why)
			} else if why != "" {
				return fmt.Sprintf("; partition %d is %s", p, why)
			}
		}
	}
	return ""
}

func (l *lane) blockage(p int) string {
	switch part := l.view.parts[p]; {
	case !l.readsTopic() || part.Ready || l.view.done(p):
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

func (s *session) holderText() string {
	if s.shared != nil {
		if text := s.shared.holderText(s); text != "" {
			return text
		}
	}
	l, w := s.holder, &s.watermark
	switch {
	case l == nil && !slices.ContainsFunc(s.lanes, func(l *lane) bool { return !l.isTable() && l.timing.Lateness != window.Off }):
		return "the end of " + s.streams()
	case l == nil && w.Quiet == window.Off:
		return fmt.Sprintf("more records in %s, %s; quiet is off, so no clock closes it", s.streams(), at(w.Value))
	case l == nil:
		return fmt.Sprintf("more records in %s, %s; after %s with none, the clock moves it on", s.streams(), at(w.Value), value.FormatDuration(w.Quiet))
	}
	switch standing := l.view.standing; {
	case l.view.chained && standing.Holder == "":
		return "a query that writes " + l.Name + " to make its first commit"
	case l.view.chained && standing.Behind:
		return fmt.Sprintf("the rows that query %s has written to %s to be read%s", standing.Holder, l.Name, s.obstacle())
	case l.view.chained && s.host != nil && s.host.server.catalog.latest.Load().Queries[standing.Holder] != nil:
		return fmt.Sprintf("query %s, which writes %s, and %s", standing.Holder, l.Name, at(standing.Watermark))
	case l.view.chained:
		return fmt.Sprintf("query %s, which writes %s and must be running, and %s", standing.Holder, l.Name, at(standing.Watermark))
	case l.floors != nil || l.past != nil:
		return cmp.Or(l.past, l).historyText()
	case l.timing.Lateness == window.Off:
		return "the end of " + l.Name
	}
	p := min(s.holding, len(l.marks)-1)
	part, own := l.view.parts[p], at(l.timing.Own(l.marks[p].Greatest))
	if !l.readsTopic() {
		return l.Name + ", " + own
	}
	text := fmt.Sprintf("partition %d of %s, %s", p, l.Name, own)
	switch why := l.blockage(p); {
	case why != "":
		return text + ", and which is " + why
	case part.Position < part.End:
		return text + ", with " + count(part.End-part.Position, "record") + " to read"
	case l.timing.Idle == window.Off:
		return text + "; it is read to its end, and idle is off"
	}
	return text + "; it is read to its end, and stops holding the query back after " + value.FormatDuration(l.timing.Idle) + " with no record"
}

// explanation is waitingFor for someone who has asked. It is never empty, and also says why there may be no rows.
func (s *session) explanation(status *Status) string {
	text, stream := status.WaitingFor, s.streamsWith(" and ")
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
	return text + s.whyNoRows() + s.whenFiles()
}

func (s *session) whyNoRows() string {
	n := &s.pipe.Counts
	switch first, _ := s.pipe.Waiting(); {
	case n.Read > 0 && n.Used == 0 && slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.span != nil }):
		return "; it has used none so far: " + strings.Replace(fates(n), "WHERE", "history_until or WHERE", 1)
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
