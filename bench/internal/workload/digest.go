package workload

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Digest stands for a set of result rows, in any order: for each window end,
// how many rows it has and the sum of their hashes. Millions of rows can thus
// be compared without being kept.
type Digest map[int64]windowSum

type windowSum struct {
	rows int
	hash uint64
}

type row struct{ word, end, count, distinct, total, lo, hi int64 }

func (d Digest) add(r row) {
	var hash uint64
	for _, v := range [...]int64{r.word, r.count, r.distinct, r.total, r.lo, r.hi} {
		hash = mix(hash + uint64(v))
	}
	sum := d[r.end]
	d[r.end] = windowSum{sum.rows + 1, sum.hash + hash}
}

// AddJSON adds a row that an engine wrote. The mean is checked here against
// the row's own total and count, because rounding would upset a hash.
func (d Digest) AddJSON(text []byte) error {
	fields, ok := scanRow(text)
	if !ok {
		var err error
		if fields, err = decodeRow(text); err != nil {
			return fmt.Errorf("row %q: %w", text, err)
		}
	}
	word, err := ParseWord(fields.Word)
	if err != nil {
		return fmt.Errorf("row %s: %w", text, err)
	}
	// Flink writes window bounds with no zone.
	end, err := time.Parse(time.RFC3339, strings.TrimSuffix(fields.End, "Z")+"Z")
	if err != nil {
		return fmt.Errorf("row %s: %w", text, err)
	}
	mean := float64(fields.Total) / float64(fields.N)
	if fields.N <= 0 || math.Abs(fields.Mean-mean) > 1e-9*mean {
		return fmt.Errorf("row %s: mean is not total / n", text)
	}
	d.add(row{int64(word), end.UnixMilli(), fields.N, fields.Nums, fields.Total, fields.Lo, fields.Hi})
	return nil
}

// ParseWord is the inverse of Event.AppendKey.
func ParseWord(text string) (int32, error) {
	digits, ok := strings.CutPrefix(text, "w")
	word, err := strconv.ParseUint(digits, 10, 31)
	if !ok || err != nil {
		return 0, fmt.Errorf("%q is not a generated word", text)
	}
	return int32(word), nil
}

// Rows counts the rows of all windows.
func (d Digest) Rows() (n int) {
	for _, sum := range d {
		n += sum.rows
	}
	return n
}

// Through returns the windows that end at or before a time.
func (d Digest) Through(millis int64) Digest {
	part := maps.Clone(d)
	maps.DeleteFunc(part, func(end int64, _ windowSum) bool { return end > millis })
	return part
}

// Compare names the first window in which d differs from want.
func (d Digest) Compare(want Digest) error {
	ends := slices.AppendSeq(slices.Collect(maps.Keys(d)), maps.Keys(want))
	slices.Sort(ends)
	for _, end := range ends {
		if d[end] == want[end] {
			continue
		}
		problem := "has a row with wrong values"
		if d[end].rows != want[end].rows {
			problem = fmt.Sprintf("has %d rows, want %d", d[end].rows, want[end].rows)
		}
		return fmt.Errorf("wrong output: the window ending %s %s (%d rows in all, want %d)",
			time.UnixMilli(end).UTC().Format(time.RFC3339), problem, d.Rows(), want.Rows())
	}
	return nil
}
