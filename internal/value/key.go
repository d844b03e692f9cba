package value

import (
	"bytes"
	"encoding/binary"
	"math"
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
		switch {
		case c.Type == Double:
			dst = binary.BigEndian.AppendUint64(dst, uint64(OrderFloat(c.Floats[row]))^signBit)
		case c.Type != String:
			dst = binary.BigEndian.AppendUint64(dst, uint64(c.Ints[row])^signBit)
		case i == len(columns)-1:
			dst = append(dst, c.Text(row)...)
		default:
			dst = appendTerminated(dst, c.Text(row))
		}
	}
	return dst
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
		switch {
		case tag == keyNull:
			c.Null[row] = true
		case c.Type == Double:
			c.SetFloat(row, UnorderFloat(int64(binary.BigEndian.Uint64(key)^signBit)))
			key = key[8:]
		case c.Type != String:
			c.SetInt(row, int64(binary.BigEndian.Uint64(key)^signBit))
			key = key[8:]
		case i == len(columns)-1:
			c.SetText(row, key)
		default:
			key = readTerminated(key, c, row)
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
