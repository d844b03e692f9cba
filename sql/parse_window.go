package sql

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/weir/weir/internal/value"
)

const (
	// maxOverlap limits WINDOW and FILL, each divided by SLIDE, which is how many rows one record can give.
	maxOverlap = 1000000
	maxMonths  = 1200
)

const windowHint = "For example: FROM clicks OVER (WINDOW 1 MINUTE, SLIDE 10 SECONDS) AS c."

type windowClause struct {
	at                             int
	size, slide, offset, fill, gap length
	zone                           *time.Location
}

// length is a part of a window clause.
type length struct {
	at                  int
	n                   int64 // milliseconds, or months
	months, weeks, rows bool
}

func (p *parser) window() *windowClause {
	w := &windowClause{at: p.next().at}
	var given []string
	p.list(func() {
		t := p.peek()
		word := strings.ToUpper(t.text)
		switch {
		case p.accept("TIME", "ZONE"), p.accept("TIMEZONE"), p.accept("TIME_ZONE"):
			word, w.zone = "TIME ZONE", p.zone()
		case t.is("WINDOW", "SLIDE", "OFFSET", "FILL", "SESSION"):
			*map[string]*length{"WINDOW": &w.size, "SLIDE": &w.slide, "OFFSET": &w.offset, "FILL": &w.fill, "SESSION": &w.gap}[word] = p.length(p.next())
		default:
			p.expected("WINDOW, SLIDE, OFFSET, TIME ZONE, FILL or SESSION", "SESSION", "WINDOW", "SLIDE", "OFFSET", "TIMEZONE", "FILL")
		}
		if slices.Contains(given, word) {
			fail(t.at, "", "%s is given twice", word)
		}
		given = append(given, word)
	})
	if w.gap.n > 0 {
		if len(given) > 1 || w.gap.months || w.gap.rows {
			fail(w.gap.at, "For example: OVER (SESSION 30 MINUTES).", "SESSION takes a fixed length of time, and nothing else goes with it")
		}
		return w
	}
	if w.size.n == 0 {
		fail(w.at, windowHint, "%s needs a WINDOW", given[0])
	}
	if w.slide.n == 0 {
		w.slide = w.size
	}
	w.check()
	return w
}

func (w *windowClause) check() {
	if w.size.rows != w.slide.rows || w.offset.rows || w.fill.rows || w.size.rows && (w.offset.n != 0 || w.fill.n != 0 || w.zone != nil) {
		fail(w.at, "For example: OVER (WINDOW 100 ROWS, SLIDE 10 ROWS).", "a window of ROWS slides by ROWS, and nothing else goes with it")
	}
	for _, part := range []length{w.slide, w.offset, w.fill} {
		if part.months && !w.size.months || w.size.months && !w.slide.months {
			fail(part.at, "Write both in MONTHS or YEARS, or both in fixed units such as DAYS.", "MONTHS and YEARS follow the calendar, and mix only with each other")
		}
	}
	if n := w.size.n / w.slide.n; n > maxOverlap {
		fail(w.slide.at, "Use a longer SLIDE.", "each record would be in %d windows, past the limit of %d", n, maxOverlap)
	}
	if n := w.fill.n / w.slide.n; n > maxOverlap && !w.slide.months {
		fail(w.fill.at, "Use a shorter FILL.", "a record could give %d empty windows, past the limit of %d", n, maxOverlap)
	}
}

// window is the clause as a plan has it.
func (w *windowClause) window() *Window {
	plan := &Window{Size: w.size.n, Slide: w.slide.n, Months: w.size.months, Zone: w.zone, Fill: w.fill.n, FillMonths: w.fill.months}
	switch plan.Gap, plan.Rows = w.gap.n, w.size.rows; {
	case !plan.timed():
	case w.offset.months:
		plan.OffsetMonths = floorMod(w.offset.n, plan.Slide)
	case plan.Months:
		plan.Offset = w.offset.n
	case w.size.weeks || w.slide.weeks:
		plan.Offset = floorMod(w.offset.n+mondayOffset, plan.Slide)
	default:
		plan.Offset = floorMod(w.offset.n, plan.Slide)
	}
	return plan
}

// zone reads a name such as 'Europe/Berlin', or an offset east of Greenwich such as '+05:30'. UTC is nil.
func (p *parser) zone() *time.Location {
	if p.peek().kind != stringToken {
		p.expected("a time zone in single quotes, such as 'Europe/Berlin'")
	}
	name := p.next()
	if name.text == "Etc/UTC" || strings.EqualFold(name.text, "UTC") {
		return nil
	}
	zone, err := value.FindZoneOrOffset(name.text)
	if err != nil {
		fail(name.at, "Give a name such as 'Europe/Berlin' or 'America/New_York', or an offset such as '+05:30'.", "%s is not a time zone", name)
	}
	return zone
}

func unitOf(t token) (int64, bool) {
	millis, ok := value.UnitMillis(t.text)
	return millis, ok && t.kind == wordToken
}

var monthsIn = map[string]int64{"month": 1, "months": 1, "year": 12, "years": 12}

// length reads 20 SECONDS, '20' SECONDS, '20 seconds' or 20s after a keyword. Only an OFFSET can be zero or less.
func (p *parser) length(keyword token) length {
	word, start := strings.ToUpper(keyword.text), p.peek()
	negative := p.accept("-")
	p.accept("INTERVAL")
	negative = negative || p.accept("-")
	_ = negative || p.accept("+")
	if t := p.peek(); t.kind != numberToken && t.kind != stringToken {
		p.expected("a length, such as 10 SECONDS")
	}
	amount := p.next()
	text, minus := strings.CutPrefix(strings.TrimSpace(amount.text), "-")
	positive := "Give a length above zero, such as " + word + " 1 SECOND."
	if (negative || minus) && word != "OFFSET" {
		fail(start.at, positive, "%s cannot be negative", word)
	}
	unit := p.peek()
	if _, known := unitOf(unit); known || unit.is("MONTH", "MONTHS", "YEAR", "YEARS", "ROW", "ROWS") {
		text += " " + p.next().text
	} else if strings.Trim(text, "0123456789. ") == "" {
		p.expected("a unit, from MILLISECONDS to YEARS", "MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS", "WEEKS", "MONTHS", "YEARS")
	}
	l := parseLength(text, word, amount.at)
	if l.n == 0 && word != "OFFSET" {
		fail(amount.at, positive, "%s cannot be zero", word)
	}
	if l.at = keyword.at; negative != minus {
		l.n = -l.n
	}
	return l
}

func parseLength(text, word string, at int) length {
	units := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
	l := length{weeks: true}
	for _, unit := range units {
		if unit == "row" || unit == "rows" {
			count := strings.TrimSpace(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), unit))
			return length{n: rowCount(token{kind: numberToken, text: count, at: at}, 0, word), rows: true}
		}
		millis, _ := value.UnitMillis(unit)
		l.months, l.weeks = l.months || monthsIn[unit] > 0, l.weeks && millis == weekMillis
	}
	if !l.months {
		var err error
		if l.n, err = value.ParseDuration(text); err != nil {
			fail(at, "", "%s: %v", word, err)
		}
		return l
	}
	rest := strings.ToLower(text)
	for _, unit := range units {
		number, after, _ := strings.Cut(rest, unit)
		n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 32)
		if rest = after; err != nil || monthsIn[unit] == 0 {
			fail(at, "", "%s: %q is not a whole number of months or years", word, text)
		}
		if l.n += int64(n) * monthsIn[unit]; l.n > maxMonths {
			fail(at, "", "%s: %q is longer than the limit of 100 years", word, text)
		}
	}
	if strings.TrimSpace(rest) != "" {
		fail(at, "", "%s: %q is not a whole number of months or years", word, text)
	}
	return l
}
