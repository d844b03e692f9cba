package value

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// MaxDigits is the greatest precision of a DECIMAL.
const MaxDigits = 38

// ErrScale means that a number has more digits after the point than its DECIMAL keeps.
var ErrScale = errors.New("it has too many digits after the point")

// Int128 is a signed integer in two's complement: the digits of a DECIMAL, without the point.
type Int128 struct {
	Hi int64
	Lo uint64
}

// Int128Of widens n.
func Int128Of(n int64) Int128 { return Int128{n >> 63, uint64(n)} }

var powersOfTen = func() (powers [MaxDigits + 1]Int128) {
	powers[0] = Int128Of(1)
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].Mul(Int128Of(10))
	}
	return powers
}()

// Int64 narrows x, if it fits.
func (x Int128) Int64() (n int64, ok bool) { return int64(x.Lo), x.Hi == int64(x.Lo)>>63 }

// Sign is -1, 0 or 1.
func (x Int128) Sign() int { return x.Compare(Int128{}) }

// Compare is -1, 0 or 1.
func (x Int128) Compare(y Int128) int {
	if x.Hi != y.Hi {
		return cmp.Compare(x.Hi, y.Hi)
	}
	return cmp.Compare(x.Lo, y.Lo)
}

// Neg returns -x.
func (x Int128) Neg() Int128 {
	lo, borrow := bits.Sub64(0, x.Lo, 0)
	return Int128{-x.Hi - int64(borrow), lo}
}

// Abs returns x without its sign.
func (x Int128) Abs() Int128 {
	if x.Hi < 0 {
		return x.Neg()
	}
	return x
}

// Add returns x + y, wrapped if ok is false.
func (x Int128) Add(y Int128) (sum Int128, ok bool) {
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	sum = Int128{x.Hi + y.Hi + int64(carry), lo}
	return sum, (x.Hi^sum.Hi)&(y.Hi^sum.Hi) >= 0
}

// Mul returns x * y, if it fits.
func (x Int128) Mul(y Int128) (product Int128, ok bool) {
	a, b := x.Abs(), y.Abs()
	if b.Hi != 0 {
		a, b = b, a
	}
	hi, lo := bits.Mul64(a.Lo, b.Lo)
	over, cross := bits.Mul64(uint64(a.Hi), b.Lo)
	hi, carry := bits.Add64(hi, cross, 0)
	product = Int128{int64(hi), lo}
	ok = b.Hi == 0 && over|carry == 0 && product.Hi >= 0
	if x.Hi^y.Hi < 0 {
		product = product.Neg()
	}
	return product, ok
}

// Div returns x / y, rounded half away from zero, if y has no more than 64 bits. It must not be zero.
func (x Int128) Div(y Int128) (quotient Int128, ok bool) {
	size, by := x.Abs(), y.Abs()
	if by.Hi != 0 || size.Hi < 0 {
		return quotient, false
	}
	quotient, remainder := size.divide(by.Lo)
	if remainder >= by.Lo-remainder {
		quotient, _ = quotient.Add(Int128Of(1))
	}
	if x.Hi^y.Hi < 0 {
		quotient = quotient.Neg()
	}
	return quotient, true
}

// divide takes an x that is not negative.
func (x Int128) divide(by uint64) (quotient Int128, remainder uint64) {
	lo, remainder := bits.Div64(uint64(x.Hi)%by, x.Lo, by)
	return Int128{int64(uint64(x.Hi) / by), lo}, remainder
}

// Fits reports whether x has at most that many digits.
func (x Int128) Fits(digits int) bool {
	size := x.Abs()
	return size.Hi >= 0 && size.Compare(powersOfTen[digits]) < 0
}

// Rounding says what becomes of digits that are dropped.
type Rounding uint8

// The roundings.
const (
	HalfAway Rounding = iota // to the nearest, and a half away from zero
	TowardZero
	Floor
	Ceiling
)

// Shift returns x times ten to the power places, if that fits. A negative places rounds.
func (x Int128) Shift(places int, rounding Rounding) (shifted Int128, ok bool) {
	switch {
	case places == 0 || x == Int128{}:
		return x, true
	case places > MaxDigits:
		return x, false
	case places > 0:
		return x.Mul(powersOfTen[places])
	}
	size, inexact := x.Abs(), false
	for left := min(-places, MaxDigits+2) - 1; left > 0; left -= 18 {
		var dropped uint64
		size, dropped = size.divide(powersOfTen[min(left, 18)].Lo)
		inexact = inexact || dropped != 0
	}
	size, first := size.divide(10)
	inexact = inexact || first != 0
	if rounding == HalfAway && first >= 5 || inexact && (rounding == Floor && x.Hi < 0 || rounding == Ceiling && x.Hi >= 0) {
		size, _ = size.Add(Int128Of(1))
	}
	if x.Hi < 0 {
		size = size.Neg()
	}
	return size, true
}

// Big sets z to x and returns it.
func (x Int128) Big(z *big.Int) *big.Int {
	var word [16]byte
	size := x.Abs()
	binary.BigEndian.PutUint64(word[:], uint64(size.Hi))
	binary.BigEndian.PutUint64(word[8:], size.Lo)
	if z.SetBytes(word[:]); x.Hi < 0 {
		z.Neg(z)
	}
	return z
}

// Int128OfBig narrows z, if it fits.
func Int128OfBig(z *big.Int) (x Int128, ok bool) {
	if z.BitLen() > 127 {
		return x, false
	}
	var word [16]byte
	z.FillBytes(word[:])
	if x = (Int128{int64(binary.BigEndian.Uint64(word[:])), binary.BigEndian.Uint64(word[8:])}); z.Sign() < 0 {
		x = x.Neg()
	}
	return x, true
}

// Float returns the DOUBLE nearest to x at a scale.
func (x Int128) Float(scale int) float64 {
	if n, ok := x.Int64(); ok && n > -1<<53 && n < 1<<53 && scale <= 22 {
		return float64(n) / math.Pow10(scale) // both are exact, so the quotient is rounded once
	}
	if size := x.Abs(); scale <= mostFives && size.Sign() > 0 {
		return math.Copysign(size.quotient(scale), float64(x.Hi))
	}
	var text [48]byte
	f, _ := strconv.ParseFloat(View(x.Append(text[:0], scale)), 64)
	return f
}

// mostFives is the greatest power of five that has 64 bits.
const mostFives = 27

var fives = func() (powers [mostFives + 1]uint64) {
	for i, power := 0, uint64(1); i < len(powers); i, power = i+1, 5*power {
		powers[i] = power
	}
	return powers
}()

// quotient is Float for a positive x. It divides by the scale's fives to 63 bits or more, the last of
// which says whether there is a remainder, so that the one rounding is right.
func (x Int128) quotient(scale int) float64 {
	hi, lo, up := uint64(x.Hi), x.Lo, 0
	if hi == 0 {
		hi, lo, up = lo>>1, lo<<63, 63
	}
	if hi == 0 { // x is 1
		hi, lo, up = 1, 0, 64
	}
	more, down := 63-bits.Len64(hi), bits.LeadingZeros64(fives[scale])
	q, remainder := bits.Div64(hi<<more|lo>>(64-more), lo<<more, fives[scale]<<down)
	return math.Ldexp(float64(q|min(remainder, 1)), down-up-more-scale)
}

// Append writes x with scale digits after the point.
func (x Int128) Append(dst []byte, scale int) []byte {
	var digits [MaxDigits + 2]byte
	at := len(digits)
	for size := x.Abs(); size != (Int128{}) || len(digits)-at <= scale; {
		var digit uint64
		if size.Hi == 0 {
			size.Lo, digit = size.Lo/10, size.Lo%10
		} else {
			size, digit = size.divide(10)
		}
		at--
		digits[at] = '0' + byte(digit)
	}
	if x.Hi < 0 {
		dst = append(dst, '-')
	}
	point := len(digits) - scale
	if dst = append(dst, digits[at:point]...); scale > 0 {
		dst = append(append(dst, '.'), digits[point:]...)
	}
	return dst
}

// ParseDecimal reads a number as the DECIMAL type t. Digits past its scale are rounded, half away
// from zero, and exact says whether they were all zeros.
func ParseDecimal(text []byte, t Type) (x Int128, exact bool, err error) {
	d, ok := parseDecimal(bytes.TrimSpace(text))
	if !ok {
		return x, false, ErrNotNumber
	}
	remaining := len(d.whole) + d.exponent + t.Scale() // digits to keep
	exact = true
	var up int64
	for _, part := range [...][]byte{d.whole, d.fraction} {
		for _, c := range part {
			switch {
			case remaining <= 0:
				if exact = exact && c == '0'; remaining == 0 && c >= '5' {
					up = 1
				}
			case x.Hi == 0 && x.Lo < 1e18:
				x.Lo = x.Lo*10 + uint64(c-'0')
			case !x.Fits(MaxDigits - 1):
				return x, false, ErrOutOfRange
			default:
				x, _ = x.Mul(Int128Of(10))
				x, _ = x.Add(Int128Of(int64(c - '0')))
			}
			remaining--
		}
	}
	x, _ = x.Add(Int128Of(up))
	if x, ok = x.Shift(max(remaining, 0), HalfAway); !ok || !x.Fits(t.Precision()) {
		return x, false, ErrOutOfRange
	}
	if d.negative {
		x = x.Neg()
	}
	return x, exact, nil
}

// DecimalTypeOf returns the narrowest DECIMAL that holds a number with the digits that it is written with.
func DecimalTypeOf(text []byte) (t Type, ok bool) {
	d, ok := parseDecimal(bytes.TrimSpace(text))
	scale := max(len(d.fraction)-d.exponent, 0)
	precision := max(max(len(bytes.TrimLeft(d.whole, "0"))+d.exponent, 0)+scale, 1)
	return DecimalOf(precision, scale), ok && precision <= MaxDigits
}
