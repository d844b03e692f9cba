package pipeline

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/record"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/window"
)

// results filters, projects and encodes a query's final rows, and holds them until they are gathered.
type results struct {
	selection
	query        *sql.Query
	config       *Config
	outputs, key projection
	encoder      render.Encoder
	keyEncoder   *jsonrow.Encoder

	list    record.List // only its Data
	rows    []encoded
	letters []DeadLetter
	taken   int // how many rows have been gathered

	columns []*value.Column
	all     []int32
	nulls   value.Column
}

type encoded struct {
	window, time        int64
	key, value, headers value.Span // a printed row's key is its group's, to sort by
	partition           int32
	deleted             bool
}

func newResults(q *sql.Query, c *Config) *results {
	r := &results{selection: newSelection(q.Filter), query: q, config: c, outputs: newProjection(q.Outputs), key: newProjection(q.Key)}
	r.encoder, r.keyEncoder = c.Format.NewEncoder(r.outputs.names), jsonrow.NewEncoder(r.key.names)
	return r
}

func (r *results) reset() {
	r.list.Reset()
	r.rows, r.letters, r.taken = r.rows[:0], r.letters[:0], 0
}

func (r *results) row(i int) Row {
	e := &r.rows[i]
	return Row{e.time, int(e.partition), r.list.Bytes(e.key), r.list.Bytes(e.value), r.list.Bytes(e.headers), e.deleted}
}

// appendKey writes one string or number as plain text, and anything else as a JSON object.
func (r *results) appendKey(row int32) value.Span {
	start, columns := len(r.list.Data), r.key.columns
	switch {
	case len(columns) == 0 && r.query.Changes():
		r.list.Data = append(r.list.Data, "{}"...) // a compacted topic takes no record without a key
	case len(columns) == 0:
		return record.Null
	case len(columns) == 1 && !columns[0].Null[row] && (columns[0].Type == value.String || columns[0].Type.Numeric()):
		r.list.Data = columns[0].AppendText(r.list.Data, int(row))
	default:
		r.list.Data = r.keyEncoder.Append(r.list.Data, columns, int(row))
	}
	return r.list.Since(start)
}

func (r *results) appendValue(columns []*value.Column, row int32) value.Span {
	start := len(r.list.Data)
	r.list.Data = r.encoder.Append(r.list.Data, columns, int(row))
	return r.list.Since(start)
}

// appendHeaders notes the watermark only if the row is behind it, since only then can it matter.
func (r *results) appendHeaders(source []byte, t, watermark int64) value.Span {
	var timeText, watermarkText [20]byte
	var behind []byte
	if t < watermark {
		behind = strconv.AppendInt(watermarkText[:0], min(watermark, 2*value.MaxTime), 10)
	}
	start := len(r.list.Data)
	r.list.Data = record.AppendHeaders(r.list.Data, source, strconv.AppendInt(timeText[:0], t, 10), behind)
	return r.list.Since(start)
}

var errNoKey = errors.New("the row has no key, and the target topic is compacted; give the target a key option")

// keep finds a row its partition, and holds it unless the broker would refuse it.
// A row with no key goes to the partition numbered like its source.
func (r *results) keep(e encoded, row int32, source int) bool {
	if c := r.config; c.Partitions > 0 {
		key := r.list.Bytes(e.key)
		size := len(key) + len(r.list.Bytes(e.value)) + len(r.list.Bytes(e.headers))
		switch {
		case size > c.MaxRowBytes:
			r.failed.add(row, fmt.Errorf("the result row has %d bytes, but max.message.bytes of topic %s leaves room for %d",
				size, r.query.Target.Options.Topic, c.MaxRowBytes))
			return false
		case key == nil && c.NeedsKey:
			r.failed.add(row, errNoKey)
			return false
		case key == nil:
			e.partition = int32(source % c.Partitions)
		default:
			e.partition = int32(record.Partition(key, c.Partitions))
		}
	}
	r.rows = append(r.rows, e)
	return true
}

// forward encodes the rows of a query with no aggregation. They keep their records' keys and headers.
func (r *results) forward(w *worker, rows []int32, c *Clock) {
	columns := r.outputs.eval(&r.frame, rows)
	r.key.eval(&r.frame, rows)
	for _, row := range r.survivors(rows) {
		e := encoded{time: w.times[row], key: record.Null, value: r.appendValue(columns, row)}
		if source := &w.list.Records[row]; !r.config.Printed {
			if len(r.key.columns) > 0 {
				e.key = r.appendKey(row)
			} else if start := len(r.list.Data); source.Key != record.Null {
				r.list.Data = append(r.list.Data, w.list.Bytes(source.Key)...)
				e.key = r.list.Since(start)
			}
			e.headers = r.appendHeaders(w.list.Bytes(source.Headers), e.time, w.watermark(row, c))
		}
		r.keep(e, row, w.piece.Partition)
	}
}

// everyRow returns 0 to n-1, reusing all.
func everyRow(all *[]int32, n int) []int32 {
	for len(*all) < n {
		*all = append(*all, int32(len(*all)))
	}
	return (*all)[:n]
}

// aggregated encodes an aggregation's rows, which all have event time t. changer is nil if they are final.
func (r *results) aggregated(in *window.Rows, t int64, changer window.Changer) {
	all := everyRow(&r.all, in.Len)
	r.columns = pointers(r.columns[:0], in.Columns)
	rows := r.begin(r.columns, in.Len, all, in.Failures)
	columns, keyed := r.outputs.eval(&r.frame, rows), rows
	if changer != nil {
		keyed = all // a tombstone needs its key too
	}
	r.key.eval(&r.frame, keyed)
	rows = r.survivors(rows)
	template := encoded{window: in.Window, time: t}
	if !r.config.Printed {
		template.headers = r.appendHeaders(nil, t, math.MinInt64)
	}
	var blanked []*value.Column
	for _, row := range all {
		e, passed := template, len(rows) > 0 && rows[0] == row
		if passed {
			e.key, e.value, rows = r.groupKey(row), r.appendValue(columns, row), rows[1:]
			passed = r.keep(e, row, 0)
		}
		if changer == nil || !changer.SetEmitted(int(row), passed) || passed {
			continue
		}
		e.key, e.value, e.deleted = r.groupKey(row), record.Null, true
		if r.config.Printed {
			if blanked == nil {
				blanked = r.onlyKeys(in.Len)
			}
			e.value = r.appendValue(blanked, row)
		}
		r.keep(e, row, 0)
	}
	r.letters = failedRows(r.letters, r.query, r.query.Last(), r.columns, &r.failed)
}

func (r *results) groupKey(row int32) value.Span {
	if !r.config.Printed {
		return r.appendKey(row)
	}
	start := len(r.list.Data)
	r.list.Data = value.AppendKey(r.list.Data, r.key.columns, int(row))
	return r.list.Since(start)
}

// onlyKeys returns the output columns with all but the group's keys and the window's bounds NULL.
func (r *results) onlyKeys(n int) (columns []*value.Column) {
	r.nulls.Reset(value.Bigint, n)
	for row := range n {
		r.nulls.Null[row] = true
	}
	a := r.query.Last()
	for _, o := range r.query.Outputs {
		if o.Expr.Op == expr.Input && (o.Expr.Index < len(a.Keys) || o.Expr.Index >= len(a.Keys)+len(a.Calls)) {
			columns = append(columns, r.columns[o.Expr.Index])
		} else {
			columns = append(columns, &r.nulls)
		}
	}
	return columns
}

func (r *results) sortKey(i int) []byte { return r.list.Bytes(r.rows[i].key) }
