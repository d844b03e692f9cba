package value

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
)

const signBit = 1 << 63

// Key tags. NULL sorts last, as in PostgreSQL.
const (
	keyPresent = 1
	keyNull    = 2
)

// OrderFloat maps a DOUBLE to an integer that sorts the same way, with NaN greatest
// and the two zeros equal.
func OrderFloat(f float64) int64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.MaxInt64
	}
	n := int64(math.Float64bits(f))
	return n ^ int64(uint64(n>>63)>>1)
}

// UnorderFloat undoes OrderFloat.
func UnorderFloat(n int64) float64 {
	return math.Float64frombits(uint64(n ^ int64(uint64(n>>63)>>1)))
}

// AppendKey appends one row of the columns as a group key. Keys sort by their bytes as the
// values do. They are stored, and decide the shard, so the encoding cannot change.
func AppendKey(dst []byte, columns []*Column, row int) []byte {
	for i, c := range columns {
		if c.Null[row] {
			dst = append(dst, keyNull)
			continue
		}
		dst = append(dst, keyPresent)
		switch c.Type.Kind() {
		case StringKind, ArrayKind, MapKind, StructKind:
			if i == len(columns)-1 {
				dst = append(dst, c.Text(row)...)
			} else {
				dst = appendTerminated(dst, c.Text(row))
			}
		case DoubleKind:
			dst = appendOrdered(dst, OrderFloat(c.Floats[row]))
		case NumberKind:
			dst = appendNumberKey(dst, c.Ints[row], c.Floats[row], c.IsFloat[row])
		case DecimalKind:
			dst = binary.BigEndian.AppendUint64(appendOrdered(dst, c.Decimals[row].Hi), c.Decimals[row].Lo)
		case JSONKind:
			dst = appendJSONKey(dst, c.Text(row))
		default:
			dst = appendOrdered(dst, c.Ints[row])
		}
	}
	return dst
}

func appendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^signBit)
}

func readOrdered(key []byte) int64 { return int64(binary.BigEndian.Uint64(key) ^ signBit) }

const numberKeyBytes = 10

// appendNumberKey writes the nearest DOUBLE and then how far an integer is from it,
// so that 12 and 12.0 are one key, and integers past 2^53 stay apart.
func appendNumberKey(dst []byte, n int64, f float64, isFloat bool) []byte {
	var rest int64
	if !isFloat {
		f = float64(n)
		rest = n - wrapFloat(f)
	}
	return binary.BigEndian.AppendUint16(appendOrdered(dst, OrderFloat(f)), uint16(rest)^0x8000)
}

// wrapFloat converts a whole number from -2^63 to 2^63, the last of which wraps.
func wrapFloat(f float64) int64 {
	if f == 1<<63 {
		return math.MinInt64
	}
	return int64(f)
}

// readNumberKey gives a BIGINT wherever the value is one.
func readNumberKey(key []byte) (n int64, f float64, isFloat bool) {
	f = UnorderFloat(readOrdered(key))
	rest := int64(int16(binary.BigEndian.Uint16(key[8:]) ^ 0x8000))
	if _, whole := WholeFloat(f); !whole && rest == 0 {
		return 0, f, true
	}
	return wrapFloat(f) + rest, 0, false
}

// The classes of JSON value, in their order, which is that of PostgreSQL's jsonb.
const (
	jsonString = iota + 1
	jsonNumber
	jsonLongNumber // not a NUMBER
	jsonBoolean
	jsonArray
	jsonObject
)

func classifyJSON(text []byte) byte {
	switch text[0] {
	case '"':
		return jsonString
	case 't', 'f':
		return jsonBoolean
	case '[':
		return jsonArray
	case '{':
		return jsonObject
	}
	return jsonNumber
}

func appendJSONKey(dst, text []byte) []byte {
	class := classifyJSON(text)
	switch class {
	case jsonNumber:
		if n, f, isFloat, err := ParseNumber(text); err == nil {
			return appendNumberKey(append(dst, class), n, f, isFloat)
		}
		class = jsonLongNumber
	case jsonString:
		text = text[:len(text)-1] // the closing quote would put "a" after "a b"
	}
	return append(append(append(dst, class), text...), 0) // JSON text has no zero byte
}

func readJSONKey(key []byte, c *Column, row int) []byte {
	class, start := key[0], len(c.Bytes)
	if key = key[1:]; class != jsonNumber {
		var text []byte
		text, key, _ = bytes.Cut(key, []byte{0})
		if c.Bytes = append(c.Bytes, text...); class == jsonString {
			c.Bytes = append(c.Bytes, '"')
		}
	} else if n, f, isFloat := readNumberKey(key); isFloat {
		c.Bytes, key = AppendDouble(c.Bytes, f), key[numberKeyBytes:]
	} else {
		c.Bytes, key = strconv.AppendInt(c.Bytes, n, 10), key[numberKeyBytes:]
	}
	c.SealText(row, start)
	return key
}

// appendTerminated ends text with 00 00, writing its own zero bytes as 00 01.
func appendTerminated(dst, text []byte) []byte {
	for {
		zero := bytes.IndexByte(text, 0)
		if zero < 0 {
			return append(append(dst, text...), 0, 0)
		}
		dst = append(append(dst, text[:zero]...), 0, 1)
		text = text[zero+1:]
	}
}

// ReadKey undoes AppendKey into one row of columns, which must have the key's types.
func ReadKey(key []byte, columns []Column, row int) {
	for i := range columns {
		c := &columns[i]
		tag := key[0]
		key = key[1:]
		if c.Null[row] = tag == keyNull; c.Null[row] {
			continue
		}
		switch c.Type.Kind() {
		case StringKind, ArrayKind, MapKind, StructKind:
			if i == len(columns)-1 {
				c.SetText(row, key)
			} else {
				key = readTerminated(key, c, row)
			}
		case DoubleKind:
			c.Floats[row], key = UnorderFloat(readOrdered(key)), key[8:]
		case NumberKind:
			c.Ints[row], c.Floats[row], c.IsFloat[row] = readNumberKey(key)
			key = key[numberKeyBytes:]
		case DecimalKind:
			c.Decimals[row], key = Int128{readOrdered(key), binary.BigEndian.Uint64(key[8:])}, key[16:]
		case JSONKind:
			key = readJSONKey(key, c, row)
		default:
			c.Ints[row], key = readOrdered(key), key[8:]
		}
	}
}

func readTerminated(key []byte, c *Column, row int) []byte {
	start := len(c.Bytes)
	for {
		zero := bytes.IndexByte(key, 0)
		c.Bytes = append(c.Bytes, key[:zero]...)
		escaped := key[zero+1] == 1
		key = key[zero+2:]
		if !escaped {
			c.SealText(row, start)
			return key
		}
		c.Bytes = append(c.Bytes, 0)
	}
}
