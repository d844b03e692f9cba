package window

import (
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/state"
	"github.com/weir/weir/state/statetest"
)

type squeezable interface {
	Operator
	Spiller
	Loaded() error
}

// squeezed is a shard, and all that it has stored. Unless it is roomy, it spills at random.
type squeezed[T squeezable] struct {
	t       testing.TB
	r       *rand.Rand
	roomy   bool
	config  Config
	newOne  func(Config) T
	shard   T
	entries *statetest.Entries
}

func newSqueezed[T squeezable](t testing.TB, r *rand.Rand, roomy bool, config Config, newOne func(Config) T) *squeezed[T] {
	s := &squeezed[T]{t: t, r: r, roomy: roomy, config: config, newOne: newOne, entries: statetest.New()}
	s.restart()
	return s
}

func squeezedWindows(t testing.TB, r *rand.Rand, roomy bool, spec Spec) *squeezed[*Windows] {
	return newSqueezed(t, r, roomy, testConfig(r.Uint64()), func(c Config) *Windows { return NewWindows(c, spec) })
}

// restart goes back to what was last saved.
func (s *squeezed[T]) restart() {
	s.config.Cold = state.NewCold(s.entries)
	s.config.Cold.BlockBytes, s.config.Cold.Room = 256<<s.r.IntN(4), 256<<s.r.IntN(10)
	s.shard = s.newOne(s.config)
	if err := s.entries.Load(s.config.Cold, s.shard.Load); err != nil {
		s.t.Fatal(err)
	}
	if err := s.shard.Loaded(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *squeezed[T]) save() {
	s.shard.Save(s.entries)
	s.config.Cold.Save(s.entries)
}

// squeeze perhaps spills, and perhaps tidies.
func (s *squeezed[T]) squeeze() {
	if s.roomy {
		return
	}
	if s.r.IntN(4) == 0 {
		s.shard.Shrink(s.shard.Bytes() * s.r.IntN(4) / 4)
	}
	if s.r.IntN(3) == 0 {
		s.config.Cold.Tidy()
	}
}

// left counts the stored entries, once all the room that can be is given back.
func (s *squeezed[T]) left() int {
	for s.config.Cold.Owed() > 0 {
		s.config.Cold.Tidy()
	}
	s.save()
	return len(s.entries.Stored)
}

// hardCases notes which have come up.
type hardCases map[string]bool

func (h hardCases) note(name string, now bool) { h[name] = h[name] || now }

func (h hardCases) requireAll(t *testing.T) {
	for name, seen := range h {
		if !seen {
			t.Errorf("%s never came up", name)
		}
	}
}
