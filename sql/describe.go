package sql

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Meaning is what a query's stored state depends on, by the name of each aspect.
// What follows the last aggregation, such as HAVING and the select list, is no part of it.
type Meaning map[string]string

// Meaning describes the query in words that do not depend on how its SQL was written.
func (q *Query) Meaning() Meaning {
	m := Meaning{"source": q.Source.Options.Topic, "timestamp": q.Source.Options.Timestamp}
	if q.Target != nil {
		m["target"] = q.Target.Options.Topic
	}
	if len(q.Aggregations) == 0 && q.Filter != nil {
		m["filter"] = q.Filter.String()
	}
	if times := q.Source.Options.Times; times.Unit != value.BySize {
		m["time unit"] = [...]string{"", "s", "ms", "us", "ns"}[times.Unit]
	}
	if zone := q.Source.Options.Times.Zone; zone != nil && zone.String() != "UTC" {
		m["time zone"] = zone.String()
	}
	q.Source.Options.addReading(m)
	for i, a := range q.Aggregations {
		suffix := ""
		if i > 0 {
			suffix = fmt.Sprintf(" of aggregation %d", i+1)
		}
		if a.Filter != nil {
			m["filter"+suffix] = a.Filter.String()
		}
		m["window"+suffix] = a.Window.String()
		if a.Window != nil && a.Window.Changes {
			m["emit"] = "changes"
		}
		m["grouping"+suffix] = list(a.Keys, func(k Output) string { return k.Expr.String() + " " + k.Expr.Type.String() })
		m["aggregates"+suffix] = a.describeCalls()
	}
	maps.DeleteFunc(m, func(_, text string) bool { return text == "" })
	return m
}

func (a *Aggregation) describeCalls() string {
	var calls []string
	for _, c := range a.Calls {
		if c.Arg != value.Unknown {
			c.Name += " of " + c.Arg.String()
		}
		if c.Func.TakesBy() {
			c.Name += " by " + a.Args[c.By].Type.String()
		}
		calls = append(calls, c.Name)
	}
	return strings.Join(calls, ", ")
}

// Differences lists the aspects in which m is not what was stored.
func (m Meaning) Differences(stored Meaning) []string {
	all := maps.Clone(m)
	maps.Copy(all, stored)
	show := func(text string) string {
		if text == "" {
			return "none"
		}
		return printable(text)
	}
	var lines []string
	for _, aspect := range slices.Sorted(maps.Keys(all)) {
		if m[aspect] != stored[aspect] {
			lines = append(lines, fmt.Sprintf("%s: was %s; is now %s", aspect, show(stored[aspect]), show(m[aspect])))
		}
	}
	return lines
}

func list[T any](items []T, show func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = show(item)
	}
	return strings.Join(texts, ", ")
}
