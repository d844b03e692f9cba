package sql

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// foreign has a ^ where the error must point, the statement to suggest, and a part of what is said before it.
var foreign = []struct{ sql, want, note string }{
	{
		"SELECT window_start, window_end, SUM(a) FROM ^TABLE(\n  TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '10' MINUTES)) -- note\nGROUP BY window_start, window_end",
		"SELECT window_start, window_end, SUM(a) FROM s OVER (WINDOW 10 MINUTES) GROUP BY window_start, window_end", "timestamp = 'ts'",
	},
	{
		"SELECT x.word, COUNT(*) FROM ^table(hop(table s, descriptor(ts), interval '5' second, interval '1' minute, interval '-2' second)) AS x GROUP BY x.word",
		"SELECT x.word, COUNT(*) FROM s OVER (WINDOW 1 MINUTE, SLIDE 5 SECONDS, OFFSET -2 SECONDS) AS x GROUP BY x.word", "",
	},
	{
		"INSERT INTO t SELECT COUNT(*) FROM ^HOP(DATA => TABLE `s`, SIZE => INTERVAL '100' DAY(3), TIMECOL => DESCRIPTOR(ts), SLIDE => INTERVAL '12 hours')",
		"INSERT INTO t SELECT COUNT(*) FROM `s` OVER (WINDOW 100 DAYS, SLIDE 12 HOURS)", "timestamp = 'ts'",
	},
	{
		"SELECT MAX(a) FROM ^TABLE(TUMBLE((SELECT a FROM s WHERE ok), DESCRIPTOR(ts), INTERVAL '1' HOUR))",
		"SELECT MAX(a) FROM (SELECT a FROM s WHERE ok) OVER (WINDOW 1 HOUR)", "",
	},
	{
		"SELECT window_end, SUM(a) FROM ^TABLE(CUMULATE(TABLE s, DESCRIPTOR(ts), INTERVAL '2' MINUTES, INTERVAL '1' DAY)) GROUP BY window_end",
		"SELECT window_end, SUM(a) FROM s OVER (WINDOW 1 DAY) GROUP BY window_end EMIT CHANGES", "every batch",
	},
	{
		"SELECT word, ^TUMBLE_START(ts, INTERVAL '1' HOUR) AS hour, COUNT(*) FROM s x WHERE ok GROUP BY TUMBLE(ts, INTERVAL '1' HOUR),word",
		"SELECT word, window_start AS hour, COUNT(*) FROM s OVER (WINDOW 1 HOUR) x WHERE ok GROUP BY word", "timestamp = 'ts'",
	},
	{
		"SELECT COUNT(*) FROM s GROUP BY word, ^HOP(s.ts, INTERVAL '5' SECOND, INTERVAL '30' SECOND) HAVING HOP_END(ts, INTERVAL '5' SECOND, INTERVAL '30' SECOND) > '2025-01-01'",
		"SELECT COUNT(*) FROM s OVER (WINDOW 30 SECONDS, SLIDE 5 SECONDS) GROUP BY word HAVING window_end > '2025-01-01'", "timestamp = 'ts'",
	},
	{
		"SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM s GROUP BY ^TUMBLE(ts, INTERVAL '1' SECOND)) GROUP BY TUMBLE(ts, INTERVAL '1' MINUTE)",
		"SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM s OVER (WINDOW 1 SECOND)) OVER (WINDOW 1 MINUTE)", "",
	},
	{
		"SELECT word, COUNT(*) FROM s AS x ^WINDOW TUMBLING (SIZE 1 MINUTE, RETENTION 7 DAYS, GRACE PERIOD 30 SECONDS) GROUP BY word EMIT FINAL",
		"SELECT word, COUNT(*) FROM s OVER (WINDOW 1 MINUTE) AS x GROUP BY word EMIT FINAL", "lateness = '30 seconds'",
	},
	{
		"SELECT word, COUNT(*) FROM s ^WINDOW SESSION (60 SECONDS) GROUP BY word",
		"SELECT word, COUNT(*) FROM s OVER (SESSION 60 SECONDS) GROUP BY word", "",
	},
	{
		"SELECT word, ^SESSION_END(ts, INTERVAL '5' MINUTE), COUNT(*) FROM s GROUP BY word, SESSION(ts, INTERVAL '5' MINUTE)",
		"SELECT word, window_end, COUNT(*) FROM s OVER (SESSION 5 MINUTES) GROUP BY word", "timestamp = 'ts'",
	},
	{
		"SELECT word, ^WINDOWSTART, WINDOWEND AS windowend, COUNT(*) FROM s WINDOW HOPPING (SIZE 30 SECONDS, ADVANCE BY 10 SECONDS) GROUP BY word EMIT CHANGES",
		"SELECT word, window_start, window_end AS windowend, COUNT(*) FROM s OVER (WINDOW 30 SECONDS, SLIDE 10 SECONDS) GROUP BY word EMIT CHANGES", "",
	},
	{
		"SELECT word, ^windowend, COUNT(*) FROM s OVER (WINDOW 1 DAY) GROUP BY word",
		"SELECT word, window_end, COUNT(*) FROM s OVER (WINDOW 1 DAY) GROUP BY word", "",
	},
	{"SELECT ^WINDOWSTART, COUNT(*) FROM s OVER (WINDOW 1 DAY)", "SELECT window_start, COUNT(*) FROM s OVER (WINDOW 1 DAY)", ""},
	{
		"^CREATE TABLE per-word.v2 WITH (VALUE_FORMAT='JSON', REPLICAS=3) AS SELECT word, COUNT(*) FROM s WINDOW TUMBLING (SIZE 5 SECONDS) GROUP BY word",
		"INSERT INTO per-word.v2 SELECT word, COUNT(*) FROM s OVER (WINDOW 5 SECONDS) GROUP BY word", "replicas",
	},
	{
		"^CREATE STREAM t WITH (KAFKA_TOPIC = 'all.words', PARTITIONS = 3) AS SELECT word FROM s",
		"CREATE STREAM t WITH (topic = 'all.words', partitions = 3); INSERT INTO t SELECT word FROM s", "",
	},
	{"^CREATE OR REPLACE STREAM big AS SELECT * FROM s WHERE word = 'it''s' EMIT CHANGES", "INSERT INTO big SELECT * FROM s WHERE word = 'it''s' EMIT CHANGES", ""},
	{
		"CREATE TABLE orders (id BIGINT, placed TIMESTAMP(3), ^WATERMARK FOR placed AS placed - INTERVAL '5' SECOND) " +
			"WITH ('connector' = 'kafka', 'topic' = 'shop.orders', 'scan.startup.mode' = 'latest-offset', 'format' = 'json')",
		"CREATE STREAM orders (id BIGINT, placed TIMESTAMP(3)) WITH (topic = 'shop.orders', start = 'latest', format = 'json', timestamp = 'placed', lateness = '5 seconds')", "connector",
	},
	{
		"CREATE STREAM t (`at` TIMESTAMP, ^WATERMARK FOR `at` AS `at`, n INT)",
		"CREATE STREAM t (`at` TIMESTAMP, n INT) WITH (timestamp = 'at', lateness = '0 seconds')", "",
	},
}

func TestDialectsAreShownInWeirsSQL(t *testing.T) {
	for _, c := range foreign {
		before, after, _ := strings.Cut(c.sql, "^")
		e := refusal(t, declared+before+after+"; SELECT nothing FROM nowhere")
		notes, suggested, _ := strings.Cut(e.Fix, "Write: ")
		if e.Line != 2 || e.Column != utf8.RuneCountInString(before)+1 || suggested != c.want+";" || !strings.Contains(notes, c.note) {
			t.Errorf("%s: got\n%v\nwant\n%s", c.sql, e, c.want)
		} else if _, err := noCatalog().Compile(declared + suggested); err != nil {
			t.Errorf("%s does not compile: %v", suggested, err)
		}
	}
}

func TestDialectWordsCanBeNames(t *testing.T) {
	for _, script := range []string{
		"CREATE STREAM hop (tumble INT, watermark INT, window_time INT); SELECT tumble, watermark, window_time FROM hop",
		"INSERT INTO tumble (SELECT a FROM s)",
		"CREATE STREAM k (windowstart BIGINT); SELECT windowstart, COUNT(*) FROM k OVER (WINDOW 1 DAY) GROUP BY 1",
		"SELECT windowend, COUNT(*) FROM (SELECT a AS windowend FROM s) OVER (WINDOW 1 DAY) GROUP BY 1",
		"SELECT window_end AS windowend, COUNT(*) FROM s OVER (WINDOW 1 DAY) EMIT FINAL",
	} {
		if _, err := noCatalog().Compile(declared + script); err != nil {
			t.Errorf("%s: %v", script, err)
		}
	}
}

// Whatever is missing from a foreign statement, translating it must not be what goes wrong.
func TestBrokenDialectsGiveAPlainError(t *testing.T) {
	for _, c := range foreign {
		script := strings.Replace(c.sql, "^", "", 1)
		tokens := lex(script)
		for i, first := range tokens {
			for _, last := range tokens[i:min(i+5, len(tokens))] {
				broken := script[:first.at] + script[last.end:]
				if _, err := noCatalog().Compile(declared + broken); err != nil && strings.Contains(err.Error(), "bug in weir") {
					t.Errorf("%s: %v", broken, err)
				}
			}
		}
	}
}

func TestLongDialectStatementIsNotRepeated(t *testing.T) {
	e := refusal(t, declared+"SELECT "+numbered("SUM(a + %d)", 1000, ", ")+" FROM s WINDOW TUMBLING (SIZE 7 SECONDS)")
	if len(e.Fix) > 200 || !strings.Contains(e.Fix, "OVER (WINDOW 7 SECONDS)") {
		t.Errorf("got %.300s", e.Fix)
	}
}
