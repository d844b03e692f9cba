package sqltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Tolerance is the relative difference that two DOUBLE values may have.
const Tolerance = 1e-9

// item is a row, a tombstone or a dead letter, expected or real.
type item struct {
	// text is how the file has it, or would.
	text string
	// word is empty for a row, or else "delete" or a dead letter's reason. content is what follows it.
	word, content string
	// key is a row's, if it is known or expected.
	key  *string
	line int    // if it is expected
	note string // if it is real

	// shape is the same for items that can match, and numbers are what it leaves out.
	shape   string
	numbers []number
}

type number struct {
	text string
	// double means that it is one for certain, and is not just a value that may be one.
	double bool
}

func decode(text string) (decoded any, err error) {
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoded, decoder.Decode(&decoded)
}

func parseRow(text string) (*item, error) {
	if word, key := cutWord(text); word == "delete" && key != "" {
		return &item{text: text, word: word, content: plain(key)}, nil
	}
	name, key, content, err := cutAttribute(text)
	if err != nil {
		return nil, err
	} else if name != "" && name != "key" {
		return nil, fmt.Errorf("an expected row can have key= before it, but not %s=", name)
	} else if !strings.HasPrefix(content, "{") {
		return nil, errors.New("expected a row as a JSON object on one line, or delete KEY")
	} else if _, err := decode(content); err != nil {
		return nil, fmt.Errorf("the row is not a JSON object on one line: %w", err)
	}
	it := &item{text: text, content: content}
	if name != "" {
		it.key = &key
	}
	return it, nil
}

func parseLetter(text string) (*item, error) {
	reason, record := cutWord(text)
	if !slices.Contains([]string{"late", "malformed", "future", "error"}, reason) {
		return nil, errors.New("expected late, malformed, future or error, and then the record")
	}
	return &item{text: text, word: reason, content: plain(record)}, nil
}

// reduce finds the item's shape. Only a row has columns.
func (it *item) reduce(columns map[string]value.Type) {
	var shape strings.Builder
	shape.WriteString(it.word + " ")
	decoded, _ := decode(it.content)
	if fields, ok := decoded.(map[string]any); !ok {
		shape.WriteString(it.content)
	} else {
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			t, known := columns[name]
			if !known || it.word != "" {
				t = value.JSON
			}
			shape.WriteString(strconv.Quote(name))
			it.describe(&shape, fields[name], t.String())
		}
	}
	it.shape = shape.String()
}

// describe writes a value of a column. What is nested goes by the types that the column's type names.
func (it *item) describe(shape *strings.Builder, v any, columnType string) {
	holds := func(t value.Type) bool { return strings.Contains(columnType, t.String()) }
	switch v := v.(type) {
	case map[string]any:
		shape.WriteString("{")
		for _, name := range slices.Sorted(maps.Keys(v)) {
			shape.WriteString(strconv.Quote(name))
			it.describe(shape, v[name], columnType)
		}
		shape.WriteString("}")
	case []any:
		shape.WriteString("[")
		for _, element := range v {
			it.describe(shape, element, columnType)
		}
		shape.WriteString("]")
	case json.Number:
		if strings.Contains(columnType, "DECIMAL") || !holds(value.Double) && !holds(value.Number) && !holds(value.JSON) {
			shape.WriteString(exact(string(v)))
		} else {
			it.numbers = append(it.numbers, number{string(v), columnType == value.Double.String()})
			shape.WriteString("#")
		}
	case string:
		if columnType == value.Timestamp.String() || columnType == "ARRAY<TIMESTAMP>" {
			if t, err := parseTime(v); err == nil {
				v = value.FormatTime(t)
			}
		}
		shape.WriteString(strconv.Quote(v))
	default:
		fmt.Fprint(shape, v)
	}
	shape.WriteString(",")
}

// exact is the same for all spellings of a number.
func exact(text string) string {
	const mostExponentDigits = 5 // with the sign: a larger power would take long to work out
	if e := strings.IndexAny(text, "eE"); e < 0 || len(text)-e <= mostExponentDigits {
		if r, ok := new(big.Rat).SetString(text); ok {
			return r.RatString()
		}
	}
	return text
}

// accepts reports whether a real item is the expected one. Both have been reduced.
func (it *item) accepts(got *item) bool {
	if it.shape != got.shape || it.key != nil && (got.key == nil || *it.key != *got.key) {
		return false
	}
	return slices.EqualFunc(it.numbers, got.numbers, func(want, got number) bool {
		a, errA := strconv.ParseFloat(want.text, 64)
		b, errB := strconv.ParseFloat(got.text, 64)
		if errA != nil || errB != nil {
			return want.text == got.text
		}
		near := math.Abs(a-b) <= Tolerance*max(math.Abs(a), math.Abs(b))
		return near && (got.double || strings.ContainsAny(got.text, ".eE") || exact(want.text) == exact(got.text))
	})
}

// unmatched pairs expected items with real ones, in any order, and returns those that are left.
func unmatched(want, got []*item) (missing, extra []*item) {
	// hopeless bounds the work on a test that has failed anyway.
	const hopeless = 1000
	taken := map[*item]bool{}
	// Those that ask for most choose first, so that a lenient one cannot take their rows.
	for _, pass := range []func(*item) (group string, now bool){
		func(it *item) (string, bool) { return it.shape, it.line == 0 || it.key != nil },
		func(it *item) (string, bool) { return fmt.Sprint(it.shape, it.numbers), true },
		func(it *item) (string, bool) { return it.shape, true },
	} {
		groups, misses := map[string][]*item{}, 0
		for _, it := range got {
			if group, _ := pass(it); !taken[it] {
				groups[group] = append(groups[group], it)
			}
		}
		for _, it := range want {
			group, now := pass(it)
			if candidates := groups[group]; now && !taken[it] && len(candidates) > 0 && misses < hopeless {
				if i := slices.IndexFunc(candidates, it.accepts); i < 0 {
					misses++
				} else {
					taken[it], taken[candidates[i]] = true, true
					candidates[i], groups[group] = candidates[0], candidates[1:]
				}
			}
		}
	}
	left := func(all []*item) []*item {
		return slices.DeleteFunc(slices.Clone(all), func(it *item) bool { return taken[it] })
	}
	return left(want), left(got)
}
