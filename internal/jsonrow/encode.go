package jsonrow

import (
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
		case c.Null[row]:
			dst = append(dst, "null"...)
		case c.Type == value.Bigint, c.Type == value.Number && !c.IsFloat[row]:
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
			dst = c.AppendJSON(dst, row)
		}
	}
	return append(dst, '}')
}

// AppendString writes UTF-8 text as a JSON string that is safe on a terminal.
func AppendString(dst, text []byte) []byte { return value.AppendQuoted(dst, text) }
