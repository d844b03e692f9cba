package window

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/state"
)

const (
	// One fetch is for at most intervalJoinReach waiting rows, and copies at most intervalJoinFetchBytes.
	intervalJoinReach      = 1 << 14
	intervalJoinFetchBytes = 2 << 20
	// intervalJoinPartCost is what a fetched entry, or key, takes besides its bytes.
	intervalJoinPartCost = 48
)

// intervalJoinFetched has copies of a side's spilled rows, for the keys that the other side is about to release.
// They are true until the next Shrink. A key with too many is not copied, but read by time when it is wanted.
type intervalJoinFetched struct {
	keys  table
	spans []intervalJoinParts // by key
	parts []intervalJoinPart
	bytes []byte
	// reach is how many waiting rows the next fetch is for.
	reach int

	wanted        []uint64
	hashes        []uint32
	starts, sizes []int32
}

type intervalJoinParts struct {
	from, to int32
	large    bool
}

// intervalJoinPart is the rows of one spilled entry.
type intervalJoinPart struct {
	newest, batch         int64
	key, part, start, end int32
}

func (f *intervalJoinFetched) memory() int {
	return heldSize(f.keys.slots) + heldSize(f.keys.entries) + cap(f.keys.keys) + heldSize(f.spans) + heldSize(f.parts) + cap(f.bytes) +
		heldSize(f.wanted) + heldSize(f.hashes) + heldSize(f.starts) + heldSize(f.sizes)
}

func (f *intervalJoinFetched) used() int {
	return len(f.bytes) + len(f.keys.keys) + intervalJoinPartCost*(len(f.parts)+len(f.spans))
}

func (f *intervalJoinFetched) reset() {
	f.keys.reset()
	f.spans, f.parts, f.bytes = f.spans[:0], f.parts[:0], f.bytes[:0]
}

// readReleased takes a spilled entry apart.
func readReleased(key, value []byte) (p intervalJoinPart, joinKey, rows []byte) {
	p.newest, key = takeSortable(key[4:])
	p.batch, key = takeSortable(key)
	part, _ := takeSortable(key)
	p.part = int32(part)
	joinKey, rows = takeHeldText(value)
	return p, joinKey, rows
}

// fetch copies the partners of the next waiting rows of a side, and at least of the first.
func (j *IntervalJoin) fetch(side int) {
	f, room := &j.of[1-side].fetched, min(j.config.Cold.Room/8, intervalJoinFetchBytes)
	if f.used() >= room/2 {
		f.reset()
	}
	for f.reach = max(f.reach, 1); !j.tryFetch(side, room); f.reach = max(f.reach/4, 1) {
		f.reset()
	}
}

// tryFetch reports whether they fitted.
func (j *IntervalJoin) tryFetch(side, room int) bool {
	s, other := &j.of[side], &j.of[1-side]
	f, waiting := &other.fetched, s.waiting.ahead(other.fetched.reach)
	known, first, before := int32(len(f.spans)), len(f.parts), f.used()
	f.wanted = f.wanted[:0]
	for _, t := range waiting {
		e := s.rows[t.id].key
		if hash := j.keys.entries[e].hash; int(f.keys.intern(j.keys.key(e), hash)) == len(f.spans) {
			f.wanted, f.spans = append(f.wanted, uint64(hash)<<32|uint64(len(f.spans))), append(f.spans, intervalJoinParts{})
		}
	}
	slices.Sort(f.wanted)
	f.hashes, f.starts = heldHashes(f.wanted, f.hashes, f.starts)
	f.sizes = append(f.sizes[:0], make([]int32, len(f.hashes))...)
	oldest, fits, large := waiting[0].time-other.far, true, min(room/4, 32<<10)
	other.byKey.Find(f.hashes, func(i int, key, value []byte) state.Verdict {
		wanted := f.wanted[f.starts[i]:f.starts[i+1]]
		if fits = fits && (f.used()-before <= room || len(waiting) == 1); !fits {
			return state.Enough
		}
		if int(f.sizes[i])+len(value) > large {
			for _, both := range wanted {
				f.spans[int32(both)].large = true
			}
			return state.Enough
		}
		f.sizes[i] += int32(len(value) + intervalJoinPartCost)
		p, joinKey, rows := readReleased(key, value)
		for _, both := range wanted {
			if p.newest >= oldest && string(f.keys.key(int32(both))) == string(joinKey) {
				p.key, p.start, p.end = int32(both), int32(len(f.bytes)), int32(len(f.bytes)+len(rows))
				f.parts, f.bytes = append(f.parts, p), append(f.bytes, rows...)
			}
		}
		return state.Keep
	})
	if !fits {
		return false
	}
	slices.SortFunc(f.parts[first:], func(a, b intervalJoinPart) int {
		if a.key != b.key {
			return int(a.key - b.key)
		}
		return cmp.Or(cmp.Compare(a.batch, b.batch), int(a.part-b.part))
	})
	for e, at := known, int32(first); int(e) < len(f.spans); e++ {
		for f.spans[e].from = at; int(at) < len(f.parts) && f.parts[at].key == e; {
			at++
		}
		f.spans[e].to = at
	}
	if len(waiting) == f.reach && f.used()-before < room/3 {
		f.reach = min(2*f.reach, intervalJoinReach)
	}
	return true
}

// intervalJoinMeeting is a row's way through its spilled partners.
type intervalJoinMeeting struct {
	step        joinStep
	from, to    int64 // the times that match
	passed      int64 // partners so far, with those that it met in earlier pieces
	piece       int
	done, pause bool

	// For a large key: the entry at which the last piece ended, and how many partners come before that.
	entry  []byte
	before int64
}

// meetSpilled pairs a row with the spilled partners that it has not met, and reports whether they all fitted in the piece.
func (j *IntervalJoin) meetSpilled(side int, id int32, piece int) bool {
	row, other, m := &j.of[side].rows[id], &j.of[1-side], &j.meeting
	m.step, m.from, m.to, m.passed, m.piece, m.done, m.pause = joinAlone(side, id), row.time-other.far, row.time-other.near, 0, piece, false, false
	f, key, hash := &other.fetched, j.keys.key(row.key), j.keys.entries[row.key].hash
	e := f.keys.find(key, hash)
	if e < 0 {
		j.fetch(side)
		e = f.keys.find(key, hash)
	}
	if f.spans[e].large {
		if j.meetLarge(1-side, key, hash); !m.pause {
			m.entry = m.entry[:0]
		}
		return !m.pause
	}
	m.entry = m.entry[:0]
	parts := f.parts[f.spans[e].from:f.spans[e].to]
	for at := sort.Search(len(parts), func(i int) bool { return parts[i].newest >= m.from }); at < len(parts) && !m.done; at++ {
		j.meetRows(1-side, f.bytes[parts[at].start:parts[at].end], parts[at].batch)
	}
	return !m.pause
}

func (j *IntervalJoin) meetLarge(side int, key []byte, hash uint32) {
	m := &j.meeting
	if len(m.entry) == 0 {
		m.entry, m.before = appendSortable(binary.BigEndian.AppendUint32(m.entry, hash), m.from), 0
	}
	j.spillKey = append(binary.BigEndian.AppendUint32(j.spillKey[:0], hash), 255, 255)
	c := j.of[side].byKey.Seek(m.entry, j.spillKey)
	defer c.Close()
	for m.passed = m.before; !m.done && c.Next(); {
		if p, joinKey, rows := readReleased(c.Key(), c.Value()); string(joinKey) == string(key) {
			m.entry, m.before = append(m.entry[:0], c.Key()...), m.passed
			j.meetRows(side, rows, p.batch)
		}
	}
}

// nextReleased reads the first of an entry's rows, given the one before it.
func (j *IntervalJoin) nextReleased(side int, rows []byte, row *intervalJoinRow) (number int64, values, rest []byte) {
	later, rest := takeHeldInt(rows)
	further, rest := takeHeldInt(rest)
	if row.time, row.order[0] = row.time+later, row.order[0]+further; j.config.Outer[side] {
		number, rest = takeHeldInt(rest)
	}
	values, rest = takeHeldText(rest)
	return number, values, rest
}

func (j *IntervalJoin) meetRows(side int, rows []byte, batch int64) {
	m := &j.meeting
	for row := (intervalJoinRow{}); len(rows) > 0; {
		number, values, rest := j.nextReleased(side, rows, &row)
		switch rows = rest; {
		case row.time < m.from:
			continue
		case row.time > m.to:
			m.done = true
			return
		case m.passed < j.met:
		case j.full(m.piece):
			m.done, m.pause = true, true
			return
		default:
			m.step.ids[side] = j.invite(values, row, joinPlace{batch, number})
			j.step(m.step)
			j.met++
		}
		m.passed++
	}
}

func (j *IntervalJoin) peekReleased(peek *heldPeek, visit func(*Rows)) {
	look := func(side int, from, to, only []byte) {
		c := j.of[side].byKey.Seek(from, to)
		defer c.Close()
		for !peek.spent() && c.Next() {
			_, key, rows := readReleased(c.Key(), c.Value())
			peek.looks++
			for row := (intervalJoinRow{}); len(rows) > 0 && (only == nil || string(key) == string(only)); {
				var values []byte
				if _, values, rows = j.nextReleased(side, rows, &row); row.time >= j.oldestHeld(side) && peek.picks(key) {
					j.peekAt(side, j.invite(values, row, joinPlace{}), visit)
				}
			}
		}
	}
	for side := range j.of {
		if j.of[side].firstSpilled == Never {
			continue
		}
		if peek.Only == nil {
			look(side, nil, nil, nil)
		}
		for _, key := range peek.Only {
			from, to := heldHashRange(j.salted(xxhash.Sum64(key)))
			look(side, from, to, key)
		}
	}
}

// oldestHeld is the least time of a side's released rows that may not have expired.
func (j *IntervalJoin) oldestHeld(side int) int64 {
	return max(j.now-j.of[side].stay, j.of[side].oldest)
}
