package window

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// LookupReads are lookups that are made together, so that they share their reads of what is spilled. It is for one goroutine.
type LookupReads struct {
	asks []lookupAsk
	keys []byte
	// missed and early are places among the asks: of those whose keys are not in memory, after their
	// hashes, and of those whose times come before their keys' versions.
	missed []uint64
	early  []int32

	hashes   []uint32
	starts   []int32
	versions []lookupCopy
	scratch  value.Column
}

type lookupAsk struct {
	at             int64
	start, end     int
	row            int32
	hash           uint32
	found, spilled bool
}

// lookupCopy is a version that is read where it lies.
type lookupCopy struct {
	lookupVersion
	kafkaKey, values []byte
}

// Ask adds what would be a call of Find.
func (r *LookupReads) Ask(key []byte, at int64, row int32) {
	r.asks = append(r.asks, lookupAsk{at: at, start: len(r.keys), end: len(r.keys) + len(key), row: row, hash: lookupHash(key)})
	r.keys = append(r.keys, key...)
}

func (r *LookupReads) key(i int32) []byte { return r.keys[r.asks[i].start:r.asks[i].end] }

// FindAll answers what was asked, as Find would, and appends the rows that were found in the order of asking.
func (l *Lookup) FindAll(r *LookupReads, into []value.Column, found []int32) []int32 {
	answer := func(i int32, values []byte) {
		r.asks[i].found = true
		l.setRow(into, int(r.asks[i].row), values)
	}
	r.missed, r.early = r.missed[:0], r.early[:0]
	for i := range int32(len(r.asks)) {
		a := &r.asks[i]
		if e := l.keys.find(r.key(i), a.hash); e < 0 {
			r.missed = append(r.missed, uint64(a.hash)<<32|uint64(i))
		} else if id := l.holding(e, a.at); id != noHeld {
			answer(i, l.store.row(id))
		} else if a.at < l.versions[l.list(e)[0]].time {
			r.early = append(r.early, i)
		}
	}
	l.findSpilled(r, answer)
	l.findPast(r, answer)
	l.noteUse(r)
	for _, a := range r.asks {
		if a.found {
			found = append(found, a.row)
			continue
		}
		for i := range l.config.Columns {
			into[i].Null[a.row] = true
		}
	}
	r.asks, r.keys = r.asks[:0], r.keys[:0]
	return found
}

func (l *Lookup) findSpilled(r *LookupReads, answer func(i int32, values []byte)) {
	slices.Sort(r.missed)
	r.hashes, r.starts = heldHashes(r.missed, r.hashes, r.starts)
	l.spills.keys.Find(r.hashes, func(at int, _, stored []byte) state.Verdict {
		key, rest := takeHeldText(stored)
		r.versions = l.readVersions(r.versions[:0], rest, &r.scratch)
		for _, both := range r.missed[r.starts[at]:r.starts[at+1]] {
			i := int32(both)
			if !bytes.Equal(r.key(i), key) {
				continue
			}
			v := l.standingCopy(r.versions, r.asks[i].at)
			if r.asks[i].spilled = true; v != nil {
				answer(i, v.values)
			} else if r.asks[i].at < r.versions[0].time {
				r.early = append(r.early, i)
			}
		}
		return state.Keep
	})
}

// findPast goes through each key's times in order, so that a stretch is read once.
func (l *Lookup) findPast(r *LookupReads, answer func(i int32, values []byte)) {
	if l.spills.past.Len() == 0 {
		return
	}
	slices.SortFunc(r.early, func(a, b int32) int {
		return cmp.Or(bytes.Compare(r.key(a), r.key(b)), cmp.Compare(r.asks[a].at, r.asks[b].at))
	})
	for asks := r.early; len(asks) > 0; {
		key := r.key(asks[0])
		stretch := l.spills.stretchAt(key, r.asks[asks[0]].at)
		r.versions = l.readVersions(r.versions[:0], stretch.versions, &r.scratch)
		for ; len(asks) > 0 && r.asks[asks[0]].at < stretch.end && bytes.Equal(r.key(asks[0]), key); asks = asks[1:] {
			if v := l.standingCopy(r.versions, r.asks[asks[0]].at); v != nil {
				answer(asks[0], v.values)
			}
		}
	}
}

func (l *Lookup) noteUse(r *LookupReads) {
	s := l.spills
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range r.asks {
		if s.touch(a.hash); a.spilled && s.heat.of(a.hash) >= lookupHot && len(s.wanted) <= s.cold.Room/256 {
			s.wanted[a.hash] = true
		}
	}
}

func (l *Lookup) readVersions(dst []lookupCopy, stored []byte, scratch *value.Column) []lookupCopy {
	from := reader{rest: stored}
	for range from.int() {
		dst = append(dst, l.readVersion(&from, scratch))
	}
	return dst
}

// standingCopy is holding, for versions that are not in memory. It can return nil.
func (l *Lookup) standingCopy(list []lookupCopy, at int64) *lookupCopy {
	if l.config.Versioned {
		list = list[:sort.Search(len(list), func(i int) bool { return list[i].time > at })]
	}
	for i := len(list) - 1; i >= 0; i-- {
		if v := &list[i]; !v.deletion {
			for _, d := range list[i+1:] {
				if v.kafkaKey != nil && d.partition == v.partition && bytes.Equal(d.kafkaKey, v.kafkaKey) && d.offset >= v.offset {
					return nil
				}
			}
			return v
		}
	}
	return nil
}

// peekSpilled shows the latest rows of spilled keys, until show returns false.
func (l *Lookup) peekSpilled(only [][]byte, show func(key, values []byte, time int64) bool) {
	var versions []lookupCopy
	var scratch value.Column
	look := func(from, to, wanted []byte) {
		c := l.spills.keys.Seek(from, to)
		defer c.Close()
		for more := true; more && c.Next(); {
			key, rest := takeHeldText(c.Value())
			versions = l.readVersions(versions[:0], rest, &scratch)
			if v := l.standingCopy(versions, Finished); v != nil && (only == nil || bytes.Equal(key, wanted)) {
				more = show(key, bytes.Clone(v.values), v.time)
			}
		}
	}
	if only == nil {
		look(nil, nil, nil)
	}
	for _, key := range only {
		from, to := heldHashRange(lookupHash(key))
		look(from, to, key)
	}
}
