package window

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/state"
)

func randomAnalytic(r *rand.Rand) Analytic {
	switch r.IntN(6) {
	case 0:
		lags := []Analytic{{Arg: sequenceText, Default: -1}, {Arg: sequenceMixed, Default: -1}, {Arg: sequenceNumber, Default: sequencePlace}}
		f := lags[r.IntN(len(lags))]
		f.Kind, f.Back = Lag, r.Int64N(5)
		return f
	case 1:
		return Analytic{Kind: Numbering, Ranker: Ranker(r.IntN(3))}
	}
	calls := sequenceCalls()
	return Analytic{Kind: Trailing, ByTime: r.IntN(2) == 0, Back: []int64{-1, 0, 3, 20}[r.IntN(4)], Call: calls[r.IntN(len(calls))]}
}

// naiveAnalytic works out a function for the last row of past.
func naiveAnalytic(f Analytic, in *Input, all []sequenceRecord, past []int32) string {
	row := int(past[len(past)-1])
	own := all[row]
	switch {
	case f.Kind == Lag && int(f.Back) < len(past):
		return sequenceValue(in.Args[f.Arg], int(past[len(past)-1-int(f.Back)]))
	case f.Kind == Lag && f.Default >= 0:
		return sequenceValue(in.Args[f.Default], row)
	case f.Kind == Lag:
		return "NULL"
	case f.Kind == Numbering:
		var times []int64
		for _, before := range past {
			times = append(times, all[before].time)
		}
		return strconv.Itoa([]int{len(past), slices.Index(times, own.time) + 1, len(slices.Compact(times))}[f.Ranker])
	case f.ByTime:
		from := all[past[0]].time
		if past = nil; f.Back >= 0 {
			from = own.time - f.Back
		}
		for i, r := range all {
			if r.key == own.key && from <= r.time && r.time <= own.time {
				past = append(past, int32(i))
			}
		}
	case f.Back >= 0:
		past = past[max(len(past)-1-int(f.Back), 0):]
	}
	return sequenceAggregates([]aggregator.Call{f.Call}, in, past)[0]
}

func TestAnalyticAgainstNaive(t *testing.T) {
	forSequenceSeeds(t, 300, func(t *testing.T, r *rand.Rand) {
		c := AnalyticConfig{Config: sequenceConfig(r), Limit: -1}
		c.TTL = r.Int64N(2) * (1 + r.Int64N(30))
		for range r.IntN(6) {
			c.Functions = append(c.Functions, randomAnalytic(r))
		}
		if r.IntN(5) == 0 {
			c.Functions, c.Limit = []Analytic{{Kind: Numbering}}, r.Int64N(4)
		}
		steps, all := randomSequence(r)
		in := sequenceInput(all)
		var want []sequenceRow
		for row, past := range sequencePasts(all, c.TTL) {
			if c.Limit >= 0 && int64(len(past)) > c.Limit {
				continue
			}
			var texts []string
			for _, f := range c.Functions {
				texts = append(texts, naiveAnalytic(f, in, all, past))
			}
			for _, carried := range in.Carried {
				texts = append(texts, sequenceValue(carried, row))
			}
			want = append(want, sequenceRow{all[row].time, all[row].time + 1, strings.Join(texts, " ")})
		}
		left := runSequence(t, r, func(cold *state.Cold) Timed { c.Cold = cold; return NewAnalytic(c) }, steps, want)
		endless := c.TTL == 0 && slices.ContainsFunc(c.Functions, func(f Analytic) bool { return !f.boundedByTime() })
		if !endless && len(left) > 0 {
			t.Errorf("%d entries are left", len(left))
		}
	}, "a pause", "spilled rows", "spilled keys", "spilled keys with no stamp", "a half-gathered time")
}

func TestDuplicatesAreNotBuffered(t *testing.T) {
	c := AnalyticConfig{Config: Config{Carried: sequenceCarried}, Functions: []Analytic{{Kind: Numbering}}, Limit: 1}
	a, stored := NewAnalytic(c), memory{}
	sequenceAdd(a, sequenceRecord{key: 1}, sequenceRecord{key: 2})
	a.Release(1, 9)
	a.Save(stored)
	if sequenceAdd(a, sequenceRecord{key: 1, time: 500}); a.Partials() != 2 || a.Unsaved() != 0 || a.Due() != Never {
		t.Errorf("%d partials, %d unsaved, due at %d", a.Partials(), a.Unsaved(), a.Due())
	}

	// A TTL that is set later runs from then.
	c.TTL = 100
	a = NewAnalytic(c)
	stored.loadInto(t, rand.New(rand.NewPCG(1, 1)), a)
	a.Release(1000, 9)
	sequenceAdd(a, sequenceRecord{key: 1, time: 1100, place: 1}, sequenceRecord{key: 2, time: 1101, place: 2})
	if rows := a.Release(1200, 9); rows.Len != 1 || rows.Columns[1].Ints[0] != 2 {
		t.Errorf("%d rows, the first %s", rows.Len, sequenceRowText(rows, 0))
	}
}
