package infer

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"unicode/utf8"
)

// A record is first only checked, and loosely: if it shows nothing new, it does not matter whether
// it is well formed. The few that do show something are validated, and walked again to learn it.
// The walkers return the position after what they read, or surprise.
const surprise = -1

// Add takes one record, and passes over it unless it is a JSON object.
func (in *Inferrer) Add(record []byte, offset int64) {
	in.oneLine = false
	if end := in.object(&in.root, record, in.space(record, 0), 1); end > 0 && in.Records > 0 {
		in.Records++
	} else {
		in.learn(record, offset)
	}
}

// AddLines takes whole lines, each a record with the offset after the last one's.
func (in *Inferrer) AddLines(text []byte, offset int64) {
	in.oneLine = true
	for at := 0; at < len(text); offset++ {
		end := in.object(&in.root, text, at, 1)
		if end > 0 && end < len(text) && text[end] == '\r' {
			end++
		}
		if end > 0 && end < len(text) && text[end] == '\n' && in.Records > 0 {
			at = end + 1
			in.Records++
			continue
		}
		line, _, _ := bytes.Cut(text[at:], []byte("\n"))
		in.Add(line, offset)
		at, in.oneLine = at+len(line)+1, true
	}
}

func (in *Inferrer) learn(record []byte, offset int64) {
	record = bytes.TrimSpace(bytes.TrimPrefix(record, []byte("\ufeff")))
	if in.full() || len(record) == 0 || record[0] != '{' || !json.Valid(record) {
		return
	}
	in.learning, in.now.offset = true, offset
	in.object(&in.root, record, 0, 1)
	in.object(&in.root, record, 0, 1) // a name's spellings are watched only once it has two
	in.learning = false
	in.Records++
}

// lead is the text from the end of one value, or from an opening brace, to the start of the next.
type lead struct {
	words, masks [2]uint64 // its first 16 bytes
	text         []byte
}

func (l *lead) set(text []byte) {
	var padded [16]byte
	n := copy(padded[:], text)
	l.words = [2]uint64{binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])}
	l.masks = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	l.text = append(l.text[:0], text...)
}

func (l *lead) starts(b []byte) bool {
	if len(l.text) > 16 || len(b) < 16 {
		return bytes.HasPrefix(b, l.text)
	}
	return (binary.LittleEndian.Uint64(b)^l.words[0])&l.masks[0]|(binary.LittleEndian.Uint64(b[8:])^l.words[1])&l.masks[1] == 0
}

func (in *Inferrer) space(b []byte, at int) int {
	for at < len(b) && b[at] <= ' ' && (b[at] != '\n' || !in.oneLine) {
		at++
	}
	return at
}

func isAt(b []byte, at int, c byte) bool { return uint(at) < uint(len(b)) && b[at] == c }

// object expects each field where the last object had it, and then compares text instead of reading a name.
func (in *Inferrer) object(s *shape, b []byte, at, depth int) int {
	if !isAt(b, at, '{') {
		return surprise
	}
	in.objects++
	this, expected, opening := in.objects, &s.first, at
	for {
		f, inner := *expected, s.values
		if f != nil && inner == nil && f.lead.starts(b[at:]) {
			at += len(f.lead.text)
		} else {
			from := at
			if at == opening {
				at++
			}
			if at = in.space(b, at); isAt(b, at, '}') {
				return at + 1
			}
			if from != opening {
				if !isAt(b, at, ',') {
					return surprise
				}
				at = in.space(b, at+1)
			}
			if f, at = in.name(s, b, at); at < 0 {
				return surprise
			}
			if inner = s.values; inner == nil {
				*expected = f
				f.lead.set(b[from:at])
			}
		}
		if inner == nil {
			if f.spellings.count > 1 && !in.spelled(f, this) {
				return surprise
			}
			inner, expected = &f.shape, &f.next
		}
		if at = in.value(inner, b, at, depth); at < 0 {
			return surprise
		}
		if isAt(b, at, '}') {
			return at + 1
		}
	}
}

// name reads a name and its colon. The field is nil in a map.
func (in *Inferrer) name(s *shape, b []byte, at int) (*field, int) {
	end := stringEnd(b, at)
	if end < 0 {
		return nil, surprise
	}
	colon := in.space(b, end)
	if !isAt(b, colon, ':') {
		return nil, surprise
	}
	next, name := in.space(b, colon+1), b[at+1:end-1]
	if s.values != nil {
		return nil, next
	}
	if bytes.IndexByte(name, '\\') >= 0 || !utf8.Valid(name) {
		var unquoted string
		if json.Unmarshal(b[at:end], &unquoted) != nil {
			return nil, surprise
		}
		name = []byte(unquoted)
	}
	f := s.fields[string(name)]
	switch {
	case f != nil:
	case !in.learning || in.full():
		return nil, surprise
	case s != &in.root && len(s.fields) == MaxStructFields:
		in.makeMap(s)
	default:
		in.now.step++
		f = in.addField(s, string(name), in.now)
	}
	return f, next
}

// spelled notes which spelling of a name an object has. It reports false for something new that cannot be learnt now.
func (in *Inferrer) spelled(f *field, object int64) bool {
	s := f.spellings
	if s.object == object && s.last != f && !s.together {
		if !in.learning {
			return false
		}
		s.together = true
	}
	s.object, s.last = object, f
	return true
}

func (in *Inferrer) value(s *shape, b []byte, at, depth int) int {
	if at >= len(b) {
		return surprise
	}
	var k kinds
	var end int
	switch c := b[at]; {
	case c == '"':
		if end = stringEnd(b, at); end < 0 || s.kinds&text != 0 || s.opaque {
			return end
		}
		k = in.kindOfString(b[at+1 : end-1])
	case c-'0' <= 9 || c == '-':
		if k, end = number, digitsEnd(b, at+1); end < len(b) && (b[end] == '.' || b[end]|0x20 == 'e') {
			k, end = number|fraction, numberEnd(b, end)
		} else if end-at > safeDigits {
			k = kindOfWhole(b[at:end])
		}
	case c == '{' || c == '[':
		return in.nested(s, b, at, depth+1)
	case c == 'n' && at+4 <= len(b):
		return at + 4
	case c == 't' && at+4 <= len(b):
		k, end = boolean, at+4
	case c == 'f' && at+5 <= len(b):
		k, end = boolean, at+5
	case c <= ' ' && in.space(b, at) > at: // more of it than the last record had
		return in.value(s, b, in.space(b, at), depth)
	default:
		return surprise
	}
	if s.kinds&k != k && !s.opaque {
		if !in.learning {
			return surprise
		}
		in.note(s, k, b[at:end])
	}
	return end
}

func (in *Inferrer) note(s *shape, k kinds, written []byte) {
	const shown = 60
	before := s.oddness()
	if s.add(k); s.oddness() > before {
		s.odd, s.oddOffset = string(bytes.ToValidUTF8(written[:min(len(written), shown)], nil)), in.now.offset
	}
}

func (in *Inferrer) nested(s *shape, b []byte, at, depth int) int {
	k := object
	if b[at] == '[' {
		k = array
	}
	if s.kinds&k == 0 && !s.opaque {
		if !in.learning {
			return surprise
		}
		s.add(k)
		s.opaque = s.opaque || depth > MaxDepth
	}
	switch {
	case s.opaque:
		return in.skip(b, at)
	case k == object:
		return in.object(s, b, at, depth)
	case s.element == nil:
		s.element = new(shape)
	}
	if at = in.space(b, at+1); isAt(b, at, ']') {
		return at + 1
	}
	for {
		if at = in.value(s.element, b, at, depth); at < 0 {
			return surprise
		}
		if at = in.space(b, at); isAt(b, at, ']') {
			return at + 1
		} else if !isAt(b, at, ',') {
			return surprise
		}
		at = in.space(b, at+1)
	}
}

// skip passes an object or array by counting brackets.
func (in *Inferrer) skip(b []byte, at int) int {
	for depth := 0; at >= 0 && at < len(b); {
		switch c := b[at]; {
		case c == '"':
			at = stringEnd(b, at)
			continue
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth == 0 {
				return at + 1
			}
		case c == '\n' && in.oneLine:
			return surprise
		}
		at++
	}
	return surprise
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x8080808080808080
)

func stringEnd(b []byte, at int) int {
	if !isAt(b, at, '"') {
		return surprise
	}
	for at++; at < len(b); at++ {
		for ; at+8 < len(b); at += 8 {
			w := binary.LittleEndian.Uint64(b[at:])
			// Each term sets the high bit of the first control byte, quote or backslash.
			if stop := ((w - eachByte*' ') | ((w ^ eachByte*'"') - eachByte) | ((w ^ eachByte*'\\') - eachByte)) &^ w & highBits; stop != 0 {
				at += bits.TrailingZeros64(stop) / 8
				break
			}
		}
		switch c := b[at]; {
		case c == '"':
			return at + 1
		case c < ' ', c == '\\' && isAt(b, at+1, '\n'):
			return surprise
		case c == '\\':
			at++
		}
	}
	return surprise
}

func digitsEnd(b []byte, at int) int {
	for ; at+8 <= len(b); at += 8 {
		w := binary.LittleEndian.Uint64(b[at:]) ^ eachByte*'0'
		if stop := (w + eachByte*(0x80-10) | w) & highBits; stop != 0 {
			return at + bits.TrailingZeros64(stop)/8
		}
	}
	for at < len(b) && b[at]-'0' <= 9 {
		at++
	}
	return at
}

func numberEnd(b []byte, at int) int {
	for at < len(b) && (b[at]-'-' <= '9'-'-' || b[at]|0x20 == 'e' || b[at] == '+') {
		at++
	}
	return at
}
