package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/avrorow"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/protorow"
	"github.com/weir/weir/internal/value"
)

// Limits on a schema, together with all that it refers to.
const (
	MaxSchemaBytes = 8 << 20
	MaxReferences  = 500
)

// Source is a schema's text.
type Source struct {
	// Name is what others refer to it by: an import's path, a type's name or a $ref.
	Name string `json:"name"`
	Text string `json:"text"`
}

// Schema is an Avro, Protobuf or JSON schema. It does not change, so threads can share it.
type Schema struct {
	Format string
	// Sources are all that it refers to, each after those that it refers to itself, and then its own.
	Sources []Source
	layouts
}

// layouts are the kinds of record that a schema describes. Only Protobuf has more than one.
type layouts interface {
	// named gives the first if the name is empty.
	named(message string) (layout, error)
	// indexBytes is the length of what follows the id in a frame, and indexed the layout that this names.
	indexBytes(afterID []byte) (int, error)
	indexed(indexes []byte) (layout, error)
}

// layout is one kind of record.
type layout interface {
	// name is a message's, and otherwise empty.
	name() string
	columns() ([]value.Field, error)
	// newDecoder fills the JSON decoder's columns.
	newDecoder(wanted Wanted, into *jsonrow.Decoder) Decoder
	newPrinter() printer
	// newParser is nil for a layout that is no record.
	newParser(times value.TimeReader) parser
	newEncoder(fields []value.Field) (Encoder, error)
	indexes() []byte
}

// printer writes a whole record as JSON.
type printer func(dst, record []byte) ([]byte, error)

// parser is the reverse.
type parser func(dst, object []byte) ([]byte, error)

// single is a schema with one layout.
type single struct{ layout }

func (s single) named(string) (layout, error)   { return s.layout, nil }
func (s single) indexed([]byte) (layout, error) { return s.layout, nil }
func (single) indexBytes([]byte) (int, error)   { return 0, nil }

// Parse takes sources in the order that a Schema has them.
func Parse(format string, sources []Source) (s *Schema, err error) {
	s = &Schema{Format: format, Sources: sources}
	switch format {
	case Avro:
		s.layouts, err = parseAvro(sources)
	case Protobuf:
		s.layouts, err = parseProtobuf(sources)
	case JSONSchema:
		s.layouts, err = parseJSONSchema(sources)
	default:
		err = fmt.Errorf("the format %q has no schemas", format)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// recordName is not the topic's, so that equal keys have the same bytes, and so one partition, in every topic.
func (s Spec) recordName() string {
	if s.Key {
		return "Key"
	}
	return "Value"
}

// SchemaFor returns one that holds any row with these columns.
func SchemaFor(spec Spec, fields []value.Field) (*Schema, error) {
	name := spec.recordName()
	var text string
	var err error
	switch spec.Name {
	case Avro:
		text, err = avrorow.SchemaFor(name, fields)
	case Protobuf:
		text, err = protorow.SchemaFor(name, fields)
	default:
		text = jsonSchemaFor(name, fields)
	}
	if err != nil {
		return nil, err
	}
	return Parse(spec.Name, []Source{{Text: text}})
}

// Own is the schema's own text.
func (s *Schema) Own() Source { return s.Sources[len(s.Sources)-1] }

// Columns are those of a message, or with no name, of the first.
func (s *Schema) Columns(message string) ([]value.Field, error) {
	l, err := s.named(message)
	if err != nil {
		return nil, err
	}
	return l.columns()
}

// Has says what is wrong with a message's name.
func (s *Schema) Has(message string) error {
	_, err := s.named(message)
	return err
}

// Frame is the start of a record of this schema, up to its content.
func (s *Schema) Frame(record []byte) ([]byte, error) {
	size, err := s.indexBytes(record[frameBytes:])
	return record[:frameBytes+size], err
}

// ColumnsOf are those of the records that start with a frame. latest, unless it is nil, is a later
// version of the schema, whose columns come first.
func (s *Schema) ColumnsOf(frame []byte, latest *Schema) ([]value.Field, error) {
	l, err := s.indexed(frame[frameBytes:])
	if err != nil {
		return nil, err
	}
	columns, err := l.columns()
	if latest != nil && err == nil {
		if newer, err := latest.Columns(l.name()); err == nil {
			return MergeColumns(newer, columns), nil
		}
	}
	return columns, err
}

// MergeVersions takes the columns of each version, oldest first. Those of the newest lead.
func MergeVersions(versions [][]value.Field) (columns []value.Field) {
	for _, version := range versions {
		columns = MergeColumns(version, columns)
	}
	return columns
}

// MergeColumns adds to some columns what only the others have, and widens them to hold the others' values.
func MergeColumns(columns, others []value.Field) []value.Field { return merge(columns, others, true) }

// AddGuesses is MergeColumns for those inferred from plain JSON, whose NUMBER says less than a schema's BIGINT.
func AddGuesses(columns, guesses []value.Field) []value.Field { return merge(columns, guesses, false) }

func merge(columns, others []value.Field, stated bool) []value.Field {
	columns = slices.Clone(columns)
	for _, other := range others {
		i := slices.IndexFunc(columns, func(f value.Field) bool { return f.Name == other.Name })
		if i < 0 && !slices.ContainsFunc(columns, func(f value.Field) bool { return strings.EqualFold(f.Name, other.Name) && !slices.Contains(others, f) }) {
			columns = append(columns, other)
		} else if i >= 0 {
			columns[i].Type = widen(columns[i].Type, other.Type, stated)
		}
	}
	return columns
}

// widen leaves a type as it is unless both are numbers, or of one kind.
func widen(t, other value.Type, stated bool) value.Type {
	switch {
	case stated && t == value.Bigint && (other == value.Double || other == value.Number):
		return value.Number
	case t.Kind() != other.Kind():
		return t
	}
	switch t.Kind() {
	case value.StructKind:
		return value.StructOf(merge(t.Fields(), other.Fields(), stated))
	case value.ArrayKind:
		return value.ArrayOf(widen(t.Element(), other.Element(), stated))
	case value.MapKind:
		return value.MapOf(widen(t.Element(), other.Element(), stated))
	case value.DecimalKind:
		scale := max(t.Scale(), other.Scale())
		return value.DecimalOf(min(scale+max(t.Precision()-t.Scale(), other.Precision()-other.Scale()), value.MaxDigits), scale)
	}
	return t
}
