package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file is the naive recomputation. It shares no code with the engine: it lists every window
// of every record, and aggregates each from nothing.

// event is one input record. A nil field is NULL.
type event struct {
	partition int
	time      int64
	key, v    *datum
	n         *int64
	flaw      string // "", "malformed", "future" or "tombstone"
}

func (e event) value() []byte {
	switch e.flaw {
	case "tombstone":
		return nil
	case "malformed":
		return []byte(`{"k":"a","n":`)
	}
	return fmt.Appendf(nil, `{"k":%s,"n":%s,"v":%s,"ts":"%s"}`, cmp.Or(e.key, null).in, formatInt(e.n), cmp.Or(e.v, null).in, formatMillis(e.time))
}

var null = &datum{in: "null", out: "null"}

func formatInt(n *int64) string {
	if n == nil {
		return "null"
	}
	return strconv.FormatInt(*n, 10)
}

func formatMillis(t int64) string { return time.UnixMilli(t).UTC().Format("2006-01-02T15:04:05.000Z") }

type shape int

const (
	windowed     shape = iota // one window
	rolledUp                  // a window over a window, through a stream
	nested                    // the same, as a subquery
	forwarded                 // a window over a filter, through a stream
	runningTotal              // with HAVING
	changing                  // one window, with EMIT CHANGES
	shapes
)

type windowing struct{ size, slide int64 }

func (w windowing) String() string {
	return fmt.Sprintf("OVER (WINDOW %d MILLISECONDS, SLIDE %d MILLISECONDS)", w.size, w.slide)
}

// ends lists the ends of the windows that hold t.
func (w windowing) ends(t int64) (ends []int64) {
	for start := t - w.size + 1; start <= t; start++ {
		if start%w.slide == 0 {
			ends = append(ends, start+w.size)
		}
	}
	return ends
}

// scenario is a random query and its input.
type scenario struct {
	shape              shape
	inner, outer       windowing
	lateness           int64
	partitions         int
	events             []event
	settings           string
	keyType, valueType *modelType
	measures           []measure // the first of which has a FILTER
}

func newScenario(r *rand.Rand, seed uint64, partitions, events int) *scenario {
	randomWindow := func() windowing {
		slide := 1 + r.Int64N(20)
		return windowing{[]int64{slide, slide * (2 + r.Int64N(6)), 1 + r.Int64N(90)}[r.IntN(3)], slide}
	}
	s := &scenario{shape: shape(r.IntN(int(shapes))), inner: randomWindow(), outer: randomWindow(), lateness: r.Int64N(30), partitions: partitions}
	s.settings = fmt.Sprintf("SET batch_size = %d; SET shards = %d; SET checkpoint_interval = '%dms';",
		[]int{1 + events/40, events / 3, 1000000}[r.IntN(3)], 1+r.IntN(5), 1+r.IntN(300))
	s.chooseMeasures(r, seed)
	now, keys := []int64{-200, 900_000_000_000}[r.IntN(2)], s.keyType.randomKeys(r)
	for range events {
		if now += r.Int64N(3); r.IntN(100) == 0 {
			now += r.Int64N(5000)
		}
		e := event{partition: r.IntN(partitions), time: now - r.Int64N(1+s.lateness), key: oneOf(r, keys...), n: new(r.Int64N(20) - 5), v: oneOf(r, s.valueType.values...)}
		switch r.IntN(60) {
		case 0, 1, 2, 3, 4, 5:
			e.time -= r.Int64N(2 * s.inner.size)
		case 6:
			e.key = nil
		case 7, 8:
			e.n = nil
		case 9:
			e.n = new(int64(math.MaxInt64))
		case 10, 14, 15:
			e.v = nil
		case 11:
			e.flaw = "malformed"
		case 12:
			e.flaw, e.time = "future", 9_000_000_000_000
		case 13:
			e.flaw = "tombstone"
		}
		s.events = append(s.events, e)
	}
	return s
}

// chooseMeasures picks two types and a few aggregates, so that each seed is quick and all of them cover everything.
func (s *scenario) chooseMeasures(r *rand.Rand, seed uint64) {
	s.keyType, s.valueType = oneOf(r, modelTypes...), modelTypes[seed%uint64(len(modelTypes))]
	for _, i := range r.Perm(len(measures)) {
		if measures[i].takes(s.valueType) && len(s.measures) < 8 {
			s.measures = append(s.measures, measures[i])
		}
	}
}

// features names what the scenario's rows show to work.
func (s *scenario) features() []string {
	names := []string{"key " + s.keyType.name}
	if s.shape != rolledUp && s.shape != nested {
		names = append(names, "argument "+s.valueType.name)
		for _, m := range s.measures {
			names = append(names, m.sql)
		}
	}
	return names
}

func allFeatures() (names []string) {
	for _, t := range modelTypes {
		names = append(names, "key "+t.name, "argument "+t.name)
	}
	for _, m := range measures {
		names = append(names, m.sql)
	}
	return names
}

// script's last query writes the stream out. Doubling n makes the greatest BIGINT an error.
func (s *scenario) script() string {
	const (
		condition = "WHERE n IS NULL OR n <> 3"
		rollUp    = "INSERT INTO out SELECT window_end, k, SUM(c) AS c, MIN(lo) AS lo, ARRAY_AGG(c) AS cs FROM %s %v GROUP BY k"
	)
	aggregates := "k, COUNT(*) AS c, SUM(n * 2) AS s, MIN(n) AS lo"
	for i, m := range s.measures {
		if s.shape == rolledUp || s.shape == nested {
			break
		}
		if aggregates += ", " + m.sql; i == 0 {
			aggregates += " FILTER (WHERE n > 0)"
		}
		aggregates += fmt.Sprint(" AS m", i)
	}
	first := fmt.Sprintf("SELECT window_end, %s FROM input %v %s GROUP BY k", aggregates, s.inner, condition)
	return fmt.Sprintf("%s\nCREATE STREAM input (k %s, n BIGINT, v %s, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '%dms', idle = 'off');\n",
		s.settings, s.keyType.name, s.valueType.name, s.lateness) +
		[...]string{
			windowed: "INSERT INTO out " + first,
			changing: "INSERT INTO out " + first + " EMIT CHANGES",
			rolledUp: "INSERT INTO mid " + first + ";\n" + fmt.Sprintf(rollUp, "mid", s.outer),
			nested:   fmt.Sprintf(rollUp, "("+first+")", s.outer),
			forwarded: fmt.Sprintf("INSERT INTO mid SELECT k, n, v FROM input %s;\nINSERT INTO out SELECT window_end, %s FROM mid %v GROUP BY k",
				condition, aggregates, s.inner),
			runningTotal: fmt.Sprintf("INSERT INTO out SELECT %s FROM input %s GROUP BY k HAVING COUNT(*) %% 3 <> 0", aggregates, condition),
		}[s.shape]
}

type modelGroup struct {
	key string // as JSON
	end int64
}

// expected returns the rows of out, sorted, and what becomes of the records of input.
func (s *scenario) expected() (rows []string, counts Counts) {
	groups, greatest := map[modelGroup][]*event{}, map[int]int64{}
	for i := range s.events {
		e := &s.events[i]
		counts.Read++
		if e.flaw != "" {
			*map[string]*int64{"malformed": &counts.Malformed, "future": &counts.Future, "tombstone": &counts.Tombstone}[e.flaw]++
			continue
		}
		before, started := greatest[e.partition]
		if !started || e.time > before {
			greatest[e.partition] = e.time
		}
		all := s.inner.ends(e.time)
		open := slices.DeleteFunc(slices.Clone(all), func(end int64) bool { return started && end <= before-s.lateness })
		if s.shape == runningTotal {
			all, open = []int64{0}, []int64{0}
		}
		switch {
		case e.n != nil && *e.n == 3:
			counts.Filtered++
		case len(all) == 0:
			counts.Used++
		case len(open) == 0:
			counts.Late++
		case e.n != nil && *e.n == math.MaxInt64:
			counts.Error++
		default:
			if counts.Used++; len(open) < len(all) {
				counts.PartlyLate++
			}
			for _, end := range open {
				g := modelGroup{cmp.Or(e.key, null).out, end}
				groups[g] = append(groups[g], e)
			}
		}
	}
	if s.shape == rolledUp || s.shape == nested {
		rows = s.rollUp(groups)
	} else {
		for g, events := range groups {
			if s.shape != runningTotal || len(events)%3 != 0 {
				rows = append(rows, s.row(g, events))
			}
		}
	}
	slices.Sort(rows)
	return rows, counts
}

// rollUp uses that a sum of counts and a least of leasts are the count and least of all the records.
func (s *scenario) rollUp(inner map[modelGroup][]*event) (rows []string) {
	outer, counts := map[modelGroup][]*event{}, map[modelGroup][]string{}
	for _, g := range slices.SortedFunc(maps.Keys(inner), func(a, b modelGroup) int { return cmp.Compare(a.end, b.end) }) {
		for _, end := range s.outer.ends(g.end - 1) {
			into := modelGroup{g.key, end}
			outer[into], counts[into] = append(outer[into], inner[g]...), append(counts[into], strconv.Itoa(len(inner[g])))
		}
	}
	for g, events := range outer {
		_, least := sumAndLeast(events)
		rows = append(rows, fmt.Sprintf(`{"window_end":"%s","k":%s,"c":%d,"lo":%s,"cs":[%s]}`,
			formatMillis(g.end), g.key, len(events), formatInt(least), strings.Join(counts[g], ",")))
	}
	return rows
}

func sumAndLeast(events []*event) (doubled, least *int64) {
	for _, e := range events {
		switch {
		case e.n == nil:
		case least == nil:
			doubled, least = new(2**e.n), new(*e.n)
		default:
			*doubled, *least = *doubled+2**e.n, min(*least, *e.n)
		}
	}
	return doubled, least
}

// row takes each partition's events in the order of their offsets.
func (s *scenario) row(g modelGroup, events []*event) string {
	slices.SortStableFunc(events, func(a, b *event) int { return cmp.Or(cmp.Compare(a.time, b.time), a.partition-b.partition) })
	row := []byte("{")
	if s.shape != runningTotal {
		row = fmt.Appendf(row, `"window_end":"%s",`, formatMillis(g.end))
	}
	doubled, least := sumAndLeast(events)
	row = fmt.Appendf(row, `"k":%s,"c":%d,"s":%s,"lo":%s`, g.key, len(events), formatInt(doubled), formatInt(least))
	for i, m := range s.measures {
		row = fmt.Appendf(row, `,"m%d":%s`, i, m.of(s.valueType, events, i == 0))
	}
	return string(row) + "}"
}

// final sorts rows, and of a window's changes keeps each group's last.
func (s *scenario) final(rows []string) []string {
	if s.shape != changing {
		return slices.Sorted(slices.Values(rows))
	}
	latest := map[string]string{}
	for _, row := range rows {
		group, _, _ := strings.Cut(row, `,"c":`)
		latest[group] = row
	}
	return slices.Sorted(maps.Values(latest))
}

func canonical(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// canonicalRow orders a result row's fields by name, as canonical does a map's.
func canonicalRow(text string) string {
	var row map[string]any
	if err := json.Unmarshal([]byte(text), &row); err != nil {
		return "not JSON: " + text
	}
	return canonical(row)
}

// inputCounts adds up what the script's queries say of the records of input.
func (s *scenario) inputCounts(statuses []Status) Counts {
	counts := statuses[0].Records
	if s.shape == forwarded {
		second := statuses[1].Records
		counts.Used, counts.Late, counts.Error, counts.PartlyLate = second.Used, second.Late, second.Error, second.PartlyLate
	}
	counts.Rows = 0
	return counts
}

// difference describes the first few rows that two sorted lists do not share.
func difference(got, want []string) string {
	if slices.Equal(got, want) {
		return ""
	}
	text, tally := fmt.Sprintf("got %d rows, want %d", len(got), len(want)), map[string]int{}
	for _, row := range got {
		tally[row]++
	}
	for _, row := range want {
		tally[row]--
	}
	maps.DeleteFunc(tally, func(_ string, n int) bool { return n == 0 })
	shown := map[bool]int{}
	for _, row := range slices.Sorted(maps.Keys(tally)) {
		if shown[tally[row] > 0]++; shown[tally[row] > 0] <= 4 {
			text += fmt.Sprintf("\n  %+d  %s", tally[row], row)
		}
	}
	return text
}
