package sql

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// rowOrder is what says which of the relation's rows comes first: their time, if they have one, and then their order.
func (r *relation) rowOrder() []*expr.Expr {
	eventTime := findOutput(r.hidden, word("_time", 0))
	if eventTime == nil {
		eventTime = expr.NewInt(value.Timestamp, 0)
	}
	return r.resolveAll(append([]*expr.Expr{eventTime}, r.order...))
}

// refine adds a digit below radix to an order, keeping one that is all whole numbers to two of them.
func refine(order []*expr.Expr, digit *expr.Expr, radix int64) []*expr.Expr {
	if len(order) != 2 || !wholeNumbers(order) {
		return append(slices.Clip(order), digit)
	}
	// A number that is already large stays as it is, and leaves the tie to the rows' values.
	limit := expr.NewInt(value.Bigint, (1<<63-1)/radix-1)
	small := and(expr.New(expr.Less, value.Boolean, order[1], limit), expr.New(expr.GreaterOrEqual, value.Boolean, order[1], expr.NewInt(value.Bigint, 0)))
	refined := expr.New(expr.Add, value.Bigint, expr.New(expr.Multiply, value.Bigint, order[1], expr.NewInt(value.Bigint, radix)), digit)
	return []*expr.Expr{order[0], expr.New(expr.Case, value.Bigint, small, refined, order[1])}
}

func wholeNumbers(order []*expr.Expr) bool {
	return !slices.ContainsFunc(order, func(e *expr.Expr) bool { return e.Type != value.Bigint })
}
