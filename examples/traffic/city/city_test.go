package city

import (
	"bytes"
	"slices"
	"testing"
)

func newCity(t testing.TB, config Config) *City {
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestVehiclesKeepToRoadsAndOnlyClonesJump(t *testing.T) {
	for _, config := range []Config{{1, 2, 1, 1, 3}, {2, 3, 50, 50, 5}, {3, 47, 3000, 200, 10}, {4, 9, 1000, 30, 0}} {
		c, last, plates := newCity(t, config), map[int]Sighting{}, map[string]bool{}
		now, clones := int64(Start), 0
		for range 20*config.Plates + 100 {
			s := c.Next()
			before, seen := last[s.Plate]
			neighbours, n := c.neighbours(before.Camera)
			switch took := s.Time - before.Time; {
			case s.Time < now:
				t.Fatalf("%+v: %+v goes back in time", config, s)
			case s.Clone && (s.Camera == before.Camera || took > 5000):
				t.Fatalf("%+v: the clone %+v is possible after %+v", config, s, before)
			case s.Clone:
				clones++
				continue
			case seen && (!slices.Contains(neighbours[:n], s.Camera) || RoadKm/float64(took)*3_600_000 > 85):
				t.Fatalf("%+v: %+v is not possible after %+v", config, s, before)
			}
			now, last[s.Plate], plates[string(AppendPlate(nil, s.Plate))] = s.Time, s, true
		}
		if len(plates) != config.Plates || clones > 0 != (config.CloneEvery > 0) {
			t.Errorf("%+v: %d plates and %d clones", config, len(plates), clones)
		}
	}
}

func TestTheSeedDecides(t *testing.T) {
	text := func(seed uint64) []byte {
		var out bytes.Buffer
		if err := newCity(t, Config{seed, 9, 1000, 100, 10}).WriteSightings(&out, 10000); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	if one := text(1); !bytes.Equal(one, text(1)) || bytes.Equal(one, text(2)) || bytes.Count(one, []byte("\n")) != 10000 {
		t.Error("a seed must give its own 10,000 lines, every time")
	}
}

func TestImpossibleCitiesAreRefused(t *testing.T) {
	for _, config := range []Config{{}, {1, 1, 5, 5, 0}, {1, MaxCameras + 1, 5, 5, 0}, {1, 4, MaxPlates + 1, 5, 0}, {1, 4, 5, 6, 0}, {1, 4, 5, 5, -1}} {
		if _, err := New(config); err == nil {
			t.Errorf("%+v was accepted", config)
		}
	}
}

func BenchmarkSightings(b *testing.B) {
	c, line := newCity(b, Config{Seed: 1, Cameras: 2500, Plates: 10_000_000, Moving: 500_000, CloneEvery: 10_000}), []byte(nil)
	b.ReportAllocs()
	for b.Loop() {
		line = c.Next().AppendJSON(line[:0])
	}
}
