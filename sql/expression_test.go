package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

const typed = `CREATE STREAM v (i BIGINT, k BIGINT, d DOUBLE, e DOUBLE, n NUMBER, m NUMBER, p DECIMAL(18,2), q DECIMAL(38,10), ok BOOLEAN,
	s STRING, t STRING, u STRING, ts TIMESTAMP, tt TIMESTAMP, j JSON, xs BIGINT[], ws STRING[], tags MAP<STRING, NUMBER>,
	r STRUCT<id BIGINT, Geo STRUCT<"lat.n" DOUBLE>, items ARRAY<STRUCT<sku STRING, at TIMESTAMP>>>, "r.id" STRING);`

// calculator computes one expression on the records of stream v.
type calculator struct {
	planned   *expr.Expr
	decoder   *jsonrow.Decoder
	evaluator *expr.Evaluator
	frame     expr.Frame
	rows      []int32
}

func newCalculator(t *testing.T, expression string) *calculator {
	t.Helper()
	q := compile(t, typed+"SELECT "+expression+" FROM v")
	var parts []jsonrow.Part
	for _, r := range q.Sources[0].Reads {
		parts = append(parts, r.Part)
	}
	c := &calculator{planned: q.Outputs[0].Expr, decoder: jsonrow.NewPartDecoder(q.Sources[0].Columns, parts, value.TimeReader{})}
	for i := range parts {
		c.frame.Columns = append(c.frame.Columns, &c.decoder.Columns[i])
	}
	c.evaluator, c.frame.Now = expr.NewEvaluator(c.planned), 1741600805000
	return c
}

// run returns each record's result as JSON, or why it has none.
func (c *calculator) run(records ...string) []string {
	results := make([]string, len(records))
	c.decoder.Reset(len(records))
	c.frame.Len, c.frame.Failures, c.rows = len(records), nil, nil
	for row, record := range records {
		if err := c.decoder.Decode([]byte(record), row); err != nil {
			results[row] = "malformed: " + err.Error()
		} else {
			c.rows = append(c.rows, int32(row))
		}
	}
	out := c.evaluator.Eval(&c.frame, c.rows)
	for _, row := range c.rows {
		results[row] = string(out.AppendJSON(nil, int(row)))
	}
	for _, f := range c.frame.Failures {
		results[f.Row] = "error: " + f.Err.Error()
	}
	return results
}

func compute(t *testing.T, expression, record string) string {
	t.Helper()
	return newCalculator(t, expression).run(record)[0]
}

const sample = `{"i":7,"k":9223372036854775807,"d":2.5,"n":9007199254740993,"m":12.0,"p":19.99,"q":"0.0000000003","ok":true,"s":"five","t":"{\"a\": [1, 2]}",
	"ts":"2025-03-30T10:00:05.25Z","tt":1743242400,"j":{"z":null,"b":"x\u00e9","A":12.0,"c":[{"d":-1.5},true],"when":"2025-01-02"},"xs":[3,"4",null],"ws":[],
	"tags":{"b":1,"a":0.5,"b":2},"r":{"ID":"5","geo":{"lat.n":1},"items":[{"sku":8,"at":1741600805,"more":0}]},"r.id":"flat"}`

// expressions are computed on sample. A result that ends in ... is a prefix.
var expressions = [][2]string{
	{"n + 1", "9007199254740994"}, {"n + m", "9007199254741004"}, {"m DIV 5", "2"}, {"n % 10", "3"}, {"-m", "-12"}, {"m / 8", "1.5"},
	{"m = 12", "true"}, {"m IN (1, 12)", "true"}, {"n = 9007199254740992", "false"}, {"n * n", "error: n * n is outside the range of NUMBER"},
	{"LEFT(s, m - 10)", `"fi"`}, {"LEFT(s, d)", "error: CONVERT(d AS BIGINT) failed: 2.5 is not a BIGINT: it has a fraction"},

	{"p * 3", "59.97"}, {"p * 1.1", "21.989"}, {"p * (1 + 0.19)", "23.7881"}, {"p + 0.01 = 20", "true"}, {"p = 19.990000000000000001", "false"},
	{"p / 3", "6.6633333333333333"}, {"p / 0", "null"}, {"p % 5", "4.99"}, {"-p DIV 5", "-3"}, {"p - q", "19.9899999997"}, {"p * d", "49.974999999999994"},
	{"p * CASE WHEN ok THEN 0.07 ELSE 0 END", "1.3993"}, {"COALESCE(p, 0.125)", "19.990"}, {"p IN (19.99, 3)", "true"}, {"ROUND(p, 1)", "20.0"},
	{"CAST(k AS DECIMAL(38,0)) * k * 2", "error: (CAST(k AS DECIMAL(38,0)) * k) * CAST('2' AS DECIMAL(1,0)) is outside the range of DECIMAL(38,0)"},
	{"18446744073709551615 + 1", "18446744073709551616"}, {"CAST(0.1234567890123456789012 AS DECIMAL(38,22))", "0.1234567890123456789012"},

	{"CAST(d AS BIGINT)", "2"}, {"CAST(2.5 AS BIGINT)", "3"}, {"p::int", "20"}, {"d::numeric(2,0)", "3"}, {"-i::text::int", "-7"}, {"ok::int", "1"},
	{"CAST(s AS BIGINT)", "error: CAST(s AS BIGINT) failed: 'five' is not a BIGINT: it is not a number"}, {"TRY_CAST(s AS BIGINT)", "null"},
	{"TRY_CAST('x' AS DOUBLE)", "null"}, {"TRY_CAST(k + 1 AS STRING)", "error: k + 1 is outside..."}, {"CAST(p AS DECIMAL(3,2))", "error: CAST..."},
	{"ts::date", `"2025-03-30T00:00:00.000Z"`}, {"CAST(1741600805 AS TIMESTAMP)", `"2025-03-10T10:00:05.000Z"`}, {"'yes'::boolean", "true"},
	{"t::json", `{"a":[1,2]}`}, {"(t::STRUCT<a STRING[]>).a[2]", `"2"`}, {"xs::text", `"[3,4,null]"`}, {"xs::STRING[]", `["3","4",null]`},

	{"CASE WHEN s = 'five' THEN 5 ELSE CAST(s AS BIGINT) END", "5"}, {"CASE i WHEN 1 THEN 'a' WHEN 7 THEN 'b' END || '!'", `"b!"`},
	{"CASE WHEN e > 0 THEN 1 END", "null"}, {"CASE WHEN ok THEN n ELSE 0.5 END", "9007199254740993"}, {"COALESCE(i, k + 1)", "7"},
	{"CASE WHEN NOT ok THEN CAST(1e300 AS BIGINT) ELSE 0 END", "0"}, {"CASE COALESCE(e, 1) WHEN 1 THEN CASE WHEN ok THEN 2 END END", "2"},
	{"NULLIF(i, 7.0)", "null"}, {"GREATEST(ts, '2026-01-01')", `"2026-01-01T00:00:00.000Z"`}, {"COALESCE(NULL, NULL)", "null"},

	{"r", `{"id":5,"Geo":{"lat.n":1},"items":[{"sku":"8","at":"2025-03-10T10:00:05.000Z"}]}`}, {"r.id", "5"}, {`"r.id"`, `"flat"`}, {`v.r.GEO."lat.n"`, "1"},
	{"r.items[1].at", `"2025-03-10T10:00:05.000Z"`}, {"r.items[i - 6].sku", `"8"`}, {"r.items[2].sku", "null"}, {"xs[0]", "null"}, {"xs[-1]", "null"},
	{"xs[2] + 1", "5"}, {"tags", `{"a":0.5,"b":2}`}, {"tags['b']", "2"}, {"tags['B']", "null"}, {"tags.B", "2"}, {"tags[LEFT('ab', 1)]", "0.5"},
	{"j", `{"A":12.0,"b":"xé","c":[{"d":-1.5},true],"when":"2025-01-02","z":null}`}, {"j.a", "12.0"}, {"j -> 'a'", "null"}, {"j.z IS NULL", "true"},
	{"j.c[1].d", "-1.5"}, {"j -> 'c' -> 0 ->> 'd'", `"-1.5"`}, {"j -> 'c' -> -1", "true"}, {"j.b.x[3]", "null"}, {"t -> 'a' ->> 1", `"2"`},
	{"j.a = 12", "true"}, {"j.a * 2", "24"}, {"'xé' = j.b", "true"}, {"j.b || '!'", `"xé!"`}, {"UPPER(j.b)", `"XÉ"`}, {"j.when < ts", "true"},
	{"j.c[2] AND ok", "true"}, {"j.a IN (1, 12)", "true"}, {"COALESCE(j.none, 'x')", `"x"`}, {"j ->> 'A'::int", "12"}, {"CARDINALITY(j.c)", "2"},
	{"j.b + 1", `error: CONVERT(j.b AS NUMBER) failed: "xé" is not a NUMBER: it is not a number`}, {"j.c[1].d::bigint", "-2"},
	{"ws || s", `["five"]`}, {"xs = ARRAY[3, 4, NULL]", "true"}, {"4.0 = ANY(xs)", "true"}, {"5 <> ALL(xs)", "null"}, {"ARRAY[[1], [2, 3]][2][1]", "2"},
	{"ARRAY[]", "[]"}, {"ARRAY[]::int[] || i", "[7]"}, {"ARRAY_MAX(ARRAY[ts, tt])", `"2025-03-30T10:00:05.250Z"`},

	{"ts - tt", `"1 day 00:00:05.25"`}, {"tt - ts < INTERVAL '-1' DAY", "true"}, {"ts - tt > '23 hours'", "true"}, {"EXTRACT(EPOCH FROM ts - tt)", "86405.250"},
	{"i * INTERVAL 1 HOUR + tt", `"2025-03-29T17:00:00.000Z"`}, {"(ts - tt) / 2", `"12:00:02.625"`}, {"tt - '1 week'", `"2025-03-22T10:00:00.000Z"`},
	{"ts - INTERVAL '1 year 1 month 1 hour'", `"2024-02-29T09:00:05.250Z"`}, {"ts + INTERVAL '9000' YEAR", "error: ADD_MONTHS..."},
	{"ts + k * INTERVAL '1' DAY", "error: INTERVAL '1 day' * k is outside the range of INTERVAL"}, {"CURRENT_DATE", `"2025-03-10T00:00:00.000Z"`},
	{"DATE_TRUNC('day', ts AT TIME ZONE 'Europe/Berlin')", `"2025-03-29T23:00:00.000Z"`}, {"DATE_TRUNC('hour', ts, 'Asia/Kolkata')", `"2025-03-30T09:30:00.000Z"`},
	{"TIMESTAMP '2025-07-01 12:00' AT TIME ZONE 'Europe/Berlin'", `"2025-07-01T10:00:00.000Z"`}, {"EXTRACT(DOW FROM ts)", "0"},
	{"TO_TIMESTAMP(s, 'YYYY-MM-DD')", "error: TO_TIMESTAMP..."}, {"TO_TIMESTAMP(0.29)", `"1970-01-01T00:00:00.290Z"`},

	{"s NOT LIKE 'f%e'", "false"}, {`'a_b' LIKE 'a\_b'`, "true"}, {"'ab' LIKE 'ab%b'", "false"}, {"s || '!' ~* '^F.*!$'", "true"}, {"s !~ 'v'", "false"},
	{"-2 ^ 2 * 3", "12"}, {"TRIM(LEADING 'f' FROM s)", `"ive"`}, {"TRIM(FROM ' a ')", `"a"`}, {"SUBSTRING(s FOR 2)", `"fi"`}, {"POSITION('v' || 'e' IN s)", "3"},
	{"ROUND(-0.2)", "0"}, {"ROUND(1234.5678, -2)", "1200"}, {"ABS(-k - 1)", "error: ABS..."}, {"LN(0)", "error: LN(0.0) failed..."},

	{"REPEAT(s, k)", "error: REPEAT(s, k) failed: the result is longer than the limit of 16 MB"}, {"LPAD(s, k, 'xy')", "error: LPAD..."},
	{"REPLACE(REPEAT('a', 1000), 'a', REPEAT(s, 5000))", "error: REPLACE..."}, {"REGEXP_REPLACE(REPEAT('a', 1000), 'a', REPEAT(s, 5000), 'g')", "error: REGEXP_..."},
	{"REPEAT(REPEAT(s, 1000), 2100) || REPEAT(REPEAT(s, 1000), 2100)", "error: REPEAT(REPEAT(s, 1000), 2100) || ..."}, {"REGEXP_COUNT(REPEAT(s, 25001), '.')", "error: REGEXP_COUNT..."},
	{"s LIKE REPEAT('%', 20000)", "error: LIKE..."},
}

func TestExpressions(t *testing.T) {
	for _, c := range expressions {
		results := newCalculator(t, c[0]).run("{}", sample, sample) // the last meets the layout of the one before
		prefix, cut := strings.CutSuffix(c[1], "...")
		if got := results[1]; got != results[2] || got != c[1] && (!cut || !strings.HasPrefix(got, prefix)) {
			t.Errorf("%s: got %.200q, want %s", c[0], results[1:], c[1])
		}
	}
}

func TestDifferentExpressionsHaveDifferentText(t *testing.T) {
	seen := map[string]string{}
	for _, text := range []string{
		"r.id", `"r.id"`, "j.a", "j['a']", "j[1]", "j['1']", "j -> 1", `j."a.b"`, "j.a.b", "j ->> 'a'", "1", "1.0", "1::number", "1.0::number", "1::decimal(5,0)", "'1'", "'1'::json",
		"CAST(s AS INT)", "TRY_CAST(s AS INT)", "INTERVAL '1' DAY", "'1 day'", "s LIKE t", "s ILIKE t", "s ~ t", "s ~* t", "'NaN'::double", "CONCAT(s, t)", "CONCAT(s || t)",
		"CASE WHEN ok THEN i END", "CASE WHEN ok THEN NULL ELSE i END", "(i + k)::text", "i || k::text",
	} {
		canonical := newCalculator(t, text).planned.String()
		if other, taken := seen[canonical]; taken {
			t.Errorf("%s and %s are both %s", text, other, canonical)
		}
		seen[canonical] = text
	}
}

func TestOnlyTheUsedLeavesAreRead(t *testing.T) {
	q := compile(t, typed+"SELECT r.id, x.sku FROM (SELECT r, r.items[2] AS x, xs, i FROM v) WHERE xs[i] > 0")
	if got := list(q.Sources[0].Reads, func(r Read) string { return r.Name }); got != "r.id, r.items[2].sku, xs, i" {
		t.Errorf("it reads %s", got)
	}
	for record, want := range map[string]string{
		`{"r":{"id":1,"items":"none"}}`: "1", `{"r":null}`: "null", `{"r":[1]}`: "malformed: column r.id: [1] cannot hold it: it is not an object",
		`{"r":{"id":1.5}}`: "malformed: column r.id: 1.5 is not a BIGINT: it has a fraction",
	} {
		if got := compute(t, "r.id", record); got != want {
			t.Errorf("%s: got %s, want %s", record, got, want)
		}
	}
}

func TestExpressionsAllocateNothing(t *testing.T) {
	for _, text := range []string{
		"n * m + p", "p / q", "ROUND(d / 3, 2)", "TRY_CAST(s AS BIGINT)", "CASE WHEN s LIKE 'f%' THEN UPPER(s) ELSE MD5(s) END", "r.items[i - 6].at", "j.a + 1",
		"TO_CHAR(DATE_TRUNC('day', ts, 'Asia/Tokyo'), 'YYYY Mon')", "ARRAY_SORT(xs || i)", "JSON_BUILD_OBJECT('b', j, 'a', tags)", "SPLIT_PART(TRIM(s), 'v', 1)", "SHA256(s)",
	} {
		c, record := newCalculator(t, text), []byte(sample)
		c.run(sample)
		if n := testing.AllocsPerRun(10, func() {
			c.decoder.Reset(1)
			_ = c.decoder.Decode(record, 0)
			c.evaluator.Eval(&c.frame, c.rows)
		}); n > 0 {
			t.Errorf("%s: %v allocations for each row", text, n)
		}
	}
}

func TestTimestampOptionTakesPaths(t *testing.T) {
	const columns = `CREATE STREAM t (n NUMBER, "a.b" STRING, a STRUCT<b BIGINT, "c-d" JSON, e TIMESTAMP[]>)`
	for option, want := range map[string]string{"N": "n", "a.b": `"a.b"`, `"a".b`: "a.b", "A.c-d.x": `a."c-d".x`, "a.e[2]": "a.e[2]"} {
		for _, script := range []string{columns + " WITH (timestamp = '%s');", "SET timestamp = '%s';" + columns + ";"} {
			q := compile(t, fmt.Sprintf(script, option)+"SELECT 1 FROM t")
			if got := q.Sources[0].Reads[q.Sources[0].TimeColumn]; got.Name != want || got.Type != value.Timestamp {
				t.Errorf("%s: the time is %s, a %s", option, got.Name, got.Type)
			}
		}
	}
}

var expressionMistakes = []struct{ sql, message, fix string }{
	{"^UPER(s)", "no function UPER", "Did you mean UPPER?"}, {"^IFNULL(i, 0)", "no function IFNULL", "COALESCE"}, {"^HOUR(ts)", "no function", "EXTRACT(HOUR FROM"},
	{"^LPAD(s)", "wrong number", "LPAD(text STRING"}, {"UPPER(^i)", "needs a STRING", "CAST"}, {"^UPPER(DISTINCT s)", "not an aggregate", ""},
	{"s ~ ^'('", "missing closing", ""}, {`s LIKE ^'a\'`, "ends with its escape", ""}, {"DATE_TRUNC(^'fortnight', ts)", "not a unit", ""},
	{"EXTRACT(^era FROM ts)", "one of century", ""}, {"TO_CHAR(ts, 'YYYY', ^'Mars')", "not a time zone", ""}, {"TO_CHAR(ts, ^'HH:mm')", "HH24:MI", ""},
	{"r.^ide", "has no field", "Did you mean id?"}, {"i.^x", "has no parts", ""}, {"xs.^x", "is an ARRAY", "UNNEST"}, {"xs[^s]", "have numbers", ""},
	{"CASE WHEN ok THEN i ELSE ^s END", "cannot mix", "CAST"}, {"CASE WHEN ^i THEN 1 END", "WHEN needs a condition", "Compare"}, {"CASE WHEN ok THEN 1 ^AS x", "expected END", ""},
	{"^CAST(ts AS BIGINT)", "no cast", "UNIX_MILLIS"}, {"CAST(^'x' AS BIGINT)", "'x' is not a BIGINT", ""}, {"CAST(i AS DECIMAL(^39))", "from 1 to 38", "DECIMAL(18,2)"},
	{"ts ^+ 5", "does not work on", "INTERVAL"}, {"2 * ^INTERVAL '1' MONTH", "no fixed length", "ADD_MONTHS"}, {"ts + INTERVAL ^i DAY", "literal", "i * INTERVAL"},
	{"ts + INTERVAL ^'soon'", "not an INTERVAL", ""}, {"ts ^AT TIME ZONE 'Asia/Tokyo'", "is an instant", "EXTRACT"}, {"s ^REGEXP 'a'", "no REGEXP", "~"},
	{"FLOOR(ts ^TO HOUR)", "expected", "DATE_TRUNC('hour'"},
	{"xs ^< xs", "no order", "parts"}, {"i > ^ANY(xs)", "ANY works only", "ARRAY_MIN"}, {"^r.id, COUNT(*)", `"r.id" is neither`, "GROUP BY r.id"},
}

func TestResultsSuitADeclaredTarget(t *testing.T) {
	q := compile(t, typed+`CREATE STREAM o (a BIGINT, b DOUBLE, c DECIMAL(5,1), d DECIMAL(5,1), e JSON, f STRING, g DOUBLE[]);
		INSERT INTO o SELECT n, m, m AS again, 0.25, s, j.x, xs FROM v`)
	const want = "a=CONVERT(n AS BIGINT), b=m, c=CAST(m AS DECIMAL(5,1)), d=CAST('0.3' AS DECIMAL(5,1)), e=s, f=CONVERT(j.x AS STRING), g=CONVERT(xs AS ARRAY<DOUBLE>)"
	if got := describe(q.Outputs); got != want {
		t.Errorf("got %s", got)
	}
}

func TestExpressionMistakes(t *testing.T) {
	for _, c := range expressionMistakes {
		before, after, _ := strings.Cut(c.sql, "^")
		e := refusal(t, typed+"SELECT\n"+before+after+" FROM v")
		if e.Column != len(before)+1 || !strings.Contains(e.Message, c.message) || !strings.Contains(e.Fix, c.fix) {
			t.Errorf("%s: got\n%v", c.sql, e)
		}
	}
}

func TestGroupingByParts(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT r.id, MAX(v.r.id), xs[1] FROM v GROUP BY r.id, xs":                                    "id=r.id, max_id=MAX(r.id), col_3=xs[1]",
		"SELECT 'hour' AS unit, EXTRACT('hour' FROM MAX(ts)) FROM v GROUP BY unit":                    "unit='hour', col_2=EXTRACT('hour', MAX(ts))",
		"SELECT LENGTH(UPPER(s)) AS n, r.geo AS g FROM v GROUP BY upper(S), r HAVING g.\"lat.n\" > 1": "n=LENGTH(UPPER(s)), g=r.Geo",
	} {
		if got := describe(compile(t, typed+text).Outputs); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
