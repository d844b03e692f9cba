package window

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

const (
	lookupKind    = 't'
	lookupKeySize = 1 + 1 + 4
	// lookupBucket is the keys in a bucket. It is small, because each changed key rewrites its own.
	lookupBucket = 16
)

// The flags of a stored version.
const (
	lookupHasSource = 1 << iota
	lookupDeletion
)

// lookupBuckets is the stored side of a Lookup: 2^depth buckets, by the top bits of the primary key's hash.
type lookupBuckets struct {
	stored  bool
	cleared bool // nothing that is stored is still true
	depth   uint8
	dirty   []uint64 // a bit for each bucket
	unsaved int

	key, value []byte
	members    []int32
	scratch    value.Column
}

func (b *lookupBuckets) setDepth(depth uint8) {
	b.stored, b.cleared, b.depth, b.dirty = true, false, depth, make([]uint64, 1<<depth/64+1)
}

func (l *Lookup) rewrite(e int32) {
	if l.unsaved++; !l.stored || l.cleared {
		return
	}
	bucket := uint64(l.keys.entries[e].hash) >> (32 - l.depth)
	if word, bit := &l.dirty[bucket/64], uint64(1)<<(bucket%64); *word&bit == 0 {
		*word |= bit
		l.unsaved += l.store.size() >> l.depth
	}
}

// Unsaved estimates how many rows Save would write.
func (l *Lookup) Unsaved() int { return l.unsaved }

// Discard stands in for Save, in a run that stores nothing.
func (l *Lookup) Discard() { l.unsaved = 0 }

// Save writes the buckets that changed, or all of them anew if they have grown or mostly emptied.
// A bucket always goes to the same one of shards.
func (l *Lookup) Save(shards []state.Writer) {
	if l.unsaved == 0 {
		return
	}
	l.unsaved = 0
	n, room := l.keys.size(), lookupBucket<<l.depth
	if l.stored && !l.cleared && n <= 2*room && (n > room/8 || n > 0 && l.depth == 0) {
		for i, word := range l.dirty {
			for ; word != 0; word &= word - 1 {
				l.saveBucket(shards, uint32(i*64+bits.TrailingZeros64(word)))
			}
		}
		clear(l.dirty)
		return
	}
	depth := uint8(bits.Len(uint(max(n-1, 0) / lookupBucket)))
	if l.stored && (n == 0 || depth != l.depth) {
		for bucket := range uint32(1) << l.depth {
			shards[int(bucket)%len(shards)].Delete(l.bucketKey(bucket))
		}
	}
	if l.stored = n > 0; l.stored {
		l.setDepth(depth)
		for bucket := range uint32(1) << depth {
			l.saveBucket(shards, bucket)
		}
	}
}

func (l *Lookup) bucketKey(bucket uint32) []byte {
	l.key = binary.BigEndian.AppendUint32(append(l.key[:0], lookupKind, l.depth), bucket)
	return l.key
}

func (l *Lookup) saveBucket(shards []state.Writer, bucket uint32) {
	l.members = l.keys.withPrefix(l.members[:0], bucket, l.depth)
	stored := l.value[:0]
	for _, e := range l.members {
		stored = l.appendKey(stored, e, l.list(e))
	}
	l.value = stored
	shards[int(bucket)%len(shards)].Put(l.bucketKey(bucket), stored)
}

func (l *Lookup) appendKey(dst []byte, e int32, list []int32) []byte {
	return l.appendVersions(appendHeldText(dst, l.keys.key(e)), list)
}

func (l *Lookup) appendVersions(dst []byte, list []int32) []byte {
	dst = binary.AppendVarint(dst, int64(len(list)))
	for _, id := range list {
		dst = l.appendVersion(dst, id)
	}
	return dst
}

func (l *Lookup) appendVersion(dst []byte, id int32) []byte {
	v, flags := &l.versions[id], len(dst)
	dst = append(dst, 0)
	for _, n := range [...]int64{v.time, int64(v.partition), v.offset} {
		dst = binary.AppendVarint(dst, n)
	}
	if v.deletion {
		dst[flags] |= lookupDeletion
	}
	if v.source != noHeld {
		source := l.sources.key(v.source)
		_, partitionSize := binary.Uvarint(source)
		dst[flags] |= lookupHasSource
		dst = appendHeldText(dst, source[partitionSize:])
	}
	return append(dst, l.store.row(id)...)
}

// Load takes back one saved entry, from any shard. All of them come before any other call, in any order.
func (l *Lookup) Load(key, stored []byte) error {
	if len(key) != lookupKeySize || key[0] != lookupKind || key[1] > maxDepth {
		return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
	}
	if !l.stored {
		l.setDepth(key[1])
		l.keys.reserve(lookupBucket << l.depth) // keys come in hash order, and would crowd a growing table
	}
	if key[1] != l.depth {
		return fmt.Errorf("%w: a table has buckets of two sizes", state.ErrDamaged)
	}
	bucket := binary.BigEndian.Uint32(key[2:])
	for from := (reader{rest: stored}); len(from.rest) > 0; {
		if e := l.loadKey(&from); from.bad || uint64(l.keys.entries[e].hash)>>(32-l.depth) != uint64(bucket) {
			return fmt.Errorf("%w: a table's bucket cannot be read", state.ErrDamaged)
		}
		l.dirty[bucket/64], l.unsaved = 0, 0
	}
	return nil
}

// loadKey undoes appendKey, and returns the key's number.
func (l *Lookup) loadKey(from *reader) int32 {
	primary, n := from.heldText(), from.int()
	e, fresh := l.keys.hold(primary, lookupHash(primary))
	from.bad = from.bad || !fresh || n <= 0
	for i := int64(0); i < n && !from.bad; i++ {
		if id, v := l.loadVersion(from, e); !from.bad {
			l.insert(e, i == 0, id, v)
		}
	}
	return e
}

// loadVersion stores a version of a key, but does not put it in the key's list.
func (l *Lookup) loadVersion(from *reader, e int32) (id int32, v lookupVersion) {
	read := l.readVersion(from, &l.scratch)
	if v = read.lookupVersion; from.bad {
		return noHeld, v
	}
	if v.source = l.holdSource(read.kafkaKey, int(v.partition)); !v.deletion {
		l.point(v, e)
	}
	return l.store.add(append(l.store.begin(), read.values...)), v
}

func (l *Lookup) readVersion(from *reader, scratch *value.Column) (v lookupCopy) {
	flags, time, partition, offset := from.byte(), from.int(), from.int(), from.int()
	v.lookupVersion = lookupVersion{time: time, offset: offset, partition: int32(partition), source: noHeld, deletion: flags&lookupDeletion != 0}
	if flags&lookupHasSource != 0 {
		v.kafkaKey = from.heldText()
	}
	if !v.deletion {
		v.values = from.heldValues(l.config.Columns, scratch)
	}
	from.bad = from.bad || flags > lookupHasSource|lookupDeletion || partition < math.MinInt32 || partition > math.MaxInt32 ||
		v.deletion && (v.kafkaKey == nil || !l.config.Versioned)
	return v
}
