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
		shard, stored, piece, placer := NewWindows(testConfig(r.Uint64()), spec), memory{}, 1+keys/(1+r.IntN(6)), NewPlacer(spec)
		got, want, watermark := map[group]int64{}, map[group]int64{}, int64(-50)
		closeAll := func() {
			for shard.Due() <= spec.Closed(watermark) {
				rows := shard.Close(shard.Horizon(spec.Closed(watermark), piece), piece)
				for row := range rows.Len {
					g := group{string(rows.Columns[0].Text(row)), spec.Start(rows.Window)}
					if _, repeated := got[g]; repeated || rows.Columns[2].Null[row] != (rows.Columns[1].Ints[row] == 0) {
						t.Fatalf("seed %d: row %s is a repeat, or its sum is wrong", seed, rowText(rows, row))
					}
					got[g] = rows.Columns[1].Ints[row]
				}
				if r.IntN(5) == 0 {
					shard.Save(stored)
					shard = NewWindows(shard.Config, spec)
					stored.loadInto(t, r, shard)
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
					shard.Add(&in, in.ByShard[0])
				}
			}
			watermark += r.Int64N(15)
			closeAll()
		}
		watermark = shard.Awaited()
		closeAll()
		if shard.Save(stored); !maps.Equal(got, want) || len(stored) > 0 || shard.Awaited() != Unknown {
			t.Errorf("seed %d: got %d rows, want %d, and %d stored entries are left", seed, len(got), len(want), len(stored))
		}
	}
}
