package window

import (
	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/state"
)

// Input is a chunk of rows on its way to the shards of one operator.
type Input struct {
	Args    []*value.Column
	Windows []Range // by row; unused by running totals
	// Reach is, with FILL, the last window in which each row earns its group a row. A row between
	// windows has an empty Range, whose First is the first such window.
	Reach []int64
	// Times and Now are, with a TTL, each row's event time and how far event time had surely come by then.
	Times, Now []int64
	// The rest is for Timed operators, which also have Times. Order decides between rows of one
	// time, and Carried is given back with a row's results.
	Order   [2][]int64
	Carried []*value.Column
	Side    int
	// ByShard lists each shard's rows. Route fills it.
	ByShard [][]int32

	keys   []byte
	routes []route
	// partials stand in for Args, by row, in what a Combiner has made.
	partials [][]byte
}

type route struct {
	key  value.Span
	hash uint64
}

// Route encodes the group key of each of rows, out of n, and deals the rows to shards.
func (in *Input) Route(keys []*value.Column, rows []int32, n, shards int) {
	in.ByShard = value.Resize(in.ByShard, shards)
	for s := range in.ByShard {
		in.ByShard[s] = in.ByShard[s][:0]
	}
	in.routes = value.Resize(in.routes, n)
	encoded := in.keys[:0]
	for _, row := range rows {
		start := len(encoded)
		encoded = value.AppendKey(encoded, keys, int(row))
		in.routes[row].key = value.Span{Start: uint32(start), End: uint32(len(encoded))}
	}
	in.keys = encoded
	// A second pass, because reading words from bytes that were just written stalls the processor.
	for _, row := range rows {
		route := &in.routes[row]
		route.hash = xxhash.Sum64(encoded[route.key.Start:route.key.End])
		shard := uint64(uint32(route.hash)) * uint64(shards) >> 32
		in.ByShard[shard] = append(in.ByShard[shard], row)
	}
}

// Config describes an operator. Everything in it but TTL and Cold is part of what its stored state means.
type Config struct {
	Keys  []value.Type
	Calls []aggregator.Call
	// Args and Carried are the types of those of an Input, for operators that keep rows.
	Args, Carried []value.Type
	// Salt scrambles key hashes differently in each operator. Large results come out in ranges
	// of the hash, and would pile up in one stretch of a later table that used the same one.
	Salt uint64
	// TTL is the event time after which an untouched key is forgotten, or 0. Windows have no need of it.
	TTL int64
	// Cold is where a Spiller keeps what is out of memory. It may be nil if Shrink is never called.
	Cold *state.Cold
}

// Rows are results: the key columns, then the aggregates, then any window's start and end.
// They are valid until the operator is next called.
type Rows struct {
	Columns  []value.Column
	Len      int
	Failures []value.Failure
	Window   int64
	// Times are the rows' event times. Only a Timed operator sets them.
	Times []int64
	// Partial means that the window has more rows to come, or that a Spiller needs a pause before it gives more.
	Partial bool
}

// Operator is one shard of a stateful operator.
type Operator interface {
	// Add takes the listed rows of a routed input.
	Add(in *Input, rows []int32)
	// Save writes what has changed since it was last called.
	Save(w state.Writer)
	// Load takes back one saved entry. All of them come before any other call, in any order.
	// An operator may have a method Loaded() error, which follows the last.
	Load(key, stored []byte) error
	// Unsaved estimates how many groups Save would write.
	Unsaved() int
}

// Changer is an operator whose rows replace one another.
type Changer interface {
	// Changed reports whether Changes has anything to give.
	Changed() bool
	Changes(piece int) *Rows
	// SetEmitted notes whether one of the last rows went out, and reports whether the row that it
	// replaces had. If so and this one did not, a tombstone is needed.
	SetEmitted(row int, now bool) (before bool)
}

// base is what every operator has.
type base struct {
	Config
	kind   byte // of its buckets
	layout layout
	set    *aggregator.Set
	rows   Rows
	cells  []int32 // scratch
	key    []byte
	value  []byte
	// segments have been loaded, and are not in their panes yet.
	segments []loadedSegment
}

func newBase(c Config, extraColumns int) base {
	c.Salt |= 1
	return base{
		Config: c, kind: bucketKind, set: aggregator.NewSet(c.Calls),
		rows: Rows{Columns: make([]value.Column, len(c.Keys)+len(c.Calls)+extraColumns)},
	}
}

func (b *base) tableHash(hash uint64) uint32 { return uint32(hash * b.Salt >> 32) }

// startRows readies n result rows, and returns their key and aggregate columns.
func (b *base) startRows(n int) (keys, aggregates []value.Column) {
	b.rows.Len, b.rows.Failures = n, b.rows.Failures[:0]
	for i, t := range b.Keys {
		b.rows.Columns[i].Reset(t, n)
	}
	return b.rows.Columns[:len(b.Keys)], b.rows.Columns[len(b.Keys):]
}

// paneRows makes the results of some of a pane's entries.
func (b *base) paneRows(p *pane, entries []int32) {
	keys, aggregates := b.startRows(len(entries))
	b.cells = value.Resize(b.cells, len(entries))
	for row, e := range entries {
		value.ReadKey(p.key(e), keys, row)
		b.cells[row] = p.cells[e]
	}
	b.rows.Failures = b.set.LowerCells(b.cells, aggregates, b.rows.Failures)
}
