package window

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

func TestPaneBytesAreHonest(t *testing.T) {
	const records = 40_000
	tumbling, sliding := Spec{Size: 10, Slide: 10}, Spec{Size: 80, Slide: 10}
	for name, c := range map[string]struct {
		spec        *Spec
		keys, panes int
	}{
		"many keys": {&tumbling, records, 1}, "many windows": {&tumbling, 3, records / 4}, "one key": {&tumbling, 1, 1},
		"sliding": {&sliding, records / 8, 8}, "totals": {nil, records / 4, 1},
		"changes": {&Spec{Size: 10, Slide: 10, Changes: true}, records, 1},
	} {
		r, config, before := rand.New(rand.NewPCG(1, 0)), testConfig(7), liveHeap()
		config.Calls = append(config.Calls, aggregator.Call{Func: aggregator.Percentile, Arg: value.Bigint}, aggregator.Call{Func: aggregator.VarPop, Arg: value.Bigint})
		var shard squeezable = NewTotals(config)
		if c.spec != nil {
			shard = NewWindows(config, *c.spec)
		}
		for range records / 100 {
			events := make([]event, 100)
			for i := range events {
				if events[i] = (event{key: fmt.Sprint("key ", r.IntN(c.keys)), value: r.Int64N(1e9)}); c.spec != nil {
					events[i].windows = c.spec.Holding(10 * r.Int64N(int64(c.panes)))
				}
			}
			add(shard, events)
		}
		for w, ok := shard.(*Windows); ok && w.spec.overlaps() && w.Close(0, 100) != nil; {
		}
		if said, heap := shard.Bytes(), liveHeap()-before; said < heap*3/4 || said > heap*5/4 {
			t.Errorf("%s: Bytes is %d, and the heap has %d", name, said, heap)
		}
		runtime.KeepAlive(shard)
	}
}

// One key's values must leave memory and stay out, while they come and while their answer is found.
func TestAHugeKeySpills(t *testing.T) {
	const values, room = 20_000, 32 << 10
	r, spec := rand.New(rand.NewPCG(1, 0)), Spec{Size: 20, Slide: 10}
	config := Config{Keys: []value.Type{value.String}, Calls: []aggregator.Call{{Func: aggregator.CountDistinct, Arg: value.Bigint}, {Func: aggregator.SumDistinct, Arg: value.Bigint}}}
	totals := newSqueezed(t, r, false, config, NewTotals)
	config.Calls = append(config.Calls, aggregator.Call{Func: aggregator.Percentile, Arg: value.Bigint, Fraction: 0.5})
	windows := newSqueezed(t, r, false, config, func(c Config) *Windows { return NewWindows(c, spec) })
	totals.config.Cold.Room, windows.config.Cold.Room = room, room
	totals.config.Cold.BlockBytes, windows.config.Cold.BlockBytes = room, room
	var total string
	for pane := range int64(2) {
		for order := r.Perm(values); len(order) > 0; order = order[2000:] {
			var events []event
			for _, v := range order[:2000] {
				events = append(events, event{"huge", int64(v), spec.Holding(10 * pane)})
			}
			for _, shard := range []squeezable{totals.shard, windows.shard} {
				add(shard, events)
				shard.Shrink(room)
			}
			if total = takeChanges(totals.shard)["huge"]; totals.shard.Bytes()+windows.shard.Bytes() > 2*room {
				t.Fatalf("the total holds %d bytes, and the windows %d", totals.shard.Bytes(), windows.shard.Bytes())
			}
		}
	}
	if want := fmt.Sprint("huge ", values, values*(values-1)/2); total != want {
		t.Errorf("the total is %s, want %s", total, want)
	}
	given := 0
	for rows := windows.shard.Close(1, 10); rows != nil; rows = windows.shard.Close(1, 10) {
		if given += rows.Len; windows.shard.Bytes() > room {
			t.Errorf("window %d holds %d bytes", rows.Window, windows.shard.Bytes())
		}
		if c := rows.Columns; rows.Len > 0 && (c[1].Ints[0] != values || c[2].Ints[0] != values*(values-1)/2 || c[3].Floats[0] != (values-1)/2.0) {
			t.Errorf("window %d has %d, %d and %g", rows.Window, c[1].Ints[0], c[2].Ints[0], c[3].Floats[0])
		}
	}
	if left := windows.left(); given != 3 || left > 0 {
		t.Errorf("there were %d rows, and %d stored entries are left", given, left)
	}
}

func TestAChangeCostsItsOwnBytes(t *testing.T) {
	const keys, perSave, keyBytes = 4000, 40, 30
	r := rand.New(rand.NewPCG(1, 0))
	s := squeezedWindows(t, r, true, Spec{Size: 10, Slide: 10})
	events := make([]event, keys)
	for i := range events {
		events[i].key = strconv.Itoa(i)
	}
	add(s.shard, events)
	s.save()
	whole, changes := s.entries.Bytes(), 0
	for s.entries.Written = 0; changes < 5*keys; changes += perSave {
		from := r.IntN(keys - perSave)
		r.Shuffle(perSave, func(i, _ int) { j := r.IntN(keys); events[from+i], events[j] = events[j], events[from+i] })
		add(s.shard, events[from:from+perSave])
		if s.save(); s.entries.Bytes() > 4*whole {
			t.Fatalf("%d bytes are stored for a pane of %d", s.entries.Bytes(), whole)
		}
	}
	if s.entries.Written > 3*keyBytes*changes {
		t.Errorf("a change takes %d bytes", s.entries.Written/changes)
	}
	counted := int64(0)
	s.restart()
	for rows := s.shard.Close(0, keys); rows != nil; rows = s.shard.Close(0, keys) {
		for _, n := range rows.Columns[1].Ints {
			counted += n
		}
	}
	if counted != int64(keys+changes) {
		t.Errorf("%d records are counted, of %d", counted, keys+changes)
	}
}

func TestHotTotalsStay(t *testing.T) {
	s := newSqueezed(t, rand.New(rand.NewPCG(1, 0)), false, testConfig(0x9E3779B97F4A7C15), NewTotals)
	for round := range 6 {
		var events []event
		for i := range 2000 {
			events = append(events, event{key: fmt.Sprint("hot ", i%100)}, event{key: fmt.Sprint(round, " ", i)})
		}
		add(s.shard, events)
		takeChanges(s.shard)
		s.shard.Shrink(s.shard.Bytes() / 4)
		for i := 0; i < 100 && round > 2; i++ {
			if key := fmt.Append([]byte{1}, "hot ", i); s.shard.pane.find(key, s.shard.hashOf(key)) < 0 || s.shard.pane.size() > 1000 {
				t.Fatalf("round %d: %q is not among the %d keys that stayed", round, key, s.shard.pane.size())
			}
		}
	}
}

// A run that stores nothing can close any number of spilled windows before its next Discard.
func TestClosedPanesAreLetGoBetweenSaves(t *testing.T) {
	const windows = 2000
	spec := Spec{Size: 10, Slide: 10}
	config := testConfig(7)
	config.Cold = state.NewCold(nil)
	config.Cold.Room = 16 << 10
	w := NewWindows(config, spec)
	for k := range int64(windows) {
		add(w, []event{{key: "a", value: k, windows: spec.Holding(10 * k)}})
	}
	w.Shrink(0)
	closed := 0
	for ; w.Close(windows, 100) != nil; closed++ {
	}
	if closed != windows || len(w.touched) > windows/10 {
		t.Errorf("%d windows closed, and %d panes are still held", closed, len(w.touched))
	}
}
