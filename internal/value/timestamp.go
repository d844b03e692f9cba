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
	ErrAmbiguousDate = errors.New("its day and month could be either way round, so the stream needs a time_format")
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
	// Format, unless it is nil, is tried before the usual spellings.
	Format *TimeFormat
}

// FromInt converts a whole number to milliseconds, reporting false if it is out of range or
// is for Parse to read by the format.
func (r TimeReader) FromInt(n int64) (int64, bool) {
	if r.Format != nil && r.Format.numeric {
		return 0, false
	}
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

// Parse reads a number or a written time, dropping anything finer than a millisecond.
func (r TimeReader) Parse(text []byte) (millis int64, err error) {
	text = bytes.TrimSpace(text)
	if r.Format != nil {
		millis, err = r.byFormat(text)
	} else {
		millis, err = r.byCustom(text)
	}
	if err != nil && errors.Is(err, ErrOutOfRange) || millis < MinTime || millis > MaxTime {
		return 0, ErrTimeRange
	}
	return millis, err
}

func (r TimeReader) byCustom(text []byte) (int64, error) {
	if d, ok := parseDecimal(text); ok {
		return r.fromDecimal(d)
	}
	return r.fromText(text)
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
