package window

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

func TestRowWindowsAgainstNaive(t *testing.T) {
	forSequenceSeeds(t, 300, func(t *testing.T, r *rand.Rand) {
		c, size, slide := sequenceConfig(r), 1+r.IntN(1<<r.IntN(6)), 1+r.IntN(7)
		c.TTL = r.Int64N(2) * (1 + r.Int64N(30))
		steps, all := randomSequence(r)
		in := sequenceInput(all)
		var want []sequenceRow
		for row, past := range sequencePasts(all, c.TTL) {
			if members, end := past[max(len(past)-size, 0):], all[row].time; len(past)%slide == 0 {
				want = append(want, sequenceRow{end, end + 1, sequenceWindow(c.Calls, in, all[row].key, members, all[members[0]].time, end)})
			}
		}
		build := func(cold *state.Cold) Timed {
			c.Cold = cold
			return NewRowWindows(c, int64(size), int64(slide))
		}
		left := runSequence(t, r, build, steps, want)
		if c.TTL > 0 && len(left) > 0 {
			t.Errorf("%d entries are left", len(left))
		}
	}, "a pause", "spilled rows", "spilled keys")
}

func TestRowWindowsLayout(t *testing.T) {
	c := Config{Keys: []value.Type{value.String}, Calls: []aggregator.Call{{Func: aggregator.Min, Arg: value.Bigint}}, Args: sequenceArgs}
	w, stored := NewRowWindows(c, 8, 2), memory{}
	for i, n := range []int{4, 5, 8, 7, 3, 6, 2, 9, 1} {
		sequenceAdd(w, sequenceRecord{number: n, time: int64(i)})
	}
	w.Release(100, 100)
	w.Save(stored)
	restored := NewRowWindows(c, 8, 2)
	stored.loadInto(t, rand.New(rand.NewPCG(1, 1)), restored)
	for _, w := range []*RowWindows{w, restored} {
		l := w.Layout([]byte("\x010"))
		if want := []PaneLayout{{2, 3, true}, {4, 5, true}, {6, 7, true}, {8, 8, false}}; !slices.Equal(l.Panes, want) {
			t.Errorf("panes %v, want %v", l.Panes, want)
		}
		if !slices.Equal(l.Values[0].Ints, []int64{7, 3, 2, 1}) || l.Trees[0].Count != 3 || l.Trees[0].Nodes.Ints[0] != 2 {
			t.Errorf("values %v and tree %+v", l.Values[0].Ints, l.Trees[0])
		}
		if l := w.Layout([]byte("\x011")); len(l.Panes) > 0 {
			t.Errorf("an unknown key has %v", l.Panes)
		}
	}
}
