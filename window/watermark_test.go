package window

import (
	"math/rand/v2"
	"testing"
)

func busy(greatest int64) Partition { return Partition{Greatest: greatest} }

func silent(greatest, since, until int64) Partition {
	return Partition{Greatest: greatest, Silent: true, SilentSince: since, SilentUntil: until}
}

func TestWatermarkRules(t *testing.T) {
	type step struct {
		now        int64
		partitions []Partition
		want       int64
		holder     int
		resting    bool
	}
	const awaited = 5000
	usual, ended := Timing{Lateness: 10, Idle: 5000, Quiet: 30000}, Partition{Greatest: 100, Finished: true}
	for name, c := range map[string]struct {
		timing Timing
		steps  []step
	}{
		"the least holds it, and it never goes back": {usual, []step{
			{0, []Partition{busy(500), busy(Unknown)}, Unknown, 1, false},
			{0, []Partition{busy(500), busy(200)}, 190, 1, false},
			{0, []Partition{busy(500), busy(200), busy(50)}, 190, 2, false},
		}},
		"a finished partition holds nothing": {usual, []step{
			{0, []Partition{busy(500), ended}, 490, 0, false},
			{0, []Partition{ended, ended}, Finished, -1, false},
		}},
		"only confirmed silence is idleness": {usual, []step{
			{60000, []Partition{busy(500), silent(200, 0, 4999)}, 190, 1, false},
			{60000, []Partition{busy(500), silent(200, 0, 5000)}, 490, 0, false},
		}},
		"a quiet input moves at the pace of the clock, while something waits": {usual, []step{
			{29999, []Partition{silent(500, 0, 29999), silent(200, 0, 29999)}, 490, -1, false},
			{32000, []Partition{silent(500, 0, 32000), silent(200, 0, 31000)}, 1490, -1, false},
			{33000, []Partition{silent(500, 0, 33000), silent(200, 0, 31000)}, 1490, -1, false},
			{99000, []Partition{silent(500, 0, 99000), silent(200, 0, 99000)}, awaited, -1, true},
		}},
		"the first partition to wake waits for the rest": {usual, []step{
			{9000, []Partition{silent(500, 0, 9000), silent(200, 0, 9000)}, 490, -1, false},
			{10000, []Partition{busy(3000), silent(200, 0, 10000)}, 490, 1, false},
			{13000, []Partition{busy(3000), silent(200, 0, 11999)}, 490, 1, false},
			{13000, []Partition{busy(3000), silent(200, 0, 12000)}, 2990, 0, false},
		}},
		"with idle off, no clock moves it": {Timing{10, Off, 30000}, []step{
			{99000, []Partition{silent(500, 0, 99000), silent(200, 0, 99000)}, 190, 1, false},
		}},
		"with quiet off, it stops at the greatest": {Timing{10, 5000, Off}, []step{
			{99000, []Partition{silent(500, 0, 99000), silent(200, 0, 99000)}, 490, -1, false},
		}},
		"with lateness off, only the end moves it": {Timing{Off, 5000, 30000}, []step{
			{99000, []Partition{silent(500, 0, 99000)}, Unknown, -1, false},
			{99000, []Partition{ended}, Finished, -1, false},
		}},
	} {
		w := Watermark{Timing: c.timing, Value: Unknown}
		for i, s := range c.steps {
			if w.Advance(s.partitions, s.now, awaited); w.Value != s.want || w.Holder != s.holder || w.Resting != s.resting {
				t.Errorf("%s, step %d: got %d, holder %d, resting %t; want %d, %d, %t", name, i, w.Value, w.Holder, w.Resting, s.want, s.holder, s.resting)
			}
		}
	}
}

func TestWatermarkNeverPassesABusyPartition(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		w := Watermark{Timing: Timing{r.Int64N(50), r.Int64N(300), r.Int64N(600)}, Value: Unknown}
		partitions := []Partition{busy(Unknown), busy(Unknown), busy(Unknown)}
		for now := int64(0); now < 10000; now += r.Int64N(100) {
			before, limit := w.Value, Finished
			for i, p := range partitions {
				switch {
				case r.IntN(20) == 0:
					partitions[i] = busy(max(p.Greatest, now-r.Int64N(500)))
					limit = min(limit, w.Own(partitions[i].Greatest))
				case p.Silent:
					partitions[i].SilentUntil = now
				default:
					partitions[i] = silent(p.Greatest, now, now)
				}
			}
			if w.Advance(partitions, now, r.Int64N(12000)); w.Value < before || w.Value > max(before, limit) {
				t.Fatalf("seed %d at %d: it went from %d to %d, with a busy partition at %d", seed, now, before, w.Value, limit)
			}
		}
	}
}
