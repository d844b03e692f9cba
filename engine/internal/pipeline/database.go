package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/sql"
)

// Databases answers for the tables of a query that are in databases. Any thread may call it.
type Databases interface {
	// Fetch makes one query for the keys in the first few of some rows, and returns for how many. It gives found each
	// row that it finds, as a JSON object, with its key's place in rows. Its error is an *Outage if the database is down.
	Fetch(table *sql.Source, keys []*value.Column, rows []int32, found func(place int, row []byte)) (asked int, err error)
	// Outlast calls try until its error is no *Outage.
	Outlast(try func() error) error
}

// halt is the panic of a step whose rows have left its state and cannot be looked up.
type halt struct{ error }

// databaseLookup is a Lookup in a database, for all threads.
type databaseLookup struct {
	pipeline *Pipeline
	node     *sql.Node
	table    *sql.Source
	cache    cache

	hits, misses, queries atomic.Int64

	// asking holds a token while a thread asks, so that threads which lack the same key ask for it once. It guards the rest.
	asking  chan struct{}
	decoder *jsonrow.Decoder
	reads   []*value.Column
	carried projection
	selection
}

func (p *Pipeline) databaseLookupOf(n *sql.Node) *databaseLookup {
	if i := slices.IndexFunc(p.lookups, func(d *databaseLookup) bool { return d.node == n }); i >= 0 {
		return p.lookups[i]
	}
	table := n.Database()
	var parts []jsonrow.Part
	for _, r := range table.Reads {
		parts = append(parts, r.Part)
	}
	d := &databaseLookup{
		pipeline: p, node: n, table: table, decoder: jsonrow.NewPartDecoder(table.Columns, parts, table.Options.Times),
		cache:   cache{ttl: table.Options.Database.CacheTTL, limit: table.Options.Database.CacheSize, byKey: map[string]*answer{}},
		carried: project(n.Inputs[1].Carried), selection: p.newSelection(nil), asking: make(chan struct{}, 1),
	}
	d.reads, p.lookups = pointers(nil, d.decoder.Columns), append(p.lookups, d)
	return d
}

// Lookups counts what has been asked of each table in a database.
func (p *Pipeline) Lookups() (all []api.Lookup) {
	for _, table := range p.query.Databases {
		options := table.Options.Database
		sum := api.Lookup{Table: table.Name, Database: options.URL.Address}
		for _, d := range p.lookups {
			if d.table == table {
				d.cache.RLock()
				sum.Add(api.Lookup{Hits: d.hits.Load(), Misses: d.misses.Load(), Queries: d.queries.Load(), CacheBytes: d.cache.size})
				d.cache.RUnlock()
			}
		}
		all = append(all, sum)
	}
	return all
}

// findInDatabase fills the stage's made and found. If it cannot, a round of records is given up, to be tried again.
// The rows of a step have to wait where they are.
func (s *stage) findInDatabase(n int, rows []int32, keys []*value.Column) {
	d, p := s.database, s.database.pipeline
	s.answers = value.Resize(s.answers, n)
	defer clear(s.answers)
	try := func() error { return d.answer(s, rows, keys) }
	if s.afterStep {
		if err := p.Databases.Outlast(try); err != nil {
			panic(halt{err})
		}
	} else if err := try(); err != nil {
		p.fault.CompareAndSwap(nil, &err)
		return
	}
	total := 0
	for _, row := range rows {
		a := s.answers[row]
		if a == nil || !a.found {
			continue
		}
		if a.flaw != nil {
			s.failed.add(row, a.flaw)
		} else if err := value.CheckSize(len(a.row), total); err != nil {
			s.failed.add(row, d.flawed(keys, row, err))
		} else {
			stored := a.row
			for i := range s.made {
				stored = s.made[i].TakeStored(stored, int(row))
			}
			s.found, total = append(s.found, row), total+len(a.row)
		}
	}
}

// answer gives each row that has a whole key its answer.
func (d *databaseLookup) answer(s *stage, rows []int32, keys []*value.Column) error {
	now, whole := d.pipeline.now, 0
	s.missing = s.missing[:0]
	d.cache.RLock()
	for _, row := range rows {
		if slices.ContainsFunc(keys, func(c *value.Column) bool { return c.Null[row] }) {
			s.answers[row] = nil
			continue
		}
		s.key, whole = value.AppendKey(s.key[:0], keys, int(row)), whole+1
		if s.answers[row] = d.cache.get(s.key, now); s.answers[row] == nil {
			s.missing = append(s.missing, row)
		}
	}
	d.cache.RUnlock()
	asked, err := d.ask(s, keys, now)
	if err == nil {
		d.hits.Add(int64(whole - asked))
	}
	return err
}

// ask answers the stage's missing rows, and returns how many keys that took.
func (d *databaseLookup) ask(s *stage, keys []*value.Column, now int64) (int, error) {
	if len(s.missing) == 0 {
		return 0, nil
	}
	d.asking <- struct{}{}
	defer func() { <-d.asking }()
	if fault := d.pipeline.fault.Load(); fault != nil { // the round is lost already
		return 0, *fault
	}
	wanted, first := map[string]*answer{}, s.missing[:0]
	var answers []*answer
	for _, row := range s.missing {
		s.key = value.AppendKey(s.key[:0], keys, int(row))
		a := d.cache.get(s.key, now) // only whoever is asking changes it
		if a == nil {
			a = wanted[string(s.key)]
		}
		if a == nil {
			a = &answer{key: string(s.key), asked: now}
			wanted[a.key], answers, first = a, append(answers, a), append(first, row)
		}
		s.answers[row] = a
	}
	for total := 0; len(first) > 0; {
		var doubled error
		asked, err := d.pipeline.Databases.Fetch(d.table, keys, first, func(i int, row []byte) {
			a := answers[i]
			if a.found && doubled == nil {
				doubled = fmt.Errorf("table %s: %s has several rows with %s; the PRIMARY KEY must be unique in the database", d.table.Name, d.table.Options.Database.Table, d.keyText(keys, first[i]))
			}
			if a.found, a.flaw = true, value.CheckSize(len(row), total); a.flaw == nil {
				a.row, a.flaw = d.convert(row)
				total += len(a.row)
			} else if len(row) <= value.MaxBytes {
				a.asked -= d.cache.ttl // it would fit another time, and so is not cached
			}
			if a.flaw != nil {
				a.flaw = d.flawed(keys, first[i], a.flaw)
			}
		})
		if err != nil {
			return 0, err
		} else if doubled != nil {
			return 0, doubled
		}
		d.queries.Add(1)
		d.misses.Add(int64(asked))
		d.cache.put(answers[:asked], now)
		answers, first = answers[asked:], first[asked:]
	}
	return len(wanted), nil
}

var onlyRow = []int32{0}

func (d *databaseLookup) convert(row []byte) (stored []byte, err error) {
	d.decoder.Reset(1)
	if err := d.decoder.Decode(row, 0); err != nil {
		return nil, err
	}
	columns := d.carried.eval(&d.frame, d.begin(d.reads, 1, onlyRow, nil))
	if len(d.survivors(onlyRow)) == 0 {
		return nil, d.failed.byRow[0]
	}
	for _, c := range columns {
		stored = c.AppendStored(stored, 0)
	}
	return stored, nil
}

func (d *databaseLookup) flawed(keys []*value.Column, row int32, flaw error) error {
	return fmt.Errorf("the row of table %s with %s does not fit: %s", d.table.Name, d.keyText(keys, row), flaw.Error())
}

func (d *databaseLookup) keyText(keys []*value.Column, row int32) string {
	var parts []string
	for i, name := range d.table.PrimaryKey {
		parts = append(parts, name+" = "+clip(string(keys[i].AppendJSON(nil, int(row))), 100))
	}
	return strings.Join(parts, " and ")
}
