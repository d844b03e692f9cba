package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// A framed record starts with the magic byte and its schema's id, in four bytes. In Protobuf, the message's indexes follow.
const (
	magic      = 0
	frameBytes = 5
	// maxDecoders is how many schemas a thread keeps decoders of.
	maxDecoders = 1000
)

// IsFramed reports whether a record starts as a registry's serializers start theirs.
func IsFramed(record []byte) bool {
	return len(record) >= frameBytes && record[0] == magic && record[1] < 0x80
}

// IDOf is the schema's id in a framed record.
func IDOf(record []byte) uint32 { return binary.BigEndian.Uint32(record[1:]) }

// Content is what follows the id in a framed record.
func Content(record []byte) []byte { return record[frameBytes:] }

// Likely reports whether an id is one that a registry would give. They count from 1, or from 100,001.
func Likely(id uint32) bool { return id > 0 && id < 1<<24 }

// Schemas are those that have been fetched from a registry. Any thread may ask.
type Schemas interface {
	// Schema is nil for any other id.
	Schema(id uint32) *Schema
}

// Unresolved is the error for a record whose schema has not been fetched. It is the schema's id.
type Unresolved uint32

func (id Unresolved) Error() string { return fmt.Sprintf("schema %d is not known", uint32(id)) }

// unframer hands each record to a decoder of the schema that it was written with.
type unframer struct {
	spec    Spec
	schemas Schemas
	open    func(layout) Decoder

	// header is the frame of the latest record, and latest its decoder.
	header   []byte
	latest   Decoder
	byHeader map[string]Decoder
	bare     Decoder
}

func newUnframer(spec Spec, schemas Schemas, open func(layout) Decoder) *unframer {
	return &unframer{spec: spec, schemas: schemas, open: open}
}

// opened gives a decoder that refuses every record, if there can be no other.
func (u *unframer) opened(l layout, err error) Decoder {
	if err != nil {
		return refusal{err}
	}
	return u.open(readAs(l, u.spec.Local))
}

type refusal struct{ err error }

func (r refusal) Decode([]byte, int) error { return r.err }

func (u *unframer) Decode(record []byte, row int) error {
	switch local := u.spec.Local; {
	case local == nil, u.spec.Framing == Framed:
	case u.spec.Framing == Bare, !IsFramed(record):
		return u.decodeBare(record, row)
	case local.Format == Avro:
		return u.decodeEither(record, row)
	}
	return u.decodeFramed(record, row)
}

func (u *unframer) decodeBare(record []byte, row int) error {
	if u.bare == nil {
		u.bare = u.opened(u.spec.Local.named(u.spec.Message))
	}
	return u.bare.Decode(record, row)
}

var errAmbiguous = errors.New("it can be read both with a Schema Registry's framing and without; give the stream framed = 'true' or 'false'")

// decodeEither is for Avro, in which a bare record can start as a frame does. Only one reading is likely to end where the record does.
func (u *unframer) decodeEither(record []byte, row int) error {
	if !Likely(IDOf(record)) {
		return u.decodeBare(record, row)
	}
	asFramed, asBare := u.decodeBare(record[frameBytes:], row), u.decodeBare(record, row)
	switch {
	case asBare == nil && asFramed == nil:
		return errAmbiguous
	case asBare == nil:
		return nil
	}
	return u.decodeFramed(record, row)
}

func (u *unframer) decodeFramed(record []byte, row int) error {
	if u.latest == nil || !bytes.HasPrefix(record, u.header) {
		if err := u.choose(record); err != nil {
			return err
		}
	}
	return u.latest.Decode(record[len(u.header):], row)
}

func (u *unframer) choose(record []byte) error {
	if !IsFramed(record) {
		return fmt.Errorf("it does not start with a Schema Registry's framing, as %s = '%s' expects", u.spec.Option("format"), u.spec.Name)
	}
	schema := u.spec.schemaOf(IDOf(record), u.schemas)
	if schema == nil {
		return Unresolved(IDOf(record))
	}
	size, err := schema.indexBytes(record[frameBytes:])
	if err != nil {
		return err
	}
	u.header = append(u.header[:0], record[:frameBytes+size]...)
	if u.latest = u.byHeader[string(u.header)]; u.latest != nil {
		return nil
	} else if u.byHeader == nil || len(u.byHeader) == maxDecoders {
		u.byHeader = map[string]Decoder{}
	}
	u.latest = u.opened(u.spec.layoutOf(schema, u.header[frameBytes:]))
	u.byHeader[string(u.header)] = u.latest
	return nil
}

// schemaOf is nil if a framed record has to wait for its schema.
func (s Spec) schemaOf(id uint32, schemas Schemas) *Schema {
	switch {
	case s.Name == JSONSchema: // the record says all that there is to know
		return anyJSON
	case schemas == nil:
		return s.Local
	}
	return schemas.Schema(id)
}

// layoutOf does not trust the indexes to fit a local file, if the stream names its message.
func (s Spec) layoutOf(schema *Schema, indexes []byte) (layout, error) {
	if schema == s.Local && s.Message != "" {
		return schema.named(s.Message)
	}
	return schema.indexed(indexes)
}
