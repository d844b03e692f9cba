package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// maxQueryName leaves room in a topic's name for the cluster and the kind.
const maxQueryName = 180

type compiler struct {
	Script
	defaults Defaults
	places   map[*Query]int
	terms    int
}

// Compile checks a whole script and plans its queries. The error, if any, is an *Error.
func Compile(script string, defaults Defaults) (compiled *Script, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			mistake, ok := cause.(*Error)
			if !ok {
				mistake = &Error{Message: fmt.Sprintf("weir cannot compile this script, which is a bug in weir: %v", cause)}
			}
			mistake.locate(script)
			compiled, err = nil, mistake
		}
	}()
	if len(script) > MaxScriptBytes {
		fail(0, "", "the script is longer than the limit of %d MB", MaxScriptBytes>>20)
	}
	p := parser{script: script, tokens: lex(script)}
	c := compiler{defaults: defaults, places: map[*Query]int{}}
	for _, s := range p.statements() {
		switch s := s.(type) {
		case option:
			s.check(c.defaults.Set(s.name.text, s.value.text))
		case *createStream:
			c.declare(s)
		case *insertStatement:
			c.insert(s)
		case *selectStatement:
			c.add(c.plan(s, false), c.unusedName("select"), s.at)
		}
	}
	c.order()
	return &c.Script, nil
}

func (o option) check(err error) {
	if errors.As(err, &unknownName{}) {
		fail(o.name.at, "", "%v", err)
	} else if err != nil {
		fail(o.value.at, "", "%v", err)
	}
}

func (c *compiler) stream(name token) *Stream {
	i := slices.IndexFunc(c.Streams, func(s *Stream) bool { return s.Name == name.text })
	if i < 0 {
		i = slices.IndexFunc(c.Streams, func(s *Stream) bool { return name.matches(s.Name) })
	}
	if i < 0 {
		return nil
	}
	return c.Streams[i]
}

func (c *compiler) source(name token) *Stream {
	if s := c.stream(name); s != nil {
		return s
	}
	var names []string
	for _, s := range c.Streams {
		names = append(names, s.Name)
	}
	if near := suggest.Nearest(name.text, names); near != "" {
		fail(name.at, "Did you mean "+near+"?", "stream %s is not declared", name)
	}
	fail(name.at, declareHint(name.text), "stream %s is not declared, and inferring its columns is not supported yet", name)
	return nil
}

func (c *compiler) declare(s *createStream) {
	if old := c.stream(s.name); old != nil && s.ifNotExists {
		return
	} else if old != nil {
		fail(s.name.at, "Declare a stream once, before the statements that use it.", "stream %s already exists", s.name)
	}
	stream := &Stream{Name: s.name.text, Columns: s.columns, Options: c.defaults.stream, Declared: true}
	options := &stream.Options
	places := map[string]int{}
	if i := slices.IndexFunc(s.options, func(o option) bool { return strings.EqualFold(o.name.text, "time_zone") }); i > 0 {
		s.options[0], s.options[i] = s.options[i], s.options[0] // first, since start is read in it
	}
	for _, o := range s.options {
		name := strings.ToLower(o.name.text)
		if _, twice := places[name]; twice {
			fail(o.name.at, "", "%s is given twice", name)
		}
		places[name] = o.value.at
		o.check(options.set(name, o.value.text, nil))
	}
	if at, given := places["timestamp"]; given {
		column := stream.column(options.Timestamp, at)
		if column.Type != value.Timestamp {
			fail(at, "Declare it as TIMESTAMP, which also reads numbers since 1970.", "the timestamp column %s is a %s", column.Name, column.Type)
		}
		options.Timestamp = column.Name
	} else {
		stream.adoptDefaultTimestamp()
	}
	for _, name := range options.Key {
		stream.column(name, max(places["key"], s.name.at))
	}
	c.register(stream, s.name)
}

// adoptDefaultTimestamp keeps the timestamp that SET gave only if the stream has such a column.
func (s *Stream) adoptDefaultTimestamp() {
	i := findField(s.Columns, s.Options.Timestamp)
	if s.Options.Timestamp = ""; i >= 0 && s.Columns[i].Type == value.Timestamp {
		s.Options.Timestamp = s.Columns[i].Name
	}
}

func findField(fields []value.Field, name string) int {
	if i := slices.IndexFunc(fields, func(f value.Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, func(f value.Field) bool { return strings.EqualFold(f.Name, name) })
}

func (s *Stream) column(name string, at int) value.Field {
	i := findField(s.Columns, name)
	if i < 0 {
		var names []string
		for _, f := range s.Columns {
			names = append(names, f.Name)
		}
		fail(at, columnHint(name, names), "stream %s has no column %q", s.Name, name)
	}
	return s.Columns[i]
}

func (c *compiler) register(s *Stream, name token) {
	if s.Options.Topic == "" {
		s.Options.Topic = s.Name
		if err := CheckTopic(s.Name); err != nil {
			fail(name.at, "Or name its topic: WITH (topic = '...').", "%v", err)
		}
	}
	c.Streams = append(c.Streams, s)
}

func (c *compiler) insert(s *insertStatement) {
	q := c.plan(s.query, true)
	if q.Target = c.stream(s.target); q.Target == nil {
		q.Target = &Stream{Name: s.target.text, Options: c.defaults.stream}
		q.Target.Options.Timestamp = "" // its time comes from its writers
		for _, o := range q.Outputs {
			q.Target.Columns = append(q.Target.Columns, value.Field{Name: o.Name, Type: o.Expr.Type})
			if o.Expr.Type == value.Unknown {
				q.Target.Columns[len(q.Target.Columns)-1].Type = value.String
			}
		}
		c.register(q.Target, s.target)
	}
	fitTarget(q, s)
	name := s.name.text
	if name == "" {
		name = c.unusedName(q.Target.Name)
	} else if c.unusedName(name) != name {
		fail(s.name.at, "", "there is already a query called %s", s.name)
	}
	if CheckTopic(name) != nil || len(name) > maxQueryName {
		fail(max(s.name.at, s.target.at), "Name it with CREATE QUERY name AS INSERT INTO ...",
			"%q cannot name a query: use up to %d ASCII letters, digits, dots, dashes and underscores", name, maxQueryName)
	}
	c.add(q, name, s.target.at)
}

// fitTarget gives the outputs the target's names: by position if it was declared, else by name.
func fitTarget(q *Query, s *insertStatement) {
	target := q.Target
	if len(q.Outputs) != len(target.Columns) {
		fail(s.target.at, "", "stream %s has %d columns, but the query gives %d", target.Name, len(target.Columns), len(q.Outputs))
	}
	for i, o := range q.Outputs {
		if target.Declared {
			q.Outputs[i].Name = target.Columns[i].Name
		}
		column := target.column(q.Outputs[i].Name, s.target.at)
		if slices.ContainsFunc(q.Outputs[:i], func(have Output) bool { return have.Name == column.Name }) {
			fail(s.target.at, "", "the query gives column %s of stream %s twice", column.Name, target.Name)
		}
		q.Outputs[i] = Output{column.Name, coerce(o.Expr, column.Type, s.target.at)}
		if t := q.Outputs[i].Expr.Type; t != column.Type && (t != value.Bigint || column.Type != value.Double) {
			fail(s.target.at, "Columns are taken in order; check the order and the types.",
				"column %s of stream %s is a %s, but the query gives it %s, a %s", column.Name, target.Name, column.Type, o.Name, t)
		}
	}
	last := q.Last()
	if len(target.Options.Key) == 0 {
		if last != nil {
			q.Key = last.keyColumns(q.Outputs) // under their new names
		}
		return
	}
	q.Key = nil
	for _, name := range target.Options.Key {
		name = target.column(name, s.target.at).Name
		q.Key = append(q.Key, q.Outputs[slices.IndexFunc(q.Outputs, func(o Output) bool { return o.Name == name })])
	}
	for _, k := range q.Key {
		if last != nil && last.Window == nil && k.Expr.Uses(func(in *expr.Expr) bool { return in.Index >= len(last.Keys) }) {
			fail(s.target.at, "Use GROUP BY columns.", "the key of a running total cannot be %s, which changes", k.Name)
		}
	}
}

func (c *compiler) unusedName(base string) string {
	name := base
	for n := 2; slices.ContainsFunc(c.Queries, func(q *Query) bool { return q.Name == name }); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	return name
}

func (c *compiler) add(q *Query, name string, at int) {
	if len(c.Queries) == maxQueries {
		fail(at, "", "a script has at most %d queries", maxQueries)
	}
	q.Name, c.places[q] = name, at
	c.Queries = append(c.Queries, q)
}
