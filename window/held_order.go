package window

import (
	"encoding/binary"
	"math/bits"
)

// A sortable number's first byte is heldZero plus the number, if that is below heldLong. Otherwise it
// says how many bytes follow: up from heldLong for a positive number, and down from heldZero for a negative one.
const (
	heldZero = 9
	heldLong = 248
)

// appendSortable writes a number in few bytes, which sort as the numbers do.
func appendSortable(dst []byte, n int64) []byte {
	if n >= 0 && n < heldLong-heldZero {
		return append(dst, byte(heldZero+n))
	}
	size := max((bits.Len64(uint64(n^n>>63))+7)/8, 1)
	first := heldLong - 1 + size
	if n < 0 {
		first = heldZero - size
	}
	dst = binary.BigEndian.AppendUint64(append(dst, byte(first)), uint64(n)<<(64-8*size))
	return dst[:len(dst)-8+size]
}

// takeSortable undoes appendSortable. Like the two below, it is for bytes that are trusted.
func takeSortable(from []byte) (n int64, rest []byte) {
	size := int(from[0]) - heldLong + 1
	if from[0] < heldZero {
		n, size = -1, heldZero-int(from[0])
	} else if size <= 0 {
		return int64(from[0]) - heldZero, from[1:]
	}
	for _, b := range from[1 : 1+size] {
		n = n<<8 | int64(b)
	}
	return n, from[1+size:]
}

func takeHeldInt(from []byte) (n int64, rest []byte) {
	n, size := binary.Varint(from)
	return n, from[size:]
}

func takeHeldText(from []byte) (text, rest []byte) {
	n, size := binary.Uvarint(from)
	return from[size : size+int(n)], from[size+int(n):]
}

func heldVarintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

// heldHashes turns a sorted list of hash<<32 | number into what Find takes, and where each hash starts in the list.
func heldHashes(sorted []uint64, hashes []uint32, starts []int32) ([]uint32, []int32) {
	hashes, starts = hashes[:0], starts[:0]
	for i, both := range sorted {
		if i == 0 || both>>32 != sorted[i-1]>>32 {
			hashes, starts = append(hashes, uint32(both>>32)), append(starts, int32(i))
		}
	}
	return hashes, append(starts, int32(len(sorted)))
}

// heldHashRange bounds the keys that start with a hash, and then end or have a sortable number.
func heldHashRange(hash uint32) (from, to []byte) {
	from = binary.BigEndian.AppendUint32(nil, hash)
	return from, append(from[:len(from):len(from)], 255, 255)
}
