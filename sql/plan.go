// Package sql turns a script into typed plans. It knows nothing of Kafka or stored state.
// It is part of weir's engine and not for outside use.
//
// Subqueries are written out into the query around them, so a plan is flat: the used columns of
// one stream, any number of aggregations, and a result.
package sql

import (
	"slices"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// Script is a compiled script.
type Script struct {
	// Queries are in the order written, except that a stream's writers come before its readers.
	Queries []*Query
	// Streams are all that it declares or uses. Several can have one name.
	Streams []*Stream
	// Declarations are those of its own CREATE STREAM statements.
	Declarations []*Stream
	Drops        []Drop
	Answers      []Answer
	Warnings     []Warning
}

// Warning is a risk that matters if the query's input never ends.
type Warning struct {
	Query *Query
	Text  string
}

// Stream is a topic and how to read and write it.
type Stream struct {
	Name     string
	Columns  []value.Field
	Options  StreamOptions
	Declared bool
	// Writers are the script's queries that insert into it.
	Writers []*Query

	// See Object for the first three.
	implied, inferred, changes bool
	// hidden means that later statements cannot refer to it.
	hidden bool
	// ownTimestamp is the option of a stream declared with no columns, if it is not just a default.
	ownTimestamp string
}

// Query is one continuous query.
type Query struct {
	Name     string
	Settings Settings
	Place    Place
	// Definition is set if there is a Target. Exclusive means CREATE QUERY with no OR REPLACE.
	Definition Definition
	Exclusive  bool

	Source *Stream
	// Reads are the source's columns that the query uses, which the first step's inputs index.
	Reads []Read
	// TimeColumn is the event time's place in Reads, or -1 if the source has no timestamp option.
	TimeColumn int

	// Aggregations each read the rows of the one before, as does the result.
	Aggregations []*Aggregation
	Filter       *expr.Expr // may be nil
	Outputs      []Output
	// Key gives each row's Kafka key. If it is empty and there is no aggregation, rows keep their own.
	Key []Output
	// Limit is NoLimit, or a number of rows: for each window if there are windows, else in all.
	Limit int64

	// Target is nil if the rows are printed.
	Target *Stream

	changes bool
}

// NoLimit is the Limit of a query without one.
const NoLimit = -1

// Output is a named column of a result.
type Output struct {
	Name string
	Expr *expr.Expr
}

// Aggregation groups rows. Its own rows are the keys, the calls, and with a window, its start and end.
// Keys and calls are sorted, so that their order in the SQL is no part of what state means.
type Aggregation struct {
	Filter *expr.Expr // may be nil
	Window *Window    // nil for a running total
	Keys   []Output
	Args   []*expr.Expr
	Calls  []aggregator.Call

	written []Output // the key columns, in the order of GROUP BY
}

// Last returns the final aggregation, or nil.
func (q *Query) Last() *Aggregation {
	if len(q.Aggregations) == 0 {
		return nil
	}
	return q.Aggregations[len(q.Aggregations)-1]
}

// Changes reports whether each row replaces the one before it with the same key.
func (q *Query) Changes() bool { return q.changes }

// Changes reports whether the script writes changes to the stream.
func (s *Stream) Changes() bool {
	for _, w := range s.Writers {
		if w.Changes() {
			return true
		}
	}
	return s.changes && len(s.Writers) == 0
}

// WithBounds returns the query with its window's start and end in front, unless they are selected.
func (q *Query) WithBounds() *Query { return q.withBounds(true) }

// WithNamedBounds is WithBounds, but adds them even if they are selected under other names.
func (q *Query) WithNamedBounds() *Query { return q.withBounds(false) }

func (q *Query) withBounds(anyName bool) *Query {
	last := q.Last()
	if last == nil || last.Window == nil {
		return q
	}
	shown := *q
	for i, b := range slices.Backward(bounds) {
		column := expr.NewInput(len(last.Keys)+len(last.Calls)+i, b.Name, value.Timestamp)
		if !slices.ContainsFunc(q.Outputs, func(o Output) bool { return o.Name == b.Name || anyName && o.Expr.Identity() == column.Identity() }) {
			shown.Outputs = append([]Output{{b.Name, column}}, shown.Outputs...)
		}
	}
	return &shown
}

// UpTo returns a query whose result is the keys and aggregates of one of q's aggregations.
func (q *Query) UpTo(aggregation int) *Query {
	a, part := q.Aggregations[aggregation], *q
	part.Aggregations, part.Filter, part.Outputs = q.Aggregations[:aggregation+1], nil, nil
	for i, k := range a.Keys {
		part.Outputs = append(part.Outputs, Output{k.Name, expr.NewInput(i, k.Name, k.Expr.Type)})
	}
	for i, c := range a.Calls {
		t, _ := c.Func.Result(c.Arg)
		part.Outputs = append(part.Outputs, Output{c.Name, expr.NewInput(len(a.Keys)+i, c.Name, t)})
	}
	return &part
}

// Aggregates reports whether the query would count its input twice, if that were changes.
func (q *Query) Aggregates() bool { return len(q.Aggregations) > 0 }

// Objects are what the script declares.
func (s *Script) Objects() (objects []Object) {
	for _, stream := range s.Declarations {
		objects = append(objects, stream.Declaration())
	}
	return objects
}
