package jsonrow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir/weir/internal/value"
)

var nestedFields = []value.Field{
	{Name: "a", Type: value.JSON},
	{Name: "b", Type: value.StructOf([]value.Field{{Name: "a", Type: value.Number}, {Name: "b", Type: value.ArrayOf(value.DecimalOf(5, 2))}})},
	{Name: "c", Type: value.MapOf(value.String)},
}

func pathPart(t value.Type, steps ...any) Part {
	p := Part{Field: value.Field{Name: fmt.Sprintln(steps...), Type: t}}
	for _, s := range steps {
		name, _ := s.(string)
		index, _ := s.(int)
		p.Path = append(p.Path, Step{Name: name, Index: index, Exact: len(p.Path) > 0})
	}
	return p
}

var (
	jsonParts = []Part{
		pathPart(value.JSON, "a"), pathPart(value.JSON, "a", "a"), pathPart(value.JSON, "a", "A"), pathPart(value.JSON, "a", "b", "c"),
		pathPart(value.JSON, "a", "b", "a"), pathPart(value.JSON, "a", 2), pathPart(value.JSON, "a", 1, "b"), pathPart(value.JSON, "a", "c", 1),
	}
	typedParts = []Part{
		pathPart(nestedFields[1].Type, "b"), pathPart(value.Number, "b", "a"), pathPart(value.DecimalOf(5, 2), "b", "b", 1),
		pathPart(nestedFields[2].Type, "c"), pathPart(value.String, "c", "a"),
	}
)

// randomJSON takes its shape from one source and its scalars from another, so that layouts can repeat.
func randomJSON(shape, scalars *rand.Rand, depth int) string {
	kind := shape.IntN(4)
	if depth == 0 || kind == 0 {
		all := []string{`1`, `-2.50`, `123456789012`, `null`, `true`, `"x"`, `"\u0041\n"`, `"7"`, `{}`, `[]`}
		return all[scalars.IntN(len(all))]
	}
	items := make([]string, 1+shape.IntN(3))
	for i := range items {
		if items[i] = randomJSON(shape, scalars, depth-1); kind > 1 {
			items[i] = []string{`"a":`, `"b" : `, `"c":`, `"A":`, `"\u0062":`}[shape.IntN(5)] + items[i]
		}
	}
	return fmt.Sprintf([]string{"[ %s ]", "{%s}", "{ %s}"}[kind-1], strings.Join(items, ", "))
}

func generic(text []byte) (v any) {
	d := json.NewDecoder(bytes.NewReader(text))
	if d.UseNumber(); d.Decode(&v) != nil {
		return "unreadable"
	}
	return v
}

// checkJSONParts compares the row that d has decoded with a walk through what encoding/json makes of the record.
func checkJSONParts(t *testing.T, d *Decoder, parts []Part, record []byte) {
	for i, p := range parts {
		want := generic(record)
		for _, s := range p.Path {
			object, _ := want.(map[string]any)
			array, _ := want.([]any)
			if want = object[s.Name]; s.Index > 0 {
				want = append(array, nil, nil)[s.Index-1]
			}
		}
		if got := d.Columns[i].AppendJSON(nil, 0); !reflect.DeepEqual(generic(got), want) {
			t.Fatalf("%s of %s: got %s, want %v", p.Name, record, got, want)
		}
	}
}

func TestPartsAgreeWithEncodingJSON(t *testing.T) {
	hits := 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		some := func(all []Part) []Part {
			return slices.DeleteFunc(slices.Clone(all), func(Part) bool { return r.IntN(3) > 0 })
		}
		untyped := some(jsonParts)
		parts := append(slices.Clip(untyped), some(typedParts)...)
		fast, general := NewPartDecoder(nestedFields, parts, value.TimeReader{}), NewPartDecoder(nestedFields, parts, value.TimeReader{})
		for n := range uint64(20) {
			shape := rand.New(rand.NewPCG(seed, n/10+n%(1+seed%3)))
			record := fmt.Appendf(nil, `{"a":%s,"b":{"b":[%s],"a":%s},"c":%s}`, randomJSON(shape, r, 3), randomJSON(shape, r, 0), randomJSON(shape, r, 0), randomJSON(shape, r, 1))
			if r.IntN(10) == 0 {
				record[r.IntN(len(record))] = `{}[],"`[r.IntN(6)]
			}
			if fast.Reset(1); fast.decodeByLayout(record, 0) {
				hits++
			}
			got, want := outcome(fast, fast.Decode, followedBy(record, []byte(`}]}1}]}"}}}}}}}}}`))), outcome(general, general.decodeAny, slices.Clip(record))
			if got != want {
				t.Fatalf("seed %d: %s:\n got %s\nwant %s", seed, record, got, want)
			}
			if !strings.HasPrefix(got, "error") {
				checkJSONParts(t, fast, untyped, record)
			}
		}
	}
	if hits < 1000 {
		t.Errorf("only %d records took the fast path", hits)
	}
}

func TestConversions(t *testing.T) {
	wide := make([]value.Field, 100)
	for i := range wide {
		wide[i] = value.Field{Name: strings.Repeat("x", 1000+i), Type: value.Bigint}
	}
	for _, c := range []struct {
		t         value.Type
		raw, want string
	}{
		{value.Number, `-9223372036854775808`, "-9223372036854775808"}, {value.Number, `"1e2"`, "100"}, {value.Number, `100000000000000000000`, "100000000000000000000"},
		{value.Number, `18446744073709551615`, value.ErrTooManyDigits.Error()},
		{value.DecimalOf(4, 2), `1.5e1`, "15.00"}, {value.DecimalOf(4, 2), `0.005`, value.ErrScale.Error()}, {value.DecimalOf(4, 2), `100`, value.ErrOutOfRange.Error()},
		{value.JSON, `{ "b" : [ 1.50, "\/" ], "a b": 1, "a": 2, "a" : {"z":0,"y":0} }`, `{"a":{"y":0,"z":0},"a b":1,"b":[1.50,"/"]}`},
		{value.JSON, "\"\u009b\x7f\"", `"\u009b\u007f"`}, {value.JSON, "[\"\xff\"]", value.ErrNotUTF8.Error()},
		{nestedFields[1].Type, `{"x":1,"B":["2",null]}`, `{"a":null,"b":[2.00,null]}`},
		{nestedFields[1].Type, `{"b":[true]}`, "in b, true is not a DECIMAL(5,2): it is not a number"}, {nestedFields[2].Type, `[]`, errNotObject.Error()},
		{value.ArrayOf(value.StructOf(wide)), "[" + strings.Repeat("{},", 100000) + "{}]", value.ErrTooLong.Error()},
	} {
		var column value.Column
		column.Reset(c.t, 1)
		var got string
		if err := NewConverter(c.t, value.TimeReader{}).Convert([]byte(c.raw), &column, 0); err != nil {
			got = err.Error()
		} else {
			got = string(column.AppendJSON(nil, 0))
		}
		if got != c.want {
			t.Errorf("%.100s: got %.100s, want %s", c.raw, got, c.want)
		}
	}
}

func FuzzParts(f *testing.F) {
	const usual = `{"a":{"b":{"c":1.5},"c":[true]},"b":{"a":12.5,"b":[1]},"c":{"a":"x"}}`
	for _, record := range []string{usual, `{"a":[{"b":"\u00e9"},2],"b":null}`, `{"a":{"a":1,"A":2,"a":3},"c":{"b":1,"a":2}}`} {
		f.Add([]byte(usual), []byte(record), uint16(0x1a5a))
		f.Add([]byte(usual), []byte(record), uint16(0xffff))
	}
	f.Fuzz(func(t *testing.T, before, record []byte, chosen uint16) {
		var parts, untyped []Part
		for i, p := range slices.Concat(jsonParts, typedParts) {
			if chosen>>i&1 == 1 {
				if parts = append(parts, p); i < len(jsonParts) {
					untyped = parts
				}
			}
		}
		fast, general := NewPartDecoder(nestedFields, parts, value.TimeReader{}), NewPartDecoder(nestedFields, parts, value.TimeReader{})
		outcome(fast, fast.Decode, before)
		got, want := outcome(fast, fast.Decode, followedBy(record, before)), outcome(general, general.decodeAny, slices.Clip(record))
		if got != want {
			t.Fatalf("%q after %q:\n got %s\nwant %s", record, before, got, want)
		}
		if object, _ := generic(record).(map[string]any); object["a"] != nil && utf8.Valid(record) && !strings.HasPrefix(got, "error") {
			checkJSONParts(t, fast, untyped, record)
		}
	})
}
