package sql

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func countOver(clause string) string { return "SELECT COUNT(*) FROM s OVER (" + clause + ")" }

// Clauses in one list mean the same, and those in different lists do not.
func TestWindowMeanings(t *testing.T) {
	for want, clauses := range map[string][]string{
		"7 days":                                  {"WINDOW 7 DAYS", "WINDOW 168 HOURS, OFFSET 0 SECONDS, TIME ZONE 'UTC'"},
		"7 days, from Monday":                     {"WINDOW 1 WEEK", "WINDOW 1w", "WINDOW 7 DAYS, OFFSET 4 DAYS"},
		"7 days, from Monday, offset by 6 days":   {"WINDOW 1 WEEK, OFFSET -1 DAY", "OFFSET '-24 hours', WINDOW '1' WEEK", "WINDOW 1 WEEK, OFFSET - INTERVAL '1' DAY"},
		"1 day, offset by 18 hours":               {"WINDOW 1 DAY, OFFSET -6 HOURS", "WINDOW 1 DAY, OFFSET +42h"},
		"1 day, in time zone Asia/Tokyo":          {"WINDOW 1 DAY, TIME ZONE 'Asia/Tokyo'"},
		"1 hour, in time zone -03:30":             {"WINDOW 1 HOUR, TIME ZONE '-03:30'"},
		"1 year, offset by 3 months":              {"WINDOW 1 YEAR, OFFSET 3 MONTHS", "WINDOW '12 months', OFFSET -9 MONTHS"},
		"18 months, sliding by 3 months":          {"WINDOW '1 year 6 months', SLIDE 3 MONTHS"},
		"1 month, offset by -1 day":               {"WINDOW 1 MONTH, OFFSET -1 DAY"},
		"1 month, filled for 2 years":             {"WINDOW 1 MONTH, FILL 24 MONTHS"},
		"1 minute, filled for 90 seconds":         {"WINDOW 1 MINUTE, FILL 1.5 MINUTES"},
		"28 days, sliding by 7 days, from Monday": {"WINDOW 28 DAYS, SLIDE 1 WEEK"},
	} {
		for _, clause := range clauses {
			q := compile(t, countOver(clause))
			if got := q.Meaning()["window"]; got != want || !strings.Contains(q.Explain(), want+";") {
				t.Errorf("%s: got %q, want %q, in\n%s", clause, got, want, q.Explain())
			}
		}
	}
	final, changes := compile(t, countOver("WINDOW 1 DAY")), compile(t, countOver("WINDOW 1 DAY")+" EMIT CHANGES")
	if got := changes.Meaning().Differences(final.Meaning()); len(got) != 1 || !changes.Changes() || final.Changes() {
		t.Errorf("EMIT CHANGES differs by %q", got)
	}
}

func TestWindowMistakes(t *testing.T) {
	changes := "SELECT word, COUNT(*) AS n FROM s OVER (WINDOW 1 DAY) GROUP BY word EMIT "
	for _, c := range [][2]string{
		{countOver("WINDOW 1 MONTH, ^SLIDE 1 DAY"), "mix only with each other"},
		{countOver("WINDOW 90 DAYS, ^SLIDE 1 MONTH"), "mix only with each other"},
		{countOver("WINDOW 1 DAY, ^FILL 1 MONTH"), "mix only with each other"},
		{countOver("WINDOW 1 WEEK, ^OFFSET 1 YEAR"), "mix only with each other"},
		{countOver("WINDOW ^1.5 MONTHS"), "whole number of months"},
		{countOver("WINDOW ^'1 month 2 days'"), "whole number of months"},
		{countOver("WINDOW ^101 YEARS"), "limit of 100 years"},
		{countOver("WINDOW 1 DAY, FILL ^-1 DAY"), "cannot be negative"},
		{countOver("WINDOW 1 SECOND, ^FILL 12 DAYS"), "1036800 empty windows, past the limit"},
		{countOver("WINDOW 1 DAY, TIME ZONE ^'Europe/Berln'"), "not a time zone"},
		{countOver("WINDOW 1 DAY, TIME ZONE ^'Local'"), "not a time zone"},
		{countOver("WINDOW 1 DAY, TIME ZONE ^UTC"), "single quotes"},
		{countOver("WINDOW 1 DAY, OFFSET 0s, ^OFFSET 1s"), "given twice"},
		{changes + "CHANGES LIMIT ^3", "cannot go with EMIT CHANGES"},
		{"SELECT * FROM (" + changes + "^CHANGES)", "a subquery cannot"},
		{"INSERT INTO t " + changes + "CHANGES; ^SELECT SUM(n) FROM t OVER (WINDOW 1 DAY)", "cannot be aggregated"},
		{"CREATE STREAM t (word STRING, n BIGINT) WITH (key = 'n'); INSERT INTO ^t " + changes + "CHANGES", "cannot be n, which changes"},
		{"SET state_ttl = ^'0s'", "cannot be zero"},
	} {
		before, after, _ := strings.Cut(c[0], "^")
		if e := refusal(t, declared+before+after); e.Column != utf8.RuneCountInString(before)+1 || !strings.Contains(e.Message, c[1]) {
			t.Errorf("%s: got\n%v", c[0], e)
		}
	}
}

func TestTotalsWarnWithoutStateTTL(t *testing.T) {
	for setting, want := range map[string]int{"": 1, "SET state_ttl = '1h';": 0, "SET state_ttl = '1h'; SET state_ttl = 'off';": 1} {
		script, err := noCatalog().Compile(declared + setting + "SELECT word, COUNT(*) FROM s GROUP BY word")
		if err != nil || len(script.Warnings) != want || want > 0 && !strings.Contains(script.Warnings[0].Text, "state_ttl") {
			t.Errorf("after %q: got %+v, %v", setting, script, err)
		}
	}
}
