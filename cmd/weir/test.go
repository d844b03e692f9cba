package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir/weir/engine"
	"github.com/weir/weir/internal/entry"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/sqltest"
)

const testSuffix = ".txtar"

func testCommand() *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "test [FILE or FOLDER...]",
		Short: "Test SQL against expected rows, with no broker",
		Long: "Run test files: those named, or every " + testSuffix + " file in the folders named or below this one.\n" +
			"A test gives SQL some records and advances of time, and lists the rows that each step must bring out:\n\n" +
			"  -- sql stats.sql --\n  -- in clicks --\n  {\"word\": \"dam\", \"ts\": \"2025-03-10T10:00:05Z\"}\n" +
			"  -- watermark 2025-03-10T10:01:00Z --\n  -- out stats --\n  {\"word\": \"dam\", \"count\": 1}\n\n" +
			"The other sections are set, wait DURATION, clock TIME, end, dead letters and error.",
		Example: "  weir test\n  weir test tests/stats.txtar\n  weir test --update tests",
		RunE:    action(func(cmd *cobra.Command, args []string) error { return runTests(cmd, args, update) }),
	}
	cmd.Flags().BoolVarP(&update, "update", "u", false, "rewrite the expectations that differ, and nothing else")
	return cmd
}

type testFile struct {
	path string
	// found means that it was not named, so it may be an archive of some other tool's.
	found bool
}

func findTests(args []string) (files []testFile, err error) {
	if len(args) == 0 {
		args = []string{"."}
	}
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil {
			return nil, err
		} else if !info.IsDir() {
			files = append(files, testFile{path: arg})
			continue
		}
		before, root := len(files), arg+string(filepath.Separator) // with the separator, a link to a folder is followed
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || path == root:
				return err
			case entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains([]string{"node_modules", "vendor"}, entry.Name())):
				return filepath.SkipDir
			case !entry.IsDir() && entry.Name()[0] != '.' && strings.EqualFold(filepath.Ext(path), testSuffix):
				files = append(files, testFile{path, true})
			}
			return nil
		})
		if err != nil {
			return nil, err
		} else if len(files) == before {
			return nil, fmt.Errorf("there is no %s file in or below %s", testSuffix, arg)
		}
	}
	return files, nil
}

func runTests(cmd *cobra.Command, args []string, update bool) error {
	files, err := findTests(args)
	if err != nil {
		return mistake{err}
	}
	counts := map[string]int{}
	for _, file := range files {
		updated, err := entry.Test(cmd.Context(), file.path, update)
		label := "ok"
		switch {
		case cmd.Context().Err() != nil: // tests that did not run must not look like a pass
			return errors.New("stopped before every test had run")
		case file.found && errors.Is(err, sqltest.ErrNoSQL):
			label = "skipped"
		case errors.Is(err, engine.ErrInvalid):
			label = "MISTAKE"
		case err != nil:
			label = "FAIL"
		case updated:
			label = "updated"
		}
		counts[label]++
		if say(cmd.OutOrStdout(), "%-7s %s", label, render.AppendSafe(nil, []byte(file.path))); err != nil {
			say(cmd.OutOrStdout(), "%s", render.Safe(err.Error()))
		}
	}
	var parts []string
	for _, kind := range [][2]string{{"ok", "passed"}, {"updated", "updated"}, {"FAIL", "failed"}, {"MISTAKE", "could not run"}, {"skipped", "skipped"}} {
		if n := counts[kind[0]]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", kind[1]))
		}
	}
	summary := strings.Join(parts, ", ")
	say(cmd.ErrOrStderr(), "%s", summary)
	switch {
	case counts["MISTAKE"] > 0 || counts["skipped"] == len(files):
		return reported{mistake{errors.New(summary)}}
	case counts["FAIL"] > 0:
		return reported{errors.New(summary)}
	}
	return nil
}
