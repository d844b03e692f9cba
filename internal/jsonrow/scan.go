package jsonrow

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxDepth limits how deeply a record's arrays and objects nest.
const MaxDepth = 1000

// The scanners take the position where a token starts and return the position after it.
// On a mistake they return the complement of its position, which is negative.

const (
	eachByte = 0x0101010101010101
	highBits = 0x8080808080808080
)

// plainRun skips the bytes of a string that are printable ASCII, other than quote and backslash.
func plainRun(b []byte, at int) int {
	for ; at+8 <= len(b); at = plainBlocks(b, at+8) { // a short string ends before the call
		w := binary.LittleEndian.Uint64(b[at:])
		// Each term sets a byte's high bit where it stops the run; a borrow only spoils later bytes.
		stop := (w | (w - eachByte*' ') | ((w ^ eachByte*'"') - eachByte) | ((w ^ eachByte*'\\') - eachByte)) & highBits
		if stop != 0 {
			return at + bits.TrailingZeros64(stop)/8
		}
	}
	for at < len(b) && b[at] >= ' ' && b[at] < utf8.RuneSelf && b[at] != '"' && b[at] != '\\' {
		at++
	}
	return at
}

func skipSpace(b []byte, at int) int {
	for at < len(b) && b[at] <= ' ' && (b[at] == ' ' || b[at] == '\n' || b[at] == '\r' || b[at] == '\t') {
		at++
	}
	return at
}

func isAt(b []byte, at int, c byte) bool { return uint(at) < uint(len(b)) && b[at] == c }

func skipString(b []byte, at int) int {
	if !isAt(b, at, '"') {
		return ^at
	}
	for at++; ; {
		at = plainRun(b, at)
		switch {
		case at == len(b) || b[at] < ' ':
			return ^at
		case b[at] == '"':
			return at + 1
		case b[at] != '\\':
			at++
		case isAt(b, at+1, 'u') && hex4(b[at+2:]) >= 0:
			at += 6
		case at+1 < len(b) && unescaped[b[at+1]] != 0:
			at += 2
		default:
			return ^at
		}
	}
}

func skipDigits(b []byte, at int) int {
	start := at
	for at < len(b) && b[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return ^at
	}
	return at
}

func skipNumber(b []byte, at int) int {
	if isAt(b, at, '-') {
		at++
	}
	if isAt(b, at, '0') {
		at++
	} else {
		at = skipDigits(b, at)
	}
	if isAt(b, at, '.') {
		at = skipDigits(b, at+1)
	}
	if isAt(b, at, 'e') || isAt(b, at, 'E') {
		if at++; isAt(b, at, '+') || isAt(b, at, '-') {
			at++
		}
		at = skipDigits(b, at)
	}
	return at
}

func skipWord(b []byte, at int, word string) int {
	if len(b)-at < len(word) || string(b[at:at+len(word)]) != word {
		return ^at
	}
	return at + len(word)
}

// skipKey skips a member's name, its colon and the space around it.
func skipKey(b []byte, at int) (nameEnd, valueStart int) {
	if nameEnd = skipString(b, at); nameEnd < 0 {
		return nameEnd, nameEnd
	}
	if at = skipSpace(b, nameEnd); !isAt(b, at, ':') {
		return nameEnd, ^at
	}
	return nameEnd, skipSpace(b, at+1)
}

func skipValue(b []byte, at, depth int) int {
	if at >= len(b) {
		return ^at
	}
	switch b[at] {
	case '"':
		return skipString(b, at)
	case '{', '[':
		return skipContainer(b, at, depth+1)
	case 't':
		return skipWord(b, at, "true")
	case 'f':
		return skipWord(b, at, "false")
	case 'n':
		return skipWord(b, at, "null")
	}
	return skipNumber(b, at)
}

func skipContainer(b []byte, at, depth int) int {
	if depth > MaxDepth {
		return ^at
	}
	closer := b[at] + 2 // } and ] are each two after their opener
	if at = skipSpace(b, at+1); isAt(b, at, closer) {
		return at + 1
	}
	for {
		if closer == '}' {
			if _, at = skipKey(b, at); at < 0 {
				return at
			}
		}
		if at = skipValue(b, at, depth); at < 0 {
			return at
		}
		if at = skipSpace(b, at); isAt(b, at, closer) {
			return at + 1
		}
		if !isAt(b, at, ',') {
			return ^at
		}
		at = skipSpace(b, at+1)
	}
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func hex4(b []byte) rune {
	if len(b) < 4 {
		return -1
	}
	var r rune
	for _, c := range b[:4] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case c|0x20-'a' <= 5:
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// appendUnquoted decodes a string that skipString accepted. Half a surrogate pair becomes U+FFFD.
func appendUnquoted(dst, quoted []byte) []byte {
	text := quoted[1 : len(quoted)-1]
	for at := 0; at < len(text); {
		switch {
		case text[at] != '\\':
			end := plainRun(text, at+1)
			dst = append(dst, text[at:end]...)
			at = end
		case text[at+1] != 'u':
			dst = append(dst, unescaped[text[at+1]])
			at += 2
		default:
			r := hex4(text[at+2:])
			if at += 6; utf16.IsSurrogate(r) && isAt(text, at, '\\') && isAt(text, at+1, 'u') {
				if pair := utf16.DecodeRune(r, hex4(text[at+2:])); pair != utf8.RuneError {
					r, at = pair, at+6
				}
			}
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}
