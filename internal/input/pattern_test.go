package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/lines"
)

func TestWhatPatternsMatch(t *testing.T) {
	const row = `{"n":1}`
	t.Chdir(inFolder(t,
		"job/_SUCCESS", `{"committer":"x"}`, "job/_metadata", "", "job/day=1/a.json", row, "job/day=1/_SUCCESS", "", "job/day=2/hour=3/b.json", row,
		"logs/_app.json", row, "logs/c.json", row, "logs/d.txt", row, "logs/old/e.json", row, "logs/_weir/f.json", row))
	for pattern, want := range map[string]string{
		"job/*":              "job/day=1/a.json job/day=2/hour=3/b.json",
		"job/day=1/*":        "job/day=1/a.json",
		"job/_S*":            "job/_SUCCESS",
		"logs/*.json":        "logs/_app.json logs/c.json",
		"logs/**":            "logs/c.json logs/d.txt logs/old/e.json",
		"logs/**/*.json":     "logs/c.json logs/old/e.json",
		"*/**/hour=*/*.json": "job/day=2/hour=3/b.json",
		"**/old/*":           "./logs/old/e.json",
		"logs/**/logs/*":     "no file matches logs/**/logs/*",
		"logs/**/[":          "logs/**/[: syntax error in pattern",
		"**/old/**":          "**/old/**: a pattern can have only one **",
	} {
		files, err := find(lines.Host{}, nil, pattern)
		var got []string
		for _, f := range files {
			got = append(got, f.name)
		}
		if strings.Join(got, " ") != want && fmt.Sprint(err) != want {
			t.Errorf("%s gives %q and %v, want %s", pattern, got, err, want)
		}
	}

	in, err := Find(lines.Host{}, nil, "logs/*")
	if err != nil {
		t.Fatal(err)
	}
	var said string
	in.Notice = func(message string) { said += message }
	if _, records := describe(t, in); strings.Count(records, row) != 3 || !strings.HasPrefix(said, "logs/old is a folder") {
		t.Errorf("a pattern of files and a folder gives\n%sand says %q", records, said)
	}
}
