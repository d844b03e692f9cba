package expr

import (
	"bytes"

	"github.com/weir/weir/internal/value"
)

// outcomes gives each comparison's answer for less, equal and greater.
var outcomes = [...][3]int64{
	Equal: {0, 1, 0}, NotEqual: {1, 0, 1}, Distinct: {1, 0, 1},
	Less: {1, 0, 0}, LessOrEqual: {1, 1, 0}, Greater: {0, 0, 1}, GreaterOrEqual: {0, 1, 1},
}

func (ev *Evaluator) comparison(a, b *value.Column, rows []int32) {
	out, outcome := &ev.out, outcomes[ev.expr.Op]
	integers := a.Type == b.Type && (a.Type == value.Bigint || a.Type == value.Timestamp)
	if integers && ev.expr.Op != Distinct {
		x, y, results, null := a.Ints, b.Ints, out.Ints, out.Null
		for _, r := range rows { // with no branch on the values, which are hard to predict
			results[r], null[r] = outcome[1+oneIf(x[r] > y[r])-oneIf(x[r] < y[r])], a.Null[r] || b.Null[r]
		}
		return
	}
	texts := a.Type == value.String
	for _, r := range rows {
		switch {
		case texts && !a.Null[r] && !b.Null[r]:
			out.SetInt(int(r), outcome[bytes.Compare(a.Text(int(r)), b.Text(int(r)))+1])
		case !a.Null[r] && !b.Null[r]:
			out.SetInt(int(r), outcome[compare(a, b, int(r))+1])
		case ev.expr.Op == Distinct:
			out.SetBool(int(r), a.Null[r] != b.Null[r])
		default:
			out.Null[r] = true
		}
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func compare(a, b *value.Column, row int) int { return value.Compare(a, row, b, row) }

// constantSet holds the literals of an IN list, so that a long list costs one lookup.
type constantSet struct {
	keys map[string]bool
	key  []byte
}

// splitConstants moves the literals of the tested value's own type out of an IN's arguments.
func splitConstants(args []*Expr) (*constantSet, []*Expr) {
	set, rest := &constantSet{keys: map[string]bool{}}, []*Expr{args[0]}
	for _, a := range args[1:] {
		if a.Op == Constant && args[0].Type == value.Number && (a.Type == value.Bigint || a.Type == value.Double) {
			a, _ = Fold(New(Cast, value.Number, a))
		}
		if a.Op == Constant && a.Type == args[0].Type && !a.Value.Null[0] {
			set.keys[string(value.AppendKey(nil, []*value.Column{&a.Value}, 0))] = true
		} else {
			rest = append(rest, a)
		}
	}
	return set, rest
}

func (ev *Evaluator) in(f *Frame, a *value.Column, rows []int32) {
	out, set, tested := &ev.out, ev.constants, []*value.Column{a}
	for _, r := range rows {
		set.key = value.AppendKey(set.key[:0], tested, int(r))
		out.SetBool(int(r), set.keys[string(set.key)])
		out.Null[r] = a.Null[r]
	}
	for _, arg := range ev.args[1:] {
		b := arg.Eval(f, rows)
		for _, r := range rows {
			switch {
			case a.Null[r] || out.True(int(r)):
			case b.Null[r]:
				out.Null[r] = true
			case compare(a, b, int(r)) == 0:
				out.SetBool(int(r), true)
			}
		}
	}
}
