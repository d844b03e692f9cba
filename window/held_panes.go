package window

import (
	"cmp"
	"math"
	"slices"
)

// heldPane is the rows that share a range of windows, in whatever form their operator keeps them.
type heldPane[T any] struct {
	Range
	size int // rows
	held T
}

// heldPanes says which panes each window has, for operators that keep rows. A pane waits until its
// first window is due, and gets no more rows after that.
type heldPanes[T any] struct {
	spec     *Spec // nil for one window that closes at Finished
	byRange  map[Range]*heldPane[T]
	recent   *heldPane[T]
	waiting  []*heldPane[T] // by First, unless unsorted
	unsorted bool
	entered  []*heldPane[T] // by Last
	spare    []*heldPane[T]

	next             int64 // no window before it is open
	earliest, latest int64 // the least First of those waiting, and the greatest Last of all
}

func newHeldPanes[T any](spec *Spec) heldPanes[T] {
	return heldPanes[T]{spec: spec, byRange: map[Range]*heldPane[T]{}, next: math.MinInt64, earliest: Never, latest: math.MinInt64}
}

func (h *heldPanes[T]) pane(r Range) *heldPane[T] {
	if h.recent != nil && h.recent.Range == r {
		return h.recent
	}
	p := h.byRange[r]
	if p == nil {
		if p, _ = takeLast(&h.spare); p == nil {
			p = new(heldPane[T])
		}
		p.Range, p.size = r, 0
		h.unsorted = h.unsorted || len(h.waiting) > 0 && h.waiting[len(h.waiting)-1].First > r.First
		h.byRange[r], h.waiting = p, append(h.waiting, p)
		h.earliest, h.latest = min(h.earliest, r.First), max(h.latest, r.Last)
	}
	h.recent = p
	return p
}

func (h *heldPanes[T]) empty() bool { return len(h.byRange) == 0 }

// window is the next window that has rows, if any has.
func (h *heldPanes[T]) window() int64 {
	if len(h.entered) > 0 {
		return h.next
	}
	return max(h.earliest, h.next)
}

func (h *heldPanes[T]) end(k int64) int64 {
	if h.spec == nil {
		return Finished
	}
	return h.spec.End(k)
}

func (h *heldPanes[T]) due() int64 {
	if h.empty() {
		return Never
	}
	return h.end(h.window())
}

func (h *heldPanes[T]) closes(watermark int64) bool { return !h.empty() && h.due() <= watermark }

func (h *heldPanes[T]) awaited() int64 {
	if h.empty() {
		return Unknown
	}
	return h.end(h.latest)
}

func (h *heldPanes[T]) hold() int64 {
	if h.empty() {
		return Never
	}
	return h.due() - 1
}

func (h *heldPanes[T]) sortWaiting() {
	if h.unsorted {
		slices.SortFunc(h.waiting, func(a, b *heldPane[T]) int { return cmp.Compare(a.First, b.First) })
		h.unsorted = false
	}
}

// horizon takes each window to give as many rows as it holds.
func (h *heldPanes[T]) horizon(watermark int64, budget int) int64 {
	if h.spec == nil || !h.closes(watermark) {
		return watermark
	}
	h.sortWaiting()
	due, through := h.window(), min(h.spec.Closed(watermark), h.latest)
	waiting, width, last := h.waiting, int64(0), due-1
	for _, p := range h.entered {
		width, last = width+int64(p.size), p.Last
	}
	for k, room := due, int64(budget); k <= through; {
		if k > last {
			width = 0
		}
		for ; len(waiting) > 0 && waiting[0].First <= k; waiting = waiting[1:] {
			width, last = width+int64(waiting[0].size), max(last, waiting[0].Last)
		}
		until := through + 1
		if len(waiting) > 0 {
			until = min(until, waiting[0].First)
		}
		if width > 0 {
			until = min(until, last+1)
			if fit := room / width; fit < until-k {
				return min(h.spec.End(max(k+fit-1, due)), watermark)
			}
			room -= width * (until - k)
		}
		k = until
	}
	return watermark
}

// open starts on the window that is due, and calls enter for each pane that it is the first to hold.
func (h *heldPanes[T]) open(enter func(*heldPane[T])) {
	h.sortWaiting()
	for h.next = h.window(); h.earliest <= h.next; {
		p := h.waiting[0]
		h.waiting[0], h.waiting, h.earliest = nil, h.waiting[1:], Never
		if len(h.waiting) > 0 {
			h.earliest = h.waiting[0].First
		}
		at := len(h.entered)
		for at > 0 && h.entered[at-1].Last > p.Last {
			at--
		}
		h.entered = slices.Insert(h.entered, at, p)
		enter(p)
	}
}

// skipped reports whether the open window is one that gives no rows.
func (h *heldPanes[T]) skipped() bool { return h.spec != nil && h.spec.skipped(h.next) }

// lastAlike is the last window that a watermark closes and that has the same panes as the open one.
func (h *heldPanes[T]) lastAlike(watermark int64) int64 {
	return max(h.next, min(h.spec.Closed(watermark), h.earliest-1, h.entered[0].Last))
}

// close ends the windows up to k, and calls leave for each pane that has no more. leave must empty it.
func (h *heldPanes[T]) close(k int64, leave func(*heldPane[T])) {
	const mostSpare = 4
	h.next, h.recent = k+1, nil
	left := 0
	for ; left < len(h.entered) && h.entered[left].Last <= k; left++ {
		p := h.entered[left]
		leave(p)
		if delete(h.byRange, p.Range); len(h.spare) < mostSpare {
			h.spare = append(h.spare, p)
		}
	}
	h.entered = slices.Delete(h.entered, 0, left)
}

// all yields each pane, oldest first, with its first open window.
func (h *heldPanes[T]) all(yield func(*heldPane[T], int64) bool) {
	h.sortWaiting()
	for _, panes := range [...][]*heldPane[T]{h.entered, h.waiting} {
		for _, p := range panes {
			if !yield(p, max(p.First, h.next)) {
				return
			}
		}
	}
}
