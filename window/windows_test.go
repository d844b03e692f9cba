package window

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

func testConfig(salt uint64) Config {
	c := Config{Keys: []value.Type{value.String}, Salt: salt}
	for _, f := range []aggregator.Func{aggregator.CountRows, aggregator.Sum, aggregator.CountDistinct, aggregator.Min, aggregator.Max} {
		c.Calls = append(c.Calls, aggregator.Call{Func: f, Arg: value.Bigint})
	}
	return c
}

// naiveRow is the row that testConfig gives for a key's values.
func naiveRow(key string, values []int64) string {
	var sum int64
	for _, v := range values {
		sum += v
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(values)))
	return fmt.Sprint(key, " ", len(values), sum, len(distinct), distinct[0], distinct[len(distinct)-1])
}

func rowText(rows *Rows, row int) string {
	text := rows.Columns[0].AppendText(nil, row)
	for i := range rows.Columns[1:] {
		text = strconv.AppendInt(append(text, ' '), rows.Columns[i+1].Ints[row], 10)
	}
	return string(text)
}

type event struct {
	key     string
	value   int64
	windows Range
}

func add(to Operator, events []event) {
	var keys, values value.Column
	keys.Reset(value.String, len(events))
	values.Reset(value.Bigint, len(events))
	in := Input{Args: []*value.Column{&values}}
	var rows []int32
	for row, e := range events {
		keys.SetText(row, []byte(e.key))
		values.SetInt(row, e.value)
		rows, in.Windows = append(rows, int32(row)), append(in.Windows, e.windows)
	}
	in.Route([]*value.Column{&keys}, rows, len(rows), 1)
	to.Add(&in, in.ByShard[0])
}

type memory map[string][]byte

func (m memory) Put(key, stored []byte) { m[string(key)] = slices.Clone(stored) }
func (m memory) Delete(key []byte)      { delete(m, string(key)) }

func (m memory) loadInto(t *testing.T, r *rand.Rand, o Operator) {
	t.Helper()
	keys := slices.Sorted(maps.Keys(m))
	for _, i := range r.Perm(len(keys)) {
		if err := o.Load([]byte(keys[i]), m[keys[i]]); err != nil {
			t.Fatal(err)
		}
	}
}

// trial feeds random events to a shard, and to a model that lists every value in every window.
type trial struct {
	*testing.T
	*rand.Rand
	spec Spec
	*squeezed[*Windows]
	model   map[int64]map[string][]int64
	seen    hardCases
	closing int64
}

func (x *trial) feed(n, keys int, watermark int64) {
	var events []event
	for range n {
		at := watermark - x.spec.Size + x.Int64N(x.spec.Size+2*x.spec.Slide)
		e := event{strconv.Itoa(x.IntN(keys)), x.Int64N(20) - 10, x.spec.Holding(at)}
		if open := x.spec.Closed(watermark) + 1; e.windows.First < open {
			e.windows.First = open
			x.seen.note("a straggler", !e.windows.Empty())
		}
		if !e.windows.Empty() {
			events = append(events, e)
		}
		for k := (at-x.spec.Size)/x.spec.Slide - 1; k <= at/x.spec.Slide+1; k++ {
			if start := k * x.spec.Slide; start <= at && max(at, watermark) < start+x.spec.Size {
				if x.model[k] == nil {
					x.model[k] = map[string][]int64{}
				}
				x.model[k][e.key] = append(x.model[k][e.key], e.value)
			}
		}
	}
	add(x.shard, events)
}

func (x *trial) perhapsRestart(partial bool) {
	if x.squeeze(); x.IntN(6) > 0 {
		return
	}
	x.save()
	for _, p := range x.shard.panes {
		x.seen.note("a pane in several segments", p.log.next > p.log.first+1)
	}
	if x.IntN(2) == 0 {
		x.restart()
		x.seen.note("a restart inside a window", partial)
		x.seen.note("a restart inside a spilled window", partial && x.shard.spilled.current.Len() > 0)
	}
}

// inspect compares what is shown of a key with the model.
func (x *trial) inspect(key string) {
	var want, got []string
	first, listed, at := int64(Never), int64(Never), Unknown
	for _, k := range slices.Sorted(maps.Keys(x.model)) {
		if values := x.model[k][key]; values != nil {
			first, want = min(first, k), append(want, fmt.Sprint(naiveRow(key, values), " ", x.spec.Start(k), x.spec.End(k)))
		}
	}
	only := [][]byte{append([]byte{1}, key...)}
	for excerpt := x.shard.Excerpt(only, Never, new(1<<20)); excerpt.Due() != Never; {
		if rows := excerpt.Next(); rows.Len > 0 {
			got = append(got, rowText(rows, 0))
		}
	}
	x.shard.Keys([][][]byte{only, nil}[x.IntN(2)], func(k int64, seen []byte) bool {
		if k < at {
			x.Fatalf("Keys goes back from window %d to %d", at, k)
		}
		if at = k; string(seen[1:]) == key {
			listed = min(listed, k)
		}
		return true
	})
	if !slices.Equal(got, want) || listed != first || (len(x.shard.Layout(only[0]).Panes) > 0) != (len(want) > 0) {
		x.Fatalf("key %s is listed in window %d with %q, want %d with %q", key, listed, got, first, want)
	}
}

func (x *trial) check(rows *Rows) {
	k := rows.Window
	if k < x.closing {
		x.Fatalf("window %d comes after window %d", k, x.closing)
	}
	x.closing = k
	for row := range rows.Len {
		key := string(rows.Columns[0].Text(row))
		if x.model[k][key] == nil {
			x.Fatalf("window %d: row %s is a repeat, or has no records", k, rowText(rows, row))
		}
		if want := fmt.Sprint(naiveRow(key, x.model[k][key]), " ", k*x.spec.Slide, k*x.spec.Slide+x.spec.Size); rowText(rows, row) != want {
			x.Fatalf("window %d: got %s, want %s", k, rowText(rows, row), want)
		}
		delete(x.model[k], key)
	}
	if !rows.Partial && len(x.model[k]) == 0 {
		delete(x.model, k)
	}
}

// close takes the windows that a watermark has reached, in bounded steps, or at times only the first step.
func (x *trial) close(watermark int64, piece int) {
	through := x.spec.Closed(watermark)
	for x.shard.Due() <= through {
		due, budget, given := x.shard.Due(), 1+x.IntN(60), 0
		horizon := x.shard.Horizon(through, budget)
		for rows := x.shard.Close(horizon, piece); rows != nil; rows = x.shard.Close(horizon, piece) {
			x.seen.note("a tumbling window in pieces from a spill", x.shard.streamed != nil && !x.spec.overlaps())
			x.seen.note("a sliding window in pieces from a spill", x.shard.streamed != nil && x.shard.cursor > 0 && x.spec.overlaps())
			x.seen.note("a window in memory while others are spilled", len(x.shard.entered) > 0 && x.shard.spilled.size() > 0)
			x.check(rows)
			given += rows.Len
			x.perhapsRestart(rows.Partial)
		}
		if horizon < due || horizon > through || horizon > due && given > budget {
			x.Fatalf("from window %d up to %d, the horizon %d gave %d rows for a budget of %d", due, through, horizon, given, budget)
		}
		x.seen.note("a horizon short of the watermark", due < horizon && horizon < through)
		if watermark != Finished && x.IntN(20) == 0 {
			return
		}
	}
	for k := range x.model {
		if k <= through || x.shard.Awaited() < x.spec.End(k) {
			x.Fatalf("window %d has rows left, with windows up to %d closed and time %d awaited", k, through, x.shard.Awaited())
		}
	}
}

func TestWindowsAgainstNaive(t *testing.T) {
	seen := hardCases{}
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			spec, keys, batch := Spec{Size: 1 + r.Int64N(30), Slide: 1 + r.Int64N(10)}, 1+r.IntN(12), 20
			if seed%20 == 0 {
				spec, keys, batch = Spec{Size: 40 + int64(seed%40), Slide: 40}, 1500, 400
			}
			x := trial{t, r, spec, squeezedWindows(t, r, seed%3 == 0, spec), map[int64]map[string][]int64{}, seen, Unknown}
			watermark, piece := r.Int64N(200)-150, 1+keys/(1+r.IntN(4))
			for range 25 {
				x.feed(r.IntN(batch), keys, watermark)
				x.perhapsRestart(false)
				x.inspect(strconv.Itoa(r.IntN(keys)))
				if watermark += r.Int64N(6); r.IntN(20) == 0 {
					watermark += 1e9
				}
				x.close(watermark, piece)
			}
			x.close(Finished, piece)
			if left := x.left(); left+len(x.shard.panes)+len(x.shard.groups.byKey) > 0 || x.shard.Awaited() != Unknown {
				t.Errorf("%d stored entries, %d panes and %d groups are left", left, len(x.shard.panes), len(x.shard.groups.byKey))
			}
		})
	}
	seen.requireAll(t)
}

func TestInheritedRowsStayInTheirWindow(t *testing.T) {
	spec := Spec{Size: 25, Slide: 10, Inherited: true}
	for _, k := range []int64{-3, 0, 7} {
		if got := spec.Holding(spec.End(k) - 1); got != (Range{k, k}) {
			t.Errorf("a row of window %d is in %v", k, got)
		}
	}
}

func TestTotalsAgainstNaive(t *testing.T) {
	seen := hardCases{}
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		s, keys := newSqueezed(t, r, seed%3 == 0, testConfig(r.Uint64()), NewTotals), 1+r.IntN(1<<r.IntN(10))
		model, passed := map[string][]int64{}, map[string]bool{}
		for range 30 {
			events, changed := make([]event, r.IntN(30)), map[string]bool{}
			for i := range events {
				e := event{key: strconv.Itoa(r.IntN(keys)), value: r.Int64N(90)}
				events[i], model[e.key], changed[e.key] = e, append(model[e.key], e.value), true
			}
			// An inner total is saved with its changes still to give.
			disturb := func() {
				if s.squeeze(); r.IntN(8) == 0 {
					if s.save(); r.IntN(2) == 0 {
						s.restart()
					}
				}
				seen.note("a changed key in a spill", s.shard.spilled.changed.Len() > 0)
				seen.note("a spilled key with shed values", s.shard.shed.Len() > 0 && s.shard.pane.size() == 0)
			}
			add(s.shard, events)
			disturb()
			inspectTotal(t, s.shard, strconv.Itoa(r.IntN(keys)), model)
			if s.shard.Changed() != (len(events) > 0) {
				t.Fatalf("seed %d: after %d events, Changed is %t", seed, len(events), s.shard.Changed())
			}
			for rows := s.shard.Changes(7); rows != nil; rows = s.shard.Changes(7) {
				for row := range rows.Len {
					key, passes := string(rows.Columns[0].Text(row)), r.IntN(2) == 0
					if before := s.shard.SetEmitted(row, passes); !changed[key] || before != passed[key] || rowText(rows, row) != naiveRow(key, model[key]) {
						t.Fatalf("seed %d: got %s (emitted before: %t), want %s (%t)", seed, rowText(rows, row), before, naiveRow(key, model[key]), passed[key])
					}
					delete(changed, key)
					passed[key] = passes
				}
				disturb()
			}
			if len(changed) > 0 {
				t.Fatalf("seed %d: no rows for %v", seed, changed)
			}
		}
	}
	seen.requireAll(t)
}

func inspectTotal(t *testing.T, shard *Totals, key string, model map[string][]int64) {
	only, listed, got, want := [][]byte{append([]byte{1}, key...)}, 0, "", ""
	shard.Keys(nil, func(int64, []byte) bool { listed++; return true })
	shard.Keys(only, func(int64, []byte) bool { want = naiveRow(key, model[key]); return true })
	if excerpt := shard.Excerpt(only, Never, new(1<<20)); excerpt.Due() != Never {
		got = rowText(excerpt.Next(), 0)
	}
	if got != want || (got == "") != (model[key] == nil) || listed != len(model) || shard.Partials() != listed {
		t.Fatalf("key %s is shown as %q among %d, want %q among %d", key, got, listed, want, len(model))
	}
}

func TestDamagedEntriesAreRefused(t *testing.T) {
	spec, stored := Spec{Size: 10, Slide: 10}, memory{}
	shard := NewWindows(testConfig(1), spec)
	add(shard, []event{{key: "a"}})
	shard.Save(stored)
	key := string(shard.segmentKey(Range{}, 0))
	sound := string(stored[key])
	for name, entry := range map[string][2]string{
		"cut short": {key, sound[:len(sound)-1]}, "a removed key": {key, sound + "\x05\x01a"},
		"an unknown key": {"x", sound}, "no progress": {string(progressKind), ""},
	} {
		shard = NewWindows(testConfig(1), spec)
		if err := cmp.Or(shard.Load([]byte(entry[0]), []byte(entry[1])), shard.Loaded()); !errors.Is(err, state.ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
