package value

import (
	"errors"
	"regexp"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestTimestampSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2025-03-10T10:00:05.000Z": {
			"2025-03-10T10:00:05Z", "2025-03-10t10:00:05z", " 2025-03-10 10:00:05 ", "2025/3/10 10:00:05", "20250310T100005Z",
			"2025-03-10T15:30:05+05:30", "2025-03-10T15:30:05+0530", "2025-03-10 05:00:05-05", "2025-03-10 10:00:05 UTC",
			"2025-03-10 11:00:05 GMT+1", "2025-03-10 10:00:05 +0000 UTC", "2025-03-10T11:00:05+01:00[Europe/Berlin]",
			"1741600805", "1741600805000", "1741600805000000", "1741600805000000000", "1.741600805e9",
			"2025.03.10 10:00:05", "2025-03-10 10:00:05 am", "2025-03-10 3:30:05\u202fPM +05:30", "10 Mar 2025 10:00:05", "10-MAR-2025 10:00:05",
			"Mon, 10 Mar 2025 10:00:05 GMT", "Mon, 10 Mar 2025 06:00:05 EDT", "Mon, 10 Mar 2025 11:00:05 +0100 (CET)", "[10/Mar/2025:03:00:05 -0700]",
			"Monday, March 10th, 2025 at 10:00:05 a.m.", "Mar 10, 2025, 10:00:05 AM", "Mon Mar 10 10:00:05 2025", "Mon Mar 10 10:00:05 UTC 2025",
			"Mon Mar 10 11:00:05 +0100 2025", "Mon Mar 10 2025 11:00:05 GMT+0100 (Central European Standard Time)", "2025-Mar-10 10:00:05",
		},
		"2025-03-10T10:00:05.120Z": {"2025-03-10T10:00:05.12Z", "2025-03-10 10:00:05,120", "2025-03-10T10:00:05.120999999Z", "1741600805.12"},
		"2025-03-10T00:00:00.000Z": {"2025-03-10", "2025-03-10T00:00", "2025-03-10 0:00", "2025-03-09T24:00:00Z", "2025-03-10 12:00 AM", "10 March 2025", "Mar. 10, 2025"},
		"2017-01-01T00:00:00.000Z": {"2016-12-31T23:59:60Z"},
		"2024-02-29T00:00:00.000Z": {"2024-02-29"},
		"1970-01-01T00:00:01.500Z": {"1500"},
		"1969-12-31T23:59:59.999Z": {"-1", "-0.5"},
	} {
		for _, text := range spellings {
			if got, err := (TimeReader{}).Parse([]byte(text)); err != nil || FormatTime(got) != want {
				t.Errorf("%q: got %s, %v; want %s", text, FormatTime(got), err, want)
			}
		}
	}
}

func TestBadTimestamps(t *testing.T) {
	for want, spellings := range map[error][]string{
		ErrNotTime:       {"", "today", "2025-02-29", "2025-13-01", "2025-00-10", "2025-03-10T25:00", "2025-03-10T24:00:01", "2025-03-10 13:00 PM", "2025-03-10 10:00 EST", "2025-03-10T10:00:05.", "31 Feb 2025", "10 Mar 25", "10 Marc 2025", "Mar 10 10:00:05", "Mon Mar 10 10:00:05 CST 2025", "10.0.0.1"},
		ErrAmbiguousDate: {"10/03/2025", "1.3.2025 10:00", "10-03-2025"},
		ErrTimeRange:     {"1e30", "0000-01-01T00:00:00+01:00", "9999-12-31T23:59:59-01:00"},
	} {
		for _, text := range spellings {
			if _, err := (TimeReader{}).Parse([]byte(text)); !errors.Is(err, want) {
				t.Errorf("%q: got %v, want %v", text, err, want)
			}
		}
	}
}

func TestTimeZones(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"Europe/Berlin", "2025-07-01 12:00", "2025-07-01T10:00:00.000Z"},
		{"Europe/Berlin", "2025-07-01 12:00Z", "2025-07-01T12:00:00.000Z"},
		{"Europe/Berlin", "2025-03-30 01:59", "2025-03-30T00:59:00.000Z"},
		{"Europe/Berlin", "2025-03-30 03:00", "2025-03-30T01:00:00.000Z"},
		{"America/New_York", "2025-11-02 00:59", "2025-11-02T04:59:00.000Z"},
		// Skipped and repeated times take their later reading on both sides of Greenwich.
		{"Europe/Berlin", "2025-03-30 02:30", "2025-03-30T01:30:00.000Z"},
		{"Europe/Berlin", "2025-10-26 02:30", "2025-10-26T01:30:00.000Z"},
		{"America/New_York", "2025-03-09 02:30", "2025-03-09T07:30:00.000Z"},
		{"America/New_York", "2025-11-02 01:30", "2025-11-02T06:30:00.000Z"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := (TimeReader{Zone: zone}).Parse([]byte(c.text)); err != nil || FormatTime(got) != c.want {
			t.Errorf("%s in %s: got %s, %v; want %s", c.text, c.zone, FormatTime(got), err, c.want)
		}
	}
}

func TestTimeUnits(t *testing.T) {
	for _, c := range []struct {
		unit    TimeUnit
		n, want int64
	}{
		{Seconds, 5, 5000}, {Millis, 1741600805, 1741600805}, {Micros, -1, -1}, {Nanos, 2999999, 2},
		{BySize, 1e8 - 1, 1e8 - 1}, {BySize, 1e8, 1e11}, {BySize, 1e11, 1e11}, {BySize, 1e14, 1e11}, {BySize, 1e17, 1e11},
	} {
		if got, ok := (TimeReader{Unit: c.unit}).FromInt(c.n); !ok || got != c.want {
			t.Errorf("%d in unit %d: got %d, %t; want %d", c.n, c.unit, got, ok, c.want)
		}
	}
}

// strictTime leaves out what time.Parse accepts beyond RFC 3339, such as an offset of 24 hours.
var strictTime = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)

func FuzzTime(f *testing.F) {
	f.Add("2025-03-10T10:00:05.123456+05:30", int64(1741600805))
	f.Add("0000-01-01T00:00:00Z", int64(-1<<63))
	f.Add("2025/3/1 9:05 UTC", int64(MaxTime))
	f.Add("Mon, 10 Mar 2025 06:00:05 pm EDT (x)", int64(0))
	f.Add("3/14/25, 1:05 PM +0100", int64(0))
	f.Fuzz(func(t *testing.T, text string, n int64) {
		got, err := TimeReader{}.Parse([]byte(text))
		if want, wrong := time.Parse(time.RFC3339Nano, text); wrong == nil && strictTime.MatchString(text) {
			if inRange := want.UnixMilli() >= MinTime && want.UnixMilli() <= MaxTime; inRange != (err == nil) || inRange && got != want.UnixMilli() {
				t.Fatalf("%q: got %d, %v; want %d", text, got, err, want.UnixMilli())
			}
		}
		for _, millis := range []int64{got, n % MaxTime} {
			written := FormatTime(millis)
			if want := time.UnixMilli(millis).UTC().Format("2006-01-02T15:04:05.000Z"); written != want {
				t.Fatalf("%d is written %s, want %s", millis, written, want)
			}
			if again, err := (TimeReader{}).Parse([]byte(written)); millis >= MinTime && (err != nil || again != millis) {
				t.Fatalf("%s reads as %d, %v; want %d", written, again, err, millis)
			}
		}
		for unit := BySize; unit <= Nanos; unit++ {
			fast, ok := TimeReader{Unit: unit}.FromInt(n)
			if slow, err := (TimeReader{Unit: unit}).Parse(strconv.AppendInt(nil, n, 10)); ok != (err == nil) || ok && fast != slow {
				t.Fatalf("%d in unit %d: FromInt gives %d, %t, and Parse %d, %v", n, unit, fast, ok, slow, err)
			}
		}
	})
}
