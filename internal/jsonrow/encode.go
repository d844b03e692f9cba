package jsonrow

import (
	"math"
	"strconv"

	"github.com/weir/weir/internal/value"
)

// Encoder writes rows as JSON objects with every column present, in order.
type Encoder struct {
	columns []encodedColumn
}

type encodedColumn struct {
	prefix []byte // {"name": or ,"name":
	// The rows of a window share its bounds, so the last time's text is kept.
	millis int64
	text   []byte
}

// NewEncoder returns an encoder of rows with these column names.
func NewEncoder(names []string) *Encoder {
	e := &Encoder{columns: make([]encodedColumn, len(names))}
	opener := byte('{')
	for i, name := range names {
		e.columns[i].prefix = append(AppendString([]byte{opener}, []byte(name)), ':')
		opener = ','
	}
	return e
}

// Append writes one row. NaN and the infinities, which JSON lacks, are written as null.
func (e *Encoder) Append(dst []byte, columns []*value.Column, row int) []byte {
	for i := range e.columns {
		own, c := &e.columns[i], columns[i]
		dst = append(dst, own.prefix...)
		switch {
		case c.Null[row], c.Type == value.Double && (math.IsNaN(c.Floats[row]) || math.IsInf(c.Floats[row], 0)):
			dst = append(dst, "null"...)
		case c.Type == value.Bigint:
			dst = strconv.AppendInt(dst, c.Ints[row], 10)
		case c.Type == value.String:
			dst = AppendString(dst, c.Text(row))
		case c.Type == value.Timestamp:
			if own.text == nil || own.millis != c.Ints[row] {
				own.millis = c.Ints[row]
				own.text = append(value.AppendTime(append(own.text[:0], '"'), own.millis), '"')
			}
			dst = append(dst, own.text...)
		default:
			dst = c.AppendText(dst, row)
		}
	}
	return append(dst, '}')
}

// AppendString quotes UTF-8 text. Control characters, DEL and the C1 range included, are escaped,
// so that the result is safe on a terminal.
func AppendString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for at := 0; at < len(text); at++ {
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
