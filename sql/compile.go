package sql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/suggest"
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
	c.register(s.stream(c.defaults.stream), s.name)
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
