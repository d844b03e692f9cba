package window

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
)

// joinCase is a join of any kind, whose condition, if it has one, reads both sides and the pair's time.
type joinCase struct {
	JoinConfig
	modulus int64
}

func randomJoinCase(r *rand.Rand) joinCase {
	c := joinCase{JoinConfig: JoinConfig{Config: Config{Salt: r.Uint64()}, Outer: [2]bool{r.IntN(2) == 0, r.IntN(2) == 0}}}
	least := r.IntN(2)
	for side := range c.Sides {
		c.Sides[side] = heldTypes[:least+r.IntN(len(heldTypes))]
	}
	if least > 0 {
		c.modulus = 2 + r.Int64N(4)
		var verdicts []bool
		c.Match = func(pairs *Rows) []bool {
			verdicts = verdicts[:0]
			for row := range pairs.Len {
				verdicts = append(verdicts, c.passes(&pairs.Columns[joinColumns], &pairs.Columns[joinColumns+len(c.Sides[0])], row, pairs.Times[row]))
			}
			return verdicts
		}
	}
	return c
}

func (c joinCase) passes(a, b *value.Column, row int, time int64) bool {
	return c.modulus == 0 || !a.Null[row] && !b.Null[row] && (a.Ints[row]+2*b.Ints[row]+time)%c.modulus == 0
}

func (c joinCase) text(a, b *heldRecord) (text string) {
	for side, rec := range [...]*heldRecord{a, b} {
		if rec == nil {
			text += strings.Repeat("NULL|", len(c.Sides[side]))
		} else {
			text += heldText(rec.values[:len(c.Sides[side])], 0)
		}
	}
	return text
}

// naive tries every pair. result is given nil for the missing side of a row that is alone.
func (c joinCase) naive(all []heldRecord, near func(a, b *heldRecord) bool, result func(a, b *heldRecord) heldResult) (want []heldResult) {
	matched := make([]bool, len(all))
	for i := range all {
		for j := range all {
			if a, b := &all[i], &all[j]; a.side == 0 && b.side == 1 && a.key == b.key && near(a, b) {
				if pair := result(a, b); c.passes(&a.values[0], &b.values[0], 0, pair.time) {
					want, matched[i], matched[j] = append(want, pair), true, true
				}
			}
		}
	}
	for i, rec := range all {
		if !matched[i] && c.Outer[rec.side] {
			var sides [2]*heldRecord
			sides[rec.side] = &rec
			want = append(want, result(sides[0], sides[1]))
		}
	}
	return want
}

// with gives the join the Cold that a trial has now.
func (c joinCase) with(x *heldTrial) JoinConfig {
	c.Cold = x.cold
	return c.JoinConfig
}

// check runs a join twice, since the order of its rows must not depend on how it is driven either, or on its spilling.
func (c joinCase) check(x *heldTrial, steps []heldStep, want []heldResult, held func(rec heldRecord, watermark int64) bool) {
	x.carried = [2]int{len(c.Sides[0]), len(c.Sides[1])}
	dropped := func(at int) {
		n := 0
		for _, step := range steps[:at+1] {
			for _, rec := range step.records {
				if held(rec, steps[at].watermark) {
					n++
				}
			}
		}
		shown := 0
		x.op.Peek(KeyFilter{}, math.MaxInt, func(rows *Rows) { shown += rows.Len })
		if counted := x.op.Partials(); shown < n || counted < shown || counted > n && !x.spilled {
			x.Fatalf("at %d it counts %d rows and shows %d, want %d", steps[at].watermark, counted, shown, n)
		}
	}
	plain := x.run(steps, want, dropped)
	if x.shrunk = 1 + x.r.IntN(20); !slices.Equal(plain, x.run(steps, want, dropped)) {
		x.Fatal("two runs gave their rows in different orders")
	}
}

func TestWindowJoinAgainstNaive(t *testing.T) {
	cases := joinCases{}
	defer cases.require(t)
	forHeldSeeds(t, 120, func(t *testing.T, r *rand.Rand) {
		c, spec := randomJoinCase(r), randomHeldSpec(r)
		steps, all := randomHeldSteps(r, spec, 2)
		var want []heldResult
		for _, k := range heldWindows(all) {
			want = append(want, c.naive(heldIn(all, k), func(_, _ *heldRecord) bool { return true }, func(a, b *heldRecord) heldResult {
				return heldResult{heldBounds(spec, k) + c.text(a, b), spec.End(k) - 1, spec.End(k)}
			})...)
		}
		x := &heldTrial{T: t, r: r, spec: spec}
		x.build = func() Timed { return NewWindowJoin(c.with(x), *spec) }
		x.seen = func() {
			s := &x.op.(*WindowJoin).spills
			cases.note("a key begun in memory", s.step > 0 && len(s.marks) > 0 && s.entered == Unknown)
			cases.note("a key too large to be at hand", s.lists[0].first > 0 && s.lists[1].first > 0)
			cases.note("rows moved as their window opened", s.moved != Unknown)
		}
		c.check(x, steps, want, func(rec heldRecord, watermark int64) bool { return spec.End(rec.windows.Last) > watermark })
	})
}

// joinCases counts the hard cases that a test meets.
type joinCases map[string]int

func (c joinCases) note(name string, occurs bool) {
	if c[name] += 0; occurs {
		c[name]++
	}
}

func (c joinCases) require(t *testing.T) {
	for name, n := range c {
		if n == 0 && !t.Failed() {
			t.Errorf("it never spilled with %s", name)
		}
	}
}

func TestIntervalJoinAgainstNaive(t *testing.T) {
	cases := joinCases{}
	defer cases.require(t)
	forHeldSeeds(t, 250, func(t *testing.T, r *rand.Rand) {
		c, low := randomJoinCase(r), r.Int64N(25)-15
		high := low + r.Int64N(22) - 1
		stay := [2]int64{max(high, 0), max(-low, 0)}
		steps, all := randomHeldSteps(r, nil, 2)
		near := func(a, b *heldRecord) bool { return low <= b.time-a.time && b.time-a.time <= high }
		want := c.naive(all, near, func(a, b *heldRecord) heldResult {
			if one := cmp.Or(a, b); a == nil || b == nil {
				return heldResult{fmt.Sprintf("%d|%d|%s", one.order[0], one.order[1], c.text(a, b)), one.time, one.time + stay[one.side] + 1}
			}
			earlier, later := a, b
			if cmp.Or(cmp.Compare(a.time, b.time), slices.Compare(a.order[:], b.order[:])) > 0 {
				earlier, later = b, a
			}
			return heldResult{fmt.Sprintf("%d|%d|%s", later.order[0], earlier.order[0], c.text(a, b)), later.time, later.time + 1}
		})
		x := &heldTrial{T: t, r: r}
		x.build = func() Timed { return NewIntervalJoin(c.with(x), low, high) }
		x.seen = func() {
			j := x.op.(*IntervalJoin)
			cases.note("a row that has met some of its partners", j.met > 0)
			cases.note("a large key half read", len(j.meeting.entry) > 0)
			cases.note("some rows of one time released", j.frontier() == j.now)
			cases.note("unmatched rows", j.of[1].firstUnmatched != Never)
			cases.note("several batches", len(j.of[0].batches) > 2)
		}
		c.check(x, steps, want, func(rec heldRecord, watermark int64) bool { return rec.time+stay[rec.side] >= watermark })
	})
}

func TestAHotKeyIsTriedOnlyWithinItsInterval(t *testing.T) {
	const rows, low, high = 20000, 5000, 5002
	tried := 0
	op := NewIntervalJoin(JoinConfig{Match: func(pairs *Rows) []bool {
		tried += pairs.Len
		return make([]bool, pairs.Len)
	}}, low, high)
	values := randomHeldValues(rand.New(rand.NewPCG(1, 1)), 2)
	for side := range 2 {
		records := make([]heldRecord, rows)
		for i := range records {
			records[i] = heldRecord{side: side, time: int64(i), values: values}
		}
		in := heldInput(records, 0)
		op.Add(in, in.ByShard[0])
	}
	if horizon := op.Horizon(Finished, 1000); horizon < 125 || horizon > 1000 {
		t.Errorf("the horizon for 1000 rows, at two a millisecond, is %d", horizon)
	}
	for op.Release(Finished, 1000) != nil {
	}
	if want := 3 * (rows - low - 1); tried != want {
		t.Errorf("%d pairs were tried, want %d", tried, want)
	}
}

func TestAnIntervalMayBeAsWideAsItsType(t *testing.T) {
	op := NewIntervalJoin(JoinConfig{Outer: [2]bool{true, true}}, math.MinInt64, math.MaxInt64)
	values := randomHeldValues(rand.New(rand.NewPCG(1, 1)), 2)
	for _, rec := range []heldRecord{{side: 0, time: -1e14}, {side: 1, time: 2e14}, {side: 1, time: 5, key: "alone"}} {
		rec.values = values
		op.Add(heldInput([]heldRecord{rec}, 0), []int32{0})
	}
	if rows := op.Release(op.Horizon(Finished, 10), 10); rows == nil || !slices.Equal(rows.Times, []int64{2e14, 5}) {
		t.Errorf("got %+v", rows)
	}
}

func TestWindowJoinPassesOverWindowsWithNoPairs(t *testing.T) {
	spec := Spec{Size: 1 << 40, Slide: 1}
	op := NewWindowJoin(JoinConfig{}, spec)
	values := randomHeldValues(rand.New(rand.NewPCG(1, 1)), 2)
	for side, time := range []int64{0, spec.Size - 2} {
		op.Add(heldInput([]heldRecord{{side: side, windows: spec.Holding(time), values: values}}, 0), []int32{0})
	}
	var got []int64
	for rows := op.Release(Finished, 10); rows != nil; rows = op.Release(Finished, 10) {
		got = append(got, rows.Window)
	}
	if !slices.Equal(got, []int64{-1, 0}) {
		t.Errorf("got windows %v", got)
	}
}

func TestPeekPicksHeldRowsByKey(t *testing.T) {
	for name, build := range heldOperators() {
		var load heldLoad
		op, in := build(), load.next(0)
		op.Add(in, load.rows[:1])
		key := value.AppendKey(nil, []*value.Column{&load.keys}, 0)
		for want, filters := range [][]KeyFilter{
			{{Only: [][]byte{}}, {Only: [][]byte{{9}}}, {Passes: func([]byte) bool { return false }}},
			{{}, {Only: [][]byte{key}}, {Passes: func(k []byte) bool { return slices.Equal(k, key) }}},
		} {
			for _, filter := range filters {
				var shown []string
				op.Peek(filter, 10, func(rows *Rows) { shown = append(shown, heldText(rows.Columns, 0)) })
				if len(shown) != want || want > 0 && !strings.Contains(shown[0], heldText([]value.Column{load.n, load.text}, 0)) {
					t.Errorf("%s shows %q, want %d rows", name, shown, want)
				}
			}
		}
	}
}

func TestWindowJoinOrdersKeysOfOneHash(t *testing.T) {
	var twins []string
	for seen, n := map[uint64]string{}, 0; twins == nil; n++ {
		key := strconv.Itoa(n)
		hash := xxhash.Sum64String("\x01"+key) >> 32
		if other, ok := seen[hash]; ok {
			twins = []string{other, key}
		}
		seen[hash] = key
	}
	slices.SortFunc(twins, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	spec, r := Spec{Size: 1, Slide: 1}, rand.New(rand.NewPCG(1, 1))
	for _, arrivals := range [][]int{{0, 1}, {1, 0}} {
		op := NewWindowJoin(JoinConfig{Sides: [2][]value.Type{heldTypes[:1]}, Outer: [2]bool{true}}, spec)
		for _, i := range arrivals {
			rec := heldRecord{key: twins[i], values: randomHeldValues(r, 2)}
			rec.values[0].SetInt(0, int64(i))
			op.Add(heldInput([]heldRecord{rec}, 1), []int32{0})
		}
		if got := op.Release(Finished, 10).Columns[joinColumns].Ints; !slices.Equal(got, []int64{0, 1}) {
			t.Errorf("keys that came as %v go as %v", arrivals, got)
		}
	}
}

// A row that has expired is still in its stored piece, beside its twin.
func TestIntervalJoinGivesEachOfTwoLikeRowsOnce(t *testing.T) {
	build := func() Timed { return NewIntervalJoin(JoinConfig{Outer: [2]bool{true}}, 0, 5) }
	op, stored, r := build(), memory{}, rand.New(rand.NewPCG(1, 1))
	values := randomHeldValues(r, 2)
	for _, rec := range []heldRecord{{}, {}, {key: "alone", order: [2]int64{1}}, {key: "alone", order: [2]int64{1}}, {side: 1, time: 1}} {
		rec.values = values
		op.Add(heldInput([]heldRecord{rec}, 0), []int32{0})
	}
	var times []int64
	for {
		op.Save(stored)
		op = build()
		stored.loadInto(t, r, op)
		rows := op.Release(Finished, 1)
		if rows == nil {
			break
		}
		times = append(times, rows.Times...)
	}
	if !slices.Equal(times, []int64{1, 1, 0, 0}) {
		t.Errorf("got rows of times %v", times)
	}
}
