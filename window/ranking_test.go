package window

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/internal/value"
)

func compareRanked(a, b heldRecord, by []SortKey) int {
	for _, k := range by {
		x, y := &a.values[k.Arg], &b.values[k.Arg]
		c := value.Compare(x, 0, y, 0)
		if null := x.Null[0] || y.Null[0]; null && k.NullsFirst || !null && k.Descending {
			c = -c
		}
		if c != 0 {
			return c
		}
	}
	return 0
}

// heldWindows lists the windows that any of the records is in.
func heldWindows(all []heldRecord) (windows []int64) {
	for _, rec := range all {
		for k := rec.windows.First; k <= rec.windows.Last; k++ {
			windows = append(windows, k)
		}
	}
	slices.Sort(windows)
	return slices.Compact(windows)
}

func heldIn(all []heldRecord, k int64) []heldRecord {
	return slices.DeleteFunc(slices.Clone(all), func(rec heldRecord) bool { return k < rec.windows.First || k > rec.windows.Last })
}

func heldBounds(spec *Spec, k int64) string {
	return value.FormatTime(spec.Start(k)) + "|" + value.FormatTime(spec.End(k)) + "|"
}

func naiveRanking(c RankingConfig, all []heldRecord) (want []heldResult) {
	var byCarried []SortKey
	for i := range c.Carried {
		byCarried = append(byCarried, SortKey{Arg: i})
	}
	stored := func(rec heldRecord) (all []byte) {
		for i := range c.Carried {
			all = rec.values[i].AppendStored(all, 0)
		}
		return all
	}
	for _, k := range heldWindows(all) {
		rows := heldIn(all, k)
		slices.SortFunc(rows, func(a, b heldRecord) int {
			if order := cmp.Or(cmp.Compare(a.key, b.key), compareRanked(a, b, slices.Concat(c.Sort, c.Ties, byCarried))); order != 0 {
				return order
			}
			return cmp.Or(bytes.Compare(stored(a), stored(b)), cmp.Compare(a.time, b.time))
		})
		for i, rec := range rows {
			numbers := [3]int64{1, 1, 1}
			for j, other := range rows[:i] {
				if other.key != rec.key {
					continue
				}
				if numbers[RowNumber]++; compareRanked(other, rec, c.Sort) < 0 {
					if numbers[Rank]++; compareRanked(other, rows[j+1], c.Sort) < 0 {
						numbers[DenseRank]++
					}
				}
			}
			result, bounds := heldResult{time: rec.time, due: Finished}, "NULL|NULL|"
			if c.Spec != nil {
				result, bounds = heldResult{time: c.Spec.End(k) - 1, due: c.Spec.End(k)}, heldBounds(c.Spec, k)
			}
			if c.Limit < 0 || numbers[c.LimitBy] <= c.Limit {
				result.text = fmt.Sprintf("%d|%d|%d|%s%s", numbers[0], numbers[1], numbers[2], bounds, heldText(rec.values[:len(c.Carried)], 0))
				want = append(want, result)
			}
		}
	}
	return want
}

func TestRankingAgainstNaive(t *testing.T) {
	seen := map[string]bool{}
	forHeldSeeds(t, 250, func(t *testing.T, r *rand.Rand) {
		sortKeys := func() (keys []SortKey) {
			for range r.IntN(3) {
				keys = append(keys, SortKey{r.IntN(len(heldTypes)), r.IntN(2) == 0, r.IntN(2) == 0})
			}
			return keys
		}
		c := RankingConfig{
			Config: Config{Args: heldTypes, Carried: heldTypes[:r.IntN(len(heldTypes)+1)], Salt: r.Uint64()},
			Sort:   sortKeys(), Ties: sortKeys(), Limit: max(r.Int64N(8)-2, -1), LimitBy: Ranker(r.IntN(3)),
		}
		if r.IntN(4) > 0 {
			c.Spec = randomHeldSpec(r)
		}
		steps, all := randomHeldSteps(r, c.Spec, 1)
		want := naiveRanking(c, all)
		x := heldTrial{T: t, r: r, carried: [2]int{len(c.Carried)}, spec: c.Spec, shrunk: r.IntN(3) * (1 + r.IntN(8))}
		x.build = func() Timed {
			c.Cold = x.cold
			return NewRanking(c)
		}
		x.seen = func() {
			op := x.op.(*Ranking)
			if op.merge.started() && op.spilled.Len() > 0 && op.store.size() > 0 {
				seen[fmt.Sprint(c.Limit >= 0, c.Spec != nil && c.Spec.overlaps())] = true
			}
		}
		for i, got := range x.run(steps, want, nil) {
			if got != want[i].String() {
				t.Fatalf("row %d is %q, want %q", i, got, want[i])
			}
		}
	})
	if len(seen) < 4 {
		t.Errorf("an open window was half spilled only with these of limit and overlap: %v", seen)
	}
}

func TestRankingHoldsLittleMoreThanItsLimit(t *testing.T) {
	const limit = 10
	for _, descending := range []bool{false, true} {
		op := NewRanking(RankingConfig{Config: Config{Carried: heldLoadTypes}, Sort: []SortKey{{Descending: descending}}, Limit: limit})
		var load heldLoad
		for range 100 {
			in := load.next(0)
			copy(load.n.Ints, in.Order[0]) // every row is the best so far, or the worst
			in.Route(nil, load.rows, len(load.rows), 1)
			if op.Add(in, load.rows); op.Partials() > 2*limit || op.store.weight > 2*heldSlack {
				t.Fatalf("it holds %d rows in %d bytes", op.Partials(), op.store.weight)
			}
		}
	}
}

func TestHeldRowsSkipWindowsThatTheClocksDo(t *testing.T) {
	spec := zoned(t, "Pacific/Apia", 3*day, day)
	rec := heldRecord{time: instantOf(t, "2011-12-31T12:00+14:00"), values: randomHeldValues(rand.New(rand.NewPCG(1, 1)), 2)}
	rec.windows = spec.Holding(rec.time)
	want := slices.DeleteFunc(heldWindows([]heldRecord{rec}), spec.skipped)
	for _, op := range []Timed{NewRanking(RankingConfig{Spec: &spec, Limit: -1}), NewWindowJoin(JoinConfig{Outer: [2]bool{true}}, spec)} {
		op.Add(heldInput([]heldRecord{rec}, 0), []int32{0})
		var got []int64
		for rows := op.Release(Finished, 10); rows != nil; rows = op.Release(Finished, 10) {
			got = append(got, rows.Window)
		}
		if !slices.Equal(got, want) || len(want) != 2 {
			t.Errorf("%T gave windows %v, want %v", op, got, want)
		}
	}
}
