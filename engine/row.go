package engine

import (
	"fmt"
	"time"

	"github.com/weir/weir/engine/internal/govalue"
	"github.com/weir/weir/engine/internal/pipeline"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/window"
)

// Row is one result of a query. More fields may be added.
//
// Its values have these types, with nil for NULL:
//
//	BOOLEAN        bool
//	BIGINT         int64
//	DOUBLE         float64
//	NUMBER         int64 or float64
//	DECIMAL        json.Number, with every digit
//	STRING         string
//	TIMESTAMP      time.Time, in UTC
//	INTERVAL       time.Duration
//	JSON           json.RawMessage
//	ARRAY          []any
//	MAP, STRUCT    map[string]any
type Row struct {
	// Query is "select", "select_2" and so on for a script's SELECTs. An INSERT INTO has its own name, or else its target's.
	Query string
	// Time is the event time: for a window's row, a millisecond before the window's end.
	Time time.Time
	// Columns are the names of Values, in the query's order. Rows share the slice, so it must not be changed.
	Columns []string
	Values  map[string]any
	// Deleted withdraws a group's earlier row, which no longer passes HAVING. Only its keys and window bounds have values.
	Deleted bool
}

// timeOf is the zero time for what is not one.
func timeOf(millis int64) time.Time {
	if millis == window.Unknown || millis == window.Finished {
		return time.Time{}
	}
	return govalue.Time(millis)
}

// handover gives a query's rows to Config.Results.
type handover struct {
	task    *task
	names   []string
	columns []value.Column
	// held are the rows since the last flush, whose values are in stored.
	held   []pipeline.Row
	stored []byte
}

func newHandover(t *task) *handover {
	h := &handover{task: t}
	for _, o := range t.query.Outputs {
		h.names, h.columns = append(h.names, o.Name), append(h.columns, value.Column{Type: o.Expr.Type})
	}
	return h
}

// add takes a row in the format render.Stored.
func (h *handover) add(r pipeline.Row) {
	h.held, h.stored = append(h.held, pipeline.Row{Time: r.Time, Deleted: r.Deleted}), append(h.stored, r.Value...)
}

func (h *handover) flush() (err error) {
	held, rest, r := h.held, h.stored, h.task.run
	if h.held, h.stored = held[:0], rest[:0]; len(held) == 0 {
		return nil
	}
	r.callbacks.Lock()
	defer r.callbacks.Unlock()
	for _, one := range held {
		row := Row{Query: h.task.query.Name, Time: timeOf(one.Time), Columns: h.names, Values: make(map[string]any, len(h.names)), Deleted: one.Deleted}
		for i, name := range h.names {
			c := &h.columns[i]
			c.Reset(c.Type, 1)
			rest, _ = c.ReadStored(rest, 0)
			if row.Values[name], err = govalue.Get(c, 0); err != nil {
				return fmt.Errorf("column %s: %w", name, err)
			}
		}
		if err := r.Results(row); err != nil {
			return fmt.Errorf("its row was refused: %w", err)
		}
	}
	return nil
}
