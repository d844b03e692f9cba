package sql

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/function"
	"github.com/weir/weir/internal/value"
)

// compile returns the last query of a script that follows the declaration of s.
func compile(t *testing.T, script string) *Query {
	t.Helper()
	compiled, err := noCatalog().Compile(declared + script)
	if err != nil {
		t.Fatalf("%.200s: %v", script, err)
	}
	return compiled.Queries[len(compiled.Queries)-1]
}

func describe(outputs []Output) string {
	return list(outputs, func(o Output) string { return fmt.Sprintf("%s=%s", o.Name, o.Expr) })
}

var selects = [][2]string{
	{"select WORD, s.A, `b`, \"d\" x from S", "WORD=word, A=a, b=b, x=d"},
	{"SELECT t.* FROM (SELECT a + 1 AS n, -9223372036854775808 FROM s) t", "n=a + 1, col_2=-9223372036854775808"},
	{`SELECT 'C:\' || 'it''s' /*! , a */ FROM s -- end`, `col_1='C:\' || 'it''s'`},
	{"SELECT a = '5', '1.5' < a, ts >= DATE '2025-03-10' FROM s", "col_1=a = 5, col_2=1.5 < a, col_3=ts >= TIMESTAMP '2025-03-10T00:00:00.000Z'"},
	{"SELECT a NOT BETWEEN 1 AND 2 AND ok IS TRUE FROM s", "col_1=(NOT ((a >= 1) AND (a <= 2))) AND (NOT (ok IS DISTINCT FROM true))"},
	{"SELECT '1' IN ('2', 3), NULL IN ('2', NULL) FROM s", "col_1=1 IN (2, 3), col_2=NULL IN ('2', NULL)"},
	{"SELECT COUNT(*), SUM(s.a), COUNT(DISTINCT a), MAX(a + 1) FROM s", "count=COUNT(*), sum_a=SUM(a), count_distinct_a=COUNT(DISTINCT a), col_4=MAX(a + 1)"},
	{"SELECT a % 2 AS odd, b, COUNT(*) n FROM s GROUP BY odd, 2 HAVING n > 1 AND a % 2 = 0", "odd=a % 2, b=b, n=COUNT(*)"},
	{"SELECT window_end, MAX(n) FROM (SELECT COUNT(*) n FROM s OVER (WINDOW 1s) GROUP BY word) GROUP BY window_end", "window_end=window_end, max_n=MAX(COUNT(*))"},
	{"CREATE STREAM my-topic.v2 (x DOUBLE PRECISION, y VARCHAR(20)); INSERT INTO TABLE my-topic.v2 (SELECT a, word FROM s)", "x=a, y=word"},
}

func TestOutputs(t *testing.T) {
	for _, c := range selects {
		if got := describe(compile(t, c[0]).Outputs); got != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestEverydayWordsAreColumns(t *testing.T) {
	for word := range strings.FieldsSeq("key value order end user date timestamp offset count group index interval default Status left limit case all top at window table größe") {
		q := compile(t, fmt.Sprintf("CREATE STREAM t (%[1]s INT); SELECT %[1]s, SUM(t.%[1]s) FROM t WHERE %[1]s > 1 AND 2 < %[1]s GROUP BY %[1]s HAVING %[1]s IN (3)", word))
		if got, want := describe(q.Outputs), fmt.Sprintf("%[1]s=%[1]s, sum_%[1]s=SUM(%[1]s)", word); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWindowSpellings(t *testing.T) {
	for _, clause := range []string{
		"WINDOW 90 SECONDS, SLIDE 1 SECOND", "slide '1' second, window '90' seconds", "WINDOW '1m 30s', SLIDE 1000ms", "WINDOW 1.5 MINUTES, SLIDE INTERVAL '1' SECOND",
	} {
		if got := *compile(t, "SELECT COUNT(*) FROM s OVER ("+clause+")").Last().Window; got != (Window{Size: 90000, Slide: 1000}) {
			t.Errorf("%s: got %+v", clause, got)
		}
	}
}

func TestSetAppliesToWhatFollows(t *testing.T) {
	q := compile(t, `SET batch_size = 5; SET lateness TO 3 seconds; SET idle = '1s'; SET quiet = INTERVAL '2' MINUTE;
		CREATE STREAM t (x INT) WITH (idle = 'off', start = '2025-07-01 12:00', time_zone = 'Europe/Berlin');
		SELECT x FROM t; SET batch_size = 6`)
	o := q.Sources[0].Options
	if q.Settings.BatchSize != 5 || o.Lateness != 3000 || o.Idle != Off || o.Quiet != 120000 || value.FormatTime(*o.Start.At) != "2025-07-01T10:00:00.000Z" {
		t.Errorf("got %+v and %+v", q.Settings, o)
	}
}

func TestKeys(t *testing.T) {
	const grouped = "INSERT INTO t SELECT COUNT(*), word AS w, a FROM s OVER (WINDOW 1s) GROUP BY word, b, a, window_start"
	for declaration, want := range map[string]string{
		"": "w=word, b=b, a=a",
		"CREATE STREAM t (n INT, x STRING, y INT);":                  "x=word, b=b, y=a",
		"CREATE STREAM t (n INT, x STRING, y INT) WITH (key = 'Y');": "y=a",
	} {
		if got := describe(compile(t, declaration+grouped).Key); got != want {
			t.Errorf("%s: got %s, want %s", declaration, got, want)
		}
	}
}

func TestWritersComeBeforeReaders(t *testing.T) {
	script, err := noCatalog().Compile(declared + "CREATE STREAM t (a INT); SELECT a FROM t; INSERT INTO t SELECT a FROM s; INSERT INTO t SELECT b FROM s")
	if err != nil {
		t.Fatal(err)
	}
	if got := list(script.Queries, func(q *Query) string { return q.Name }); got != "t, t_2, select" {
		t.Errorf("got %s", got)
	}
}

func TestMeaning(t *testing.T) {
	const query = "INSERT INTO t SELECT word, b, SUM(a), MAX(d) FROM s OVER (WINDOW 1 MINUTE) WHERE ok GROUP BY word, b"
	stored := compile(t, query)
	for _, c := range []struct{ old, new, aspect string }{
		{"word, b, SUM(a), MAX(d)", "max(D) AS top, b, SUM(a) * 2, word w, SUM(a)", ""},
		{"BY word, b", "BY 2, window_end, s.word HAVING SUM(a) > 1", ""},
		{"s OVER (WINDOW 1 MINUTE) WHERE ok", "(SELECT * FROM s WHERE (ok)) OVER (WINDOW 60s, SLIDE 1m)", ""},
		{"SUM(a)", "AVG(a)", "aggregates"}, {"SUM(a)", "SUM(a + 1)", "aggregates"}, {"BY word, b", "BY word, b HAVING COUNT(*) > 1", "aggregates"},
		{"BY word", "BY ok, word", "grouping"}, {"WHERE ok", "WHERE NOT ok", "filter"}, {"WHERE ok", "", "filter"},
		{"MINUTE", "MINUTE, SLIDE 1s", "window"}, {"INTO t", "INTO u", "target"},
	} {
		q := compile(t, strings.Replace(query, c.old, c.new, 1))
		differences := q.Meaning().Differences(stored.Meaning())
		if aspect, _, _ := strings.Cut(strings.Join(differences, ""), ":"); aspect != c.aspect || len(differences) > 1 {
			t.Errorf("%s: got %q, want a difference in %q", c.new, differences, c.aspect)
		}
		if c.aspect == "" && (!reflect.DeepEqual(q.Last().Calls, stored.Last().Calls) || q.Last().Keys[0].Expr.String() != stored.Last().Keys[0].Expr.String()) {
			t.Errorf("%s means the same, but lays its state out differently", c.new)
		}
	}
}

func TestExplain(t *testing.T) {
	const want = `query t
  read       topic s, or the file given for it
  decode     word STRING, d DOUBLE, a BIGINT, ok BOOLEAN, ts TIMESTAMP
  time       column ts; lateness 2 seconds (on a regular file, nothing is late)
  filter     ok
  route      by word, to 16 shards
  window     10 seconds, sliding by 3 seconds; 7 panes, of 1 second and 2 seconds in turn
  aggregate  MIN(d): FlatFAT tree
  aggregate  SUM(a): inverted (adds the entering pane, subtracts the leaving one)
  filter     MIN(d) > 0
  project    word, SUM(a) AS sum_a
  write      topic t, keyed by word
  commit     exactly-once, after 1000000 records or an interval that tunes itself
`
	if got := compile(t, "INSERT INTO t SELECT word, SUM(a) FROM s OVER (WINDOW 10s, SLIDE 3s) WHERE ok GROUP BY word HAVING MIN(d) > 0").Explain(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// randomExpression returns SQL with the fewest parentheses that PostgreSQL's precedence allows, the
// level of its outermost operator, and the canonical text, which has them all.
func randomExpression(r *rand.Rand, kind byte, depth int) (sql string, level int, canonical string) {
	type rule struct {
		level            int
		written, meaning string
		operands         string // for each, its kind and the least level that it may have bare
	}
	rules := map[byte][]rule{
		'b': {
			{1, "%s OR %s", "", "b1b2"}, {2, "%s AND %s", "", "b2b3"}, {3, "NOT %s", "", "b3"}, {4, "%s IS NULL", "", "b4"}, {4, "%s IS NULL", "", "n4"},
			{5, "%s < %s", "", "n6n6"}, {5, "%s = %s", "", "s6s6"}, {5, "%s <> %s", "", "b6b6"}, {5, "%s IS DISTINCT FROM %s", "", "n6n6"},
			{5, "%s NOT IN (%s, %s)", "NOT (%s IN (%s, %s))", "n6n1n1"}, {5, "%s BETWEEN %s AND %s", "(%[1]s >= %[2]s) AND (%[1]s <= %[3]s)", "n6n6n6"},
		},
		's': {{6, "%s || %s", "", "s6n7"}, {6, "%s || %s", "", "n6s7"}},
		'n': {{7, "%s + %s", "", "n7n8"}, {7, "%s - %s", "", "n7n8"}, {8, "%s * %s", "", "n8n9"}, {8, "%s / %s", "", "n8n9"}, {8, "%s DIV %s", "", "n8n9"}, {8, "%s %% %s", "", "n8n9"}, {9, "- %s", "", "n9"}},
	}[kind]
	if depth <= 0 {
		column := map[byte]string{'b': "ok", 's': "word", 'n': []string{"a", "b", "d"}[r.IntN(3)]}[kind]
		return column, 10, column
	}
	chosen := rules[r.IntN(len(rules))]
	var written, meant []any
	for operand := range slices.Chunk([]byte(chosen.operands), 2) {
		sql, level, canonical := randomExpression(r, operand[0], depth-1-r.IntN(2))
		if level < 10 {
			canonical = "(" + canonical + ")"
		}
		if level < int(operand[1]-'0') {
			sql = "(" + sql + ")"
		}
		written, meant = append(written, sql), append(meant, canonical)
	}
	if chosen.meaning == "" {
		chosen.meaning = chosen.written
	}
	return fmt.Sprintf(chosen.written, written...), chosen.level, fmt.Sprintf(chosen.meaning, meant...)
}

func TestPrecedence(t *testing.T) {
	for seed := range uint64(2000) {
		sql, _, want := randomExpression(rand.New(rand.NewPCG(seed, 0)), 'b', 5)
		if got := compile(t, "SELECT "+sql+" FROM s").Outputs[0].Expr.String(); got != want {
			t.Fatalf("seed %d: %s\n got %s\nwant %s", seed, sql, got, want)
		}
	}
}

// evaluate runs every expression of a plan on one row, which panics if an index or a type is wrong.
func evaluate(t *testing.T, q *Query) {
	var types []value.Type
	run := func(e *expr.Expr) value.Type {
		f := expr.Frame{Len: 1}
		for _, kind := range types {
			c := new(value.Column)
			c.Reset(kind, 1)
			c.Null[0] = kind.Nested()
			f.Columns = append(f.Columns, c)
		}
		if got := expr.NewEvaluator(e).Eval(&f, []int32{0}); got.Type != e.Type {
			t.Fatalf("%s is planned as a %s, and gives a %s", e, e.Type, got.Type)
		}
		return e.Type
	}
	over := func(n *Node, all ...*expr.Expr) {
		types = nil
		for _, c := range n.Columns() {
			types = append(types, c.Type)
		}
		for _, e := range all {
			if e != nil {
				run(e)
			}
		}
	}
	exprs := func(outputs []Output) (all []*expr.Expr) {
		for _, o := range outputs {
			all = append(all, o.Expr)
		}
		return all
	}
	q.From.walk(func(n *Node) {
		for _, in := range n.Inputs {
			over(in.From, slices.Concat(exprs(in.Keys), in.Args, in.Carried, in.Order, []*expr.Expr{in.Filter})...)
		}
		if over(n, n.Condition); n.Op != Aggregate {
			return
		}
		for _, c := range n.Aggregation.Calls {
			if c.Arg != value.Unknown && n.Aggregation.Args[c.Input].Type != c.Arg {
				t.Fatalf("%s has an argument of the wrong type", c.Name)
			}
		}
	})
	over(q.From, slices.Concat(exprs(slices.Concat(q.WithBounds().Outputs, q.Key)), q.Sort, q.Envelope, []*expr.Expr{q.Filter})...)
}

func FuzzCompile(f *testing.F) {
	for _, c := range selects {
		f.Add(c[0])
	}
	for _, c := range mistakes {
		f.Add(strings.Replace(c.sql, "^", "", 1))
	}
	for _, c := range expressions {
		if !strings.Contains(c[0], "REPEAT") {
			f.Add(typed + "SELECT " + c[0] + " FROM v")
		}
	}
	for _, c := range slices.Concat(joinMistakes, overMistakes, compositionMistakes) {
		f.Add(strings.Replace(c.sql, "^", "", 1))
	}
	for _, c := range slices.Concat(joinPlans, overPlans, compositionPlans) {
		f.Add(c[0])
	}
	for _, d := range function.All() {
		f.Add("SELECT " + d.Example + " FROM s")
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkSound(t, declared, text)
		checkSound(t, several, text)
	})
}

// checkSound requires a script to give a mistake with a place, or plans that work. It reports which.
func checkSound(t *testing.T, declarations, text string) (compiles bool) {
	script, err := noCatalog().Compile(declarations + text)
	if err != nil {
		var e *Error
		if !errors.As(err, &e) || e.Line < 1 || e.Column < 1 || strings.HasPrefix(e.Message, "weir cannot compile") || strings.Contains(e.Error(), "\x1b") {
			t.Fatalf("%q: %v", text, err)
		}
		return false
	}
	defer func() {
		if cause := recover(); cause != nil {
			t.Fatalf("%q: %v\n%s", text, cause, debug.Stack())
		}
	}()
	for _, q := range script.Queries {
		if evaluate(t, q); q.Meaning()["source"] == "" || !strings.HasPrefix(q.Explain(), "query ") {
			t.Fatalf("%q: the plan cannot describe itself", text)
		}
	}
	return true
}

func noCatalog() Env { return Env{Defaults: NewDefaults()} }
