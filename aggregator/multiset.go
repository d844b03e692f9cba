package aggregator

import "encoding/binary"

// maxSearched is the most values that a multiset searches in turn. Most panes stay below it,
// and never pay for a map.
const maxSearched = 48

// multiset counts, for each value, the partial results combined into it that hold the value.
type multiset[K comparable] struct {
	values []K
	counts []int32
	index  map[K]int32
	text   int // the memory of its strings, unless they are borrowed
	// tallied counts values that are not kept here.
	tallied int64
}

func (m *multiset[K]) size() int64 { return int64(len(m.values)) + m.tallied }

// storeSize starts a stored form.
func (m *multiset[K]) storeSize(dst []byte) []byte {
	if m.tallied > 0 {
		dst = binary.AppendVarint(dst, -m.tallied)
	}
	return binary.AppendVarint(dst, int64(len(m.values)))
}

// loadSize returns how many values follow.
func (m *multiset[K]) loadSize(r *reader) int64 {
	n := r.int()
	if n < 0 {
		m.tallied, n = -n, r.int()
	}
	return n
}

func (m *multiset[K]) find(v K) int {
	if m.index != nil {
		if i, ok := m.index[v]; ok {
			return int(i)
		}
		return -1
	}
	for i, have := range m.values {
		if have == v {
			return i
		}
	}
	return -1
}

func (m *multiset[K]) insert(v K, count int32) {
	if m.values == nil {
		m.values, m.counts = make([]K, 0, 4), make([]int32, 0, 4)
	}
	m.values, m.counts = append(m.values, v), append(m.counts, count)
	switch {
	case m.index != nil:
		m.index[v] = int32(len(m.values) - 1)
	case len(m.values) > maxSearched:
		m.index = make(map[K]int32, 2*maxSearched)
		for i, have := range m.values {
			m.index[have] = int32(i)
		}
	}
}

func (m *multiset[K]) remove(i int) {
	last := len(m.values) - 1
	if m.index != nil {
		m.index[m.values[last]] = int32(i)
		delete(m.index, m.values[i])
	}
	m.values[i], m.counts[i] = m.values[last], m.counts[last]
	clear(m.values[last:])
	m.values, m.counts = m.values[:last], m.counts[:last]
}

// hold counts one more holder of a value, and reports whether it is the first.
func (m *multiset[K]) hold(v K) bool {
	at := m.find(v)
	if at < 0 {
		m.insert(v, 1)
		return true
	}
	m.counts[at]++
	return false
}

// drop undoes hold, and reports whether the value is gone.
func (m *multiset[K]) drop(v K) bool {
	at := m.find(v)
	if m.counts[at]--; m.counts[at] > 0 {
		return false
	}
	m.remove(at)
	return true
}
