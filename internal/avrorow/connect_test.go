package avrorow

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/value"
)

// Connect's AvroConverter makes a field optional only for a union of null and one other type, and refuses a decimal with no scale.
func TestGeneratedFieldsAreAsConnectExpects(t *testing.T) {
	for column, want := range map[value.Type]string{
		value.Bigint:          `"long"`,
		value.Timestamp:       `{"type":"long","logicalType":"timestamp-millis"}`,
		value.DecimalOf(9, 0): `{"type":"bytes","logicalType":"decimal","precision":9,"scale":0}`,
	} {
		text, err := SchemaFor("Value", []value.Field{{Name: "f", Type: column}})
		if want = `{"name":"f","type":["null",` + want + `],"default":null}`; !strings.Contains(text, want) {
			t.Errorf("got %s, want %s in it: %v", text, want, err)
		}
	}
}
