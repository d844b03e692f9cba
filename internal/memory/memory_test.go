package memory

import (
	"errors"
	"testing"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"1MB": 1 << 20, " 256 mb ": 256 << 20, "1.5GiB": 3 << 29, "512m": 512 << 20, "2Gi": 2 << 30, "1048576": 1 << 20, "2048kB": 2 << 20, "1t": 1 << 40,
		"": 0, "256": 0, "-1GB": 0, "1e9": 0, "1,5GB": 0, "4 gigs": 0, "2000TB": 0, "NaN": 0,
	} {
		if got, err := ParseSize(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestTheDefaultRespectsAContainer(t *testing.T) {
	limit := func(bytes uint64) func() (uint64, error) { return func() (uint64, error) { return bytes, nil } }
	none := func() (uint64, error) { return 0, errors.New("no limit") }
	for want, got := range map[int64]int64{256 << 20: half(limit(64<<30), limit(512<<20)), 32 << 30: half(limit(64<<30), none), 1 << 30: half(none, none)} {
		if got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestTheLargestGiveWay(t *testing.T) {
	p, woken := NewPool(1000), 0
	a, b, c := p.Join(0, func() { woken++ }), p.Join(0, func() {}), p.Join(100, func() {})
	for i, step := range []struct {
		share      *Share
		used, want int64
	}{{c, 60, 100}, {a, 900, 940}, {b, 200, 470}, {a, 900, 740}, {a, 740, 740}, {b, 600, 470}, {a, 740, 470}} {
		if got := step.share.Allowance(step.used); got != step.want {
			t.Errorf("step %d: got %d, want %d", i, got, step.want)
		}
	}
	if b.Leave(); woken != 1 || a.Allowance(470) != 940 {
		t.Errorf("the largest was woken %d times, and may have %d once another has left", woken, a.Allowance(470))
	}
}
