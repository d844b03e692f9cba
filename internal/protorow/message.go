package protorow

import (
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/schemarow"
)

type node = schemarow.Node

// message is how a message is laid out. Unless it is well known, its node is a record of its fields.
type message struct {
	name   string
	node   *node
	known  wellKnown
	fields []field
	oneofs int
	// low finds a field by its number, and high does past maxLow.
	low  []*field
	high map[uint64]*field
	// skips says how to pass over a field that has a tag of one or two bytes.
	skips []action
}

const maxLow = 1024

type field struct {
	name   string
	index  int
	number protowire.Number
	kind   protoreflect.Kind
	wire   protowire.Type
	// A field with no presence is left out when it is zero.
	repeated, packed, presence bool
	oneof                      int // or -1
	message                    *message
	symbols                    map[int64][]byte
	// node is for one value, and whole for all that the field has.
	node, whole *node
	// absent is the value of a field that is not repeated and not there.
	absent schemarow.Value
}

type enum struct {
	node    *node
	symbols map[int64][]byte
}

func (m *message) field(number uint64) *field {
	if number < uint64(len(m.low)) {
		return m.low[number]
	}
	return m.high[number]
}

// builder keeps its first error.
type builder struct {
	messages map[protoreflect.FullName]*message
	enums    map[protoreflect.FullName]*enum
	err      error
}

func (b *builder) message(d protoreflect.MessageDescriptor) *message {
	if m := b.messages[d.FullName()]; m != nil {
		return m
	}
	count := d.Fields().Len()
	m := &message{name: string(d.FullName()), known: recognise(d), fields: make([]field, count), oneofs: d.Oneofs().Len(), high: map[uint64]*field{}}
	m.node = &node{Kind: schemarow.Record, Name: m.name, Fields: make([]schemarow.Field, count)}
	b.messages[d.FullName()] = m
	for i := range m.fields {
		from, f := d.Fields().Get(i), &m.fields[i]
		if !from.Number().IsValid() || m.field(uint64(from.Number())) != nil {
			b.err = fmt.Errorf("%s cannot have the number %d", from.FullName(), from.Number())
			return m
		}
		if f.index, f.number = i, from.Number(); f.number >= maxLow {
			m.high[uint64(f.number)] = f
		} else {
			m.low = append(m.low, make([]*field, max(int(f.number)+1-len(m.low), 0))...)
			m.low[f.number] = f
		}
		if b.field(f, from); b.err != nil {
			return m
		}
		optional := from.Cardinality() != protoreflect.Required
		m.node.Fields[i] = schemarow.Field{Name: f.name, Node: f.whole, Optional: optional, Nullable: optional}
		if from.JSONName() != f.name {
			m.node.Fields[i].Aliases = []string{from.JSONName()}
		}
	}
	m.skips = make([]action, 8*len(m.low))
	for _, f := range m.low {
		if f != nil {
			m.skips[protowire.EncodeTag(f.number, f.wire)] = f.skipAction()
		}
	}
	m.standIn()
	return m
}

func (b *builder) field(f *field, d protoreflect.FieldDescriptor) {
	f.name, f.kind, f.oneof = string(d.Name()), d.Kind(), -1
	f.repeated, f.packed, f.presence = d.Cardinality() == protoreflect.Repeated, d.IsPacked(), d.HasPresence()
	if oneof := d.ContainingOneof(); oneof != nil && oneof.Fields().Len() > 1 {
		f.oneof = oneof.Index()
	}
	f.node, f.wire = scalarNode(f.kind)
	switch {
	case d.Message() != nil && (f.kind == protoreflect.MessageKind || f.kind == protoreflect.GroupKind):
		f.message = b.message(d.Message())
		f.node = f.message.node
	case d.Enum() != nil && f.kind == protoreflect.EnumKind:
		e := b.enum(d.Enum())
		f.node, f.symbols = e.node, e.symbols
	case f.node == nil:
		b.err = fmt.Errorf("%s has no type", d.FullName())
		return
	}
	f.annotate(d)
	switch f.whole = f.node; {
	case d.IsMap():
		b.mapField(f, d)
	case f.repeated:
		f.whole = &node{Kind: schemarow.Array, Name: "repeated " + f.node.Name, Element: f.node}
	case f.message == nil && (!f.presence || d.HasDefault() && d.ContainingOneof() == nil):
		f.absent = f.defaultValue(d)
	}
}

func (b *builder) mapField(f *field, d protoreflect.FieldDescriptor) {
	entry := f.message
	key, element := entry.field(1), entry.field(2)
	if len(entry.fields) != 2 || key == nil || element == nil || key.index != 0 || key.node == nil || element.node == nil || key.message != nil || key.repeated || element.repeated {
		b.err = fmt.Errorf("%s is a map whose entry is not a key and a value", d.FullName())
		return
	}
	element.annotate(d) // a map's options are about its values
	f.whole = &node{Kind: schemarow.Map, Name: "a map", Key: key.node, Element: element.node}
	for i := range entry.fields { // an entry's parts are never missing
		if part := &entry.fields[i]; part.message == nil {
			part.absent = part.defaultValue(d.Message().Fields().Get(i))
		}
	}
}

func (b *builder) enum(d protoreflect.EnumDescriptor) *enum {
	if e := b.enums[d.FullName()]; e != nil {
		return e
	}
	e := &enum{&node{Kind: schemarow.Enum, Name: string(d.FullName()), Narrow: true, Numbered: true}, map[int64][]byte{}}
	for i := range d.Values().Len() {
		symbol := schemarow.Symbol{Name: []byte(d.Values().Get(i).Name()), Number: int64(d.Values().Get(i).Number())}
		if e.node.Symbols = append(e.node.Symbols, symbol); e.symbols[symbol.Number] == nil {
			e.symbols[symbol.Number] = symbol.Name
		}
	}
	b.enums[d.FullName()] = e
	return e
}

// scalarNode returns no node for a message, a group or an enum.
func scalarNode(kind protoreflect.Kind) (*node, protowire.Type) {
	of := func(k schemarow.Kind, narrow bool) *node { return &node{Kind: k, Name: kind.String(), Narrow: narrow} }
	switch kind {
	case protoreflect.BoolKind:
		return of(schemarow.Boolean, false), protowire.VarintType
	case protoreflect.Int32Kind, protoreflect.Sint32Kind:
		return of(schemarow.Integer, true), protowire.VarintType
	case protoreflect.Int64Kind, protoreflect.Sint64Kind:
		return of(schemarow.Integer, false), protowire.VarintType
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind:
		return of(schemarow.Unsigned, kind == protoreflect.Uint32Kind), protowire.VarintType
	case protoreflect.Sfixed32Kind:
		return of(schemarow.Integer, true), protowire.Fixed32Type
	case protoreflect.Fixed32Kind:
		return of(schemarow.Unsigned, true), protowire.Fixed32Type
	case protoreflect.FloatKind:
		return of(schemarow.Float32, false), protowire.Fixed32Type
	case protoreflect.Sfixed64Kind:
		return of(schemarow.Integer, false), protowire.Fixed64Type
	case protoreflect.Fixed64Kind:
		return of(schemarow.Unsigned, false), protowire.Fixed64Type
	case protoreflect.DoubleKind:
		return of(schemarow.Float64, false), protowire.Fixed64Type
	case protoreflect.StringKind:
		return of(schemarow.String, false), protowire.BytesType
	case protoreflect.BytesKind:
		return of(schemarow.Bytes, false), protowire.BytesType
	case protoreflect.EnumKind:
		return nil, protowire.VarintType
	case protoreflect.GroupKind:
		return nil, protowire.StartGroupType
	}
	return nil, protowire.BytesType
}

func (f *field) defaultValue(d protoreflect.FieldDescriptor) schemarow.Value {
	v := schemarow.Value{Node: f.node}
	if f.node.Kind == schemarow.JSONText && !d.HasDefault() { // no text is no JSON
		return schemarow.Value{}
	} else if f.symbols != nil && len(f.node.Symbols) > 0 && !d.HasDefault() {
		v.Text, v.Int = f.node.Symbols[0].Name, f.node.Symbols[0].Number
	}
	if !d.HasDefault() {
		return v
	}
	switch given := d.Default().Interface().(type) {
	case bool:
		v.Int = int64(protowire.EncodeBool(given))
	case int32, int64:
		v.Int = d.Default().Int()
	case uint32, uint64:
		v.Int = int64(d.Default().Uint())
	case float32:
		v.Int = int64(math.Float32bits(given))
	case float64:
		v.Int = int64(math.Float64bits(given))
	case string:
		v.Text = []byte(given)
	case []byte:
		v.Text = given
	case protoreflect.EnumNumber:
		v.Int, v.Text = int64(given), f.symbols[int64(given)]
	}
	return v
}
