package sql

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// Meaning is what a query's stored state depends on, by the name of each aspect.
// What follows the last state, such as HAVING and the select list, is no part of it.
type Meaning map[string]string

// Meaning describes the query in words that do not depend on how its SQL was written.
func (q *Query) Meaning() Meaning {
	m := Meaning{}
	var topics []string
	for _, s := range q.Sources {
		topics = append(topics, s.Options.Topic)
		for aspect, text := range s.reading() {
			if len(q.Sources) > 1 {
				aspect += " of " + s.Options.Topic
			}
			if m[aspect] != "" && m[aspect] != text { // two streams name the topic
				text = m[aspect] + ", and " + text
			}
			m[aspect] = text
		}
	}
	if m["source"] = strings.Join(slices.Compact(topics), ", "); q.Target != nil {
		m["target"] = q.Target.Options.Topic
	}
	if m["folder"] = q.Folder(); q.Folder() != "" {
		m["format of the folder"] = q.Target.Options.File.Format
	}
	if !q.HoldsRows() && q.Filter != nil {
		m["filter"] = canonical(q.From, q.Filter).String()
	}
	d := describer{Meaning: m, counts: map[Operation]int{}}
	d.node(q.From, false)
	if len(d.shape) > 1+d.counts[Aggregate] {
		m["operations"] = strings.Join(d.shape, ", ")
	}
	maps.DeleteFunc(m, func(_, text string) bool { return text == "" })
	m.addCustoms(q.customs)
	return m
}

// reading is how a stream's records are understood.
func (s *Source) reading() Meaning {
	m, times := Meaning{"timestamp": s.Options.Timestamp}, s.Options.Times
	if times.Unit != value.BySize {
		m["time unit"] = [...]string{"", "s", "ms", "us", "ns"}[times.Unit]
	}
	if times.Zone != nil && times.Zone.String() != "UTC" {
		m["time zone"] = times.Zone.String()
	}
	if s.Options.History != "" {
		m["history until"] = value.FormatTime(s.Options.HistoryUntil)
	}
	s.Options.addReading(m)
	s.addFormats(m)
	return m
}

var operationNames = [...]string{
	Scan: "read", Union: "union", Unnest: "unnest", Lookup: "lookup", Aggregate: "aggregation",
	Ranking: "ranking", Analytic: "per-record step", WindowJoin: "window join", IntervalJoin: "interval join",
}

func (op Operation) String() string { return operationNames[op] }

type describer struct {
	Meaning
	counts map[Operation]int
	shape  []string
}

// node adds what an operation's state depends on. kept means that its rows go into state further on.
func (d *describer) node(n *Node, kept bool) {
	for _, in := range n.Inputs {
		d.node(in.From, kept || n.Op > Lookup)
	}
	if n.Op == Scan {
		d.shape = append(d.shape, "read "+n.Source.Options.Topic)
		return
	}
	// Like HAVING, what is done to rows after the last state that holds them is no part of that state.
	after := !kept && n.Op <= Lookup && n.holdsRows()
	if after && n.Op == Unnest {
		return
	}
	d.counts[n.Op]++
	suffix := fmt.Sprintf(" of %s %d", n.Op, d.counts[n.Op])
	if d.shape = append(d.shape, n.Op.String()); n.Op == Aggregate && d.counts[n.Op] == 1 {
		suffix = ""
	}
	for side, in := range n.Inputs {
		if after && in.From.holdsRows() {
			continue
		} else if len(n.Inputs) > 1 {
			d.input(n, side, kept, fmt.Sprintf(" of input %d%s", side+1, suffix))
		} else {
			d.input(n, side, kept, suffix)
		}
	}
	if a := n.Aggregation; a != nil {
		if d.Meaning["aggregates"+suffix] = a.describeCalls(); a.Window != nil && a.Window.Changes {
			d.Meaning["emit"] = "changes"
		}
	} else if !after {
		rule := *n
		rule.Condition = canonical(n, n.Condition)
		d.Meaning["rule"+suffix] = rule.rule()
	} else if n.Op == Lookup && n.Inputs[1].From.Source.Role == Versions {
		d.Meaning["rule"+suffix] = "as of " + formatLength(n.Low, false) + " after the row's time"
	}
}

func (d *describer) input(n *Node, side int, kept bool, suffix string) {
	in := n.Inputs[side]
	tell := tellApart(in.From)
	typed := func(e *expr.Expr) string { return tell(e).String() + " " + e.Type.String() }
	if in.Filter != nil {
		d.Meaning["filter"+suffix] = canonical(in.From, in.Filter).String()
	}
	d.Meaning["window"+suffix] = in.Window.String()
	d.Meaning["grouping"+suffix] = list(in.Keys, func(k Output) string { return typed(k.Expr) })
	d.Meaning["ties"+suffix] = list(in.Order[:in.ties], typed)
	// An aggregate's name gives its arguments, unless columns share a name.
	if n.Op != Aggregate || slices.ContainsFunc(in.Args, func(e *expr.Expr) bool { return tell(e).String() != e.String() }) {
		d.Meaning["arguments"+suffix] = list(in.Args, typed)
	}
	if n.Op > Lookup || n.Stateful() && side == 1 || kept {
		d.Meaning["columns"+suffix] = list(in.Carried, typed)
	}
}

// tellApart returns what numbers the columns of an operation that have the name of an earlier one, as when a table is looked up twice.
func tellApart(n *Node) func(*expr.Expr) *expr.Expr {
	var repeats []int
	seen := map[string]int{}
	for _, c := range n.Columns() {
		repeats = append(repeats, seen[c.Name])
		seen[c.Name]++
	}
	return func(e *expr.Expr) *expr.Expr {
		return e.Rewrite(func(in *expr.Expr) *expr.Expr {
			if repeats[in.Index] == 0 {
				return in
			}
			return expr.NewInput(in.Index, fmt.Sprintf("%s#%d", in.Name, repeats[in.Index]+1), in.Type)
		})
	}
}

// canonical gives a condition on an operation's rows with its parts, and the sides of each comparison, in a fixed order.
func canonical(n *Node, condition *expr.Expr) (sorted *expr.Expr) {
	mirror := map[expr.Op]expr.Op{
		expr.Equal: expr.Equal, expr.NotEqual: expr.NotEqual, expr.Less: expr.Greater, expr.Greater: expr.Less,
		expr.LessOrEqual: expr.GreaterOrEqual, expr.GreaterOrEqual: expr.LessOrEqual,
	}
	parts := map[string]*expr.Expr{}
	for _, e := range conjuncts(tellApart(n)(condition)) {
		if op, compares := mirror[e.Op]; compares {
			if a, b := e.Args[0], e.Args[1]; b.Op != expr.Constant && (a.Op == expr.Constant || a.String() > b.String()) {
				e = expr.New(op, e.Type, b, a)
			}
		}
		parts[e.String()] = e
	}
	for _, text := range slices.Sorted(maps.Keys(parts)) {
		sorted = and(sorted, parts[text])
	}
	return sorted
}

// rule is what an operation other than an aggregation does with its inputs.
func (n *Node) rule() string {
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	if n.Op == Unnest && n.Outer[0] || n.Op == Lookup || n.Op >= WindowJoin {
		add("%s", map[[2]bool]string{{}: "inner", {true, false}: "left", {false, true}: "right", {true, true}: "full"}[n.Outer])
	}
	if n.Op == Lookup && len(n.Inputs[0].Args) > 0 {
		add("as of %s", n.Inputs[0].Args[0])
	}
	if n.Op == IntervalJoin {
		add("the right row from %s to %s after the left", formatLength(n.Low, false), formatLength(n.High, false))
	}
	if n.Condition != nil {
		add("where %s", n.Condition)
	}
	if len(n.Sort) > 0 {
		add("by %s", list(n.Sort, func(k SortKey) string {
			text := n.Inputs[0].Args[k.Arg].String()
			if k.Descending {
				text += " DESC"
			}
			return text + map[[2]bool]string{{false, true}: " NULLS FIRST", {true, false}: " NULLS LAST"}[[2]bool{k.Descending, k.NullsFirst}]
		}))
	}
	if n.Op == Analytic && len(n.Own) > 0 {
		add("%s", list(n.Own, func(f value.Field) string { return f.Name }))
	}
	if n.Limit != NoLimit {
		add("while %s is at most %d", rankerNames[n.LimitBy], n.Limit)
	}
	return strings.Join(parts, "; ")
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
		// The name that stands in for a folder's topic would say nothing more than the folder does.
		if m[aspect] != stored[aspect] && (aspect != "target" || m.Folder() == stored.Folder()) {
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
