// Package format reads and writes the values and keys of topics: JSON, CSV, plain text, Java's
// integers, Kafka Connect's envelopes, and Avro, Protobuf and JSON Schema with or without a Schema Registry's framing.
// It reaches no network: whoever calls it fetches the schemas that it finds it lacks.
package format

import (
	"errors"

	"github.com/weir/weir/internal/value"
)

// The formats. With no name, a value's is detected and a key's is Raw.
const (
	JSON       = "json"
	CSV        = "csv"
	Raw        = "raw"
	Avro       = "avro"
	Protobuf   = "protobuf"
	JSONSchema = "json-schema"
	// ConnectJSON is a schema and a payload in each record, as Kafka Connect's JsonConverter has them.
	ConnectJSON = "connect-json"
	Int         = "int"
	Long        = "long"
)

// Spec is how a topic's values, or its keys, are written.
type Spec struct {
	Name string
	// Key means that it describes keys.
	Key bool
	// Delimiter and Decimal are CSV's. Zero is a comma, and a point.
	Delimiter, Decimal byte
	// Local is the schema in the stream's own file, or nil. Message names one of a Protobuf schema's.
	Local   *Schema
	Message string
	// Subject is where a registry keeps the topic's schemas.
	Subject string
	Framing Framing
}

// Framing says whether records of a Local schema start with a registry's id.
type Framing uint8

// The framings. With Either, each record shows which it is, and rows are written framed if there is a registry.
const (
	Either Framing = iota
	Framed
	Bare
)

// KeyType is the type of the column _key.
func (s Spec) KeyType() value.Type {
	switch s.Name {
	case "", Raw:
		return value.String
	case Int, Long:
		return value.Bigint
	case CSV:
		return value.ArrayOf(value.String)
	}
	return value.JSON
}

// StandIn is the format of keys where there is no topic: text that reads as the same _key.
func (s Spec) StandIn() Spec {
	switch {
	case s.Versioned():
		return Spec{Name: JSON, Key: true}
	case s.Name == Int, s.Name == Long:
		return Spec{Name: Raw, Key: true}
	}
	return s
}

// NeedsRegistry reports whether no record can be read without one.
func (s Spec) NeedsRegistry() bool { return (s.Name == Avro || s.Name == Protobuf) && s.Local == nil }

// HasSchema reports whether records are written with one that is kept apart from them.
func (s Spec) HasSchema() bool { return s.Name == Avro || s.Name == Protobuf || s.Name == JSONSchema }

// Versioned reports whether a record holds its schema or an id for it, so that equal rows can differ in their bytes.
func (s Spec) Versioned() bool { return s.HasSchema() || s.Name == ConnectJSON }

// Option is the name in SQL of an option such as format, which for keys is key_format.
func (s Spec) Option(name string) string {
	if s.Key {
		return "key_" + name
	}
	return name
}

// Decoder fills one row of the columns that it was made for. After an error the row is unspecified.
type Decoder interface {
	Decode(record []byte, row int) error
}

// Encoder writes one row. Each thread needs its own.
type Encoder interface {
	Append(dst []byte, columns []*value.Column, row int) ([]byte, error)
}

// ErrNull is an Encoder's way to say that the row is written as Kafka's null.
var ErrNull = errors.New("it is NULL")
