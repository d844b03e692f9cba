package avrorow

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"

	"github.com/weir/weir/internal/schemarow/rowtest"
	"github.com/weir/weir/internal/value"
)

// randomType makes values for the library, each with what it should be in JSON.
type randomType struct {
	schema string
	// shape is the same for types that JSON cannot tell apart in a union.
	shape string
	value func() (native, plain any)
}

type schemaMaker struct {
	rowtest.Random
	names int
}

func (m *schemaMaker) name() string {
	m.names++
	return fmt.Sprint("N", m.names)
}

func (m *schemaMaker) scalar() randomType {
	same := func(schema, shape string, next func() any) randomType {
		return randomType{schema, shape, func() (any, any) { v := next(); return v, v }}
	}
	decimal := func() (any, any) {
		r := big.NewRat(m.Long(), 1000)
		return r, json.Number(r.FloatString(3))
	}
	instant := func() (any, any) {
		millis := m.Int64N(4e12) - 2e12
		return time.UnixMilli(millis), value.FormatTime(millis)
	}
	return rowtest.Pick(m.Random,
		same(`"boolean"`, "boolean", func() any { return m.IntN(2) == 0 }),
		same(`"int"`, "number", func() any { return int32(m.Long()) }),
		same(`"long"`, "number", func() any { return m.Long() }),
		same(`"float"`, "number", func() any { return float32(m.Double()) }),
		same(`"double"`, "number", func() any { return m.Double() }),
		same(`"string"`, "string", func() any { return m.Text() }),
		same(`"bytes"`, "string", func() any { return []byte(m.Text()) }),
		same(`{"type":"fixed","size":3,"name":"`+m.name()+`"}`, "string", func() any { return []byte{byte(m.Long()), 0, 255} }),
		same(`{"type":"enum","symbols":["A","B"],"name":"`+m.name()+`"}`, "string", func() any { return rowtest.Pick(m.Random, "A", "B") }),
		randomType{`{"type":"bytes","logicalType":"decimal","precision":22,"scale":3}`, "", decimal},
		randomType{`{"type":"fixed","size":11,"logicalType":"decimal","precision":22,"scale":3,"name":"` + m.name() + `"}`, "", decimal},
		randomType{logical("long", rowtest.Pick(m.Random, "timestamp-millis", "timestamp-micros", "timestamp-nanos")), "", instant},
	)
}

func (m *schemaMaker) any(depth int) randomType {
	choice := m.IntN(9)
	if depth == 0 || choice > 4 {
		return m.scalar()
	} else if choice == 0 {
		return m.record(depth - 1)
	} else if choice > 2 {
		return m.union(depth - 1)
	}
	element := m.any(depth - 1)
	if choice == 1 {
		return randomType{`{"type":"array","items":` + element.schema + `}`, "array", func() (any, any) {
			native, plain := make([]any, m.IntN(4)), []any{}
			for i := range native {
				plain = append(plain, nil)
				native[i], plain[i] = element.value()
			}
			return native, plain
		}}
	}
	return randomType{`{"type":"map","values":` + element.schema + `}`, "object", func() (any, any) {
		native, plain := map[string]any{}, map[string]any{}
		for range m.IntN(4) {
			key := m.Text()
			native[key], plain[key] = element.value()
		}
		return native, plain
	}}
}

func (m *schemaMaker) union(depth int) randomType {
	branches := []randomType{{`"null"`, "null", func() (any, any) { return nil, nil }}}
	for range 1 + m.IntN(3) {
		b := m.any(depth)
		if b.schema[0] != '[' && !slices.ContainsFunc(branches, func(o randomType) bool {
			return o.shape == b.shape || o.shape == "" || b.shape == "" && len(branches) > 1
		}) {
			branches = slices.Insert(branches, m.IntN(len(branches)+1), b)
		}
	}
	var schemas []string
	for _, b := range branches {
		schemas = append(schemas, b.schema)
	}
	return randomType{"[" + strings.Join(schemas, ",") + "]", "", func() (any, any) { return rowtest.Pick(m.Random, branches...).value() }}
}

func (m *schemaMaker) record(depth int) randomType {
	fields, schemas := make([]randomType, 1+m.IntN(5)), []string{}
	for i := range fields {
		fields[i] = m.any(depth)
		schemas = append(schemas, fmt.Sprintf(`{"name":"f%d","type":%s}`, i, fields[i].schema))
	}
	return randomType{`{"type":"record","name":"` + m.name() + `","fields":[` + strings.Join(schemas, ",") + `]}`, "object", func() (any, any) {
		native, plain := map[string]any{}, map[string]any{}
		for i, f := range fields {
			native[fmt.Sprint("f", i)], plain[fmt.Sprint("f", i)] = f.value()
		}
		return native, plain
	}}
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func libraryValue(t *testing.T, library *avro.Schema, record []byte) (native any) {
	t.Helper()
	if rest, err := library.Decode(record, &native); err != nil || len(rest) > 0 {
		t.Fatalf("the library reads %x with %d bytes left: %v", record, len(rest), err)
	}
	return native
}

func TestRandomSchemasAgainstTheLibrary(t *testing.T) {
	good, bad := 0, 0
	for seed := range 300 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &schemaMaker{Random: rowtest.NewRandom(seed)}
			root := m.record(3)
			s, library := parse(t, root.schema), avro.MustParse(root.schema)
			transcoder, encoder := s.NewTranscoder(utc), must(s.NewEncoder(s.Columns(), utc))
			var samples []rowtest.Sample
			for range 5 {
				native, plain := root.value()
				record, text := must(library.Encode(native)), must(json.Marshal(plain))
				samples = append(samples, rowtest.Sample{Record: record, JSON: string(text)})
				rowtest.Check(t, "to JSON", rowtest.Normal(t, must(transcoder.ToJSON(nil, record))), rowtest.Normal(t, text))
				row := rowtest.Pointers(rowtest.Row(t, s.Columns(), string(text)))
				for _, written := range [][]byte{must(transcoder.FromJSON(nil, text)), must(encoder.Append(nil, row, 0))} {
					if got, want := libraryValue(t, library, written), libraryValue(t, library, record); !reflect.DeepEqual(got, want) {
						t.Errorf("%s\n wrote %v\n  want %v", root.schema, got, want)
					}
				}
			}
			converted, malformed := rowtest.CompareWithJSON(t, m.Random, s, s.Columns(), samples)
			good, bad = good+converted, bad+malformed
		})
	}
	if good < 1000 || bad < 100 {
		t.Errorf("%d rows converted and %d did not, which is too few", good, bad)
	}
}

func TestRandomRowsThroughGeneratedSchemas(t *testing.T) {
	for seed := range 300 {
		r := rowtest.NewRandom(seed)
		fields := r.Fields(3)
		text := must(SchemaFor("my-topic", fields))
		s, library := parse(t, text), avro.MustParse(text)
		encoder := must(s.NewEncoder(fields, utc))
		for range 5 {
			row := rowtest.Row(t, fields, r.JSON(value.StructOf(fields), true))
			record := must(library.Encode(libraryValue(t, library, must(encoder.Append(nil, rowtest.Pointers(row), 0)))))
			rowtest.Check(t, fmt.Sprint("seed ", seed), rowtest.Decode(s, fields, rowtest.Whole(fields), utc, record), rowtest.Show(row, 0))
		}
		for i, column := range s.Columns() {
			if want := fields[i].Type; column.Type != want && !strings.Contains(want.String(), "STRUCT") {
				t.Errorf("seed %d: a %s came back as a %s", seed, want, column.Type)
			}
		}
	}
}

// FuzzDecode checks that what is wanted makes no difference to whether a record is well formed.
func FuzzDecode(f *testing.F) {
	var schemas []*Schema
	for seed := range 30 {
		root := (&schemaMaker{Random: rowtest.NewRandom(seed)}).record(3)
		native, _ := root.value()
		schemas = append(schemas, parse(f, root.schema))
		f.Add(uint8(seed), must(avro.MustParse(root.schema).Encode(native)))
	}
	for _, text := range []string{list, events, duration, logical("bytes", "big-decimal"), logical("int", "date"), logical("long", "time-micros")} {
		f.Add(uint8(len(schemas)), wire(1, 0))
		schemas = append(schemas, parse(f, recordOf(text)))
	}
	f.Fuzz(func(t *testing.T, choice uint8, record []byte) {
		s := schemas[int(choice)%len(schemas)]
		rowtest.CheckAgreement(t, s, s.Columns(), record, "invalid Avro", s.NewTranscoder(utc).ToJSON)
	})
}
