package value

import (
	"bytes"
	"errors"
	"time"
)

// The range of a TIMESTAMP: the years 0000 to 9999.
const (
	MinTime = -62167219200000
	MaxTime = 253402300799999
)

// Why text is not a timestamp.
var (
	ErrNotTime       = errors.New("it is not a time such as 2025-03-10T10:00:05Z or a number since 1970")
	ErrAmbiguousDate = errors.New("its day and month could be either way round; that needs time_format, which is not supported yet, so put the year first")
	ErrTimeRange     = errors.New("it is outside the years 0000 to 9999")
)

// TimeUnit is the unit of a numeric timestamp.
type TimeUnit uint8

// The units. BySize guesses from the number's size.
const (
	BySize TimeUnit = iota
	Seconds
	Millis
	Micros
	Nanos
)

// SmallTime is the size below which a number is taken as milliseconds for want of a better guess.
const SmallTime = 1e8

func unitBySize(n int64) TimeUnit {
	switch size := max(n, -(n + 1)); {
	case size >= 1e17:
		return Nanos
	case size >= 1e14:
		return Micros
	case size >= 1e11 || size < SmallTime:
		return Millis
	}
	return Seconds
}

// TimeReader reads timestamps. The zero value takes numbers by size and text in UTC.
type TimeReader struct {
	Unit TimeUnit
	Zone *time.Location // for text with no offset; nil is UTC
}

// FromInt converts a whole number to milliseconds, reporting false if it is out of range.
func (r TimeReader) FromInt(n int64) (int64, bool) {
	unit := r.Unit
	if unit == BySize {
		unit = unitBySize(n)
	}
	switch unit {
	case Seconds:
		return n * 1000, n >= MinTime/1000 && n <= MaxTime/1000
	case Micros:
		n = FloorDiv(n, 1e3)
	case Nanos:
		n = FloorDiv(n, 1e6)
	}
	return n, n >= MinTime && n <= MaxTime
}

// Parse reads a number or ISO 8601 text, dropping anything finer than a millisecond.
func (r TimeReader) Parse(text []byte) (millis int64, err error) {
	text = bytes.TrimSpace(text)
	if d, ok := parseDecimal(text); ok {
		millis, err = r.fromDecimal(d)
	} else {
		millis, err = r.fromText(text)
	}
	if errors.Is(err, ErrOutOfRange) || millis < MinTime || millis > MaxTime {
		return 0, ErrTimeRange
	}
	return millis, err
}

func (r TimeReader) fromDecimal(d decimal) (int64, error) {
	unit := r.Unit
	if unit == BySize {
		n, _, err := d.floor(0)
		if err != nil {
			return 0, err
		}
		unit = unitBySize(n)
	}
	n, _, err := d.floor(3 * (int(Millis) - int(unit)))
	return n, err
}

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

func (r TimeReader) fromText(text []byte) (int64, error) {
	if digits, rest := cutDigits(text); len(digits) > 0 && len(digits) <= 2 && len(rest) > 0 && (rest[0] == '/' || rest[0] == '.' || rest[0] == '-') {
		return 0, ErrAmbiguousDate
	}
	t := timeText{rest: text}
	year := t.number(4, 4, 9999)
	width := 2 // the compact form, 20250310T100005
	if t.skip("-/") {
		width = 1
	}
	month := t.number(width, 2, 12)
	t.bad = t.bad || t.skip("-/") != (width == 1)
	day := t.number(width, 2, 31)
	var hour, minute, second, milli int
	if len(t.rest) > 1 && t.rest[1]-'0' <= 9 && t.skip("Tt ") {
		hour, minute, second, milli = t.clock(width)
	}
	offset, explicit := t.offset()
	if t.bad || len(t.rest) > 0 || month == 0 || day == 0 || day > daysIn(year, month) {
		return 0, ErrNotTime
	}
	seconds := time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC).Unix() - int64(offset)
	if !explicit && r.Zone != nil && r.Zone != time.UTC {
		seconds = fromWallClock(seconds, r.Zone)
	}
	return seconds*1000 + int64(milli), nil
}

// fromWallClock takes the later reading of a time that a change of the clocks skips or repeats,
// as PostgreSQL does. time.Date chooses differently east and west of Greenwich.
func fromWallClock(wall int64, zone *time.Location) int64 {
	const day = 24 * 3600
	offsetAt := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return int64(offset)
	}
	if after := offsetAt(wall + day); offsetAt(wall-after) == after {
		return wall - after
	}
	return wall - offsetAt(wall-day)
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
	t.bad = t.bad || hour == 24 && minute+second+milli > 0
	return hour, minute, second, milli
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

func (t *timeText) skipUTC() bool {
	if len(t.rest) < 3 || !bytes.EqualFold(t.rest[:3], []byte("UTC")) && !bytes.EqualFold(t.rest[:3], []byte("GMT")) {
		return false
	}
	t.rest = t.rest[3:]
	return true
}

func daysIn(year, month int) int {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[month]
}

// AppendTime writes milliseconds since 1970 as 2025-03-10T10:00:05.000Z.
func AppendTime(dst []byte, millis int64) []byte {
	t := time.UnixMilli(millis).UTC()
	if millis < MinTime || millis > MaxTime { // the bound of a window at the edge of the range
		return t.AppendFormat(dst, "2006-01-02T15:04:05.000Z")
	}
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	milli := t.Nanosecond() / 1e6
	digit := func(n int) byte { return '0' + byte(n%10) }
	return append(dst, digit(year/1000), digit(year/100), digit(year/10), digit(year), '-',
		digit(int(month)/10), digit(int(month)), '-', digit(day/10), digit(day), 'T',
		digit(hour/10), digit(hour), ':', digit(minute/10), digit(minute), ':', digit(second/10), digit(second), '.',
		digit(milli/100), digit(milli/10), digit(milli), 'Z')
}

// FormatTime is AppendTime for messages.
func FormatTime(millis int64) string { return string(AppendTime(nil, millis)) }

// FloorDiv divides by a positive number, rounding down, so that times before 1970 behave like the rest.
func FloorDiv(a, b int64) int64 {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}
