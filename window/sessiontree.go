package window

import "github.com/weir/weir/aggregator"

// openSessions finds sessions by key and time, and by when they end. Each key has a treap of its
// own, which is nearly always a single node. A session's number is that of its cell.
type openSessions struct {
	shelf
	gap      int64
	set      *aggregator.Set
	book     *keyBook
	roots    []sessionTree // by key
	sessions []session
	// ends has each session at a time that its last record once had, so a record costs it nothing.
	// It also has leftovers of sessions that were merged away.
	ends   agenda
	newest int64
	one    [1]int32
}

type sessionTree struct {
	root int32
	// sought means that none of the key's sessions is among the keyed that are spilled.
	sought bool
}

type session struct {
	first, last int64 // its records' times
	listed      int64 // its time in ends, or Unknown
	weight      int64 // about what merging it would cost
	key         int32
	sides       [2]int32 // the earlier and the later sessions
}

func newOpenSessions(c Config, gap int64) *openSessions {
	o := &openSessions{gap: gap, set: aggregator.NewSet(c.Calls), book: newKeyBook(c.Salt, -1), newest: Unknown}
	o.shelf = newShelf(o, sessionShelf, 0)
	return o
}

func (o *openSessions) keyOf(id int32) []byte { return o.book.bytes(o.sessions[id].key) }

// near returns the sessions on either side of a stretch of time that are within the gap of it, or noItem.
func (o *openSessions) near(key int32, first, last int64) (before, after int32) {
	if before, after = noItem, noItem; int(key) == len(o.roots) {
		o.roots = setItem(o.roots, key, sessionTree{root: noItem})
	}
	for id := o.roots[key].root; id != noItem; {
		if one := &o.sessions[id]; one.first <= first {
			before, id = id, one.sides[1]
		} else {
			after, id = id, one.sides[0]
		}
	}
	if before != noItem && first-o.sessions[before].last > o.gap {
		before = noItem
	}
	if after != noItem && o.sessions[after].first-last > o.gap {
		after = noItem
	}
	return before, after
}

func (o *openSessions) begin(key int32, first, last int64) int32 {
	id := o.add()
	o.sessions = setItem(o.sessions, id, session{first: first, last: last, listed: last, key: key})
	o.set.Number(len(o.sessions))
	o.ends.push(agendaEntry{at: last, id: id})
	link := &o.roots[key].root
	for *link != noItem && sessionPriority(*link) > sessionPriority(id) {
		link = o.toward(*link, first)
	}
	// What hung there is split between the new session's sides.
	earlier, later := &o.sessions[id].sides[0], &o.sessions[id].sides[1]
	for rest := *link; rest != noItem; {
		if one := &o.sessions[rest]; one.first < first {
			*earlier, earlier, rest = rest, &one.sides[1], one.sides[1]
		} else {
			*later, later, rest = rest, &one.sides[0], one.sides[0]
		}
	}
	*earlier, *later, *link = noItem, noItem, id
	return id
}

// sessionPriority scrambles a session's number, which balances the trees whatever order times come in.
func sessionPriority(id int32) uint64 {
	x := uint64(id+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}

func (o *openSessions) toward(id int32, first int64) *int32 {
	one := &o.sessions[id]
	if first < one.first {
		return &one.sides[0]
	}
	return &one.sides[1]
}

// end removes a session whose cell is empty, and its key if it has no other.
func (o *openSessions) end(id int32) {
	one := &o.sessions[id]
	link := &o.roots[one.key].root
	for *link != id {
		link = o.toward(*link, one.first)
	}
	earlier, later := one.sides[0], one.sides[1]
	for earlier != noItem && later != noItem {
		if sessionPriority(earlier) > sessionPriority(later) {
			*link, link = earlier, &o.sessions[earlier].sides[1]
			earlier = *link
		} else {
			*link, link = later, &o.sessions[later].sides[0]
			later = *link
		}
	}
	*link, one.listed = max(earlier, later), Unknown
	if o.remove(id); o.roots[one.key].root == noItem {
		o.roots[one.key].sought = false
		o.book.forget(one.key)
	}
}

// merge joins two neighbours. The lighter moves, so that no value is moved more than a few times.
func (o *openSessions) merge(earlier, later int32) int32 {
	into, from := earlier, later
	if o.sessions[from].weight > o.sessions[into].weight {
		into, from = from, into
	}
	first, last := o.sessions[earlier].first, max(o.sessions[earlier].last, o.sessions[later].last)
	o.set.Merge(into, from)
	o.one[0] = from
	o.set.Clear(o.one[:])
	o.end(from)
	one := &o.sessions[into]
	one.first, one.last, one.weight = first, last, one.weight+o.sessions[from].weight
	return into
}

// nextLast brings the session that ends first to the top of ends, and returns its last record's time, or Never.
func (o *openSessions) nextLast() int64 {
	for len(o.ends.entries) > 0 {
		top := o.ends.entries[0]
		switch one := &o.sessions[top.id]; {
		case one.listed != top.at:
			o.ends.pop()
		case one.last != top.at:
			one.listed = one.last
			o.ends.replaceTop(agendaEntry{at: one.last, id: top.id})
		default:
			return top.at
		}
	}
	return Never
}

// takeNext takes from ends all the sessions that end first, of which there must be one.
func (o *openSessions) takeNext(ids []int32) []int32 {
	for last := o.nextLast(); o.nextLast() == last; o.ends.pop() {
		id := o.ends.entries[0].id
		ids, o.sessions[id].listed = append(ids, id), Unknown
	}
	return ids
}

// appendTree appends the earliest sessions of a tree, until there are limit.
func (o *openSessions) appendTree(ids []int32, root int32, limit int) []int32 {
	if root == noItem || len(ids) >= limit {
		return ids
	}
	if ids = o.appendTree(ids, o.sessions[root].sides[0], limit); len(ids) < limit {
		ids = append(ids, root)
	}
	return o.appendTree(ids, o.sessions[root].sides[1], limit)
}
