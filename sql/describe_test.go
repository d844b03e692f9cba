package sql

import (
	"fmt"
	"strings"
	"testing"
)

// layout is the types of all that a query stores, in their order.
func layout(q *Query) string {
	var text strings.Builder
	for _, n := range q.Stateful {
		for side, in := range n.Inputs {
			if n.Op != Lookup || side == 1 {
				fmt.Fprintln(&text, n.Op, list(in.Keys, func(k Output) string { return k.Expr.Type.String() }), texts(in.Args), texts(in.Carried), len(in.Order))
			}
		}
	}
	return text.String()
}

func TestMeaningOfEveryOperation(t *testing.T) {
	// Each rewrite is some text and what replaces it.
	for _, c := range []struct {
		query           string
		same, different [][2]string
	}{
		{
			"SELECT a.v, b.v AS w FROM a LEFT JOIN b ON a.k = b.k AND a.v > 1 AND a.v < b.v AND " + within,
			[][2]string{
				{"a.k = b.k", "b.k = a.k AND a.k = b.k"}, {"a.v > 1 AND a.v < b.v", "b.v > a.v AND 1 < a.v"}, {"a.v, b.v AS w", "b.v + 1 AS w, a.v"},
				{within, "a.ts <= b.ts AND b.ts - a.ts <= INTERVAL '5000' MILLISECOND"}, {"JOIN b", "JOIN (SELECT * FROM b) b"}, {within, within + " WHERE b.v IS NULL"},
			},
			[][2]string{{"LEFT", "FULL"}, {"'5'", "'6'"}, {"a.v < b.v", "a.v <= b.v"}, {"a.v, ", "a.v, a.xs, "}, {"a.k = b.k", "a.k = LOWER(b.k)"}, {"a.v > 1", "a.v > 1 AND b.v > 0"}},
		},
		{
			"SELECT a.v FROM " + minutes + " ON a.k = b.k",
			[][2]string{{"ON a.k = b.k", "USING (k)"}, {"b.k", "b.k AND a.window_end = b.window_end"}, {"1m", "60s"}},
			[][2]string{{"1m", "2m, SLIDE 1m"}, {"SELECT a.v", "SELECT b.v"}, {"JOIN", "RIGHT JOIN"}},
		},
		{
			"SELECT SUM(f.n) x, MAX(g.n) y FROM a JOIN t f ON f.k = a.k JOIN t g ON g.k = UPPER(a.k)",
			[][2]string{{"SUM(f.n) x, MAX(g.n) y", "MAX(g.n) y, SUM(f.n) x"}},
			[][2]string{{"SUM(f.n) x, MAX(g.n)", "SUM(g.n) x, MAX(f.n)"}, {"JOIN t g", "LEFT JOIN t g"}, {"t f", "t FOR SYSTEM_TIME AS OF ts f"}},
		},
		{
			"SELECT COUNT(*) FROM (SELECT v p, v q FROM a UNION ALL SELECT v, 1 FROM b) WHERE p > 1 GROUP BY q",
			[][2]string{{"WHERE p > 1", "WHERE 1 < p"}},
			[][2]string{{"p > 1 GROUP BY q", "q > 1 GROUP BY p"}, {"v, 1", "v, 2"}, {"FROM b", "FROM b WHERE v > 0"}},
		},
		{
			"SELECT n FROM (SELECT k, COUNT(*) c FROM a OVER (WINDOW 1m) GROUP BY k HAVING c > 1) JOIN t USING (k)",
			[][2]string{{"c > 1", "c > 2"}, {"JOIN", "LEFT JOIN"}, {"USING (k)", "USING (k), UNNEST(ARRAY[c]) x"}},
			[][2]string{{"SELECT n", "SELECT c"}, {"JOIN t", "JOIN (SELECT k, n + 1 AS n FROM t)"}},
		},
		{
			"SELECT SUM(x) FROM a CROSS JOIN UNNEST(xs) x",
			[][2]string{{"CROSS JOIN", ","}},
			[][2]string{{"CROSS", "LEFT"}, {"(xs)", "(xs || xs)"}},
		},
		{
			"SELECT k, v FROM a OVER (WINDOW 1m) QUALIFY RANK() OVER (PARTITION BY k ORDER BY v DESC) <= 3",
			[][2]string{{"<= 3", "< 4"}, {"k, v FROM", "v, k FROM"}, {"BY k", "BY window_end, k"}, {"DESC", "DESC NULLS FIRST"}},
			[][2]string{{"<= 3", "<= 4"}, {"RANK", "DENSE_RANK"}, {" DESC", ""}, {"DESC", "DESC NULLS LAST"}, {"PARTITION BY k ", ""}},
		},
		{
			"SELECT LAG(v) OVER w p, SUM(v) OVER (w ROWS 2 PRECEDING) q FROM a WINDOW w AS (PARTITION BY k ORDER BY ts)",
			[][2]string{{"LAG(v) OVER w", "LAG(v, 1) OVER (PARTITION BY k ORDER BY _time)"}, {"ROWS 2 PRECEDING", "ROWS BETWEEN 2 PRECEDING AND CURRENT ROW"}},
			[][2]string{{"LAG(v)", "LAG(v, 2)"}, {"ROWS 2", "ROWS 3"}, {"ROWS 2", "RANGE INTERVAL '2' SECOND"}, {"BY ts", "BY ts, v"}, {"BY k", "BY v"}},
		},
		{
			"SELECT COUNT(*) FROM a OVER (SESSION 1m) WHERE v > 1 AND k <> 'x'",
			[][2]string{{"v > 1 AND k <> 'x'", "'x' <> k AND v > 1"}},
			[][2]string{{"1m", "2m"}, {"SESSION 1m", "WINDOW 1m"}, {"SESSION 1m", "WINDOW 60000 ROWS"}},
		},
	} {
		stored := compile(t, several+"INSERT INTO o "+c.query)
		for i, rewrite := range append(c.same, c.different...) {
			query := strings.Replace(c.query, rewrite[0], rewrite[1], 1)
			q := compile(t, several+"INSERT INTO o "+query)
			switch differences, same := q.Meaning().Differences(stored.Meaning()), i < len(c.same); {
			case query == c.query:
				t.Errorf("%s has no %q", query, rewrite[0])
			case (len(differences) == 0) != same:
				t.Errorf("%s\nagainst %s: got the differences %q", query, c.query, differences)
			case same && layout(q) != layout(stored):
				t.Errorf("%s means the same, but stores\n%sand not\n%s", query, layout(q), layout(stored))
			}
		}
	}
}
