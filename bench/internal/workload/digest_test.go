package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func naiveRows(s Stream, q Query) []string { return naiveRowsOf(s.Records, s.Event, q) }

// naiveRowsOf puts every event in each of its windows.
func naiveRowsOf(records int, event func(int) Event, q Query) (rows []string) {
	type group struct {
		word int32
		end  int64
	}
	groups := map[group][]int32{}
	for i := range records {
		e := event(i)
		for start := e.Millis - e.Millis%q.slideMillis(); start+q.windowMillis() > e.Millis; start -= q.slideMillis() {
			g := group{e.Word, start + q.windowMillis()}
			groups[g] = append(groups[g], e.Num)
		}
	}
	for g, nums := range groups {
		slices.Sort(nums)
		total, distinct := 0, ""
		for _, num := range nums {
			total += int(num)
		}
		if q.Distinct {
			distinct = fmt.Sprintf(`"nums":%d,`, len(slices.Compact(slices.Clone(nums))))
		}
		rows = append(rows, fmt.Sprintf(`{"word":"w%d","window_end":%q,"n":%d,%s"total":%d,"mean":%v,"lo":%d,"hi":%d}`,
			g.word, time.UnixMilli(g.end).UTC().Format("2006-01-02T15:04:05.000Z"), len(nums), distinct,
			total, float64(total)/float64(len(nums)), nums[0], nums[len(nums)-1]))
	}
	return rows
}

func check(rows []string, want Digest) error {
	got := Digest{}
	for _, r := range rows {
		if err := got.AddJSON([]byte(r)); err != nil {
			return err
		}
	}
	return got.Compare(want)
}

func TestExpectAgreesWithNaiveRecomputation(t *testing.T) {
	streams := []Stream{
		{Seed: 1, Records: 5000, Keys: 3, Rate: 100},
		{Seed: 2, Records: 1000, Keys: 200, Rate: 2}, // gaps longer than a window
		{Seed: 3, Records: 3000, Keys: 50, Rate: 20, HotPercent: 90},
	}
	queries := []Query{{Window: 20, Slide: 1}, {Window: 60, Slide: 60}, {Window: 30, Slide: 3, Distinct: true}}
	for _, s := range streams {
		for _, q := range queries {
			if err := check(naiveRows(s, q), Expect(s, q)); err != nil {
				t.Errorf("%+v, %+v: %v", s, q, err)
			}
		}
	}
}

func TestWrongOutputIsCaught(t *testing.T) {
	const (
		a = `{"word":"w1","window_end":"2025-03-10T10:00:05.000Z","n":2,"total":7,"mean":3.5,"lo":0,"hi":7}`
		b = `{"word":"w2","window_end":"2025-03-10T10:00:05.000Z","n":1,"total":4,"mean":4,"lo":4,"hi":4}`
	)
	want := Digest{}
	want.add(row{word: 1, end: StartMillis + 5000, count: 2, total: 7, hi: 7})
	want.add(row{word: 2, end: StartMillis + 5000, count: 1, total: 4, lo: 4, hi: 4})
	edit := func(from, to string) []string { return []string{strings.Replace(a, from, to, 1), b} }

	for _, rows := range [][]string{{a, b}, {b, a}, edit(".000Z", "")} {
		if err := check(rows, want); err != nil {
			t.Errorf("%s: %v", rows, err)
		}
	}
	for name, rows := range map[string][]string{
		"no rows":         nil,
		"a lost row":      {a},
		"a repeated row":  {a, b, b},
		"one for another": {a, a},
		"swapped words":   {strings.Replace(a, "w1", "w2", 1), strings.Replace(b, "w2", "w1", 1)},
		"another window":  edit(":05.", ":06."),
		"an extra window": {a, b, strings.Replace(a, ":05.", ":06.", 1)},
		"wrong count":     edit(`"n":2,"total":7,"mean":3.5`, `"n":1,"total":7,"mean":7`),
		"wrong total":     edit(`"total":7,"mean":3.5`, `"total":8,"mean":4`),
		"truncated mean":  edit("3.5", "3"),
		"wrong maximum":   edit(`"hi":7`, `"hi":6`),
		"missing zero":    edit(`"lo":0,`, ""),
		"null for zero":   edit(`"lo":0`, `"lo":null`),
		"a strange word":  edit("w1", "x1"),
		"cut short":       edit("}", ""),
	} {
		if check(rows, want) == nil {
			t.Errorf("%s passed", name)
		}
	}
}

func TestThroughKeepsWindowsUpToATime(t *testing.T) {
	d := Digest{}
	for end := range int64(5) {
		d.add(row{end: end})
	}
	if part := d.Through(2); part.Rows() != 3 || d.Rows() != 5 {
		t.Errorf("got %d of %d rows, want 3 of 5", part.Rows(), d.Rows())
	}
}
