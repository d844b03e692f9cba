package sql

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/value"
)

var typeNames = map[string]value.Type{
	"BOOLEAN": value.Boolean, "BOOL": value.Boolean,
	"BIGINT": value.Bigint, "INT": value.Bigint, "INTEGER": value.Bigint, "SMALLINT": value.Bigint, "TINYINT": value.Bigint,
	"LONG": value.Bigint, "INT2": value.Bigint, "INT4": value.Bigint, "INT8": value.Bigint, "INT64": value.Bigint,
	"DOUBLE": value.Double, "FLOAT": value.Double, "REAL": value.Double, "FLOAT4": value.Double, "FLOAT8": value.Double, "FLOAT64": value.Double,
	"NUMBER": value.Number, "DECIMAL": plainDecimal, "NUMERIC": plainDecimal, "DEC": plainDecimal,
	"STRING": value.String, "VARCHAR": value.String, "TEXT": value.String, "CHAR": value.String, "CHARACTER": value.String, "UUID": value.String,
	"TIMESTAMP": value.Timestamp, "TIMESTAMPTZ": value.Timestamp, "TIMESTAMP_LTZ": value.Timestamp, "DATETIME": value.Timestamp,
	"INTERVAL": value.Interval, "JSON": value.JSON, "JSONB": value.JSON, "VARIANT": value.JSON,
}

// plainDecimal is DECIMAL with no precision.
var plainDecimal = value.DecimalOf(value.MaxDigits, 9)

var missingTypes = map[string]string{
	"DATE":  "Use TIMESTAMP, which also reads a date alone.",
	"TIME":  "Use STRING, or INTERVAL for the time since midnight.",
	"BYTES": binaryHint, "BYTEA": binaryHint, "BINARY": binaryHint, "VARBINARY": binaryHint,
}

const binaryHint = "Use STRING: JSON carries bytes as Base64 text."

func (p *parser) columnType() value.Type {
	depth := p.depth
	defer func() { p.depth = depth }()
	p.descend()
	t := p.elementType()
	for p.accept("[", "]") || !p.ahead(1).is("<") && p.accept("ARRAY") {
		p.descend()
		t = value.ArrayOf(t)
	}
	return t
}

func (p *parser) elementType() value.Type {
	switch word := p.peek(); {
	case p.accept("ARRAY"):
		closer := p.openType(word, "ARRAY<STRING>")
		element := p.columnType()
		p.expect(closer)
		return value.ArrayOf(element)
	case p.accept("MAP"):
		closer := p.openType(word, "MAP<STRING, BIGINT>")
		if key := p.peek(); p.columnType() != value.String {
			fail(key.at, "Write MAP<STRING, ...>.", "the keys of a MAP are strings")
		}
		p.expect(",")
		element := p.columnType()
		p.expect(closer)
		return value.MapOf(element)
	case p.accept("STRUCT"), p.accept("ROW"):
		return p.structType(p.openType(word, "STRUCT<name STRING, n BIGINT>"))
	}
	return p.scalarType()
}

// openType takes the bracket after ARRAY, MAP or STRUCT, and returns the one that will close it.
func (p *parser) openType(word token, example string) string {
	if p.accept("(") {
		return ")"
	}
	if !p.accept("<") {
		fail(word.at, "Write it like "+example+", or use JSON, which takes any value.", "%s needs the types of its parts", strings.ToUpper(word.text))
	}
	return ">"
}

func (p *parser) structType(closer string) value.Type {
	var fields []value.Field
	for more := true; more; more = p.accept(",") {
		name := p.name("the name of a field")
		if slices.ContainsFunc(fields, func(f value.Field) bool { return f.Name == name.text }) {
			fail(name.at, "", "field %s is declared twice", name)
		}
		if len(fields) == maxColumns {
			fail(name.at, "Declare only the fields that you use, or use a MAP.", "a STRUCT has at most %d fields", maxColumns)
		}
		fields = append(fields, value.Field{Name: name.text, Type: p.columnType()})
	}
	p.expect(closer)
	return value.StructOf(fields)
}

func (p *parser) scalarType() value.Type {
	word := p.peek()
	name := strings.ToUpper(word.text)
	t, known := typeNames[name]
	if fix := missingTypes[name]; fix != "" {
		fail(word.at, fix, "there is no type %s", name)
	}
	if !known || word.kind != wordToken {
		p.expected("a type such as BIGINT, DOUBLE, STRING, TIMESTAMP or JSON", append(slices.Sorted(maps.Keys(typeNames)), "ARRAY", "MAP", "STRUCT")...)
	}
	p.next()
	if (t == plainDecimal || t == value.Number) && p.accept("(") {
		precision, scale := p.digitCount("precision", 1, value.MaxDigits), 0
		if p.accept(",") {
			scale = p.digitCount("scale", 0, precision)
		}
		p.expect(")")
		return value.DecimalOf(precision, scale)
	}
	_ = p.accept("PRECISION") || p.accept("VARYING")
	if p.peek().is("(") && p.ahead(1).kind == numberToken && p.ahead(2).is(")") {
		p.at += 3 // a length or precision changes nothing
	}
	_ = t == value.Timestamp && (p.accept("WITH", "TIME", "ZONE") || p.accept("WITHOUT", "TIME", "ZONE") || p.accept("WITH", "LOCAL", "TIME", "ZONE"))
	return t
}

func (p *parser) digitCount(what string, least, most int) int {
	t := p.next()
	n, err := strconv.Atoi(t.text)
	if err != nil || t.kind != numberToken || n < least || n > most {
		fail(t.at, "Write it like DECIMAL(18,2).", "the %s of this DECIMAL must be from %d to %d", what, least, most)
	}
	return n
}
