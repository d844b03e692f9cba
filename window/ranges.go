package window

import (
	"encoding/binary"
	"slices"
)

// ranges is a set of windows, as runs that are in order and do not touch.
type ranges []Range

// search finds the first run that ends at or after k.
func (rs ranges) search(k int64) int {
	low, high := 0, len(rs)
	for low < high {
		if middle := (low + high) / 2; rs[middle].Last < k {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (rs ranges) has(k int64) bool { return rs.meets(Range{k, k}) }

// meets reports whether the set has any of r's windows.
func (rs ranges) meets(r Range) bool {
	i := rs.search(r.First)
	return i < len(rs) && rs[i].First <= r.Last
}

// add returns how many of r's windows are new.
func (rs *ranges) add(r Range) int64 {
	from := rs.search(r.First - 1)
	to, had := from, int64(0)
	for ; to < len(*rs) && (*rs)[to].First <= r.Last+1; to++ {
		old := (*rs)[to]
		r, had = Range{min(r.First, old.First), max(r.Last, old.Last)}, had+old.Last-old.First+1
	}
	*rs = slices.Replace(*rs, from, to, r)
	return r.Last - r.First + 1 - had
}

// remove takes out a window that the set has.
func (rs *ranges) remove(k int64) {
	i := rs.search(k)
	switch r := &(*rs)[i]; {
	case r.First == r.Last:
		*rs = slices.Delete(*rs, i, i+1)
	case k == r.First:
		r.First++
	case k == r.Last:
		r.Last--
	default:
		rest := Range{k + 1, r.Last}
		r.Last = k - 1
		*rs = slices.Insert(*rs, i+1, rest)
	}
}

// trim takes out the windows up to k, and reports whether k was there.
func (rs *ranges) trim(k int64) bool {
	had, i := rs.has(k), rs.search(k+1)
	if i == len(*rs) {
		*rs = (*rs)[:0]
		return had
	}
	*rs = (*rs)[i:]
	(*rs)[0].First = max((*rs)[0].First, k+1)
	return had
}

func (rs ranges) store(dst []byte) []byte {
	dst = binary.AppendVarint(dst, int64(len(rs)))
	last := int64(0)
	for _, r := range rs {
		dst, last = binary.AppendVarint(binary.AppendVarint(dst, r.First-last), r.Last-r.First), r.Last
	}
	return dst
}

func loadRanges(from *reader) (rs ranges) {
	for n, last := from.int(), int64(0); n > 0 && !from.bad; n-- {
		r := Range{First: last + from.int()}
		r.Last = r.First + from.int()
		from.bad = from.bad || r.Empty() || len(rs) > 0 && r.First <= last+1
		rs, last = append(rs, r), r.Last
	}
	return rs
}
