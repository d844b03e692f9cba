package expr

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/value"
)

// Function is what a Call computes.
type Function struct {
	Name string
	// TakesNull means that the kernel sees NULL arguments, which otherwise make the result NULL.
	TakesNull bool
	// New returns the kernel for one call on one thread, so it may keep working space.
	New func(call *Expr) Kernel
}

// Kernel sets one row of Out, which is NULL until it does.
type Kernel func(c *Operands, row int) error

// Operands is what a kernel works on.
type Operands struct {
	Args []*value.Column
	Out  *value.Column
	Now  int64
}

// Text returns a row of a STRING or nested argument.
func (c *Operands) Text(arg, row int) []byte { return c.Args[arg].Text(row) }

// Int returns a row of a BIGINT, TIMESTAMP or INTERVAL argument.
func (c *Operands) Int(arg, row int) int64 { return c.Args[arg].Ints[row] }

// Float returns a row of a numeric argument.
func (c *Operands) Float(arg, row int) float64 { return c.Args[arg].Float(row) }

// NewCall applies a function to arguments whose types the caller has checked.
func NewCall(f *Function, t value.Type, args ...*Expr) *Expr {
	e := New(Call, t, args...)
	e.Function = f
	return e
}

// newKernel returns nil for an operation that works on whole columns.
func newKernel(e *Expr) Kernel {
	switch e.Op {
	case Call:
		return e.Function.New(e)
	case Cast, TryCast, Convert:
		return newCast(e.Args[0].Type, e.Type, e.Op == Convert)
	case Field, Member, Element:
		return newStep(e)
	case Concat:
		return concat
	}
	return nil
}

func concat(c *Operands, row int) error {
	start := len(c.Out.Bytes)
	c.Out.Bytes = c.Args[1].AppendText(c.Args[0].AppendText(c.Out.Bytes, row), row)
	c.Out.SealText(row, start)
	return nil
}

func (ev *Evaluator) call(f *Frame, rows []int32) {
	c, out := &ev.operands, &ev.out
	c.Args, c.Out, c.Now = c.Args[:0], out, f.Now
	for _, arg := range ev.args {
		c.Args = append(c.Args, arg.Eval(f, rows))
	}
	strict := c.Args
	if ev.expr.Op == Call && ev.expr.Function.TakesNull {
		strict = nil
	}
next:
	for _, r := range rows {
		out.Null[r] = true
		for _, a := range strict {
			if a.Null[r] {
				continue next
			}
		}
		start := len(out.Bytes)
		err := ev.kernel(c, int(r))
		if err == nil {
			err = value.CheckSize(len(out.Bytes)-start, len(out.Bytes))
		}
		if err == nil {
			continue
		}
		if out.Bytes, out.Null[r] = out.Bytes[:start], true; ev.expr.Op != TryCast {
			ev.fail(f, r, ev.explain(err, int(r)))
		}
	}
}

func (ev *Evaluator) explain(cause error, row int) error {
	if op := ev.expr.Op; op != Cast && op != Convert {
		return fmt.Errorf("%s failed: %w", ev.describe(), cause)
	}
	from := ev.operands.Args[0]
	text := clip(string(from.AppendText(nil, row)), 40)
	if from.Type == value.String {
		text = quote(text)
	}
	return fmt.Errorf("%s failed: %s is not a %s: %w", ev.describe(), text, ev.expr.Type, cause)
}

func (ev *Evaluator) fail(f *Frame, row int32, err error) {
	ev.out.Null[row] = true
	f.Failures = append(f.Failures, value.Failure{Row: row, Err: err})
}

// describe is the expression for a message, written once however many rows fail.
func (ev *Evaluator) describe() string {
	if ev.text == "" {
		ev.text = clip(ev.expr.String(), 300)
	}
	return ev.text
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
