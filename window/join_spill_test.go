package window

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
	"github.com/weir/weir/state/statetest"
)

// joinRig is a Cold with little room, whose reads are counted.
type joinRig struct {
	*statetest.Entries
	cold *state.Cold
}

func newJoinRig() joinRig {
	rig := joinRig{Entries: statetest.New()}
	rig.cold = state.NewCold(rig.Entries)
	rig.cold.Room, rig.cold.BlockBytes = 64<<10, 4<<10
	return rig
}

func (rig joinRig) spill(op Spiller) {
	for op.Shrink(0); rig.cold.Tidy(); {
	}
	rig.cold.Save(rig)
}

// addNumbers gives a side n rows in window 0, each of which carries its number.
func addNumbers(op Operator, side, n int, key, time func(i int) int64) {
	var keys, numbers value.Column
	keys.Reset(value.Bigint, n)
	numbers.Reset(value.Bigint, n)
	in := &Input{Side: side, Carried: []*value.Column{&numbers}, Times: make([]int64, n), Windows: make([]Range, n)}
	rows := make([]int32, n)
	for i := range n {
		keys.SetInt(i, key(i))
		numbers.SetInt(i, int64(i))
		rows[i], in.Times[i] = int32(i), time(i)
	}
	in.Route([]*value.Column{&keys}, rows, n, 1)
	op.Add(in, rows)
}

func always(n int64) func(int) int64 { return func(int) int64 { return n } }

func itself(i int) int64 { return int64(i) }

var numberSides = [2][]value.Type{heldTypes[:1], heldTypes[:1]}

// drain spills whenever the operator has more than its room, and counts the rows and the most that it held.
func (rig joinRig) drain(op Timed, watermark int64) (given, most int) {
	spiller := op.(Spiller)
	for rows := op.Release(watermark, 1000); rows != nil; rows = op.Release(watermark, 1000) {
		if given, most = given+rows.Len, max(most, spiller.Bytes()); spiller.Bytes() > rig.cold.Room {
			rig.spill(spiller)
		}
	}
	return given, most
}

func TestAHugeJoinKeyIsReadInProportionToItsPairs(t *testing.T) {
	const huge, few = 30_000, 3
	for name, c := range map[string]struct {
		build       func(JoinConfig) Timed
		sizes       [2]int
		times       [2]func(int) int64
		pairs, most int
	}{
		"all at one time": {
			func(c JoinConfig) Timed { return NewIntervalJoin(c, 0, 10) },
			[2]int{huge, few}, [2]func(int) int64{always(0), always(5)}, huge * few, huge / 10,
		},
		"a narrow interval, long after": {
			func(c JoinConfig) Timed { return NewIntervalJoin(c, huge, huge+1) },
			[2]int{huge, 500}, [2]func(int) int64{itself, func(i int) int64 { return huge + 1 + 50*int64(i) }}, 1000, huge / 4,
		},
		"left of a window": {
			func(c JoinConfig) Timed { return NewWindowJoin(c, Spec{Size: 1, Slide: 1}) },
			[2]int{huge, few}, [2]func(int) int64{itself, itself}, huge * few, huge / 10,
		},
		"right of a window": {
			func(c JoinConfig) Timed { return NewWindowJoin(c, Spec{Size: 1, Slide: 1}) },
			[2]int{few, huge}, [2]func(int) int64{itself, itself}, huge * few, huge / 4,
		},
	} {
		rig := newJoinRig()
		op := c.build(JoinConfig{Config: Config{Cold: rig.cold}, Sides: numberSides, Outer: [2]bool{false, true}})
		for side, n := range c.sizes {
			addNumbers(op, side, n, always(7), c.times[side])
		}
		rig.spill(op.(Spiller))
		rig.Reads.Store(0)
		pairs, held := rig.drain(op, Finished)
		if reads := int(rig.Reads.Load()); pairs != c.pairs || held > 2*rig.cold.Room || reads > c.most {
			t.Errorf("%s: %d pairs, want %d; it held %d bytes, and read %d blocks", name, pairs, c.pairs, held, reads)
		}
	}
}

func TestAnIntervalJoinReadsItsPastInBatchesAndGivesItBack(t *testing.T) {
	const keys, rounds, kept = 1000, 25, 3
	rig := newJoinRig()
	rig.cold.Room = 4 << 20
	op, early := NewIntervalJoin(JoinConfig{Config: Config{Cold: rig.cold, Salt: 0x9e3779b97f4a7c15}, Sides: numberSides}, 1, kept), 0
	for round := range int64(rounds) {
		for side := range 2 {
			addNumbers(op, side, keys, itself, always(round))
		}
		rig.Reads.Store(0)
		if pairs, _ := rig.drain(op, round+1); pairs != keys*int(min(round, kept)) || round > kept && rig.Reads.Load() > keys/4 {
			t.Fatalf("round %d gave %d pairs, and read %d blocks", round, pairs, rig.Reads.Load())
		}
		if rig.spill(op); round <= kept {
			early = rig.Bytes()
		} else if rig.Bytes() > 3*early {
			t.Fatalf("%d bytes are stored in round %d, after %d at first", rig.Bytes(), round, early)
		}
	}
}

func TestJoinsAndTablesKnowTheirMemory(t *testing.T) {
	const rows = 60_000
	key := func(i int) int64 { return int64(i / 3) }
	table := func(versioned bool) func(*state.Cold) Spiller {
		return func(cold *state.Cold) Spiller {
			l := NewLookup(LookupConfig{Colds: []*state.Cold{cold}, Columns: heldTypes[:1], Versioned: versioned})
			for i := range int64(rows) {
				key := strconv.FormatInt(i/3, 10)
				lookupRecord{Version{i, 0, i}, key, []byte(key), lookupNumber(i)}.apply(l)
			}
			return l
		}
	}
	for name, build := range map[string]func(*state.Cold) Spiller{
		"latest": table(false), "as of": table(true),
		"interval": func(cold *state.Cold) Spiller {
			op := NewIntervalJoin(JoinConfig{Config: Config{Cold: cold}, Sides: numberSides}, 0, rows)
			addNumbers(op, 0, rows, key, itself)
			op.Release(rows/2, 100)
			return op
		},
		"window": func(cold *state.Cold) Spiller {
			op := NewWindowJoin(JoinConfig{Config: Config{Cold: cold}, Sides: numberSides}, Spec{Size: 1, Slide: 1})
			addNumbers(op, 0, rows, key, itself)
			return op
		},
	} {
		cold, before := state.NewCold(nil), liveHeap()
		op := build(cold)
		took := liveHeap() - before
		if said := op.Bytes(); said < took*3/4 || said > took*5/4 {
			t.Errorf("%s says %d bytes, and takes %d", name, said, took)
		}
		op.Shrink(0)
		if left := liveHeap() - before - cold.Usage().Unsaved - cold.Usage().Memory; left > took/10 || op.Bytes() > took/100 {
			t.Errorf("%s keeps %d of %d bytes, and says %d", name, left, took, op.Bytes())
		}
		runtime.KeepAlive(cold)
	}
}

// BenchmarkSpilledIntervalJoin is one shard of a self-join, in which each row has about five spilled partners.
func BenchmarkSpilledIntervalJoin(b *testing.B) {
	const keys, round, roundsKept, allowed = 600_000, 5000, 600, 40 << 20
	entries, r := statetest.New(), rand.New(rand.NewPCG(1, 1))
	cold := state.NewCold(entries)
	op := NewIntervalJoin(JoinConfig{Config: Config{Cold: cold, Salt: 0x9e3779b97f4a7c15}, Sides: numberSides}, 1, round*roundsKept)
	picked, now, pairs := make([]int64, round), int64(0), 0
	feed := func(sides int) {
		for i := range picked {
			picked[i] = r.Int64N(keys)
		}
		for side := range sides {
			addNumbers(op, side, round, func(i int) int64 { return picked[i] }, func(i int) int64 { return now + int64(i) })
		}
		now += round
		for rows := op.Release(now, 4096); rows != nil; rows = op.Release(now, 4096) {
			pairs += rows.Len
		}
		if op.Discard(); op.Bytes() > allowed {
			op.Shrink(allowed / 2)
		}
		cold.Tidy()
		cold.Save(entries)
	}
	for range roundsKept {
		feed(1)
	}
	for b.Loop() {
		feed(2)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*round), "ns/row")
	b.ReportMetric(float64(pairs)/float64(b.N*round), "pairs/row")
	b.ReportMetric(float64(entries.Bytes())/(round*roundsKept), "stored-B/row")
}

func TestALongHistoryIsLookedUpByManyAndAStretchAtATime(t *testing.T) {
	const keys, versions, readers = 3, 9000, 3
	rig := newJoinRig()
	l := NewLookup(LookupConfig{Colds: []*state.Cold{rig.cold}, Columns: heldTypes[:1], Versioned: true, Timed: true})
	for i := range int64(versions) {
		lookupRecord{Version: Version{i, 0, i}, key: strconv.FormatInt(i%keys, 10), values: lookupNumber(i)}.apply(l)
	}
	rig.spill(l)
	var group sync.WaitGroup
	for key := range int64(readers) {
		group.Go(func() {
			for at := key; at < versions; at += keys {
				if got := lookupText(l, strconv.FormatInt(key, 10), at+1); got != strconv.FormatInt(at, 10)+"|" {
					t.Errorf("key %d is %q at %d", key, got, at+1)
					return
				}
			}
		})
	}
	group.Wait()
	if l.Warm(); l.keys.size() != keys || l.Bytes() > rig.cold.Room {
		t.Errorf("%d hot keys came back, in %d bytes", l.keys.size(), l.Bytes())
	}
	rig.Reads.Store(0)
	for at := range int64(versions) {
		lookupText(l, "0", at)
	}
	if reads := rig.Reads.Load(); reads > versions/20 {
		t.Errorf("%d lookups in order of time read %d blocks", versions, reads)
	}
}
