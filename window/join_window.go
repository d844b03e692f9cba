package window

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/state"
)

// WindowJoin is one shard of a join of the rows that are in the same window. Its own columns are
// the window's start and end.
//
// A row is linked to its key when its first window closes, and unlinked after its last. A window
// visits only the keys that can give rows.
type WindowJoin struct {
	joiner
	panes  heldPanes[windowJoinPane]
	links  [2][]windowJoinLink // by row
	groups []windowJoinGroup   // by key
	active []int32             // the keys that can give rows

	spills  windowJoinSpills
	cursor  windowJoinCursor
	showing int64      // the window of the rows being built
	loaded  [2][]Range // by row, until restore
}

var (
	_ Timed   = (*WindowJoin)(nil)
	_ Spiller = (*WindowJoin)(nil)
)

// windowJoinPane lists the rows of each side.
type windowJoinPane [2][]int32

type windowJoinLink struct{ key, previous, next int32 }

type windowJoinGroup struct {
	heads  [2]int32 // of the rows whose panes have entered
	rows   int32    // in any pane
	active int32    // its place among the active keys, or noHeld
}

// NewWindowJoin returns a shard that holds nothing. The rows of both sides are numbered in spec's windows.
func NewWindowJoin(c JoinConfig, spec Spec) *WindowJoin {
	j := &WindowJoin{joiner: newJoiner(c), panes: newHeldPanes[windowJoinPane](&spec), spills: newWindowJoinSpills(c.Cold, &spec)}
	j.setOwn = func([]joinStep) { setHeldWindow(&j.rows, j.rows.Columns, &spec, j.showing) }
	j.matched = func(side int, id int32) {
		if id >= 0 {
			j.sides[side].marked[id] = true
		} else {
			bit := j.guest(id).place.number
			j.spills.marks[bit/8] |= 1 << (bit % 8)
		}
	}
	j.guestMarked = func(_ int, g *joinGuest) bool { return j.spills.marks[g.place.number/8]>>(g.place.number%8)&1 != 0 }
	return j
}

// Add implements Operator.
func (j *WindowJoin) Add(in *Input, rows []int32) {
	j.restore()
	store := &j.sides[in.Side]
	for _, row := range rows {
		windows, route := in.Windows[row], &in.routes[row]
		if windows.Empty() {
			continue
		}
		j.admit(in.Side, appendHeldValues(store.begin(), in.Carried, int(row)), windows, in.keys[route.key.Start:route.key.End], route.hash)
	}
}

// admit takes a row whose values have been appended to what the side's store began.
func (j *WindowJoin) admit(side int, stored []byte, windows Range, key []byte, hash uint64) {
	id := j.sides[side].add(append(appendHeldRange(stored, windows), key...))
	j.join(side, id, key, hash)
	j.place(side, id, windows)
}

func (j *WindowJoin) join(side int, id int32, key []byte, hash uint64) {
	e, fresh := j.holdKey(key, hash)
	if fresh {
		setHeld(&j.groups, e, windowJoinGroup{heads: [2]int32{noHeld, noHeld}, active: noHeld})
	}
	j.groups[e].rows++
	setHeld(&j.links[side], id, windowJoinLink{key: e})
}

func (j *WindowJoin) place(side int, id int32, windows Range) {
	p := j.panes.pane(windows)
	p.size, p.held[side] = p.size+1, append(p.held[side], id)
}

func (j *WindowJoin) drop(side int, id int32) {
	e := j.links[side][id].key
	if j.groups[e].rows--; j.groups[e].rows == 0 {
		j.keys.release(e)
	}
	j.sides[side].drop(id)
}

func (j *WindowJoin) enter(p *heldPane[windowJoinPane]) {
	for side, ids := range p.held {
		links := j.links[side]
		for _, id := range ids {
			link := &links[id]
			head := &j.groups[link.key].heads[side]
			if link.previous, link.next, *head = noHeld, *head, id; link.next != noHeld {
				links[link.next].previous = id
			} else {
				j.review(link.key)
			}
		}
	}
}

func (j *WindowJoin) leave(p *heldPane[windowJoinPane]) {
	for side, ids := range p.held {
		links := j.links[side]
		for _, id := range ids {
			link := links[id]
			if link.next != noHeld {
				links[link.next].previous = link.previous
			}
			if link.previous != noHeld {
				links[link.previous].next = link.next
			} else if j.groups[link.key].heads[side] = link.next; link.next == noHeld {
				j.review(link.key)
			}
			j.drop(side, id)
		}
		p.held[side] = ids[:0]
	}
}

// review follows a key's gaining its first row on one side, or losing its last.
func (j *WindowJoin) review(e int32) {
	g, outer := &j.groups[e], j.config.Outer
	left, right := g.heads[0] != noHeld, g.heads[1] != noHeld
	switch gives := left && (right || outer[0]) || right && outer[1]; {
	case gives && g.active == noHeld:
		g.active, j.active = int32(len(j.active)), append(j.active, e)
	case !gives && g.active != noHeld:
		if last, _ := takeLast(&j.active); last != e {
			j.active[g.active], j.groups[last].active = last, g.active
		}
		g.active = noHeld
	}
}

// Due implements Timed.
func (j *WindowJoin) Due() int64 {
	j.restore()
	return min(j.panes.due(), j.spilledDue())
}

// Awaited implements Timed.
func (j *WindowJoin) Awaited() int64 {
	if j.restore(); j.spills.any() {
		return max(j.panes.awaited(), j.panes.end(j.spills.latest))
	}
	return j.panes.awaited()
}

// Hold implements Timed.
func (j *WindowJoin) Hold() int64 {
	if j.restore(); j.spills.any() {
		return j.Due() - 1
	}
	return j.panes.hold()
}

// Horizon implements Timed.
func (j *WindowJoin) Horizon(watermark int64, budget int) int64 {
	j.restore()
	return j.panes.horizon(min(watermark, j.spilledDue()), budget)
}

// Partials implements Timed. Spilled rows count until their block is dropped.
func (j *WindowJoin) Partials() int {
	j.restore()
	return j.size() + j.spills.rows.Len()
}

// Peek implements Timed. It shows each row once and alone, in its first open window.
func (j *WindowJoin) Peek(keys KeyFilter, limit int, visit func(*Rows)) {
	j.restore()
	peek := heldPeek{KeyFilter: keys, limit: limit}
	j.peekSpilled(&peek, visit)
	for p, k := range j.panes.all {
		j.showing = k
		for side, ids := range p.held {
			for i := 0; i < len(ids) && !peek.spent(); i++ {
				if peek.picks(j.keys.key(j.links[side][ids[i]].key)) {
					j.peekAt(side, ids[i], visit)
				}
			}
		}
		if j.endPeek(visit); peek.spent() {
			return
		}
	}
}

// Unsaved implements Operator.
func (j *WindowJoin) Unsaved() int {
	j.restore()
	return j.unsaved()
}

// Save implements Operator.
func (j *WindowJoin) Save(w state.Writer) {
	j.restore()
	now, c := j.progress.scratch, &j.cursor
	if !j.panes.empty() || j.spills.any() {
		for _, n := range [...]int64{j.panes.next, c.key, c.step} {
			now = binary.AppendVarint(now, n)
		}
		now = append(now, c.marks...)
	}
	for side := range j.sides {
		if j.sides[side].save(w, false); c.listed && j.config.Outer[side] {
			now = j.sides[side].appendMarks(now, c.ids[side])
		}
	}
	j.progress.save(w, now)
	j.saveSpilled(w)
}

// Load implements Operator.
func (j *WindowJoin) Load(key, stored []byte) error {
	if c := &j.cursor; bytes.Equal(key, heldProgressKey) {
		from := reader{rest: stored}
		j.panes.next, c.key, c.step = from.int(), from.int(), from.int()
		c.marks = bytes.Clone(from.rest)
		return j.progress.loaded(stored, !from.bad && c.key >= 0 && c.step >= 0)
	}
	if bytes.Equal(key, windowJoinSpilledKey) {
		return j.spills.load(stored)
	}
	return j.loadRows(key, stored, func(side int, id int32, from *reader) {
		setHeld(&j.loaded[side], id, from.heldRange())
		j.join(side, id, from.rest, xxhash.Sum64(from.rest))
	})
}

func (j *WindowJoin) restore() {
	for side := range j.loaded {
		if j.loaded[side] == nil {
			continue
		}
		for id, windows := range j.loaded[side] {
			if windows.Last < j.panes.next || windows.First <= j.spills.moved {
				j.drop(side, int32(id))
			} else {
				j.place(side, int32(id), windows)
			}
		}
		j.loaded[side] = nil
		j.sides[side].endLoading()
	}
}
