package engine

import (
	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/sql"
)

// valueWriter is nil for JSON.
func valueWriter(q *sql.Query) *format.Writer {
	return format.NewWriter(q.Target.ValueFormat(), q.Target.Columns)
}
