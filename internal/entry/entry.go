// Package entry is how the weir command reaches the parts of engine that are not in the Go API.
// Importing engine fills in the functions, whose comments are there.
package entry

import "context"

// The entry points. Plan's config is an engine.Config, which this package cannot name.
var (
	NewServer func(ctx context.Context, config ServerConfig) (Server, error)
	Plan      func(ctx context.Context, script string, config any, load Load) ([]byte, error)
	Inspect   func(query string, config InspectConfig) ([]byte, error)
	Verify    func(ctx context.Context, config VerifyConfig) ([]byte, error)
	Test      func(ctx context.Context, path string, update bool) (updated bool, err error)
)

// Load is what Plan is to model. One that is 0 is
// measured if there are brokers, and otherwise assumed. Each server's memory is the Config's.
type Load struct {
	// Rate is the records a second, and Partitions the partitions, of each stream that the script does not write.
	Rate        float64
	Partitions  int
	Keys        int64
	RecordBytes int
	// Servers is how many to compare the topologies on, and Cores how many each has.
	Servers, Cores int
	// Sizing compares them on the servers that each query needs, unless Servers is set, and covers printed queries too.
	Sizing bool
}

// InspectConfig is where and what to inspect.
type InspectConfig struct {
	// StateDir and Cluster are as in engine.Config.
	StateDir, Cluster string
	// Keys must all match a group. Each is VALUE, for any GROUP BY column, or COLUMN=VALUE.
	Keys []string
	// Limit is the most rows, 1,000 by default. Stage is an aggregation, counted from 1 with the
	// innermost first; by default it is the last that holds anything.
	Limit, Stage int
	// Panes adds how the first few groups are laid out.
	Panes bool
}

// VerifyConfig is what to verify.
type VerifyConfig struct {
	// StateDir is as in engine.Config.
	StateDir string
	// Cluster and Query narrow the check, unless they are empty.
	Cluster, Query string
}
