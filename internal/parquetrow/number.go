package parquetrow

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/weir/weir/internal/value"
)

// numbersKey is the entry of a footer that lists, from 0 and with commas between, the leaves whose DOUBLEs were NUMBERs.
// Without it their integers would come back as floats, and a recompute would round where the live query did not.
const numbersKey = "weir.numbers"

// maxExactInteger is the greatest up to which every integer is a DOUBLE.
const maxExactInteger = 1 << 53

func numberLeaves(entries []format.KeyValue) map[int]bool {
	leaves := map[int]bool{}
	for _, entry := range entries {
		if entry.Key != numbersKey {
			continue
		}
		for _, text := range strings.SplitN(entry.Value, ",", MaxWrittenColumns) {
			if leaf, err := strconv.Atoi(text); err == nil && len(leaves) < MaxWrittenColumns {
				leaves[leaf] = true
			}
		}
	}
	return leaves
}

func appendNumber(dst, stored []byte) []byte {
	f := math.Float64frombits(binary.LittleEndian.Uint64(stored))
	if f == math.Trunc(f) && math.Abs(f) <= maxExactInteger {
		return value.AppendInt(dst, int64(f))
	}
	return appendFloat(dst, f, 64)
}
