package pipeline

import (
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/window"
)

// FileEncoder encodes rows for files, each with its event time. It is for one thread.
type FileEncoder interface {
	// Append fails if the files' format cannot hold the row exactly.
	Append(dst []byte, columns []*value.Column, row int, time int64) ([]byte, error)
}

// takeForFiles is given changes only if each group's first, or its last, is its one row.
func (r *results) takeForFiles(b *batch, rows []int32, changer window.Changer) {
	for _, row := range rows {
		e := encoded{turn: b.times[row], time: b.times[row], origin: row, key: record.Null, headers: record.Null}
		if changer == nil {
			e.origin = b.origin(row)
		} else if r.query.Once && changer.SetEmitted(int(row), true) {
			continue
		}
		start := len(r.list.Data)
		data, err := r.fileEncoder.Append(r.list.Data, r.outputs.columns, int(row), e.time)
		if err != nil {
			r.failed.add(row, err)
			continue
		}
		r.list.Data = data
		e.value = r.list.Since(start)
		r.keep(e, row, 0)
	}
}
