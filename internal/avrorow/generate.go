package avrorow

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// SchemaFor returns the schema of a record with these columns. Every field can be null and has
// that default, so that a later version may add or drop any.
func SchemaFor(name string, columns []value.Field) (string, error) {
	return generator{}.record(schemarow.LegalName(name), columns)
}

// generator holds the names that records have taken.
type generator map[string]bool

func (g generator) record(name string, fields []value.Field) (string, error) {
	names, err := schemarow.LegalNames(fields)
	if err != nil {
		return "", err
	}
	for g[name] || primitives[name].Wire != wireNull || strings.Contains(" null record enum array map fixed union error ", " "+name+" ") {
		name += "_"
	}
	g[name] = true
	texts := make([]string, len(fields))
	for i, f := range fields {
		text, err := g.nullable(name+"_"+names[i], f.Type)
		if err != nil {
			return "", err
		}
		texts[i] = fmt.Sprintf(`{"name":%q,"type":%s,"default":null}`, names[i], text)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"namespace":"weir","fields":[%s]}`, name, strings.Join(texts, ",")), nil
}

func (g generator) nullable(name string, t value.Type) (string, error) {
	text, err := g.branches(name, t)
	return `["null",` + text + `]`, err
}

// branches is one type, except for a NUMBER.
func (g generator) branches(name string, t value.Type) (string, error) {
	switch t.Kind() {
	case value.BooleanKind:
		return `"boolean"`, nil
	case value.BigintKind:
		return `"long"`, nil
	case value.DoubleKind:
		return `"double"`, nil
	case value.NumberKind:
		return `"long","double"`, nil
	case value.DecimalKind:
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, t.Precision(), t.Scale()), nil
	case value.TimestampKind:
		return `{"type":"long","logicalType":"timestamp-millis"}`, nil
	case value.IntervalKind:
		return `{"type":"long","connect.name":"` + schemarow.IntervalName + `"}`, nil
	case value.JSONKind:
		return `{"type":"string","connect.name":"` + schemarow.JSONName + `"}`, nil
	case value.ArrayKind:
		items, err := g.nullable(name, t.Element())
		return `{"type":"array","items":` + items + `}`, err
	case value.MapKind:
		values, err := g.nullable(name, t.Element())
		return `{"type":"map","values":` + values + `}`, err
	case value.StructKind:
		return g.record(name, t.Fields())
	}
	return `"string"`, nil
}
