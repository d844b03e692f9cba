package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// members both answer with exactly the values that went in. They spoil all that they are given, as they may.
var members = []Function{
	Aggregate[[]int64]{
		Signature: "listed(n BIGINT) ARRAY<BIGINT>",
		Lift:      func(args []any) ([]int64, error) { return []int64{args[0].(int64)}, nil },
		Combine: func(a, b []int64) []int64 {
			defer clear(a)
			return append(b, a...)
		},
		Lower: func(p []int64) (any, error) {
			defer clear(p)
			return slices.Sorted(slices.Values(p)), nil
		},
	},
	Aggregate[map[int64]bool]{
		Signature: "inverted(n BIGINT) ARRAY<BIGINT>",
		Lift:      func(args []any) (map[int64]bool, error) { return map[int64]bool{args[0].(int64): true}, nil },
		Combine: func(a, b map[int64]bool) map[int64]bool {
			defer clear(b)
			maps.Copy(a, b)
			return a
		},
		Invert: func(total, part map[int64]bool) map[int64]bool {
			defer clear(part)
			maps.DeleteFunc(total, func(n int64, _ bool) bool { return part[n] })
			return total
		},
		Lower: func(p map[int64]bool) (any, error) {
			defer clear(p)
			return slices.Sorted(maps.Keys(p)), nil
		},
	},
}

// numbered is a record whose value is its place in the input.
type numbered struct{ key, value, second int }

// memberShape is a query, and a naive account of which of one key's records, in the order of their times, each of its rows has.
type memberShape struct {
	from, frame string
	groups      func(records []numbered) [][]numbered
}

func within(records []numbered, from, until int) []numbered {
	return slices.DeleteFunc(slices.Clone(records), func(r numbered) bool { return r.second < from || r.second >= until })
}

func sliding(size, slide int) func([]numbered) [][]numbered {
	return func(records []numbered) (groups [][]numbered) {
		for start := -size * slide; start <= records[len(records)-1].second; start += slide {
			if group := within(records, start, start+size); len(group) > 0 {
				groups = append(groups, group)
			}
		}
		return groups
	}
}

// perRecord gives the groups that are not empty, of those that end at each record.
func perRecord(group func(records []numbered, i int) []numbered) func([]numbered) [][]numbered {
	return func(records []numbered) (groups [][]numbered) {
		for i := range records {
			if g := group(records, i); len(g) > 0 {
				groups = append(groups, g)
			}
		}
		return groups
	}
}

var memberShapes = map[string]memberShape{
	"tumbling": {from: "OVER (WINDOW 20 SECONDS)", groups: sliding(20, 20)},
	"sliding":  {from: "OVER (WINDOW 50 SECONDS, SLIDE 7 SECONDS)", groups: sliding(50, 7)},
	"filled":   {from: "OVER (WINDOW 20 SECONDS, SLIDE 10 SECONDS, FILL 30 SECONDS)", groups: sliding(20, 10)},
	"changes":  {from: "OVER (WINDOW 30 SECONDS, SLIDE 10 SECONDS)", groups: sliding(30, 10)},
	"total":    {groups: func(records []numbered) [][]numbered { return [][]numbered{records} }},
	"session": {from: "OVER (SESSION 9 SECONDS)", groups: func(records []numbered) (groups [][]numbered) {
		for i, r := range records {
			if i == 0 || r.second-records[i-1].second > 9 {
				groups = append(groups, nil)
			}
			groups[len(groups)-1] = append(groups[len(groups)-1], r)
		}
		return groups
	}},
	"rows": {from: "OVER (WINDOW 5 ROWS, SLIDE 2 ROWS)", groups: perRecord(func(records []numbered, i int) []numbered {
		return records[max(i-4, 0) : i+1][:i%2*min(i+1, 5)]
	})},
	"frame of rows": {frame: "ROWS 3 PRECEDING", groups: perRecord(func(records []numbered, i int) []numbered { return records[max(i-3, 0) : i+1] })},
	"frame so far":  {frame: "ROWS UNBOUNDED PRECEDING", groups: perRecord(func(records []numbered, i int) []numbered { return records[:i+1] })},
	"frame of time": {frame: "RANGE INTERVAL '25' SECOND PRECEDING", groups: perRecord(func(records []numbered, i int) []numbered {
		return within(records, records[i].second-25, records[i].second+1)
	})},
}

func (s memberShape) script(name string) string {
	over, rest := "", " GROUP BY k"
	if s.frame != "" {
		over, rest = " OVER (PARTITION BY k ORDER BY ts "+s.frame+")", ""
	} else if name == "changes" {
		rest += " EMIT CHANGES"
	}
	return "CREATE STREAM input (k BIGINT, v BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', time_unit = 's', lateness = '30s', idle = 'off');\nSET shards = 2;\n" +
		fmt.Sprintf("INSERT INTO out SELECT listed(v)%s AS a, inverted(v)%[1]s AS b, listed(v) FILTER (WHERE v %% 3 = 0)%[1]s AS c, inverted(NULLIF(v %% 3 <> 0, TRUE)::BIGINT + v)%[1]s AS d FROM input %s%s", over, s.from, rest)
}

func memberRow(group []numbered) string {
	var all, some []int
	for _, r := range group {
		if all = append(all, r.value); r.value%3 == 0 {
			some = append(some, r.value)
		}
	}
	slices.Sort(all)
	slices.Sort(some)
	text, _ := json.Marshal(map[string][]int{"a": all, "b": all, "c": some, "d": some})
	return string(text)
}

func TestCustomAggregatesMatchANaiveRecomputation(t *testing.T) {
	const keys, size = 12, 400
	for name, shape := range memberShapes {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(name, " seed ", seed), func(t *testing.T) {
				inWorld(t, func(t *testing.T, w *world) {
					var spills atomic.Int64
					dice := rand.New(rand.NewPCG(seed, 7))
					w.create("input", 1)
					byKey := make([][]numbered, keys)
					config := Config{Functions: members}
					for v := range size {
						r := numbered{dice.IntN(keys), v, v/2 + dice.IntN(25)}
						byKey[r.key] = append(byKey[r.key], r)
						w.produce("input", 0, fmt.Appendf(nil, `{"k":%d,"v":%d,"ts":%d}`, r.key, r.value, r.second))
						if v%80 != 79 {
							continue
						}
						if config.StateDir = fmt.Sprint("disk", v/200); seed > 0 { // the disk is lost halfway
							config.test = cramp(config.test, dice.IntN, func() { spills.Add(1) })
						}
						p := w.start(shape.script(name), config)
						if time.Sleep(time.Duration(dice.IntN(3000)) * time.Millisecond); dice.IntN(2) == 0 {
							p.kill()
							_ = p.wait() // it may have been cut off in a commit
						} else {
							w.check(p.stop())
						}
					}
					config.Until = UntilEnd
					w.check(w.start(shape.script(name), config).wait())

					var got, want []string
					for _, records := range byKey {
						slices.SortStableFunc(records, func(a, b numbered) int { return a.second - b.second })
						for _, group := range shape.groups(records) {
							want = append(want, memberRow(group))
						}
					}
					latest := map[string]int{}
					for _, r := range w.read("out") {
						if at, known := latest[string(r.Key)]; known && (name == "total" || name == "changes") {
							got[at] = string(r.Value)
						} else if name != "filled" || strings.Count(string(r.Value), "null") < 4 {
							latest[string(r.Key)], got = len(got), append(got, string(r.Value))
						}
					}
					slices.Sort(got)
					slices.Sort(want)
					sameRows(t, "rows", got, want)
					if seed > 0 && spills.Load() == 0 {
						t.Error("nothing was spilled")
					}
				})
			})
		}
	}
}
