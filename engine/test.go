package engine

import (
	"context"
	"errors"

	"github.com/weir/weir/internal/sqltest"
)

// runTestFile runs one test file as `weir test` does, with no broker and no real waiting. It returns nil if the test passes.
// An error that matches ErrInvalid is a mistake in the file or its SQL; any other lists the differences.
// With update, it rewrites the expectations that differ instead, and reports whether there were any.
func runTestFile(ctx context.Context, path string, update bool) (updated bool, err error) {
	script, err := sqltest.Read(path)
	if err != nil {
		return false, invalid{err}
	}
	r, err := rehearse(ctx, script)
	if err != nil {
		return false, err
	}
	verdict, err := script.Check(&r.outcome)
	switch {
	case err != nil:
		return false, invalid{err}
	case verdict.Passed():
		return false, nil
	case !update || !verdict.Mendable():
		return false, errors.New(verdict.String())
	}
	err = verdict.Update()
	return err == nil, err
}
