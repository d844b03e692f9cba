// Package value holds weir's types and the columns in which rows travel.
package value

import "slices"

// Span is a range of some byte buffer. Holding no pointer, it costs the collector nothing.
type Span struct{ Start, End uint32 }

// Column holds one value per row, in the slice that suits its type.
// The value of a NULL row is unspecified.
//
// A nested value is JSON text in a normal form: no spaces, strings escaped as AppendQuoted does it,
// every field of a STRUCT in order, and the members of any other object sorted by name.
// A JSON null is a NULL.
type Column struct {
	Type Type
	Null []bool
	// Ints holds BOOLEAN (0 or 1), BIGINT, TIMESTAMP (milliseconds since 1970) and INTERVAL (milliseconds).
	Ints   []int64
	Floats []float64
	// IsFloat says whether a NUMBER is in Floats or in Ints.
	IsFloat  []bool
	Decimals []Int128 // the value times ten to the type's scale
	Spans    []Span   // STRING and the nested types, into Bytes
	Bytes    []byte
}

// Reset makes room for n rows of type t. The caller sets every row that it will read.
func (c *Column) Reset(t Type, n int) {
	c.Type = t
	c.Null = Resize(c.Null, n)
	switch {
	case t == Double:
		c.Floats = Resize(c.Floats, n)
	case t == Number:
		c.Ints, c.Floats, c.IsFloat = Resize(c.Ints, n), Resize(c.Floats, n), Resize(c.IsFloat, n)
	case t.Kind() == DecimalKind:
		c.Decimals = Resize(c.Decimals, n)
	case t.Textual():
		c.Spans = Resize(c.Spans, n)
		c.Bytes = c.Bytes[:0]
	default:
		c.Ints = Resize(c.Ints, n)
	}
}

// Grow adds a NULL row, keeping the others, and returns its number. Reset must have given the type.
func (c *Column) Grow() int {
	c.Null = append(c.Null, true)
	switch t := c.Type; {
	case t == Double:
		c.Floats = append(c.Floats, 0)
	case t == Number:
		c.Ints, c.Floats, c.IsFloat = append(c.Ints, 0), append(c.Floats, 0), append(c.IsFloat, false)
	case t.Kind() == DecimalKind:
		c.Decimals = append(c.Decimals, Int128{})
	case t.Textual():
		c.Spans = append(c.Spans, Span{})
	default:
		c.Ints = append(c.Ints, 0)
	}
	return len(c.Null) - 1
}

// Text returns a STRING or nested row's bytes, valid until the next Reset.
func (c *Column) Text(row int) []byte {
	s := c.Spans[row]
	return c.Bytes[s.Start:s.End]
}

// SetText copies text into a STRING or nested row.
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

// SetInt sets a BIGINT, TIMESTAMP or INTERVAL row.
func (c *Column) SetInt(row int, v int64) { c.Ints[row], c.Null[row] = v, false }

// SetFloat sets a DOUBLE row.
func (c *Column) SetFloat(row int, v float64) { c.Floats[row], c.Null[row] = v, false }

// SetNumberInt sets a NUMBER row to a BIGINT.
func (c *Column) SetNumberInt(row int, v int64) {
	c.Ints[row], c.IsFloat[row], c.Null[row] = v, false, false
}

// SetNumberFloat sets a NUMBER row to a DOUBLE.
func (c *Column) SetNumberFloat(row int, v float64) {
	c.Floats[row], c.IsFloat[row], c.Null[row] = v, true, false
}

// SetDecimal sets a DECIMAL row to a value that has the type's scale.
func (c *Column) SetDecimal(row int, v Int128) { c.Decimals[row], c.Null[row] = v, false }

// HoldsFloat reports whether a row's value is in Floats.
func (c *Column) HoldsFloat(row int) bool {
	return c.Type == Double || c.Type == Number && c.IsFloat[row]
}

// Float returns a row of any numeric type as the nearest DOUBLE.
func (c *Column) Float(row int) float64 {
	switch {
	case c.HoldsFloat(row):
		return c.Floats[row]
	case c.Type.Kind() == DecimalKind:
		return c.Decimals[row].Float(c.Type.Scale())
	}
	return float64(c.Ints[row])
}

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
