package protorow

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// wellKnown is a message that stands for something other than its fields.
type wellKnown uint8

const (
	ordinary wellKnown = iota
	knownWrapper
	knownTimestamp
	knownDuration
	knownDate
	knownTimeOfDay
	knownDecimal
	// These hold any JSON, and are no scalars.
	knownContainer // Struct and ListValue, which stand for their one field
	knownValue
)

func (k wellKnown) scalar() bool { return k != ordinary && k < knownContainer }

// recognise goes by the fields too, since any file can declare these names.
func recognise(d protoreflect.MessageDescriptor) wellKnown {
	name := string(d.FullName())
	if !strings.HasPrefix(name, "google.") && !strings.HasPrefix(name, "confluent.") {
		return ordinary
	}
	for i := range d.Fields().Len() {
		f := d.Fields().Get(i)
		if name += " "; int(f.Number()) != i+1 {
			return ordinary
		} else if f.IsMap() {
			name += "map"
		} else if f.IsList() {
			name += "repeated"
		} else {
			name += f.Kind().String()
		}
	}
	switch strings.TrimPrefix(name, "google.protobuf.") {
	case "DoubleValue double", "FloatValue float", "Int64Value int64", "UInt64Value uint64", "Int32Value int32", "UInt32Value uint32",
		"BoolValue bool", "StringValue string", "BytesValue bytes", "google.type.Decimal string":
		return knownWrapper
	case "Timestamp int64 int32":
		return knownTimestamp
	case "Duration int64 int32":
		return knownDuration
	case "google.type.Date int32 int32 int32":
		return knownDate
	case "google.type.TimeOfDay int32 int32 int32 int32":
		return knownTimeOfDay
	case "confluent.type.Decimal bytes uint32 int32":
		return knownDecimal
	case "Struct map", "ListValue repeated", "Value enum double string bool message message":
		if d.ParentFile().Path() != "google/protobuf/struct.proto" { // which is always the compiler's own
			return ordinary
		} else if d.Name() == "Value" {
			return knownValue
		}
		return knownContainer
	}
	return ordinary
}

// standIn changes a well-known message's node, in place because Value and its containers refer to each other.
func (m *message) standIn() {
	var n node
	switch m.known {
	case ordinary:
		return
	case knownWrapper:
		if n = *m.fields[0].node; m.name == "google.type.Decimal" {
			n.As = value.DecimalOf(value.MaxDigits, 9)
		}
	case knownTimestamp:
		n = node{Kind: schemarow.Timestamp, Unit: schemarow.Millis}
	case knownDuration:
		n = node{Kind: schemarow.Duration}
	case knownDate:
		n = node{Kind: schemarow.Date}
	case knownTimeOfDay:
		n = node{Kind: schemarow.TimeOfDay, Unit: schemarow.Millis}
	case knownDecimal:
		n = node{Kind: schemarow.Decimal}
	case knownContainer:
		n = *m.fields[0].whole
	case knownValue:
		n = node{Kind: schemarow.Union, As: value.JSON, Branches: []*node{{Kind: schemarow.Null}}}
		for _, f := range m.fields[1:] {
			n.Branches = append(n.Branches, f.node)
		}
	}
	n.Name = m.name
	*m.node = n
}

// annotate applies the parameters that Connect's converter puts in a field's options.
func (f *field) annotate(d protoreflect.FieldDescriptor) {
	decimal := f.message != nil && f.message.known == knownDecimal
	if !decimal && f.kind != protoreflect.StringKind {
		return
	}
	params := map[string]string{}
	options, _ := proto.Marshal(d.Options()) // without them it is a plain string, or a decimal of any scale
	for _, meta := range delimited(options, metaNumber) {
		for _, entry := range delimited(meta, 2) {
			if key, text := delimited(entry, 1), delimited(entry, 2); len(key) > 0 && len(text) > 0 {
				params[string(key[0])] = string(text[0])
			}
		}
	}
	if !decimal && params["connect.name"] == schemarow.JSONName {
		f.node.Kind = schemarow.JSONText
	} else if scale, err := strconv.Atoi(params["scale"]); decimal && err == nil && scale >= 0 && scale <= value.MaxDigits {
		precision, err := strconv.Atoi(params["precision"])
		if err != nil || precision < max(scale, 1) {
			precision = value.MaxDigits
		}
		f.node = &node{Kind: schemarow.Decimal, Name: f.node.Name, Precision: precision, Scale: scale}
	}
}

// delimited returns the contents of a message's fields that have a number and a length.
func delimited(b []byte, number protowire.Number) (contents [][]byte) {
	for len(b) > 0 {
		own, wire, size := protowire.ConsumeField(b)
		if size < 0 {
			break
		}
		if _, _, tag := protowire.ConsumeTag(b); own == number && wire == protowire.BytesType {
			content, _ := protowire.ConsumeBytes(b[tag:])
			contents = append(contents, content)
		}
		b = b[size:]
	}
	return contents
}

const (
	billion = 1e9
	day     = 24 * 3600
	// maxSeconds is the range of a Duration, and more than that of a Timestamp.
	maxSeconds = 315_576_000_000
)

var textNode = &node{Kind: schemarow.String}

// combine makes a well-known scalar from its fields. Parts that make no sense become text, which converts to no time.
func (m *message) combine(n *node, parts *[4]schemarow.Value, v *schemarow.Value) {
	a, b, c, d := parts[0].Int, parts[1].Int, parts[2].Int, parts[3].Int
	*v = schemarow.Value{Node: n}
	var valid bool
	switch m.known {
	case knownWrapper:
		v.Int, v.Text, valid = a, parts[0].Text, true
	case knownDecimal:
		v.Int, v.Text, valid = c, parts[0].Text, true
	case knownTimestamp:
		v.Int, v.More, valid = a*1000+b/schemarow.Millis, b%schemarow.Millis, a >= -maxSeconds && a <= maxSeconds && b >= 0 && b < billion
	case knownDuration:
		v.Int, valid = a*1000+b/schemarow.Millis, a >= -maxSeconds && a <= maxSeconds && b > -billion && b < billion
	case knownTimeOfDay:
		v.Int, v.More = ((a*60+b)*60+c)*1000+d/schemarow.Millis, d%schemarow.Millis
		valid = min(a, b, c, d) >= 0 && a <= 24 && b < 60 && c <= 60 && d < billion
	case knownDate:
		t := time.Date(int(a), time.Month(b), int(c), 0, 0, 0, 0, time.UTC)
		year, month, date := t.Date()
		if v.Int, valid = t.Unix()/day, a > 0 && int64(year) == a && int64(month) == b && int64(date) == c; a|b|c == 0 {
			v.Node, valid = nil, true
		}
	}
	if !valid {
		*v = schemarow.Value{Node: textNode}
		for i, f := range m.fields {
			v.Text = fmt.Appendf(v.Text, ", %s %d", f.name, parts[i].Int)
		}
		v.Text = v.Text[len(", "):]
	}
}

// divide is the reverse of combine.
func (m *message) divide(v *schemarow.Value) (parts [4]schemarow.Value, err error) {
	var numbers [4]int64
	switch m.known {
	case knownWrapper:
		numbers[0] = v.Int
	case knownDecimal:
		numbers[1], numbers[2] = int64(v.Node.Precision), v.Int
	case knownTimestamp:
		seconds := value.FloorDiv(v.Int, 1000)
		numbers[0], numbers[1] = seconds, (v.Int-seconds*1000)*schemarow.Millis+v.More
	case knownDuration:
		if numbers[0], numbers[1] = v.Int/1000, v.Int%1000*schemarow.Millis; v.More != 0 {
			err = value.ErrMonths
		} else if max(numbers[0], -numbers[0]) > maxSeconds {
			err = value.ErrOutOfRange
		}
	case knownTimeOfDay:
		numbers = [4]int64{v.Int / 3_600_000, v.Int / 60_000 % 60, v.Int / 1000 % 60, v.Int%1000*schemarow.Millis + v.More}
	case knownDate:
		year, month, date := time.Unix(v.Int*day, 0).UTC().Date()
		numbers = [4]int64{int64(year), int64(month), int64(date)}
	}
	for i, n := range numbers {
		parts[i].Int = n
	}
	parts[0].Text = v.Text
	return parts, err
}
