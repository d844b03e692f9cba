package sql

import (
	"errors"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/weir/weir/internal/value"
)

func compileIn(t *testing.T, env Env, script string) *Script {
	t.Helper()
	env.Defaults = NewDefaults()
	compiled, err := env.Compile(script)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func TestADefinitionCompilesAloneToTheSamePlan(t *testing.T) {
	script := compileIn(t, Env{}, `
		SET lateness = '7s'; SET timestamp = 'ts'; SET batch_size = 20; SET time_zone = 'Asia/Tokyo';
		CREATE STREAM "odd name" ("it's" STRING, "a""b" BIGINT, "N" BIGINT, "n" DOUBLE, ts TIMESTAMP) WITH (topic = 'odd', idle = 'off');
		CREATE STREAM keyed WITH (key = 'k', partitions = 3);
		CREATE STREAM typed (a STRING, b DOUBLE);
		INSERT INTO stats SELECT "it's" AS k, SUM("a""b") AS total, MAX(ts) AS ts FROM "odd name" OVER (WINDOW 1 MINUTE) GROUP BY 1;
		INSERT INTO stats SELECT ts AS TS, "N" AS Total, 'x' AS K FROM "odd name";
		CREATE QUERY totals AS INSERT INTO keyed SELECT k, COUNT(*) FROM stats GROUP BY k;
		INSERT INTO typed SELECT * FROM keyed;`)
	for _, q := range script.Queries {
		again, err := q.Definition.Compile()
		if err != nil {
			t.Fatalf("%s: %v", q.Name, err)
		}
		if !maps.Equal(q.Meaning(), again.Meaning()) || q.Settings != again.Settings || q.Changes() != again.Changes() || again.Name != q.Name ||
			!reflect.DeepEqual(q.Outputs, again.Outputs) || !reflect.DeepEqual(q.Key, again.Key) ||
			q.Sources[0].Object() != again.Sources[0].Object() || q.Target.ddl(nil) != again.Target.ddl(nil) {
			t.Errorf("%s was\n%s\nand is now\n%s", q.Name, q.Explain(), again.Explain())
		}
	}
}

func TestDefinitionsDifferOnlyInWhatMatters(t *testing.T) {
	const stream = "CREATE STREAM s (a BIGINT);"
	first := compileIn(t, Env{}, stream+"INSERT INTO o SELECT a FROM s").Queries[0].Definition
	for script, same := range map[string]bool{
		stream + "CREATE OR REPLACE QUERY o AS INSERT INTO o /* why */\n SELECT a  FROM s;": true,
		stream + "INSERT INTO o SELECT a AS b FROM s":                                       false,
		stream + "SET batch_size = 1; INSERT INTO o SELECT a FROM s":                        false,
		"CREATE STREAM s (a BIGINT) WITH (idle = 'off'); INSERT INTO o SELECT a FROM s":     false,
	} {
		if got := compileIn(t, Env{}, script).Queries[0].Definition.Equal(first); got != same {
			t.Errorf("%s: equal is %v", script, got)
		}
	}
}

func TestInferredColumnsAreKeptUntilTheQueryIsReplaced(t *testing.T) {
	columns := []value.Field{{Name: "a", Type: value.Bigint}}
	env := Env{Infer: func(*Stream) ([]value.Field, error) { return columns, nil }}
	const insert = "INSERT INTO o SELECT * FROM s;"
	stored := compileIn(t, env, insert).Queries[0].Definition
	columns = append(columns, value.Field{Name: "b", Type: value.String})
	env.Stored = func(query, _ string) (Definition, bool) { return stored, query == "o" }
	script := compileIn(t, env, insert+"INSERT INTO p SELECT * FROM s")
	if old, fresh := script.Queries[0], script.Queries[1]; !old.Definition.Equal(stored) || len(fresh.Outputs) != 2 {
		t.Errorf("got %d and %d columns, want 1 and 2", len(old.Outputs), len(fresh.Outputs))
	}
	if n := len(compileIn(t, env, "CREATE OR REPLACE QUERY o AS "+insert).Queries[0].Outputs); n != 2 {
		t.Errorf("the replaced query has %d columns, want 2", n)
	}
	cause := errors.New("no such topic")
	if _, err := (Env{Infer: func(*Stream) ([]value.Field, error) { return nil, cause }}).Compile(insert); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestStatementsThatManage(t *testing.T) {
	earlier := compileIn(t, Env{}, "CREATE STREAM s (a BIGINT) WITH (topic = 't'); CREATE QUERY q AS INSERT INTO o SELECT a AS b FROM s")
	q := earlier.Queries[0]
	env := Env{Known: []Object{q.Sources[0].Declaration(), q.Target.Object()}, Submitted: []Definition{q.Definition}}
	script := compileIn(t, env, "SHOW STREAMS; DESCRIBE S; DESC o; DESCRIBE q; EXPLAIN q; EXPLAIN SELECT b FROM o; SHOW queries; DROP QUERY Q; DROP STREAM s; DROP STREAM IF EXISTS s")
	if got := script.Answers[0].Rows; !reflect.DeepEqual(got, [][]string{{"o", "o", "b"}, {"s", "t", "a"}}) {
		t.Errorf("SHOW STREAMS gave %v", got)
	}
	for i, want := range []string{"CREATE STREAM s (\n  a BIGINT\n) WITH (topic = 't');\n", "CREATE STREAM o (\n  b BIGINT\n);\n", "CREATE QUERY q AS INSERT", "query q\n", "query select\n"} {
		if got := script.Answers[i+1].Text; !strings.HasPrefix(got, want) {
			t.Errorf("answer %d is %q, want %q", i+1, got, want)
		}
	}
	if d := script.Drops; len(script.Queries) != 0 || script.Answers[6].Subject != Queries || len(d) != 2 || d[0].Name != "q" || d[1].Kind != StreamKind {
		t.Errorf("got %+v", script)
	}
	env.Defaults = NewDefaults()
	for text, want := range map[string]string{
		"DROP STREAM o": "never declared", "DROP STREAM ss": "Did you mean s?", "DROP TOPIC t": "never deletes", "DROP q": "STREAM or QUERY",
		"EXPLAIN qq": "Did you mean q?", "SHOW STREAM": "Did you mean STREAMS?", "DROP STREAM s; SELECT a FROM s": "not declared",
		"SELECT a FROM s; DROP STREAM s": "is used by", "INSERT INTO x SELECT a FROM s; DROP QUERY x": "same script",
	} {
		if _, err := env.Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestSplit(t *testing.T) {
	statements, rest := Split("-- a;\nSET a = ';';; create or replace query q AS x; SELECT \"\" # 1; /* ; */ DROP 'it;")
	want := []Statement{{"SET a = ';';", Set}, {"create or replace query q AS x;", Insert}, {`SELECT "" # 1;`, Select}}
	if !reflect.DeepEqual(statements, want) || rest != "DROP 'it;" {
		t.Errorf("got %v and %q", statements, rest)
	}
	for text, want := range map[string]string{"SHOW x; -- done": "", "/* ; ": "/* ; ", "": ""} {
		if _, rest := Split(text); rest != want {
			t.Errorf("%q left %q", text, rest)
		}
	}
}
