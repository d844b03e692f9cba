package sql

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// grammar gives the choices for each $NAME, with bars between. Every query has the columns k, v and ts.
var grammar = map[string]string{
	"QUERY": "$ROWS|$ROWS|$ROWS $ORDER|$GROUPS|$GROUPS $ORDER|$JOINED|$JOINED|($QUERY) UNION ALL ($QUERY)|WITH w AS ($QUERY) SELECT k, v, ts FROM w $WINDOW",
	"ROWS":  "SELECT $DISTINCT $KEY AS k, $VALUE AS v, $TIME AS ts FROM $FROM x $UNNEST $WHERE $QUALIFY",
	"GROUPS": "SELECT k, $AGGREGATE AS v, $BOUND AS ts FROM $FROM GROUP BY k $HAVING|" +
		"SELECT $DISTINCT 'x' AS k, $AGGREGATE AS v, MAX(ts) AS ts FROM $FROM $WHERE",
	"JOINED":    "SELECT x.k, $SIDE.v, $SIDE.ts FROM $FROM x $KIND JOIN $FROM y ON $ON|SELECT k, n AS v, $TIME AS ts FROM $FROM $KIND JOIN $TABLE USING (k) $WHERE",
	"FROM":      "$SOURCE|$SOURCE $WINDOW",
	"SOURCE":    "a|b|($QUERY)|($QUERY)",
	"TABLE":     "t|t FOR SYSTEM_TIME AS OF $TIME|(SELECT k, n + 1 AS n FROM t WHERE n > 0)",
	"WINDOW":    "OVER (WINDOW 1s)|OVER (WINDOW 1s)|OVER (WINDOW 2s, SLIDE 1s)|OVER (WINDOW 1 MONTH)|OVER (WINDOW 1s, FILL 2s)|OVER (SESSION 1s)|OVER (WINDOW 2 ROWS)",
	"ON":        "x.k = y.k|x.window_end = y.window_end|x.k = y.k AND x._time = y._time|x.v = y.v AND y.ts BETWEEN x.ts AND x.ts + INTERVAL '1' SECOND AND x.k < y.k",
	"KIND":      "||LEFT|RIGHT|FULL",
	"SIDE":      "x|y",
	"DISTINCT":  "|||DISTINCT",
	"KEY":       "k|k|k|NULL|'x'|CONCAT(k, $TIME)",
	"VALUE":     "v|v|v|1|NULL|LAG(v) OVER ($PARTITION ORDER BY $TIME)|FIRST_VALUE(v) OVER ($PARTITION ORDER BY $TIME, v ROWS 1 PRECEDING)|RANK() OVER ($PARTITION ORDER BY $SORT)",
	"TIME":      "ts|ts|_time|$BOUND",
	"BOUND":     "window_end|window_start|_time",
	"AGGREGATE": "COUNT(*)|LAST(v)|COUNT($TIME)|LAG(COUNT(*)) OVER (ORDER BY window_end)|RANK() OVER (ORDER BY SUM(v))",
	"PARTITION": "|PARTITION BY k|PARTITION BY k, $TIME",
	"SORT":      "v DESC|$TIME|ts - $TIME",
	"UNNEST":    "||||, UNNEST(ARRAY[v, 1]) u|LEFT JOIN UNNEST(ARRAY[$TIME]) u ON TRUE",
	"WHERE":     "||WHERE v > 1|WHERE ts < $TIME",
	"HAVING":    "|HAVING COUNT(*) > 1",
	"QUALIFY":   "|||QUALIFY ROW_NUMBER() OVER ($PARTITION ORDER BY $SORT) = 1",
	"ORDER":     "ORDER BY 2 DESC|ORDER BY v, ts LIMIT 2|LIMIT 2",
	"STATEMENT": "$QUERY|INSERT INTO o $QUERY|$QUERY EMIT CHANGES",
}

var grammarName = regexp.MustCompile(`\$[A-Z]+`)

func expand(r *rand.Rand, text string, depth int) string {
	return grammarName.ReplaceAllStringFunc(text, func(name string) string {
		if name == "$QUERY" && depth > 9 {
			return "SELECT k, v, ts FROM b"
		}
		choices := strings.Split(grammar[name[1:]], "|")
		return expand(r, choices[r.IntN(len(choices))], depth+1)
	})
}

// Bytes changed at random seldom make clauses that work together.
func TestRandomCombinationsAreSound(t *testing.T) {
	const tries = 2000
	compiled := 0
	for seed := range uint64(tries) {
		if checkSound(t, several, expand(rand.New(rand.NewPCG(seed, 0)), "$STATEMENT", 0)) {
			compiled++
		}
	}
	if compiled < tries/20 {
		t.Errorf("only %d of %d compiled", compiled, tries)
	}
}
