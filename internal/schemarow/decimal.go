package schemarow

import (
	"encoding/binary"
	"fmt"
	"math/big"

	"github.com/weir/weir/internal/value"
)

// maxDecimalBytes is about 1,200 digits. Printing takes longer than in proportion.
const maxDecimalBytes = 512

var errLongDecimal = fmt.Errorf("the decimal is longer than the limit of %d bytes", maxDecimalBytes)

// trimSign drops the bytes at the start of a two's complement number that only repeat its sign.
func trimSign(b []byte) []byte {
	for len(b) > 1 && b[0] == byte(int8(b[1])>>7) {
		b = b[1:]
	}
	return b
}

// digitsOf reads a big-endian two's complement number, if a DECIMAL can hold it.
func digitsOf(b []byte) (x value.Int128, ok bool) {
	if b = trimSign(b); len(b) == 0 || len(b) > 16 {
		return x, len(b) == 0
	}
	x = value.Int128Of(int64(int8(b[0])))
	for _, c := range b[1:] {
		x = value.Int128{Hi: x.Hi<<8 | int64(x.Lo>>56), Lo: x.Lo<<8 | uint64(c)}
	}
	return x, x.Fits(value.MaxDigits)
}

// appendDigits is the reverse, in as few bytes as can be.
func appendDigits(dst []byte, x value.Int128) []byte {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], uint64(x.Hi))
	binary.BigEndian.PutUint64(b[8:], x.Lo)
	return append(dst, trimSign(b[:])...)
}

func appendDecimal(dst, b []byte, scale int64) ([]byte, error) {
	if x, ok := digitsOf(b); ok && scale >= 0 && scale <= value.MaxDigits {
		return x.Append(dst, int(scale)), nil
	}
	if b = trimSign(b); len(b) > maxDecimalBytes {
		return dst, errLongDecimal
	}
	z := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		z.Sub(z, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	if scale < 0 || scale > 4*maxDecimalBytes {
		return value.AppendInt(append(z.Append(dst, 10), 'e'), -scale), nil
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(scale), nil)
	return append(dst, new(big.Rat).SetFrac(z, divisor).FloatString(int(scale))...), nil
}
