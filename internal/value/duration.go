package value

import (
	"fmt"
	"slices"
	"strings"
)

// MaxDuration is the longest window, slide or duration, in milliseconds: 100 years.
const MaxDuration = 36525 * 24 * 3600 * 1000

var durationUnits = []struct {
	name   string
	millis int64
	short  []string
}{
	{"week", 7 * 24 * 3600 * 1000, []string{"w"}},
	{"day", 24 * 3600 * 1000, []string{"d"}},
	{"hour", 3600 * 1000, []string{"h", "hr", "hrs"}},
	{"minute", 60 * 1000, []string{"m", "min", "mins"}},
	{"second", 1000, []string{"s", "sec", "secs"}},
	{"millisecond", 1, []string{"ms", "millis"}},
}

// UnitMillis returns the length of a unit such as SECONDS or "s".
func UnitMillis(unit string) (int64, bool) {
	unit = strings.ToLower(unit)
	for _, u := range durationUnits {
		if unit == u.name || unit == u.name+"s" || slices.Contains(u.short, unit) {
			return u.millis, true
		}
	}
	return 0, false
}

// ParseDuration reads '2 seconds', '2s', '1.5h' or '1m 30s' as milliseconds.
func ParseDuration(text string) (int64, error) {
	rest := strings.TrimSpace(text)
	if rest == "0" {
		return 0, nil
	}
	var total int64
	for first := true; first || rest != ""; first = false {
		afterNumber := strings.TrimLeft(rest, "0123456789.")
		number, ok := parseDecimal([]byte(rest[:len(rest)-len(afterNumber)]))
		rest = strings.TrimSpace(afterNumber)
		end := strings.IndexAny(rest+" ", "0123456789. ")
		unit, known := UnitMillis(rest[:end])
		if !ok || !known {
			return 0, fmt.Errorf("%q is not a duration; write it like '2 seconds' or '500ms'", text)
		}
		rest = strings.TrimSpace(rest[end:])
		// Split at six decimal places, so that 1.5 hours is exact and 100 years does not overflow.
		whole, _, err := number.floor(0)
		millionths, exact, _ := number.floor(6)
		if err != nil || whole > MaxDuration/unit {
			return 0, fmt.Errorf("%q is longer than the limit of 100 years", text)
		}
		part := (millionths - whole*1e6) * unit
		if !exact || part%1e6 != 0 {
			return 0, fmt.Errorf("%q is not a whole number of milliseconds", text)
		}
		if total += whole*unit + part/1e6; total > MaxDuration {
			return 0, fmt.Errorf("%q is longer than the limit of 100 years", text)
		}
	}
	return total, nil
}

// FormatDuration writes milliseconds in the greatest unit, up to days, that divides them.
func FormatDuration(millis int64) string {
	for _, u := range durationUnits[1:] {
		switch {
		case millis == u.millis:
			return "1 " + u.name
		case millis != 0 && millis%u.millis == 0:
			return fmt.Sprintf("%d %ss", millis/u.millis, u.name)
		}
	}
	return "0 seconds"
}
