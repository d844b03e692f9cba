package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// pruneSource keeps only the stream's columns that the query uses.
func (q *Query) pruneSource() {
	renumber := func(in *expr.Expr) *expr.Expr {
		field := q.Source.Columns[in.Index]
		if !slices.Contains(q.Reads, field) {
			q.Reads = append(q.Reads, field)
		}
		return expr.NewInput(slices.Index(q.Reads, field), in.Name, in.Type)
	}
	filter, outputs, args := &q.Filter, q.Outputs, []*expr.Expr(nil)
	if len(q.Aggregations) > 0 {
		first := q.Aggregations[0]
		filter, outputs, args = &first.Filter, first.Keys, first.Args
	}
	for i := range outputs {
		outputs[i].Expr = outputs[i].Expr.Rewrite(renumber)
	}
	for i := range args {
		args[i] = args[i].Rewrite(renumber)
	}
	*filter = (*filter).Rewrite(renumber)
	q.TimeColumn = -1
	if name := q.Source.Options.Timestamp; name != "" {
		q.TimeColumn = renumber(expr.NewInput(findField(q.Source.Columns, name), name, value.Timestamp)).Index
	}
}
