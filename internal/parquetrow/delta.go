package parquetrow

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/value"
)

var errDeltas = errors.New("its deltas do not decode")

// cutDeltas reads the first count of a run of numbers, and returns what follows the run.
// It works in 64 bits whatever the column's type: DuckDB packs an INT32's deltas in up to 33, which parquet-go misreads.
func cutDeltas(src []byte, count int) (numbers []int64, rest []byte, err error) {
	unsigned := func() uint64 {
		u, n := binary.Uvarint(src)
		if src = src[max(n, 0):]; n <= 0 {
			err = errDeltas
		}
		return u
	}
	zigzag := func() int64 {
		u := unsigned()
		return int64(u>>1) ^ -int64(u&1)
	}
	blockSize, parts, total, last := unsigned(), unsigned(), unsigned(), zigzag()
	if err != nil || parts == 0 || blockSize < parts || blockSize > 1<<20 || blockSize%(8*parts) != 0 || total < uint64(count) || total > maxPageValues {
		return nil, nil, errDeltas
	}
	numbers = append(make([]int64, 0, count), last)
	for partSize, left := int(blockSize/parts), int(total)-1; left > 0; {
		least := zigzag()
		if err != nil || len(src) < int(parts) {
			return nil, nil, errDeltas
		}
		widths := src[:parts]
		for src = src[parts:]; len(widths) > 0 && left > 0; widths = widths[1:] {
			width, n := int(widths[0]), min(partSize, left)
			if width > 64 || n*width > len(src)*8 {
				return nil, nil, errDeltas
			}
			for i := range min(n, count-len(numbers)) {
				last += least + int64(bitsAt(src, i*width, width))
				numbers = append(numbers, last)
			}
			src, left = src[min(partSize*width/8, len(src)):], left-n
		}
	}
	return numbers, src, nil
}

func bitsAt(src []byte, at, width int) uint64 {
	src = src[at/8:]
	if len(src) < 9 {
		var padded [9]byte
		copy(padded[:], src)
		src = padded[:]
	}
	word := binary.LittleEndian.Uint64(src)>>(at%8) | uint64(src[8])<<(64-at%8)
	return word & (1<<width - 1)
}

func (v *storedValues) decodeDeltaNumbers(src []byte) error {
	numbers, _, err := cutDeltas(src, v.count)
	v.data = make([]byte, len(numbers)*v.width+8)
	for i, n := range numbers {
		binary.LittleEndian.PutUint64(v.data[i*v.width:], uint64(n))
	}
	return err
}

// decodeDeltaTexts takes lengths and then bytes. With DELTA_BYTE_ARRAY, how much each value shares with the last comes first.
func (v *storedValues) decodeDeltaTexts(encoding format.Encoding, src []byte) (err error) {
	var shared, own []int64
	if encoding == format.DeltaLengthByteArray {
		shared = make([]int64, v.count)
	} else if shared, src, err = cutDeltas(src, v.count); err != nil {
		return err
	}
	if own, src, err = cutDeltas(src, v.count); err != nil {
		return err
	}
	var last []byte
	v.data, v.spans = make([]byte, 0, len(src)), make([]value.Span, v.count)
	for i := range v.spans {
		head, tail, start := int(int32(shared[i])), int(int32(own[i])), len(v.data)
		if head < 0 || head > len(last) || tail < 0 || tail > len(src) || v.width > 0 && head+tail != v.width {
			return errDeltas
		} else if start+head+tail > maxPageBytes {
			return errPageTooLarge
		}
		v.data, src = append(append(v.data, last[:head]...), src[:tail]...), src[tail:]
		last, v.spans[i] = v.data[start:], value.Span{Start: uint32(start), End: uint32(len(v.data))}
	}
	return nil
}
