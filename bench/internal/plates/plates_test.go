package plates

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/examples/traffic/city"
)

// small lasts about two days, so that some pairs are past the bound.
var small = Config{
	City:    city.Config{Seed: 1, Cameras: 36, Plates: 200, Moving: 2, CloneEvery: 10},
	History: 3000, Parts: []int{500, 500}, Partitions: 4,
}

// naiveRows tries every pair. The city is small enough to be taken as flat.
func naiveRows(t *testing.T, all []city.Sighting, watermark int64) (rows []string) {
	var clones, old, expired int
	for _, a := range all {
		for _, b := range all {
			if a.Plate != b.Plate || b.Time <= a.Time || b.Time >= watermark {
				continue
			}
			hours := float64(b.Time-a.Time) / 3_600_000
			km := math.Hypot(float64(a.Camera/6-b.Camera/6), float64(a.Camera%6-b.Camera%6))
			switch {
			case hours > 24:
				expired++
				continue
			case km > 200*hours:
				clones++
			case b.Camera >= watched:
				continue
			case hours > 12:
				old++
			}
			rows = append(rows, fmt.Sprintf(`{"plate":%q,"from_camera":%d,"to_camera":%d,"earlier":%q,"later":%q}`,
				city.AppendPlate(nil, a.Plate), a.Camera, b.Camera, timeText(a.Time), timeText(b.Time)))
		}
	}
	if min(clones, old, expired) == 0 {
		t.Errorf("the pairs have %d clones, %d old sightings and %d expired ones", clones, old, expired)
	}
	return rows
}

func TestTheAnswerIsThatOfEveryPair(t *testing.T) {
	var history bytes.Buffer
	in, err := Generate(small, &history)
	if err != nil {
		t.Fatal(err)
	}
	c, _ := city.New(small.City)
	var all []city.Sighting
	var lines []byte
	for range in.History {
		all = append(all, c.Next())
		lines = append(all[len(all)-1].AppendJSON(lines), '\n')
	}
	if !bytes.Equal(history.Bytes(), lines) || all[len(all)-1].Time >= in.cutOver || in.Parts[0].Sightings[0].Time != in.cutOver {
		t.Fatal("the history is not the sightings before the cut-over")
	}
	var rows []string
	newest := make([]int64, small.Partitions)
	for i, part := range in.Parts {
		for _, s := range part.Sightings {
			if s != c.Next() {
				t.Fatalf("part %d does not follow on", i)
			}
			all, newest[s.Plate%small.Partitions] = append(all, s), s.Time
		}
		if rows = naiveRows(t, all, slices.Min(newest)-1000); len(rows) != part.Rows {
			t.Errorf("part %d has %d rows, want %d", i, part.Rows, len(rows))
		}
	}

	check := func(rows []string) (err error) {
		c := in.NewCheck()
		for _, r := range rows {
			err = errors.Join(err, c.Add([]byte(r)))
		}
		return errors.Join(err, c.Complete())
	}
	if err := check(rows); err != nil {
		t.Error(err)
	}
	for name, wrong := range map[string][]string{
		"a lost row":     rows[1:],
		"a repeated row": append([]string{rows[0]}, rows...),
		"a wrong camera": append([]string{strings.Replace(rows[0], `"to_camera":`, `"to_camera":9`, 1)}, rows[1:]...),
	} {
		if check(wrong) == nil {
			t.Errorf("%s passed", name)
		}
	}
}
