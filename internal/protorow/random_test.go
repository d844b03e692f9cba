package protorow

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weir/weir/internal/schemarow/rowtest"
	"github.com/weir/weir/internal/value"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// randomFile has messages that refer to each other, and to themselves.
func randomFile(r rowtest.Random) string {
	syntax := rowtest.Pick(r, "proto2", "proto3")
	text := `syntax = "` + syntax + `"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; enum E { A = 0; B = -1; C = 300; }`
	for m := range 3 {
		text += fmt.Sprintf("\nmessage M%d {", m)
		numbers, count := r.Perm(20), 0
		field := func(t string) string {
			count++
			return fmt.Sprintf(" %s f%d = %d", t, count, []int{1, 100, 3000}[count%3]+numbers[count])
		}
		kind := func() string {
			return rowtest.Pick(r, "bool", "int32", "int64", "uint32", "uint64", "sint32", "sint64", "fixed32", "fixed64", "sfixed32", "sfixed64", "float", "double",
				"string", "string", "bytes", "E", "M0", "M1", "M1", "M2", "M2", "google.protobuf.Timestamp", "google.protobuf.Int64Value")
		}
		for i := range 1 + r.IntN(6) {
			switch choice := r.IntN(8); {
			case choice == 0:
				text += field("repeated "+kind()) + ";"
			case choice == 1:
				text += field("repeated "+rowtest.Pick(r, "sint32", "double", "fixed32", "E")) + fmt.Sprintf(" [packed = %t];", r.IntN(2) == 0)
			case choice == 2:
				text += field("map<"+rowtest.Pick(r, "string", "sint64", "bool")+", "+kind()+">") + ";"
			case choice == 3:
				text += fmt.Sprintf(" oneof o%d {%s;%s; }", i, field(kind()), field(kind()))
			case choice == 4 || syntax == "proto2":
				text += field("optional "+kind()) + ";"
			default:
				text += field(kind()) + ";"
			}
		}
		text += " }"
	}
	return text
}

func randomValue(r rowtest.Random, f protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	if f.Message() != nil {
		return protoreflect.ValueOf(randomMessage(r, f.Message(), depth-1))
	}
	kind := f.Kind().String()
	return protoreflect.ValueOf(map[string]any{
		"bool": r.IntN(2) == 0, "string": r.Text(), "bytes": []byte(r.Text()), "float": float32(r.Double()), "double": r.Double(),
		"enum": protoreflect.EnumNumber(rowtest.Pick(r, 0, -1, 300)), "int32": int32(r.Long()), "int64": r.Long(), "uint32": uint32(r.Long()), "uint64": uint64(r.Long()),
	}[strings.NewReplacer("sint", "int", "sfixed", "int", "fixed", "uint").Replace(kind)])
}

func randomMessage(r rowtest.Random, d protoreflect.MessageDescriptor, depth int) *dynamicpb.Message {
	m := dynamicpb.NewMessage(d)
	if d.Name() == "Timestamp" {
		m.Set(d.Fields().Get(0), protoreflect.ValueOf(r.Int64N(4e9)-2e9))
		m.Set(d.Fields().Get(1), protoreflect.ValueOf(r.Int32N(1000)*1e6))
		return m
	}
	for i := 0; i < d.Fields().Len() && depth > 0; i++ {
		for f, count := d.Fields().Get(i), r.IntN(3); count > 0; count-- {
			if f.IsMap() {
				m.Mutable(f).Map().Set(randomValue(r, f.MapKey(), 0).MapKey(), randomValue(r, f.MapValue(), depth))
			} else if f.IsList() {
				m.Mutable(f).List().Append(randomValue(r, f, depth))
			} else {
				m.Set(f, randomValue(r, f, depth))
			}
		}
	}
	return m
}

// plain is what a value that the library read should be in JSON.
func plain(f protoreflect.FieldDescriptor, v protoreflect.Value) any {
	switch v := v.Interface().(type) {
	case protoreflect.EnumNumber:
		return f.Enum().Values().ByNumber(v).Name()
	case protoreflect.List:
		all := []any{}
		for i := range v.Len() {
			all = append(all, plain(f, v.Get(i)))
		}
		return all
	case protoreflect.Map:
		all := map[string]any{}
		for key, element := range v.Range {
			all[key.String()] = plain(f.MapValue(), element)
		}
		return all
	case []byte:
		return append([]byte{}, v...)
	case protoreflect.Message:
		all, fields := map[string]any{}, v.Descriptor().Fields()
		for i := range fields.Len() {
			if all[string(fields.Get(i).Name())] = nil; v.Has(fields.Get(i)) || !fields.Get(i).HasPresence() {
				all[string(fields.Get(i).Name())] = plain(fields.Get(i), v.Get(fields.Get(i)))
			}
		}
		switch v.Descriptor().Name() {
		case "Timestamp":
			return value.FormatTime(all["seconds"].(int64)*1000 + int64(all["nanos"].(int32)/1e6))
		case "Int64Value":
			return all["value"]
		}
		return all
	}
	return v.Interface()
}

func libraryMessage(t *testing.T, s *Schema, record []byte) *dynamicpb.Message {
	t.Helper()
	m := dynamicpb.NewMessage(s.descriptor)
	if err := proto.Unmarshal(record, m); err != nil {
		t.Fatalf("the library cannot read %x: %v", record, err)
	}
	return m
}

func marshal(m proto.Message) []byte {
	return must(proto.MarshalOptions{Deterministic: true}.Marshal(m))
}

func TestRandomSchemasAgainstTheLibrary(t *testing.T) {
	good, bad := 0, 0
	for seed := range 300 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rowtest.NewRandom(seed)
			s := parse(t, randomFile(r))
			transcoder, encoder := s.NewTranscoder(utc), must(s.NewEncoder(s.Columns(), utc))
			var samples []rowtest.Sample
			for range 5 {
				var record []byte
				for range 1 + r.IntN(3) { // messages end to end merge
					record = append(record, marshal(randomMessage(r, s.descriptor, 3))...)
				}
				want := libraryMessage(t, s, record)
				record, text := append(record, wire(77, "unknown")...), must(json.Marshal(plain(nil, protoreflect.ValueOf(want))))
				samples = append(samples, rowtest.Sample{Record: record, JSON: string(text)})
				rowtest.Check(t, "to JSON", rowtest.Normal(t, must(transcoder.ToJSON(nil, record))), rowtest.Normal(t, text))
				row := rowtest.Pointers(rowtest.Row(t, s.Columns(), string(text)))
				for _, written := range [][]byte{must(transcoder.FromJSON(nil, text)), must(encoder.Append(nil, row, 0))} {
					if got := libraryMessage(t, s, written); !proto.Equal(got, want) || len(written) != proto.Size(want) {
						t.Errorf("wrote %v in %d bytes\n want %v in %d", got, len(written), want, proto.Size(want))
					}
				}
			}
			converted, malformed := rowtest.CompareWithJSON(t, r, s, s.Columns(), samples)
			good, bad = good+converted, bad+malformed
		})
	}
	if good < 1000 || bad < 100 {
		t.Errorf("%d rows converted and %d did not, which is too few", good, bad)
	}
}

func TestRandomRowsThroughGeneratedSchemas(t *testing.T) {
	for seed := range 150 {
		r := rowtest.NewRandom(seed)
		fields := r.Fields(3)
		s := parse(t, must(SchemaFor("my-topic", fields)))
		encoder := must(s.NewEncoder(fields, utc))
		for range 5 {
			row := rowtest.Row(t, fields, r.JSON(value.StructOf(fields), false))
			record := marshal(libraryMessage(t, s, must(encoder.Append(nil, rowtest.Pointers(row), 0))))
			rowtest.Check(t, fmt.Sprint("seed ", seed), rowtest.Decode(s, fields, rowtest.Whole(fields), utc, record), rowtest.Show(row, 0))
		}
		for i, column := range s.Columns() {
			if want := fields[i].Type; column.Type != want && !want.Nested() && want != value.Number {
				t.Errorf("seed %d: a %s came back as a %s", seed, want, column.Type)
			}
		}
	}
}

const wellKnownFields = `google.protobuf.Struct a = 1; google.protobuf.Duration b = 2; google.type.Date c = 3; google.type.TimeOfDay d = 4;
	confluent.type.Decimal e = 5; repeated google.protobuf.Value f = 6; google.protobuf.Timestamp g = 7; M m = 8 [features.message_encoding = DELIMITED];`

// FuzzDecode checks that what is wanted makes no difference to whether a record is well formed.
func FuzzDecode(f *testing.F) {
	schemas := []*Schema{parse(f, messageOf(edition, wellKnownFields))}
	f.Add(uint8(0), wire(1, wire(1, wire(1, "k", 2, wire(2, 1.5))), 2, wire(1, 5), 3, wire(1, 2025, 2, 1, 3, 1), 4, wire(1, 1), 5, wire(1, "x", 3, 2), 8, group(wire(7, ""))))
	for seed := range 20 {
		r := rowtest.NewRandom(seed)
		s := parse(f, randomFile(r))
		f.Add(uint8(len(schemas)), marshal(randomMessage(r, s.descriptor, 3)))
		schemas = append(schemas, s)
	}
	f.Fuzz(func(t *testing.T, choice uint8, record []byte) {
		s := schemas[int(choice)%len(schemas)]
		rowtest.CheckAgreement(t, s, s.Columns(), record, "invalid Protobuf", s.NewTranscoder(utc).ToJSON)
	})
}

// FuzzDescriptor matters because the compiler checks less of a descriptor than of text.
func FuzzDescriptor(f *testing.F) {
	for seed := range 10 {
		f.Add(rawDescriptor(parse(f, randomFile(rowtest.NewRandom(seed)))), wire(1, wire(1, 1), 2, 2))
	}
	f.Fuzz(func(t *testing.T, descriptor, record []byte) {
		if s, err := Parse(base64.StdEncoding.EncodeToString(descriptor), nil); err == nil {
			rowtest.CheckAgreement(t, s, s.Columns(), record, "invalid Protobuf", s.NewTranscoder(utc).ToJSON)
		}
	})
}
