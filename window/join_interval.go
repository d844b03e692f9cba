package window

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// intervalJoinSpan is further than any two times are apart, and can be added to a time without overflow.
const intervalJoinSpan = 1 << 61

// IntervalJoin is one shard of a join of rows whose times are close. Its own columns are Order[0]
// of the later row and of the earlier, or both parts of the Order of a row that is alone.
//
// Rows are released in order of time, and each is then paired with the other side's released rows.
// Those expire in the same order, so that a row's partners are always at the front of its key's list.
// Released rows that are spilled are all older than those in memory, and are met first.
type IntervalJoin struct {
	joiner
	of     [2]intervalJoinSide
	groups []intervalJoinGroup // by key

	// now is the time of the last release or expiry. At one time, all releases come before any expiry.
	now      int64
	released int64 // rows of that time
	// The first of the waiting rows may have met some of its partners. If placed, partner is the next.
	met     int64
	partner int32
	placed  bool
	expired []joinStep // to be dropped once their results are made

	// rowsIn and stepsOut are recent counts, from which Horizon judges how many pairs a row makes.
	rowsIn, stepsOut int64

	intervalJoinSpilling

	loading bool
	lasting [2]int64 // as loaded: how many rows that expire at now were still held
}

var (
	_ Timed   = (*IntervalJoin)(nil)
	_ Spiller = (*IntervalJoin)(nil)
)

type intervalJoinSide struct {
	// A row matches those of the other side that are from near to far after it. It is kept for stay.
	near, far, stay int64

	rows     []intervalJoinRow
	waiting  heldTimes
	released heldLine
	settled  int // so many of the first released rows are known to have matched
	newest   int64

	intervalJoinSpills
}

type intervalJoinRow struct {
	time      int64
	order     [2]int64
	key, next int32
}

// intervalJoinGroup lists a key's released rows.
type intervalJoinGroup struct {
	heads, tails [2]int32
	rows         int32 // released or not
}

// NewIntervalJoin returns a shard that holds nothing. A pair matches if the time of side 1, less
// that of side 0, is from low to high.
func NewIntervalJoin(c JoinConfig, low, high int64) *IntervalJoin {
	low, high = min(max(low, -intervalJoinSpan), intervalJoinSpan), min(max(high, -intervalJoinSpan), intervalJoinSpan)
	j := &IntervalJoin{joiner: newJoiner(c), now: Unknown}
	j.of[0].near, j.of[0].far, j.of[1].near, j.of[1].far = low, high, -high, -low
	for side := range j.of {
		s := &j.of[side]
		s.stay, s.newest = max(s.far, 0), Unknown
		s.waiting.before = func(a, b int32) bool { return j.before(side, a, b) }
		s.intervalJoinSpills = newIntervalJoinSpills(c.Cold, side)
	}
	j.setOwn = j.setOrders
	j.matched = func(side int, id int32) {
		if id >= 0 {
			j.sides[side].mark(id)
		} else {
			j.of[side].noteMatch(j.guest(id))
		}
	}
	j.guestMarked = func(side int, g *joinGuest) bool { return g.place.number == 0 || j.of[side].noted[g.place] }
	return j
}

func (a *intervalJoinRow) compareOrder(b *intervalJoinRow) int {
	if a.order[0] != b.order[0] {
		return cmp.Compare(a.order[0], b.order[0])
	}
	return cmp.Compare(a.order[1], b.order[1])
}

// before orders rows of one side and time, in a way that is the same after a load. Of rows that
// are alike, those that have matched were the first.
func (j *IntervalJoin) before(side int, a, b int32) bool {
	if c := j.of[side].rows[a].compareOrder(&j.of[side].rows[b]); c != 0 {
		return c < 0
	}
	store := &j.sides[side]
	if c := bytes.Compare(store.row(a), store.row(b)); c != 0 {
		return c < 0
	}
	return store.marked[a] && !store.marked[b]
}

// Add implements Operator.
func (j *IntervalJoin) Add(in *Input, rows []int32) {
	j.restore()
	store := &j.sides[in.Side]
	for _, row := range rows {
		route, held := &in.routes[row], intervalJoinRow{time: in.Times[row]}
		for i, order := range in.Order {
			if len(order) > 0 {
				held.order[i] = order[row]
			}
		}
		j.admit(in.Side, appendHeldValues(store.begin(), in.Carried, int(row)), held, in.keys[route.key.Start:route.key.End], route.hash)
	}
}

// admit makes a row wait. Its values have been appended to what the side's store began.
func (j *IntervalJoin) admit(side int, stored []byte, row intervalJoinRow, key []byte, hash uint64) {
	stored = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(stored, row.time), row.order[0]), row.order[1])
	id := j.sides[side].add(append(stored, key...))
	j.join(side, id, row, key, j.salted(hash))
	j.of[side].waiting.push(heldTime{row.time, id})
}

// valuesOf returns the start of a row's bytes.
func (j *IntervalJoin) valuesOf(side int, id int32) []byte {
	row, stored := &j.of[side].rows[id], j.sides[side].row(id)
	return stored[:len(stored)-len(j.keys.key(row.key))-heldVarintSize(row.time)-heldVarintSize(row.order[0])-heldVarintSize(row.order[1])]
}

func (j *IntervalJoin) join(side int, id int32, row intervalJoinRow, key []byte, hash uint32) {
	e, fresh := j.keys.hold(key, hash)
	if fresh {
		setHeld(&j.groups, e, intervalJoinGroup{heads: [2]int32{noHeld, noHeld}})
	}
	j.groups[e].rows++
	s := &j.of[side]
	row.key, row.next, s.newest = e, noHeld, max(s.newest, row.time)
	setHeld(&s.rows, id, row)
}

func (j *IntervalJoin) setOrders(steps []joinStep) {
	first := setHeldInts(&j.rows.Columns[0], value.Bigint, len(steps))
	second := setHeldInts(&j.rows.Columns[1], value.Bigint, len(steps))
	j.rows.Times = value.Resize(j.rows.Times, len(steps))
	for i, s := range steps {
		later := j.rowOf(s.later, s.ids[s.later])
		if j.rows.Times[i], first[i], second[i] = later.time, later.order[0], later.order[1]; !s.alone() {
			second[i] = j.rowOf(1-s.later, s.ids[1-s.later]).order[0]
		}
	}
}

func (j *IntervalJoin) rowOf(side int8, id int32) *intervalJoinRow {
	if id < 0 {
		return &j.guest(id).intervalJoinRow
	}
	return &j.of[side].rows[id]
}

// Partials implements Timed. Rows that were spilled together count until the last of them expires.
func (j *IntervalJoin) Partials() int {
	j.restore()
	return j.size() + j.of[0].spilledRows() + j.of[1].spilledRows()
}

func (j *IntervalJoin) empty() bool { return j.size() == 0 && !j.spilled() }

// Peek implements Timed. It shows each row alone.
func (j *IntervalJoin) Peek(keys KeyFilter, limit int, visit func(*Rows)) {
	j.restore()
	peek := heldPeek{KeyFilter: keys, limit: limit}
	look := func(lists [2][]heldTime) {
		for len(lists[0])+len(lists[1]) > 0 && !peek.spent() {
			side := 0
			if len(lists[0]) == 0 || len(lists[1]) > 0 && lists[1][0].time < lists[0][0].time {
				side = 1
			}
			id := lists[side][0].id
			if lists[side] = lists[side][1:]; peek.picks(j.keys.key(j.of[side].rows[id].key)) {
				j.peekAt(side, id, visit)
			}
		}
	}
	a, b := &j.of[0], &j.of[1]
	j.peekReleased(&peek, visit)
	look([2][]heldTime{a.released.items(), b.released.items()})
	look([2][]heldTime{a.waiting.line.items(), b.waiting.line.items()})
	look([2][]heldTime{a.waiting.heap, b.waiting.heap})
	j.peekWaiting(&peek, visit)
	j.endPeek(visit)
}

// Unsaved implements Operator.
func (j *IntervalJoin) Unsaved() int {
	j.restore()
	return j.unsaved()
}

// Save implements Operator.
func (j *IntervalJoin) Save(w state.Writer) {
	j.restore()
	var lasting [2]int64
	for side := range j.sides {
		if j.sides[side].save(w, j.config.Outer[side]); j.now != Unknown {
			lasting[side] = int64(j.of[side].released.upTo(j.now - j.of[side].stay))
		}
	}
	now := j.progress.scratch
	if !j.empty() {
		for _, n := range [...]int64{j.now, j.released, j.met, lasting[0], lasting[1]} {
			now = binary.AppendVarint(now, n)
		}
		now = j.appendSpilled(now)
	}
	j.progress.save(w, now)
}

// Load implements Operator.
func (j *IntervalJoin) Load(key, stored []byte) error {
	if j.loading = true; bytes.Equal(key, heldProgressKey) {
		from := reader{rest: stored}
		j.now, j.released, j.met, j.lasting = from.int(), from.int(), from.int(), [2]int64{from.int(), from.int()}
		j.loadSpilled(&from)
		return j.progress.loaded(stored, !from.bad && len(from.rest) == 0 && j.released|j.met|j.lasting[0]|j.lasting[1] >= 0)
	}
	return j.loadRows(key, stored, func(side int, id int32, from *reader) {
		row := intervalJoinRow{time: from.int(), order: [2]int64{from.int(), from.int()}}
		j.join(side, id, row, from.rest, j.salted(xxhash.Sum64(from.rest)))
	})
}

// restore takes the loaded rows through the releases and expiries that they had been through, with no results.
func (j *IntervalJoin) restore() {
	if !j.loading {
		return
	}
	j.loading = false
	for side := range j.of {
		s, all := &j.of[side], make([]heldTime, 0, j.sides[side].size())
		for id := range j.sides[side].all {
			all = append(all, heldTime{s.rows[id].time, id})
		}
		s.waiting.fill(all)
		j.sides[side].endLoading()
	}
	if j.now == Unknown {
		return
	}
	// Some rows of the time now may be gone, but only if all of that time were released.
	side, next := j.nextRelease()
	for n := j.released; next.id != noHeld && (next.time < j.now || next.time == j.now && n > 0); side, next = j.nextRelease() {
		if j.link(side); next.time == j.now {
			n--
		}
	}
	for side := range j.of {
		for n := int64(j.of[side].released.upTo(j.now - j.of[side].stay)); n > j.lasting[side]; n-- {
			j.drop(side, j.unlink(side))
		}
		j.of[side].byKey.Expire(j.oldestHeld(side))
	}
}
