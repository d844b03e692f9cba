package present

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/render"
)

func show(t *testing.T, format render.Format, print func(Output) error) (results, notes string) {
	t.Helper()
	var to, said strings.Builder
	now := func() time.Time { return time.Date(2025, 3, 10, 10, 5, 0, 0, time.UTC) }
	if err := print(Output{To: &to, Notes: &said, Format: format, Chosen: true, Width: 80, Now: now}); err != nil {
		t.Fatal(err)
	}
	return to.String(), said.String()
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func raw(documents ...string) (all []json.RawMessage) {
	for _, d := range documents {
		all = append(all, json.RawMessage(d))
	}
	return all
}

var stats = api.Query{
	Name: "stats", State: api.Running, SQL: "INSERT INTO stats\r\n\tSELECT 1", Sources: []string{"clicks"}, Target: "stats",
	WaitingFor: "The window ending 10:05:00 waits for partition 3 of clicks, which is at 10:04:12 with 18,200 records to read.",
	Columns:    []api.Column{{Name: "n", Type: "BIGINT"}}, Records: api.Records{Read: 20000, Used: 19992, Late: 8, Rows: 1},
	Rates: api.Rates{Read: 1234.5, Rows: 0.5}, Lag: 18200, Watermark: "2025-03-10T10:04:12.000Z", DelayMillis: 120, Restarts: 2,
	Partitions: []api.Partition{{Topic: "clicks", Partition: 3, Offset: 20000, End: 38200, Lag: 18200, State: "reading"}},
	Batches:    api.Batches{IntervalMillis: 50, Auto: true, ClosedBy: api.ClosedBy{MaxDelay: 9, BatchSize: 1}},
	StateSize:  api.StateSize{Bytes: 2000, Partials: 40, DiskBytes: 3 << 20, MemoryBytes: 100 << 20, MemoryLimit: 256 << 20, SpilledBytes: 1024, HitRate: new(0.9375)},
	LastError:  &api.Fault{Message: "the broker left", Time: "2025-03-10T10:00:00.000Z"}, DeadLetterTopic: "dead",
	DeadLetters: raw(`{"reason":"late","detail":"too old","source":"clicks","partition":3,"offset":0,"record":"{\"n\":1}"}`),
}

func TestStatus(t *testing.T) {
	got, _ := show(t, render.Table, func(o Output) error { return o.Status(stats) })
	same(t, got, `
stats: running
  The window ending 10:05:00 waits for partition 3 of clicks, which is at
  10:04:12 with 18,200 records to read.

Topics     clicks -> stats
Records    20,000 read: 19,992 used, 8 late
Output     1 row
Rates      1,235 records/s in, 0.5 rows/s out
Lag        18,200 records to read
Delay      120ms from the last batch's oldest record to its commit
Watermark  2025-03-10T10:04:12.000Z (48 seconds ago)
Batches    wait up to 50ms (auto); closed by max_delay 9, batch_size 1
State      2.0 KiB in 40 partial results; 3.0 MiB on disk
Memory     100 MiB of 256 MiB; 1.0 KiB spilled; 93.7% of the latest records
           needed no read from disk
Restarts   2 since the server started
Columns    n BIGINT

Last error, at 2025-03-10T10:00:00.000Z (5 minutes ago)
  the broker left

Partitions
  topic   partition  state    offset    end     lag  watermark
  ------  ---------  -------  ------  -----  ------  ---------
  clicks          3  reading   20000  38200  18,200  none

Latest dead letters, of those in topic dead
  late at offset 0 of clicks/3: too old
    {"n":1}

SQL
  INSERT INTO stats
      SELECT 1
`)
}

func TestManyPartitionsShowThoseBehind(t *testing.T) {
	var all []api.Partition
	for i := range 100 {
		all = append(all, api.Partition{Topic: "t", Partition: i, State: "idle"})
	}
	all[77].State, all[77].Watermark = "reading", "2025-03-10T10:04:12.000Z"
	if lines := strings.Split(partitions(all), "\n"); len(lines) != maxPartitions+4 || !strings.Contains(lines[2], " 77 ") {
		t.Errorf("got %q", lines)
	}
}

func TestInspection(t *testing.T) {
	in := api.Inspection{
		Query: "q", AsOf: "2025-03-10T08:05:00.000Z", Truncated: true, HeldBack: []int{1}, Notes: []string{"A note."},
		Columns: []api.Column{{Name: "word", Type: "STRING"}, {Name: "n", Type: "DECIMAL(38,2)"}, {Name: "tags", Type: "ARRAY<BOOLEAN>"}},
		Rows:    raw(`{"word":"=1<2","n":-90071992547409931.10,"tags":[true,false]}`, `{"word":"", "n":null,"tags":null}`),
	}
	for format, want := range map[render.Format]string{
		render.JSON: `{"word":"=1<2","n":-90071992547409931.10,"tags":[true,false]}` + "\n" + `{"word":"","n":null,"tags":null}` + "\n",
		render.CSV:  "word,n,tags\n'=1<2,-90071992547409931.10,\"[true,false]\"\n\"\",,\n",
		render.Table: `
word                      n  tags
----  ---------------------  ------------
=1<2  -90071992547409931.10  [true,false]
                       NULL  NULL          (held back by HAVING)
`} {
		got, notes := show(t, format, func(o Output) error { return o.Inspection(in) })
		same(t, got, want)
		for _, note := range []string{"--limit", "HAVING would hold back 1 row", "A note.", "(2 hours ago)"} {
			if !strings.Contains(notes, note) {
				t.Errorf("%q is not in %q", note, notes)
			}
		}
	}
}

// tree has these leaves, and the least of its children in each other node.
func tree(front, back int, leaves ...string) api.Tree {
	t := api.Tree{Aggregate: "MIN(n)", Front: front, Back: back}
	for ; len(leaves) > 0; leaves = leaves[:len(leaves)/2] {
		level := make([]*string, len(leaves))
		for i, text := range leaves {
			if text != "" {
				level[i] = &text
			}
			if leaves[i/2] == "" || i%2 == 0 || text != "" && text < leaves[i/2] {
				leaves[i/2] = text
			}
		}
		t.Levels = append([][]*string{level}, t.Levels...)
	}
	return t
}

func TestTrees(t *testing.T) {
	same(t, indented(drawTree(tree(1, 0, "9", "7", "3", "2"), 80), ""), `
FlatFAT of MIN(n): 4 leaves, front at 1, back at 0
            2
      ┌─────┴─────┐
      7           2
   ┌──┴──┐     ┌──┴──┐
   9     7     3     2
 back  front
`)
	same(t, drawTree(tree(0, 1, "4", "7", "", ""), 20), `
FlatFAT of MIN(n): 4 leaves, front at 0, back at 1
4
├─ 4
│  ├─ 4  (leaf 0) <- front
│  └─ 7  (leaf 1) <- back
└─ ·  (leaves 2 to 3)
`)
	for size := 1; size <= 4096; size *= 2 {
		for _, text := range []string{"1", "日本語", strings.Repeat("long ", 100)} {
			leaves := strings.Split(strings.Repeat(text+",", size), ",")[:size]
			_, drawing, _ := strings.Cut(indented(drawTree(tree(size/3, size-1, leaves...), 100), ""), "\n")
			lines := strings.Split(drawing, "\n")
			for _, line := range lines {
				if runewidth.StringWidth(line) > 100 || len(lines) > 50 || strings.Count(drawing, "front") != 1 || strings.Count(drawing, "back") != 1 {
					t.Fatalf("with %d leaves:\n%s", size, drawing)
				}
			}
		}
	}
}

func TestManyPanes(t *testing.T) {
	g := api.Group{Key: []byte(`{"k":1}`), Aggregates: []string{"COUNT(*)"}}
	for i := range 100 {
		n := fmt.Sprint(i)
		g.Panes = append(g.Panes, api.Pane{Start: "2025-03-10T10:00:00.000Z", End: "2025-03-10T10:00:01.000Z", Entered: i < 99, Values: []*string{&n}})
	}
	got, _ := show(t, render.Table, func(o Output) error { return o.Panes(api.Inspection{Groups: []api.Group{g}}) })
	for _, want := range []string{`Group {"k":1}, with 100 panes`, " 19\n  … 60 more panes", "Z  10:00:01.000Z  waiting        99\n", "no FlatFAT"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
	g.Panes, g.Trees = g.Panes[99:], []api.Tree{{Aggregate: "MIN(n)", Levels: [][]*string{{new("4")}, {new("4"), nil}}}}
	if got, _ := show(t, render.Table, func(o Output) error { return o.Panes(api.Inspection{Groups: []api.Group{g}}) }); !strings.Contains(got, "No pane has entered yet") {
		t.Errorf("a tree of panes that wait is not explained in\n%s", got)
	}
}

func TestServerTextStaysText(t *testing.T) {
	text := "=x\x1b[2J\u009b\u202e\x7f\a\r,\"\t"
	quoted, _ := json.Marshal(text)
	object := raw(fmt.Sprintf(`{%s:%[1]s,"reason":%[1]s,"record":%[1]s,"message":%[1]s,"key":%[1]s}`, quoted))
	columns, when := []api.Column{{Name: text, Type: text}}, api.Time(text)
	q := api.Query{
		Name: text, State: api.State(text), WaitingFor: text, SQL: text, Sources: []string{text}, Target: text, Columns: columns, Watermark: when,
		Partitions: []api.Partition{{Topic: text, State: text, Watermark: when}}, LastError: &api.Fault{Message: text, Time: when},
		DeadLetterTopic: text, DeadLetters: object,
	}
	in := api.Inspection{Query: text, AsOf: when, Watermark: when, Columns: columns, Rows: object, Notes: []string{text}, Groups: []api.Group{{
		Key: object[0], Aggregates: []string{text}, Panes: []api.Pane{{Start: when, End: when, Values: []*string{&text}}},
		Trees: []api.Tree{{Aggregate: text, Levels: [][]*string{{&text}, {}}, Front: 9}},
	}}}
	outcome := api.Outcome{
		Changes: []api.Change{{Kind: text, Name: text, Action: text, Detail: text}}, Warnings: []string{text},
		Answers: []api.Answer{{Text: text}, TextAnswer("", []string{text}, [][]string{{text}})},
	}
	events := func(o Output) error {
		e := o.NewEvents()
		described, _ := json.Marshal(columns)
		for _, event := range []api.Event{{Kind: api.ColumnsEvent, Data: described}, {Kind: api.RowEvent, Data: object[0]}, {Kind: api.NoticeEvent, Data: object[0]}, {Kind: api.DeleteEvent, Data: object[0]}} {
			if err := e.Add(event); err != nil {
				return err
			}
		}
		return e.Close()
	}
	for i, print := range []func(Output) error{
		func(o Output) error { return o.List([]api.Query{q}) }, func(o Output) error { return o.Overview([]api.Query{q}) },
		func(o Output) error { return o.Status(q) }, func(o Output) error { return o.Inspection(in) }, events,
		func(o Output) error { return o.Panes(in) }, func(o Output) error { return o.Outcome(outcome) },
	} {
		for _, format := range []render.Format{render.Table, render.JSON} {
			results, notes := show(t, format, print)
			if all := results + notes; render.Safe(all) != all || !strings.Contains(results, "=x") {
				t.Errorf("%d as %s: got %q", i, format, all)
			}
			for line := range strings.Lines(results) {
				if format == render.JSON && !json.Valid([]byte(line)) {
					t.Errorf("%d: %q is not JSON", i, line)
				}
			}
		}
		if results, _ := show(t, render.CSV, print); i < 5 {
			if records, err := csv.NewReader(strings.NewReader(results)).ReadAll(); err != nil || len(records) != 2 || records[1][0] != "'"+text {
				t.Errorf("%d as CSV: got %q, %v", i, records, err)
			}
		}
	}
}

func TestScreenNeverScrolls(t *testing.T) {
	got := Screen("title", strings.Repeat(strings.Repeat("x", 50)+"\n", 30), "a note\n", 20, 10)
	row := strings.Repeat("x", 18) + "…\x1b[K\n"
	same(t, got, "\x1b[Htitle\x1b[K\n\x1b[K\n"+strings.Repeat(row, 4)+"… and 26 more lines\x1b[K\n\x1b[K\na note\x1b[K\n\x1b[J")
}
