package sql

import (
	"strings"

	"github.com/weir/weir/internal/memory"
)

// Guarantee says what a crash can do to the output.
type Guarantee string

// The guarantees.
const (
	ExactlyOnce Guarantee = "exactly-once"
	AtLeastOnce Guarantee = "at-least-once"
	AtMostOnce  Guarantee = "at-most-once"
)

// Topology says how a query is shared among servers.
type Topology string

// The topologies.
const (
	Single    Topology = "single"
	Broadcast Topology = "broadcast"
	Shuffle   Topology = "shuffle"
)

// Shared reports whether several servers can own a query's shards at once.
func (t Topology) Shared() bool { return t == Broadcast || t == Shuffle }

// Settings belong to a query.
type Settings struct {
	BatchSize          int
	MaxDelay           int64
	AutoDelayFloor     int64
	AutoDelayCeiling   int64
	Guarantee          Guarantee
	FailOnError        bool
	CheckpointInterval int64
	StateTTL           int64    // 0: keys are kept for ever
	Memory             int64    // 0: whatever the process allows
	Shards             int      // 0: as stored, or DefaultShards
	Topology           Topology // empty: the planner chooses
}

// DefaultShards is the number of shards of a new query.
const DefaultShards = 16

var settings = map[string]func(s *Settings, text string) error{
	"batch_size":          func(s *Settings, text string) error { return setCount(&s.BatchSize, text, maxBatchSize) },
	"shards":              func(s *Settings, text string) error { return setCount(&s.Shards, text, MaxShards) },
	"max_delay":           func(s *Settings, text string) error { return setDuration(&s.MaxDelay, text, 0, "auto") },
	"auto_delay_floor":    func(s *Settings, text string) error { return setDuration(&s.AutoDelayFloor, text, 1, "") },
	"auto_delay_ceiling":  func(s *Settings, text string) error { return setDuration(&s.AutoDelayCeiling, text, 1, "") },
	"checkpoint_interval": func(s *Settings, text string) error { return setDuration(&s.CheckpointInterval, text, 1, "") },
	"state_ttl": func(s *Settings, text string) error {
		err := setDuration(&s.StateTTL, text, 1, "off")
		s.StateTTL = max(s.StateTTL, 0)
		return err
	},
	"memory": func(s *Settings, text string) (err error) {
		s.Memory, err = memory.ParseSize(text)
		return err
	},
	"guarantee": func(s *Settings, text string) error {
		word, err := choose(strings.ReplaceAll(text, "_", "-"), string(ExactlyOnce), string(AtLeastOnce), string(AtMostOnce))
		s.Guarantee = Guarantee(word)
		return err
	},
	"on_error": func(s *Settings, text string) error {
		word, err := choose(strings.ReplaceAll(text, "_", "-"), "dead-letter", "fail")
		s.FailOnError = word == "fail"
		return err
	},
	"topology": func(s *Settings, text string) error {
		word, err := choose(text, "auto", string(Single), string(Broadcast), string(Shuffle))
		s.Topology = Topology(strings.TrimPrefix(word, "auto"))
		return err
	},
}
