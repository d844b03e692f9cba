// Command words prints made-up events as JSON lines, each a word and a number.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"time"
)

var words = []string{"weir", "dam", "lock", "sluice", "ford", "mill", "race", "pool", "reach", "bank", "eddy", "spate"}

func main() {
	seed := flag.Uint64("seed", 1, "the same seed gives the same events")
	events := flag.Int("events", 18_000, "how many events, at 100 for each second of event time")
	flag.Parse()

	random, out := rand.New(rand.NewPCG(*seed, 0)), bufio.NewWriter(os.Stdout)
	start := time.Date(2025, 3, 10, 10, 0, 0, 0, time.UTC).UnixMilli()
	for i := range *events {
		// A few words are in fashion, and each minute they are others.
		word := words[(int(random.ExpFloat64()*3)+i/6000*5)%len(words)]
		// Events are up to a second out of order, which is within the default lateness.
		ts := start + max(int64(i)*10-random.Int64N(1000), 0)
		_, _ = fmt.Fprintf(out, `{"word":%q,"num":%d,"ts":%d}`+"\n", word, random.IntN(10_000), ts) // Flush gives the error
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
