package postgres

import (
	"fmt"

	"github.com/weir/weir/internal/value"
)

// The identifiers of PostgreSQL's own types, which never change.
const (
	boolOID        = 16
	nameOID        = 19
	int8OID        = 20
	int2OID        = 21
	int4OID        = 23
	textOID        = 25
	jsonOID        = 114
	float4OID      = 700
	float8OID      = 701
	bpcharOID      = 1042
	varcharOID     = 1043
	dateOID        = 1082
	timestampOID   = 1114
	timestamptzOID = 1184
	numericOID     = 1700
	uuidOID        = 2950
	jsonbOID       = 3802
)

// The kinds of type that matter.
const (
	enumKind      = "e"
	compositeKind = "c"
)

// freeScale is how many digits after the point are kept of a numeric that does not say.
const freeScale = 9

// column is one of a relation's. Its type is what is left under any domains, and under depth arrays.
type column struct {
	name                 string
	oid, modifier, depth int
	kind                 string
	// typeName is quoted, and has no length that a cast would cut a value to.
	typeName string
	equality string // the operator
}

// natural is the type that holds the column's values.
func (c column) natural() value.Type {
	t := value.String
	switch c.oid {
	case boolOID:
		t = value.Boolean
	case int2OID, int4OID, int8OID:
		t = value.Bigint
	case float4OID, float8OID:
		t = value.Double
	case numericOID:
		t = decimalOf(c.modifier)
	case dateOID, timestampOID, timestamptzOID:
		t = value.Timestamp
	case jsonOID, jsonbOID:
		t = value.JSON
	}
	if c.kind == compositeKind {
		t = value.JSON
	}
	for range c.depth {
		t = value.ArrayOf(t)
	}
	return t
}

// decimalOf reads a numeric's modifier: 4 more than 16 bits of precision and 11 of a scale with a sign.
func decimalOf(modifier int) value.Type {
	if modifier < 0 {
		return value.DecimalOf(value.MaxDigits, freeScale)
	}
	precision, scale := (modifier-4)>>16, ((modifier-4)&0x7ff^0x400)-0x400
	if scale < 0 {
		precision, scale = precision-scale, 0
	}
	if precision = max(precision, scale); precision > value.MaxDigits {
		return value.String
	}
	return value.DecimalOf(precision, scale)
}

// selected is the SQL that gives the column of table t for a declared type, and whether that is JSON or plain text.
func (c column) selected(declared value.Type) (expression string, isJSON bool) {
	expression = "t." + quote(c.name)
	nested := c.natural().Nested()
	if c.depth == 0 && (c.oid == boolOID || c.oid == bpcharOID) && !declared.Nested() {
		expression += "::text" // true for t, and no padding
	} else if c.depth > 0 && c.oid == bpcharOID {
		expression += "::text[]"
	}
	if declared.Nested() || nested {
		return "pg_catalog.to_json(" + expression + ")", declared != value.String
	}
	return expression, false
}

// checkTimes refuses a time_format that fits the database's own spelling of a time but reads it as another, since it is tried first.
func (c column) checkTimes(times value.TimeReader) error {
	if c.oid != dateOID && c.oid != timestampOID && c.oid != timestamptzOID {
		return nil
	}
	for _, text := range []string{"2001-02-03", "2001-02-03 04:05:06", "2001-02-03 04:05:06.7", "2001-02-03 04:05:06+00", "2001-02-03T04:05:06", "2001-02-03T04:05:06+00:00"} {
		got, _ := times.Parse([]byte(text)) // the usual spellings take each of these
		if want, _ := (value.TimeReader{Zone: times.Zone}).Parse([]byte(text)); got != want {
			return fmt.Errorf("time_format would misread column %s, which the database writes like %s; give that option only to the streams that need it", c.name, text)
		}
	}
	return nil
}
