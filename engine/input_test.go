package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func each(from, to int, format string) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, format, n)
	}
	return text.String()
}

// Each run is killed after a few commits, or stops at the one bad record, until one gets to the end.
func TestEveryFormOfFileResumesExactly(t *testing.T) {
	const script = "CREATE STREAM s (n BIGINT); INSERT INTO out SELECT n FROM s"
	for name, files := range map[string][]string{
		"lines":   {each(0, 30, "{\"n\":%d}\n\n") + "bad\n" + each(30, 60, "{\"n\":%d}\n")},
		"array":   {"[" + each(0, 30, "{\"n\":%d},") + "7," + each(30, 60, "{\n \"n\": %d\n},\n") + "]"},
		"table":   {"Title\n\nn;note\n" + each(0, 30, "%d;\"two\nlines\"\n;\n") + "1;2;3\n" + each(30, 60, "%d;x\n\n")},
		"pattern": {"n\n" + each(0, 20, "%d\n"), each(20, 40, "{\"n\":%d}\n") + "bad", "k,n\n" + each(40, 60, "x,%d\n")},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for i, text := range files {
				if err := os.WriteFile(filepath.Join(dir, fmt.Sprint("part", i)), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			synctest.Test(t, func(t *testing.T) {
				w, onError, kills := newWorld(t), "fail", 0
				w.create("out", 1)
				for done := false; !done; {
					commits := 0
					config := Config{Inputs: map[string]string{"s": filepath.Join(dir, "part*")}, Set: map[string]string{"batch_size": "7", "on_error": onError}}
					p := w.start(script, config, func(p *process) {
						p.onRequest = func(p *process, _ string, key kmsg.Key) fate {
							if key == kmsg.EndTxn {
								if commits++; commits == 5 {
									p.kill()
								}
							}
							return delivered
						}
					})
					switch err := p.wait(); {
					case p.killed() && kills < 50:
						kills++
					case onError == "fail" && strings.Contains(fmt.Sprint(err), "stopped at line"):
						onError = "dead-letter"
					case kills > 0 && strings.Contains(fmt.Sprint(err), "has finished"): // the last kill came just too late
						done = true
					default:
						w.check(err)
						done = true
					}
				}
				letters := w.values("weir.dead-letter.out")
				if got := w.values("out"); !slices.Equal(got, splitLines(each(0, 60, "{\"n\":%d}\n"))) || len(letters) != 1 || kills == 0 || onError == "fail" {
					t.Errorf("after %d kills, got %s and the dead letters %s", kills, got, letters)
				}
			})
		})
	}
}

func records(text string) (values [][]byte) {
	for _, line := range splitLines(text) {
		values = append(values, []byte(line))
	}
	return values
}

func TestColumnsComeFromATopicsFirstRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.create("events", 3)
		// The first partition has only ten, so the others give 495 each.
		w.produce("events", 2, records(each(0, 494, "{\"n\":%d}\n")+"{\"last\":true}\n{\"beyond\":1}")...)
		w.produce("events", 1, append([][]byte{nil}, records(each(0, 495, "{\"n\":%d}\n")+"{\"beyond\":1}")...)...)
		w.produce("events", 0, records("nonsense\n"+each(0, 9, "{\"k\":\"%d\"}\n"))...)
		p := w.start("DESCRIBE events", Config{})
		w.check(p.wait())
		if got, want := strings.Join(p.printed(), ""), "CREATE STREAM events (  k STRING,  n NUMBER,  last BOOLEAN);"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestInferredColumnsAreStoredWithTheQuery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const script = "INSERT INTO out SELECT * FROM events"
		w := newWorld(t)
		w.create("events", 1)
		for i, record := range []string{`{"a":1}`, `{"a":2,"b":"new"}`, ""} {
			w.produce("events", 0, records(record)...)
			w.check(w.start(script, Config{Until: UntilCaughtUp, Reset: i == 2}).wait())
		}
		if got, want := w.values("out"), []string{`{"a":1}`, `{"a":2}`, `{"a":1,"b":null}`, `{"a":2,"b":"new"}`}; !slices.Equal(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestTopicsThatGiveNoColumns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		for topic, value := range map[string]string{"framed": "\x00\x00\x00\x00\x07\x02a", "binary": "\x08\x96\x01", "words": "hello", "empty": ""} {
			w.create(topic, 1)
			w.produce(topic, 0, records(value)...)
		}
		for topic, want := range map[string]string{
			"framed": "Schema Registry", "binary": "are binary", "words": `starts with "hello"`, "wrods": "did you mean words?", "empty": "is empty",
		} {
			if err := w.start("SELECT * FROM "+topic, Config{Until: UntilEnd}).wait(); !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", topic, err, want)
			}
		}

		stopped, p := w.start("SELECT n FROM empty", Config{}), w.start("CREATE STREAM later; SELECT n FROM later LIMIT 1", Config{})
		time.Sleep(time.Second)
		w.check(stopped.stop())
		w.create("later", 2)
		time.Sleep(time.Second)
		w.produce("later", 1, []byte(`{"n":1}`))
		if w.check(p.wait()); !slices.Equal(p.printed(), []string{`{"n":1}`}) || !strings.Contains(p.said(), "does not exist") || !strings.Contains(p.said(), "is empty") {
			t.Errorf("got %s, having said %s", p.printed(), p.said())
		}
	})
}
