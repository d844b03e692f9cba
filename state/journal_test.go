package state

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestSealedBytes(t *testing.T) {
	key := []byte("key")
	sealed := Seal(key, []byte("pay"), []byte("load"))
	if got, err := Unseal(key, sealed); err != nil || string(got) != "payload" {
		t.Fatalf("got %q, %v", got, err)
	}
	for i := range sealed {
		flipped := slices.Clone(sealed)
		flipped[i] ^= 2
		for _, damaged := range [][]byte{flipped, sealed[:i]} {
			if _, err := Unseal(key, damaged); !errors.Is(err, ErrDamaged) {
				t.Errorf("%x: got %v", damaged, err)
			}
		}
	}
	if _, err := Unseal([]byte("other"), sealed); !errors.Is(err, ErrDamaged) {
		t.Errorf("under another key: got %v", err)
	}
	if _, err := Unseal(key, fromNewerWeir(key)); !errors.Is(err, ErrVersion) || errors.Is(err, ErrDamaged) {
		t.Errorf("a newer version: got %v", err)
	}
}

func fromNewerWeir(key []byte) []byte {
	versioned := []byte{Version + 1, '{', '}'}
	return binary.BigEndian.AppendUint32(versioned, checksum(key, versioned))
}

func TestJournalSurvivesCompaction(t *testing.T) {
	const shard = 300
	sizes := []int{0, 5, partSize, partSize + 1, 2*partSize + 7}
	for seed := range uint64(5) {
		r := rand.New(rand.NewPCG(seed, 0))
		j, model, compacted := NewJournal(shard), map[string]string{}, map[string][]byte{}
		for range 20 {
			if key := string(rune('a' + r.IntN(3))); r.IntN(4) == 0 {
				j.Delete([]byte(key))
				delete(model, key)
			} else {
				size := sizes[r.IntN(len(sizes))]
				model[key] = strings.Repeat("0123456789", size/10+2)[r.IntN(10):][:size]
				j.Put([]byte(key), []byte(model[key]))
			}
			for _, c := range j.Drain(nil) {
				if c.Shard != shard || ShardOf(c.Key) != shard || len(c.Value) > partSize+16 {
					t.Fatalf("seed %d: a record of shard %d has key %x and %d bytes", seed, c.Shard, c.Key, len(c.Value))
				}
				if compacted[string(c.Key)] = c.Value; c.Value == nil {
					delete(compacted, string(c.Key))
				}
			}
			j = NewJournal(shard)
			got, keys := map[string]string{}, slices.Sorted(maps.Keys(compacted))
			for _, i := range r.Perm(len(keys)) {
				if err := j.Restore([]byte(keys[i]), compacted[keys[i]], func(key, value []byte) error {
					got[string(key)] = string(value)
					return nil
				}); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
			}
			if !maps.Equal(got, model) || j.Entries() != len(model) || len(j.joining) > 0 {
				t.Fatalf("seed %d: %d entries and %d unfinished ones differ from the %d written", seed, len(got), len(j.joining), len(model))
			}
		}
	}
}

func TestPartsThatDoNotFit(t *testing.T) {
	j := NewJournal(0)
	j.Put([]byte("k"), make([]byte, partSize+1))
	j.Put([]byte("k"), make([]byte, 2*partSize+1))
	changes, restored := j.Drain(nil), NewJournal(0)
	load := func(_, _ []byte) error { return errors.New("a mixture was loaded") }
	if err := restored.Restore(changes[0].Key, changes[0].Value, load); err != nil || restored.Has([]byte("k")) {
		t.Fatalf("after one part of two: %v", err)
	}
	if err := restored.Restore(changes[3].Key, changes[3].Value, load); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
