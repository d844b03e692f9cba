package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// Hidden names a column that comes from a record's envelope, and is no part of *.
type Hidden uint8

// The hidden columns.
const (
	NotHidden Hidden = iota
	HiddenTime
	HiddenTimestamp
	HiddenKey
	HiddenHeaders
	HiddenPartition
	HiddenOffset
)

// hiddenFields are in the order of Hidden. As Inputs they follow a stream's own columns.
var hiddenFields = []value.Field{
	{Name: "_time", Type: value.Timestamp}, {Name: "_timestamp", Type: value.Timestamp}, {Name: "_key", Type: value.String},
	{Name: "_headers", Type: value.MapOf(value.String)}, {Name: "_partition", Type: value.Bigint}, {Name: "_offset", Type: value.Bigint},
}

// inputs returns the stream's own columns and its hidden ones.
func (s *Stream) inputs() (columns, hidden []Output) {
	for i, f := range s.Columns {
		columns = append(columns, Output{f.Name, expr.NewInput(i, expr.ColumnName(f.Name), f.Type)})
	}
	for i, f := range hiddenFields {
		name := f.Name
		if findField(s.Columns, name) >= 0 {
			name = "HIDDEN(" + name + ")" // the stream's own column has the plain name
		}
		hidden = append(hidden, Output{f.Name, expr.NewInput(len(s.Columns)+i, name, f.Type)})
	}
	return columns, hidden
}

// aggregatedHidden returns the hidden columns of an aggregation's rows. A running total's have none.
func aggregatedHidden(w *Window) []Output {
	if w == nil {
		return nil
	}
	return []Output{{"_time", expr.New(expr.Subtract, value.Timestamp, bounds[1].Expr, expr.NewInt(value.Interval, 1))}}
}

// recordOrder returns the event time, partition and offset of the relation's rows, which decide
// between rows that tie. An aggregation's rows have a time, and zero for the other two.
// Like any bound expression, they must pass through perRecord.
func (r *relation) recordOrder() (eventTime, partition, offset *expr.Expr) {
	find := func(h Hidden) *expr.Expr {
		f := hiddenFields[h-1]
		if i := slices.IndexFunc(r.hidden, func(o Output) bool { return o.Name == f.Name }); i >= 0 {
			return r.hidden[i].Expr
		}
		return expr.NewInt(f.Type, 0)
	}
	return find(HiddenTime), find(HiddenPartition), find(HiddenOffset)
}

func isHidden(name token) bool {
	return slices.ContainsFunc(hiddenFields, func(f value.Field) bool { return name.matches(f.Name) })
}
