package engine

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/engine/internal/chain"
	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/state"
)

var writeFixtures = flag.Bool("write-fixtures", false, "write the fixtures of the current state format")

// fixtureScript has every kind of stored entry and partial result.
const fixtureScript = `SET shards = 2; SET idle = 'off';
CREATE STREAM input (k STRING, n BIGINT, x DOUBLE, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '0s');
INSERT INTO out SELECT k, window_end, COUNT(*), COUNT(n), SUM(n), AVG(x), MIN(n), MAX(x), MIN(k), COUNT(DISTINCT n), COUNT(DISTINCT k)
  FROM input OVER (WINDOW 3 SECONDS, SLIDE 1 SECOND) GROUP BY k;
INSERT INTO totals SELECT n, SUM(x) FROM input GROUP BY n HAVING COUNT(*) < 3;
CREATE TABLE latest (k STRING, n BIGINT, PRIMARY KEY (k));
CREATE TABLE versions (k STRING, n BIGINT, ts TIMESTAMP, PRIMARY KEY (k)) WITH (timestamp = 'ts', lateness = '0s');
INSERT INTO operators
  SELECT 'session' AS kind, k, SUM(n) AS n FROM input OVER (SESSION 2 SECONDS) GROUP BY k
  UNION ALL SELECT 'rows', k, MAX(n) FROM input OVER (WINDOW 3 ROWS, SLIDE 2 ROWS) GROUP BY k
  UNION ALL SELECT 'rank', k, n FROM input OVER (WINDOW 1 MINUTE) QUALIFY RANK() OVER (PARTITION BY k ORDER BY n) <= 2
  UNION ALL SELECT 'per record', k, LAG(n, 1, 0) OVER (PARTITION BY k ORDER BY ts) + DENSE_RANK() OVER (PARTITION BY k ORDER BY ts)
    + SUM(n) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)
    + MIN(n) OVER (PARTITION BY k ORDER BY ts RANGE BETWEEN INTERVAL '1' MINUTE PRECEDING AND CURRENT ROW)
    + COUNT(*) OVER (PARTITION BY k ORDER BY ts) FROM input
  UNION ALL SELECT 'first', k, n FROM input QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) = 1
  UNION ALL SELECT 'window join', a.k, b.n FROM input OVER (WINDOW 1 MINUTE) a FULL JOIN input OVER (WINDOW 1 MINUTE) b ON a.k = b.k
  UNION ALL SELECT 'interval join', a.k, b.n FROM input a FULL JOIN input b ON a.k = b.k AND b.ts BETWEEN a.ts + INTERVAL '1' SECOND AND a.ts + INTERVAL '3' SECOND
  UNION ALL SELECT 'tables', i.k, l.n * 10 + v.n FROM input i JOIN latest l ON i.k = l.k JOIN versions FOR SYSTEM_TIME AS OF i.ts AS v ON i.k = v.k;
INSERT INTO minutes SELECT k, SUM(count) AS n FROM out OVER (WINDOW 1 MINUTE) GROUP BY k;`

var (
	fixtureQueries = []string{"out", "totals", "operators", "minutes"}
	fixtureBefore  = []string{
		`{"k":"a","n":1,"x":0.1,"ts":0}`, `{"k":"b","n":1,"x":1e300,"ts":500}`, `{"k":null,"n":-7,"x":-2.5,"ts":1500}`,
		`{"k":"a","n":null,"x":0.2,"ts":2500}`, `{"k":"a","n":2,"x":3,"ts":700}`, `not JSON`,
	}
	fixtureAfter = []string{`{"k":"b","n":1,"x":1,"ts":2600}`, `{"k":"a","n":2,"x":4,"ts":4000}`}
)

func (w *world) fillFixtureTables() {
	for _, table := range []string{"latest", "versions"} {
		w.create(table, 1)
		for i, k := range []string{"a", "b", "a", "b"} {
			w.deliver(delivery{topic: table, key: []byte(k), value: fmt.Appendf(nil, `{"k":%q,"n":%d,"ts":%d}`, k, i, 1000*i)})
		}
	}
}

func (w *world) runFixture(records []string, until Until) *process {
	for _, text := range records {
		w.produce("input", 0, []byte(text))
	}
	return w.start(fixtureScript, Config{Until: until})
}

func fixtureDir(version int) string { return fmt.Sprintf("../testdata/state-v%d", version) }

func TestWriteFixtures(t *testing.T) {
	if !*writeFixtures {
		t.Skip("only with -write-fixtures")
	}
	topics, dir := map[string][]stored{}, fixtureDir(state.Version)
	var disks map[string]map[string][]byte
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.create("input", 1)
		w.fillFixtureTables()
		w.check(w.runFixture(fixtureBefore, UntilCaughtUp).wait())
		for _, query := range fixtureQueries {
			topics["weir.changelog."+query], topics["weir.progress."+query] = w.read("weir.changelog."+query), w.read("weir.progress."+query)
		}
		disks = w.disks
	})
	text, err := json.MarshalIndent(topics, "", " ")
	err = errors.Join(err, os.RemoveAll(dir), os.MkdirAll(dir, 0o750), os.WriteFile(filepath.Join(dir, "topics.json"), text, 0o600))
	for _, query := range fixtureQueries {
		disk, opened := state.OpenBadger(filepath.Join(dir, query))
		if opened != nil {
			t.Fatal(opened)
		}
		err = errors.Join(err, disk.Write(disks[filepath.Join("weir-state", "weir", query)]), disk.Close(), os.Remove(filepath.Join(dir, query, "DISCARD")))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// readCheckpoint returns the records of a fixture's Badger directory, as the changelog would have them.
func readCheckpoint(t *testing.T, dir string) (records []stored) {
	scratch := t.TempDir()
	if err := os.CopyFS(scratch, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	disk, err := state.OpenBadger(scratch)
	if err != nil || disk.Damage != nil {
		t.Fatalf("cannot open %s: %v", dir, errors.Join(err, disk.Damage))
	}
	store, err := state.NewStore(disk)
	if err != nil || len(store.Mark().Offsets) != 2 {
		t.Fatalf("%s has the mark %+v: %v", dir, store.Mark(), err)
	}
	err = store.Scan(func(key, value []byte) error {
		records = append(records, stored{Partition: state.ShardOf(key), Key: slices.Clone(key), Value: slices.Clone(value)})
		return nil
	})
	if err := errors.Join(err, disk.Close()); err != nil {
		t.Fatal(err)
	}
	return records
}

// resumeFrom plants changelogs, and returns the rows that the queries go on to write.
// Topic ids and offsets cannot be planted, so the input counts as recreated and the chain is left out.
func resumeFrom(t *testing.T, changelogs map[string][]stored) (rows []string, err error) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.create("input", 1)
		w.fillFixtureTables()
		for _, query := range fixtureQueries {
			w.create("weir.changelog."+query, 2)
			for _, r := range changelogs["weir.changelog."+query] {
				_, err := w.producer.SendOne(t.Context(), kafka.Address{Topic: "weir.changelog." + query, Partition: r.Partition}, time.Now().UnixMilli(), r.Key, r.Value)
				w.check(err)
			}
		}
		for _, text := range fixtureAfter {
			w.produce("input", 0, []byte(text))
		}
		script, _, _ := strings.Cut(fixtureScript, "INSERT INTO minutes")
		err = w.start(script, Config{Until: UntilEnd, AcceptLoss: true}).wait()
		rows = slices.Concat(w.values("out"), w.values("totals"), w.values("operators"))
	})
	return rows, err
}

func TestStoredStateOfEveryVersionResumes(t *testing.T) {
	var want []string
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.create("input", 1)
		w.fillFixtureTables()
		w.check(w.runFixture(fixtureBefore, UntilCaughtUp).wait())
		out, totals, operators := len(w.read("out")), len(w.read("totals")), len(w.read("operators"))
		w.check(w.runFixture(fixtureAfter, UntilEnd).wait())
		want = slices.Concat(w.values("out")[out:], w.values("totals")[totals:], w.values("operators")[operators:])
	})
	for version := 1; version <= state.Version; version++ {
		var topics map[string][]stored
		text, err := os.ReadFile(filepath.Join(fixtureDir(version), "topics.json"))
		if err := errors.Join(err, json.Unmarshal(text, &topics)); err != nil {
			t.Fatal(err)
		}
		checkpoints := map[string][]stored{}
		for _, query := range fixtureQueries {
			checkpoints["weir.changelog."+query] = readCheckpoint(t, filepath.Join(fixtureDir(version), query))
		}
		for name, changelogs := range map[string]map[string][]stored{"changelog": topics, "checkpoint": checkpoints} {
			got, err := resumeFrom(t, changelogs)
			if err != nil || len(got) == 0 {
				t.Fatalf("version %d, %s: %d rows, %v", version, name, len(got), err)
			}
			sameRows(t, fmt.Sprintf("version %d, %s", version, name), got, want)
		}
		board := chain.NewBoard()
		for _, r := range topics["weir.progress.out"] {
			if err := board.Apply(r.Key, r.Value); err != nil {
				t.Fatal(err)
			}
		}
		if _, reads := board.Readers["minutes"]; !reads || board.Claims["out"] == "" || board.Definitions["out"].Shards != 2 || board.Writers["out"].Latest.Watermark != 2500 {
			t.Errorf("version %d: the progress topic reads as %+v", version, board)
		}
	}
}

func TestChangelogThatCannotBeTrustedIsRefused(t *testing.T) {
	whole := readCheckpoint(t, filepath.Join(fixtureDir(state.Version), "out"))
	flipped := slices.Clone(whole)
	flipped[0].Value = append([]byte{whole[0].Value[0], ^whole[0].Value[1]}, whole[0].Value[2:]...)
	for name, records := range map[string][]stored{"an entry is missing": whole[1:], "a byte has changed": flipped} {
		if rows, err := resumeFrom(t, map[string][]stored{"weir.changelog.out": records}); !errors.Is(err, state.ErrDamaged) {
			t.Errorf("%s: got %d rows and %v", name, len(rows), err)
		}
	}
}
