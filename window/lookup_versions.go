package window

import (
	"slices"
	"sort"
)

// lookupShortList is the length up to which a list of versions moves down, and so keeps its memory, when its oldest go.
const lookupShortList = 64

// list returns a key's versions, oldest first.
func (l *Lookup) list(e int32) []int32 {
	if at := l.only[e]; at < 0 {
		return l.lists[^at]
	}
	return l.only[e : e+1 : e+1]
}

// setList takes back a key's list, once it has been changed. A key with no versions is removed.
func (l *Lookup) setList(e int32, list []int32) {
	l.rewrite(e)
	if at := l.only[e]; at < 0 {
		if l.lists[^at] = list; len(list) > 1 {
			return
		}
		l.freeLists = append(l.freeLists, ^at)
	}
	if len(list) == 0 {
		l.keys.release(e)
	} else {
		l.only[e] = list[0]
	}
}

// longList is list, for a key that is about to have more than one version.
func (l *Lookup) longList(e int32) []int32 {
	if first := l.only[e]; first >= 0 {
		at, ok := takeLast(&l.freeLists)
		if !ok {
			at, l.lists = int32(len(l.lists)), append(l.lists, make([]int32, 0, 2))
		}
		l.only[e], l.lists[at] = ^at, append(l.lists[at][:0], first)
	}
	return l.list(e)
}

// insert adds a version to a key, which is fresh if it has none.
func (l *Lookup) insert(e int32, fresh bool, id int32, v lookupVersion) {
	if setHeld(&l.versions, id, v); fresh {
		setHeld(&l.only, e, id)
		l.rewrite(e)
		l.expire(e, 0)
		return
	}
	l.recallPast(e, v.time)
	list := l.longList(e)
	at := len(list)
	if l.versions[list[at-1]].compare(&v) > 0 {
		at = sort.Search(at, func(i int) bool { return l.versions[list[i]].compare(&v) > 0 })
	}
	if l.config.Versioned && !l.config.Timed {
		// A later offset wins, so the partition's earlier records do not come back when their times do.
		list = list[:at+len(slices.DeleteFunc(list[at:], func(id int32) bool {
			old := &l.versions[id]
			outdone := old.partition == v.partition && old.offset < v.offset && (!v.deletion && !old.deletion || old.source == v.source)
			if outdone {
				l.drop(id)
			}
			return outdone
		}))]
	}
	l.setList(e, slices.Insert(list, at, id))
	l.expire(e, at)
}

// expire notes when the version at a place in a key's list makes one of them needless.
func (l *Lookup) expire(e int32, at int) {
	if !l.config.Versioned {
		return
	}
	list := l.list(e)
	if v := &l.versions[list[at]]; at > 0 || v.deletion {
		l.expiries.push(heldTime{v.time, e})
	}
	if at == 0 && len(list) > 1 {
		l.expiries.push(heldTime{l.versions[list[1]].time, e})
	}
}

// upTo counts the versions of a list whose times are at most t.
func (l *Lookup) upTo(list []int32, t int64) int {
	if l.versions[list[len(list)-1]].time <= t {
		return len(list)
	}
	return sort.Search(len(list), func(i int) bool { return l.versions[list[i]].time > t })
}

// standing is the last row of some versions, or noHeld if there is none or it was deleted.
func (l *Lookup) standing(list []int32) int32 {
	for at, id := range slices.Backward(list) {
		if v := &l.versions[id]; !v.deletion {
			for _, deletion := range list[at+1:] {
				if d := &l.versions[deletion]; d.source == v.source && d.offset >= v.offset {
					return noHeld
				}
			}
			return id
		}
	}
	return noHeld
}

func (l *Lookup) holding(e int32, at int64) int32 {
	list := l.list(e)
	if !l.config.Versioned {
		return list[len(list)-1]
	}
	return l.standing(list[:l.upTo(list, at)])
}

// Forget drops the versions that no lookup at or after a watermark can need. Of those that are spilled, it may leave some for later calls.
func (l *Lookup) Forget(watermark int64) {
	l.recallDue(watermark)
	for l.expiries.size() > 0 && l.expiries.first().time <= watermark {
		e := l.expiries.pop().id
		if l.keys.gone(e) {
			continue
		}
		list := l.list(e)
		spent := l.upTo(list, watermark)
		if kept := l.standing(list[:spent]); kept != noHeld {
			spent--
			at := slices.Index(list, kept)
			list[at], list[spent] = list[spent], kept
		}
		if spent == 0 {
			continue
		}
		for _, id := range list[:spent] {
			l.drop(id)
		}
		if len(list) <= lookupShortList {
			l.setList(e, slices.Delete(list, 0, spent))
		} else {
			l.setList(e, list[spent:])
		}
	}
	l.store.tidy()
}
