package window

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"
)

func TestSortableNumbersSortAndReadBack(t *testing.T) {
	numbers := []int64{math.MinInt64, math.MaxInt64, heldLong - heldZero - 1, heldLong - heldZero}
	for shift := range 63 {
		for _, near := range []int64{-1, 0, 1} {
			numbers = append(numbers, 1<<shift+near, -1<<shift+near)
		}
	}
	slices.Sort(numbers)
	var before []byte
	for _, n := range slices.Compact(numbers) {
		written := appendSortable(nil, n)
		if got, rest := takeSortable(append(written, 7)); got != n || len(rest) != 1 || bytes.Compare(before, written) >= 0 {
			t.Errorf("%d is %x, which follows %x and reads as %d", n, written, before, got)
		}
		if before = written; heldVarintSize(n) != len(binary.AppendVarint(nil, n)) {
			t.Errorf("%d has a varint of %d bytes", n, heldVarintSize(n))
		}
	}
}
