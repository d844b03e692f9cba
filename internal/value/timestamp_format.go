package value

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unsafe"

	"github.com/itchyny/timefmt-go"
)

// MaxTimeFormatBytes limits a format.
const MaxTimeFormatBytes = 200

// TimeFormat is a checked strftime format.
type TimeFormat struct {
	written, pattern string
	// dayProbe reads the day as the minute, to catch the 31 February that timefmt makes 3 March.
	dayProbe string
	// zoned means that the text gives its own instant, and named that it does so by a zone's name.
	zoned, named bool
	// numeric means that its times look like numbers, and swapped that they look like ISO 8601
	// with the day before the month. Neither may then be read the usual way.
	numeric, swapped bool
	mismatch         error
}

var (
	// A space stands for any number of them, which also covers the padding of %e, %k and %l.
	shorthands = strings.NewReplacer(
		"%%", "%%", "%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%x", "%m/%d/%y", "%T", "%H:%M:%S", "%X", "%H:%M:%S", "%R", "%H:%M", "%r", "%I:%M:%S %p",
		"%c", "%a %b %d %H:%M:%S %Y", "%e", "%d", "%k", "%H", "%l", "%I", "%L", "%f", "%:z", "%z", "%h", "%b", "%P", "%p",
		"%-d", "%d", "%-m", "%m", "%-H", "%H", "%-I", "%I", "%-M", "%M", "%-S", "%S", "%-j", "%j",
	)
	dayAsMinute   = strings.NewReplacer("%%", "%%", "%d", "%M", "%M", "%C", "%S", "%C")
	directive     = regexp.MustCompile(`(?s)%.?`)
	spaceRun      = regexp.MustCompile(` +`)
	numericFormat = regexp.MustCompile(`^(%[YymdjHIMSfs]|[0-9])*(\.(%[YymdjHIMSf])*)?$`)
	swappedFormat = regexp.MustCompile(`^%Y.?%d`)
)

// NewTimeFormat checks a format such as %d/%m/%Y %H:%M.
func NewTimeFormat(format string) (*TimeFormat, error) {
	if len(format) > MaxTimeFormatBytes {
		return nil, fmt.Errorf("it is longer than the limit of %d bytes", MaxTimeFormatBytes)
	}
	pattern := spaceRun.ReplaceAllString(shorthands.Replace(strings.TrimSpace(format)), "%t")
	used := ""
	for _, d := range directive.FindAllString(pattern, -1) {
		if len(d) != 2 || !strings.Contains("YymbBdjaAHIpMSfszZGVUWuwtn%", d[1:]) {
			return nil, fmt.Errorf("%q has %s, which is not one of %%Y %%y %%m %%b %%B %%d %%j %%a %%A %%H %%I %%p %%M %%S %%f %%s %%z %%Z", format, d)
		}
		used += d[1:]
	}
	switch {
	case used == "":
		return nil, fmt.Errorf("%q is not a strftime format, such as '%%d/%%m/%%Y %%H:%%M:%%S'", format)
	case !strings.ContainsAny(used, "YyGs"):
		return nil, fmt.Errorf("%q has no year: %%Y is four digits, and %%y two", format)
	case strings.Count(used, "m") > 1 || strings.Count(used, "M") > 1 || strings.Contains(used, "d") && !strings.ContainsAny(used, "mbB"):
		return nil, fmt.Errorf("%q mixes up %%m, the month, and %%M, the minute", format)
	case strings.Contains(used, "I") && !strings.Contains(used, "p"):
		return nil, fmt.Errorf("%q has %%I, the hour from 1 to 12, with no %%p for AM or PM; %%H is the hour from 0 to 23", format)
	}
	f := &TimeFormat{
		written: format, pattern: pattern, zoned: strings.ContainsAny(used, "szZ"),
		named:   strings.Contains(used, "Z") && !strings.ContainsAny(used, "sz"),
		numeric: numericFormat.MatchString(pattern), swapped: swappedFormat.MatchString(pattern),
		mismatch: fmt.Errorf("it is not a time in the time_format '%s'", format),
	}
	if strings.Contains(used, "d") {
		f.dayProbe = dayAsMinute.Replace(pattern)
	}
	return f, nil
}

// String is the format as it was given.
func (f *TimeFormat) String() string { return f.written }

// Matches reports whether the format itself reads the text.
func (f *TimeFormat) Matches(text []byte) bool {
	_, err := f.parse(text, nil)
	return err == nil
}

var errZoneName = errors.New("the name of its zone is not UTC, GMT or one that the stream's time_zone uses")

// byFormat still takes the usual spellings, which other columns, and weir's own rows, may have.
func (r TimeReader) byFormat(text []byte) (int64, error) {
	f := r.Format
	millis, err := f.parse(text, r.Zone)
	if err == nil {
		return millis, nil
	}
	if _, isNumber := parseDecimal(text); isNumber && !f.numeric || !isNumber && (!f.swapped || len(text) > 0 && text[len(text)-1] == 'Z') {
		if millis, other := r.byCustom(text); other == nil {
			return millis, nil
		}
	}
	return 0, err
}

func (f *TimeFormat) parse(text []byte, zone *time.Location) (int64, error) {
	source, in := unsafe.String(unsafe.SliceData(text), len(text)), time.UTC
	if f.named && zone != nil {
		in = zone
	}
	t, err := timefmt.ParseInLocation(source, f.pattern, in)
	if err != nil {
		return 0, f.mismatch
	}
	if t.Day() <= 3 && f.dayProbe != "" {
		if probe, err := timefmt.ParseInLocation(source, f.dayProbe, in); err == nil && probe.Minute() > 28 {
			return 0, f.mismatch
		}
	}
	if name, _ := t.Zone(); f.named && t.Location() != in && name != "UTC" && name != "GMT" {
		return 0, errZoneName // Go would take it as UTC
	}
	seconds := t.Unix()
	if seconds < MinTime/1000 || seconds > MaxTime/1000 {
		return 0, ErrTimeRange
	}
	if !f.zoned && zone != nil && zone != time.UTC {
		seconds = fromWallClock(seconds, zone)
	}
	return seconds*1000 + int64(t.Nanosecond()/1e6), nil
}
