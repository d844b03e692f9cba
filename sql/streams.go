package sql

import (
	"slices"

	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// pick prefers an item of exactly that name to one that differs in case.
func pick[T any](items []T, name token, nameOf func(T) string) int {
	if i := slices.IndexFunc(items, func(item T) bool { return nameOf(item) == name.text }); i >= 0 {
		return i
	}
	return slices.IndexFunc(items, func(item T) bool { return name.matches(nameOf(item)) })
}

// stream returns one that the script has declared or used, or nil.
func (c *compiler) stream(name token) *Stream {
	visible := slices.DeleteFunc(slices.Clone(c.Streams), func(s *Stream) bool { return s.hidden })
	if i := pick(visible, name, func(s *Stream) string { return s.Name }); i >= 0 {
		return visible[i]
	}
	return nil
}

// known finds a stream of the catalog, either among the declared or among the targets of queries.
func (c *compiler) known(name token, implied bool) (Object, bool) {
	objects := slices.DeleteFunc(slices.Clone(c.Known), func(o Object) bool { return o.Kind == ViewKind || o.Implied != implied })
	if i := pick(objects, name, func(o Object) string { return o.Name }); i >= 0 {
		return objects[i], true
	}
	return Object{}, false
}

// declared returns a stream of the script, or else one that the catalog declares, or nil.
func (c *compiler) declared(name token) *Stream {
	if s := c.stream(name); s != nil {
		return s
	}
	if o, ok := c.known(name, false); ok {
		return c.adopt(o)
	}
	return nil
}

func (c *compiler) streamNames() (names []string) {
	for _, s := range c.Streams {
		if !s.hidden {
			names = append(names, s.Name)
		}
	}
	for _, v := range c.views {
		names = append(names, v.Name)
	}
	for _, o := range c.Known {
		names = append(names, o.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *compiler) declare(statement *createStream) {
	_, known := c.known(statement.name, false)
	switch old := c.stream(statement.name); {
	case statement.ifNotExists && (old != nil || known):
	case c.view(statement.name) != nil:
		fail(statement.name.at, "", "there is already a view called %s", statement.name)
	case old != nil:
		fail(statement.name.at, "Declare a stream once, before the statements that use it.", "stream %s already exists", statement.name)
	default:
		s := statement.stream(c.defaults.stream)
		c.admit(s, statement.name)
		c.register(s, statement.name)
		c.readSchemas(s, statement)
		c.Declarations = append(c.Declarations, s)
	}
}

func (c *compiler) register(s *Stream, name token) {
	s.settleTopic(name)
	c.Streams = append(c.Streams, s)
}

func (s *Stream) settleTopic(name token) {
	if s.Options.Topic == "" {
		s.Options.Topic = s.Name
		if err := CheckTopic(s.Name); err != nil {
			fail(name.at, "Or name its topic: WITH (topic = '...').", "%v", err)
		}
	}
}

// source returns a stream to read. Its columns are the first that there are of: those declared,
// those that a query writes to it, those stored with this query, and those of its records.
func (c *compiler) source(name token) *Stream {
	s := c.declared(name)
	if s != nil && s.InDatabase() {
		return c.databaseTable(s, name)
	} else if s != nil && len(s.Columns) > 0 {
		return s
	}
	written, isWritten := c.known(name, true)
	if s == nil && isWritten {
		return c.adopt(written)
	}
	if s == nil {
		if c.Spell != nil && name.kind != quotedToken {
			name.text = c.Spell(name.text)
		}
		s = &Stream{Name: name.text, Options: c.defaults.stream}
		c.register(s, name)
	}
	if isWritten {
		s.Options.Timestamp, s.implied, s.Declared, s.changes, s.times = s.ownTimestamp, true, false, written.Changes, written.Times
		s.setColumns(written.parse().Columns, name)
		return s
	}
	var stored []Object
	if c.stored != nil {
		stored = c.stored()
	}
	if i := slices.IndexFunc(stored, func(o Object) bool { return o.Inferred && o.Name == s.Name }); i >= 0 {
		own := *s // another query may have been given other columns
		own.inferred, own.hidden = true, true
		own.setColumns(stored[i].parse().Columns, name)
		c.Streams = append(c.Streams, &own)
		return &own
	}
	s.inferred = true
	s.setColumns(c.infer(s, name), name)
	return s
}

func (c *compiler) infer(s *Stream, name token) []value.Field {
	fix := declareHint(name.text)
	others := slices.DeleteFunc(c.streamNames(), func(other string) bool { return other == s.Name })
	near := suggest.Nearest(name.text, others)
	if near != "" && !s.Declared {
		fix = "Did you mean " + near + "?"
	}
	if c.Infer == nil {
		fail(name.at, fix, "stream %s is not declared, and there are no records to infer its columns from", name)
	}
	var columns []value.Field
	err := c.awaitedWriter(s)
	if err == nil {
		columns, err = c.Infer(s)
	}
	if err != nil {
		panic(&Error{at: name.at, Message: err.Error(), Fix: fix, cause: err})
	}
	if len(columns) == 0 {
		fail(name.at, fix, "the records of %s have no fields to make columns of", name)
	}
	return columns
}

// setColumns completes a stream that was declared without any, or not at all.
func (s *Stream) setColumns(columns []value.Field, name token) {
	statement := createStream{name: token{kind: quotedToken, text: s.Name, at: name.at}, columns: columns}
	if s.ownTimestamp != "" {
		statement.options = []option{{token{text: "timestamp", at: name.at}, token{text: s.ownTimestamp, at: name.at}}}
	}
	whole := statement.stream(s.Options)
	s.Columns, s.Options = whole.Columns, whole.Options
}
