package sql

import (
	"strings"
	"unicode"

	"github.com/weir/weir/internal/value"
)

// MaxOverlap limits WINDOW divided by SLIDE, which is how many rows one record can give.
const MaxOverlap = 1000000

const windowHint = "For example: FROM clicks OVER (WINDOW 1 MINUTE, SLIDE 10 SECONDS) AS c."

type windowClause struct {
	at          int
	size, slide int64
}

func (p *parser) window() *windowClause {
	w := &windowClause{at: p.next().at}
	slideAt := w.at
	p.list(func() {
		t, length := p.peek(), &w.size
		switch {
		case t.is("SLIDE"):
			length, slideAt = &w.slide, t.at
		case t.is("SESSION", "OFFSET", "FILL"):
			unsupported(t.at, strings.ToUpper(t.text))
		case t.is("TIME"):
			unsupported(t.at, "TIME ZONE")
		case !t.is("WINDOW"):
			p.expected("WINDOW or SLIDE", "WINDOW", "SLIDE")
		}
		word := strings.ToUpper(p.next().text)
		if *length != 0 {
			fail(t.at, "", "%s is given twice", word)
		}
		*length = p.length(word)
	})
	if w.size == 0 {
		fail(w.at, windowHint, "SLIDE needs a WINDOW")
	}
	if w.slide == 0 {
		w.slide = w.size
	}
	if w.size/w.slide > MaxOverlap {
		fail(slideAt, "Use a longer SLIDE.", "each record would be in %d windows, past the limit of %d", w.size/w.slide, MaxOverlap)
	}
	return w
}

func unitOf(t token) (int64, bool) {
	millis, ok := value.UnitMillis(t.text)
	return millis, ok && t.kind == wordToken
}

func refuseUnit(unit token) {
	switch {
	case unit.is("ROW", "ROWS"):
		unsupported(unit.at, "a window of ROWS")
	case unit.is("WEEK", "WEEKS", "MONTH", "MONTHS", "YEAR", "YEARS", "W"):
		fail(unit.at, "Write it in DAYS, which are counted from 1 January 1970, a Thursday.", "a window in calendar WEEKS, MONTHS or YEARS is not supported yet")
	}
}

// length reads 20 SECONDS, '20' SECONDS, '20 seconds' or 20s.
func (p *parser) length(word string) int64 {
	p.accept("INTERVAL")
	positive := "Give a length above zero, such as " + word + " 1 SECOND."
	if t := p.peek(); t.is("-") {
		fail(t.at, positive, "%s cannot be negative", word)
	} else if t.kind != numberToken && t.kind != stringToken {
		p.expected("a length, such as 10 SECONDS")
	}
	amount := p.next()
	text, unit := amount.text, p.peek()
	refuseUnit(unit)
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		refuseUnit(token{kind: wordToken, text: name, at: amount.at})
	}
	switch _, known := unitOf(unit); {
	case known:
		text += " " + p.next().text
	case strings.Trim(text, "0123456789. ") == "":
		p.expected("a unit, from MILLISECONDS to DAYS", "MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS")
	}
	millis, err := value.ParseDuration(text)
	if err != nil {
		fail(amount.at, "", "%s: %v", word, err)
	}
	if millis == 0 {
		fail(amount.at, positive, "%s cannot be zero", word)
	}
	return millis
}
