package window

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/state"
)

// What a scrap holds. A group's scraps come in this order.
const (
	// reachScrap says that FILL owes the group rows up to a window. The greatest comes first.
	reachScrap = iota
	// partialScrap is partial results, less the values that can be taken out of them.
	partialScrap
	// emittedScrap says that the group's last rows in the scrap's windows went out.
	emittedScrap
	// valueScrap is one of the values that were taken out, and its count.
	valueScrap
)

// scrap is an entry in one of the spills of time windows: something that one group has in a range of them.
// A group can have any number of scraps of a kind, which combine.
type scrap struct {
	Range
	// name is the group (its hash, its key's length and its key), the kind, and detail.
	name, group, key []byte
	hash             uint32
	kind             byte
	detail, body     []byte
}

// scraps is a spill of them. If timed is set they are in order of their ranges, and otherwise of their groups.
type scraps struct {
	*state.Spill
	timed      bool
	key, value []byte
}

const rangeBytes = 16

func newScraps(cold *state.Cold, name byte, timed, fill bool) *scraps {
	s := &scraps{timed: timed}
	s.Spill = cold.Spill(name, state.SpillConfig{Until: func(key, value []byte) int64 {
		if timed && !fill {
			return readRange(key).Last
		}
		var c scrap
		s.read(&c, key, value)
		return c.until()
	}})
	return s
}

func appendRange(dst []byte, r Range) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(r.First)^1<<63), uint64(r.Last)^1<<63)
}

func readRange(key []byte) Range {
	return Range{int64(binary.BigEndian.Uint64(key) ^ 1<<63), int64(binary.BigEndian.Uint64(key[8:]) ^ 1<<63)}
}

func appendGroup(dst, key []byte, hash uint32) []byte {
	return append(binary.AppendUvarint(binary.BigEndian.AppendUint32(dst, hash), uint64(len(key))), key...)
}

func appendReach(group []byte, reach int64) []byte {
	return binary.BigEndian.AppendUint64(append(group, reachScrap), uint64(reach)^math.MaxInt64)
}

// until is the last window that has a use for it.
func (c *scrap) until() int64 {
	if c.kind == reachScrap {
		return int64(binary.BigEndian.Uint64(c.detail) ^ math.MaxInt64)
	}
	return c.Last
}

func (c *scrap) count() int64 {
	n, _ := binary.Varint(c.body)
	return n
}

// weight is about the memory that it takes once it is in a pane.
func (c *scrap) weight() int {
	if c.kind == valueScrap {
		return 32 + len(c.name)
	}
	return 96 + len(c.name) + 3*len(c.body)
}

func (s *scraps) add(r Range, name, body []byte) {
	if s.timed {
		s.key = append(appendRange(s.key[:0], r), name...)
		s.Add(s.key, body)
		return
	}
	s.value = append(binary.AppendVarint(binary.AppendVarint(s.value[:0], r.First), r.Last-r.First), body...)
	s.Add(name, s.value)
}

func (s *scraps) read(c *scrap, key, value []byte) {
	from := reader{rest: value}
	if !s.timed {
		c.First = from.int()
		c.Last = c.First + from.int()
	} else if from.bad = len(key) < rangeBytes; !from.bad {
		c.Range, key = readRange(key), key[rangeBytes:]
	}
	if c.body = from.rest; from.bad || !c.setName(key) {
		mustBeSound(fmt.Errorf("the key %x", key))
	}
}

func (c *scrap) setName(name []byte) (sound bool) {
	size, n := binary.Uvarint(name[min(4, len(name)):])
	if n <= 0 || size >= uint64(len(name)-4-n) {
		return false
	}
	end := 4 + n + int(size)
	c.name, c.group, c.key, c.hash = name, name[:end], name[4+n:end], binary.BigEndian.Uint32(name)
	c.kind, c.detail = name[end], name[end+1:]
	return c.kind <= valueScrap && (c.kind != reachScrap || len(c.detail) == 8)
}

// mustBeSound takes the outcome of reading something that was spilled.
func mustBeSound(err error) {
	if err != nil {
		panic(state.Fault{Err: fmt.Errorf("%w: a spilled group cannot be read: %w", state.ErrDamaged, err)})
	}
}

// scrapCursor goes through scraps in order. Each is valid until the next.
type scrapCursor struct {
	*state.Cursor
	scrap
	from *scraps
}

// seek starts at a name, which if the scraps are timed is within a range.
func (s *scraps) seek(r Range, name []byte) *scrapCursor {
	if s.timed {
		name = append(appendRange(nil, r), name...)
	}
	return &scrapCursor{Cursor: s.Seek(name, nil), from: s}
}

// next reports whether there is another scrap that starts by window through.
func (c *scrapCursor) next(through int64) bool {
	if !c.Next() {
		return false
	}
	c.from.read(&c.scrap, c.Key(), c.Value())
	return c.First <= through
}

// everyWindow is all there are.
var everyWindow = Range{math.MinInt64, Never}

// walk visits the scraps of some groups, which are in order, or if that is nil of all. If the scraps
// are timed, it visits only those that start within a range.
func (s *scraps) walk(groups [][]byte, starts Range, visit func(*scrapCursor) (more bool)) {
	// A seek reads a page of each run, which costs as much as passing over so many scraps.
	const maxPassed = 512
	if s.Len() == 0 || groups != nil && len(groups) == 0 {
		return
	}
	if !s.timed {
		starts = everyWindow
	}
	c := s.seek(Range{starts.First, math.MinInt64}, nil)
	defer func() { c.Close() }()
	at, left, passed := everyWindow, groups, 0
	for c.next(starts.Last) {
		if s.timed && c.Range != at {
			at, left = c.Range, groups
		}
		if len(left) > 0 && bytes.Compare(left[0], c.group) < 0 {
			i, _ := slices.BinarySearchFunc(left, c.group, bytes.Compare)
			left = left[i:]
		}
		switch passed++; {
		case groups == nil || len(left) > 0 && bytes.Equal(left[0], c.group):
			if passed = 0; !visit(c) {
				return
			}
		case len(left) == 0 && !s.timed:
			return
		case passed < maxPassed:
		case len(left) == 0:
			c.Close()
			c, passed = s.seek(Range{at.First, at.Last + 1}, nil), 0
		default:
			c.Close()
			c, passed = s.seek(at, left[0]), 0
		}
	}
}

// scrapPile is copies of scraps.
type scrapPile struct {
	bytes []byte
	items []piledScrap
}

type piledScrap struct {
	Range
	start, body, end int
}

func (p *scrapPile) add(c *scrap) {
	start := len(p.bytes)
	p.bytes = append(append(p.bytes, c.name...), c.body...)
	p.items = append(p.items, piledScrap{c.Range, start, start + len(c.name), len(p.bytes)})
}

func (p *scrapPile) read(c *scrap, i int) {
	it := &p.items[i]
	c.Range, c.body = it.Range, p.bytes[it.body:it.end]
	c.setName(p.bytes[it.start:it.body])
}
