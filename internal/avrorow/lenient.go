package avrorow

import (
	"encoding/json"
	"strings"
)

// hidden goes before the names of a default and of a logical type while the library parses. It refuses
// a schema if either is invalid, but registries hold many such, and their records are sound.
const hidden = "weir."

func hideAttributes(text string) string {
	var schema any
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.UseNumber(); !json.Valid([]byte(text)) || decoder.Decode(&schema) != nil {
		return text
	}
	hide(schema)
	changed, _ := json.Marshal(schema) // it was JSON
	return string(changed)
}

func hide(schema any) {
	switch schema := schema.(type) {
	case []any:
		for _, part := range schema {
			hide(part)
		}
	case map[string]any:
		for _, key := range []string{"default", "logicalType"} {
			if v, ok := schema[key]; ok {
				schema[hidden+key] = v
				delete(schema, key)
			}
		}
		for _, key := range []string{"type", "fields", "items", "values"} {
			hide(schema[key])
		}
	}
}
