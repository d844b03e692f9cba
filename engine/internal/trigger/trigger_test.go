package trigger

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const floor, ceiling = 50 * time.Millisecond, 2 * time.Second

// workload gives the milliseconds of work in a batch that lasted x.
type workload func(x float64) float64

func linear(fixed, share float64) workload { return func(x float64) float64 { return fixed + share*x } }

// simulate runs batches whose timers fire up to 2% late, and returns the later intervals in milliseconds.
func simulate(c *Controller, seed uint64, work workload) (settled []float64) {
	r := rand.New(rand.NewPCG(seed, 0))
	for batch := range 100 {
		x := float64(c.Interval()) / 1e6
		if batch >= 40 {
			settled = append(settled, x)
		}
		x *= 1 + r.Float64()/50
		c.Observe(Sample{Duration: time.Duration(x * 1e6), Work: time.Duration(work(x) * 1e6)})
	}
	return settled
}

func TestControllerFollowsTheLoad(t *testing.T) {
	for seed := range uint64(20) {
		c := &Controller{Floor: floor, Ceiling: ceiling}
		for _, phase := range []struct {
			name      string
			work      workload
			low, high float64
		}{
			{"light", linear(1, 0.1), 50, 50},
			{"moderate", linear(100, 0.2), 200, 204}, // 100 + 0.2x = 0.7x
			{"heavy", linear(100, 0.5), 500, 530},
			{"too heavy", linear(100, 0.9), 2000, 2000},
			{"moderate again", linear(100, 0.2), 200, 204},
			{"light again", linear(1, 0.1), 50, 50},
		} {
			if got := simulate(c, seed, phase.work); slices.Min(got) < phase.low || slices.Max(got) > phase.high {
				t.Errorf("seed %d, %s: from %.0f to %.0f ms, want %.0f to %.0f", seed, phase.name, slices.Min(got), slices.Max(got), phase.low, phase.high)
			}
		}
	}
}

// Work is 0.7x at 200 and at 500 ms. Past the second, plain iteration would run away to the ceiling.
func TestControllerBacksOffWhenLongerIsWorse(t *testing.T) {
	for seed := range uint64(20) {
		c := &Controller{Floor: floor, Ceiling: ceiling}
		simulate(c, seed, linear(100, 0.9))
		if c.Interval() != ceiling {
			t.Fatalf("seed %d: the overload leaves it at %v", seed, c.Interval())
		}
		if got := simulate(c, seed, func(x float64) float64 { return 100 + x*x/1000 }); slices.Min(got) < 200 || slices.Max(got) > 230 {
			t.Errorf("seed %d: from %.0f to %.0f ms, want about 200", seed, slices.Min(got), slices.Max(got))
		}
	}
}

func TestDeadline(t *testing.T) {
	auto, opened := &Controller{Floor: floor, Ceiling: ceiling}, time.Unix(100, 0)
	for name, c := range map[string]struct {
		trigger Trigger
		batch   Batch
		want    time.Duration
	}{
		"a fixed delay":    {Trigger{Delay: time.Second}, Batch{}, time.Second},
		"a result waits":   {Trigger{Auto: auto}, Batch{Awaited: true, CaughtUp: true}, floor},
		"nobody waits":     {Trigger{Auto: auto}, Batch{CaughtUp: true}, ceiling},
		"during a backlog": {Trigger{Auto: auto}, Batch{Awaited: true}, ceiling},
	} {
		c.batch.Open(opened)
		c.batch.Open(opened.Add(time.Minute)) // the first record starts the timer
		if got := c.trigger.Deadline(&c.batch).Sub(opened); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	if trigger := (Trigger{Size: 3}); trigger.Full(&Batch{Records: 2}) || !trigger.Full(&Batch{Records: 3}) {
		t.Error("a batch is not full at exactly its size")
	}
}
