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
		fail(t.at, "Name the fields that you want.", "%s is a column, and * takes a stream or a subquery", t)
	case name.kind == endToken:
		fail(t.at, "Name the subquery: (SELECT ...) AS "+t.text+".", "there is no %s in FROM", t)
	default:
		fail(t.at, "Did you mean "+cmp.Or(suggest.Nearest(t.text, b.from.names()), name.text)+"?", "there is no %s in FROM", t)
	}
}

func (r *relation) names() (names []string) {
	for _, c := range r.columns {
		names = append(names, c.Name)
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
	if dotted := word(n.written(), 0); len(n.path) > 1 && b.from.find(name) == nil && b.from.find(dotted) != nil {
		fail(n.token.at, "The column with a dot in its name is written "+value.QuoteName(dotted.text)+".", "there is no column %s", n.path[0])
	}
	if len(n.path) > 1 {
		b.checkQualifier(n.path[0])
	}
	if e := b.from.find(name); e != nil {
		if *b.from.terms += e.Size; *b.from.terms > maxTerms {
			fail(name.at, "", "with its subqueries written out, the script is past the limit of %d terms", maxTerms)
		}
		return e
	}
	names := b.from.names()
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
		return b.from.find(n.path[b.columnLength(n.path)-1]) != nil
	}
	plain, known := b.group.plain[n]
	if !known {
		plain = n.kind != callNode && !slices.ContainsFunc(n.args, func(a *node) bool { return !b.plain(a) })
		b.group.plain[n] = plain
	}
	return plain
}
