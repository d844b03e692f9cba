package pipeline

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/input"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// standsIn reports whether the piece's values are JSON, whatever the stream's format. A file's lines are raw as they are.
func (w *worker) standsIn() bool {
	_, isFile := w.piece.Records.(*input.Block)
	return w.clock.StandIn && (!isFile || w.source.Options.File.Format != format.Raw)
}

func (w *worker) decodeFormatted(data []byte, row int) {
	if err := w.blame(w.values.Decode(data, row), false); err != nil {
		w.reject(row, Malformed, err.Error())
	} else {
		w.rows = append(w.rows, int32(row))
	}
}

// inTargetOrder sorts a query's outputs as its target's columns are, which another writer may have given it.
func inTargetOrder(q *sql.Query) []sql.Output {
	var outputs []sql.Output
	for _, f := range q.Target.Columns {
		outputs = append(outputs, q.Outputs[slices.IndexFunc(q.Outputs, func(o sql.Output) bool { return o.Name == f.Name })])
	}
	return outputs
}

// appendFormatted fails the row if the format cannot hold it.
func (r *results) appendFormatted(encoder format.Encoder, columns []*value.Column, row int32) value.Span {
	data, err := encoder.Append(r.list.Data, columns, int(row))
	if err != nil {
		if !errors.Is(err, format.ErrNull) {
			r.unwritable = err
		}
		return record.Null
	}
	start := len(r.list.Data)
	r.list.Data = data
	return r.list.Since(start)
}
