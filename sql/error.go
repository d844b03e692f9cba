package sql

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a mistake in a script.
type Error struct {
	Line, Column int // from 1; the column counts characters
	Message      string
	Fix          string // may be empty

	at      int
	excerpt string
	caret   int
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%d:%d: %s\n  %s\n  %s^", e.Line, e.Column, e.Message, e.excerpt, strings.Repeat(" ", e.caret))
	if e.Fix != "" {
		text += "\n" + e.Fix
	}
	return text
}

// fail abandons the compilation. Compile recovers it, which spares every step of a recursive
// descent from passing the error up.
func fail(at int, fix, format string, args ...any) {
	panic(&Error{at: at, Fix: fix, Message: fmt.Sprintf(format, args...)})
}

func unsupported(at int, what string) {
	fail(at, "", "%s is not supported yet", what)
}

// locate fills in the place, and as much of its line as fits a terminal.
func (e *Error) locate(script string) {
	const before, after = 100, 60
	start := strings.LastIndexByte(script[:e.at], '\n') + 1
	line, _, _ := strings.Cut(script[start:], "\n")
	e.Line = strings.Count(script[:start], "\n") + 1
	e.Column = utf8.RuneCountInString(script[start:e.at]) + 1
	shown := []rune(strings.TrimRight(line, "\r"))
	from := min(max(e.Column-1-before, 0), len(shown))
	e.excerpt, e.caret = printable(string(shown[from:min(len(shown), e.Column+after)])), e.Column-1-from
	e.Message = printable(e.Message)
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
