package expr

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/value"
)

// Frame is the rows that expressions are evaluated on.
type Frame struct {
	Columns []*value.Column
	Len     int
	// Now is what NOW() gives.
	Now int64
	// Failures collects the rows that failed, whose results are NULL. A row may appear twice.
	Failures []value.Failure
}

// Evaluator computes one expression. It owns its result, so each thread needs its own.
type Evaluator struct {
	expr             *Expr
	args             []*Evaluator
	out              value.Column
	undecided, taken []int32
	kernel           Kernel
	operands         Operands
	wide             *wide
	text             string
	constants        *constantSet
}

// NewEvaluator prepares e.
func NewEvaluator(e *Expr) *Evaluator {
	ev := &Evaluator{expr: e, kernel: newKernel(e)}
	args := e.Args
	if e.Op == In {
		ev.constants, args = splitConstants(args)
	}
	for _, a := range args {
		ev.args = append(ev.args, NewEvaluator(a))
	}
	return ev
}

// Eval computes the listed rows; the result's other rows are unspecified.
// It is valid until the next call, or until the frame's columns change.
func (ev *Evaluator) Eval(f *Frame, rows []int32) *value.Column {
	e, out := ev.expr, &ev.out
	switch e.Op {
	case Input:
		return f.Columns[e.Index]
	case Constant:
		return ev.repeat(f.Len)
	}
	out.Reset(e.Type, f.Len)
	switch {
	case len(rows) == 0:
	case ev.kernel != nil:
		ev.call(f, rows)
	case e.Op == Case:
		ev.choose(f, rows)
	case e.Op == Coalesce:
		ev.coalesce(f, rows)
	default:
		ev.operate(f, rows)
	}
	return out
}

func (ev *Evaluator) operate(f *Frame, rows []int32) {
	e, out, a := ev.expr, &ev.out, ev.args[0].Eval(f, rows)
	switch e.Op {
	case IsNull:
		for _, r := range rows {
			out.SetBool(int(r), a.Null[r])
		}
	case Not:
		for _, r := range rows {
			out.Ints[r], out.Null[r] = 1-a.Ints[r], a.Null[r]
		}
	case Negate:
		ev.negate(f, a, rows)
	case And, Or:
		ev.logic(f, a, rows)
	case In:
		ev.in(f, a, rows)
	case Add, Subtract, Multiply, Divide, IntDivide, Modulo:
		ev.arithmetic(f, a, ev.args[1].Eval(f, rows), rows)
	default:
		ev.comparison(a, ev.args[1].Eval(f, rows), rows)
	}
}

func (ev *Evaluator) repeat(n int) *value.Column {
	out, v := &ev.out, &ev.expr.Value
	if len(out.Null) >= max(n, 1) {
		return out
	}
	out.Reset(v.Type, max(n, 1))
	out.Copy(0, v, 0)
	for r := 1; r < n; r++ {
		if v.Type.Textual() {
			out.Spans[r], out.Null[r] = out.Spans[0], v.Null[0]
		} else {
			out.Copy(r, v, 0)
		}
	}
	return out
}

// logic evaluates the right side only where the left has not decided, so that a guard guards.
func (ev *Evaluator) logic(f *Frame, a *value.Column, rows []int32) {
	out, decisive := &ev.out, int64(0)
	if ev.expr.Op == Or {
		decisive = 1
	}
	ev.undecided = ev.undecided[:0]
	for _, r := range rows {
		if !a.Null[r] && a.Ints[r] == decisive {
			out.SetInt(int(r), decisive)
		} else {
			ev.undecided = append(ev.undecided, r)
		}
	}
	b := ev.args[1].Eval(f, ev.undecided)
	for _, r := range ev.undecided {
		if !b.Null[r] && b.Ints[r] == decisive {
			out.SetInt(int(r), decisive)
		} else {
			out.Ints[r], out.Null[r] = 1-decisive, a.Null[r] || b.Null[r]
		}
	}
}

var errVaries = errors.New("it is not the same for every row")

func (e *Expr) varies() bool {
	return e.Op == Input || e.Op == Call && e.Function.Name == "NOW" || slices.ContainsFunc(e.Args, (*Expr).varies)
}

// Fold computes an expression that is the same for every row.
func Fold(e *Expr) (*Expr, error) {
	if e.varies() {
		return nil, errVaries
	}
	f, folded := Frame{Len: 1}, NewConstant(e.Type)
	if folded.Value.Copy(0, NewEvaluator(e).Eval(&f, []int32{0}), 0); len(f.Failures) > 0 {
		return nil, f.Failures[0].Err
	}
	folded.Size = TextSize(value.View(folded.Value.Bytes))
	return folded, nil
}
