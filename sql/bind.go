package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/internal/value"
)

// binder resolves names and checks types in one clause.
type binder struct {
	from    *relation
	clause  string
	group   *grouping // set after GROUP BY
	aliases []Output  // that HAVING, QUALIFY and ORDER BY may use
	// functions is nil where those with OVER are not allowed.
	functions *overs
	// items is the select list, whose aliases are a likely slip in WHERE.
	items []selectItem
	// bound, if not nil, keeps results, for a caller that binds each subtree in turn.
	bound map[*node]*expr.Expr
}

// find returns the column that a name refers to, or nil.
func (r *relation) find(name token) (found *expr.Expr) {
	for _, b := range bounds {
		if r.window != nil && name.matches(b.Name) {
			return b.Expr
		}
	}
	var in scope
	for _, s := range r.scopes() {
		e := findOutput(s.columns, name)
		if e == nil || slices.Contains(s.merged, strings.ToLower(name.text)) {
			continue
		} else if found != nil {
			fail(name.at, "Write "+cmp.Or(in.name.text, s.name.text, "alias")+"."+name.text+", or the other's.", "both sides of the join have a column %s", name)
		}
		found, in = e, s
	}
	return cmp.Or(found, findOutput(r.hidden, name))
}

// scopeOf returns the FROM item of a name, or nil.
func (r *relation) scopeOf(name token) *scope {
	scopes := r.scopes()
	if i := slices.IndexFunc(scopes, func(s scope) bool { return s.name.kind != endToken && name.matches(s.name.text) }); i >= 0 {
		return &scopes[i]
	}
	return nil
}

// at is find for a name that may have a qualifier.
func (r *relation) at(path []token) *expr.Expr {
	if len(path) == 1 {
		return r.find(path[0])
	}
	s := r.scopeOf(path[0])
	switch name := path[1]; {
	case s == nil:
		return nil
	case r.window != nil && name.matches(bounds[0].Name) && s.lead > 0:
		return expr.New(expr.Add, value.Timestamp, bounds[0].Expr, expr.NewInt(value.Interval, s.lead))
	case r.window != nil && (name.matches(bounds[0].Name) || name.matches(bounds[1].Name)):
		return r.find(name)
	}
	return cmp.Or(findOutput(s.columns, path[1]), findOutput(s.hidden, path[1]))
}

func findOutput(outputs []Output, name token) *expr.Expr {
	var near []Output
	for _, o := range outputs {
		if o.Name == name.text {
			return o.Expr
		}
		if name.matches(o.Name) {
			near = append(near, o)
		}
	}
	if len(near) > 1 {
		fail(name.at, "Write it in the same case as one of them.", "%s could be %q or %q", name, near[0].Name, near[1].Name)
	}
	if len(near) == 0 {
		return nil
	}
	return near[0].Expr
}

func columnHint(name string, names []string) string {
	if near := suggest.Nearest(name, names); near != "" {
		return "Did you mean " + near + "?"
	}
	if len(names) > 20 {
		names = append(names[:20:20], "...")
	}
	return "The columns are " + printable(strings.Join(names, ", ")) + "."
}

func (b *binder) checkQualifier(t token) *scope {
	if s := b.from.scopeOf(t); s != nil {
		return s
	}
	var names []string
	for _, s := range b.from.scopes() {
		if s.name.kind != endToken {
			names = append(names, s.name.text)
		}
	}
	switch {
	case b.from.find(t) != nil:
		fail(t.at, "Name the fields that you want.", "%s is a column, and * takes a stream or a subquery", t)
	case len(names) == 0:
		fail(t.at, "Name the subquery: (SELECT ...) AS "+t.text+".", "there is no %s in FROM", t)
	}
	fail(t.at, "Did you mean "+cmp.Or(suggest.Nearest(t.text, append(b.from.names(), names...)), strings.Join(names, " or "))+"?", "there is no %s in FROM", t)
	return nil
}

func (r *relation) names() (names []string) {
	for _, s := range r.scopes() {
		for _, c := range s.columns {
			names = append(names, c.Name)
		}
	}
	if r.window != nil {
		names = append(names, "window_start", "window_end")
	}
	return names
}

// written is a column as the script has it, with any fields that follow.
func (n *node) written() string {
	if n.within != nil {
		return pathText(n.within)
	}
	return pathText(n.path)
}

// column binds a name that may have a qualifier, but no fields.
func (b *binder) column(n *node) *expr.Expr {
	name := n.path[len(n.path)-1]
	if dotted := word(n.written(), 0); len(n.path) > 1 && b.from.at(n.path) == nil && b.from.find(dotted) != nil {
		fail(n.token.at, "The column with a dot in its name is written "+value.QuoteName(dotted.text)+".", "there is no column %s", n.path[0])
	}
	e, names := b.from.at(n.path), b.from.names
	if len(n.path) > 1 {
		names = (&relation{scope: *b.checkQualifier(n.path[0]), window: b.from.window}).names
	} else if e == nil {
		e = findOutput(b.aliases, name)
	}
	if e != nil {
		if *b.from.terms += e.Size; *b.from.terms > maxTerms {
			fail(name.at, "", "with its subqueries written out, the script is past the limit of %d terms", maxTerms)
		}
		return e
	}
	fix := columnHint(name.text, names())
	switch {
	case name.is("window_start", "window_end"):
		fail(name.at, windowHint, "%s needs a window", name)
	case isHidden(name) && b.from.joined != nil:
		fix = "Say which side of the join it is of."
	case isHidden(name):
		fix = "It belongs to a record, and these rows are aggregates. Select an aggregate of it in the subquery."
	case name.is("ROWTIME", "ROWKEY", "ROWPARTITION", "ROWOFFSET"):
		fix = "In weir it is _" + strings.ToLower(name.text[len("ROW"):]) + "."
	case name.is("ALL") && b.clause == "GROUP BY":
		fail(name.at, "List the columns.", "GROUP BY ALL is not supported yet")
	case slices.ContainsFunc(b.items, func(item selectItem) bool { return name.matches(item.alias.text) }):
		fix = "WHERE comes before the select list, and cannot use its names. Repeat the expression, or for an aggregate use HAVING."
	case name.kind == quotedToken && suggest.Nearest(name.text, names()) == "":
		fix = "Double quotes make a name; a string is written '" + printable(name.text) + "'. " + fix
	}
	fail(name.at, fix, "there is no column %s", name)
	return nil
}

// item binds one entry of a select list, the first of whose columns has the given position.
func (b *binder) item(item selectItem, position int) []Output {
	if item.expr != nil {
		name := item.alias.text
		if name == "" {
			name = defaultName(item.expr, position)
		}
		return []Output{{name, b.bind(item.expr)}}
	}
	return b.star(item)
}

// star gives a column that two sides of a join have the name of each side in front.
func (b *binder) star(item selectItem) (all []Output) {
	scopes := b.from.scopes()
	if item.qualifier.kind != endToken {
		scopes = []scope{*b.checkQualifier(item.qualifier)}
		scopes[0].merged = nil
	}
	shown := func(s scope) []Output {
		return slices.DeleteFunc(slices.Clone(s.columns), func(c Output) bool { return slices.Contains(s.merged, strings.ToLower(c.Name)) })
	}
	sides := map[string]int{}
	for _, s := range b.from.scopes() {
		names := map[string]bool{}
		for _, c := range shown(s) {
			names[strings.ToLower(c.Name)] = true
		}
		for name := range names {
			sides[name]++
		}
	}
	for _, s := range scopes {
		for _, c := range shown(s) {
			path := []token{{kind: quotedToken, text: c.Name, at: item.at}}
			if s.name.kind != endToken && b.from.joined != nil {
				path = slices.Insert(path, 0, s.name)
			}
			if sides[strings.ToLower(c.Name)] > 1 && item.qualifier.kind == endToken && s.name.kind != endToken {
				c.Name = s.name.text + "_" + c.Name
			}
			all = append(all, Output{c.Name, b.bind(&node{kind: columnNode, token: path[len(path)-1], path: path, within: path})})
		}
	}
	return all
}

func (b *binder) condition(n *node) *expr.Expr {
	return asCondition(b.bind(n), n, b.clause)
}

func (b *binder) bind(n *node) *expr.Expr {
	if b.bound == nil {
		return b.bindAnew(n)
	}
	if b.bound[n] == nil {
		b.bound[n] = b.bindAnew(n)
	}
	return b.bound[n]
}

// argument binds a part of an expression. A literal stays one, even if it is also a key of the grouping.
func (b *binder) argument(n *node) *expr.Expr {
	if n.isLiteral() {
		return b.bindParts(n)
	}
	return b.bind(n)
}

func (b *binder) arguments(nodes []*node) []*expr.Expr {
	args, size := make([]*expr.Expr, len(nodes)), 0
	for i, n := range nodes {
		args[i] = b.argument(n)
		size += args[i].Size
		checkSize(size, n)
	}
	return args
}

func checkSize(size int, n *node) {
	if size > maxNodes {
		fail(n.token.at, "", "with its subqueries written out, this expression is past the limit of %d terms", maxNodes)
	}
}

func (b *binder) bindAnew(n *node) *expr.Expr {
	if n.kind == columnNode && n.within == nil {
		n = b.withFields(n)
	}
	if n.kind == overNode {
		return b.over(n)
	}
	if b.group != nil {
		if e := b.grouped(n); e != nil {
			return e
		}
	}
	e := b.bindParts(n)
	checkSize(e.Size, n)
	return e
}

func (b *binder) bindParts(n *node) *expr.Expr {
	switch n.kind {
	case columnNode:
		return b.column(n)
	case literalNode:
		return literal(n.token, "")
	case intervalNode:
		if n.months != 0 {
			refuseMonths(n)
		}
		return expr.NewInt(value.Interval, n.millis)
	case callNode:
		fix := ""
		if b.clause == "WHERE" {
			fix = "Put conditions on aggregates in HAVING."
		}
		fail(n.token.at, fix, "an aggregate cannot be used in %s", b.clause)
	case caseNode:
		return b.choice(n)
	case functionNode:
		return b.function(n)
	case castNode:
		return cast(n, b.argument(n.args[0]))
	case fieldNode, subscriptNode, arrowNode:
		return b.step(n)
	case zoneNode:
		return b.inZone(n)
	case quantifierNode:
		refuseQuantifier(n)
	}
	return b.operator(n)
}

// grouped returns the aggregation's column for an expression, or nil if its parts must be bound.
func (b *binder) grouped(n *node) *expr.Expr {
	if n.kind == callNode {
		return b.group.calls[n]
	}
	var alias *expr.Expr
	if n.kind == columnNode && len(n.path) == 1 {
		if alias = findOutput(b.aliases, n.token); alias != nil && b.from.find(n.token) == nil {
			return alias
		}
	}
	if n.kind != columnNode && !n.isLiteral() && (!b.group.computedKeys || !b.plain(n)) {
		return nil
	}
	e := (&binder{from: b.from, clause: b.clause, bound: b.group.ungrouped}).bind(n)
	if b.group.sizes[e.Size] {
		if key := b.group.keys[e.Identity()]; key != nil {
			return key
		}
	}
	if n.kind != columnNode {
		return nil
	}
	if !e.Uses(func(in *expr.Expr) bool { return !isBound(in) }) {
		return e
	}
	if alias == nil {
		name := n.path[len(n.path)-1].text
		if n.within != nil {
			name = n.written()
		}
		fail(n.token.at, "Add GROUP BY "+name+", or use an aggregate such as MAX("+name+").", "column %q is neither in GROUP BY nor inside an aggregate", name)
	}
	return alias
}

// plain reports whether an expression uses only the input's columns, and so could be a key.
func (b *binder) plain(n *node) bool {
	if n.kind == columnNode {
		return b.from.at(n.path[:b.columnLength(n.path)]) != nil
	}
	plain, known := b.group.plain[n]
	if !known {
		plain = n.kind != callNode && n.kind != overNode && !slices.ContainsFunc(n.args, func(a *node) bool { return !b.plain(a) })
		b.group.plain[n] = plain
	}
	return plain
}
