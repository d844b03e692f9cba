package window

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// sequenceOperators has one of each kind, which remembers about back rows or milliseconds of a key.
func sequenceOperators(back, ttl int64) map[string]func() Timed { return sequencesOn(nil, back, ttl) }

func sequencesOn(cold *state.Cold, back, ttl int64) map[string]func() Timed {
	sum, least := aggregator.Call{Func: aggregator.Sum, Arg: value.Bigint}, aggregator.Call{Func: aggregator.Min, Arg: value.Bigint}
	c := Config{Keys: []value.Type{value.String}, Calls: []aggregator.Call{sum, least}, Args: sequenceArgs[:1], Carried: sequenceCarried, TTL: ttl, Cold: cold}
	analytic := func(limit int64, functions ...Analytic) func() Timed {
		return func() Timed { return NewAnalytic(AnalyticConfig{Config: c, Functions: functions, Limit: limit}) }
	}
	return map[string]func() Timed{
		"sessions":    func() Timed { return NewSessions(c, back) },
		"row windows": func() Timed { return NewRowWindows(c, back, 2) },
		"delay":       analytic(-1),
		"duplicates":  analytic(1, Analytic{Kind: Numbering}),
		"lag":         analytic(-1, Analytic{Kind: Lag, Back: back, Default: -1}, Analytic{Kind: Numbering, Ranker: Rank}),
		"rows":        analytic(-1, Analytic{Kind: Trailing, Back: back, Call: sum}, Analytic{Kind: Trailing, Back: back, Call: least}),
		"range":       analytic(-1, Analytic{Kind: Trailing, Back: back, ByTime: true, Call: sum}),
		"unbounded":   analytic(-1, Analytic{Kind: Trailing, Back: -1, ByTime: true, Call: sum}),
	}
}

func releaseSequence(op Timed, watermark int64) {
	for op.Release(op.Horizon(watermark, 4096), 1024) != nil || op.Due() <= min(watermark, Never-1) {
		continue
	}
}

// sequenceFeed gives the same rows again and again, at later times and a little out of order.
type sequenceFeed struct {
	in  *Input
	now int64
}

func newSequenceFeed(rows, keys int) *sequenceFeed {
	records := make([]sequenceRecord, rows)
	for i := range records {
		records[i] = sequenceRecord{key: i * 7 % keys, number: i % 13, time: int64(i ^ 5), place: int64(i)}
	}
	return &sequenceFeed{in: sequenceInput(records)}
}

func (f *sequenceFeed) step(op Timed) {
	op.Add(f.in, f.in.ByShard[0])
	for row := range f.in.Times {
		f.in.Times[row] += int64(len(f.in.Times))
	}
	f.now += int64(len(f.in.Times))
	releaseSequence(op, f.now-50)
}

// sequenceWriter counts the bytes that are written to it.
type sequenceWriter struct {
	memory
	written int
}

func (w *sequenceWriter) Put(key, stored []byte) {
	w.written += len(key) + len(stored)
	w.memory.Put(key, stored)
}

func (w *sequenceWriter) size() (n int) {
	for key, stored := range w.memory {
		n += len(key) + len(stored)
	}
	return n
}

func TestSequencesAllocateNothingPerRow(t *testing.T) {
	for name, build := range sequenceOperators(20, 5000) {
		op, feed := build(), newSequenceFeed(1024, 50)
		for range 30 {
			feed.step(op)
		}
		if n := testing.AllocsPerRun(10, func() { feed.step(op); op.Discard() }); n > 2 {
			t.Errorf("%s: %v allocations for 1024 rows", name, n)
		}
	}
}

func TestSequenceStateStaysLevel(t *testing.T) {
	for name, build := range sequenceOperators(10, 300) {
		op, stored, r := build(), &sequenceWriter{memory: memory{}}, rand.New(rand.NewPCG(1, 1))
		var early [3]int
		for step := range 200 {
			records := make([]sequenceRecord, 100)
			for i := range records {
				records[i] = sequenceRecord{key: 1000 + step*10 + r.IntN(40), time: int64(step*100 + r.IntN(300)), place: int64(i)}
			}
			sequenceAdd(op, records...)
			releaseSequence(op, int64(step*100))
			op.Save(stored)
			for i, n := range [...]int{op.Partials(), stored.size(), len(stored.memory)} {
				if step < 20 {
					early[i] = max(early[i], n)
				} else if n > early[i]*3/2+2 {
					t.Fatalf("%s: at step %d, measure %d has grown from %d to %d", name, step, i, early[i], n)
				}
			}
		}
	}
}

func TestSequencesWriteWhatChanged(t *testing.T) {
	for name, build := range sequenceOperators(20000, 0) {
		op, stored, feed := build(), &sequenceWriter{memory: memory{}}, newSequenceFeed(256, 1)
		for range 100 {
			feed.step(op)
		}
		if op.Save(stored); stored.written != stored.size() {
			t.Errorf("%s: %d bytes were written to keep %d", name, stored.written, stored.size())
		}
		for range 20 {
			feed.step(op)
			stored.written = 0
			if op.Save(stored); stored.written > 256*24 {
				t.Fatalf("%s: %d bytes were written for 256 rows, of %d kept", name, stored.written, stored.size())
			}
		}
	}
}

func TestSequencesShrinkAfterABurst(t *testing.T) {
	for name, build := range sequenceOperators(10, 100) {
		op, stored := build(), memory{}
		records := make([]sequenceRecord, 5000)
		for i := range records {
			records[i].key = i
		}
		sequenceAdd(op, records...)
		for now := int64(5); now < 8000; now += 200 {
			sequenceAdd(op, sequenceRecord{time: now})
			releaseSequence(op, now)
			op.Save(stored)
		}
		var all []*shelf
		switch op := op.(type) {
		case *Sessions:
			all = op.all
		case *RowWindows:
			all = op.all
		case *Analytics:
			all = op.all
		}
		if slices.ContainsFunc(all, func(s *shelf) bool { return len(s.homes) > 9 }) || len(stored) != 1 || op.Partials() != 1 {
			t.Errorf("%s keeps the room, or %d entries and %d partials", name, len(stored), op.Partials())
		}
	}
}

func TestSequencesReportDamage(t *testing.T) {
	for name, build := range sequenceOperators(10, 0) {
		op, stored := build(), memory{}
		sequenceAdd(op, sequenceRecord{number: 3, time: 1}, sequenceRecord{key: 1, number: 4, time: 9})
		releaseSequence(op, 5)
		op.Save(stored)
		for _, key := range slices.Sorted(maps.Keys(stored)) {
			whole := stored[key]
			for what, err := range map[string]error{
				"a short value": build().Load([]byte(key), whole[:len(whole)-1]),
				"a long value":  build().Load([]byte(key), append(slices.Clone(whole), 0)),
				"no value":      build().Load([]byte(key), nil),
				"a short key":   build().Load([]byte(key[1:]), whole),
				"a strange key": build().Load([]byte("z"+key[1:]), whole),
			} {
				if !errors.Is(err, state.ErrDamaged) {
					t.Errorf("%s, %q: %s gave %v", name, key, what, err)
				}
			}
			for bit := range 8 * len(whole) {
				flipped := slices.Clone(whole)
				flipped[bit/8] ^= 1 << (bit % 8)
				if err := build().Load([]byte(key), flipped); err != nil && !errors.Is(err, state.ErrDamaged) {
					t.Errorf("%s, %q: bit %d gave %v", name, key, bit, err)
				}
			}
			twice := build()
			err := errors.Join(twice.Load([]byte(key), whole), twice.Load([]byte(key), whole))
			if (key[0] == keyShelf || key[0] == sessionShelf) && !errors.Is(err, state.ErrDamaged) {
				t.Errorf("%s, %q: the same items twice gave %v", name, key, err)
			}
		}
	}
}

func TestSequencesFailOnlyTheRowThatOverflows(t *testing.T) {
	for name, want := range map[string][]int32{"sessions": {0}, "row windows": {1}, "rows": {3}, "range": {3}, "unbounded": {3}} {
		op := sequenceOperators(10, 0)[name]()
		sequenceAdd(op, sequenceRecord{key: 1, number: math.MaxInt64}, sequenceRecord{time: 1}, sequenceRecord{time: 2},
			sequenceRecord{key: 1, number: 1, time: 3}, sequenceRecord{time: 4})
		var got []int32
		for _, f := range op.Release(Finished, 99).Failures {
			got = append(got, f.Row)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: rows %v failed, want %v", name, got, want)
		}
	}
}

func TestSequencesPeek(t *testing.T) {
	const epoch = "1970-01-01T00:00:00.0"
	one := []byte("\x011")
	for name, want := range map[string][2]string{
		"sessions":    {"1 9 4 00Z 12Z;2 6 6 07Z 17Z", "1 9 4 00Z 12Z"},
		"row windows": {"1 4 4 00Z NULL;2 NULL NULL NULL NULL", "1 4 4 00Z NULL"},
		"range":       {"NULL 0 5;NULL 0 6", "NULL 0 5"},
	} {
		op := sequenceOperators(10, 0)[name]()
		sequenceAdd(op, sequenceRecord{key: 2, number: 6, time: 7}, sequenceRecord{key: 1, number: 4}, sequenceRecord{key: 1, number: 5, time: 2})
		releaseSequence(op, 1)
		passes := func(key []byte) bool { return string(key) == string(one) }
		for i, keys := range []KeyFilter{{}, {Passes: passes}, {Only: [][]byte{one, []byte("\x019")}}} {
			var got []string
			op.Peek(keys, 9, func(rows *Rows) {
				for row := range rows.Len {
					got = append(got, strings.ReplaceAll(sequenceRowText(rows, row), epoch, ""))
				}
			})
			if strings.Join(got, ";") != want[min(i, 1)] {
				t.Errorf("%s, filter %d: got %q, want %q", name, i, got, want[min(i, 1)])
			}
		}
	}
}

func BenchmarkSequences(b *testing.B) {
	const rows = 4096
	operators := sequenceOperators(100, 100000)
	for _, name := range slices.Sorted(maps.Keys(operators)) {
		b.Run(name, func(b *testing.B) {
			op, feed := operators[name](), newSequenceFeed(rows, 200)
			b.ReportAllocs()
			for b.Loop() {
				feed.step(op)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
