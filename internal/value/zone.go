package value

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	zoneWord  = regexp.MustCompile(`[a-z]+`)
	fixedZone = regexp.MustCompile(`^([+-])(0\d|1[0-4]):([0-5]\d)$`)
)

// FindZone returns the time zone with a name such as Europe/Berlin, or europe/berlin. It is never the host's own.
func FindZone(name string) (*time.Location, error) {
	lower := strings.ToLower(strings.TrimSpace(name))
	titled := zoneWord.ReplaceAllStringFunc(lower, func(word string) string {
		if word == "us" || word == "utc" || word == "gmt" {
			return strings.ToUpper(word)
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
	if lower != "" && lower != "local" && !strings.HasSuffix(lower, "localtime") {
		for _, spelling := range []string{name, titled, strings.ToUpper(lower)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf("%.60q is not a time zone such as 'UTC' or 'Europe/Berlin'", name)
}

// FindZoneOrOffset also takes an offset east of Greenwich, such as +05:30.
func FindZoneOrOffset(name string) (*time.Location, error) {
	if parts := fixedZone.FindStringSubmatch(name); parts != nil {
		east, _ := time.ParseDuration(parts[1] + parts[2] + "h" + parts[3] + "m")
		return time.FixedZone(name, int(east.Seconds())), nil
	}
	return FindZone(name)
}
