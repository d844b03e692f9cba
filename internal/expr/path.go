package expr

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

func newStep(e *Expr) Kernel {
	converter := jsonrow.NewConverter(e.Type, value.TimeReader{})
	var scratch []byte
	return func(c *Operands, row int) error {
		var part []byte
		if whole, key := c.Args[0], c.Args[1]; e.Op != Element {
			part = jsonrow.Member(whole.Text(row), key.Text(row), e.Op == Member, &scratch)
		} else if key.Ints[row] > 0 {
			part = jsonrow.Element(whole.Text(row), key.Ints[row])
		}
		return converter.SetPart(part, c.Out, row)
	}
}

// Path returns the Input that e is a fixed part of, and the steps that lead from it to e.
// For an Input there are no steps, and for anything else the Input is nil.
func (e *Expr) Path() (input *Expr, steps []jsonrow.Step) {
	for ; e.Op != Input; e = e.Args[0] {
		if e.Op != Field && e.Op != Member && e.Op != Element || e.Args[1].Op != Constant || e.Args[1].Value.Null[0] {
			return nil, nil
		}
		switch key := &e.Args[1].Value; {
		case e.Op != Element:
			steps = append(steps, jsonrow.Step{Name: string(key.Text(0)), Exact: e.Op == Member})
		case key.Ints[0] < 1 || key.Ints[0] > math.MaxInt32:
			return nil, nil
		default:
			steps = append(steps, jsonrow.Step{Index: int(key.Ints[0])})
		}
	}
	slices.Reverse(steps)
	return e, steps
}

// RewritePaths returns e with each Input replaced, together with the longest Path into it.
func (e *Expr) RewritePaths(replace func(path *Expr) *Expr) *Expr {
	if e == nil || e.Op == Constant {
		return e
	}
	if input, _ := e.Path(); input != nil {
		return replace(e)
	}
	return e.withArgs(func(a *Expr) *Expr { return a.RewritePaths(replace) })
}
