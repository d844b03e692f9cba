package function

import (
	"slices"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// elements is one row's array as a column, so that its elements compare as values of their type do.
type elements struct {
	value.Column
	// order lists the elements that a resulting array will have.
	order []int
}

// onElements is for a function whose first argument is an array, and which is NULL if that is.
func onElements(compute func(e *elements, c *operands, row int)) maker {
	return func(call *expr.Expr) expr.Kernel {
		t := call.Args[0].Type.Element()
		converter, e := jsonrow.NewConverter(t, value.TimeReader{}), &elements{}
		return func(c *operands, row int) error {
			if c.Args[0].Null[row] {
				return nil
			}
			e.Reset(t, 0)
			e.order = e.order[:0]
			for items := jsonrow.ItemsOf(c.Text(0, row)); items.Next(); {
				e.order = append(e.order, e.Grow())
				if err := converter.SetPart(items.Value, &e.Column, len(e.order)-1); err != nil {
					return err
				}
			}
			compute(e, c, row)
			return nil
		}
	}
}

func (e *elements) compare(i, j int) int { return value.Compare(&e.Column, i, &e.Column, j) }

func (e *elements) equalTo(c *operands, row int) func(i int) bool {
	return func(i int) bool { return value.Compare(&e.Column, i, c.Args[1], row) == 0 }
}

func (e *elements) write(c *operands, row int) {
	start := len(c.Out.Bytes)
	dst := append(c.Out.Bytes, '[')
	for _, i := range e.order {
		dst = append(e.AppendJSON(dst, i), ',')
	}
	c.Out.Bytes = jsonrow.Close(dst, ']')
	c.Out.SealText(row, start)
}

func (e *elements) contains(c *operands, row int) {
	if c.Args[1].Null[row] && len(e.order) > 0 {
		return
	}
	if found := slices.ContainsFunc(e.order, e.equalTo(c, row)); found || !slices.Contains(e.Null, true) {
		c.Out.SetBool(row, found)
	}
}

func (e *elements) position(c *operands, row int) {
	if i := slices.IndexFunc(e.order, e.equalTo(c, row)); i >= 0 {
		c.Out.SetInt(row, int64(i+1))
	}
}

func (e *elements) remove(c *operands, row int) {
	e.order = slices.DeleteFunc(e.order, e.equalTo(c, row))
	e.write(c, row)
}

func (e *elements) reverse(c *operands, row int) {
	slices.Reverse(e.order)
	e.write(c, row)
}

func (e *elements) sort(c *operands, row int) {
	slices.SortStableFunc(e.order, e.compare)
	e.write(c, row)
}

func (e *elements) distinct(c *operands, row int) {
	slices.SortStableFunc(e.order, e.compare)
	e.order = slices.CompactFunc(e.order, func(i, j int) bool { return e.compare(i, j) == 0 })
	slices.Sort(e.order)
	e.write(c, row)
}

func extremeElement(sign int) maker {
	return onElements(func(e *elements, c *operands, row int) {
		best := -1
		for i, null := range e.Null {
			if !null && (best < 0 || e.compare(i, best) == sign) {
				best = i
			}
		}
		if best >= 0 {
			c.Out.Copy(row, &e.Column, best)
		}
	})
}
