package value

import (
	"bytes"
	"time"
)

// timeText is a cursor over a written time. A failed step sets bad, which is checked once.
type timeText struct {
	rest []byte
	bad  bool
}

func (t *timeText) skip(choices string) bool {
	for i := 0; len(t.rest) > 0 && i < len(choices); i++ {
		if t.rest[0] == choices[i] {
			t.rest = t.rest[1:]
			return true
		}
	}
	return false
}

func (t *timeText) atDigit() bool { return len(t.rest) > 0 && t.rest[0]-'0' <= 9 }

func (t *timeText) number(minDigits, maxDigits, greatest int) int {
	n, digits := 0, 0
	for ; digits < maxDigits && t.atDigit(); digits++ {
		n = n*10 + int(t.rest[0]-'0')
		t.rest = t.rest[1:]
	}
	t.bad = t.bad || digits < minDigits || n > greatest
	return n
}

// skipWord ignores case. The word is in lower case.
func (t *timeText) skipWord(word string) bool {
	if len(t.rest) < len(word) || t.rest[0]|0x20 != word[0] || !bytes.EqualFold(t.rest[:len(word)], []byte(word)) {
		return false
	}
	t.rest = t.rest[len(word):]
	return true
}

// spaces also skips the no-break ones, which browsers and Java put before AM and PM.
func (t *timeText) spaces() { t.rest = bytes.TrimLeft(t.rest, " \u00a0\u202f") }

// civilTime is a time as it was written.
type civilTime struct {
	year, month, day            int
	hour, minute, second, milli int
	offset                      int // in seconds
	hasOffset                   bool
}

func (c *civilTime) valid() bool { return c.month > 0 && c.day > 0 && c.day <= daysIn(c.year, c.month) }

func (r TimeReader) fromText(text []byte) (int64, error) {
	c, ok := yearFirst(text)
	if !ok {
		if c, ok = withMonthName(text); !ok {
			return 0, whyNotTime(text)
		}
	}
	seconds := time.Date(c.year, time.Month(c.month), c.day, c.hour, c.minute, c.second, 0, time.UTC).Unix() - int64(c.offset)
	if !c.hasOffset && r.Zone != nil && r.Zone != time.UTC {
		seconds = fromWallClock(seconds, r.Zone)
	}
	return seconds*1000 + int64(c.milli), nil
}

// yearFirst reads ISO 8601 and its near relations.
func yearFirst(text []byte) (c civilTime, ok bool) {
	t := timeText{rest: text}
	c.year = t.number(4, 4, 9999)
	width := 2 // the compact form, 20250310T100005
	if t.skip("-/.") {
		width = 1
	}
	c.month = t.number(width, 2, 12)
	t.bad = t.bad || t.skip("-/.") != (width == 1)
	c.day = t.number(width, 2, 31)
	if len(t.rest) > 1 && t.rest[1]-'0' <= 9 && t.skip("Tt ") {
		c.hour, c.minute, c.second, c.milli = t.clock(width)
	}
	c.offset, c.hasOffset = t.offset()
	return c, !t.bad && len(t.rest) == 0 && c.valid()
}

func (t *timeText) clock(width int) (hour, minute, second, milli int) {
	hour = t.number(width, 2, 24)
	if t.skip(":") || t.atDigit() {
		minute = t.number(2, 2, 59)
		if t.skip(":") || t.atDigit() {
			second = t.number(2, 2, 60)
			if t.skip(".,") {
				t.bad = t.bad || !t.atDigit()
				for scale := 100; t.atDigit(); scale /= 10 {
					milli += t.number(1, 1, 9) * scale
				}
			}
		}
	}
	if len(t.rest) > 1 {
		hour = t.meridiem(hour)
	}
	t.bad = t.bad || hour == 24 && minute+second+milli > 0
	return hour, minute, second, milli
}

// meridiem applies an AM or PM, if one follows.
func (t *timeText) meridiem(hour int) int {
	after := *t
	after.spaces()
	morning := after.skipWord("am") || after.skipWord("a.m.")
	if !morning && !after.skipWord("pm") && !after.skipWord("p.m.") {
		return hour
	}
	t.rest, t.bad = after.rest, t.bad || hour < 1 || hour > 12
	if morning {
		return hour % 12
	}
	return hour%12 + 12
}

// offset reads Z, UTC, GMT or ±hh[:mm], and then a [Region/City] as Java appends it.
func (t *timeText) offset() (seconds int, explicit bool) {
	t.skip(" ")
	explicit = t.skip("Zz") || t.skipUTC()
	if negative := len(t.rest) > 0 && t.rest[0] == '-'; t.skip("+-") {
		explicit = true
		seconds = t.number(1, 2, 23) * 3600
		if t.skip(":") || t.atDigit() {
			seconds += t.number(2, 2, 59) * 60
		}
		if negative {
			seconds = -seconds
		}
		if t.skip(" ") && !t.skipUTC() {
			t.bad = true
		}
	}
	if explicit && len(t.rest) > 2 && t.rest[0] == '[' && t.rest[len(t.rest)-1] == ']' {
		t.rest = nil
	}
	return seconds, explicit
}

func (t *timeText) skipUTC() bool { return t.skipWord("utc") || t.skipWord("gmt") }
