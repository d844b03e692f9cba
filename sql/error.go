package sql

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/weir/weir/internal/dburl"
)

// Error is a mistake in a script.
type Error struct {
	Line, Column int // from 1; the column counts characters
	Message      string
	Fix          string // may be empty

	at      int
	excerpt string
	caret   int
	cause   error
}

// Unwrap gives the error of Env.Infer, if that is what this is.
func (e *Error) Unwrap() error { return e.cause }

// Place is where in a script something is said.
type Place struct {
	script string
	at     int
}

// Mistake returns an *Error, for what only the compiler's caller can find.
func (p Place) Mistake(fix, format string, args ...any) error {
	e := &Error{at: p.at, Fix: fix, Message: fmt.Sprintf(format, args...)}
	e.locate(p.script)
	return e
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

// locate fills in the place, and as much of its line as fits a terminal.
func (e *Error) locate(script string) {
	const before, after = 100, 60
	start := strings.LastIndexAny(script[:e.at], "\r\n") + 1
	line := script[start:spanOf(script, start, inLine)]
	e.Line = strings.Count(script[:start], "\n") + strings.Count(script[:start], "\r") - strings.Count(script[:start], "\r\n") + 1
	e.Column = utf8.RuneCountInString(script[start:e.at]) + 1
	shown := []rune(dburl.Redact(printable(line)))
	from := min(max(e.Column-1-before, 0), len(shown))
	e.excerpt = string(shown[from:min(len(shown), e.Column+after)])
	e.caret = runewidth.StringWidth(string(shown[from:min(len(shown), e.Column-1)]))
	e.Message, e.Fix = dburl.Redact(printable(e.Message)), dburl.Redact(printable(e.Fix))
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
