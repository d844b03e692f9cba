package aggregator

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weir/weir/internal/value"
)

// maxArrayBytes bounds what ARRAY_AGG keeps for one result: the values, and about 30 bytes for each
// to put it in order. Past it the result is an error, and a pane gives its values up.
const maxArrayBytes = 64 << 20

// list is a run of items in no order. Each is its place in the order, as a text, and its stored value.
type list struct {
	items    []byte
	tooLarge bool
}

func (l *list) limit() {
	if l.tooLarge || len(l.items) > maxArrayBytes {
		*l = list{tooLarge: true}
	}
}

// lists are the cells in a group, whose items it borrows.
type lists struct {
	runs     [][]byte
	tooLarge int
}

type item struct{ place, value []byte }

// collect is ARRAY_AGG. All but arg is scratch.
type collect struct {
	arg    value.Type
	key    []byte
	items  []item
	reader reader
}

func (f *collect) lift(partials []list, cells []int32, in arguments, rows []int32) {
	for i, row := range rows {
		if l := &partials[cells[i]]; !in.Null[row] && !l.tooLarge {
			f.key = value.AppendKey(f.key[:0], in.order, int(row))
			if l.items == nil {
				l.items = make([]byte, 0, 2*len(f.key)+16)
			}
			l.items = in.AppendStored(appendText(l.items, f.key), int(row))
			l.limit()
		}
	}
}

func (*collect) combine(into, from *list) {
	into.items, into.tooLarge = append(into.items, from.items...), into.tooLarge || from.tooLarge
	into.limit()
}

func (*collect) enter(g *lists, l *list) {
	if l.tooLarge {
		g.tooLarge++
	} else if len(l.items) > 0 {
		g.runs = append(g.runs, l.items)
	}
}

func (*collect) leave(g *lists, l *list) {
	if l.tooLarge {
		g.tooLarge--
	} else if len(l.items) > 0 {
		at := slices.IndexFunc(g.runs, func(run []byte) bool { return &run[0] == &l.items[0] })
		g.runs = slices.Delete(g.runs, at, at+1)
	}
}

func (f *collect) lower(l *list, c *Call, out *value.Column, row int) bool {
	return !l.tooLarge && f.lowerGroup(&lists{runs: [][]byte{l.items}}, c, out, row)
}

func (f *collect) lowerGroup(g *lists, c *Call, out *value.Column, row int) bool {
	size := 0
	for _, run := range g.runs {
		size += len(run)
	}
	if g.tooLarge > 0 || size > maxArrayBytes {
		return false
	}
	if out.Null[row] = size == 0; size == 0 {
		return true
	}
	items := f.items[:0]
	for _, run := range g.runs {
		for f.reader.rest = run; len(f.reader.rest) > 0; {
			items = append(items, item{f.reader.bytes(), f.reader.value(f.arg)})
		}
	}
	slices.SortFunc(items, func(a, b item) int {
		if order := bytes.Compare(a.place, b.place); order != 0 {
			return order
		}
		return bytes.Compare(a.value, b.value)
	})
	start := len(out.Bytes)
	out.Bytes = f.appendArray(out.Bytes, items, c.Func == ArrayAggDistinct)
	clear(items) // or they would keep panes alive
	f.items = items
	if uint64(len(out.Bytes)) > math.MaxUint32 { // a column holds no more
		out.Bytes = out.Bytes[:start]
		return false
	}
	out.SealText(row, start)
	return true
}

func (f *collect) appendArray(dst []byte, items []item, distinct bool) []byte {
	one, separator := &f.reader.scratch, byte('[')
	var seen map[string]bool
	if distinct {
		seen = map[string]bool{}
	}
	for _, it := range items {
		one.Reset(f.arg, 1)
		if one.ReadStored(it.value, 0); distinct {
			if f.key = value.AppendKey(f.key[:0], []*value.Column{one}, 0); seen[string(f.key)] {
				continue
			}
			seen[string(f.key)] = true
		}
		dst, separator = one.AppendJSON(append(dst, separator), 0), ','
	}
	return append(dst, ']')
}

// tooLargeMark takes the place of the items' length.
const tooLargeMark = -1

func (*collect) store(dst []byte, l *list) []byte {
	if l.tooLarge {
		return binary.AppendVarint(dst, tooLargeMark)
	}
	return appendText(dst, l.items)
}

func (f *collect) load(r *reader, l *list) {
	size := r.between(tooLargeMark, maxArrayBytes)
	if l.tooLarge = size == tooLargeMark; l.tooLarge {
		return
	}
	l.items = bytes.Clone(r.take(size))
	check := &f.reader
	for check.rest, check.bad = l.items, false; len(check.rest) > 0 && !check.bad; {
		check.bytes()
		check.value(f.arg)
	}
	r.bad = r.bad || check.bad
}
