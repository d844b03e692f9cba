package sql

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/value"
)

const (
	databaseURL = "url = 'postgres://ann@db.example/crm'"
	withOrders  = "CREATE STREAM orders (id BIGINT, customer BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');\n"
	inDatabase  = withOrders + "CREATE TABLE customers (id BIGINT PRIMARY KEY, tier STRING, notes STRING) WITH (" + databaseURL + ");\n"
	joined      = " FROM orders o JOIN customers c ON c.id = o.customer"
)

func TestMistakesAboutADatabase(t *testing.T) {
	for script, want := range map[string]string{
		inDatabase + "SELECT * FROM customers":                                                              "3:15: table customers is in a database, where rows are only looked up",
		inDatabase + "SELECT 1 FROM customers a JOIN customers b USING (id)":                                "only looked up",
		inDatabase + "INSERT INTO customers SELECT id, 'a', 'b' FROM orders":                                "JDBC sink",
		inDatabase + "SELECT 1 FROM orders o JOIN customers FOR SYSTEM_TIME AS OF o.ts AS c ON c.id = o.id": "takes no AS OF",
		inDatabase + "SELECT c._offset" + joined:                                                            "its rows have no _offset",
		inDatabase + "SELECT 1" + joined + "; DROP TABLE customers":                                         "is used by query",
		"CREATE STREAM s (a BIGINT) WITH (" + databaseURL + ")":                                             "only a TABLE takes the url",
		"CREATE TABLE t (a BIGINT PRIMARY KEY) WITH (cache_ttl = '1s')":                                     "cache_ttl is for a table in a database",
		"CREATE TABLE t WITH (" + databaseURL + ", file = 'x')":                                             "takes no file option",
		"CREATE TABLE t WITH (" + databaseURL + ", cache_size = 5)":                                         "cache_size",
		"SET " + databaseURL: "belongs to one stream or table",
		withOrders + "CREATE TABLE customers WITH (" + databaseURL + "); SELECT 1" + joined: "needs its columns and its primary key",
	} {
		for _, stoodIn := range []bool{false, true} {
			env := Env{Defaults: NewDefaults(), StandsIn: func(*Stream) bool { return stoodIn }}
			if _, err := env.Compile(script); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s\ngives %v\nwant %s", script, err, want)
			}
		}
	}
}

func TestNoMistakeShowsAPassword(t *testing.T) {
	const url = "postgres://ann:hunter2@db/crm"
	for _, script := range []string{
		"CREATE TABLE t WITH (url = '" + url + "')", "CREATE TABLE t (a BIGNIT) WITH (url = '" + url + "')", "CREATE TABLE t WITH (url '" + url + "')",
		"CREATE TABLE t WITH (url = '" + url, "CREATE TABLE t WITH (url = " + url + ")", `CREATE TABLE t WITH (url = "` + url + `")`, "CREATE STREAM t WITH (topic = '" + url + "')",
		"CREATE TABLE t WITH (url 'postgres://ann:hunter2" + strings.Repeat("x", 200) + "@db')", "CREATE TABLE t WITH (" + databaseURL + ", password = 'hunter2')",
		"CREATE TABLE t (a BIGINT PRIMARY KEY) WITH ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://db/crm?password=hunter2', 'password' = 'hunter2')",
	} {
		if _, err := noCatalog().Compile(script); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngives %v", script, err)
		}
	}
}

func compileOne(t *testing.T, env Env, script string) (*Script, *Query) {
	t.Helper()
	env.Defaults = NewDefaults()
	compiled, err := env.Compile(script)
	if err != nil {
		t.Fatal(err)
	}
	q := compiled.Queries[0]
	if again, err := q.Definition.Compile(); err != nil || len(again.Meaning().Differences(q.Meaning())) > 0 || len(again.Databases) != len(q.Databases) {
		t.Fatalf("what is stored of %s is another query: %v", script, err)
	}
	return compiled, q
}

func TestTableInADatabaseIsNoSourceAndKeepsNoState(t *testing.T) {
	script := "SET partitions = 2; SET timestamp = 'ts';" + inDatabase + "INSERT INTO out SELECT c.tier" + joined
	_, q := compileOne(t, Env{}, script)
	if plan := q.Explain(); len(q.Stateful) > 0 || q.Meaning()["source"] != "orders" || strings.Contains(plan, "notes") ||
		!strings.Contains(plan, "customers of postgres://ann@db.example:5432/crm") || !strings.Contains(plan, "for 1 minute, in up to 64 MB") {
		t.Errorf("it has %d steps, the sources %s and the plan\n%s", len(q.Stateful), q.Meaning()["source"], plan)
	}
	_, moved := compileOne(t, Env{}, strings.NewReplacer("db.example", "replica.example", "c.tier", "c.notes").Replace(script))
	if differences := moved.Meaning().Differences(q.Meaning()); len(differences) > 0 {
		t.Errorf("another host and another column would need a reset: %v", differences)
	}
	if _, q = compileOne(t, Env{StandsIn: func(*Stream) bool { return true }}, script); len(q.Stateful) != 1 || len(q.Sources) != 2 {
		t.Errorf("with a stand-in the plan is\n%s", q.Explain())
	}
}

func TestColumnsAndKeyComeFromTheDatabaseOnce(t *testing.T) {
	for declared, want := range map[string]string{"": "id tier", "(tier STRING)": "tier id", "(PRIMARY KEY (ID))": "id tier"} {
		script := withOrders + "CREATE TABLE customers " + declared + " WITH (" + databaseURL + "); INSERT INTO out SELECT c.*" + joined
		compiled, q := compileOne(t, Env{Describe: func(*Stream) ([]value.Field, []string, error) {
			return []value.Field{{Name: "id", Type: value.Bigint}, {Name: "tier", Type: value.String}}, []string{"id"}, nil
		}}, script)
		if _, err := compiled.Objects()[1].Stream(); err != nil || strings.Contains(compiled.Objects()[1].SQL, "BIGINT") {
			t.Errorf("it is declared as %s: %v", compiled.Objects()[1].SQL, err)
		}
		_, q = compileOne(t, Env{Stored: func(string, string) (Definition, bool) { return q.Definition, true }}, script)
		if got := q.Outputs[0].Name + " " + q.Outputs[1].Name; got != want {
			t.Errorf("with %q the columns are %s", declared, got)
		}
	}
}

func TestBroadcastNeverRoutesByWhatADatabaseSays(t *testing.T) {
	const windowed = " FROM orders OVER (WINDOW 1 MINUTE) o JOIN customers c ON c.id = o.customer"
	for query, want := range map[string]Topology{
		"SELECT c.tier" + joined: Broadcast,
		"SELECT o.customer, MAX(c.tier) AS m" + windowed + " WHERE c.notes > '' GROUP BY 1":                                                            Broadcast,
		"SELECT tier, SUM(n) AS n FROM (SELECT id, COUNT(*) AS n FROM orders OVER (WINDOW 1 MINUTE) GROUP BY id) JOIN customers USING (id) GROUP BY 1": Broadcast,
		"SELECT UPPER(c.tier) AS t, COUNT(*)" + windowed + " GROUP BY 1":                                                                               Shuffle,
		"SELECT t, COUNT(*) FROM (SELECT 'a' AS t FROM orders UNION ALL SELECT c.tier" + joined + ") GROUP BY t":                                       Shuffle,
	} {
		if _, q := compileOne(t, Env{}, "SET topology = 'broadcast';"+inDatabase+"INSERT INTO out "+query); q.Settings.Topology != want {
			t.Errorf("%s has the topology %s", query, q.Settings.Topology)
		}
	}
}
