package rowtest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Random makes test data from a seed.
type Random struct{ *rand.Rand }

// NewRandom returns the data of a seed.
func NewRandom(seed int) Random { return Random{rand.New(rand.NewPCG(uint64(seed), 1))} }

// Pick returns one of the choices.
func Pick[T any](r Random, choices ...T) T { return choices[r.IntN(len(choices))] }

// Long returns an integer of any size.
func (r Random) Long() int64 { return int64(r.Uint64()) >> r.IntN(64) }

// Text returns text, which may be long or need escapes.
func (r Random) Text() string {
	return Pick(r, "", "a", "b", "K", "a b", "a\"", "a\n", "größe", "12", strings.Repeat("long ", 40))
}

// Double returns a number that every JSON writer prints without an exponent.
func (r Random) Double() float64 { return float64(r.IntN(2e6)-1e6) / Pick(r, 1.0, 100, 7) }

// Type returns a type in which every kind can occur.
func (r Random) Type(depth int) value.Type {
	switch choice := r.IntN(8); {
	case depth == 0 || choice > 2:
		return Pick(r, value.Boolean, value.Bigint, value.Double, value.Number, value.String, value.Timestamp, value.Interval, value.JSON,
			value.DecimalOf(38, 3), value.DecimalOf(24, 5))
	case choice == 0:
		return value.ArrayOf(r.Type(depth - 1))
	case choice == 1:
		return value.MapOf(r.Type(depth - 1))
	}
	return value.StructOf(r.Fields(depth - 1))
}

// Fields returns fields, some of whose names no schema allows.
func (r Random) Fields(depth int) []value.Field {
	fields := make([]value.Field, 1+r.IntN(4))
	for i := range fields {
		fields[i] = value.Field{Name: fmt.Sprintf(Pick(r, "f%d", "a-b %d", "%dst", "größe%d"), i), Type: r.Type(depth)}
	}
	return fields
}

// JSON returns a value of a type. Unless it is lossless, it leaves out what Protobuf cannot hold:
// an array, a map or an element that is null, and a NUMBER that no DOUBLE equals.
func (r Random) JSON(t value.Type, lossless bool) string {
	var items []string
	item := func(t value.Type, nullable bool) string {
		if (nullable || lossless) && r.IntN(4) == 0 {
			return "null"
		}
		return r.JSON(t, lossless)
	}
	switch t.Kind() {
	case value.BooleanKind:
		return Pick(r, "true", "false")
	case value.BigintKind:
		return fmt.Sprint(r.Long())
	case value.DoubleKind:
		return fmt.Sprint(r.Double())
	case value.NumberKind:
		if lossless {
			return r.JSON(Pick(r, value.Bigint, value.Double), true)
		}
		return fmt.Sprint(r.Double())
	case value.DecimalKind:
		return fmt.Sprintf("%d.%03d", r.Long(), r.IntN(1000))
	case value.StringKind:
		return string(value.AppendQuoted(nil, []byte(r.Text())))
	case value.TimestampKind:
		return `"` + value.FormatTime(r.Int64N(4e12)-2e12) + `"`
	case value.IntervalKind:
		return `"` + string(value.AppendInterval(nil, r.Int64N(4e9)-2e9)) + `"`
	case value.JSONKind:
		return r.JSON(r.Type(1), true)
	case value.ArrayKind:
		for range r.IntN(3) {
			items = append(items, item(t.Element(), false))
		}
		return "[" + strings.Join(items, ",") + "]"
	case value.MapKind:
		for range r.IntN(3) {
			items = append(items, r.JSON(value.String, true)+":"+item(t.Element(), false))
		}
	default:
		for _, f := range t.Fields() {
			items = append(items, fmt.Sprintf("%q:%s", f.Name, item(f.Type, f.Type.Kind() != value.ArrayKind && f.Type.Kind() != value.MapKind)))
		}
	}
	return "{" + strings.Join(items, ",") + "}"
}

// redeclare returns a type that a user might declare for the same values. Some of them will not fit it.
func (r Random) redeclare(t value.Type) value.Type {
	switch kind, choice := t.Kind(), r.IntN(12); {
	case choice == 0:
		return value.JSON
	case choice == 1 && t != value.JSON:
		return Pick(r, value.String, value.ArrayOf(value.JSON), value.MapOf(value.JSON))
	case choice < 4 && t.Numeric():
		return Pick(r, value.Bigint, value.Double, value.DecimalOf(12, 2), value.Boolean)
	case kind == value.ArrayKind:
		return value.ArrayOf(r.redeclare(t.Element()))
	case kind == value.MapKind:
		return value.MapOf(r.redeclare(t.Element()))
	case kind == value.StructKind:
		return value.StructOf(r.redeclareFields(t.Fields()))
	}
	return t
}

func (r Random) redeclareFields(fields []value.Field) []value.Field {
	declared := []value.Field{{Name: "missing", Type: value.Bigint}}
	for _, i := range r.Perm(len(fields)) {
		if f := fields[i]; r.IntN(5) > 0 {
			declared = append(declared, value.Field{Name: Pick(r, f.Name, strings.ToUpper(f.Name)), Type: r.redeclare(f.Type)})
		}
	}
	return declared
}

// Query returns declared columns for records that have some fields, and parts of those.
func (r Random) Query(fields []value.Field) (declared []value.Field, parts []jsonrow.Part) {
	declared = r.redeclareFields(fields)
	for range r.IntN(5) {
		f := Pick(r, declared...)
		path := []jsonrow.Step{{Name: f.Name}}
		for f.Type.Nested() && r.IntN(3) > 0 {
			step := Pick(r, jsonrow.Step{Name: "a"}, jsonrow.Step{Name: "k"}, jsonrow.Step{Name: "k", Exact: true}, jsonrow.Step{Name: "f1"})
			switch f.Type.Kind() {
			case value.StructKind:
				inner := Pick(r, f.Type.Fields()...)
				step, f.Type = jsonrow.Step{Name: inner.Name}, inner.Type
			case value.ArrayKind:
				step, f.Type = jsonrow.Step{Index: 1 + r.IntN(2)}, f.Type.Element()
			case value.MapKind:
				f.Type = f.Type.Element()
			default:
				step = Pick(r, step, jsonrow.Step{Index: 1})
			}
			path = append(path, step)
		}
		parts = append(parts, jsonrow.Part{Field: f, Path: path})
	}
	return declared, parts
}

// Sample is a record and the JSON that means the same.
type Sample struct {
	Record []byte
	JSON   string
}

// CompareWithJSON checks that random queries get from records what they get from their JSON.
// It returns how many rows converted, and how many were malformed.
func CompareWithJSON[D Decoder](t testing.TB, r Random, s Schema[D], fields []value.Field, samples []Sample) (good, bad int) {
	t.Helper()
	for query := range 6 {
		declared, parts := fields, Whole(fields)
		if query > 0 {
			declared, parts = r.Query(fields)
		}
		columns, oracle := Columns(parts, len(samples)), jsonrow.NewPartDecoder(declared, parts, value.TimeReader{})
		d := s.NewDecoder(columns, declared, parts, value.TimeReader{})
		oracle.Reset(len(samples))
		for row, sample := range samples {
			err, wantErr := d.Decode(sample.Record, row), oracle.Decode([]byte(sample.JSON), row)
			if (err == nil) != (wantErr == nil) || err == nil && Show(columns, row) != Show(oracle.Columns, row) {
				t.Fatalf("%s\ndeclared %v, parts %v\n got %s, %v\nwant %s, %v", sample.JSON, declared, parts, showIf(err, columns, row), err, showIf(wantErr, oracle.Columns, row), wantErr)
			} else if err == nil {
				good++
			} else {
				bad++
			}
		}
	}
	return good, bad
}

func showIf(err error, columns []value.Column, row int) string {
	if err != nil {
		return "nothing"
	}
	return Show(columns, row)
}

// Normal returns JSON with its members sorted.
func Normal(t testing.TB, text []byte) string {
	t.Helper()
	raw, err := jsonrow.Check(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return Result(jsonrow.NewConverter(value.JSON, value.TimeReader{}).Append(nil, raw))
}

// CheckAgreement checks that all the ways to read any bytes agree on whether they are well formed, and give valid JSON.
func CheckAgreement[D Decoder](t *testing.T, s Schema[D], fields []value.Field, record []byte, invalid string, toJSON func(dst, record []byte) ([]byte, error)) {
	skipped := Decode(s, fields, nil, value.TimeReader{}, record)
	declared, parts := NewRandom(len(record)).Query(fields)
	text := Result(toJSON(nil, record))
	for _, got := range []string{text, Decode(s, fields, Whole(fields), value.TimeReader{}, record), Decode(s, declared, parts, value.TimeReader{}, record)} {
		if failed := strings.HasPrefix(got, "error: "); skipped != "" && !failed || skipped == "" && strings.HasPrefix(got, "error: "+invalid) {
			t.Fatalf("%x: skipping gives %q, and reading %q", record, skipped, got)
		}
	}
	if !strings.HasPrefix(text, "error: ") && !jsonrow.Valid([]byte(text)) {
		t.Fatalf("%x is not valid as %s", record, text)
	}
}
