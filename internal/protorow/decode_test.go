package protorow

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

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

const imports = `import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/wrappers.proto";
	import "google/protobuf/struct.proto"; import "google/type/date.proto"; import "google/type/timeofday.proto"; import "google/type/decimal.proto";
	import "confluent/meta.proto"; import "confluent/type/decimal.proto"; `

const (
	proto2  = `syntax = "proto2"; ` + imports
	proto3  = `syntax = "proto3"; ` + imports
	edition = `edition = "2023"; ` + imports
)

func messageOf(header, fields string) string {
	return header + "message M { " + fields + " } enum E { ZERO = 0; ONE = 1; }"
}

type group []byte

// wire writes pairs of a field's number and its value.
func wire(pairs ...any) (b []byte) {
	for pair := range slices.Chunk(pairs, 2) {
		tag := func(t protowire.Type) []byte { return protowire.AppendTag(b, protowire.Number(pair[0].(int)), t) }
		switch v := pair[1].(type) {
		case int:
			b = protowire.AppendVarint(tag(protowire.VarintType), uint64(v))
		case string:
			b = protowire.AppendString(tag(protowire.BytesType), v)
		case []byte:
			b = protowire.AppendBytes(tag(protowire.BytesType), v)
		case group:
			b = append(tag(protowire.StartGroupType), v...)
			b = tag(protowire.EndGroupType)
		case float32:
			b, _ = binary.Append(tag(protowire.Fixed32Type), binary.LittleEndian, v)
		default:
			b, _ = binary.Append(tag(protowire.Fixed64Type), binary.LittleEndian, v)
		}
	}
	return b
}

const pair = `message P { int32 a = 1; int32 b = 2; } `

func TestTypesAndValues(t *testing.T) {
	for _, c := range []struct {
		header, fields string
		record         []byte
		column, want   string
	}{
		{proto3, `int32 v = 1;`, nil, "BIGINT", `0`},
		{proto3, `int32 v = 1;`, wire(1, 5, 9, "unknown", 1, -2, 7, group(wire(1, 1))), "BIGINT", `-2`},
		{proto3, `optional int32 v = 1;`, nil, "BIGINT", `null`},
		{proto3, `sint64 v = 536870911;`, wire(536870911, 3), "BIGINT", `-2`},
		{proto3, `uint64 v = 1;`, wire(1, -1), "DECIMAL(20,0)", `18446744073709551615`},
		{proto3, `float v = 1;`, wire(1, float32(0.1)), "DOUBLE", `0.1`},
		{proto3, `string v = 1;`, wire(1, "größe", 1, "size"), "STRING", `"size"`},
		{proto3, `string v = 1;`, wire(1, "size", 1, "größe"), "STRING", `"größe"`},
		{proto3, `string v = 1;`, wire(1, "\xff"), "STRING", `error: it is not UTF-8`},
		{proto3, `bytes v = 1;`, wire(1, "\xff\x00"), "STRING", `"/wA="`},
		{proto3, `E v = 1;`, nil, "STRING", `"ZERO"`},
		{proto3, `E v = 1;`, wire(1, 7), "STRING", `"7"`},
		{proto2, `optional int32 v = 1;`, nil, "BIGINT", `null`},
		{proto2, `optional E v = 1 [default = ONE]; optional string w = 2 [default = "x"]; optional float x = 3 [default = 1.1];`, nil, "STRING", `"ONE" "x" 1.1`},
		{proto2, `repeated group V = 1 { optional int32 a = 2; }`, wire(1, group(wire(2, 4)), 1, group(nil)), "ARRAY<STRUCT<a BIGINT>>", `[{"a":4},{"a":null}]`},
		{edition, `int32 v = 1; int32 w = 2 [features.field_presence = IMPLICIT];`, nil, "BIGINT", `null 0`},
		{edition, pair + `P v = 1 [features.message_encoding = DELIMITED];`, wire(1, group(wire(2, 4))), "STRUCT<a BIGINT, b BIGINT>", `{"a":null,"b":4}`},
		{proto3, `repeated int32 v = 1;`, wire(1, "\x01\x02", 1, 3, 1, ""), "ARRAY<BIGINT>", `[1,2,3]`},
		{proto3, `repeated int32 v = 1;`, nil, "ARRAY<BIGINT>", `[]`},
		{proto3, `map<int32, string> v = 1;`, wire(1, wire(1, 2, 2, "a"), 1, "", 1, wire(2, "b", 1, 2)), "MAP<STRING, STRING>", `{"0":"","2":"b"}`},
		{proto3, pair + `map<string, P> v = 1;`, wire(1, wire(1, "k")), "MAP<STRING, STRUCT<a BIGINT, b BIGINT>>", `{"k":{"a":0,"b":0}}`},
		{proto3, pair + `P v = 1;`, wire(1, wire(1, 1), 1, wire(2, 2)), "STRUCT<a BIGINT, b BIGINT>", `{"a":1,"b":2}`},
		{proto3, pair + `oneof o { P v = 1; int32 w = 2; }`, wire(1, wire(1, 1), 2, 0, 1, wire(2, 2)), "STRUCT<a BIGINT, b BIGINT>", `{"a":0,"b":2} null`},
		{proto3, `M v = 1;`, wire(1, wire(1, "")), "JSON", `{"v":{"v":null}}`},
		{proto3, `google.protobuf.Timestamp v = 1;`, wire(1, wire(1, -1, 2, 999999999)), "TIMESTAMP", `"1969-12-31T23:59:59.999Z"`},
		{proto3, `google.protobuf.Timestamp v = 1;`, wire(1, wire(1, 5), 1, wire(2, 7000000)), "TIMESTAMP", `"1970-01-01T00:00:05.007Z"`},
		{proto3, `google.protobuf.Timestamp v = 1;`, wire(1, ""), "TIMESTAMP", `"1970-01-01T00:00:00.000Z"`},
		{proto3, `google.protobuf.Timestamp v = 1;`, wire(1, wire(1, 1<<61)), "TIMESTAMP", `error: "seconds 2305843009213693952, nanos 0" is not a TIMESTAMP`},
		{proto3, `google.protobuf.Duration v = 1;`, wire(1, wire(1, -61, 2, -500000000)), "INTERVAL", `"-00:01:01.5"`},
		{proto3, `google.protobuf.StringValue v = 1; google.protobuf.Int32Value w = 2;`, wire(1, ""), "STRING", `"" null`},
		{proto3, `google.protobuf.Struct v = 1;`, wire(1, wire(1, wire(1, "k", 2, wire(6, wire(1, wire(2, 1.5), 1, wire(1, 0)))))), "MAP<STRING, JSON>", `{"k":[1.5,null]}`},
		{proto3, `google.protobuf.Value v = 1;`, wire(1, wire(3, "x", 4, 1)), "JSON", `true`},
		{proto3, `google.type.Date v = 1;`, wire(1, wire(1, 2024, 2, 2, 3, 29)), "TIMESTAMP", `"2024-02-29T00:00:00.000Z"`},
		{proto3, `google.type.Date v = 1;`, wire(1, wire(1, 2025, 2, 2, 3, 29)), "TIMESTAMP", `error: year 2025, month 2, day 29`},
		{proto3, `google.type.TimeOfDay v = 1;`, wire(1, wire(1, 10, 4, 5)), "STRING", `"10:00:00.000000005"`},
		{proto3, `google.type.Decimal v = 1;`, wire(1, wire(1, "2.5e1")), "DECIMAL(38,9)", `25.000000000`},
		{proto3, `confluent.type.Decimal v = 1;`, wire(1, wire(1, "\xfe\x0c", 3, 2)), "DECIMAL(38,9)", `-5.000000000`},
		{proto3, `confluent.type.Decimal v = 1 [(confluent.field_meta) = {params: [{value: "8", key: "precision"}, {value: "2", key: "scale"}]}];`,
			wire(1, wire(1, "\x05", 3, 1)), "DECIMAL(8,2)", `0.50`},
	} {
		s := parse(t, messageOf(c.header, c.fields))
		rowtest.Check(t, c.fields, s.Columns()[0].Type.String(), c.column)
		rowtest.Check(t, c.fields, rowtest.Decode(s, s.Columns(), rowtest.Whole(s.Columns()), utc, c.record), c.want)
	}
}

func TestDeclaredColumns(t *testing.T) {
	s := parse(t, messageOf(proto3, `E e = 1; uint64 user_id = 2; google.protobuf.Timestamp at = 3; int64 millis = 4;`))
	declared := []value.Field{{Name: "E", Type: value.Bigint}, {Name: "userId", Type: value.Bigint}, {Name: "at", Type: value.String},
		{Name: "millis", Type: value.Timestamp}, {Name: "added", Type: value.Bigint}}
	decode := func(record []byte) string { return rowtest.Decode(s, declared, rowtest.Whole(declared), utc, record) }
	rowtest.Check(t, "converted", decode(wire(1, 1, 2, 7, 3, wire(2, 1000), 4, 1741600805000)), `1 7 "1970-01-01T00:00:00.000001Z" "2025-03-10T10:00:05.000Z" null`)
	rowtest.Check(t, "too large", decode(wire(2, -1)), `error: column userId: 18446744073709551615 is not a BIGINT: it is out of range`)
}

func TestMalformedWhetherWantedOrNot(t *testing.T) {
	deep, groups := []byte{}, []byte{}
	for range 600 {
		deep, groups = wire(1, deep), wire(9, group(groups))
	}
	for _, c := range []struct {
		fields string
		record []byte
		want   string
	}{
		{`int32 v = 1;`, []byte{8}, "at byte 2: a number passes the end"},
		{`int32 v = 1;`, append([]byte{8}, bytes.Repeat([]byte{0xff}, 11)...), "more than 64 bits"},
		{`int32 v = 1;`, []byte{0, 0}, "no field can have the number 0"},
		{`int32 v = 1;`, []byte{0x17, 0}, "wire type 7"},
		{`int32 v = 1;`, []byte{0x14}, "wire type 4"},
		{`int32 v = 1;`, []byte{0x13}, "a group does not end"},
		{`int32 v = 1;`, wire(1, "x"), "field 1 has wire type 2, but in M it is the int32 v"},
		{`int32 v = 1;`, groups, "32 levels"},
		{`double v = 1;`, []byte{9, 0}, "passes the end"},
		{`string v = 1;`, protowire.AppendVarint([]byte{10}, 1<<63), "passes the end"},
		{`repeated fixed32 v = 1;`, wire(1, "12345"), "passes the end"},
		{pair + `P v = 1;`, wire(1, []byte{8}, 2, 1), "passes the end"},
		{pair + `oneof o { P v = 1; int32 w = 2; }`, wire(1, []byte{8}, 2, 1), "passes the end"},
		{`google.protobuf.Timestamp v = 1;`, wire(1, wire(1, "x")), "wire type 2"},
		{`M v = 1;`, deep, "500 levels"},
	} {
		s := parse(t, messageOf(proto3, c.fields))
		for _, parts := range [][]jsonrow.Part{nil, rowtest.Whole(s.Columns())} {
			rowtest.Check(t, c.fields, rowtest.Decode(s, s.Columns(), parts, utc, c.record), "error: "+c.want)
		}
	}
}

func TestTooManyValues(t *testing.T) {
	s := parse(t, messageOf(proto3, `repeated bool v = 1;`))
	record := wire(1, make([]byte, schemarow.MaxValues+1))
	rowtest.Check(t, "wanted", rowtest.Decode(s, s.Columns(), rowtest.Whole(s.Columns()), utc, record), "error: limit of 1048576 values")
	rowtest.Check(t, "skipped", rowtest.Decode(s, s.Columns(), nil, utc, record), "")
}

func rawDescriptor(s *Schema) []byte {
	return marshal(protodesc.ToFileDescriptorProto(s.file.FileDescriptor))
}

func descriptorOf(s *Schema) string { return base64.StdEncoding.EncodeToString(rawDescriptor(s)) }

func TestChoosingAMessage(t *testing.T) {
	const start = `syntax = "proto3"; package p; message A { message X {} } message B { `
	const end = ` message X { int32 n = 1; } message Y {} }`
	text := parse(t, start+`map<string, int32> m = 1;`+end)
	spelled := parse(t, start+`repeated .p.B.MEntry m = 1; message MEntry { option map_entry = true; string key = 1; int32 value = 2; }`+end)
	describe := func(s *Schema, err error) string {
		if err != nil {
			return "error: " + err.Error()
		}
		return fmt.Sprint(s.Name(), s.Indexes(), s.Columns())
	}
	rowtest.Check(t, "no indexes", describe(text.MessageAt(nil)), "p.A[0] []")
	rowtest.Check(t, "text", describe(text.MessageAt([]int{1, 0})), "p.B.X[1 0] [{n BIGINT}]")
	rowtest.Check(t, "text, with the entry counted", describe(text.MessageAt([]int{1, 2})), "p.B.Y[1 1] []")
	for _, s := range []*Schema{spelled, parse(t, descriptorOf(text))} {
		rowtest.Check(t, "spelled out", describe(s.MessageAt([]int{1, 1})), "p.B.X[1 1] [{n BIGINT}]")
		rowtest.Check(t, "its map", describe(s.Message("B")), "p.B[1] [{m MAP<STRING, BIGINT>}]")
	}
	rowtest.Check(t, "past the end", describe(text.MessageAt([]int{2})), "error: no message at the indexes [2]")
	rowtest.Check(t, "by its ending", describe(text.Message("B.X")), "p.B.X[1 0] [{n BIGINT}]")
	rowtest.Check(t, "ambiguous", describe(text.Message("X")), "error: could be p.A.X or p.B.X")
	rowtest.Check(t, "unknown", describe(text.Message("Z")), "error: it has p.A, p.B, p.A.X, p.B.X, p.B.Y")
}

func TestImports(t *testing.T) {
	const text = `syntax = "proto3"; import "geo/point.proto"; import "google/type/money.proto"; import "google/protobuf/empty.proto";
		message M { geo.Point at = 1; }`
	const point = `syntax = "proto3"; package geo; message Point { int32 x = 1; }`
	rowtest.Check(t, "listed", fmt.Sprint(Imports(text)), "[geo/point.proto]")
	for _, form := range []string{point, descriptorOf(parse(t, point))} {
		rowtest.Check(t, "found", parse(t, text, schemarow.Reference{Name: "geo/point.proto", Text: form}).Type().String(), "STRUCT<at STRUCT<x BIGINT>>")
	}
	for text, want := range map[string]string{
		text:                           `the import "geo/point.proto" was not found`,
		"syntax = \"proto3\";\nmesage": "schema:2:1",
		`syntax = "proto3";`:           "has no message",
		"abcd":                         "neither the text",
	} {
		_, err := Parse(text, nil)
		rowtest.Check(t, text, rowtest.Result(nil, err), "error: "+want)
	}
	for _, name := range []string{"calendar_period", "color", "datetime", "dayofweek", "expr", "fraction", "interval", "latlng", "localized_text", "month", "phone_number", "postal_address", "quaternion"} {
		parse(t, `import "google/type/`+name+`.proto"; import "confluent/types/decimal.proto"; import "confluent/type/variant.proto"; message M {}`)
	}
}

func TestADescriptorWithNoJSONNames(t *testing.T) {
	var file descriptorpb.FileDescriptorProto
	if err := proto.Unmarshal(rawDescriptor(parse(t, `syntax = "proto3"; message M { int32 user_id = 1; map<string, int32> by__name_ = 2; }`)), &file); err != nil {
		t.Fatal(err)
	}
	m := file.GetMessageType()[0]
	for _, f := range append(m.GetField(), m.GetNestedType()[0].GetField()...) {
		f.JsonName = nil
	}
	s, columns := parse(t, base64.StdEncoding.EncodeToString(must(proto.Marshal(&file)))), []value.Field{{Name: "userId", Type: value.Bigint}}
	rowtest.Check(t, "by its JSON name", rowtest.Decode(s, columns, rowtest.Whole(columns), utc, []byte{8, 7}), "7")
}
