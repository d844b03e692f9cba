package sql

import "testing"

var overPlans = [][2]string{
	{"INSERT INTO o SELECT k FROM a OVER (WINDOW 1m) GROUP BY k ORDER BY COUNT(*) DESC FETCH FIRST 3 ROWS ONLY", "ranking(aggregation(a by k) in its windows: by COUNT(*) DESC; while ROW_NUMBER is at most 3)"},
	{"SELECT * FROM (SELECT RANK() OVER (PARTITION BY k, window_end ORDER BY v NULLS FIRST) r FROM a OVER (WINDOW 1m)) WHERE 3 > r", "ranking(a by k: by v NULLS FIRST; while RANK is at most 2)"},
	{"SELECT v FROM a OVER (WINDOW 1m) QUALIFY RANK() OVER (ORDER BY v) = 1 OR v = 2", "ranking(a: by v)"},
	{"SELECT v FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts, v) = 1", "per-record step(a by k: ROW_NUMBER(); while ROW_NUMBER is at most 1)"},
	{"SELECT v FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) = 1", "ranking(a by k: by ts DESC; while ROW_NUMBER is at most 1)"},
	{"SELECT LAG(n) OVER (ORDER BY secs) FROM e", "per-record step(e: LAG(n, 1))"},
	{"SELECT SUM(v) OVER (w ROWS 2 PRECEDING), LAG(v, 2, 0) OVER w FROM a WINDOW p AS (PARTITION BY k), w AS (p ORDER BY ts)", "per-record step(a by k: LAG(v, 0, 2), SUM(v) OVER 3 rows)"},
	{"SELECT LAG(v) OVER (ORDER BY ts) p, LAG(v) OVER (ORDER BY ts, v) q FROM a", "per-record step(per-record step(a: LAG(v, 1)): LAG(v, 1))"},
	{"SELECT LAST_VALUE(v) IGNORE NULLS OVER (ORDER BY ts), FIRST_VALUE(v) OVER (ORDER BY ts) FROM a", "per-record step(a: FIRST(ARRAY(v)) OVER all the times so far, LAST(v) OVER all the times so far)"},
	{"SELECT LAG(COUNT(*)) OVER (ORDER BY window_start) FROM a OVER (WINDOW 1 MONTH)", "per-record step(aggregation(a): LAG(COUNT(*), 1))"},
	{
		"SELECT k FROM a OVER (WINDOW 1m) GROUP BY k ORDER BY LAG(COUNT(*)) OVER (PARTITION BY k ORDER BY window_end) LIMIT 1",
		"ranking(per-record step(aggregation(a by k) by k: LAG(COUNT(*), 1)) in its windows: by LAG(COUNT(*), 1); while ROW_NUMBER is at most 1)",
	},
}

var overMistakes = []mistake{
	{"SELECT ^LAG(v) OVER (ORDER BY v) FROM a", "goes by event time", "The event time is ts"},
	{"CREATE STREAM u (v INT, at TIMESTAMP); SELECT ^LAG(v) OVER (ORDER BY at) FROM u", "goes by event time", "WITH (timestamp = 'at')"},
	{"SELECT ^LAG(v) OVER (ORDER BY ts DESC) FROM a", "goes by event time", "Leave out DESC"},
	{"SELECT ^LAG(v) OVER (ORDER BY ts, k) FROM a", "goes by event time", "One number or timestamp"},
	{"SELECT ^SUM(v) OVER (ORDER BY ts, v) FROM a", "goes by event time", "ROWS UNBOUNDED PRECEDING"},
	{"SELECT ^SUM(n) OVER (ORDER BY secs RANGE INTERVAL '1' HOUR PRECEDING) FROM e", "goes by event time", "Use _time"},
	{"SELECT ^LAG(v) OVER (ORDER BY ts) FROM a OVER (WINDOW 1m)", "goes by event time", "window_end"},
	{"SELECT ^LAG(b.v) OVER (ORDER BY b.ts) FROM a LEFT JOIN b ON a.k = b.k AND " + within, "goes by event time", "Use _time"},
	{"SELECT ^SUM(v) OVER (PARTITION BY k) FROM a", "needs an ORDER BY", "USING (window_end)"},
	{"SELECT ^LEAD(v) OVER (ORDER BY ts) FROM a", "no function LEAD", "LAG"},
	{"SELECT ^FIRST_VALUE(v) FROM a GROUP BY k", "no function FIRST_VALUE", "FIRST(x)"},
	{"SELECT LAG(v) ^IGNORE NULLS OVER (ORDER BY ts) FROM a", "take IGNORE NULLS", "LAST_VALUE"},
	{"SELECT LAG(v, ^10000001) OVER (ORDER BY ts) FROM a", "from 1 to 10000000", ""},
	{"SELECT SUM(v) OVER (ORDER BY ts ROWS BETWEEN 1 PRECEDING AND ^1 FOLLOWING) FROM a", "ends at its own row", "CURRENT ROW"},
	{"SELECT v FROM a WHERE ^LAG(v) OVER (ORDER BY ts) > 1", "cannot be used in WHERE", "QUALIFY"},
	{"SELECT v FROM a QUALIFY ^v > 1", "needs a function with OVER", "WHERE"},
	{"SELECT LAG(v) OVER ^w FROM a", "there is no window", "Add WINDOW w"},
	{"SELECT LAG(v) OVER (^w ORDER BY v) FROM a WINDOW w AS (ORDER BY ts)", "that it lacks", ""},
	{"SELECT LAG(v) OVER w FROM a WINDOW w AS (ORDER BY ^LAG(v) OVER (ORDER BY ts))", "in a WINDOW clause", ""},
	{"SELECT ^LAG(COUNT(*)) OVER (ORDER BY k) FROM a GROUP BY k", "no order in time", "counted twice"},
	{"SELECT k FROM a OVER (WINDOW 1m) GROUP BY k ORDER BY ^k EMIT CHANGES", "EMIT CHANGES", "Leave out one"},
	{"INSERT INTO o SELECT k FROM a GROUP BY k ORDER BY ^k", "only when it is printed", "window"},
	{"INSERT INTO o SELECT k FROM a LIMIT ^1", "LIMIT ends a query", "time window"},
	{"SELECT k FROM a ORDER BY k LIMIT 1 ^OFFSET 1", "no OFFSET", "QUALIFY"},
	{"SELECT k FROM a ^OVER (SESSION 1m)", "needs an aggregate", "COUNT(*)"},
}

func TestOverPlans(t *testing.T) { checkPlans(t, overPlans) }

func TestOverMistakes(t *testing.T) { checkMistakes(t, several, overMistakes) }

func TestWhatNeedsAnEnd(t *testing.T) {
	for query, want := range map[string]bool{
		"SELECT v FROM a ORDER BY v":                                     true,
		"SELECT RANK() OVER (ORDER BY v) FROM a":                         true,
		"SELECT COUNT(*) FROM a OVER (SESSION 1m) ORDER BY 1":            true,
		"SELECT RANK() OVER (ORDER BY ts) FROM a":                        false,
		"SELECT v FROM a OVER (WINDOW 1m) ORDER BY v":                    false,
		"SELECT ROW_NUMBER() OVER (PARTITION BY k ORDER BY secs) FROM e": false,
	} {
		if got := compile(t, several+query).NeedsEnd; (got != nil) != want {
			t.Errorf("%s: got %v", query, got)
		}
	}
}
