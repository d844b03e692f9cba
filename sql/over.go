package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// maxRowsBack limits LAG's offset, a frame of ROWS and a window of ROWS.
const maxRowsBack = 10_000_000

// overs collects a SELECT's functions with OVER. Until they are planned, each stands as an Input of its own.
type overs struct {
	calls []*overCall
}

// overCall is a function with OVER, bound.
type overCall struct {
	Function
	at   int
	name string // canonical
	t    value.Type
	// args are LAG's two, or a Trailing call's.
	args      []*expr.Expr
	partition []*expr.Expr
	sort      []*expr.Expr
	sortKeys  []SortKey
	// byTime means that it is known to go by event time.
	byTime bool
}

func (f *overCall) placeholder(i int) *expr.Expr {
	return expr.NewInput(pendingFunction+i, f.name, cmp.Or(f.t, value.Bigint))
}

func (f *overCall) expressions() [][]*expr.Expr { return [][]*expr.Expr{f.args, f.partition, f.sort} }

func texts(all []*expr.Expr) string { return list(all, (*expr.Expr).String) }

// ordering is the same for two calls that can share an operation.
func (f *overCall) ordering() string {
	text := "PARTITION BY " + list(f.partition, identity)
	if !f.byTime {
		return text + fmt.Sprint(" ORDER BY ", list(f.sort, identity), f.sortKeys)
	}
	return text + " THEN " + list(f.ties(), identity)
}

// ties is what the ORDER BY of a call that goes by time has after the time.
func (f *overCall) ties() []*expr.Expr { return f.sort[min(1, len(f.sort)):] }

// over binds a function with OVER.
func (b *binder) over(n *node) *expr.Expr {
	name := strings.ToUpper(n.token.text)
	if plain, edge := strings.CutSuffix(name, "_VALUE"); edge && n.token.is("FIRST_VALUE", "LAST_VALUE") {
		call := *n
		if call.token.text = plain; !n.boxed {
			return b.over(&call)
		}
		call.args = []*node{callOf("ARRAY", n.token.at, n.args[0])}
		box := b.over(&call)
		return expr.New(expr.Element, box.Type.Element(), box, expr.NewInt(value.Bigint, 1))
	}
	if b.functions == nil {
		fail(n.token.at, "Select it in a subquery, or filter by it with QUALIFY.", "a function with OVER cannot be used in %s", b.clause)
	}
	inner := &binder{from: b.from, clause: "another function with OVER", group: b.group, aliases: b.aliases}
	bind := func(n *node) *expr.Expr {
		e := inner.bind(n)
		refuseFunctions(e, n, inner.clause)
		return storable(e)
	}
	f := &overCall{at: n.token.at}
	for _, part := range n.over.partition {
		f.partition = append(f.partition, bind(part))
	}
	for _, item := range n.over.order {
		f.sort, f.sortKeys = append(f.sort, ordered(bind(item.expr), item.expr)), append(f.sortKeys, item.key(len(f.sort)))
	}
	if len(f.sort) == 0 {
		fail(n.token.at, "ORDER BY the event time gives the value so far. For a whole window's, use GROUP BY in a subquery, and join that USING (window_end).", "%s needs an ORDER BY in its OVER", name)
	}
	switch ranker := slices.Index(rankerNames, name); {
	case ranker >= 0 && len(n.args) > 0 || n.star && name != "COUNT":
		fail(n.token.at, "", "%s takes no such argument", name)
	case (ranker >= 0 || name == "LAG") && (n.over.framed || n.filter != nil || n.distinct):
		fail(n.token.at, "", "%s takes no frame, FILTER or DISTINCT", name)
	case ranker >= 0:
		f.Kind, f.Ranker, f.name = Numbering, Ranker(ranker), name+"()"
	case name == "LAG":
		f.lag(n, bind)
	default:
		f.trailing(n, inner)
	}
	i := slices.IndexFunc(b.functions.calls, func(other *overCall) bool {
		return other.name == f.name && other.ordering() == f.ordering() && list(other.args, identity) == list(f.args, identity)
	})
	if i < 0 {
		i, b.functions.calls = len(b.functions.calls), append(b.functions.calls, f)
	}
	return f.placeholder(i)
}

// storable gives a bare NULL a type, since it is about to be stored.
func storable(e *expr.Expr) *expr.Expr {
	if e.Type == value.Unknown {
		return expr.NewConstant(value.Bigint)
	}
	return e
}

func (f *overCall) lag(n *node, bind func(*node) *expr.Expr) {
	if len(n.args) == 0 || len(n.args) > 3 {
		fail(n.token.at, "Write LAG(x), LAG(x, rows) or LAG(x, rows, default).", "LAG takes one to three arguments")
	}
	f.Kind, f.Back, f.args = Lag, 1, []*expr.Expr{bind(n.args[0])}
	if len(n.args) > 1 {
		f.Back = rowCount(n.args[1].token, 1, "LAG's second argument")
	}
	if len(n.args) > 2 && !n.args[2].token.is("NULL") {
		f.args = append(f.args, bind(n.args[2]))
		unify(f.args, []*node{n.args[0], n.args[2]}, "LAG")
	}
	f.t, f.name = f.args[0].Type, fmt.Sprintf("LAG(%s, %d)", texts(f.args), f.Back)
}

func rowCount(t token, least int64, what string) int64 {
	n, err := strconv.ParseInt(t.text, 10, 64)
	if err != nil || n < least || n > maxRowsBack || t.kind != numberToken && t.kind != stringToken {
		fail(t.at, "", "%s must be a whole number from %d to %d", what, least, maxRowsBack)
	}
	return n
}

func (f *overCall) trailing(n *node, b *binder) {
	call := bindCall(n, b, func(e *expr.Expr) *expr.Expr {
		refuseFunctions(e, n, b.clause)
		return storable(e)
	})
	f.Kind, f.Call, f.Back, f.ByTime = Trailing, call.Call, n.over.back, !n.over.rows
	for _, e := range []*expr.Expr{call.arg, call.by} {
		if e != nil {
			f.args = append(f.args, e)
		}
	}
	frame := "all the rows so far"
	if f.Back >= 0 && f.ByTime {
		frame = value.FormatDuration(f.Back)
	} else if f.Back >= 0 {
		frame = fmt.Sprintf("%d rows", f.Back+1)
	} else if f.ByTime {
		frame = "all the times so far"
	}
	f.t = call.Result()
	f.name = call.Name + " OVER " + frame
}
