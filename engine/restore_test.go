package engine

import (
	"errors"
	"maps"
	"testing"
)

func TestCheckpointWithOnlyItsMarkIsNotANewQuery(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		w.send("input", 0, 0, 1000)
		w.check(w.start(countSeconds, Config{Until: UntilCaughtUp}).wait())
		for _, entries := range w.disks {
			maps.DeleteFunc(entries, func(key string, _ []byte) bool { return key != "mark" })
		}
		w.check(w.start(countSeconds, Config{Until: UntilEnd}).wait())
		w.after(0, "out", 1, 1)
	})
}

func TestOnlyTheSameFileResumes(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = declareInput + "INSERT INTO out SELECT 1 AS n FROM input"
		run := func(content, onError string) error {
			return w.start(script, Config{Inputs: map[string]string{"input": writeFile(t, "x", content)}, Set: map[string]string{"on_error": onError}}).wait()
		}
		const content = "{\"ts\":1}\nbroken\n{\"ts\":2}\n"
		if err := run(content, "fail"); err == nil {
			t.Fatal("it did not stop at the broken line")
		}
		if err := run("{\"ts\":7}"+content[8:], "dead-letter"); !errors.Is(err, ErrInvalid) {
			t.Fatalf("with another file of the same name and size: %v", err)
		}
		w.check(run(content, "dead-letter"))
		w.after(0, "out", 1, 1)
	})
}
