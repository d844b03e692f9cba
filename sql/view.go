package sql

import (
	"slices"
)

// view is a named query: of CREATE VIEW, or of WITH.
type view struct {
	Object
	query *selectStatement
	// adopted means that it comes from the catalog, so that its places are not in the script.
	adopted bool
	// sees are the names of WITH that it can use.
	sees     []*view
	planning bool
}

type createView struct {
	name                   token
	orReplace, ifNotExists bool
	query                  *selectStatement
	text                   string
}

// namedQuery is one item of WITH.
type namedQuery struct {
	name  token
	query *selectStatement
}

func (p *parser) createView(orReplace bool) *createView {
	s := &createView{orReplace: orReplace, ifNotExists: p.accept("IF", "NOT", "EXISTS"), name: p.topicName()}
	if t := p.peek(); t.is("(") {
		fail(t.at, "Name the columns with AS.", "a view takes no list of columns")
	}
	p.expect("AS")
	from := p.peek().at
	s.query = p.query()
	s.text = "CREATE VIEW " + quoteName(s.name.text) + " AS " + p.script[from:p.tokens[p.at-1].end] + ";"
	return s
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
	p := parser{script: o.SQL, tokens: lex(o.SQL)}
	p.expect("CREATE")
	p.expect("VIEW")
	v := &view{Object: o, query: p.createView(false).query, adopted: true}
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
	v := &view{Object: Object{Kind: ViewKind, Name: s.name.text, SQL: s.text}, query: s.query}
	c.views = append(slices.DeleteFunc(c.views, func(other *view) bool { return other == old }), v)
	c.startQuery(nil)
	c.try(func() { c.planView(v, s.name) }) // so that a mistake is found where it is made
}

// withNames brings the names of a WITH into use, and returns what ends that.
func (c *compiler) withNames(with []namedQuery) (end func()) {
	outer := c.with
	for i, named := range with {
		if slices.ContainsFunc(with[:i], func(other namedQuery) bool { return named.name.matches(other.name.text) }) {
			fail(named.name.at, "", "WITH has %s twice", named.name)
		}
		c.with = slices.Insert(slices.Clone(c.with), 0, &view{Object: Object{Name: named.name.text}, query: named.query, sees: c.with})
	}
	return func() { c.with = outer }
}

func (c *compiler) isNamed(name token) bool {
	return pick(c.with, name, viewName) >= 0 || c.view(name) != nil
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
	return c.inner(v.query)
}
