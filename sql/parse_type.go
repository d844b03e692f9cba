package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

var typeNames = map[string]value.Type{
	"BOOLEAN": value.Boolean, "BOOL": value.Boolean,
	"BIGINT": value.Bigint, "INT": value.Bigint, "INTEGER": value.Bigint, "SMALLINT": value.Bigint,
	"TINYINT": value.Bigint, "LONG": value.Bigint, "INT4": value.Bigint, "INT8": value.Bigint,
	"DOUBLE": value.Double, "FLOAT": value.Double, "REAL": value.Double, "FLOAT8": value.Double,
	"STRING": value.String, "VARCHAR": value.String, "TEXT": value.String, "CHAR": value.String, "CHARACTER": value.String,
	"TIMESTAMP": value.Timestamp, "TIMESTAMPTZ": value.Timestamp, "TIMESTAMP_LTZ": value.Timestamp, "DATETIME": value.Timestamp,
}

func (p *parser) columnType() value.Type {
	word := p.peek()
	t, known := typeNames[strings.ToUpper(word.text)]
	if word.is("NUMBER", "DECIMAL", "NUMERIC", "JSON", "STRUCT", "ARRAY", "MAP") {
		fail(word.at, "A field that the query does not use can be left out.", "the type %s is not supported yet", strings.ToUpper(word.text))
	}
	if word.is("DATE") {
		fail(word.at, "Use TIMESTAMP, which also reads a date alone.", "there is no type DATE")
	}
	if !known || word.kind != wordToken {
		p.expected("a type: BOOLEAN, BIGINT, DOUBLE, STRING or TIMESTAMP", slices.Sorted(maps.Keys(typeNames))...)
	}
	p.next()
	_ = p.accept("PRECISION") || p.accept("VARYING")
	if p.peek().is("(") && p.ahead(1).kind == numberToken && p.ahead(2).is(")") {
		p.at += 3 // a length or precision changes nothing
	}
	_ = t == value.Timestamp && (p.accept("WITH", "TIME", "ZONE") || p.accept("WITHOUT", "TIME", "ZONE") || p.accept("WITH", "LOCAL", "TIME", "ZONE"))
	return t
}
