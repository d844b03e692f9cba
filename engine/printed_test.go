package engine

import (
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
