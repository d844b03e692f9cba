package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/tools/txtar"
)

// A script is a file in testdata; its README gives the format.
type script struct {
	sql, mistake string
	steps        []step
	letters      []string
	changes      bool
}

// step is some records, and the rows that they bring out. The last step has none, and ends the input.
type step struct{ records, rows []string }

func readScript(t *testing.T, path string) (s script) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range archive.Files {
		lines := splitLines(string(f.Data))
		switch f.Name {
		case "sql":
			s.sql = string(f.Data)
		case "error":
			s.mistake = strings.TrimSpace(string(f.Data))
		case "in":
			s.steps = append(s.steps, step{records: lines})
		case "changes", "out":
			s.steps[len(s.steps)-1].rows, s.changes = lines, s.changes || f.Name == "changes"
		case "end":
			s.steps = append(s.steps, step{rows: lines})
		case "dead letters":
			s.letters = lines
		default:
			t.Fatalf("unknown section %q", f.Name)
		}
	}
	return s
}

func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("../testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		s, name := readScript(t, path), strings.TrimSuffix(filepath.Base(path), ".txtar")
		t.Run(name+"/straight", s.runStraight)
		if s.mistake == "" {
			t.Run(name+"/restored from a checkpoint", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { s.runInSteps(t, false) }) })
			t.Run(name+"/restored from the changelog", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { s.runInSteps(t, true) }) })
		}
	}
}

func reasonsOf(t *testing.T, letters []string) (reasons []string) {
	for _, text := range letters {
		var letter struct{ Reason, Record string }
		if err := json.Unmarshal([]byte(text), &letter); err != nil {
			t.Fatal(err)
		}
		reasons = append(reasons, letter.Reason+" "+letter.Record)
	}
	return reasons
}

func sameRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	if diff := difference(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))); diff != "" {
		t.Errorf("%s: %s", what, diff)
	}
}

func (s script) runStraight(t *testing.T) {
	var records, want []string
	for _, step := range s.steps {
		records, want = append(records, step.records...), append(want, step.rows...)
	}
	if s.changes { // a file gives only the final rows, which the script lists at its end
		want = s.steps[len(s.steps)-1].rows
	}
	var out, letters bytes.Buffer
	_, err := Run(t.Context(), s.sql, Config{
		Inputs: map[string]string{"input": writeFile(t, "input", strings.Join(records, "\n"))}, Output: &out, DeadLetters: &letters,
		Set: map[string]string{"lateness": "0s"},
	})
	if s.mistake != "" && (!errors.Is(err, ErrInvalid) || err.Error() != s.mistake) || s.mistake == "" && err != nil {
		t.Fatalf("got the error:\n%v\nwant:\n%s", err, s.mistake)
	}
	if got := splitLines(out.String()); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", out.String(), strings.Join(want, "\n"))
	}
	sameRows(t, "dead letters", reasonsOf(t, splitLines(letters.String())), s.letters)
}

// runInSteps starts weir afresh for each step.
func (s script) runInSteps(t *testing.T, loseDisk bool) {
	w, seen := newWorld(t), 0
	w.create("input", 1)
	var statuses []Status
	for i, step := range s.steps {
		until := UntilCaughtUp
		if i == len(s.steps)-1 {
			until = UntilEnd
		}
		for _, text := range step.records {
			w.produce("input", 0, []byte(text))
		}
		if loseDisk {
			clear(w.disks)
		}
		p := w.start(s.sql, Config{Until: until, Set: map[string]string{"lateness": "0s", "idle": "off", "max_delay": "1m"}})
		w.check(p.wait())
		if statuses = p.statuses; strings.Contains(p.said(), "rebuilding") {
			t.Errorf("the checkpoint was not used: %s", p.said())
		}
		var got []string
		for _, r := range w.read("out")[seen:] {
			if seen++; r.Value == nil {
				r.Value = append([]byte("delete "), r.Key...)
			}
			got = append(got, string(r.Value))
		}
		if s.changes && until == UntilEnd {
			step.rows = nil
		}
		sameRows(t, "step "+string(rune('1'+i)), got, step.rows)
	}
	var letters []string
	for _, status := range statuses {
		letters = append(letters, w.values(status.DeadLetterTopic)...)
	}
	sameRows(t, "dead letters", reasonsOf(t, letters), s.letters)
}
