package postgres

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// keyPart is a column of the key.
type keyPart struct {
	column
	times value.TimeReader
}

// check refuses a declaration under which no key could ever match.
func (k keyPart) check(declared value.Type) error {
	natural := k.natural()
	textual := k.oid == textOID || k.oid == varcharOID || k.oid == bpcharOID
	switch {
	case natural.Nested() || declared.Nested():
		return fmt.Errorf("column %s cannot be part of the key, since it holds JSON, an array or a row", k.name)
	case declared == natural, declared == value.String, declared.Numeric() && (natural.Numeric() || textual || k.oid == numericOID):
		return nil
	}
	return fmt.Errorf("column %s of the key is declared as %s, but has the type %s; declare it as %s", k.name, declared, k.typeName, natural)
}

// equals is the SQL that compares the column of table t with some text. It casts only the text, so that an index can be used.
func (k keyPart) equals(text string) string {
	if k.kind == enumKind { // a cast would fail for text that is no label
		return fmt.Sprintf("t.%s::%s = (SELECT e FROM unnest(pg_catalog.enum_range(NULL::%[2]s)) AS e WHERE e::text = %s)", quote(k.name), k.typeName, text)
	}
	return "t." + quote(k.name) + " " + k.equality + " " + k.cast(text)
}

func (k keyPart) cast(text string) string {
	switch {
	case k.oid == int2OID, k.oid == int4OID:
		return text + "::int8"
	case k.oid == nameOID, k.kind == enumKind:
		return text
	}
	return text + "::" + k.typeName
}

// appendText writes a key as the database reads it, and reports false if the column can hold no such value.
// It need not be sure: the database is asked about any text that it then refuses.
func (k keyPart) appendText(dst []byte, c *value.Column, row int) (_ []byte, ok bool) {
	start := len(dst)
	if c.Type == value.JSON && c.Text(row)[0] == '"' {
		dst = append(dst, jsonrow.Unquote(c.Text(row), new([]byte))...)
	} else {
		dst = c.AppendText(dst, row)
	}
	text := dst[start:]
	switch k.oid {
	case int2OID, int4OID, int8OID:
		n, err := value.ParseBigint(text)
		if ok = err == nil; c.HoldsFloat(row) { // its text may have fewer digits than it has
			n, ok = value.WholeFloat(c.Floats[row])
		}
		return strconv.AppendInt(dst[:start], n, 10), ok
	case float4OID: // the cast would round it to a value that is read back as another
		f, err := value.ParseDouble(text)
		back, _ := strconv.ParseFloat(strconv.FormatFloat(float64(float32(f)), 'g', -1, 32), 64)
		return dst, err == nil && (back == f || math.IsNaN(f))
	case uuidOID:
		return dst, isUUID(text)
	case dateOID, timestampOID, timestamptzOID:
		if c.Type == value.Timestamp {
			return k.appendTime(dst[:start], c.Ints[row])
		}
		ok = len(text) > 0 && text[0] >= '0' && text[0] <= '9' // not 'now' or 'today'
		return dst, ok && bytes.IndexByte(text, 0) < 0
	}
	return dst, bytes.IndexByte(text, 0) < 0
}

// appendTime gives a column with no zone the time on the clocks of the table's time_zone, in which its values are read.
func (k keyPart) appendTime(dst []byte, millis int64) (_ []byte, ok bool) {
	if k.oid == timestamptzOID {
		return value.AppendTime(dst, millis), true
	}
	layout, start := "2006-01-02 15:04:05.000", len(dst)
	if k.oid == dateOID {
		layout = time.DateOnly
	}
	dst = time.UnixMilli(millis).In(cmp.Or(k.times.Zone, time.UTC)).AppendFormat(dst, layout)
	back, err := value.TimeReader{Zone: k.times.Zone}.Parse(dst[start:])
	return dst, err == nil && back == millis
}

func isUUID(text []byte) bool {
	digits := 0
	for _, c := range text {
		if c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'f' {
			digits++
		} else if c != '-' && c != '{' && c != '}' {
			return false
		}
	}
	return digits == 32
}

// appendElement adds text to an array's literal.
func appendElement(array, text []byte) []byte {
	if len(array) > 1 {
		array = append(array, ',')
	}
	array = append(array, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			array = append(array, '\\')
		}
		array = append(array, c)
	}
	return append(array, '"')
}
