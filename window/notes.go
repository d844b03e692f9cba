package window

import "encoding/binary"

// A key's marks in a pane.
const (
	// emitted, in a running total, means that the key's last row passed HAVING.
	emitted = 1 << iota
	// occupied, in a window's pane, means that the key has a record there, and not only an empty row.
	occupied
	// The stored form has a stamp, or a set of windows, after the marks.
	withStamp
	withWindows
	// changed means that the key has had a record since its row was last given. It is never stored.
	changed
)

// notes are what some operators keep for each of a pane's keys besides its cell.
type notes struct {
	marks []byte
	// stamps are the last window that FILL reaches, or when state_ttl started to run, or Unknown.
	stamps  []int64
	windows []keyWindows
}

// keyWindows are the open windows in which a key's last row went out, and those in which it has changed.
type keyWindows struct{ emitted, changed ranges }

// layout says which notes an operator keeps. The others need marks.
type layout struct{ marked, stamped, tracked bool }

// extend gives entry e its notes, if it is new.
func (l layout) extend(n *notes, e int32) {
	if !l.marked || int(e) < len(n.marks) {
		return
	}
	n.marks = append(n.marks, 0)
	if l.stamped {
		n.stamps = append(n.stamps, Unknown)
	}
	if l.tracked {
		n.windows = append(n.windows, keyWindows{})
	}
}

// copy appends the notes of an entry to those of another pane.
func (l layout) copy(to, from *notes, e int32) {
	to.marks = append(to.marks, from.marks[e])
	if l.stamped {
		to.stamps = append(to.stamps, from.stamps[e])
	}
	if l.tracked {
		to.windows = append(to.windows, from.windows[e])
	}
}

func (l layout) store(dst []byte, n *notes, e int32) []byte {
	if !l.marked {
		return dst
	}
	at := len(dst)
	dst = append(dst, n.marks[e]&(emitted|occupied))
	if l.stamped && n.stamps[e] != Unknown {
		dst[at] |= withStamp
		dst = binary.AppendVarint(dst, n.stamps[e])
	}
	if l.tracked {
		dst[at] |= withWindows
		dst = n.windows[e].emitted.store(dst)
	}
	return dst
}

// load takes a stamp or none, whatever the layout, since state_ttl can be set and unset between runs.
func (l layout) load(from *reader, n *notes, e int32) {
	if !l.marked {
		return
	}
	l.extend(n, e)
	marks := from.byte()
	n.marks[e] = marks & (emitted | occupied)
	from.bad = from.bad || marks >= changed || l.tracked != (marks&withWindows != 0)
	if marks&withStamp != 0 {
		if stamp := from.int(); l.stamped {
			n.stamps[e] = stamp
		}
	}
	if l.tracked {
		n.windows[e].emitted = loadRanges(from)
	}
}

// reader takes stored bytes apart. Once it is bad, what it returns means nothing.
type reader struct {
	rest []byte
	bad  bool
}

func (r *reader) byte() (b byte) {
	if r.bad = r.bad || len(r.rest) == 0; !r.bad {
		b, r.rest = r.rest[0], r.rest[1:]
	}
	return b
}

func (r *reader) int() int64 {
	v, n := binary.Varint(r.rest)
	r.rest, r.bad = r.rest[max(n, 0):], r.bad || n <= 0
	return v
}
