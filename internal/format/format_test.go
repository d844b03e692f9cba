package format

import (
	"encoding/csv"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wanting(declared []value.Field, used ...int) Wanted {
	w := Wanted{Declared: declared}
	for _, i := range used {
		w.Parts = append(w.Parts, jsonrow.Part{Field: declared[i], Path: []jsonrow.Step{{Name: declared[i].Name}}})
	}
	return w
}

type fetched map[uint32]*Schema

func (f fetched) Schema(id uint32) *Schema { return f[id] }

func TestCSVAgreesWithTheStandardLibrary(t *testing.T) {
	fields, dice := []value.Field{{Name: "a", Type: value.String}, {Name: "b", Type: value.String}}, rand.New(rand.NewPCG(1, 1))
	for _, delimiter := range []byte(",;\t ") {
		spec := Spec{Name: CSV, Delimiter: delimiter}
		writer, reader := NewWriter(spec, fields).NewTranscoder(value.TimeReader{}), NewReader(spec, wanting(fields, 0, 1), nil)
		for range 1000 {
			var cells [2]string
			for range dice.IntN(8) {
				cells[dice.IntN(2)] += []string{"a", "é", `"`, ",", ";", "\t", " ", "\n"}[dice.IntN(8)]
			}
			record := must(writer.Record(fmt.Appendf(nil, `{"a":%q,"b":%q}`, cells[0], cells[1])))
			theirs := csv.NewReader(strings.NewReader(string(record)))
			theirs.Comma = rune(delimiter)
			if got, err := theirs.Read(); !slices.Equal(got, cells[:]) {
				t.Fatalf("%q is written as %q, and read by encoding/csv as %q: %v", cells, record, got, err)
			}
			reader.JSON.Reset(1)
			if err, c := reader.Decode(record, 0), reader.JSON.Columns; err != nil || c[0].Null[0] || c[1].Null[0] || cells != [2]string{string(c[0].Text(0)), string(c[1].Text(0))} {
				t.Fatalf("%q does not come back from %q: %v", cells, record, err)
			}
		}
	}
}

func TestColumnsOfJSONSchemas(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":["null","integer"]}`:                                              "BIGINT",
		`{"type":["integer","number"]}`:                                            "NUMBER",
		`{"type":["integer","string"]}`:                                            "JSON",
		`{"oneOf":[{"type":"null"},{"type":"string","format":"date-time"}]}`:       "TIMESTAMP",
		`{"enum":["a","b"]}`:                                                       "STRING",
		`{"type":"array","items":{"$ref":"#/$defs/a~1b"}}`:                         "ARRAY<BOOLEAN>",
		`{"type":"array"}`:                                                         "ARRAY<JSON>",
		`{"type":"object","additionalProperties":{"type":"string"}}`:               "MAP<STRING, STRING>",
		`{"allOf":[{"$ref":"other.json"},{"properties":{"y":true}}]}`:              "STRUCT<x BIGINT, y JSON>",
		`{"anyOf":[{"$ref":"other.json"},{"properties":{"x":{"type":"string"}}}]}`: "STRUCT<x JSON>",
		`{"$ref":"#"}`:            "JSON",
		`{"$ref":"nowhere.json"}`: "JSON",
		`{"type":"null"}`:         "JSON",
	} {
		schema := must(Parse(JSONSchema, []Source{
			{"other.json", `{"properties":{"x":{"type":"integer"}}}`},
			{"", ` {"$defs":{"a/b":{"type":"boolean"}}, "properties": {"p": ` + property + `}} `},
		}))
		if got := must(schema.Columns(""))[0].Type.String(); got != want {
			t.Errorf("%s: got %s, want %s", property, got, want)
		}
	}
}

var sampleFields = []value.Field{
	{Name: "word", Type: value.String}, {Name: "num", Type: value.Bigint}, {Name: "ts", Type: value.Timestamp}, {Name: "price", Type: value.DecimalOf(9, 2)},
	{Name: "score", Type: value.Double}, {Name: "tags", Type: value.ArrayOf(value.String)}, {Name: "more", Type: value.MapOf(value.Boolean)},
}

const sampleRow = `{"word":"weir","num":12345,"ts":"2025-03-10T10:00:05.000Z","price":12.50,"score":0.25,"tags":["a","b"],"more":{"k":true}}`

// sample writes sampleRow in a format, under the schema 1 if it has one.
func sample(name string) ([]byte, fetched) {
	spec := Spec{Name: name}
	switch {
	case name == JSON:
		return []byte(sampleRow), nil
	case !spec.HasSchema():
		return must(NewWriter(spec, sampleFields).NewTranscoder(value.TimeReader{}).Record([]byte(sampleRow))), nil
	}
	schema := must(SchemaFor(spec, sampleFields))
	return must(must(schema.NewWriter("", sampleFields)).Framed(1).NewTranscoder(value.TimeReader{}).Record([]byte(sampleRow))), fetched{1: schema}
}

func TestAGeneratedSchemaGivesItsColumnsAndRowsBack(t *testing.T) {
	for _, name := range []string{Avro, Protobuf, JSONSchema} {
		record, schemas := sample(name)
		if got := must(schemas[1].Columns("")); !slices.Equal(got, sampleFields) {
			t.Errorf("%s: got the columns %v", name, got)
		}
		if got := must(NewTextReader(Spec{}, schemas).Text(record)); string(got) != sampleRow {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestARecordThatIsBothFramedAndBareIsRefused(t *testing.T) {
	local := must(Parse(Avro, []Source{{Text: `{"type":"record","name":"R","fields":[{"name":"a","type":"long"},{"name":"b","type":"long"},
		{"name":"c","type":"long"},{"name":"d","type":"long"},{"name":"s","type":"string"}]}`}}))
	record := []byte("\x00\x00\x00\x00\x0a\x02\x02\x02\x02\x00")
	for framing, want := range map[Framing]string{Framed: `"a":1`, Bare: `"a":0`, Either: "framed = 'true' or 'false'"} {
		text, err := NewTextReader(Spec{Name: Avro, Local: local, Framing: framing}, nil).Text(record)
		if err != nil {
			text = []byte(err.Error())
		}
		if !strings.Contains(string(text), want) {
			t.Errorf("framing %d: got %s, want %s", framing, text, want)
		}
	}
}

func TestImportsThatGoRoundAreReadOnce(t *testing.T) {
	files := map[string]string{"p/x/a.proto": `import "x/b.proto"; message A {}`, "p/x/b.proto": `import "x/b.proto"; import "../../secret.proto";`}
	sources, err := Load(Protobuf, "p/x/a.proto", func(path string) (string, error) {
		if text, found := files[filepath.ToSlash(path)]; found {
			return text, nil
		} else if strings.Contains(path, "secret") {
			t.Errorf("%s is read", path)
		}
		return "", fs.ErrNotExist
	})
	if _, invalid := Parse(Protobuf, sources); err != nil || len(sources) != 2 || invalid == nil {
		t.Errorf("got %v, %v and %v", sources, err, invalid)
	}
}

func FuzzRecords(f *testing.F) {
	schemas := fetched{}
	for i, name := range []string{Avro, Protobuf, JSONSchema, CSV} {
		record, own := sample(name)
		if schemas[uint32(i+1)] = own[1]; own != nil {
			record[frameBytes-1] = byte(i + 1)
		}
		f.Add(record)
	}
	specs := []Spec{{}, {Name: CSV}, {Name: Avro, Local: schemas[1]}, {Name: Protobuf, Local: schemas[2]}}
	f.Fuzz(func(t *testing.T, record []byte) {
		for _, spec := range specs {
			reader := NewReader(spec, wanting(sampleFields, 0, 3, 5), schemas)
			reader.JSON.Reset(1)
			if tags := &reader.JSON.Columns[2]; reader.Decode(record, 0) == nil && !tags.Null[0] && !jsonrow.Valid(tags.Text(0)) {
				t.Errorf("%q as %s gives the tags %q", record, spec.Name, tags.Text(0))
			}
			if text, err := NewTextReader(spec, schemas).Text(record); err == nil && spec.Name != "" && !jsonrow.Valid(text) {
				t.Errorf("%q as %s gives %q", record, spec.Name, text)
			}
		}
	})
}

func FuzzJSONSchemas(f *testing.F) {
	f.Add(jsonSchemaFor("Value", sampleFields))
	f.Add(`{"properties":{"a":{"allOf":[{"$ref":"#/x/0"},{"$ref":"#"}]},"b":{"enum":[1]}},"x":[{"type":["array"],"items":[]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		schema, err := Parse(JSONSchema, []Source{{Text: text}})
		if err != nil {
			return
		}
		columns, _ := schema.Columns("")
		if record, err := must(schema.NewWriter("", columns)).NewTranscoder(value.TimeReader{}).Record([]byte(sampleRow)); err == nil && !jsonrow.Valid(record) {
			t.Errorf("%s gives the record %s", text, record)
		}
		for _, c := range columns {
			if c.Name == "" || c.Type == value.Unknown {
				t.Errorf("%s has the column %v", text, c)
			}
		}
	})
}

// BenchmarkReader takes three of seven fields, framing included.
func BenchmarkReader(b *testing.B) {
	for _, name := range []string{JSON, Avro, Protobuf, JSONSchema, CSV} {
		b.Run(name, func(b *testing.B) {
			record, schemas := sample(name)
			reader := NewReader(Spec{Name: name}, wanting(sampleFields, 0, 1, 2), schemas)
			b.ReportAllocs()
			for b.Loop() {
				reader.JSON.Reset(1)
				if err := reader.Decode(record, 0); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
