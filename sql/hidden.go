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
	// SQL has no names for the rest. HiddenPosition orders records by source, partition and offset, and
	// the raw ones are bytes that need not be text.
	HiddenPosition
	HiddenRawKey
	HiddenRawHeaders
)

// hiddenFields are in the order of Hidden. As Inputs they follow a stream's own columns.
var hiddenFields = []value.Field{
	{Name: "_time", Type: value.Timestamp}, {Name: "_timestamp", Type: value.Timestamp}, {Name: "_key", Type: value.String},
	{Name: "_headers", Type: value.MapOf(value.String)}, {Name: "_partition", Type: value.Bigint}, {Name: "_offset", Type: value.Bigint},
	{Name: "POSITION()", Type: value.Bigint}, {Name: "KEY()", Type: value.String}, {Name: "HEADERS()", Type: value.String},
}

// inputs returns the stream's own columns and its hidden ones.
func (s *Stream) inputs() (columns, hidden []Output) {
	for i, f := range s.Columns {
		columns = append(columns, Output{f.Name, expr.NewInput(i, expr.ColumnName(f.Name), f.Type)})
	}
	for i, f := range hiddenFields[:HiddenOffset] {
		hidden = append(hidden, Output{f.Name, s.hiddenInput(HiddenTime + Hidden(i))})
	}
	return columns, hidden
}

func (s *Stream) hiddenInput(h Hidden) *expr.Expr {
	f := hiddenFields[h-HiddenTime]
	if h == HiddenKey {
		f.Type = s.KeyFormat().KeyType()
	}
	if findField(s.Columns, f.Name) >= 0 {
		f.Name = "HIDDEN(" + f.Name + ")" // the stream's own column has the plain name
	}
	return expr.NewInput(len(s.Columns)+int(h-HiddenTime), f.Name, f.Type)
}

func isHidden(name token) bool {
	return slices.ContainsFunc(hiddenFields[:HiddenOffset], func(f value.Field) bool { return name.matches(f.Name) })
}
