//go:build unix

package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/postgres/pgtest"
)

// verbatim starts a command whose arguments are not expanded, with no PG variables but those given.
func (w *world) verbatim(variables []string, stdin string, args ...string) *process {
	w.t.Helper()
	cmd := exec.Command(binary, args...)
	cmd.Env = append(slices.DeleteFunc(bareEnvironment(), func(variable string) bool { return strings.HasPrefix(variable, "PG") }), variables...)
	cmd.Stdin = strings.NewReader(stdin)
	return w.launch(cmd)
}

// shop is a database, with the ways in which a user would reach it.
type shop struct {
	*world
	*pgtest.Cluster
}

func (s shop) password() []string { return []string{"PGPASSWORD=" + s.Password} }

func (s shop) table(columns, table string) string {
	return fmt.Sprintf("CREATE TABLE t %s WITH (url = '%s', table = '%s');\n", columns, s.URL, strings.ReplaceAll(table, "'", "''"))
}

// lookUp runs a script on records from standard input.
func (s shop) lookUp(script string, records ...string) *process {
	s.t.Helper()
	return s.verbatim(s.password(), strings.Join(records, "\n"), "run", "-e", script, "--input", "s=-")
}

func (p *process) prints(rows ...string) *process {
	if p.world.t.Helper(); !slices.Equal(p.exits(0).printed(), rows) {
		p.world.t.Fatalf("%s\nprints\n%s\nwant\n%s", p.cmd.Args[3], p.stdout.String(), strings.Join(rows, "\n"))
	}
	return p
}

func TestLookupsInPostgreSQL(t *testing.T) {
	t.Parallel()
	cluster := pgtest.New(t)
	cluster.Exec(`CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN small AS int CHECK (VALUE < 100); CREATE DOMAIN feeling AS mood;
		CREATE DOMAIN price AS numeric(6,2); CREATE TYPE pair AS (a int, b text);
		CREATE SCHEMA "Off path"; CREATE EXTENSION citext SCHEMA "Off path"; CREATE DOMAIN email AS "Off path".citext;
		CREATE TABLE customers (id int PRIMARY KEY, name text, region text);
		INSERT INTO customers SELECT i, 'n' || i, 'r' || i % 3 FROM generate_series(1, 200000) i; ANALYZE customers`)
	for name, test := range map[string]func(shop){
		"types": shop.testTypes, "keys": shop.testKeys, "names": shop.testNames, "mistakes": shop.testMistakes,
		"sessions": shop.testSessions, "passwords": shop.testPasswords, "server": shop.testServer,
	} {
		t.Run(name, func(t *testing.T) { test(shop{newSerialWorld(t), cluster}) })
	}
}

func (s shop) testTypes() {
	var columns, values, described, want []string
	for i, c := range [][4]string{
		{"int2", "-32768", "BIGINT", "-32768"}, {"int8", "9223372036854775807", "BIGINT", "9223372036854775807"}, {"small", "7", "BIGINT", "7"},
		{"numeric(38,4)", "1234567890123456789012345678901234.5678", "DECIMAL(38,4)", "1234567890123456789012345678901234.5678"},
		{"numeric", "0.5", "DECIMAL(38,9)", "0.500000000"}, {"numeric(40,0)", "1e39", "STRING", `"1` + strings.Repeat("0", 39) + `"`}, {"price", "1.5", "DECIMAL(6,2)", "1.50"},
		{"float4", "0.1", "DOUBLE", "0.1"}, {"float8", "0.30000000000000004", "DOUBLE", "0.30000000000000004"}, {"float8", "'NaN'", "DOUBLE", "null"},
		{"text", `E'é"\\\n'`, "STRING", `"é\"\\\n"`}, {"char(5)", "'ab'", "STRING", `"ab"`}, {"text", "NULL", "STRING", "null"}, {"bool", "true", "BOOLEAN", "true"},
		{"uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "STRING", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`}, {"feeling", "'ok'", "STRING", `"ok"`},
		{"timestamptz", "'2025-03-10 11:00:05.1239+01'", "TIMESTAMP", `"2025-03-10T10:00:05.123Z"`}, {"timestamp", "'1800-03-10 10:00'", "TIMESTAMP", `"1800-03-10T10:00:00.000Z"`},
		{"date", "'2025-03-10'", "TIMESTAMP", `"2025-03-10T00:00:00.000Z"`}, {"json", `'{"b": 1,  "a": [9007199254740993]}'`, "JSON", `{"a":[9007199254740993],"b":1}`},
		{"jsonb", `'"x"'`, "JSON", `"x"`}, {"int8[]", "'{1,NULL}'", "ARRAY<BIGINT>", "[1,null]"}, {"mood[]", "'{ok}'", "ARRAY<STRING>", `["ok"]`},
		{"price[]", "'{2}'", "ARRAY<DECIMAL(6,2)>", "[2.00]"}, {"timestamptz[]", "'{2025-03-10 10:00Z}'", "ARRAY<TIMESTAMP>", `["2025-03-10T10:00:00.000Z"]`},
		{"pair", "(1, 'x')", "JSON", `{"a":1,"b":"x"}`}, {"bytea", `'\x00ff'`, "STRING", `"\\x00ff"`}, {"inet", "'192.0.2.1'", "STRING", `"192.0.2.1"`},
		{"char(3)[]", "'{a}'", "ARRAY<STRING>", `["a"]`}, {"email", "'Ann'", "STRING", `"Ann"`},
	} {
		name := fmt.Sprint("c", i)
		columns, values, described, want = append(columns, name+" "+c[0]), append(values, c[1]), append(described, name+" "+c[2]+","), append(want, `"`+name+`":`+c[3])
	}
	s.Exec("CREATE TABLE typed (id int PRIMARY KEY, " + strings.Join(columns, ", ") + "); INSERT INTO typed VALUES (1, " + strings.Join(values, ", ") + ")")
	s.verbatim(s.password(), "", "run", "-e", s.table("", "typed")+"DESCRIBE t").exits(0).mentions(append(described, "PRIMARY KEY (id)")...)
	s.lookUp(s.table("", "typed")+"SELECT t.* FROM s JOIN t ON t.id = s.k", `{"k":1}`).prints(`{"id":1,` + strings.Join(want, ",") + "}")

	s.Exec(`CREATE TABLE unfit (id int PRIMARY KEY, n numeric, at timestamptz, doc jsonb DEFAULT '{"a": {"b": 7}}', unused text DEFAULT 'x');
		INSERT INTO unfit VALUES (1, 1.25, NULL), (2, 1.255, NULL), (3, 'NaN', NULL), (4, 1, 'infinity'), (5, 1, '0044-03-15 BC'), (6, 1, '12025-01-01')`)
	s.lookUp(s.table("(id BIGINT, n DECIMAL(5,2), at TIMESTAMP, doc STRUCT<a STRUCT<b BIGINT>>, unused BIGINT)", "unfit")+"SELECT n, at, doc.a.b FROM s LEFT JOIN t USING (id)",
		`{"id":1}`, `{"id":2}`, `{"id":3}`, `{"id":4}`, `{"id":5}`, `{"id":6}`).prints(`{"n":1.25,"at":null,"b":7}`).
		mentions(`the row of table t with id = 2 does not fit: column n: "1.255" is not a DECIMAL(5,2)`, "id = 3", "id = 4", "id = 5", "id = 6")

	s.Exec("CREATE TABLE dated AS SELECT 1 AS id, date '2025-03-10' AS day")
	dated := s.table("(PRIMARY KEY (id))", "dated") + "SELECT day FROM s JOIN t USING (id)"
	s.lookUp("SET time_format = '%d/%m/%Y';"+dated, `{"id":1}`).prints(`{"day":"2025-03-10T00:00:00.000Z"}`)
	s.lookUp("SET time_format = '%Y-%d-%m';"+dated, `{"id":1}`).exits(2).mentions("time_format would misread column day")
}

func (s shop) testKeys() {
	for i, c := range []struct {
		column, stored, declared string
		match, miss              []string
	}{
		{"int4", "7", "BIGINT", []string{"7"}, []string{"4294967303", "-9223372036854775808", "null"}},
		{"small", "7", "NUMBER", []string{"7", "7.0"}, []string{"7.5", "1e300", "100"}},
		{"int8", "7", "STRING", []string{`"7"`}, []string{`"x"`, `""`, `"99999999999999999999"`}},
		{"numeric(4,2)", "1.5", "DECIMAL(9,3)", []string{"1.5"}, []string{"1.501", "12345"}},
		{"float4", "0.1", "DOUBLE", []string{"0.1"}, []string{"0.1000000001", "1e300", "1e-300"}},
		{"varchar(9)", `'a"b\,{''}'`, "STRING", []string{`"a\"b\\,{'}"`}, []string{`"a\u0000"`, `"NULL"`, `"'; DROP TABLE customers; --"`, `"a\"b\\,{'}xx"`}},
		{"char(3)", "'ab'", "STRING", []string{`"ab"`, `"ab "`}, []string{`"a"`, `"ab x"`}},
		{"text", "'12'", "BIGINT", []string{"12"}, []string{"1"}},
		{"uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "STRING", []string{`"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`, `"A0EEBC999C0B4EF8BB6D6BB9BD380A11"`}, []string{`"x"`, `"a-0eebc999c0b4ef8bb6d6bb9bd380a11"`}},
		{"feeling", "'ok'", "STRING", []string{`"ok"`}, []string{`"glad"`, `"sad"`}},
		{"email", "'Ann'", "STRING", []string{`"Ann"`, `"aNN"`}, []string{`"An"`}},
		{"bool", "true", "BOOLEAN", []string{"true"}, []string{"false"}},
		{"date", "'2025-03-10'", "TIMESTAMP", []string{`"2025-03-10"`}, []string{`"2025-03-10 10:00"`, `"0000-01-01"`}},
		{"date", "current_date", "STRING", nil, []string{`"today"`, `"2025-02-30"`}},
		{"timestamp", "'2025-03-10 10:00'", "TIMESTAMP", []string{`"2025-03-10T11:00+01:00"`}, []string{`"2025-03-10 10:00:00.001"`}},
		{"timestamptz", "'2025-03-10 10:00Z'", "TIMESTAMP", []string{`"2025-03-10 10:00"`}, []string{`"2025-03-10 15:45"`}},
		{"inet", "'192.0.2.1'", "STRING", []string{`"192.0.2.1"`}, []string{`"x"`, `"192.0.2.2"`, `"300.1.1.1"`}},
	} {
		table := fmt.Sprint("keyed", i)
		s.Exec(fmt.Sprintf("CREATE TABLE %s (k %s PRIMARY KEY, n int); INSERT INTO %[1]s VALUES (%[3]s, 1)", table, c.column, c.stored))
		var records, want []string
		for place, key := range slices.Concat(c.miss, c.match) {
			if records, want = append(records, `{"k":`+key+`}`), append(want, `{"n":1}`); place < len(c.miss) {
				want[place] = `{"n":null}`
			}
		}
		s.lookUp("CREATE STREAM s (k "+c.declared+");"+s.table("(k "+c.declared+" PRIMARY KEY, n BIGINT)", table)+"SELECT n FROM s LEFT JOIN t USING (k)", records...).prints(want...)
	}
}

func (s shop) testNames() {
	s.Exec(`CREATE SCHEMA "My ""Schema"; CREATE TABLE "My ""Schema"."Odd; table" ("order" int, "Line ""No""" text, "Total" int, UNIQUE ("Line ""No""", "order"));
		INSERT INTO "My ""Schema"."Odd; table" VALUES (1, 'a', 10), (1, 'b', 20), (2, 'a', 30)`)
	for _, table := range []string{`"My ""Schema"."Odd; table"`, `My "Schema.Odd; table`} {
		s.lookUp(s.table("(total BIGINT)", table)+`SELECT total FROM s JOIN t ON t.order = s.o AND t."Line ""No""" = s.l`,
			`{"o":2,"l":"a"}`, `{"o":2,"l":"b"}`, `{"o":1,"l":"b"}`).prints(`{"total":30}`, `{"total":20}`)
	}
	s.verbatim(s.password(), "CREATE TABLE Customers WITH (url = '"+s.URL+"');\nSELECT name FROM s JOIN customers USING (id);\n",
		"shell", "--output", "json", "--input", "s="+s.file("s.jsonl", `{"id":5}`)).exits(0).mentions(`{"name":"n5"}`)
}

func (s shop) file(name, content string) string {
	path := filepath.Join(s.t.TempDir(), name)
	must(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s shop) testMistakes() {
	const query = "SELECT t.* FROM s JOIN t USING (id)"
	s.Exec("CREATE VIEW divided AS SELECT id, 1 / (id - 1) AS n FROM customers; CREATE TABLE twice AS SELECT 1 AS id FROM generate_series(1, 2)")
	for script, want := range map[string]string{
		s.table("(id BIGINT PRIMARY KEY)", "custmers"):                    `there is no table "custmers"; did you mean public.customers?`,
		s.table("", "x; DROP TABLE customers"):                            "this user can read",
		s.table("(id BIGINT PRIMARY KEY, nami STRING)", "customers"):      `public.customers has no column "nami"; did you mean name?`,
		s.table("(id BIGINT)", "divided"):                                 "has no primary key or unique index",
		strings.Replace(s.table("", "customers"), "/postgres'", "/x'", 1): `database "x" does not exist`,
	} {
		s.lookUp(script+query, `{"id":1}`).exits(2).mentions(want)
	}
	s.lookUp(s.table("(id BOOLEAN PRIMARY KEY)", "customers")+query, `{"id":true}`).exits(2).mentions("has the type integer; declare it as BIGINT")
	s.lookUp(s.table("(id BIGINT PRIMARY KEY)", "twice")+query, `{"id":1}`).exits(1).mentions("twice has several rows with id = 1", "public.twice has no index on id")
	s.lookUp(s.table("(id BIGINT PRIMARY KEY, n BIGINT)", "divided")+query, `{"id":1}`).exits(1).mentions("division by zero")
}

func (s shop) testSessions() {
	s.Exec(`CREATE VIEW seen AS SELECT 1 AS id, current_setting('transaction_read_only') AS read_only, current_setting('statement_timeout') AS timeout, current_query() AS query`)
	s.lookUp(s.table("(PRIMARY KEY (id))", "seen")+"SELECT read_only, timeout FROM s JOIN t USING (id)", `{"id":1}`).prints(`{"read_only":"on","timeout":"10s"}`)
	s.lookUp(s.table("(PRIMARY KEY (id))", "seen")+"SELECT STRPOS(query, '$1') > 0 AS bound, query LIKE '%timeout%' AS unused FROM s JOIN t USING (id)", `{"id":1}`).prints(`{"bound":true,"unused":false}`)

	s.Exec("CREATE TABLE large (LIKE customers INCLUDING ALL); INSERT INTO large SELECT * FROM customers; ANALYZE large")
	var records []string
	for i := range 3000 {
		records = append(records, fmt.Sprintf(`{"id":%d}`, 61*i))
	}
	s.lookUp(s.table("", "large")+"SELECT COUNT(name) AS n FROM s JOIN t USING (id)", records...).exits(0).mentions(`{"n":2999}`)
	s.await("the index has been used for every key", func() bool {
		return s.Exec("SELECT idx_scan >= 3000 FROM pg_stat_user_tables WHERE relname = 'large'") == "t"
	})
}

func (s shop) testPasswords() {
	script := s.table("(id BIGINT PRIMARY KEY, name STRING)", "customers") + "SELECT name FROM s JOIN t USING (id)"
	run := func(script string, variables ...string) *process {
		return s.verbatim(variables, `{"id":1}`, "run", "-e", script, "--input", "s=-")
	}
	run(script, "PGPASSFILE="+s.file("pgpass", fmt.Sprintf("127.0.0.1:%d:*:weir:%s\n", s.Port, strings.ReplaceAll(s.Password, ":", `\:`)))).prints(`{"name":"n1"}`)
	run(strings.Replace(script, s.URL, s.URL+"?password_file="+s.file("password", "\ufeff"+s.Password+" \r\n\r\n"), 1), "PGPASSWORD=wrong").prints(`{"name":"n1"}`)
	wide := "\xff\xfe" + strings.Join(strings.Split(s.Password+"\r\n", ""), "\x00") + "\x00" // as PowerShell writes a file
	run(strings.Replace(script, s.URL, s.URL+"?password_file="+s.file("password", wide), 1)).prints(`{"name":"n1"}`)
	run(script, "PGPASSWORD=hunter2").exits(2).mentions("password authentication failed", "PGPASSWORD").neverSaid("hunter2")
	run(strings.Replace(script, "weir@", "weir:hunter2@", 1)).exits(2).mentions("must not hold a password").neverSaid("hunter2")
	run(strings.Replace(script, "table =", "password = 'hunter2', table =", 1)).exits(2).mentions("comes from PGPASSWORD").neverSaid("hunter2")
	run(strings.Replace(script, s.URL, "jdbc:"+s.URL, 1)).exits(2).mentions("HOST:PORT/DATABASE")
	for parameter, want := range map[string]string{"sslmode=require": "server refused TLS", "require_auth=md5": "require_auth", "channel_binding=require": "channel binding"} {
		run(strings.Replace(script, s.URL, s.URL+"?"+parameter, 1), s.password()...).exits(2).mentions(want)
	}
	s.verbatim(nil, "", "serve", "--listen", "127.0.0.1:0", "--brokers", s.route, "--state-dir", s.stateDir, "--database", strings.Replace(s.URL, "weir@", "weir:hunter2@", 1)).
		exits(2).mentions("must not hold a password").neverSaid("hunter2")
	s.verbatim(nil, `{"id":1}`, "run", "-e", script, "--input", "s=-", "--input", "t="+s.file("t.csv", "id,name\n1,stand-in\n")).prints(`{"name":"stand-in"}`)
}

func (s shop) testServer() {
	s.create("$s", 1)
	s.produce(s.record("$s", 0, `{"id":1}`), s.record("$s", 0, `{"id":1}`))
	server := &server{process: s.verbatim([]string{"WEIR_DATABASE=" + s.URL + "?password_file=" + s.PasswordFile}, "",
		"serve", "--listen", "127.0.0.1:0", "--cluster", s.cluster, "--state-dir", s.stateDir, "--brokers", s.route)}
	server.url = server.announces(serverAddress)
	ask := func(command, url, query string) *process {
		script := strings.Replace(s.table("", "customers"), s.URL, url, 1) + s.expand(query+" name FROM $s JOIN t USING (id)")
		if command == "shell" {
			return s.verbatim(nil, script+" LIMIT 1;\n", command, "--server", server.url)
		}
		return s.verbatim(nil, "", command, "-e", script, "--server", server.url)
	}
	// Each of these names the test's own cluster, in some way that the operator has not.
	for _, url := range []string{
		strings.Replace(s.URL, "weir@", "other@", 1), s.URL + "?dbname=template1", s.URL + "?host=localhost",
		s.URL + "?host=127.0.0.1,127.0.0.1",
	} {
		for _, command := range []string{"submit", "explain", "shell"} {
			ask(command, url, "SELECT").exits(2).mentions("connects only to postgres://weir")
		}
	}
	ask("shell", s.URL, "SELECT").exits(0).mentions("n1")
	ask("submit", s.URL+"?password_file=/nowhere&sslkey=/nowhere&sslmode=verify-full", "SET shards = 2; INSERT INTO $out SELECT").exits(0).mentions("parameters of its own --database")
	server.commits("$out", "$s")
	s.holds("$out", []string{`{"name":"n1"}`, `{"name":"n1"}`})
	if l := server.becomes("$out", api.Running).Lookups; len(l) != 1 || l[0].Hits != 1 || l[0].Misses != 1 {
		s.t.Errorf("its lookups are %+v", l)
	}
	status := server.ask("status", "$out", "--output", "table").exits(0).mentions("1 hit", "1 query")
	if all := status.stdout.String() + server.stderr.String() + strings.Join(s.rows("@.catalog"), ""); strings.Contains(all, s.Password) || strings.Contains(all, s.PasswordFile) {
		s.t.Errorf("the password shows in\n%s", all)
	}
}

func TestRestartsOfTheDatabaseAndKillsLoseAndDoubleNothing(t *testing.T) {
	s := shop{newWorld(t), pgtest.New(t)}
	s.Exec("CREATE TABLE customers (id int PRIMARY KEY, tier text); INSERT INTO customers SELECT i, 't' || i % 4 FROM generate_series(0, 999, 2) i")
	s.create("$orders", 2)
	script := strings.Replace(s.table("", "customers"), "table =", "cache_ttl = '100ms', table =", 1) + s.expand(`SET shards = 2; SET idle = 'off';
		CREATE STREAM $orders (id BIGINT, customer BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts');
		INSERT INTO $each SELECT o.id, tier FROM $orders o LEFT JOIN t ON t.id = o.customer;
		INSERT INTO $counts SELECT window_start, customer, n, tier FROM
			(SELECT customer, COUNT(*) AS n FROM $orders OVER (WINDOW 1 SECOND) GROUP BY customer) JOIN t ON t.id = customer;`)
	start := func(flags ...string) *process {
		return s.verbatim(s.password(), "", append([]string{"run", "-e", script, "--cluster", s.cluster, "--state-dir", s.stateDir, "--brokers", s.route}, flags...)...)
	}
	var each []string
	counts, random := map[[2]int]int{}, rand.New(rand.NewPCG(1, 2))
	feed := func() {
		records := make([]*kgo.Record, 500)
		for i := range records {
			id, customer, tier := len(each), random.IntN(1000), "null"
			if customer%2 == 0 {
				tier = fmt.Sprintf(`"t%d"`, customer%4)
				counts[[2]int{id / 100, customer}]++
			}
			each = append(each, fmt.Sprintf(`{"id":%d,"tier":%s}`, id, tier))
			records[i] = s.record("$orders", i%2, fmt.Sprintf(`{"id":%d,"customer":%d,"ts":%q}`, id, customer, stamp(epoch.Add(time.Duration(10*id)*time.Millisecond))))
		}
		s.produce(records...)
	}
	outage := func(p *process) {
		feed()
		p.commits("$each", "$orders")
		p.commits("$counts", "$orders")
		waits := strings.Count(p.stderr.String(), "waiting for the database of table t")
		s.Stop()
		feed()
		p.await("both queries wait", func() bool { return strings.Count(p.stderr.String(), "waiting for the database of table t") >= waits+2 })
	}
	p := start()
	outage(p)
	s.Start()
	outage(p.says("is back"))
	p.kill()
	p = start().says("waiting for the database of table t")
	s.Start()
	outage(p)
	p.stop()
	s.Start()
	p = start()
	feed()
	p.commits("$each", "$orders")
	feed()
	p.kill()
	start("--until", "end").exits(0)

	var windows []string
	for at, n := range counts {
		windows = append(windows, fmt.Sprintf(`{"window_start":%q,"customer":%d,"n":%d,"tier":"t%d"}`, stamp(epoch.Add(time.Duration(at[0])*time.Second)), at[1], n, at[1]%4))
	}
	s.holds("$each", each)
	s.holds("$counts", windows)
}
