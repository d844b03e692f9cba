package engine

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/aggregator"
)

// This file is the model's types and aggregates.

// modelType is a type and some of its values, in ascending order.
type modelType struct {
	name   string
	values []*datum
	many   string // a format that gives any number of values
}

// datum is a value. A nil one is NULL.
type datum struct {
	in, out string // as JSON; equal values come out the same
	rank    int
	// Of a number: its value, which for a DECIMAL is in hundredths, and its nearest DOUBLE.
	exact *big.Float
	float float64
}

const decimalType = "DECIMAL(24,2)"

// newModelType takes each value as JSON, followed by => and how it comes out if that differs.
func newModelType(name, many string, values ...string) *modelType {
	t := &modelType{name: name, many: many}
	for rank, text := range values {
		in, out, _ := strings.Cut(text, " => ")
		d := &datum{in: in, out: cmp.Or(out, in), rank: rank}
		if d.float, _ = strconv.ParseFloat(d.out, 64); t.numeric() {
			if d.exact, _ = exactly().SetString(strings.Replace(d.out, ".", "", 1)); name == "DOUBLE" || name == "NUMBER" && strings.Contains(d.out, ".") {
				d.exact = exactly().SetFloat64(d.float)
			}
		}
		t.values = append(t.values, d)
	}
	return t
}

func (t *modelType) numeric() bool {
	return slices.Contains([]string{"BIGINT", "DOUBLE", "NUMBER", decimalType}, t.name)
}

// exactly has room for any sum of the squares of these values.
func exactly() *big.Float { return new(big.Float).SetPrec(400) }

var modelTypes = []*modelType{
	newModelType("BOOLEAN", "", "false", "true"),
	newModelType("BIGINT", "%d", "-40000", "-1", "0", `"7" => 7`, "12.0 => 12", "131", "1000000001", "1000000002"),
	newModelType("DOUBLE", "%d.5", "-1e+25", "-2.5", "0", "1e-09", "0.1", "0.3", "19.9", "1000000001.5", "1e+25"),
	newModelType("NUMBER", "%d", "-9007199254740993", "-3", "-0.25", "0", "0.1", "12", "12.0 => 12", "300", "9007199254740992", "9007199254740993"),
	newModelType(decimalType, "%d.25", "-9999999999999999999999.99", "-1.05", "0 => 0.00", "0.1 => 0.10", `"0.20" => 0.20`, "19.99", "9999999999999999.99"),
	newModelType("STRING", `"k%d"`, `""`, `"\u0000"`, `12 => "12"`, `"a"`, `"a \"b\""`, `"`+strings.Repeat("long", 20)+`"`, `"é"`),
	newModelType("TIMESTAMP", `"2025-03-10T10:00:05.%03dZ"`, `"1969-12-31" => "1969-12-31T00:00:00.000Z"`, `"2025-03-10T10:00:05.000Z"`, `1741600805001 => "2025-03-10T10:00:05.001Z"`),
	newModelType("JSON", `{"id":%d}`, `"text"`, "1.5", "true", "[1,null]", `{"b": 1, "a": {}} => {"a":{},"b":1}`, `{"a":{},"b":1}`),
	newModelType("STRUCT<a BIGINT, b STRING>", `{"a":%d,"b":null}`, `{"a":1,"b":"x"}`, `{"b":"x","a":"1","c":0} => {"a":1,"b":"x"}`, `{} => {"a":null,"b":null}`),
	newModelType("ARRAY<DOUBLE>", "[%d]", "[]", "[0.5,null]", "[1.0, 2] => [1,2]", "[1,2]"),
	newModelType("MAP<STRING, BIGINT>", `{"n%d":1}`, "{}", `{"a":1}`, `{"z":1,"a":2} => {"a":2,"z":1}`),
}

func oneOf[T any](r *rand.Rand, of ...T) T { return of[r.IntN(len(of))] }

// measure is an aggregate of the column v. Its answer takes the events that have a v, at least one,
// by time, partition and offset.
type measure struct {
	sql    string
	takes  func(*modelType) bool
	answer func(t *modelType, events []*event) string
}

var measures = func() []measure {
	anything := func(*modelType) bool { return true }
	numbers := (*modelType).numeric
	booleans := func(t *modelType) bool { return t.name == "BOOLEAN" }
	sortable := func(t *modelType) bool { return t.numeric() || t.name == "STRING" || t.name == "TIMESTAMP" }
	byValue := func(a, b *event) int { return a.v.rank - b.v.rank }
	least := func(_ *modelType, events []*event) string { return slices.MinFunc(events, byValue).v.out }
	greatest := func(_ *modelType, events []*event) string { return slices.MaxFunc(events, byValue).v.out }
	count := func(_ *modelType, events []*event) string { return strconv.Itoa(len(events)) }
	return []measure{
		{"COUNT(v)", anything, count},
		{"COUNT(DISTINCT v)", anything, ofDistinct(count)},
		{"APPROX_COUNT_DISTINCT(v)", anything, ofDistinct(count)},
		{"SUM(v)", numbers, modelSum},
		{"SUM(DISTINCT v)", numbers, ofDistinct(modelSum)},
		{"AVG(v)", numbers, modelMean},
		{"AVG(DISTINCT v)", numbers, ofDistinct(modelMean)},
		{"MIN(v)", sortable, least},
		{"MAX(v)", sortable, greatest},
		{"BOOL_AND(v)", booleans, least},
		{"BOOL_OR(v)", booleans, greatest},
		{"MIN_BY(v, n)", anything, modelChoice(slices.MinFunc[[]*event])},
		{"MAX_BY(v, n)", anything, modelChoice(slices.MaxFunc[[]*event])},
		{"FIRST(v)", anything, func(_ *modelType, events []*event) string { return events[0].v.out }},
		{"LAST(v)", anything, func(_ *modelType, events []*event) string { return events[len(events)-1].v.out }},
		{"ARRAY_AGG(v)", anything, modelArray},
		{"ARRAY_AGG(DISTINCT v)", anything, ofDistinct(modelArray)},
		{"VARIANCE(v)", numbers, modelSpread(1, false)},
		{"VAR_POP(v)", numbers, modelSpread(0, false)},
		{"STDDEV(v)", numbers, modelSpread(1, true)},
		{"STDDEV_POP(v)", numbers, modelSpread(0, true)},
		{"MEDIAN(v)", numbers, modelPercentile(0.5, false)},
		{"PERCENTILE(v, 0.9)", numbers, modelPercentile(0.9, false)},
		{"APPROX_PERCENTILE(v, 0.25)", numbers, modelPercentile(0.25, true)},
	}
}()

func TestTheModelHasEveryAggregate(t *testing.T) {
	for _, d := range aggregator.Catalog() {
		if !slices.ContainsFunc(measures, func(m measure) bool { return strings.HasPrefix(m.sql, d.Name+"(") }) {
			t.Errorf("it lacks %s", d.Name)
		}
	}
}

func (m measure) of(t *modelType, events []*event, filtered bool) string {
	events = slices.DeleteFunc(slices.Clone(events), func(e *event) bool { return e.v == nil || filtered && (e.n == nil || *e.n <= 0) })
	switch {
	case len(events) > 0:
		return m.answer(t, events)
	case strings.Contains(m.sql, "COUNT"):
		return "0"
	}
	return "null"
}

type answer = func(t *modelType, events []*event) string

func ofDistinct(of answer) answer {
	return func(t *modelType, events []*event) string {
		var firsts []*event
		for _, e := range events {
			if !slices.ContainsFunc(firsts, func(first *event) bool { return first.v.out == e.v.out }) {
				firsts = append(firsts, e)
			}
		}
		return of(t, firsts)
	}
}

func formatDouble(x float64) string {
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.FormatFloat(x, 'e', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func nearest(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

func total(events []*event) *big.Float {
	sum := exactly()
	for _, e := range events {
		sum.Add(sum, e.v.exact)
	}
	return sum
}

func formatDecimal(hundredths *big.Float, divisor, places int) string {
	whole, _ := hundredths.Int(nil)
	return new(big.Rat).SetFrac(whole, big.NewInt(100*int64(divisor))).FloatString(places)
}

func modelSum(t *modelType, events []*event) string {
	switch sum := total(events); {
	case t.name == decimalType:
		return formatDecimal(sum, 1, 2)
	case t.name != "DOUBLE" && sum.IsInt():
		return sum.Text('f', 0)
	default:
		return formatDouble(nearest(sum))
	}
}

func modelMean(t *modelType, events []*event) string {
	switch sum := total(events); {
	case t.name == decimalType:
		return formatDecimal(sum, len(events), 16)
	case t.name == "DOUBLE" || !sum.IsInt():
		return formatDouble(nearest(sum) / float64(len(events)))
	default:
		return formatDouble(nearest(sum.Quo(sum, big.NewFloat(float64(len(events))))))
	}
}

func modelChoice(best func([]*event, func(a, b *event) int) *event) answer {
	return func(_ *modelType, events []*event) string {
		if events = slices.DeleteFunc(events, func(e *event) bool { return e.n == nil }); len(events) == 0 {
			return "null"
		}
		return best(events, func(a, b *event) int { return cmp.Compare(*a.n, *b.n) }).v.out
	}
}

func modelArray(_ *modelType, events []*event) string {
	var texts []string
	for _, e := range events {
		texts = append(texts, e.v.out)
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// modelSpread rounds where the documentation says: n Σx² − (Σx)², and then its quotient.
func modelSpread(lost int, root bool) answer {
	return func(t *modelType, events []*event) string {
		if len(events) == lost {
			return "null"
		}
		n, squares, square := float64(len(events)), exactly(), exactly()
		for _, e := range events {
			squares.Add(squares, square.Mul(e.v.exact, e.v.exact))
		}
		sum := total(events)
		divisor := n * (n - float64(lost))
		if t.name == decimalType {
			divisor *= 100 * 100
		}
		x := nearest(squares.Sub(squares.Mul(squares, big.NewFloat(n)), square.Mul(sum, sum))) / divisor
		if root {
			x = math.Sqrt(x)
		}
		return formatDouble(x)
	}
}

func modelPercentile(q float64, approximate bool) answer {
	return func(_ *modelType, events []*event) string {
		slices.SortFunc(events, func(a, b *event) int { return a.v.rank - b.v.rank })
		rank, part := math.Modf(q * float64(len(events)-1))
		x := events[int(rank)].v.float
		if approximate {
			x = nearest(big.NewFloat(x).SetMode(big.ToNearestAway).SetPrec(7))
		} else if part > 0 {
			x += float64((events[int(rank)+1].v.float - x) * part)
		}
		return formatDouble(x)
	}
}

// randomKeys are the values of a GROUP BY column.
func (t *modelType) randomKeys(r *rand.Rand) []*datum {
	if choice := r.IntN(3); choice == 0 {
		return t.values[len(t.values)-2:]
	} else if choice == 1 || t.many == "" {
		return t.values
	}
	keys := make([]*datum, 400)
	for i := range keys {
		text := fmt.Sprintf(t.many, i)
		keys[i] = &datum{in: text, out: text}
	}
	return keys
}
