package sql

import (
	"slices"
)

// view is a named query: of CREATE VIEW, or of WITH.
type view struct {
	Object
	namedQuery
	// adopted means that it comes from the catalog, so that its places are not in the script.
	adopted bool
	// sees are the names of WITH that it can use.
	sees     []*view
	planning bool
}

type createView struct {
	namedQuery
	orReplace, ifNotExists bool
	text                   string
}

// namedQuery is what CREATE VIEW, or one item of WITH, says.
type namedQuery struct {
	name    token
	columns []token
	query   *selectStatement
	terms   int // in its text
}

func (p *parser) createView(orReplace bool) *createView {
	s := &createView{orReplace: orReplace, ifNotExists: p.accept("IF", "NOT", "EXISTS")}
	s.name, s.columns = p.topicName(), p.columnNames()
	p.expect("AS")
	from, name := p.peek().at, quoteName(s.name.text)
	if p.namedBody(&s.namedQuery); s.columns != nil {
		name += " (" + list(s.columns, func(t token) string { return quoteName(t.text) }) + ")"
	}
	s.text = "CREATE VIEW " + name + " AS " + p.script[from:p.tokens[p.at-1].end] + ";"
	return s
}

func (p *parser) namedBody(named *namedQuery) {
	first := p.at
	named.query = p.query()
	named.terms = p.at - first + (p.peek().at-p.tokens[first].at)/64
}

// columnNames reads a list of them, if one comes next.
func (p *parser) columnNames() (names []token) {
	if p.peek().is("(") {
		p.list(func() { names = append(names, p.name("the name of a column")) })
	}
	return names
}

func viewName(v *view) string { return v.Name }

// view returns one of the script or of the catalog, or nil.
func (c *compiler) view(name token) *view {
	if i := pick(c.views, name, viewName); i >= 0 {
		return c.views[i]
	}
	known := slices.DeleteFunc(slices.Clone(c.Known), func(o Object) bool { return o.Kind != ViewKind })
	if i := pick(known, name, func(o Object) string { return o.Name }); i >= 0 && c.stream(name) == nil {
		return c.adoptView(known[i])
	}
	return nil
}

func (c *compiler) adoptView(o Object) *view {
	defer relocate(0, "the stored view "+o.Name+" cannot be read")
	p := parser{script: o.SQL, tokens: lex(o.SQL), customs: c.Customs}
	p.expect("CREATE")
	p.expect("VIEW")
	v := &view{Object: o, namedQuery: p.createView(false).namedQuery, adopted: true}
	c.views = append(c.views, v)
	return v
}

// relocate, when deferred, moves a mistake in text that is not the script's to a place that is.
func relocate(at int, context string) {
	cause := recover()
	if mistake, ok := cause.(*Error); ok {
		mistake.at, mistake.Message = at, context+": "+mistake.Message
	}
	if cause != nil {
		panic(cause)
	}
}

func (c *compiler) declareView(s *createView) {
	old := c.view(s.name)
	_, isStream := c.known(s.name, false)
	switch {
	case c.stream(s.name) != nil || isStream:
		fail(s.name.at, "", "there is already a stream called %s", s.name)
	case old != nil && s.ifNotExists:
		return
	case old != nil && !old.adopted && !s.orReplace:
		fail(s.name.at, "Write CREATE OR REPLACE VIEW.", "view %s already exists", s.name)
	}
	v := &view{Object: Object{Kind: ViewKind, Name: s.name.text, SQL: s.text}, namedQuery: s.namedQuery}
	c.views = append(slices.DeleteFunc(c.views, func(other *view) bool { return other == old }), v)
	c.startQuery(nil)
	// It is planned so that a mistake is found where it is made. If its records are yet to come, its users wait for them.
	_, _ = c.try(func() { c.planView(v, s.name) })
}

// withNames brings the names of a WITH into use, and returns what ends that.
func (c *compiler) withNames(with []namedQuery) (end func()) {
	outer := c.with
	for i, named := range with {
		if slices.ContainsFunc(with[:i], func(other namedQuery) bool { return named.name.matches(other.name.text) }) {
			fail(named.name.at, "", "WITH has %s twice", named.name)
		}
		if len(c.with) == maxOperations {
			fail(named.name.at, "", "WITH names at most %d queries", maxOperations)
		}
		c.with = slices.Insert(slices.Clone(c.with), 0, &view{Object: Object{Name: named.name.text}, namedQuery: named, sees: c.with})
	}
	return func() { c.with = outer }
}

// named plans the query of a WITH or a view, afresh for each use. It is nil if the name is neither.
func (c *compiler) named(name token) *relation {
	if i := slices.IndexFunc(c.with, func(v *view) bool { return name.matches(v.Name) }); i >= 0 {
		return c.planView(c.with[i], name)
	}
	if v := c.view(name); v != nil {
		if !slices.Contains(c.usedViews, v.Object) {
			c.usedViews = append(c.usedViews, v.Object)
		}
		return c.planView(v, name)
	}
	return nil
}

func (c *compiler) planView(v *view, use token) *relation {
	if v.planning {
		fail(use.at, "", "view %s refers to itself", use)
	}
	if c.depth++; c.depth > maxNesting {
		fail(use.at, "", "with its views written out, this is nested past the limit of %d levels", maxNesting)
	}
	with, viewUse := c.with, c.viewUse
	defer func() { c.with, c.viewUse, v.planning, c.depth = with, viewUse, false, c.depth-1 }()
	if c.with, v.planning = v.sees, true; v.adopted {
		if c.viewUse < 0 {
			c.viewUse = use.at
		}
		defer relocate(use.at, "in view "+v.Name)
	}
	r := c.inner(v.query)
	r.rename(v.columns)
	r.spend(v.terms, use.at)
	return r
}

// reads reports whether a query takes rows from something of that name outside itself.
func (s *selectStatement) reads(name string) bool {
	for _, named := range s.with {
		if named.query.reads(name) {
			return true
		} else if named.name.matches(name) {
			return false
		}
	}
	is := func(item fromItem) bool {
		return item.stream.kind != endToken && item.stream.matches(name) || item.subquery != nil && item.subquery.reads(name)
	}
	return is(s.from) || slices.ContainsFunc(s.joins, func(j joinClause) bool { return is(j.item) }) ||
		slices.ContainsFunc(s.union, func(branch *selectStatement) bool { return branch.reads(name) })
}
