package window

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
	"github.com/weir/weir/state/statetest"
)

// lookupRecord is a tombstone if it has no values.
type lookupRecord struct {
	Version
	key      string
	kafkaKey []byte
	values   []value.Column
}

func (rec lookupRecord) apply(l *Lookup) {
	if rec.values == nil {
		l.Delete(rec.kafkaKey, rec.Version)
		return
	}
	var columns []*value.Column
	for i := range rec.values {
		columns = append(columns, &rec.values[i])
	}
	l.Put([]byte(rec.key), rec.kafkaKey, columns, 0, rec.Version)
}

func (rec lookupRecord) sameSource(other lookupRecord) bool {
	return rec.kafkaKey != nil && other.kafkaKey != nil && rec.Partition == other.Partition && string(rec.kafkaKey) == string(other.kafkaKey)
}

func compareVersions(a, b lookupRecord) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
}

// naiveLatest replays each partition by itself.
func naiveLatest(c LookupConfig, log []lookupRecord, key string) (best lookupRecord) {
	rows := map[int]lookupRecord{}
	for _, rec := range log {
		old, has := rows[rec.Partition]
		switch {
		case rec.values != nil && rec.key == key:
			if !has || !c.Timed || rec.Time >= old.Time {
				rows[rec.Partition] = rec
			}
		case rec.sameSource(old):
			delete(rows, rec.Partition)
		}
	}
	if len(rows) == 0 {
		return best
	}
	return slices.MaxFunc(slices.Collect(maps.Values(rows)), compareVersions)
}

// naiveAsOf replays what had happened by a time.
func naiveAsOf(log []lookupRecord, key string, at int64) (row lookupRecord) {
	for _, rec := range slices.SortedFunc(slices.Values(log), compareVersions) {
		switch {
		case rec.Time > at:
		case rec.values != nil && rec.key == key:
			row = rec
		case rec.sameSource(row) && rec.Offset > row.Offset:
			row = lookupRecord{}
		}
	}
	return row
}

func lookupColumns(l *Lookup, rows int) []value.Column {
	into := make([]value.Column, len(l.config.Columns))
	for i, t := range l.config.Columns {
		into[i].Reset(t, rows)
	}
	return into
}

func lookupText(l *Lookup, key string, at int64) string {
	into := lookupColumns(l, 2)
	if !l.Find([]byte(key), at, into, 1) {
		return ""
	}
	return heldText(into, 1)
}

func saveLookup(l *Lookup, shards []memory) {
	var writers []state.Writer
	for _, m := range shards {
		writers = append(writers, m)
	}
	if l.Save(writers); l.spills.cold != nil {
		l.spills.cold.Save(shards[0])
	}
}

func loadLookup(t *testing.T, r *rand.Rand, c LookupConfig, shards []memory) *Lookup {
	cold := state.NewCold(&statetest.Entries{Stored: shards[0]})
	cold.BlockBytes, cold.Room, c.Colds = 64<<r.IntN(7), 256<<r.IntN(12), []*state.Cold{cold}
	l := NewLookup(c)
	for _, m := range shards {
		if err := (&statetest.Entries{Stored: m}).Load(cold, l.Load); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

// applyAll gives a table some records, and may prepare it for them.
func applyAll(r *rand.Rand, l *Lookup, records []lookupRecord) {
	if r.IntN(2) == 0 {
		var writes LookupWrites
		for _, rec := range records {
			writes.Add([]byte(rec.key), rec.kafkaKey, rec.Version)
		}
		l.Prepare(&writes)
	}
	for _, rec := range records {
		rec.apply(l)
	}
}

func TestLookupAgainstNaive(t *testing.T) {
	cases := joinCases{}
	defer cases.require(t)
	forHeldSeeds(t, 200, func(t *testing.T, r *rand.Rand) {
		c := LookupConfig{Columns: heldTypes, Versioned: r.IntN(2) == 0, Timed: r.IntN(2) == 0}
		shards, keys, spills := []memory{{}, {}, {}}, 1+r.IntN(1+r.IntN(90)), r.IntN(3) > 0
		l := loadLookup(t, r, c, shards)
		perhapsShrink := func() {
			if spills && r.IntN(3) == 0 {
				l.Shrink(l.Bytes() / 2 * r.IntN(3))
				cases.note("some keys kept", l.keys.size() > 0 && l.spills.keys.Len() > 0)
				cases.note("versions cut off", l.spills.past.Len() > 1)
			}
			if r.IntN(3) == 0 {
				l.spills.cold.Tidy()
			}
		}
		// With AS OF, the model has a Kafka key that moves do so in order of time.
		moving := r.IntN(2) == 0
		ordered := c.Versioned && (moving || !c.Timed)
		var log []lookupRecord
		var offsets, times [3]int64
		for watermark := int64(0); watermark < 60; watermark += r.Int64N(10) {
			applied := len(log)
			for left := r.IntN(30); left > 0; left-- {
				p := r.IntN(len(offsets))
				if offsets[p]++; !ordered {
					times[p] = watermark + r.Int64N(20)
				}
				times[p] = max(times[p]+r.Int64N(3), watermark+1)
				rec := lookupRecord{Version: Version{times[p], p, offsets[p]}, key: strconv.Itoa(r.IntN(keys))}
				if rec.kafkaKey = []byte(rec.key); moving {
					rec.kafkaKey = [][]byte{nil, {}, rec.kafkaKey, []byte(strconv.Itoa(r.IntN(keys)))}[r.IntN(4)]
				}
				if r.IntN(4) > 0 {
					rec.values = randomHeldValues(r, 1000)
				}
				if log = append(log, rec); left == 1 || r.IntN(5) == 0 {
					past := l.spills.past.Len()
					applyAll(r, l, log[applied:])
					cases.note("a write among versions that were cut off", l.spills.past.Len() < past)
					applied = len(log)
					perhapsShrink()
				}
			}
			if r.IntN(25) == 0 {
				l.Clear()
				log = nil
			}
			if r.IntN(2) == 0 {
				l.Forget(watermark)
			}
			if r.IntN(2) == 0 {
				if saveLookup(l, shards); r.IntN(2) == 0 {
					l = loadLookup(t, r, c, shards)
				}
			}
			perhapsShrink()
			var reads LookupReads
			var wanted []string
			for row := range int32(12) {
				key, at := strconv.Itoa(r.IntN(keys)), watermark+r.Int64N(25)
				want := naiveLatest(c, log, key)
				if c.Versioned {
					want = naiveAsOf(log, key, at)
				}
				if got := lookupText(l, key, at); got != heldText(want.values, 0) {
					t.Fatalf("%+v: key %s at %d is %.100q, want %.100q", c, key, at, got, heldText(want.values, 0))
				}
				reads.Ask([]byte(key), at, row)
				wanted = append(wanted, heldText(want.values, 0))
			}
			into, got := lookupColumns(l, len(wanted)), make([]string, len(wanted))
			if !l.Spilled() {
				continue
			}
			for _, row := range l.FindAll(&reads, into, nil) {
				got[row] = heldText(into, int(row))
			}
			if !slices.Equal(got, wanted) {
				t.Fatalf("%+v: together, lookups give %.100q, want %.100q", c, got, wanted)
			}
			cases.note("a key that grew hot", len(l.spills.wanted) > 0)
			l.Warm()
		}
		var want, shown []string
		for key := range keys {
			if text := lookupText(l, strconv.Itoa(key), Finished); text != "" {
				want = append(want, text)
			}
		}
		for l.Forget(Finished); l.spills.due.Len() > 0; {
			l.Forget(Finished)
		}
		l.spills.cold.Tidy()
		l.Peek(KeyFilter{}, keys, func(rows *Rows) {
			for row := range rows.Len {
				shown = append(shown, heldText(rows.Columns, row))
			}
		})
		if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(shown)), want) || c.Versioned && l.Partials() != len(want) {
			t.Fatalf("Peek shows %d rows of %d, want %d", len(shown), l.Partials(), len(want))
		}
		l.Clear()
		if saveLookup(l, shards); len(shards[0])+len(shards[1])+len(shards[2]) > 0 {
			t.Fatal("an empty table has stored entries")
		}
	})
}

func lookupNumber(n int64) []value.Column {
	return []value.Column{{Type: value.Bigint, Null: []bool{false}, Ints: []int64{n}}}
}

func TestALaterOffsetWinsAsOfAnyTime(t *testing.T) {
	l := NewLookup(LookupConfig{Columns: heldTypes[:1], Versioned: true})
	for offset, time := range []int64{2, 10, 5} {
		lookupRecord{Version: Version{Time: time, Offset: int64(offset)}, values: lookupNumber(time)}.apply(l)
	}
	for at, want := range map[int64]string{1: "", 2: "2|", 5: "5|", 12: "5|"} {
		if got := lookupText(l, "", at); got != want {
			t.Errorf("at %d: got %q, want %q", at, got, want)
		}
	}
}

func TestLookupIsLevelAndSavesWhatChanged(t *testing.T) {
	const keys = 2000
	for _, versioned := range []bool{false, true} {
		l, stored, now := NewLookup(LookupConfig{Columns: heldTypes[:1], Versioned: versioned}), &heldMeter{memory: memory{}}, int64(0)
		churn := func(n int) {
			for range n {
				now++
				key := strconv.FormatInt(now, 10)
				lookupRecord{Version{now, 0, 2 * now}, key, []byte(key), lookupNumber(now)}.apply(l)
				l.Delete(strconv.AppendInt(nil, now-keys, 10), Version{now, 0, 2*now + 1})
			}
			l.Forget(now)
			l.Save([]state.Writer{stored})
		}
		churn(keys)
		for range 20 {
			churn(keys / 2)
		}
		if l.Partials() != keys || l.sources.size() != keys || len(l.keys.entries) > 2*keys || len(l.keys.keys) > 30*keys {
			t.Errorf("it has %d rows, %d Kafka keys, and %d keys in %d bytes", l.Partials(), l.sources.size(), len(l.keys.entries), len(l.keys.keys))
		}
		stored.written = 0
		if churn(5); stored.written == 0 || stored.written > stored.bytes()/5 {
			t.Errorf("a few changes wrote %d bytes of %d", stored.written, stored.bytes())
		}
		var readers sync.WaitGroup
		for range 3 {
			readers.Go(func() {
				if key := strconv.FormatInt(now, 10); lookupText(l, key, now) != key+"|" {
					t.Error("the last row is not found")
				}
			})
		}
		readers.Wait()
		key, into := strconv.AppendInt(nil, now, 10), lookupNumber(0)
		var shown []int64
		l.Peek(KeyFilter{Only: [][]byte{{'?'}, key}}, 10, func(rows *Rows) { shown = append(shown, rows.Columns[0].Ints...) })
		if !slices.Equal(shown, []int64{now}) {
			t.Errorf("Peek of one key shows %v", shown)
		}
		if n := testing.AllocsPerRun(10, func() { l.Find(key, now, into, 0) }); n > 0 {
			t.Errorf("Find allocates %v times", n)
		}
	}
}

func TestDamagedTablesAreRefused(t *testing.T) {
	c := LookupConfig{Columns: heldTypes, Versioned: true}
	l, stored, r := NewLookup(c), memory{}, rand.New(rand.NewPCG(1, 1))
	for i := range int64(6) {
		lookupRecord{Version{i, 0, i}, strconv.Itoa(r.IntN(3)), []byte{byte(i % 2)}, randomHeldValues(r, 5)}.apply(l)
	}
	saveLookup(l, []memory{stored})
	damageHeld(t, stored, func(all memory) (func(), error) {
		l := NewLookup(c)
		for key, entry := range all {
			if err := l.Load([]byte(key), entry); err != nil {
				return nil, err
			}
		}
		return func() { l.Peek(KeyFilter{}, 10, func(*Rows) {}) }, nil
	})
}

func BenchmarkLookup(b *testing.B) {
	const keys = 100_000
	l, row := NewLookup(LookupConfig{Columns: heldTypes[:1]}), lookupNumber(1)
	columns, key, n := []*value.Column{&row[0]}, []byte(nil), int64(0)
	put := func() {
		n++
		key = strconv.AppendInt(key[:0], n*7919%keys, 10)
		l.Put(key, key, columns, 0, Version{Time: n, Offset: n})
	}
	for range keys {
		put()
	}
	b.Run("put", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			put()
		}
	})
	b.Run("find", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			n++
			key = strconv.AppendInt(key[:0], n*7919%keys, 10)
			l.Find(key, 0, row, 0)
		}
	})
}
