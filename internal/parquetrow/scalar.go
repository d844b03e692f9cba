package parquetrow

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/value"
)

// scalar is what a column's stored values mean.
type scalar struct {
	typ value.Type
	// appendJSON takes a value in the plain encoding, less its length.
	appendJSON func(dst, stored []byte) []byte
}

// olderTypes are the annotations that came before logical types. A function keeps the table out of start-up.
func olderTypes(e *format.SchemaElement) format.LogicalTypeValue {
	millis, micros := format.TimeUnit{Value: new(format.MilliSeconds)}, format.TimeUnit{Value: new(format.MicroSeconds)}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Enum:
		return new(format.StringType)
	case deprecated.Json:
		return new(format.JsonType)
	case deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	}
	return nil
}

// scalarOf goes by the physical type where the logical one is unknown or does not suit it, as the format asks.
func scalarOf(e *format.SchemaElement, width int) (scalar, error) {
	logical, physical := e.LogicalType.Value, e.Type.V
	if logical == nil && e.ConvertedType.Valid {
		logical = olderTypes(e)
	}
	whole, fixed := physical == format.Int32 || physical == format.Int64, physical == format.FixedLenByteArray
	switch t := logical.(type) {
	case *format.NullType:
		return scalar{value.Unknown, func(dst, _ []byte) []byte { return append(dst, "null"...) }}, nil
	case *format.DecimalType:
		if t.Precision < 1 || t.Precision > maxDecimalDigits || t.Scale < 0 || t.Scale > t.Precision {
			return scalar{}, damaged("column %q is a DECIMAL(%d,%d)", e.Name, t.Precision, t.Scale)
		} else if whole || fixed || width == 0 {
			return decimalScalar(int(t.Precision), int(t.Scale), whole), nil
		}
	case *format.StringType, *format.EnumType:
		if fixed || width == 0 {
			return scalar{value.String, value.AppendQuoted}, nil
		}
	case *format.JsonType:
		if width == 0 {
			return scalar{value.JSON, appendCompact}, nil
		}
	case *format.UUIDType:
		if width == 16 {
			return scalar{value.String, appendUUID}, nil
		}
	case *format.Float16Type:
		if width == 2 {
			return scalar{value.Double, func(dst, b []byte) []byte { return appendFloat(dst, halfFloat(binary.LittleEndian.Uint16(b)), 32) }}, nil
		}
	case *format.DateType:
		if physical == format.Int32 {
			return scalar{value.String, appendDate}, nil
		}
	case *format.TimeType:
		if whole && t.Unit.Value != nil {
			return timeOfDayScalar(t.Unit.Value.Duration()), nil
		}
	case *format.TimestampType:
		if whole && t.Unit.Value != nil {
			return timestampScalar(t.Unit.Value.Duration(), t.IsAdjustedToUTC), nil
		}
	case *format.IntType:
		if whole && !t.IsSigned {
			return unsignedScalar(width), nil
		}
	}
	if fixed && width == 12 && e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval {
		return scalar{value.String, appendInterval}, nil
	}
	return physicalScalar(physical), nil
}

func physicalScalar(t format.Type) scalar {
	switch t {
	case format.Boolean:
		return scalar{value.Boolean, func(dst, b []byte) []byte { return strconv.AppendBool(dst, b[0] != 0) }}
	case format.Int32, format.Int64:
		return scalar{value.Bigint, func(dst, b []byte) []byte { return value.AppendInt(dst, signed(b)) }}
	case format.Int96:
		return scalar{value.Timestamp, appendInt96}
	case format.Float:
		return scalar{value.Double, func(dst, b []byte) []byte {
			return appendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}}
	case format.Double:
		return scalar{value.Double, func(dst, b []byte) []byte {
			return appendFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}}
	}
	return scalar{value.String, appendBinary}
}

func signed(stored []byte) int64 {
	if len(stored) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(stored)))
	}
	return int64(binary.LittleEndian.Uint64(stored))
}

func unsignedScalar(width int) scalar {
	if width == 4 {
		return scalar{value.Bigint, func(dst, b []byte) []byte { return value.AppendInt(dst, int64(binary.LittleEndian.Uint32(b))) }}
	}
	return scalar{value.DecimalOf(20, 0), func(dst, b []byte) []byte { return strconv.AppendUint(dst, binary.LittleEndian.Uint64(b), 10) }}
}

// appendFloat quotes what JSON has no number for. A DOUBLE reads it back.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case size != 0 && size < 1e-6, size >= 1e15: // the zeros that would fill it out are not its digits
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

func halfFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		f = math.Inf(1)
	case exponent == 31:
		f = math.NaN()
	}
	return math.Copysign(f, float64(int16(bits)))
}

const maxDecimalDigits = 1000

// decimalScalar gives a STRING where a DECIMAL has too few digits.
func decimalScalar(precision, scale int, littleEndian bool) scalar {
	typ := value.String
	if precision <= value.MaxDigits {
		typ = value.DecimalOf(precision, scale)
	}
	return scalar{typ, func(dst, b []byte) []byte {
		switch {
		case littleEndian:
			return value.Int128Of(signed(b)).Append(dst, scale)
		case len(b) > maxDecimalDigits:
			return appendBinary(dst, b)
		case typ == value.String:
			return append(appendWideDecimal(append(dst, '"'), b, scale), '"')
		case len(b) > 16:
			return appendWideDecimal(dst, b, scale)
		}
		var wide [16]byte
		if len(b) > 0 && b[0] >= 0x80 {
			binary.BigEndian.PutUint64(wide[:], math.MaxUint64)
			binary.BigEndian.PutUint64(wide[8:], math.MaxUint64)
		}
		copy(wide[16-len(b):], b)
		return value.Int128{Hi: int64(binary.BigEndian.Uint64(wide[:])), Lo: binary.BigEndian.Uint64(wide[8:])}.Append(dst, scale)
	}}
}

func appendWideDecimal(dst, twosComplement []byte, scale int) []byte {
	n := new(big.Int).SetBytes(twosComplement)
	if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
		dst = append(dst, '-')
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))), n)
	}
	digits := n.String()
	if scale == 0 {
		return append(dst, digits...)
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	return fmt.Appendf(dst, "%s.%s", digits[:len(digits)-scale], digits[len(digits)-scale:])
}

// appendBinary keeps text as it is, since older writers do not mark their strings, and spells other bytes as PostgreSQL does.
func appendBinary(dst, b []byte) []byte {
	if utf8.Valid(b) {
		return value.AppendQuoted(dst, b)
	}
	return append(hex.AppendEncode(append(dst, `"\\x`...), b), '"')
}

func appendUUID(dst, b []byte) []byte {
	dst = hex.AppendEncode(append(dst, '"'), b[:4])
	for _, group := range [...][]byte{b[4:6], b[6:8], b[8:10], b[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return append(dst, '"')
}

// appendCompact makes a string of text that is not the JSON that its column promises.
func appendCompact(dst, text []byte) []byte {
	out := bytes.NewBuffer(dst)
	if json.Compact(out, text) != nil {
		return appendBinary(dst, text)
	}
	return out.Bytes()
}
