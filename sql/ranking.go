package sql

import (
	"slices"
	"strconv"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

var rankingFields = slices.Concat([]value.Field{
	{Name: "ROW_NUMBER()", Type: value.Bigint}, {Name: "RANK()", Type: value.Bigint}, {Name: "DENSE_RANK()", Type: value.Bigint},
}, boundFields)

// ranking gives the rows of each window and partition in order, when the window closes; or with no window, when the input ends.
func (c *compiler) ranking(r *relation, partition, sort []*expr.Expr, keys []SortKey, limit int64, at int) func(*expr.Expr) *expr.Expr {
	switch w := r.window; {
	case w == nil:
		c.needEnd(at)
	case !w.timed():
		fail(r.windowAt, "Add an aggregate such as COUNT(*).", "a SESSION, or a window of ROWS, needs an aggregate")
	case w.Fill > 0:
		fail(r.windowAt, "Add an aggregate such as COUNT(*).", "FILL gives empty groups, and so needs an aggregate")
	}
	in := r.input()
	in.Window, in.Keys = r.window, r.routeBy(partition)
	n := c.newNode(Ranking, at, rankingFields, in)
	n.Limit = limit
	for i, key := range keys {
		if sort[i].Uses(notBound) {
			key.Arg = in.argument(r.resolve(storable(sort[i])))
			n.Sort = append(n.Sort, key)
		}
	}
	ties := r.rowOrder()
	if r.sort != nil {
		ties = r.resolveAll(r.sort)
	}
	for _, e := range ties {
		n.Ties = append(n.Ties, SortKey{Arg: in.argument(e)})
	}
	totals := r.changes()
	through := r.pass(n, 0)
	r.sort = nil
	for _, k := range in.Keys {
		r.sort = append(r.sort, through(k.Expr))
	}
	if r.sort = append(r.sort, n.own(int(RowNumber))); r.window != nil {
		r.enterWindow(r.window, len(rankerNames))
	} else if totals {
		c.ranksTotals = at
	}
	return through
}

// needEnd notes that the query gives nothing until its input ends.
func (c *compiler) needEnd(at int) {
	if c.needsEnd == nil {
		c.needsEnd = Place{c.script, max(at, c.viewUse)}.Mistake("Give FROM a time window, to order each window's rows; or read a file, or give --until end. "+windowHint,
			"with no window, rows can be put in this order only when the input ends")
	}
}

// settle puts rows in their windows, if they are still to be, with a row for each window. It returns what carries an expression along.
func (c *compiler) settle(r *relation) func(*expr.Expr) *expr.Expr {
	if !r.pending() {
		return func(e *expr.Expr) *expr.Expr { return e }
	}
	return c.ranking(r, nil, nil, nil, NoLimit, r.windowAt)
}

// sortRows plans ORDER BY, and LIMIT with it or with a window.
func (c *compiler) sortRows(r *relation, s *selectStatement, sort []*expr.Expr) {
	at, limit := s.limit.at, s.rowLimit()
	var keys []SortKey
	for i, item := range s.orderBy {
		keys, at = append(keys, item.key(i)), s.orderBy[0].expr.start()
	}
	if s.emit.is("CHANGES") && r.window != nil {
		fail(at, "Leave out one of the two.", "ORDER BY and LIMIT pick each window's rows when it closes, and so cannot go with EMIT CHANGES")
	}
	if r.pending() && slices.ContainsFunc(sort, func(e *expr.Expr) bool { return e.Uses(isBound) && e.Uses(notBound) }) {
		rewriteCalls(c.settle(r), nil, sort)
	}
	c.ranking(r, nil, sort, keys, limit, at)
}

func (s *selectStatement) rowLimit() int64 {
	if s.limit.kind == endToken {
		return NoLimit
	}
	limit, err := strconv.ParseInt(s.limit.text, 10, 64)
	if err != nil {
		fail(s.limit.at, "", "LIMIT takes a whole number of rows")
	}
	return limit
}

// limitBy lets an operation drop, as early as it can, the rows whose numbers a condition on its rows will reject.
func (n *Node) limitBy(condition *expr.Expr) {
	numbers := 0
	if n.Op == Ranking {
		numbers = len(rankerNames)
	} else if n.Op == Analytic && len(n.Functions) == 1 && n.Functions[0].Kind == Numbering && n.Functions[0].Ranker == RowNumber {
		numbers = 1
	}
	for _, e := range conjuncts(condition) {
		if len(e.Args) != 2 || n.Limit != NoLimit {
			continue
		}
		number, limit, op := e.Args[0], e.Args[1], e.Op
		if limit.Op == expr.Input {
			number, limit, op = limit, number, map[expr.Op]expr.Op{expr.Equal: op, expr.Greater: expr.Less, expr.GreaterOrEqual: expr.LessOrEqual}[op]
		}
		if number.Op != expr.Input || number.Index < 0 || number.Index >= numbers || limit.Op != expr.Constant || limit.Type != value.Bigint || limit.Value.Null[0] {
			continue
		}
		if most := max(limit.Value.Ints[0], 0); op == expr.Equal || op == expr.LessOrEqual {
			n.Limit, n.LimitBy = most, Ranker(number.Index)
		} else if op == expr.Less {
			n.Limit, n.LimitBy = max(most-1, 0), Ranker(number.Index)
		}
	}
}
