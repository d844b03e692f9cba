package value

import "testing"

func TestFindZone(t *testing.T) {
	for name, want := range map[string]string{
		"america/new_york": "America/New_York", "US/PACIFIC": "US/Pacific", "utc": "UTC", "cet": "CET", "+05:30": "+05:30",
		"": "", "Local": "", "localtime": "", "Mars/Olympus": "", "+25:00": "",
	} {
		zone, err := FindZoneOrOffset(name)
		if (err != nil) != (want == "") || err == nil && zone.String() != want {
			t.Errorf("%q: got %v, %v; want %q", name, zone, err, want)
		}
	}
}
