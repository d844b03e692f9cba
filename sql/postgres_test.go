package sql

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/value"
)

// compared lists expressions, each followed after a # by PostgreSQL's spelling where that is another.
// Those spellings, and the NULLIFs, step around the differences that docs/types.md lists.
const compared = `
i + k; i - k; i * k; -k; i / k # i::float8 / nullif(k, 0); k DIV i # k / nullif(i, 0); k % i # k % nullif(i, 0); d + e; d - i; d * i; d / i # d / nullif(i, 0)
p + q; p - k; p * q; p * 1.075; p % q # p % nullif(q, 0); p DIV q # div(p, nullif(q, 0)); p / i # round(p::numeric(60,40) / nullif(i, 0), 16); -q; p + d; i ^ 3; -i ^ 2
i < k; d <= e; p = q; p > d; q >= i; s < t; s = t; ts > tt; i IN (1, 2, k); p IN (0.5, 2.50); s IS DISTINCT FROM t; i BETWEEN 0 AND k; ok AND i > 0; ok OR i > 0; ok IS NOT TRUE
CASE WHEN ok THEN i WHEN d > 0 THEN k END; CASE i WHEN 1 THEN s WHEN k THEN t ELSE 'x' END; COALESCE(p, q, 1.5); NULLIF(i, k); GREATEST(i, k, p); LEAST(s, t); GREATEST(d, e)
NUM_NULLS(i, s, j); NUM_NONNULLS(i, s, j)
d::bigint; p::bigint; q::bigint; q::numeric(12,3); k::numeric(18,2); p::float8; k::float8; p::text; k::text; ok::text; ok::int; NULLIF(s, '.0')::bigint; s::numeric(6,1); s::float8; s::boolean
ts::date::timestamptz; s || t; s || i; s || p
LENGTH(s); OCTET_LENGTH(s); LOWER(s); UPPER(s); INITCAP(s); TRIM(s); BTRIM(s, t); LTRIM(s); LTRIM(s, t); RTRIM(s, t); TRIM(TRAILING t FROM s)
LPAD(s, i); LPAD(s, i, t); RPAD(s, i, t); LEFT(s, i); RIGHT(s, i); SUBSTRING(s, i); SUBSTRING(s FROM i FOR 3); SUBSTR(s, 2, i); OVERLAY(s PLACING t FROM i)
OVERLAY(s PLACING t FROM 2 FOR i); POSITION(t IN s); STARTS_WITH(s, t); ENDS_WITH(s, t) # right(s, length(t)) = t; REPLACE(s, t, '<>'); TRANSLATE(s, t, 'é1'); REVERSE(s); REPEAT(s, i)
CONCAT(s, i, p); CONCAT_WS(t, s, i, u); FORMAT('%s=%s%%', s, i); SPLIT_PART(s, t, i); STRING_TO_ARRAY(s, t); ASCII(s); CHR(i * 997); TO_HEX(k)
s LIKE t; s ILIKE t; s NOT LIKE '%a_b%'; s LIKE '%a%b'; s LIKE t || '%' ESCAPE ''; s ILIKE '%!%%' ESCAPE '!'; s ~ u; s ~* u; s !~ u; REGEXP_LIKE(s, u, 'n')
REGEXP_REPLACE(s, u, '<\&\1\\>'); REGEXP_REPLACE(s, NULLIF(u, 'a*'), '#', 'gi'); REGEXP_SUBSTR(s, u); REGEXP_SUBSTR(s, u, 1, 2, 'i', 1); REGEXP_SUBSTR(s, '\w+', i); SUBSTRING(s FROM u)
REGEXP_MATCH(s, u); REGEXP_COUNT(s, NULLIF(u, 'a*')); REGEXP_COUNT(s, 'a', i); REGEXP_SPLIT_TO_ARRAY(s, u)
ABS(k); ABS(d); ABS(q); SIGN(d); SIGN(q); ROUND(q); ROUND(q, i); ROUND(p, 1); ROUND(d, i) # round(d::text::numeric, i)::float8; ROUND(d) # round(d::text::numeric)::float8; ROUND(i * 55, -1)
TRUNC(q, i); TRUNC(d); FLOOR(q); FLOOR(d); CEIL(q); CEIL(d); MOD(k, 7); DIV(k, 7); GCD(i, k); LCM(i, k); POWER(d, i); POWER(i, 0.5::float8); SQRT(d); CBRT(d); EXP(i); LN(d); LOG(d)
LOG(i, 100) # log(i, 100)::float8; LOG2(d) # ln(d) / ln(2); PI(); DEGREES(d); RADIANS(d); SIN(p); COS(i); TAN(i); ASIN(d); ACOS(d); ATAN(d); ATAN2(d, e); SINH(i); COSH(i); TANH(d)
WIDTH_BUCKET(d, -3, 10, i); WIDTH_BUCKET(p, 10, 0, 4); ISNAN(d) # d = 'NaN'
ts - tt; (ts - tt)::text; ts + INTERVAL '90' MINUTE; ts - INTERVAL '1 year 2 months 3 days 04:05:06.7'; ts + i * INTERVAL '1.5 hours'; ADD_MONTHS(ts, i) # ts + i * interval '1 month'
ts - tt > INTERVAL '1 day'; DATE_BIN('7 minutes', ts, tt); DATE_TRUNC('second', ts); DATE_TRUNC('week', ts); DATE_TRUNC('quarter', ts); DATE_TRUNC('decade', ts)
DATE_TRUNC('hour', ts, 'Asia/Kathmandu'); DATE_TRUNC('hour', ts, 'Europe/Berlin'); DATE_TRUNC('day', ts, 'America/Sao_Paulo'); DATE_TRUNC('month', ts, 'Pacific/Auckland')
EXTRACT(EPOCH FROM ts); EXTRACT(CENTURY FROM ts); EXTRACT(DECADE FROM ts); EXTRACT(YEAR FROM ts); EXTRACT(ISOYEAR FROM ts); EXTRACT(QUARTER FROM ts); EXTRACT(MONTH FROM ts)
EXTRACT(WEEK FROM ts); EXTRACT(DAY FROM ts); EXTRACT(DOY FROM ts); EXTRACT(DOW FROM ts); EXTRACT(ISODOW FROM ts); EXTRACT(MINUTE FROM ts); EXTRACT(SECOND FROM ts)
EXTRACT(MILLISECONDS FROM ts); EXTRACT(MICROSECONDS FROM ts); EXTRACT(HOUR FROM ts AT TIME ZONE 'Europe/Berlin'); DATE_PART('hour', ts)
EXTRACT(EPOCH FROM ts - tt); EXTRACT(DAY FROM ts - tt); EXTRACT(HOUR FROM ts - tt); EXTRACT(MINUTE FROM ts - tt); EXTRACT(SECOND FROM ts - tt)
TO_CHAR(ts, 'YYYY-MM-DD"T"HH24:MI:SS.MS US FF3 OF TZH:TZM TZ'); TO_CHAR(ts, 'Day DY dy Month FMMonth MON FMDD FMHH12 HH am PM YY Q WW IW IYYY ID D DDD SSSS')
TO_CHAR(ts AT TIME ZONE 'America/New_York', 'yyyy-mm-dd hh24:mi'); TO_TIMESTAMP(i * 1000.125); UNIX_MILLIS(ts) # extract(epoch from ts) * 1000; TIMESTAMP_MILLIS(i) # to_timestamp(i / 1000.0)
TO_TIMESTAMP(TO_CHAR(ts, 'DD Mon YYYY HH12:MI:SS.MS PM'), 'DD Mon YYYY HH12:MI:SS.MS PM'); MAKE_DATE(2024, i, 30)::timestamptz; MAKE_TIMESTAMPTZ(2025, 3, 30, i, 30, 1.5, 'Europe/Berlin')
j -> 'a'; j -> 0 # j::json -> 0; j -> -1 # j::json -> -1; j -> i # j::json -> i; j -> 'a' ->> 'b'; j ->> 1; JSONB_EXTRACT_PATH(j, 'a', '0'); JSONB_EXTRACT_PATH_TEXT(j, 'b'); JSONB_TYPEOF(j); JSONB_ARRAY_LENGTH(j); JSONB_EXISTS(j, 'a')
JSONB_OBJECT_KEYS(j) # case when j is not null then array(select jsonb_object_keys(j) order by 1) end; TO_JSONB(s); TO_JSONB(xs); JSONB_BUILD_OBJECT(s, i, 'x', j); JSONB_BUILD_ARRAY(s, p, ok, xs)
xs[i]; ARRAY[i, k]; CARDINALITY(xs); ARRAY_LENGTH(xs, i); i = ANY(xs); i <> ALL(xs); ARRAY_POSITION(xs, i::bigint); ARRAY_APPEND(xs, k); ARRAY_PREPEND(s, ws); xs || xs; ARRAY_REMOVE(xs, i::bigint)
ARRAY_SLICE(xs, i, 3) # xs[i:3]; ARRAY_TO_STRING(ws, t); ARRAY_TO_STRING(xs, '-', t); ARRAY_MAX(ws) # (select max(x) from unnest(ws) x); ARRAY_MIN(xs) # (select min(x) from unnest(xs) x)
ARRAY_SORT(ws) # case when ws is not null then array(select unnest(ws) order by 1) end; xs = ARRAY[1::bigint, 2]
MD5(s); SHA256(s) # encode(sha256(convert_to(s, 'utf8')), 'hex'); SHA512(s) # encode(sha512(convert_to(s, 'utf8')), 'hex'); TO_BASE64(s) # encode(convert_to(s, 'utf8'), 'base64')`

// randomRecord is mostly edge values, of which any may be missing.
func randomRecord(r *rand.Rand) string {
	pick := func(choices string) string {
		all := strings.Fields(choices)
		return all[r.IntN(len(all))]
	}
	text := func(most int) string {
		pieces := []string{"a", "a", "b", "B", "é", "É", "日", "😀", " ", " ", "1", "0", "5", ".", "-", "%", "_", "\n", `"`, "ab", "on"}
		var s string
		for range r.IntN(most + 1) {
			s += pieces[r.IntN(len(pieces))]
		}
		return string(value.AppendQuoted(nil, []byte(s)))
	}
	instant := func() string {
		near := []int64{0, 1743296400000, 1761440400000, 1709251200000, 1735689600000, 1541300400000, 4102444800000}[r.IntN(7)]
		reach := []int64{2, 2 * value.Hour, 400 * value.Day}[r.IntN(3)]
		return `"` + value.FormatTime(near+r.Int64N(2*reach)-reach) + `"`
	}
	float := func() string {
		return pick(fmt.Sprint("0 1 -1 0.5 2.5 -3.5 2.675 1e-7 1e15 -9.3e18 1000 ", r.NormFloat64(), " ", r.NormFloat64()*1e4))
	}
	var members []string
	for _, m := range [][2]string{
		{"i", fmt.Sprint(r.IntN(20) - 6)}, {"k", pick(fmt.Sprint("0 1 -1 12 9007199254740993 9223372036854775807 -9223372036854775808 ", r.Int32()))},
		{"d", float()}, {"e", float()}, {"p", pick(fmt.Sprintf("0 0.5 2.5 -0.05 10 99999.99 %.2f", r.NormFloat64()*100))},
		{"q", pick(fmt.Sprintf("0 2.5 -2.5 0.0000000001 999.9995 -12345678901234567890.0123456789 %.10f", r.NormFloat64()))},
		{"ok", pick("true false")}, {"s", text([]int{2, 9}[r.IntN(2)])}, {"t", text(2)}, {"ts", instant()}, {"tt", instant()},
		{"u", pick(`"" "a" "a*" "a|ab" "(a)(b)?" "^.$" "\\d+" "[a-b]+?" "\\s" "(.)\\." "É" "(" "b$" "^a" "\\W\\w" "[^\\w.]+" "[][:digit:]\\w]\\w" "1{2,}|(-)"`)},
		{"j", pick(`{} [] 1.50 "b" true {"a":{"b":"x\ty"},"b":2} {"b":"é","a":[1,[2]]} {"a":null} ["a",1.0,{"a":2}] [null,"z"]`)},
		{"xs", pick("[] [1] [1,2] [3,null,1,3] [null] [10,9,-1,2,2]")}, {"ws", pick(`[] ["b","a"] ["é",null,"","a\"b","Z"]`)},
	} {
		if r.IntN(12) > 0 {
			members = append(members, `"`+m[0]+`":`+m[1])
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

const postgresSetup = `SET timezone = 'UTC';
CREATE TEMP TABLE v (line int, i int, k bigint, d float8, e float8, p numeric(18,2), q numeric(38,10), ok bool, s text, t text, u text,
	ts timestamptz, tt timestamptz, j jsonb, xs bigint[], ws text[]);
CREATE FUNCTION pg_temp.try(expression text, r v) RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
	EXECUTE 'SELECT to_jsonb(' || expression || ') FROM (SELECT ($1).*) AS v' INTO result USING r;
	RETURN coalesce(result, 'null');
EXCEPTION WHEN data_exception OR program_limit_exceeded OR null_value_not_allowed THEN RETURN 'error: ' || replace(SQLERRM, E'\n', ' ');
END $$;
`

// TestAgainstPostgres needs psql, and in WEIR_TEST_POSTGRES the connection string of a
// PostgreSQL 15 or later whose database has the locale C.UTF-8. It creates only temporary things.
func TestAgainstPostgres(t *testing.T) {
	server := os.Getenv("WEIR_TEST_POSTGRES")
	if server == "" {
		t.Skip("WEIR_TEST_POSTGRES is not set")
	}
	r, records, script := rand.New(rand.NewPCG(1, 0)), make([]string, 400), []byte(postgresSetup)
	for i := range records {
		records[i] = randomRecord(r)
		script = fmt.Appendf(script, `INSERT INTO v SELECT * FROM jsonb_populate_record(NULL::v, $$%s$$::jsonb || '{"line":%d}');`+"\n", records[i], i)
	}
	var ours []string
	for _, pair := range strings.FieldsFunc(compared, func(r rune) bool { return r == ';' || r == '\n' }) {
		own, theirs, _ := strings.Cut(pair, " # ")
		ours = append(ours, strings.TrimSpace(own))
		script = fmt.Appendf(script, "SELECT pg_temp.try($$%s$$, v) FROM v ORDER BY line;\n", cmp.Or(theirs, own))
	}
	psql := exec.Command("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", server)
	psql.Stdin, psql.Stderr = strings.NewReader(string(script)), os.Stderr
	output, err := psql.Output()
	answers := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if err != nil || len(answers) != len(ours)*len(records) {
		t.Fatalf("psql gave %d answers: %v", len(answers), err)
	}
	for i, expression := range ours {
		c, wrong := newCalculator(t, expression), 0
		for row, got := range c.run(records...) {
			if want := answers[i*len(records)+row]; !agree(got, want, c.planned.Type) {
				if wrong++; wrong <= 2 {
					t.Errorf("%s: got %s, want %s, on %s", expression, got, want, records[row])
				}
			}
		}
	}
	t.Logf("compared %d expressions on %d records", len(ours), len(records))
}

func agree(got, want string, t value.Type) bool {
	if strings.HasPrefix(got, "error") || strings.HasPrefix(want, "error") {
		return strings.HasPrefix(got, "error") && strings.HasPrefix(want, "error")
	}
	read := func(text string) (v any) {
		d := json.NewDecoder(strings.NewReader(text))
		if d.UseNumber(); d.Decode(&v) != nil {
			return text
		}
		return v
	}
	return sameValue(read(got), read(want), t)
}

func sameValue(got, want any, t value.Type) bool {
	switch got := got.(type) {
	case json.Number:
		x, _ := new(big.Rat).SetString(got.String())
		y, ok := new(big.Rat).SetString(fmt.Sprint(want))
		if _, number := want.(json.Number); !ok || !number || t != value.Double {
			return ok && number && x.Cmp(y) == 0
		}
		a, _ := x.Float64()
		b, _ := y.Float64()
		return math.Abs(a-b) <= 1e-13*math.Abs(b)
	case string:
		if t == value.Timestamp {
			a, _ := time.Parse(time.RFC3339, got)
			b, err := time.Parse(time.RFC3339, fmt.Sprint(want))
			return err == nil && a.Equal(b)
		}
	case []any:
		other, ok := want.([]any)
		return ok && slices.EqualFunc(got, other, func(x, y any) bool { return sameValue(x, y, value.JSON) })
	case map[string]any:
		other, ok := want.(map[string]any)
		for name, x := range got {
			y, has := other[name]
			ok = ok && has && sameValue(x, y, value.JSON)
		}
		return ok && len(got) == len(other)
	}
	return got == want
}
