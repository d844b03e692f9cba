package window

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/weir/weir/state"
)

func TestSessionsAgainstNaive(t *testing.T) {
	forSequenceSeeds(t, 300, func(t *testing.T, r *rand.Rand) {
		c, gap := sequenceConfig(r), 1+r.Int64N(1<<r.IntN(6))
		steps, all := randomSequence(r)
		in, sessions := sequenceInput(all), map[int32][]int32{}
		for _, past := range sequencePasts(all, gap) {
			sessions[past[0]] = past
		}
		type keyed struct {
			sequenceRow
			key string
		}
		var rows []keyed
		for first, members := range sessions {
			key, end := all[first].key, all[members[len(members)-1]].time+gap
			row := keyed{sequenceRow{end - 1, end + 1, sequenceWindow(c.Calls, in, key, members, all[first].time, end)}, strconv.Itoa(key)}
			if key < 0 {
				row.key = "NULL"
			}
			rows = append(rows, row)
		}
		slices.SortFunc(rows, func(a, b keyed) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.key, b.key)) })
		var want []sequenceRow
		for _, row := range rows {
			want = append(want, row.sequenceRow)
		}
		if left := runSequence(t, r, func(cold *state.Cold) Timed { c.Cold = cold; return NewSessions(c, gap) }, steps, want); len(left) > 0 {
			t.Errorf("%d entries are left", len(left))
		}
	}, "a pause", "later sessions", "keyed sessions", "a leftover end")
}

func TestManySessionsOfOneKeyStayShallow(t *testing.T) {
	const n = 20000
	for name, at := range map[string]func(i int) int{
		"rising":    func(i int) int { return i },
		"falling":   func(i int) int { return n - 1 - i },
		"scattered": func(i int) int { return i * 7919 % n },
	} {
		s := NewSessions(Config{Keys: sequenceCarried[1:], Calls: sequenceCalls()[:1]}, 10)
		records := make([]sequenceRecord, n)
		for i := range records {
			records[i].time = int64(20 * at(i))
		}
		sequenceAdd(s, records...)
		var depth func(id int32) int
		depth = func(id int32) int {
			if id == noItem {
				return 0
			}
			return 1 + max(depth(s.open.sessions[id].sides[0]), depth(s.open.sessions[id].sides[1]))
		}
		if got := depth(s.open.roots[0].root); got > 60 || s.Partials() != n {
			t.Errorf("%s: %d sessions in a tree of depth %d", name, s.Partials(), got)
		}
		for i := range records {
			records[i].time += 10
		}
		sequenceAdd(s, records...)
		if rows := s.Release(Finished, n); rows.Len != 1 || rows.Columns[1].Ints[0] != 2*n {
			t.Errorf("%s: the bridged sessions gave %d rows, the first %s", name, rows.Len, sequenceRowText(rows, 0))
		}
	}
}
