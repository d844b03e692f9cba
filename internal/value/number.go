package value

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// Why text is not a number of the wanted type.
var (
	ErrNotNumber  = errors.New("it is not a number")
	ErrFraction   = errors.New("it has a fraction")
	ErrOutOfRange = errors.New("it is out of range")
)

// decimal is a number as it was written: ±whole.fraction × 10^exponent.
type decimal struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func parseDecimal(text []byte) (d decimal, ok bool) {
	d.negative, text = cutSign(text)
	d.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		d.fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 && text[0]|0x20 == 'e' {
		negative, rest := cutSign(text[1:])
		var digits []byte
		if digits, text = cutDigits(rest); len(digits) == 0 {
			return d, false
		}
		for _, c := range digits {
			d.exponent = min(d.exponent*10+int(c-'0'), math.MaxInt32/16)
		}
		if negative {
			d.exponent = -d.exponent
		}
	}
	return d, len(text) == 0 && len(d.whole)+len(d.fraction) > 0
}

// floor returns d × 10^shift, rounded down, and whether that lost nothing.
func (d decimal) floor(shift int) (n int64, exact bool, err error) {
	const limit = uint64(1) << 63
	var magnitude uint64
	exact = true
	remaining := len(d.whole) + d.exponent + shift // digits before the point
	for _, part := range [...][]byte{d.whole, d.fraction} {
		for _, c := range part {
			if remaining <= 0 {
				exact = exact && c == '0'
				continue
			}
			if magnitude > limit/10 {
				return 0, false, ErrOutOfRange
			}
			magnitude = magnitude*10 + uint64(c-'0')
			remaining--
		}
	}
	for ; remaining > 0 && magnitude > 0; remaining-- {
		if magnitude > limit/10 {
			return 0, false, ErrOutOfRange
		}
		magnitude *= 10
	}
	if d.negative && !exact {
		magnitude++
	}
	if magnitude > limit || magnitude == limit && !d.negative {
		return 0, false, ErrOutOfRange
	}
	if d.negative {
		magnitude = -magnitude
	}
	return int64(magnitude), exact, nil
}

// ParseBigint reads any spelling of a whole number, such as 12, 12.0 or 1.2e1, without a float.
func ParseBigint(text []byte) (int64, error) {
	d, ok := parseDecimal(bytes.TrimSpace(text))
	if !ok {
		return 0, ErrNotNumber
	}
	n, exact, err := d.floor(0)
	if err == nil && !exact {
		return 0, ErrFraction
	}
	return n, err
}

// ParseDouble reads a decimal number, NaN or Infinity.
func ParseDouble(text []byte) (float64, error) {
	text = bytes.TrimSpace(text)
	_, plain := parseDecimal(text)
	f, err := strconv.ParseFloat(View(text), 64)
	switch {
	case plain && err != nil:
		return 0, ErrOutOfRange
	case plain, err == nil && (math.IsNaN(f) || math.IsInf(f, 0)):
		return f, nil
	}
	return 0, ErrNotNumber
}

// AppendDouble writes the shortest text that reads back as f.
func AppendDouble(dst []byte, f float64) []byte {
	size := math.Abs(f)
	if size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// ErrTooManyDigits means that an integer would change on becoming a NUMBER.
var ErrTooManyDigits = errors.New("it has more digits than 64 bits hold; declare it as DECIMAL(38,0) or STRING")

// ParseNumber reads digits alone as a BIGINT, and any other number as a DOUBLE. An integer past
// 64 bits is a DOUBLE only if that is written with the same digits, so two ids never become one.
func ParseNumber(text []byte) (n int64, f float64, isFloat bool, err error) {
	text = bytes.TrimSpace(text)
	_, unsigned := cutSign(text)
	digits, rest := cutDigits(unsigned)
	integer := len(digits) > 0 && len(rest) == 0
	if integer {
		if n, err = ParseBigint(text); err == nil {
			return n, 0, false, nil
		}
	}
	if f, err = ParseDouble(text); err == nil && integer {
		var shortest [32]byte
		if !bytes.Equal(strconv.AppendFloat(shortest[:0], math.Abs(f), 'f', -1, 64), digits) {
			err = ErrTooManyDigits
		}
	}
	return 0, f, true, err
}

// WholeFloat returns f as a BIGINT, if it is exactly one.
func WholeFloat(f float64) (n int64, ok bool) {
	return int64(f), f >= -(1<<63) && f < 1<<63 && f == math.Trunc(f)
}
