package schemarow

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/value"
)

func TestWidenKeepsTheShortestDigits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		for _, f := range []float32{math.Float32frombits(r.Uint32()), float32(float64(r.IntN(2e7)-1e7) / math.Pow10(r.IntN(10)))} {
			if want, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64); widen(f) != want && !math.IsNaN(want) {
				t.Fatalf("%v became %v", f, widen(f))
			}
		}
	}
}

func TestUvarintIgnoresSpareCapacity(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	for range 100_000 {
		b := make([]byte, r.IntN(16))
		for i := range b {
			b[i] = byte(r.Uint32() | r.Uint32()&0x80 | r.Uint32()&0x80)
		}
		b = b[:r.IntN(len(b)+1)]
		at := r.IntN(len(b) + 1)
		got, size := Uvarint(b, at)
		if want, wantSize := binary.Uvarint(b[at:]); got != want || size != wantSize {
			t.Fatalf("%x at %d: got %d in %d bytes, want %d in %d", b, at, got, size, want, wantSize)
		}
	}
}

func TestDigitsRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 1))
	for range 10_000 {
		z := value.Int128{Hi: int64(r.Uint64()) >> 2, Lo: r.Uint64()}.Big(new(big.Int))
		x, _ := value.Int128OfBig(z.Rsh(z, r.UintN(128)))
		b := appendDigits(nil, x)
		if text, err := appendDecimal(nil, b, -1); err != nil || string(text) != z.String()+"e1" {
			t.Fatalf("%v as %x is %s, %v", z, b, text, err)
		}
		if back, ok := digitsOf(b); !ok || back != x {
			t.Fatalf("%v as %x came back as %v", x, b, back)
		}
	}
}
