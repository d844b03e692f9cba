package window

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"
)

func zoned(t *testing.T, name string, size, slide int64) Spec {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return Spec{Size: size, Slide: slide, Zone: zone}
}

func instantOf(t *testing.T, text string) int64 {
	t.Helper()
	at, err := time.Parse("2006-01-02T15:04Z07:00", text)
	if err != nil {
		t.Fatal(err)
	}
	return at.UnixMilli()
}

func TestWindowsAcrossChangesOfTheClocks(t *testing.T) {
	for _, c := range []struct {
		zone, from string
		size       int64
		minutes    []int64 // of each window in turn
	}{
		{"Europe/Berlin", "2025-10-26T01:00+02:00", hour, []int64{60, 60, 60, 60}},
		{"Europe/Berlin", "2025-10-26T02:30+02:00", hour / 4, []int64{15, 15, 15, 15}},
		{"Europe/Berlin", "2025-10-26T00:00+02:00", 6 * hour, []int64{420, 360}},
		{"Europe/Berlin", "2025-03-30T00:00+01:00", 2 * hour, []int64{120, 60, 120}},
		{"Europe/Berlin", "2040-12-30T00:00+01:00", day, []int64{1440, 1440, 1440}},
		{"Asia/Kolkata", "2025-01-01T09:00+05:30", hour, []int64{60, 60}},
		{"Australia/Lord_Howe", "2025-10-05T00:00+10:30", hour, []int64{60, 90, 60}},
		{"Australia/Lord_Howe", "2025-04-06T01:00+11:00", hour, []int64{60, 30, 60}},
		{"Australia/Lord_Howe", "2025-04-06T00:00+11:00", day, []int64{1470, 1440}},
		{"America/Sao_Paulo", "2018-11-03T00:00-03:00", day, []int64{1440, 1380, 1440}}, // no midnight
		{"America/Havana", "2024-11-02T00:00-04:00", day, []int64{1440, 1500, 1440}},    // two
		{"Pacific/Apia", "2011-12-29T00:00-10:00", day, []int64{1440, 1440}},            // no 30 December
		{"Pacific/Kwajalein", "1969-09-30T00:00+11:00", day, []int64{2820, 1440}},       // 23 hours again
	} {
		spec, start := zoned(t, c.zone, c.size, c.size), instantOf(t, c.from)
		var got []int64
		for k := spec.Started(start); len(got) < len(c.minutes); k++ {
			if !spec.skipped(k) {
				got, start = append(got, (spec.End(k)-start)/60000), spec.End(k)
			}
		}
		if first := instantOf(t, c.from); spec.Start(spec.Started(first)) != first || !slices.Equal(got, c.minutes) {
			t.Errorf("%s from %s: got windows of %v minutes, want %v", c.zone, c.from, got, c.minutes)
		}
	}
}

func TestRecordsArePlacedBetweenTheirWindowsBounds(t *testing.T) {
	changes := [][2]string{
		{"Europe/Berlin", "2025-10-26T01:00Z"}, {"America/New_York", "2025-03-09T07:00Z"}, {"Australia/Lord_Howe", "2025-10-04T15:30Z"},
		{"Pacific/Apia", "2011-12-30T10:00Z"}, {"America/Juneau", "1867-10-19T00:31Z"}, {"Antarctica/Troll", "2025-03-30T01:00Z"},
	}
	r := rand.New(rand.NewPCG(1, 0))
	for range 600 {
		change, unit := changes[r.IntN(len(changes))], []int64{1000, 7 * 60000, hour, day}[r.IntN(4)]
		spec := zoned(t, change[0], unit*(1+r.Int64N(5)), unit*(1+r.Int64N(3)))
		if spec.Offset = r.Int64N(2) * (r.Int64N(2*day) - day); r.IntN(5) == 0 {
			spec.Months, spec.Size, spec.Slide, spec.OffsetMonths = true, 1+r.Int64N(14), 1+r.Int64N(12), r.Int64N(3)
		}
		placer, placed := NewPlacer(spec), make([]Range, 1)
		for range 30 {
			reach := []int64{2, 2 * hour, 2 * day, 900 * day}[r.IntN(4)]
			at := instantOf(t, change[1]) + r.Int64N(2*reach) - reach
			placer.Place(placed, []int64{at}, []int32{0})
			first, last := placed[0].First, placed[0].Last
			if placed[0] != spec.Holding(at) || spec.Start(last) > at || spec.Start(last+1) <= at || spec.End(first) <= at || spec.End(first-1) > at || placer.Closed(at) != first-1 {
				t.Fatalf("%+v: time %d is placed in %v", spec, at, placed[0])
			}
		}
	}
}
