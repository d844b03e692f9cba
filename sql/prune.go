package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Read is a column of a source, a fixed part of one, or a hidden column.
type Read struct {
	jsonrow.Part // a hidden column has no Path
	Hidden       Hidden
}

// readOf says how to get an Input of the stream, or a path into one of its own columns.
func (s *Stream) readOf(path *expr.Expr) Read {
	input, steps := path.Path()
	r := Read{Part: jsonrow.Part{Field: value.Field{Name: path.String(), Type: path.Type}}}
	if input.Index >= len(s.Columns) {
		r.Hidden = HiddenTime + Hidden(input.Index-len(s.Columns))
	} else {
		r.Path = slices.Concat([]jsonrow.Step{{Name: s.Columns[input.Index].Name}}, steps)
	}
	return r
}

// pruneSource keeps only the stream's columns, and the parts of them, that the query uses.
func (q *Query) pruneSource() {
	places := map[value.Field]int{}
	place := func(r Read) *expr.Expr {
		if _, known := places[r.Field]; !known {
			places[r.Field], q.Reads = len(q.Reads), append(q.Reads, r)
		}
		return expr.NewInput(places[r.Field], r.Name, r.Type)
	}
	whole := func(path *expr.Expr) *expr.Expr { return place(q.Source.readOf(path)) }
	renumber := func(path *expr.Expr) *expr.Expr {
		if input, _ := path.Path(); input.Index >= len(q.Source.Columns) {
			return path.Rewrite(whole)
		}
		return whole(path)
	}
	filter, outputs, args := &q.Filter, q.Outputs, []*expr.Expr(nil)
	if len(q.Aggregations) > 0 {
		first := q.Aggregations[0]
		filter, outputs, args = &first.Filter, first.Keys, first.Args
	}
	for i := range outputs {
		outputs[i].Expr = outputs[i].Expr.RewritePaths(renumber)
	}
	for i := range args {
		args[i] = args[i].RewritePaths(renumber)
	}
	*filter = (*filter).RewritePaths(renumber)
	q.TimeColumn = -1
	if name := q.Source.Options.Timestamp; name != "" {
		r := q.Source.readOf(q.Source.timeColumn(name, 0))
		r.Type = value.Timestamp
		q.TimeColumn = place(r).Index
	}
}
