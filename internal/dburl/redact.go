package dburl

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	// userinfo takes all up to the last @, since a password can have any character.
	userinfo      = regexp.MustCompile(`(?i)://[^:/\s']*?(?::|%3a)(.*)@`)
	namesPassword = regexp.MustCompile(`(?i)(?:password|passwd|pwd|[?&;]pass)['"]?\s*(?:=|%3d)\s*`)
	// mayNamePassword also takes a parameter whose name has escapes, which could spell anything.
	mayNamePassword = regexp.MustCompile(namesPassword.String() + `|[?&][\w%]*%[\w%]*=`)
	wholeURL        = regexp.MustCompile(`postgres(?:ql)?://[^\s'/]*/[^\s']*`)
	// restOfString stops before the quote that ends a string of SQL.
	restOfString = regexp.MustCompile(`^(?:[^']|'')*`)
)

// Redact puts a star for each character that may be a password's, in a line of SQL or a message.
func Redact(line string) string {
	if !strings.ContainsAny(line, "@=%") {
		return line
	}
	hidden := make([]bool, len(line))
	hide := func(from, to int) {
		for ; from < to; from++ {
			hidden[from] = true
		}
	}
	// A port would pass for the start of a password, if an @ came later in the line.
	blanked := wholeURL.ReplaceAllStringFunc(line, func(text string) string {
		if _, err := Parse(text); err == nil {
			return strings.Repeat(" ", len(text))
		}
		return text
	})
	if m := userinfo.FindStringSubmatchIndex(blanked); m != nil {
		hide(m[2], m[3])
	}
	firstURL, quotes, counted, done := strings.Index(line, "://"), 0, 0, 0
	for _, m := range mayNamePassword.FindAllStringIndex(line, -1) {
		from := m[1]
		quotes, counted = quotes+strings.Count(line[counted:from], "'"), from
		if quotes%2 == 0 && strings.HasPrefix(line[from:], "'") { // an option of its own
			from++
		} else if quotes%2 == 0 && (firstURL < 0 || firstURL > from) { // a column
			continue
		}
		if from >= done {
			done = from + len(restOfString.FindString(line[from:]))
			hide(from, done)
		}
	}
	var shown strings.Builder
	for at := 0; at < len(line); {
		_, size := utf8.DecodeRuneInString(line[at:])
		if hidden[at] {
			shown.WriteByte('*')
		} else {
			shown.WriteString(line[at : at+size])
		}
		at += size
	}
	return shown.String()
}
