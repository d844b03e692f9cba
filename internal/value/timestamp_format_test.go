package value

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/itchyny/timefmt-go"
)

func TestTimeFormats(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ format, text, want string }{
		{"%d/%m/%Y %H:%M", "10/03/2025 11:00", "2025-03-10T10:00:00.000Z"},
		{"%-m/%-d/%y %I:%M:%S.%f %p", "3/1/25  1:00:05.25 pm", "2025-03-01T12:00:05.250Z"},
		{"%d.%m.%Y %T %z", "10.03.2025 10:00:05 -0100", "2025-03-10T11:00:05.000Z"},
		{"%d.%m.%Y %R", "26.10.2025 02:30", "2025-10-26T01:30:00.000Z"}, // the later of the two
		{"%F %R %Z", "2025-07-01 12:00 CEST", "2025-07-01T10:00:00.000Z"},
		{"%F %R %Z", "2025-07-01 12:00 PDT", "the name of its zone"},
		{"%Y%m%d", "20250310", "2025-03-09T23:00:00.000Z"},
		{"%Y%m%d", "20251310", "not a time in the time_format"},
		{"%d/%m/%Y", "31/02/2025", "not a time in the time_format"},
		{"%d/%m/%Y %T", "31/04/2025 10:59:59", "not a time in the time_format"},
		{"%d/%m/%Y", "2025-03-10T10:00:05Z", "2025-03-10T10:00:05.000Z"},
		{"%d/%m/%Y", "1741600805", "2025-03-10T10:00:05.000Z"},
		{"%Y-%d-%m", "2025-03-13", "not a time in the time_format"},
		{"dd/MM/yyyy", "", "not a strftime format"},
		{"%d/%M/%Y", "", "mixes up"},
		{"%d/%m %H", "", "no year"},
		{"%F %I:%M", "", "no %p"},
		{"%F %Q", "", "has %Q"},
	} {
		var millis int64
		format, err := NewTimeFormat(c.format)
		if err == nil {
			millis, err = TimeReader{Zone: berlin, Format: format}.Parse([]byte(c.text))
		}
		got := FormatTime(millis)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q as %q: got %s, want %s", c.text, c.format, got, c.want)
		}
	}
}

func TestNumberInAFormatIsNotAnEpoch(t *testing.T) {
	format, _ := NewTimeFormat("%Y%m%d")
	if millis, ok := (TimeReader{Format: format}).FromInt(20250310); ok {
		t.Errorf("got %s", FormatTime(millis))
	}
}

// The format that a message suggests reads the value that it is about.
func TestSuggestedFormatsWork(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, written := range []string{"%d/%m/%Y %H:%M:%S", "%m/%d/%y, %I:%M:%S %p", "%d.%m.%Y %H:%M:%S,%f", "%m-%d-%YT%H:%M:%S%z"} {
		format, err := NewTimeFormat(written)
		if err != nil {
			t.Fatal(err)
		}
		for range 500 {
			at := time.Unix(random.Int64N(2e9), 0).UTC()
			text := []byte(timefmt.Format(at, written))
			if _, err := (TimeReader{}).Parse(text); !strings.Contains(fmt.Sprint(err), "'"+written+"'") {
				t.Fatalf("%s: got %v, want %s suggested", text, err, written)
			}
			if got, err := (TimeReader{Format: format}).Parse(text); err != nil || got != at.UnixMilli() {
				t.Fatalf("%s: got %s, %v", text, FormatTime(got), err)
			}
		}
	}
}

func FuzzTimeFormat(f *testing.F) {
	f.Add("%d/%m/%Y %T.%f %z", "01/03/2025 10:00:05.5 +01:00")
	f.Add("%s %Z", "67767976233532799 UTC")
	f.Fuzz(func(t *testing.T, written, text string) {
		if format, err := NewTimeFormat(written); err == nil {
			if got, err := (TimeReader{Format: format}).Parse([]byte(text)); err == nil && (got < MinTime || got > MaxTime) {
				t.Fatalf("%q as %q is %d", text, written, got)
			}
		}
	})
}
