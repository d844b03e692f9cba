package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/format"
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
	query                        *sql.Query
	config                       *Config
	outputs, key, sort, envelope projection
	encoder                      render.Encoder
	keyEncoder                   *jsonrow.Encoder
	// values and keys replace those two unless they are nil, and unwritable is why one has refused the latest row.
	values, keys format.Encoder
	unwritable   error
	fileEncoder  FileEncoder

	list  record.List // only its Data
	rows  []encoded
	taken int // how many rows have been gathered
	// shard is the one whose rows these are, if they come from a step.
	shard int

	nulls   value.Column
	scratch []byte
	all     []int32
	// The rows of a window share their headers.
	headers     value.Span
	headersTime int64
}

type encoded struct {
	// turn is the row's window or its time: rows are gathered in that order.
	turn, time          int64
	key, value, headers value.Span // a printed row's key is the one to sort by
	partition, origin   int32
	deleted             bool
}

func (p *Pipeline) newResults() *results {
	q := p.query
	r := &results{selection: p.newSelection(q.Filter), query: q, config: &p.Config, outputs: newProjection(q.Outputs)}
	if p.Values != nil {
		r.outputs, r.values = newProjection(inTargetOrder(q)), p.Values.NewEncoder()
	}
	if p.Keys != nil {
		r.keys = p.Keys.NewEncoder()
	}
	if p.Printed {
		r.sort = project(q.Sort)
	} else if p.NewFileEncoder != nil {
		r.fileEncoder = p.NewFileEncoder()
	} else {
		r.key, r.envelope = newProjection(q.Key), project(q.Envelope)
	}
	r.encoder, r.keyEncoder = p.Format.NewEncoder(r.outputs.names), jsonrow.NewEncoder(r.key.names)
	return r
}

func (r *results) reset() {
	r.list.Reset()
	r.rows, r.taken, r.headersTime = r.rows[:0], 0, window.Unknown
}

func (r *results) row(i int) Row {
	e := &r.rows[i]
	return Row{e.time, int(e.partition), r.list.Bytes(e.key), r.list.Bytes(e.value), r.list.Bytes(e.headers), e.deleted}
}

// appendKey writes one string or number as plain text, and anything else as a JSON object.
func (r *results) appendKey(row int32) value.Span {
	start, columns := len(r.list.Data), r.key.columns
	switch {
	case r.keys != nil:
		return r.appendFormatted(r.keys, columns, row)
	case len(columns) == 0 && r.query.Changes():
		r.list.Data = append(r.list.Data, "{}"...) // a compacted topic takes no record without a key
	case len(columns) == 0:
		return record.Null
	case len(columns) == 1 && !columns[0].Null[row] && columns[0].Type == value.JSON && columns[0].Text(int(row))[0] == '"':
		r.list.Data = append(r.list.Data, jsonrow.Unquote(columns[0].Text(int(row)), &r.scratch)...)
	case len(columns) == 1 && !columns[0].Null[row] && (columns[0].Type == value.JSON || columns[0].Type == value.String || columns[0].Type.Numeric()):
		r.list.Data = columns[0].AppendText(r.list.Data, int(row))
	default:
		r.list.Data = r.keyEncoder.Append(r.list.Data, columns, int(row))
	}
	return r.list.Since(start)
}

func (r *results) appendValue(columns []*value.Column, row int32) value.Span {
	if r.values != nil {
		return r.appendFormatted(r.values, columns, row)
	}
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
	r.list.Data = record.AppendHeaders(r.list.Data, source, value.AppendInt(timeText[:0], t), behind)
	return r.list.Since(start)
}

const maxEncodedBytes = 3 << 30

var errNoKey = errors.New("the row has no key, and the target topic is compacted; give the target a key option")

// keep finds a row its partition, and holds it unless the broker would refuse it.
// A row with no key goes to the partition numbered like its source, or its shard.
func (r *results) keep(e encoded, row int32, source int) bool {
	if r.unwritable != nil {
		r.failed.add(row, r.unwritable)
		r.unwritable = nil
		return false
	}
	if len(r.list.Data) > maxEncodedBytes { // spans are 32 bits
		r.list.Data, r.headersTime = r.list.Data[:max(e.value.Start, maxEncodedBytes)], window.Unknown
		r.failed.add(row, fmt.Errorf("its result and those made with it are past the limit of %d MB", maxEncodedBytes>>20))
		return false
	}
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

// take encodes a batch's rows. w is the worker if they come straight from records, and changer is set if they replace earlier ones.
func (r *results) take(b *batch, w *worker, failed *failures, changer window.Changer) {
	rows := r.begin(b.columns, b.n, b.rows, nil)
	if w != nil {
		w.judgeAll(b, rows, passed)
	}
	columns, keyed := r.outputs.eval(&r.frame, rows), rows
	if changer != nil {
		keyed = everyRow(&r.all, b.n) // a tombstone needs its key too
	}
	for _, p := range []*projection{&r.key, &r.sort, &r.envelope} {
		p.eval(&r.frame, keyed)
	}
	if rows = r.survivors(rows); r.fileEncoder != nil {
		r.takeForFiles(b, rows, changer)
	} else if changer != nil {
		r.takeChanges(b, rows, changer)
	} else {
		for _, row := range rows {
			e := encoded{turn: b.times[row], time: b.times[row], origin: b.origin(row), value: r.appendValue(columns, row)}
			partition := r.address(&e, row, w)
			r.keep(e, row, partition)
		}
	}
	failed.blame(b, &r.failed)
}

// address gives a row its key and headers, and returns the partition for it if it has no key.
// With no key of its own, a row keeps its record's.
func (r *results) address(e *encoded, row int32, w *worker) (partition int) {
	if r.config.Printed && len(r.sort.columns) == 0 {
		e.key = e.value // so that the order never depends on the shards
		return 0
	} else if r.config.Printed {
		start := len(r.list.Data)
		r.list.Data = value.AppendKey(r.list.Data, r.sort.columns, int(row))
		e.key = r.list.Since(start)
		return 0
	}
	var key, headers []byte
	watermark := window.Unknown
	switch kept := r.envelope.columns; {
	case w != nil:
		source := &w.list.Records[e.origin]
		key, headers, partition, watermark = w.list.Bytes(source.Key), w.list.Bytes(source.Headers), w.piece.Partition, w.watermark(e.origin)
	case len(kept) > 0 && !kept[2].Null[row]:
		if headers, partition = kept[1].Text(int(row)), int(kept[2].Ints[row]); !kept[0].Null[row] {
			key = kept[0].Text(int(row))
			if key == nil {
				key = []byte{}
			}
		}
	default:
		partition = r.shard
	}
	if start := len(r.list.Data); len(r.key.columns) > 0 || w == nil && key == nil {
		e.key = r.appendKey(row)
	} else if e.key = record.Null; key != nil {
		r.list.Data = append(r.list.Data, key...)
		e.key = r.list.Since(start)
	}
	if w != nil || len(headers) > 0 {
		e.headers = r.appendHeaders(headers, e.time, watermark)
		return partition
	}
	if r.headersTime != e.time {
		r.headers, r.headersTime = r.appendHeaders(nil, e.time, watermark), e.time
	}
	e.headers = r.headers
	return partition
}

// settle drops the rows of origins that have failed, and with several flows puts the rest in the order of their records.
func (r *results) settle(failed *failures, mixed bool) {
	if failed.count > 0 {
		r.rows = slices.DeleteFunc(r.rows, func(e encoded) bool { return failed.has(e.origin) })
	}
	if mixed {
		slices.SortStableFunc(r.rows, func(a, b encoded) int { return cmp.Compare(a.origin, b.origin) })
	}
}

// everyRow returns 0 to n-1, reusing all.
func everyRow(all *[]int32, n int) []int32 {
	for len(*all) < n {
		*all = append(*all, int32(len(*all)))
	}
	return (*all)[:n]
}

// takeChanges encodes the rows that pass, and a tombstone for each other one whose group had a row.
func (r *results) takeChanges(b *batch, rows []int32, changer window.Changer) {
	var blanked []*value.Column
	for row := range int32(b.n) {
		e, passes := encoded{turn: b.window, time: b.times[row], origin: row}, len(rows) > 0 && rows[0] == row
		if passes && r.query.Once && changer.SetEmitted(int(row), true) {
			rows = rows[1:]
			continue
		}
		if passes {
			e.value, rows = r.appendValue(r.outputs.columns, row), rows[1:]
			r.address(&e, row, nil)
			passes = r.keep(e, row, 0)
		}
		if !changer.SetEmitted(int(row), passes) || passes {
			continue
		}
		if e.value, e.deleted = record.Null, true; r.config.Printed {
			if blanked == nil {
				blanked = r.onlyKeys(b)
			}
			e.value = r.appendValue(blanked, row)
		}
		r.address(&e, row, nil)
		r.keep(e, row, 0)
	}
}

// onlyKeys returns the output columns with all but the group's keys and the window's bounds NULL.
func (r *results) onlyKeys(b *batch) (columns []*value.Column) {
	r.nulls.Reset(value.Bigint, b.n)
	for row := range b.n {
		r.nulls.Null[row] = true
	}
	a := r.query.Last()
	for _, o := range r.query.Outputs {
		if o.Expr.Op == expr.Input && (o.Expr.Index < len(a.Keys) || o.Expr.Index >= len(a.Keys)+len(a.Calls)) {
			columns = append(columns, b.columns[o.Expr.Index])
		} else {
			columns = append(columns, &r.nulls)
		}
	}
	return columns
}

func (r *results) sortKey(i int) []byte { return r.list.Bytes(r.rows[i].key) }
