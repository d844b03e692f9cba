package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// anyJSON stands for a JSON schema that there is no need to fetch.
var anyJSON = &Schema{Format: JSONSchema, layouts: single{jsonLayout{}}}

// jsonLayout is a JSON schema's. Records are plain JSON, and are not validated.
type jsonLayout struct{ sources []Source }

func parseJSONSchema(sources []Source) (layouts, error) {
	for _, s := range sources {
		if _, err := jsonrow.Check([]byte(s.Text)); err != nil {
			return nil, err
		}
	}
	return single{jsonLayout{sources}}, nil
}

func (jsonLayout) name() string    { return "" }
func (jsonLayout) indexes() []byte { return nil }

func (jsonLayout) newDecoder(_ Wanted, into *jsonrow.Decoder) Decoder { return into }

func (jsonLayout) newPrinter() printer {
	return func(dst, record []byte) ([]byte, error) {
		text, err := jsonrow.Check(record)
		if bytes.IndexByte(text, '\n') < 0 {
			return append(dst, text...), err
		}
		return jsonrow.NewConverter(value.JSON, value.TimeReader{}).Append(dst, text)
	}
}

// newParser gives the top level's scalars their properties' types, which those of a CSV file may lack, and copies the rest.
func (l jsonLayout) newParser(times value.TimeReader) parser {
	t, converters, omitted, timed := newJSONTyper(l.sources), map[string]*jsonrow.Converter{}, map[string]bool{}, map[string]bool{}
	columns, _ := l.columns() // with none, everything is copied
	nulls := t.nullsOf(t.own(), value.StructOf(columns))
	for i, c := range columns {
		if omitted[c.Name] = nulls != nil && nulls.omitted[i]; !c.Type.Nested() {
			converters[c.Name], timed[c.Name] = jsonrow.NewConverter(c.Type, times), c.Type == value.Timestamp
		}
	}
	return func(dst, object []byte) (_ []byte, err error) {
		dst = append(dst, '{')
		for items := jsonrow.ItemsOf(object); items.Next(); {
			name := jsonNode{text: items.Name}.word()
			if omitted[name] && items.Value[0] == 'n' {
				continue
			}
			if dst = append(append(dst, items.Name...), ':'); converters[name] == nil || timed[name] && isDateTime(items.Value) {
				dst = append(dst, items.Value...)
			} else if dst, err = converters[name].Append(dst, items.Value); err != nil {
				return nil, fmt.Errorf("property %s: %w", value.QuoteName(name), err)
			}
			dst = append(dst, ',')
		}
		return jsonrow.Close(dst, '}'), nil
	}
}

// isDateTime reports whether a time is already in JSON Schema's form, with digits that converting it would cut.
func isDateTime(text []byte) bool {
	_, err := time.Parse(time.RFC3339, jsonNode{text: text}.word())
	return err == nil
}

func (l jsonLayout) columns() ([]value.Field, error) {
	if t := typeOfJSONSchema(l.sources); t.Kind() == value.StructKind {
		return t.Fields(), nil
	}
	return nil, errors.New("the JSON schema is not that of an object with properties")
}

func (l jsonLayout) newEncoder(fields []value.Field) (Encoder, error) {
	if t := typeOfJSONSchema(l.sources); t.Kind() == value.StructKind {
		properties := t.Fields()
		for _, f := range fields {
			if !slices.ContainsFunc(properties, func(p value.Field) bool { return p.Name == f.Name }) {
				return nil, fmt.Errorf("the schema has no property %s", value.QuoteName(f.Name))
			}
		}
	}
	t := newJSONTyper(l.sources)
	if nulls := t.nullsOf(t.own(), value.StructOf(fields)); nulls != nil {
		return &omittingEncoder{jsonEncoder: newJSONEncoder(fields), nulls: nulls}, nil
	}
	return newJSONEncoder(fields), nil
}

// jsonSchemaFor closes its objects, since a registry lets a later version add properties only to those.
func jsonSchemaFor(title string, fields []value.Field) string {
	text := fmt.Appendf(nil, `{"$schema":"http://json-schema.org/draft-07/schema#","title":%q,`, title)
	return string(append(appendProperties(text, fields), '}'))
}

func appendProperties(dst []byte, fields []value.Field) []byte {
	dst = append(dst, `"type":"object","additionalProperties":false,"properties":{`...)
	for _, f := range fields {
		dst = append(appendJSONType(append(jsonrow.AppendString(dst, []byte(f.Name)), ':'), f.Type), ',')
	}
	return jsonrow.Close(dst, '}')
}

func appendJSONType(dst []byte, t value.Type) []byte {
	if t == value.JSON {
		return append(dst, "{}"...)
	}
	switch dst = append(dst, `{"oneOf":[{"type":"null"},{`...); t.Kind() {
	case value.BooleanKind:
		dst = append(dst, `"type":"boolean"`...)
	case value.BigintKind:
		dst = append(dst, `"type":"integer"`...)
	case value.DoubleKind:
		dst = append(dst, `"type":"number","connect.type":"float64"`...)
	case value.NumberKind:
		dst = append(dst, `"type":"number"`...)
	case value.DecimalKind:
		dst = fmt.Appendf(dst, `"type":"number","title":%q,"connect.type":"bytes","connect.version":1,"connect.parameters":{"scale":"%d","connect.decimal.precision":"%d"}`,
			schemarow.DecimalName, t.Scale(), t.Precision())
	case value.TimestampKind:
		dst = append(dst, `"type":"string","format":"date-time"`...)
	case value.ArrayKind:
		dst = appendJSONType(append(dst, `"type":"array","items":`...), t.Element())
	case value.MapKind:
		dst = appendJSONType(append(dst, `"type":"object","connect.type":"map","additionalProperties":`...), t.Element())
	case value.StructKind:
		dst = appendProperties(dst, t.Fields())
	default:
		dst = append(dst, `"type":"string"`...)
	}
	return append(dst, "}]}"...)
}
