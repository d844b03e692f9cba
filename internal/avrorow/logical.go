package avrorow

import (
	"math"

	"github.com/twmb/avro"

	"github.com/weir/weir/internal/schemarow"
	"github.com/weir/weir/internal/value"
)

// annotate gives a node the meaning of its logical type. One that is unknown or invalid is ignored, as Avro requires.
func annotate(n *node, s *avro.SchemaNode) {
	name, _ := s.Props["connect.name"].(string)
	if logical, _ := s.Props[hidden+"logicalType"].(string); logical != "" {
		name = logical
	}
	precision, _ := s.Props["precision"].(int64)
	scale, _ := s.Props["scale"].(int64)
	switch {
	case n.Kind == schemarow.Integer:
		kind, unit := schemarow.TimeType(name)
		if narrow := kind == schemarow.Date || kind == schemarow.TimeOfDay && unit == schemarow.Millis; kind == schemarow.Integer || narrow != n.Narrow {
			return
		}
		n.Kind, n.Unit, n.Numbered = kind, unit, true
	case n.Kind == schemarow.Bytes && name == "decimal" && scale >= 0 && precision >= max(scale, 1) && precision <= mostDigits(n):
		n.Kind, n.Precision, n.Scale = schemarow.Decimal, int(precision), int(scale)
	case n.Kind == schemarow.Bytes && !n.Fixed && name == "big-decimal":
		n.Kind, n.Wire = schemarow.Decimal, wireBigDecimal
	case n.Size == 16 && name == "uuid":
		n.Kind = schemarow.UUID
	case n.Size == 12 && name == "duration":
		n.Kind = schemarow.Duration
	case n.Kind == schemarow.String && name == schemarow.JSONName:
		n.Kind = schemarow.JSONText
	case n.Kind == schemarow.String && name == schemarow.ZonedTimestampName:
		n.As = value.Timestamp
	case n.Name == schemarow.ScaledDecimalName && len(n.Fields) == 2 && n.Fields[0].Node.Wire == wireVarint && n.Fields[1].Node.Wire == wireBytes:
		n.Kind, n.Wire, n.Fields = schemarow.Decimal, wireScaledDecimal, nil
		return
	default:
		return
	}
	n.Name = name
}

// mostDigits is the greatest precision of a decimal in bytes or a fixed.
func mostDigits(n *node) int64 {
	if n.Fixed {
		return int64(math.Log10(2) * (8*float64(n.Size) - 1))
	}
	return math.MaxInt32
}
