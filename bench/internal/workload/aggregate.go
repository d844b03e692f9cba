package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
)

// SampleSeconds is how far apart the windows are that an Aggregate's query prints.
const SampleSeconds = 1000

// An Aggregate is a call in weir's SQL that gives a number, and the plain way to compute it.
type Aggregate struct {
	Call string
	// KeepsValues marks those that hold every value, and Linear those whose result grows with the window.
	KeepsValues, Linear bool

	of        func(values []float64) float64 // given in order of time
	tolerance float64
}

// Aggregates has one of each way in which weir slides a window.
var Aggregates = []Aggregate{
	{Call: "COUNT(*)", of: count},
	{Call: "SUM(num)", of: sum},
	{Call: "SUM(num / 8)", of: func(v []float64) float64 { return sum(v) / 8 }},
	{Call: "SUM(CAST(num AS DECIMAL(12,2)))", of: sum},
	{Call: "AVG(num)", of: func(v []float64) float64 { return sum(v) / count(v) }},
	{Call: "COUNT(DISTINCT num)", of: func(v []float64) float64 { return count(distinct(v)) }},
	{Call: "SUM(DISTINCT num)", of: func(v []float64) float64 { return sum(distinct(v)) }},
	{Call: "MIN(num)", of: slices.Min[[]float64]},
	{Call: "MAX(num)", of: slices.Max[[]float64]},
	{Call: "MAX_BY(num, -num)", of: slices.Min[[]float64]},
	{Call: "CASE WHEN BOOL_OR(num >= 9990) THEN 1 ELSE 0 END", of: func(v []float64) float64 { return math.Floor(slices.Max(v) / 9990) }},
	{Call: "FIRST(num)", of: func(v []float64) float64 { return v[0] }},
	{Call: "LAST(num)", of: func(v []float64) float64 { return v[len(v)-1] }},
	{Call: "STDDEV_POP(num)", of: deviation},
	{Call: "APPROX_COUNT_DISTINCT(num)", of: func(v []float64) float64 { return count(distinct(v)) }, tolerance: 0.05},
	{Call: "APPROX_PERCENTILE(num, 0.9)", of: func(v []float64) float64 { return sorted(v)[int(0.9*(count(v)-1))] }, tolerance: 0.01},
	{Call: "MEDIAN(num)", KeepsValues: true, of: func(v []float64) float64 { return (sorted(v)[(len(v)-1)/2] + sorted(v)[len(v)/2]) / 2 }},
	{Call: "CARDINALITY(ARRAY_AGG(num))", KeepsValues: true, Linear: true, of: count},
}

func count(values []float64) float64      { return float64(len(values)) }
func sorted(values []float64) []float64   { return slices.Sorted(slices.Values(values)) }
func distinct(values []float64) []float64 { return slices.Compact(sorted(values)) }

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func deviation(values []float64) float64 {
	mean, squares := sum(values)/count(values), 0.0
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	return math.Sqrt(squares / count(values))
}

// Select returns a query that computes the aggregate for every slide of a second, and prints a sample.
func (a Aggregate) Select(window int) string {
	return fmt.Sprintf(`SELECT word, UNIX_MILLIS(window_end) AS millis, %s AS result
FROM words OVER (WINDOW %d SECONDS, SLIDE 1 SECOND) GROUP BY word
HAVING result IS NULL OR millis %% %d = 0`, a.Call, window, SampleSeconds*1000)
}

type sample struct {
	word int32
	end  int64
}

// Check compares the rows that Select printed with a recomputation. The window is at most SampleSeconds.
func (a Aggregate) Check(s Stream, window int, rows io.Reader) error {
	const period = SampleSeconds * 1000
	want := map[sample][]Event{}
	for i := range s.Records {
		e := s.Event(i)
		if at := (sample{e.Word, (e.Millis/period + 1) * period}); at.end-e.Millis <= int64(window)*1000 {
			want[at] = append(want[at], e)
		}
	}
	for decoder := json.NewDecoder(rows); decoder.More(); {
		var row struct {
			Word   string
			Millis int64
			Result *float64
		}
		if err := decoder.Decode(&row); err != nil {
			return err
		}
		word, err := ParseWord(row.Word)
		events := want[sample{word, row.Millis}]
		if err != nil || events == nil || row.Result == nil {
			return fmt.Errorf("wrong output: an extra or null row for %s in the window ending at %d", row.Word, row.Millis)
		}
		delete(want, sample{word, row.Millis})
		slices.SortStableFunc(events, func(x, y Event) int { return cmp.Compare(x.Millis, y.Millis) })
		values := make([]float64, len(events))
		for i, e := range events {
			values[i] = float64(e.Num)
		}
		if right := a.of(values); math.Abs(*row.Result-right) > max(a.tolerance, 1e-12)*right {
			return fmt.Errorf("wrong output: %s has %v in the window ending at %d, want %v", row.Word, *row.Result, row.Millis, right)
		}
	}
	if len(want) > 0 {
		return fmt.Errorf("wrong output: %d rows are missing", len(want))
	}
	return nil
}
