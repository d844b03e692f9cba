package function

import (
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

var conditionFunctions = []Definition{
	{
		Signature: "COALESCE(value T, ...) T", Description: "The first value that is not NULL. Those after it are not computed.",
		Example: "COALESCE(NULL, 2, 3)", Result: "2", Op: expr.Coalesce,
	},
	{
		Signature: "NULLIF(value T, other T) T", Description: "NULL if the two are equal, and otherwise the first.",
		Example: "NULLIF('n/a', 'n/a')", Result: "null", takesNull: true,
		kernel: stateless(func(c *operands, row int) error {
			if value.Compare(c.Args[0], row, c.Args[1], row) != 0 {
				c.Out.Copy(row, c.Args[0], row)
			}
			return nil
		}),
	},
	{
		Signature: "GREATEST(value T, ...) T", Description: "The greatest value, ignoring NULLs.",
		Example: "GREATEST(3, NULL, 7.5)", Result: "7.5", takesNull: true, kernel: extreme(1), check: orderedArguments,
	},
	{
		Signature: "LEAST(value T, ...) T", Description: "The least value, ignoring NULLs.",
		Example: "LEAST('pear', 'fig')", Result: `"fig"`, takesNull: true, kernel: extreme(-1), check: orderedArguments,
	},
	{
		Signature: "NUM_NULLS(value any, ...) BIGINT", Description: "How many of the values are NULL.",
		Example: "NUM_NULLS('a', NULL, 0)", Result: "1", takesNull: true, kernel: counted(countNulls),
	},
	{
		Signature: "NUM_NONNULLS(value any, ...) BIGINT", Description: "How many of the values are not NULL.",
		Example: "NUM_NONNULLS('a', NULL, 0)", Result: "2", takesNull: true,
		kernel: counted(func(c *operands, row int) int { return len(c.Args) - countNulls(c, row) }),
	},
}

func orderedArguments(args []*expr.Expr) (int, error) { return ordered(args[0].Type) }

func extreme(sign int) maker {
	return stateless(func(c *operands, row int) error {
		best := c.Args[0]
		for _, a := range c.Args[1:] {
			if !a.Null[row] && (best.Null[row] || value.Compare(a, row, best, row) == sign) {
				best = a
			}
		}
		c.Out.Copy(row, best, row)
		return nil
	})
}

func countNulls(c *operands, row int) (n int) {
	for _, a := range c.Args {
		if a.Null[row] {
			n++
		}
	}
	return n
}
