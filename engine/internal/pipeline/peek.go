package pipeline

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// peek encodes at once what an operator shows of itself, since that is not a copy.
func (x *Excerpt) peek(s *step, filter *keyFilter, panes bool) {
	keys, visit := x.peeker(filter)
	for _, t := range s.timed {
		before := len(x.peeked)
		t.Peek(keys, x.limit+1, visit)
		layouts, drawn := t.(interface {
			Layout(key []byte) window.Layout
		})
		for _, row := range x.peeked[before:] {
			if panes && drawn && len(x.layouts) < maxLayouts && !slices.ContainsFunc(x.layouts, func(l keyLayout) bool { return bytes.Equal(l.key, row.key) }) {
				x.layouts = append(x.layouts, keyLayout{row.key, layouts.Layout(row.key)})
			}
		}
		slices.SortStableFunc(x.peeked, inspectedRow.compare)
		x.peeked = x.peeked[:min(len(x.peeked), x.limit+1)]
	}
	if s.table != nil {
		s.table.Peek(keys, x.limit+1, visit)
		slices.SortFunc(x.peeked, func(a, b inspectedRow) int { return bytes.Compare(a.key, b.key) })
	}
	if x.describe(s, len(filter.conditions) > 0); panes && len(x.layouts) == 0 && len(x.peeked) > 0 {
		x.note("This stage has no panes.")
	}
}

func isJoin(n *sql.Node) bool { return n.Op == sql.WindowJoin || n.Op == sql.IntervalJoin }

// peeker returns what picks an operator's rows, and what takes them. The rows of a join or a table
// need not have their keys as columns, so those are noted as they are picked, and put in front.
func (x *Excerpt) peeker(filter *keyFilter) (window.KeyFilter, func(*window.Rows)) {
	keys := window.KeyFilter{Only: filter.only}
	if len(filter.conditions) > 0 {
		keys.Passes = filter.passes
	}
	if !isJoin(x.node) && x.node.Op != sql.Lookup {
		render := x.renderer()
		return keys, func(rows *window.Rows) { x.peeked = append(x.peeked, render(rows)...) }
	}
	var picked [][]byte
	keys.Passes = func(key []byte) bool {
		passes := len(filter.conditions) == 0 || filter.passes(key)
		if passes {
			picked = append(picked, bytes.Clone(key))
		}
		return passes
	}
	if isJoin(x.node) {
		keys.Only = nil
	}
	x.showKeys()
	render := x.renderer()
	return keys, func(rows *window.Rows) {
		wider, added := *rows, make([]value.Column, len(x.keys)+1)
		times := &added[len(x.keys)]
		times.Reset(value.Timestamp, rows.Len)
		for i, k := range x.keys {
			added[i].Reset(k.Expr.Type, rows.Len)
		}
		for row := range rows.Len {
			if value.ReadKey(picked[row], added[:len(x.keys)], row); row < len(rows.Times) {
				times.SetInt(row, rows.Times[row])
			}
		}
		wider.Columns = slices.Concat(rows.Columns, added)
		for row, r := range render(&wider) {
			r.key = picked[row]
			x.peeked = append(x.peeked, r)
		}
		picked = picked[rows.Len:]
	}
}

// showKeys adds outputs for the keys and then the event time, which come after the node's columns.
func (x *Excerpt) showKeys() {
	n, keys := x.node, x.keys
	first := len(n.Columns())
	if n.Op == sql.Lookup {
		first = len(n.Inputs[1].Carried)
	} else if n.Outer[0] && n.Outer[1] {
		keys = keys[:len(keys)-1] // the last only keeps NULLs apart
	}
	var front []sql.Output
	for i, k := range keys {
		if isJoin(n) {
			k.Name = "join_key"
		}
		if isJoin(n) && len(keys) > 1 {
			k.Name = fmt.Sprint("join_key_", i+1)
		}
		front = append(front, sql.Output{Name: k.Name, Expr: expr.NewInput(first+i, k.Name, k.Expr.Type)})
	}
	if n.Op == sql.IntervalJoin {
		front = append(front, sql.Output{Name: "_time", Expr: expr.NewInput(first+len(x.keys), "_time", value.Timestamp)})
	}
	front = slices.DeleteFunc(front, func(o sql.Output) bool {
		return slices.ContainsFunc(x.outputs, func(have sql.Output) bool { return have.Name == o.Name })
	})
	x.outputs = append(front, x.outputs...)
}

// describe says what the rows are, where they are not results so far.
func (x *Excerpt) describe(s *step, byKey bool) {
	switch n, w := x.node, x.node.Inputs[0].Window; {
	case n.Op == sql.Analytic && len(n.Functions) > 0:
		x.note("Only rows that wait for the watermark are shown, with their functions still null. With what it remembers of earlier rows, the stage holds %d entries.", s.partials())
	case len(x.peeked) == 0 && n.Op != sql.Aggregate && byKey:
		x.note("The %s holds no row with that key.", n.Op)
	case len(x.peeked) == 0 && n.Op != sql.Aggregate:
		x.note("The %s holds no rows.", n.Op)
	case len(x.peeked) == 0:
	case isJoin(n):
		x.note("These are the rows that the join holds, each alone, with nulls for the other side.")
	case n.Op == sql.Ranking && len(n.Functions) > 0:
		x.note("These rows are still in the running. Their ranks are null until they are given.")
	case w != nil && w.Rows:
		x.note("This is what each group's next window has so far, without the rows that wait for the watermark.")
	}
}
