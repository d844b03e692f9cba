package window

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weir/weir/state"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
)

// LookupConfig describes a TABLE.
type LookupConfig struct {
	// Colds has one for each shard, and the table uses the first. See Config.Cold.
	Colds   []*state.Cold
	Columns []value.Type
	// Versioned keeps old rows, for AS OF.
	Versioned bool
	// Timed means that the table declares a timestamp, which then outranks the order of a partition.
	Timed bool
}

// Version is when and where a table's record was written.
type Version struct {
	Time      int64
	Partition int
	Offset    int64
}

// Lookup is a TABLE, for all shards. One goroutine writes it, and between writes many may call Find and FindAll.
//
// What it holds does not depend on how partitions are interleaved. To that end a Kafka key belongs
// to its partition, as it does in compaction, and a table that is not Versioned keeps a row of a key
// for each partition that has one.
type Lookup struct {
	config   LookupConfig
	store    heldRows
	versions []lookupVersion // by row

	keys heldKeys
	// Most keys have one version. For the others, only is the complement of a place in lists.
	only      []int32
	lists     [][]int32 // in order of Version
	freeLists []int32
	expiries  heldTimes // keys, by the watermark at which each may have something to forget

	sources  heldKeys // each a partition and a Kafka key
	bySource []lookupSource

	lookupBuckets
	spills    *lookupSpills
	sourceKey []byte
}

var _ Spiller = (*Lookup)(nil)

type lookupVersion struct {
	time, offset int64
	partition    int32
	source       int32 // or noHeld
	deletion     bool  // it ends the row before it, if that came earlier from the same source
}

func (a *lookupVersion) compare(b *lookupVersion) int {
	return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.partition, b.partition), cmp.Compare(a.offset, b.offset))
}

// lookupSource is the primary key that a Kafka key last had.
type lookupSource struct {
	offset   int64
	key      int32 // or noHeld
	versions int32
}

// NewLookup returns an empty table.
func NewLookup(c LookupConfig) *Lookup {
	return &Lookup{config: c, store: newHeldRows(0), spills: newLookupSpills(c.Colds)}
}

func lookupHash(key []byte) uint32 { return uint32(xxhash.Sum64(key) >> 32) }

// Put takes a row. A Kafka key, unless it is nil, takes away the row that it had under another primary key.
func (l *Lookup) Put(key, kafkaKey []byte, columns []*value.Column, row int, at Version) {
	l.prepare(key, kafkaKey, at)
	v := lookupVersion{time: at.Time, offset: at.Offset, partition: int32(at.Partition), source: l.holdSource(kafkaKey, at.Partition)}
	if v.source != noHeld {
		if s := l.bySource[v.source]; l.leads(s) && s.offset <= v.offset && string(l.keys.key(s.key)) != string(key) {
			l.end(s.key, v)
		}
	}
	e, fresh := l.keys.hold(key, lookupHash(key))
	if l.point(v, e); !fresh && !l.config.Versioned && l.replace(e, v, columns, row) {
		l.store.tidy()
		return
	}
	l.insert(e, fresh, l.store.add(appendHeldValues(l.store.begin(), columns, row)), v)
	l.store.tidy()
}

// Delete takes a tombstone, which deletes the row that had its Kafka key in its partition.
func (l *Lookup) Delete(kafkaKey []byte, at Version) {
	l.prepare(nil, kafkaKey, at)
	source := l.holdSource(kafkaKey, at.Partition)
	if source == noHeld {
		return
	}
	if s := l.bySource[source]; l.leads(s) {
		l.end(s.key, lookupVersion{time: at.Time, offset: at.Offset, partition: int32(at.Partition), source: source})
	}
	l.releaseSource(source)
	l.store.tidy()
}

func appendSource(dst, kafkaKey []byte, partition int) []byte {
	return append(binary.AppendUvarint(dst, uint64(uint32(partition))), kafkaKey...)
}

// holdSource counts one more use of a Kafka key.
func (l *Lookup) holdSource(kafkaKey []byte, partition int) int32 {
	if kafkaKey == nil {
		return noHeld
	}
	l.sourceKey = appendSource(l.sourceKey[:0], kafkaKey, partition)
	source, fresh := l.sources.hold(l.sourceKey, lookupHash(l.sourceKey))
	if fresh {
		setHeld(&l.bySource, source, lookupSource{offset: Unknown, key: noHeld})
	}
	l.bySource[source].versions++
	return source
}

func (l *Lookup) releaseSource(source int32) {
	if source == noHeld {
		return
	}
	if l.bySource[source].versions--; l.bySource[source].versions == 0 {
		l.sources.release(source)
	}
}

// leads reports whether a Kafka key leads to a primary key. If that was forgotten and its number
// is now another's, no harm is done: a deletion ends only rows of its own source.
func (l *Lookup) leads(s lookupSource) bool { return s.key != noHeld && !l.keys.gone(s.key) }

func (l *Lookup) point(v lookupVersion, e int32) {
	if v.source != noHeld && l.bySource[v.source].offset <= v.offset {
		l.bySource[v.source].offset, l.bySource[v.source].key = v.offset, e
	}
}

// replace reports whether a key has a row from v's partition, and if so keeps the later of the two.
func (l *Lookup) replace(e int32, v lookupVersion, columns []*value.Column, row int) bool {
	list := l.list(e)
	at := slices.IndexFunc(list, func(id int32) bool { return l.versions[id].partition == v.partition })
	if at < 0 {
		return false
	}
	if old := &l.versions[list[at]]; l.config.Timed && v.compare(old) < 0 || !l.config.Timed && v.offset < old.offset {
		l.releaseSource(v.source)
		return true
	}
	l.drop(list[at])
	list[at] = l.store.add(appendHeldValues(l.store.begin(), columns, row))
	if setHeld(&l.versions, list[at], v); len(list) > 1 {
		slices.SortFunc(list, func(a, b int32) int { return l.versions[a].compare(&l.versions[b]) })
	}
	l.rewrite(e)
	return true
}

// end deletes the row of a key that came from v's source.
func (l *Lookup) end(e int32, v lookupVersion) {
	if l.config.Versioned {
		v.deletion = true
		l.bySource[v.source].versions++
		l.insert(e, false, l.store.add(l.store.begin()), v)
		return
	}
	list := l.list(e)
	if at := slices.IndexFunc(list, func(id int32) bool { return l.versions[id].source == v.source }); at >= 0 && l.versions[list[at]].offset <= v.offset {
		l.drop(list[at])
		l.setList(e, slices.Delete(list, at, at+1))
	}
}

func (l *Lookup) drop(id int32) {
	l.releaseSource(l.versions[id].source)
	l.store.drop(id)
}

// Find sets a row of into, whose columns have the table's types, and reports whether the key has one.
// If not, the row is NULL. A Versioned table gives the row that held at a time, and any other its latest.
func (l *Lookup) Find(key []byte, at int64, into []value.Column, row int) bool {
	if l.Spilled() {
		var one LookupReads
		one.Ask(key, at, int32(row))
		return len(l.FindAll(&one, into, nil)) > 0
	}
	id := int32(noHeld)
	if e := l.keys.find(key, lookupHash(key)); e >= 0 {
		id = l.holding(e, at)
	}
	if id == noHeld {
		for i := range l.config.Columns {
			into[i].Null[row] = true
		}
		return false
	}
	l.setRow(into, row, l.store.row(id))
	return true
}

func (l *Lookup) setRow(into []value.Column, row int, stored []byte) {
	for i := range l.config.Columns {
		stored = into[i].TakeStored(stored, row)
	}
}

// Partials counts the rows and deletions that it holds. A spilled key, or stretch of its versions, counts as one.
func (l *Lookup) Partials() int { return l.store.size() + l.spills.keys.Len() + l.spills.past.Len() }

// Clear empties the table.
func (l *Lookup) Clear() {
	for _, spill := range l.spills.all() {
		spill.Clear()
	}
	l.reset()
}

// reset lets go of all that is in memory.
func (l *Lookup) reset() {
	buckets := l.lookupBuckets
	l.spills.recent = nil
	*l = Lookup{config: l.config, store: newHeldRows(0), spills: l.spills}
	if buckets.stored {
		l.stored, l.depth, l.cleared, l.unsaved = true, buckets.depth, true, 1
	}
}

// Peek visits the latest rows of up to limit keys. Their Times are those of their versions.
func (l *Lookup) Peek(keys KeyFilter, limit int, visit func(*Rows)) {
	rows := Rows{Columns: make([]value.Column, len(l.config.Columns))}
	var values [][]byte
	peek, size := heldPeek{KeyFilter: KeyFilter{Passes: keys.Passes}, limit: limit}, 0
	flush := func() {
		if rows.Len = len(values); rows.Len > 0 {
			gatherHeld(rows.Columns, l.config.Columns, values)
			visit(&rows)
		}
		values, rows.Times, size = values[:0], rows.Times[:0], 0
	}
	show := func(key, row []byte, time int64) bool {
		if peek.picks(key) {
			values, rows.Times = append(values, row), append(rows.Times, time)
			if size += len(row); len(values) == heldPeekPiece || size >= heldResultBytes {
				flush()
			}
		}
		return !peek.spent()
	}
	look := func(e int32) bool {
		id := l.holding(e, Finished)
		return id == noHeld || show(l.keys.key(e), l.store.row(id), l.versions[id].time)
	}
	if keys.Only == nil {
		l.keys.all(look)
	}
	for _, key := range keys.Only {
		if e := l.keys.find(key, lookupHash(key)); e >= 0 && !look(e) {
			break
		}
	}
	if !peek.spent() {
		l.peekSpilled(keys.Only, show)
	}
	flush()
}
