package pipeline

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// requireKeys fails a table's rows that have no whole primary key.
func (w *worker) requireKeys() {
	if w.source.Role == sql.Rows {
		return
	}
	port := w.flows[0].port
	for i, c := range port.keys.columns {
		for _, row := range port.rows {
			if c.Null[row] {
				w.failed.add(row, fmt.Errorf("its primary key has no %s", port.keys.names[i]))
			}
		}
	}
}

// fillTables applies a table's records in order, and reports whether they are a table's. No
// thread is looking anything up meanwhile.
func (w *worker) fillTables() bool {
	if w.source.Role == sql.Rows {
		return false
	}
	for _, f := range w.flows {
		port, table := f.port, f.port.step.table
		if table.Spilled() {
			var writes window.LookupWrites
			w.eachWrite(port, func(_ int, key, kafkaKey []byte, at window.Version) { writes.Add(key, kafkaKey, at) })
			table.Prepare(&writes)
		}
		w.eachWrite(port, func(row int, key, kafkaKey []byte, at window.Version) {
			if row < 0 {
				table.Delete(kafkaKey, at)
			} else {
				table.Put(key, kafkaKey, port.input.Carried, row, at)
			}
		})
	}
	return true
}

// eachWrite visits the records that change a table. A tombstone has a negative row, and no key.
func (w *worker) eachWrite(port *port, visit func(row int, key, kafkaKey []byte, at window.Version)) {
	rows := port.rows
	for i := range w.list.Records {
		r := &w.list.Records[i]
		at := window.Version{Time: r.Timestamp, Partition: w.piece.Partition, Offset: r.Offset}
		switch {
		case len(rows) > 0 && int(rows[0]) == i:
			at.Time, rows, port.key = w.times[i], rows[1:], value.AppendKey(port.key[:0], port.keys.columns, i)
			visit(i, port.key, w.kafkaKey(i), at)
		case r.Value == record.Null && r.Key != record.Null:
			if t, _ := headerTime(w.list.Bytes(r.Headers), record.TimeHeader); t != window.Unknown {
				at.Time = t
			}
			visit(-1, nil, w.kafkaKey(i), at)
		}
	}
}

// CheckTable returns what is wrong with the first of some records of a table's file, if none of them is a row.
func CheckTable(q *sql.Query, table *sql.Source, records record.Source, now int64) error {
	p := New(q, Config{Shards: 1, Threads: 1, Format: render.JSON})
	w := p.newWorker(slices.Index(q.Sources, table))
	w.piece, w.clock = &Piece{Records: records}, &Clock{Now: now, Watermark: window.Unknown, Arrival: true, StandIn: true}
	if err := records.Unpack(&w.list); err != nil {
		return err
	}
	w.decode()
	if w.admit(p); len(w.rejects) == 0 || len(w.rejects) < len(w.list.Records) {
		return nil
	}
	letter := w.letter(w.rejects[0])
	return fmt.Errorf("%s: %s", letter.Place(), letter.Detail)
}

// ClearTable empties what a source has filled, so that its file can be read again.
func (p *Pipeline) ClearTable(source int) {
	for _, r := range p.routes[source] {
		p.stepOf(r.end.node).table.Clear()
	}
}
