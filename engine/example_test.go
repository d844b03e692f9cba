package engine_test

import (
	"context"
	"fmt"
	"log"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/engine"
)

func ExampleRun() {
	const script = `
		CREATE STREAM orders (shop STRING, amount BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');
		SELECT shop, window_start, SUM(amount) AS total FROM orders OVER (WINDOW 1 HOUR) GROUP BY shop`
	orders := `{"shop": "north", "amount": 12, "ts": "2025-03-10 09:15"}
		{"shop": "north", "amount": 30, "ts": "2025-03-10 09:40"}
		{"shop": "south", "amount": "lots", "ts": "2025-03-10 09:45"}`

	statuses, err := engine.Run(context.Background(), script, engine.Config{
		Inputs: map[string]string{"orders": "-"},
		Stdin:  strings.NewReader(orders),
		Output: os.Stdout,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(statuses[0].Records.Malformed, "malformed")
	// Output:
	// {"shop":"north","window_start":"2025-03-10T09:00:00.000Z","total":42}
	// 1 malformed
}

func ExampleStart() {
	const script = `
		CREATE STREAM orders (shop STRING, amount BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', idle = 'off');
		SELECT shop, SUM(amount) AS total FROM orders OVER (WINDOW 1 HOUR) GROUP BY shop`
	type order struct {
		Shop   string    `json:"shop"`
		Amount int       `json:"amount"`
		Time   time.Time `json:"ts"`
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	job, err := engine.Start(ctx, script, engine.Config{
		Feeds: []string{"orders"},
		Results: func(row engine.Row) error {
			fmt.Println(row.Time.Format(time.TimeOnly), row.Values["shop"], row.Values["total"])
			return nil
		},
	})
	check(err)

	nine := time.Date(2025, 3, 10, 9, 0, 0, 0, time.UTC)
	check(job.Send(ctx, "orders", order{"north", 12, nine}))
	check(job.Send(ctx, "orders", order{"north", 30, nine.Add(40 * time.Minute)}))
	check(job.Send(ctx, "orders", order{"south", 5, nine.Add(70 * time.Minute)}))
	check(job.Flush(ctx))
	fmt.Println("the last order has closed the first hour")

	check(job.End("orders"))
	_, err = job.Wait()
	check(err)
	// Output:
	// 09:59:59 north 42
	// the last order has closed the first hour
	// 10:59:59 south 5
}

func ExampleJob_Inspect() {
	const script = `
		CREATE STREAM clicks (word STRING);
		INSERT INTO counts SELECT word, COUNT(*) AS n FROM clicks GROUP BY word`
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	job, err := engine.Start(ctx, script, engine.Config{Feeds: []string{"clicks"}})
	check(err)
	for _, word := range []string{"weir", "dam", "weir"} {
		check(job.Send(ctx, "clicks", map[string]any{"word": word}))
	}
	check(job.Flush(ctx))

	state, err := job.Inspect(ctx, "counts", engine.InspectOptions{Keys: []string{"word=weir"}})
	check(err)
	fmt.Println(state.Rows[0].Values)

	stop()
	_, err = job.Wait()
	check(err)
	// Output: map[n:2 word:weir]
}

func ExampleScalar() {
	host := engine.Scalar{
		Signature: "HOST(address STRING) STRING",
		Call: func(args []any) (any, error) {
			u, err := url.Parse(args[0].(string))
			if err != nil {
				return nil, err
			}
			return u.Hostname(), nil
		},
	}
	statuses, err := engine.Run(context.Background(), "SELECT HOST(page) AS host FROM visits", engine.Config{
		Functions: []engine.Function{host},
		Inputs:    map[string]string{"visits": "-"},
		Stdin:     strings.NewReader(`{"page": "https://example.org:8443/a"}` + "\n" + `{"page": "%"}`),
		Output:    os.Stdout,
	})
	check(err)
	fmt.Println(statuses[0].Records.Error, "dead letter")
	// Output:
	// {"host":"example.org"}
	// 1 dead letter
}

func ExampleAggregate() {
	type sums struct{ paid, units int64 }
	unitPrice := engine.Aggregate[sums]{
		Signature: "UNIT_PRICE(price BIGINT, units BIGINT) DOUBLE",
		Lift: func(args []any) (sums, error) {
			price, units := args[0].(int64), args[1].(int64)
			return sums{price * units, units}, nil
		},
		Combine: func(a, b sums) sums { return sums{a.paid + b.paid, a.units + b.units} },
		Invert:  func(a, b sums) sums { return sums{a.paid - b.paid, a.units - b.units} },
		Lower:   func(s sums) (any, error) { return float64(s.paid) / float64(s.units), nil },
	}
	const script = `
		CREATE STREAM trades (price BIGINT, units BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');
		SELECT UNIT_PRICE(price, units) AS mean FROM trades OVER (WINDOW 2 HOURS, SLIDE 1 HOUR)`
	trades := `{"price": 10, "units": 3, "ts": "2025-03-10 09:15"}
		{"price": 20, "units": 1, "ts": "2025-03-10 10:15"}`

	_, err := engine.Run(context.Background(), script, engine.Config{
		Functions: []engine.Function{unitPrice},
		Inputs:    map[string]string{"trades": "-"},
		Stdin:     strings.NewReader(trades),
		Output:    os.Stdout,
	})
	check(err)
	// Output:
	// {"mean":10}
	// {"mean":12.5}
	// {"mean":20}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
