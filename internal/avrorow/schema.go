// Package avrorow converts between Avro's binary encoding and rows of columns, allocating nothing
// per record. Framing is the caller's job. A Schema can be shared; nothing made from it can.
package avrorow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// Schema is a parsed Avro schema.
type Schema struct{ root *node }

type node = schemarow.Node

// How a node is laid out.
const (
	wireNull uint8 = iota
	wireBoolean
	wireVarint
	wireFloat
	wireDouble
	wireBytes
	wireFixed
	wireEnum
	wireBigDecimal    // bytes that hold the digits as bytes, and the scale
	wireScaledDecimal // Debezium's record of the scale and the digits
	wireRecord
	wireArray
	wireMap
	wireUnion
)

// branchField names the record that a union of several holds.
const branchField = "_type"

// Parse reads a schema whose named types may be defined in the references, in any order.
func Parse(text string, references []schemarow.Reference) (*Schema, error) {
	var cache avro.SchemaCache
	b := builder{named: map[string]*node{}, defaults: map[*schemarow.Field]any{}}
	parse := func(text string) (*node, error) {
		parsed, err := cache.Parse(hideAttributes(strings.TrimPrefix(text, "\ufeff")), avro.WithLaxNames(nil))
		if err != nil {
			return nil, err
		}
		return b.build(parsed.Root(), "")
	}
	seen := map[string]bool{}
	pending := slices.DeleteFunc(slices.Clone(references), func(r schemarow.Reference) (again bool) {
		again, seen[r.Text] = seen[r.Text], true
		return again
	})
	for len(pending) > 0 {
		var first error
		before := len(pending)
		pending = slices.DeleteFunc(pending, func(r schemarow.Reference) bool {
			_, err := parse(r.Text)
			if err != nil && first == nil {
				first = fmt.Errorf("invalid Avro schema in the reference %s: %w", r.Name, err)
			}
			return err == nil
		})
		if len(pending) == before {
			return nil, first
		}
	}
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("invalid Avro schema: %w", err)
	}
	b.encodeDefaults()
	b.nameBranches()
	return &Schema{root}, nil
}

// Columns returns a record's fields. Any other schema has one column, called value.
func (s *Schema) Columns() []value.Field { return s.root.Columns() }

// Type returns the type of a whole value, such as a key.
func (s *Schema) Type() value.Type { return s.root.Type() }

// builder turns the library's tree into nodes.
type builder struct {
	named    map[string]*node
	unions   []*node
	defaults map[*schemarow.Field]any
	steps    int
}

var (
	stringNode = &node{Kind: schemarow.String, Wire: wireBytes, Name: "string"}
	primitives = map[string]node{
		"null":    {Kind: schemarow.Null, Wire: wireNull},
		"boolean": {Kind: schemarow.Boolean, Wire: wireBoolean},
		"int":     {Kind: schemarow.Integer, Wire: wireVarint, Narrow: true},
		"long":    {Kind: schemarow.Integer, Wire: wireVarint},
		"float":   {Kind: schemarow.Float32, Wire: wireFloat},
		"double":  {Kind: schemarow.Float64, Wire: wireDouble},
		"bytes":   {Kind: schemarow.Bytes, Wire: wireBytes},
		"string":  {Kind: schemarow.String, Wire: wireBytes},
	}
)

func (b *builder) build(s *avro.SchemaNode, namespace string) (n *node, err error) {
	if primitive, ok := primitives[s.Type]; ok {
		n, primitive.Name = &primitive, s.Type
		annotate(n, s)
		return n, nil
	}
	switch {
	case s.Type == "array" && s.Items != nil:
		n = &node{Kind: schemarow.Array, Wire: wireArray, Name: s.Type}
		n.Element, err = b.build(s.Items, namespace)
	case s.Type == "map" && s.Values != nil:
		n = &node{Kind: schemarow.Map, Wire: wireMap, Name: s.Type, Key: stringNode}
		n.Element, err = b.build(s.Values, namespace)
	case s.Type == "union" && s.Branches != nil:
		n = &node{Kind: schemarow.Union, Wire: wireUnion, Name: "a union", Branches: make([]*node, len(s.Branches))}
		for i := 0; i < len(s.Branches) && err == nil; i++ {
			n.Branches[i], err = b.build(&s.Branches[i], namespace)
		}
		b.unions = append(b.unions, n)
	case s.Name != "" && slices.Contains([]string{"record", "error", "enum", "fixed"}, s.Type):
		return b.define(s)
	default:
		if n = cmp.Or(b.named[fullName(s.Type, namespace)], b.named[s.Type]); n == nil {
			err = fmt.Errorf("unknown type %q", s.Type)
		}
	}
	return n, err
}

func fullName(name, namespace string) string {
	if strings.Contains(name, ".") || namespace == "" {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func (b *builder) define(s *avro.SchemaNode) (n *node, err error) {
	name := fullName(s.Name, s.Namespace)
	if n = b.named[name]; n != nil { // the library repeats what a reference defined
		return n, nil
	}
	n = &node{Name: name}
	switch b.named[name] = n; s.Type {
	case "enum":
		n.Kind, n.Wire = schemarow.Enum, wireEnum
		for i, symbol := range s.Symbols {
			n.Symbols = append(n.Symbols, schemarow.Symbol{Name: []byte(symbol), Number: int64(i)})
		}
	case "fixed":
		n.Kind, n.Wire, n.Fixed, n.Size = schemarow.Bytes, wireFixed, true, s.Size
	default:
		n.Kind, n.Wire, n.Fields = schemarow.Record, wireRecord, make([]schemarow.Field, len(s.Fields))
		for i := range s.Fields {
			from, f := &s.Fields[i], &n.Fields[i]
			f.Name, f.Aliases = from.Name, from.Aliases
			if f.Node, err = b.build(&from.Type, name[:max(strings.LastIndex(name, "."), 0)]); err != nil {
				return nil, err
			}
			b.defaults[f] = from.Props[hidden+"default"] // with none, a field that can be null is
		}
	}
	annotate(n, s)
	return n, nil
}

// nameBranches gives each record in a union of several a field with its name, which is otherwise lost.
func (b *builder) nameBranches() {
	for _, union := range b.unions {
		records := 0
		for _, branch := range union.Branches {
			if branch.Kind == schemarow.Record {
				records++
			}
		}
		for i, branch := range union.Branches {
			if records < 2 || branch.Kind != schemarow.Record || fieldIndex(branch, branchField) >= 0 {
				continue
			}
			name := &node{Kind: schemarow.Enum, Wire: wireEnum, Name: branch.Name, Symbols: []schemarow.Symbol{{Name: []byte(branch.Name)}}}
			field := schemarow.Field{Name: branchField, Node: name, Optional: true, Nullable: true, Virtual: true, Default: []byte{0}}
			named := *branch
			named.Fields = append([]schemarow.Field{field}, branch.Fields...)
			union.Branches[i] = &named
		}
	}
}

func fieldIndex(record *node, name string) int {
	return slices.IndexFunc(record.Fields, func(f schemarow.Field) bool { return f.Name == name })
}
