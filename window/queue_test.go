package window

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// sequenceRecord is a test's record. A negative key or number is NULL.
type sequenceRecord struct {
	key, number   int
	time          int64
	source, place int64
}

// The arguments that a sequenceRecord has.
const (
	sequenceNumber = iota
	sequenceText
	sequenceDouble
	sequenceMixed
	sequenceTime
	sequenceSource
	sequencePlace
)

var (
	sequenceArgs    = []value.Type{value.Bigint, value.String, value.Double, value.Number, value.Timestamp, value.Bigint, value.Bigint}
	sequenceCarried = []value.Type{value.Bigint, value.String}
)

func sequenceCalls() (calls []aggregator.Call) {
	for input, funcs := range [][]aggregator.Func{
		sequenceNumber: {aggregator.CountRows, aggregator.Sum, aggregator.Min, aggregator.Percentile, aggregator.ArrayAgg, aggregator.ApproxCountDistinct},
		sequenceText:   {aggregator.Max, aggregator.CountDistinct, aggregator.First, aggregator.Last},
		sequenceDouble: {aggregator.Avg, aggregator.VarPop},
		sequenceMixed:  {aggregator.Sum, aggregator.CountDistinct},
	} {
		for _, f := range funcs {
			calls = append(calls, aggregator.Call{
				Func: f, Arg: sequenceArgs[input], Input: input, Fraction: 0.5, Order: []int{sequenceTime, sequenceSource, sequencePlace},
			})
		}
	}
	return calls
}

func sequenceConfig(r *rand.Rand) Config {
	calls := sequenceCalls()
	r.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
	return Config{Keys: []value.Type{value.String}, Calls: calls[:r.IntN(6)], Args: sequenceArgs, Carried: sequenceCarried, Salt: r.Uint64()}
}

func sequenceInput(records []sequenceRecord) *Input {
	in, n := new(Input), len(records)
	for _, t := range sequenceArgs {
		c := new(value.Column)
		c.Reset(t, n)
		in.Args = append(in.Args, c)
	}
	var keys value.Column
	keys.Reset(value.String, n)
	rows := make([]int32, n)
	for row, r := range records {
		keys.SetText(row, []byte(strconv.Itoa(r.key)))
		text := strconv.Itoa(r.number)
		if r.number == 17 {
			text = strings.Repeat("long", slabLarge/3)
		}
		in.Args[sequenceNumber].SetInt(row, int64(r.number))
		in.Args[sequenceText].SetText(row, []byte(text))
		in.Args[sequenceDouble].SetFloat(row, float64(r.number)/4)
		if in.Args[sequenceMixed].SetNumberInt(row, int64(r.number)); r.number%5 == 0 {
			in.Args[sequenceMixed].SetNumberFloat(row, float64(r.number)+0.5)
		}
		for _, c := range in.Args[:sequenceTime] {
			c.Null[row] = r.number < 0
		}
		in.Args[sequenceTime].SetInt(row, r.time)
		in.Args[sequenceSource].SetInt(row, r.source)
		in.Args[sequencePlace].SetInt(row, r.place)
		rows[row], keys.Null[row] = int32(row), r.key < 0
	}
	in.Times, in.Order = in.Args[sequenceTime].Ints, [2][]int64{in.Args[sequenceSource].Ints, in.Args[sequencePlace].Ints}
	in.Carried = []*value.Column{in.Args[sequencePlace], in.Args[sequenceText]}
	in.Route([]*value.Column{&keys}, rows, n, 1)
	return in
}

func sequenceAdd(to Operator, records ...sequenceRecord) {
	in := sequenceInput(records)
	to.Add(in, in.ByShard[0])
}

func sequenceValue(c *value.Column, row int) string {
	if c.Null[row] {
		return "NULL"
	}
	return string(c.AppendText(nil, row))
}

// sequenceRow is a result: its event time, the watermark that lets it go, and its columns.
type sequenceRow struct {
	time, due int64
	text      string
}

func sequenceRowText(rows *Rows, row int) string {
	var texts []string
	for i := range rows.Columns {
		texts = append(texts, sequenceValue(&rows.Columns[i], row))
	}
	return strings.Join(texts, " ")
}

// sequenceAggregates works calls out from scratch, in one cell.
func sequenceAggregates(calls []aggregator.Call, in *Input, rows []int32) (texts []string) {
	set, out := aggregator.NewSet(calls), make([]value.Column, len(calls))
	cell := set.Extend(nil)
	set.Lift(make([]int32, len(rows)), in.Args, rows)
	set.LowerCells(cell, out, nil)
	for i := range out {
		texts = append(texts, sequenceValue(&out[i], 0))
	}
	return texts
}

// sequenceWindow is the text of a window's row.
func sequenceWindow(calls []aggregator.Call, in *Input, key int, rows []int32, start, end int64) string {
	texts := []string{strconv.Itoa(key)}
	if key < 0 {
		texts[0] = "NULL"
	}
	texts = append(texts, sequenceAggregates(calls, in, rows)...)
	bounds := sequenceInput([]sequenceRecord{{time: start}, {time: end}}).Args[sequenceTime]
	return strings.Join(append(texts, sequenceValue(bounds, 0), sequenceValue(bounds, 1)), " ")
}

// sequenceStep is some records, and the watermark after them.
type sequenceStep struct {
	records   []sequenceRecord
	watermark int64
}

// randomSequence returns the steps of a run, and all their records in order.
func randomSequence(r *rand.Rand) (steps []sequenceStep, all []sequenceRecord) {
	keys, disorder, pace := 1+r.IntN(1<<r.IntN(7)), 1+r.Int64N(1<<r.IntN(9)), 1+r.Int64N(1<<r.IntN(7))
	watermark := int64(-60)
	for range 14 {
		records := make([]sequenceRecord, r.IntN(1<<r.IntN(7)))
		for i := range records {
			records[i] = sequenceRecord{r.IntN(keys+1) - 1, r.IntN(22) - 3, watermark + r.Int64N(disorder), r.Int64N(3), r.Int64N(100)<<16 + int64(len(all))}
			all = append(all, records[i])
		}
		watermark += r.Int64N(pace)
		steps = append(steps, sequenceStep{records, watermark})
	}
	steps[len(steps)-1].watermark = Finished
	slices.SortFunc(all, func(a, b sequenceRecord) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.source, b.source), cmp.Compare(a.place, b.place))
	})
	return steps, all
}

// sequencePasts returns, for each record, the rows of its key since that was last forgotten, up to its own.
func sequencePasts(all []sequenceRecord, ttl int64) (pasts [][]int32) {
	byKey := map[int][]int32{}
	for row, r := range all {
		past := byKey[r.key]
		if n := len(past); n > 0 && ttl > 0 && r.time-all[past[n-1]].time > ttl {
			past = nil
		}
		byKey[r.key] = append(past, int32(row))
		pasts = append(pasts, byKey[r.key])
	}
	return pasts
}

// runSequence checks an operator's rows and its contract, with saves, restarts and spills. It returns what is left stored.
func runSequence(t *testing.T, r *rand.Rand, build func(*state.Cold) Timed, steps []sequenceStep, want []sequenceRow) memory {
	t.Helper()
	rig := newSequenceRig(t, build, 256<<r.IntN(12), 64<<r.IntN(7))
	op, given, spills, shrunk := rig.op, 0, r.IntN(3) > 0, 1+r.IntN(12)
	disturb := func() {
		if spills && r.IntN(shrunk) == 0 {
			hold := op.Hold()
			if rig.shrink(rig.op.Bytes() / 2 * r.IntN(2)); op.Hold() < hold {
				t.Fatalf("shrinking took the hold back from %d to %d", hold, op.Hold())
			}
		}
		switch r.IntN(12) {
		case 6, 7, 8:
			rig.cold.Tidy()
		case 0, 1:
			if rig.save(); op.Unsaved() != 0 {
				t.Fatalf("%d unsaved after a save", op.Unsaved())
			}
		case 2, 3:
			rig.save()
			before := [...]int64{op.Hold(), op.Awaited(), int64(op.Partials())}
			rig.restart(r)
			if op = rig.op; before != [...]int64{op.Hold(), op.Awaited(), int64(op.Partials())} {
				t.Fatalf("a restart changed the hold, awaited or partials from %v", before)
			}
		case 4:
			limit, seen := r.IntN(9), 0
			if op.Peek(KeyFilter{}, limit, func(rows *Rows) { seen += rows.Len }); seen > limit {
				t.Fatalf("peeked at %d rows, over %d", seen, limit)
			}
		case 5:
			forceShrink(op)
		}
	}
	for _, step := range steps {
		for rest := step.records; len(rest) > 0; disturb() {
			n := 1 + r.IntN(len(rest))
			sequenceAdd(op, rest[:n]...)
			rest = rest[n:]
		}
		hold, awaited := op.Hold(), op.Awaited()
		for calls := 0; op.Due() <= min(step.watermark, Never-1); calls++ {
			due, piece := op.Due(), 1+r.IntN(1<<r.IntN(8))
			horizon := op.Horizon(step.watermark, 1+r.IntN(60))
			if horizon < due || horizon > step.watermark || calls > 5000 {
				t.Fatalf("call %d: horizon %d, due %d, watermark %d", calls, horizon, due, step.watermark)
			}
			if op.Release(due-1, piece) != nil {
				t.Fatalf("rows before %d, when they are due", due)
			}
			rows := op.Release(horizon, piece)
			if rows == nil {
				if op.Due() <= min(horizon, Never-1) {
					t.Fatalf("no rows at %d, yet due at %d", horizon, op.Due())
				}
				continue
			}
			if sequenceCases["a pause"] = sequenceCases["a pause"] || rows.Partial; rows.Len == 0 && !rows.Partial || rows.Len > piece || len(rows.Failures) > 0 || given+rows.Len > len(want) {
				t.Fatalf("%d rows for a piece of %d, after %d of %d; failures %v", rows.Len, piece, given, len(want), rows.Failures)
			}
			for row := range rows.Len {
				got := sequenceRowText(rows, row)
				if _, tied := op.(*Sessions); tied && spills { // those that end together can come in any order
					i := max(slices.IndexFunc(want[given:], func(w sequenceRow) bool { return w.text == got && w.time == want[given].time }), 0)
					want[given], want[given+i] = want[given+i], want[given]
				}
				w := want[given]
				if given++; got != w.text || rows.Times[row] != w.time {
					t.Fatalf("row %d:\n got %d %.300s\nwant %d %.300s", given, rows.Times[row], got, w.time, w.text)
				}
				if w.due > horizon || w.due > awaited || w.time < hold {
					t.Fatalf("%.99v came at %d, with hold %d and awaited %d", fmt.Sprint(w), horizon, hold, awaited)
				}
			}
			disturb()
		}
		if given < len(want) && want[given].due <= step.watermark {
			t.Fatalf("row %d did not come at %d", given, step.watermark)
		}
		if a := op.Awaited(); a != Unknown && a <= step.watermark {
			t.Fatalf("it awaits %d at %d", a, step.watermark)
		}
	}
	if op.Hold() != Never || op.Release(Finished, 1) != nil {
		t.Fatal("it holds rows at the end")
	}
	rig.tidy()
	return rig.saved.Stored
}

// forceShrink rebuilds an operator as it would after a burst.
func forceShrink(op Timed) {
	switch op := op.(type) {
	case *Sessions:
		op.closing = nil
		op.rebuild(op.build)
	case *RowWindows:
		op.rebuild(op.build)
		op.loaded = true
	case *Analytics:
		op.rebuild(op.build)
		op.loaded = true
	}
}

func forSequenceSeeds(t *testing.T, seeds uint64, trial func(t *testing.T, r *rand.Rand), cases ...string) {
	clear(sequenceCases)
	ran := uint64(0)
	for seed := range seeds {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { ran++; trial(t, rand.New(rand.NewPCG(seed, 7))) }) {
			return
		}
	}
	for _, name := range cases {
		if ran == seeds && !sequenceCases[name] {
			t.Errorf("no seed had %s", name)
		}
	}
}

func TestSlabClassesFit(t *testing.T) {
	rooms := map[int]uint32{}
	for size := range uint32(slabLarge + 1) {
		class, room := slabClass(size)
		if known, ok := rooms[class]; class >= slabClasses || room < size || room > size+size/4+8 || ok && known != room {
			t.Fatalf("size %d has class %d and room %d", size, class, room)
		}
		rooms[class] = room
	}
}

func TestQueueBreaksTiesByBytes(t *testing.T) {
	for _, numbers := range [][]int{{1, 2, 3}, {3, 1, 2}, {2, 3, 1}} {
		op := NewAnalytic(AnalyticConfig{Config: Config{Carried: sequenceCarried}, Limit: -1})
		for _, n := range numbers {
			sequenceAdd(op, sequenceRecord{number: n})
		}
		rows := op.Release(1, 9)
		if got := string(rows.Columns[1].Bytes); got != "123" {
			t.Errorf("%v came out as %s", numbers, got)
		}
	}
}
