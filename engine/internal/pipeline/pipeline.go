// Package pipeline computes one query: records and watermarks in, rows and dead letters out.
// It does no I/O and reads no clock.
//
// Work is spread over threads in phases: pieces of input are decoded side by side, and then each
// shard takes its rows from all of them. Results are gathered in a fixed order, so they do not
// depend on the number of threads.
package pipeline

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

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
	// Partitions, MaxRowBytes and NeedsKey describe the target topic. Zero means that there is none.
	Partitions  int
	MaxRowBytes int
	NeedsKey    bool
	// PieceRows is how many groups of one shard are encoded at a time.
	PieceRows int
	Sink      Sink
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

// Pipeline is a running query. It is for one goroutine.
type Pipeline struct {
	Config
	query *sql.Query
	// Counts and Newest, the greatest event time seen, are the caller's to store and restore.
	Counts Counts
	Newest int64
	// Seen is what has been noticed about event times.
	Seen Observations

	workers []*worker
	stages  []*stage
	results []*results // by shard
	sorted  []printedRow
	// lastStep is the work of the last step, as a guess at the next one's.
	lastStep int
	// reached is the watermark that Step was last given.
	reached int64
}

// stage is one aggregation.
type stage struct {
	plan      *sql.Aggregation
	spec      window.Spec
	operators []window.Operator
	// One of these holds the same operators.
	windows []*window.Windows
	totals  []*window.Totals
	// changers are the same again, if their rows replace one another.
	changers []window.Changer
	// intake takes the rows of the stage before; the first stage's are the workers'.
	intake *intake
}

// New returns a pipeline with no state.
func New(q *sql.Query, c Config) *Pipeline {
	p := &Pipeline{Config: c, query: q, Newest: window.Unknown, reached: window.Unknown}
	for i, a := range q.Aggregations {
		s := &stage{plan: a, intake: newIntake(a)}
		config := window.Config{Calls: a.Calls, Salt: xxhash.Sum64String(fmt.Sprint(q.Source.Options.Topic, "/", i))}
		config.TTL = q.Settings.StateTTL
		for _, k := range a.Keys {
			config.Keys = append(config.Keys, k.Expr.Type)
		}
		for range c.Shards {
			if a.Window == nil {
				totals := window.NewTotals(config)
				s.totals, s.operators = append(s.totals, totals), append(s.operators, totals)
				s.changers = append(s.changers, totals)
				continue
			}
			s.spec = window.Spec(*a.Window)
			windows := window.NewWindows(config, s.spec)
			s.windows, s.operators = append(s.windows, windows), append(s.operators, windows)
			if s.spec.Changes {
				s.changers = append(s.changers, windows)
			}
		}
		p.stages = append(p.stages, s)
	}
	for shard := 0; shard < c.Shards && len(p.stages) > 0; shard++ {
		p.results = append(p.results, newResults(q, &p.Config))
	}
	return p
}

// parallelRows is the least work worth waking another thread for.
const parallelRows = 2048

// each calls do for 0 to n-1, on several threads if the work is about that many rows.
func (p *Pipeline) each(n, rows int, do func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(p.Threads, n, rows/parallelRows+1) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}

// Unsaved estimates how many groups Save would write.
func (p *Pipeline) Unsaved() (groups int) {
	for _, s := range p.stages {
		for _, o := range s.operators {
			groups += o.Unsaved()
		}
	}
	return groups
}

// stageWriter starts each key with the number of its aggregation.
type stageWriter struct {
	to  state.Writer
	key []byte
}

func (w *stageWriter) Put(key, value []byte) {
	w.key = append(w.key[:1], key...)
	w.to.Put(w.key, value)
}

func (w *stageWriter) Delete(key []byte) {
	w.key = append(w.key[:1], key...)
	w.to.Delete(w.key)
}

// Save writes each shard's changes to its journal. Flush must have come first.
func (p *Pipeline) Save(journals []*state.Journal) {
	p.each(p.Shards, p.Unsaved(), func(shard int) {
		w := stageWriter{to: journals[shard], key: make([]byte, 1, 32)}
		for i, s := range p.stages {
			w.key[0] = byte(i)
			s.operators[shard].Save(&w)
		}
	})
}

// Discard stands in for Save, in a run that stores nothing.
func (p *Pipeline) Discard() {
	for _, s := range p.stages {
		for _, w := range s.windows {
			w.Discard()
		}
	}
}

// Load takes back an entry that Save wrote.
func (p *Pipeline) Load(shard int, key, value []byte) error {
	if len(key) < 2 || int(key[0]) >= len(p.stages) {
		return fmt.Errorf("%w: unknown key %x", state.ErrDamaged, key)
	}
	return p.stages[key[0]].operators[shard].Load(key[1:], value)
}
