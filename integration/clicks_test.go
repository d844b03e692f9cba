//go:build unix

package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// With idle off no clock closes a window, so the rows do not depend on how fast a test runs.
const (
	declareClicks = "CREATE STREAM $clicks (word STRING, num BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', idle = 'off');\n"

	insertStats = `INSERT INTO $stats
		SELECT word, window_end AS closed, COUNT(*) AS n, SUM(num) AS total, MAX(num) AS most, COUNT(DISTINCT num) AS kinds
		FROM $clicks OVER (WINDOW 10 SECONDS, SLIDE 2 SECONDS) GROUP BY word;`
	insertMinutes = `INSERT INTO $minutes
		SELECT word, window_end AS closed, COUNT(*) AS n, SUM(total) AS total FROM $stats OVER (WINDOW 1 MINUTE) GROUP BY word;`

	statsScript = declareClicks + insertStats
	chainScript = statsScript + insertMinutes
	copyScript  = declareClicks + "INSERT INTO $copy SELECT word, num, ts FROM $clicks;"
)

// clockedClicks lets the clock close windows within a few seconds.
const clockedClicks = `CREATE STREAM $clicks (word STRING, num BIGINT, ts TIMESTAMP)
	WITH (timestamp = 'ts', lateness = '0 seconds', idle = '500 milliseconds', quiet = '1 second');`

var epoch = time.Date(2025, 3, 10, 10, 0, 0, 0, time.UTC)

type click struct {
	word string
	num  int
	at   time.Time
}

func stamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

func (c click) String() string {
	return fmt.Sprintf(`{"word":%q,"num":%d,"ts":%q}`, c.word, c.num, stamp(c.at))
}

// nthClick is 20 ms after the one before, give or take less than the default lateness.
func nthClick(n int) click {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	// The words drift, so that groups leave the state as well as enter it.
	return click{fmt.Sprint("w", n/400+random.IntN(12)), random.IntN(60) - 10, epoch.Add(time.Duration(20*n+random.IntN(1500)) * time.Millisecond)}
}

// nextClicks deals n more clicks among the partitions, and notes them as fed.
func (w *world) nextClicks(n int) (records []*kgo.Record) {
	for range n {
		c := nthClick(len(w.clicks))
		records, w.clicks = append(records, w.record("$clicks", len(w.clicks)%w.partitions, c.String())), append(w.clicks, c)
	}
	return records
}

func (w *world) feed(n int) {
	w.t.Helper()
	w.produce(w.nextClicks(n)...)
}

func (w *world) put(partition int, c click) {
	w.t.Helper()
	w.clicks = append(w.clicks, c)
	w.produce(w.record("$clicks", partition, c.String()))
}

// trickle feeds clicks in the background. Until stop returns, w.clicks is its alone.
func (w *world) trickle() (stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	var feeder sync.WaitGroup
	feeder.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if err := w.producer.ProduceSync(w.context(), w.nextClicks(30)...).FirstErr(); err != nil && w.t.Context().Err() == nil {
				w.t.Errorf("feeding clicks: %v", err)
				return
			}
		}
	})
	stop = func() {
		cancel()
		feeder.Wait()
	}
	w.t.Cleanup(stop)
	return stop
}

type group struct {
	word string
	end  time.Time
}

// windows puts each click in every window that holds it.
func windows(clicks []click, size, slide time.Duration) map[group][]int {
	nums := map[group][]int{}
	for _, c := range clicks {
		for start := c.at.Truncate(slide); start.Add(size).After(c.at); start = start.Add(-slide) {
			g := group{c.word, start.Add(size)}
			nums[g] = append(nums[g], c.num)
		}
	}
	return nums
}

func sum(nums []int) (total int) {
	for _, n := range nums {
		total += n
	}
	return total
}

func wantStats(clicks []click) (rows []string) {
	for g, nums := range windows(clicks, 10*time.Second, 2*time.Second) {
		rows = append(rows, fmt.Sprintf(`{"word":%q,"closed":%q,"n":%d,"total":%d,"most":%d,"kinds":%d}`,
			g.word, stamp(g.end), len(nums), sum(nums), slices.Max(nums), len(slices.Compact(slices.Sorted(slices.Values(nums))))))
	}
	return rows
}

func wantMinutes(clicks []click) []string {
	return wantTotals(asInput(windows(clicks, 10*time.Second, 2*time.Second)), time.Minute)
}

// asInput is the totals of some windows, as the next query sees them.
func asInput(closed map[group][]int) (rows []click) {
	for g, nums := range closed {
		rows = append(rows, click{g.word, sum(nums), g.end.Add(-time.Millisecond)})
	}
	return rows
}

// wantTotals is the count and sum by word in tumbling windows.
func wantTotals(clicks []click, size time.Duration) (rows []string) {
	for g, nums := range windows(clicks, size, size) {
		rows = append(rows, fmt.Sprintf(`{"word":%q,"closed":%q,"n":%d,"total":%d}`, g.word, stamp(g.end), len(nums), sum(nums)))
	}
	return rows
}

func wantCopies(clicks []click) (rows []string) {
	for _, c := range clicks {
		rows = append(rows, c.String())
	}
	return rows
}

func (w *world) holdsChain() {
	w.t.Helper()
	w.holds("$stats", wantStats(w.clicks))
	w.holds("$minutes", wantMinutes(w.clicks))
}

// allUsed is the summary of a query that has read every click once.
func (w *world) allUsed(query string) string {
	n := fmt.Sprint(len(w.clicks))
	for i := len(n) - 3; i > 0; i -= 3 {
		n = n[:i] + "," + n[i:]
	}
	return fmt.Sprintf("%s: %s read: %[2]s used;", query, n)
}
