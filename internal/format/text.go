package format

import (
	"unicode/utf8"

	"github.com/weir/weir/internal/connectrow"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// TextReader gives whole keys or values as text: JSON, unless they are raw. Each thread needs its own.
type TextReader struct {
	spec      Spec
	framed    *unframer
	cells     cellReader
	envelopes connectrow.Printer
	text      []byte
}

// NewTextReader with no format leaves a record as it is, unless it is framed. With no registry, schemas is nil.
func NewTextReader(spec Spec, schemas Schemas) *TextReader {
	r := &TextReader{spec: spec, cells: cellReader{delimiter: spec.Delimiter}}
	r.framed = newUnframer(spec, schemas, func(l layout) Decoder {
		appendJSON := l.newPrinter()
		return decoderFunc(func(record []byte, _ int) (err error) {
			r.text, err = appendJSON(r.text[:0], record)
			return err
		})
	})
	return r
}

type decoderFunc func(record []byte, row int) error

func (f decoderFunc) Decode(record []byte, row int) error { return f(record, row) }

// Text is valid until the next call. The error is an Unresolved if the record has to wait for its schema.
func (r *TextReader) Text(record []byte) ([]byte, error) {
	switch name := r.spec.Name; {
	case r.spec.HasSchema(), name == "" && IsFramed(record):
		err := r.framed.Decode(record, 0)
		return r.text, err
	case name == JSON:
		return jsonrow.Check(record)
	case name == ConnectJSON:
		var err error
		r.text, err = r.envelopes.Append(r.text[:0], record)
		return r.text, err
	case name == CSV:
		err := r.readCells(record)
		return r.text, err
	case name == Int, name == Long:
		n, err := readInteger(name, record)
		r.text = value.AppendInt(r.text[:0], n)
		return r.text, err
	}
	return record, nil
}

func (r *TextReader) readCells(record []byte) error {
	if !utf8.Valid(record) {
		return value.ErrNotUTF8
	} else if err := r.cells.split(record); err != nil {
		return err
	}
	r.text = append(r.text[:0], '[')
	for i := range r.cells.cells {
		if text := r.cells.text(i); text == nil {
			r.text = append(r.text, "null,"...)
		} else {
			r.text = append(jsonrow.AppendString(r.text, text), ',')
		}
	}
	r.text = jsonrow.Close(r.text, ']')
	return nil
}
