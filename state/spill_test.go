package state_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/state"
	"github.com/weir/weir/state/statetest"
)

type entry struct {
	key   string
	until int64
	id    int
}

func (e entry) value(padding int) []byte {
	return append(binary.AppendVarint(binary.AppendVarint(nil, e.until), int64(e.id)), make([]byte, padding)...)
}

func entryOf(key, value []byte) entry {
	until, n := binary.Varint(value)
	id, _ := binary.Varint(value[n:])
	return entry{string(key), until, int(id)}
}

var config = state.SpillConfig{Hashed: true, Until: func(key, value []byte) int64 { return entryOf(key, value).until }}

func hashKey(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)*2654435761) }

// rig is a spill, and a map of what it should hold.
type rig struct {
	*testing.T
	*rand.Rand
	saved   *statetest.Entries
	cold    *state.Cold
	spill   *state.Spill
	model   map[entry]bool
	keys    int
	now     int64
	ids     int
	blocks  int
	ordered bool
}

func (r *rig) open() {
	r.cold = state.NewCold(r.saved)
	r.cold.BlockBytes, r.cold.Room = r.blocks, 4*r.blocks
	r.spill = r.cold.Spill('a', config)
	if err := r.saved.Load(r.cold, nil); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) key() []byte {
	if r.ordered {
		return binary.BigEndian.AppendUint32(nil, uint32(max(r.ids-r.IntN(5), 0)))
	}
	return append(hashKey(r.IntN(r.keys)), strings.Repeat("\x00", r.IntN(3)*r.IntN(40))+[]string{"", "a", "b"}[r.IntN(3)]...)
}

// compare checks what was read against the entries that wanted picks. Those that have expired may be missing.
func (r *rig) compare(got []entry, wanted func(entry) bool, removed []entry) {
	seen := map[entry]bool{}
	for _, e := range got {
		if seen[e] || !wanted(e) || !r.model[e] {
			r.Fatalf("read %v, which is unwanted, removed or read twice", e)
		}
		seen[e] = true
	}
	for e := range r.model {
		if wanted(e) && !seen[e] && e.until >= r.now {
			r.Fatalf("%v was not read", e)
		}
	}
	for _, e := range removed {
		delete(r.model, e)
	}
}

func (r *rig) walk(from, to []byte, odds int) {
	var got, removed []entry
	first, c := bytes.Clone(r.spill.First()), r.spill.Seek(from, to)
	defer c.Close()
	for c.Next() {
		if got = append(got, entryOf(c.Key(), c.Value())); r.IntN(100) < odds {
			c.Remove()
			removed = append(removed, got[len(got)-1])
		}
	}
	if !slices.IsSortedFunc(got, func(a, b entry) int { return strings.Compare(a.key, b.key) }) {
		r.Fatal("the keys are out of order")
	}
	if from == nil && len(got) > 0 && got[0].key != string(first) || from == nil && to == nil && r.spill.Len() != len(got)-len(removed) {
		r.Fatalf("First is %q and Len %d, but %d were read", first, r.spill.Len(), len(got))
	}
	r.compare(got, func(e entry) bool { return e.key >= string(from) && (to == nil || e.key < string(to)) }, removed)
}

func (r *rig) find(odds int) {
	var hashes []uint32
	for range r.IntN(30) {
		hashes = append(hashes, binary.BigEndian.Uint32(r.key()))
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	var got, removed []entry
	enough := map[uint32]bool{}
	r.spill.Find(hashes, func(i int, key, value []byte) state.Verdict {
		if binary.BigEndian.Uint32(key) != hashes[i] || enough[hashes[i]] {
			r.Fatalf("key %x was given for hash %x", key, hashes[i])
		}
		if got = append(got, entryOf(key, value)); r.IntN(100) < odds {
			removed = append(removed, got[len(got)-1])
			return state.Remove
		} else if enough[hashes[i]] = r.IntN(50) == 0; enough[hashes[i]] {
			return state.Enough
		}
		return state.Keep
	})
	whole := func(e entry) bool {
		hash := binary.BigEndian.Uint32([]byte(e.key))
		return slices.Contains(hashes, hash) && !enough[hash]
	}
	r.compare(slices.DeleteFunc(got, func(e entry) bool { return !whole(e) }), whole, removed)
}

func TestASpillMatchesAMap(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := &rig{T: t, Rand: rand.New(rand.NewPCG(seed, 1)), saved: statetest.New(), model: map[entry]bool{}, ordered: seed%5 == 0}
			r.keys, r.blocks = 1<<r.IntN(11), 128<<r.IntN(7)
			r.open()
			for range 200 {
				switch odds := []int{0, 5, 30, 100}[r.IntN(4)]; r.IntN(12) {
				case 0, 1, 2, 3:
					for range r.IntN(120) {
						r.ids++
						e := entry{string(r.key()), r.now + r.Int64N(100), r.ids}
						r.model[e] = true
						r.spill.Add([]byte(e.key), e.value(r.IntN(2)*r.IntN(20)*r.IntN(20)))
					}
					r.spill.Flush()
				case 4:
					r.walk([][]byte{nil, r.key()}[r.IntN(2)], [][]byte{nil, r.key()}[r.IntN(2)], odds/2)
				case 5, 6:
					r.find(odds)
				case 7:
					r.now += r.Int64N(8)
					r.spill.Expire(r.now)
				case 8, 9:
					r.cold.Tidy()
				default:
					if r.cold.Save(r.saved); r.IntN(3) == 0 {
						r.open()
					}
				}
			}
			r.walk(nil, nil, 100)
			if r.cold.Save(r.saved); len(r.saved.Stored) > 0 || r.cold.Usage() != (state.Usage{Misses: r.cold.Usage().Misses}) {
				t.Errorf("an empty spill has left %d entries, and %+v", len(r.saved.Stored), r.cold.Usage())
			}
		})
	}
}

// fill adds keys in a hundred batches, each of which is wanted for twenty more.
func fill(keys int, expire bool) (*statetest.Entries, *state.Cold, *state.Spill) {
	saved := statetest.New()
	cold := state.NewCold(saved)
	cold.BlockBytes = 4 << 10
	spill := cold.Spill('a', config)
	for batch := range 100 {
		for n := range keys / 100 {
			spill.Add(hashKey(100*n+batch), entry{until: int64(batch + 20)}.value(10))
		}
		if expire {
			spill.Expire(int64(batch))
		}
		for cold.Tidy() {
			cold.Save(saved)
		}
		cold.Save(saved)
	}
	return saved, cold, spill
}

func TestLookupsAreFewAndShared(t *testing.T) {
	const keys = 100_000
	saved, cold, spill := fill(keys, false)
	if saved.Written > 5*saved.Bytes() {
		t.Errorf("%d bytes were written to store %d", saved.Written, saved.Bytes())
	}
	look := func(from int) (found int) {
		var hashes []uint32
		for n := range 20_000 {
			hashes = append(hashes, binary.BigEndian.Uint32(hashKey(from+n)))
		}
		slices.Sort(hashes)
		saved.Reads.Store(0)
		spill.Find(hashes, func(int, []byte, []byte) state.Verdict { found++; return state.Keep })
		return found
	}
	if found := look(keys); found > 0 || cold.Usage().Misses > 20_000/10 {
		t.Errorf("of keys that were never added, %d were found and %d cost a read", found, cold.Usage().Misses)
	}
	if found := look(0); found != 20_000 || int(saved.Reads.Load()) > len(saved.Stored)/2 {
		t.Errorf("%d were found, in %d reads of %d entries", found, saved.Reads.Load(), len(saved.Stored))
	}
}

func TestExpiredEntriesLeaveTheDisk(t *testing.T) {
	kept, _, _ := fill(50_000, false)
	saved, cold, spill := fill(50_000, true)
	if saved.Bytes() > kept.Bytes()/2 {
		t.Errorf("a fifth of %d bytes is wanted, and %d are stored", kept.Bytes(), saved.Bytes())
	}
	spill.Expire(spill.Latest() + 1)
	cold.Tidy()
	if cold.Save(saved); len(saved.Stored) > 0 {
		t.Errorf("%d entries are left", len(saved.Stored))
	}
}

func TestUniqueKeysAreKeptOnce(t *testing.T) {
	cold := state.NewCold(nil)
	spill := cold.Spill('a', state.SpillConfig{Unique: true})
	for range 64 {
		for n := range 200 {
			spill.Add(hashKey(n/2), nil)
		}
		cold.Tidy()
	}
	if spill.Len() > 16*100 || spill.Len() < 100 {
		t.Errorf("100 keys are kept as %d entries", spill.Len())
	}
}

func TestDamageToASpillIsNoticed(t *testing.T) {
	saved, _, _ := fill(1000, false)
	for key, value := range saved.Stored {
		for at := 0; at < len(value) && key[0] == 0xFE; at += 97 {
			broken := saved.Clone()
			broken.Stored[key] = bytes.Clone(value)
			broken.Stored[key][at] ^= 4
			cold := state.NewCold(broken)
			if err := broken.Load(cold, nil); err != nil {
				t.Fatal(err)
			}
			err := state.Catch(func() {
				for c := cold.Spill('a', config).Seek(nil, nil); c.Next(); {
					entryOf(c.Key(), c.Value())
				}
			})
			if !errors.Is(err, state.ErrDamaged) || len(cold.Verify()) != 1 {
				t.Fatalf("byte %d of %x: reading gave %v, and Verify %v", at, key, err, cold.Verify())
			}
		}
		if lacking := saved.Clone(); key[0] == 0xFE {
			delete(lacking.Stored, key)
			if err := lacking.Load(state.NewCold(lacking), nil); !errors.Is(err, state.ErrDamaged) {
				t.Fatalf("without %x: %v", key, err)
			}
		}
	}
}

func BenchmarkSpill(b *testing.B) {
	const keys = 1 << 20
	saved := statetest.New()
	cold := state.NewCold(saved)
	spill, key, value := cold.Spill('a', state.SpillConfig{Hashed: true}), make([]byte, 12), make([]byte, 16)
	added := 0
	add := func(n int) {
		for range n {
			added++
			binary.BigEndian.PutUint32(key, uint32(added)*2654435761)
			binary.BigEndian.PutUint64(key[4:], uint64(added))
			if spill.Add(key, value); added%(keys/16) == 0 {
				cold.Tidy()
				cold.Save(saved)
			}
		}
	}
	add(keys)
	b.Run("find", func(b *testing.B) {
		hashes := make([]uint32, 1024)
		for n := 0; n < b.N; n += len(hashes) {
			for i := range hashes {
				hashes[i] = uint32((n+i)%keys) * 2654435761
			}
			slices.Sort(hashes)
			spill.Find(hashes, func(int, []byte, []byte) state.Verdict { return state.Keep })
		}
	})
	b.Run("walk", func(b *testing.B) {
		for n := 0; n < b.N; {
			c := spill.Seek(nil, nil)
			for n < b.N && c.Next() {
				n++
			}
			c.Close()
		}
	})
	b.Run("add", func(b *testing.B) { add(b.N) })
}
