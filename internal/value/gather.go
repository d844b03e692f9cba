package value

import (
	"encoding/binary"
	"math"
)

// Gather fills the column with the first value of each of rows, and moves each past it. A nil row
// gives NULL. The bytes are trusted: AppendStored wrote them for type t, or ReadStored has passed them.
func (c *Column) Gather(t Type, rows [][]byte) {
	c.Reset(t, len(rows))
	number := t == Number
	for row, stored := range rows {
		switch {
		case stored == nil:
			c.Null[row] = true
		case stored[0] == storedInt && !number:
			n, size := binary.Varint(stored[1:])
			c.Ints[row], c.Null[row], rows[row] = n, false, stored[1+size:]
		default:
			rows[row] = c.TakeStored(stored, row)
		}
	}
}

// TakeStored is ReadStored for bytes that are trusted.
func (c *Column) TakeStored(stored []byte, row int) (rest []byte) {
	tag, rest := stored[0], stored[1:]
	if c.Null[row] = tag == storedNull; c.Type == Number {
		c.IsFloat[row] = tag == storedFloat
	}
	switch tag {
	case storedInt:
		n, size := binary.Varint(rest)
		c.Ints[row] = n
		return rest[size:]
	case storedFloat:
		c.Floats[row] = math.Float64frombits(binary.LittleEndian.Uint64(rest))
		return rest[8:]
	case storedDecimal:
		lo, first := binary.Varint(rest)
		hi, second := binary.Varint(rest[first:])
		c.Decimals[row] = Int128{hi, uint64(lo)}
		return rest[first+second:]
	case storedText:
		n, size := binary.Uvarint(rest)
		c.SetText(row, rest[size:size+int(n)])
		return rest[size+int(n):]
	}
	return rest
}

// Keep drops all but the listed rows, which are in ascending order.
func (c *Column) Keep(rows []int32) {
	c.Null = KeepRows(c.Null, rows)
	switch t := c.Type; {
	case t == Double:
		c.Floats = KeepRows(c.Floats, rows)
	case t == Number:
		c.Ints, c.Floats, c.IsFloat = KeepRows(c.Ints, rows), KeepRows(c.Floats, rows), KeepRows(c.IsFloat, rows)
	case t.Kind() == DecimalKind:
		c.Decimals = KeepRows(c.Decimals, rows)
	case t.Textual():
		c.Spans = KeepRows(c.Spans, rows)
	default:
		c.Ints = KeepRows(c.Ints, rows)
	}
}

// KeepRows moves the listed elements, which are in ascending order, to the front and returns them.
func KeepRows[T any](s []T, rows []int32) []T {
	for to, from := range rows {
		s[to] = s[from]
	}
	return s[:len(rows)]
}
