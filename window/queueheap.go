package window

// noItem ends a list of numbered items.
const noItem = -1

// agenda is a heap of numbered items, with the earliest at the top.
type agenda struct {
	entries []agendaEntry
	// before, if it is not nil, orders the items of one time.
	before func(a, b int32) bool
	spare  []agendaEntry
}

type agendaEntry struct {
	at    int64
	id    int32
	place int32 // used by ascend
}

// first is the time at the top, or Never.
func (h *agenda) first() int64 {
	if len(h.entries) == 0 {
		return Never
	}
	return h.entries[0].at
}

func (h *agenda) less(a, b agendaEntry) bool {
	return a.at < b.at || a.at == b.at && h.before != nil && h.before(a.id, b.id)
}

func (h *agenda) push(e agendaEntry) {
	i := len(h.entries)
	h.entries = append(h.entries, e)
	for ; i > 0 && h.less(e, h.entries[(i-1)/2]); i = (i - 1) / 2 {
		h.entries[i] = h.entries[(i-1)/2]
	}
	h.entries[i] = e
}

func (h *agenda) replaceTop(e agendaEntry) {
	entries, i := h.entries, 0
	for child := 1; child < len(entries); child = 2*i + 1 {
		if child+1 < len(entries) && h.less(entries[child+1], entries[child]) {
			child++
		}
		if !h.less(entries[child], e) {
			break
		}
		entries[i], i = entries[child], child
	}
	entries[i] = e
}

func (h *agenda) pop() {
	n := len(h.entries) - 1
	last := h.entries[n]
	if h.entries = h.entries[:n]; n > 0 {
		h.replaceTop(last)
	}
}

// ascend visits entries in order, at a cost that follows how many it visits, and changes nothing.
// A visit may name a later item to be visited in its turn, or else gives noItem.
func (h *agenda) ascend(visit func(at int64, id int32) (laterAt int64, later int32, more bool)) {
	front := agenda{entries: h.spare[:0], before: h.before}
	reach := func(place int32) {
		if int(place) < len(h.entries) {
			front.push(agendaEntry{h.entries[place].at, h.entries[place].id, place})
		}
	}
	for reach(0); len(front.entries) > 0; {
		e := front.entries[0]
		at, later, more := visit(e.at, e.id)
		if !more {
			break
		}
		if later == noItem {
			front.pop()
		} else {
			front.replaceTop(agendaEntry{at, later, noItem})
		}
		if e.place != noItem {
			reach(2*e.place + 1)
			reach(2*e.place + 2)
		}
	}
	h.spare = front.entries
}
