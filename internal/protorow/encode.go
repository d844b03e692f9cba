package protorow

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// Encoder writes rows as messages.
type Encoder struct {
	root   *field
	shaper *schemarow.Shaper
}

// NewEncoder returns an encoder of rows with these columns, which go to the fields of their names,
// or says why the message cannot take them.
func (s *Schema) NewEncoder(columns []value.Field, times value.TimeReader) (*Encoder, error) {
	shaper, err := schemarow.NewShaper(s.root.node, columns, times)
	if err != nil {
		return nil, err
	}
	return &Encoder{s.root, shaper}, nil
}

// Append writes one row, which may take no bytes. After an error dst is as it was.
func (e *Encoder) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	tape, err := e.shaper.Row(columns, row)
	return appendTape(dst, e.root.message, tape, err)
}

// Transcoder converts whole messages to and from plain JSON, in which every field has its column's name and value.
type Transcoder struct {
	root    *field
	reader  reader
	printer schemarow.Printer
	shaper  *schemarow.Shaper
	times   value.TimeReader
}

// NewTranscoder returns a transcoder, which reads the times in JSON as times says.
func (s *Schema) NewTranscoder(times value.TimeReader) *Transcoder {
	return &Transcoder{root: s.root, reader: reader{tape: new(schemarow.Tape)}, times: times}
}

// ToJSON appends a message as JSON. After an error dst is as it was.
func (t *Transcoder) ToJSON(dst, record []byte) ([]byte, error) {
	if len(record) > math.MaxInt32 {
		return dst, errTooLong
	}
	if err := t.reader.read(t.root, []occurrence{{bits: span(0, len(record))}}, record, 0); err != nil {
		return dst, err
	}
	return t.printer.Append(dst, *t.reader.tape)
}

// FromJSON appends JSON as a message. After an error dst is as it was.
func (t *Transcoder) FromJSON(dst, text []byte) ([]byte, error) {
	if t.shaper == nil {
		t.shaper = schemarow.NewJSONShaper(t.root.node, t.times)
	}
	tape, err := t.shaper.JSON(text)
	return appendTape(dst, t.root.message, tape, err)
}

func appendTape(dst []byte, m *message, tape schemarow.Tape, err error) ([]byte, error) {
	if err != nil {
		return dst, err
	}
	out, err := appendMessage(dst, m, tape, 0)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// appendMessage writes the fields of the value at a position.
func appendMessage(dst []byte, m *message, tape schemarow.Tape, at int) (_ []byte, err error) {
	switch v := &tape[at]; {
	case m.known.scalar():
		parts, err := m.divide(v)
		for i := range m.fields {
			if f := &m.fields[i]; !isZero(&parts[i]) {
				dst = f.appendScalar(protowire.AppendTag(dst, f.number, f.wire), &parts[i])
			}
		}
		return dst, err
	case m.known == knownContainer:
		return appendField(dst, &m.fields[0], tape, at)
	case m.known == knownValue:
		return appendOne(dst, &m.fields[v.More], tape, at+1)
	}
	var room [8]*field
	chosen := room[:0]
	for i, at := 0, at+1; i < len(m.fields); i, at = i+1, tape.Next(at) {
		f := &m.fields[i]
		if tape[at].Node == nil {
			continue
		}
		if f.oneof >= 0 {
			if rival := slices.IndexFunc(chosen, func(other *field) bool { return other.oneof == f.oneof }); rival >= 0 {
				return dst, fmt.Errorf("%s and %s are in one oneof, so one of them must be NULL", chosen[rival].name, f.name)
			}
			chosen = append(chosen, f)
		}
		if f.presence && f.message == nil {
			dst = f.appendScalar(protowire.AppendTag(dst, f.number, f.wire), &tape[at])
		} else if dst, err = appendField(dst, f, tape, at); err != nil {
			return dst, fmt.Errorf("field %s: %w", f.name, err)
		}
	}
	return dst, nil
}

func isZero(v *schemarow.Value) bool { return v.Int == 0 && len(v.Text) == 0 }

func appendField(dst []byte, f *field, tape schemarow.Tape, at int) (_ []byte, err error) {
	end := tape.Next(at)
	switch {
	case !f.repeated && !f.presence && isZero(&tape[at]), f.repeated && end == at+1:
		return dst, nil
	case !f.repeated:
		return appendOne(dst, f, tape, at)
	case f.packed:
		dst, start := open(dst, f.number)
		for at++; at < end; at++ {
			dst = f.appendScalar(dst, &tape[at])
		}
		return seal(dst, start), nil
	}
	for at++; at < end && err == nil; at = tape.Next(at) {
		if f.whole.Kind != schemarow.Map {
			dst, err = appendOne(dst, f, tape, at)
			continue
		}
		var start int
		dst, start = open(dst, f.number)
		if dst, err = appendOne(dst, &f.message.fields[0], tape, at); err == nil {
			dst, err = appendOne(dst, &f.message.fields[1], tape, at+1)
		}
		dst, at = seal(dst, start), at+1
	}
	return dst, err
}

// appendOne writes one value with its tag.
func appendOne(dst []byte, f *field, tape schemarow.Tape, at int) (_ []byte, err error) {
	switch {
	case f.message == nil:
		return f.appendScalar(protowire.AppendTag(dst, f.number, f.wire), &tape[at]), nil
	case f.wire == protowire.StartGroupType:
		dst, err = appendMessage(protowire.AppendTag(dst, f.number, f.wire), f.message, tape, at)
		return protowire.AppendTag(dst, f.number, protowire.EndGroupType), err
	}
	dst, start := open(dst, f.number)
	dst, err = appendMessage(dst, f.message, tape, at)
	return seal(dst, start), err
}

func (f *field) appendScalar(dst []byte, v *schemarow.Value) []byte {
	switch {
	case f.wire == protowire.BytesType:
		return protowire.AppendBytes(dst, v.Text)
	case f.wire == protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(v.Int))
	case f.wire == protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, uint64(v.Int))
	case f.kind == protoreflect.Sint32Kind || f.kind == protoreflect.Sint64Kind:
		return binary.AppendVarint(dst, v.Int)
	}
	return binary.AppendUvarint(dst, uint64(v.Int))
}

// open starts a field whose length seal will give, and leaves one byte for that.
func open(dst []byte, number protowire.Number) (_ []byte, start int) {
	dst = append(protowire.AppendTag(dst, number, protowire.BytesType), 0)
	return dst, len(dst)
}

func seal(dst []byte, start int) []byte {
	if size := len(dst) - start; size < 0x80 {
		dst[start-1] = byte(size)
		return dst
	}
	var length [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start-1, start, length[:binary.PutUvarint(length[:], uint64(len(dst)-start))]...)
}
