// Package sql turns a script into typed plans. It knows nothing of Kafka or stored state.
// It is part of weir's engine and not for outside use.
//
// A plan is a tree of operations, whose leaves scan streams. Filters and select lists are not
// operations: they are written out into the expressions of whatever takes their rows.
package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// Script is a compiled script.
type Script struct {
	// Queries are in the order written, except that a stream's writers come before its readers.
	Queries []*Query
	// Streams are all that it declares or uses. Several can have one name.
	Streams []*Stream
	// Declarations are those of its own CREATE STREAM and CREATE TABLE statements.
	Declarations []*Stream
	Drops        []Drop
	Answers      []Answer
	Warnings     []Warning
	Postponed    []Postponed

	views []*view
}

// Objects are what the script declares.
func (s *Script) Objects() (objects []Object) {
	for _, stream := range s.Declarations {
		objects = append(objects, stream.Declaration())
	}
	for _, v := range s.views {
		if !v.adopted {
			objects = append(objects, v.Object)
		}
	}
	return objects
}

// Warning is a risk that matters if the query's input never ends.
type Warning struct {
	Query *Query
	Text  string
}

// Stream is a topic and how to read and write it. With a PrimaryKey it is a TABLE.
type Stream struct {
	Name       string
	Columns    []value.Field
	PrimaryKey []string
	Options    StreamOptions
	Declared   bool
	// Writers are the script's queries that insert into it.
	Writers []*Query

	// See Object for the first four.
	implied, inferred, changes bool
	times                      string
	// hidden means that later statements cannot refer to it.
	hidden bool
	// ownTimestamp is the option of a stream declared with no columns, if it is not just a default.
	ownTimestamp string
	// stoodIn is for a table in a database, and declaredAs is its statement if that left the columns or the key out.
	stoodIn    bool
	declaredAs string
}

// Changes reports whether each of the stream's rows replaces the one before it with the same key.
func (s *Stream) Changes() bool {
	return len(s.PrimaryKey) > 0 || slices.ContainsFunc(s.Writers, (*Query).Changes) || s.changes && len(s.Writers) == 0
}

// Role is what a query does with a source.
type Role uint8

// The roles. A table is read for its Latest rows, or for the Versions that held at some time.
const (
	Rows Role = iota
	Latest
	Versions
)

// Source is a stream as one query reads it: once, however often the SQL names it.
type Source struct {
	*Stream
	Role Role
	// Reads are the stream's columns that the query uses, which are the columns of its scans.
	Reads []Read
	// TimeColumn is the event time's place in Reads, or -1 if the stream has no timestamp option.
	TimeColumn int
	// Counted means that its rows go into state, where changes would count twice.
	Counted bool

	places map[value.Field]int
	scans  int
	at     int
}

// Query is one continuous query.
type Query struct {
	Name     string
	Settings Settings
	Place    Place
	// Definition is set if there is a Target. Exclusive means CREATE QUERY with no OR REPLACE.
	Definition Definition
	Exclusive  bool

	// Sources are in the order of their topics.
	Sources []*Source
	// Databases are the tables that are asked for rows, and so are not among the Sources.
	Databases []*Source
	// Stateful lists the operations that keep state, each after those whose rows it takes.
	Stateful []*Node

	// Input is where the results come from. Outputs, Key, Sort and Envelope are expressions over its rows.
	Input
	Outputs []Output
	// Key gives each row's Kafka key. If it is empty, rows that have come straight from records keep theirs.
	Key []Output
	// Sort orders printed rows of one time.
	Sort []*expr.Expr
	// Envelope is the key, headers and partition of a row's record, if they have to come through state.
	Envelope []*expr.Expr
	// Limit is NoLimit, or the number of rows after which the query ends.
	Limit int64
	// Once means that only the first of each group's changes is a result.
	Once bool
	// NeedsEnd, unless it is nil, is the mistake that the query is if its input never ends.
	NeedsEnd error
	// NeedsFiles is the same for a query that is a mistake unless it reads regular files with no broker.
	NeedsFiles error

	// Target is nil if the rows are printed.
	Target *Stream

	changes  bool
	groupKey []Output
	bounds   []Output // of the results' windows
	times    []namedTime
	views    []Object

	customs Customs
}

// NoLimit is the Limit of a query without one.
const NoLimit = -1

// Output is a named column of a result.
type Output struct {
	Name string
	Expr *expr.Expr
}

// Last returns the aggregation whose rows are the results, or nil.
func (q *Query) Last() *Aggregation { return q.From.Aggregation }

// Changes reports whether each row replaces the one before it with the same key.
func (q *Query) Changes() bool { return q.changes }

// Windowed reports whether its rows are in windows.
func (q *Query) Windowed() bool { return len(q.bounds) > 0 }

// Counts reports whether the query would count a topic's rows twice, if they were changes.
func (q *Query) Counts(topic string) bool {
	return slices.ContainsFunc(q.Sources, func(s *Source) bool { return s.Counted && s.Options.Topic == topic })
}

// WithBounds returns the query with its window's start and end in front, unless they are selected.
func (q *Query) WithBounds() *Query { return q.withBounds(true) }

func (q *Query) withBounds(anyName bool) *Query {
	shown := *q
	for _, b := range slices.Backward(q.bounds) {
		if !slices.ContainsFunc(q.Outputs, func(o Output) bool { return o.Name == b.Name || anyName && o.Expr.Identity() == b.Expr.Identity() }) {
			shown.Outputs = append([]Output{b}, shown.Outputs...)
		}
	}
	return &shown
}

// Over gives the query's columns, with its window's bounds, and its HAVING, as expressions over the
// rows of one of its operations. It can if nothing but ranking comes after that. Ranks are then NULL.
func (q *Query) Over(n *Node) (outputs []Output, having *expr.Expr, ok bool) {
	outputs, having = slices.Clone(q.withBounds(false).Outputs), q.Filter
	for at := q.From; at != n; at = at.Inputs[0].From {
		if at.Op != Ranking {
			return nil, nil, false
		}
		in := at.Inputs[0]
		start := slices.Index(in.From.Own[max(len(in.From.Own)-2, 0):], boundFields[0])
		for i, o := range outputs {
			outputs[i].Expr = o.Expr.Rewrite(func(column *expr.Expr) *expr.Expr {
				switch bound := column.Index - len(rankerNames); {
				case column.Index >= len(at.Own):
					return in.Carried[column.Index-len(at.Own)]
				case bound >= 0 && start == 0:
					return in.From.own(len(in.From.Own) - 2 + bound)
				}
				return expr.NewConstant(column.Type)
			})
		}
		having = in.Filter
	}
	return outputs, having, true
}
