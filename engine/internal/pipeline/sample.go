package pipeline

import (
	"slices"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// CountKeys takes some records of a source as far as the first step, or the result. It adds their
// keys to counts, and returns how many rows got there. It cannot tell if a table is on the way, or a schema is not at hand.
func CountKeys(q *sql.Query, source *sql.Source, records record.Source, schemas format.Schemas, now int64, counts map[string]int) (rows int, known bool) {
	p, index := New(q, Config{Shards: 1, Threads: 1, Format: render.JSON, Schemas: schemas}), slices.Index(q.Sources, source)
	for _, r := range p.routes[index] {
		if slices.ContainsFunc(r.stages, func(s side) bool { return s.node.Op == sql.Lookup }) {
			return 0, false
		}
	}
	w := p.newWorker(index)
	w.piece, w.others = &Piece{Records: records}, window.Unknown
	w.clock = &Clock{Now: now, Watermark: window.Unknown, Arrival: true, Timing: window.Timing{Lateness: window.Off}}
	if records.Unpack(&w.list) != nil {
		return 0, false
	}
	if w.decode(); w.needs != nil {
		return 0, false
	}
	if w.admit(p); w.results != nil {
		rows = len(w.results.rows)
	}
	var key []byte
	for _, f := range w.flows {
		if f.port == nil {
			continue
		}
		for _, row := range f.port.rows {
			key = value.AppendKey(key[:0], f.port.keys.columns, int(row))
			counts[string(key)]++
		}
		rows += len(f.port.rows)
	}
	return rows, true
}
