package window

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/weir/weir/state"
)

// LookupWrites names the records that a table is about to be given.
type LookupWrites struct {
	keys, sources []uint32
	earliest      int64
	count         int
	source        []byte
}

// Add names the next. A tombstone has no key.
func (w *LookupWrites) Add(key, kafkaKey []byte, at Version) {
	if w.count++; w.count == 1 || at.Time < w.earliest {
		w.earliest = at.Time
	}
	if w.keys = append(w.keys, lookupHash(key)); kafkaKey != nil {
		w.source = appendSource(w.source[:0], kafkaKey, at.Partition)
		w.sources = append(w.sources, lookupHash(w.source))
	}
}

func sortedHashes(hashes []uint32) []uint32 {
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// Prepare reads back, together, the spilled keys that some records will change, and empties the list.
// Just those calls of Put and Delete must follow. Without it each reads for itself.
func (l *Lookup) Prepare(w *LookupWrites) {
	s, sources := l.spills, sortedHashes(w.sources)
	for _, hash := range w.keys {
		s.touch(hash)
	}
	s.sources.Find(sources, func(_ int, _, key []byte) state.Verdict {
		w.keys = append(w.keys, lookupHash(key))
		return state.Keep
	})
	var past [][]byte
	s.pastSources.Find(sources, func(_ int, _, value []byte) state.Verdict {
		if end, key := takeHeldInt(value); w.earliest < end {
			w.keys, past = append(w.keys, lookupHash(key)), append(past, bytes.Clone(key))
		}
		return state.Keep
	})
	l.recall(w.keys)
	for _, key := range past {
		if e := l.keys.find(key, lookupHash(key)); e >= 0 {
			l.recallPast(e, w.earliest)
		}
	}
	s.prepared, w.count, w.keys, w.sources = w.count, 0, w.keys[:0], w.sources[:0]
}

// prepare comes before each write.
func (l *Lookup) prepare(key, kafkaKey []byte, at Version) {
	if l.spills.prepared == 0 && l.Spilled() {
		var one LookupWrites
		one.Add(key, kafkaKey, at)
		l.Prepare(&one)
	}
	l.spills.prepared = max(l.spills.prepared-1, 0)
}

// recall takes back the keys that have some hashes.
func (l *Lookup) recall(hashes []uint32) {
	var sources []uint32
	l.spills.keys.Find(sortedHashes(hashes), func(_ int, _, value []byte) state.Verdict {
		for _, id := range l.list(l.loadKey(&reader{rest: value})) {
			if source := l.versions[id].source; source != noHeld {
				sources = append(sources, l.sources.entries[source].hash)
			}
		}
		return state.Remove
	})
	l.spills.sources.Find(sortedHashes(sources), func(_ int, _, key []byte) state.Verdict {
		if l.keys.find(key, lookupHash(key)) >= 0 {
			return state.Remove
		}
		return state.Keep
	})
}

// recallPast takes back a key's stretches, from the one that has a time.
func (l *Lookup) recallPast(e int32, at int64) {
	if l.spills.past.Len() == 0 || at >= l.versions[l.list(e)[0]].time {
		return
	}
	first, reached := l.versions[l.list(e)[0]].time, Unknown
	var older []int32
	delete(l.spills.recent, string(l.keys.key(e)))
	c := l.spills.seekPast(l.keys.key(e), at)
	for ; c.Next(); c.Remove() {
		from := reader{rest: c.Value()}
		end := from.int()
		if end > first {
			continue
		}
		reached = end
		for range from.int() {
			id, v := l.loadVersion(&from, e)
			setHeld(&l.versions, id, v)
			older = append(older, id)
		}
	}
	c.Close()
	// Stretches that do not lead up to the key's versions were forgotten, and only waited to be dropped.
	if reached != first {
		for _, id := range older {
			l.drop(id)
		}
		return
	}
	slices.SortStableFunc(older, func(a, b int32) int { return l.versions[a].compare(&l.versions[b]) })
	l.setList(e, append(older, l.longList(e)...))
	for i := range len(older) + 1 {
		l.expire(e, i)
	}
}

// recallDue takes back some of the keys that have versions to forget.
func (l *Lookup) recallDue(watermark int64) {
	s := l.spills
	s.past.Expire(watermark)
	s.pastSources.Expire(watermark)
	if s.due.Len() == 0 {
		return
	}
	if first, _ := takeSortable(s.due.First()); first > watermark {
		return
	}
	var hashes []uint32
	c := s.due.Seek(nil, nil)
	for ; len(hashes) <= s.cold.Room/lookupStretch && c.Next(); c.Remove() {
		time, hash := takeSortable(c.Key())
		if time > watermark {
			break
		}
		hashes = append(hashes, binary.BigEndian.Uint32(hash))
	}
	c.Close()
	l.recall(hashes)
}

// Warm takes back the spilled keys that lookups have often wanted. It counts as a write.
func (l *Lookup) Warm() {
	if s := l.spills; len(s.wanted) > 0 {
		l.recall(slices.Collect(maps.Keys(s.wanted)))
		clear(s.wanted)
	}
}
