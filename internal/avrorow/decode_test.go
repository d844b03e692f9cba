package avrorow

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/schemarow/rowtest"
	"github.com/weir/weir/internal/value"
)

var utc value.TimeReader

func parse(t testing.TB, text string, references ...schemarow.Reference) *Schema {
	t.Helper()
	s, err := Parse(text, references)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func recordOf(fieldType string) string {
	return `{"type":"record","name":"R","fields":[{"name":"v","type":` + fieldType + `}]}`
}

func logical(base, name string) string { return `{"type":"` + base + `","logicalType":"` + name + `"}` }

// wire writes integers as longs, strings with their length, and bytes as they are.
func wire(parts ...any) (b []byte) {
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			b = binary.AppendVarint(b, int64(part))
		case string:
			b = appendBytes(b, []byte(part))
		default:
			b, _ = binary.Append(b, binary.LittleEndian, part)
		}
	}
	return b
}

const (
	money    = `{"type":"bytes","logicalType":"decimal","precision":10,"scale":2}`
	duration = `{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`
	suit     = `{"type":"enum","name":"Suit","symbols":["CLUBS","HEARTS"]}`
	events   = `[{"type":"record","name":"Made","namespace":"shop","fields":[{"name":"id","type":"long"},{"name":"by","type":"string"}]},
		{"type":"record","name":"Gone","namespace":"shop","fields":[{"name":"id","type":"long"}]}]`
	list = `{"type":"record","name":"L","fields":[{"name":"n","type":"int"},{"name":"next","type":["null","L"]}]}`
)

func TestTypesAndValues(t *testing.T) {
	for _, c := range []struct {
		schema string
		record []byte
		column string
		want   string
	}{
		{`"null"`, nil, "JSON", `null`},
		{`"boolean"`, []byte{1}, "BOOLEAN", `true`},
		{`"long"`, wire(-1 << 63), "BIGINT", `-9223372036854775808`},
		{`"float"`, wire(float32(0.1)), "DOUBLE", `0.1`},
		{`"string"`, wire("größe"), "STRING", `"größe"`},
		{`"string"`, wire("\xff"), "STRING", `error: it is not UTF-8`},
		{`"bytes"`, wire("\xff\x00"), "STRING", `"/wA="`},
		{suit, wire(1), "STRING", `"HEARTS"`},
		{money, wire("\xfe\x0c"), "DECIMAL(10,2)", `-5.00`},
		{money, wire("\x7f\xff\xff\xff\xff\xff"), "DECIMAL(10,2)", `error: out of range`},
		{`{"type":"bytes","logicalType":"decimal","precision":64,"scale":2}`, wire("\x01"), "DECIMAL(38,2)", `0.01`},
		{`{"type":"bytes","logicalType":"decimal","precision":64,"scale":40}`, wire("\xff"), "STRING", `"-0.` + strings.Repeat("0", 39) + `1"`},
		{`{"type":"fixed","name":"F","size":20,"logicalType":"decimal","precision":5,"scale":1}`, bytes.Repeat([]byte{0xff}, 20), "DECIMAL(5,1)", `-0.1`},
		{logical("bytes", "big-decimal"), wire(string(wire("\x7b", 2))), "DECIMAL(38,9)", `1.230000000`},
		{logical("int", "date"), wire(-1), "TIMESTAMP", `"1969-12-31T00:00:00.000Z"`},
		{logical("int", "time-millis"), wire(3723004), "STRING", `"01:02:03.004"`},
		{logical("long", "time-micros"), wire(3723004005), "STRING", `"01:02:03.004005"`},
		{logical("long", "timestamp-millis"), wire(1000), "TIMESTAMP", `"1970-01-01T00:00:01.000Z"`},
		{logical("long", "timestamp-millis"), wire(1 << 62), "TIMESTAMP", `error: outside the years`},
		{logical("long", "timestamp-micros"), wire(-1), "TIMESTAMP", `"1969-12-31T23:59:59.999Z"`},
		{logical("long", "timestamp-nanos"), wire(1741600805123456789), "TIMESTAMP", `"2025-03-10T10:00:05.123Z"`},
		{logical("long", "something-new"), wire(7), "BIGINT", `7`},
		{logical("string", "date"), wire("x"), "STRING", `"x"`},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, []byte("0123456789abcdef"), "STRING", `"30313233-3435-3637-3839-616263646566"`},
		{duration, wire([]uint32{0, 1, 500}), "INTERVAL", `"1 day 00:00:00.5"`},
		{duration, wire([]uint32{2, 1, 500}), "INTERVAL", `error: month`},
		{`{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}`, wire(1500), "TIMESTAMP", `"1970-01-01T00:00:00.001Z"`},
		{`{"type":"string","connect.name":"io.debezium.time.ZonedTimestamp"}`, wire("2025-03-10T11:00:00+01:00"), "TIMESTAMP", `"2025-03-10T10:00:00.000Z"`},
		{`{"type":"string","connect.name":"io.debezium.data.Json"}`, wire(`{"b": 1, "a": [2.50]}`), "JSON", `{"a":[2.50],"b":1}`},
		{`{"type":"record","name":"VariableScaleDecimal","namespace":"io.debezium.data","fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}`,
			wire(-2, "\x05"), "DECIMAL(38,9)", `500.000000000`},
		{`["string","null"]`, wire(1), "STRING", `null`},
		{`["null","long","double"]`, wire(1, 9007199254740993), "NUMBER", `9007199254740993`},
		{`["null","long","string"]`, wire(2, "x"), "JSON", `"x"`},
		{events, wire(1, 5), `STRUCT<_type STRING, id BIGINT, by STRING>`, `{"_type":"shop.Gone","id":5,"by":null}`},
		{`{"type":"array","items":"int"}`, wire(-2, 2, 1, 2, 1, 3, 0), "ARRAY<BIGINT>", `[1,2,3]`},
		{`{"type":"map","values":"int"}`, wire(3, "b", 1, "a", 2, "b", 3, 0), "MAP<STRING, BIGINT>", `{"a":2,"b":3}`},
		{list, wire(1, 1, 2, 0), "STRUCT<n BIGINT, next JSON>", `{"n":1,"next":{"n":2,"next":null}}`},
	} {
		s := parse(t, recordOf(c.schema))
		rowtest.Check(t, c.schema, s.Columns()[0].Type.String(), c.column)
		rowtest.Check(t, c.schema, rowtest.Decode(s, s.Columns(), rowtest.Whole(s.Columns()), utc, c.record), c.want)
	}
}

func TestDeclaredTypes(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	for _, c := range []struct {
		schema   string
		record   []byte
		declared value.Type
		want     string
	}{
		{`"long"`, wire(12), value.String, `"12"`},
		{`"long"`, wire(1741600805), value.Timestamp, `"2025-03-10T10:00:05.000Z"`},
		{`"long"`, wire(1000), value.DecimalOf(4, 2), `error: column v: 1000 is not a DECIMAL(4,2): it is out of range`},
		{`"string"`, wire("12"), value.Bigint, `12`},
		{`"double"`, wire(12.0), value.Bigint, `12`},
		{`"double"`, wire(12.5), value.Bigint, `error: it has a fraction`},
		{`"float"`, wire(float32(1.1)), value.DecimalOf(4, 2), `1.10`},
		{suit, wire(1), value.Bigint, `error: "HEARTS" is not a BIGINT`},
		{money, wire("\x69"), value.DecimalOf(5, 1), `error: too many digits`},
		{money, wire("\x6e"), value.DecimalOf(5, 1), `1.1`},
		{money, wire("\x64"), value.Bigint, `1`},
		{logical("long", "timestamp-micros"), wire(1500), value.Bigint, `1500`},
		{logical("long", "timestamp-micros"), wire(1500), value.String, `"1970-01-01T00:00:00.001500Z"`},
		{logical("long", "timestamp-nanos"), wire(1), value.JSON, `"1970-01-01T00:00:00.000000001Z"`},
		{logical("long", "local-timestamp-millis"), wire(0), value.Timestamp, `"1969-12-31T23:00:00.000Z"`},
		{logical("long", "local-timestamp-millis"), wire(0), value.String, `"1970-01-01T00:00:00.000"`},
		{logical("int", "date"), wire(1), value.String, `"1970-01-02"`},
		{logical("int", "date"), wire(1), value.Timestamp, `"1970-01-01T23:00:00.000Z"`},
		{logical("int", "time-millis"), wire(60000), value.Interval, `"00:01:00"`},
		{duration, wire([]uint32{2, 1, 0}), value.String, `"2 months 1 day"`},
		{`{"type":"array","items":` + logical("long", "timestamp-millis") + `}`, wire(1, 5, 0), value.ArrayOf(value.Bigint), `[5]`},
		{`{"type":"array","items":"int"}`, wire(0), value.Bigint, `error: an array is not a BIGINT`},
		{`"int"`, wire(0), value.ArrayOf(value.Bigint), `error: it is not an array`},
		{list, wire(1, 0), value.MapOf(value.String), `{"n":"1","next":null}`},
	} {
		declared := []value.Field{{Name: "v", Type: c.declared}}
		got := rowtest.Decode(parse(t, recordOf(c.schema)), declared, rowtest.Whole(declared), value.TimeReader{Zone: berlin}, c.record)
		rowtest.Check(t, c.schema+" as "+c.declared.String(), got, c.want)
	}
}

func TestPathsIntoJSONText(t *testing.T) {
	s := parse(t, recordOf(`{"type":"string","connect.name":"io.debezium.data.Json"}`))
	parts := []jsonrow.Part{rowtest.Part("v.a.2", value.Bigint), rowtest.Part("v.none", value.JSON)}
	rowtest.Check(t, "valid", rowtest.Decode(s, s.Columns(), parts, utc, wire(` {"A": [1, 2]}`)), `2 null`)
	rowtest.Check(t, "invalid", rowtest.Decode(s, s.Columns(), parts, utc, wire(`{"A"`)), `error: invalid JSON`)
}

func TestSchemasThatAreNoRecord(t *testing.T) {
	id := []value.Field{{Name: "id", Type: value.Bigint}}
	two := append(id[:1:1], value.Field{Name: "value", Type: value.String})
	for _, c := range []struct {
		schema   string
		declared []value.Field
		record   []byte
		want     string
	}{
		{`"long"`, id, wire(7), `7`},
		{`"long"`, two, wire(7), `null "7"`},
		{`{"type":"map","values":"long"}`, id, wire(1, "ID", 7, 0), `7`},
		{events, nil, wire(0, 7, "ann"), `"shop.Made" 7 "ann"`},
		{`["null",` + recordOf(`"int"`) + `]`, nil, wire(0), `null`},
	} {
		s := parse(t, c.schema)
		if c.declared == nil {
			c.declared = s.Columns()
		}
		rowtest.Check(t, c.schema, rowtest.Decode(s, c.declared, rowtest.Whole(c.declared), utc, c.record), c.want)
	}
}

func TestVersions(t *testing.T) {
	old := parse(t, `{"type":"record","name":"User","fields":[{"name":"name","type":"string"},{"name":"gone","type":"int"},
		{"name":"home","type":["null",{"type":"record","name":"Home","fields":[{"name":"city","type":"string"}]}]}]}`)
	latest := parse(t, `{"type":"record","name":"User","fields":[{"name":"full_name","aliases":["name"],"type":"string"},
		{"name":"home","type":{"type":"record","name":"Home","fields":[{"name":"city","type":"string"},{"name":"floor","type":"int","default":3}]}},
		{"name":"tags","type":{"type":"array","items":`+suit+`},"default":["HEARTS"]},
		{"name":"fee","type":`+money+`,"default":"\u0064"},{"name":"required","type":"int"}]}`)
	record, columns := wire("ann", 1, 1, "Oslo"), latest.Columns()
	parts := append(rowtest.Whole(columns), rowtest.Part("home.floor", value.Bigint))
	rowtest.Check(t, "by name", rowtest.Decode(old, columns, parts, utc, record), `null {"city":"Oslo","floor":null} null null null null`)
	rowtest.Check(t, "as the latest", rowtest.Decode(old.ReadAs(latest), columns, parts, utc, record), `"ann" {"city":"Oslo","floor":3} ["HEARTS"] 1.00 null 3`)
	rowtest.Check(t, "old columns", rowtest.Decode(latest, old.Columns(), rowtest.Whole(old.Columns()), utc, wire("bo", "Rome", 1, 0, "", 2)), `"bo" null {"city":"Rome"}`)
	text, raw := parse(t, recordOf(`["null","string"]`)), parse(t, recordOf(`"bytes"`))
	rowtest.Check(t, "bytes as a string", rowtest.Decode(raw.ReadAs(text), text.Columns(), rowtest.Whole(text.Columns()), utc, wire("hi")), `"hi"`)
	rowtest.Check(t, "a string as bytes", rowtest.Decode(text.ReadAs(raw), raw.Columns(), rowtest.Whole(raw.Columns()), utc, wire(1, "hi")), `"aGk="`)
}

func TestDefaults(t *testing.T) {
	empty := parse(t, `{"type":"record","name":"R","fields":[]}`)
	for _, c := range []struct{ schema, given, want string }{
		{`"long"`, `9007199254740993`, `9007199254740993`},
		{`"float"`, `2`, `2`},
		{`"double"`, `0.5`, `0.5`},
		{`"boolean"`, `true`, `true`},
		{`"bytes"`, `"\u00ff"`, `"/w=="`},
		{`["null","string"]`, `"x"`, `"x"`},
		{`{"type":"map","values":"int"}`, `{"default":1}`, `{"default":1}`},
		{list, `{"n":1,"next":{"n":2}}`, `{"n":1,"next":{"n":2,"next":null}}`},
		// These are invalid, but registries have them.
		{`"string"`, `null`, `null`},
		{`"int"`, `"1"`, `null`},
		{suit, `"SPADES"`, `null`},
	} {
		reader := parse(t, recordOf(c.schema+`,"default":`+c.given))
		rowtest.Check(t, c.schema, rowtest.Decode(empty.ReadAs(reader), reader.Columns(), rowtest.Whole(reader.Columns()), utc, nil), c.want)
	}
}

func TestSchemasThatRegistriesAccept(t *testing.T) {
	for schema, want := range map[string]string{
		logical("bytes", "decimal"):                                                                      "STRING",
		`{"type":"bytes","logicalType":"decimal","precision":2,"scale":3}`:                               "STRING",
		`{"type":"fixed","name":"F","size":1,"logicalType":"decimal","precision":9}`:                     "STRING",
		logical("int", "timestamp-millis"):                                                               "BIGINT",
		`{"type":"string","avro.java.string":"String"}`:                                                  "STRING",
		`{"type":"record","name":"größe","namespace":"my-topic","fields":[{"name":"a-b","type":"int"}]}`: `STRUCT<"a-b" BIGINT>`,
		`{"type":"enum","name":"E","symbols":["A"],"default":"A"}`:                                       "STRING",
	} {
		rowtest.Check(t, schema, parse(t, recordOf(schema)).Columns()[0].Type.String(), want)
	}
}

func TestReferences(t *testing.T) {
	inner := schemarow.Reference{Name: "geo.Point", Text: `{"type":"record","name":"Point","namespace":"geo","fields":[{"name":"x","type":"int"}]}`}
	outer := schemarow.Reference{Name: "geo.Line", Text: `{"type":"record","name":"geo.Line","fields":[{"name":"a","type":"Point"},{"name":"b","type":"geo.Point"}]}`}
	for _, text := range []string{recordOf(`"geo.Line"`), recordOf(`["null","geo.Line"]`)} {
		s := parse(t, text, outer, inner, inner)
		rowtest.Check(t, text, s.Columns()[0].Type.String(), "STRUCT<a STRUCT<x BIGINT>, b STRUCT<x BIGINT>>")
	}
	rowtest.Check(t, "only a name", parse(t, `"geo.Point"`, inner).Type().String(), "STRUCT<x BIGINT>")
	_, err := Parse(recordOf(`"geo.Line"`), []schemarow.Reference{outer})
	rowtest.Check(t, "missing", rowtest.Result(nil, err), "error: in the reference geo.Line")
}

// doubling is a schema whose empty records, spelled out, number two to the power of its depth.
func doubling(depth int) string {
	text := `{"type":"record","name":"T0","fields":[]}`
	for i := 1; i <= depth; i++ {
		text = fmt.Sprintf(`{"type":"record","name":"T%d","fields":[{"name":"a","type":%s},{"name":"b","type":"T%d"}]}`, i, text, i-1)
	}
	return text
}

func TestMalformedWhetherWantedOrNot(t *testing.T) {
	for _, c := range []struct {
		schema string
		record []byte
		want   string
	}{
		{`"long"`, nil, "it ends too soon"},
		{`"long"`, bytes.Repeat([]byte{0xff}, 11), "more than 64 bits"},
		{`"long"`, wire(1, 2), "only 1 of its 2 bytes"},
		{`"double"`, wire(1), "it ends too soon"},
		{`"boolean"`, []byte{2}, "a boolean is 2"},
		{`"string"`, wire(-1), "at byte 1: a length is negative"},
		{`"string"`, wire(1 << 62), "passes the end"},
		{`"string"`, wire(2, 1), "passes the end"},
		{suit, wire(2), "there is no symbol 2"},
		{`["null","int"]`, wire(2), "there is no branch 2"},
		{`{"type":"array","items":"null"}`, wire(1<<62, 0), "claims more values"},
		{`{"type":"array","items":"null"}`, wire(-1<<63, 0, 0), "claims more values"},
		{`{"type":"array","items":"int"}`, wire(-1, 2, 1, 1, 0), "the size that it states"},
		{list, append(bytes.Repeat(wire(1, 1), 600), wire(1, 0)...), "500 levels"},
		{doubling(60), nil, "claims more values"},
	} {
		s := parse(t, recordOf(c.schema))
		for _, parts := range [][]jsonrow.Part{nil, rowtest.Whole(s.Columns())} {
			rowtest.Check(t, c.schema, rowtest.Decode(s, s.Columns(), parts, utc, c.record), "error: "+c.want)
		}
	}
}
