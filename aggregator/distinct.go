package aggregator

import (
	"encoding/binary"
	"unsafe"

	"github.com/weir/weir/internal/value"
)

// maxSearched is the most values that a multiset searches in turn. Most panes stay below it,
// and never pay for a map.
const maxSearched = 48

// multiset counts, for each value, the partial results combined into it that hold the value.
type multiset[K comparable] struct {
	values []K
	counts []int32
	index  map[K]int32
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

// distinct is the part of COUNT(DISTINCT x) that is the same for every type.
type distinct[K comparable] struct{}

func (distinct[K]) combine(into, from *multiset[K]) {
	for i, v := range from.values {
		if at := into.find(v); at >= 0 {
			into.counts[at] += from.counts[i]
		} else {
			into.insert(v, from.counts[i])
		}
	}
}

func (distinct[K]) invert(into, from *multiset[K]) {
	for i, v := range from.values {
		at := into.find(v)
		if into.counts[at] -= from.counts[i]; into.counts[at] == 0 {
			into.remove(at)
		}
	}
}

func (distinct[K]) lower(p *multiset[K], _ Func, out *value.Column, row int) bool {
	out.SetInt(row, int64(len(p.values)))
	return true
}

type distinctNumber struct{ distinct[int64] }

func (distinctNumber) lift(partials []multiset[int64], cells []int32, in *value.Column, rows []int32) {
	for i, row := range rows {
		if m := &partials[cells[i]]; !in.Null[row] && m.find(number(in, row)) < 0 {
			m.insert(number(in, row), 1)
		}
	}
}

// Only lifted partial results are stored, and their counts are all 1.
func (distinctNumber) store(dst []byte, p *multiset[int64]) []byte {
	dst = binary.AppendVarint(dst, int64(len(p.values)))
	for _, v := range p.values {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

func (distinctNumber) load(r *reader, p *multiset[int64]) {
	for n := r.int(); n > 0 && !r.bad; n-- {
		p.insert(r.int(), 1)
	}
}

type distinctText struct{ distinct[string] }

func (distinctText) lift(partials []multiset[string], cells []int32, in *value.Column, rows []int32) {
	for i, row := range rows {
		if in.Null[row] {
			continue
		}
		// The borrowed string is only compared; a copy is what is kept.
		text := in.Text(int(row))
		if m := &partials[cells[i]]; m.find(unsafe.String(unsafe.SliceData(text), len(text))) < 0 {
			m.insert(string(text), 1)
		}
	}
}

func (distinctText) store(dst []byte, p *multiset[string]) []byte {
	dst = binary.AppendVarint(dst, int64(len(p.values)))
	for _, v := range p.values {
		dst = appendText(dst, v)
	}
	return dst
}

func (distinctText) load(r *reader, p *multiset[string]) {
	for n := r.int(); n > 0 && !r.bad; n-- {
		p.insert(r.text(), 1)
	}
}
