package protorow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// SchemaFor returns a proto3 file whose first message has these columns, numbered by position.
// Every field that is not repeated has presence, so that it can be NULL.
func SchemaFor(name string, columns []value.Field) (string, error) {
	g := generator{imports: map[string]bool{}}
	if err := g.message("", schemarow.LegalName(name), columns); err != nil {
		return "", err
	}
	text := "syntax = \"proto3\";\npackage weir;\n\n"
	for _, file := range slices.Sorted(maps.Keys(g.imports)) {
		text += fmt.Sprintf("import %q;\n", file)
	}
	if len(g.imports) > 0 {
		text += "\n"
	}
	text += g.body.String()
	if _, err := Parse(text, nil); err != nil { // such as two names that differ only in their underscores
		return "", fmt.Errorf("the columns make no valid message, so rename one with AS: %w", err)
	}
	return text, nil
}

type generator struct {
	body    strings.Builder
	imports map[string]bool
}

func (g *generator) line(indent, format string, args ...any) {
	g.body.WriteString(indent + fmt.Sprintf(format, args...) + "\n")
}

// message declares nested messages before fields, so that their indexes do not depend on how the entries of maps are counted.
func (g *generator) message(indent, name string, fields []value.Field) error {
	names, err := schemarow.LegalNames(fields)
	if err != nil {
		return err
	}
	g.line(indent, "message %s {", name)
	taken := slices.Clone(names)
	lines := make([]string, len(fields))
	for i, f := range fields {
		t, label := f.Type, "optional %s"
		switch t.Kind() {
		case value.ArrayKind:
			t, label = t.Element(), "repeated %s"
		case value.MapKind:
			t, label = t.Element(), "map<string, %s>"
		}
		typeName, options := g.scalar(t)
		if typeName == "" {
			for typeName = "T_" + names[i]; slices.Contains(taken, typeName); {
				typeName += "_"
			}
			taken = append(taken, typeName)
			inner := []value.Field{{Name: schemarow.WrapperField, Type: t}}
			if t.Kind() == value.StructKind {
				inner = t.Fields()
			}
			if err := g.message(indent+"  ", typeName, inner); err != nil {
				return err
			}
		}
		if label == "optional %s" && (t.Kind() == value.StructKind || strings.Contains(typeName, ".")) {
			label = "%s"
		}
		lines[i] = fmt.Sprintf(label+" %s = %d%s;", typeName, names[i], i+1, options)
	}
	for _, line := range lines {
		g.line(indent+"  ", "%s", line)
	}
	g.line(indent, "}")
	return nil
}

// scalar returns no name for a type that needs a message of its own.
func (g *generator) scalar(t value.Type) (name, options string) {
	const params = " [(confluent.field_meta) = {params: [%s]}]"
	switch t.Kind() {
	case value.BooleanKind:
		return "bool", ""
	case value.BigintKind:
		return "int64", ""
	case value.DoubleKind, value.NumberKind:
		return "double", ""
	case value.DecimalKind:
		g.imports[decimalFile], g.imports[metaFile] = true, true
		return ".confluent.type.Decimal", fmt.Sprintf(params, fmt.Sprintf(`{key: "precision", value: "%d"}, {key: "scale", value: "%d"}`, t.Precision(), t.Scale()))
	case value.TimestampKind:
		g.imports["google/protobuf/timestamp.proto"] = true
		return ".google.protobuf.Timestamp", ""
	case value.IntervalKind:
		g.imports["google/protobuf/duration.proto"] = true
		return ".google.protobuf.Duration", ""
	case value.JSONKind:
		g.imports[metaFile] = true
		return "string", fmt.Sprintf(params, `{key: "connect.name", value: "`+schemarow.JSONName+`"}`)
	case value.ArrayKind, value.MapKind, value.StructKind:
		return "", ""
	}
	return "string", ""
}
