package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/state"
)

func TestVerifyGivesAVerdictAndAnExitStatus(t *testing.T) {
	fixtures, _ := filepath.Abs("../../testdata/state-v1")
	isolate(t, nil)
	command(t, "state verify").expect(t, 2, "", "--state-dir: open weir-state")
	if err := os.CopyFS("weir-state/weir", os.DirFS(fixtures)); err != nil {
		t.Fatal(err)
	}
	says := func(args string, status int, phrases ...string) {
		t.Helper()
		r := command(t, args)
		for _, phrase := range phrases {
			if r.status != status || !strings.Contains(strings.Join(strings.Fields(r.stdout+r.stderr), " "), phrase) {
				t.Errorf("%s: got %+v, want status %d and %q", args, r, status, phrase)
			}
		}
	}
	says("state verify -o table", 0, "weir/out: sound", "weir/totals: sound", "records as of 2000-01-01")
	says("state verify total", 2, "did you mean totals?")
	says("state verify --cluster other", 2, "give --cluster weir")
	says("state verify --state-dir weir-state/weir/out", 2, "two levels up")
	says("state mend", 2, "unknown command")

	tables, _ := filepath.Glob("weir-state/weir/out/*.sst")
	if err := os.Truncate(tables[0], 100); err != nil {
		t.Fatal(err)
	}
	name := filepath.Base(tables[0])
	says("state verify", 1, `"query":"out"`, `"verdict":"damaged"`, `"problems":[{"file":"`+name, `"verdict":"sound"`, "the state of out is damaged")
	says("state verify -o table", 1, "weir/out: damaged file "+name, "delete weir-state/weir/out")
	says("state verify out -o csv", 1, "cluster,query,verdict,as_of,problem,next weir,out,damaged,,file "+name)
	says("inspect out --state-dir weir-state", 1, name, "weir state verify")
	says("state verify totals", 0, `"problems":[]`)

	running, err := state.OpenBadger("weir-state/weir/totals")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = running.Close() }()
	says("state verify totals", 1, `"verdict":"in-use"`, "in use by a running weir")
}
