package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func printedOf(t *testing.T, script, format, records string) string {
	t.Helper()
	var out strings.Builder
	config := Config{Inputs: map[string]string{"input": writeFile(t, "input", records)}, Output: &out, Format: format}
	if _, err := Run(t.Context(), declareInput+script, config); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTotalOfNoRowsIsPrintedUnlessItHasGroups(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT COUNT(*) AS n, MAX(k) AS most, ARRAY_AGG(k) AS each FROM input WHERE k = 'z'": `{"n":0,"most":null,"each":null}`,
		"SELECT COUNT(*) AS n FROM input":                                      `{"n":2}`,
		"SELECT COUNT(*) AS n FROM input HAVING COUNT(*) = 0":                  "",
		"SELECT COUNT(*) AS n FROM input WHERE k = 'z' HAVING COUNT(*) > 0":    "",
		"SELECT COUNT(*) AS n FROM input WHERE k = 'z' GROUP BY k":             "",
		"SELECT COUNT(*) AS n FROM input OVER (WINDOW 1 SECOND) WHERE k = 'z'": "",
	} {
		if got := strings.TrimSpace(printedOf(t, query, "json", recordsAt(0, 1))); got != want {
			t.Errorf("%s gives %s, want %s", query, got, want)
		}
	}
	if got := printedOf(t, "SELECT COUNT(*) AS n FROM input", "json", ""); got != `{"n":0}`+"\n" {
		t.Errorf("an empty file gives %s", got)
	}
}

func TestTablesHaveTitlesIfThereAreSeveral(t *testing.T) {
	const one = "INSERT INTO one SELECT k FROM input;"
	if got := printedOf(t, one, "table", recordsAt(0)); got != "k\n-\na\n" {
		t.Errorf("got:\n%s", got)
	}
	got := printedOf(t, one+"INSERT INTO two SELECT k FROM input", "table", recordsAt(0))
	if !strings.Contains(got, "one:\nk\n-\na\n") || !strings.Contains(got, "two:\nk\n-\na\n") {
		t.Errorf("got:\n%s", got)
	}
}

// The longest stretch of rows in order shows how many were held at once.
func TestPrintedRowsAreSortedOnlyAsFarAsMemoryAllows(t *testing.T) {
	const keys, tight = 20_000, 6 << 20
	var records strings.Builder
	for i := range keys {
		fmt.Fprintf(&records, `{"k":%q,"ts":%d}`+"\n", keyName(i), base)
	}
	input := writeFile(t, "input", records.String())
	printed := func(query string, memory int) (rows []string, longest int) {
		var out strings.Builder
		hooks := testHooks{memory: memory, spilled: func() { t.Errorf("%s spills, but its state should fit", query) }}
		config := Config{Inputs: map[string]string{"input": input}, Output: &out, Format: "json", test: hooks}
		if _, err := Run(t.Context(), "SET shards = 2;"+declareInput+query, config); err != nil {
			t.Fatal(err)
		}
		rows = strings.Fields(out.String())
		for i, start := 0, 0; i < len(rows); i++ {
			if i > 0 && rows[i] < rows[i-1] {
				start = i
			}
			longest = max(longest, i+1-start)
		}
		return rows, longest
	}
	for _, query := range []string{"SELECT k, COUNT(*) AS n FROM input OVER (WINDOW 1 HOUR) GROUP BY k", "SELECT k, COUNT(*) AS n FROM input GROUP BY k"} {
		want, longest := printed(query, 0)
		if len(want) != keys || longest != keys {
			t.Fatalf("%s gives %d rows, of which %d are in order", query, len(want), longest)
		}
		got, longest := printed(query, tight)
		if slices.Sort(got); !slices.Equal(got, want) || longest > keys/4 {
			t.Errorf("with little memory, %s sorts %d rows at once; %s", query, longest, difference(got, want))
		}
		if got, _ := printed(query+" ORDER BY k", 2*tight); !slices.Equal(got, want) {
			t.Errorf("with little memory and ORDER BY, %s is out of order", query)
		}
	}
}
