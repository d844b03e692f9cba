package window

import "slices"

// heldTime is a row or a key, and when something is to be done with it.
type heldTime struct {
	time int64
	id   int32
}

// heldLine is a queue of times that come in order.
type heldLine struct {
	all  []heldTime
	head int
}

func (l *heldLine) items() []heldTime { return l.all[l.head:] }

func (l *heldLine) size() int { return len(l.all) - l.head }

func (l *heldLine) push(t heldTime) {
	if len(l.all) == cap(l.all) && l.head > len(l.all)/2 {
		l.all, l.head = l.all[:copy(l.all, l.items())], 0
	}
	l.all = append(l.all, t)
}

func (l *heldLine) pop() heldTime {
	l.head++
	return l.all[l.head-1]
}

// upTo counts the times that are at most t.
func (l *heldLine) upTo(t int64) int {
	items, low := l.items(), 0
	for high := len(items); low < high; {
		if middle := (low + high) / 2; items[middle].time <= t {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// heldTimes gives times back in order. Those that come in order wait in a line, and the rest in a heap.
type heldTimes struct {
	line         heldLine
	heap, sorted []heldTime
	// before decides between equal times. It may be nil.
	before func(a, b int32) bool
}

func (q *heldTimes) size() int { return q.line.size() + len(q.heap) }

func (q *heldTimes) less(a, b heldTime) bool {
	return a.time < b.time || a.time == b.time && q.before != nil && q.before(a.id, b.id)
}

func (q *heldTimes) push(t heldTime) {
	if q.line.size() == 0 || !q.less(t, q.line.all[len(q.line.all)-1]) {
		q.line.push(t)
		return
	}
	q.heap = append(q.heap, t)
	q.rise(len(q.heap)-1, t)
}

// fill gives an empty queue its times, and keeps the slice. For many that is quicker than push.
func (q *heldTimes) fill(all []heldTime) {
	slices.SortFunc(all, func(a, b heldTime) int {
		if q.less(a, b) {
			return -1
		} else if q.less(b, a) {
			return 1
		}
		return 0
	})
	q.line = heldLine{all: all}
}

func (q *heldTimes) rise(at int, t heldTime) {
	for ; at > 0 && q.less(t, q.heap[(at-1)/2]); at = (at - 1) / 2 {
		q.heap[at] = q.heap[(at-1)/2]
	}
	q.heap[at] = t
}

func (q *heldTimes) heapFirst() bool {
	return len(q.heap) > 0 && (q.line.size() == 0 || q.less(q.heap[0], q.line.all[q.line.head]))
}

// first is the least, or has the time Never.
func (q *heldTimes) first() heldTime {
	switch {
	case q.heapFirst():
		return q.heap[0]
	case q.line.size() > 0:
		return q.line.all[q.line.head]
	}
	return heldTime{Never, noHeld}
}

func (q *heldTimes) pop() heldTime {
	if !q.heapFirst() {
		return q.line.pop()
	}
	first := q.heap[0]
	last, _ := takeLast(&q.heap)
	if len(q.heap) == 0 {
		return first
	}
	// The last belongs near the bottom, so the gap goes all the way down before it is placed.
	at := 0
	for child := 1; child < len(q.heap); child = 2*at + 1 {
		if child+1 < len(q.heap) && q.less(q.heap[child+1], q.heap[child]) {
			child++
		}
		q.heap[at], at = q.heap[child], child
	}
	q.rise(at, last)
	return first
}

// ahead returns the first n, or all if there are fewer. They stay in the queue, at the front of its line.
func (q *heldTimes) ahead(n int) []heldTime {
	l := &q.line
	if n = min(n, q.size()); len(q.heap) == 0 {
		return l.items()[:n]
	}
	if need := min(n, len(q.heap)); l.head < need {
		gap := need + l.size()/4
		l.all, l.head = append(make([]heldTime, gap, 2*gap+l.size()), l.items()...), gap
	}
	q.sorted = q.sorted[:0]
	for range n {
		q.sorted = append(q.sorted, q.pop())
	}
	l.head -= n
	copy(l.items(), q.sorted)
	return l.items()[:n]
}

// upTo counts the times that are at most t, but may stop once it is past most.
func (q *heldTimes) upTo(t int64, most int) int { return q.line.upTo(t) + q.heapUpTo(0, t, most+1) }

func (q *heldTimes) heapUpTo(at int, t int64, most int) int {
	if most <= 0 || at >= len(q.heap) || q.heap[at].time > t {
		return 0
	}
	n := 1 + q.heapUpTo(2*at+1, t, most-1)
	return n + q.heapUpTo(2*at+2, t, most-n)
}
