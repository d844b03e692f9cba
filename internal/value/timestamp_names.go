package value

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	monthNames = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	dayNames   = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// mailZones are those of RFC 2822. Outside its form they are refused, since CST is also China's.
var mailZones = [...]struct {
	name  string
	hours int
}{{"est", -5}, {"edt", -4}, {"cst", -6}, {"cdt", -5}, {"mst", -7}, {"mdt", -6}, {"pst", -8}, {"pdt", -7}}

// name reads one of the names, whole or as three letters, and returns its place from 1, or 0.
func (t *timeText) name(names []string) int {
	for i, name := range names {
		if t.skipWord(name) || name == "september" && t.skipWord("sept") || t.skipWord(name[:3]) {
			return i + 1
		}
	}
	return 0
}

// gap skips what may stand between the parts of a date.
func (t *timeText) gap() {
	t.skip("-/.,")
	t.spaces()
}

func (t *timeText) dayOfMonth() int {
	day := t.number(1, 2, 31)
	_ = t.skipWord("st") || t.skipWord("nd") || t.skipWord("rd") || t.skipWord("th")
	t.bad = t.bad || t.atDigit()
	return day
}

func (t *timeText) digitsAhead() int {
	digits, _ := cutDigits(t.rest)
	return len(digits)
}

// withMonthName reads a date whose month is in English, which leaves no doubt about the day:
// those of mail, HTTP, web server logs, ctime and JavaScript, and what people type.
func withMonthName(text []byte) (c civilTime, ok bool) {
	if len(text) > 2 && text[0] == '[' && text[len(text)-1] == ']' {
		text = text[1 : len(text)-1]
	}
	t := timeText{rest: text}
	if t.name(dayNames) > 0 {
		t.gap()
	}
	dayFirst := false
	switch t.digitsAhead() {
	case 0:
		c.month = t.name(monthNames)
		t.gap()
		c.day = t.dayOfMonth()
		if t.gap(); t.digitsAhead() <= 2 { // the year comes last
			c.hour, c.minute, c.second, c.milli = t.clock(1)
			last := bytes.LastIndexByte(t.rest, ' ')
			zone := timeText{rest: t.rest[:max(last, 0)]}
			c.offset, c.hasOffset = zone.offset()
			t.rest = t.rest[last+1:]
			c.year = t.number(4, 4, 9999)
			return c, !t.bad && !zone.bad && len(t.rest)+len(zone.rest) == 0 && c.valid()
		}
		c.year = t.number(4, 4, 9999)
	case 4:
		c.year = t.number(4, 4, 9999)
		t.gap()
		c.month = t.name(monthNames)
		t.gap()
		c.day = t.dayOfMonth()
	default:
		c.day, dayFirst = t.dayOfMonth(), true
		t.gap()
		c.month = t.name(monthNames)
		t.gap()
		c.year = t.number(4, 4, 9999)
	}
	if t.skip(" ,:T") {
		t.spaces()
		t.skipWord("at ")
		c.hour, c.minute, c.second, c.milli = t.clock(1)
		t.zoneAfterName(&c, dayFirst)
	}
	return c, !t.bad && len(t.rest) == 0 && c.valid()
}

func (t *timeText) zoneAfterName(c *civilTime, mail bool) {
	remark := bytes.Index(t.rest, []byte(" ("))
	if remark >= 0 && t.rest[len(t.rest)-1] == ')' {
		t.rest = t.rest[:remark]
	}
	c.offset, c.hasOffset = t.offset()
	for _, zone := range mailZones {
		if mail && !c.hasOffset && t.skipWord(zone.name) {
			c.offset, c.hasOffset = zone.hours*3600, true
		}
	}
	t.bad = t.bad || remark >= 0 && !c.hasOffset
}

var numericDate = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d\d|\d{4})(?:(,? |T)\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?( ?(?:Z|[-+][\d:]+))?)?$`)

// whyNotTime suggests a format for a date such as 10/03/2025. Even 31/03/2025 is refused, since
// reading only the days after the twelfth would give a wrong answer that looks right.
func whyNotTime(text []byte) error {
	if len(text) < len("1/1/25") || text[0]-'0' > 9 || text[1]-'0' <= 9 && text[2]-'0' <= 9 {
		return ErrNotTime
	}
	parts := numericDate.FindStringSubmatch(string(text))
	if parts == nil {
		return ErrNotTime
	}
	first, _ := strconv.Atoi(parts[1])
	second, _ := strconv.Atoi(parts[3])
	mark, year, beforeClock, seconds, fraction, meridiem, offset := parts[2], parts[4], parts[5], parts[6], parts[7], parts[8], parts[9]
	rest := mark + "%Y"
	if len(year) == 2 {
		rest = mark + "%y"
	}
	add := func(written, directive string) {
		if written != "" {
			rest += written[:len(written)-len(strings.TrimLeft(written, " .,"))] + directive
		}
	}
	if beforeClock != "" && meridiem != "" {
		rest += beforeClock + "%I:%M"
	} else if beforeClock != "" {
		rest += beforeClock + "%H:%M"
	}
	add(seconds, ":%S")
	add(fraction, "%f")
	add(meridiem, "%p")
	add(offset, "%z")
	dayFirst, monthFirst := "%d"+mark+"%m"+rest, "%m"+mark+"%d"+rest
	switch {
	case first > 12 || mark == "." && second <= 12:
		return fmt.Errorf("%w, probably time_format = '%s'", ErrAmbiguousDate, dayFirst)
	case second > 12:
		return fmt.Errorf("%w, probably time_format = '%s'", ErrAmbiguousDate, monthFirst)
	}
	return fmt.Errorf("%w: time_format = '%s' if the day is first, or '%s' if the month is", ErrAmbiguousDate, dayFirst, monthFirst)
}
