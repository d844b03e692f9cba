package sql

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// isTable reports whether the rows are a TABLE's, at most filtered and computed with.
func (r *relation) isTable() bool { return r.node.Op == Scan && len(r.node.Source.PrimaryKey) > 0 }

func (x *joiner) lookup(right *relation) {
	r, table, role := x.result, right.node.Source.Stream, Latest
	switch {
	case right.window != nil:
		fail(right.windowAt, "Put OVER after the stream.", "a TABLE has no windows")
	case x.clause.outer[1]:
		fail(x.clause.at, "Write stream JOIN table, or stream LEFT JOIN table.", "a TABLE is only looked up, so its unmatched rows cannot be given")
	case r.changes():
		fail(x.clause.at, "Join first, and then aggregate; or give the subquery a window.", "the subquery is a running total, and cannot be joined")
	}
	var asOf []*expr.Expr
	var lag int64
	if n := x.clause.item.asOf; n != nil {
		if role = Versions; table.InDatabase() {
			fail(n.start(), "Leave it out. For the row that held at a time, bring the table's changes into a topic with Kafka Connect.", "table %s is in a database, which has only its present rows, so it takes no AS OF", table.Name)
		}
		asOf, lag = x.asOf(n, table)
	}
	x.read(right.node, table, role, x.clause.at)
	// A row that fails a view's filter must still replace the one before it, so it is kept, and tested when it is found.
	filter := right.filter
	right.filter, right.columns = nil, slices.Clone(right.columns)
	for i, c := range right.columns {
		if input, _ := c.Expr.Path(); input == nil && filter != nil && c.Expr.Type != value.Unknown {
			right.columns[i].Expr = expr.New(expr.Case, c.Expr.Type, filter, c.Expr, expr.NewConstant(c.Expr.Type))
		}
	}
	x.node = x.newNode(Lookup, x.clause.at, nil, r.input(), right.input())
	x.node.Low, x.node.Inputs[0].Args = lag, asOf
	r.pass(x.node, 0)
	x.node.Condition = right.pass(x.node, 1)(filter)
	r.add(r.scopes(), right.scope)
}

// asOf has each row wait until the table is known up to its time. It returns the time to look up, and the least that it is after the row's.
func (x *joiner) asOf(n *node, table *Stream) (args []*expr.Expr, lag int64) {
	r := x.result
	if r.window != nil && r.window.Inherited && !r.window.timed() {
		r.leaveWindow()
	}
	x.analytic(r, nil, n.start())
	e := (&binder{from: r, clause: "AS OF"}).bind(n)
	low, high, known := r.afterTime(e)
	if !known || high > 1 {
		fail(n.start(), r.timeHint(), "AS OF takes the event time of the rows on the left, or a fixed time before it")
	}
	if table.Options.Path != "" && table.Options.Timestamp == "" {
		fail(n.start(), "Give the table a timestamp option.", "the rows of a file have no time of their own")
	}
	return []*expr.Expr{r.resolve(e)}, low
}

// primaryKeyPart says which column of the table's primary key an expression is, or -1.
func (x *joiner) primaryKeyPart(e *expr.Expr) int {
	if e.Op == expr.Convert {
		e = e.Args[0]
	}
	table := x.node.Inputs[1].From.Source
	if e.Op != expr.Input || e.Index < 0 || e.Index >= len(table.Columns) {
		return -1
	}
	return slices.Index(table.PrimaryKey, table.Columns[e.Index].Name)
}

func (x *joiner) lookupKeys() {
	table := x.node.Inputs[1].From.Source
	for part, name := range table.PrimaryKey {
		i := slices.IndexFunc(x.equalities, func(p [2]*expr.Expr) bool { return x.primaryKeyPart(p[1]) == part })
		if i < 0 {
			fail(x.clause.at, "Its primary key is "+strings.Join(table.PrimaryKey, ", ")+". Compare each of those, as it is, with the stream's columns or a constant; "+
				"or declare a second TABLE on the same data with another key."+x.whereHint(), "a TABLE is looked up by its whole primary key, but ON has no equality for %s", name)
		}
		for side, in := range x.node.Inputs {
			in.Keys = append(in.Keys, Output{name, x.equalities[i][side]})
		}
	}
}
