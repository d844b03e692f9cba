package window

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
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
	spec    Spec
	shard   *Windows
	stored  memory
	model   map[int64]map[string][]int64
	seen    map[string]bool
	closing int64
}

func (x *trial) feed(n, keys int, watermark int64) {
	var events []event
	for range n {
		at := watermark - x.spec.Size + x.Int64N(x.spec.Size+2*x.spec.Slide)
		e := event{strconv.Itoa(x.IntN(keys)), x.Int64N(20) - 10, x.spec.Holding(at)}
		if open := x.spec.Closed(watermark) + 1; e.windows.First < open {
			e.windows.First = open
			x.seen["a straggler"] = x.seen["a straggler"] || !e.windows.Empty()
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
	if x.IntN(6) > 0 {
		return
	}
	depths := map[Range]uint8{}
	for r, p := range x.shard.panes {
		if p.stored {
			depths[r] = p.depth
		}
	}
	x.shard.Save(x.stored)
	for r, depth := range depths {
		x.seen["a pane outgrowing its buckets"] = x.seen["a pane outgrowing its buckets"] || x.shard.panes[r].depth > depth
	}
	if x.IntN(2) == 0 {
		x.shard = NewWindows(x.shard.Config, x.spec)
		x.stored.loadInto(x.T, x.Rand, x.shard)
		x.seen["a restart inside a window"] = x.seen["a restart inside a window"] || partial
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
			x.check(rows)
			given += rows.Len
			x.perhapsRestart(rows.Partial)
		}
		if horizon < due || horizon > through || horizon > due && given > budget {
			x.Fatalf("from window %d up to %d, the horizon %d gave %d rows for a budget of %d", due, through, horizon, given, budget)
		}
		x.seen["a horizon short of the watermark"] = x.seen["a horizon short of the watermark"] || due < horizon && horizon < through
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
	seen := map[string]bool{}
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			spec, keys, batch := Spec{Size: 1 + r.Int64N(30), Slide: 1 + r.Int64N(10)}, 1+r.IntN(12), 20
			if seed%30 == 0 {
				spec, keys, batch = Spec{Size: 40 + int64(seed%60), Slide: 40}, 1500, 500
			}
			x := trial{t, r, spec, NewWindows(testConfig(r.Uint64()), spec), memory{}, map[int64]map[string][]int64{}, seen, Unknown}
			watermark, piece := r.Int64N(200)-150, 1+keys/(1+r.IntN(4))
			for range 25 {
				x.feed(r.IntN(batch), keys, watermark)
				x.perhapsRestart(false)
				if watermark += r.Int64N(6); r.IntN(20) == 0 {
					watermark += 1e9
				}
				x.close(watermark, piece)
			}
			x.close(Finished, piece)
			if x.shard.Save(x.stored); len(x.stored)+len(x.shard.panes)+len(x.shard.groups.byKey) > 0 || x.shard.Awaited() != Unknown {
				t.Errorf("%d stored entries, %d panes and %d groups are left", len(x.stored), len(x.shard.panes), len(x.shard.groups.byKey))
			}
		})
	}
	for _, hard := range []string{"a straggler", "a pane outgrowing its buckets", "a restart inside a window", "a horizon short of the watermark"} {
		if !seen[hard] {
			t.Errorf("%s never came up", hard)
		}
	}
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
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		shard, stored, keys := NewTotals(testConfig(r.Uint64())), memory{}, 1+r.IntN(400)
		model, passed := map[string][]int64{}, map[string]bool{}
		for range 30 {
			events, changed := make([]event, r.IntN(30)), map[string]bool{}
			for i := range events {
				e := event{key: strconv.Itoa(r.IntN(keys)), value: r.Int64N(9)}
				events[i], model[e.key], changed[e.key] = e, append(model[e.key], e.value), true
			}
			if add(shard, events); shard.Changed() != (len(events) > 0) {
				t.Fatalf("seed %d: after %d events, Changed is %t", seed, len(events), shard.Changed())
			}
			for rows := shard.Changes(7); rows != nil; rows = shard.Changes(7) {
				for row := range rows.Len {
					key, passes := string(rows.Columns[0].Text(row)), r.IntN(2) == 0
					if before := shard.SetEmitted(row, passes); !changed[key] || before != passed[key] || rowText(rows, row) != naiveRow(key, model[key]) {
						t.Fatalf("seed %d: got %s (emitted before: %t), want %s (%t)", seed, rowText(rows, row), before, naiveRow(key, model[key]), passed[key])
					}
					delete(changed, key)
					passed[key] = passes
				}
			}
			if len(changed) > 0 {
				t.Fatalf("seed %d: no rows for %v", seed, changed)
			}
			if r.IntN(2) == 0 {
				if shard.Save(stored); r.IntN(2) == 0 {
					shard = NewTotals(shard.Config)
					stored.loadInto(t, r, shard)
				}
			}
		}
	}
}

func TestDamagedEntriesAreRefused(t *testing.T) {
	spec, stored := Spec{Size: 10, Slide: 10}, memory{}
	shard := NewWindows(testConfig(1), spec)
	add(shard, []event{{key: "a"}})
	shard.Save(stored)
	key := string(shard.appendBucketKey(nil, Range{}, 0, 0))
	sound := string(stored[key])
	for name, entry := range map[string][2]string{
		"cut short": {key, sound[:len(sound)-1]}, "a key twice": {key, strings.Repeat(sound, 2)},
		"an unknown key": {"x", sound}, "no progress": {string(progressKind), ""},
	} {
		if err := NewWindows(testConfig(1), spec).Load([]byte(entry[0]), []byte(entry[1])); !errors.Is(err, state.ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
