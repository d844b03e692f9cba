package aggregator

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"
)

// fixed is an exact sum in fixed point, as wide as its terms need: a two's complement integer,
// least word first, times 2^(64*low). Each term brings a spare top word, so it cannot overflow.
type fixed struct {
	words []uint64
	low   int
}

// maxFixedWords bounds the place of a word, either side of the point. The squares of doubles
// run from 2^-2148 to 2^2048.
const maxFixedWords = 40

func signWord(words []uint64) uint64 { return uint64(int64(words[len(words)-1]) >> 63) }

// add adds or subtracts a term that is laid out as f is.
func (f *fixed) add(term []uint64, low int, subtract bool) {
	if len(term) == 0 {
		return
	}
	if low < f.low || low+len(term) > f.low+len(f.words) {
		f.cover(low, low+len(term))
	}
	var flip, carry uint64
	if subtract {
		flip, carry = ^flip, 1
	}
	words := f.words[low-f.low:]
	for i, w := range term {
		words[i], carry = bits.Add64(words[i], w^flip, carry)
	}
	for i, fill := len(term), signWord(term)^flip; i < len(words); i++ {
		words[i], carry = bits.Add64(words[i], fill, carry)
	}
}

func (f *fixed) cover(low, high int) {
	if len(f.words) == 0 {
		f.words, f.low = make([]uint64, high-low, high-low+2), low
		return
	}
	for fill := signWord(f.words); f.low+len(f.words) < high; {
		f.words = append(f.words, fill)
	}
	if added := f.low - low; added > 0 {
		had := len(f.words)
		f.words = slices.Grow(f.words, added)[:had+added]
		copy(f.words[added:], f.words[:had])
		clear(f.words[:added])
		f.low = low
	}
}

// magnitude sets z to the absolute value of the words.
func (f *fixed) magnitude(z *big.Int) *big.Int {
	if len(f.words) == 0 {
		return z.SetInt64(0)
	}
	digits, flip := z.Bits()[:0], signWord(f.words)
	carry := flip & 1
	for _, w := range f.words {
		w, carry = bits.Add64(w^flip, 0, carry)
		for shift := 0; shift < 64; shift += bits.UintSize {
			digits = append(digits, big.Word(w>>shift))
		}
	}
	return z.SetBits(digits)
}

func (f *fixed) store(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(dst, int64(f.low)), int64(len(f.words)))
	for _, w := range f.words {
		dst = binary.AppendVarint(dst, int64(w))
	}
	return dst
}

func (f *fixed) load(r *reader) {
	f.low = int(r.between(-maxFixedWords, maxFixedWords))
	f.words = make([]uint64, r.between(0, 2*maxFixedWords))
	for i := range f.words {
		f.words[i] = uint64(r.int())
	}
}
