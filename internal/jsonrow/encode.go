package jsonrow

import (
	"github.com/weir/weir/internal/value"
)

// Encoder writes rows as JSON objects with every column present, in order.
type Encoder struct {
	columns []encodedColumn
}

type encodedColumn struct {
	prefix []byte // {"name": or ,"name":
	// Neighbouring rows' times are mostly in the same second, so its text is kept.
	second int64 // in milliseconds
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
			dst = value.AppendInt(dst, c.Ints[row])
		case c.Type == value.String:
			dst = AppendString(dst, c.Text(row))
		case c.Type == value.Timestamp:
			dst = own.appendTime(dst, c.Ints[row])
		default:
			dst = c.AppendJSON(dst, row)
		}
	}
	return append(dst, '}')
}

func (e *encodedColumn) appendTime(dst []byte, millis int64) []byte {
	if e.text == nil || uint64(millis-e.second) >= 1000 {
		e.second = value.FloorDiv(millis, 1000) * 1000
		e.text = value.AppendTime(append(e.text[:0], '"'), e.second)
		e.text = e.text[:len(e.text)-len("000Z")]
	}
	part := uint32(millis - e.second)
	return append(append(dst, e.text...), '0'+byte(part/100), '0'+byte(part/10%10), '0'+byte(part%10), 'Z', '"')
}

// AppendString writes UTF-8 text as a JSON string that is safe on a terminal.
func AppendString(dst, text []byte) []byte { return value.AppendQuoted(dst, text) }
