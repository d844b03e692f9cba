package sql

import (
	"math"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// step binds a field, a subscript or an arrow. What is missing from a row is NULL.
func (b *binder) step(n *node) *expr.Expr {
	whole := b.argument(n.args[0])
	if n.kind == arrowNode && (whole.Type == value.String || whole.Type == value.Unknown) {
		whole = cast(&node{op: expr.Cast, to: value.JSON, token: n.token, args: n.args}, whole)
	}
	if !whole.Type.Nested() {
		fix := ""
		if whole.Type == value.String {
			fix = "If it holds JSON, write CAST(... AS JSON) first. For its characters, use SUBSTRING."
		}
		fail(n.token.at, fix, "%.200s is a %s, which has no parts", whole, whole.Type)
	}
	if pathLength(whole) == maxNesting {
		fail(n.token.at, "", "this path is past the limit of %d levels", maxNesting)
	}
	if n.kind == fieldNode {
		return member(whole, expr.NewString(n.token.text), n.token)
	}
	e := subscript(n, whole, b.argument(n.args[1]))
	if n.token.is("->>") {
		return cast(&node{op: expr.Cast, to: value.String}, e)
	}
	return e
}

func pathLength(e *expr.Expr) (steps int) {
	for ; e.Op == expr.Field || e.Op == expr.Member || e.Op == expr.Element; e = e.Args[0] {
		steps++
	}
	return steps
}

// partType is the type of what an ARRAY, a MAP or JSON holds.
func partType(t value.Type) value.Type {
	if t == value.JSON {
		return t
	}
	return t.Element()
}

// member reads a name inside an object. Its case counts unless it is written as a bare word.
func member(whole, key *expr.Expr, name token) *expr.Expr {
	op := expr.Member
	if name.kind == wordToken {
		op = expr.Field
	}
	switch whole.Type.Kind() {
	case value.ArrayKind:
		fail(name.at, "Take an element first, as in x[1], or all of them with CROSS JOIN UNNEST(x).", "%.200s is an ARRAY, whose elements have numbers and not names", whole)
	case value.StructKind:
		var fields []Output
		var names []string
		for _, f := range whole.Type.Fields() {
			fields, names = append(fields, Output{f.Name, &expr.Expr{Name: f.Name, Type: f.Type}}), append(names, f.Name)
		}
		f := findOutput(fields, name)
		if f == nil {
			fail(name.at, strings.Replace(columnHint(name.text, names), "The columns", "The fields", 1), "%.200s has no field %s", whole, name)
		}
		return expr.New(expr.Field, f.Type, whole, expr.NewString(f.Name))
	}
	return expr.New(op, partType(whole.Type), whole, key)
}

// subscript binds whole[key], where elements count from 1, or whole -> key, where they count from 0.
func subscript(n *node, whole, key *expr.Expr) *expr.Expr {
	at, kind := n.args[1].start(), whole.Type.Kind()
	if kind == value.ArrayKind || kind == value.JSONKind && key.Type.Numeric() {
		index, ok := convert(key, value.Bigint, at)
		switch {
		case !ok:
			fail(at, "", "the elements of an array have numbers, but %.200s is a %s", key, key.Type)
		case n.kind == arrowNode && (index.Op != expr.Constant || index.Value.Ints[0] < 0 || index.Value.Ints[0] == math.MaxInt64):
			whole, _ = convert(whole, value.JSON, at)
			return applyFunction(callOf("JSON_EXTRACT_PATH", n.token.at, n.args...), []*expr.Expr{whole, index})
		case n.kind == arrowNode && !index.Value.Null[0]:
			index = expr.NewInt(value.Bigint, index.Value.Ints[0]+1)
		}
		return expr.New(expr.Element, partType(whole.Type), whole, index)
	}
	name, ok := convert(key, value.String, at)
	text, constant := name.Text()
	if !ok || kind == value.StructKind && !constant {
		fail(at, "Write the name in single quotes.", "%.200s cannot name a part of %.200s, which is a %s", key, whole, whole.Type)
	}
	return member(whole, name, token{kind: quotedToken, text: text, at: at})
}

// columnLength is how many of a path's names lead to its column: two if the first is the FROM item's.
func (b *binder) columnLength(path []token) int {
	if len(path) == 1 {
		return 1
	}
	if b.from.at(path[:2]) == nil && (b.from.find(path[0]) != nil || findOutput(b.aliases, path[0]) != nil) {
		return 1
	}
	return 2
}

// withFields returns a path as a column and the fields read from it.
func (b *binder) withFields(n *node) *node {
	length := b.columnLength(n.path)
	if length == len(n.path) {
		return n
	}
	whole := &node{kind: columnNode, token: n.token, path: n.path[:length], within: n.path}
	for _, name := range n.path[length:] {
		whole = fieldOf(whole, name)
	}
	return whole
}

func pathText(path []token) string {
	names := make([]string, len(path))
	for i, t := range path {
		names[i] = t.text
	}
	return strings.Join(names, ".")
}
