package sql

import (
	"slices"
	"strings"

	"github.com/weir/weir/aggregator"
	"github.com/weir/weir/internal/function"
	"github.com/weir/weir/internal/suggest"
)

// Drop is a DROP statement for something outside the script.
type Drop struct {
	Kind     Kind
	Name     string
	IfExists bool
	Place    Place
}

// Subject is what a SHOW lists that only the caller knows.
type Subject string

// The subjects.
const (
	Queries Subject = "QUERIES"
	Topics  Subject = "TOPICS"
)

// Answer is that of a SHOW, DESCRIBE or EXPLAIN: Text, or a table, or a Subject for the caller to list.
type Answer struct {
	Text    string
	Columns []string
	Rows    [][]string
	Subject Subject

	explained *Query
}

type dropStatement struct {
	kind     Kind
	name     token
	ifExists bool
}

type showStatement struct{ subject token }

// describeStatement has no kind if it does not say.
type describeStatement struct {
	kind Kind
	name token
}

// explainStatement has a statement, or else the name of a query.
type explainStatement struct {
	statement statement
	name      token
}

var subjects = []string{"STREAMS", "TABLES", "VIEWS", "QUERIES", "TOPICS", "FUNCTIONS"}

func (p *parser) kind() Kind {
	if next := p.ahead(1); next.kind == endToken || next.is(";") || next.at == p.peek().end {
		return "" // the word is the name
	}
	for _, kind := range []Kind{StreamKind, TableKind, ViewKind, QueryKind} {
		if p.accept(string(kind)) {
			return kind
		}
	}
	return ""
}

func (p *parser) drop() *dropStatement {
	s := &dropStatement{kind: p.kind()}
	if t := p.peek(); s.kind == "" && t.is("TOPIC") {
		fail(t.at, "Use Kafka's own tools.", "weir never deletes your topics")
	} else if s.kind == "" {
		p.expected("TABLE, VIEW, STREAM or QUERY, and a name", "STREAM", "TABLE", "VIEW", "QUERY")
	}
	s.ifExists, s.name = p.accept("IF", "EXISTS"), p.topicName()
	return s
}

func (p *parser) show() *showStatement {
	if !p.peek().is(subjects...) {
		p.expected(strings.Join(subjects[:len(subjects)-1], ", ")+" or "+subjects[len(subjects)-1], subjects...)
	}
	return &showStatement{p.next()}
}

func (p *parser) explain() *explainStatement {
	if p.peek().is("SELECT", "WITH", "INSERT", "(") || p.peek().is("CREATE") && p.ahead(1).is("QUERY", "OR") {
		return &explainStatement{statement: p.statement()}
	}
	if t := p.peek(); p.kind() == StreamKind {
		fail(t.at, "Write DESCRIBE.", "EXPLAIN takes a query")
	}
	return &explainStatement{name: p.topicName()}
}

func (c *compiler) drop(s *dropStatement) {
	d := Drop{Kind: s.kind, Name: s.name.text, IfExists: s.ifExists, Place: Place{c.script, s.name.at}}
	if s.kind == QueryKind {
		if pick(c.Queries, s.name, func(q *Query) string { return q.Name }) >= 0 {
			fail(s.name.at, "Leave both statements out.", "query %s is created by this same script", s.name)
		}
		if i := pick(c.Submitted, s.name, func(d Definition) string { return d.Name }); i >= 0 {
			d.Name = c.Submitted[i].Name
		}
		c.Drops = append(c.Drops, d)
		return
	}
	if v := c.view(s.name); v != nil || s.kind == ViewKind {
		c.dropView(v, s, d)
		return
	}
	own := c.stream(s.name)
	if own != nil {
		if i := slices.IndexFunc(c.Queries, func(q *Query) bool {
			return q.Target == own || slices.ContainsFunc(slices.Concat(q.Sources, q.Databases), func(s *Source) bool { return s.Stream == own })
		}); i >= 0 {
			fail(s.name.at, "", "stream %s is used by query %s of this script", s.name, c.Queries[i].Name)
		}
		own.hidden = true
		c.Declarations = slices.DeleteFunc(c.Declarations, func(other *Stream) bool { return other == own })
	}
	o, known := c.known(s.name, false)
	switch _, written := c.known(s.name, true); {
	case known:
		d.Kind, d.Name = o.Kind, o.Name
		c.Drops, c.Known = append(c.Drops, d), slices.DeleteFunc(slices.Clone(c.Known), func(other Object) bool { return other == o })
	case own != nil || s.ifExists:
	case written:
		fail(s.name.at, "It goes when the queries that write it are dropped.", "stream %s was never declared", s.name)
	default:
		fail(s.name.at, nearHint(s.name.text, c.streamNames()), "there is no stream %s", s.name)
	}
}

func (c *compiler) dropView(v *view, s *dropStatement, d Drop) {
	switch {
	case v == nil && !s.ifExists:
		fail(s.name.at, nearHint(s.name.text, c.streamNames()), "there is no view %s", s.name)
	case v == nil:
		return
	case s.kind != ViewKind:
		fail(s.name.at, "Write DROP VIEW.", "%s is a view", s.name)
	}
	for _, name := range c.streamNames() { // else its name would come to mean a topic
		if other := c.view(token{kind: quotedToken, text: name}); other != nil && other != v && other.query.reads(v.Name) {
			fail(s.name.at, "Drop that first.", "view %s is used by view %s", s.name, name)
		}
	}
	c.views = slices.DeleteFunc(c.views, func(other *view) bool { return other == v })
	if i := slices.IndexFunc(c.Known, func(o Object) bool { return o.Kind == ViewKind && o.Name == v.Name }); i >= 0 {
		d.Name = v.Name
		c.Drops, c.Known = append(c.Drops, d), slices.Delete(slices.Clone(c.Known), i, i+1)
	}
}

func nearHint(name string, names []string) string {
	if near := suggest.Nearest(name, names); near != "" {
		return "Did you mean " + near + "?"
	}
	return ""
}

func (c *compiler) show(s *showStatement) Answer {
	switch {
	case s.subject.is("FUNCTIONS"):
		return showFunctions(c.Customs)
	case s.subject.is("VIEWS"):
		return c.showViews()
	case !s.subject.is("STREAMS", "TABLES"):
		return Answer{Subject: Subject(strings.ToUpper(s.subject.text))}
	}
	a := Answer{Columns: []string{"name", "topic", "columns"}}
	for _, name := range c.streamNames() {
		exact := token{kind: quotedToken, text: name}
		stream := c.stream(exact)
		for _, implied := range []bool{false, true} {
			if o, ok := c.known(exact, implied); ok && (stream == nil || len(stream.Columns) == 0) {
				stream = o.parse()
			}
		}
		if stream == nil || (stream.kind() == TableKind) != s.subject.is("TABLES") {
			continue
		}
		var columns []string
		for _, f := range stream.Columns {
			columns = append(columns, f.Name)
		}
		a.Rows = append(a.Rows, []string{name, stream.Location(), strings.Join(columns, ", ")})
	}
	return a
}

func (c *compiler) showViews() Answer {
	a := Answer{Columns: []string{"name", "sql"}}
	for _, name := range c.streamNames() {
		if v := c.view(token{kind: quotedToken, text: name}); v != nil {
			a.Rows = append(a.Rows, []string{name, strings.Join(strings.Fields(v.SQL), " ")})
		}
	}
	return a
}

func showFunctions(customs Customs) Answer {
	a := Answer{Columns: []string{"name", "kind", "signature", "description", "example"}, Rows: [][]string{
		{"LAG", "with OVER", "LAG(x[, rows[, default]])", "The value in an earlier row of the partition, by event time.", "LAG(price) OVER (PARTITION BY item ORDER BY ts)"},
		{"FIRST_VALUE", "with OVER", "FIRST_VALUE(x)", "The value in the first row of the frame.", "FIRST_VALUE(price) OVER (PARTITION BY item ORDER BY ts)"},
		{"LAST_VALUE", "with OVER", "LAST_VALUE(x)", "The value in the last row of the frame.", "LAST_VALUE(price) IGNORE NULLS OVER (PARTITION BY item ORDER BY ts)"},
		{"ROW_NUMBER", "with OVER", "ROW_NUMBER()", "The row's place in its partition, from 1.", "ROW_NUMBER() OVER (PARTITION BY id ORDER BY ts)"},
		{"RANK", "with OVER", "RANK()", "One more than the number of rows that come before it; equal rows share it.", "RANK() OVER (ORDER BY total DESC)"},
		{"DENSE_RANK", "with OVER", "DENSE_RANK()", "RANK with no gaps.", "DENSE_RANK() OVER (ORDER BY total DESC)"},
	}}
	for _, d := range aggregator.Catalog() {
		a.Rows = append(a.Rows, []string{d.Name, "aggregate", d.Signature, d.Description, d.Example})
	}
	for _, d := range function.All() {
		a.Rows = append(a.Rows, []string{d.Name, strings.ToLower(d.Category), d.Signature, d.Description, d.Example})
	}
	for name, c := range customs {
		kind := "custom"
		if c.Aggregate != nil {
			kind = "custom aggregate"
		}
		a.Rows = append(a.Rows, []string{name, kind, c.String(), "Supplied by the Go program", ""})
	}
	slices.SortStableFunc(a.Rows, func(x, y []string) int { return strings.Compare(x[0], y[0]) })
	return a
}

// query returns one of the script or of the catalog, or nil.
func (c *compiler) query(name token) *Query {
	if i := pick(c.Queries, name, func(q *Query) string { return q.Name }); i >= 0 && c.Queries[i].Target != nil {
		return c.Queries[i]
	}
	i := pick(c.Submitted, name, func(d Definition) string { return d.Name })
	if i < 0 {
		return nil
	}
	if j := slices.IndexFunc(c.Waiting, func(w Postponed) bool { return w.Name == c.Submitted[i].Name }); j >= 0 {
		fail(name.at, "", "query %s has no plan yet: it waits for the columns of topic %s", name, c.Waiting[j].Topic)
	}
	q, err := c.Submitted[i].Compile()
	if err != nil {
		fail(name.at, "", "the stored SQL of query %s does not compile: %v", name, err)
	}
	return q
}

func (c *compiler) mustFindQuery(name token) *Query {
	q := c.query(name)
	if q == nil {
		var names []string
		for _, d := range c.Submitted {
			names = append(names, d.Name)
		}
		for _, own := range c.Queries {
			names = append(names, own.Name)
		}
		fail(name.at, nearHint(name.text, names), "there is no query %s", name)
	}
	return q
}

func (c *compiler) describe(s *describeStatement) Answer {
	isStream := slices.ContainsFunc(c.streamNames(), s.name.matches)
	if s.kind == QueryKind || s.kind == "" && !isStream && c.query(s.name) != nil {
		return Answer{Text: c.mustFindQuery(s.name).Definition.SQL + ";\n"}
	}
	defer c.tentatively()()
	if v := c.view(s.name); v != nil {
		c.startQuery(nil)
		columns := list(c.planView(v, s.name).columns, func(o Output) string { return quoteName(o.Name) + " " + o.Expr.Type.String() })
		return Answer{Text: v.SQL + "\n-- " + printable(columns) + "\n"}
	}
	return Answer{Text: c.source(s.name).Object().SQL + "\n"}
}

func (c *compiler) explain(s *explainStatement) Answer {
	defer c.tentatively()()
	switch statement := s.statement.(type) {
	case *selectStatement:
		q := c.plan(statement, false)
		q.Name = "select"
		return Answer{explained: q}
	case *insertStatement:
		return Answer{explained: c.planInsert(statement)}
	}
	return Answer{explained: c.mustFindQuery(s.name)}
}

// tentatively returns a function that hides the streams that have been added since, so that a later statement can still declare them.
func (c *compiler) tentatively() (undo func()) {
	before := len(c.Streams)
	return func() {
		for _, s := range c.Streams[before:] {
			s.hidden = true
		}
	}
}
