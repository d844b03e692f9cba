package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// fitTarget gives the outputs the target's names: by position if it was declared, else by name.
func fitTarget(q *Query, s *insertStatement) {
	target := q.Target
	if len(q.Outputs) != len(target.Columns) {
		fail(s.target.at, "", "stream %s has %d columns, but the query gives %d", target.Name, len(target.Columns), len(q.Outputs))
	}
	for i, o := range q.Outputs {
		if target.Declared {
			q.Outputs[i].Name = target.Columns[i].Name
		}
		column := target.column(q.Outputs[i].Name, s.target.at)
		if slices.ContainsFunc(q.Outputs[:i], func(have Output) bool { return have.Name == column.Name }) {
			fail(s.target.at, "", "the query gives column %s of stream %s twice", column.Name, target.Name)
		}
		e, ok := assign(o.Expr, column.Type, s.target.at)
		if q.Outputs[i] = (Output{column.Name, e}); !ok {
			fail(s.target.at, "Columns are taken in order; check the order and the types.",
				"column %s of stream %s is a %s, but the query gives it %s, a %s", column.Name, target.Name, column.Type, o.Name, o.Expr.Type)
		}
	}
	last := q.Last()
	if len(target.Options.Key) == 0 {
		q.Key = q.keyColumns() // under their new names
		return
	}
	q.Key = nil
	for _, name := range target.Options.Key {
		name = target.column(name, s.target.at).Name
		q.Key = append(q.Key, q.Outputs[slices.IndexFunc(q.Outputs, func(o Output) bool { return o.Name == name })])
	}
	for _, k := range q.Key {
		if last != nil && last.Window == nil && k.Expr.Uses(func(in *expr.Expr) bool { return in.Index >= len(last.Keys) }) {
			fail(s.target.at, "Use GROUP BY columns.", "the key of a running total cannot be %s, which changes", k.Name)
		}
	}
}

// assign makes a result suit a target's column. It rounds to a DECIMAL's scale, as PostgreSQL does,
// and to nothing else. Where every value is written in a way that the column reads, it is left alone.
func assign(e *expr.Expr, to value.Type, at int) (*expr.Expr, bool) {
	if _, quoted := e.Text(); to != value.JSON || !quoted {
		e = coerce(e, to, at)
	}
	switch from := e.Type; {
	case to == value.JSON, to == value.Double && from.Numeric(), to == value.Number && from.Numeric() && !isDecimal(from):
		return e, true
	case isDecimal(to) && from.Numeric():
		return cast(&node{op: expr.Cast, to: to}, e), true
	case to == value.Bigint && from == value.Double:
		return e, false
	}
	return convert(e, to, at)
}
