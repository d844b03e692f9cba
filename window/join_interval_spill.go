package window

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/state"
)

const (
	// intervalJoinRowCost is about what a row takes in memory besides its bytes, with its share of a key.
	intervalJoinRowCost = 112
	// intervalJoinEntry is the size at which a key's released rows go on in another entry.
	intervalJoinEntry = 384
	// intervalJoinBatches is the most batches that a side tells apart.
	intervalJoinBatches = 32
)

// intervalJoinSpills are one side's rows that are out of memory.
type intervalJoinSpills struct {
	// byTime has waiting rows, in the order of their release. frontier is the time of the first, or Never.
	byTime   *state.Spill
	frontier int64
	// lastRecall is how many were last read back together.
	lastRecall int

	// byKey has released rows. They are not removed, but passed over once they are too old, and dropped by merges.
	byKey   *state.Spill
	batches []intervalJoinBatch
	oldest  int64 // the time after that of the last batch to expire
	fetched intervalJoinFetched

	intervalJoinUnmatched
	// firstSpilled is the least of firstUnmatched and the first batch's time, or Never.
	firstSpilled int64
}

// intervalJoinBatch counts released rows that were spilled together, or one batch after another.
type intervalJoinBatch struct{ newest, rows int64 }

// intervalJoinSpilling is what the sides share.
type intervalJoinSpilling struct {
	shrinks  int64 // numbers batches
	recalled bool  // this call of Release has read waiting rows back
	meeting  intervalJoinMeeting

	spillKey, spillValue []byte
}

func newIntervalJoinSpills(cold *state.Cold, side int) intervalJoinSpills {
	name := byte(3 * side)
	return intervalJoinSpills{
		byTime: cold.Spill(name, state.SpillConfig{}), frontier: Never, firstSpilled: Never, oldest: Unknown,
		byKey: cold.Spill(name+1, state.SpillConfig{Hashed: true, Until: func(key, _ []byte) int64 {
			newest, _ := takeSortable(key[4:])
			return newest
		}}),
		intervalJoinUnmatched: intervalJoinUnmatched{unmatched: cold.Spill(name+2, state.SpillConfig{Unique: true}), firstUnmatched: Never},
	}
}

func (s *intervalJoinSpills) setFirstSpilled() {
	if s.firstSpilled = s.firstUnmatched; len(s.batches) > 0 {
		s.firstSpilled = min(s.firstSpilled, s.batches[0].newest)
	}
}

func (s *intervalJoinSpills) spilledRows() int { return s.byTime.Len() + s.releasedRows() }

func (s *intervalJoinSpills) releasedRows() (n int) {
	for _, b := range s.batches {
		n += int(b.rows)
	}
	return n
}

func (j *IntervalJoin) frontier() int64 { return min(j.of[0].frontier, j.of[1].frontier) }

func (j *IntervalJoin) spilled() bool {
	return min(j.frontier(), j.of[0].firstSpilled, j.of[1].firstSpilled) != Never
}

// Bytes implements Spiller.
func (j *IntervalJoin) Bytes() int {
	j.restore()
	n := j.memory() + heldSize(j.groups)
	for side := range j.of {
		s := &j.of[side]
		n += heldSize(s.rows) + s.waiting.memory() + heldSize(s.released.all) + s.fetched.memory()
	}
	return n
}

// Shrink implements Spiller. All released rows go, whatever the target: those that stayed would have to be stored
// anew, and reading a row back costs little beside the pair that it makes. Waiting rows stay if they fit.
func (j *IntervalJoin) Shrink(target int) {
	j.restore()
	j.shrinks++
	weight := 0
	for side := range j.of {
		s := &j.of[side]
		if s.released.size() > 0 {
			j.spillReleased(side)
		}
		weight += s.waiting.size() * (j.sides[side].live/max(j.sides[side].size(), 1) + intervalJoinRowCost)
	}
	var kept [2][]heldTime
	meeting, _ := j.nextRelease()
	for side := range j.of {
		waiting := j.of[side].waiting.ahead(j.of[side].waiting.size())
		stay := len(waiting)
		if weight > target {
			if stay = 0; side == meeting && j.met > 0 {
				stay = min(1, len(waiting))
			}
			j.spillWaiting(side, waiting[stay:])
			j.of[side].lastRecall = 0
		}
		kept[side] = waiting[:stay]
	}
	sides, keys := j.emptyOut()
	j.groups, j.released, j.placed = nil, 0, false
	for side := range j.of {
		s := &j.of[side]
		rows := s.rows
		s.rows, s.waiting, s.released, s.settled = nil, heldTimes{before: s.waiting.before}, heldLine{}, 0
		s.fetched = intervalJoinFetched{reach: s.fetched.reach}
		for _, t := range kept[side] {
			id, row := j.sides[side].copyRow(&sides[side], t.id), rows[t.id]
			j.join(side, id, row, keys.key(row.key), keys.entries[row.key].hash)
			s.waiting.line.push(heldTime{t.time, id})
		}
	}
}

// spillEarly keeps little in memory once the released rows are far more than could be. Every row
// then has to look in the spills anyway, and a restart has less to load.
func (j *IntervalJoin) spillEarly() {
	const farMore = 8
	a, b := &j.of[0], &j.of[1]
	if len(a.batches)+len(b.batches) == 0 {
		return
	}
	room, released := j.config.Cold.Room/intervalJoinRowCost, a.released.size()+b.released.size()
	if released > max(room, j.size()/2) && a.releasedRows()+b.releasedRows() > farMore*room {
		j.Shrink(math.MaxInt)
	}
}

// spillReleased writes keys in the order of their hashes, so that they make one run however many they are.
func (j *IntervalJoin) spillReleased(side int) {
	s := &j.of[side]
	released := s.released.items()
	var numbers []int32
	if j.config.Outer[side] {
		numbers = j.spillUnmatched(side)
	}
	var keys []uint64
	for _, slot := range j.keys.slots {
		if slot != 0 {
			keys = append(keys, slot-1)
		}
	}
	slices.Sort(keys)
	for _, both := range keys {
		for id, part := j.groups[int32(both)].heads[side], int64(0); id != noHeld; part++ {
			var before intervalJoinRow
			value := appendHeldText(j.spillValue[:0], j.keys.key(int32(both)))
			for most := len(value) + intervalJoinEntry; id != noHeld && len(value) < most; id = before.next {
				row := s.rows[id]
				value = binary.AppendVarint(binary.AppendVarint(value, row.time-before.time), row.order[0]-before.order[0])
				if numbers != nil {
					value = binary.AppendVarint(value, int64(numbers[id]))
				}
				value, before = appendHeldText(value, j.valuesOf(side, id)), row
			}
			key := binary.BigEndian.AppendUint32(j.spillKey[:0], uint32(both>>32))
			j.spillKey, j.spillValue = appendSortable(appendSortable(appendSortable(key, before.time), j.shrinks), part), value
			s.byKey.Add(j.spillKey, value)
		}
	}
	s.byKey.Flush()
	s.addBatch(intervalJoinBatch{released[len(released)-1].time, int64(len(released))})
}

func (s *intervalJoinSpills) addBatch(b intervalJoinBatch) {
	if s.batches = append(s.batches, b); len(s.batches) > intervalJoinBatches {
		least := 0
		for i := range len(s.batches) - 1 {
			if s.batches[i].rows+s.batches[i+1].rows < s.batches[least].rows+s.batches[least+1].rows {
				least = i
			}
		}
		s.batches[least+1].rows += s.batches[least].rows
		s.batches = slices.Delete(s.batches, least, least+1)
	}
	s.setFirstSpilled()
}

// expireSpilled deals with whatever of a side has the time firstSpilled.
func (j *IntervalJoin) expireSpilled(side int) {
	s := &j.of[side]
	if s.firstUnmatched == s.firstSpilled {
		j.expireUnmatched(side)
	} else if s.oldest, s.batches = s.firstSpilled+1, slices.Delete(s.batches, 0, 1); len(s.batches) > 0 {
		s.byKey.Expire(s.oldest)
	} else {
		s.byKey.Clear()
		s.fetched = intervalJoinFetched{}
	}
	s.setFirstSpilled()
}

// waitingKey sorts as the rows of a side are released.
func (j *IntervalJoin) waitingKey(side int, id int32) (key []byte, keySize int) {
	row := &j.of[side].rows[id]
	key = appendSortable(appendSortable(appendSortable(j.spillKey[:0], row.time), row.order[0]), row.order[1])
	j.spillKey = append(append(key, j.valuesOf(side, id)...), j.keys.key(row.key)...)
	return j.spillKey, len(j.keys.key(row.key))
}

func readWaiting(c *state.Cursor) (row intervalJoinRow, values, key []byte) {
	row.time, values = takeSortable(c.Key())
	row.order[0], values = takeSortable(values)
	row.order[1], values = takeSortable(values)
	keySize, _ := takeHeldInt(c.Value())
	return row, values[:len(values)-int(keySize)], values[len(values)-int(keySize):]
}

func (j *IntervalJoin) spillWaiting(side int, rows []heldTime) {
	s := &j.of[side]
	for _, t := range rows {
		key, keySize := j.waitingKey(side, t.id)
		j.spillValue, s.frontier = binary.AppendVarint(j.spillValue[:0], int64(keySize)), min(s.frontier, t.time)
		s.byTime.Add(key, j.spillValue)
	}
	s.byTime.Flush()
}

// lacks reports whether the next row of a side is spilled, and has a time up to one.
func (j *IntervalJoin) lacks(side int, through int64) bool {
	s := &j.of[side]
	first := s.waiting.first()
	if s.frontier > through || first.time != s.frontier {
		return s.frontier <= through && first.time > s.frontier
	}
	key, _ := j.waitingKey(side, first.id)
	return bytes.Compare(key, s.byTime.First()) > 0
}

// recall reads back the next waiting rows of each side that lacks them.
func (j *IntervalJoin) recall(through int64) {
	j.recalled = true
	for side := range j.of {
		if j.lacks(side, through) {
			j.recallSide(side)
		}
	}
}

// topUp reads rows back before they run out. All shards stop at the nearest frontier, so each keeps its own far off.
func (j *IntervalJoin) topUp() {
	for side := range j.of {
		if s := &j.of[side]; s.frontier != Never && s.waiting.size() < s.lastRecall/2 {
			j.recallSide(side)
		}
	}
}

func (j *IntervalJoin) recallSide(side int) {
	const most = 2 << 20
	s := &j.of[side]
	c := s.byTime.Seek(nil, nil)
	defer c.Close()
	s.frontier, s.lastRecall = Never, 0
	for room := min(j.config.Cold.Room/6, most); c.Next(); c.Remove() {
		row, values, key := readWaiting(c)
		if room < 0 {
			s.frontier = row.time
			return
		}
		j.admit(side, append(j.sides[side].begin(), values...), row, key, xxhash.Sum64(key))
		room, s.lastRecall = room-len(values)-2*len(key)-intervalJoinRowCost, s.lastRecall+1
	}
}

func (j *IntervalJoin) peekWaiting(peek *heldPeek, visit func(*Rows)) {
	for side := range j.of {
		if j.of[side].frontier == Never || peek.spent() {
			continue
		}
		c := j.of[side].byTime.Seek(nil, nil)
		for !peek.spent() && c.Next() {
			if row, values, key := readWaiting(c); peek.picks(key) {
				j.peekAt(side, j.invite(values, row, joinPlace{}), visit)
			}
		}
		c.Close()
	}
}

// appendSpilled adds to the progress what cannot be told of the spills without reading them.
func (j *IntervalJoin) appendSpilled(dst []byte) []byte {
	if !j.spilled() {
		return dst
	}
	dst = binary.AppendVarint(dst, j.shrinks)
	for side := range j.of {
		s := &j.of[side]
		for _, n := range [...]int64{s.oldest, s.newest, s.frontier, s.firstUnmatched, int64(len(s.batches))} {
			dst = binary.AppendVarint(dst, n)
		}
		for _, b := range s.batches {
			dst = binary.AppendVarint(binary.AppendVarint(dst, b.newest), b.rows)
		}
	}
	return dst
}

func (j *IntervalJoin) loadSpilled(from *reader) {
	if len(from.rest) == 0 {
		return
	}
	j.shrinks = from.int()
	for side := range j.of {
		s := &j.of[side]
		s.oldest, s.newest, s.frontier, s.firstUnmatched = from.int(), max(s.newest, from.int()), from.int(), from.int()
		for n := from.int(); n > 0 && !from.bad; n-- {
			s.batches = append(s.batches, intervalJoinBatch{from.int(), from.int()})
		}
		from.bad = from.bad || s.firstUnmatched != Never && len(s.batches) == 0
		s.setFirstSpilled()
	}
}
