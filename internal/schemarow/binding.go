package schemarow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// binding is how values of one of weir's types become values of a node.
// Text that came as JSON from outside has the type Unknown.
type binding struct {
	node *Node
	from value.Type
	to   value.Type // that of a column which holds the node, if it is a scalar
	// parts are for a record's fields, an array's or a map's element, or a union's branches.
	// It is nil for a field that has no source, or a branch that cannot take the type.
	parts []*binding
	key   *binding
	// sources has the STRUCT's field for each of the record's, or -1.
	// The strays have no place in this branch of a union, and must be NULL.
	sources []int
	strays  []stray
	// fields finds a record's field for the member of a MAP or of JSON.
	fields  map[string]int
	symbols map[string]int64
	// scalar reads a scalar of a known type from inside a nested value.
	scalar *jsonrow.Converter
}

type stray struct {
	source int
	name   string
}

type bindingKey struct {
	node *Node
	from value.Type
	// rivalled is true for one of several records in a union.
	rivalled bool
}

// binder remembers its results, which ends cycles and keeps types that are used often from multiplying the work.
type binder map[bindingKey]*bound

type bound struct {
	binding *binding
	err     error
}

func (all binder) bind(n *Node, from value.Type, rivalled bool) (*binding, error) {
	key := bindingKey{n, from, rivalled}
	if known := all[key]; known != nil {
		return known.binding, known.err
	}
	b := &binding{node: n, from: from}
	result := &bound{binding: b}
	all[key] = result
	if result.err = all.complete(b, rivalled); result.err != nil {
		result.binding = nil
	}
	return result.binding, result.err
}

func untyped(t value.Type) bool { return t == value.Unknown || t == value.JSON }

func (all binder) complete(b *binding, rivalled bool) (err error) {
	n, kind := b.node, b.from.Kind()
	element := b.from
	if kind == value.ArrayKind || kind == value.MapKind {
		element = b.from.Element()
	}
	b.parts = make([]*binding, 1)
	switch {
	case n.Kind == Union:
		return all.bindUnion(b)
	case n.wraps(b.from):
		b.parts[0], err = all.bind(n.Fields[0].Node, b.from, false)
	case n.Kind == Record && kind == value.StructKind:
		return all.bindStruct(b, rivalled)
	case n.Kind == Record && (untyped(b.from) || kind == value.MapKind):
		return all.bindMembers(b, element)
	case n.Kind == Array && (untyped(b.from) || kind == value.ArrayKind):
		b.parts[0], err = all.bind(n.Element, element, false)
	case n.Kind == Map && (untyped(b.from) || kind == value.MapKind || kind == value.StructKind):
		if kind == value.StructKind {
			element = value.JSON
		}
		if b.key, err = all.bind(n.Key, value.Unknown, false); err == nil {
			b.parts[0], err = all.bind(n.Element, element, false)
		}
	case n.Kind < Record && n.takes(b.from):
		if b.to, b.symbols = n.scalarType(), map[string]int64{}; !untyped(b.from) && !b.from.Nested() {
			b.scalar = jsonrow.NewConverter(b.from, value.TimeReader{})
		}
		for _, s := range n.Symbols {
			b.symbols[string(s.Name)] = s.Number
		}
	default:
		return fmt.Errorf("a %s cannot be written as %s", b.from, n.Name)
	}
	return err
}

// takes reports whether some values of a type can be written as the scalar.
func (n *Node) takes(t value.Type) bool {
	if untyped(t) || n.Kind == String || n.Kind == JSONText {
		return true
	}
	switch n.Kind {
	case Boolean:
		return t == value.Boolean
	case Integer, Unsigned:
		return t.Numeric() || !n.Narrow && t == value.Timestamp || t == value.Interval
	case Float32, Float64, Decimal:
		return t.Numeric()
	case Bytes, UUID:
		return t == value.String
	case Enum:
		return t == value.String || n.Numbered && t.Numeric()
	case Timestamp, LocalTimestamp, Date:
		return t == value.Timestamp || t == value.String || t.Numeric()
	case TimeOfDay, Duration:
		return t == value.Interval || t == value.String || n.Numbered && t.Numeric()
	}
	return false
}

func (all binder) bindUnion(b *binding) error {
	branches := b.node.Branches
	b.parts = make([]*binding, len(branches))
	var causes []string
	choices := 0
	for _, branch := range branches {
		if branch.Kind != Null {
			choices++
		}
	}
	for i, branch := range branches {
		var err error
		if branch.Kind == Null {
			continue
		} else if b.parts[i], err = all.bind(branch, b.from, choices > 1); err != nil {
			causes = append(causes, err.Error())
		}
	}
	switch {
	case len(causes) < choices || untyped(b.from):
		return nil
	case choices == 0:
		return fmt.Errorf("a %s cannot be written as null", b.from)
	}
	return errors.New(strings.Join(causes[:min(len(causes), 3)], "; and "))
}

func (all binder) bindStruct(b *binding, rivalled bool) (err error) {
	own, fields := b.from.Fields(), b.node.Fields
	b.parts, b.sources = make([]*binding, len(fields)), slices.Repeat([]int{-1}, len(fields))
	for source, i := range pickerOfAll(own).match(b.node) {
		name := value.QuoteName(own[source].Name)
		switch {
		case i < 0 && rivalled:
			b.strays = append(b.strays, stray{source, name})
			continue
		case i < 0:
			return fmt.Errorf("%s has no field for %s; it has %s", b.node.Name, name, fieldNames(b.node))
		case b.sources[i] >= 0:
			return fmt.Errorf("%s and %s would both go to the field %s", value.QuoteName(own[b.sources[i]].Name), name, fields[i].Name)
		}
		b.sources[i] = source
		if b.parts[i], err = all.bind(fields[i].Node, own[source].Type, false); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for i, f := range fields {
		if b.sources[i] < 0 && !f.Optional {
			return fmt.Errorf("%s needs a value for its field %s, which has no default", b.node.Name, f.Name)
		}
	}
	return nil
}

func (all binder) bindMembers(b *binding, element value.Type) error {
	b.parts, b.fields = make([]*binding, len(b.node.Fields)), map[string]int{}
	for i, f := range b.node.Fields {
		for _, alias := range f.Aliases {
			b.fields[alias] = i
		}
	}
	for i, f := range b.node.Fields {
		var err error
		if b.parts[i], err = all.bind(f.Node, element, false); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		b.fields[f.Name] = i
	}
	return nil
}

func fieldNames(record *Node) string {
	const most = 20
	var names []string
	for _, f := range record.Fields[:min(len(record.Fields), most)] {
		names = append(names, f.Name)
	}
	if len(record.Fields) > most {
		names = append(names, "...")
	} else if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
