package engine

import (
	"context"

	"github.com/weir/weir/internal/entry"
)

// init hands the weir command what it needs beyond the Go API.
func init() {
	entry.NewServer = func(ctx context.Context, config entry.ServerConfig) (entry.Server, error) {
		s, err := newServer(ctx, config, testHooks{})
		if err != nil {
			return nil, err
		}
		return s, nil
	}
	entry.Plan = func(ctx context.Context, script string, config any, load entry.Load) ([]byte, error) {
		return predict(ctx, script, config.(Config), load)
	}
	entry.ListUses = func(ctx context.Context, script string, config any) (entry.Uses, error) {
		return listUses(ctx, script, config.(Config))
	}
	entry.Inspect, entry.Verify, entry.Test = inspectStored, verifyStored, runTestFile
}
