package schemarow_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/avrorow"
	"github.com/weir/weir/internal/protorow"
	"github.com/weir/weir/internal/value"
)

func avroColumn(name string) value.Type {
	logical := func(base string) string { return `{"type":` + base + `,"logicalType":"` + name + `"}` }
	text := `"` + name + `"`
	switch name {
	case "enum", "fixed", "record", "array", "map":
		text = `{"type":"` + name + `",` + map[string]string{"enum": `"name":"N","symbols":["A"]`, "fixed": `"name":"N","size":1`,
			"record": `"name":"N","fields":[{"name":"a","type":"int"}]`, "array": `"items":"int"`, "map": `"values":"int"`}[name] + "}"
	case "uuid", "duration":
		text = logical(`"fixed","name":"N","size":` + map[string]string{"uuid": "16", "duration": "12"}[name])
	case "decimal":
		text = logical(`"bytes","precision":7,"scale":2`)
	case "big-decimal":
		text = logical(`"bytes"`)
	case "date", "time-millis":
		text = logical(`"int"`)
	default:
		if strings.Contains(name, "time") {
			text = logical(`"long"`)
		}
	}
	return must(avrorow.Parse(text, nil)).Type()
}

func protobufColumn(name string) value.Type {
	text := `syntax = "proto3"; enum E { A = 0; }`
	for file := range strings.FieldsSeq(`google/protobuf/timestamp google/protobuf/duration google/protobuf/wrappers google/protobuf/struct
		google/type/date google/type/timeofday google/type/decimal confluent/type/decimal`) {
		text += `import "` + file + `.proto";`
	}
	name = strings.NewReplacer("enum", "E", "message", "N", "repeated", "repeated E", "map", "map<bool, E>").Replace(name)
	return must(protorow.Parse(text+"message M { "+name+" v = 1; } message N { E e = 1; }", nil)).Columns()[0].Type
}

func TestTheManualsTypes(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/schema-types.md")))
	for heading, columnOf := range map[string]func(string) value.Type{"| Avro | Column |": avroColumn, "| Protobuf | Column |": protobufColumn} {
		_, table, _ := strings.Cut(page, heading)
		table, _, _ = strings.Cut(table, "\n\n")
		rows := regexp.MustCompile("(?m)^\\| `([^|]*)` \\| ([^|]*) \\|").FindAllStringSubmatch(table, -1)
		if len(rows) < 10 {
			t.Errorf("%s has %d rows", heading, len(rows))
		}
		for _, row := range rows {
			for name := range strings.SplitSeq(row[1], "`, `") {
				if got, _, _ := strings.Cut(columnOf(name).String(), "<"); got != strings.Replace(row[2], "p,s", "7,2", 1) {
					t.Errorf("%s is a %s, and the manual says %s", name, got, row[2])
				}
			}
		}
	}
}
