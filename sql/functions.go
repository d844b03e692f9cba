package sql

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/function"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// otherNames gives what to write in place of the functions of Flink, ksqlDB, MySQL and others.
var otherNames = map[string]string{
	"IFNULL NVL ISNULL":                  "COALESCE(x, otherwise)",
	"IF IIF DECODE":                      "CASE WHEN condition THEN x ELSE y END",
	"LEN":                                "LENGTH(text)",
	"LCASE":                              "LOWER(text)",
	"UCASE":                              "UPPER(text)",
	"INSTR LOCATE CHARINDEX":             "STRPOS(text, part)",
	"MID":                                "SUBSTRING(text, start, count)",
	"SPLIT":                              "STRING_TO_ARRAY(text, separator)",
	"SPLIT_INDEX SUBSTRING_INDEX":        "SPLIT_PART(text, separator, n), which counts from 1",
	"REGEXP RLIKE REGEXP_MATCHES":        "text ~ pattern, or REGEXP_MATCH(text, pattern) for the groups",
	"REGEXP_EXTRACT":                     "SUBSTRING(text FROM pattern), which gives the first group",
	"CONVERT":                            "CAST(x AS type)",
	"SAFE_CAST":                          "TRY_CAST(x AS type)",
	"TRUNCATE":                           "TRUNC(x, places)",
	"GEO_DISTANCE HAVERSINE":             "GREAT_CIRCLE_DISTANCE(lat1, lon1, lat2, lon2)",
	"GETDATE SYSDATE PROCTIME":           "NOW()",
	"DATE":                               "DATE_TRUNC('day', time)",
	"YEAR QUARTER MONTH WEEK DAY":        "EXTRACT(%s FROM time)",
	"HOUR MINUTE SECOND":                 "EXTRACT(%s FROM time)",
	"DAYOFWEEK WEEKDAY":                  "EXTRACT(ISODOW FROM time)",
	"DAYOFMONTH":                         "EXTRACT(DAY FROM time)",
	"DAYOFYEAR":                          "EXTRACT(DOY FROM time)",
	"UNIX_TIMESTAMP EPOCH":               "EXTRACT(EPOCH FROM time) for seconds, or UNIX_MILLIS(time)",
	"FROM_UNIXTIME TO_TIMESTAMP_LTZ":     "TO_TIMESTAMP(seconds) or TIMESTAMP_MILLIS(milliseconds)",
	"TIME_BUCKET":                        "DATE_BIN('5 minutes', time)",
	"DATEADD DATE_ADD TIMESTAMPADD":      "time + n * INTERVAL '1' MINUTE",
	"DATESUB DATE_SUB TIMESTAMPSUB":      "time - n * INTERVAL '1' MINUTE",
	"DATEDIFF DATE_DIFF TIMESTAMPDIFF":   "EXTRACT(EPOCH FROM later - earlier), which gives seconds",
	"AGE":                                "later - earlier",
	"DATE_FORMAT FORMAT_TIMESTAMP":       "TO_CHAR(time, 'YYYY-MM-DD HH24:MI:SS')",
	"STRFTIME TIMESTAMPTOSTRING":         "TO_CHAR(time, 'YYYY-MM-DD HH24:MI:SS')",
	"STR_TO_DATE PARSE_TIMESTAMP":        "TO_TIMESTAMP(text, 'YYYY-MM-DD HH24:MI:SS')",
	"STRPTIME STRINGTOTIMESTAMP":         "TO_TIMESTAMP(text, 'YYYY-MM-DD HH24:MI:SS')",
	"CONVERT_TZ TIMEZONE":                "the zone as the last argument of EXTRACT, DATE_TRUNC or TO_CHAR",
	"JSON_VALUE EXTRACTJSONFIELD":        "json -> 'a' ->> 'b'",
	"GET_JSON_OBJECT JSON_EXTRACT":       "json -> 'a' ->> 'b'",
	"JSON_QUERY":                         "json -> 'a' -> 'b'",
	"JSON_OBJECT STRUCT ROW MAP":         "JSON_BUILD_OBJECT('name', value, ...)",
	"JSON_ARRAY":                         "JSON_BUILD_ARRAY(value, ...)",
	"SIZE ARRAY_SIZE":                    "CARDINALITY(array)",
	"ELEMENT_AT":                         "array[n] or map['key']",
	"ARRAY_JOIN":                         "ARRAY_TO_STRING(array, separator)",
	"ARRAY_CONCAT":                       "ARRAY_CAT(first, second)",
	"EXPLODE UNNEST JSON_ARRAY_ELEMENTS": "CROSS JOIN UNNEST(array) AS x in FROM",
	"ENCODE DIGEST SHA2":                 "SHA256(text), which gives hexadecimal, or TO_BASE64(text)",
	"HASH HASHTEXT HASH_CODE":            "XXHASH64(text)",
	"HEX":                                "TO_HEX(n)",
}

// checkFunction refuses a name that is neither an aggregate's nor a function's.
func checkFunction(name token, customs Customs) {
	upper := strings.ToUpper(name.text)
	if function.Lookup(upper) != nil {
		return
	}
	fix := "SHOW FUNCTIONS lists them."
	if near := suggest.Nearest(upper, slices.Concat(slices.Sorted(maps.Keys(functions)), function.Names(), slices.Sorted(maps.Keys(customs)))); near != "" {
		fix = "Did you mean " + near + "? " + fix
	}
	for names, instead := range otherNames {
		if slices.Contains(strings.Fields(names), upper) {
			fix = "Write " + strings.ReplaceAll(instead, "%s", upper) + "."
		}
	}
	switch {
	case name.is("TUMBLE", "HOP"):
		fix = windowHint
	case name.is("LEAD"):
		fix = "A row cannot wait for a next one that may never come. Look back from the later row, with LAG."
	case name.is("NTILE", "PERCENT_RANK", "CUME_DIST", "NTH_VALUE"):
		fix = "With OVER there are the aggregates, LAG, FIRST_VALUE, LAST_VALUE, ROW_NUMBER, RANK and DENSE_RANK."
	case name.is("ROLLUP", "CUBE", "GROUPING"):
		fix = "Write a SELECT for each grouping, and join them with UNION ALL."
	case name.is("RANDOM", "RAND", "UUID", "GEN_RANDOM_UUID"):
		fix = "The same log must give the same answer. To sample, write ABS(XXHASH64(id) % 100) < 10; for an id, use _partition and _offset."
	}
	fail(name.at, fix, "there is no function %s", upper)
}

// function binds a call of a scalar function.
func (b *binder) function(n *node) *expr.Expr {
	if n.star || n.distinct || n.filter != nil {
		fail(n.token.at, "", "%s is not an aggregate, so it takes no *, DISTINCT or FILTER", strings.ToUpper(n.token.text))
	}
	call := *n
	if i := slices.IndexFunc(n.args, func(a *node) bool { return a.kind == zoneNode }); i >= 0 && takesZoneAfter(n) {
		call.args = append(slices.Clone(n.args), n.args[i].args[1])
		call.args[i] = n.args[i].args[0]
	}
	return applyFunction(&call, b.arguments(call.args))
}

// takesZoneAfter reports whether a time zone may follow a call's arguments.
func takesZoneAfter(n *node) bool {
	return slices.ContainsFunc(function.Lookup(n.token.text), func(d *function.Definition) bool {
		return len(d.Params) == len(n.args)+1 && d.Params[len(n.args)].Name == "zone"
	})
}

// chooseForm returns the form of a function that the most arguments suit, and of those the first.
func chooseForm(n *node, args []*expr.Expr) (best *function.Definition) {
	forms, most := n.forms(), -1
	for _, d := range forms {
		score := 0
		for i := 0; i < len(args) && d.Takes(len(args)); i++ {
			p, t := d.Param(i), args[i].Type
			if t == p.Type || p.Class == function.AnyMap && t.Kind() == value.MapKind {
				score++
			}
		}
		if d.Takes(len(args)) && score > most {
			best, most = d, score
		}
	}
	if best == nil {
		var signatures []string
		for _, d := range forms {
			signatures = append(signatures, d.Form())
		}
		fail(n.token.at, "Write "+strings.Join(signatures, " or ")+".", "%s has the wrong number of arguments: %d", strings.ToUpper(n.token.text), len(args))
	}
	return best
}

func applyFunction(n *node, args []*expr.Expr) *expr.Expr {
	d := chooseForm(n, args)
	if d.Op == expr.Modulo || d.Op == expr.IntDivide {
		return arithmetic(apply(n.token, d.Op, n.args...), args)
	}
	shared := sharedType(n, d, args)
	for i, a := range args {
		p, at, ok := d.Param(i), n.args[i].start(), true
		wanted := p.Type.String()
		switch p.Class {
		case function.Fixed:
			if p.Type == value.JSON && a.Type == value.String {
				a = cast(&node{op: expr.Cast, to: value.JSON, args: n.args[i:]}, a)
			}
			args[i], ok = convert(a, p.Type, at)
		case function.AnyNumber:
			args[i] = asNumber(a, at)
			wanted, ok = "number", args[i].Type.Numeric()
		case function.AnyValue:
			args[i] = coerce(a, value.String, at)
		case function.Shared:
			args[i], ok = convert(a, shared, at)
			wanted = shared.String()
		case function.SharedArray:
			args[i], ok = convert(a, value.ArrayOf(shared), at)
			wanted = "value of type ARRAY"
		case function.AnyMap:
			args[i], ok = convert(a, value.MapOf(shared), at)
			wanted = "MAP"
		}
		if !ok {
			fail(at, "Write "+d.Form()+", with a CAST if need be.", "%s needs a %s as its %s, but %.200s is a %s", strings.ToUpper(n.token.text), wanted, p.Name, a, a.Type)
		}
	}
	e, wrong, err := d.Call(args, shared)
	if err != nil {
		fail(n.args[wrong].start(), "", "%s: %v", strings.ToUpper(n.token.text), err)
	}
	return e
}

// sharedType is what T stands for in a call. If nothing says, that is JSON.
func sharedType(n *node, d *function.Definition, args []*expr.Expr) value.Type {
	var values []*expr.Expr
	var nodes []*node
	holds := false
	for i, a := range args {
		switch class, kind := d.Param(i).Class, a.Type.Kind(); {
		case class == function.Shared:
		case class == function.SharedArray && kind == value.ArrayKind, class == function.AnyMap && kind == value.MapKind:
			a = expr.NewInput(0, "an element of the array", a.Type.Element())
		case class == function.SharedArray && kind == value.JSONKind:
		default:
			holds = holds || class == function.SharedArray || class == function.AnyMap
			continue
		}
		values, nodes = append(values, a), append(nodes, n.args[i])
	}
	t := unify(values, nodes, strings.ToUpper(n.token.text))
	if t == value.Unknown && (holds || d.Name == "ARRAY") {
		return value.JSON
	}
	return t
}
