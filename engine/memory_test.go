package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/state"
)

const (
	declareKeys = "SET shards = 2; SET idle = 'off';" + declareInput
	keyWindows  = declareKeys + "INSERT INTO out SELECT k, COUNT(*) AS n FROM input OVER (WINDOW 1 HOUR) GROUP BY k"
	keyTotals   = declareKeys + "INSERT INTO out SELECT k, COUNT(*) AS n FROM input GROUP BY k"
	// manyKeys take many times littleMemory.
	manyKeys     = 6000
	littleMemory = 32 << 10
	outDir       = "weir-state/weir/out"
)

var cramped = testHooks{memory: littleMemory, blockBytes: 2 << 10}

func keyName(i int) string { return fmt.Sprintf("%08x-plate-%d", uint32(i)*2654435761, i) }

// sendKeys produces a record for each key from one number up to another, a few hundred at a time.
func (w *world) sendKeys(topic string, from, to int, at time.Duration) {
	for ; from < to; from += 300 {
		var values [][]byte
		for i := from; i < min(from+300, to); i++ {
			values = append(values, fmt.Appendf(nil, `{"k":%q,"ts":%d}`, keyName(i), base+at.Milliseconds()))
		}
		w.produce(topic, 0, values...)
		time.Sleep(100 * time.Millisecond)
	}
}

// counted requires that the last row of each of some keys has a count, and that there are no others.
func (w *world) counted(keys, n int) {
	w.t.Helper()
	last, want := map[string]string{}, []string{}
	for _, r := range w.read("out") {
		last[string(r.Key)] = string(r.Value)
	}
	for i := range keys {
		want = append(want, fmt.Sprintf(`{"k":%q,"n":%d}`, keyName(i), n))
	}
	if diff := difference(slices.Sorted(maps.Values(last)), slices.Sorted(slices.Values(want))); diff != "" {
		w.t.Fatal(diff)
	}
}

func isBlock(key string) bool {
	return len(key) > 7 && strings.HasPrefix(state.Describe([]byte(key[3:len(key)-4])), "spilled block")
}

// blocks counts the bytes of those on a disk.
func (w *world) blocks(dir string) (bytes int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, value := range w.disks[dir] {
		if isBlock(key) {
			bytes += len(value)
		}
	}
	return bytes
}

// spillKeys leaves a stopped query that has counted each of manyKeys once.
func (w *world) spillKeys(script string) {
	w.t.Helper()
	w.create("input", 1)
	p := w.start(script, Config{test: cramped})
	w.sendKeys("input", 0, manyKeys, 0)
	time.Sleep(5 * time.Second)
	if w.check(p.stop()); w.blocks(outDir) < 2*littleMemory {
		w.t.Fatalf("only %d bytes have spilled", w.blocks(outDir))
	}
}

func withHooks(hooks testHooks) func(*process) { return func(p *process) { p.hooks = hooks } }

func TestFullDiskStopsTheQueryUntilThereIsRoom(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		var full atomic.Bool
		s := w.serve("dir", withHooks(cramped), func(p *process) {
			p.onWrite = func(_ *process, n int) int {
				if full.Load() {
					return n / 2
				}
				return n
			}
		})
		s.submits(api.Script{SQL: keyTotals}, "")
		w.sendKeys("input", 0, manyKeys, 0)
		full.Store(true)
		w.sendKeys("input", 0, manyKeys, 0)
		w.sendKeys("input", 0, manyKeys, 0)
		time.Sleep(3 * time.Minute) // which no transaction outlasts
		q := s.is("out", api.Retrying, "has stopped until the state directory dir/weir/out can be written", "the disk is full")
		if q.Records.Read >= 3*manyKeys || q.Records.Read+q.Lag != 3*manyKeys || q.LastError == nil {
			t.Errorf("it has read %d, with a lag of %d and the error %v", q.Records.Read, q.Lag, q.LastError)
		}
		_, err := s.Inspect(t.Context(), "out", api.InspectOptions{})
		w.refused(err, api.Unavailable, "only if it is paused", "the disk is full")
		full.Store(false)
		time.Sleep(10 * time.Second)
		if q := s.is("out", api.Running, "has read all"); q.Restarts > 0 {
			t.Errorf("it had to recover: %v", q.LastError)
		}
		w.counted(manyKeys, 3)
	})
}

func TestQueryCanBeStoppedAndRebuiltOnAFullDisk(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.spillKeys(keyWindows)
		clear(w.disks)
		w.sendKeys("input", 0, manyKeys, 0)
		var full atomic.Bool
		full.Store(true)
		start := func() *process {
			p := w.start(keyWindows, Config{Until: UntilEnd, test: cramped}, func(p *process) {
				p.onWrite = func(_ *process, n int) int { return map[bool]int{false: n}[full.Load()] }
			})
			time.Sleep(time.Minute)
			w.contains(p.said(), "stopped until the state directory "+outDir+" can be written", "Nothing is lost")
			return p
		}
		w.check(start().stop())
		p := start()
		full.Store(false)
		w.check(p.wait())
		w.contains(p.said(), "can be written again")
		if w.counted(manyKeys, 2); len(w.read("out")) != manyKeys {
			t.Errorf("there are %d rows", len(w.read("out")))
		}
	})
}

func TestBlockFoundDamagedLaterIsRebuilt(t *testing.T) {
	for name, script := range map[string]string{"on a lookup": keyTotals, "on closing": keyWindows} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.spillKeys(script)
				for key, value := range w.disks[outDir] {
					if isBlock(key) && key[1] == 1 {
						w.disks[outDir][key] = slices.Concat(value[:len(value)/2], []byte{^value[len(value)/2]}, value[len(value)/2+1:])
					}
				}
				w.sendKeys("input", 0, manyKeys, 0)
				p := w.start(script, Config{Until: UntilEnd, test: cramped})
				w.check(p.wait())
				w.contains(p.said(), "fails its checksum", "is damaged; rebuilding it from the changelog")
				if w.counted(manyKeys, 2); script == keyWindows && len(w.read("out")) != manyKeys {
					t.Errorf("there are %d rows", len(w.read("out")))
				}
			})
		})
	}
}

func TestRestartReadsOnlyTheBlocksThatItNeeds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.spillKeys(keyTotals)
		p := w.start(keyTotals, Config{test: cramped})
		w.sendKeys("input", 7, 8, 0)
		time.Sleep(5 * time.Second)
		w.contains(strings.Join(w.values("out"), ""), fmt.Sprintf(`{"k":%q,"n":2}`, keyName(7)))
		if read := int(p.bytesRead.Load()); read == 0 || read > w.blocks(outDir)/4 || strings.Contains(p.said(), "rebuilding") {
			t.Errorf("it read %d bytes of %d, and said: %s", read, w.blocks(outDir), p.said())
		}
	})
}

func TestRebuildStaysWithinMemoryAndShowsProgress(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("lost", withHooks(cramped))
		s.submits(api.Script{SQL: keyWindows}, "")
		const keys = 4 * manyKeys
		w.sendKeys("input", 0, keys, 0)
		time.Sleep(5 * time.Second)
		s.kill()

		var shown []api.Query
		var rebuilt atomic.Pointer[served]
		s = w.serve("new", withHooks(cramped), func(p *process) {
			p.onRequest = func(_ *process, _ string, key kmsg.Key) fate {
				if key == kmsg.Fetch {
					time.Sleep(time.Millisecond)
				}
				return delivered
			}
			p.onWrite = func(p *process, n int) int {
				if s := rebuilt.Load(); s != nil && s.Queries()[0].Restore != nil {
					p.locked(func() { shown = append(shown, s.Queries()[0]) })
				}
				return n
			}
		})
		rebuilt.Store(s)
		time.Sleep(10 * time.Second)
		q := s.is("out", api.Running)
		// The changelog comes a batch at a time, which alone is more than this little memory.
		if most := s.largestWrite.Load(); q.Restore != nil || q.StateSize.Partials != keys || most > q.StateSize.SpilledBytes/3 {
			t.Errorf("it held up to %d bytes for the disk, and has %+v", most, q.StateSize)
		}
		s.locked(func() {
			if !slices.ContainsFunc(shown, func(q api.Query) bool {
				return q.Restore.Read > 0 && q.Restore.Read < q.Restore.Total && strings.Contains(q.WaitingFor, "restoring its state from the changelog, and has read")
			}) {
				t.Errorf("none of %d statuses showed progress", len(shown))
			}
		})
		w.sendKeys("input", 0, 1, time.Hour)
		time.Sleep(10 * time.Second)
		w.counted(keys, 1)
	})
}

func TestServersQueriesShareItsMemory(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const all, keys = 1 << 20, 30000
		s := w.serve("dir", func(p *process) { p.memory = all })
		for _, name := range []string{"first", "second"} {
			w.create("to_"+name, 1)
			s.submits(api.Script{SQL: strings.NewReplacer("input", "to_"+name, "out", name).Replace(keyTotals)}, "")
		}
		size := func(name string) api.StateSize {
			time.Sleep(5 * time.Second)
			return s.is(name, api.Running).StateSize
		}
		w.sendKeys("to_first", 0, keys, 0)
		alone := size("first")
		if alone.MemoryLimit < all*3/4 || alone.MemoryBytes > all || alone.SpilledBytes == 0 || *alone.HitRate < 0.9 {
			t.Errorf("alone, with no key seen twice, it has %+v and a hit rate of %v", alone, *alone.HitRate)
		}
		// The first has no records now, and still makes room.
		w.sendKeys("to_second", 0, keys, 0)
		first, second := size("first"), size("second")
		if first.MemoryBytes+second.MemoryBytes > all || min(first.MemoryBytes, second.MemoryBytes) < all/8 || first.SpilledBytes <= alone.SpilledBytes || first.Partials != keys {
			t.Errorf("they have %+v and %+v", first, second)
		}
		time.Sleep(time.Minute)
		w.sendKeys("to_first", 0, 3000, 0)
		if again := size("first"); again.Misses < first.Misses+1500 || *again.HitRate > 0.5 {
			t.Errorf("after keys that had spilled, it has %+v and a hit rate of %v", again, *again.HitRate)
		}
		s.does(verb(api.Pause, "first"), "paused first")
		if paused := s.is("first", api.Paused).StateSize; paused.MemoryBytes != 0 || paused.SpilledBytes == 0 || size("second").MemoryLimit != all {
			t.Errorf("paused, it has %+v, and the other %+v", paused, size("second"))
		}
	})
}

func TestWhatHasClosedOrExpiredLeavesTheDiskAndTheChangelog(t *testing.T) {
	for name, query := range map[string]string{
		"window":        "SELECT k, COUNT(*) AS n FROM input OVER (WINDOW 1 HOUR) GROUP BY k",
		"sliding":       "SELECT k, MAX(ts) AS n FROM input OVER (WINDOW 1 HOUR, SLIDE 30 MINUTES) GROUP BY k",
		"total":         "SELECT k, COUNT(*) AS n FROM input GROUP BY k",
		"session":       "SELECT k, COUNT(*) AS n FROM input OVER (SESSION 1 HOUR) GROUP BY k",
		"duplicates":    "SELECT k FROM input QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) = 1",
		"interval join": "SELECT a.k FROM input a JOIN input b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' HOUR",
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				script := "SET state_ttl = '1 hour';" + declareKeys + "INSERT INTO out " + query
				w.spillKeys(script)
				w.start(script, Config{test: cramped})
				w.sendKeys("input", 0, 1, 3*time.Hour)
				w.sendKeys("input", 0, 1, 4*time.Hour)
				time.Sleep(time.Minute)
				live, logged := map[string]int{}, 0
				for _, r := range w.read("weir.changelog.out") {
					live[string(r.Key)] = len(r.Value)
				}
				for _, size := range live {
					logged += size
				}
				if w.blocks(outDir) > 0 || logged > 4<<10 || len(w.read("out")) < manyKeys {
					t.Errorf("after %d rows, the disk has %d bytes of blocks, and the changelog %d live bytes", len(w.read("out")), w.blocks(outDir), logged)
				}
			})
		})
	}
}

func TestStoppedDirectoryWithSpilledStateIsInspectedAndVerified(t *testing.T) {
	t.Parallel()
	var entries map[string][]byte
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.spillKeys(keyWindows)
		entries = w.disks[outDir]
	})
	// store writes the entries with some changed, and verifies them.
	store := func(changes map[string][]byte) (dir string, v api.Verification) {
		dir = t.TempDir()
		disk, err := state.OpenBadger(filepath.Join(dir, "weir", "out"))
		if err != nil {
			t.Fatal(err)
		}
		var all []api.Verification
		err = errors.Join(disk.Write(entries), disk.Write(changes), disk.Close())
		document, verified := verifyStored(t.Context(), entry.VerifyConfig{StateDir: dir})
		if err := errors.Join(err, verified, json.Unmarshal(document, &all)); err != nil {
			t.Fatal(err)
		}
		return dir, all[0]
	}
	dir, v := store(nil)
	if v.Verdict != api.Sound || v.SpilledBytes < littleMemory || v.Records != len(entries) {
		t.Errorf("got %+v", v)
	}
	for keys, want := range map[string]int{"": manyKeys, keyName(7): 1, "none": 0} {
		var in api.Inspection
		document, err := inspectStored("out", entry.InspectConfig{StateDir: dir, Keys: strings.Fields(keys), Limit: 2 * manyKeys})
		if err := errors.Join(err, json.Unmarshal(document, &in)); err != nil || len(in.Rows) != want || want > 0 && !strings.Contains(string(in.Rows[0]), keys+`","n":1}`) {
			t.Errorf("the key %q gives %d rows, want %d: %v", keys, len(in.Rows), want, err)
		}
	}

	keys := slices.Sorted(maps.Keys(entries))
	block := keys[slices.IndexFunc(keys, isBlock)]
	head, position := block[:3]+"\xfb"+block[4:], "\x00\x00"+string(positionKey)+"\x00\x00\x00\x00"
	flipped, flippedLater := slices.Clone(entries[block]), slices.Clone(entries[block])
	flipped[10] ^= 1
	flippedLater[len(flipped)*2/3] ^= 1
	torn := strings.Replace(string(entries["mark"][1:len(entries["mark"])-4]), "{", `{"torn":true,`, 1)
	for _, c := range []struct {
		changes map[string][]byte
		verdict api.Verdict
		phrase  string
	}{
		{map[string][]byte{block: flipped}, api.Damaged, `"shard":0,"entry":"operator 0, spilled block `},
		{map[string][]byte{block: state.Seal([]byte(block), flipped[1:len(flipped)-4])}, api.Damaged, `shard 0, operator 0: spilled block `},
		{map[string][]byte{block: state.Seal([]byte(block), flippedLater[1:len(flipped)-4])}, api.Damaged, `"shard":0,"entry":"operator 0","message":"spilled block `},
		{map[string][]byte{block: nil}, api.Damaged, "is missing"},
		{map[string][]byte{head: nil}, api.Damaged, ""},
		{map[string][]byte{head: state.Seal([]byte(head), []byte{1, 0xff})}, api.Damaged, "makes no sense"},
		{map[string][]byte{position: {1, 2, 3}}, api.Damaged, "the query's position"},
		{map[string][]byte{position: nil}, api.Damaged, "position is missing"},
		{map[string][]byte{"mark": {1}}, api.Damaged, `entry \"mark\"`},
		{map[string][]byte{"mark": nil}, api.Unfinished, "no whole checkpoint"},
		{map[string][]byte{"mark": state.Seal([]byte("mark"), []byte(torn)), block: nil}, api.Unfinished, "begun and not finished"},
	} {
		dir, v := store(c.changes)
		if text, _ := json.Marshal(v.Problems); v.Verdict != c.verdict || !strings.Contains(string(text), c.phrase) || v.Next == "" {
			t.Errorf("got %s with %s, want %s with %s", v.Verdict, text, c.verdict, c.phrase)
		}
		if _, err := inspectStored("out", entry.InspectConfig{StateDir: dir, Limit: 2 * manyKeys}); err == nil {
			t.Errorf("it could be inspected, although %s", v.Problems[0].Message)
		}
	}
}
