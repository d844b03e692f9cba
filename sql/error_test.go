package sql

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

const declared = "CREATE STREAM s (a BIGINT, b BIGINT, d DOUBLE, word STRING, ok BOOLEAN, ts TIMESTAMP) WITH (timestamp = 'ts');\n"

func refusal(t *testing.T, script string) *Error {
	t.Helper()
	var e *Error
	if _, err := noCatalog().Compile(script); !errors.As(err, &e) {
		t.Errorf("%.200s: got %v, want a mistake", script, err)
		return &Error{}
	}
	return e
}

// mistake has a ^ where the error must point.
type mistake struct{ sql, message, fix string }

var mistakes = []mistake{
	{"^SELCT a FROM s", "expected a statement", "Did you mean SELECT?"},
	{"SELECT a ^FORM s", "expected a comma or FROM", "Did you mean FROM?"},
	{"SELECT a FROM ^'logs/a.csv'", "not a file", "--input data=logs/a.csv"},
	{"CREATE TABLE ^t (PRIMARY KEY (id)) WITH (file = 't.csv')", "not inferred", "DESCRIBE"},
	{"CREATE TABLE ^t (id INT)", "needs a primary key", "Add PRIMARY KEY"},
	{"SELECT 1 + 1^", "expected a comma or FROM", "add FROM"},
	{"SELECT * ^EXCEPT (a) FROM s", "expected a comma or FROM", "list the columns"},
	{"SELECT a, ^FROM s", "expected a column", "Remove the comma"},
	{"SELECT a AS ^FROM s", "expected a name", ""},
	{"SELECT a AS ^'x' FROM s", "single quotes make a string", `Write "x"`},
	{"SELECT TOP ^10 a FROM s", "expected a comma or FROM", "LIMIT 10"},
	{"SELECT ^wrod FROM s", `there is no column "wrod"`, "Did you mean word?"},
	{`SELECT ^"WORD" FROM s`, "there is no column", "Did you mean word?"},
	{"SELECT ^t.a FROM s AS x", `there is no "t" in FROM`, "Did you mean x?"},
	{"SELECT a, ^a FROM s", "two columns are called", "AS"},
	{"SELECT ^1a FROM s", "is not a number", "needs quotes"},
	{"SELECT ^922337203685477580892233720368547758080 FROM s", "outside the range of DECIMAL(38,0)", ""},
	{"SELECT a FROM ^'s'", "single quotes make a string", `Write "s"`},
	{"SELECT a FROM s ^WERE a > 1", "expected OVER, WHERE", "Did you mean WHERE?"},
	{"SELECT a FROM s ^SELECT b FROM s", "unexpected", "semicolon"},
	{"CREATE STREAM h (t TIMESTAMP) WITH (timestamp = 't', history = ^'a.csv')", "history needs history_until", "Add history_until"},
	{"CREATE STREAM h (t TIMESTAMP) WITH (timestamp = 't', history_until = ^'2025-01-01')", "history_until needs history", "Add history"},
	{"CREATE STREAM h WITH (history = 'a.csv', history_until = ^'1 day ago')", "is not a time", ""},
	{"CREATE STREAM h WITH (history = 'a.csv', history_until = '2025-01-01', start = ^'latest')", "could leave a gap", "Leave start out"},
	{"CREATE TABLE h (k STRING, PRIMARY KEY (k)) WITH (history = ^'a.csv', history_until = '2025-01-01')", "only a STREAM", "file ="},
	{"SET ^history = 'a.csv'", "belongs to one stream", ""},
	{"SELECT a FROM s WHERE^", "found the end of the script", ""},
	{"SELECT a FROM s WHERE ^a", "needs a condition", "Compare it"},
	{`SELECT a FROM s WHERE word = ^"hello"`, "there is no column", "a string is written 'hello'"},
	{"SELECT a FROM s WHERE word = ^‘x’", "curly quote", "plain quotes"},
	{"SELECT a FROM s WHERE word = ^'x", "never closed", "Close it"},
	{"SELECT a FROM s WHERE word = ^'\xe9'", "not UTF-8", "Save the script"},
	{"SELECT a FROM s WHERE word ^= 1", "cannot compare", "single quotes"},
	{"SELECT a FROM s WHERE '1' IN (^'x', 1)", "'x' is not a BIGINT", ""},
	{"SELECT a FROM s WHERE ts > ^'10/03/2025'", "either way round", ""},
	{"SELECT a FROM s WHERE ts ^> 2025-03-10", "cannot compare", "Write a time as"},
	{"SELECT a FROM s WHERE a ^=> 1", "expected the end", ">="},
	{"SELECT a FROM s WHERE ok ^&& ok", "unexpected character", "Write AND"},
	{"SELECT a FROM s WHERE a ^NOT NULL", "expected the end", "IS NOT NULL"},
	{"SELECT a FROM s WHERE word = 'é' AND 1 < a ^< 5", `unexpected "<"`, "Parentheses"},
	{"SELECT a FROM s WHERE a ^BETWEEN 1 OR 2", "BETWEEN has no AND", "low AND high"},
	{"SELECT a FROM s WHERE (a > 1^", `expected an operator or ")"`, ""},
	{"SELECT a FROM s WHERE ^SUM(a) > 1", "cannot be used in WHERE", "HAVING"},
	{"SELECT a + 1 AS next FROM s WHERE ^next > 1", "there is no column", "cannot use its names"},
	{"SELECT a FROM s ^// note", `unexpected "//"`, "A comment starts with --"},
	{"SELECT a FROM s ^/* note", "never ends", "*/"},
	{"SELECT ^word + 'x' FROM s", "needs numbers", "||"},
	{"SELECT ok ^|| ok FROM s", "joins strings", "write OR"},
	{"SELECT ^CUONT(*) FROM s", "function CUONT", "Did you mean COUNT?"},
	{"SELECT COUNT(^) FROM s", "expected a column", "COUNT(*)"},
	{"SELECT ^SUM(*) FROM s", "only COUNT takes *", "Name a column"},
	{"SELECT SUM(^word) FROM s", "SUM does not take word", "CAST"},
	{"SELECT SUM(^MAX(a)) FROM s", "another aggregate", ""},
	{"SELECT ^word, COUNT(*) FROM s", "neither in GROUP BY", "Add GROUP BY word"},
	{"SELECT COUNT(*) FROM s GROUP BY ^'word'", "every row in one group", `Write "word"`},
	{"SELECT a FROM s GROUP BY ^2", "not the position", ""},
	{"SELECT a FROM s GROUP BY a ^WHERE ok", "expected the end", "in the order"},
	{"SELECT ^window_end, COUNT(*) FROM s", "needs a window", "OVER (WINDOW"},
	{"SELECT COUNT(*) FROM s AS x ^OVER (WINDOW 1 MINUTE)", "before the alias", "OVER (WINDOW"},
	{"SELECT COUNT(*) FROM s ^WINDOW TUMBLING (SIZE 1 MINUTE)", "with OVER", "OVER (WINDOW"},
	{"SELECT COUNT(*) FROM ^TABLE(TUMBLE(TABLE s))", "with OVER", "OVER (WINDOW"},
	{"SELECT COUNT(*) FROM s OVER ^WINDOW 1 MINUTE", `expected "("`, "OVER (WINDOW"},
	{"SELECT COUNT(*) FROM s OVER (^1 MINUTE)", "expected WINDOW, SLIDE", "OVER (WINDOW"},
	{"SELECT COUNT(*) FROM s OVER (WINDOW 10 ^SECNDS)", "expected a unit", "Did you mean SECONDS?"},
	{"SELECT COUNT(*) FROM s OVER (WINDOW ^0 SECONDS)", "cannot be zero", "above zero"},
	{"SELECT COUNT(*) FROM s OVER (WINDOW 1 DAY, ^SLIDE 1 MILLISECOND)", "past the limit", "longer SLIDE"},
	{"SELECT COUNT(*) FROM s ^OVER (SLIDE 1 SECOND)", "SLIDE needs a WINDOW", "OVER (WINDOW"},
	{"^SELECT SUM(n) FROM (SELECT COUNT(*) AS n FROM s)", "running total", "counted twice"},
	{"INSERT INTO t SELECT COUNT(*) AS n FROM s; ^SELECT SUM(n) FROM t", "running total", "counted twice"},
	{"INSERT INTO t SELECT * FROM s; INSERT INTO ^s SELECT * FROM t", "t -> s -> t", "another stream"},
	{"INSERT INTO t ^VALUES (1)", "not VALUES", "weir produce"},
	{"CREATE STREAM t (x BIGINT); INSERT INTO ^t SELECT word FROM s", "is a BIGINT, but the query gives it word", "in order"},
	{"CREATE STREAM t (x BIGINT); INSERT INTO ^t SELECT a, b FROM s", "has 1 columns", ""},
	{`INSERT INTO t SELECT a, b FROM s; INSERT INTO ^t SELECT a, b AS "A" FROM s`, "column a of stream t twice", ""},
	{"CREATE STREAM clicks (x INT); SELECT x FROM ^clikcs", "not declared", "Did you mean clicks?"},
	{"CREATE STREAM ^S (x INT)", "already exists", "once"},
	{"CREATE STREAM t (x INT, ^X INT)", "declared twice", ""},
	{"CREATE STREAM t (x INT,^)", "expected the name of a column", "Remove the comma"},
	{"CREATE STREAM t (x ^BIGNT)", "expected a type", "Did you mean BIGINT?"},
	{"CREATE STREAM t (x ^DATE)", "no type DATE", "Use TIMESTAMP"},
	{"CREATE STREAM t (x INT ^NOT NULL)", "cannot be NOT NULL", "Leave it out"},
	{"CREATE STREAM t (x INT, ^PRIMARY KEY (x))", "no PRIMARY KEY", "key = "},
	{"CREATE STREAM t (user^-id INT)", "expected a type", "double quotes"},
	{"CREATE STREAM t (x BOOL) WITH (timestamp = ^'x')", "is a BOOLEAN", "holds a time"},
	{"CREATE STREAM t (x INT) WITH (^latness = '1s')", "did you mean lateness?", ""},
	{"CREATE STREAM t (x INT) WITH (lateness = ^5)", "not a duration", ""},
	{"CREATE STREAM t (x INT) WITH (time_zone = ^'Local')", "not a time zone", ""},
	{"CREATE STREAM t (x INT) WITH (^shards = 2)", "write SET shards", ""},
	{"SET batch_size = ^0", "from 1 to", ""},
	{"SET guarantee = at^-least-once", "expected the end", "single quotes"},
	{"SET ^'auto.offset.reset' = 'latest'", "did you mean start?", ""},
	{"^DELETE FROM s", "weir has no DELETE", ""},
	{"^PRINT s", "weir has no PRINT", "weir tail"},
	{"^TERMINATE q", "weir has no TERMINATE", "DROP QUERY"},
	{"CREATE ^FUNCTION f AS 1", "weir has no CREATE FUNCTION", "in Go"},
	{"SELECT * FROM s ^MATCH_RECOGNIZE (PATTERN (a))", "weir has no MATCH_RECOGNIZE", "LAG"},
}

func TestMistakes(t *testing.T) { checkMistakes(t, declared, mistakes) }

// checkMistakes takes one line of declarations to put before each.
func checkMistakes(t *testing.T, declarations string, all []mistake) {
	t.Helper()
	for _, c := range all {
		before, after, _ := strings.Cut(c.sql, "^")
		e, column := refusal(t, declarations+before+after), utf8.RuneCountInString(before)+1
		if e.Line != 2 || e.Column != column || !strings.Contains(e.Message, c.message) || !strings.Contains(e.Fix, c.fix) || c.fix == "" && e.Fix != "" {
			t.Errorf("%s: got\n%v\nwant 2:%d, %q and %q", c.sql, e, column, c.message, c.fix)
		}
	}
}

func TestErrorLayout(t *testing.T) {
	const want = "3:14: there is no column \"wrod\"\n  SELECT '日本', wrod FROM s\n                 ^\nDid you mean word?"
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		script := strings.ReplaceAll(declared+"-- note\nSELECT\t'日本', wrod FROM s\n;", "\n", ending)
		if got := refusal(t, script).Error(); got != want {
			t.Errorf("with %q: got\n%s\nwant\n%s", ending, got, want)
		}
	}
}

func TestUnbuiltFeaturesAreNamed(t *testing.T) {
	for _, c := range [][2]string{
		{"subquery", "SELECT a FROM s WHERE a IN (SELECT b FROM s)"}, {"subquery", "SELECT a FROM s WHERE EXISTS (SELECT b FROM s)"},
	} {
		if e := refusal(t, declared+c[1]); !strings.Contains(e.Message, c[0]) || !strings.Contains(e.Message, "not supported") {
			t.Errorf("%s: got %q, which does not refuse %s", c[1], e.Message, c[0])
		}
	}
}

func numbered(format string, n int, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

// chained is numbered from 1, and also gives each item the number before its own.
func chained(format string, n int, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1, i)
	}
	return strings.Join(items, separator)
}

// doubled is a short subquery whose column a, written out, has 2^n terms.
func doubled(n int) string {
	return strings.Repeat("(SELECT a + a AS a FROM ", n) + "s" + strings.Repeat(")", n)
}

// Several of these would run for hours if their limit were checked after the work.
func TestLimits(t *testing.T) {
	repeat := strings.Repeat
	for _, c := range [][2]string{
		{"1 MB", repeat(" ", MaxScriptBytes)},
		{"100 levels", "SELECT " + repeat("(", 10000)},
		{"100 levels", repeat("SELECT * FROM (", 1000)},
		{"5000 operators", "SELECT " + repeat("NOT ", 6000) + "ok FROM s"},
		{"100000 terms", "SELECT a FROM " + doubled(60)},
		{"100000 terms", "SELECT " + repeat("(", 60) + "ok" + repeat(" BETWEEN ok AND ok)", 60) + " FROM s GROUP BY ok, a + 1"},
		{"100000 terms", repeat("SELECT a || a AS a FROM (", 15) + "SELECT '" + repeat("x", 100000) + "' AS a FROM s" + repeat(")", 15)},
		{"500000 terms", "SELECT " + numbered("a AS c%d", 1000, ",") + " FROM " + doubled(15)},
		{"2000 columns", "SELECT " + numbered("%d", 2001, ",") + " FROM s"},
		{"2000 columns", "SELECT 1 FROM s GROUP BY " + numbered("a + %d", 2001, ",")},
		{"2000 columns", "CREATE STREAM t (" + numbered("c%d INT", 2001, ",") + ")"},
		{"5000 statements", repeat("SET shards = 1;", 5001)},
		{"200 operations", "CREATE VIEW v0 AS SELECT a FROM s;" + chained("CREATE VIEW v%d AS SELECT a FROM v%d UNION ALL SELECT a FROM v%[2]d", 60, ";")},
		{"200 operations", "WITH v0 AS (SELECT a FROM s)," + chained("v%d AS (SELECT a FROM v%d UNION ALL SELECT a FROM v%[2]d)", 60, ",") + " SELECT a FROM v60"},
		{"100 levels", "CREATE VIEW v0 AS SELECT 1 FROM s;" + chained("CREATE VIEW v%d AS SELECT 1 FROM v%d", 200, ";")},
		{"500000 terms", "CREATE VIEW v AS SELECT 1" + repeat("+1", 4000) + " FROM s;" + numbered("CREATE VIEW v%d AS SELECT 1 FROM v", 4000, ";")},
		{"500000 terms", "SELECT " + numbered("LAG(%d) OVER w", 1000, ",") + " FROM s WINDOW w AS (ORDER BY 1" + repeat("+1", 4000) + ")"},
		{"200 queries", "WITH " + numbered("v%d AS (SELECT a FROM s)", 20000, ",") + " SELECT a FROM s"},
		{"32 streams", numbered("CREATE STREAM t%d (a INT);", 33, "") + numbered("SELECT a FROM t%d", 33, " UNION ALL ")},
		{"200 joins", "SELECT 1 FROM s" + repeat(", s", 201)},
		{"200 queries", repeat("SELECT a FROM s;", 201)},
	} {
		if e := refusal(t, declared+c[1]); !strings.Contains(e.Message, c[0]) || len(e.Error()) > 600 {
			t.Errorf("%.60s: got %.700v, want the limit of %s", c[1], e, c[0])
		}
	}
}

func TestLongExpressionTakesLinearWork(t *testing.T) {
	work := func(terms int) float64 {
		return testing.AllocsPerRun(1, func() { compile(t, "SELECT a"+strings.Repeat(" + a", terms)+" FROM s GROUP BY a, b + 1") })
	}
	if short, long := work(400), work(4000); long > 20*short {
		t.Errorf("ten times the terms took %.0f times the allocations", long/short)
	}
}
