package format

import (
	"fmt"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// RawColumns are those of a raw stream that declares none.
func RawColumns() []value.Field { return []value.Field{{Name: "value", Type: value.String}} }

// RawAsJSON is the object that stands in for a raw value.
func RawAsJSON(column value.Field, text []byte) []byte {
	object := append(jsonrow.AppendString([]byte{'{'}, []byte(column.Name)), ':')
	if column.Type.Nested() {
		return append(append(object, text...), '}')
	}
	return append(jsonrow.AppendString(object, text), '}')
}

// rawDecoder takes a whole value as the text of a stream's one column.
type rawDecoder struct {
	column     value.Field
	times      value.TimeReader
	json       *jsonrow.Decoder
	lead, text []byte
}

func newRawDecoder(wanted Wanted, json *jsonrow.Decoder) *rawDecoder {
	column := wanted.Declared[0]
	return &rawDecoder{column: column, times: wanted.Times, json: json, lead: append(jsonrow.AppendString([]byte{'{'}, []byte(column.Name)), ':')}
}

func (d *rawDecoder) Decode(record []byte, row int) error {
	if d.column.Type.Nested() {
		checked, err := jsonrow.Check(record)
		if err != nil {
			return err
		}
		d.text = append(append(append(d.text[:0], d.lead...), checked...), '}')
		return d.json.Decode(d.text, row)
	}
	for i := range d.json.Columns { // two, if it is also read as the event time
		c := &d.json.Columns[i]
		if err := c.Parse(row, record, &d.times); err != nil {
			return fmt.Errorf("column %s: the value is not a %s: %w", d.column.Name, c.Type, err)
		}
	}
	return nil
}

type rawEncoder struct{}

func (rawEncoder) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	if isNull(columns[0], row) {
		return dst, ErrNull
	}
	return columns[0].AppendText(dst, row), nil
}

// rawStandIn is JSON, in which NULL is a tombstone as it would be in the topic.
type rawStandIn struct{ jsonEncoder }

func (e rawStandIn) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	if isNull(columns[0], row) {
		return dst, ErrNull
	}
	return e.jsonEncoder.Append(dst, columns, row)
}

// isNull takes NaN and the infinities as NULL, as JSON does, so that a format does not change a chain's rows.
func isNull(c *value.Column, row int) bool {
	return c.Null[row] || c.HoldsFloat(row) && c.Floats[row]*0 != 0
}
