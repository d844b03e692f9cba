package parquetrow

import (
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/value"
)

type nodeKind uint8

const (
	scalarNode nodeKind = iota
	structNode
	listNode
	mapNode
)

// schemaNode is a column or a part of one, with the format's many spellings of lists and maps made one.
type schemaNode struct {
	name string
	kind nodeKind
	// parts are a struct's fields, a list's element, or a map's key and value.
	parts []*schemaNode
	// defined is the least definition level at which it is not null. One more means that a list or map has items.
	defined uint8
	// repeats is the repetition level of the second and later items of a list or map, or the greatest that a scalar has.
	repeats uint8
	// leaves are the scalars within it, in the file's order.
	leaves []*schemaNode
	// bare means that it is a list only by being a repeated field.
	bare bool
	// unsupported names a type within it that cannot be read.
	unsupported string

	// Of a scalar.
	scalar
	physical format.Type
	width    int // in bytes, or 0 if each value has its own
	chunk    int // its place in a row group
}

// schemaParser makes a tree of the footer's list of elements.
type schemaParser struct {
	elements []format.SchemaElement
	leaves   int
	numbers  map[int]bool // by leaf
}

func (p *schemaParser) columns() ([]*schemaNode, error) {
	if len(p.elements) == 0 {
		return nil, damaged("it has no schema")
	}
	root := &p.elements[0]
	p.elements = p.elements[1:]
	return p.children(root, &schemaNode{}, 0)
}

func (p *schemaParser) children(e *format.SchemaElement, parent *schemaNode, depth int) (parts []*schemaNode, err error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("its columns are nested past the limit of %d levels", maxNesting)
	}
	for range e.NumChildren.V {
		if len(p.elements) == 0 {
			return nil, damaged("its schema ends within %q", e.Name)
		}
		part, err := p.node(parent, depth)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func (p *schemaParser) node(parent *schemaNode, depth int) (n *schemaNode, err error) {
	e := &p.elements[0]
	p.elements = p.elements[1:]
	n = &schemaNode{name: strings.ToValidUTF8(e.Name, "\ufffd"), defined: parent.defined, repeats: parent.repeats}
	if e.RepetitionType.V != format.Required {
		n.defined++
	}
	if e.RepetitionType.V == format.Repeated {
		n.repeats++
	}
	if e.NumChildren.V <= 0 && e.Type.Valid {
		n.physical, n.chunk, n.leaves = e.Type.V, p.leaves, []*schemaNode{n}
		p.leaves++
		if n.width, err = widthOf(e); n.physical == format.Double && p.numbers[n.chunk] {
			n.scalar = scalar{value.Number, appendNumber}
		} else if err == nil {
			n.scalar, err = scalarOf(e, n.width)
		}
	} else {
		var parts []*schemaNode
		repeatedOnce := e.NumChildren.V == 1 && len(p.elements) > 0 && p.elements[0].RepetitionType.V == format.Repeated
		parts, err = p.children(e, n, depth+1)
		if n.adopt(structNode, parts...); err == nil {
			n.interpret(e, repeatedOnce)
		}
	}
	if err != nil || e.RepetitionType.V != format.Repeated {
		return n, err
	}
	list := &schemaNode{name: n.name, defined: parent.defined, repeats: parent.repeats + 1, bare: true}
	list.adopt(listNode, n)
	return list, nil
}

func (n *schemaNode) adopt(kind nodeKind, parts ...*schemaNode) {
	n.kind, n.parts, n.leaves = kind, parts, nil
	for _, part := range parts {
		if n.leaves = append(n.leaves, part.leaves...); part.unsupported != "" {
			n.unsupported = part.unsupported
		}
	}
}

// interpret makes a list or a map of a group that is marked as one, by the format's rules for older writers too.
func (n *schemaNode) interpret(e *format.SchemaElement, repeatedOnce bool) {
	is := func(t deprecated.ConvertedType) bool { return e.ConvertedType.Valid && e.ConvertedType.V == t }
	isList, isMap := is(deprecated.List), is(deprecated.Map) || is(deprecated.MapKeyValue)
	switch e.LogicalType.Value.(type) {
	case *format.ListType:
		isList = true
	case *format.MapType:
		isMap = true
	case *format.VariantType:
		n.unsupported = "a VARIANT"
	}
	if len(n.parts) == 0 {
		n.unsupported = "a group with no fields"
	}
	if !repeatedOnce || !isList && !isMap {
		return
	}
	n.repeats = n.parts[0].repeats
	item := n.parts[0].parts[0]
	switch fields := item.parts; {
	case item.kind != structNode:
		n.adopt(listNode, item)
	case isMap && len(fields) == 2 && fields[0].kind == scalarNode:
		n.adopt(mapNode, fields...)
	case len(fields) == 1 && item.name != "array" && item.name != n.name+"_tuple" && !fields[0].bare:
		n.adopt(listNode, fields[0])
	default:
		n.adopt(listNode, item)
	}
}

func (n *schemaNode) sqlType() value.Type {
	switch n.kind {
	case scalarNode:
		return n.typ
	case listNode:
		return value.ArrayOf(n.parts[0].sqlType())
	case mapNode:
		return value.MapOf(n.parts[1].sqlType())
	}
	if fields := fieldsOf(n.parts); len(fields) > 0 && n.unsupported == "" {
		return value.StructOf(fields)
	}
	return value.JSON
}

// fieldsOf leaves out those that SQL could not name.
func fieldsOf(nodes []*schemaNode) (fields []value.Field) {
	seen := map[string]bool{"": true}
	for _, n := range nodes {
		if !seen[n.name] {
			seen[n.name], fields = true, append(fields, value.Field{Name: n.name, Type: n.sqlType()})
		}
	}
	return fields
}

func widthOf(e *format.SchemaElement) (int, error) {
	switch e.Type.V {
	case format.Boolean:
		return 1, nil
	case format.Int32, format.Float:
		return 4, nil
	case format.Int64, format.Double:
		return 8, nil
	case format.Int96:
		return 12, nil
	case format.ByteArray:
		return 0, nil
	case format.FixedLenByteArray:
		if n := int(e.TypeLength.V); n > 0 && n <= maxPageBytes {
			return n, nil
		}
	}
	return 0, damaged("column %q is of no known type", e.Name)
}
