package window

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/value"
)

const (
	// queuePieceBytes ends a piece of large rows early, well within what a column can hold.
	queuePieceBytes = 64 << 20
	// queuePeekScan is how many items Peek looks through for those that it is asked for.
	queuePeekScan = 1 << 17
)

// rowQueue holds rows until the watermark is above them, and gives them in order. The rows of each
// call are sorted into a linked run, and a heap merges the runs, so rows that come nearly in order cost little.
type rowQueue struct {
	shelf
	args, carried []value.Type
	rows          []queuedRow
	data          slab
	runs          agenda
	newest        int64
	// spilled are the rows that are out of memory. Their times can be among those of the rest.
	spilled *datedSpill
	room    *recallRoom
	// gathers means that its rows can be gathered, and so are stored with that mark.
	gathers bool

	adding  []int32 // scratch, as are the rest
	encoded []byte
	check   value.Column
}

type queuedRow struct {
	time  int64
	order [2]int64
	data  slabRef // the key with its size, the arguments and the carried
	hash  uint64
	next  int32
	// gathered is 1 if the RANGE frames have the row already. It then follows the others of its time.
	gathered byte
}

func newRowQueue(args, carried []value.Type) *rowQueue {
	q := &rowQueue{args: args, carried: carried, newest: Unknown}
	q.shelf = newShelf(q, queuedShelf, 0)
	q.mostItems, q.mostBytes = 256, 32<<10 // rows go in order, a whole segment at a time
	q.runs.before = func(a, b int32) bool { return q.compare(a, b) < 0 }
	return q
}

func (q *rowQueue) compare(i, j int32) int {
	switch a, b := &q.rows[i], &q.rows[j]; {
	case a.time != b.time:
		return cmp.Compare(a.time, b.time)
	case a.gathered != b.gathered:
		return cmp.Compare(a.gathered, b.gathered)
	case a.order[0] != b.order[0]:
		return cmp.Compare(a.order[0], b.order[0])
	case a.order[1] != b.order[1]:
		return cmp.Compare(a.order[1], b.order[1])
	default:
		return bytes.Compare(q.data.bytes(a.data), q.data.bytes(b.data))
	}
}

func (q *rowQueue) push(in *Input, rows []int32) {
	for _, row := range rows {
		route := &in.routes[row]
		encoded := appendSized(q.encoded[:0], in.keys[route.key.Start:route.key.End])
		for i := range q.args {
			encoded = in.Args[i].AppendStored(encoded, int(row))
		}
		for i := range q.carried {
			encoded = in.Carried[i].AppendStored(encoded, int(row))
		}
		r := queuedRow{time: in.Times[row], hash: route.hash}
		for i, order := range in.Order {
			if len(order) > 0 {
				r.order[i] = order[row]
			}
		}
		q.encoded = encoded
		q.hold(r, encoded)
	}
	q.settle()
}

func (q *rowQueue) hold(r queuedRow, encoded []byte) int32 {
	id := q.add()
	r.data = q.data.put(encoded)
	q.rows, q.adding, q.newest = setItem(q.rows, id, r), append(q.adding, id), max(q.newest, r.time)
	return id
}

// settle makes a run of the rows that have just been added or loaded.
func (q *rowQueue) settle() {
	slices.SortFunc(q.adding, q.compare)
	q.link(q.adding)
	q.adding = q.adding[:0]
}

// link makes a run of rows that are in order. It can undo take.
func (q *rowQueue) link(ids []int32) {
	next := int32(noItem)
	for _, id := range slices.Backward(ids) {
		q.rows[id].next, next = next, id
	}
	if next != noItem {
		q.runs.push(agendaEntry{at: q.rows[next].time, id: next})
	}
}

// oldest is the first row's time, or Never.
func (q *rowQueue) oldest() int64 { return min(q.runs.first(), q.spilled.earliest()) }

// take appends the first rows below a watermark, up to a piece, and at least one if there is any. All
// or none of them are gathered. They can be read until they are dropped.
func (q *rowQueue) take(ids []int32, watermark int64, piece int) []int32 {
	spilled := q.spilled.earliest()
	if spilled < watermark && !q.leads(spilled) {
		q.recall()
		spilled = q.spilled.earliest()
	}
	for size := 0; len(ids) < piece && size < queuePieceBytes && q.runs.first() < watermark; {
		id := q.runs.entries[0].id
		r := &q.rows[id]
		if r.time >= spilled && !q.leads(spilled) || q.gathers && len(ids) > 0 && r.gathered != q.rows[ids[0]].gathered {
			break
		}
		if ids, size = append(ids, id), size+int(r.data.size); r.next == noItem {
			q.runs.pop()
		} else {
			q.runs.replaceTop(agendaEntry{at: q.rows[r.next].time, id: r.next})
		}
	}
	return ids
}

// drop goes backward, so that the rows that come next get these places in the same order.
func (q *rowQueue) drop(ids []int32) {
	for _, id := range slices.Backward(ids) {
		q.data.release(q.rows[id].data)
		q.remove(id)
	}
	if q.size() == 0 {
		q.newest = Unknown
	}
}

// ascend visits rows in order, and leaves them there.
func (q *rowQueue) ascend(visit func(id int32) bool) {
	q.runs.ascend(func(_ int64, id int32) (at int64, next int32, more bool) {
		if next = q.rows[id].next; next != noItem {
			at = q.rows[next].time
		}
		return at, next, visit(id)
	})
}

// split returns a row's key, and its stored values.
func (q *rowQueue) split(id int32) (key, values []byte) {
	return splitQueued(q.data.bytes(q.rows[id].data))
}

func splitQueued(data []byte) (key, values []byte) {
	size, n := binary.Uvarint(data)
	return data[n : n+int(size)], data[n+int(size):]
}

// read fills columns with the arguments and the carried values of rows.
func (q *rowQueue) read(ids []int32, args []*value.Column, carried []value.Column) {
	for i, t := range q.args {
		args[i].Reset(t, len(ids))
	}
	for i, t := range q.carried {
		carried[i].Reset(t, len(ids))
	}
	for row, id := range ids {
		_, rest := q.split(id)
		for _, c := range args {
			rest, _ = c.ReadStored(rest, row)
		}
		for i := range carried {
			rest, _ = carried[i].ReadStored(rest, row)
		}
	}
}

func (q *rowQueue) itemTime(id int32) int64 { return q.rows[id].time }

func (q *rowQueue) appendItem(dst []byte, id int32) []byte {
	r := &q.rows[id]
	if q.gathers {
		dst = append(dst, r.gathered)
	}
	return append(binary.AppendVarint(binary.AppendVarint(dst, r.order[0]), r.order[1]), q.data.bytes(r.data)...)
}

func (q *rowQueue) loadItem(time int64, from *reader) int32 {
	r := queuedRow{time: time}
	if q.gathers {
		r.gathered = from.byte()
	}
	r.order = [2]int64{from.int(), from.int()}
	data := from.rest
	r.hash = xxhash.Sum64(readSized(from))
	for _, types := range [...][]value.Type{q.args, q.carried} {
		for _, t := range types {
			skipStoredValue(from, t, &q.check)
		}
	}
	if from.bad = from.bad || r.gathered > 1; from.bad {
		return noItem
	}
	return q.hold(r, data[:len(data)-len(from.rest)])
}

func skipStoredValue(from *reader, t value.Type, scratch *value.Column) {
	scratch.Reset(t, 1)
	rest, ok := scratch.ReadStored(from.rest, 0)
	from.rest, from.bad = rest, from.bad || !ok
}
