// Package pipeline computes one query: records and watermarks in, rows and dead letters out.
// It does no I/O and reads no clock.
//
// Work is spread over threads in phases: pieces of input are decoded side by side, and then each
// shard takes its rows from all of them. Results are gathered in a fixed order, so they do not
// depend on the number of threads.
package pipeline

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/format"
	"github.com/weir/weir/internal/render"
	"github.com/weir/weir/sql"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// Config is where a query runs.
type Config struct {
	Shards, Threads int
	// Format is how rows are encoded. Printed rows get no key or headers, and come sorted by group.
	Format  render.Format
	Printed bool
	// Values and Keys, unless they are nil, write rows in place of Format, and keys in place of their plain text.
	Values, Keys *format.Writer
	// Schemas is nil if there is no registry.
	Schemas format.Schemas
	// Partitions, MaxRowBytes and NeedsKey describe the target topic. Zero means that there is none.
	Partitions  int
	MaxRowBytes int
	NeedsKey    bool
	// NewFileEncoder is set if the rows go to files. It replaces Format, and rows get no key or headers.
	NewFileEncoder func() FileEncoder
	// PieceRows is how many groups of one shard are encoded at a time, if memory allows.
	PieceRows int
	Sink      Sink
	// Blocks gives back what a shard of a step has spilled and saved. It may be nil if nothing will be.
	Blocks func(shard int, step byte) state.BlockStore
	// BlockBytes, unless it is 0, replaces the size of a spilled block.
	BlockBytes int
	// Topology, if it is shared, makes a pipeline that owns no shard until one is installed. Blocks is then only for tables.
	Topology sql.Topology
	// Databases may be nil until the pipeline is given rows, or if the query has none.
	Databases Databases
}

// Sink takes a query's results, on the goroutine that called the pipeline.
type Sink interface {
	// Row takes a row that is valid only during the call.
	Row(r Row)
	DeadLetter(d *DeadLetter)
}

// Row is an encoded result.
type Row struct {
	Time                int64
	Partition           int
	Key, Value, Headers []byte
	// Deleted marks a tombstone. Only a printed one has a Value.
	Deleted bool
}

// Counts say what became of the records. Read is the sum of the seven after it.
type Counts struct {
	Read      int64 `json:"read"`
	Used      int64 `json:"used"`
	Filtered  int64 `json:"filtered"`
	Late      int64 `json:"late"`
	Malformed int64 `json:"malformed"`
	Future    int64 `json:"future"`
	Error     int64 `json:"error"`
	Tombstone int64 `json:"tombstone"`
	// PartlyLate is how many of the used missed some of their windows.
	PartlyLate int64 `json:"partly_late"`
	Rows       int64 `json:"rows"`
	// FailedRows are results of an aggregation that became dead letters.
	FailedRows int64 `json:"failed_rows"`
}

// Plus adds other counts, times a sign.
func (c Counts) Plus(o Counts, sign int64) Counts {
	return Counts{
		c.Read + sign*o.Read, c.Used + sign*o.Used, c.Filtered + sign*o.Filtered, c.Late + sign*o.Late, c.Malformed + sign*o.Malformed,
		c.Future + sign*o.Future, c.Error + sign*o.Error, c.Tombstone + sign*o.Tombstone, c.PartlyLate + sign*o.PartlyLate,
		c.Rows + sign*o.Rows, c.FailedRows + sign*o.FailedRows,
	}
}

// Pipeline is a running query. It is for one goroutine.
type Pipeline struct {
	Config
	query *sql.Query
	// Counts and Newest, the greatest event time seen, are the caller's to store and restore.
	Counts Counts
	Newest int64
	// Seen is what has been noticed about event times.
	Seen Observations
	// Absent are the ids that the caller has found no schemas for, whose records are therefore malformed.
	Absent map[uint32]bool

	steps []*step
	// final is the step whose rows are the results as they are, if there is one.
	final *step
	// routes and workers are by source, and busy counts the workers that are hired.
	routes  [][]route
	workers [][]*worker
	busy    []int
	hired   []*worker
	sorted  []printedRow
	pieces  pieces
	// lastStep is the work of the last step, as a guess at the next one's.
	lastStep    int
	lastReceipt int
	sharing     *sharing // nil if every shard is computed here
	now         int64

	// loadingTable is held to load an entry of one, since a table has those of every shard.
	loadingTable sync.Mutex

	lookups []*databaseLookup
	// fault is why a round's rows could not be looked up.
	fault atomic.Pointer[error]

	tenants, chosen []*tenant
	tidied          int // the tenant that had the last turn
}

// New returns a pipeline with no state.
func New(q *sql.Query, c Config) *Pipeline {
	n := len(q.Sources)
	p := &Pipeline{Config: c, query: q, Newest: window.Unknown, routes: make([][]route, n), workers: make([][]*worker, n), busy: make([]int, n)}
	for _, node := range q.Stateful {
		p.steps = append(p.steps, p.newStep(node))
		p.addTenants(p.steps[len(p.steps)-1])
	}
	if p.trace(q.From, route{}); q.From.Op != sql.Lookup {
		p.final = p.stepOf(q.From)
	}
	for _, s := range p.steps {
		for _, feeder := range s.feeders {
			feeder.onward = true
		}
	}
	if c.Topology.Shared() {
		p.share()
	}
	return p
}

// Unsaved estimates how many groups Save would write.
func (p *Pipeline) Unsaved() (groups int) {
	for _, s := range p.steps {
		for _, o := range s.operators {
			groups += o.Unsaved()
		}
		if s.table != nil {
			groups += s.table.Unsaved()
		}
	}
	return groups
}

// stepWriter starts each key with the number of its step.
type stepWriter struct {
	to  state.Writer
	key []byte
}

func (w *stepWriter) Put(key, value []byte) {
	w.key = append(w.key[:1], key...)
	w.to.Put(w.key, value)
}

func (w *stepWriter) Delete(key []byte) {
	w.key = append(w.key[:1], key...)
	w.to.Delete(w.key)
}

// Save writes each shard's changes to its journal. Flush must have come first.
func (p *Pipeline) Save(journals []*state.Journal) {
	p.each(p.Shards, p.Unsaved(), func(shard int) {
		w := stepWriter{to: journals[shard], key: make([]byte, 1, 32)}
		for i, s := range p.steps {
			if w.key[0] = byte(i); s.table == nil {
				s.operators[shard].Save(&w)
			}
		}
	})
	for i, s := range p.steps {
		if s.table != nil && p.sharing != nil {
			s.table.Discard() // each server reads the whole table for itself
		} else if s.table != nil && s.table.Unsaved() > 0 {
			var writers []state.Writer
			for _, j := range journals {
				writers = append(writers, &stepWriter{j, []byte{byte(i)}})
			}
			s.table.Save(writers)
		}
	}
	p.saveCold(journals, func(s *step) bool { return p.sharing == nil || s.table == nil })
}

// IsTable reports whether an entry that Save wrote is a table's.
func (p *Pipeline) IsTable(key []byte) bool {
	return int(key[0]) < len(p.steps) && p.steps[key[0]].table != nil
}

// Discard stands in for Save, in a run that stores nothing.
func (p *Pipeline) Discard() {
	for _, s := range p.steps {
		for _, w := range s.windows {
			w.Discard()
		}
		for _, t := range s.timed {
			t.Discard()
		}
		if s.table != nil {
			s.table.Discard()
		}
	}
}

// LoadShards has each thread call scan, which is to Load the entries of the shards that are wanted.
func (p *Pipeline) LoadShards(scan func(wanted func(shard int) bool) error) error {
	failures := make([]error, min(p.Threads, p.Shards))
	p.each(len(failures), len(failures)*parallelRows, func(thread int) {
		failures[thread] = scan(func(shard int) bool { return shard%len(failures) == thread })
	})
	return cmp.Or(failures...)
}

// Wake has the operators index what they have loaded side by side. Otherwise each does so when it is first asked anything.
func (p *Pipeline) Wake() {
	p.each(p.Shards, p.Shards*parallelRows, func(shard int) {
		for _, s := range p.steps {
			if s.timed != nil {
				s.timed[shard].Due()
			}
		}
	})
}

// Load takes back an entry that Save wrote.
func (p *Pipeline) Load(shard int, key, value []byte) (err error) {
	if len(key) < 2 || int(key[0]) >= len(p.steps) {
		return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
	}
	if s := p.steps[key[0]]; state.IsCold(key[1:]) {
		err = s.colds[shard].Load(key[1:], value)
	} else if s.table != nil {
		p.loadingTable.Lock()
		defer p.loadingTable.Unlock()
		err = s.table.Load(key[1:], value)
	} else {
		err = s.operators[shard].Load(key[1:], value)
	}
	return placed(shard, int(key[0]), err)
}

// Sources counts those of the query.
func (p *Pipeline) Sources() int { return len(p.routes) }
