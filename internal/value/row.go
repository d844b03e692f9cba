package value

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
)

// Copy sets a row to one of another column, which has the same type unless that row is NULL.
func (c *Column) Copy(row int, from *Column, fromRow int) {
	if c.Null[row] = from.Null[fromRow]; c.Null[row] {
		return
	}
	switch t := c.Type; {
	case t == Double:
		c.Floats[row] = from.Floats[fromRow]
	case t == Number:
		c.Ints[row], c.Floats[row], c.IsFloat[row] = from.Ints[fromRow], from.Floats[fromRow], from.IsFloat[fromRow]
	case t.Kind() == DecimalKind:
		c.Decimals[row] = from.Decimals[fromRow]
	case t.Textual():
		c.SetText(row, from.Text(fromRow))
	default:
		c.Ints[row] = from.Ints[fromRow]
	}
}

// Compare orders row i of a and row j of b as their keys sort: NULL is last, and NaN just before it.
// The columns have one type, or are both numeric.
func Compare(a *Column, i int, b *Column, j int) int {
	switch {
	case a.Null[i] && b.Null[j]:
		return 0
	case a.Null[i]:
		return 1
	case b.Null[j]:
		return -1
	case a.Type == JSON:
		var x, y [64]byte
		return bytes.Compare(appendJSONKey(x[:0], a.Text(i)), appendJSONKey(y[:0], b.Text(j)))
	case a.Type.Textual():
		return bytes.Compare(a.Text(i), b.Text(j))
	}
	exact := a.Type.Kind() == DecimalKind || b.Type.Kind() == DecimalKind
	switch x, y := a.HoldsFloat(i), b.HoldsFloat(j); {
	case x && y, exact && (x || y):
		return cmp.Compare(OrderFloat(a.Float(i)), OrderFloat(b.Float(j)))
	case x:
		return -compareMixed(b.Ints[j], a.Floats[i])
	case y:
		return compareMixed(a.Ints[i], b.Floats[j])
	case exact:
		return compareDecimals(a.Digits(i), a.Type.Scale(), b.Digits(j), b.Type.Scale())
	}
	return cmp.Compare(a.Ints[i], b.Ints[j])
}

// Digits returns a DECIMAL or an integer at its type's Scale.
func (c *Column) Digits(row int) Int128 {
	if c.Type.Kind() == DecimalKind {
		return c.Decimals[row]
	}
	return Int128Of(c.Ints[row])
}

// compareMixed is exact, where converting n would make integers above 2^53 equal.
func compareMixed(n int64, f float64) int {
	switch {
	case math.IsNaN(f) || f >= 1<<63:
		return -1
	case f < -(1 << 63):
		return 1
	}
	whole, fraction := math.Modf(f)
	return cmp.Or(cmp.Compare(n, int64(whole)), cmp.Compare(0, fraction))
}

func compareDecimals(x Int128, xScale int, y Int128, yScale int) int {
	if xScale > yScale {
		return -compareDecimals(y, yScale, x, xScale)
	}
	if shifted, ok := x.Shift(yScale-xScale, HalfAway); ok {
		return shifted.Compare(y)
	}
	return x.Sign()
}

// The first byte of a stored value.
const (
	storedNull = iota
	storedInt
	storedFloat
	storedDecimal
	storedText
)

func (c *Column) storedTag(row int) byte {
	switch {
	case c.Null[row]:
		return storedNull
	case c.HoldsFloat(row):
		return storedFloat
	case c.Type.Kind() == DecimalKind:
		return storedDecimal
	case c.Type.Textual():
		return storedText
	}
	return storedInt
}

// AppendStored writes a row, NULL or not, so that ReadStored gives back exactly the same and finds its end.
func (c *Column) AppendStored(dst []byte, row int) []byte {
	tag := c.storedTag(row)
	dst = append(dst, tag)
	switch tag {
	case storedInt:
		return binary.AppendVarint(dst, c.Ints[row])
	case storedFloat:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(c.Floats[row]))
	case storedDecimal:
		x := c.Decimals[row]
		return binary.AppendVarint(binary.AppendVarint(dst, int64(x.Lo)), x.Hi)
	case storedText:
		text := c.Text(row)
		return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	}
	return dst
}

// ReadStored sets a row from the start of stored, and returns what follows it.
// It reports false if the bytes are not a value of the column's type.
func (c *Column) ReadStored(stored []byte, row int) (rest []byte, ok bool) {
	if len(stored) == 0 {
		return nil, false
	}
	tag, rest := stored[0], stored[1:]
	if c.Null[row] = tag == storedNull; c.Type == Number {
		c.IsFloat[row] = tag == storedFloat
	}
	ok = tag == c.storedTag(row)
	varint := func() int64 {
		n, size := binary.Varint(rest)
		ok, rest = ok && size > 0, rest[max(size, 0):]
		return n
	}
	switch {
	case !ok, tag == storedNull:
	case tag == storedInt:
		c.Ints[row] = varint()
	case tag == storedDecimal:
		c.Decimals[row] = Int128{Lo: uint64(varint()), Hi: varint()}
	case tag == storedFloat:
		if ok = len(rest) >= 8; ok {
			c.Floats[row], rest = math.Float64frombits(binary.LittleEndian.Uint64(rest)), rest[8:]
		}
	default:
		n, size := binary.Uvarint(rest)
		if ok = size > 0 && n <= uint64(len(rest)-size) && (n > 0 || c.Type == String); ok {
			c.SetText(row, rest[size:size+int(n)])
			rest = rest[size+int(n):]
		}
	}
	return rest, ok
}

// Select makes c some rows of another column, whose bytes it shares.
func (c *Column) Select(from *Column, rows []int32) {
	c.Bytes = nil
	c.Reset(from.Type, len(rows))
	if !from.Type.Textual() {
		for i, row := range rows {
			c.Copy(i, from, int(row))
		}
		return
	}
	for i, row := range rows {
		c.Null[i], c.Spans[i] = from.Null[row], from.Spans[row]
	}
	c.Bytes = from.Bytes[:len(from.Bytes):len(from.Bytes)]
}
