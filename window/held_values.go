package window

import (
	"encoding/binary"
	"slices"

	"github.com/weir/weir/internal/value"
)

const (
	// heldResultBytes ends a piece of results early, so that large rows cannot overflow a column's spans.
	heldResultBytes = 64 << 20
	// heldPeekRows is the most rows that one Peek looks at.
	heldPeekRows = 1 << 22
	// heldPeekPiece is the most rows that Peek shows in one visit.
	heldPeekPiece = 1024
)

func appendHeldValues(dst []byte, columns []*value.Column, row int) []byte {
	for _, c := range columns {
		dst = c.AppendStored(dst, row)
	}
	return dst
}

func appendHeldText(dst, text []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func (r *reader) heldText() (text []byte) {
	size, n := binary.Uvarint(r.rest)
	if r.bad = r.bad || n <= 0 || size > uint64(len(r.rest)-n); !r.bad {
		text, r.rest = r.rest[n:n+int(size)], r.rest[n+int(size):]
	}
	return text
}

// heldValues checks and passes a value of each type, and returns their bytes.
func (r *reader) heldValues(types []value.Type, scratch *value.Column) []byte {
	all := r.rest
	for _, t := range types {
		scratch.Reset(t, 1)
		rest, ok := scratch.ReadStored(r.rest, 0)
		r.rest, r.bad = rest, r.bad || !ok
	}
	return all[:len(all)-len(r.rest)]
}

func appendHeldRange(dst []byte, r Range) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, r.First), r.Last-r.First)
}

func (r *reader) heldRange() Range {
	first := r.int()
	windows := Range{first, first + r.int()}
	r.bad = r.bad || windows.Empty()
	return windows
}

// gatherHeld fills columns from rows of stored values, which it uses up. A nil row is all NULL.
func gatherHeld(columns []value.Column, types []value.Type, rows [][]byte) {
	for i, t := range types {
		columns[i].Gather(t, rows)
	}
	clear(rows)
}

// setHeldInts makes a column of n rows that have no NULL, and returns its values for the caller to set.
func setHeldInts(c *value.Column, t value.Type, n int) []int64 {
	c.Reset(t, n)
	clear(c.Null)
	return c.Ints
}

func fillHeld[T any](s []T, v T) {
	for i := range s {
		s[i] = v
	}
}

// setHeldWindow gives all of rows a window, whose bounds go in the first two of columns.
func setHeldWindow(rows *Rows, columns []value.Column, spec *Spec, k int64) {
	end := spec.End(k)
	fillHeld(setHeldInts(&columns[0], value.Timestamp, rows.Len), spec.Start(k))
	fillHeld(setHeldInts(&columns[1], value.Timestamp, rows.Len), end)
	rows.Window, rows.Times = k, value.Resize(rows.Times, rows.Len)
	fillHeld(rows.Times, end-1)
}

// heldPeek is what is left of one Peek's allowance.
type heldPeek struct {
	KeyFilter
	limit, looks int
}

func (p *heldPeek) spent() bool { return p.limit <= 0 || p.looks >= heldPeekRows }

// picks reports whether a row with this key is to be shown, and counts it.
func (p *heldPeek) picks(key []byte) bool {
	if p.spent() {
		return false
	}
	p.looks++
	if p.Passes != nil && !p.Passes(key) ||
		p.Only != nil && !slices.ContainsFunc(p.Only, func(only []byte) bool { return string(only) == string(key) }) {
		return false
	}
	p.limit--
	return true
}
