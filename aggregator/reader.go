package aggregator

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/weir/weir/internal/value"
)

// reader reads stored partial results. After damage it returns zeros, and bad is checked once.
type reader struct {
	rest    []byte
	bad     bool
	scratch value.Column
}

func (r *reader) int() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.bad = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// between reads an integer that must be from least to most.
func (r *reader) between(least, most int64) int64 {
	if n := r.int(); least <= n && n <= most {
		return n
	}
	r.bad = true
	return 0
}

// count reads the length of a list, each of whose items takes at least a byte.
func (r *reader) count() int { return int(r.between(0, int64(len(r.rest)))) }

func (r *reader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.rest)) {
		r.bad = true
		return nil
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

// bytes reads a text without copying it.
func (r *reader) bytes() []byte { return r.take(r.int()) }

func (r *reader) text() string { return string(r.bytes()) }

// value checks what Column.AppendStored wrote, and returns it without copying.
func (r *reader) value(t value.Type) []byte {
	r.scratch.Reset(t, 1)
	rest, ok := r.scratch.ReadStored(r.rest, 0)
	if !ok || r.scratch.Null[0] {
		r.bad = true
		return nil
	}
	return r.take(int64(len(r.rest) - len(rest)))
}

func (r *reader) wide() value.Int128 {
	low := r.int()
	return value.Int128{Lo: uint64(low), Hi: r.int() + low>>63}
}

// appendWide spends one byte on the high word of an integer that does not need it.
func appendWide(dst []byte, x value.Int128) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, int64(x.Lo)), x.Hi-int64(x.Lo)>>63)
}

func (r *reader) float() float64 {
	if b := r.take(8); b != nil {
		return math.Float64frombits(binary.BigEndian.Uint64(b))
	}
	return 0
}

func appendText[T string | []byte](dst []byte, s T) []byte {
	return append(binary.AppendVarint(dst, int64(len(s))), s...)
}

func appendFloat(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(f))
}

// appendShortFloat reverses a double's bytes, so that a round number, which ends in zeros, takes few.
func appendShortFloat(dst []byte, f float64) []byte {
	return binary.AppendVarint(dst, int64(bits.ReverseBytes64(math.Float64bits(f))))
}

func (r *reader) shortFloat() float64 {
	return math.Float64frombits(bits.ReverseBytes64(uint64(r.int())))
}
