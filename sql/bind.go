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
	aliases []Output  // that HAVING, QUALIFY and ORDER BY may use
	// functions is nil where those with OVER are not allowed.
	functions *overs
	// items is the select list, whose aliases are a likely slip in WHERE.
	items []selectItem
	// starred are the qualifiers of its stars.
	starred []token
	// bound, if not nil, keeps results, for a caller that binds each subtree in turn.
	bound map[*node]*expr.Expr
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
		b.from.spend(e.Size, name.at)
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
	case slices.ContainsFunc(b.items, func(item selectItem) bool { return name.matches(item.alias.text) }):
		fix = "WHERE comes before the select list, and cannot use its names. Repeat the expression, or for an aggregate use HAVING."
	case name.kind == quotedToken && suggest.Nearest(name.text, names()) == "":
		fix = "Double quotes make a name; a string is written '" + printable(name.text) + "'. " + fix
	}
	fail(name.at, fix, "there is no column %s", name)
	return nil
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
	if n.op == expr.IsNull {
		b.refuseMissingWindow(n.args[0])
	}
	return b.operator(n)
}

// refuseMissingWindow refuses a test for NULL that other dialects use to find unmatched rows, and that here would silently find none.
func (b *binder) refuseMissingWindow(n *node) {
	if n.kind == columnNode && len(n.path) == 2 && b.from.joined != nil && b.from.window != nil && b.from.scopeOf(n.path[0]) != nil && findOutput(bounds, n.path[1]) != nil {
		fail(n.start(), "To find unmatched rows, test a column of that side's key.", "%s is the joined row's, and so is never NULL", n.written())
	}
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
