package sql

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir/internal/value"
)

// maxQueryName leaves room in a topic's name for the cluster and the kind.
const maxQueryName = 180

func (c *compiler) insert(s *insertStatement) {
	var q *Query
	if mistake, awaited := c.try(func() { q = c.planInsert(s) }); mistake != nil {
		c.postpone(s, mistake, awaited)
		return
	}
	c.add(q, q.Name, max(s.name.at, s.target.at))
}

func (c *compiler) target(s *insertStatement) *Stream {
	if c.view(s.target) != nil {
		fail(s.target.at, "", "%s is a view, and cannot be written", s.target)
	}
	target := c.declared(s.target)
	if target == nil {
		target = &Stream{Name: s.target.text, Options: c.defaults.stream}
		target.settleTopic(s.target)
	}
	if target.InDatabase() {
		fail(s.target.at, "INSERT INTO a stream, and have the JDBC sink of Kafka Connect copy its topic to the database.", "table %s is in a database, which weir only reads", s.target)
	}
	if target.Options.Path != "" {
		fail(s.target.at, "", "table %s comes from a file, and cannot be written", s.target)
	}
	return target
}

func (c *compiler) planInsert(s *insertStatement) *Query {
	target := c.target(s)
	name := c.queryName(s, target)
	if c.Stored != nil && !s.orReplace {
		c.stored = sync.OnceValue(func() []Object {
			if d, ok := c.Stored(name, target.Options.Topic); ok && d.SameStatement(s.text) {
				return d.Uses
			}
			return nil
		})
	}
	q := c.plan(s.query, true)
	c.stored = nil
	if read := c.stream(s.target); read != nil {
		target = read
	} else {
		c.Streams = append(c.Streams, target)
	}
	q.Name, q.Target, q.Exclusive = name, target, s.name.text != "" && !s.orReplace
	q.Definition = Definition{Name: name, SQL: s.text, Set: map[string]string{}}
	maps.Copy(q.Definition.Set, c.defaults.given)
	switch {
	case len(target.Columns) > 0:
		target.times = writeTimes(slices.DeleteFunc(readTimes(target.times), func(t namedTime) bool { return !slices.Contains(q.times, t) }))
		q.Definition.Uses = []Object{target.Object()}
	case target.Declared:
		target.takeColumns(q, s.target)
		q.Definition.Uses = []Object{target.Declaration()}
	default:
		maps.Copy(q.Definition.Set, c.defaults.stream.given)
		target.takeColumns(q, s.target)
	}
	selected := slices.Clone(q.Outputs)
	if fitTarget(q, s); q.Folder() != "" {
		c.fitFolder(q, selected, s.target.at)
	}
	checkKeyFormat(q, s.target.at)
	return q
}

func (c *compiler) queryName(s *insertStatement, target *Stream) string {
	name := cmp.Or(c.Name, s.name.text)
	if name == "" {
		name = c.unusedName(target.Name)
	} else if c.unusedName(name) != name {
		fail(s.name.at, "", "there is already a query called %s", s.name)
	}
	if CheckTopic(name) != nil || len(name) > maxQueryName {
		fail(max(s.name.at, s.target.at), "Name it with CREATE QUERY name AS INSERT INTO ...",
			"%q cannot name a query: use up to %d ASCII letters, digits, dots, dashes and underscores", name, maxQueryName)
	}
	return name
}

// takeColumns gives a target the columns of its first writer. Its time comes from its writers too, unless it names a column itself.
func (s *Stream) takeColumns(q *Query, name token) {
	var columns []value.Field
	for _, o := range q.Outputs {
		if columns = append(columns, value.Field{Name: o.Name, Type: o.Expr.Type}); o.Expr.Type == value.Unknown {
			columns[len(columns)-1].Type = value.String
		}
	}
	s.Options.Timestamp, s.implied, s.Declared, s.times = s.ownTimestamp, true, false, writeTimes(q.times)
	s.setColumns(columns, name)
}

// define completes the definitions, once it is known which streams hold changes.
func (c *compiler) define() {
	for _, q := range c.Queries {
		if q.Target == nil {
			continue
		}
		for i := range q.Definition.Uses {
			q.Definition.Uses[i].Changes = false // what others write to its target is no part of a query
		}
		for _, s := range slices.Concat(q.Sources, q.Databases) {
			if o := s.used(); !slices.Contains(q.Definition.Uses, o) {
				q.Definition.Uses = append(q.Definition.Uses, o)
			}
		}
		q.Definition.Uses = append(q.Definition.Uses, q.views...)
	}
}
