package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// keyFilter passes the keys that meet all its conditions.
type keyFilter struct {
	conditions [][]keyValue // each is met by any of its values
	only       [][]byte     // all the keys that can pass, if that is known
	columns    []value.Column
}

// keyValue is a value for one of a key's columns.
type keyValue struct {
	column int
	value  *value.Column
}

func newKeyFilter(x *Excerpt, texts []string) (*keyFilter, error) {
	keys := x.keys
	f := &keyFilter{columns: make([]value.Column, len(keys))}
	if len(texts) > 0 && len(keys) == 0 {
		return nil, errors.New("this stage has no GROUP BY, PARTITION BY or join, and so no keys")
	}
	for i, k := range keys {
		f.columns[i].Reset(k.Expr.Type, 1)
	}
	for _, text := range texts {
		var condition []keyValue
		name, rest, found := strings.Cut(text, "=")
		named := slices.IndexFunc(x.keyNames(), func(have string) bool { return found && strings.EqualFold(have, name) })
		for i, k := range keys {
			if named < 0 {
				condition = appendReadings(condition, i, k.Expr.Type, text)
			} else if i == named {
				condition = appendReadings(condition, i, k.Expr.Type, rest)
			}
		}
		if len(condition) == 0 {
			return nil, fmt.Errorf("the key %q fits no %s column; they are %s", text, x.keyClause(), x.describeKeys())
		}
		f.conditions = append(f.conditions, condition)
	}
	f.only = f.wholeKeys()
	return f, nil
}

// appendReadings appends what a text can mean as a value of a type.
func appendReadings(dst []keyValue, column int, t value.Type, text string) []keyValue {
	parsed, null := new(value.Column), new(value.Column)
	parsed.Reset(t, 1)
	null.Reset(t, 1)
	null.Null[0] = true
	if t == value.JSON { // a string needs no quotes
		quoted := new(value.Column)
		quoted.Reset(t, 1)
		quoted.SetText(0, value.AppendQuoted(nil, []byte(text)))
		dst = append(dst, keyValue{column, quoted})
	}
	if t.Nested() && json.Valid([]byte(text)) {
		parsed.SetText(0, []byte(strings.TrimSpace(text)))
		dst = append(dst, keyValue{column, parsed})
	} else if !t.Nested() && parsed.Parse(0, []byte(text), new(value.TimeReader)) == nil {
		dst = append(dst, keyValue{column, parsed})
	}
	if strings.EqualFold(text, "null") {
		dst = append(dst, keyValue{column, null})
	}
	return dst
}

// wholeKeys lists the keys that can pass, if there is a condition for each column.
func (f *keyFilter) wholeKeys() (keys [][]byte) {
	const maxColumns = 4
	if len(f.conditions) < len(f.columns) || len(f.conditions) == 0 || len(f.conditions) > maxColumns {
		return nil
	}
	choices := make([][]*value.Column, len(f.columns))
	for i, condition := range f.conditions {
		for _, v := range condition {
			choices[v.column] = append(choices[v.column], v.value)
			// Two conditions that one value meets leave another column free.
			for _, earlier := range f.conditions[:i] {
				if len(f.columns) > 1 && slices.ContainsFunc(earlier, func(o keyValue) bool { return o.column == v.column && same(o.value, v.value) }) {
					return nil
				}
			}
		}
	}
	keys = [][]byte{}
	var build func(chosen []*value.Column)
	build = func(chosen []*value.Column) {
		if len(chosen) == len(choices) {
			keys = append(keys, value.AppendKey(nil, chosen, 0))
			return
		}
		for _, v := range choices[len(chosen)] {
			build(append(chosen, v))
		}
	}
	build(nil)
	return keys
}

func same(a, b *value.Column) bool {
	return a.Null[0] == b.Null[0] && (a.Null[0] || value.Compare(a, 0, b, 0) == 0)
}

func (f *keyFilter) passes(key []byte) bool {
	if len(f.conditions) == 0 {
		return true
	}
	for i := range f.columns {
		f.columns[i].Reset(f.columns[i].Type, 1)
	}
	value.ReadKey(key, f.columns, 0)
	return !slices.ContainsFunc(f.conditions, func(condition []keyValue) bool {
		return !slices.ContainsFunc(condition, func(v keyValue) bool { return same(v.value, &f.columns[v.column]) })
	})
}

// keyNames are the GROUP BY columns as the result calls them.
func (x *Excerpt) keyNames() (names []string) {
	for i, k := range x.keys {
		names = append(names, k.Name)
		for _, o := range slices.Backward(x.outputs) {
			if x.node.Op == sql.Aggregate && o.Expr.Op == expr.Input && o.Expr.Index == i {
				names[i] = o.Name
			}
		}
	}
	return names
}

func (x *Excerpt) keyClause() string {
	switch x.node.Op {
	case sql.Aggregate:
		return "GROUP BY"
	case sql.Ranking, sql.Analytic:
		return "PARTITION BY"
	}
	return "key"
}

func (x *Excerpt) describeKeys() string {
	names := x.keyNames()
	for i, k := range x.keys {
		names[i] += " " + k.Expr.Type.String()
	}
	if x.node.Outer[0] && x.node.Outer[1] {
		names = names[:len(names)-1]
	}
	return strings.Join(names, ", ")
}
