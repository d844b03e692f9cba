package sql

import (
	"math"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

const boundingHint = "Give both sides a window, as in a OVER (WINDOW 1 MINUTE) JOIN b OVER (WINDOW 1 MINUTE); or bound their event times in ON, " +
	"as in b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' MINUTE; or declare one side with CREATE TABLE."

// linear is a value that is left times one side's event time, plus right times the other's, plus from low to high.
type linear struct {
	left, right, low, high float64
	// rounded means that it is not all whole milliseconds.
	rounded bool
}

func (s linear) times(factor float64) linear {
	s.left, s.right, s.low, s.high = s.left*factor, s.right*factor, min(s.low*factor, s.high*factor), max(s.low*factor, s.high*factor)
	return s
}

func (s linear) plus(t linear) linear {
	return linear{s.left + t.left, s.right + t.right, s.low + t.low, s.high + t.high, s.rounded || t.rounded}
}

func (s linear) constant() bool { return s.left == 0 && s.right == 0 && s.low == s.high }

// linearOf gives an expression of the join's rows in terms of the sides' times, if it can.
func (x *joiner) linearOf(e *expr.Expr) (s linear, ok bool) {
	var field string
	if isCall(e, "EXTRACT") {
		field, _ = e.Args[0].Text()
	}
	switch numeric := e.Type.Numeric(); {
	case e.Op == expr.Add, e.Op == expr.Subtract, numeric && (e.Op == expr.Multiply || e.Op == expr.Divide):
		return x.combine(e)
	case e.Op == expr.Negate:
		s, ok = x.linearOf(e.Args[0])
		return s.times(-1), ok
	case numeric && e.Op == expr.Constant && !e.Value.Null[0]:
		return linear{low: e.Value.Float(0), high: e.Value.Float(0), rounded: true}, true
	case isCall(e, "UNIX_MILLIS"), numeric && e.Op == expr.Convert:
		return x.linearOf(e.Args[0])
	case strings.EqualFold(field, "epoch"):
		s, ok = x.linearOf(e.Args[1])
		s.rounded = true
		return s.times(0.001), ok
	case e.Type == value.Interval:
		millis, ok := constantMillis(e)
		return linear{low: float64(millis), high: float64(millis)}, ok
	}
	if isBound(e) {
		low, high, known := x.result.afterTime(e)
		return linear{left: 1, low: float64(low), high: float64(high)}, known
	}
	side, own := x.sideOf(e)
	if side != 0 && side != 1 || x.sides[side].pending() { // its rows have their records' times, and not the window's
		return s, false
	}
	low, high, known := x.sides[side].afterTime(own)
	return linear{left: float64(1 - side), right: float64(side), low: float64(low), high: float64(high)}, known
}

func (x *joiner) combine(e *expr.Expr) (linear, bool) {
	a, ok := x.linearOf(e.Args[0])
	b, alsoOK := x.linearOf(e.Args[1])
	a.rounded = a.rounded || b.rounded
	switch b.rounded = a.rounded; {
	case !ok || !alsoOK:
	case e.Op == expr.Add:
		return a.plus(b), true
	case e.Op == expr.Subtract:
		return a.plus(b.times(-1)), true
	case e.Op == expr.Divide:
		return a.times(1 / b.low), b.constant() && b.low != 0
	case b.constant():
		return a.times(b.low), true
	case a.constant():
		return b.times(a.low), true
	}
	return linear{}, false
}

// bound narrows the difference between the sides' times by a comparison, and reports whether that is all it says.
func (x *joiner) bound(e *expr.Expr) (exact bool) {
	if x.node.Op != IntervalJoin {
		return false
	}
	switch e.Op {
	case expr.Less, expr.LessOrEqual:
		return x.below(e.Args[0], e.Args[1], e.Op == expr.Less)
	case expr.Greater, expr.GreaterOrEqual:
		return x.below(e.Args[1], e.Args[0], e.Op == expr.Greater)
	case expr.Equal:
		exact = x.below(e.Args[0], e.Args[1], false)
		return x.below(e.Args[1], e.Args[0], false) && exact
	}
	return false
}

// below is bound for a <= b, or if strict, a < b.
func (x *joiner) below(a, b *expr.Expr, strict bool) (exact bool) {
	if isCall(a, "ABS") {
		x.below(a.Args[0], b, strict)
		x.below(expr.New(expr.Negate, a.Type, a.Args[0]), b, strict)
		return false
	}
	s, ok := x.combine(expr.New(expr.Subtract, a.Type, a, b))
	// That leaves s.right * difference + s.low <= 0.
	reach := -s.low / math.Abs(s.right)
	if !ok || s.left != -s.right || !(math.Abs(reach) <= 2*float64(value.MaxDuration)) {
		return false
	}
	most := int64(math.Ceil(reach))
	exact = !s.rounded && s.low == s.high && math.Abs(s.right) == 1
	if strict && exact {
		most--
	}
	if s.right > 0 && (!x.bounded[1] || most < x.high) {
		x.high, x.bounded[1] = most, true
	} else if s.right < 0 && (!x.bounded[0] || -most > x.low) {
		x.low, x.bounded[0] = -most, true
	}
	return exact
}

func (x *joiner) checkBounds() {
	const unbounded = "this join would have to keep every row for ever, since ON does not bound the event times"
	untimed := strings.TrimSpace(strings.Join(slices.Compact([]string{x.sides[0].untimedHint(), x.sides[1].untimedHint()}), " "))
	switch at := x.clause.at; {
	case !x.bounded[0] && !x.bounded[1] && untimed != "" && x.node.Condition != nil: // it may well compare other times
		fail(at, untimed+" "+boundingHint, unbounded)
	case !x.bounded[0] && !x.bounded[1]:
		fail(at, boundingHint+x.whereHint()+" "+x.sides[0].timeHint(), unbounded)
	case !x.bounded[0] || !x.bounded[1]:
		fail(at, boundingHint+x.whereHint(), "this join would have to keep one side's rows for ever, since ON bounds the event times from one side only")
	case x.low > x.high:
		fail(at, "BETWEEN takes the earlier time first.", "no two rows can meet the bounds that ON puts on their times")
	}
	x.node.Low, x.node.High = x.low, x.high
	// A pair has the later of its times, and so each side's own is up to the other's reach before that.
	times := x.result.times
	for i := 1; i < len(times); i++ {
		side, _ := x.sideOf(times[i].expr)
		times[i].low -= max([]int64{x.high, -x.low}[side], 0)
		if x.node.Outer[1-side] && times[i].low == times[i].high {
			times[i].low-- // it can be NULL, and so cannot stand for the time
		}
	}
}
