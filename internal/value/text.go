package value

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"
	"unsafe"
)

// Why text is not a value of the wanted type.
var (
	ErrNotUTF8    = errors.New("it is not UTF-8 text")
	ErrNotBoolean = errors.New("it is neither true nor false")
)

// View is text as a string, for a callee that does not keep it.
func View(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// Parse sets a row of a type that is not nested from plain text, if that loses nothing.
// After an error the row is unspecified.
func (c *Column) Parse(row int, text []byte, times *TimeReader) (err error) {
	c.Null[row] = false
	switch c.Type.Kind() {
	case StringKind:
		if !utf8.Valid(text) {
			return ErrNotUTF8
		}
		c.SetText(row, text)
	case BigintKind:
		c.Ints[row], err = ParseBigint(text)
	case DoubleKind:
		c.Floats[row], err = ParseDouble(text)
	case NumberKind:
		c.Ints[row], c.Floats[row], c.IsFloat[row], err = ParseNumber(text)
	case DecimalKind:
		var exact bool
		if c.Decimals[row], exact, err = ParseDecimal(text, c.Type); err == nil && !exact {
			err = ErrScale
		}
	case TimestampKind:
		c.Ints[row], err = times.Parse(text)
	case IntervalKind:
		var months int64
		if months, c.Ints[row], err = ParseInterval(View(text)); err == nil && months != 0 {
			err = ErrMonths
		}
	default:
		text = bytes.TrimSpace(text)
		yes := bytes.EqualFold(text, []byte("true")) || string(text) == "1"
		if !yes && !bytes.EqualFold(text, []byte("false")) && string(text) != "0" {
			return ErrNotBoolean
		}
		c.SetBool(row, yes)
	}
	return err
}

// AppendText writes a row that is not NULL as plain text, with no quotes or escapes.
// A nested value is written as JSON.
func (c *Column) AppendText(dst []byte, row int) []byte {
	switch t := c.Type; {
	case t == Boolean:
		return strconv.AppendBool(dst, c.Ints[row] != 0)
	case c.HoldsFloat(row):
		return AppendDouble(dst, c.Floats[row])
	case t.Textual():
		return append(dst, c.Text(row)...)
	case t == Timestamp:
		return AppendTime(dst, c.Ints[row])
	case t == Interval:
		return AppendInterval(dst, c.Ints[row])
	case t.Kind() == DecimalKind:
		return c.Decimals[row].Append(dst, t.Scale())
	}
	return AppendInt(dst, c.Ints[row])
}

// AppendJSON writes a row as JSON, in the form that it has inside a nested value.
// NaN and the infinities, which JSON lacks, are written as null.
func (c *Column) AppendJSON(dst []byte, row int) []byte {
	switch {
	case c.Null[row], c.HoldsFloat(row) && (math.IsNaN(c.Floats[row]) || math.IsInf(c.Floats[row], 0)):
		return append(dst, "null"...)
	case c.Type == String:
		return AppendQuoted(dst, c.Text(row))
	case c.Type == Timestamp || c.Type == Interval:
		return append(c.AppendText(append(dst, '"'), row), '"')
	}
	return c.AppendText(dst, row)
}

// AppendQuoted writes UTF-8 text as a JSON string. Control characters, DEL and the C1 range included,
// are escaped, so that the result is safe on a terminal.
func AppendQuoted(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	plain := plainPrefix(text)
	dst = append(append(dst, '"'), text[:plain]...)
	for at := plain; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, '\\', 'n')
		case c == 0xc2 && at+1 < len(text) && text[at+1]&0xe0 == 0x80:
			at++
			dst = append(dst, '\\', 'u', '0', '0', hex[text[at]>>4], hex[text[at]&15])
		case c < ' ' || c == 0x7f:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// plainPrefix is the length of a start of text that is all printable ASCII with no quote or backslash.
// It looks at whole words, so it may stop short.
func plainPrefix(text []byte) (n int) {
	for ; n+8 <= len(text); n += 8 {
		if !plainWord(binary.LittleEndian.Uint64(text[n:])) {
			return n
		}
	}
	if n > 0 && plainWord(binary.LittleEndian.Uint64(text[len(text)-8:])) {
		return len(text)
	}
	return n
}

func plainWord(w uint64) bool {
	const each = 0x0101010101010101
	return (w|(w+each)|(w-each*' ')|((w^each*'"')-each)|((w^each*'\\')-each))&(each*0x80) == 0
}
