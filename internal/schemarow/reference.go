package schemarow

import "fmt"

// The limits on a schema and its references together.
const (
	maxSchemaBytes = 8 << 20
	maxReferences  = 1000
)

// Reference is a schema that another one uses. Protobuf imports it by its name.
type Reference struct{ Name, Text string }

// CheckSize refuses a schema that is too large to parse.
func CheckSize(text string, references []Reference) error {
	size := len(text)
	for _, r := range references {
		size += len(r.Text)
	}
	if size > maxSchemaBytes {
		return fmt.Errorf("the schema and its references are longer than the limit of %d MB", maxSchemaBytes>>20)
	} else if len(references) > maxReferences {
		return fmt.Errorf("the schema has more than the limit of %d references", maxReferences)
	}
	return nil
}
