package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"
)

const (
	sumsSQL   = declared + "INSERT INTO sums " + sums + ";\n"
	sumsSteps = "-- sql sums.sql --\n-- in --\n" + events + "-- end --\n"
)

func weirTest(t *testing.T, args ...string) (status int, said string) {
	var out strings.Builder
	return execute(t.Context(), append([]string{"test"}, args...), nil, &out, &out), out.String()
}

func fileText(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheManualsTest(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(fileText(t, "../../docs/testing.md"), 3)
	isolate(t, map[string]string{"stats.sql": blocks[0][1], "stats.txtar": blocks[1][1]})
	if status, said := weirTest(t); status != 0 || said != "ok      stats.txtar\n1 passed\n" {
		t.Errorf("status %d:\n%s", status, said)
	}
	isolate(t, map[string]string{"stats.sql": blocks[0][1], "stats.txtar": strings.Replace(blocks[1][1], `"n": 2`, `"n": 3`, 1)})
	if status, said := weirTest(t); status != exitFailed || said != blocks[2][1]+"1 failed\n" {
		t.Errorf("status %d:\n%s", status, said)
	}
}

func TestVerdicts(t *testing.T) {
	const one = "-- sql --\nCREATE STREAM s (n BIGINT, x DOUBLE, d DECIMAL(30,2), v NUMBER, at TIMESTAMP, k STRING);\n"
	row := func(column, given, expected string) string {
		return one + "SELECT " + column + " FROM s\n-- in --\n{\"" + column + "\":" + given + "}\n-- out --\n{\"" + column + "\":" + expected + "}\n"
	}
	for _, c := range []struct {
		name, file string
		status     int
		says       string
	}{
		{"any order", sumsSteps + `{"sum_n": 4.0, "word": "b"}` + "\n" + `{"word":"a","sum_n":0.2e1}`, 0, ""},
		{"in order", one + "SELECT n FROM s\n-- in --\n{\"n\":1}\n{\"n\":2}\n-- out in order --\n{\"n\":2}\n{\"n\":1}", 1, "a.txtar:8: the rows of select after -- in -- are in another order"},
		{"unexpected rows", sumsSteps, 1, `a.txtar:6: the rows of sums after -- end -- differ (- expected, + got):` + "\n" + `  + {"word":"b","sum_n":4}`},
		{"a row twice", sumsSteps + sumsJSON + `{"word":"a","sum_n":2}`, 1, "a.txtar:9:"},
		{"too early", "-- sql sums.sql --\n-- in --\n" + events + "-- out --\n" + sumsJSON, 1, "the window ending 2025-03-10T10:01:00.000Z waits for partition 0 of s"},
		{"large integers", row("n", "9007199254740993", "9007199254740992"), 1, "They differ in n"},
		{"large NUMBERs", row("v", "9007199254740993", "9007199254740992"), 1, ""},
		{"decimals", row("d", "12345678901234567890.01", "12345678901234567890.02"), 1, ""},
		{"a decimal's zeros", row("d", "1.5", "1.500"), 0, ""},
		{"rounding", row("x", "0.30000000000000004", "0.3"), 0, ""},
		{"a whole DOUBLE", row("x", "3", "2.9999999999999996"), 0, ""},
		{"more than rounding", row("x", "0.300001", "0.3"), 1, ""},
		{"a huge power", row("n", "1", "1e999999999"), 1, ""},
		{"text is no number", row("n", "1", `"1"`), 1, ""},
		{"instants", row("at", `"2025-03-10T10:00:00Z"`, `"2025-03-10 11:00+01:00"`), 0, ""},
		{"text is no instant", row("k", `"2025-03-10T10:00:00Z"`, `"2025-03-10T10:00:00.000Z"`), 1, ""},
		{"control characters", row("k", `"a"`, "\"\u009b31m\""), 1, `\u009b31m`},
		{"a missing field", one + "SELECT n, k FROM s\n-- in --\n{\"n\":1}\n-- out --\n{\"n\":1}", 1, "They differ in k"},
		{"a wrong key", one + "INSERT INTO o SELECT n FROM s\n-- in --\nkey=a {\"n\":1}\n-- out --\nkey=b {\"n\":1}", 1, `+ key=a {"n":1}`},
		{"a dead letter", one + "SELECT n FROM s\n-- in --\n{\"n\":\"x\"}", 1, "+ malformed {\"n\":\"x\"}\n      Query select: "},
		{"the envelope", one + "SELECT _key, _partition, _offset, _timestamp, _headers FROM s\n-- in --\nkey=\"a b\" partition=2 timestamp=2025-03-10 header.h=1 {}\n-- out --\n" +
			`{"_key":"a b","_partition":2,"_offset":0,"_timestamp":"2025-03-10","_headers":{"h":"1"}}`, 0, ""},
		{"the clock", one + "SELECT NOW() AS now FROM s\n-- clock 2025-03-10 10:00 --\n-- wait 400 days --\n-- in --\n{}\n-- out --\n{\"now\":\"2026-04-14 10:00\"}", 0, ""},
		{"no DDL", "-- sql --\nSELECT SUM(n) FROM s\n-- in s --\n" + events + "-- out --\n{\"sum_n\":6}", 0, ""},
		{"a CSV file", "-- sql sums.sql --\n-- in s from s.csv --\n-- end --\n{\"word\":\"c\",\"sum_n\":7}\n-- dead letters --\nmalformed d;1", 0, ""},
		{"a table's file", "-- sql in/join.sql --\n-- in s --\n{\"n\":1,\"ts\":0}\n-- out --\n{\"name\":\"one\"}", 0, ""},
		{"more SQL", "-- sql sums.sql --\n-- sql --\nSELECT word FROM sums WHERE sum_n > 2\n-- in --\n" + events + "-- end --\n{\"word\":\"b\"}", 0, ""},
		{"an expected refusal", "-- sql bad.sql --\n-- error --\nnope", 0, ""},
		{"another refusal", "-- sql bad.sql --\n-- error --\ncycle", 1, "a.txtar:2: the error is another"},
		{"no refusal", "-- sql sums.sql --\n-- error --\ncycle", 1, "there was no error"},
		{"an expected stop", "-- set --\non_error = fail\n" + one + "SELECT n FROM s\n-- in --\n{\"n\":1}\n[\n{\"n\":2}\n-- out --\n{\"n\":1}\n-- error --\nstopped at offset 1", 0, ""},
		{"an unexpected stop", "-- set --\non_error = fail\n" + one + "SELECT n FROM s\n-- in --\n[", 1, "a.txtar:6: query select: stopped at"},

		{"a refusal", "-- sql bad.sql --\n-- end --", 2, "bad.sql:2:8: "},
		{"a refusal inline", "A comment.\n-- sql sums.sql --\n-- sql --\n\nSELECT nope FROM s\n-- end --", 2, "a.txtar:5:8: "},
		{"rows of refused SQL", "-- sql bad.sql --\n-- end --\n{}\n-- error --\nnope", 2, "nothing can come out"},
		{"no SQL file", "-- sql gone.sql --\n-- end --", 2, "a.txtar:1: cannot read the SQL"},
		{"no steps", "-- sql sums.sql --", 2, "the test does nothing"},
		{"a section", sumsSteps + "-- dead leters --", 2, "did you mean dead letters?"},
		{"half a marker", "-- sql sums.sql --\n-- in --\n-- out", 2, "a.txtar:3: a section starts"},
		{"an input", "-- sql sums.sql --\n-- in clicks --", 2, "a.txtar:2: no query reads clicks"},
		{"an output as input", "-- sql sums.sql --\n-- in sums --", 2, "a query writes sums"},
		{"which input", "-- sql in/join.sql --\n-- in --", 2, "several inputs"},
		{"an output", sumsSteps + "-- out summs --", 2, "a.txtar:7: no query writes summs; did you mean sums?"},
		{"an output twice", sumsSteps + "-- out --\n-- out sums --", 2, "already has rows of sums, at line 7"},
		{"a row", sumsSteps + `{"word":}`, 2, "a.txtar:7: the row is not a JSON object"},
		{"after the end", sumsSteps + "-- wait 1s --", 2, "the input has ended, at line 6"},
		{"a setting", "-- set --\nlatenes = 1s\n" + sumsSteps, 2, "a.txtar:1: "},
		{"a partition", "-- sql sums.sql --\n-- in --\npartition=1000 {}", 2, "from 0 to 999"},
		{"back in time", "-- sql sums.sql --\n-- in --\n-- clock 2025-03-10 --", 2, "cannot go back"},
	} {
		t.Run(c.name, func(t *testing.T) {
			isolate(t, map[string]string{
				"a.txtar": c.file, "sums.sql": sumsSQL, "bad.sql": declared + "SELECT nope FROM s", "s.csv": "word;n;ts\nc;3;2025-03-10\nc;4;2025-03-10\nd;1\n",
				"in/join.sql": declared + "CREATE TABLE t (n BIGINT, name STRING, PRIMARY KEY (n)) WITH (file = 't.csv');\nSELECT name FROM s JOIN t ON t.n = s.n", "in/t.csv": "n,name\n1,one\n",
			})
			if status, said := weirTest(t, "a.txtar"); status != c.status || !strings.Contains(said, c.says) {
				t.Errorf("status %d, and not %d with %q:\n%s", status, c.status, c.says, said)
			}
		})
	}
}

func TestUpdateChangesOnlyExpectations(t *testing.T) {
	const (
		start = "A comment.  \n-- sql sums.sql --\n-- in --\n" + events + "bad\n\n"
		a, b  = `{"word":"a","sum_n":2}` + "\n", `{"word":"b","sum_n":4}` + "\n"
		spelt = `  { "sum_n": 2.0, "word": "a" }` + "\n"
		dead  = "-- dead letters --\nmalformed bad\n"
	)
	for _, c := range [][2]string{
		{start + "-- end --", start + "-- end --\n-- out --\n" + b + a + dead},
		{start + "-- end --\n# why\n" + spelt + "# and\n{\"word\":\"b\"}\n{}\n\n" + dead, start + "-- end --\n# why\n" + spelt + "# and\n" + b + "\n" + dead},
		{start + "-- out --\n" + a + "-- end --\n" + spelt + dead + "late {}\n", start + "-- out --\n-- end --\n" + spelt + b + dead},
		{start + dead + "-- end --\n-- out in order --\n" + a + b + "-- error --\nno\n", start + dead + "-- end --\n-- out in order --\n" + b + a},
		{"-- sql --\nSELECT\n-- error --\n", ""},
	} {
		for _, save := range []func(string) string{
			func(text string) string { return text },
			func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
			func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		} {
			isolate(t, map[string]string{"a.txtar": save(c[0]), "sums.sql": sumsSQL})
			status, said := weirTest(t, "--update")
			if got := fileText(t, "a.txtar"); status != 0 || !strings.Contains(said, "1 updated") || c[1] != "" && got != save(c[1]) {
				t.Errorf("status %d, %s%q\nand not\n%q", status, said, got, save(c[1]))
			}
			if _, said := weirTest(t, "--update"); !strings.Contains(said, "1 passed") {
				t.Errorf("after an update: %s", said)
			}
		}
	}
}

func TestUpdateLeavesWhatItCannotMend(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(sumsSteps)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for says, file := range map[string]string{"only a plain UTF-8": string(wide), "expect it under": "-- set --\non_error = fail\n-- sql sums.sql --\n-- in --\nbad\n"} {
		isolate(t, map[string]string{"a.txtar": file, "sums.sql": sumsSQL})
		if status, said := weirTest(t, "-u"); status != exitFailed || !strings.Contains(said, says) || fileText(t, "a.txtar") != file {
			t.Errorf("status %d: %s", status, said)
		}
	}
}

func TestFindingTests(t *testing.T) {
	good := "-- sql --\n" + sumsSQL + "-- in --\n" + events + "-- end --\n" + sumsJSON
	isolate(t, map[string]string{"a/b/good.txtar": good, "a/other.txtar": "-- go.mod --\n", ".git/x.txtar": good, "c/notes.txt": good, "d/go.txtar": ""})
	for args, want := range map[string]struct {
		status int
		says   string
	}{
		"": {0, "1 passed, 2 skipped"}, "a/b c/notes.txt": {0, "2 passed"}, "a/other.txtar": {2, "no -- sql -- section"},
		"c": {2, "there is no .txtar file"}, "d": {2, "1 skipped"}, "gone": {2, "gone"},
	} {
		if status, said := weirTest(t, strings.Fields(args)...); status != want.status || !strings.Contains(said, want.says) {
			t.Errorf("weir test %s: status %d:\n%s", args, status, said)
		}
	}
}
