package format

import (
	"github.com/weir/weir/internal/avrorow"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

type avroLayout struct{ schema *avrorow.Schema }

// split parts a schema's own text from its references.
func split(sources []Source) (text string, references []schemarow.Reference) {
	for _, s := range sources[:len(sources)-1] {
		references = append(references, schemarow.Reference(s))
	}
	return sources[len(sources)-1].Text, references
}

func parseAvro(sources []Source) (layouts, error) {
	schema, err := avrorow.Parse(split(sources))
	return single{avroLayout{schema}}, err
}

// readAs gives the records of a layout the defaults and the new names of a local schema, if both are Avro's.
func readAs(l layout, local *Schema) layout {
	if writer, isAvro := l.(avroLayout); isAvro && local != nil && local.Format == Avro {
		if reader := local.layouts.(single).layout.(avroLayout); reader != writer {
			return avroLayout{writer.schema.ReadAs(reader.schema)}
		}
	}
	return l
}

func (avroLayout) name() string                      { return "" }
func (avroLayout) indexes() []byte                   { return nil }
func (l avroLayout) columns() ([]value.Field, error) { return l.schema.Columns(), nil }

func (l avroLayout) newDecoder(wanted Wanted, into *jsonrow.Decoder) Decoder {
	return l.schema.NewDecoder(into.Columns, wanted.Declared, wanted.Parts, wanted.Times)
}

func (l avroLayout) newPrinter() printer { return l.schema.NewTranscoder(value.TimeReader{}).ToJSON }

func (l avroLayout) newParser(times value.TimeReader) parser {
	if l.schema.Type().Kind() != value.StructKind {
		return nil
	}
	return l.schema.NewTranscoder(times).FromJSON
}

func (l avroLayout) newEncoder(fields []value.Field) (Encoder, error) {
	return l.schema.NewEncoder(fields, value.TimeReader{})
}
