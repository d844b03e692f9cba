package window

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/value"
)

// The engine's tests restart only between windows. This one does so between the parts of one.
func TestFillAgainstNaive(t *testing.T) {
	type group struct {
		key   string
		start int64
	}
	for seed := range uint64(80) {
		r := rand.New(rand.NewPCG(seed, 0))
		spec, keys := Spec{Size: 1 + r.Int64N(20), Slide: 1 + r.Int64N(10), Fill: 1 + r.Int64N(40)}, 1+r.IntN(300)
		spec.Changes = seed%4 == 0
		s, piece, placer := squeezedWindows(t, r, seed%3 == 0, spec), 1+keys/(1+r.IntN(6)), NewPlacer(spec)
		got, want, watermark := map[group]int64{}, map[group]int64{}, int64(-50)
		// With EMIT CHANGES, a row that has records can be replaced by one that has more.
		take := func(rows *Rows) {
			for row := 0; rows != nil && row < rows.Len; row++ {
				g, count := group{string(rows.Columns[0].Text(row)), spec.Start(rows.Window)}, rows.Columns[1].Ints[row]
				if before, repeated := got[g]; repeated && (!spec.Changes || count <= before) || rows.Columns[2].Null[row] != (count == 0) {
					t.Fatalf("seed %d: row %s is a repeat, or its sum is wrong", seed, rowText(rows, row))
				}
				got[g] = count
			}
		}
		closeAll := func() {
			for s.shard.Due() <= spec.Closed(watermark) {
				take(s.shard.Close(s.shard.Horizon(spec.Closed(watermark), piece), piece))
				if s.squeeze(); r.IntN(5) == 0 {
					for s.shard.Changed() {
						take(s.shard.Changes(piece))
					}
					s.save()
					s.restart()
				}
			}
		}
		for range 15 {
			for range r.IntN(40) {
				key, at := strconv.Itoa(r.IntN(keys)), watermark+r.Int64N(20)
				for start := at - spec.Size + 1; start <= at+spec.Fill; start++ {
					if g := (group{key, start}); start%spec.Slide == 0 {
						want[g] += min(max(at-start+1, 0), 1)
					}
				}
				var columns [2]value.Column
				columns[0].Reset(value.String, 1)
				columns[0].SetText(0, []byte(key))
				columns[1].Reset(value.Bigint, 1)
				columns[1].SetInt(0, at)
				in := Input{Args: []*value.Column{&columns[1]}, Windows: []Range{spec.Holding(at)}, Reach: []int64{placer.Reach(at)}}
				if in.Route([]*value.Column{&columns[0]}, []int32{0}, 1, 1); in.Reach[0] >= in.Windows[0].First {
					s.shard.Add(&in, in.ByShard[0])
				}
			}
			s.squeeze()
			watermark += r.Int64N(15)
			closeAll()
		}
		watermark = s.shard.Awaited()
		closeAll()
		if !maps.Equal(got, want) || s.left() > 0 || s.shard.Awaited() != Unknown {
			t.Errorf("seed %d: got %d rows, want %d, and %d stored entries are left", seed, len(got), len(want), s.left())
		}
	}
}
