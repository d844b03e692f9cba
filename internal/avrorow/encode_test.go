package avrorow

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/schemarow/rowtest"
	"github.com/weir/weir/internal/value"
)

// write shows the bytes of a row, or why there are none.
func write(t *testing.T, schema string, fields []value.Field, row string, times value.TimeReader) string {
	encoder, err := parse(t, schema).NewEncoder(fields, times)
	if err != nil {
		return "error: at the start, " + err.Error()
	}
	record, err := encoder.Append([]byte("kept"), rowtest.Pointers(rowtest.Row(t, fields, row)), 0)
	if err != nil && string(record) != "kept" {
		t.Errorf("a failure left %q", record)
	}
	return rowtest.Result(fmt.Appendf(nil, "%x", record[len("kept"):]), err)
}

func TestWritingToAGivenSchema(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	hexOf := func(parts ...any) string { return fmt.Sprintf("%x", wire(parts...)) }
	event := value.StructOf([]value.Field{{Name: "_type", Type: value.String}, {Name: "id", Type: value.Bigint}, {Name: "by", Type: value.String}})
	for _, c := range []struct {
		schema     string
		from       value.Type
		text, want string
	}{
		{`"int"`, value.Bigint, `2147483648`, "error: field v: 2147483648 cannot be written as int: it is out of range"},
		{`"int"`, value.Double, `3.0`, hexOf(3)},
		{`"long"`, value.Number, `3.5`, "error: it has a fraction"},
		{`"long"`, value.Bigint, `null`, "error: field v: it is NULL"},
		{`"long"`, value.String, `"1"`, "error: at the start, v: a STRING cannot be written as long"},
		{`"long"`, value.JSON, `"1"`, hexOf(1)},
		{`"long"`, value.Timestamp, `"1970-01-01T00:00:01Z"`, hexOf(1000)},
		{`"double"`, value.Bigint, `9007199254740993`, "error: would change it"},
		{`"float"`, value.Double, `0.1`, hexOf(float32(0.1))},
		{`"float"`, value.Double, `1e300`, "error: out of range"},
		{`"string"`, value.Bigint, `12`, hexOf("12")},
		{`"string"`, value.ArrayOf(value.Bigint), `[1]`, hexOf("[1]")},
		{`"bytes"`, value.String, `"/wA="`, hexOf("\xff\x00")},
		{`"bytes"`, value.String, `"?"`, "error: not base64"},
		{`{"type":"fixed","name":"F","size":1}`, value.String, `"/wA="`, "error: it has 2 bytes, where the schema has 1"},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, value.String, `"30313233-3435-3637-3839-616263646566"`, hexOf([]byte("0123456789abcdef"))},
		{suit, value.String, `"HEARTS"`, hexOf(1)},
		{suit, value.String, `"1"`, "error: no such symbol"},
		{money, value.Bigint, `-5`, hexOf("\xfe\x0c")},
		{money, value.Double, `1.005`, "error: too many digits"},
		{logical("bytes", "big-decimal"), value.DecimalOf(5, 2), `1.23`, hexOf(string(wire("\x7b", 2)))},
		{logical("int", "date"), value.Timestamp, `"1970-01-01T23:00:00Z"`, hexOf(1)},
		{logical("int", "date"), value.Timestamp, `"1970-01-02T12:00:00Z"`, "error: not the start of a day"},
		{logical("int", "date"), value.String, `"1970-01-03"`, hexOf(2)},
		{logical("long", "local-timestamp-millis"), value.Timestamp, `"1970-01-01T00:00:00Z"`, hexOf(3600000)},
		{logical("long", "timestamp-nanos"), value.String, `"1970-01-01T00:00:00.001002003Z"`, hexOf(1002003)},
		{logical("long", "timestamp-nanos"), value.Timestamp, `"3000-01-01"`, "error: out of range"},
		{logical("long", "timestamp-micros"), value.Bigint, `5`, hexOf(5)},
		{logical("long", "time-micros"), value.String, `"01:02:03.004005"`, hexOf(3723004005)},
		{logical("int", "time-millis"), value.Interval, `"25 hours"`, "error: not a time within a day"},
		{duration, value.String, `"2 months 1 day"`, hexOf([]uint32{2, 1, 0})},
		{duration, value.Interval, `"-1 second"`, "error: cannot be negative"},
		{`["null","double","long"]`, value.Number, `3`, hexOf(2, 3)},
		{`["int","long"]`, value.Bigint, `2147483648`, hexOf(1, 2147483648)},
		{`["string","long"]`, value.JSON, `true`, "error: fits no branch"},
		{`["null","long"]`, value.Boolean, `true`, "error: at the start, v: a BOOLEAN cannot be written as long"},
		{events, event, `{"_type":"shop.Gone","id":1}`, hexOf(1, 1)},
		{events, event, `{"id":1,"by":"ann"}`, hexOf(0, 1, "ann")},
		{events, event, `{"_type":"shop.Gone","id":1,"by":"ann"}`, "error: fits no branch"},
		{`{"type":"array","items":"int"}`, value.ArrayOf(value.Bigint), `[1,null]`, "error: in an element, it is NULL"},
		{list, value.JSON, `{"n":1,"next":{"N":2}}`, hexOf(1, 1, 2, 0)},
		{list, value.JSON, `{"n":1,"nxet":2}`, `error: L has no field for "nxet"; it has n, next`},
		{list, value.JSON, `{}`, `error: field n is missing`},
		{list, value.JSON, strings.Repeat(`{"n":1,"next":`, 600) + "null" + strings.Repeat("}", 600), `error: 500 levels`},
	} {
		got := write(t, recordOf(c.schema), []value.Field{{Name: "v", Type: c.from}}, `{"v":`+c.text+`}`, value.TimeReader{Zone: berlin})
		rowtest.Check(t, c.text+" as "+c.schema, got, c.want)
	}
}

func TestColumnsGoToFieldsByName(t *testing.T) {
	const schema = `{"type":"record","name":"R","fields":[{"name":"user_id","type":"long"},{"name":"n","type":"long","default":4},{"name":"note","type":["string","null"]}]}`
	columns := func(names ...string) (fields []value.Field) {
		for _, name := range names {
			fields = append(fields, value.Field{Name: name, Type: value.Bigint})
		}
		return fields
	}
	const row = `{"user-id":1,"n":2}`
	rowtest.Check(t, "defaults", write(t, schema, columns("user-id"), row, utc), "020802")
	rowtest.Check(t, "any order", write(t, schema, columns("N", "user-id"), row, utc), "020402")
	rowtest.Check(t, "too few", write(t, schema, columns("n"), row, utc), "error: at the start, R needs a value for its field user_id")
	rowtest.Check(t, "too many", write(t, schema, columns("user-id", "x"), row, utc), "error: at the start, R has no field for x; it has user_id, n, note")
	rowtest.Check(t, "twice", write(t, schema, columns("user-id", "user id"), row, utc), "error: would both go to the field user_id")
	rowtest.Check(t, "a bare key", write(t, `"long"`, columns("n"), row, utc), "04")
	rowtest.Check(t, "a bare key of two", write(t, `"long"`, columns("n", "m"), row, utc), "error: takes one column, not 2")
	rowtest.Check(t, "a union", write(t, events, columns("id"), `{"id":1}`, utc), "0202")
	rowtest.Check(t, "a map", write(t, `{"type":"map","values":"int"}`, columns("n"), row, utc), "02026e0400")
	_, err := SchemaFor("t", columns("a-b", "a b"))
	rowtest.Check(t, "a clash", rowtest.Result(nil, err), `error: "a-b" and "a b" would both be the field a_b`)
}

func FuzzFromJSON(f *testing.F) {
	var schemas []*Schema
	for i, text := range []string{list, events, duration, money, suit, logical("bytes", "big-decimal"), logical("int", "date"), logical("long", "time-micros"),
		logical("long", "local-timestamp-nanos"), `["null","float","long","bytes",{"type":"map","values":"boolean"}]`} {
		schemas = append(schemas, parse(f, text))
		for _, seed := range []string{`{"n":1,"next":null}`, `{"id":1}`, `"10:00:00.1234"`, `1.5`, `"2025-03-10"`} {
			f.Add(uint8(i), seed)
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, text string) {
		s := schemas[int(choice)%len(schemas)]
		if record, err := s.NewTranscoder(utc).FromJSON(nil, []byte(text)); err == nil {
			rowtest.Check(t, text, rowtest.Decode(s, s.Columns(), nil, utc, record), "")
		}
	})
}
