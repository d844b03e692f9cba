package function

import (
	"math"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

var arrayFunctions = []Definition{
	{
		Signature: "ARRAY([value T], ...) ARRAY<T>", Description: "An array of the values. Usually written `ARRAY[value, ...]`.",
		Example: "ARRAY[1, 2.5, NULL]", Result: "[1,2.5,null]", takesNull: true, kernel: written(assemble),
	},
	{
		Signature: "CARDINALITY(array ARRAY<T>) BIGINT", Description: "The number of elements.",
		Example: "CARDINALITY(ARRAY['a', 'b'])", Result: "2", kernel: counted(cardinality),
	},
	{
		Signature: "CARDINALITY(map MAP<STRING,T>) BIGINT", Description: "The number of entries.",
		Example: `CARDINALITY(CAST('{"a":1}' AS MAP<STRING, BIGINT>))`, Result: "1", kernel: counted(cardinality),
	},
	{
		Signature:   "ARRAY_LENGTH(array ARRAY<T>[, dimension BIGINT]) BIGINT",
		Description: "The number of elements. With dimension 1 an empty array gives NULL, and with any other every array does.",
		Example:     "ARRAY_LENGTH(ARRAY[4, 5, 6], 1)", Result: "3",
		kernel: stateless(func(c *operands, row int) error {
			if n := int64(cardinality(c, row)); len(c.Args) == 1 || n > 0 && c.Int(1, row) == 1 {
				c.Out.SetInt(row, n)
			}
			return nil
		}),
	},
	{
		Signature:   "ARRAY_CONTAINS(array ARRAY<T>, value T) BOOLEAN",
		Description: "Whether an element equals the value; NULL if only a NULL might. Also `value = ANY(array)`, whose opposite is `value <> ALL(array)`.",
		Example:     "'b' = ANY(ARRAY['a', 'b'])", Result: "true", takesNull: true, kernel: onElements((*elements).contains),
	},
	{
		Signature: "ARRAY_POSITION(array ARRAY<T>, value T) BIGINT", Description: "Where a value first occurs, from 1, or NULL.",
		Example: "ARRAY_POSITION(ARRAY['low', 'high'], 'high')", Result: "2", takesNull: true, kernel: onElements((*elements).position),
	},
	{
		Signature: "ARRAY_APPEND(array ARRAY<T>, value T) ARRAY<T>", Description: "Adds a value at the end. Also `array || value`.",
		Example: "ARRAY_APPEND(ARRAY[1], 2)", Result: "[1,2]", takesNull: true, kernel: written(assemble),
	},
	{
		Signature: "ARRAY_PREPEND(value T, array ARRAY<T>) ARRAY<T>", Description: "Adds a value at the start. Also `value || array`.",
		Example: "ARRAY_PREPEND(0, ARRAY[1])", Result: "[0,1]", takesNull: true, kernel: written(assemble),
	},
	{
		Signature: "ARRAY_CAT(first ARRAY<T>, second ARRAY<T>) ARRAY<T>", Description: "Joins two arrays. Also `first || second`.",
		Example: "ARRAY[1] || ARRAY[2, 3]", Result: "[1,2,3]", takesNull: true, kernel: written(assemble),
	},
	{
		Signature: "ARRAY_REMOVE(array ARRAY<T>, value T) ARRAY<T>", Description: "Removes every element equal to the value, which may be NULL.",
		Example: "ARRAY_REMOVE(ARRAY[1, NULL, 2], NULL)", Result: "[1,2]", takesNull: true, kernel: onElements((*elements).remove),
	},
	{
		Signature: "ARRAY_SLICE(array ARRAY<T>, first BIGINT, last BIGINT) ARRAY<T>", Description: "The elements between two positions, from 1, with both included.",
		Example: "ARRAY_SLICE(ARRAY[5, 6, 7, 8], 2, 3)", Result: "[6,7]", kernel: written(slice),
	},
	{
		Signature: "ARRAY_REVERSE(array ARRAY<T>) ARRAY<T>", Description: "The elements from last to first.",
		Example: "ARRAY_REVERSE(ARRAY[1, 2])", Result: "[2,1]", kernel: onElements((*elements).reverse),
	},
	{
		Signature: "ARRAY_SORT(array ARRAY<T>) ARRAY<T>", Description: "The elements in ascending order, with NULLs last.",
		Example: "ARRAY_SORT(ARRAY[10, NULL, 9])", Result: "[9,10,null]", kernel: onElements((*elements).sort), check: orderedElements,
	},
	{
		Signature: "ARRAY_DISTINCT(array ARRAY<T>) ARRAY<T>", Description: "The first of each different element.",
		Example: "ARRAY_DISTINCT(ARRAY[3, 1, 3])", Result: "[3,1]", kernel: onElements((*elements).distinct),
	},
	{
		Signature: "ARRAY_MIN(array ARRAY<T>) T", Description: "The least element, ignoring NULLs.",
		Example: "ARRAY_MIN(ARRAY[4, 2, NULL])", Result: "2", kernel: extremeElement(-1), check: orderedElements,
	},
	{
		Signature: "ARRAY_MAX(array ARRAY<T>) T", Description: "The greatest element, ignoring NULLs.",
		Example: "ARRAY_MAX(ARRAY[4, 2, NULL])", Result: "4", kernel: extremeElement(1), check: orderedElements,
	},
	{
		Signature:   "ARRAY_TO_STRING(array ARRAY<T>, separator STRING[, for_null STRING]) STRING",
		Description: "Joins the elements as text. NULLs are skipped, unless there is text for them.",
		Example:     "ARRAY_TO_STRING(ARRAY[1, NULL, 3], '-', '?')", Result: `"1-?-3"`, takesNull: true, kernel: arrayToString,
	},
	{
		Signature: "MAP_KEYS(map MAP<STRING,T>) ARRAY<STRING>", Description: "The keys, sorted.",
		Example: `MAP_KEYS(CAST('{"b":1,"a":2}' AS MAP<STRING, BIGINT>))`, Result: `["a","b"]`, kernel: written(objectKeys),
	},
	{
		Signature: "MAP_VALUES(map MAP<STRING,T>) ARRAY<T>", Description: "The values, in the order of their keys.",
		Example: `MAP_VALUES(CAST('{"b":1,"a":2}' AS MAP<STRING, BIGINT>))`, Result: "[2,1]", kernel: written(slice),
	},
}

func orderedElements(args []*expr.Expr) (int, error) { return ordered(args[0].Type.Element()) }

func cardinality(c *operands, row int) int { return int(jsonrow.Count(c.Text(0, row))) }

// assemble joins arguments that are elements of the result, or arrays of them. A NULL array adds
// nothing, and the result is NULL only if there is nothing else.
func assemble(dst []byte, c *operands, row int) ([]byte, error) {
	dst = append(dst, '[')
	missing := 0
	for _, a := range c.Args {
		switch {
		case tooLong(dst, c):
			return nil, value.ErrTooLong
		case a.Type != c.Out.Type:
			dst = append(a.AppendJSON(dst, row), ',')
		case a.Null[row]:
			missing++
		case len(a.Text(row)) > len("[]"):
			dst = append(dst, a.Text(row)[1:]...)
			dst[len(dst)-1] = ','
		}
	}
	if missing > 0 && missing == len(c.Args) {
		return nil, errNull
	}
	return jsonrow.Close(dst, ']'), nil
}

func slice(dst []byte, c *operands, row int) ([]byte, error) {
	first, last := intOr(c, 1, row, 1), intOr(c, 2, row, math.MaxInt64)
	dst = append(dst, '[')
	items := jsonrow.ItemsOf(c.Text(0, row))
	for n := int64(1); n <= last && items.Next(); n++ {
		if n >= first {
			dst = append(append(dst, items.Value...), ',')
		}
	}
	return jsonrow.Close(dst, ']'), nil
}

func arrayToString(*expr.Expr) expr.Kernel {
	var scratch []byte
	return writing(func(dst []byte, c *operands, row int) ([]byte, error) {
		if c.Args[0].Null[row] || c.Args[1].Null[row] {
			return nil, errNull
		}
		var separator []byte
		for items := jsonrow.ItemsOf(c.Text(0, row)); items.Next(); {
			text := plain(items.Value, &scratch)
			if items.Value[0] == 'n' {
				if len(c.Args) < 3 || c.Args[2].Null[row] {
					continue
				}
				text = c.Text(2, row)
			}
			if dst, separator = append(append(dst, separator...), text...), c.Text(1, row); tooLong(dst, c) {
				return nil, value.ErrTooLong
			}
		}
		return dst, nil
	})
}
