package sql

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir/weir/internal/function"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

var (
	anyOperands = strings.Split("i;k;d;n;m;p;q;ok;s;t;u;ts;j;j.a;j.c;xs;ws;tags;r;r.items;NULL;0;-1;2.5;1e300;'';'day';'UTC';'1';'[1]';'NaN'::double;INTERVAL '1' DAY;(ts - tt);ARRAY[]", ";")
	anyForms    = strings.Split("? + ?;? - ?;? * ?;? / ?;? % ?;? DIV ?;- ?;? || ?;? = ?;? < ?;? IN (?, ?);? AND ?;? IS TRUE;? = ANY(?);?[?];? -> ?;? ->> ?;?.a;"+
		"CASE ? WHEN ? THEN ? ELSE ? END;CASE WHEN ok THEN ? ELSE ? END;? + INTERVAL '1' MONTH;? AT TIME ZONE 'UTC';?::int;?::double;?::number;?::decimal(5,2);?::text;?::bool;"+
		"?::timestamp;?::interval;?::json;?::double[];?::MAP<STRING, JSON>;TRY_CAST(? AS STRUCT<a INT>)", ";")
)

// anyExpression pays no heed to types.
func anyExpression(r *rand.Rand, depth int) string {
	if depth == 0 || depth == 1 && r.IntN(3) > 0 {
		return anyOperands[r.IntN(len(anyOperands))]
	}
	form := anyForms[r.IntN(len(anyForms))]
	if d := function.All()[r.IntN(len(function.All()))]; r.IntN(2) == 0 {
		form = d.Name + "(" + strings.Join(slices.Repeat([]string{"?"}, d.Required+r.IntN(len(d.Params)-d.Required+1)), ", ") + ")"
	}
	parts := strings.Split(form, "?")
	for i := range parts[1:] {
		parts[i] += "(" + anyExpression(r, depth-1) + ")"
	}
	return strings.Join(parts, "")
}

// Whatever the binder accepts must run, give a value of its type, and give it whichever rows are beside it.
func TestWhatCompilesRuns(t *testing.T) {
	accepted := 0
	for seed := range uint64(6000) {
		r := rand.New(rand.NewPCG(seed, 0))
		text := anyExpression(r, 2)
		if _, err := noCatalog().Compile(fmt.Sprint(typed, "SELECT ", text, " FROM v")); err != nil {
			if strings.Contains(err.Error(), "bug in weir") || strings.Contains(err.Error(), "%!") {
				t.Errorf("%s: %v", text, err)
			}
			continue
		}
		accepted++
		func() {
			defer func() {
				if cause := recover(); cause != nil {
					t.Errorf("%s: %v", text, cause)
				}
			}()
			checkResults(t, text, []string{sample, randomRecord(r), "{}", randomRecord(r)})
		}()
	}
	if accepted < 1000 {
		t.Errorf("only %d expressions compiled", accepted)
	}
}

// negativeZero reads back as the integer 0 in a NUMBER.
var negativeZero = regexp.MustCompile(`-0([],}]|$)`)

func checkResults(t *testing.T, text string, records []string) {
	c := newCalculator(t, text)
	for row, got := range c.run(records...) {
		if alone := c.run(records[row])[0]; alone != got {
			t.Errorf("%s on %s: %.200s, but alone %.200s", text, records[row], got, alone)
		}
		if strings.HasPrefix(got, "error") {
			continue
		}
		if !json.Valid([]byte(got)) || !utf8.ValidString(got) {
			t.Fatalf("%s on %s: %.200s is not JSON", text, records[row], got)
		}
		again, err := jsonrow.NewConverter(c.planned.Type, value.TimeReader{Unit: value.Millis}).Append(nil, []byte(got))
		if err != nil || string(again) != got && !negativeZero.MatchString(got) {
			t.Errorf("%s on %s: %.200s reads back as the %s %.200s: %v", text, records[row], got, c.planned.Type, again, err)
		}
	}
}
