package parquetrow

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/value"
)

var errFewValues = errors.New("it has fewer values than its header says")

// storedValues are those of a page that are not null.
type storedValues struct {
	data  []byte
	width int
	spans []value.Span // if the width is 0
	// picks, unless it is nil, are places among the rest, which is a dictionary.
	picks []uint32
	count int
}

func (v *storedValues) at(i int) []byte {
	if v.picks != nil {
		i = int(v.picks[i])
	}
	if v.width == 0 {
		return v.data[v.spans[i].Start:v.spans[i].End]
	}
	return v.data[i*v.width:][:v.width]
}

// decodeRuns fills dst from the hybrid of repeated and bit-packed runs. Whatever a run claims, it takes no more than that.
func decodeRuns[T uint8 | uint32](dst []T, src []byte, width int) error {
	for len(dst) > 0 {
		header, n := binary.Uvarint(src)
		if n <= 0 {
			return errFewValues
		}
		src = src[n:]
		count := int(min(header>>1, maxPageValues))
		if header&1 == 1 {
			size := min(count*width, len(src)) // the last run may lack its padding
			if count = min(count*8, len(dst)); count*width > size*8 {
				return errFewValues
			}
			unpackBits(dst[:count], src, width)
			dst, src = dst[count:], src[size:]
			continue
		}
		var word [4]byte
		size := (width + 7) / 8
		if copy(word[:size], src) < size {
			return errFewValues
		}
		count = min(count, len(dst))
		for i := range dst[:count] {
			dst[i] = T(binary.LittleEndian.Uint32(word[:]))
		}
		dst, src = dst[count:], src[size:]
	}
	return nil
}

func unpackBits[T uint8 | uint32](dst []T, src []byte, width int) {
	var word uint64
	have, at := 0, 0
	for i := range dst {
		for ; have < width; have, at = have+8, at+1 {
			word |= uint64(src[at]) << have
		}
		dst[i], word, have = T(word&(1<<width-1)), word>>width, have-width
	}
}

// cutSized splits off a part that starts with its length.
func cutSized(src []byte) (part, rest []byte, err error) {
	if len(src) < 4 || uint64(binary.LittleEndian.Uint32(src)) > uint64(len(src)-4) {
		return nil, nil, errFewValues
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], nil
}

// cutLevels reads the levels at the start of a page of the first version.
func cutLevels(src []byte, encoding format.Encoding, most uint8, count int) (levels, rest []byte, err error) {
	if most == 0 {
		return nil, src, nil
	}
	if encoding != format.BitPacked {
		if src, rest, err = cutSized(src); err == nil {
			levels, err = decodeLevels(src, most, count)
		}
		return levels, rest, err
	}
	width := bits.Len8(most)
	if count*width > len(src)*8 {
		return nil, nil, errFewValues
	}
	levels = make([]uint8, count)
	for bit := range count * width { // unlike in runs, the highest bit comes first
		levels[bit/width] = levels[bit/width]<<1 | src[bit/8]>>(7-bit%8)&1
	}
	return levels, src[(count*width+7)/8:], nil
}

func decodeLevels(src []byte, most uint8, count int) ([]uint8, error) {
	if most == 0 {
		return nil, nil
	}
	levels := make([]uint8, count)
	return levels, decodeRuns(levels, src, bits.Len8(most))
}

// decodeValues reads count of a column's values. The dictionary may be nil.
func decodeValues(n *schemaNode, encoding format.Encoding, src []byte, count int, dictionary *storedValues) (v storedValues, err error) {
	v = storedValues{width: n.width, count: count}
	switch {
	case count == 0:
	case encoding == format.PlainDictionary || encoding == format.RLEDictionary: //nolint:staticcheck // older files have the deprecated one
		return decodePicks(src, count, dictionary)
	case count*n.width > maxPageBytes:
		err = errPageTooLarge
	case n.physical == format.Boolean:
		v.data, err = decodeBooleans(encoding, src, count)
	case encoding == format.Plain && n.width == 0:
		v.data = src
		v.spans, err = findSpans(src, count)
	case encoding == format.Plain:
		v.data = src
	case encoding == format.ByteStreamSplit && n.width > 0:
		if len(src) != count*n.width {
			return v, errFewValues
		}
		v.data = make([]byte, len(src))
		for stream := range n.width {
			for i, b := range src[stream*count:][:count] {
				v.data[i*n.width+stream] = b
			}
		}
	case encoding == format.DeltaBinaryPacked && (n.physical == format.Int32 || n.physical == format.Int64):
		err = v.decodeDeltaNumbers(src)
	case encoding == format.DeltaLengthByteArray, encoding == format.DeltaByteArray:
		err = v.decodeDeltaTexts(encoding, src)
	default:
		err = fmt.Errorf("its values have the encoding %v, which weir cannot read", encoding)
	}
	if err == nil && len(v.data) < count*n.width {
		err = errFewValues
	}
	return v, err
}

func decodePicks(src []byte, count int, dictionary *storedValues) (storedValues, error) {
	if dictionary == nil || len(src) == 0 || src[0] > 32 {
		return storedValues{}, errors.New("it has no dictionary, or no places in it")
	}
	v := *dictionary
	v.picks, v.count = make([]uint32, count), count
	err := decodeRuns(v.picks, src[1:], int(src[0]))
	for _, pick := range v.picks {
		if uint64(pick) >= uint64(dictionary.count) {
			return v, errors.New("a value is not in its dictionary")
		}
	}
	return v, err
}

func decodeBooleans(encoding format.Encoding, src []byte, count int) (data []byte, err error) {
	data = make([]byte, count)
	if encoding == format.Plain && count <= len(src)*8 {
		unpackBits(data, src, 1)
		return data, nil
	} else if encoding != format.RLE {
		return nil, errFewValues
	}
	if src, _, err = cutSized(src); err == nil {
		err = decodeRuns(data, src, 1)
	}
	return data, err
}

func findSpans(src []byte, count int) ([]value.Span, error) {
	if count > len(src)/4 {
		return nil, errFewValues
	}
	spans, rest := make([]value.Span, count), src
	for i := range spans {
		part, after, err := cutSized(rest)
		if err != nil {
			return nil, err
		}
		end := len(src) - len(after)
		spans[i], rest = value.Span{Start: uint32(end - len(part)), End: uint32(end)}, after
	}
	return spans, nil
}
