package main

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/api"
)

func TestShellRunsAPipeOnTheServer(t *testing.T) {
	b := withBackend(t, "", nil)
	t.Setenv("WEIR_BROKERS", defaultBroker) // the server comes first
	script := "-- a comment; no statement\r\nSET a = ';';\r\nSET slip = 1;\r\n\r\nINSERT\r\nslip; INSERT;\r\nSELECT 1"
	r := weir(t, script, "shell", "--until", "end")
	r.expect(t, 2, `{"n":4242}`+"\n", "error: 3:1: a slip\nerror: 6:1: a slip\nquery stats: created\n1 read: 1 used; 1 row\n")
	const set = "SET a = ';';\n"
	b.expect(t, api.Script{SQL: "SET a = ';';", DryRun: true}, api.Script{SQL: set + "SET slip = 1;", DryRun: true},
		api.Script{SQL: set + "INSERT\nslip;"}, api.Script{SQL: set + "INSERT;"}, api.Selection{SQL: set + "SELECT 1", Until: "end"})

	weir(t, "outage;", "shell").expect(t, 1, "", "no broker answers")
	weir(t, "inspect stats;\nexit\nslip;", "shell").expect(t, 0, `{"n":7}`+"\n", "")
	weir(t, strings.Repeat("SELECT 'long',\n", 100000), "shell").expect(t, 2, "", "limit of 1 MB")
}

func TestShellRunsStatementsItself(t *testing.T) {
	isolate(t, map[string]string{"s.jsonl": events, "plain.txt": "a~b\n1~2\n", "other.jsonl": `{"x":"maybe"}`})
	shell := func(script string) result {
		return weir(t, declared+script, "shell", "--input", "s=s.jsonl", "--input", "other=other.jsonl")
	}
	shell(sums+";\n"+sums).expect(t, 0, sumsJSON+sumsJSON, "3 read")
	shell("  SELECT wrod FROM s;\n"+declared+sums).expect(t, 2, sumsJSON, "error: 2:10: there is no column")
	shell("SELECT 'open").expect(t, 2, "", "error: 2:8: ")

	const chain = "INSERT INTO t SELECT n + 1 AS m FROM s; INSERT INTO unread SELECT n FROM s;\n"
	shell(chain+"SELECT m FROM t WHERE m > 3;").expect(t, 0, `{"m":4}`+"\n", "whenever a SELECT reads t")
	shell(chain+"DROP QUERY unread; SHOW QUERIES;").expect(t, 0, `{"name":"t","target":"t"}`+"\n", "query unread: dropped")
	shell("SHOW STREAMS;").expect(t, 0, `{"name":"s","topic":"s","columns":"word, n, ts"}`+"\n"+`{"name":"other","topic":"other","columns":""}`+"\n", "")
	shell("DROP STREAM s; CREATE STREAM s (n STRING); SELECT n FROM s LIMIT 1").expect(t, 0, `{"n":"1"}`+"\n", "")
	shell("SET on_error = 'fail'; CREATE STREAM other (x BOOLEAN); SELECT x FROM other").expect(t, 1, "", "line 1")
	weir(t, "SET format = 'csv'; SET delimiter = '~'; SELECT b FROM plain; SELECT a FROM plain", "shell", "--input", "plain=plain.txt").
		expect(t, 0, `{"b":2}`+"\n"+`{"a":1}`+"\n", "")
	shell("status").expect(t, 2, "", "needs a server")

	for flags, message := range map[string]string{
		"--input s=-": "cannot hold both", "--input s=none": "none", "--input s=s.jsonl --server " + defaultServer: "either", "--set latness=1s": "lateness",
	} {
		command(t, "shell "+flags).expect(t, 2, "", message)
	}
	command(t, "shell").expect(t, 1, "", "give --brokers HOST:PORT or --input")
}

func TestShellOnBrokers(t *testing.T) {
	withBroker(t, nil)
	weir(t, events, "produce", "s").expect(t, 0, "", "")
	weir(t, declared+"INSERT INTO t "+sums+";", "shell", "--until", "end").expect(t, 0, "", "t: 3 read")
	sorted(command(t, "tail t --until end")).expect(t, 0, sumsJSON, "")
}
