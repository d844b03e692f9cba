// Package rowtest helps to test the formats that have a schema, with JSON as the yardstick.
package rowtest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Decoder is a format's decoder.
type Decoder interface {
	Decode(record []byte, row int) error
}

// Schema is a format's schema.
type Schema[D Decoder] interface {
	NewDecoder(columns []value.Column, declared []value.Field, parts []jsonrow.Part, times value.TimeReader) D
}

// Whole returns the parts that are whole columns.
func Whole(declared []value.Field) []jsonrow.Part {
	var parts []jsonrow.Part
	for _, f := range declared {
		parts = append(parts, jsonrow.Part{Field: f, Path: []jsonrow.Step{{Name: f.Name}}})
	}
	return parts
}

// Part returns the part at a path such as a.b.1, where a number is an index.
func Part(path string, t value.Type) jsonrow.Part {
	part := jsonrow.Part{Field: value.Field{Name: path, Type: t}}
	for name := range strings.SplitSeq(path, ".") {
		if index, err := strconv.Atoi(name); err == nil {
			part.Path = append(part.Path, jsonrow.Step{Index: index})
		} else {
			part.Path = append(part.Path, jsonrow.Step{Name: name})
		}
	}
	return part
}

// Columns returns columns for the parts, with room for some rows.
func Columns(parts []jsonrow.Part, rows int) []value.Column {
	columns := make([]value.Column, len(parts))
	for i, p := range parts {
		columns[i].Reset(p.Type, rows)
	}
	return columns
}

// Pointers returns columns as an encoder takes them.
func Pointers(columns []value.Column) []*value.Column {
	var pointers []*value.Column
	for i := range columns {
		pointers = append(pointers, &columns[i])
	}
	return pointers
}

// Show returns a row's values as JSON, with spaces between them.
func Show(columns []value.Column, row int) string {
	var texts []string
	for i := range columns {
		texts = append(texts, string(columns[i].AppendJSON(nil, row)))
	}
	return strings.Join(texts, " ")
}

// Decode shows the parts of a record, or the error.
func Decode[D Decoder](s Schema[D], declared []value.Field, parts []jsonrow.Part, times value.TimeReader, record []byte) string {
	columns := Columns(parts, 1)
	if err := s.NewDecoder(columns, declared, parts, times).Decode(record, 0); err != nil {
		return "error: " + err.Error()
	}
	return Show(columns, 0)
}

// Row returns the columns of a JSON object.
func Row(t testing.TB, fields []value.Field, text string) []value.Column {
	t.Helper()
	d := jsonrow.NewDecoder(fields, nil, value.TimeReader{})
	d.Reset(1)
	if err := d.Decode([]byte(text), 0); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return d.Columns
}

// Check compares a result with what is wanted. A wanted error need only be a part of the one that came.
func Check(t testing.TB, what, got, want string) {
	t.Helper()
	cause, failure := strings.CutPrefix(want, "error: ")
	if got != want && (!failure || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, cause)) {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// Result returns text, or the error as Check takes it.
func Result(text []byte, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return string(text)
}
