package sql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/value"
)

// Env is what a script is compiled in.
type Env struct {
	Defaults Defaults
	Customs  Customs
	// Known and Submitted are the catalog. A script's own declarations come first.
	Known     []Object
	Submitted []Definition
	// Infer finds the columns of a source that has none. It may be nil.
	Infer func(s *Stream) ([]value.Field, error)
	// ReadFile reads a schema's. If it is nil, streams are left without their local schemas.
	ReadFile func(path string) (string, error)
	// Describe finds the columns and the key of a table in a database. StandsIn says whether such a table's rows come
	// from a file or a test instead, and CheckDatabase refuses one that may not be connected to. Each may be nil.
	Describe      func(s *Stream) (columns []value.Field, key []string, err error)
	StandsIn      func(s *Stream) bool
	CheckDatabase func(s *Stream) error
	// Stored finds what a query that writes to a topic was last defined as. While its statement
	// stays the same, it keeps the columns that were inferred then. It may be nil.
	Stored func(query, topic string) (Definition, bool)
	// Spell gives an unquoted name the letter case of the topic that it means. It may be nil.
	Spell func(name string) string
	// Postpones, if it is set, says whether a query may wait for records to infer columns from. Waiting are those of the catalog that do.
	Postpones func(query string) bool
	Waiting   []Postponed
	// Name, if it is set, is that of the script's one INSERT INTO.
	Name string
}

type compiler struct {
	Script
	Env
	planning
	script   string
	defaults Defaults
	places   map[*Query]int
	terms    int
	stored   func() []Object // with the query being planned; it may ask the brokers, and may be nil
}

// Compile checks a whole script and plans its queries. The error, if any, is an *Error.
func (env Env) Compile(script string) (*Script, error) {
	return env.compile(script, func(*compiler) {})
}

func (env Env) compile(script string, prepare func(*compiler)) (compiled *Script, err error) {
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
	p := parser{script: script, tokens: lex(script), customs: env.Customs}
	refuseDialects(script, p.tokens)
	c := compiler{Env: env, script: script, defaults: env.Defaults, places: map[*Query]int{}}
	prepare(&c)
	for _, s := range p.statements() {
		c.statement(s)
	}
	c.order()
	c.define()
	for i, a := range c.Answers {
		if a.explained != nil {
			c.Answers[i].Text = a.explained.Explain()
		}
	}
	return &c.Script, nil
}

func (c *compiler) statement(s statement) {
	switch s := s.(type) {
	case option:
		s.check(c.defaults.Set(s.name.text, s.value.text))
	case *createStream:
		c.declare(s)
	case *createView:
		c.declareView(s)
	case *insertStatement:
		c.insert(s)
	case *selectStatement:
		c.add(c.plan(s, false), c.unusedName("select"), s.at)
	case *dropStatement:
		c.drop(s)
	case *showStatement:
		c.Answers = append(c.Answers, c.show(s))
	case *describeStatement:
		c.Answers = append(c.Answers, c.describe(s))
	case *explainStatement:
		c.Answers = append(c.Answers, c.explain(s))
	}
}

func (o option) check(err error) {
	if errors.As(err, &unknownName{}) {
		fail(o.name.at, "", "%v", err)
	} else if err != nil {
		fail(o.value.at, "", "%v", err)
	}
}

func (c *compiler) unusedName(base string) string {
	name := base
	for n := 2; slices.ContainsFunc(c.Queries, func(q *Query) bool { return q.Name == name }) ||
		slices.ContainsFunc(c.Postponed, func(p Postponed) bool { return p.Name == name }); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	return name
}

func (c *compiler) add(q *Query, name string, at int) {
	if len(c.Queries) == maxQueries {
		fail(at, "", "a script has at most %d queries", maxQueries)
	}
	q.Name, q.Place, c.places[q] = name, Place{c.script, at}, at
	q.customs, c.Queries = c.Customs, append(c.Queries, q)
}
