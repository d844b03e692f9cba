// Package connectrow reads and writes the envelopes of Kafka Connect's JsonConverter: a JSON object
// with a schema, and a payload that the schema describes.
package connectrow

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

type node = schemarow.Node

// wireScaled is the Wire of a decimal that is a struct of its scale and its digits.
const wireScaled = 1

// The parameters of a decimal.
const (
	scaleParameter     = "scale"
	precisionParameter = "connect.decimal.precision"
)

// maxSchemaDepth bounds the work of parsing, which passes over a nested schema once for each level around it.
const maxSchemaDepth = 100

var errDeepSchema = fmt.Errorf("it nests past the limit of %d levels", maxSchemaDepth)

var kinds = map[string]schemarow.Kind{
	"boolean": schemarow.Boolean, "int8": schemarow.Integer, "int16": schemarow.Integer, "int32": schemarow.Integer, "int64": schemarow.Integer,
	"float": schemarow.Float64, "double": schemarow.Float64, "string": schemarow.String, "bytes": schemarow.Bytes,
	"array": schemarow.Array, "map": schemarow.Map, "struct": schemarow.Record,
}

// schema is an envelope's.
type schema struct {
	// root is nil if the schema is null, and the payload plain JSON.
	root   *node
	places map[fieldOf]int
}

type fieldOf struct {
	record *node
	name   string
}

// parseSchema takes well-formed JSON.
func parseSchema(text []byte) (s *schema, err error) {
	if s = (&schema{places: map[fieldOf]int{}}); !isNull(text) {
		if s.root, err = s.parse(text, 0); err != nil {
			return nil, fmt.Errorf("its schema cannot be read: %w", err)
		}
	}
	return s, nil
}

func (s *schema) parse(text []byte, depth int) (n *node, err error) {
	typeName, name := word(text, "type"), word(text, "name")
	kind, known := kinds[typeName]
	if !known {
		return nil, fmt.Errorf("%.40q is not one of Connect's types", typeName)
	} else if depth > maxSchemaDepth {
		return nil, errDeepSchema
	}
	switch n = (&node{Kind: kind, Name: typeName}); {
	case kind == schemarow.Array:
		n.Element, err = s.parse(member(text, "items"), depth+1)
	case kind == schemarow.Map:
		err = s.parseMap(n, text, depth)
	case kind == schemarow.Record && name == schemarow.ScaledDecimalName:
		n.Kind, n.Wire, n.Name = schemarow.Decimal, wireScaled, name
	case kind == schemarow.Record:
		n.Name = fmt.Sprint("struct at level ", depth+1) // one with the name of another around it would be taken for a cycle
		err = s.parseFields(n, member(text, "fields"), depth)
	case kind == schemarow.Integer:
		n.Kind, n.Unit = schemarow.TimeType(name)
	case kind == schemarow.Bytes && name == schemarow.DecimalName:
		err = parseDecimal(n, member(text, "parameters"))
	case kind == schemarow.String && name == schemarow.JSONName:
		n.Kind = schemarow.JSONText
	case kind == schemarow.String && name == schemarow.ZonedTimestampName:
		n.As = value.Timestamp
	}
	return n, err
}

// parseMap leaves a map as the JSON that it is, if its keys cannot be text.
func (s *schema) parseMap(n *node, text []byte, depth int) (err error) {
	if n.Key, err = s.parse(member(text, "keys"), depth+1); err != nil {
		return err
	} else if n.Key.Kind != schemarow.String && n.Key.Kind != schemarow.Integer && n.Key.Kind != schemarow.Boolean {
		*n = *plainJSON
		return nil
	}
	n.Element, err = s.parse(member(text, "values"), depth+1)
	return err
}

func (s *schema) parseFields(n *node, fields []byte, depth int) error {
	if fields == nil || fields[0] != '[' {
		return errors.New("a struct has no list of fields")
	}
	for items := jsonrow.ItemsOf(fields); items.Next(); {
		name := word(items.Value, "field")
		if _, taken := s.places[fieldOf{n, name}]; taken || name == "" {
			return fmt.Errorf("a struct has a field with no name, or a second that is called %.40q", name)
		}
		inner, err := s.parse(items.Value, depth+1)
		if err != nil {
			return inField(name, err)
		}
		s.places[fieldOf{n, name}] = len(n.Fields)
		n.Fields = append(n.Fields, schemarow.Field{Name: name, Node: inner, Default: member(items.Value, "default")})
	}
	return nil
}

// parseDecimal allows as many digits as can be, unless there is a precision. A negative scale gives whole numbers.
func parseDecimal(n *node, parameters []byte) error {
	scale, err := strconv.ParseInt(word(parameters, scaleParameter), 10, 16)
	if err != nil {
		return errors.New("a decimal has no scale")
	}
	precision, _ := strconv.ParseUint(word(parameters, precisionParameter), 10, 16) // it is optional
	n.Kind, n.Name, n.Scale = schemarow.Decimal, "decimal", int(scale)
	if n.Precision = max(cmp.Or(int(precision), value.MaxDigits), n.Scale); scale < 0 {
		n.As = value.DecimalOf(value.MaxDigits, 0)
	}
	return nil
}

// inField names the field that an error is in, unless that would be a long list of those around it.
func inField(name string, err error) error {
	if errors.Is(err, errDeepSchema) || errors.Is(err, schemarow.ErrTooMany) {
		return err
	}
	return fmt.Errorf("field %.100s: %w", value.QuoteName(name), err)
}

// member is nil if there is no object, or it has no such member.
func member(object []byte, name string) []byte {
	if object == nil {
		return nil
	}
	return jsonrow.Member(object, []byte(name), true, new([]byte))
}

// word is a member that is a string, or else empty.
func word(object []byte, name string) string {
	if text := member(object, name); text != nil && text[0] == '"' {
		return string(jsonrow.Unquote(text, new([]byte)))
	}
	return ""
}

func isNull(text []byte) bool { return text == nil || text[0] == 'n' }
