package engine

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

const declareGrowing = `SET shards = 2; SET batch_size = 200; SET idle = 'off';
CREATE STREAM a (k BIGINT, n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s');
CREATE STREAM b (k BIGINT, n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s');
CREATE TABLE t (n BIGINT, k BIGINT, ts TIMESTAMP, PRIMARY KEY (n)) WITH (topic = 'b', timestamp = 'ts', lateness = '0s');
`

// cost is what a query stores, and what it wrote on the way.
type cost struct {
	partials, stored, written int64
}

// costOf runs a query over so many records in each of a and b, a millisecond apart.
func costOf(t *testing.T, statements string, records int, key func(topic string, i int) any) (c cost) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		for _, topic := range []string{"a", "b"} {
			var values [][]byte
			for i := range records {
				values = append(values, fmt.Appendf(nil, `{"k":%v,"n":%d,"ts":%d}`, key(topic, i), i%7, base+i))
			}
			w.create(topic, 1)
			w.produce(topic, 0, values...)
		}
		p := w.start(declareGrowing+statements, Config{Until: UntilCaughtUp})
		w.check(p.wait())
		s, err := loadCheckpoint(memoryDisk{p, "weir-state/weir/out"}, nil)
		w.check(err)
		c = cost{partials: s.pipe.Partials(), stored: s.bytes}
		for _, r := range w.read("weir.changelog.out") {
			c.written += int64(len(r.Value))
		}
	})
	return c
}

func TestBoundedStateStaysLevel(t *testing.T) {
	const (
		forget = "SET state_ttl = '50ms'; "
		window = " OVER (WINDOW 60 MILLISECONDS, SLIDE 20 MILLISECONDS) "
		near   = " ON a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '3' MILLISECOND AND a.ts + INTERVAL '5' MILLISECOND"
		byKey  = " OVER (PARTITION BY k ORDER BY ts"
	)
	for name, query := range map[string]string{
		"sessions":          "SELECT k, COUNT(*) FROM a OVER (SESSION 30 MILLISECONDS) GROUP BY k",
		"one long session":  "SELECT SUM(k) FROM a OVER (SESSION 30 MILLISECONDS)",
		"row windows":       "SELECT n, MAX(k) FROM a OVER (WINDOW 10 ROWS, SLIDE 3 ROWS) GROUP BY n",
		"old row windows":   forget + "SELECT k, MAX(n) FROM a OVER (WINDOW 10 ROWS, SLIDE 3 ROWS) GROUP BY k",
		"windowed rows":     "SELECT k FROM a" + window,
		"top of one window": "SELECT k FROM a OVER (WINDOW 1 DAY) ORDER BY k DESC LIMIT 5",
		"top of each key":   "SELECT k FROM a OVER (WINDOW 1 DAY) QUALIFY ROW_NUMBER() OVER (PARTITION BY n ORDER BY k DESC) <= 3",
		"LAG":               forget + "SELECT LAG(n, 2)" + byKey + ") FROM a",
		"ROWS frame":        "SELECT MIN(k) OVER (PARTITION BY n ORDER BY ts ROWS BETWEEN 9 PRECEDING AND CURRENT ROW) FROM a",
		"RANGE frame":       "SELECT MIN(n)" + byKey + " RANGE BETWEEN INTERVAL '30' MILLISECOND PRECEDING AND CURRENT ROW) FROM a",
		"duplicates":        forget + "SELECT k FROM a QUALIFY ROW_NUMBER()" + byKey + ") = 1",
		"DISTINCT":          forget + "SELECT DISTINCT k FROM a",
		"window join":       "SELECT a.n FROM a" + window + "FULL JOIN b" + window + "ON a.k = b.k AND a.n = b.n",
		"interval join":     "SELECT a.n FROM a FULL JOIN b" + near,
		"window of a join":  "SELECT k, COUNT(*) FROM (SELECT a.k FROM a LEFT JOIN b" + near + ")" + window + "GROUP BY k",
		"lookup":            "SELECT t.k FROM a JOIN t ON a.n = t.n",
		"AS OF":             "SELECT t.k FROM a JOIN t FOR SYSTEM_TIME AS OF a.ts ON a.n = t.n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			statements := strings.Replace(query, "SELECT", "INSERT INTO out SELECT", 1)
			drifting := func(_ string, i int) any { return i / 4 }
			small, large := costOf(t, statements, 400, drifting), costOf(t, statements, 4000, drifting)
			// Whole rows are stored in blocks of a fixed size, which so small an input does not fill.
			inBlocks := strings.Contains(name, "join") || name == "windowed rows"
			if small.partials == 0 || large.partials > small.partials*3/2 || large.stored > small.stored*3/2 && !inBlocks {
				t.Errorf("it holds %d partials in %d bytes, and after ten times the input %d in %d", small.partials, small.stored, large.partials, large.stored)
			}
		})
	}
}

// A condition that always fails makes a dead letter of each pair that is tried, and so counts them.
func TestHotKeyTriesOnlyThePairsThatCanMatch(t *testing.T) {
	t.Parallel()
	const records, tried = 2000, " AND CAST('x' || a.n || b.n AS BIGINT) > 0"
	var lines strings.Builder
	for i := range records {
		fmt.Fprintf(&lines, `{"k":1,"none":null,"n":%d,"ts":%d}`+"\n", i, base+i)
	}
	path := writeFile(t, "hot.jsonl", lines.String())
	for join, pairs := range map[string]int64{
		"a FULL JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts + INTERVAL '1' SECOND AND a.ts + INTERVAL '1001' MILLISECOND": 1000 + 999,
		"a OVER (WINDOW 2 MILLISECONDS) JOIN b OVER (WINDOW 2 MILLISECONDS) ON a.k = b.k":                               2 * records,
		"a FULL JOIN b ON a.none = b.none AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' DAY":                            0,
		"a OVER (WINDOW 1 DAY) FULL JOIN b OVER (WINDOW 1 DAY) ON a.none = b.none":                                      0,
	} {
		script := "SET timestamp = 'ts'; CREATE STREAM a (k BIGINT, none BIGINT, n BIGINT, ts TIMESTAMP); CREATE STREAM b (k BIGINT, none BIGINT, n BIGINT, ts TIMESTAMP);"
		statuses, err := Run(t.Context(), script+"SELECT a.n FROM "+join+tried, Config{Inputs: map[string]string{"a": path, "b": path}, Output: io.Discard})
		if err != nil {
			t.Fatal(err)
		}
		if got := statuses[0].Records.FailedRows; got != pairs {
			t.Errorf("%s tried %d pairs, want %d", join, got, pairs)
		}
	}
}

func TestHotKeyIsNotRewrittenAtEachCommit(t *testing.T) {
	for name, from := range map[string]string{
		"window join":   "a OVER (WINDOW 1 DAY) LEFT JOIN b OVER (WINDOW 1 DAY) ON a.k = b.k",
		"interval join": "a LEFT JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' DAY",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			statement, hot := "INSERT INTO out SELECT a.n, b.n AS m FROM "+from, func(topic string, _ int) any { return topic[0] }
			small, large := costOf(t, statement, 500, hot), costOf(t, statement, 5000, hot)
			if large.partials < 5000 || large.written > 15*small.written {
				t.Errorf("it wrote %d bytes of state, and for ten times the input %d, of %d rows", small.written, large.written, large.partials)
			}
		})
	}
}
