package connectrow

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// wirePlain is the Wire of JSON that is not inside a string.
const wirePlain = 2

var (
	plainJSON = &node{Kind: schemarow.JSONText, Wire: wirePlain, Name: "JSON"}
	// unwanted stands for a field that need not be converted.
	unwanted = &node{Kind: schemarow.Null}

	errWrongType = errors.New("it has another type")
)

// payloadReader puts well-formed payloads on a tape.
type payloadReader struct {
	schema *schema
	tape   schemarow.Tape
	// members is a stack of the JSON of each open struct's fields.
	members        [][]byte
	arena, scratch []byte
}

// read returns a tape that is valid until the next call.
func (r *payloadReader) read(s *schema, payload []byte) (schemarow.Tape, error) {
	r.schema, r.tape, r.members, r.arena = s, r.tape[:0], r.members[:0], r.arena[:0]
	root := s.root
	if root == nil {
		root = plainJSON
	}
	err := r.value(root, payload)
	return r.tape, err
}

func (r *payloadReader) value(n *node, raw []byte) (err error) {
	switch {
	case len(r.tape) >= schemarow.MaxValues:
		return schemarow.ErrTooMany
	case n == unwanted, isNull(raw):
		r.tape = append(r.tape, schemarow.Value{})
		return nil
	case n.Kind < schemarow.Record:
		if r.scalar(r.tape.Add(n), raw) != nil {
			return mismatch(n, raw)
		}
		return nil
	}
	at := r.tape.Open(n)
	switch {
	case n.Kind == schemarow.Record && raw[0] == '{':
		err = r.fields(n, raw)
	case n.Kind == schemarow.Array && raw[0] == '[', n.Kind == schemarow.Map && (raw[0] == '[' || raw[0] == '{'):
		for items := jsonrow.ItemsOf(raw); err == nil && items.Next(); {
			err = r.item(n, items.Name, items.Value)
		}
	default:
		return mismatch(n, raw)
	}
	r.tape.Close(at)
	return err
}

func mismatch(n *node, raw []byte) error {
	return fmt.Errorf("%.40s is not the %s that its schema has", raw, n.Name)
}

// fields gives a default only to a field that is left out, since a null that is written may be a database's NULL.
func (r *payloadReader) fields(n *node, object []byte) error {
	base := len(r.members)
	for i := range n.Fields {
		r.members = append(r.members, n.Fields[i].Default)
	}
	for next, items := 0, jsonrow.ItemsOf(object); items.Next(); next++ {
		name := value.View(jsonrow.Unquote(items.Name, &r.scratch))
		if next < len(n.Fields) && n.Fields[next].Name == name {
			r.members[base+next] = items.Value
		} else if place, known := r.schema.places[fieldOf{n, name}]; known {
			r.members[base+place] = items.Value
		}
	}
	for i := range n.Fields {
		if err := r.value(n.Fields[i].Node, r.members[base+i]); err != nil {
			return inField(n.Fields[i].Name, err)
		}
	}
	r.members = r.members[:base]
	return nil
}

// item reads an array's element or a map's entry, which is a pair unless it has a name.
func (r *payloadReader) item(n *node, name, raw []byte) error {
	if n.Kind == schemarow.Map {
		if name == nil {
			if name = jsonrow.Element(raw, 1); isNull(name) || jsonrow.Count(raw) != 2 {
				return fmt.Errorf("%.40s is not a key and a value", raw)
			}
			raw = jsonrow.Element(raw, 2)
		}
		if err := r.value(n.Key, name); err != nil {
			return err
		}
	}
	return r.value(n.Element, raw)
}

func (r *payloadReader) scalar(v *schemarow.Value, raw []byte) (err error) {
	switch kind, quoted := v.Node.Kind, raw[0] == '"'; {
	case v.Node.Wire == wirePlain:
		v.Text = raw
	case v.Node.Wire == wireScaled:
		return r.scaledDecimal(v, raw)
	case kind == schemarow.Decimal && !quoted: // decimal.format=NUMERIC
		v.Node, v.Text = plainJSON, raw
		_, err = value.ParseDouble(raw)
	case kind == schemarow.Decimal, kind == schemarow.Bytes:
		v.Int = int64(v.Node.Scale)
		v.Text, err = r.bytes(raw)
	case kind == schemarow.String, kind == schemarow.JSONText:
		if !quoted {
			return errWrongType
		}
		v.Text = r.text(raw)
	case kind == schemarow.Boolean:
		if raw[0] == 't' {
			v.Int = 1
		} else if raw[0] != 'f' {
			return errWrongType
		}
	case kind == schemarow.Float64:
		if quoted { // as NaN and the infinities are
			raw = r.text(raw)
		}
		f, err := value.ParseDouble(raw)
		v.Int = int64(math.Float64bits(f))
		return err
	default:
		v.Int, err = value.ParseBigint(raw)
	}
	return err
}

func (r *payloadReader) scaledDecimal(v *schemarow.Value, raw []byte) (err error) {
	scale, digits := member(raw, "scale"), member(raw, "value")
	if scale == nil || digits == nil {
		return errWrongType
	} else if v.Int, err = value.ParseBigint(scale); err != nil || v.Int != int64(int16(v.Int)) {
		return errWrongType
	}
	v.Text, err = r.bytes(digits)
	return err
}

// text returns that of a string, which lasts as long as the tape.
func (r *payloadReader) text(quoted []byte) []byte {
	text := jsonrow.Unquote(quoted, &r.scratch)
	if !slices.Contains(quoted, '\\') {
		return text
	}
	r.arena = append(r.arena, text...)
	return r.arena[len(r.arena)-len(text):]
}

func (r *payloadReader) bytes(raw []byte) (_ []byte, err error) {
	if raw[0] != '"' {
		return nil, errWrongType
	}
	start := len(r.arena)
	r.arena, err = base64.StdEncoding.AppendDecode(r.arena, jsonrow.Unquote(raw, &r.scratch))
	return r.arena[start:], err
}
