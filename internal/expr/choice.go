package expr

import "github.com/weir/weir/internal/value"

// choose evaluates each part of a CASE only on the rows that reach it, so no other can fail.
func (ev *Evaluator) choose(f *Frame, rows []int32) {
	ev.undecided = append(ev.undecided[:0], rows...)
	branches := ev.args
	for ; len(branches) > 1; branches = branches[2:] {
		condition, rest := branches[0].Eval(f, ev.undecided), ev.undecided[:0]
		ev.taken = ev.taken[:0]
		for _, r := range ev.undecided {
			if condition.True(int(r)) {
				ev.taken = append(ev.taken, r)
			} else {
				rest = append(rest, r)
			}
		}
		ev.undecided = rest
		ev.adopt(f, branches[1].Eval(f, ev.taken), ev.taken)
	}
	ev.adopt(f, branches[0].Eval(f, ev.undecided), ev.undecided)
}

func (ev *Evaluator) coalesce(f *Frame, rows []int32) {
	ev.undecided = append(ev.undecided[:0], rows...)
	for _, arg := range ev.args {
		a, rest := arg.Eval(f, ev.undecided), ev.undecided[:0]
		ev.adopt(f, a, ev.undecided)
		for _, r := range ev.undecided {
			if a.Null[r] {
				rest = append(rest, r)
			}
		}
		ev.undecided = rest
	}
}

func (ev *Evaluator) adopt(f *Frame, from *value.Column, rows []int32) {
	out := &ev.out
	for _, r := range rows {
		start := len(out.Bytes)
		out.Copy(int(r), from, int(r))
		if err := value.CheckSize(len(out.Bytes)-start, len(out.Bytes)); err != nil {
			out.Bytes = out.Bytes[:start]
			ev.fail(f, r, ev.explain(err, int(r)))
		}
	}
}
