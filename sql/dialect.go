package sql

import (
	"fmt"
	"slices"
	"strings"
)

// maxSuggestion is the longest statement that an error repeats. Of a longer one, it gives what changes.
const maxSuggestion = 4000

// translation rewrites one statement of Flink's or ksqlDB's SQL into weir's, to show in an error.
// It works on tokens, and leaves alone whatever it does not know.
type translation struct {
	script string
	tokens []token
	// closer is, for an opening parenthesis, the place of its closing one.
	closer []int
	edits  map[int]edit   // by first token
	after  map[int]string // text to put after a token
	notes  []string

	at      int // of the first foreign thing
	message string
	// puzzled means that some foreign thing could not be taken apart.
	puzzled bool
}

// edit replaces tokens up to, but not including, end.
type edit struct {
	end  int
	text string
}

// refuseDialects fails at the first thing that is written as in Flink or ksqlDB. It comes before
// parsing, which would stumble on something less telling.
func refuseDialects(script string, tokens []token) {
	boundsAreColumns := false
	for rest := tokens[:len(tokens)-1]; len(rest) > 0; {
		end := slices.IndexFunc(rest, func(t token) bool { return t.is(";") })
		if end < 0 {
			end = len(rest)
		}
		x := translation{script: script, tokens: rest[:end], edits: map[int]edit{}, after: map[int]string{}}
		if x.pairParentheses() {
			x.createAs()
			x.watermark()
			x.windows(boundsAreColumns)
			x.refuse()
		}
		boundsAreColumns = boundsAreColumns || slices.ContainsFunc(x.tokens, isKsqlBound)
		rest = rest[min(end+1, len(rest)):]
	}
}

func (x *translation) pairParentheses() bool {
	x.closer = make([]int, len(x.tokens))
	var open []int
	for i, t := range x.tokens {
		if t.is("(") {
			open = append(open, i)
		} else if t.is(")") && len(open) > 0 {
			x.closer[open[len(open)-1]], open = i, open[:len(open)-1]
		}
		if len(open) > maxNesting {
			return false
		}
	}
	return len(open) == 0
}

func (x *translation) token(i int) token {
	if i < 0 || i >= len(x.tokens) {
		return token{}
	}
	return x.tokens[i]
}

// has reports whether a run of keywords or symbols starts at token i.
func (x *translation) has(i int, run ...string) bool {
	for n, word := range run {
		if !x.token(i + n).is(word) {
			return false
		}
	}
	return true
}

// skip returns the place after token i, and after all that it opens.
func (x *translation) skip(i int) int {
	if x.token(i).is("(") {
		return x.closer[i] + 1
	}
	return i + 1
}

// span is the tokens from one place up to another.
type span struct{ from, to int }

// items splits what a parenthesis holds at its commas.
func (x *translation) items(open int) (items []span) {
	from := open + 1
	for i := from; i <= x.closer[open]; i = x.skip(i) {
		if i == x.closer[open] || x.tokens[i].is(",") {
			items, from = append(items, span{from, i}), i+1
		}
	}
	return items
}

func (x *translation) found(i int, format string, args ...any) {
	if at := x.tokens[i].at; x.message == "" || at < x.at {
		x.at, x.message = at, fmt.Sprintf(format, args...)
	}
}

func (x *translation) note(format string, args ...any) {
	const most = 4
	if note := fmt.Sprintf(format, args...); len(x.notes) < most && len(note) < maxSuggestion && !slices.Contains(x.notes, note) {
		x.notes = append(x.notes, note)
	}
}

// text writes tokens out on one line, with the edits made and no comments.
func (x *translation) text(s span) string {
	var b strings.Builder
	for i, gap := s.from, false; i < s.to; {
		t := x.tokens[i]
		e, edited := x.edits[i]
		if !edited {
			e = edit{i + 1, x.script[t.at:t.end]}
		}
		gap = gap || b.Len() > 0 && t.at > x.tokens[i-1].end && !x.tokens[i-1].is("(")
		if gap && e.text != "" && !t.is(",", ")") {
			b.WriteByte(' ')
		}
		b.WriteString(e.text + x.after[e.end-1])
		i, gap = e.end, gap && e.text == ""
	}
	return b.String()
}

// remove drops an item of a list, with a comma next to it. It reports whether there was one.
func (x *translation) remove(item span) bool {
	switch _, taken := x.edits[item.from-1]; {
	case x.token(item.to).is(","):
		x.edits[item.from] = edit{end: item.to + 1}
	case x.token(item.from-1).is(",") && !taken:
		x.edits[item.from-1] = edit{end: item.to}
	default:
		return false
	}
	return true
}

// length turns INTERVAL '5' SECOND, '5 seconds' or 5 SECONDS into 5 SECONDS.
func (x *translation) length(s span) string {
	var words []string
	for i := s.from; i < s.to; i = x.skip(i) {
		if t := x.tokens[i]; !t.is("INTERVAL", "(") { // a parenthesis holds a precision
			words = append(words, strings.Fields(t.text)...)
		}
	}
	if len(words) == 3 && words[0] == "-" {
		words = []string{"-" + words[1], words[2]}
	}
	if len(words) != 2 || strings.Trim(words[0], "-.0123456789") != "" {
		x.puzzled = true
		return ""
	}
	unit := strings.ToUpper(words[1])
	if slices.Contains([]string{"MILLISECOND", "SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "YEAR"}, unit) && strings.TrimPrefix(words[0], "-") != "1" {
		unit += "S"
	}
	return words[0] + " " + unit
}

func (x *translation) refuse() {
	if x.message == "" {
		return
	}
	if x.puzzled {
		fail(x.at, "For example: CREATE STREAM clicks (n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '5 seconds'); "+
			"SELECT COUNT(*) FROM clicks OVER (WINDOW 1 MINUTE, SLIDE 10 SECONDS);", "%s", x.message)
	}
	fix := "Write: " + x.text(span{0, len(x.tokens)}) + ";"
	if len(fix) > maxSuggestion {
		var parts []string
		for i := range x.tokens {
			if part := strings.TrimSpace(x.edits[i].text + x.after[i]); part != "" && len(parts) < 10 {
				parts = append(parts, part[max(len(part)-maxSuggestion/10, 0):])
			}
		}
		fix = "The parts to write are: " + strings.ToValidUTF8(strings.Join(parts, " ... "), "")
	}
	fail(x.at, strings.Join(append(x.notes, fix), " "), "%s", x.message)
}
