package aggregator

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// However a cell's values are taken apart and put back, its answers are those of one cell with all its rows.
func TestPartsGiveTheSameAnswers(t *testing.T) {
	for seed := range uint64(20 * len(testTypes)) {
		r, kind := rand.New(rand.NewPCG(seed, 0)), testTypes[int(seed)%len(testTypes)]
		s := newTestSet(kind)
		must := func(err error) {
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		restored, tallied, running := s.Extend(nil)[0], s.Extend(nil)[0], s.Extend(nil)[0]
		parts, shed := map[string]int64{}, map[string]bool{}
		var rows []testRow
		for step := range 4 {
			more := randomRows(r, kind, step)
			cell := liftRows(s, more)
			s.Merge(running, cell)
			s.Drain(running, false, func(part []byte, _ int64) {
				if !shed[string(part)] {
					shed[string(part)] = true
					must(s.Tally(running, part, 1))
				}
			})
			stored := s.Store(nil, running)
			s.Clear([]int32{running})
			_, err := s.Load(stored, running)
			must(err)

			s.Drain(cell, true, func(part []byte, count int64) { parts[string(part)] += count })
			s.Merge(restored, cell)
			s.Merge(tallied, cell)
			rows = append(rows, more...)
		}
		for _, part := range slices.Sorted(maps.Keys(parts)) {
			must(s.Tally(tallied, []byte(part), parts[part]))
		}
		for part, count := range parts {
			must(s.Restore(restored, []byte(part), count))
		}
		want := answers(s, s.LowerCells, liftRows(s, rows))
		for name, cell := range map[string]int32{"restored": restored, "tallied": tallied, "running": running} {
			if got := answers(s, s.LowerCells, cell); !slices.Equal(got, want) {
				t.Fatalf("seed %d: the %s cell has %q, want %q", seed, name, got, want)
			}
		}
	}
}

func TestBytesFollowWhatIsHeld(t *testing.T) {
	for _, kind := range testTypes {
		r, s := rand.New(rand.NewPCG(1, 0)), newTestSet(kind)
		var settled int
		for round := range 3 {
			var cells []int32
			for step := range 20 {
				cells = append(cells, liftRows(s, randomRows(r, kind, step)))
				s.Enter([]Move{{Cell: cells[step], Leaf: int32(step), OwnLeaf: true}}, 1)
			}
			full := s.Bytes()
			for step, cell := range cells {
				s.Leave([]Move{{Cell: cell, OwnLeaf: true, Last: step == len(cells)-1}})
				s.Release([]int32{cell})
			}
			if round == 0 {
				settled = s.Bytes()
			}
			if s.Bytes() != settled || full <= settled {
				t.Errorf("%s, round %d: %d bytes when full and %d when empty, and at first %d", kind, round, full, s.Bytes(), settled)
			}
		}
	}
}
