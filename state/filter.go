package state

// filterBits for each hash lets about one absent hash in a hundred through.
const filterBits = 12

// filter is a Bloom filter in which all of a hash's bits are in one word, so that a test costs one cache miss.
type filter []uint64

func newFilter(hashes []uint32) filter {
	f := make(filter, (len(hashes)*filterBits+63)/64)
	for _, hash := range hashes {
		word, mask := f.place(hash)
		f[word] |= mask
	}
	return f
}

func (f filter) place(hash uint32) (word, mask uint64) {
	x := uint64(hash) * 0x9E3779B97F4A7C15
	x = (x ^ x>>32) * 0xD6E8FEB86659FD93
	x ^= x >> 32
	return x >> 32 * uint64(len(f)) >> 32, 1<<(x&63) | 1<<(x>>6&63) | 1<<(x>>12&63) | 1<<(x>>18&63) | 1<<(x>>24&63)
}

func (f filter) passes(hash uint32) bool {
	word, mask := f.place(hash)
	return len(f) > 0 && f[word]&mask == mask
}
