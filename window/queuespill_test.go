package window

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/weir/weir/state"
	"github.com/weir/weir/state/statetest"
)

// sequenceCases are the hard cases that the seeds of a test have met.
var sequenceCases = map[string]bool{}

type spillingTimed interface {
	Timed
	Spiller
}

// sequenceRig is an operator, and what it has stored.
type sequenceRig struct {
	*testing.T
	build       func(*state.Cold) Timed
	room, block int
	saved       *statetest.Entries
	cold        *state.Cold
	op          spillingTimed
}

func newSequenceRig(t *testing.T, build func(*state.Cold) Timed, room, block int) *sequenceRig {
	x := &sequenceRig{T: t, build: build, room: room, block: block, saved: statetest.New()}
	x.restart(rand.New(rand.NewPCG(1, 1)))
	return x
}

func namedSequenceRig(t *testing.T, name string, back, ttl int64, room int) *sequenceRig {
	return newSequenceRig(t, func(cold *state.Cold) Timed { return sequencesOn(cold, back, ttl)[name]() }, room, room/4)
}

func (x *sequenceRig) restart(r *rand.Rand) {
	x.cold = state.NewCold(x.saved)
	x.cold.Room, x.cold.BlockBytes = x.room, x.block
	x.op = x.build(x.cold).(spillingTimed)
	keys := slices.Sorted(maps.Keys(x.saved.Stored))
	for _, i := range r.Perm(len(keys)) {
		load := x.op.Load
		if state.IsCold([]byte(keys[i])) {
			load = x.cold.Load
		}
		if err := load([]byte(keys[i]), x.saved.Stored[keys[i]]); err != nil {
			x.Fatal(err)
		}
	}
	if err := x.cold.Loaded(); err != nil {
		x.Fatal(err)
	}
}

func (x *sequenceRig) save() {
	x.op.Save(x.saved)
	x.cold.Save(x.saved)
}

func (x *sequenceRig) tidy() {
	for x.cold.Tidy() {
		x.cold.Save(x.saved)
	}
	x.save()
}

func (x *sequenceRig) shrink(target int) {
	x.op.Shrink(target)
	note := func(name string, met bool) { sequenceCases[name] = sequenceCases[name] || met }
	var s *sequencer
	switch op := x.op.(type) {
	case *Sessions:
		note("later sessions", op.cold.later.Len() > 0)
		note("keyed sessions", op.cold.keyed.Len() > 0)
		note("a leftover end", op.cold.ends.Len() > op.cold.keyed.Len())
		return
	case *RowWindows:
		s = &op.sequencer
	case *Analytics:
		s = &op.sequencer
	default:
		return
	}
	note("spilled rows", s.coldRows.Len() > 0)
	for _, c := range s.coldKeys {
		note("spilled keys", c.stamped.Len() > 0)
		note("spilled keys with no stamp", c.unstamped.Len() > 0)
	}
	var first queuedRow
	rows := 0
	s.queue.scan(func(r queuedRow, _ []byte) bool {
		if rows++; rows == 1 {
			first = r
		}
		note("a half-gathered time", r.gathered != first.gathered && r.time == first.time)
		return r.time == first.time
	})
}

// keepWithin does what the engine does between calls.
func (x *sequenceRig) keepWithin(allowance int) {
	if x.op.Bytes() > allowance {
		x.op.Shrink(allowance / 2)
	}
	x.cold.Tidy()
	x.cold.Save(x.saved)
}

// release calls between after each call, and counts the rows.
func (x *sequenceRig) release(watermark int64, between func()) (n int) {
	for x.op.Due() <= min(watermark, Never-1) {
		if rows := x.op.Release(x.op.Horizon(watermark, 1024), 1024); rows != nil {
			n += rows.Len
		}
		between()
	}
	return n
}

func sequenceRecords(n int, record func(i int) (key int, time int64)) []sequenceRecord {
	records := make([]sequenceRecord, n)
	for i := range records {
		records[i].key, records[i].time = record(i)
		records[i].number, records[i].place = i%13, int64(i)
	}
	return records
}

func TestRisingNumbersSort(t *testing.T) {
	var before []byte
	for _, n := range []int64{Unknown, -257, -1, 0, 1, 255, 256, 1 << 40, Never} {
		got := appendRising(nil, n)
		if from := (reader{rest: got}); from.rising() != n || from.bad || len(from.rest) > 0 || string(got) <= string(before) {
			t.Errorf("%d is %x, after %x", n, got, before)
		}
		before = got
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// checkBytes compares an operator's Bytes with the heap, when it is filled and when it has shrunk.
func checkBytes(t *testing.T, x *sequenceRig, fill func()) {
	t.Helper()
	empty := liveHeap()
	fill()
	x.op.Discard()
	full := x.op.Bytes()
	for _, target := range []int{full, full / 2, 0} {
		if target < full {
			x.op.Shrink(target)
		}
		const buffers = 400 << 10
		usage := x.cold.Usage()
		heap, said := liveHeap()-empty-usage.Unsaved-usage.Memory, x.op.Bytes()
		if said > target+target/4+4096 || said > heap+heap/4+buffers/4 || heap > said+said/4+buffers {
			t.Errorf("with a target of %d, Bytes is %d and the heap has %d", target, said, heap)
		}
	}
}

func TestSequencesKnowTheirMemory(t *testing.T) {
	for name := range sequenceOperators(0, 0) {
		t.Run(name, func(t *testing.T) {
			x := namedSequenceRig(t, name, 1<<20, 0, 64<<10)
			checkBytes(t, x, func() {
				for chunk := range slices.Chunk(sequenceRecords(30000, func(i int) (int, int64) { return i / 2, int64(i) }), 500) {
					sequenceAdd(x.op, chunk...)
					releaseSequence(x.op, chunk[0].time-5000)
				}
			})
		})
	}
}

// A file with no lateness holds every row to its end.
func TestSequencesReleaseWithinTheirRoom(t *testing.T) {
	const n, room, allowance = 4000, 8 << 10, 32 << 10
	for shape, record := range map[string]func(i int) (int, int64){
		"many keys":        func(i int) (int, int64) { return i * 7919 % (n / 2), int64(i * 31 % n) },
		"one key":          func(i int) (int, int64) { return 0, int64(i * 31 % n * 9) },
		"one key and time": func(int) (int, int64) { return 0, 0 },
		"one time":         func(i int) (int, int64) { return i, 0 },
	} {
		records := sequenceRecords(n, record)
		for name := range sequenceOperators(0, 0) {
			x, straight := namedSequenceRig(t, name, 4, 0, room), namedSequenceRig(t, name, 4, 0, room)
			for chunk := range slices.Chunk(records, 200) {
				sequenceAdd(x.op, chunk...)
				x.keepWithin(allowance)
			}
			sequenceAdd(straight.op, records...)
			most := 0
			got := x.release(Finished, func() {
				most = max(most, x.op.Bytes())
				x.keepWithin(allowance)
			})
			if want := straight.release(Finished, func() {}); got != want || most > 2*allowance+2*room {
				t.Errorf("%s, %s: %d rows of %d, in up to %d bytes", name, shape, got, want, most)
			}
		}
	}
}

func TestSpilledKeysCostFewReads(t *testing.T) {
	const n = 20000
	x, now := namedSequenceRig(t, "duplicates", 0, 0, 1<<20), int64(0)
	feed := func(from, keys int) (rows int, misses, reads int64) {
		misses, reads = x.cold.Usage().Misses, x.saved.Reads.Load()
		sequenceAdd(x.op, sequenceRecords(keys, func(i int) (int, int64) { return from + i, now })...)
		now++
		rows = x.release(now, func() {})
		return rows, x.cold.Usage().Misses - misses, x.saved.Reads.Load() - reads
	}
	feed(0, n)
	x.op.Shrink(0)
	x.tidy()
	if rows, misses, _ := feed(n, 1000); rows != 1000 || misses > 30 {
		t.Errorf("1000 new keys gave %d rows, and %d were looked for", rows, misses)
	}
	if rows, misses, reads := feed(0, 1000); rows != 0 || misses != 1000 || reads > 10 {
		t.Errorf("1000 old keys gave %d rows, and %d were looked for in %d reads", rows, misses, reads)
	}
	for range 5 {
		feed(0, 100)
	}
	x.op.Shrink(x.op.Bytes() / 4)
	if _, misses, _ := feed(0, 100); misses > 0 {
		t.Errorf("%d hot keys were spilled", misses)
	}
}

func TestOutsizedKeysStayWhileInUse(t *testing.T) {
	for _, name := range []string{"row windows", "lag", "rows", "range"} {
		x, now := namedSequenceRig(t, name, 1<<20, 0, 1<<10), int64(0)
		feed := func(key, n int) {
			sequenceAdd(x.op, sequenceRecords(n, func(i int) (int, int64) { return key + i%2, now + int64(i) })...)
			now += int64(n)
			x.release(now, func() {})
			x.op.Shrink(x.op.Bytes() / 2)
		}
		for range 10 {
			feed(0, 400)
		}
		if misses := x.cold.Usage().Misses; misses > 0 {
			t.Errorf("%s: two large keys were read back %d times", name, misses)
		}
		for range 4 {
			feed(2, 2)
		}
		if x.op.Bytes() > 8<<10 {
			t.Errorf("%s: %d bytes are held once they are quiet", name, x.op.Bytes())
		}
	}
}

func TestExpiredKeysLeaveTheSpills(t *testing.T) {
	for name := range sequenceOperators(0, 0) {
		x, early := namedSequenceRig(t, name, 1000, 1000, 4<<10), 0
		for step := range 100 {
			now := int64(step * 100)
			sequenceAdd(x.op, sequenceRecords(100, func(i int) (int, int64) { return 100000 + step*100 + i, now + int64(i) })...)
			x.release(now, func() {})
			x.op.Shrink(0)
			if x.tidy(); step < 25 {
				early = max(early, x.saved.Bytes())
			} else if x.saved.Bytes() > 2*early {
				t.Fatalf("%s: at step %d, %d bytes have grown to %d", name, step, early, x.saved.Bytes())
			}
		}
		x.release(10000, func() {})
		x.op.Shrink(0)
		x.release(20000, func() {})
		if x.tidy(); len(x.saved.Stored) > 0 {
			t.Errorf("%s: %d entries are left", name, len(x.saved.Stored))
		}
	}
}

func TestTTLThatIsSetLaterReachesSpilledKeys(t *testing.T) {
	x := namedSequenceRig(t, "duplicates", 0, 0, 1<<10)
	keysAt := func(from int, time int64) []sequenceRecord {
		return sequenceRecords(100, func(i int) (int, int64) { return from + i, time })
	}
	sequenceAdd(x.op, slices.Concat(keysAt(0, 0), keysAt(100, 0), keysAt(200, 0))...)
	x.release(1, func() {})
	x.op.Shrink(0)
	x.save()
	x.build = func(cold *state.Cold) Timed { return sequencesOn(cold, 0, 100)["duplicates"]() }
	x.restart(rand.New(rand.NewPCG(1, 1)))
	x.release(1000, func() { x.op.Shrink(0) })
	sequenceAdd(x.op, slices.Concat(keysAt(0, 1100), keysAt(100, 1101))...)
	if within, after := x.release(1101, func() {}), x.release(2000, func() {}); within != 0 || after != 100 {
		t.Errorf("%d rows within the TTL, and %d after it", within, after)
	}
	if x.tidy(); len(x.saved.Stored) > 0 {
		t.Errorf("%d entries are left", len(x.saved.Stored))
	}
}

func TestSpilledSequencesLookTheSame(t *testing.T) {
	one := []byte("\x011")
	look := func(op Timed) (texts []string) {
		for i, keys := range []KeyFilter{{}, {Passes: func(key []byte) bool { return len(key) == 2 }}, {Only: [][]byte{one}}} {
			op.Peek(keys, 1000, func(rows *Rows) {
				for row := range rows.Len {
					texts = append(texts, fmt.Sprint(i, rows.Times[row], sequenceRowText(rows, row)))
				}
			})
		}
		if w, ok := op.(*RowWindows); ok {
			texts = append(texts, fmt.Sprint(w.Layout(one).Panes))
		}
		slices.Sort(texts)
		return append(texts, fmt.Sprint(op.Awaited()))
	}
	forSequenceSeeds(t, 12, func(t *testing.T, r *rand.Rand) {
		steps, _ := randomSequence(r)
		for _, name := range []string{"sessions", "row windows", "lag"} {
			x, straight := namedSequenceRig(t, name, 5, 40, 1<<10), namedSequenceRig(t, name, 5, 40, 1<<10)
			for _, step := range steps {
				sequenceAdd(x.op, step.records...)
				sequenceAdd(straight.op, step.records...)
				x.release(step.watermark, func() {})
				x.op.Release(step.watermark, 1) // nothing is due, but it learns which spilled keys are over
				straight.release(step.watermark, func() {})
				x.op.Shrink(x.op.Bytes() / 2 * r.IntN(2))
				if got, want := look(x.op), look(straight.op); !slices.Equal(got, want) {
					t.Fatalf("%s at %d:\n got %.900q\nwant %.900q", name, step.watermark, got, want)
				}
			}
		}
	})
}
