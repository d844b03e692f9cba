package window

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weir/weir/state"
)

// sessionPeekScan is how many of the later sessions Peek looks through for the parts of those that it shows.
const sessionPeekScan = 1 << 20

// Peek implements Timed. It shows sessions as they would be if nothing more came.
func (s *Sessions) Peek(keys KeyFilter, limit int, visit func(*Rows)) {
	if s.cold.size() > 0 {
		s = s.wholeCopy(keys, limit)
	}
	o, ids := s.open, s.peeked(keys, limit)
	if len(ids) == 0 {
		return
	}
	slices.SortFunc(ids, func(a, b int32) int {
		return cmp.Or(cmp.Compare(o.sessions[a].last, o.sessions[b].last), bytes.Compare(o.keyOf(a), o.keyOf(b)))
	})
	s.setRows(ids)
	visit(&s.rows)
}

// peeked picks sessions that are in memory.
func (s *Sessions) peeked(keys KeyFilter, limit int) (ids []int32) {
	o := s.open
	if keys.Only != nil {
		o.book.picked(keys, func(key int32) bool {
			ids = o.appendTree(ids, o.roots[key].root, limit)
			return len(ids) < limit
		})
		return ids
	}
	scanned, seen := 0, map[int32]bool{}
	try := func(id int32) bool {
		if len(ids) < limit && !seen[id] && o.holds(id) && keys.picks(o.keyOf(id)) {
			ids, seen[id] = append(ids, id), true
		}
		scanned++
		return len(ids) < limit && scanned < queuePeekScan
	}
	for i := len(s.closing) - 1; i >= 0 && try(s.closing[i]); {
		i--
	}
	o.ends.ascend(func(_ int64, id int32) (int64, int32, bool) { return 0, noItem, try(id) })
	return ids
}

// wholeCopy returns a shard with the sessions of some of the keys that a filter picks, put together from their parts.
func (s *Sessions) wholeCopy(keys KeyFilter, limit int) *Sessions {
	o, c, config := s.open, &s.cold, s.config
	config.Cold = nil
	whole, chosen := NewSessions(config, s.gap), s.peekedKeys(keys, limit)
	take := func(key, stored []byte) {
		if chosen[string(key)] && whole.Bytes() < queuePieceBytes {
			whole.open.absorb(key, stored)
		}
	}
	var list [][]byte
	var stored []byte
	for key := range chosen {
		list = append(list, []byte(key))
	}
	slices.SortFunc(list, slices.Compare)
	c.keyed.Find(o.book.shortHashes(list), func(_ int, entry, stored []byte) state.Verdict {
		take(entry[4:], stored)
		return state.Keep
	})
	for _, encoded := range list {
		if key := o.book.lookUp(encoded); key != noItem {
			for _, id := range o.appendTree(nil, o.roots[key].root, queuePeekScan) {
				stored = o.appendSpilled(stored[:0], id)
				take(encoded, stored)
			}
		}
	}
	scanSpill(c.later.Spill, sessionPeekScan, func(entry, stored []byte) bool {
		take(laterKey(entry), stored)
		return true
	})
	return whole
}

// peekedKeys picks up to limit keys from each place where sessions are, those that end first if that is cheap.
func (s *Sessions) peekedKeys(keys KeyFilter, limit int) map[string]bool {
	c, chosen, left := &s.cold, map[string]bool{}, limit
	choose := func(key []byte) bool {
		if left > 0 && !chosen[string(key)] && keys.picks(key) {
			chosen[string(key)], left = true, left-1
		}
		return left > 0
	}
	if keys.Only != nil {
		for _, key := range keys.Only {
			chosen[string(key)] = keys.picks(key)
		}
		return chosen
	}
	var hashes []uint32
	scanSpill(c.ends.Spill, min(limit, queuePeekScan), func(entry, _ []byte) bool {
		hashes = append(hashes, endingHash(entry))
		return true
	})
	c.keyed.Find(distinctHashes(hashes), func(_ int, entry, _ []byte) state.Verdict {
		choose(entry[4:])
		return state.Keep
	})
	scanSpill(c.keyed.Spill, queuePeekScan, func(entry, _ []byte) bool { return choose(entry[4:]) })
	left = limit
	scanSpill(c.later.Spill, queuePeekScan, func(entry, _ []byte) bool { return choose(laterKey(entry)) })
	for _, id := range s.peeked(keys, limit) {
		chosen[string(s.open.keyOf(id))] = true
	}
	return chosen
}

// scanSpill visits up to most of the first entries.
func scanSpill(s *state.Spill, most int, visit func(key, value []byte) bool) {
	c := s.Seek(nil, nil)
	defer c.Close()
	for most > 0 && c.Next() && visit(c.Key(), c.Value()) {
		most--
	}
}
