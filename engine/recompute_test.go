package engine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/weir/weir/internal/value"
)

type archivedRow struct {
	K    string `parquet:"k"`
	Time int64  `parquet:"_time,timestamp(millisecond)"`
}

// archiveByHand deals 100 seconds of rows among files of each form, so that time starts again in each.
func archiveByHand(t *testing.T) (dir string, all []archivedRow) {
	r, dir := rand.New(rand.NewPCG(3, 4)), filepath.Join(t.TempDir(), "archive")
	var rows []archivedRow
	var lines, table, columns bytes.Buffer
	table.WriteString("k,_time\n")
	for _, at := range steadily(10000, 10) {
		row := archivedRow{fmt.Sprint("k", r.IntN(5)), base + at}
		switch all = append(all, row); r.IntN(3) {
		case 0:
			rows = append(rows, row)
		case 1:
			fmt.Fprintf(&lines, "{\"k\":%q,\"_time\":%q}\n", row.K, value.FormatTime(row.Time))
		default:
			fmt.Fprintf(&table, "%s,%s\n", row.K, value.FormatTime(row.Time))
		}
	}
	day := filepath.Join(dir, "date=2000-01-01")
	for _, err := range []error{
		parquet.Write(&columns, rows), os.MkdirAll(day, 0o700), os.WriteFile(filepath.Join(day, "a.parquet"), columns.Bytes(), 0o600),
		os.WriteFile(filepath.Join(day, "b.jsonl"), lines.Bytes(), 0o600), os.WriteFile(filepath.Join(day, "c.csv"), table.Bytes(), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir, all
}

const countTens = "SELECT k, window_start, COUNT(*) FROM input OVER (WINDOW 10 SECONDS) GROUP BY k"

func countedTens(rows []archivedRow) (want []string) {
	counts := map[archivedRow]int{}
	for _, row := range rows {
		counts[archivedRow{row.K, row.Time - row.Time%10000}]++
	}
	for group, n := range counts {
		want = append(want, fmt.Sprintf(`{"k":%q,"window_start":%q,"count":%d}`, group.K, value.FormatTime(group.Time), n))
	}
	return sorted(want)
}

func TestRecomputeFromAFolder(t *testing.T) {
	dir, all := archiveByHand(t)
	var whole []string
	for _, row := range all {
		whole = append(whole, fmt.Sprintf(`{"k":%q,"at":%q}`, row.K, value.FormatTime(row.Time)))
	}
	for script, want := range map[string][]string{
		countTens: countedTens(all),
		"CREATE STREAM input (k STRING) WITH (lateness = '1s');" + countTens:            countedTens(all),
		"CREATE STREAM input WITH (timestamp = '_time');" + countTens:                   countedTens(all),
		"SELECT *, _time AS at FROM input":                                              sorted(whole),
		"CREATE STREAM input (k STRING, date STRING); SELECT DISTINCT date FROM input ": {`{"date":"2000-01-01"}`},
	} {
		var out bytes.Buffer
		_, err := Run(t.Context(), "SET max_future = 'off';"+script, Config{Inputs: map[string]string{"input": dir}, Output: &out})
		if got := sorted(strings.Fields(out.String())); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gave %d rows, want %d: %v\n%.300s", script, len(got), len(want), err, &out)
		}
	}
}

func TestHistoryFromAFolderNeedsNoTimestampOption(t *testing.T) {
	dir, all := archiveByHand(t)
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		script := fmt.Sprintf("SET batch_size = 1500; CREATE STREAM input (k STRING) WITH (history = '%s', history_until = '%s'); INSERT INTO out %s",
			dir, value.FormatTime(base+90_000), countTens)
		p := w.start(script, Config{Until: UntilEnd}, killAtCommit(4))
		if err := p.wait(); !p.killed() {
			t.Fatalf("it was not killed: %v", err)
		}
		w.check(w.start(script, Config{Until: UntilEnd}).wait())
		if got, want := sorted(w.values("out")), countedTens(all[:9000]); !slices.Equal(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
		w.check(os.WriteFile(filepath.Join(dir, "untimed.jsonl"), []byte(`{"k":"a"}`), 0o600))
		err := w.start(strings.Replace(script, "INTO out", "INTO other", 1), Config{Until: UntilEnd}).wait()
		if err == nil || !strings.Contains(err.Error(), "untimed.jsonl has no _time column") {
			t.Errorf("a file with no times: %v", err)
		}
	})
}

func TestDeadLettersNameAParquetFileAndRow(t *testing.T) {
	var file, letters bytes.Buffer
	if err := parquet.Write(&file, []archivedRow{{"1", base}, {"two", base}, {"3", 1 << 60}}); err != nil {
		t.Fatal(err)
	}
	path := writeFile(t, "a.parquet", file.String())
	const script = "SET max_future = 'off'; CREATE STREAM input (k BIGINT); SELECT k FROM input"
	config := Config{Inputs: map[string]string{"input": path}, Output: new(bytes.Buffer), DeadLetters: &letters}
	if _, err := Run(t.Context(), script, config); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`a.parquet","line":2,"record":"{\"k\":\"two\"`, `_time is missing, or is not a time`, `"line":3`} {
		if !strings.Contains(letters.String(), want) {
			t.Errorf("no %s in %s", want, &letters)
		}
	}
	if _, err := Run(t.Context(), "SET on_error = 'fail';"+script, config); err == nil || !strings.Contains(err.Error(), "row 2 of "+path) {
		t.Errorf("got %v", err)
	}
}
