package jsonrow

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/weir/weir/internal/value"
)

// layout is an object with its values cut out. A producer writes every record the same
// way, so comparing the text between values replaces parsing and looking up the names.
// Each nested object that is read into has layouts of its own.
type layout struct {
	steps   []step // one for each value, and one for the closing brace
	text    []byte
	missing []int
}

// layouts are the last few, since one topic often carries several kinds of record.
type layouts struct {
	all          [4]layout
	current, old int
}

// fresh returns the layout to overwrite, which becomes the current one.
func (ls *layouts) fresh() *layout {
	ls.current, ls.old = ls.old, (ls.old+1)%len(ls.all)
	return &ls.all[ls.current]
}

// branch changes to a layout that has the current one's first n steps, and whose next step rest starts with.
// So no value is read twice. It returns nil if there is none.
func (ls *layouts) branch(n int, rest []byte) *layout {
	from := &ls.all[ls.current]
	same := func(a, b step) bool { return a.size == b.size && a.field == b.field && a.target == b.target }
	for i := range ls.all {
		l := &ls.all[i]
		if i == ls.current || len(l.steps) <= n {
			continue
		}
		s := &l.steps[n]
		if bytes.HasPrefix(rest, l.text[s.start:s.start+s.size]) && bytes.HasPrefix(from.text, l.text[:s.start]) && slices.EqualFunc(from.steps[:n], l.steps[:n], same) {
			ls.current = i
			return l
		}
	}
	return nil
}

// step is the text before a value, and the column that the value belongs to.
type step struct {
	words, masks [2]uint64 // the first 16 bytes
	start, size  int
	field        int
	target       *target
}

// What a step has in place of a column.
const (
	unwanted    = -1
	endOfObject = -2
	inParts     = -3 // the value goes to several columns, or only parts of it do
)

func (l *layout) learn(o *object, b []byte, at, end int) {
	l.steps, l.text, l.missing = l.steps[:0], l.text[:0], l.missing[:0]
	for _, m := range o.members {
		field := inParts
		if t := m.target; t == nil {
			field = unwanted
		} else if len(t.within) == 1 && len(t.whole) == 1 {
			field = t.whole[0]
		}
		l.add(b[at:m.start], field, m.target)
		at = m.end
	}
	l.add(b[at:end], endOfObject, nil)
	for _, t := range o.wanted {
		if t.member < 0 {
			l.missing = append(l.missing, t.within...)
		}
	}
}

func (l *layout) add(text []byte, field int, t *target) {
	var padded [16]byte
	n := copy(padded[:], text)
	l.steps = append(l.steps, step{
		words: [2]uint64{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])},
		masks: [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1},
		start: len(l.text), size: len(text), field: field, target: t,
	})
	l.text = append(l.text, text...)
}

// followLayout returns where the object ends, or -1 for any surprise, leaving the verdict to the general path.
func (d *Decoder) followLayout(o *object, b []byte, at, row int) int {
	l := &o.layouts.all[o.layouts.current]
	padded := b[:cap(b)] // whole words are read past the end; positions are checked against b
	for i := 0; i < len(l.steps); i++ {
		s := &l.steps[i]
		fits := s.size <= len(b)-at
		if s.size <= 16 && at+16 <= len(padded) {
			next := padded[at : at+16]
			fits = fits && (binary.LittleEndian.Uint64(next)^s.words[0])&s.masks[0]|(binary.LittleEndian.Uint64(next[8:])^s.words[1])&s.masks[1] == 0
		} else {
			fits = fits && string(b[at:at+s.size]) == string(l.text[s.start:s.start+s.size])
		}
		if !fits {
			if l = o.layouts.branch(i, b[min(at, len(b)):]); l == nil {
				return -1
			}
			s = &l.steps[i]
		}
		at += s.size
		switch {
		case s.field >= 0:
			at = d.decodeValue(b, at, o.depth, s.field, row)
		case s.field == endOfObject:
			d.setNull(l.missing, row)
			return at
		case s.field == unwanted:
			at = skipLikelyPlain(b, at, o.depth)
		default:
			at = d.decodeParts(s.target, b, at, row)
		}
		if at < 0 {
			return -1
		}
	}
	return -1
}

// skipLikelyPlain is skipValue with a short cut for a string that has no escapes.
func skipLikelyPlain(b []byte, at, depth int) int {
	if isAt(b, at, '"') {
		if end := plainBlocks(b[:cap(b)], at+1); isAt(b, end, '"') {
			return end + 1
		}
	}
	return skipValue(b, at, depth)
}

func (d *Decoder) decodeParts(t *target, b []byte, at, row int) int {
	if len(t.objects) == 1 && len(t.whole)+len(t.elements) == 0 {
		if end := d.followLayout(t.objects[0], b, at, row); end >= 0 {
			return end
		}
	}
	end := skipValue(b, at, t.depth)
	if end < 0 || d.take(t, b[at:end], row) != nil {
		return -1
	}
	return end
}

// decodeValue converts plain integers and strings as it scans them, and the rest afterwards.
func (d *Decoder) decodeValue(b []byte, at, depth, field, row int) int {
	c, padded := &d.Columns[field], b[:cap(b)]
	if isAt(b, at, '"') {
		if end := plainRun(padded, at+1); c.Type == value.String && isAt(b, end, '"') {
			c.SetText(row, b[at+1:end])
			return end + 1
		}
	} else if n, end := shortInteger(padded, at); end < len(b) && end > at {
		switch c.Type.Kind() {
		case value.NumberKind:
			c.SetNumberInt(row, n)
			return end
		case value.BigintKind:
			c.SetInt(row, n)
			return end
		case value.DoubleKind:
			c.SetFloat(row, float64(n))
			return end
		case value.TimestampKind:
			if millis, ok := d.converters[field].times.FromInt(n); ok {
				c.SetInt(row, millis)
				return end
			}
		}
	}
	if c.Type == value.Number || c.Type == value.Double {
		if f, end := shortFraction(b, at); end > at {
			if c.SetFloat(row, f); c.Type == value.Number {
				c.IsFloat[row] = true
			}
			return end
		}
	}
	end := skipValue(b, at, depth)
	if end < 0 || d.converters[field].Convert(b[at:end], c, row) != nil {
		return -1
	}
	return end
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// shortInteger reads an unsigned JSON integer of up to 15 digits, eight at a time.
// For anything else it returns at as the end.
func shortInteger(b []byte, at int) (n int64, end int) {
	if at+16 > len(b) {
		return 0, at
	}
	next := b[at : at+16]
	u, count := leadingDigits(binary.LittleEndian.Uint64(next))
	if count == 8 {
		low, more := leadingDigits(binary.LittleEndian.Uint64(next[8:]))
		u, count = u*powersOfTen[more]+low, 8+more
	}
	if count == 16 || count > 1 && next[0] == '0' || next[count] == '.' || next[count]|0x20 == 'e' {
		return 0, at
	}
	return int64(u), at + count
}

// shortFraction reads a JSON number that has a point, no exponent and up to 15 digits. Those and
// their divisor are exact as floats, so the quotient is rounded once. Otherwise it returns at as the end.
func shortFraction(b []byte, at int) (f float64, end int) {
	first, point, n := at, -1, int64(0)
	if isAt(b, at, '-') {
		first++
	}
	for end = first; end < len(b); end++ {
		if c := b[end]; c-'0' <= 9 {
			n = n*10 + int64(c-'0')
		} else if c == '.' && point < 0 {
			point = end
		} else {
			break
		}
	}
	if point <= first || point == end-1 || end-first > 16 || b[first] == '0' && point > first+1 || end == len(b) || b[end]|0x20 == 'e' {
		return 0, at
	}
	if f = float64(n) / math.Pow10(end-point-1); first > at {
		f = -f
	}
	return f, end
}

func leadingDigits(w uint64) (n uint64, count int) {
	w ^= eachByte * '0'
	count = bits.TrailingZeros64((w+eachByte*(0x80-10)|w)&highBits) / 8
	w <<= 64 - 8*count
	w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
	w = (w*100 + w>>16) & 0x0000ffff0000ffff
	return (w*10000 + w>>32) & 0xffffffff, count
}
