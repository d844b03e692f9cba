package engine

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/entry"
)

func inWorldWithFolder(t *testing.T, test func(t *testing.T, w *world, v *volume)) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 1)
		test(t, w, newVolume(t))
	})
}

func TestFolderGetsAFileEachRollIntervalAndAtAStop(t *testing.T) {
	inWorldWithFolder(t, func(t *testing.T, w *world, v *volume) {
		p := w.startOn(v, v.copying(", roll_interval = '5 minutes'"), Config{}, nil)
		w.produce("input", 0, []byte(strings.Repeat("x", 300<<10)), []byte(strings.Repeat("y", 300<<10))) // enough to open a transaction early
		var want []string
		for n := range 12 {
			if want = append(want, w.sendRows(spacedRows(n, n+1, time.Second))...); n == 9 {
				v.holds(nil)
			}
			time.Sleep(29 * time.Second)
		}
		v.holds(want[:11])
		w.check(p.stop())
		v.holds(want)
		if visible, _ := v.files(); len(visible) != 2 || len(w.read("weir.dead-letter.out")) != 2 || strings.Contains(p.said(), "recovering") {
			t.Errorf("the files are %v, and it said:\n%s", visible, p.said())
		}
		if topics := strings.Fields(w.topics()); slices.ContainsFunc(topics, func(name string) bool { return name != "input" && !strings.HasPrefix(name, "weir.") }) {
			t.Errorf("the topics are %v", topics)
		}
	})
}

func TestFolderThatCannotBeWrittenIsWaitedFor(t *testing.T) {
	inWorldWithFolder(t, func(t *testing.T, w *world, v *volume) {
		var readOnly atomic.Bool
		p := w.startOn(v, v.copying(""), Config{}, func(_ *process, operation string) error {
			return map[bool]error{true: syscall.EROFS}[readOnly.Load() && operation != "stat"]
		})
		time.Sleep(time.Second)
		readOnly.Store(true)
		want := w.sendRows(spacedRows(0, 5, time.Hour))
		time.Sleep(10 * time.Minute)
		w.contains(p.said(), "stopped until folder "+v.folder+" can be written", syscall.EROFS.Error())
		v.holds(nil)
		readOnly.Store(false)
		time.Sleep(2 * time.Second)
		v.holds(want)
		w.check(p.stop())
	})
}

func TestCommittedFilesThatAreElsewhereStopTheQuery(t *testing.T) {
	inWorldWithFolder(t, func(t *testing.T, w *world, v *volume) {
		catchUp := func(accept bool) error {
			return w.startOn(v, v.copying(""), Config{Until: UntilCaughtUp, AcceptLoss: accept}, nil).wait()
		}
		want := w.sendRows(spacedRows(0, 3, time.Minute))
		_ = w.startOn(v, v.copying(""), Config{}, killAtRename(1)).wait()
		w.check(os.Rename(v.folder, v.folder+"-elsewhere"))
		for range 2 {
			w.contains(errorText(catchUp(false)), "it lacks date=1998-07-09/", "with 3 rows", "another machine", "--accept-loss")
		}
		w.check(errors.Join(os.RemoveAll(v.folder), os.Rename(v.folder+"-elsewhere", v.folder), catchUp(false)))
		v.holds(want)

		// Files that have been published are their owner's to take away.
		w.check(errors.Join(os.RemoveAll(filepath.Join(v.folder, "date=1998-07-09")), catchUp(false)))

		w.check(os.RemoveAll(v.folder))
		w.contains(errorText(catchUp(false)), "it is not the one that the query has been writing", "--accept-loss")
		w.check(errors.Join(catchUp(true), catchUp(false)))
		want = w.sendRows(spacedRows(3, 5, time.Minute))
		w.check(catchUp(false))
		v.holds(want)
	})
}

func errorText(err error) string {
	if err == nil {
		return "no error"
	}
	return err.Error()
}

func TestResetAndDropKeepWhatAKilledQueryHadCommitted(t *testing.T) {
	inWorldWithFolder(t, func(t *testing.T, w *world, v *volume) {
		want := w.sendRows(spacedRows(0, 6, 9*time.Hour))
		_ = w.startOn(v, v.copying(""), Config{}, killAtRename(2)).wait()
		p := w.startOn(v, v.copying(""), Config{Until: UntilCaughtUp, Reset: true}, nil)
		w.check(p.wait())
		w.contains(p.said(), "will repeat")
		want = append(want, want...)
		v.holds(want)

		want = append(want, w.sendRows(spacedRows(6, 9, 9*time.Hour))...)
		_ = w.startOn(v, v.copying(""), Config{}, killAtRename(1)).wait()
		w.check(w.startOn(v, "DROP QUERY out;", Config{}, nil).wait())
		v.holds(want)
		if _, hidden := v.files(); len(hidden) > 0 || w.topics() != "input" {
			t.Errorf("it has left %v and %s", hidden, w.topics())
		}
	})
}

func TestServedQueryWritesAFolderUnderTheFilesDir(t *testing.T) {
	inWorldWithFolder(t, func(t *testing.T, w *world, v *volume) {
		dir := filepath.Dir(v.folder)
		copying := func(folder string) api.Script {
			return api.Script{SQL: strings.Replace(v.copying(""), v.folder, folder, 1)}
		}
		without := w.serve("without")
		without.refuses(copying("out"), api.Invalid, "not started with --files-dir")
		w.check(errors.Join(without.Close(), os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "file"), nil, 0o600)))

		p := &process{world: w}
		server, err := newServer(t.Context(), entry.ServerConfig{Brokers: w.cluster.ListenAddrs(), StateDir: "dir", FilesDir: dir}, testHooks{dial: p.dial, disk: p.openDisk})
		w.check(err)
		defer func() { w.check(server.Close()) }()
		s := &served{whole{backend{server}}, p}
		s.refuses(copying("../beside"), api.Invalid, "outside the server's --files-dir")
		s.refuses(copying(v.folder), api.Invalid, "outside the server's --files-dir")
		s.refuses(api.Script{SQL: "CREATE STREAM empty; CREATE STREAM f WITH (folder = '..'); INSERT INTO f SELECT * FROM empty"}, api.Invalid, "outside the server's --files-dir")
		s.refuses(copying("file"), api.Invalid, "it is a file")
		if os.Symlink(t.TempDir(), filepath.Join(dir, "link")) == nil {
			s.refuses(copying("link/out"), api.Invalid, "outside the server's --files-dir")
		}

		s.submits(copying("out"), "")
		want := w.sendRows(spacedRows(0, 4, time.Hour))
		time.Sleep(5 * time.Second)
		if q := s.is("out", api.Running, "folder out gets its next 4 rows by 2000-01-01T00:0"); q.Target != "out/" {
			t.Errorf("its target is %q", q.Target)
		}
		v.holds(nil)
		s.does(verb(api.Pause, "out"), "paused out")
		v.holds(want)
		s.does(verb(api.Resume, "out"), "resumed out")
		s.refuses(copying("other"), api.Conflict, "folder: was out; is now other")
		w.refused(s.Results(t.Context(), "out", 1, nil), api.Conflict, "SELECT * FROM out")
		_, err = s.Post(t.Context(), "out", "", [][]byte{[]byte("{}")})
		w.refused(err, api.Invalid, "only an INSERT INTO")

		want = append(want, w.sendRows(spacedRows(4, 6, time.Hour))...)
		time.Sleep(5 * time.Second)
		s.submits(api.Script{SQL: "CREATE OR REPLACE QUERY out AS INSERT INTO out SELECT k, n + 0 AS n FROM input"}, "replaced out")
		want = append(want, w.sendRows(spacedRows(6, 8, time.Hour))...)
		time.Sleep(5 * time.Second)
		s.does(verb(api.Drop, "out"), "dropped out")
		v.holds(want)
		if _, hidden := v.files(); len(hidden) > 0 {
			t.Errorf("it has left %v", hidden)
		}
	})
}

func (v *volume) run(script string, config Config) (said string, err error) {
	config.Notice = func(message string) { said += message + "\n" }
	config.test.folders = mount{v, func(string) error { return nil }}
	_, err = Run(v.t.Context(), script, config)
	return said, err
}

func TestFolderWithNoBrokerNeverDoublesRowsSilently(t *testing.T) {
	v, rows := newVolume(t), spacedRows(0, 20, 5*time.Hour)
	w, want := &world{t: t}, described(rows, time.UTC)
	_, err := v.run(v.copying(""), Config{Inputs: asFile(t, rows)})
	w.check(err)
	if _, err = v.run(v.copying(""), Config{Inputs: asFile(t, rows)}); !errors.Is(err, ErrInvalid) {
		t.Fatalf("the same records in another file gave %v", err)
	}
	v.holds(want)
	for _, config := range []Config{{Inputs: asFile(t, rows), Reset: true}, {Inputs: asFile(t, rows[1:])}} {
		said, err := v.run(v.copying(""), config)
		w.check(err)
		w.contains(said, "already has files")
	}
	v.holds(slices.Concat(want, want, want[1:]))
	v.isTidy()
}

func TestRunOnFilesThatFailsAddsNothingToItsFolder(t *testing.T) {
	v := newVolume(t)
	script := "SET on_error = 'fail'; SET batch_size = 10;" + v.declare("") + "INSERT INTO out SELECT k, CAST(CASE WHEN n < 90 THEN '1' ELSE k END AS BIGINT) AS n FROM input"
	if _, err := v.run(script, Config{Inputs: asFile(t, spacedRows(0, 100, time.Hour)), test: testHooks{batchBytes: 200}}); err == nil {
		t.Fatal("it did not fail")
	}
	v.holds(nil)
	v.isTidy()
}

func TestPipeToAFolderIsPublishedEachRollInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v, w, rows := newVolume(t), &world{t: t}, spacedRows(0, 4, time.Hour)
		stdin, pipe := io.Pipe()
		done := make(chan error)
		go func() {
			_, err := v.run(v.copying(""), Config{Inputs: map[string]string{"input": "-"}, Stdin: stdin})
			done <- err
		}()
		for i, row := range rows {
			_, err := pipe.Write(append(row.record(), '\n'))
			if w.check(err); i == 1 {
				time.Sleep(70 * time.Second)
				v.holds(described(rows[:2], time.UTC))
				_, err := v.run(v.copying(""), Config{Inputs: asFile(t, rows)})
				w.contains(errorText(err), "another run of it is writing")
			}
		}
		w.check(errors.Join(pipe.Close(), <-done))
		v.holds(described(rows, time.UTC))
	})
}

func TestBackfillOfManyDatesHasAFileForEachAndFewOpen(t *testing.T) {
	v, rows := newVolume(t), spacedRows(-4000, 0, 6*time.Hour)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	if _, err := v.run("SET batch_size = 500;"+v.copying(", format = 'json'"), Config{Inputs: asFile(t, rows), test: testHooks{batchBytes: 1 << 20}}); err != nil {
		t.Fatal(err)
	}
	v.holds(described(rows, time.UTC))
	if visible, _ := v.files(); len(visible) != 1001 || v.mostOpen != 2 {
		t.Errorf("there are %d files, and %d were open at once", len(visible), v.mostOpen)
	}
}

func TestOnlyFinalRowsGoToAFolder(t *testing.T) {
	inWorldWithFolder(t, func(t *testing.T, w *world, v *volume) {
		rows := spacedRows(0, 9, time.Second)
		total := "SET batch_size = 2;" + v.declare("") + "INSERT INTO out SELECT k, SUM(n) AS n FROM input GROUP BY k HAVING SUM(n) <> 12"
		w.contains(errorText(w.startOn(v, total, Config{}, nil).wait()), "replaces an earlier one", "Give it a window")
		_, err := v.run(total, Config{Inputs: asFile(t, rows)})
		w.check(err)
		want := described([]archived{{"k0", 9, rows[8].Time}, {"k2", 15, rows[8].Time}}, time.UTC)
		v.holds(want)

		v = newVolume(t)
		for _, row := range rows {
			w.sendRows([]archived{row})
			w.check(w.startOn(v, v.declare("")+"INSERT INTO out SELECT DISTINCT k, 1 AS n FROM input", Config{Until: UntilCaughtUp}, nil).wait())
		}
		v.holds(described([]archived{{"k0", 1, rows[0].Time}, {"k1", 1, rows[1].Time}, {"k2", 1, rows[2].Time}}, time.UTC))
	})
}
