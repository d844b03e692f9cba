//go:build unix

package engine

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func scaleProgram(t *testing.T, script string, timeout time.Duration) *scaleCommand {
	c := &scaleCommand{path: filepath.Join(t.TempDir(), "a b; $c"), timeout: timeout, log: slog.New(slog.DiscardHandler)}
	if err := os.WriteFile(c.path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestScaleCommandGetsOneArgumentAndATimeLimit(t *testing.T) {
	if output, err := scaleProgram(t, `echo "$# $1"; exit 3`, time.Minute).run(7); output != "1 7" || err == nil || !strings.Contains(err.Error(), "status 3") {
		t.Errorf("got %q and %v", output, err)
	}
	if _, err := scaleProgram(t, "exec sleep 60", 50*time.Millisecond).run(7); err == nil || !strings.Contains(err.Error(), "--scale-timeout") {
		t.Errorf("got %v", err)
	}
}

func TestScaleCommandIsRepeatedOnlyAfterAPause(t *testing.T) {
	c, now := scaleProgram(t, `printf "%s " "$1" >>"$0.calls"`, time.Minute), time.Now()
	for _, call := range [][2]time.Duration{{0, 2}, {9, 2}, {9, 3}, {18, 3}, {19, 3}} {
		for c.call(now.Add(call[0]), int(call[1]), 10); c.running.Load(); {
			time.Sleep(time.Millisecond)
		}
	}
	if calls, err := os.ReadFile(c.path + ".calls"); string(calls) != "2 3 3 " {
		t.Errorf("the calls were %q (%v)", calls, err)
	}
}
