package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

const sales = "Sales;;\nTS;City;Amount\n10.03.2025 10:00;Köln;1,5\n10.03.2025 10:01;Köln\n10.03.2025 10:02;007;1.234\n"

func TestTableWithNoDeclaration(t *testing.T) {
	isolate(t, map[string]string{"s.csv": sales, "odd.csv": "n\n1\nabout 2\n", "doubt.csv": "k;n\na;1.234\n"})
	run := func(query, file string, more ...string) result {
		return weir(t, "", append([]string{"run", "-e", query, "--input", "s=" + file}, more...)...)
	}
	run("SELECT city, amount FROM s", "s.csv", "--dead-letter", "dead").expect(t, 0,
		`{"city":"Köln","amount":1.5}`+"\n"+`{"city":"007","amount":1234}`+"\n", "line 4 of s.csv: the row has 2 cells")
	if letter, _ := os.ReadFile("dead"); !strings.HasSuffix(string(letter), `"file":"s.csv","line":4,"record":"10.03.2025 10:01;Köln"}`+"\n") {
		t.Errorf("the dead letter is %s", letter)
	}
	run("SELECT ts FROM s", "s.csv", "--set", "timestamp=ts").expect(t, 1, "", "probably time_format = '%d.%m.%Y %H:%M'")
	run("SELECT ts FROM s LIMIT 1", "s.csv", "--set", "time_format=%d.%m.%Y %H:%M").expect(t, 0, `{"ts":"2025-03-10T10:00:00.000Z"}`+"\n", "")
	run("SELECT SUM(n) FROM s", "odd.csv").expect(t, 2, "", `n is a STRING, because line 3 of odd.csv has "about 2"`)
	run("SELECT MAX(n) FROM s", "odd.csv").expect(t, 0, `{"max_n":"about 2"}`+"\n", "n is a STRING, because line 3")
	run("SELECT n FROM s", "doubt.csv").expect(t, 2, "", "doubt.csv, line 2: column n: 1.234 is ambiguous")
	run("SELECT k FROM s", "doubt.csv").expect(t, 0, `{"k":"a"}`+"\n", "")
	run("SELECT n FROM s", "doubt.csv", "--set", "decimal=,").expect(t, 0, `{"n":1234}`+"\n", "")
	run("SELECT n FROM s", "*.tsv").expect(t, 2, "", "no file matches *.tsv")
	run("SELECT n FROM s", "d*", "--dead-letter", "dead").expect(t, 2, "", "dead is also being written")
	weir(t, "k\tn\na\t1\n", "explain", "-e", "DESCRIBE s", "--input", "s=-").expect(t, 0, "CREATE STREAM s (\n  k STRING,\n  n NUMBER\n);\n", "")
}

func TestProduceWritesObjects(t *testing.T) {
	withBroker(t, map[string]string{"a.csv": "id;n;ok\n007;1,5;TRUE\n8;;false\n", "b.json": "[\n {\n  \"id\": \"x y\"\n }\n]", "bare.csv": "a,1\n"})
	weir(t, "", "produce", "t", "a.csv", "b.*", "--key", "id", "--partitions", "1").expect(t, 0, "", "written to t: 3")
	weir(t, "", "produce", "t", "bare.csv").expect(t, 2, "", "header = 'false'")
	weir(t, "", "produce", "t", "bare.csv", "--header", "false").expect(t, 0, "", "written to t: 1")
	weir(t, "k,n\na,1\n", "produce", "t").expect(t, 0, "", "written to t: 1")
	weir(t, "plain\ntext, as it is\nhere\n", "produce", "t").expect(t, 0, "", "written to t: 3")
	weir(t, "", "tail", "t", "--until", "end").expect(t, 0, `{"id":"007","n":1.5,"ok":true}
{"id":"8","n":null,"ok":false}
{"id":"x y"}
{"col_1":"a","col_2":1}
{"k":"a","n":1}
plain
text, as it is
here
`, "")
}

func TestBar(t *testing.T) {
	var b bar
	start := time.Unix(1, 0)
	if got := b.draw(10, 100, start); got != "[##..................] 10%" {
		t.Error(got)
	}
	if got := b.draw(50, 100, start.Add(4*time.Second)); got != "[##########..........] 50%, 6s left" {
		t.Error(got)
	}
}
