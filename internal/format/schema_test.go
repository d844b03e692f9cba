package format

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir/internal/lines"
	"github.com/weir/weir/internal/value"
)

func expect(t *testing.T, what, got string, err error, want string) {
	t.Helper()
	if phrase, fails := strings.CutPrefix(want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), phrase) || !fails && got != want {
		t.Errorf("%s: got %s and %v, want %s", what, got, err, want)
	}
}

func TestSchemaFilesAsPeopleSaveThem(t *testing.T) {
	read := func(name, text string) (string, error) {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		sources, err := Load(OfFile(name), path, func(path string) (string, error) { return ReadFile(lines.Host{}, path) })
		if err != nil {
			return "", err
		}
		return value.StructOf(must(must(Parse(OfFile(name), sources)).Columns(""))).String(), nil
	}
	for name, text := range map[string]string{
		"a.avsc":  `{"type":"record","name":"A","doc":"\" http://x /*",` + "\n" + `"fields":[{"name":"id","type":"long","doc":"*/"}]}`,
		"a.proto": "syntax = \"proto3\";\nmessage A { int64 id = 1; }",
		"a.json":  `{"$id":"http://x/a",` + "\n" + `"properties":{"id":{"type":"integer"}}}`,
	} {
		for how, saved := range map[string]string{
			"with a mark":   "\ufeff" + text,
			"with CRLF":     strings.ReplaceAll(text, "\n", " // größe\r\n"),
			"in UTF-16":     must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
			"with comments": "/* a \"licence\n */\n" + text + " // the end",
		} {
			got, err := read(name, saved)
			expect(t, name+" "+how, got, err, "STRUCT<id BIGINT>")
		}
	}
	for text, want := range map[string]string{"/*\n*/\n{\"type\": long}": "line 3", "": "unexpected end", strings.Repeat(" ", MaxSchemaBytes+1): "limit of 8 MB"} {
		got, err := read("a.avsc", text)
		expect(t, want, got, err, "error: "+want)
	}
}

func TestColumnsHoldTheValuesOfEveryVersion(t *testing.T) {
	one := func(name string, t value.Type) []value.Field { return []value.Field{{Name: name, Type: t}} }
	a, b := value.StructOf(one("a", value.Bigint)), value.StructOf(one("b", value.String))
	for _, c := range []struct {
		newer, older value.Type
		want         string
	}{
		{value.Double, value.Bigint, "DOUBLE"},
		{value.Bigint, value.Double, "NUMBER"},
		{value.Bigint, value.Number, "NUMBER"},
		{value.Timestamp, value.Bigint, "TIMESTAMP"},
		{value.DecimalOf(10, 2), value.DecimalOf(6, 4), "DECIMAL(12,4)"},
		{value.DecimalOf(38, 2), value.DecimalOf(38, 4), "DECIMAL(38,4)"},
		{value.ArrayOf(a), value.ArrayOf(b), "ARRAY<STRUCT<a BIGINT, b STRING>>"},
		{value.MapOf(a), value.MapOf(b), "MAP<STRING, STRUCT<a BIGINT, b STRING>>"},
	} {
		expect(t, c.newer.String()+" after "+c.older.String(), MergeColumns(one("x", c.newer), one("x", c.older))[0].Type.String(), nil, c.want)
	}
	expect(t, "plain JSON", AddGuesses(one("x", a), one("x", value.StructOf(one("a", value.Number))))[0].Type.String(), nil, a.String())
}

func TestWholeObjectsAreFittedToASchema(t *testing.T) {
	const (
		avro = `{"type":"record","name":"R","fields":[{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},{"name":"n","type":"int","default":5}]}`
		json = `{"properties":{"at":{"type":"string","format":"date-time"},"n":{"type":"integer"}}}`
		at   = `{"at":"2025-03-10T10:00:05.123456Z"`

		protobuf = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; message M { google.protobuf.Timestamp at = 1; int32 n = 2; }`
	)
	for _, c := range []struct{ format, schema, object, want string }{
		{Avro, avro, at + `}`, at + `,"n":5}`},
		{Avro, avro, at + `,"ID":1,"n":2}`, at + `,"n":2}`},
		{Avro, avro, at + `,"m":1}`, `error: has no field for "m"`},
		{Avro, avro, `[]`, "error: not a JSON object"},
		{Avro, `"string"`, `{"value":"x"}`, `"x"`},
		{Protobuf, protobuf, at + `}`, at + `,"n":0}`},
		{Protobuf, protobuf, at + `,"m":1}`, `error: has no field for "m"`},
		{JSONSchema, json, at + `,"m":1}`, at + `,"m":1}`},
		{JSONSchema, json, `{"at":null,"n":"12"}`, `{"n":12}`},
		{JSONSchema, json, `{"at":"2025-03-10 10:00"}`, `{"at":"2025-03-10T10:00:00.000Z"}`},
		{JSONSchema, json, `{"n":"x"}`, "error: property n"},
		{JSONSchema, json, at, "error: invalid JSON"},
	} {
		schema := must(Parse(c.format, []Source{{Text: c.schema}}))
		text, err := must(schema.NewWriter("", must(schema.Columns("")))).Framed(1).Whole().NewTranscoder(value.TimeReader{}, "id", "n").Record([]byte(c.object))
		if err == nil {
			text = must(NewTextReader(Spec{}, fetched{1: schema}).Text(text))
		}
		expect(t, c.format+" "+c.object, string(text), err, c.want)
	}
}

func TestANullThatAJSONSchemaForbidsIsLeftOut(t *testing.T) {
	schema := must(Parse(JSONSchema, []Source{{Text: `{"$defs":{"item":{"type":"object","properties":{"s":{"enum":["a"]},"n":{"type":["integer","null"]}}}},
		"properties":{"text":{"type":"string"},"any":{},"maybe":{"oneOf":[{"type":"null"},{"$ref":"#/$defs/item"}]},
		"list":{"type":"array","items":{"$ref":"#/$defs/item"}},"map":{"type":"object","additionalProperties":{"$ref":"#/$defs/item"}}}}`}}))
	transcoder := must(schema.NewWriter("", must(schema.Columns("")))).NewTranscoder(value.TimeReader{})
	for object, want := range map[string]string{
		`{}`: `{"any":null,"maybe":null}`,
		`{"text":"","any":{"a":null},"maybe":{},"list":[{"s":"a"},{}],"map":{"k":{"n":1}}}`: `{"text":"","any":{"a":null},"maybe":{"n":null},"list":[{"s":"a","n":null},{"n":null}],"map":{"k":{"n":1}}}`,
		`{"list":[],"map":{}}`: `{"any":null,"maybe":null,"list":[],"map":{}}`,
	} {
		record, err := transcoder.Record([]byte(object))
		expect(t, object, string(record), err, want)
	}
}

func TestACSVRecordMayStartWithAMark(t *testing.T) {
	text, err := NewTextReader(Spec{Name: CSV}, nil).Text([]byte("\ufeff\"a\",1"))
	expect(t, "cells", string(text), err, `["a","1"]`)
}
