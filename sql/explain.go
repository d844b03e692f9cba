package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// Explain describes the query's operators, in the order that rows pass through them.
func (q *Query) Explain() string {
	x := &explainer{query: q}
	b, line := &x.text, x.line
	fmt.Fprintf(b, "query %s\n", q.Name)
	x.node(q.From)
	if q.Filter != nil {
		line("filter", "%s", q.Filter)
	}
	line("project", "%s", list(q.Outputs, func(o Output) string {
		if text := o.Expr.String(); text != o.Name {
			return text + " AS " + o.Name
		}
		return o.Name
	}))
	if q.Limit != NoLimit {
		line("limit", "%d rows", q.Limit)
	}
	if q.Target == nil {
		line("print", "to standard output; nothing is committed")
		return b.String()
	} else if q.Folder() != "" {
		x.folder()
		return b.String()
	}
	key := "keyed by " + list(q.Key, func(o Output) string { return o.Name })
	if len(q.Key) == 0 && (!q.HoldsRows() || q.Envelope != nil) {
		key = "with each record's own key"
	} else if len(q.Key) == 0 {
		key = "with no key"
	}
	delay := "an interval that tunes itself"
	if q.Settings.MaxDelay != Auto {
		delay = value.FormatDuration(q.Settings.MaxDelay)
	}
	line("write", "topic %s, %s", q.Target.Options.Topic, key)
	line("commit", "%s, after %d records or %s", q.Settings.Guarantee, q.Settings.BatchSize, delay)
	return b.String()
}

type explainer struct {
	query  *Query
	text   strings.Builder
	indent string
}

func (x *explainer) line(label, format string, args ...any) {
	fmt.Fprintf(&x.text, "  %s%-10s %s\n", x.indent, label, printable(fmt.Sprintf(format, args...)))
}

func (x *explainer) node(n *Node) {
	for side, in := range n.Inputs {
		outer := x.indent
		if len(n.Inputs) > 1 {
			fmt.Fprintf(&x.text, "  %sinput %d of the %s\n", outer, side+1, n.Op)
			x.indent += "| "
		}
		x.node(in.From)
		x.input(n, side)
		x.indent = outer
	}
	switch rule := n.rule(); n.Op {
	case Scan:
		if n.Source.queried() {
			x.database(n.Source)
		} else {
			x.scan(n.Source)
		}
	case Union:
		x.line("union", "all the rows of %d inputs", len(n.Inputs))
	case Unnest:
		x.line("unnest", "%s", strings.TrimSuffix(n.Inputs[0].Args[0].String()+"; "+rule, "; "))
	case Lookup:
		if n.Database() != nil {
			x.line("lookup", "%s; it waits while the database is down", rule)
		} else {
			x.line("lookup", "%s; the table is loaded first, and every thread reads it", rule)
		}
	case Aggregate:
		x.aggregation(n.Aggregation)
	case Ranking:
		x.line("rank", "%s", cmp.Or(rule, "every row of each window, when it closes"))
	case Analytic:
		x.line("per record", "%s, in event-time order", cmp.Or(rule, "each row waits for the watermark"))
		x.forgetting()
	default:
		x.line("join", "%s; a row is dropped once it can no longer match", rule)
	}
}

func (x *explainer) scan(s *Source) {
	if s.Options.History != "" {
		x.line("history", "%s first, for the records before %s", s.Options.History, value.FormatTime(s.Options.HistoryUntil))
	}
	if s.Options.Path != "" {
		x.line("read", "file %s, again whenever it changes", s.Options.Path)
	} else if s.Options.Folder != "" {
		x.line("read", "the files that folder %s has at the start", s.Options.Folder)
	} else {
		x.line("read", "topic %s, or the file given for it", s.Options.Topic)
	}
	named := slices.DeleteFunc(slices.Clone(s.Reads), func(r Read) bool { return r.Hidden >= HiddenPosition })
	x.line("decode", "%s", cmp.Or(list(named, func(f Read) string { return f.Name + " " + f.Type.String() }), "no columns"))
	if s.Role != Latest {
		x.line("time", "%s", s.explainTime())
	}
}

func (x *explainer) input(n *Node, side int) {
	in := n.Inputs[side]
	if in.Filter != nil {
		x.line("filter", "%s", in.Filter)
	}
	keys := list(slices.DeleteFunc(slices.Clone(in.Keys), func(k Output) bool { return k.Name == nullSide && n.Op >= WindowJoin }), func(k Output) string { return k.Expr.String() })
	if n.Op == Lookup {
		x.line("key", "%s", keys)
	} else if keys != "" {
		x.line("route", "by %s, to %d shards", keys, cmp.Or(x.query.Settings.Shards, DefaultShards))
	}
	if in.ties > 0 {
		x.line("ties", "by %s", texts(in.Order[:in.ties]))
	}
	if in.Window != nil && n.Op != Aggregate {
		x.line("window", "%s", in.Window)
	}
	if kept := slices.DeleteFunc(slices.Clone(in.Carried), unnamed); len(kept) > 0 && (n.Op > Lookup || n.Op == Lookup && side == 1) {
		x.line("keep", "%s", texts(kept))
	}
}

// unnamed reports whether an expression uses a part of a record that SQL has no name for, and so is weir's own.
func unnamed(e *expr.Expr) bool {
	return e.Uses(func(in *expr.Expr) bool {
		return slices.ContainsFunc(hiddenFields[HiddenOffset:], func(f value.Field) bool { return strings.Contains(in.Name, f.Name) })
	})
}

func (x *explainer) forgetting() {
	if ttl := x.query.Settings.StateTTL; ttl > 0 {
		x.line("forget", "a group that gets no record for %s of event time", value.FormatDuration(ttl))
	}
}

func (x *explainer) aggregation(a *Aggregation) {
	if a.Window == nil && x.query.Once && a == x.query.Last() {
		x.line("distinct", "each row is given once, when it is first read")
		x.forgetting()
	} else if a.Window == nil {
		x.line("total", "running, with no window; each batch gives the groups that it changed")
		x.forgetting()
	} else if x.line("window", "%s; %s", a.Window, a.Window.explainPanes()); a.Window.Changes {
		x.line("emit", "changes; each batch gives the groups and windows that it changed")
	}
	for _, c := range a.Calls {
		method := c.Sliding()
		if !a.Window.slides() {
			method = "one partial result per group; nothing slides"
		}
		x.line("aggregate", "%s: %s", c.Name, method)
	}
}

func (s *Stream) explainTime() string {
	options := s.Options
	lateness := "2 seconds (on a regular file, nothing is late)"
	if options.Lateness != Default {
		lateness = value.FormatDuration(options.Lateness)
	}
	switch {
	case options.Timestamp != "":
		return "column " + options.Timestamp + "; lateness " + lateness
	case len(s.Writers) > 0:
		return "and watermark from query " + list(s.Writers, func(w *Query) string { return w.Name })
	}
	return "the weir.time header, or else Kafka's timestamp; the watermark of any queries that write the topic, or else lateness " + lateness
}
