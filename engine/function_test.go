package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

var twice = Scalar{Signature: "twice(n BIGINT) BIGINT", Call: func(args []any) (any, error) { return 2 * args[0].(int64), nil }}

var summed = Aggregate[int64]{
	Signature: "total(n BIGINT) BIGINT",
	Lift:      func(args []any) (int64, error) { return args[0].(int64), nil },
	Combine:   func(a, b int64) int64 { return a + b },
	Invert:    func(total, part int64) int64 { return total - part },
	Lower:     func(p int64) (any, error) { return p, nil },
}

func TestAFunctionGoesWhereverABuiltInOneDoes(t *testing.T) {
	seven := Scalar{Signature: "seven() BIGINT", Call: func([]any) (any, error) { return 7, nil }}
	pair := Aggregate[float64]{
		Signature: "dot(a DOUBLE, b DOUBLE) DECIMAL(9,1)", TakesNull: true,
		Lift: func(args []any) (float64, error) {
			if args[1] == nil {
				return 0.5, nil
			}
			return args[0].(float64) * args[1].(float64), nil
		},
		Combine: func(a, b float64) float64 { return a + b },
		Lower:   func(p float64) (any, error) { return p, nil },
	}
	for query, want := range map[string]string{
		"SELECT Twice(twice(v)) + seven(), twice(NULL), twice('4') FROM fed WHERE twice(v) > 4":                                         "19 <nil> 8",
		"SELECT twice(v % 2) AS g, twice(SUM(twice(v))) FROM fed OVER (WINDOW 1 HOUR) GROUP BY twice(v % 2) HAVING twice(COUNT(*)) > 2": "2 16",
		"CREATE VIEW w AS SELECT twice(v) AS x FROM fed; SELECT x FROM w ORDER BY twice(-x) LIMIT 1":                                    "6",
		"SELECT a.v, b.v AS w FROM fed a JOIN fed b ON twice(a.v) = b.v AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' HOUR":             "1 2",
		"SELECT LAG(twice(v)) OVER (PARTITION BY twice(v % 2) ORDER BY ts) AS x FROM fed QUALIFY x IS NOT NULL":                         "2",
		"SELECT total(v), total(NULL), total(v) FILTER (WHERE v > 9) AS f, dot(v, NULLIF(v, 2)) FROM fed OVER (WINDOW 1 HOUR)":          "6 <nil> <nil> 10.5",
		"SELECT k FROM fed OVER (WINDOW 1 HOUR) GROUP BY k HAVING total(v) = 6 ORDER BY total(twice(v)) LIMIT 1":                        "a",
	} {
		t.Run(query, func(t *testing.T) {
			e := embed(t, declareFed+query, Config{Feeds: onlyFed, Functions: []Function{twice, &seven, summed, pair}})
			e.send("fed", fed("a", 1, 1), fed("a", 2, 2), fed("a", 3, 3))
			e.check(e.End("fed"))
			e.expect(want)
		})
	}
}

func TestFunctionsAreShownAndTheirCallsChecked(t *testing.T) {
	config := Config{Functions: append([]Function{twice, summed}, members...)}
	text, err := Explain(t.Context(), declareFed+"SHOW FUNCTIONS; SELECT total(v), listed(v) FROM fed OVER (WINDOW 2 HOURS, SLIDE 1 HOUR)", config)
	for _, want := range []string{"TWICE(n BIGINT) BIGINT", "custom aggregate", "TOTAL(v): inverted", "LISTED(v): FlatFAT"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s%v", want, text, err)
		}
	}
	for call, want := range map[string]string{
		"twice(k)": "TWICE needs a BIGINT as its n", "twice(v, v)": "Write TWICE(n BIGINT)", "twise(v)": "Did you mean TWICE?", "twice(v) OVER (ORDER BY ts)": "take OVER",
		"total(ts)": "TOTAL needs a BIGINT", "total(*)": "takes no *", "total(DISTINCT v)": "DISTINCT", "total(total(v))": "another aggregate", "total(v, v)": "wrong number",
	} {
		_, err := Explain(t.Context(), declareFed+"SELECT "+call+" FROM fed", config)
		mustSay(t, err, ErrInvalid, want)
	}
	_, err = Explain(t.Context(), declareFed+"SELECT twice(v) FROM fed", Config{})
	mustSay(t, err, ErrInvalid, "no function TWICE")
}

func TestFunctionsThatAreRefused(t *testing.T) {
	refused := func(want string, functions ...Function) {
		t.Helper()
		_, err := Explain(t.Context(), declareFed+"SELECT v FROM fed", Config{Functions: functions})
		mustSay(t, err, ErrInvalid, want)
	}
	for _, name := range strings.Fields("sum mean count_if upper lag rank first_value cast extract trim any not case select from tumble unnest current_date null") {
		refused("SQL already has a meaning for "+strings.ToUpper(name), Scalar{Signature: name + "(n BIGINT) BIGINT", Call: twice.Call})
	}
	for _, signature := range []string{"", "f", "f(n BIGINT)", "f(BIGINT) BIGINT", "f(n BIGNIT) BIGINT", "f(n BIGINT) BIGINT;", `"f"() BIGINT`, "f(n BIGINT,) BIGINT", "f('"} {
		refused("write it like", Scalar{Signature: signature, Call: twice.Call})
	}
	refused("Functions[1]: there are two called TOTAL", summed, Scalar{Signature: "Total(s STRING) BIGINT", Call: twice.Call})
	refused("it is nil", nil)
	refused("has no Call", Scalar{Signature: "f() BIGINT"})
	refused("needs all of", Aggregate[int]{Signature: "f(n BIGINT) BIGINT"})
	refused("needs one", Aggregate[int]{Signature: "f() BIGINT"})
	refused("interface {} cannot be stored", Aggregate[[]any]{
		Signature: "f(n BIGINT) BIGINT", Lift: func(args []any) ([]any, error) { return args, nil },
		Combine: func(a, _ []any) []any { return a }, Lower: func([]any) (any, error) { return nil, nil },
	})
}

func TestAFailingFunctionMakesADeadLetter(t *testing.T) {
	picky := Scalar{Signature: "picky(n BIGINT) BIGINT", Call: func(args []any) (any, error) {
		if args[0] == int64(0) {
			return nil, errors.New("not zero")
		}
		return []any{nil, 1.5, make(chan int), nil, uint8(4)}[args[0].(int64)], nil
	}}
	e := embed(t, declareFed+"SELECT picky(v) FROM fed", Config{Feeds: onlyFed, Functions: []Function{picky}})
	for v := range 6 {
		e.send("fed", fed("a", v, 0))
	}
	e.expect("<nil>", "4")
	for _, want := range []string{"PICKY(v) failed: not zero", "1.5 is not a BIGINT", "no value for a chan int", "panic at function_test.go:", "index out of range [5]"} {
		mustSay(t, errors.New(e.letters.String()), nil, want)
	}
	e = embed(t, declareFed+"SET on_error = 'fail'; SELECT picky(v) FROM fed", Config{Feeds: onlyFed, Functions: []Function{picky}})
	e.send("fed", fed("a", 0, 0))
	mustSay(t, e.Flush(t.Context()), ErrStopped, "not zero")
}

func TestAFailingAggregateSpoilsOnlyWhatHoldsTheFailure(t *testing.T) {
	for name, invert := range map[string]func(total, part int64) int64{"tree": nil, "inverse": summed.Invert, "panic": func(int64, int64) int64 { panic("no inverse") }} {
		frail := summed
		frail.Invert = invert
		frail.Lift = func(args []any) (int64, error) { return 1000 / args[0].(int64), nil }
		frail.Combine = func(a, b int64) int64 {
			if a+b > 1000 {
				panic("too much")
			}
			return a + b
		}
		frail.Lower = func(p int64) (any, error) {
			if p == 200 {
				return nil, errors.New("not that")
			}
			return p, nil
		}
		run := func(t *testing.T, w *world) {
			// Each second has its own run, so that failures are stored too.
			for second, values := range [][]int{{10, 0}, {10}, {1, 1}, {20}, {25}, {1}, {50}, {100}, {100}} {
				e := w.embed(declareFed+"INSERT INTO out SELECT total(v) AS n FROM fed OVER (WINDOW 2 SECONDS, SLIDE 1 SECOND)", Config{Feeds: onlyFed, Functions: []Function{frail}})
				for _, v := range values {
					e.send("fed", fed("a", v, second))
				}
				e.expect()
				e.check(e.stop())
			}
			sameRows(t, "results", w.values("out"), []string{`{"n":100}`, `{"n":90}`, `{"n":30}`})
			letters := strings.Join(w.values((&run{Config: Config{Cluster: "weir"}}).name(deadLetterKind, "out")), "\n")
			if got := fmt.Sprint(strings.Count(letters, "divide by zero"), strings.Count(letters, "not that"), strings.Count(letters, "too much")); got != "1 1 4" {
				t.Errorf("%s:\n%s", got, letters)
			}
		}
		t.Run(name, func(t *testing.T) { inWorld(t, run) })
	}
}

func TestStateOfAnotherVersionOfAFunctionIsRefused(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const script = declareFed + "INSERT INTO out SELECT twice(v) AS g, total(v) AS n, later(COUNT(*)) AS c FROM fed GROUP BY twice(v);" +
			"INSERT INTO frames SELECT framed(v) OVER (ORDER BY ts) AS n FROM fed"
		later, framed := Scalar{Signature: "later(n BIGINT) BIGINT", Call: twice.Call}, summed
		framed.Signature = "framed(n BIGINT) BIGINT"
		e := w.embed(script, Config{Feeds: onlyFed, Functions: []Function{twice, summed, later, framed}})
		e.send("fed", fed("a", 1, 0))
		e.expect()
		e.check(e.stop())

		newTwice, newTotal, newFramed := twice, summed, framed
		newTwice.Version, newTotal.Version, newFramed.Version, later.Version = 1, 1, 1, 1
		unsigned := Aggregate[uint64]{
			Signature: summed.Signature, Lift: func([]any) (uint64, error) { return 0, nil },
			Combine: func(a, _ uint64) uint64 { return a }, Lower: func(uint64) (any, error) { return nil, nil },
		}
		for want, functions := range map[string][]Function{
			"function TWICE: was from (BIGINT) to BIGINT, version 0; is now": {newTwice, summed, later, framed},
			"version 1, storing int64":                                       {twice, newTotal, later, framed},
			"storing uint64":                                                 {twice, unsigned, later, framed},
			"function FRAMED":                                                {twice, summed, later, newFramed},
		} {
			_, err := Start(t.Context(), script, Config{Feeds: onlyFed, Functions: functions, Brokers: w.cluster.ListenAddrs(), test: testHooks{dial: w.network.DialContext}})
			mustSay(t, err, ErrInvalid, want)
		}
		// What is computed from the state is no part of it.
		e = w.embed(script, Config{Feeds: onlyFed, Functions: []Function{twice, summed, later, framed}})
		e.send("fed", fed("a", 1, 0))
		e.expect()
		sameRows(t, "totals", w.values("out"), []string{`{"g":2,"n":1,"c":2}`, `{"g":2,"n":2,"c":4}`})
	})
}

// Whether a partial result is too large must not depend on when it happens to be measured or stored.
func TestLimitsOfAPartialResult(t *testing.T) {
	long := Aggregate[string]{
		Signature: "megabytes(n BIGINT) BIGINT",
		Lift:      func(args []any) (string, error) { return strings.Repeat("x", int(args[0].(int64))<<20), nil },
		Combine:   func(a, b string) string { return a + b },
		Lower:     func(p string) (any, error) { return len(p) >> 20, nil },
	}
	e := embed(t, declareFed+"SELECT megabytes(v) FROM fed OVER (WINDOW 1 SECOND)", Config{Feeds: onlyFed, Functions: []Function{long}})
	for second, sizes := range [][]int{{15, 17, 15, 15, 15, 3}, {15, 15, 15, 15, 5}, {1}} {
		for _, size := range sizes {
			e.send("fed", fed("a", size, second))
		}
	}
	e.check(e.End("fed"))
	e.expect("63", "1")
	mustSay(t, errors.New(e.letters.String()), nil, "MEGABYTES(v) failed: the result is longer than the limit of 16 MB")
	mustSay(t, errors.New(e.letters.String()), nil, "its partial result is past the limit of 64 MB")
}
