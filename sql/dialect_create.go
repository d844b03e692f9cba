package sql

import (
	"cmp"
	"slices"
	"strings"
)

// created finds the parts of CREATE TABLE or CREATE STREAM. kind is 0 for any other statement.
func (x *translation) created() (kind int, name span) {
	for kind = 1; x.token(kind).is("OR", "REPLACE", "TEMPORARY", "SOURCE"); {
		kind++
	}
	if !x.has(0, "CREATE") || !x.token(kind).is("TABLE", "STREAM") {
		return 0, name
	}
	if name.from = kind + 1; x.has(name.from, "IF", "NOT", "EXISTS") {
		name.from += 3
	}
	if name.from >= len(x.tokens) {
		return 0, name
	}
	return kind, span{name.from, x.nameEnd(name.from)}
}

// nameEnd is the place after a stream's name, which is all the tokens that touch.
func (x *translation) nameEnd(i int) int {
	for i++; i < len(x.tokens) && x.tokens[i].at == x.tokens[i-1].end && (x.tokens[i].kind != symbolToken || x.tokens[i].is(".", "-")); {
		i++
	}
	return i
}

// foreignOptions are the options that weir has under another name.
var foreignOptions = map[string]string{"kafka_topic": "topic", "value_format": "format", "value.format": "format", "scan.startup.mode": "start"}

// options translates the list that a parenthesis opens, and notes what it leaves out.
func (x *translation) options(open int, except ...string) (kept []string) {
	var dropped []string
	for _, item := range x.items(open) {
		given := strings.ToLower(x.token(item.from).text)
		name := cmp.Or(foreignOptions[given], given)
		if item.to-item.from != 3 || slices.Contains(except, name) {
			continue
		}
		text, written := x.tokens[item.to-1].text, x.text(span{item.to - 1, item.to})
		if name == "format" || name == "start" {
			text = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text), "-offset"), "-confluent")
			written = "'" + text + "'"
		}
		if options := (StreamOptions{}); options.set(name, text, nil) == nil {
			kept = append(kept, name+" = "+written)
		} else {
			dropped = append(dropped, given)
		}
	}
	if len(dropped) > 0 {
		x.note("This leaves out the options that weir does not take: %s.", strings.Join(dropped, ", "))
	}
	return kept
}

// createAs translates CREATE TABLE or STREAM ... AS SELECT.
func (x *translation) createAs() {
	kind, name := x.created()
	as := name.to
	if x.has(as, "WITH", "(") {
		as = x.skip(as + 1)
	}
	if kind == 0 || !x.has(as, "AS") || !x.token(as+1).is("SELECT", "WITH", "(") {
		return
	}
	x.found(0, "weir writes a query's results with INSERT INTO, not CREATE %s ... AS", strings.ToUpper(x.tokens[kind].text))
	text := "INSERT INTO " + x.text(name)
	if as > name.to {
		if options := x.options(name.to+1, "format"); len(options) > 0 {
			text = "CREATE STREAM " + x.text(name) + " WITH (" + strings.Join(options, ", ") + "); " + text
		}
	}
	if x.edits[0] = (edit{as + 1, text}); x.tokens[as].end == x.tokens[as+1].at {
		x.after[as] = " "
	}
}

// watermark translates WATERMARK FOR ts AS ts - INTERVAL '5' SECOND.
func (x *translation) watermark() {
	kind, name := x.created()
	if kind == 0 || !x.has(name.to, "(") {
		return
	}
	columns := x.items(name.to)
	i := slices.IndexFunc(columns, func(s span) bool { return x.has(s.from, "WATERMARK", "FOR") })
	if i < 0 {
		return
	}
	item, lateness := columns[i], "0 seconds"
	x.found(item.from, "weir has no WATERMARK clause: the options timestamp and lateness set a stream's watermark")
	if x.has(item.from+5, "-") {
		lateness = strings.ToLower(x.length(span{item.from + 6, item.to}))
	}
	x.puzzled = !x.remove(item) || x.puzzled || !x.has(item.from+3, "AS")
	options := []string{"timestamp = '" + strings.ReplaceAll(x.token(item.from+2).text, "'", "''") + "'", "lateness = '" + lateness + "'"}
	end := x.skip(name.to)
	if x.has(end, "WITH", "(") {
		options = append(x.options(end+1, "timestamp", "lateness"), options...)
		x.edits[end] = edit{end: x.skip(end + 1)}
	}
	x.edits[0], x.after[end-1] = edit{kind + 1, "CREATE STREAM"}, " WITH ("+strings.Join(options, ", ")+")"
}
