package sql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Explain describes the query's operators, in the order that rows pass through them.
func (q *Query) Explain() string {
	var b strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "  %-10s %s\n", label, printable(fmt.Sprintf(format, args...)))
	}
	fmt.Fprintf(&b, "query %s\n", q.Name)
	line("read", "topic %s, as JSON", q.Source.Options.Topic)
	line("decode", "%s", cmp.Or(list(q.Reads, func(f Read) string { return f.Name + " " + f.Type.String() }), "no columns"))
	line("time", "%s", q.explainTime())
	for _, a := range q.Aggregations {
		if a.Filter != nil {
			line("filter", "%s", a.Filter)
		}
		if len(a.Keys) > 0 {
			line("route", "by %s, to %d shards", list(a.Keys, func(k Output) string { return k.Expr.String() }), cmp.Or(q.Settings.Shards, DefaultShards))
		}
		if a.Window == nil {
			line("total", "running, with no window; each batch gives the groups that it changed")
			if ttl := q.Settings.StateTTL; ttl > 0 {
				line("forget", "a group that gets no record for %s of event time", value.FormatDuration(ttl))
			}
		} else if line("window", "%s; %s", a.Window, a.Window.explainPanes()); a.Window.Changes {
			line("emit", "changes; each batch gives the groups and windows that it changed")
		}
		for _, c := range a.Calls {
			method := c.Func.Sliding()
			if !a.Window.slides() {
				method = "one partial result per group; nothing slides"
			}
			line("aggregate", "%s: %s", c.Name, method)
		}
	}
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
	}
	key := "keyed by " + list(q.Key, func(o Output) string { return o.Name })
	if len(q.Key) == 0 && q.Last() == nil {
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

func (q *Query) explainTime() string {
	options := q.Source.Options
	lateness := "2 seconds (on a regular file, nothing is late)"
	if options.Lateness != Default {
		lateness = value.FormatDuration(options.Lateness)
	}
	switch {
	case options.Timestamp != "":
		return "column " + options.Timestamp + "; lateness " + lateness
	case len(q.Source.Writers) > 0:
		return "and watermark from query " + list(q.Source.Writers, func(w *Query) string { return w.Name })
	}
	return "the weir.time header, or else Kafka's timestamp; lateness " + lateness
}
