package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"time"
)

// This file is the naive recomputation. It shares no code with the engine: it lists every window
// of every record, and aggregates each from nothing.

// event is one input record. A nil field is NULL.
type event struct {
	partition int
	time      int64
	key       *string
	n         *int64
	x         float64
	flaw      string // "", "malformed", "future" or "tombstone"
}

func (e event) value() []byte {
	switch e.flaw {
	case "tombstone":
		return nil
	case "malformed":
		return []byte(`{"k":"a","n":`)
	}
	text, err := json.Marshal(map[string]any{"k": e.key, "n": e.n, "x": e.x, "ts": formatMillis(e.time)})
	if err != nil {
		panic(err)
	}
	return text
}

func formatMillis(t int64) string { return time.UnixMilli(t).UTC().Format("2006-01-02T15:04:05.000Z") }

type shape int

const (
	windowed     shape = iota // one window
	rolledUp                  // a window over a window, through a stream
	nested                    // the same, as a subquery
	forwarded                 // a window over a filter, through a stream
	runningTotal              // with HAVING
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
	shape        shape
	inner, outer windowing
	lateness     int64
	partitions   int
	events       []event
	settings     string
}

func newScenario(r *rand.Rand, partitions, events int) *scenario {
	randomWindow := func() windowing {
		slide := 1 + r.Int64N(20)
		return windowing{[]int64{slide, slide * (2 + r.Int64N(6)), 1 + r.Int64N(90)}[r.IntN(3)], slide}
	}
	s := &scenario{shape: shape(r.IntN(int(shapes))), inner: randomWindow(), outer: randomWindow(), lateness: r.Int64N(30), partitions: partitions}
	s.settings = fmt.Sprintf("SET batch_size = %d; SET shards = %d; SET checkpoint_interval = '%dms';",
		[]int{1 + events/40, events / 3, 1000000}[r.IntN(3)], 1+r.IntN(5), 1+r.IntN(300))
	now, keys := []int64{-200, 900_000_000_000}[r.IntN(2)], []int{2, 8, 400}[r.IntN(3)]
	for range events {
		if now += r.Int64N(3); r.IntN(100) == 0 {
			now += r.Int64N(5000)
		}
		e := event{partition: r.IntN(partitions), time: now - r.Int64N(1+s.lateness), key: new(fmt.Sprint("k", r.IntN(keys))), n: new(r.Int64N(20) - 5), x: r.NormFloat64()}
		switch r.IntN(60) {
		case 0, 1, 2, 3, 4, 5:
			e.time -= r.Int64N(2 * s.inner.size)
		case 6:
			e.key = nil
		case 7, 8:
			e.n = nil
		case 9:
			e.n = new(int64(math.MaxInt64))
		case 10:
			e.x *= 1e25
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

// script's last query writes the stream out. Doubling n makes the greatest BIGINT an error.
func (s *scenario) script() string {
	const (
		condition  = "WHERE n IS NULL OR n <> 3"
		aggregates = "k, COUNT(*) AS c, SUM(n * 2) AS s, MIN(n) AS lo, MAX(x) AS hi, COUNT(DISTINCT n) AS d, SUM(x) AS sx"
		rollUp     = "INSERT INTO out SELECT k, window_end, SUM(c) AS c, MIN(lo) AS lo FROM %s %v GROUP BY k"
	)
	first := fmt.Sprintf("SELECT window_end, %s FROM input %v %s GROUP BY k", aggregates, s.inner, condition)
	return fmt.Sprintf("%s\nCREATE STREAM input (k STRING, n BIGINT, x DOUBLE, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '%dms', idle = 'off');\n", s.settings, s.lateness) +
		[...]string{
			windowed: "INSERT INTO out " + first,
			rolledUp: "INSERT INTO mid " + first + ";\n" + fmt.Sprintf(rollUp, "mid", s.outer),
			nested:   fmt.Sprintf(rollUp, "("+first+")", s.outer),
			forwarded: fmt.Sprintf("INSERT INTO mid SELECT k, n, x FROM input %s;\nINSERT INTO out SELECT window_end, %s FROM mid %v GROUP BY k",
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
	groups, greatest := map[modelGroup][]event{}, map[int]int64{}
	for _, e := range s.events {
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
				g := modelGroup{canonical(e.key), end}
				groups[g] = append(groups[g], e)
			}
		}
	}
	if s.shape == rolledUp || s.shape == nested {
		groups = s.rollUp(groups)
	}
	for g, events := range groups {
		if s.shape != runningTotal || len(events)%3 != 0 {
			rows = append(rows, s.row(g, events))
		}
	}
	slices.Sort(rows)
	return rows, counts
}

// rollUp uses that a sum of counts and a least of leasts are the count and least of all the records.
func (s *scenario) rollUp(inner map[modelGroup][]event) map[modelGroup][]event {
	outer := map[modelGroup][]event{}
	for g, events := range inner {
		for _, end := range s.outer.ends(g.end - 1) {
			outer[modelGroup{g.key, end}] = append(outer[modelGroup{g.key, end}], events...)
		}
	}
	return outer
}

func (s *scenario) row(g modelGroup, events []event) string {
	row := map[string]any{"k": events[0].key, "c": len(events), "lo": nil, "s": nil}
	distinct, sum, hi, exact := map[int64]bool{}, int64(0), math.Inf(-1), new(big.Float).SetPrec(2200)
	for _, e := range events {
		if hi = max(hi, e.x); e.n != nil {
			distinct[*e.n], sum = true, sum+2**e.n
		}
		exact.Add(exact, big.NewFloat(e.x))
	}
	if len(distinct) > 0 {
		row["s"], row["lo"] = sum, slices.Min(slices.Collect(maps.Keys(distinct)))
	}
	if s.shape != runningTotal {
		row["window_end"] = formatMillis(g.end)
	}
	if s.shape == rolledUp || s.shape == nested {
		delete(row, "s")
	} else {
		row["hi"], row["d"] = hi, len(distinct)
		row["sx"], _ = exact.Float64()
	}
	return canonical(row)
}

func canonical(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// canonicalRow orders a result row's fields by name, as the model does.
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
