package format

import (
	"bytes"
	"cmp"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

const (
	// What lies past these limits in a JSON schema is of type JSON.
	maxJSONSchemaDepth = 64
	maxJSONSchemaNodes = 50_000
)

// jsonNode is a part of a JSON schema, and the source that it is in.
type jsonNode struct {
	text   []byte
	source int
}

func (n jsonNode) member(name string) jsonNode {
	if len(n.text) == 0 || n.text[0] != '{' {
		return jsonNode{}
	}
	return jsonNode{jsonrow.Member(n.text, []byte(name), true, new([]byte)), n.source}
}

// word is empty unless the node is a string.
func (n jsonNode) word() string {
	if len(n.text) == 0 || n.text[0] != '"' {
		return ""
	}
	return string(jsonrow.Unquote(n.text, new([]byte)))
}

// items visits an object's members, or an array's elements with no names.
func (n jsonNode) items(visit func(name string, item jsonNode) bool) {
	if len(n.text) == 0 {
		return
	}
	for items := jsonrow.ItemsOf(n.text); items.Next(); {
		if !visit(jsonNode{text: items.Name}.word(), jsonNode{items.Value, n.source}) {
			return
		}
	}
}

// jsonTyper finds the SQL type that holds whatever a JSON schema allows. Unknown is that of null alone.
type jsonTyper struct {
	sources []Source
	roots   []jsonNode
	nodes   int
	// within are the nodes being typed, by their first bytes.
	within   []*byte
	resolved map[jsonReference]jsonNode
}

type jsonReference struct {
	source int
	text   string
}

func newJSONTyper(sources []Source) *jsonTyper {
	t := &jsonTyper{sources: sources, resolved: map[jsonReference]jsonNode{}}
	for i, s := range sources {
		t.roots = append(t.roots, jsonNode{bytes.TrimSpace([]byte(s.Text)), i})
	}
	return t
}

func typeOfJSONSchema(sources []Source) value.Type {
	t := newJSONTyper(sources)
	return t.typeOf(t.roots[len(t.roots)-1])
}

func (t *jsonTyper) column(n jsonNode) value.Type { return cmp.Or(t.typeOf(n), value.JSON) }

func (t *jsonTyper) typeOf(n jsonNode) value.Type {
	if t.nodes++; len(n.text) == 0 || t.nodes > maxJSONSchemaNodes || len(t.within) == maxJSONSchemaDepth || slices.Contains(t.within, &n.text[0]) {
		return value.JSON
	}
	t.within = append(t.within, &n.text[0])
	defer func() { t.within = t.within[:len(t.within)-1] }()
	all := t.stated(n)
	if reference := n.member("$ref").word(); reference != "" {
		all = both(t.typeOf(t.resolve(jsonReference{n.source, reference})), all)
	}
	for _, part := range n.member("allOf").items {
		all = both(all, t.typeOf(part))
	}
	for _, keyword := range []string{"oneOf", "anyOf"} {
		if choices := n.member(keyword); choices.text != nil {
			some := value.Unknown
			for _, choice := range choices.items {
				some = either(some, t.typeOf(choice))
			}
			all = both(all, some)
		}
	}
	return all
}

// both is the type of a value that two schemas allow.
func both(a, b value.Type) value.Type {
	switch {
	case a.Kind() == value.StructKind && b.Kind() == value.StructKind:
		return value.StructOf(MergeColumns(a.Fields(), b.Fields()))
	case a == value.JSON:
		return b
	}
	return a
}

// either is the type of a value that one of two allows.
func either(a, b value.Type) value.Type {
	switch {
	case a == value.Unknown, b == value.Unknown, a == b:
		return cmp.Or(a, b)
	case a.Numeric() && b.Numeric():
		return value.Number
	case a.Kind() != value.StructKind || b.Kind() != value.StructKind:
		return value.JSON
	}
	fields := a.Fields()
	for _, f := range b.Fields() {
		if i := slices.IndexFunc(fields, func(have value.Field) bool { return have.Name == f.Name }); i >= 0 {
			fields[i].Type = either(fields[i].Type, f.Type)
		} else {
			fields = append(fields, f)
		}
	}
	return value.StructOf(fields)
}

// stated goes by a node's own keywords.
func (t *jsonTyper) stated(n jsonNode) (some value.Type) {
	switch kinds := n.member("type"); {
	case kinds.word() != "":
		return t.ofKind(n, kinds.word())
	case kinds.text != nil:
		for _, kind := range kinds.items {
			some = either(some, t.ofKind(n, kind.word()))
		}
	case n.member("enum").text != nil:
		for _, choice := range n.member("enum").items {
			some = either(some, cmp.Or(map[byte]value.Type{'"': value.String}[choice.text[0]], value.JSON))
		}
	default:
		return t.ofKind(n, "object")
	}
	return some
}

func (t *jsonTyper) ofKind(n jsonNode, kind string) value.Type {
	switch kind {
	case "null":
		return value.Unknown
	case "boolean":
		return value.Boolean
	case "integer":
		return value.Bigint
	case "number":
		return numberType(n)
	case "string":
		if n.member("format").word() == "date-time" {
			return value.Timestamp
		}
		return value.String
	case "array":
		return value.ArrayOf(t.column(n.member("items")))
	}
	var fields []value.Field
	for name, property := range n.member("properties").items {
		if name != "" && !slices.ContainsFunc(fields, func(f value.Field) bool { return f.Name == name }) && t.nodes <= maxJSONSchemaNodes {
			fields = append(fields, value.Field{Name: name, Type: t.column(property)})
		}
	}
	if more := n.member("additionalProperties"); len(fields) == 0 && len(more.text) > 0 && more.text[0] == '{' {
		return value.MapOf(t.column(more))
	} else if len(fields) == 0 || t.nodes > maxJSONSchemaNodes {
		return value.JSON
	}
	return value.StructOf(fields)
}

// numberType knows Kafka Connect's annotations.
func numberType(n jsonNode) value.Type {
	parameters := n.member("connect.parameters")
	scale, err := strconv.Atoi(parameters.member("scale").word())
	precision, _ := strconv.Atoi(parameters.member("connect.decimal.precision").word())
	switch precision = cmp.Or(precision, value.MaxDigits); {
	case n.member("title").word() == schemarow.DecimalName && err == nil && 0 <= scale && scale <= precision && precision <= value.MaxDigits:
		return value.DecimalOf(precision, scale)
	case strings.HasPrefix(n.member("connect.type").word(), "float"):
		return value.Double
	}
	return value.Number
}

// resolve gives an empty node if the reference leads nowhere.
func (t *jsonTyper) resolve(reference jsonReference) jsonNode {
	n, known := t.resolved[reference]
	if known {
		return n
	}
	document, pointer, _ := strings.Cut(reference.text, "#")
	if document == "" {
		n = t.roots[reference.source]
	}
	for i, s := range t.sources {
		if exact := s.Name == document || t.roots[i].member("$id").word() == document; document != "" && (exact || n.text == nil && path.Base(s.Name) == path.Base(document)) {
			n = t.roots[i]
		}
	}
	if unescaped, err := url.PathUnescape(pointer); err == nil {
		pointer = unescaped
	}
	for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		if index, err := strconv.ParseInt(step, 10, 32); err == nil && len(n.text) > 0 && n.text[0] == '[' {
			n.text = jsonrow.Element(n.text, index+1)
		} else if pointer != "" {
			n = n.member(strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
		}
	}
	t.resolved[reference] = n
	return n
}
