package sql

import (
	"reflect"
	"strings"
	"testing"
)

const declaredFolder = "CREATE STREAM s (k STRING, n BIGINT, ts TIMESTAMP, other TIMESTAMP) WITH (timestamp = 'ts'); CREATE STREAM f WITH (folder = 'a/b');\n"

func TestMistakesWithFolders(t *testing.T) {
	checkMistakes(t, declaredFolder, []mistake{
		{"CREATE STREAM t WITH (folder = ^'')", "must name a folder", ""},
		{"CREATE STREAM t WITH (folder = ^'s3://bucket/x')", "not a URL", ""},
		{"CREATE STREAM t WITH (folder = ^'~/x')", "write the path out", ""},
		{"CREATE STREAM t WITH (folder = ^'x/*.parquet')", "not the path of one folder", ""},
		{"CREATE STREAM t WITH (folder = 'x', format = ^'csv')", "'parquet' or 'json'", ""},
		{"CREATE STREAM t WITH (folder = 'x', topic = ^'t')", "topic is for a topic", ""},
		{"CREATE STREAM t WITH (folder = 'x', partitions = ^3)", "partitions is for a topic", ""},
		{"CREATE STREAM t WITH (folder = 'x', roll_interval = ^'0s')", "cannot be zero", ""},
		{"CREATE STREAM t WITH (roll_interval = ^'1s')", "a stream with a folder", "max_delay"},
		{"CREATE TABLE t (k STRING PRIMARY KEY) WITH (folder = ^'x')", "only a STREAM", "file ="},
		{"SET ^folder = 'x'", "belongs to one stream", ""},
		{"INSERT INTO ^f SELECT other AS _time FROM s", "event time in _time", "AS"},
		{"INSERT INTO ^f SELECT k AS _TIME FROM s", "event time in _time", "AS"},
		{"SET topology = 'shuffle'; INSERT INTO ^f SELECT k FROM s", "cannot write a folder", "Leave topology out"},
		{"INSERT INTO ^f SELECT COUNT(*) FROM s OVER (WINDOW 1 DAY) EMIT CHANGES", "replaces an earlier one", "EMIT CHANGES"},
		{"INSERT INTO t SELECT k, COUNT(*) FROM s GROUP BY k; INSERT INTO ^f SELECT * FROM t", "replaces an earlier one", "write a topic"},
		{"INSERT INTO f SELECT k FROM s; ^SELECT * FROM f", "would miss the rows", "later run"},
	})
}

func TestQueryToAFolderCompilesTheSameFromItsDefinition(t *testing.T) {
	for statements, want := range map[string]string{
		"INSERT INTO f SELECT _time, k FROM s":                          "parquet files in a/b/date=YYYY-MM-DD/, by event time in UTC",
		"INSERT INTO f SELECT ts AS _time, k AS Date FROM s":            "a/b/event_date=",
		"INSERT INTO f SELECT k AS date, n AS event_date FROM s":        "a/b/event_event_date=",
		"SET max_delay = '1s'; INSERT INTO f SELECT * FROM s":           "after 1 minute or 128 MB",
		"SET batch_size = 7; INSERT INTO f SELECT * FROM s":             "after 1 minute, 7 records or",
		"SET guarantee = 'at-most-once'; INSERT INTO f SELECT k FROM s": "exactly-once",
		"SET format = 'csv'; SET partitions = 3; SET key = 'absent'; SET time_zone = '+05:30';" +
			"CREATE STREAM g WITH (folder = './日本/', roll_interval = '1h'); INSERT INTO g SELECT k FROM s": "parquet files in 日本/date=YYYY-MM-DD/, by event time in +05:30",
	} {
		script, err := noCatalog().Compile(declaredFolder + statements)
		if err != nil {
			t.Fatalf("%s: %v", statements, err)
		}
		q := script.Queries[0]
		again, err := q.Definition.Compile()
		if err != nil || !strings.Contains(q.Explain(), want) || again.Explain() != q.Explain() || !reflect.DeepEqual(again.Meaning(), q.Meaning()) {
			t.Errorf("%s: %v\n%s", statements, err, q.Explain())
		} else if err := CheckTopic(q.Meaning().Target()); err != nil {
			t.Error(err)
		}
	}
}
