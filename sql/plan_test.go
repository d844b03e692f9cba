package sql

import (
	"slices"
	"strings"
	"testing"
)

// several declares, on one line, streams and tables to combine.
const several = "CREATE STREAM a (k STRING, v BIGINT, xs ARRAY<BIGINT>, ts TIMESTAMP) WITH (timestamp = 'ts');" +
	"CREATE STREAM b (k STRING, v BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');" +
	"CREATE STREAM e (k STRING, n NUMBER, secs BIGINT) WITH (timestamp = 'secs');" +
	"CREATE TABLE t (k STRING PRIMARY KEY, n BIGINT);" +
	"CREATE TABLE pairs (k STRING, v BIGINT, n BIGINT, PRIMARY KEY (k, v));\n"

// outline writes a tree on a line: each operation with its inputs, their filters and keys, and its rule.
func outline(n *Node) string {
	if n.Op == Scan {
		return n.Source.Name
	}
	text := n.Op.String() + "(" + list(n.Inputs, func(in *Input) string {
		text := outline(in.From)
		if in.Filter != nil && n.Op < WindowJoin {
			text += " if " + in.Filter.String()
		}
		if len(in.Keys) > 0 {
			text += " by " + list(in.Keys, func(k Output) string { return k.Expr.String() })
		}
		if in.Window != nil && in.Window.Inherited {
			text += " in its windows"
		}
		return text
	})
	return strings.TrimSuffix(text+": "+n.rule(), ": ") + ")"
}

// checkPlans takes queries and their outlines. A plan's stored definition must give the same one.
func checkPlans(t *testing.T, all [][2]string) {
	t.Helper()
	for _, c := range all {
		q := compile(t, several+c[0])
		if evaluate(t, q); outline(q.From) != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", c[0], outline(q.From), c[1])
		}
		if q.Target == nil {
			continue
		}
		if again, err := q.Definition.Compile(); err != nil || again.Explain() != q.Explain() {
			t.Errorf("%s: its stored definition gives another plan, or %v", c[0], err)
		}
	}
}

var compositionPlans = [][2]string{
	{"WITH a AS (SELECT * FROM a WHERE v > 1), x (p) AS (SELECT k FROM a) SELECT p, COUNT(*) FROM x GROUP BY p", "aggregation(a if v > 1 by k)"},
	{"CREATE VIEW x (p, q) AS SELECT k, v FROM a; CREATE VIEW y AS SELECT * FROM x WHERE q > 1; INSERT INTO o SELECT SUM(q) FROM y", "aggregation(a if v > 1)"},
	{"SELECT k, v % 2, 'x' AS c, window_end, MAX(v) FROM a OVER (WINDOW 1s) GROUP BY ALL", "aggregation(a by k, v % 2)"},
	{"SELECT COUNT(*) FROM (SELECT k FROM a UNION ALL SELECT k FROM b) OVER (WINDOW 1s)", "aggregation(union(a, b))"},
	{"SELECT SUM(n) FROM (SELECT COUNT(*) n FROM a OVER (WINDOW 1s) UNION ALL SELECT COUNT(*) FROM b OVER (WINDOW 1s))", "aggregation(union(aggregation(a), aggregation(b)) in its windows)"},
	{"SELECT SUM(n) FROM (SELECT COUNT(*) n FROM a OVER (WINDOW 1s) UNION ALL SELECT COUNT(*) FROM b OVER (WINDOW 2s))", "aggregation(union(aggregation(a), aggregation(b)))"},
	{"SELECT x, i FROM a LEFT JOIN UNNEST(xs) WITH ORDINALITY AS u (x, i) ON TRUE", "unnest(a: left)"},
	{"SELECT DISTINCT k FROM a", "aggregation(a by k)"},
	{"SELECT * FROM (SELECT DISTINCT k FROM a)", "per-record step(a by k: ROW_NUMBER(); while ROW_NUMBER is at most 1)"},
	{"SELECT * FROM (SELECT * FROM (SELECT v FROM a ORDER BY v) LIMIT 2)", "ranking(ranking(a: by v): while ROW_NUMBER is at most 2)"},
}

var compositionMistakes = []mistake{
	{"WITH x AS (SELECT k FROM a), ^x AS (SELECT k FROM a) SELECT k FROM x", "WITH has", ""},
	{"WITH x (p, ^q) AS (SELECT k FROM a) SELECT p FROM x", "2 names, for 1 columns", ""},
	{"SELECT * FROM (SELECT k, v FROM a) AS x (^v)", "two columns are called", ""},
	{"WITH ^RECURSIVE x AS (SELECT k FROM a) SELECT k FROM x", "no recursive", ""},
	{"CREATE VIEW x AS SELECT ^nope FROM a", "there is no column", "The columns are"},
	{"CREATE VIEW x AS SELECT k FROM a; CREATE VIEW ^x AS SELECT v FROM a", "already exists", "OR REPLACE"},
	{"CREATE VIEW x AS SELECT k FROM a; CREATE OR REPLACE VIEW x AS SELECT k FROM ^x", "refers to itself", ""},
	{"CREATE VIEW x AS SELECT k FROM a; CREATE VIEW y AS SELECT k FROM (SELECT k FROM X); DROP VIEW ^x", "used by view y", "Drop that"},
	{"CREATE VIEW x AS SELECT k FROM a; INSERT INTO ^x SELECT k FROM b", "is a view", ""},
	{"SELECT k FROM a ^UNION SELECT k FROM b", "without ALL", "SELECT DISTINCT"},
	{"SELECT k FROM a UNION ALL ^SELECT k, v FROM b", "has 2 columns", ""},
	{"SELECT ts FROM a UNION ALL ^SELECT v FROM b", "cannot mix", "CAST"},
	{"^SELECT COUNT(*) FROM a UNION ALL SELECT v FROM b", "running total", "inside the total"},
	{"SELECT k FROM a ^EXCEPT SELECT k FROM b", "no EXCEPT", "LEFT JOIN"},
	{"SELECT x FROM a, UNNEST(^_headers) x", "takes an ARRAY", "MAP_KEYS"},
	{"SELECT x FROM a JOIN UNNEST(xs) x ^ON x > 1", "takes no condition", "WHERE"},
	{"SELECT * FROM (SELECT k FROM a LIMIT ^2)", "order of reading", "ORDER BY"},
	{"SELECT * FROM (SELECT COUNT(*) FROM a) ^OVER (WINDOW 1s)", "running total", "counted twice"},
	{"SELECT ^*, COUNT(*) FROM a GROUP BY ALL", "does not go with *", "List the columns"},
	{"SELECT k FROM a GROUP BY ^ROLLUP (k)", "no function ROLLUP", "UNION ALL"},
	{"SELECT COUNT(*) FROM a OVER (SESSION 1s) WHERE ^ts < window_end", "known only after grouping", "HAVING"},
}

func TestCompositionPlans(t *testing.T) { checkPlans(t, compositionPlans) }

func TestCompositionMistakes(t *testing.T) { checkMistakes(t, several, compositionMistakes) }

func TestColumnsOfStars(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT * FROM a JOIN t ON a.k = t.k":                             "a_k, v, xs, ts, t_k, n",
		"SELECT t.*, a.* FROM a JOIN t ON a.k = t.k":                      "t_k, n, a_k, v, xs, ts",
		"SELECT a.*, n FROM a JOIN t ON a.k = t.k":                        "k, v, xs, ts, n",
		"SELECT * FROM t JOIN b USING (k)":                                "k, n, v, ts",
		"SELECT * FROM b JOIN pairs USING (v, k)":                         "v, k, ts, n",
		"SELECT * FROM b AS b (p) JOIN t ON p = k, UNNEST(ARRAY[v]) AS x": "p, v, ts, k, n, x",
	} {
		if got := list(compile(t, several+query).Outputs, func(o Output) string { return o.Name }); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func TestViewsOfTheCatalog(t *testing.T) {
	first, err := noCatalog().Compile(several + "CREATE VIEW x (p) AS SELECT k FROM a WHERE v > 1; CREATE VIEW y AS SELECT p FROM x")
	if err != nil {
		t.Fatal(err)
	}
	env := Env{Defaults: NewDefaults(), Known: first.Objects()}
	script, err := env.Compile("INSERT INTO o SELECT p, COUNT(*) FROM y GROUP BY p")
	if err != nil {
		t.Fatal(err)
	}
	if q, err := script.Queries[0].Definition.Compile(); err != nil || outline(q.From) != "aggregation(a if v > 1 by k)" {
		t.Errorf("the definition does not stand alone: %v", err)
	}
	if script, err = env.Compile("DROP VIEW y; DROP VIEW x"); err != nil || len(script.Drops) != 2 {
		t.Errorf("dropping both: %v", err)
	}
	if _, err := env.Compile("DROP VIEW x"); err == nil || !strings.Contains(err.Error(), "used by view y") {
		t.Errorf("dropping one in use: %v", err)
	}
	// A mistake in a stored view is shown where the script names it.
	env.Known = slices.DeleteFunc(env.Known, func(o Object) bool { return o.Name == "a" })
	if _, err := env.Compile("CREATE STREAM a (k STRING);\nSELECT p FROM y"); err == nil || !strings.HasPrefix(err.Error(), `2:15: in view y: in view x: there is no column "v"`) {
		t.Errorf("got %v", err)
	}
}

func TestExplainOfATree(t *testing.T) {
	const query = `INSERT INTO o SELECT a.k, n, LAG(b.v) OVER (PARTITION BY n ORDER BY _time) AS before
		FROM a FULL JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND JOIN t ON t.k = a.k`
	const want = `query o
  input 1 of the lookup
  | input 1 of the interval join
  | | read       topic a, or the file given for it
  | | decode     k STRING, ts TIMESTAMP
  | | time       column ts; lateness 2 seconds (on a regular file, nothing is late)
  | | route      by k, to 16 shards
  | | keep       k
  | input 2 of the interval join
  | | read       topic b, or the file given for it
  | | decode     k STRING, v BIGINT, ts TIMESTAMP
  | | time       column ts; lateness 2 seconds (on a regular file, nothing is late)
  | | route      by k, to 16 shards
  | | keep       v
  | join       full; the right row from 0 seconds to 5 seconds after the left; a row is dropped once it can no longer match
  | key        left.k
  input 2 of the lookup
  | read       topic t, or the file given for it
  | decode     k STRING, n BIGINT
  | key        k
  | keep       n
  lookup     inner; the table is loaded first, and every thread reads it
  route      by t.n, to 16 shards
  keep       left.k, t.n
  per record LAG(right.v, 1), in event-time order
  project    left.k AS k, t.n AS n, LAG(right.v, 1) AS before
  write      topic o, with no key
  commit     exactly-once, after 1000000 records or an interval that tunes itself
`
	if got := compile(t, several+query).Explain(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
