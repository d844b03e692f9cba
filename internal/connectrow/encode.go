package connectrow

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// Encoder writes rows as envelopes. Each thread needs its own.
type Encoder struct {
	header []byte
	root   *node
	// rows and objects are the shapers of columns, and of JSON.
	rows, objects *schemarow.Shaper
	// unfit is why no row can be written.
	unfit error
}

// NewEncoder returns an encoder of structs of that name, with an optional field for each column.
func NewEncoder(name string, columns []value.Field) *Encoder {
	header, root := generator{}.appendStruct([]byte(beforeSchema+"{"), name, columns)
	e := &Encoder{header: append(header, `,"optional":false}`+afterSchema...), root: root}
	e.rows, e.unfit = schemarow.NewShaper(root, columns, value.TimeReader{})
	return e
}

// generator makes a schema's text and its nodes together. It holds the names that structs have
// taken, which must differ for the sinks that write Avro or Parquet.
type generator map[string]bool

func (g generator) appendStruct(dst []byte, name string, fields []value.Field) ([]byte, *node) {
	for g[name] {
		name += "_"
	}
	g[name] = true
	n := &node{Kind: schemarow.Record, Name: "struct", Fields: make([]schemarow.Field, len(fields))}
	dst = fmt.Appendf(dst, `"type":"struct","name":"weir.%s","fields":[`, name)
	for i, f := range fields {
		n.Fields[i].Name, n.Fields[i].Optional = f.Name, true
		dst = append(jsonrow.AppendString(append(dst, `{"field":`...), []byte(f.Name)), ',')
		dst, n.Fields[i].Node = g.appendOptional(dst, name+"_"+schemarow.LegalName(f.Name), f.Type)
		dst = append(dst, ',')
	}
	return jsonrow.Close(dst, ']'), n
}

// appendOptional writes the members of a schema that is open, and closes it.
func (g generator) appendOptional(dst []byte, name string, t value.Type) ([]byte, *node) {
	dst, n := g.appendType(dst, name, t)
	return append(dst, `,"optional":true}`...), &node{Kind: schemarow.Union, Name: n.Name, Branches: []*node{{Kind: schemarow.Null, Name: "null"}, n}}
}

func (g generator) appendType(dst []byte, name string, t value.Type) (_ []byte, n *node) {
	n = &node{Kind: schemarow.String, Name: "string"}
	var more string
	switch t.Kind() {
	case value.BooleanKind:
		n.Kind, n.Name = schemarow.Boolean, "boolean"
	case value.BigintKind:
		n.Kind, n.Name = schemarow.Integer, "int64"
	case value.DoubleKind, value.NumberKind:
		n.Kind, n.Name = schemarow.Float64, "double"
	case value.DecimalKind:
		n.Kind, n.Name, n.Precision, n.Scale = schemarow.Decimal, "bytes", t.Precision(), t.Scale()
		more = fmt.Sprintf(`,"name":%q,"version":1,"parameters":{%q:"%d",%q:"%d"}`, schemarow.DecimalName, scaleParameter, n.Scale, precisionParameter, n.Precision)
	case value.TimestampKind:
		n.Kind, n.Name, n.Unit, more = schemarow.Timestamp, "int64", schemarow.Millis, `,"name":"`+schemarow.TimestampName+`","version":1`
	case value.IntervalKind:
		n.Kind, n.Name, more = schemarow.Duration, "int64", `,"name":"`+schemarow.IntervalName+`"`
	case value.JSONKind:
		n.Kind, more = schemarow.JSONText, `,"name":"`+schemarow.JSONName+`","version":1`
	case value.ArrayKind:
		n.Kind, n.Name = schemarow.Array, "array"
		dst, n.Element = g.appendOptional(append(dst, `"type":"array","items":{`...), name, t.Element())
		return dst, n
	case value.MapKind:
		n = &node{Kind: schemarow.Map, Name: "map", Key: n}
		dst, n.Element = g.appendOptional(append(dst, `"type":"map","keys":{"type":"string","optional":false},"values":{`...), name, t.Element())
		return dst, n
	case value.StructKind:
		return g.appendStruct(dst, name, t.Fields())
	}
	return fmt.Appendf(dst, `"type":%q%s`, n.Name, more), n
}

// Append writes one row. After an error dst is as it was.
func (e *Encoder) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	if e.unfit != nil {
		return dst, e.unfit
	}
	tape, err := e.rows.Row(columns, row)
	return e.appendTape(dst, tape, err)
}

// AppendJSON is Append for a JSON object. One with a member that has no field is refused, so that nothing is lost.
func (e *Encoder) AppendJSON(dst, object []byte) ([]byte, error) {
	if e.objects == nil {
		e.objects = schemarow.NewJSONShaper(e.root, value.TimeReader{})
	}
	tape, err := e.objects.JSON(object)
	return e.appendTape(dst, tape, err)
}

func (e *Encoder) appendTape(dst []byte, tape schemarow.Tape, err error) ([]byte, error) {
	if err != nil {
		return dst, err
	}
	return append(appendValue(append(dst, e.header...), tape, 0), '}'), nil
}

func appendValue(dst []byte, tape schemarow.Tape, at int) []byte {
	v := &tape[at]
	if v.Node == nil {
		return append(dst, "null"...)
	}
	switch v.Node.Kind {
	case schemarow.Union:
		return appendValue(dst, tape, at+1)
	case schemarow.Record, schemarow.Array, schemarow.Map:
		return appendItems(dst, tape, at)
	case schemarow.Boolean:
		return strconv.AppendBool(dst, v.Int != 0)
	case schemarow.Float64:
		if f := math.Float64frombits(uint64(v.Int)); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return value.AppendDouble(dst, f)
		}
		return append(dst, "null"...)
	case schemarow.Decimal:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Text), '"')
	case schemarow.String, schemarow.JSONText:
		return jsonrow.AppendString(dst, v.Text)
	}
	return value.AppendInt(dst, v.Int)
}

func appendItems(dst []byte, tape schemarow.Tape, at int) []byte {
	n, end, brackets := tape[at].Node, tape.Next(at), "{}"
	if n.Kind == schemarow.Array {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i, at := 0, at+1; at < end; i, at = i+1, tape.Next(at) {
		switch n.Kind {
		case schemarow.Record:
			dst = append(jsonrow.AppendString(dst, []byte(n.Fields[i].Name)), ':')
		case schemarow.Map:
			dst, at = append(appendValue(dst, tape, at), ':'), at+1
		}
		dst = append(appendValue(dst, tape, at), ',')
	}
	return jsonrow.Close(dst, brackets[1])
}
