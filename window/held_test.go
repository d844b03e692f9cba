package window

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
	"github.com/weir/weir/state/statetest"
)

var heldTypes = []value.Type{value.Bigint, value.String, value.Double, value.Number, value.DecimalOf(30, 2), value.JSON, value.Boolean}

// heldRecord has one row of a column of each of heldTypes.
type heldRecord struct {
	side    int
	key     string
	time    int64
	order   [2]int64
	windows Range
	values  []value.Column
}

func randomHeldValues(r *rand.Rand, spread int) []value.Column {
	values := make([]value.Column, len(heldTypes))
	for i, t := range heldTypes {
		c, n := &values[i], r.IntN(spread)
		c.Reset(t, 1)
		switch {
		case r.IntN(8) == 0:
			c.Null[0] = true
		case t == value.String:
			c.SetText(0, []byte([]string{"", "a", "a\x00", "a\x00b", "a\x01", "b", strings.Repeat("long", 300)}[n%7]))
		case t == value.Double:
			c.SetFloat(0, []float64{0, math.Copysign(0, -1), -1.5, math.NaN(), math.Inf(1), 7}[n%6])
		case t == value.Number && r.IntN(2) == 0:
			c.SetNumberFloat(0, float64(n)/2)
		case t == value.Number:
			c.SetNumberInt(0, int64(n))
		case t == value.JSON:
			c.SetText(0, []byte([]string{`"a"`, `"a b"`, `10`, `9`, `[1]`, `true`}[n%6]))
		case t == value.Boolean:
			c.SetBool(0, n%2 == 0)
		case t == value.Bigint:
			c.SetInt(0, int64(n-1))
		default:
			c.SetDecimal(0, value.Int128{Hi: int64(n%3 - 1), Lo: uint64(n) << 60})
		}
	}
	return values
}

func heldText(columns []value.Column, row int) string {
	var text []byte
	for i := range columns {
		if c := &columns[i]; c.Null[row] {
			text = append(text, "NULL|"...)
		} else {
			text = append(c.AppendText(text, row), '|')
		}
	}
	return string(text)
}

// heldInput takes records of one side. Its Args are all their values, and its Carried the first few.
func heldInput(records []heldRecord, carried int) *Input {
	var keys value.Column
	keys.Reset(value.String, len(records))
	in := &Input{Side: records[0].side}
	for _, t := range heldTypes {
		in.Args = append(in.Args, new(value.Column))
		in.Args[len(in.Args)-1].Reset(t, len(records))
	}
	var rows []int32
	for row, rec := range records {
		keys.SetText(row, []byte(rec.key))
		for i, c := range in.Args {
			c.Copy(row, &rec.values[i], 0)
		}
		rows, in.Windows, in.Times = append(rows, int32(row)), append(in.Windows, rec.windows), append(in.Times, rec.time)
		in.Order[0], in.Order[1] = append(in.Order[0], rec.order[0]), append(in.Order[1], rec.order[1])
	}
	in.Carried = in.Args[:carried]
	in.Route([]*value.Column{&keys}, rows, len(rows), 1)
	return in
}

// heldStep is some records, and a watermark that follows them.
type heldStep struct {
	records   []heldRecord
	watermark int64
}

// randomHeldSteps makes records that are out of order, tied and repeated, but not late.
func randomHeldSteps(r *rand.Rand, spec *Spec, sides int) (steps []heldStep, all []heldRecord) {
	keys, spread, most, ahead := 1+r.IntN(12), 2+r.IntN(9), 1+r.IntN(25), 1+r.Int64N(30)
	watermark := r.Int64N(100) - 80
	for range 1 + r.IntN(14) {
		var step heldStep
		for range r.IntN(most + 1) {
			rec := heldRecord{
				side: r.IntN(sides), key: strconv.Itoa(r.IntN(keys)), time: watermark + r.Int64N(ahead),
				order: [2]int64{r.Int64N(4), r.Int64N(3)}, values: randomHeldValues(r, spread),
			}
			if spec != nil {
				rec.time -= r.Int64N(spec.Size)
				rec.windows = spec.Holding(rec.time)
				rec.windows.First = max(rec.windows.First, spec.Closed(watermark)+1)
			}
			for copies := 1 + r.IntN(5)/4*(1+r.IntN(2)); copies > 0 && !rec.windows.Empty(); copies-- {
				step.records = append(step.records, rec)
			}
		}
		watermark += r.Int64N(12) + r.Int64N(10)/9*100
		step.watermark = watermark
		steps, all = append(steps, step), append(all, step.records...)
	}
	return append(steps, heldStep{watermark: Finished}), all
}

func randomHeldSpec(r *rand.Rand) *Spec { return &Spec{Size: 1 + r.Int64N(20), Slide: 2 + r.Int64N(8)} }

// heldResult is a row, and the least watermark that lets it go.
type heldResult struct {
	text string
	time int64
	due  int64
}

func (h heldResult) String() string { return fmt.Sprint(h.text, "@", h.time) }

// heldTrial drives an operator with random pieces, saves and loads, and checks what Timed promises.
type heldTrial struct {
	*testing.T
	r       *rand.Rand
	build   func() Timed
	carried [2]int
	spec    *Spec

	op     Timed
	stored memory
	saved  int // one time in so many

	// shrunk, unless it is 0, makes it Shrink one time in so many. build must then give the operator cold.
	shrunk int
	cold   *state.Cold
	// spilled is set if anything has been, and seen is called after each Shrink.
	spilled bool
	seen    func()
}

// start builds an operator from what is stored.
func (x *heldTrial) start() {
	entries := &statetest.Entries{Stored: x.stored}
	x.cold = state.NewCold(entries)
	x.cold.BlockBytes, x.cold.Room = 64<<x.r.IntN(7), 256<<x.r.IntN(12)
	x.op = x.build()
	keys := slices.Sorted(maps.Keys(x.stored))
	for _, i := range x.r.Perm(len(keys)) {
		load := x.op.Load
		if state.IsCold([]byte(keys[i])) {
			load = x.cold.Load
		}
		if err := load([]byte(keys[i]), x.stored[keys[i]]); err != nil {
			x.Fatal(err)
		}
	}
	if err := x.cold.Loaded(); err != nil {
		x.Fatal(err)
	}
}

func (x *heldTrial) perhapsShrink() {
	if x.shrunk > 0 && x.r.IntN(x.shrunk) == 0 {
		op := x.op.(Spiller)
		op.Shrink(op.Bytes() / 2 * x.r.IntN(2))
		if x.spilled = x.spilled || x.cold.Usage().Stored > 0; x.seen != nil {
			x.seen()
		}
	}
	if x.shrunk > 0 && x.r.IntN(3) == 0 {
		x.cold.Tidy()
	}
}

func (x *heldTrial) perhapsRestart() {
	x.perhapsShrink()
	if x.r.IntN(x.saved) > 0 {
		return
	}
	before, unsaved := maps.Clone(x.stored), x.op.Unsaved()
	if x.op.Save(x.stored); unsaved == 0 && !maps.EqualFunc(before, x.stored, slices.Equal) || x.op.Unsaved() != 0 {
		x.Fatalf("Unsaved is %d before a save and %d after", unsaved, x.op.Unsaved())
	}
	for x.cold.Save(x.stored); x.r.IntN(2) == 0; {
		due := x.op.Due()
		if x.start(); x.op.Due() != due {
			x.Fatalf("Due was %d, and is %d after a load", due, x.op.Due())
		}
		if x.r.IntN(2) == 0 {
			x.op.Save(x.stored)
		}
	}
	if x.r.IntN(4) == 0 {
		shown, limit := 0, x.r.IntN(40)
		x.op.Peek(KeyFilter{}, limit, func(rows *Rows) { shown += rows.Len })
		if most := min(limit, x.op.Partials()); shown > most || shown < most && !x.spilled { // spent rows can be counted for a while
			x.Fatalf("Peek shows %d of %d rows, with a limit of %d", shown, x.op.Partials(), limit)
		}
	}
}

func (x *heldTrial) add(records []heldRecord) {
	records = slices.Clone(records)
	x.r.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	for len(records) > 0 {
		n := 1
		for n < len(records) && records[n].side == records[0].side && x.r.IntN(8) > 0 {
			n++
		}
		in := heldInput(records[:n], x.carried[records[0].side])
		x.op.Add(in, in.ByShard[0])
		records = records[n:]
		x.perhapsRestart()
	}
}

// run returns the results in the order they came. check, if not nil, is called when each watermark has been dealt with.
func (x *heldTrial) run(steps []heldStep, want []heldResult, check func(step int)) (got []string) {
	x.stored, x.saved, x.spilled = memory{}, 1+x.r.IntN(12), false
	x.start()
	piece := 1 + x.r.IntN(1+x.r.IntN(40))
	floor, lastWindow, partial := Unknown, int64(math.MinInt64), false
	var early []heldRecord // of the next step, added while this one's rows are being released
	for i, step := range steps {
		x.add(step.records[len(early):])
		early = nil
		awaited := x.op.Awaited()
		for done := false; !done; {
			due, horizon := x.op.Due(), x.op.Horizon(step.watermark, 1+x.r.IntN(30))
			if horizon > step.watermark || horizon < min(due, step.watermark) {
				x.Fatalf("Horizon is %d with Due %d and a watermark of %d", horizon, due, step.watermark)
			}
			for {
				floor = max(floor, min(x.op.Hold(), horizon-1))
				due = x.op.Due()
				rows := x.op.Release(horizon, piece)
				if rows == nil {
					break
				}
				if due > horizon || rows.Len > piece || len(rows.Times) != rows.Len || awaited == Unknown && rows.Len > 0 {
					x.Fatalf("%d rows at %d, with Due %d, Awaited %d and pieces of %d", rows.Len, horizon, due, awaited, piece)
				}
				if x.spec != nil && (rows.Window < lastWindow || partial != (rows.Window == lastWindow)) {
					x.Fatalf("window %d follows %d, of which Partial was %v", rows.Window, lastWindow, partial)
				}
				lastWindow, partial = rows.Window, rows.Partial
				for row, time := range rows.Times {
					if got = append(got, heldResult{text: heldText(rows.Columns, row), time: time}.String()); time < floor {
						x.Fatalf("a row of time %d follows a Hold of %d", time, floor)
					}
				}
				if x.perhapsRestart(); early == nil && i+1 < len(steps) && x.r.IntN(6) == 0 {
					early = steps[i+1].records[:len(steps[i+1].records)/2]
					x.add(early)
				}
			}
			if due = x.op.Due(); due <= horizon && due != Never || partial && (x.spec != nil || !x.spilled) {
				x.Fatalf("Release gave nil at %d, with Due %d and Partial %v", horizon, due, partial)
			}
			if horizon >= awaited && len(early) == 0 && x.op.Awaited() != Unknown {
				x.Fatalf("Awaited was %d, and at %d it is %d", awaited, horizon, x.op.Awaited())
			}
			done = horizon == step.watermark
		}
		var due []string
		for _, w := range want {
			if w.due <= step.watermark {
				due = append(due, w.String())
			}
		}
		if slices.Sort(due); !slices.Equal(slices.Sorted(slices.Values(got)), due) {
			x.Fatalf("at %d, got %d rows and want %d:\n%.2000q\n%.2000q", step.watermark, len(got), len(due), slices.Sorted(slices.Values(got)), due)
		}
		if check != nil && len(early) == 0 {
			check(i)
		}
	}
	for x.cold.Tidy() {
	}
	x.cold.Save(x.stored)
	if x.op.Save(x.stored); len(x.stored) > 0 || x.op.Partials() > 0 || x.op.Hold() != Never {
		x.Fatalf("at the end, %d entries and %d rows are left", len(x.stored), x.op.Partials())
	}
	return got
}

func forHeldSeeds(t *testing.T, seeds uint64, trial func(t *testing.T, r *rand.Rand)) {
	for seed := range seeds {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { trial(t, rand.New(rand.NewPCG(seed, 7))) }) {
			return
		}
	}
}

// heldLoad is a steady stream, in which each key lasts a while and a few rows are far ahead.
type heldLoad struct {
	in        Input
	keys, n   value.Column
	text      value.Column
	rows      []int32
	now, side int64
}

var (
	heldLoadSpec  = Spec{Size: 4000, Slide: 1000}
	heldLoadTypes = []value.Type{value.Bigint, value.String}
)

func (l *heldLoad) next(ahead int64) *Input {
	const n = 500
	in := &l.in
	if l.rows == nil {
		in.Args, in.Carried = []*value.Column{&l.n}, []*value.Column{&l.n, &l.text}
		in.Times, in.Windows, in.Order = make([]int64, n), make([]Range, n), [2][]int64{make([]int64, n), make([]int64, n)}
		for row := range int32(n) {
			l.rows = append(l.rows, row)
		}
	}
	l.keys.Reset(value.Bigint, n)
	l.n.Reset(value.Bigint, n)
	l.text.Reset(value.String, n)
	for row := range n {
		l.now++
		scattered := int64(uint64(l.now) * 0x9e3779b97f4a7c15 >> 40)
		l.keys.SetInt(row, l.now/2000*1000+scattered%300)
		l.n.SetInt(row, scattered)
		l.text.SetText(row, []byte("some twenty-odd letters"))
		if in.Times[row], in.Order[0][row] = l.now+scattered%50, l.now; row == 0 {
			in.Times[row] += ahead
		}
		in.Windows[row] = heldLoadSpec.Holding(in.Times[row])
	}
	in.Side, l.side = int(l.side), 1-l.side
	in.Route([]*value.Column{&l.keys}, l.rows, n, 1)
	return in
}

func (l *heldLoad) feed(op Timed, ahead int64) (results int) {
	in := l.next(ahead)
	op.Add(in, in.ByShard[0])
	for rows := op.Release(l.now, 1024); rows != nil; rows = op.Release(l.now, 1024) {
		results += rows.Len
	}
	return results
}

func heldOperators() map[string]func() Timed {
	join := JoinConfig{Config: Config{Salt: 0x9e3779b97f4a7c15}, Sides: [2][]value.Type{heldLoadTypes, heldLoadTypes}, Outer: [2]bool{true}}
	ranking := func(limit int64) func() Timed {
		return func() Timed {
			return NewRanking(RankingConfig{Config: Config{Carried: heldLoadTypes}, Spec: &heldLoadSpec, Sort: []SortKey{{Descending: true}}, Limit: limit})
		}
	}
	return map[string]func() Timed{
		"sort": ranking(-1), "top": ranking(1),
		"window join":   func() Timed { return NewWindowJoin(join, heldLoadSpec) },
		"interval join": func() Timed { return NewIntervalJoin(join, -500, 3000) },
	}
}

// heldMeter counts what is written.
type heldMeter struct {
	memory
	written int
}

func (m *heldMeter) Put(key, stored []byte) {
	m.written += len(stored)
	m.memory.Put(key, stored)
}

func (m *heldMeter) bytes() (n int) {
	for _, stored := range m.memory {
		n += len(stored)
	}
	return n
}

func TestHeldStateIsLevelAndWrittenOnce(t *testing.T) {
	for name, build := range heldOperators() {
		t.Run(name, func(t *testing.T) {
			// The rows that are far ahead would keep every block, if nothing moved them.
			const rounds, ahead, rowBytes = 400, 1 << 30, 70
			var load, straightLoad heldLoad
			op, straight, stored, early := build(), build(), &heldMeter{memory: memory{}}, 0
			for round := range rounds {
				if got, want := load.feed(op, ahead), straightLoad.feed(straight, ahead); got != want {
					t.Fatalf("%d rows in round %d, and %d with no restarts", got, round, want)
				}
				if op.Save(stored); round < rounds/10 {
					early = max(early, stored.bytes())
				} else if stored.bytes() > 2*early {
					t.Fatalf("%d bytes in round %d, after %d at first", stored.bytes(), round, early)
				}
				if round%97 == 96 {
					op = build()
					stored.loadInto(t, rand.New(rand.NewPCG(1, 1)), op)
				}
			}
			if stored.written > 2*rowBytes*int(load.now) {
				t.Errorf("%d bytes were written for %d rows", stored.written, load.now)
			}
		})
	}
}

func TestHeldRowsThatComeAndGoAreNotWritten(t *testing.T) {
	for name, build := range heldOperators() {
		var load heldLoad
		op, stored := build(), &heldMeter{memory: memory{}}
		load.feed(op, 0)
		for op.Release(Finished, 100) != nil {
		}
		if op.Save(stored); stored.written > 0 {
			t.Errorf("%s wrote %d bytes", name, stored.written)
		}
	}
}

func TestHeldOperatorsDoNotAllocatePerRow(t *testing.T) {
	for name, build := range heldOperators() {
		var load heldLoad
		op := build()
		round := func() {
			load.feed(op, 0)
			op.Discard()
		}
		for range 60 {
			round()
		}
		if n := testing.AllocsPerRun(40, round); n > 5 {
			t.Errorf("%s: %v allocations for 500 rows", name, n)
		}
	}
}

// damageHeld loads each entry cut short or with a byte changed. use is called on those that are accepted.
func damageHeld(t *testing.T, stored memory, load func(memory) (use func(), err error)) {
	t.Helper()
	refused := 0
	try := func(key string, damaged []byte) {
		all := maps.Clone(stored)
		all[key] = damaged
		if use, err := load(all); err == nil {
			use()
		} else if refused++; !errors.Is(err, state.ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
	for key, sound := range stored {
		for at := range min(len(sound), 120) {
			try(key, sound[:at])
			try(key, slices.Concat(sound[:at], []byte{sound[at] ^ 0x85}, sound[at+1:]))
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
	for _, key := range []string{"", "?", "0", "r12345678\x07"} {
		if _, err := load(memory{key: {1}}); !errors.Is(err, state.ErrDamaged) {
			t.Errorf("key %q: got %v", key, err)
		}
	}
}

func TestDamagedHeldRowsAreRefused(t *testing.T) {
	for name, build := range heldOperators() {
		t.Run(name, func(t *testing.T) {
			var load heldLoad
			op, stored := build(), memory{}
			for range 2 {
				op.Add(load.next(0), load.rows[:20])
			}
			op.Release(1000, 3)
			op.Save(stored)
			damageHeld(t, stored, func(all memory) (func(), error) {
				op := build()
				for key, entry := range all {
					if err := op.Load([]byte(key), entry); err != nil {
						return nil, err
					}
				}
				return func() { op.Release(2000, 100) }, nil
			})
		})
	}
}

func BenchmarkHeld(b *testing.B) {
	for name, build := range heldOperators() {
		b.Run(name, func(b *testing.B) {
			var load heldLoad
			op, results := build(), 0
			b.ReportAllocs()
			for b.Loop() {
				results += load.feed(op, 0)
				op.Discard()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(load.now), "ns/row")
			b.ReportMetric(float64(results)/float64(load.now), "results/row")
		})
	}
}
