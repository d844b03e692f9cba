package record

import "encoding/binary"

// Partition is the one of n partitions that a Java producer chooses for a key: MurmurHash2
// with Kafka's seed, made positive.
func Partition(key []byte, n int) int {
	const seed, mix = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * mix
		h = h*mix ^ (k^k>>24)*mix
	}
	if len(key) > 0 {
		for i, c := range key {
			h ^= uint32(c) << (8 * i)
		}
		h *= mix
	}
	h = (h ^ h>>13) * mix
	return int((h ^ h>>15) & 0x7fffffff % uint32(n))
}
