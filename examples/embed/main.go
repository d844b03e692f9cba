// Embed runs weir inside a Go program. It sends made-up requests to a query that uses a function and an
// aggregate of the program's own, and prints each minute's slowest pages.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/weir/weir/engine"
)

const script = `
CREATE STREAM requests (path STRING, took INTERVAL, ts TIMESTAMP) WITH (timestamp = 'ts', idle = 'off');

INSERT INTO pages
SELECT window_start, PAGE(path) AS page, COUNT(*) AS requests, SLOWEST(took) AS slowest
FROM requests OVER (WINDOW 1 MINUTE)
GROUP BY PAGE(path);`

type request struct {
	Path string        `json:"path"`
	Took time.Duration `json:"took"`
	Time time.Time     `json:"ts"`
}

var digits = regexp.MustCompile(`[0-9]+`)

// page makes /orders/{id} of /orders/17.
var page = engine.Scalar{
	Signature: "PAGE(path STRING) STRING",
	Call:      func(args []any) (any, error) { return digits.ReplaceAllString(args[0].(string), "{id}"), nil },
}

// slowest keeps the three longest times.
var slowest = engine.Aggregate[[]time.Duration]{
	Signature: "SLOWEST(took INTERVAL) ARRAY<INTERVAL>",
	Lift:      func(args []any) ([]time.Duration, error) { return []time.Duration{args[0].(time.Duration)}, nil },
	Combine: func(a, b []time.Duration) []time.Duration {
		a = append(a, b...)
		slices.Sort(a)
		return a[max(len(a)-3, 0):]
	},
	Lower: func(times []time.Duration) (any, error) { return times, nil },
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	show := func(state string, row engine.Row) error {
		v := row.Values
		_, err := fmt.Fprintf(out, "%-6s %s %-12s %d requests, slowest %v\n", state, v["window_start"].(time.Time).Format("15:04"), v["page"], v["requests"], v["slowest"])
		return err
	}
	job, err := engine.Start(ctx, script, engine.Config{
		Feeds:     []string{"requests"},
		Functions: []engine.Function{page, slowest},
		Results:   func(row engine.Row) error { return show("closed", row) },
		Notice:    func(message string) { log.Print(message) },
	})
	if err != nil {
		return err
	}

	start := time.Date(2025, 3, 10, 9, 0, 0, 0, time.UTC)
	for i := range 150 {
		r := request{fmt.Sprintf("/%s/%d", []string{"orders", "shops"}[i%2], i), time.Duration(i*37%200) * time.Millisecond, start.Add(time.Duration(i) * time.Second)}
		if err := job.Send(ctx, "requests", r); err != nil {
			return err
		}
	}
	if err := job.Flush(ctx); err != nil {
		return err
	}

	state, err := job.Inspect(ctx, "pages", engine.InspectOptions{})
	if err != nil {
		return err
	}
	for _, row := range state.Rows {
		if err := show("open", row); err != nil {
			return err
		}
	}
	stop()
	_, err = job.Wait()
	return err
}
