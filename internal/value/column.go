// Package value holds weir's types and the columns in which rows travel.
package value

import "slices"

// Type is an SQL type.
type Type uint8

// The types. Unknown is the type of a bare NULL.
const (
	Unknown Type = iota
	Boolean
	Bigint
	Double
	String
	Timestamp
)

func (t Type) String() string {
	return [...]string{"NULL", "BOOLEAN", "BIGINT", "DOUBLE", "STRING", "TIMESTAMP"}[t]
}

// Numeric reports whether arithmetic applies to the type.
func (t Type) Numeric() bool { return t == Bigint || t == Double }

// Field is a named column of a stream or a result.
type Field struct {
	Name string
	Type Type
}

// Span is a range of some byte buffer. Holding no pointer, it costs the collector nothing.
type Span struct{ Start, End uint32 }

// Column holds one value per row, in the slice that suits its type.
// The value of a NULL row is unspecified.
type Column struct {
	Type   Type
	Null   []bool
	Ints   []int64 // BOOLEAN (0 or 1), BIGINT, TIMESTAMP (milliseconds since 1970)
	Floats []float64
	Spans  []Span // STRING, into Bytes
	Bytes  []byte
}

// Reset makes room for n rows of type t. The caller sets every row that it will read.
func (c *Column) Reset(t Type, n int) {
	c.Type = t
	c.Null = Resize(c.Null, n)
	switch t {
	case Double:
		c.Floats = Resize(c.Floats, n)
	case String:
		c.Spans = Resize(c.Spans, n)
		c.Bytes = c.Bytes[:0]
	default:
		c.Ints = Resize(c.Ints, n)
	}
}

// Text returns a STRING row's bytes, valid until the next Reset.
func (c *Column) Text(row int) []byte {
	s := c.Spans[row]
	return c.Bytes[s.Start:s.End]
}

// SetText copies text into a STRING row.
func (c *Column) SetText(row int, text []byte) {
	start := len(c.Bytes)
	c.Bytes = append(c.Bytes, text...)
	c.SealText(row, start)
}

// SealText gives a row the bytes appended to Bytes since start.
func (c *Column) SealText(row, start int) {
	c.Spans[row] = Span{uint32(start), uint32(len(c.Bytes))}
	c.Null[row] = false
}

// SetInt sets a BIGINT or TIMESTAMP row.
func (c *Column) SetInt(row int, v int64) { c.Ints[row], c.Null[row] = v, false }

// SetFloat sets a DOUBLE row.
func (c *Column) SetFloat(row int, v float64) { c.Floats[row], c.Null[row] = v, false }

// SetBool sets a BOOLEAN row.
func (c *Column) SetBool(row int, v bool) {
	var n int64
	if v {
		n = 1
	}
	c.SetInt(row, n)
}

// True reports whether a BOOLEAN row is neither false nor NULL.
func (c *Column) True(row int) bool { return !c.Null[row] && c.Ints[row] != 0 }

// Resize returns s with length n, reusing its storage if it can. The contents are unspecified.
func Resize[T any](s []T, n int) []T {
	return slices.Grow(s[:0], n)[:n]
}

// Failure says why one row could not be computed.
type Failure struct {
	Row int32
	Err error
}
