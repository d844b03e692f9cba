package engine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/internal/embedded"
	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/registry/registrytest"
	"github.com/weir/weir/internal/topicio"
)

// BenchmarkQueries is for profiling, and gives the profile that guides the build (make profile).
// The figures to quote come from the bench module.
func BenchmarkQueries(b *testing.B) {
	const (
		records = 1_000_000
		declare = "CREATE STREAM words (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '2s');"
		query   = "SELECT word, window_end, COUNT(*), SUM(num), AVG(num), MIN(num), MAX(num) FROM words OVER (%s) GROUP BY word"
	)
	for _, shape := range []struct {
		name, window string
		keys         int
		formats      []string
	}{{"sliding", "WINDOW 20 SECONDS, SLIDE 1 SECOND", 1000, []string{"avro", "protobuf"}}, {"many keys", "WINDOW 1 MINUTE", 1_000_000, nil}} {
		var input bytes.Buffer
		r := rand.New(rand.NewPCG(1, 1))
		for i := range records {
			fmt.Fprintf(&input, "{\"word\":\"w%d\",\"num\":%d,\"ts\":%d}\n", r.IntN(shape.keys), r.IntN(1000), base+int64(i/10-r.IntN(1500)))
		}
		measure := func(b *testing.B, script string, config Config) {
			for b.Loop() {
				statuses, err := Run(b.Context(), declare+script, config)
				if err != nil || statuses[0].Records.Used != records {
					b.Fatal(statuses, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
		}
		b.Run(shape.name+"/file", func(b *testing.B) {
			measure(b, fmt.Sprintf(query, shape.window), Config{Inputs: map[string]string{"words": writeFile(b, "words", input.String())}})
		})
		b.Run(shape.name+"/kafka", func(b *testing.B) {
			config := Config{Brokers: loadBroker(b, "words", input.String()), StateDir: b.TempDir(), Until: UntilEnd, Reset: true}
			measure(b, "INSERT INTO stats "+fmt.Sprintf(query, shape.window), config)
		})
		for _, format := range shape.formats {
			b.Run(shape.name+"/"+format, func(b *testing.B) {
				config := Config{Brokers: loadBroker(b, "json", input.String()), SchemaRegistry: registrytest.New(b).URL, StateDir: b.TempDir(), Until: UntilEnd, Reset: true}
				copying := "CREATE STREAM words WITH (format = '" + format + "'); CREATE STREAM json (word STRING, num BIGINT, ts TIMESTAMP); INSERT INTO words SELECT * FROM json"
				if _, err := Run(b.Context(), copying, config); err != nil {
					b.Fatal(err)
				}
				measure(b, "INSERT INTO stats "+fmt.Sprintf(query, shape.window), config)
			})
		}
	}
	b.Run("nexmark", benchmarkNexmark)
}

func loadBroker(b *testing.B, topic, text string) (addresses []string) {
	broker, err := embedded.Start("127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(broker.Close)
	client, err := kafka.New(kafka.Options{Brokers: broker.ListenAddrs()})
	if err != nil {
		b.Fatal(err)
	}
	defer client.Close()
	load := &topicio.Load{Topic: topic, Partitions: 4}
	from, err := input.Find(nil, strings.NewReader(text), "-")
	if err == nil {
		err = load.Prepare(b.Context(), from)
	}
	if err == nil {
		err = load.Run(b.Context(), client)
	}
	if err != nil {
		b.Fatal(err)
	}
	return broker.ListenAddrs()
}
