package sql

import (
	"github.com/weir/weir/internal/value"
)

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
