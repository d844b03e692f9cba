package format

import (
	"slices"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// nulls says which members of a value are left out when they are NULL. In JSON Schema an optional
// property may be missing but not null, and Confluent's deserializers refuse a record that has it so.
type nulls struct {
	// omitted and fields are for each field of a STRUCT, and element for an ARRAY or a MAP. Nil changes nothing.
	omitted []bool
	fields  []*nulls
	element *nulls
}

// own is the node that describes a whole record.
func (t *jsonTyper) own() []jsonNode { return t.roots[len(t.roots)-1:] }

// nullsOf takes the nodes that describe a value of the type.
func (t *jsonTyper) nullsOf(nodes []jsonNode, of value.Type) *nulls {
	nodes = t.spread(nodes)
	switch of.Kind() {
	case value.ArrayKind, value.MapKind:
		if element := t.nullsOf(append(members(nodes, "items"), members(nodes, "additionalProperties")...), of.Element()); element != nil {
			return &nulls{element: element}
		}
	case value.StructKind:
		n, some, properties := new(nulls), false, members(nodes, "properties")
		for _, f := range of.Fields() {
			property := members(properties, f.Name)
			omitted, inner := refusesNull(t.spread(property)), t.nullsOf(property, f.Type)
			n.omitted, n.fields, some = append(n.omitted, omitted), append(n.fields, inner), some || omitted || inner != nil
		}
		if some {
			return n
		}
	}
	return nil
}

func members(nodes []jsonNode, name string) (found []jsonNode) {
	for _, n := range nodes {
		if member := n.member(name); member.text != nil {
			found = append(found, member)
		}
	}
	return found
}

// spread gives the nodes, and all that they refer to or combine.
func (t *jsonTyper) spread(nodes []jsonNode) (all []jsonNode) {
	seen := map[*byte]bool{}
	for queue := slices.Clone(nodes); len(queue) > 0 && len(all) < maxJSONSchemaNodes; queue = queue[1:] {
		n := queue[0]
		if len(n.text) == 0 || seen[&n.text[0]] {
			continue
		}
		all, seen[&n.text[0]] = append(all, n), true
		if reference := n.member("$ref").word(); reference != "" {
			queue = append(queue, t.resolve(jsonReference{n.source, reference}))
		}
		for _, keyword := range []string{"allOf", "oneOf", "anyOf"} {
			for _, part := range n.member(keyword).items {
				queue = append(queue, part)
			}
		}
	}
	return all
}

// refusesNull reports whether the nodes list what is allowed, and null is not among it.
func refusesNull(nodes []jsonNode) bool {
	types, choices := members(nodes, "type"), members(nodes, "enum")
	for _, n := range types {
		if n.word() == "null" || n.has(`"null"`) {
			return false
		}
	}
	return len(types)+len(choices) > 0 && !slices.ContainsFunc(choices, func(n jsonNode) bool { return n.has("null") })
}

func (n jsonNode) has(element string) bool {
	for _, item := range n.items {
		if string(item.text) == element {
			return true
		}
	}
	return false
}

// append copies JSON that weir wrote, in which a STRUCT has every field, in order.
func (n *nulls) append(dst, text []byte) []byte {
	if n == nil || text[0] == 'n' {
		return append(dst, text...)
	}
	dst = append(dst, text[0])
	for i, items := 0, jsonrow.ItemsOf(text); items.Next(); i++ {
		inner := n.element
		if inner == nil {
			if inner = n.fields[i]; n.omitted[i] && items.Value[0] == 'n' {
				continue
			}
		}
		if text[0] == '{' {
			dst = append(append(dst, items.Name...), ':')
		}
		dst = append(inner.append(dst, items.Value), ',')
	}
	return jsonrow.Close(dst, text[len(text)-1])
}

type omittingEncoder struct {
	jsonEncoder
	nulls *nulls
	whole []byte
}

func (e *omittingEncoder) Append(dst []byte, columns []*value.Column, row int) (_ []byte, err error) {
	e.whole, err = e.jsonEncoder.Append(e.whole[:0], columns, row)
	return e.nulls.append(dst, e.whole), err
}
