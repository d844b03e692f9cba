package value

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Type is an SQL type: a Kind, followed by its parameters if it has any. Being a string, it can be
// a constant, compares with == and needs no table of the types in use. Print it with String.
type Type string

// Kind is a type without its parameters.
type Kind byte

// The kinds.
const (
	UnknownKind   Kind = 0
	BooleanKind   Kind = 'b'
	BigintKind    Kind = 'i'
	DoubleKind    Kind = 'f'
	NumberKind    Kind = 'n'
	DecimalKind   Kind = 'd' // then the precision and the scale, a byte each
	StringKind    Kind = 's'
	TimestampKind Kind = 't'
	IntervalKind  Kind = 'v'
	JSONKind      Kind = 'j'
	ArrayKind     Kind = 'a' // then the element's type
	MapKind       Kind = 'm' // then the value's type
	StructKind    Kind = 'r' // then each field's name and type, both as length:text
)

// The types that have no parameters.
const (
	Unknown   Type = "" // of a bare NULL
	Boolean        = Type(rune(BooleanKind))
	Bigint         = Type(rune(BigintKind))
	Double         = Type(rune(DoubleKind))
	Number         = Type(rune(NumberKind)) // each value is a BIGINT or a DOUBLE
	String         = Type(rune(StringKind))
	Timestamp      = Type(rune(TimestampKind))
	Interval       = Type(rune(IntervalKind)) // a length of time
	JSON           = Type(rune(JSONKind))
)

// Field is a named column of a stream or a result, or a part of a STRUCT.
type Field struct {
	Name string
	Type Type
}

// DecimalOf returns DECIMAL(precision, scale), where 0 <= scale <= precision <= MaxDigits.
func DecimalOf(precision, scale int) Type {
	return Type([]byte{byte(DecimalKind), byte(precision), byte(scale)})
}

// ArrayOf returns ARRAY<element>.
func ArrayOf(element Type) Type { return Type(rune(ArrayKind)) + element }

// MapOf returns MAP<STRING, element>.
func MapOf(element Type) Type { return Type(rune(MapKind)) + element }

// StructOf returns STRUCT<fields>.
func StructOf(fields []Field) Type {
	encoded := []byte{byte(StructKind)}
	for _, f := range fields {
		encoded = fmt.Appendf(encoded, "%d:%s%d:%s", len(f.Name), f.Name, len(f.Type), string(f.Type))
	}
	return Type(encoded)
}

// Kind returns the type without its parameters.
func (t Type) Kind() Kind {
	if t == "" {
		return UnknownKind
	}
	return Kind(t[0])
}

// Precision is a DECIMAL's number of digits.
func (t Type) Precision() int { return int(t[1]) }

// Scale is how many of a DECIMAL's digits follow the point. It is 0 for any other type.
func (t Type) Scale() int {
	if t.Kind() != DecimalKind {
		return 0
	}
	return int(t[2])
}

// Element is the type of an ARRAY's elements or of a MAP's values.
func (t Type) Element() Type { return t[1:] }

// Fields returns a STRUCT's fields. It allocates.
func (t Type) Fields() []Field {
	var fields []Field
	rest := string(t[1:])
	cut := func() string {
		digits, after, _ := strings.Cut(rest, ":")
		size, _ := strconv.Atoi(digits)
		rest = after[size:]
		return after[:size]
	}
	for rest != "" {
		fields = append(fields, Field{cut(), Type(cut())})
	}
	return fields
}

// Numeric reports whether the type is BIGINT, DOUBLE, NUMBER or a DECIMAL.
func (t Type) Numeric() bool {
	k := t.Kind()
	return k == BigintKind || k == DoubleKind || k == NumberKind || k == DecimalKind
}

// Nested reports whether values are held as JSON text: JSON, ARRAY, MAP and STRUCT.
func (t Type) Nested() bool {
	k := t.Kind()
	return k == JSONKind || k == ArrayKind || k == MapKind || k == StructKind
}

// Textual reports whether values are held in a Column's Spans and Bytes.
func (t Type) Textual() bool { return t == String || t.Nested() }

// Ordered reports whether the order of values means something to a user. ARRAY, MAP and STRUCT
// values sort too, but only by their text.
func (t Type) Ordered() bool { return t == JSON || !t.Nested() }

var kindNames = map[Kind]string{
	UnknownKind: "NULL", BooleanKind: "BOOLEAN", BigintKind: "BIGINT", DoubleKind: "DOUBLE", NumberKind: "NUMBER",
	StringKind: "STRING", TimestampKind: "TIMESTAMP", IntervalKind: "INTERVAL", JSONKind: "JSON",
}

// String is the type as CREATE STREAM reads it.
func (t Type) String() string {
	switch t.Kind() {
	case DecimalKind:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision(), t.Scale())
	case ArrayKind:
		return "ARRAY<" + t.Element().String() + ">"
	case MapKind:
		return "MAP<STRING, " + t.Element().String() + ">"
	case StructKind:
		var parts []string
		for _, f := range t.Fields() {
			parts = append(parts, QuoteName(f.Name)+" "+f.Type.String())
		}
		return "STRUCT<" + strings.Join(parts, ", ") + ">"
	}
	return kindNames[t.Kind()]
}

// QuoteName puts a name in double quotes, unless it is a plain word.
func QuoteName(name string) string {
	first, _ := utf8.DecodeRuneInString(name)
	plain := name != "" && !unicode.IsDigit(first) && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	if plain {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
