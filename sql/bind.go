package sql

import (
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
	aliases []Output  // that HAVING may use
	// items is the select list, whose aliases are a likely slip in WHERE.
	items []selectItem
	// bound, if not nil, keeps results, for a caller that binds each subtree in turn.
	bound map[*node]*expr.Expr
}

// find returns the column that a name refers to, or nil.
func (r *relation) find(name token) *expr.Expr {
	for _, b := range bounds {
		if r.window != nil && name.matches(b.Name) {
			return b.Expr
		}
	}
	if e := findOutput(r.columns, name); e != nil {
		return e
	}
	return findOutput(r.hidden, name)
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

func (b *binder) checkQualifier(t token) {
	switch name := b.from.name; {
	case name.kind != endToken && t.matches(name.text):
	case b.from.find(t) != nil:
		unsupported(t.at, "reading inside an array or object")
	case name.kind == endToken:
		fail(t.at, "Name the subquery: (SELECT ...) AS "+t.text+".", "there is no %s in FROM", t)
	default:
		fail(t.at, "Did you mean "+name.text+"?", "there is no %s in FROM", t)
	}
}

func (b *binder) column(n *node) *expr.Expr {
	name := n.path[len(n.path)-1]
	if len(n.path) > 1 {
		b.checkQualifier(n.path[0])
	}
	if len(n.path) > 2 {
		unsupported(n.path[2].at, "reading inside an array or object")
	}
	if e := b.from.find(name); e != nil {
		if *b.from.terms += e.Size; *b.from.terms > maxTerms {
			fail(name.at, "", "with its subqueries written out, the script is past the limit of %d terms", maxTerms)
		}
		return e
	}
	var names []string
	for _, c := range b.from.columns {
		names = append(names, c.Name)
	}
	if b.from.window != nil {
		names = append(names, "window_start", "window_end")
	}
	fix := columnHint(name.text, names)
	switch {
	case name.is("window_start", "window_end"):
		fail(name.at, windowHint, "%s needs a window", name)
	case isHidden(name):
		fix = "It belongs to a record, and these rows are aggregates. Select an aggregate of it in the subquery."
	case name.is("ALL") && b.clause == "GROUP BY":
		fail(name.at, "List the columns.", "GROUP BY ALL is not supported yet")
	case slices.ContainsFunc(b.items, func(item selectItem) bool { return name.matches(item.alias.text) }):
		fix = "WHERE comes before the select list, and cannot use its names. Repeat the expression, or for an aggregate use HAVING."
	case name.kind == quotedToken && suggest.Nearest(name.text, names) == "":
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
	if item.qualifier.kind != endToken {
		b.checkQualifier(item.qualifier)
	}
	var all []Output
	for _, c := range b.from.columns {
		name := token{kind: quotedToken, text: c.Name, at: item.at}
		all = append(all, Output{c.Name, b.bind(&node{kind: columnNode, token: name, path: []token{name}})})
	}
	return all
}

func (b *binder) condition(n *node) *expr.Expr {
	e := coerce(b.bind(n), value.Boolean, n.start())
	if e.Type != value.Boolean {
		fail(n.start(), "Compare it with something.", "%s needs a condition, but this is a %s", b.clause, e.Type)
	}
	return e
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

func (b *binder) bindAnew(n *node) *expr.Expr {
	if b.group != nil {
		if e := b.grouped(n); e != nil {
			return e
		}
	}
	switch n.kind {
	case columnNode:
		return b.column(n)
	case literalNode:
		return literal(n.token, "")
	case timeNode:
		return coerce(literal(n.token, ""), value.Timestamp, n.token.at)
	case callNode:
		fix := ""
		if b.clause == "WHERE" {
			fix = "Put conditions on aggregates in HAVING."
		}
		fail(n.token.at, fix, "an aggregate cannot be used in %s", b.clause)
	}
	if arg := n.args[0]; n.op == expr.Negate && arg.kind == literalNode && arg.token.kind == numberToken {
		return literal(arg.token, "-")
	}
	args := make([]*expr.Expr, len(n.args))
	for i, a := range n.args {
		args[i] = b.bind(a)
	}
	e := expr.New(n.op, b.resultType(n, args), args...)
	if e.Size > maxNodes {
		fail(n.token.at, "", "with its subqueries written out, this expression is past the limit of %d terms", maxNodes)
	}
	return e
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
	if n.kind == operatorNode && (!b.group.computedKeys || !b.plain(n)) {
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
		fail(n.token.at, "Add GROUP BY "+name+", or use an aggregate such as MAX("+name+").", "column %q is neither in GROUP BY nor inside an aggregate", name)
	}
	return alias
}

// plain reports whether an expression uses only the input's columns, and so could be a key.
func (b *binder) plain(n *node) bool {
	if n.kind == columnNode {
		return b.from.find(n.path[len(n.path)-1]) != nil
	}
	plain, known := b.group.plain[n]
	if !known {
		plain = n.kind != callNode && !slices.ContainsFunc(n.args, func(a *node) bool { return !b.plain(a) })
		b.group.plain[n] = plain
	}
	return plain
}
