package engine

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/state"
)

const declareVisits = "CREATE STREAM input (k STRING, g BIGINT, v BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '3s', idle = 'off');\n"

// The oracle is the query itself: what is open now is what the end of the input would bring out.
func TestInspectionIsWhatTheOpenWindowsWouldGive(t *testing.T) {
	for seed, over := range []string{"WINDOW 2 SECONDS", "WINDOW 7 SECONDS, SLIDE 2 SECONDS", "WINDOW 10 SECONDS, SLIDE 1 SECOND", "WINDOW 1 SECOND, SLIDE 3 SECONDS"} {
		t.Run(over, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				script := declareVisits + "INSERT INTO out SELECT window_start, window_end, g, k, SUM(v) AS total, MIN(v) AS low, COUNT(DISTINCT v) AS kinds FROM input OVER (" + over + ") GROUP BY g, k"
				random := rand.New(rand.NewPCG(uint64(seed), 5))
				w.create("input", 1)
				s := w.serve("dir")
				s.submits(api.Script{SQL: script}, "")
				for i := range 400 {
					w.produce("input", 0, fmt.Appendf(nil, `{"k":"k%d","g":%d,"v":%d,"ts":%d}`, random.IntN(9), random.IntN(3), random.IntN(20), base+int64(i*50-random.IntN(6000))))
				}
				time.Sleep(3 * time.Second)
				closed, open := w.values("out"), s.open("out", api.InspectOptions{})
				for _, limit := range []int{1, 7, 40} {
					if got := s.open("out", api.InspectOptions{Limit: limit}); !slices.Equal(got, open[:min(limit, len(open))]) {
						t.Errorf("a limit of %d gives %v", limit, got)
					}
				}
				for filter, text := range map[string]string{"k3": `"k":"k3"`, "1 k=k3": `"g":1,"k":"k3"`, "G=2": `"g":2,`, "k3 k3": `"k":"k3"`, "k9": "none"} {
					want := slices.DeleteFunc(slices.Clone(open), func(row string) bool { return !strings.Contains(row, text) })
					if got := s.open("out", api.InspectOptions{Keys: strings.Fields(filter)}); !slices.Equal(got, want) {
						t.Errorf("the keys %s give %v, want %v", filter, got, want)
					}
				}
				s.does(verb(api.Pause, "out"), "paused out")
				sameRows(t, "paused", s.open("out", api.InspectOptions{}), open)
				w.check(w.start(script, Config{Until: UntilEnd}).wait())
				if len(open) == 0 || len(closed) == 0 || !slices.IsSorted(open) {
					t.Errorf("%d rows had closed, and these are open: %v", len(closed), open)
				}
				sameRows(t, "open", open, w.values("out")[len(closed):])
			})
		})
	}
}

func TestInspectionShowsTotalsStagesAndWhatHavingHoldsBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: declareVisits + `
			INSERT INTO totals SELECT k AS name, SUM(v) AS total FROM input GROUP BY k HAVING total > 5;
			INSERT INTO nested SELECT MAX(n) AS most FROM (SELECT k, COUNT(*) AS n FROM input OVER (WINDOW 1 MINUTE) GROUP BY k);
			INSERT INTO copied SELECT k FROM input`}, "")
		w.produce("input", 0, []byte(`{"k":"a=b","v":9,"ts":0}`), []byte(`{"v":1,"ts":0}`))
		time.Sleep(time.Second)
		in, err := s.Inspect(t.Context(), "totals", api.InspectOptions{})
		if w.check(err); fmt.Sprintf("%s %v", in.Rows, in.HeldBack) != `[{"name":"a=b","total":9} {"name":null,"total":1}] [1]` || !in.Live {
			t.Errorf("got %s, with %v held back", in.Rows, in.HeldBack)
		}
		sameRows(t, "by value", s.open("totals", api.InspectOptions{Keys: []string{"a=b"}}), []string{`{"name":"a=b","total":9}`})
		sameRows(t, "by name", s.open("totals", api.InspectOptions{Keys: []string{"name=NULL"}}), []string{`{"name":null,"total":1}`})
		w.contains(s.open("nested", api.InspectOptions{})[0], `"k":"a=b","COUNT(*)":1`)
		in, err = s.Inspect(t.Context(), "copied", api.InspectOptions{})
		w.check(err)
		w.contains(strings.Join(in.Notes, " "), "keeps no state")
		_, err = s.Inspect(t.Context(), "nested", api.InspectOptions{Stage: 3})
		w.refused(err, api.Invalid, "no stage 3")
	})
}

func TestPanesShowTheRingThatHasWrapped(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		s := w.serve("dir")
		s.submits(api.Script{SQL: declareVisits + "INSERT INTO out SELECT MIN(v) AS low FROM input OVER (WINDOW 4 SECONDS, SLIDE 1 SECOND)"}, "")
		for i, v := range []int{4, 7, 3, 2, 9, 8, 8, 8, 8} {
			w.produce("input", 0, fmt.Appendf(nil, `{"v":%d,"ts":%d}`, v, base+int64(i)*1000))
		}
		time.Sleep(time.Second)
		in, err := s.Inspect(t.Context(), "out", api.InspectOptions{Panes: true})
		w.check(err)
		tree, _ := json.Marshal(in.Groups[0].Trees)
		if want := `[{"aggregate":"MIN(v)","levels":[["2"],["9","2"],["9",null,"3","2"]],"front":2,"back":0}]`; string(tree) != want {
			t.Errorf("the trees are %s, want %s", tree, want)
		}
		if p := in.Groups[0].Panes; len(p) != 7 || !p[2].Entered || p[3].Entered || *p[0].Values[0] != "3" || p[0].Start != "1998-07-09T16:00:02.000Z" || p[0].End != p[1].Start {
			t.Errorf("the panes are %+v", p)
		}
	})
}

func TestACheckpointCanBeReadWhereverItsWriterWasKilled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		tear := false
		p := w.start(declareVisits+"INSERT INTO out SELECT k, SUM(v) AS total FROM input GROUP BY k", Config{StateDir: "dir"}, func(p *process) {
			p.onWrite = func(p *process, n int) (written int) {
				if p.locked(func() { written = n }); n > 1 && tear {
					p.kill()
					return 1
				}
				return written
			}
		})
		read := func() (*snapshot, api.Inspection) {
			s, err := loadCheckpoint(memoryDisk{p, "dir/weir/out"}, nil)
			w.check(err)
			in, err := s.inspect(api.InspectOptions{})
			w.check(err)
			return s, in
		}
		w.produce("input", 0, []byte(`{"k":"a","v":1,"ts":0}`))
		time.Sleep(40 * time.Second)
		if s, in := read(); len(s.notes) > 0 || fmt.Sprintf("%s", in.Rows) != `[{"k":"a","total":1}]` || time.Since(s.at) < 35*time.Second {
			t.Errorf("got %s as of %v, with %v", in.Rows, s.at, s.notes)
		}
		p.locked(func() { tear = true })
		w.produce("input", 0, []byte(`{"k":"b","v":1,"ts":0}`), []byte(`{"k":"c","v":1,"ts":0}`))
		time.Sleep(40 * time.Second)
		_, in := read()
		w.contains(strings.Join(in.Notes, " "), "killed while it wrote a checkpoint")
	})
}

func TestInspectNamesWhatADirectoryLacks(t *testing.T) {
	dir := t.TempDir()
	disk, err := state.OpenBadger(dir + "/other/stats")
	if err != nil {
		t.Fatal(err)
	}
	check := func(query, cluster, want string) {
		if _, err := inspectStored(query, entry.InspectConfig{StateDir: dir, Cluster: cluster}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
	check("stats", "", "give --cluster other")
	check("stat", "other", "did you mean stats?")
	check("../other/stats", "", "has no state")
	check("stats", "other", "is running")
	if err := disk.Close(); err != nil {
		t.Fatal(err)
	}
	check("stats", "other", "no whole checkpoint yet")
}
