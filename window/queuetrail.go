package window

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
)

// trailKind says what a trail's panes are.
type trailKind uint8

const (
	trailOfRows   trailKind = iota // a row each, placed by its number
	trailOfTimes                   // the rows of one time, placed by that
	trailOfSlices                  // rows in a run, placed by the number of the first
	trailOfValues                  // one value each and no aggregates, placed by the row's number
)

// trail keeps the recent panes of each key of a book, oldest first, and slides aggregates over them.
// A pane's number is that of its cell, and a key's that of its group. Only the panes are stored.
//
// Moves are put off until a key needs a second, so that aggregates work on many keys at a time.
type trail struct {
	shelf
	frameAnswers
	holding trailKind
	book    *keyBook
	keys    []trailKey
	panes   []trailPane

	valueType value.Type
	values    []slabRef
	data      slab

	wave              uint32
	leaving, entering []aggregator.Move
	dropped           []int32
}

// trailKey is a list of panes. The first few have entered the group, and waiting is the next.
type trailKey struct {
	head, waiting, tail int32
	entered             int32
	wave                uint32 // in which its group was last used
}

type trailPane struct {
	place       int64
	first, last int64 // its rows' times
	key, next   int32
}

func newTrail(book *keyBook, holding trailKind, part int, answers frameAnswers) *trail {
	t := &trail{frameAnswers: answers, holding: holding, book: book, wave: 1}
	t.shelf = newShelf(t, trailShelf, part)
	book.parts, book.trails = append(book.parts, t), append(book.trails, t)
	return t
}

func (t *trail) open(key int32) {
	t.keys = setItem(t.keys, key, trailKey{head: noItem, waiting: noItem, tail: noItem})
}

func (t *trail) forget(key int32)                      { t.trim(key, Never) }
func (t *trail) appendPart(dst []byte, _ int32) []byte { return dst }
func (t *trail) loadPart(*reader, int32)               {}

// paneAt returns the pane for a key's next row. One that has entered is never asked for again.
func (t *trail) paneAt(key int32, place, time int64) int32 {
	if id := t.keys[key].tail; id != noItem && t.panes[id].place == place && t.keys[key].waiting != noItem {
		t.panes[id].last = time
		t.change(id)
		return id
	}
	id := t.newPane(trailPane{place: place, first: time, last: time, key: key})
	t.link(id)
	return id
}

func (t *trail) newPane(p trailPane) int32 {
	id := t.add()
	t.panes = setItem(t.panes, id, p)
	t.set.Number(len(t.panes))
	return id
}

func (t *trail) link(id int32) {
	k := &t.keys[t.panes[id].key]
	if k.head == noItem {
		k.head = id
	} else {
		t.panes[k.tail].next = id
	}
	if k.tail, t.panes[id].next = id, noItem; k.waiting == noItem {
		k.waiting = id
	}
}

// trim drops a key's panes before a place.
func (t *trail) trim(key int32, from int64) {
	for k := &t.keys[key]; k.head != noItem && t.panes[k.head].place < from; {
		id := k.head
		if k.wave == t.wave {
			t.flush()
		}
		if k.head = t.panes[id].next; k.entered == 0 {
			k.waiting = k.head
		} else {
			k.entered--
			t.leaving = append(t.leaving, aggregator.Move{Group: key, Cell: id, OwnLeaf: true, Last: k.entered == 0})
		}
		if t.dropped = append(t.dropped, id); k.head == noItem {
			k.tail = noItem
		}
	}
}

// answer gives a result row, by the next flush, the aggregates of a key's panes between two places.
func (t *trail) answer(key int32, from, through int64, row int) {
	t.trim(key, from)
	k := &t.keys[key]
	due := func() bool { return k.waiting != noItem && t.panes[k.waiting].place <= through }
	if k.wave == t.wave && due() {
		t.flush()
	}
	for ; due(); k.waiting = t.panes[k.waiting].next {
		t.entering = append(t.entering, aggregator.Move{Group: key, Cell: k.waiting, Leaf: k.entered, OwnLeaf: true})
		k.entered++
	}
	k.wave = t.wave
	t.ask(key, row)
}

func (t *trail) flush() {
	if len(t.leaving) > 0 {
		t.set.Leave(t.leaving)
	}
	if len(t.asked) > 0 {
		t.set.Enter(t.entering, len(t.keys))
		t.deliver(true)
	}
	if len(t.dropped) > 0 {
		t.set.Clear(t.dropped)
	}
	for _, id := range t.dropped {
		if t.remove(id); t.holding == trailOfValues {
			t.data.release(t.values[id])
		}
	}
	t.leaving, t.entering, t.dropped = t.leaving[:0], t.entering[:0], t.dropped[:0]
	t.wave++
}

func (t *trail) itemTime(id int32) int64 { return t.panes[id].first }

func (t *trail) appendItem(dst []byte, id int32) []byte {
	return t.appendPane(appendSized(dst, t.book.bytes(t.panes[id].key)), id)
}

func (t *trail) appendPane(dst []byte, id int32) []byte {
	p := &t.panes[id]
	if t.holding != trailOfTimes {
		dst = binary.AppendVarint(dst, p.place)
	}
	switch t.holding {
	case trailOfValues:
		return append(dst, t.data.bytes(t.values[id])...)
	case trailOfSlices:
		dst = binary.AppendVarint(dst, p.last-p.first)
	}
	return t.set.Store(dst, id)
}

func (t *trail) loadItem(time int64, from *reader) int32 {
	return t.loadPane(time, t.book.loadKey(from), from)
}

func (t *trail) loadPane(time int64, key int32, from *reader) int32 {
	p := trailPane{place: time, first: time, last: time, key: key}
	if t.holding == trailOfTimes {
		t.book.touch(p.key, time) // such a book is not stored
	} else {
		p.place = readCount(from)
	}
	if t.holding == trailOfSlices {
		p.last += readCount(from)
	}
	id := t.newPane(p)
	if t.holding != trailOfValues {
		loadNumberedCell(from, t.set, id)
		return id
	}
	stored := from.rest
	skipStoredValue(from, t.valueType, &t.lowered[0])
	t.values = setItem(t.values, id, t.data.put(stored[:len(stored)-len(from.rest)]))
	return id
}

// settle links the panes that have been loaded. They enter their groups when next needed.
func (t *trail) settle() {
	ids := make([]int32, len(t.panes))
	for id := range ids {
		ids[id] = int32(id)
	}
	slices.SortFunc(ids, func(a, b int32) int { return cmp.Compare(t.panes[a].place, t.panes[b].place) })
	for _, id := range ids {
		t.link(id)
	}
}

func loadNumberedCell(from *reader, set *aggregator.Set, cell int32) {
	rest, err := set.Load(from.rest, cell)
	from.rest, from.bad = rest, from.bad || err != nil
}

// frameAnswers puts the answers of a set's cells or groups in scattered rows of a result.
type frameAnswers struct {
	set     *aggregator.Set
	out     *Rows
	columns []int // of out, by call

	asked, askedBy []int32
	lowered        []value.Column
	failures       []value.Failure
}

var errFrameText = errors.New("the results of neighbouring rows hold more than the limit of 4 GB")

func newFrameAnswers(calls []aggregator.Call, out *Rows, columns []int) frameAnswers {
	return frameAnswers{set: aggregator.NewSet(calls), out: out, columns: columns, lowered: make([]value.Column, max(len(calls), 1))}
}

func (a *frameAnswers) ask(which int32, row int) {
	a.asked, a.askedBy = append(a.asked, which), append(a.askedBy, int32(row))
}

func (a *frameAnswers) deliver(groups bool) {
	if groups {
		a.failures = a.set.LowerGroups(a.asked, a.lowered, a.failures[:0])
	} else {
		a.failures = a.set.LowerCells(a.asked, a.lowered, a.failures[:0])
	}
	for _, f := range a.failures {
		a.out.Failures = append(a.out.Failures, value.Failure{Row: a.askedBy[f.Row], Err: f.Err})
	}
	for call, column := range a.columns {
		to, from := &a.out.Columns[column], &a.lowered[call]
		for i, row := range a.askedBy {
			if a.fits(to, row, len(from.Bytes)) {
				to.Copy(int(row), from, i)
			}
		}
	}
	a.asked, a.askedBy = a.asked[:0], a.askedBy[:0]
}

// fits fails a row if so many more bytes would be past what a column's spans can reach.
func (a *frameAnswers) fits(to *value.Column, row int32, size int) bool {
	if uint64(len(to.Bytes))+uint64(size) <= math.MaxUint32 {
		return true
	}
	to.Null[row], a.out.Failures = true, append(a.out.Failures, value.Failure{Row: row, Err: errFrameText})
	return false
}
