// Package schemarow is what the formats with a schema share: how their types map to weir's, and
// how their values convert to and from columns. It knows no wire format.
//
// A format describes a schema as Nodes. It reads a wanted scalar into a Value and anything larger
// into a Tape, which a Filler puts into columns. A Shaper makes the Tape that a format writes.
package schemarow

import "github.com/weir/weir/internal/value"

// The limits on one record.
const (
	// MaxDepth is how far records, arrays and maps may nest.
	MaxDepth = 500
	// MaxValues is the length of a Tape.
	MaxValues = 1 << 20
)

// Kind says what a value means, and which parts of a Value hold it.
type Kind uint8

// The kinds. Those before Record are scalars.
const (
	Null           Kind = iota
	Boolean             // Int
	Integer             // Int
	Unsigned            // Int, as its bits
	Float32             // Int, as its bits
	Float64             // Int, as its bits
	String              // Text
	JSONText            // Text
	Bytes               // Text
	UUID                // the 16 bytes in Text
	Enum                // Text, which is nil for an unknown number, and Int
	Decimal             // Text in big-endian two's complement, and the scale in Int
	Timestamp           // Int units since 1970, and More nanoseconds
	LocalTimestamp      // the same on a wall clock
	Date                // Int days since 1970
	TimeOfDay           // Int units since midnight, and More nanoseconds
	Duration            // Int milliseconds, and More months
	Record
	Array
	Map
	Union
)

// The units of times, in nanoseconds.
const (
	Nanos  = 1
	Micros = 1e3
	Millis = 1e6
)

// Node is a type in a schema. Nodes may form cycles, and do not change once the schema is made.
type Node struct {
	Kind Kind
	// Wire is the format's own note of how the value is laid out.
	Wire uint8
	// Narrow means that Int must fit 32 bits.
	Narrow bool
	// Numbered means that Int is what the format writes for an enum or a time, so that a number can stand for it.
	Numbered bool
	// Name is for messages.
	Name string
	// As, if it is set, is the type of the column.
	As value.Type
	// Size is the length of Text, if Fixed.
	Fixed bool
	Size  int
	// A Decimal with no Precision has its scale in each value.
	Precision, Scale int
	Unit             int64
	Symbols          []Symbol
	Fields           []Field
	Key, Element     *Node
	Branches         []*Node
}

// Symbol is a value of an enum.
type Symbol struct {
	Name   []byte
	Number int64
}

// Field is a part of a record.
type Field struct {
	Name    string
	Aliases []string
	Node    *Node
	// Optional means that a row need not have it, and Nullable that a NULL leaves it out too.
	Optional, Nullable bool
	// Default is the format's bytes for a field that is left out. A Virtual field is never in a record, and always has them.
	Default []byte
	Virtual bool
}

// Reference is a schema that another one uses. Protobuf imports it by its name.
type Reference struct{ Name, Text string }

// JSONName marks a string that holds JSON, for Kafka Connect's converters.
const JSONName = "io.debezium.data.Json"

// ValueName is the column of a schema that is not a record.
const ValueName = "value"

// WrapperField is the one field of a record that only stands for its array or map, in a format that cannot nest those.
const WrapperField = "values"

// wraps reports whether the node is such a record, around a value that suits the type.
func (n *Node) wraps(t value.Type) bool {
	if n.Kind != Record || len(n.Fields) != 1 || n.Fields[0].Name != WrapperField {
		return false
	}
	inner := n.Fields[0].Node.Kind
	return inner == Array && t.Kind() == value.ArrayKind || inner == Map && t.Kind() == value.MapKind
}

// HasFields reports whether every value that is not null is a record.
func (n *Node) HasFields() bool {
	some := n.Kind == Record
	for _, b := range n.Branches {
		if b.Kind != Record && b.Kind != Null {
			return false
		}
		some = some || b.Kind == Record
	}
	return some
}
