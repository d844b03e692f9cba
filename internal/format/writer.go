package format

import (
	"cmp"
	"fmt"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Writer is how rows become a topic's values or keys. It does not change, so threads can share it.
type Writer struct {
	fields     []value.Field
	newEncoder func() Encoder
}

// NewWriter returns a writer of rows with these columns, or nil if the pipeline's own way is the format's.
func NewWriter(spec Spec, fields []value.Field) *Writer {
	w := &Writer{fields: fields}
	switch {
	case spec.Name == CSV:
		w.newEncoder = func() Encoder { return &csvEncoder{delimiter: cmp.Or(spec.Delimiter, ','), decimal: spec.Decimal} }
	case spec.Name == Raw && !spec.Key:
		w.newEncoder = func() Encoder { return rawEncoder{} }
	default:
		return nil
	}
	return w
}

// NewEncoder returns an encoder for one thread. It converts a column that is not of its field's type.
func (w *Writer) NewEncoder() Encoder {
	return &converting{Encoder: w.newEncoder(), fields: w.fields}
}

// converting gives an encoder the types that it was made for, such as a DOUBLE for a BIGINT result.
type converting struct {
	Encoder
	fields []value.Field

	converters []*jsonrow.Converter
	converted  []value.Column
	columns    []*value.Column
	text       []byte
}

func (e *converting) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	for i, c := range columns {
		if c.Type != e.fields[i].Type {
			return e.appendConverted(dst, columns, row)
		}
	}
	return e.Encoder.Append(dst, columns, row)
}

func (e *converting) appendConverted(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	if e.converters == nil {
		e.converted = make([]value.Column, len(e.fields))
		for _, f := range e.fields {
			e.converters = append(e.converters, jsonrow.NewConverter(f.Type, value.TimeReader{}))
		}
	}
	e.columns = append(e.columns[:0], columns...)
	for i, c := range columns {
		if c.Type == e.fields[i].Type {
			continue
		}
		e.text, e.columns[i] = c.AppendJSON(e.text[:0], row), &e.converted[i]
		e.columns[i].Reset(e.fields[i].Type, len(c.Null))
		if err := e.converters[i].Convert(e.text, e.columns[i], row); err != nil {
			return dst, fmt.Errorf("column %s: %w", e.fields[i].Name, err)
		}
	}
	return e.Encoder.Append(dst, e.columns, row)
}
