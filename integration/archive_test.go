//go:build unix

package integration

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestArchiveSurvivesKillsAndRecomputesWhatTheTopicGives(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	w.create("$clicks", 3)
	formats, script := []string{"parquet", "json"}, declareClicks
	declare := func(format string) string {
		return fmt.Sprintf("CREATE STREAM $%s WITH (folder = '%s', format = '%[1]s', roll_interval = '20ms');\n", format, filepath.Join(dir, format))
	}
	for _, format := range formats {
		script += declare(format) + "INSERT INTO $" + format + " SELECT * FROM $clicks;\n"
	}
	stop := w.trickle()
	for range 4 {
		p, started := w.start(script), time.Now()
		p.commits("$parquet", "$clicks")
		recovery := time.Since(started)
		time.Sleep(rand.N(200 * time.Millisecond))
		p.kill()
		p = w.start(script)
		time.Sleep(rand.N(min(recovery, time.Second)))
		p.kill()
	}
	stop()
	w.feed(500)
	w.catchUp(script).says(w.allUsed("$parquet"), w.allUsed("$json"))

	until := stamp(w.clicks[len(w.clicks)*2/3].at)
	for _, format := range formats {
		sameRows(t, format, w.run(declare(format)+"SELECT word, num, _time AS ts FROM $"+format).printed(), wantCopies(w.clicks))
		history := fmt.Sprintf("history = '%s', history_until = '%s', idle", filepath.Join(dir, format), until)
		w.finish(strings.Replace(declareClicks, "idle", history, 1) + strings.Replace(insertStats, "$stats", "$stats"+format, 1))
		w.holds("$stats"+format, wantStats(w.clicks))
	}
}

const everyType = `CREATE STREAM source (
	id BIGINT, word STRING, n BIGINT, x DOUBLE, number NUMBER, yes BOOLEAN, small DECIMAL(5,2), middle DECIMAL(18,3), wide DECIMAL(38,10), j JSON,
	s STRUCT<z BIGINT, "a b" ARRAY<ARRAY<STRING>>, at TIMESTAMP>, items ARRAY<STRUCT<price DECIMAL(20,2), ok BOOLEAN, x DOUBLE>>,
	m MAP<STRING, MAP<STRING, NUMBER>>, date STRING, ts TIMESTAMP
) WITH (timestamp = 'ts');`

// randomRecord has every column of everyType, and NULL at any depth.
func randomRecord(r *rand.Rand, id int) map[string]any {
	maybe := func(v any) any { return map[bool]any{true: v}[r.IntN(5) > 0] }
	word := func() string {
		return []string{"", "null", "../x", "日本\"\\\n\t", strings.Repeat("z", 300), fmt.Sprint("w", r.IntN(99))}[r.IntN(6)]
	}
	digits := func(n int) (text string) {
		for range n {
			text += fmt.Sprint(1 + r.IntN(9))
		}
		return text
	}
	decimal := func(precision, scale int) any {
		return maybe(json.Number([]string{"", "-"}[r.IntN(2)] + digits(1+r.IntN(precision-scale)) + "." + digits(scale)))
	}
	number := func() any { return maybe([]any{r.Int64N(1<<53) - 1<<52, r.NormFloat64()}[r.IntN(2)]) }
	list := func(item func() any) any {
		items := []any{}
		for range r.IntN(4) {
			items = append(items, item())
		}
		return maybe(items)
	}
	object := func(member func() any) any {
		members := map[string]any{}
		for range r.IntN(4) {
			members[word()] = member()
		}
		return maybe(members)
	}
	return map[string]any{
		"id": id, "word": maybe(word()), "n": maybe(int64(r.Uint64())), "x": maybe(r.NormFloat64() * 1e-9), "number": number(), "yes": maybe(r.IntN(2) == 0),
		"small": decimal(5, 2), "middle": decimal(18, 3), "wide": decimal(38, 10), "j": object(func() any { return list(number) }),
		"s": maybe(map[string]any{
			"z": maybe(r.IntN(9)), "a b": list(func() any { return list(func() any { return maybe(word()) }) }), "at": maybe(stamp(time.UnixMilli(r.Int64N(6e12) - 3e12))),
		}),
		"items": list(func() any {
			return maybe(map[string]any{"price": decimal(20, 2), "ok": maybe(r.IntN(2) == 0), "x": maybe(r.Float64())})
		}),
		"m": object(func() any { return object(number) }), "date": maybe(word()), "ts": stamp(epoch.Add(time.Duration(r.IntN(2*86400000)) * time.Millisecond)),
	}
}

// archiveEveryType returns a directory with records.jsonl, and the folders parquet and json that have been made from it.
func archiveEveryType(t *testing.T, records int) (dir string) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for id := range records {
		must(t, json.NewEncoder(&text).Encode(randomRecord(random, id)))
	}
	must(t, os.WriteFile(filepath.Join(dir, "records.jsonl"), []byte(text.String()), 0o600))
	outputOf(t, dir, binary, "run", "--input", "source=records.jsonl", "-e", everyType+`
		CREATE STREAM p WITH (folder = 'parquet'); INSERT INTO p SELECT * FROM source;
		CREATE STREAM j WITH (folder = 'json', format = 'json'); INSERT INTO j SELECT * FROM source;`)
	return dir
}

func outputOf(t *testing.T, dir string, command ...string) []string {
	t.Helper()
	var said strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &said)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestEveryTypeComesBackFromAnArchive(t *testing.T) {
	t.Parallel()
	dir := archiveEveryType(t, 3000)
	read := func(path string) []string {
		return outputOf(t, dir, binary, "run", "--input", "source="+path, "-e", everyType+"SELECT * FROM source")
	}
	want := read("records.jsonl")
	for _, folder := range []string{"parquet", "json"} {
		sameRows(t, folder, read(folder), want)
	}
}

func TestDuckDBReadsArchives(t *testing.T) {
	t.Parallel()
	python := os.Getenv("WEIR_TEST_PYTHON")
	if python == "" && os.Getenv("WEIR_TEST_REQUIRE") != "" {
		t.Fatal("WEIR_TEST_PYTHON is not set")
	} else if python == "" {
		t.Skip("needs DuckDB for Python: WEIR_TEST_PYTHON=$(scripts/python.sh)")
	}
	dir := archiveEveryType(t, 3000)
	got := outputOf(t, ".", python, "testdata/read_archive.py", filepath.Join(dir, "records.jsonl"), filepath.Join(dir, "parquet"), filepath.Join(dir, "json"))
	want := []string{"id BIGINT, word VARCHAR, n BIGINT, x DOUBLE, number DOUBLE, yes BOOLEAN, small DECIMAL(5,2), middle DECIMAL(18,3), wide DECIMAL(38,10), j JSON, " +
		`s STRUCT(z BIGINT, "a b" VARCHAR[][], "at" TIMESTAMP WITH TIME ZONE), items STRUCT(price DECIMAL(20,2), ok BOOLEAN, x DOUBLE)[], ` +
		"m MAP(VARCHAR, MAP(VARCHAR, DOUBLE)), date VARCHAR, ts TIMESTAMP WITH TIME ZONE, _time TIMESTAMP WITH TIME ZONE, event_date DATE", "3000"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
