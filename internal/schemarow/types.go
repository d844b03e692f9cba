package schemarow

import (
	"slices"

	"github.com/weir/weir/internal/value"
)

// Past these a record's type is JSON: named types that use each other can spell out to any size.
const (
	maxTypeDepth    = 32
	maxStructFields = 2000
	maxNestedFields = 20000
)

// Type returns the type of a column that holds the node's values.
func (n *Node) Type() value.Type { return new(typer).typeOf(n) }

// Columns returns the columns of a stream whose records have this type.
func (n *Node) Columns() []value.Field {
	if !n.HasFields() {
		return []value.Field{{Name: ValueName, Type: n.Type()}}
	}
	var t typer
	var columns []value.Field
	for _, record := range append([]*Node{n}, n.Branches...) {
		columns = mergeFields(columns, t.fieldsOf(record))
	}
	return columns
}

type typer struct {
	open   []*Node
	fields int
}

func (t *typer) fieldsOf(record *Node) []value.Field {
	t.open = append(t.open, record)
	fields := make([]value.Field, len(record.Fields))
	for i, f := range record.Fields {
		fields[i] = value.Field{Name: f.Name, Type: t.typeOf(f.Node)}
	}
	t.open = t.open[:len(t.open)-1]
	return fields
}

func (t *typer) typeOf(n *Node) value.Type {
	if n.Kind < Record || n.As != value.Unknown {
		return n.scalarType()
	}
	recursive := slices.ContainsFunc(t.open, func(o *Node) bool { return o == n || n.Kind == Record && o.Kind == Record && o.Name == n.Name })
	if recursive || len(t.open) >= maxTypeDepth {
		return value.JSON
	}
	if n.Kind == Record {
		if t.fields += len(n.Fields); len(n.Fields) == 0 || len(n.Fields) > maxStructFields || t.fields > maxNestedFields {
			return value.JSON
		}
		return value.StructOf(t.fieldsOf(n))
	}
	t.open = append(t.open, n)
	defer func() { t.open = t.open[:len(t.open)-1] }()
	switch n.Kind {
	case Array:
		return value.ArrayOf(t.typeOf(n.Element))
	case Map:
		return value.MapOf(t.typeOf(n.Element))
	}
	common := value.Unknown
	for _, b := range n.Branches {
		if b.Kind != Null {
			common = merge(common, t.typeOf(b))
		}
	}
	if common == value.Unknown {
		return value.JSON
	}
	return common
}

func (n *Node) scalarType() value.Type {
	if n.As != value.Unknown {
		return n.As
	}
	switch n.Kind {
	case Boolean:
		return value.Boolean
	case Integer:
		return value.Bigint
	case Unsigned:
		if n.Narrow {
			return value.Bigint
		}
		return unsignedType
	case Float32, Float64:
		return value.Double
	case String, Bytes, UUID, Enum, TimeOfDay:
		return value.String
	case Decimal:
		if n.Precision == 0 {
			return value.DecimalOf(value.MaxDigits, 9)
		} else if n.Scale > value.MaxDigits {
			return value.String
		}
		return value.DecimalOf(min(n.Precision, value.MaxDigits), n.Scale)
	case Timestamp, LocalTimestamp, Date:
		return value.Timestamp
	case Duration:
		return value.Interval
	}
	return value.JSON
}

var unsignedType = value.DecimalOf(20, 0)

// merge returns a type that holds the values of two.
func merge(a, b value.Type) value.Type {
	number := func(t value.Type) bool { return t.Numeric() && t.Kind() != value.DecimalKind }
	switch {
	case a == b || a == value.Unknown:
		return b
	case number(a) && number(b):
		return value.Number
	case a.Kind() == value.StructKind && b.Kind() == value.StructKind:
		if fields := mergeFields(a.Fields(), b.Fields()); len(fields) <= maxStructFields {
			return value.StructOf(fields)
		}
	}
	return value.JSON
}

func mergeFields(fields, more []value.Field) []value.Field {
	known := make(map[string]int, len(fields))
	for i, f := range fields {
		known[f.Name] = i
	}
	for _, f := range more {
		if i, ok := known[f.Name]; ok {
			fields[i].Type = merge(fields[i].Type, f.Type)
		} else {
			fields = append(fields, f)
		}
	}
	return fields
}
