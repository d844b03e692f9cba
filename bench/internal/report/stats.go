package report

import (
	"cmp"
	"math"
	"slices"
)

// Percentile returns the least value that at least the share p of the values
// do not exceed. There must be at least one value.
func Percentile[T cmp.Ordered](values []T, p float64) T {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return sorted[max(1, int(math.Ceil(p*float64(len(sorted)))))-1]
}

// Median returns the median of one field of the items, the mean of the middle
// two if their number is even. There must be at least one item.
func Median[Item any, T ~int64 | ~float64](items []Item, field func(Item) T) T {
	values := make([]T, len(items))
	for i, item := range items {
		values[i] = field(item)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// A Cost is the CPU seconds that went on some records and result rows.
type Cost struct{ Records, Rows, Seconds float64 }

// UnitCosts solves seconds = perRecord*records + perRow*rows from two runs
// that have different numbers of records to a row.
func UnitCosts(a, b Cost) (perRecord, perRow float64) {
	determinant := a.Records*b.Rows - b.Records*a.Rows
	return (a.Seconds*b.Rows - b.Seconds*a.Rows) / determinant,
		(a.Records*b.Seconds - b.Records*a.Seconds) / determinant
}
