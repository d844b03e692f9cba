package engine

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/kafka"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/sqltest"
)

// TestScripts runs each file as `weir test` does, and then holds real runs to the same expectations.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("../testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			if _, err := runTestFile(t.Context(), path, false); err != nil {
				t.Fatal(err)
			}
			script, err := sqltest.Read(path)
			if err != nil {
				t.Fatal(err)
			}
			r, err := rehearse(t.Context(), script)
			if err != nil {
				t.Fatal(err)
			}
			if r.fitsFiles() {
				t.Run("straight", r.runStraight)
			}
			if r.fitsKafka() {
				t.Run("restored from a checkpoint", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { r.runInSteps(t, false) }) })
				t.Run("restored from the changelog", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { r.runInSteps(t, true) }) })
			}
		})
	}
}

// fitsKafka reports whether only records move time, as they must in runs that stop after every step, and every stream can be a topic.
func (r *rehearsal) fitsKafka() bool {
	for i, step := range r.script.Steps {
		if step.Kind == sqltest.Watermark || step.Kind == sqltest.Wait && (i > 0 || step.Time != r.script.Clock) {
			return false
		}
	}
	return r.outcome.Err == nil && !slices.ContainsFunc(r.topics, func(t *mockTopic) bool {
		return t.fromFile || len(t.streams) == 0 || t.streams[0].Options.Folder != ""
	})
}

// fitsFiles reports whether the input is plain records, with the tables' first, and there is one output to print.
func (r *rehearsal) fitsFiles() bool {
	streaming := false
	for _, i := range slices.Sorted(maps.Keys(r.fed)) {
		f := r.fed[i]
		table := len(f.topic.streams[0].PrimaryKey) > 0
		if table && streaming || slices.ContainsFunc(f.records, func(r sqltest.Record) bool {
			return r.Key != nil || r.Headers != nil || r.Partition > 0 || r.Timestamp != record.NoTimestamp
		}) {
			return false
		}
		streaming = streaming || !table
	}
	return r.fitsKafka() && r.script.Ends() && r.script.Clock == sqltest.DefaultClock && len(r.lastOutputs()) == 1
}

func (r *rehearsal) lastOutputs() []*sqltest.Output {
	return slices.DeleteFunc(slices.Clone(r.outcome.Outputs), func(o *sqltest.Output) bool { return o.Read })
}

func lettersOf(t *testing.T, texts []string) (letters []sqltest.Letter) {
	letters = make([]sqltest.Letter, len(texts))
	for i, text := range texts {
		if err := json.Unmarshal([]byte(text), &letters[i]); err != nil {
			t.Fatal(err)
		}
	}
	return letters
}

func reasonsOf(letters []sqltest.Letter) (reasons []string) {
	for _, l := range letters {
		reasons = append(reasons, l.Reason+" "+l.Record)
	}
	return reasons
}

func sameRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	if diff := difference(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))); diff != "" {
		t.Errorf("%s: %s", what, diff)
	}
}

// runStraight gives all the records at once, as files, and wants the rows that the rehearsal gave.
func (r *rehearsal) runStraight(t *testing.T) {
	var out, letters bytes.Buffer
	config := Config{Inputs: map[string]string{}, Output: &out, DeadLetters: &letters, Set: map[string]string{"lateness": "2s"}}
	maps.Copy(config.Set, r.script.Set)
	for _, topic := range r.inputs() {
		var text []byte
		p := &topic.partitions[0]
		for _, next := range p.Records {
			text = append(append(text, p.Bytes(next.Value)...), '\n')
		}
		config.Inputs[topic.streams[0].Name] = writeFile(t, "input", string(text))
	}
	if _, err := Run(t.Context(), r.script.SQL, config); err != nil {
		t.Fatal(err)
	}
	var want []string
	output := r.lastOutputs()[0]
	for i, row := range output.Rows { // a file gives only the final rows of changes
		replaced := output.Changes && slices.ContainsFunc(output.Rows[i+1:], func(later sqltest.Row) bool { return bytes.Equal(later.Key, row.Key) })
		if row.Value != nil && !replaced {
			want = append(want, string(row.Value))
		}
	}
	sameRows(t, "rows", splitLines(out.String()), want)
	sameRows(t, "dead letters", reasonsOf(lettersOf(t, splitLines(letters.String()))), reasonsOf(r.outcome.Letters))
}

// runInSteps starts weir afresh for each step.
func (r *rehearsal) runInSteps(t *testing.T, loseDisk bool) {
	time.Sleep(time.Until(time.UnixMilli(r.script.Clock)))
	w, outcome := newWorld(t), new(sqltest.Outcome)
	for _, topic := range r.inputs() {
		w.create(topic.streams[0].Options.Topic, len(topic.partitions))
	}
	for _, o := range r.outcome.Outputs {
		outcome.Outputs = append(outcome.Outputs, &sqltest.Output{Names: o.Names, Columns: o.Columns, Read: o.Read, Changes: o.Changes})
	}
	config := Config{Set: map[string]string{"idle": "off", "max_delay": "1m"}}
	maps.Copy(config.Set, r.script.Set)
	var statuses []Status
	seen := map[kafka.Address]int{}
	for i, step := range r.script.Steps {
		if config.Until = UntilCaughtUp; step.Kind == sqltest.End {
			config.Until = UntilEnd
		} else if step.Kind == sqltest.Wait {
			continue
		}
		w.feed(r.fed[i])
		if loseDisk {
			clear(w.disks)
		}
		p := w.start(r.script.SQL, config)
		w.check(p.wait())
		if statuses = p.statuses; strings.Contains(p.said(), "rebuilding") {
			t.Errorf("the checkpoint was not used: %s", p.said())
		}
		for _, o := range outcome.Outputs {
			read := map[int]int{}
			for _, row := range w.read(o.Names[1]) {
				at := kafka.Address{Topic: o.Names[1], Partition: row.Partition}
				if read[row.Partition]++; read[row.Partition] > seen[at] {
					seen[at], o.Rows = seen[at]+1, append(o.Rows, sqltest.Row{Step: i, Key: row.Key, Value: row.Value})
				}
			}
		}
	}
	for _, status := range statuses {
		outcome.Letters = append(outcome.Letters, lettersOf(t, w.values(status.DeadLetterTopic))...)
	}
	verdict, err := r.script.Check(outcome)
	if w.check(err); !verdict.Passed() {
		t.Error(verdict)
	}
}

func (w *world) feed(f feeding) {
	batches := map[int]*kafka.Batch{}
	for _, r := range f.records {
		if batches[r.Partition] == nil {
			batches[r.Partition] = kafka.NewBatch(kafka.Address{Topic: f.topic.streams[0].Options.Topic, Partition: r.Partition})
		}
		if r.Timestamp == record.NoTimestamp {
			r.Timestamp = time.Now().UnixMilli()
		}
		batches[r.Partition].Add(r.Timestamp, r.Key, r.Value, r.Headers)
	}
	if len(batches) > 0 {
		w.check(w.producer.Send(w.t.Context(), slices.Collect(maps.Values(batches))))
	}
}
