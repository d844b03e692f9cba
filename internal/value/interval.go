package value

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Lengths of time, in milliseconds.
const (
	Second = 1000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
)

// MaxInterval is the longest INTERVAL: the whole range of TIMESTAMP.
const MaxInterval = MaxTime - MinTime

// Why text is not an INTERVAL.
var (
	ErrNotInterval = errors.New("it is not a length of time such as '90 minutes' or '1 day 02:30:00'")
	ErrMonths      = errors.New("months and years have no fixed length")
)

var calendarUnits = []struct {
	months int64
	names  []string
}{
	{1, []string{"month", "months", "mon", "mons"}},
	{3, []string{"quarter", "quarters"}},
	{12, []string{"year", "years", "y", "yr", "yrs"}},
}

// UnitMonths returns the length of a unit such as YEARS.
func UnitMonths(unit string) (int64, bool) {
	for _, u := range calendarUnits {
		if slices.Contains(u.names, strings.ToLower(unit)) {
			return u.months, true
		}
	}
	return 0, false
}

// ParseInterval reads '90 minutes', '1 year -2 days', '1 day 02:30:00.5', '2h ago' or 'P1DT2H'.
// A number alone is seconds.
func ParseInterval(text string) (months, millis int64, err error) {
	rest, ago := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")
	rest, iso := strings.CutPrefix(rest, "p")
	inDate := iso
	for first := true; first || rest != ""; first = false {
		if iso && strings.HasPrefix(rest, "t") {
			rest, inDate = rest[1:], false
		}
		after := strings.TrimLeft(rest, "+-0123456789.:")
		number := rest[:len(rest)-len(after)]
		after = strings.TrimSpace(after)
		end := strings.IndexAny(after+" ", "+-0123456789., ")
		if iso {
			end = min(end, 1)
		}
		unit := after[:end]
		if rest = strings.TrimLeft(after[end:], ", "); inDate && unit == "m" {
			unit = "month"
		}
		var n int64
		if size, calendar := UnitMonths(unit); calendar {
			if n, err = countOf(number, size*Second); err == nil && n%Second != 0 {
				err = ErrMonths
			}
			months += n / Second
		} else if size, known := UnitMillis(unit); known {
			n, err = countOf(number, size)
			millis += n
		} else if unit == "" && rest == "" {
			n, err = clockOf(number)
			millis += n
		} else {
			err = ErrNotInterval
		}
		if err == nil && (max(millis, -millis) > MaxInterval || max(months, -months) > 12*10000) {
			err = ErrOutOfRange
		}
		if err != nil {
			return 0, 0, err
		}
	}
	if ago {
		return -months, -millis, nil
	}
	return months, millis, nil
}

// countOf multiplies a written number by a unit, and rounds.
func countOf(number string, unit int64) (int64, error) {
	f, err := ParseDouble([]byte(number))
	switch f *= float64(unit); {
	case err != nil:
		return 0, ErrNotInterval
	case math.Abs(f) > MaxInterval:
		return 0, ErrOutOfRange
	}
	return int64(math.Round(f)), nil
}

// clockOf reads seconds, hh:mm or hh:mm:ss.
func clockOf(text string) (millis int64, err error) {
	if !strings.Contains(text, ":") {
		return countOf(text, Second)
	}
	text, negative := strings.CutPrefix(text, "-")
	unit := int64(Hour)
	for part := range strings.SplitSeq(text, ":") {
		n, err := countOf(part, unit)
		if err != nil || n < 0 || unit < Second || unit < Hour && n >= 60*unit {
			return 0, ErrNotInterval
		}
		millis, unit = millis+n, unit/60
	}
	if negative {
		millis = -millis
	}
	return millis, nil
}

// AppendInterval writes milliseconds as PostgreSQL writes the difference of two times: 1 day 02:30:00.5.
func AppendInterval(dst []byte, millis int64) []byte {
	days, rest := millis/Day, millis%Day
	if days != 0 {
		if dst = append(strconv.AppendInt(dst, days, 10), " day"...); days != 1 {
			dst = append(dst, 's')
		}
		if rest == 0 {
			return dst
		}
		dst = append(dst, ' ')
	}
	if rest < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	for i, n := range [...]int64{rest / Hour, rest / Minute % 60, rest / Second % 60} {
		if i > 0 {
			dst = append(dst, ':')
		}
		dst = append(dst, '0'+byte(n/10), '0'+byte(n%10))
	}
	if rest %= Second; rest != 0 {
		dst = append(dst, '.')
	}
	for ; rest != 0; rest = rest % 100 * 10 {
		dst = append(dst, '0'+byte(rest/100))
	}
	return dst
}

// FromLocal returns the instant at which a zone's clocks show what those of UTC show at wall.
func FromLocal(wall int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return wall
	}
	seconds := FloorDiv(wall, Second)
	return wall + (fromWallClock(seconds, zone)-seconds)*Second
}
