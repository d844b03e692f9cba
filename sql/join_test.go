package sql

import (
	"regexp"
	"testing"
)

const (
	within   = "b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND"
	fiveRule = "the right row from 0 seconds to 5 seconds after the left"
	minutes  = "a OVER (WINDOW 1m) JOIN b OVER (WINDOW 1m)"
)

var joinPlans = [][2]string{
	{"INSERT INTO o SELECT a.v FROM a JOIN b ON b.k = a.k AND " + within, "interval join(a by k, b by k: inner; " + fiveRule + ")"},
	{"SELECT a.v FROM a, b WHERE a.k = b.k AND " + within, "interval join(a by k, b by k: inner; " + fiveRule + ")"},
	{"SELECT a.v FROM a JOIN b ON " + within + " WHERE a.k = b.k", "interval join(a by k, b by k: inner; " + fiveRule + ")"},
	{"SELECT a.v FROM a LEFT JOIN b ON a.k = b.k AND a.v > 1 AND b.v > 2 AND " + within, "interval join(a by k, b by k: left; " + fiveRule + "; where left.v > 1)"},
	{"SELECT a.v FROM " + minutes + " ON a.k = b.k AND a.window_start = b.window_start AND a.window_end = b.window_end", "window join(a by k, b by k: inner)"},
	{"SELECT a.v FROM " + minutes + " USING (window_end)", "window join(a, b: inner)"},
	{"SELECT a.v FROM a OVER (WINDOW 1m) JOIN (SELECT MAX(v) m FROM b OVER (WINDOW 1m)) ON v = m", "window join(a by v, aggregation(b) by MAX(v) in its windows: inner)"},
	{"INSERT INTO o SELECT n FROM a LEFT JOIN t ON a.k = t.k AND n > 1", "lookup(a by k, t by k: left; where t.n > 1)"},
	{"SELECT n FROM t RIGHT JOIN a ON a.k = t.k", "lookup(a by k, t by k: left)"},
	{"SELECT n FROM a JOIN pairs p ON p.v = 7 AND p.k = a.k", "lookup(a by k, 7, pairs by k, v: inner)"},
	{"SELECT e.k FROM e JOIN pairs p ON p.v = e.n AND p.k = e.k", "lookup(e by k, n, pairs by k, CONVERT(v AS NUMBER): inner)"},
	{"CREATE VIEW big AS SELECT k AS id, n FROM t WHERE n > 1; INSERT INTO o SELECT n FROM a JOIN big ON k = id", "lookup(a by k, t by k: inner; where t.n > 1)"},
	{"SELECT n FROM a JOIN t FOR SYSTEM_TIME AS OF a.ts USING (k)", "lookup(per-record step(a) by k, t by k: inner; as of ts)"},
}

var joinMistakes = []mistake{
	{"SELECT 1 FROM a ^JOIN b ON a.k = b.k", "every row for ever", "The event time is ts"},
	{"CREATE STREAM u (k STRING, at TIMESTAMP); SELECT 1 FROM a ^JOIN u ON a.k = u.k AND u.at BETWEEN a.ts AND a.ts + INTERVAL '1' HOUR", "every row for ever", "No column of u is its event time: declare it WITH (timestamp = 'at')"},
	{"SELECT COUNT(*) FROM a JOIN b ON a.k = b.k AND " + within + " ^OVER (WINDOW 1m)", "straight after", "make the join a subquery"},
	{"SELECT 1 FROM a ^JOIN b ON a.k = b.k AND b.ts > a.ts", "from one side only", "BETWEEN"},
	{"SELECT 1 FROM a ^LEFT JOIN b ON a.k = b.k WHERE " + within, "every row for ever", "must be in ON"},
	{"SELECT 1 FROM e ^JOIN e f ON e.k = f.k AND f.secs BETWEEN e.secs AND e.secs + 5", "every row for ever", "Use _time"},
	{"SELECT 1 FROM a ^JOIN b ON a.k = b.k AND b.ts > a.ts AND b.ts < a.ts", "no two rows", "earlier time first"},
	{"SELECT 1 FROM a ^JOIN b ON (a.k = b.k OR a.v = b.v) AND " + within, "needs an equality", "outside any OR"},
	{"SELECT 1 FROM a OVER (WINDOW 1m) ^JOIN b OVER (WINDOW 1m) ON a.v > b.v", "needs an equality", "USING (window_end)"},
	{"SELECT 1 FROM a OVER (WINDOW 1m) ^JOIN b USING (k)", "only one side", "Give both sides"},
	{"SELECT 1 FROM a OVER (WINDOW 1m) ^JOIN b OVER (WINDOW 2m) USING (k)", "same SLIDE", "With no SLIDE"},
	{"SELECT 1 FROM a OVER (WINDOW 1m) ^JOIN b OVER (WINDOW 1m, OFFSET 1s) USING (k)", "do not end together", "OFFSET"},
	{"SELECT 1 FROM a OVER (WINDOW 1m) ^JOIN b OVER (WINDOW 1m) ON a.k = b.k AND a.window_end = b.window_start", "end together", "LAG"},
	{"SELECT 1 FROM a OVER (WINDOW 2m, SLIDE 1m) ^JOIN b OVER (WINDOW 1m) USING (k, window_start)", "end together", "LAG"},
	{"SELECT 1 FROM a OVER (WINDOW 1m) ^JOIN b OVER (WINDOW 1m) USING (k) WHERE a.window_end > b.window_end", "end together", "LAG"},
	{"SELECT 1 FROM a OVER (WINDOW 1m) LEFT JOIN b OVER (WINDOW 1m) USING (k) WHERE ^b.window_end IS NULL", "never NULL", "test a column"},
	{"SELECT 1 FROM a OVER (SESSION 1m) ^JOIN b OVER (SESSION 1m) USING (k)", "sessions", "bound their event times"},
	{"SELECT ^v FROM " + minutes + " USING (k)", "both sides", "a.v"},
	{"SELECT 1 FROM a JOIN ^a USING (k, ts)", "twice", "another name"},
	{"SELECT 1 FROM a JOIN b USING (^xs)", "on both sides", ""},
	{"SELECT 1 FROM a JOIN (^b JOIN t USING (k)) USING (k)", "parentheses", "subquery"},
	{"SELECT 1 FROM a ^JOIN t ON v = n", "whole primary key", "Its primary key is k"},
	{"SELECT 1 FROM a ^JOIN pairs USING (k)", "no equality for v", "k, v"},
	{"SELECT 1 FROM t ^LEFT JOIN a USING (k)", "only looked up", "stream LEFT JOIN table"},
	{"SELECT 1 FROM a JOIN t ^OVER (WINDOW 1m) USING (k)", "no windows", "after the stream"},
	{"SELECT 1 FROM a JOIN t FOR SYSTEM_TIME AS OF ^ts + INTERVAL '1' HOUR USING (k)", "AS OF takes", "The event time is ts"},
	{"SELECT 1 FROM a JOIN b FOR SYSTEM_TIME AS OF ^a.ts USING (k)", "goes with a TABLE", "CREATE TABLE"},
	{"SELECT 1 FROM (SELECT k FROM a GROUP BY k) ^JOIN t USING (k)", "running total", "Join first"},
	{"SELECT 1 FROM t ^JOIN (SELECT k FROM a GROUP BY k) USING (k)", "running total", "Join first"},
	{"SELECT 1 FROM (SELECT k FROM a GROUP BY k ORDER BY k) ^JOIN b USING (k)", "no event time", "window"},
}

func TestJoinPlans(t *testing.T) { checkPlans(t, joinPlans) }

func TestJoinMistakes(t *testing.T) { checkMistakes(t, several, joinMistakes) }

// A condition can be dropped only if the bounds say all of it.
func TestTimeBounds(t *testing.T) {
	seconds := regexp.MustCompile(`(\d+)s\b`)
	for _, c := range []struct {
		on        string
		low, high int64
		checked   bool
	}{
		{"b.ts BETWEEN a.ts - 2s AND a.ts + 5s", -2000, 5000, false},
		{"a.ts BETWEEN b.ts - 5s AND b.ts - 2s", 2000, 5000, false},
		{"b.ts > a.ts AND 5s + a.ts > b.ts", 1, 4999, false},
		{"5s >= b.ts - a.ts AND a.ts - b.ts < 2 * 1s", -1999, 5000, false},
		{"b.ts - a.ts = 3s", 3000, 3000, false},
		{"b._time - 1s = a._time", 1000, 1000, false},
		{"b.ts BETWEEN a.ts AND a.ts + 9s AND b.ts < a.ts + 4s", 0, 3999, false},
		{"ABS(EXTRACT(EPOCH FROM b.ts - a.ts)) < 1.5", -1500, 1500, true},
		{"EXTRACT(EPOCH FROM a.ts - b.ts) / 60 BETWEEN 0 AND 2", -120000, 0, true},
		{"UNIX_MILLIS(b.ts) - UNIX_MILLIS(a.ts) BETWEEN -7 AND 8", -7, 8, true},
		{"b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' MONTH", 0, 31 * dayMillis, true},
		{"b.ts >= DATE_TRUNC('minute', a.ts) AND b.ts <= a.ts", -60000, 0, true},
	} {
		n := compile(t, several+"SELECT 1 FROM a JOIN b ON a.k = b.k AND "+seconds.ReplaceAllString(c.on, "INTERVAL '$1' SECOND")).From
		if n.Low != c.low || n.High != c.high || (n.Condition != nil) != c.checked {
			t.Errorf("%s: got from %d to %d, where %v", c.on, n.Low, n.High, n.Condition)
		}
	}
}

func TestTimeOfAMissingSideIsStillTested(t *testing.T) {
	for kind, tested := range map[string]bool{"INNER": false, "LEFT": true} {
		q := compile(t, several+"SELECT 1 FROM a "+kind+" JOIN b ON a.k = b.k AND "+within+" JOIN b c ON c.k = a.k AND c.ts BETWEEN b.ts AND b.ts + INTERVAL '1' SECOND")
		if (q.From.Condition != nil) != tested {
			t.Errorf("%s: the condition is %v", kind, q.From.Condition)
		}
	}
}
