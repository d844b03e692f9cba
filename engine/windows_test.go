package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const (
	minuteMillis = int64(60_000)
	hourMillis   = 60 * minuteMillis
	dayMillis    = 24 * hourMillis
)

// calendarCase is a random windowed query with a calendar, FILL or EMIT CHANGES, and its input.
// Its model lists the windows with package time, and aggregates each from nothing.
type calendarCase struct {
	clause, settings        string
	windows                 [][2]int64
	fill, lateness          int64
	changes, having, nested bool
	chained                 bool // the records come through another query
	partitions              int
	records                 []calendarRecord
}

type calendarRecord struct {
	partition int
	time, n   int64
	key       string
}

func (r calendarRecord) value() []byte {
	return fmt.Appendf(nil, `{"k":%q,"n":%d,"ts":%q}`, r.key, r.n, formatMillis(r.time))
}

// firstReading steps through time until the zone's clocks read at least wall.
func firstReading(wall time.Time, zone *time.Location) int64 {
	for t := wall.Add(-15 * time.Hour); ; t = t.Add(15 * time.Minute) {
		if _, ahead := t.In(zone).Zone(); !t.Add(time.Duration(ahead) * time.Second).Before(wall) {
			return t.UnixMilli()
		}
	}
}

func newCalendarCase(t *testing.T, r *rand.Rand, partitions int) *calendarCase {
	// The simulated clock starts in 2000, so these are all before it.
	place := [][2]string{
		{"UTC", "1969-12-31"}, {"Europe/Berlin", "1997-03-30"}, {"America/New_York", "1996-10-27"}, {"Australia/Lord_Howe", "1997-10-25"},
		{"America/Sao_Paulo", "1997-10-06"}, {"America/Sao_Paulo", "1998-03-01"}, {"Pacific/Kiritimati", "1994-12-31"}, {"Asia/Kathmandu", "1985-12-31"},
	}[r.IntN(8)]
	zone, err := time.LoadLocation(place[0])
	if err != nil {
		t.Fatal(err)
	}
	around, _ := time.Parse(time.DateOnly, place[1])
	kind := r.IntN(4)
	unit, length := []string{"HOURS", "DAYS", "WEEKS", "MONTHS"}[kind], []int64{hourMillis, dayMillis, 7 * dayMillis, 30 * dayMillis}[kind]
	slide := 1 + r.IntN(2)
	if unit == "HOURS" {
		slide = 2 + r.IntN(5)
	}
	size, offset := []int{slide, slide * (2 + r.IntN(4)), 1 + r.IntN(2*slide), 1}[r.IntN(4)], r.IntN(2)*(r.IntN(60)-30)
	step := int64(slide) * length
	c := &calendarCase{lateness: r.Int64N(2 * step), changes: r.IntN(2) == 0, having: r.IntN(2) == 0, nested: r.IntN(4) == 0, partitions: partitions}
	c.chained = r.IntN(4) == 0
	c.clause = fmt.Sprintf("WINDOW %d %s, SLIDE %d %[2]s, OFFSET %[4]d HOURS, TIME ZONE '%s'", size, unit, slide, offset, place[0])
	if r.IntN(3) > 0 {
		c.fill = (1 + r.Int64N(4*step/minuteMillis)) * minuteMillis
		c.clause += fmt.Sprintf(", FILL %d MINUTES", c.fill/minuteMillis)
	}
	c.settings = fmt.Sprintf("SET batch_size = %d; SET shards = %d;", 1+r.IntN(40), 1+r.IntN(3))

	bound := func(n int) int64 {
		wall := []time.Time{
			time.Date(1970, 1, 1, n, 0, 0, 0, time.UTC), time.Date(1970, 1, 1+n, 0, 0, 0, 0, time.UTC),
			time.Date(1969, 12, 29+7*n, 0, 0, 0, 0, time.UTC), time.Date(1970, time.Month(1+n), 1, 0, 0, 0, 0, time.UTC),
		}[kind]
		return firstReading(wall.Add(time.Duration(offset)*time.Hour), zone)
	}
	for k := int(around.UnixMilli()/step) - 60; len(c.windows) < 120; k++ {
		if start, end := bound(k*slide), bound(k*slide+size); start < end && start < bound((k+1)*slide) {
			c.windows = append(c.windows, [2]int64{start, end})
		}
	}
	now, keys := around.UnixMilli()-5*step, 1+r.IntN(12)
	for len(c.records) < 80 && now < around.UnixMilli()+10*step {
		if now += r.Int64N(step / 4); r.IntN(25) == 0 {
			now += r.Int64N(5 * step)
		}
		at := now - r.Int64N(1+c.lateness)
		if r.IntN(6) == 0 {
			at -= r.Int64N(3 * step)
		}
		if r.IntN(2) == 0 { // on a bound, or just before one
			at = at/hourMillis*hourMillis - r.Int64N(2)
		}
		c.records = append(c.records, calendarRecord{r.IntN(partitions), at, r.Int64N(9) - 4, fmt.Sprint("k", r.IntN(keys))})
	}
	return c
}

func (c *calendarCase) script() string {
	query := fmt.Sprintf("SELECT k, window_start, window_end, COUNT(*) AS c, SUM(n) AS s, MIN(n) AS lo, COUNT(DISTINCT n) AS d FROM input OVER (%s) GROUP BY k", c.clause)
	if c.nested {
		query = "SELECT k, window_start, window_end, SUM(c) AS c, SUM(s) AS s, MIN(lo) AS lo, MAX(d) AS d FROM (" + query + ") GROUP BY k"
	}
	if c.having {
		query += " HAVING s IS NULL OR s % 2 = 0"
	}
	if c.changes {
		query += " EMIT CHANGES"
	}
	if query = "INSERT INTO out " + query; c.chained {
		query = "INSERT INTO mid SELECT k, n FROM input;\n" + strings.Replace(query, "FROM input", "FROM mid", 1)
	}
	return fmt.Sprintf("%s CREATE STREAM input (k STRING, n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '%dms', idle = 'off', max_future = 'off');\n%s",
		c.settings, c.lateness, query)
}

// expected returns the rows after the first n records, by key and window start. FILL's are there only if asked for.
func (c *calendarCase) expected(n int, filled bool) map[string]string {
	type group struct {
		key    string
		window [2]int64
	}
	values, greatest := map[group][]int64{}, map[int]int64{}
	newest := slices.MaxFunc(c.records, func(a, b calendarRecord) int { return int(a.time - b.time) }).time
	for _, r := range c.records[:n] {
		before, started := greatest[r.partition]
		if !started || r.time > before {
			greatest[r.partition] = r.time
		}
		open := func(w [2]int64) bool { return !started || w[1] > before-c.lateness }
		holding := slices.DeleteFunc(slices.Clone(c.windows), func(w [2]int64) bool { return r.time < w[0] || r.time >= w[1] })
		if len(holding) > 0 && !slices.ContainsFunc(holding, open) {
			continue
		}
		for _, w := range c.windows {
			if g := (group{r.key, w}); open(w) && slices.Contains(holding, w) {
				values[g] = append(values[g], r.n)
			} else if filled && open(w) && r.time < w[0] && w[0] <= min(r.time+c.fill, newest) {
				values[g] = slices.Clip(values[g])
			}
		}
	}
	rows := map[string]string{}
	for g, ns := range values {
		row := map[string]any{"k": g.key, "window_start": formatMillis(g.window[0]), "window_end": formatMillis(g.window[1]), "c": len(ns), "s": nil, "lo": nil}
		var sum int64
		for _, n := range ns {
			sum += n
		}
		if row["d"] = len(slices.Compact(slices.Sorted(slices.Values(ns)))); len(ns) > 0 {
			row["s"], row["lo"] = sum, slices.Min(ns)
		}
		if !c.having || sum%2 == 0 {
			rows[g.key+" "+formatMillis(g.window[0])] = canonical(row)
		}
	}
	return rows
}

// latestRows is what a reader makes of rows and tombstones.
type latestRows map[string]string

func (l latestRows) apply(t *testing.T, c *calendarCase, text []byte, deleted bool) {
	t.Helper()
	var row struct {
		K       string
		Start   string `json:"window_start"`
		Deleted bool   `json:"_deleted"`
	}
	if err := json.Unmarshal(text, &row); err != nil {
		t.Fatal(err)
	}
	id := row.K + " " + row.Start
	switch _, known := l[id]; {
	case (deleted || row.Deleted) && !known, known && !c.changes:
		t.Fatalf("%s deletes a row that is not there, or repeats a final one\n%s", text, c.script())
	case deleted || row.Deleted:
		delete(l, id)
	default:
		l[id] = canonicalRow(string(text))
	}
}

func (l latestRows) mustBe(t *testing.T, c *calendarCase, want map[string]string) {
	t.Helper()
	if diff := difference(slices.Sorted(maps.Values(l)), slices.Sorted(maps.Values(want))); diff != "" {
		t.Fatalf("%s\n%s", diff, c.script())
	}
}

func TestCalendarsFillAndChangesOnFiles(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			c := newCalendarCase(t, r, 1)
			var input, out bytes.Buffer
			for _, record := range c.records {
				input.Write(append(record.value(), '\n'))
			}
			config := Config{Inputs: map[string]string{"input": writeFile(t, "input.jsonl", input.String())}, Output: &out}
			if config.test.pieceRows = 1 + r.IntN(20); seed%2 == 0 {
				config.test = cramp(config.test, r.IntN, func() {})
			}
			if _, err := Run(t.Context(), c.script(), config); err != nil {
				t.Fatal(err)
			}
			got := latestRows{}
			for _, line := range splitLines(out.String()) {
				got.apply(t, c, []byte(line), false)
			}
			got.mustBe(t, c, c.expected(len(c.records), true))
		})
	}
}

func TestCalendarsFillAndChangesAcrossRestarts(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 3))
				c, w := newCalendarCase(t, r, 1+r.IntN(2)), newWorld(t)
				w.create("input", c.partitions)
				got, seen := latestRows{}, 0
				for n, until := 0, UntilCaughtUp; until != UntilEnd; {
					for end := min(n+1+r.IntN(40), len(c.records)); n < end; n++ {
						w.produce("input", c.records[n].partition, c.records[n].value())
					}
					if n == len(c.records) && r.IntN(2) == 0 {
						until = UntilEnd
					}
					if r.IntN(2) == 0 {
						clear(w.disks)
					}
					config := Config{Until: until, Set: map[string]string{"partitions": "1"}}
					if config.test.pieceRows = 1 + r.IntN(8); seed%3 == 0 {
						config.test = cramp(config.test, r.IntN, func() {})
					}
					w.check(w.start(strings.Replace(c.script(), "WITH (", fmt.Sprintf("WITH (partitions = %d, ", c.partitions), 1), config).wait())
					for _, record := range w.read("out")[seen:] {
						if seen++; record.Value == nil {
							got.apply(t, c, record.Key, true)
						} else {
							got.apply(t, c, record.Value, false)
						}
					}
					if c.changes && !c.nested { // every row with a record is up to date after each batch
						current := maps.Clone(got)
						maps.DeleteFunc(current, func(_, row string) bool { return strings.Contains(row, `"c":0`) })
						current.mustBe(t, c, c.expected(n, false))
					}
				}
				got.mustBe(t, c, c.expected(len(c.records), true))
			})
		})
	}
}

func TestQuietInputClosesEmptyWindows(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = declareInput + "INSERT INTO out SELECT COUNT(*) AS n FROM input OVER (WINDOW 10 SECONDS, FILL 30 SECONDS)"
		w.create("input", 1)
		w.send("input", 0, 0)
		p := w.start(script, Config{})
		w.after(55*time.Second, "out", 1, 0)
		w.check(p.stop())
		w.start(script, Config{})
		w.after(10*time.Minute, "out", 1, 0, 0, 0)
	})
}

// The inner query's empty rows are records of the outer one, though they lie past the greatest event time.
func TestEndAfterAQuietSpellKeepsWhatWasFilled(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = declareInput + "INSERT INTO out SELECT COUNT(*) AS n FROM " +
			"(SELECT COUNT(*) FROM input OVER (WINDOW 10 SECONDS, FILL 1 HOUR)) OVER (WINDOW 1 MINUTE, FILL 1 HOUR)"
		w.create("input", 1)
		w.send("input", 0, 0)
		p := w.start(script, Config{})
		w.after(115*time.Second, "out", 6)
		w.check(p.stop())
		w.check(w.start(script, Config{Until: UntilEnd}).wait())
		w.after(0, "out", 6, 2)
	})
}

func TestPartitionReadAheadForgetsNoKey(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("input", 2)
		w.send("input", 0, 0, 1600, 3200)
		w.send("input", 1, 800, 2400)
		w.check(w.start("SET state_ttl = '1s';"+declareInput+"INSERT INTO out SELECT COUNT(*) AS n FROM input", Config{Until: UntilEnd}).wait())
		if rows := w.values("out"); rows[len(rows)-1] != `{"n":5}` {
			t.Errorf("got %v", rows)
		}
	})
}

// Changes slide groups of their own, and empty rows come from a group that never had a value.
func TestLastChangeOfEveryAggregateIsItsFinalValue(t *testing.T) {
	const query = "CREATE STREAM input (k STRING, n BIGINT, ts TIMESTAMP) WITH (timestamp = 'ts', lateness = '%dms'); %s " +
		"SELECT k, window_start, AVG(n), MAX(k), MIN_BY(ts, n), BOOL_OR(n > 3), FIRST(n), LAST(n), ARRAY_AGG(n), MEDIAN(n), VAR_POP(n), " +
		"APPROX_PERCENTILE(n, 0.9), APPROX_COUNT_DISTINCT(n), COUNT(*) FILTER (WHERE n < 0) AS below FROM input OVER (%s) GROUP BY k EMIT %s"
	for seed := range uint64(30) {
		c := newCalendarCase(t, rand.New(rand.NewPCG(seed, 4)), 1)
		c.changes = true
		var input bytes.Buffer
		for _, record := range c.records {
			input.Write(append(record.value(), '\n'))
		}
		path, rows := writeFile(t, "input.jsonl", input.String()), map[string]latestRows{"FINAL": {}, "CHANGES": {}}
		for emit, got := range rows {
			var out bytes.Buffer
			if _, err := Run(t.Context(), fmt.Sprintf(query, c.lateness, c.settings, c.clause, emit), Config{Inputs: map[string]string{"input": path}, Output: &out}); err != nil {
				t.Fatal(err)
			}
			for _, line := range splitLines(out.String()) {
				got.apply(t, c, []byte(line), false)
			}
		}
		if rows["CHANGES"].mustBe(t, c, rows["FINAL"]); len(rows["FINAL"]) == 0 {
			t.Errorf("seed %d: no rows", seed)
		}
	}
}
