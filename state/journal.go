package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
)

// partSize is the most payload in one record. A larger entry is stored in parts, so that no
// broker limit bounds it.
const partSize = 256 << 10

// Change is one record of the changelog. A nil Value deletes the key.
type Change struct {
	Shard      int
	Key, Value []byte
}

// Journal turns one shard's entries into changelog records, and back.
type Journal struct {
	shard   int
	sizes   map[string]int // of every live entry
	bytes   int64
	changes []Change
	joining map[string][][]byte
}

// NewJournal returns the journal of a shard with no entries.
func NewJournal(shard int) *Journal {
	return &Journal{shard: shard, sizes: map[string]int{}, joining: map[string][][]byte{}}
}

// ShardOf returns the shard in a record's key, or -1 if it is too short to have one.
func ShardOf(key []byte) int {
	if len(key) < 2+4 {
		return -1
	}
	return int(binary.BigEndian.Uint16(key))
}

func (j *Journal) recordKey(key []byte, part int) []byte {
	full := binary.BigEndian.AppendUint16(make([]byte, 0, 2+len(key)+4), uint16(j.shard))
	return binary.BigEndian.AppendUint32(append(full, key...), uint32(part))
}

// Put implements Writer.
func (j *Journal) Put(key, value []byte) {
	parts := partsOf(len(value))
	count := binary.AppendUvarint(nil, uint64(parts))
	for part := range parts {
		full := j.recordKey(key, part)
		j.changes = append(j.changes, Change{j.shard, full, Seal(full, count, value[part*partSize:min((part+1)*partSize, len(value))])})
	}
	j.forget(key, parts)
	j.note(key, len(value))
}

func partsOf(size int) int { return max((size+partSize-1)/partSize, 1) }

func (j *Journal) note(key []byte, size int) {
	j.sizes[string(key)] = size
	j.bytes += int64(len(key) + size)
}

// Delete implements Writer.
func (j *Journal) Delete(key []byte) {
	j.forget(key, 0)
	delete(j.sizes, string(key))
}

// DeleteFunc deletes the entries whose keys it is true of.
func (j *Journal) DeleteFunc(unwanted func(key []byte) bool) {
	for _, key := range slices.Sorted(maps.Keys(j.sizes)) {
		if unwanted([]byte(key)) {
			j.Delete([]byte(key))
		}
	}
}

// forget deletes what is left of an entry's old value, after the parts that have been written over.
func (j *Journal) forget(key []byte, written int) {
	size, live := j.sizes[string(key)]
	if !live {
		return
	}
	j.bytes -= int64(len(key) + size)
	for part := written; part < partsOf(size); part++ {
		j.changes = append(j.changes, Change{Shard: j.shard, Key: j.recordKey(key, part)})
	}
}

// Drain appends the records written since it was last called.
func (j *Journal) Drain(dst []Change) []Change {
	dst = append(dst, j.changes...)
	clear(j.changes)
	j.changes = j.changes[:0]
	return dst
}

// Entries counts the live entries. Each commit stores the count, so that a lost one is noticed.
func (j *Journal) Entries() int { return len(j.sizes) }

// Bytes is the size of the live entries.
func (j *Journal) Bytes() int64 { return j.bytes }

// Has reports whether an entry is live.
func (j *Journal) Has(key []byte) bool {
	_, live := j.sizes[string(key)]
	return live
}

// Restore takes one stored record, in any order, and calls load once its entry is whole.
func (j *Journal) Restore(full, sealed []byte, load func(key, value []byte) error) error {
	payload, err := Unseal(full, sealed)
	if err != nil {
		return err
	}
	key, part := full[2:len(full)-4], uint64(binary.BigEndian.Uint32(full[len(full)-4:]))
	parts, n := binary.Uvarint(payload)
	have := j.joining[string(key)]
	if n <= 0 || part >= parts || parts > 1<<20 || have != nil && len(have) != int(parts) {
		return fmt.Errorf("%w: the parts of the entry with key %x do not fit together", ErrDamaged, key)
	}
	value := payload[n:]
	if parts > 1 {
		if have == nil {
			have = make([][]byte, parts)
			j.joining[string(key)] = have
		}
		have[part] = bytes.Clone(value)
		for _, p := range have {
			if p == nil {
				return nil
			}
		}
		value = bytes.Join(have, nil)
		delete(j.joining, string(key))
	}
	j.note(key, len(value))
	return load(key, value)
}
