package sql

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/dburl"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/value"
)

const (
	defaultCacheTTL  = 60_000
	defaultCacheSize = 64 << 20
)

// DatabaseOptions are those of a TABLE whose rows are in PostgreSQL.
type DatabaseOptions struct {
	URL                 dburl.URL
	Table               string
	CacheTTL, CacheSize int64
}

var databaseOptions = map[string]func(o *DatabaseOptions, text string) error{
	"url": func(o *DatabaseOptions, text string) (err error) {
		o.URL, err = dburl.Parse(text)
		return err
	},
	"table": func(o *DatabaseOptions, text string) error {
		if o.Table = text; text == "" || strings.ContainsRune(text, 0) {
			return errors.New("it must name a table or a view, such as 'public.customers'")
		}
		return nil
	},
	"cache_ttl": func(o *DatabaseOptions, text string) error { return setDuration(&o.CacheTTL, text, 0, "") },
	"cache_size": func(o *DatabaseOptions, text string) (err error) {
		o.CacheSize, err = memory.ParseSize(text)
		return err
	},
}

func init() {
	for name, set := range databaseOptions {
		streamOptions[name] = func(o *StreamOptions, text string) error { return set(&o.Database, text) }
	}
}

// besideDatabase are the other options that such a table takes: how to read times, and a file that stands in for it.
var besideDatabase = []string{"time_zone", "time_unit", "time_format", "format", "delimiter", "decimal", "header", "encoding"}

// InDatabase reports whether the stream is a TABLE with a url.
func (s *Stream) InDatabase() bool { return s.Options.Database.URL.Address != "" }

// StoodIn reports whether it is one whose rows come from somewhere else in this run.
func (s *Stream) StoodIn() bool { return s.stoodIn }

func (s *Stream) queried() bool { return s.InDatabase() && !s.stoodIn }

// Database returns the table of a Lookup that asks a database, and otherwise nil. Such a Lookup keeps no state.
func (n *Node) Database() *Source {
	if n.Op == Lookup && n.Inputs[1].From.Source.queried() {
		return n.Inputs[1].From.Source
	}
	return nil
}

// namesDatabase reports whether the rest of the statement has one of a database's options.
func (p *parser) namesDatabase() bool {
	for i := 0; p.ahead(i).kind != endToken && !p.ahead(i).is(";"); i++ {
		if databaseOptions[strings.ToLower(p.ahead(i).text)] != nil && p.ahead(i+1).is("=") {
			return true
		}
	}
	return false
}

// checkDatabase completes the options of a database, and reports whether the statement has any.
func (s *createStream) checkDatabase(stream *Stream, places map[string]int) bool {
	options := &stream.Options
	unfit := func(name, _ string) bool {
		return databaseOptions[name] == nil && !slices.Contains(besideDatabase, name)
	}
	for _, o := range s.options {
		switch name := strings.ToLower(o.name.text); {
		case databaseOptions[name] != nil && !s.table:
			fail(o.name.at, "To read a database's changes as a stream, bring them into a topic with Kafka Connect.", "only a TABLE takes the %s option", name)
		case databaseOptions[name] != nil && !stream.InDatabase():
			fail(o.name.at, "Add url = 'postgres://USER@HOST/DATABASE'.", "%s is for a table in a database", name)
		case stream.InDatabase() && s.table && unfit(name, ""):
			fail(o.name.at, "Leave it out.", "a table in a database takes no %s option", name)
		}
	}
	if !stream.InDatabase() {
		return false
	}
	maps.DeleteFunc(options.given, unfit) // what SET gave
	d := options.Database
	if _, given := places["cache_ttl"]; !given {
		d.CacheTTL = defaultCacheTTL
	}
	d.Table, d.CacheSize = cmp.Or(d.Table, stream.Name), cmp.Or(d.CacheSize, defaultCacheSize)
	options.Database, options.Topic, options.Timestamp, options.Key = d, stream.Name, "", nil
	stream.setPrimaryKey(s.primaryKey)
	return true
}

// setPrimaryKey spells the names as the columns do, if there are any yet.
func (s *Stream) setPrimaryKey(names []token) {
	s.PrimaryKey = nil
	for _, name := range names {
		column := name.text
		if len(s.Columns) > 0 {
			column = s.column(name.text, name.at).Name
		}
		if slices.Contains(s.PrimaryKey, column) {
			fail(name.at, "", "the primary key has %s twice", name)
		}
		s.PrimaryKey = append(s.PrimaryKey, column)
	}
}

// admit settles where a table of a database gets its rows, if it may get any.
func (c *compiler) admit(s *Stream, name token) {
	if s.stoodIn = s.InDatabase() && c.StandsIn != nil && c.StandsIn(s); s.queried() && c.CheckDatabase != nil {
		if err := c.CheckDatabase(s); err != nil {
			fail(name.at, "", "table %s: %v", s.Name, err)
		}
	}
}

// databaseTable returns a table with its columns and key. Those that it does not declare are the ones stored with the query, or else the database's.
func (c *compiler) databaseTable(s *Stream, name token) *Stream {
	if c.admit(s, name); len(s.Columns) > 0 && len(s.PrimaryKey) > 0 {
		return s
	}
	var stored []Object
	if c.stored != nil {
		stored = c.stored()
	}
	if i := slices.IndexFunc(stored, func(o Object) bool { return o.Inferred && o.Kind == TableKind && o.Name == s.Name }); i >= 0 {
		own, old := *s, stored[i].parse()
		own.hidden = true // another query may have been given other columns
		own.complete(old.Columns, old.PrimaryKey, name)
		c.Streams = append(c.Streams, &own)
		return &own
	}
	if s.stoodIn || c.Describe == nil {
		fail(name.at, "Declare them. DESCRIBE gives the statement, where the database can be reached.", "with no database to ask, table %s needs its columns and its primary key", name)
	}
	columns, key, err := c.Describe(s)
	if err != nil {
		panic(&Error{at: name.at, Message: err.Error(), cause: err})
	}
	s.complete(columns, key, name)
	return s
}

func (s *Stream) complete(columns []value.Field, key []string, name token) {
	s.declaredAs, s.inferred = s.ddl(s.Columns), true
	if len(s.Columns) == 0 {
		s.Columns = columns
	}
	if len(s.PrimaryKey) > 0 {
		key = s.PrimaryKey
	} else if len(key) == 0 {
		fail(name.at, "Add PRIMARY KEY (column) to its declaration.", "%s has no primary key or unique index to look rows up by", s.Options.Database.Table)
	}
	var names []token
	for _, column := range key {
		if i := findField(columns, column); i >= 0 && findField(s.Columns, column) < 0 {
			s.Columns = append(slices.Clip(s.Columns), columns[i])
		}
		names = append(names, token{kind: quotedToken, text: column, at: name.at})
	}
	s.setPrimaryKey(names)
}

// used is the stream as a query's definition has it. One that is stood in for is an ordinary table, whose rows are state.
func (s *Stream) used() Object {
	plain := *s
	if s.stoodIn {
		plain.Options.given = maps.Clone(s.Options.given)
		maps.DeleteFunc(plain.Options.given, func(name, _ string) bool { return databaseOptions[name] != nil })
	}
	return plain.Object()
}

// separateDatabases takes the tables that are asked, and not read, out of the query's sources.
func (q *Query) separateDatabases() {
	for _, s := range q.Sources {
		if !s.InDatabase() {
			continue
		} else if s.Role == Rows {
			fail(s.at, "JOIN it to a stream. For all its rows, or its changes, bring them into a topic with Kafka Connect.",
				"table %s is in a database, where rows are only looked up by their key", s.Name)
		}
		if i := slices.IndexFunc(s.Reads, func(r Read) bool { return r.Hidden != NotHidden }); i >= 0 {
			fail(s.at, "", "table %s is in a database, so its rows have no %s", s.Name, s.Reads[i].Name)
		}
		if s.queried() {
			q.Databases = append(q.Databases, s)
		}
	}
	q.Sources = slices.DeleteFunc(q.Sources, (*Source).queried)
}

// avoidBroadcast keeps a query from a topology under which it could lose rows. Every server would look a record up
// for itself, and two that got different rows would not agree on which of them is to have it.
func (c *compiler) avoidBroadcast(q *Query) {
	if q.Settings.Topology != Broadcast || len(q.Databases) == 0 {
		return
	}
	found := map[*Node][]bool{} // which columns depend on a database
	depends := func(in *Input, e *expr.Expr) bool {
		return found[in.From] != nil && e.Uses(func(column *expr.Expr) bool { return found[in.From][column.Index] })
	}
	routed := false
	q.From.walk(func(n *Node) {
		keyed := slices.ContainsFunc(n.Inputs, func(in *Input) bool {
			return slices.ContainsFunc(in.Keys, func(k Output) bool { return depends(in, k.Expr) })
		})
		if n.Op == Scan || n.Op > Lookup {
			routed = routed || keyed
			return
		}
		columns := slices.Repeat([]bool{n.Op == Unnest && depends(n.Inputs[0], n.Inputs[0].Args[0])}, len(n.Own))
		for side, in := range n.Inputs {
			for i, e := range in.Carried {
				if n.Op == Union && side > 0 {
					columns[len(n.Own)+i] = columns[len(n.Own)+i] || depends(in, e)
				} else {
					columns = append(columns, depends(in, e) || side == 1 && (keyed || n.Database() != nil && n.takesRecords()))
				}
			}
		}
		found[n] = columns
	})
	if routed {
		q.Settings.Topology = Shuffle
		c.Warnings = append(c.Warnings, Warning{q, q.Name + ": it groups or joins by what it finds in a database, on which servers could disagree, so its topology is shuffle and not broadcast"})
	}
}

// takesRecords reports whether any of the operation's rows come straight from a stream, through no state.
func (n *Node) takesRecords() bool {
	return n.Op == Scan && n.Source.Role == Rows || n.Op <= Lookup && slices.ContainsFunc(n.Inputs, func(in *Input) bool { return in.From.takesRecords() })
}

func (x *explainer) database(s *Source) {
	d := s.Options.Database
	x.line("query", "%s of %s, for the keys that are not cached, in batches", d.Table, d.URL)
	x.line("select", "%s", list(s.Reads, func(f Read) string { return f.Name + " " + f.Type.String() }))
	if d.CacheTTL == 0 {
		x.line("cache", "none")
	} else {
		x.line("cache", "rows and absent keys for %s, in up to %d MB", value.FormatDuration(d.CacheTTL), d.CacheSize>>20)
	}
}
