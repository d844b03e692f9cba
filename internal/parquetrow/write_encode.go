package parquetrow

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Encoder takes rows apart into the values of Parquet's columns, for a Writer. It is for one thread.
//
// Each value is its leaf's number, doubled, plus one unless it is NULL; its repetition and definition
// levels; and then its bytes, after their length if that varies.
type Encoder struct {
	layout  *Layout
	dst     []byte
	parsed  value.Column
	times   value.TimeReader
	scratch []byte
}

// NewEncoder returns an encoder of the layout's rows.
func (l *Layout) NewEncoder() *Encoder { return &Encoder{layout: l} }

// Append encodes one row, or fails if Parquet cannot hold it exactly. A column has its type in the
// layout, except that any can stand for JSON, and any number for a DOUBLE or a NUMBER.
func (e *Encoder) Append(dst []byte, columns []*value.Column, row int) (_ []byte, err error) {
	e.dst = dst
	for i, s := range e.layout.columns {
		switch c := columns[i]; {
		case c.Null[row]:
			e.absent(s, 0, 0)
		case len(s.parts) > 0:
			err = e.nested(s, c.Text(row), 0)
		default:
			err = e.scalar(s, c, row, 0)
		}
		if err != nil {
			return dst, err
		}
	}
	return e.dst, nil
}

func (e *Encoder) absent(s *slot, repetition, definition byte) {
	for leaf := s.first; leaf < s.end; leaf++ {
		e.dst = append(binary.AppendUvarint(e.dst, uint64(2*leaf)), repetition, definition)
	}
}

func (e *Encoder) begin(s *slot, repetition byte) {
	e.dst = append(binary.AppendUvarint(e.dst, uint64(2*s.first+1)), repetition, s.defined)
}

func (e *Encoder) text(text []byte) {
	e.dst = append(binary.AppendUvarint(e.dst, uint64(len(text))), text...)
}

func (e *Encoder) scalar(s *slot, c *value.Column, row int, repetition byte) error {
	if s.of == value.JSON && c.Type != value.JSON {
		e.scratch = c.AppendJSON(e.scratch[:0], row)
		return e.nested(s, e.scratch, repetition)
	}
	switch e.begin(s, repetition); e.layout.kinds[s.first] {
	case parquet.Boolean:
		e.dst = append(e.dst, byte(c.Ints[row]))
	case parquet.Int32, parquet.Int64:
		e.dst = binary.LittleEndian.AppendUint64(e.dst, c.Digits(row).Lo)
	case parquet.FixedLenByteArray:
		digits := c.Digits(row)
		e.dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(e.dst, uint64(digits.Hi)), digits.Lo)
	case parquet.Double:
		if s.of == value.Number && !c.HoldsFloat(row) && (c.Ints[row] > maxExactInteger || c.Ints[row] < -maxExactInteger) {
			return fmt.Errorf("%s is a NUMBER, which Parquet holds as a DOUBLE, and that would round %d; declare it as a BIGINT or a DECIMAL", s.name, c.Ints[row])
		}
		e.dst = binary.LittleEndian.AppendUint64(e.dst, math.Float64bits(c.Float(row)))
	default:
		if c.Type.Textual() {
			e.text(c.Text(row))
		} else {
			e.scratch = c.AppendText(e.scratch[:0], row)
			e.text(e.scratch)
		}
	}
	return nil
}

// nested takes a value as it is inside a nested one: JSON in normal form.
func (e *Encoder) nested(s *slot, text []byte, repetition byte) error {
	switch kind := s.of.Kind(); {
	case text[0] == 'n':
		e.absent(s, repetition, s.defined-1)
	case kind == value.JSONKind:
		e.begin(s, repetition)
		e.text(text)
	case kind == value.StructKind:
		return e.fields(s, text, repetition)
	case kind == value.ArrayKind, kind == value.MapKind:
		return e.items(s, text, repetition)
	default:
		if text[0] == '"' {
			text = jsonrow.Unquote(text, &e.scratch)
		}
		if e.layout.kinds[s.first] == parquet.ByteArray {
			e.begin(s, repetition)
			e.text(text)
			return nil
		}
		e.parsed.Reset(s.of, 1)
		if err := e.parsed.Parse(0, text, &e.times); err != nil {
			return fmt.Errorf("%s has %.40q, which cannot be written as a %s: %w", s.name, text, s.of, err)
		}
		return e.scalar(s, &e.parsed, 0, repetition)
	}
	return nil
}

func (e *Encoder) fields(s *slot, text []byte, repetition byte) error {
	items := jsonrow.ItemsOf(text)
	for _, field := range s.parts {
		if !items.Next() {
			return fmt.Errorf("%s is missing from its STRUCT", field.name)
		} else if err := e.nested(field, items.Value, repetition); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) items(s *slot, text []byte, repetition byte) error {
	empty := true
	for items := jsonrow.ItemsOf(text); items.Next(); empty, repetition = false, s.repeated {
		if s.of.Kind() == value.MapKind {
			e.begin(s.parts[0], repetition)
			e.text(jsonrow.Unquote(items.Name, &e.scratch))
		}
		if err := e.nested(s.parts[len(s.parts)-1], items.Value, repetition); err != nil {
			return err
		}
	}
	if empty {
		e.absent(s, repetition, s.defined)
	}
	return nil
}
