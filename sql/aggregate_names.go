package sql

import (
	"strings"

	"github.com/weir/weir/aggregator"
)

// functions holds the aggregates under every name that they have.
var functions = func() map[string]aggregator.Description {
	all := map[string]aggregator.Description{}
	for _, d := range aggregator.Catalog() {
		all[d.Name] = d
		for _, alias := range d.Aliases {
			all[alias] = d
		}
	}
	for name, longer := range shorthands {
		all[name] = all[longer]
	}
	return all
}()

// shorthands are other dialects' names for an aggregate with a clause. bindCall adds that.
var shorthands = map[string]string{
	"COUNT_DISTINCT": "COUNT", "COLLECT_SET": "ARRAY_AGG", "COUNT_IF": "COUNT", "COUNTIF": "COUNT", "PERCENTILE_CONT": "PERCENTILE",
}

const byEventTime = "by event time, then partition, then offset"

// foreignAggregates are other dialects' aggregates that mean something else than ours, with what to write instead.
var foreignAggregates = map[string]string{
	"LATEST_BY_OFFSET":   "LAST(x) gives the last value " + byEventTime + ". To go by offset alone, write MAX_BY(x, _offset).",
	"EARLIEST_BY_OFFSET": "FIRST(x) gives the first value " + byEventTime + ". To go by offset alone, write MIN_BY(x, _offset).",
	"FIRST_VALUE":        "FIRST(x) gives a group's first value " + byEventTime + ".",
	"LAST_VALUE":         "LAST(x) gives a group's last value " + byEventTime + ".",
	"PERCENTILE_DISC":    "PERCENTILE(x, q) interpolates between two values, and APPROX_PERCENTILE(x, q) does not.",
	"QUANTILE":           "Write PERCENTILE(x, q), with q from 0 to 1.",
	"STRING_AGG":         "Write ARRAY_TO_STRING(ARRAY_AGG(x), ',').",
	"LISTAGG":            "Write ARRAY_TO_STRING(ARRAY_AGG(x), ',').",
	"GROUP_CONCAT":       "Write ARRAY_TO_STRING(ARRAY_AGG(x), ',').",
	"COLLECT":            "ARRAY_AGG(x) gives a group's values.",
	"STDDEV_SAMPLE":      "STDDEV(x) is the sample standard deviation, and VARIANCE(x) its square.",
}

func refuseForeignAggregate(name token) {
	if fix, foreign := foreignAggregates[strings.ToUpper(name.text)]; foreign {
		fail(name.at, fix, "there is no function %s", strings.ToUpper(name.text))
	}
}

// closeCall reads a call's closing parenthesis, and the ways in which other dialects order an aggregate.
func (p *parser) closeCall(n *node) {
	if t := p.peek(); n.kind == callNode && t.is("ORDER") {
		fail(t.at, "FIRST, LAST and ARRAY_AGG go "+byEventTime+". MIN_BY(x, by) and MAX_BY(x, by) go by any column.", "an aggregate takes no ORDER BY")
	}
	p.expect(")")
	within := p.peek()
	if n.kind != callNode || !p.accept("WITHIN", "GROUP") {
		return
	}
	if !n.token.is("PERCENTILE_CONT") || len(n.args) != 1 {
		signature := functions[strings.ToUpper(n.token.text)].Signature
		if n.custom != nil {
			signature = n.custom.Scalar.Form()
		}
		fail(within.at, "Write "+signature+".", "WITHIN GROUP goes only with PERCENTILE_CONT(q)")
	}
	p.expect("(")
	p.expect("ORDER")
	p.expect("BY")
	n.args = []*node{p.expression(), n.args[0]}
	if t := p.peek(); t.is("DESC") {
		fail(t.at, "Leave it out, and take the fraction from 1.", "a percentile counts from the least value")
	}
	p.accept("ASC")
	p.expect(")")
}
