// Package demo is a broker, a script and the traffic of a made-up web shop.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/embedded"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
)

// Script is the demo's chain of queries.
//
//go:embed demo.sql
var Script string

// Results prints what the chain's last query writes.
const Results = `CREATE STREAM page_peaks (page STRING, window_end TIMESTAMP, peak_hits BIGINT, peak_visitors BIGINT, best_ms BIGINT, worst_ms BIGINT);
SELECT * FROM page_peaks;`

const (
	topic      = "requests"
	partitions = 3
	step       = 50 * time.Millisecond
	cleanEvery = int(time.Minute / step)
	flawEvery  = int(2 * time.Second / step)
)

var pages = []struct {
	path          string
	share, millis float64
}{
	{"/", 0.35, 20}, {"/search", 0.25, 70}, {"/product", 0.25, 40}, {"/cart", 0.10, 55}, {"/checkout", 0.05, 140},
}

// Demo is a running broker and a temporary directory.
type Demo struct {
	Address, StateDir string
	broker            *embedded.Broker
}

// Start starts the broker on a free loopback port.
func Start() (*Demo, error) {
	dir, err := os.MkdirTemp("", "weir-demo-")
	if err != nil {
		return nil, err
	}
	// On disk, because the queries' changelogs are never compacted.
	broker, err := embedded.Open("127.0.0.1:0", filepath.Join(dir, ".broker"))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	d := &Demo{Address: broker.ListenAddrs()[0], StateDir: dir, broker: broker}
	// Retention frees only whole segments.
	if err := broker.CreateTopic(topic, partitions, map[string]string{"retention.ms": "3600000", "segment.bytes": "4000000"}); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close stops the broker and removes the directory.
func (d *Demo) Close() {
	d.broker.Close()
	_ = os.RemoveAll(d.StateDir) // it is in the temporary directory in any case
}

// Generate sends requests until the context ends.
func (d *Demo) Generate(ctx context.Context) error {
	client, err := kafka.New(kafka.Options{Brokers: []string{d.Address}})
	if err != nil {
		return err
	}
	defer client.Close()
	producer, err := client.Producer(ctx)
	batcher := kafka.NewBatcher(topic, partitions, kafka.DefaultMaxBatchBytes)
	for started, steps := time.Now(), 1; err == nil && kafka.Sleep(ctx, step); steps++ {
		if steps%cleanEvery == 0 {
			d.broker.ApplyRetention()
		}
		addRequests(batcher, time.Since(started).Seconds(), time.Now().UnixMilli())
		if steps%flawEvery == 0 {
			addFlawed(batcher, steps/flawEvery, time.Now().UnixMilli())
		}
		err = producer.Send(ctx, batcher.Drain(nil))
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// addRequests makes one step of traffic. It swells and ebbs, arrives a little out of order, and
// for 6 seconds in every 30 the checkout is slow.
func addRequests(to *kafka.Batcher, seconds float64, now int64) {
	perSecond := 400 + 200*math.Sin(seconds/7)
	for range int(perSecond * step.Seconds()) {
		page, pick := pages[0], rand.Float64()
		for _, page = range pages {
			if pick -= page.share; pick < 0 {
				break
			}
		}
		millis := page.millis * math.Exp(rand.NormFloat64()*0.4)
		if phase := math.Mod(seconds, 30); page.path == "/checkout" && phase > 4 && phase < 10 {
			millis *= 8
		}
		visitor := 1000 + int(rand.ExpFloat64()*150)
		key := fmt.Append(nil, visitor)
		to.Add(record.Partition(key, partitions), now, key, fmt.Appendf(nil, `{"page":%q,"visitor":%d,"millis":%d,"ts":%q}`,
			page.path, visitor, int(millis), value.FormatTime(now-rand.Int64N(300))), nil)
	}
}

// addFlawed makes the nth record that cannot be used, so that there are dead letters to look at.
func addFlawed(to *kafka.Batcher, n int, now int64) {
	flawed := []string{
		fmt.Sprintf(`{"page":"/cart","visitor":1007,"millis":61,"ts":%q}`, value.FormatTime(now-90_000)), // from a phone that was in a tunnel
		fmt.Sprintf(`{"page":"/search","visitor":1042,"millis":"slow","ts":%q}`, value.FormatTime(now)),
		`{"page":"/product","visi`,
	}
	to.Add(n%partitions, now, nil, []byte(flawed[(n-1)%len(flawed)]), nil)
}
