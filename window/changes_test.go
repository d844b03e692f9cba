package window

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

// Each change must be given once, as it stands, and know whether the row before it went out,
// wherever the saves and restarts fall. A window that closes in parts has them between the parts too.
func TestChangesAgainstNaive(t *testing.T) {
	type group struct {
		key    string
		window int64
	}
	for seed := range uint64(80) {
		r := rand.New(rand.NewPCG(seed, 0))
		spec, keys := Spec{Size: 1 + r.Int64N(30), Slide: 1 + r.Int64N(10), Changes: true}, 1+r.IntN(100)
		s, piece := squeezedWindows(t, r, seed%3 == 0, spec), 1+r.IntN(30)
		model, pending, passed := map[group][]int64{}, map[group]bool{}, map[group]bool{}
		check := func(rows *Rows) {
			for row := range rows.Len {
				g, passes := group{string(rows.Columns[0].Text(row)), rows.Window}, r.IntN(3) > 0
				if before := s.shard.SetEmitted(row, passes); !pending[g] || before != passed[g] ||
					rowText(rows, row) != fmt.Sprint(naiveRow(g.key, model[g]), " ", spec.Start(g.window), spec.End(g.window)) {
					t.Fatalf("seed %d: got %s (emitted before: %t), want %v (%t), changed: %t", seed, rowText(rows, row), before, model[g], passed[g], pending[g])
				}
				delete(pending, g)
				passed[g] = passes
			}
		}
		commit := func() {
			for rows := s.shard.Changes(piece); rows != nil; rows = s.shard.Changes(piece) {
				check(rows)
			}
			if len(pending) > 0 || s.shard.Changed() {
				t.Fatalf("seed %d: no rows for %v", seed, pending)
			}
			if s.save(); r.IntN(2) == 0 {
				s.restart()
			}
			s.squeeze()
		}
		for round, watermark := 0, int64(-50); watermark != Finished; round++ {
			var events []event
			for range r.IntN(30) {
				e := event{strconv.Itoa(r.IntN(keys)), r.Int64N(20), spec.Holding(watermark - spec.Size + r.Int64N(3*spec.Size))}
				if e.windows.First = max(e.windows.First, spec.Closed(watermark)+1); !e.windows.Empty() {
					events = append(events, e)
				}
				for g := (group{e.key, e.windows.First}); g.window <= e.windows.Last; g.window++ {
					model[g], pending[g] = append(model[g], e.value), true
				}
			}
			if add(s.shard, events); s.shard.Changed() != (len(pending) > 0) {
				t.Fatalf("seed %d: with %d rows changed, Changed is %t", seed, len(pending), s.shard.Changed())
			}
			if s.squeeze(); r.IntN(4) == 0 {
				commit()
			}
			if watermark += r.Int64N(8); round == 25 {
				watermark = Finished
			}
			for rows := s.shard.Close(spec.Closed(watermark), piece); rows != nil; rows = s.shard.Close(spec.Closed(watermark), piece) {
				check(rows)
				if s.squeeze(); r.IntN(5) == 0 {
					commit()
				}
			}
		}
		if commit(); s.left() > 0 || s.shard.changes.pane.size() > 0 {
			t.Errorf("seed %d: %d stored entries and %d keys are left", seed, s.left(), s.shard.changes.pane.size())
		}
	}
}
