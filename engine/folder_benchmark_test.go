package engine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
)

// BenchmarkFolders copies a file to a folder, so it includes reading the JSON and syncing the files.
func BenchmarkFolders(b *testing.B) {
	const records = 2_000_000
	var input bytes.Buffer
	r := rand.New(rand.NewPCG(1, 1))
	for i := range records {
		fmt.Fprintf(&input, "{\"word\":\"w%d\",\"num\":%d,\"ts\":%d}\n", r.IntN(1000), r.IntN(1000), base+int64(i*100))
	}
	config := Config{Inputs: map[string]string{"words": writeFile(b, "words", input.String())}}
	for _, format := range []string{"parquet", "json"} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				script := fmt.Sprintf(`CREATE STREAM words (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');
					CREATE STREAM kept WITH (folder = '%s', format = '%s'); INSERT INTO kept SELECT * FROM words`, filepath.ToSlash(b.TempDir()), format)
				if statuses, err := Run(b.Context(), script, config); err != nil || statuses[0].Records.Rows != records {
					b.Fatal(statuses, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
		})
	}
}
