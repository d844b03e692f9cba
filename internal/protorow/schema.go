// Package protorow converts between Protobuf messages and rows of columns, allocating nothing per
// record. Framing is the caller's job. A Schema can be shared; nothing made from it can.
package protorow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// Schema is one message of a parsed .proto file.
type Schema struct {
	file       *file
	descriptor protoreflect.MessageDescriptor
	// root stands for a whole record, as if it were a field.
	root *field
}

// Parse reads a .proto file, or its descriptor in base64, and returns its first message. It can
// import the references by their names, and the files that Google and Confluent define.
func Parse(text string, references []schemarow.Reference) (*Schema, error) {
	f, err := compile(text, references)
	if err != nil {
		return nil, fmt.Errorf("invalid Protobuf schema: %w", err)
	} else if f.Messages().Len() == 0 {
		return nil, errors.New("the Protobuf schema has no message")
	}
	return f.schemaOf(f.Messages().Get(0))
}

func (f *file) schemaOf(descriptor protoreflect.MessageDescriptor) (*Schema, error) {
	b := builder{messages: map[protoreflect.FullName]*message{}, enums: map[protoreflect.FullName]*enum{}}
	m := b.message(descriptor)
	if b.err != nil {
		return nil, fmt.Errorf("invalid Protobuf schema: %w", b.err)
	}
	return &Schema{f, descriptor, &field{name: m.name, kind: protoreflect.MessageKind, message: m, node: m.node, whole: m.node, oneof: -1}}, nil
}

// Name is the message's full name.
func (s *Schema) Name() string { return string(s.descriptor.FullName()) }

// Columns returns the message's fields. One that stands for a single value has one column, called value.
func (s *Schema) Columns() []value.Field { return s.root.node.Columns() }

// Type returns the type of a whole message, such as a key.
func (s *Schema) Type() value.Type { return s.root.node.Type() }

// Message returns the message of the same file that has a full name, or is the only one whose name ends so.
func (s *Schema) Message(name string) (*Schema, error) {
	var names []string
	var found []protoreflect.MessageDescriptor
	for queue := listed(s.file, false); len(queue) > 0; queue = append(queue[1:], listed(queue[0], false)...) {
		full := string(queue[0].FullName())
		if names = append(names, full); full == strings.TrimPrefix(name, ".") {
			return s.file.schemaOf(queue[0])
		} else if strings.HasSuffix(full, "."+name) {
			found = append(found, queue[0])
		}
	}
	if len(names) > 20 {
		names = append(names[:20], "...")
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("the Protobuf schema has no message %q; it has %s", name, strings.Join(names, ", "))
	case 1:
		return s.file.schemaOf(found[0])
	}
	return nil, fmt.Errorf("the message %q could be %s or %s", name, found[0].FullName(), found[1].FullName())
}

type container interface {
	Messages() protoreflect.MessageDescriptors
}

// listed returns the messages that are declared in a file or a message, with or without the entries of maps.
func listed(in container, entries bool) (messages []protoreflect.MessageDescriptor) {
	for i := range in.Messages().Len() {
		if m := in.Messages().Get(i); entries || !m.IsMapEntry() {
			messages = append(messages, m)
		}
	}
	return messages
}

// MessageAt returns the message of the same file that a record's indexes lead to. None means the first.
//
// Confluent's Java client counts the entries of maps only if the schema spells them out, and its other
// clients always do. So the schema's own form decides, unless that leads to no message.
func (s *Schema) MessageAt(indexes []int) (*Schema, error) {
	if len(indexes) == 0 {
		indexes = []int{0}
	}
	for _, entries := range []bool{s.file.spellsEntries, !s.file.spellsEntries} {
		if m := s.file.at(indexes, entries); m != nil && !m.IsMapEntry() {
			return s.file.schemaOf(m)
		}
	}
	return nil, fmt.Errorf("the Protobuf schema has no message at the indexes %v", indexes[:min(len(indexes), 20)])
}

func (f *file) at(indexes []int, entries bool) (m protoreflect.MessageDescriptor) {
	var in container = f
	for _, i := range indexes {
		messages := listed(in, entries)
		if i < 0 || i >= len(messages) {
			return nil
		}
		m, in = messages[i], messages[i]
	}
	return m
}

// Indexes is the reverse of MessageAt. It has at least one.
func (s *Schema) Indexes() (indexes []int) {
	for m, nested := s.descriptor, true; nested; m, nested = m.Parent().(protoreflect.MessageDescriptor) {
		siblings := listed(m.Parent().(container), s.file.spellsEntries)
		indexes = slices.Insert(indexes, 0, slices.Index(siblings, m))
	}
	return indexes
}
