package sql

import (
	"os"
	"strings"
	"testing"

	"github.com/weir/weir/aggregator"
)

func TestAggregateSpellings(t *testing.T) {
	for written, want := range map[string]string{
		"var_samp(a)":                 "var_samp_a=VARIANCE(a) DOUBLE",
		"ARG_MAX(word, d)":            "arg_max_word=MAX_BY(word, d) STRING",
		"EVERY(ok)":                   "every_ok=BOOL_AND(ok) BOOLEAN",
		"BOOL_OR(NULL)":               "col_1=BOOL_OR(NULL) BOOLEAN",
		"COLLECT_LIST(ts)":            "collect_list_ts=ARRAY_AGG(ts) ARRAY<TIMESTAMP>",
		"COLLECT_SET(a)":              "collect_set_a=ARRAY_AGG(DISTINCT a) ARRAY<BIGINT>",
		"COUNT_DISTINCT(a)":           "count_distinct_a=COUNT(DISTINCT a) BIGINT",
		"MIN(DISTINCT a)":             "min_distinct_a=MIN(a) BIGINT",
		"AVG(DISTINCT a)":             "avg_distinct_a=AVG(DISTINCT a) DOUBLE",
		"PERCENTILE(a, 99 / 100)":     "percentile_a=PERCENTILE(a, 0.99) DOUBLE",
		"APPROX_PERCENTILE(a, 1)":     "approx_percentile_a=APPROX_PERCENTILE(a, 1) DOUBLE",
		"COUNT_IF(a > 1)":             "col_1=COUNT(*) FILTER (WHERE a > 1) BIGINT",
		"MEDIAN(a) FILTER (WHERE ok)": "median_a=MEDIAN(a) FILTER (WHERE ok) DOUBLE",
		"PERCENTILE_CONT(0.9) WITHIN GROUP (ORDER BY d ASC)": "percentile_cont_d=PERCENTILE(d, 0.9) DOUBLE",
	} {
		outputs := compile(t, "SELECT "+written+" FROM s").Outputs
		if got := describe(outputs) + " " + outputs[0].Expr.Type.String(); got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestAggregateMistakes(t *testing.T) {
	for _, c := range []struct{ call, message, fix string }{
		{"^LATEST_BY_OFFSET(a)", "no function LATEST_BY_OFFSET", "MAX_BY(x, _offset)"},
		{"^PERCENTILE(a)", "takes two arguments", "PERCENTILE(price, 0.9)"},
		{"MEDIAN(a, ^0.5)", "takes one argument", "MEDIAN(x)"},
		{"COUNT(DISTINCT a, ^b)", "takes one argument", "Join them"},
		{"PERCENTILE(a, ^95)", "from 0 to 1, but is 95", "not a percentage"},
		{"PERCENTILE(a, ^-0.1)", "from 0 to 1", "For example"},
		{"PERCENTILE(a, ^d)", "must be a constant", "For example"},
		{"PERCENTILE(a, ^1 / 0)", "must be a constant", "For example"},
		{"APPROX_PERCENTILE(a, ^NULL)", "must be a constant", "For example"},
		{"^STDDEV(DISTINCT a)", "does not take DISTINCT", "COUNT, SUM"},
		{"^COUNT_IF(*)", "only COUNT takes *", "Name a column"},
		{"SUM(^ok)", "which is a BOOLEAN", "FILTER"},
		{"MAX(^ok)", "which is a BOOLEAN", "BOOL_OR"},
		{"BOOL_AND(^a)", "which is a BIGINT", "condition"},
		{"SUM(a) FILTER (WHERE ^a)", "FILTER needs a condition", "Compare"},
		{"SUM(a) FILTER (WHERE ^MAX(a) > 1)", "cannot be used in FILTER", ""},
		{"ARRAY_AGG(a ^ORDER BY b)", "takes no ORDER BY", "event time"},
		{"SUM(a) ^WITHIN GROUP (ORDER BY b)", "only with PERCENTILE_CONT", "SUM("},
		{"PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY b ^DESC)", "least value", "from 1"},
	} {
		before, after, _ := strings.Cut("SELECT "+c.call+" FROM s", "^")
		got := refusal(t, declared+before+after)
		if got.Column != len(before)+1 || !strings.Contains(got.Message, c.message) || !strings.Contains(got.Fix, c.fix) {
			t.Errorf("%s: got\n%v\nwant %q and %q", c.call, got, c.message, c.fix)
		}
	}
}

func TestAggregatesMeanWhatTheyKeep(t *testing.T) {
	seen := map[string]string{}
	for _, call := range []string{
		"COUNT(*)", "COUNT(*) FILTER (WHERE ok)", "COUNT(*) FILTER (WHERE a > 1)", "SUM(a)", "SUM(DISTINCT a)", "MAX_BY(a, b)", "MAX_BY(a, d)",
		"PERCENTILE(a, 0.5)", "APPROX_PERCENTILE(a, 0.5)",
	} {
		meaning := compile(t, "SELECT "+call+" FROM s").Meaning()["aggregates"]
		if other, taken := seen[meaning]; taken {
			t.Errorf("%s and %s both mean %s", other, call, meaning)
		}
		seen[meaning] = call
	}
}

func TestEveryAggregateIsDocumentedAndExplained(t *testing.T) {
	page, err := os.ReadFile("../docs/aggregates.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range aggregator.Catalog() {
		q := compile(t, "CREATE STREAM orders (item STRING, price DOUBLE, paid BOOLEAN); SELECT "+d.Example+" FROM orders OVER (WINDOW 10s, SLIDE 1s)")
		call := q.Last().Calls[0]
		if !strings.HasPrefix(call.Name, d.Name+"(") || !strings.Contains(q.Explain(), call.Name+": "+call.Sliding()) {
			t.Errorf("%s is explained as\n%s", d.Example, q.Explain())
		}
		for _, text := range append([]string{d.Example}, d.Aliases...) {
			if !strings.Contains(string(page), "`"+text+"`") {
				t.Errorf("docs/aggregates.md lacks %s", text)
			}
		}
	}
}
