package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// The Inputs that stand for a window's bounds until an aggregation gives them columns.
const (
	windowStart = -1
	windowEnd   = -2
)

var bounds = []Output{
	{"window_start", expr.NewInput(windowStart, "window_start", value.Timestamp)},
	{"window_end", expr.NewInput(windowEnd, "window_end", value.Timestamp)},
}

func isBound(e *expr.Expr) bool { return e.Op == expr.Input && e.Index < 0 }

// relation is a FROM item or a SELECT, planned. Its columns and filter are expressions over the
// rows of its last aggregation, or over the stream's columns if it has none.
type relation struct {
	source       *Stream
	aggregations []*Aggregation
	filter       *expr.Expr
	columns      []Output
	hidden       []Output
	// window is the windows that the rows are in. It is Inherited once they have been aggregated.
	window   *Window
	windowAt int
	name     token
	terms    *int // used so far by the whole script
}

func (r *relation) last() *Aggregation {
	if len(r.aggregations) == 0 {
		return nil
	}
	return r.aggregations[len(r.aggregations)-1]
}

func (r *relation) restrict(condition *expr.Expr) {
	if r.filter != nil {
		condition = expr.New(expr.And, value.Boolean, r.filter, condition)
	}
	r.filter = condition
}

// resolve points an expression's window bounds at the columns of the last aggregation.
func (r *relation) resolve(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(in *expr.Expr) *expr.Expr {
		if !isBound(in) {
			return in
		}
		last := r.last()
		return expr.NewInput(len(last.Keys)+len(last.Calls)-1-in.Index, in.Name, in.Type)
	})
}

func (c *compiler) from(item fromItem) *relation {
	var r *relation
	if s := item.subquery; s != nil {
		if s.limit.kind != endToken || s.emit.kind != endToken {
			unsupported(max(s.limit.at, s.emit.at), "LIMIT or EMIT in a subquery")
		}
		r = c.selection(s)
		r.name = token{}
	} else {
		r = &relation{source: c.source(item.stream), name: item.stream, terms: &c.terms}
		r.columns, r.hidden = r.source.inputs()
	}
	if item.alias.kind != endToken {
		r.name = item.alias
	}
	if w := item.window; w != nil {
		if r.window != nil && !r.window.Inherited {
			unsupported(r.windowAt, "a window with no aggregate")
		}
		r.filter = r.resolve(r.filter)
		for i, column := range r.columns {
			r.columns[i].Expr = r.resolve(column.Expr)
		}
		for i, column := range r.hidden {
			r.hidden[i].Expr = r.resolve(column.Expr)
		}
		r.window, r.windowAt = w.window(), w.at
	}
	return r
}

// selection plans one SELECT.
func (c *compiler) selection(s *selectStatement) *relation {
	r := c.from(s.from)
	input := *r
	if s.where != nil {
		condition := (&binder{from: &input, clause: "WHERE", items: s.items}).condition(s.where)
		if r.window != nil && !r.window.Inherited && condition.Uses(isBound) {
			fail(s.where.start(), "Put that condition in HAVING.", "window_start and window_end in WHERE are not supported yet")
		}
		r.restrict(condition)
	}
	b := &binder{from: &input, clause: "SELECT"}
	if s.aggregates() {
		b.group = r.aggregate(s, &input)
		r.hidden = aggregatedHidden(r.window)
	}
	r.columns = nil
	for _, item := range s.items {
		for _, o := range b.item(item, len(r.columns)+1) {
			if slices.ContainsFunc(r.columns, func(have Output) bool { return have.Name == o.Name }) {
				fail(item.at, "Rename one with AS.", "two columns are called %q", o.Name)
			}
			if r.columns = append(r.columns, o); len(r.columns) > maxColumns {
				fail(item.at, "", "a query gives at most %d columns", maxColumns)
			}
		}
	}
	if s.having != nil {
		b.clause, b.aliases = "HAVING", r.columns
		r.restrict(b.condition(s.having))
	}
	return r
}

func (s *selectStatement) aggregates() bool {
	return len(s.groupBy) > 0 || s.having != nil ||
		slices.ContainsFunc(s.items, func(item selectItem) bool { return len(item.expr.calls(nil)) > 0 })
}

// defaultName names an output that has no alias.
func defaultName(n *node, position int) string {
	switch {
	case n.kind == columnNode:
		return n.path[len(n.path)-1].text
	case n.kind == callNode && n.star:
		return strings.ToLower(n.token.text)
	case n.kind == callNode && n.args[0].kind == columnNode && n.distinct:
		return strings.ToLower(n.token.text) + "_distinct_" + defaultName(n.args[0], 0)
	case n.kind == callNode && n.args[0].kind == columnNode:
		return strings.ToLower(n.token.text) + "_" + defaultName(n.args[0], 0)
	}
	return "col_" + strconv.Itoa(position)
}
