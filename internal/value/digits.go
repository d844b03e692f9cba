package value

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// AppendInt is strconv.AppendInt in base 10, but makes eight digits at a time and copies none.
// It may write in the spare capacity after them.
func AppendInt(dst []byte, n int64) []byte {
	if uint64(n) >= 1e16 || cap(dst)-len(dst) < 16 {
		return strconv.AppendInt(dst, n, 10)
	}
	const zeros = 0x3030303030303030
	u, room := uint64(n), dst[len(dst):len(dst)+16]
	first := u
	if u >= 1e8 {
		first = u / 1e8
	}
	digits := eightDigits(first)
	size := 8 - bits.TrailingZeros64(digits|1<<56)/8
	binary.LittleEndian.PutUint64(room, (digits|zeros)>>(64-8*size))
	if u >= 1e8 {
		binary.LittleEndian.PutUint64(room[size:], eightDigits(u-first*1e8)|zeros)
		size += 8
	}
	return dst[:len(dst)+size]
}

// eightDigits spreads a number below 1e8 over a word's bytes, with its first digit in the lowest.
// It halves every lane at once, three times, dividing by multiplying.
func eightDigits(n uint64) uint64 {
	n = n/1e4 | n%1e4<<32
	high := n * 10486 >> 20 & 0x0000007f0000007f
	n = high | (n-high*100)<<16
	high = n * 103 >> 10 & 0x000f000f000f000f
	return high | (n-high*10)<<8
}
