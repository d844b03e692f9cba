package parquetrow

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/internal/value"
)

const (
	// MaxWrittenColumns counts each field of a STRUCT as one.
	MaxWrittenColumns = 10000
	// maxWrittenDepth keeps levels within a byte. What is nested deeper is written as JSON.
	maxWrittenDepth = 100
)

// Layout is how some columns are written as Parquet. It never changes, so threads can share it.
type Layout struct {
	schema  *parquet.Schema
	columns []*slot
	// kinds are those of the leaves, which are Parquet's columns.
	kinds []parquet.Kind
	// numbers are the places of the leaves that are NUMBERs.
	numbers []string
}

// slot is a column, or a part of one.
type slot struct {
	name string // with the names of the slots around it
	of   value.Type
	// parts are a STRUCT's fields, an ARRAY's element, or a MAP's key and value.
	parts []*slot
	// Its leaves are from first up to end.
	first, end int
	// defined is the definition level of a value that is not NULL, and repeated the repetition level of its items.
	defined, repeated byte
}

// NewLayout keeps the order of the columns. All of them can be NULL.
func NewLayout(columns []value.Field) (*Layout, error) {
	l, root := new(Layout), new(slot)
	group := l.addFields(root, columns, 0)
	if len(l.kinds) > MaxWrittenColumns {
		return nil, fmt.Errorf("its %d columns and nested fields are past the limit of %d for Parquet; write it with format = 'json'", len(l.kinds), MaxWrittenColumns)
	}
	l.schema, l.columns = parquet.NewSchema("schema", group), root.parts
	return l, nil
}

func (l *Layout) addFields(parent *slot, fields []value.Field, depth int) parquet.Node {
	group := orderedGroup{Group: parquet.Group{}}
	for _, f := range fields {
		s := &slot{name: f.Name, of: f.Type, defined: parent.defined + 1, repeated: parent.repeated}
		if depth > 0 {
			s.name = parent.name + "." + f.Name
		}
		node := l.add(s, depth)
		parent.parts, group.Group[f.Name], group.fields = append(parent.parts, s), node, append(group.fields, orderedField{node, f.Name})
	}
	return group
}

func (l *Layout) add(s *slot, depth int) (node parquet.Node) {
	if s.of.Nested() && depth >= maxWrittenDepth || s.of == value.StructOf(nil) { // Parquet has no empty group
		s.of = value.JSON
	}
	item := func(of value.Type, defined byte) parquet.Node {
		s.parts = append(s.parts, &slot{name: s.name, of: of, defined: defined, repeated: s.repeated})
		return l.add(s.parts[len(s.parts)-1], depth+1)
	}
	switch s.first = len(l.kinds); s.of.Kind() {
	case value.StructKind:
		node = l.addFields(s, s.of.Fields(), depth+1)
	case value.ArrayKind:
		s.repeated++
		node = parquet.List(item(s.of.Element(), s.defined+2))
	case value.MapKind:
		s.repeated++
		node = parquet.Map(item(value.String, s.defined+1), item(s.of.Element(), s.defined+2))
	default:
		if node = writtenLeaf(s.of); s.of == value.Number {
			l.numbers = append(l.numbers, strconv.Itoa(len(l.kinds)))
		}
		l.kinds = append(l.kinds, node.Type().Kind())
	}
	s.end = len(l.kinds)
	return parquet.Optional(node)
}

const wideDecimalBytes = 16

// writtenLeaf makes text of an INTERVAL, since Parquet's cannot be negative.
func writtenLeaf(t value.Type) parquet.Node {
	switch t.Kind() {
	case value.BooleanKind:
		return parquet.Leaf(parquet.BooleanType)
	case value.BigintKind:
		return parquet.Int(64)
	case value.DoubleKind, value.NumberKind:
		return parquet.Leaf(parquet.DoubleType)
	case value.TimestampKind:
		return parquet.Timestamp(parquet.Millisecond)
	case value.JSONKind:
		return parquet.JSON()
	case value.DecimalKind:
		stored := parquet.FixedLenByteArrayType(wideDecimalBytes)
		if t.Precision() <= 9 {
			stored = parquet.Int32Type
		} else if t.Precision() <= 18 {
			stored = parquet.Int64Type
		}
		return parquet.Decimal(t.Scale(), t.Precision(), stored)
	}
	return parquet.String()
}

// orderedGroup keeps its fields in their order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// GoType is never used to hold a row. The library would make a struct, for which not every name will do.
func (orderedGroup) GoType() reflect.Type { return reflect.TypeFor[map[string]any]() }

type orderedField struct {
	parquet.Node
	name string
}

func (f orderedField) Name() string { return f.name }

func (f orderedField) Value(base reflect.Value) reflect.Value {
	return base.MapIndex(reflect.ValueOf(f.name))
}
