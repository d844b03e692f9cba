package schemarow

import (
	"encoding/binary"
	"math/bits"
)

// Uvarint is binary.Uvarint at a position, with no loop for up to eight bytes. It may read the spare capacity of b.
func Uvarint(b []byte, at int) (u uint64, size int) {
	if at+8 > cap(b) {
		return binary.Uvarint(b[at:])
	}
	u = binary.LittleEndian.Uint64(b[at : at+8])
	last := bits.TrailingZeros64(^u & 0x8080808080808080)
	if size = last/8 + 1; last == 64 || at+size > len(b) {
		return binary.Uvarint(b[at:])
	}
	u &= 0x7f7f7f7f7f7f7f7f & (1<<last - 1)
	u = u&0x007f007f007f007f | u&0x7f007f007f007f00>>1
	u = u&0x00003fff00003fff | u&0x3fff00003fff0000>>2
	return u&0x0fffffff | u>>32<<28, size
}

// ASCII reports whether text is all ASCII. For short text it is quicker than checking UTF-8.
func ASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}
