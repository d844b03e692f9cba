package format

import (
	"encoding/binary"
	"fmt"

	"github.com/weir/weir/internal/value"
)

// readInteger reads what Java's IntegerSerializer or LongSerializer wrote.
func readInteger(name string, key []byte) (int64, error) {
	switch {
	case name == Int && len(key) == 4:
		return int64(int32(binary.BigEndian.Uint32(key))), nil
	case name == Long && len(key) == 8:
		return int64(binary.BigEndian.Uint64(key)), nil
	}
	return 0, fmt.Errorf("its length is %d, where an int has 4 bytes and a long 8", len(key))
}

// integerEncoder is Int or Long.
type integerEncoder string

func (e integerEncoder) Append(dst []byte, columns []*value.Column, row int) ([]byte, error) {
	switch n := columns[0].Ints[row]; {
	case columns[0].Null[row]:
		return dst, ErrNull
	case e == Long:
		return binary.BigEndian.AppendUint64(dst, uint64(n)), nil
	case n != int64(int32(n)):
		return dst, fmt.Errorf("its key %d is past the range of key_format = 'int'; use 'long'", n)
	default:
		return binary.BigEndian.AppendUint32(dst, uint32(n)), nil
	}
}
