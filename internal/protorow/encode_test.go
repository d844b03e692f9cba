package protorow

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/schemarow/rowtest"
	"github.com/weir/weir/internal/value"
)

func TestWritingJSON(t *testing.T) {
	bytesOf := func(pairs ...any) string { return fmt.Sprintf("%x", wire(pairs...)) }
	for _, c := range []struct{ header, fields, text, want string }{
		{proto3, `int32 a = 1; optional int32 b = 2; int32 c = 3;`, `{"a":0,"b":0,"c":null}`, bytesOf(2, 0)},
		{proto3, `int64 user_id = 1;`, `{"userId":"-1"}`, bytesOf(1, -1)},
		{proto3, `uint64 v = 1;`, `{"v":18446744073709551615}`, bytesOf(1, -1)},
		{proto3, `uint64 v = 1;`, `{"v":18446744073709551616}`, "error: out of range"},
		{proto3, `uint32 v = 1;`, `{"v":-1}`, "error: out of range"},
		{proto3, `double v = 1;`, `{"v":9007199254740993}`, "error: would change it"},
		{proto3, `E v = 1;`, `{"v":7}`, bytesOf(1, 7)},
		{proto3, `E v = 1;`, `{"v":"TWO"}`, "error: no such symbol"},
		{proto3, `oneof o { int32 a = 1; int32 b = 2; }`, `{"a":1,"b":0}`, "error: a and b are in one oneof"},
		{proto3, `repeated int32 v = 1;`, `{"v":[null]}`, "error: field v: in an element, it is NULL"},
		{proto3, `map<int32, bool> v = 1;`, `{"v":{"x":true}}`, "error: not a number"},
		{proto2, `required int32 v = 1;`, `{}`, "error: field v is missing"},
		{proto2, `optional group V = 1 { optional int32 a = 2; }`, `{"v":{"a":3}}`, bytesOf(1, group(wire(2, 3)))},
		{proto3, `google.protobuf.Timestamp v = 1;`, `{"v":"1969-12-31T23:59:59.000000005Z"}`, bytesOf(1, wire(1, -1, 2, 5))},
		{proto3, `google.protobuf.Timestamp v = 1;`, `{"v":1741600805}`, bytesOf(1, wire(1, 1741600805))},
		{proto3, `google.protobuf.Duration v = 1;`, `{"v":"-1.5s"}`, bytesOf(1, wire(1, -1, 2, -500000000))},
		{proto3, `google.protobuf.Duration v = 1;`, `{"v":"1 month"}`, "error: month"},
		{proto3, `google.protobuf.BoolValue v = 1;`, `{"v":false}`, bytesOf(1, "")},
		{proto3, `google.type.Date v = 1;`, `{"v":"2024-02-29"}`, bytesOf(1, wire(1, 2024, 2, 2, 3, 29))},
		{proto3, `google.type.TimeOfDay v = 1;`, `{"v":"10:00:01.5"}`, bytesOf(1, wire(1, 10, 3, 1, 4, 500000000))},
		{proto3, `google.type.Decimal v = 1;`, `{"v":1.50}`, bytesOf(1, wire(1, "1.50"))},
		{proto3, `confluent.type.Decimal v = 1;`, `{"v":-5.00}`, bytesOf(1, wire(1, "\xfe\x0c", 3, 2))},
		{proto3, `google.protobuf.Struct v = 1;`, `{"v":{"k":[1,"1",null,false,{}]}}`,
			bytesOf(1, wire(1, wire(1, "k", 2, wire(6, wire(1, wire(2, 1.0), 1, wire(3, "1"), 1, wire(1, 0), 1, wire(4, 0), 1, wire(5, ""))))))},
	} {
		record, err := parse(t, messageOf(c.header, c.fields)).NewTranscoder(utc).FromJSON(nil, []byte(c.text))
		rowtest.Check(t, c.text+" as "+c.fields, rowtest.Result(fmt.Appendf(nil, "%x", record), err), c.want)
	}
}

func TestGeneratedSchema(t *testing.T) {
	text, err := SchemaFor("word.stats", []value.Field{{Name: "count(*)", Type: value.Bigint}, {Name: "at", Type: value.Timestamp},
		{Name: "grid", Type: value.ArrayOf(value.ArrayOf(value.Double))}})
	rowtest.Check(t, "schema", rowtest.Result([]byte(text), err), `syntax = "proto3";
package weir;

import "google/protobuf/timestamp.proto";

message word_stats {
  message T_grid {
    repeated double values = 1;
  }
  optional int64 count___ = 1;
  .google.protobuf.Timestamp at = 2;
  repeated T_grid grid = 3;
}
`)
	_, err = SchemaFor("t", []value.Field{{Name: "a_b", Type: value.Bigint}, {Name: "aB", Type: value.Bigint}})
	rowtest.Check(t, "a clash", rowtest.Result(nil, err), "error: rename one with AS")
}

func TestAWellKnownMessageAsAKey(t *testing.T) {
	s := parse(t, `syntax = "proto3"; package google.protobuf; message StringValue { string value = 1; }`)
	key := []value.Field{{Name: "word", Type: value.String}}
	record := must(must(s.NewEncoder(key, utc)).Append(nil, rowtest.Pointers(rowtest.Row(t, key, `{"word":"x"}`)), 0))
	rowtest.Check(t, "bytes", string(record), string(wire(1, "x")))
	rowtest.Check(t, "JSON", rowtest.Result(s.NewTranscoder(utc).ToJSON(nil, record)), `"x"`)
	rowtest.Check(t, "column", rowtest.Decode(s, key, rowtest.Whole(key), utc, record), `"x"`)
}

func FuzzFromJSON(f *testing.F) {
	schemas := []*Schema{parse(f, messageOf(edition, wellKnownFields))}
	for seed := range 10 {
		r := rowtest.NewRandom(seed)
		s := parse(f, randomFile(r))
		f.Add(uint8(len(schemas)), must(s.NewTranscoder(utc).ToJSON(nil, marshal(randomMessage(r, s.descriptor, 3)))))
		schemas = append(schemas, s)
	}
	for _, c := range schemas[0].Columns() {
		for _, text := range []string{`1.5`, `"2025-03-10"`, `"10:00:00.1234"`, `{"k":[1,null]}`} {
			f.Add(uint8(0), []byte(`{"`+c.Name+`":`+text+`}`))
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, text []byte) {
		s := schemas[int(choice)%len(schemas)]
		if record, err := s.NewTranscoder(utc).FromJSON(nil, text); err == nil {
			rowtest.Check(t, string(text), rowtest.Decode(s, s.Columns(), nil, utc, record), "")
		}
	})
}
