package window

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weir/weir/state"
)

// rankingRig sorts sequence records by their times, latest first.
func rankingRig(t *testing.T, limit int64, room int) *sequenceRig {
	return newSequenceRig(t, func(cold *state.Cold) Timed {
		return NewRanking(RankingConfig{
			Config: Config{Carried: sequenceCarried, Cold: cold}, Sort: []SortKey{{Arg: sequenceTime, Descending: true}}, Limit: limit,
		})
	}, room, room/4)
}

func TestRankingKnowsItsMemory(t *testing.T) {
	for _, limit := range []int64{-1, 2} {
		t.Run(fmt.Sprint("limit ", limit), func(t *testing.T) {
			x := rankingRig(t, limit, 64<<10)
			checkBytes(t, x, func() {
				sequenceAdd(x.op, sequenceRecords(40000, func(i int) (int, int64) { return i / 2, int64(i) })...)
			})
		})
	}
}

func TestRankingSortsWithinItsRoom(t *testing.T) {
	const n, room, allowance = 20000, 16 << 10, 256 << 10
	x := rankingRig(t, -1, room)
	for chunk := range slices.Chunk(sequenceRecords(n, func(i int) (int, int64) { return 0, int64(i * 7919 % n) }), 200) {
		sequenceAdd(x.op, chunk...)
		x.keepWithin(allowance)
	}
	next := int64(n - 1)
	for rows := x.op.Release(Finished, n); rows != nil; rows = x.op.Release(Finished, n) {
		for row, time := range rows.Times {
			if time != next || rows.Columns[RowNumber].Ints[row] != n-next {
				t.Fatalf("got %s at %d, want time %d", sequenceRowText(rows, row), time, next)
			}
			next--
		}
		if rows.Len > n/8 || x.op.Bytes() > allowance {
			t.Fatalf("%d rows in one call, with %d bytes held", rows.Len, x.op.Bytes())
		}
		x.keepWithin(allowance)
	}
	if x.tidy(); next != -1 || len(x.saved.Stored) > 0 {
		t.Errorf("it stopped before %d, with %d entries left", next, len(x.saved.Stored))
	}
}
