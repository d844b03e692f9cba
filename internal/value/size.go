package value

import "fmt"

// MaxBytes limits a string or a nested value that is computed or converted.
const MaxBytes = 16 << 20

// A column past maxColumnBytes takes only small values, so that a run of records
// that each ask for a large one can neither exhaust memory nor overflow a Span.
const (
	maxColumnBytes = 256 << 20
	smallBytes     = 4 << 10
)

// Why a value is too large.
var (
	ErrTooLong    = fmt.Errorf("the result is longer than the limit of %d MB", MaxBytes>>20)
	ErrColumnFull = fmt.Errorf("with those of the records just before it, the result is past the limit of %d MB", maxColumnBytes>>20)
)

// CheckSize judges a value of that many bytes, which has brought its column's Bytes to a total.
func CheckSize(size, total int) error {
	switch {
	case size <= smallBytes:
		return nil
	case size > MaxBytes:
		return ErrTooLong
	case total > maxColumnBytes:
		return ErrColumnFull
	}
	return nil
}
