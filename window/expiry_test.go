package window

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/value"
)

// addAt gives a shard one record for each key, all at one time.
func addAt(to Operator, now int64, keys ...string) {
	var column, values value.Column
	column.Reset(value.String, len(keys))
	values.Reset(value.Bigint, len(keys))
	in := Input{Args: []*value.Column{&values}}
	var rows []int32
	for row, key := range keys {
		column.SetText(row, []byte(key))
		values.SetInt(row, now)
		rows, in.Times, in.Now = append(rows, int32(row)), append(in.Times, now), append(in.Now, now)
	}
	in.Route([]*value.Column{&column}, rows, len(rows), 1)
	to.Add(&in, in.ByShard[0])
}

func takeChanges(shard *Totals) map[string]string {
	got := map[string]string{}
	for rows := shard.Changes(50); rows != nil; rows = shard.Changes(50) {
		for row := range rows.Len {
			got[string(rows.Columns[0].Text(row))] += rowText(rows, row)
		}
	}
	return got
}

func TestExpiryAgainstNaive(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		config, keys := testConfig(r.Uint64()), 1+r.IntN(1<<r.IntN(11))
		config.TTL = 1 + r.Int64N(40)
		s, model, now := newSqueezed(t, r, seed%3 == 0, config, NewTotals), map[string][]int64{}, int64(-100)
		for range 30 {
			changed := map[string]bool{}
			for range r.IntN(5) {
				now += r.Int64N(12)
				batch := make([]string, r.IntN(200))
				for i := range batch {
					key := strconv.Itoa(r.IntN(keys))
					if times := model[key]; len(times) > 0 && now-times[len(times)-1] > config.TTL {
						model[key] = nil
					}
					batch[i], model[key], changed[key] = key, append(model[key], now), true
				}
				addAt(s.shard, now, batch...)
				s.squeeze()
			}
			got := takeChanges(s.shard)
			for key := range changed {
				if want := naiveRow(key, model[key]); got[key] != want || len(got) != len(changed) {
					t.Fatalf("seed %d: got %q among %d rows, want %q among %d", seed, got[key], len(got), want, len(changed))
				}
			}
			s.shard.Expire(now)
			if s.save(); r.IntN(3) == 0 {
				s.restart()
			}
			s.squeeze()
		}
		s.shard.Expire(now + 2*config.TTL + 1)
		s.shard.Expire(now + 4*config.TTL + 2) // for a restart just before, which would have started the clock
		if s.left() > 0 || len(s.shard.pane.entries) > fewHoles {
			t.Errorf("seed %d: %d stored entries and room for %d keys are left", seed, s.left(), len(s.shard.pane.entries))
		}
	}
}

func TestStateShrinksAfterABurst(t *testing.T) {
	config := testConfig(1)
	shard, stored := NewTotals(config), memory{}
	for i := range 5000 {
		addAt(shard, 0, strconv.Itoa(i))
	}
	takeChanges(shard)
	shard.Save(stored)

	// A TTL that is set later runs from then.
	config.TTL = 100
	shard = NewTotals(config)
	stored.loadInto(t, rand.New(rand.NewPCG(1, 0)), shard)
	if err := shard.Loaded(); err != nil {
		t.Fatal(err)
	}
	for _, now := range []int64{1000, 1090, 1180} {
		addAt(shard, now, "7")
		got := takeChanges(shard)["7"]
		if shard.Expire(now); now < 1100 && shard.pane.size() != 5000 {
			t.Fatalf("at %d, only %d keys are left", now, shard.pane.size())
		}
		if shard.Save(stored); now == 1180 && got != naiveRow("7", []int64{0, 1000, 1090, 1180}) {
			t.Errorf("the key that went on has %s", got)
		}
	}
	if len(stored) != 1 || len(shard.pane.entries) != 1 {
		t.Errorf("one key takes %d stored entries and room for %d", len(stored), len(shard.pane.entries))
	}
}
