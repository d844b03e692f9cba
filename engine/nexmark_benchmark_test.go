package engine

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// benchmarkNexmark runs the bench module's Nexmark queries on that module's events, from Kafka to Kafka.
func benchmarkNexmark(b *testing.B) {
	const events, scripts = 500_000, "../bench/nexmark/weir"
	dir := b.TempDir()
	generate := exec.CommandContext(b.Context(), "go", "-C", "../bench", "run", ".", "helper-nexmark", dir, strconv.Itoa(events))
	if output, err := generate.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		return string(text)
	}
	queries, _ := filepath.Glob(filepath.Join(scripts, "q*.sql"))
	names := strings.NewReplacer("${input}", "events", "${output}", "results", "${side}", filepath.Join(dir, "side.csv"))
	for _, path := range queries {
		b.Run(strings.TrimSuffix(filepath.Base(path), ".sql"), func(b *testing.B) {
			script := names.Replace(read(filepath.Join(scripts, "schema.sql")) + read(path))
			brokers := loadBroker(b, "events", read(filepath.Join(dir, "events.jsonl")))
			config := Config{Brokers: brokers, StateDir: b.TempDir(), Until: UntilEnd, Reset: true}
			for b.Loop() {
				statuses, err := Run(b.Context(), script, config)
				if err != nil || statuses[0].Records.Used+statuses[0].Records.Filtered < events {
					b.Fatal(statuses, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/record")
		})
	}
}
