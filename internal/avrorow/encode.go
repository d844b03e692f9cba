package avrorow

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// Encoder writes rows as records.
type Encoder struct{ shaper *schemarow.Shaper }

// NewEncoder returns an encoder of rows with these columns, which go to the fields of their names,
// or says why the schema cannot take them. A schema that is not a record takes one column of any name.
func (s *Schema) NewEncoder(columns []value.Field, times value.TimeReader) (*Encoder, error) {
	shaper, err := schemarow.NewShaper(s.root, columns, times)
	if err != nil {
		return nil, err
	}
	return &Encoder{shaper}, nil
}

// Append writes one row. After an error dst is as it was.
func (e *Encoder) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	tape, err := e.shaper.Row(columns, row)
	return appendTape(dst, tape, err)
}

// Transcoder converts whole records to and from plain JSON, in which a union is just its value.
type Transcoder struct {
	root    *node
	reader  reader
	tape    schemarow.Tape
	printer schemarow.Printer
	shaper  *schemarow.Shaper
	times   value.TimeReader
}

// NewTranscoder returns a transcoder, which reads the times in JSON as times says.
func (s *Schema) NewTranscoder(times value.TimeReader) *Transcoder {
	return &Transcoder{root: s.root, times: times}
}

// ToJSON appends a record as JSON. After an error dst is as it was.
func (t *Transcoder) ToJSON(dst, record []byte) ([]byte, error) {
	t.tape = t.tape[:0]
	t.reader.start(record)
	if err := t.reader.finish(record, t.reader.walk(t.root, record, 0, 0, &t.tape)); err != nil {
		return dst, err
	}
	return t.printer.Append(dst, t.tape)
}

// FromJSON appends JSON as a record. After an error dst is as it was.
func (t *Transcoder) FromJSON(dst, text []byte) ([]byte, error) {
	if t.shaper == nil {
		t.shaper = schemarow.NewJSONShaper(t.root, t.times)
	}
	tape, err := t.shaper.JSON(text)
	return appendTape(dst, tape, err)
}

func appendTape(dst []byte, tape schemarow.Tape, err error) ([]byte, error) {
	if err != nil {
		return dst, err
	}
	out, err := appendValue(dst, tape, 0)
	if err != nil {
		return dst, err
	}
	return out, nil
}

func appendBytes(dst, b []byte) []byte { return append(binary.AppendVarint(dst, int64(len(b))), b...) }

func appendValue(dst []byte, tape schemarow.Tape, at int) (_ []byte, err error) {
	v := &tape[at]
	if v.Node != nil && v.Node.Wire == wireUnion {
		dst, at = binary.AppendVarint(dst, v.More), at+1
		v = &tape[at]
	}
	if v.Node == nil {
		return dst, nil
	}
	switch n := v.Node; n.Wire {
	case wireBoolean:
		return append(dst, byte(v.Int)), nil
	case wireVarint, wireEnum:
		if n.Kind == schemarow.Duration && v.More != 0 {
			return dst, value.ErrMonths
		}
		return binary.AppendVarint(dst, v.Int), nil
	case wireFloat:
		return binary.LittleEndian.AppendUint32(dst, uint32(v.Int)), nil
	case wireDouble:
		return binary.LittleEndian.AppendUint64(dst, uint64(v.Int)), nil
	case wireBytes:
		return appendBytes(dst, v.Text), nil
	case wireFixed:
		return appendFixed(dst, v)
	case wireBigDecimal:
		var inner [32]byte
		return appendBytes(dst, binary.AppendVarint(appendBytes(inner[:0], v.Text), v.Int)), nil
	case wireScaledDecimal:
		return appendBytes(binary.AppendVarint(dst, v.Int), v.Text), nil
	case wireRecord:
		for i, at := 0, at+1; i < len(n.Fields) && err == nil; i, at = i+1, tape.Next(at) {
			if f := &n.Fields[i]; f.Virtual {
				continue
			} else if tape[at].Node == nil {
				dst = append(dst, f.Default...)
			} else {
				dst, err = appendValue(dst, tape, at)
			}
		}
		return dst, err
	}
	return appendItems(dst, tape, at)
}

func appendItems(dst []byte, tape schemarow.Tape, at int) (_ []byte, err error) {
	count, end := int64(0), tape.Next(at)
	for i := at + 1; i < end; i = tape.Next(i) {
		count++
	}
	if tape[at].Node.Key != nil {
		count /= 2
	}
	if count > 0 {
		dst = binary.AppendVarint(dst, count)
	}
	for at++; at < end && err == nil; at = tape.Next(at) {
		dst, err = appendValue(dst, tape, at)
	}
	return append(dst, 0), err
}

var errDuration = errors.New("an Avro duration cannot be negative, or have more than 32 bits of days or months")

func appendFixed(dst []byte, v *schemarow.Value) ([]byte, error) {
	if v.Node.Kind == schemarow.Duration {
		for _, part := range [...]int64{v.More, v.Int / day, v.Int % day} {
			if part < 0 || part > math.MaxUint32 {
				return dst, errDuration
			}
			dst = binary.LittleEndian.AppendUint32(dst, uint32(part))
		}
		return dst, nil
	}
	for range v.Node.Size - len(v.Text) { // only a decimal is short
		dst = append(dst, byte(int8(v.Text[0])>>7))
	}
	return append(dst, v.Text...), nil
}
