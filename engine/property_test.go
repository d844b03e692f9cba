package engine

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// The order of printed rows is compared too: it must not depend on threads, shards or batches.
func TestRandomQueriesOnFilesMatchTheModel(t *testing.T) {
	unseen, spills := allFeatures(), 0
	for seed := range uint64(80) {
		r, events := rand.New(rand.NewPCG(seed, 1)), 300
		if seed%40 == 0 {
			events = 6000 // enough for several chunks, and so for several threads
		}
		s := newScenario(r, seed, 1, events)
		unseen = slices.DeleteFunc(unseen, func(name string) bool { return slices.Contains(s.features(), name) })
		s.events = slices.DeleteFunc(s.events, func(e event) bool { return e.flaw == "tombstone" })
		var input bytes.Buffer
		for _, e := range s.events {
			input.Write(append(e.value(), '\n'))
		}
		path := writeFile(t, "input.jsonl", input.String())
		want, wantCounts := s.expected()

		var outputs []string
		for run, threads := range []int{2 + r.IntN(4), 1, 2} {
			var out, letters bytes.Buffer
			config := Config{Inputs: map[string]string{"input": path}, Output: &out, DeadLetters: &letters}
			config.test = testHooks{threads: threads, pieceRows: 1 + r.IntN(2000)}
			if run == 2 { // the order of a spilled window's rows may differ
				config.test.memory, config.test.blockBytes = 256<<r.IntN(10), 256<<r.IntN(5)
				config.StateDir, config.test.spilled = t.TempDir(), sync.OnceFunc(func() { spills++ })
			}
			statuses, err := Run(t.Context(), s.script(), config)
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if diff := difference(s.final(splitLines(out.String())), want); diff != "" {
				t.Fatalf("seed %d: %s\n%s", seed, diff, s.script())
			}
			counts := s.inputCounts(statuses)
			if dead := counts.Late + counts.Malformed + counts.Future + counts.Error; counts != wantCounts || int(dead) != len(splitLines(letters.String())) {
				t.Fatalf("seed %d: counts %+v and %d dead letters, want %+v", seed, counts, len(splitLines(letters.String())), wantCounts)
			}
			outputs, s.settings = append(outputs, out.String()), ""
		}
		if outputs[0] != outputs[1] && s.shape != changing {
			t.Fatalf("seed %d: the order of rows depends on the settings", seed)
		}
	}
	if len(unseen) > 0 || spills < 30 {
		t.Errorf("no seed had %q, and %d spilled", unseen, spills)
	}
}
