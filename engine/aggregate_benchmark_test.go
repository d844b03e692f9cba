package engine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// BenchmarkAggregates gives each aggregate's cost for a record with 10 panes in a window and with
// 1,000, and their ratio. A cost that follows the logarithm of WINDOW/SLIDE has a ratio of at most 3.
// Each pane has few records, so that sliding is much of the work, and HAVING keeps writing rows out of it.
// ARRAY_AGG is left out: its results themselves grow with the window.
func BenchmarkAggregates(b *testing.B) {
	const (
		keys, perPane, panes = 4, 4, 10_000
		records              = keys * perPane * panes
		few, many            = 10, 1000
		script               = `CREATE STREAM input (k BIGINT, n BIGINT, x DOUBLE, any_number NUMBER, price DECIMAL(12,2), ts TIMESTAMP)
			WITH (timestamp = 'ts', lateness = '0s'); SET shards = 1;
			SELECT k FROM input OVER (WINDOW %d SECONDS, SLIDE 1 SECOND) GROUP BY k HAVING %s IS NULL`
	)
	var input bytes.Buffer
	r := rand.New(rand.NewPCG(1, 1))
	for i := range records {
		fmt.Fprintf(&input, `{"k":%d,"n":%d,"x":%.2f,"any_number":%[2]d,"price":%.2[3]f,"ts":%d}`+"\n",
			i%keys, r.IntN(1_000_000), 100*r.ExpFloat64(), base+int64(i*1000/(keys*perPane)))
	}
	config := Config{Inputs: map[string]string{"input": writeFile(b, "input", input.String())}}
	for _, call := range []string{
		"COUNT(*)", "SUM(n)", "SUM(x)", "SUM(any_number)", "SUM(price)", "AVG(n)", "SUM(DISTINCT n)", "COUNT(DISTINCT n)",
		"MAX(n)", "MAX(any_number)", "BOOL_OR(x > 500)", "MAX_BY(n, x)", "FIRST(n)", "LAST(n)", "STDDEV(x)",
		"APPROX_PERCENTILE(x, 0.9)", "APPROX_COUNT_DISTINCT(n)", "MEDIAN(x)",
	} {
		b.Run(call, func(b *testing.B) {
			spent := map[int]time.Duration{}
			for b.Loop() {
				for _, size := range []int{few, many} {
					start := time.Now()
					statuses, err := Run(b.Context(), fmt.Sprintf(script, size, call), config)
					if spent[size] += time.Since(start); err != nil || statuses[0].Records.Used != records {
						b.Fatal(statuses, err)
					}
				}
			}
			for size, d := range spent {
				b.ReportMetric(float64(d.Nanoseconds())/float64(b.N*records), fmt.Sprintf("ns/record@%d", size))
			}
			b.ReportMetric(float64(spent[many])/float64(spent[few]), "ratio")
			b.ReportMetric(0, "ns/op")
		})
	}
}
