package sql

import (
	"slices"
	"strings"
)

// foreignSelect is what is known of a SELECT while its tokens are being passed.
type foreignSelect struct {
	clause string // the one that the pass is in
	source span   // the stream or subquery after FROM
	bounds []int  // where WINDOWSTART, WINDOWEND or window_time may mean the window's
	// foreign means that its window is written as another dialect does, and own as weir does.
	foreign, own bool
	// aggregates means that it has a GROUP BY, or a call that is surely an aggregate.
	aggregates bool
}

func isKsqlBound(t token) bool { return t.is("WINDOWSTART", "WINDOWEND") }

const lastInstant = "window_end - INTERVAL '1 millisecond'"

// windows translates the windows of every SELECT in the statement.
func (x *translation) windows(boundsAreColumns bool) {
	x.selects(span{0, len(x.tokens)}, &foreignSelect{}, boundsAreColumns)
}

// selects passes over the tokens within a pair of parentheses, which are part of s until a SELECT starts.
func (x *translation) selects(within span, s *foreignSelect, boundsAreColumns bool) {
	outer := s
	finish := func() {
		if s != outer {
			x.bounds(s, boundsAreColumns)
		}
	}
	defer finish()
	for i := within.from; i < within.to; i = x.skip(i) {
		t, call := x.tokens[i], x.has(i+1, "(")
		switch {
		case t.is("("):
			x.selects(span{i + 1, x.closer[i]}, s, boundsAreColumns)
		case t.is("SELECT"):
			finish()
			s = &foreignSelect{clause: "SELECT"}
		case s != outer && t.is("FROM") && s.clause == "SELECT" && !x.has(i-1, "DISTINCT") && i+1 < within.to:
			if s.clause, s.source = "FROM", (span{i + 1, x.nameEnd(i + 1)}); call {
				s.source.to = x.skip(i + 1)
			}
		case s != outer && (t.is("WHERE", "HAVING") || x.has(i, "GROUP", "BY")):
			s.clause, s.aggregates = strings.ToUpper(t.text), s.aggregates || !t.is("WHERE")
		case call && t.is("COUNT", "SUM", "AVG", "MIN", "MAX"):
			s.aggregates = true
		case s.clause == "FROM" && x.has(i, "OVER", "("):
			s.own = true
		case s.clause == "FROM" && t.is("TUMBLE", "HOP", "CUMULATE") && call:
			x.selects(span{i + 2, x.closer[i+1]}, &foreignSelect{}, boundsAreColumns)
			x.tableFunction(i)
			s.foreign, i = true, i+1
		case s != outer && s.clause == "GROUP" && t.is("TUMBLE", "HOP", "SESSION") && call:
			x.groupWindow(i, s)
		case s.clause == "FROM" && t.is("WINDOW") && x.token(i+1).is("TUMBLING", "HOPPING", "SESSION") && x.has(i+2, "("):
			x.ksqlWindow(i, s)
		case call && t.is("TUMBLE_START", "HOP_START", "TUMBLE_END", "HOP_END", "TUMBLE_ROWTIME", "HOP_ROWTIME", "SESSION_START", "SESSION_END"):
			_, part, _ := strings.Cut(strings.ToUpper(t.text), "_")
			bound := map[string]string{"START": "window_start", "END": "window_end", "ROWTIME": lastInstant}[part]
			x.found(i, "weir writes windows with OVER, and %s(...) as %s", strings.ToUpper(t.text), bound)
			x.edits[i] = edit{x.skip(i + 1), bound}
		case (isKsqlBound(t) || t.is("window_time")) && !x.has(i-1, "AS"):
			s.bounds = append(s.bounds, i)
		}
	}
}

// bounds renames a SELECT's window bounds. Under weir's own OVER they could be columns of the
// input, so there they count only if they cannot be: selected bare, and never declared or grouped by.
func (x *translation) bounds(s *foreignSelect, boundsAreColumns bool) {
	suspect := s.own && s.aggregates && !boundsAreColumns && !slices.ContainsFunc(s.bounds, func(i int) bool {
		return i >= s.source.from || !x.token(i-1).is("SELECT", ",") || !x.token(i+1).is(",", "AS", "FROM")
	}) && !slices.ContainsFunc(x.tokens[s.source.from:min(s.source.to, s.source.from+maxColumns)], isKsqlBound)
	for _, i := range s.bounds {
		switch t := x.tokens[i]; {
		case isKsqlBound(t) && (s.foreign || suspect):
			name := "window_" + strings.ToLower(t.text[len("window"):])
			x.found(i, "weir writes windows with OVER, and %s as %s", strings.ToUpper(t.text), name)
			x.edits[i] = edit{i + 1, name}
		case !s.foreign:
		case i < s.source.from && x.token(i-1).is("SELECT", ",") && x.token(i+1).is(",", "FROM"):
			x.edits[i] = edit{i + 1, lastInstant + " AS window_time"}
		case !x.has(i-1, "."):
			x.edits[i] = edit{i + 1, "(" + lastInstant + ")"}
		}
	}
}

// over writes a window clause from the parts that are there.
func (x *translation) over(parts map[string]span) string {
	if gap, ok := parts["GAP"]; ok {
		return " OVER (SESSION " + x.length(gap) + ")"
	}
	var clauses []string
	for _, part := range [][2]string{{"SIZE", "WINDOW"}, {"SLIDE", "SLIDE"}, {"OFFSET", "OFFSET"}} {
		if s, ok := parts[part[0]]; ok || part[0] == "SIZE" {
			clauses = append(clauses, part[1]+" "+x.length(s))
		}
	}
	return " OVER (" + strings.Join(clauses, ", ") + ")"
}

// arguments names those of the Flink window function at token i. first come before the lengths.
func (x *translation) arguments(i int, first ...string) map[string]span {
	// HOP's slide and CUMULATE's step come before the size.
	lengths := map[string][]string{"TUMBLE": {"SIZE", "OFFSET"}, "HOP": {"SLIDE", "SIZE", "OFFSET"}, "CUMULATE": {"STEP", "SIZE", "OFFSET"}, "SESSION": {"GAP"}}
	names, parts := slices.Concat(first, lengths[strings.ToUpper(x.tokens[i].text)]), map[string]span{}
	for n, item := range x.items(i + 1) {
		if item.to > item.from+1 && x.has(item.from+1, "=>") {
			parts[strings.ToUpper(x.tokens[item.from].text)] = span{item.from + 2, item.to}
		} else if n < len(names) {
			parts[names[n]] = item
		}
	}
	return parts
}

func (x *translation) noteTime(column span) {
	if x.has(column.from, "DESCRIPTOR", "(") {
		column = span{column.from + 2, column.to - 1}
	}
	if name := x.token(column.to - 1); column.to > column.from && name.isName() {
		x.note("Windows follow the stream's event time, so declare it WITH (timestamp = '%s').", name.text)
	}
}

// tableFunction translates TABLE(HOP(TABLE t, DESCRIPTOR(ts), slide, size)).
func (x *translation) tableFunction(i int) {
	name, whole := strings.ToUpper(x.tokens[i].text), span{i, x.skip(i + 1)}
	if x.has(i-2, "TABLE", "(") {
		whole = span{i - 2, x.skip(i - 1)}
	}
	x.found(whole.from, "weir writes windows with OVER, not %s(...)", name)
	parts := x.arguments(i, "DATA", "TIMECOL")
	data := parts["DATA"]
	if data.to > data.from+1 && x.has(data.from, "TABLE") {
		data.from++
	}
	if x.has(data.from, "(") && !x.token(data.from+1).is("SELECT", "WITH") {
		data = span{data.from + 1, data.to - 1}
	}
	x.noteTime(parts["TIMECOL"])
	x.puzzled = x.puzzled || data.to <= data.from
	x.edits[whole.from] = edit{whole.to, x.text(data) + x.over(parts)}
	if last := len(x.tokens) - 1; name == "CUMULATE" {
		x.note("EMIT CHANGES gives a window's rows so far after every batch, in place of every step.")
		x.after[last] = " EMIT CHANGES"
	}
}

// groupWindow translates GROUP BY HOP(ts, slide, size).
func (x *translation) groupWindow(i int, s *foreignSelect) {
	x.found(i, "weir writes windows with OVER, not GROUP BY %s(...)", strings.ToUpper(x.tokens[i].text))
	parts, item := x.arguments(i, "TIMECOL"), span{i, x.skip(i + 1)}
	x.noteTime(parts["TIMECOL"])
	if !x.remove(item) {
		x.puzzled = x.puzzled || !x.has(i-2, "GROUP", "BY")
		x.edits[i-2] = edit{end: item.to}
	}
	x.attach(s, parts)
}

// attach puts a window after the SELECT's stream or subquery, and so before any alias.
func (x *translation) attach(s *foreignSelect, parts map[string]span) {
	x.puzzled = x.puzzled || s.foreign
	s.foreign, x.after[s.source.to-1] = true, x.over(parts)
}

// ksqlWindow translates WINDOW HOPPING (SIZE 30 SECONDS, ADVANCE BY 10 SECONDS, GRACE PERIOD 5 SECONDS).
func (x *translation) ksqlWindow(i int, s *foreignSelect) {
	x.found(i, "weir writes windows with OVER, not WINDOW %s (...)", strings.ToUpper(x.tokens[i+1].text))
	parts := map[string]span{}
	for _, item := range x.items(i + 2) {
		switch {
		case x.has(item.from, "SIZE"):
			parts["SIZE"] = span{item.from + 1, item.to}
		case x.has(item.from, "ADVANCE", "BY"):
			parts["SLIDE"] = span{item.from + 2, item.to}
		case x.has(item.from, "GRACE", "PERIOD"):
			x.note("The grace period is an option of the stream, so declare it WITH (lateness = '%s').", strings.ToLower(x.length(span{item.from + 2, item.to})))
		case x.has(i+1, "SESSION") && item.from == i+3:
			parts["GAP"] = item
		case !x.has(item.from, "RETENTION"): // weir keeps no closed windows
			x.puzzled = true
		}
	}
	x.edits[i] = edit{end: x.skip(i + 2)}
	x.attach(s, parts)
}
