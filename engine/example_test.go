package engine_test

import (
	"context"
	"fmt"
	"os"
	"strings"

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
