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
	// changed means that the key has had a record since its row was last given. Only a running total stores it.
	changed
	// withNumber, in a running total, means that the key has shed values.
	withNumber
)

// notes are what some operators keep for each of a pane's keys besides its cell.
type notes struct {
	marks []byte
	// stamps are the last window that FILL reaches, or when state_ttl started to run, or Unknown.
	stamps  []int64
	windows []keyWindows
	numbers map[int32]int64 // of the entries marked withNumber
}

// bytes allows each key's windows a run or two.
func (n *notes) bytes() int {
	return cap(n.marks) + 8*cap(n.stamps) + 48*cap(n.windows) + 32*len(n.windows) + 32*len(n.numbers)
}

func (n *notes) setNumber(e int32, number int64) {
	if n.numbers == nil {
		n.numbers = map[int32]int64{}
	}
	n.marks[e], n.numbers[e] = n.marks[e]|withNumber, number
}

// listChanged lists the entries that are marked so.
func (p *pane) listChanged() (entries []int32) {
	for e := range p.all {
		if p.marks[e]&changed != 0 {
			entries = append(entries, e)
		}
	}
	return entries
}

// keyWindows are the open windows in which a key's last row went out, and those in which it has changed.
type keyWindows struct{ emitted, changed ranges }

// layout says which notes an operator keeps. The others need marks.
type layout struct{ marked, stamped, tracked, total bool }

// storedMarks are those that outlast a restart.
func (l layout) storedMarks() byte {
	if l.total {
		return emitted | changed | withNumber
	}
	return occupied
}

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
	if from.marks[e]&withNumber != 0 {
		to.setNumber(int32(len(to.marks)-1), from.numbers[e])
	}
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
	dst = append(dst, n.marks[e]&l.storedMarks())
	if l.stamped && n.stamps[e] != Unknown {
		dst[at] |= withStamp
		dst = binary.AppendVarint(dst, n.stamps[e])
	}
	if dst[at]&withNumber != 0 {
		dst = binary.AppendVarint(dst, n.numbers[e])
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
	n.marks[e] = marks & l.storedMarks()
	from.bad = from.bad || marks&^(l.storedMarks()|withStamp|withWindows) != 0 || l.tracked != (marks&withWindows != 0)
	if marks&withStamp != 0 {
		if stamp := from.int(); l.stamped {
			n.stamps[e] = stamp
		}
	}
	if marks&withNumber != 0 {
		n.setNumber(e, from.int())
	}
	if l.tracked {
		n.windows[e].emitted = loadRanges(from)
	}
}

// storedStamp is the stamp in a stored form, or Unknown.
func storedStamp(stored []byte) int64 {
	if from := (reader{rest: stored}); from.byte()&withStamp != 0 {
		return from.int()
	}
	return Unknown
}

func storedNumber(stored []byte) (number int64, ok bool) {
	from := reader{rest: stored}
	marks := from.byte()
	if marks&withStamp != 0 {
		from.int()
	}
	return from.int(), marks&withNumber != 0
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
