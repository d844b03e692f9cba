package format

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/weir/weir/internal/connectrow"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Writer is how rows become a topic's values or keys. It does not change, so threads can share it.
type Writer struct {
	fields []value.Field
	// header starts every record. In that of a framed one, indexes follow the id.
	header     []byte
	newEncoder func() Encoder
	// layout is nil for a format with no Schema.
	layout layout
	whole  bool
}

// NewWriter returns a writer of rows with these columns, in a format that needs no Schema.
// It is nil for JSON values and raw keys, which the pipeline writes itself.
func NewWriter(spec Spec, fields []value.Field) *Writer {
	w := &Writer{fields: fields}
	switch {
	case spec.Name == CSV:
		w.newEncoder = func() Encoder { return &csvEncoder{delimiter: cmp.Or(spec.Delimiter, ','), decimal: spec.Decimal} }
	case spec.Name == Raw && !spec.Key:
		w.newEncoder = func() Encoder { return rawEncoder{} }
	case spec.Name == JSON && spec.Key:
		w.newEncoder = func() Encoder { return newJSONEncoder(fields) }
	case spec.Name == ConnectJSON:
		w.newEncoder = func() Encoder { return connectrow.NewEncoder(spec.recordName(), fields) }
	case spec.Name == Int, spec.Name == Long:
		w.fields = []value.Field{{Name: fields[0].Name, Type: value.Bigint}}
		w.newEncoder = func() Encoder { return integerEncoder(spec.Name) }
	default:
		return nil
	}
	return w
}

// NewStandInWriter is NewWriter for rows that go to no topic.
func NewStandInWriter(spec Spec, fields []value.Field) *Writer {
	if spec.Key {
		return NewWriter(spec.StandIn(), fields)
	} else if spec.Name == Raw {
		return &Writer{fields: fields, newEncoder: func() Encoder { return rawStandIn{newJSONEncoder(fields)} }}
	}
	return nil
}

// NewWriter returns a writer of bare records. The error says why the schema cannot hold such rows.
func (s *Schema) NewWriter(message string, fields []value.Field) (*Writer, error) {
	l, err := s.named(message)
	if err != nil {
		return nil, err
	}
	if _, err := l.newEncoder(fields); err != nil {
		return nil, err
	}
	return &Writer{fields: fields, layout: l, newEncoder: func() Encoder {
		encoder, _ := l.newEncoder(fields) // as the first was made
		return encoder
	}}, nil
}

// Framed returns the writer of the same records, under a registry's id for their schema.
func (w *Writer) Framed(id uint32) *Writer {
	framed := *w
	framed.header = append(binary.BigEndian.AppendUint32([]byte{magic}, id), w.layout.indexes()...)
	return &framed
}

type jsonEncoder struct{ *jsonrow.Encoder }

func newJSONEncoder(fields []value.Field) jsonEncoder {
	var names []string
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return jsonEncoder{jsonrow.NewEncoder(names)}
}

func (e jsonEncoder) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	if len(columns) == 0 {
		return append(dst, "{}"...), nil
	}
	return e.Encoder.Append(dst, columns, row), nil
}

// NewEncoder returns an encoder for one thread. It converts a column that is not of its field's type.
func (w *Writer) NewEncoder() Encoder {
	return &converting{Encoder: w.newEncoder(), fields: w.fields, header: w.header}
}

// converting gives an encoder the types that it was made for, such as a DOUBLE for a BIGINT result.
type converting struct {
	Encoder
	fields []value.Field
	header []byte

	converters []*jsonrow.Converter
	converted  []value.Column
	columns    []*value.Column
	text       []byte
}

func (e *converting) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	dst = append(dst, e.header...)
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
