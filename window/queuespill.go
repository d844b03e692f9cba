package window

import (
	"bytes"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// queuedRowBytes is a waiting row's memory besides its data.
const queuedRowBytes = int(unsafe.Sizeof(queuedRow{})) + 8

func (q *rowQueue) memory() int {
	return q.shelf.memory() + heldSize(q.rows) + q.data.memory() + q.runs.memory() + heldSize(q.adding)
}

// spillKey is all of a row, in bytes that sort as compare does. It is valid until the next call.
func (q *rowQueue) spillKey(id int32) []byte {
	r := &q.rows[id]
	key := append(appendRising(q.encoded[:0], r.time), r.gathered)
	q.encoded = append(appendRising(appendRising(key, r.order[0]), r.order[1]), q.data.bytes(r.data)...)
	return q.encoded
}

func splitSpillKey(key []byte) (r queuedRow, data []byte) {
	from := reader{rest: key}
	r = queuedRow{time: from.rising(), gathered: from.byte(), order: [2]int64{from.rising(), from.rising()}}
	data = from.rest
	r.hash, from.rest = xxhash.Sum64(readSized(&from)), nil
	from.endRecalled()
	return r, data
}

// evict spills all but the first rows, and returns the memory of those. The queue must then be rebuilt.
func (q *rowQueue) evict(keep int) (kept int) {
	full := false
	q.ascend(func(id int32) bool {
		size := queuedRowBytes + int(q.rows[id].data.size)
		if full = full || kept+size > keep; full {
			q.spilled.Add(q.spillKey(id), nil)
			q.abandon(id)
		} else {
			kept += size
		}
		return true
	})
	q.spilled.flush()
	return kept
}

// leads reports whether the first row in memory comes no later than the first that is spilled, whose time is given.
func (q *rowQueue) leads(spilled int64) bool {
	first := q.runs.first()
	return first < spilled || first == spilled && bytes.Compare(q.spillKey(q.runs.entries[0].id), q.spilled.First()) <= 0
}

// recall brings the first spilled rows back.
func (q *rowQueue) recall() {
	c, size := q.spilled.Seek(nil, nil), 0
	defer c.Close()
	for size <= q.room.batch() && c.Next() {
		r, data := splitSpillKey(c.Key())
		q.hold(r, data)
		c.Remove()
		size += queuedRowBytes + len(data)
	}
	q.link(q.adding)
	q.adding, q.room.used = q.adding[:0], q.room.used+size
}

// scan visits rows by their times, spilled or not, and leaves them there.
func (q *rowQueue) scan(visit func(r queuedRow, data []byte) bool) {
	c := q.spilled.Seek(nil, nil)
	defer c.Close()
	left, more := c.Next(), true
	spilledBefore := func(time int64) bool {
		for ; more && left && leadingRising(c.Key(), nil) < time; left = c.Next() {
			more = visit(splitSpillKey(c.Key()))
		}
		return more
	}
	q.ascend(func(id int32) bool {
		r := q.rows[id]
		more = spilledBefore(r.time) && visit(r, q.data.bytes(r.data))
		return more
	})
	spilledBefore(Never)
}
