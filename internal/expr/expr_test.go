package expr

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/internal/value"
)

// Values in these tests are nil, bool, int64, float64 or string.

func set(c *value.Column, row int, v any) {
	switch v := v.(type) {
	case bool:
		c.SetBool(row, v)
	case int64:
		c.SetInt(row, v)
	case float64:
		c.SetFloat(row, v)
	case string:
		c.SetText(row, []byte(v))
	default:
		c.Null[row] = true
	}
}

func get(c *value.Column, row int) any {
	switch {
	case c.Null[row]:
		return nil
	case c.Type == value.Boolean:
		return c.True(row)
	case c.Type == value.Double:
		return c.Floats[row]
	case c.Type == value.String:
		return string(c.Text(row))
	}
	return c.Ints[row]
}

func constant(v any) *Expr {
	t := value.Boolean
	switch n := v.(type) {
	case int:
		t, v = value.Bigint, int64(n)
	case int64:
		t = value.Bigint
	case float64:
		t = value.Double
	case string:
		t = value.String
	}
	e := NewConstant(t)
	set(&e.Value, 0, v)
	return e
}

func TestOperators(t *testing.T) {
	const fails = "fails"
	const boolean, bigint, double = value.Boolean, value.Bigint, value.Double
	for _, c := range []struct {
		op   Op
		t    value.Type
		args []any
		want any
	}{
		{And, boolean, []any{nil, false}, false}, {And, boolean, []any{nil, true}, nil}, {Or, boolean, []any{nil, true}, true},
		{Or, boolean, []any{false, nil}, nil}, {Not, boolean, []any{nil}, nil}, {Equal, boolean, []any{nil, nil}, nil},
		{Distinct, boolean, []any{nil, nil}, false}, {Distinct, boolean, []any{nil, true}, true},
		{In, boolean, []any{1, 2, nil}, nil}, {In, boolean, []any{1, nil, 1.0}, true}, {In, boolean, []any{"a", "b", "a"}, true},
		{Divide, double, []any{7, 2}, 3.5}, {IntDivide, bigint, []any{-7, 2}, int64(-3)}, {Modulo, bigint, []any{-7, 2}, int64(-1)},
		{IntDivide, bigint, []any{7.5, 2}, int64(3)}, {Modulo, double, []any{7.5, 2}, 1.5},
		{Divide, double, []any{1.0, 0}, nil}, {IntDivide, bigint, []any{1, 0}, nil}, {Modulo, bigint, []any{1, 0}, nil},
		{IntDivide, bigint, []any{int64(math.MinInt64), -1}, fails}, {IntDivide, bigint, []any{1e19, 1}, fails},
		{Multiply, double, []any{1e308, 10}, fails}, {Add, double, []any{math.Inf(1), 1}, math.Inf(1)},
		{Greater, boolean, []any{int64(1<<53 + 1), float64(1 << 53)}, true}, {Less, boolean, []any{int64(math.MaxInt64), float64(1 << 63)}, true},
		{Less, boolean, []any{-1.5, -1}, true}, {Equal, boolean, []any{math.NaN(), math.NaN()}, true}, {Less, boolean, []any{math.Inf(1), math.NaN()}, true},
		{Less, boolean, []any{"Z", "a"}, true}, {Concat, value.String, []any{"n=", 1.5}, "n=1.5"}, {Concat, value.String, []any{"a", nil}, nil},
	} {
		var args []*Expr
		for _, a := range c.args {
			args = append(args, constant(a))
		}
		e, f := New(c.op, c.t, args...), Frame{Len: 1}
		got := get(NewEvaluator(e).Eval(&f, []int32{0}), 0)
		if len(f.Failures) > 0 && got == nil {
			got = fails
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", e, got, c.want)
		}
	}
}

// naive evaluates one row of integers and conditions with math/big.
type naive struct {
	columns []*value.Column
	row     int
	failed  bool
}

func (n *naive) eval(e *Expr) any {
	switch e.Op {
	case Input:
		return get(n.columns[e.Index], n.row)
	case Constant:
		return get(&e.Value, 0)
	}
	a := n.eval(e.Args[0])
	if (e.Op == And || e.Op == Or) && a == (e.Op == Or) {
		return a
	}
	var rest []any
	for _, arg := range e.Args[1:] {
		rest = append(rest, n.eval(arg))
	}
	switch {
	case e.Op == IsNull:
		return a == nil
	case e.Op == Distinct:
		return a != rest[0]
	case (e.Op == And || e.Op == Or) && rest[0] == (e.Op == Or):
		return rest[0]
	case e.Op == In && a != nil && slices.Contains(rest, a):
		return true
	case a == nil || slices.Contains(rest, nil):
		return nil
	case e.Op == And, e.Op == Or, e.Op == In:
		return e.Op == And
	case e.Op == Not:
		return a == false
	case e.Op == Negate:
		return n.integers(Subtract, 0, a.(int64))
	}
	return n.integers(e.Op, a.(int64), rest[0].(int64))
}

func (n *naive) integers(op Op, x, y int64) any {
	if answer, ok := map[Op]bool{Equal: x == y, NotEqual: x != y, Less: x < y, LessOrEqual: x <= y, Greater: x > y, GreaterOrEqual: x >= y}[op]; ok {
		return answer
	}
	if y == 0 && (op == IntDivide || op == Modulo) {
		return nil
	}
	z := new(big.Int)
	map[Op]func(x, y *big.Int) *big.Int{Add: z.Add, Subtract: z.Sub, Multiply: z.Mul, IntDivide: z.Quo, Modulo: z.Rem}[op](big.NewInt(x), big.NewInt(y))
	if !z.IsInt64() {
		n.failed = true
		return nil
	}
	return z.Int64()
}

var edges = []any{nil, int64(0), int64(1), int64(-1), int64(2), int64(-7), int64(1 << 32), int64(math.MaxInt64), int64(math.MinInt64)}

func randomExpr(r *rand.Rand, t value.Type, depth int) *Expr {
	ops, arg := []Op{Negate, Add, Subtract, Multiply, IntDivide, Modulo}, value.Bigint
	switch {
	case t == value.Bigint && depth <= 0 && r.IntN(2) == 0:
		return NewInput(r.IntN(2), "x", t)
	case t == value.Bigint && depth <= 0:
		e := NewConstant(t)
		set(&e.Value, 0, edges[r.IntN(len(edges))])
		return e
	case t == value.Boolean && depth > 1:
		ops, arg = []Op{And, Or, Not, Distinct}, t
	case t == value.Boolean:
		ops = []Op{Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, Distinct, IsNull, In}
	}
	op := ops[r.IntN(len(ops))]
	args := make([]*Expr, 2+map[Op]int{Negate: -1, Not: -1, IsNull: -1, In: 2}[op])
	for i := range args {
		args[i] = randomExpr(r, arg, depth-r.IntN(3)/2*2-r.IntN(2))
	}
	return New(op, t, args...)
}

func TestAgainstNaiveEvaluation(t *testing.T) {
	seen := map[any]int{}
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 0))
		e := randomExpr(r, []value.Type{value.Boolean, value.Bigint}[r.IntN(2)], 3)
		ev := NewEvaluator(e)
		for range 3 { // an evaluator is used again, on frames of other sizes
			f := Frame{Columns: []*value.Column{{}, {}}, Len: r.IntN(20)}
			var rows []int32
			for _, c := range f.Columns {
				c.Reset(value.Bigint, f.Len)
			}
			for row := range f.Len {
				set(f.Columns[0], row, edges[r.IntN(len(edges))])
				if set(f.Columns[1], row, edges[r.IntN(len(edges))]); r.IntN(4) > 0 {
					rows = append(rows, int32(row))
				}
			}
			out := ev.Eval(&f, rows)
			for _, row := range rows {
				n := naive{columns: f.Columns, row: int(row)}
				want, failed := n.eval(e), slices.ContainsFunc(f.Failures, func(x value.Failure) bool { return x.Row == row })
				if got := get(out, int(row)); got != want || failed != n.failed {
					t.Fatalf("seed %d, row %d: %s is %v (failed: %t), want %v (%t)", seed, row, e.Identity(), got, failed, want, n.failed)
				}
				if seen[want]++; failed {
					seen["overflow"]++
				}
			}
		}
	}
	for _, result := range []any{nil, true, false, int64(0), "overflow"} {
		if seen[result] < 100 {
			t.Errorf("%v came up only %d times", result, seen[result])
		}
	}
}

// Stored state is identified by this text.
func TestCanonicalText(t *testing.T) {
	a := NewInput(3, "a", value.Bigint)
	e := New(And, value.Boolean,
		New(Not, value.Boolean, New(In, value.Boolean, New(Negate, value.Bigint, a), constant(1), constant(2.0), constant(nil))),
		New(IsNull, value.Boolean, New(Concat, value.String, constant("it's"), a)))
	if want := "(NOT ((- a) IN (1, 2.0, NULL))) AND (('it''s' || a) IS NULL)"; e.String() != want {
		t.Errorf("got %s, want %s", e, want)
	}
	if other := NewInput(4, "a", value.Bigint); other.Identity() == a.Identity() {
		t.Error("two columns of one name have one identity")
	}
}
