package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// timeLike is a column that is never less than low, or more than high, after its row's event time.
// If the two are equal, it is also never NULL.
type timeLike struct {
	expr      *expr.Expr
	low, high int64
}

// windowTimes are the times of rows that a window has given.
func windowTimes(w *Window) (eventTime *expr.Expr, times []timeLike) {
	end := bounds[1].Expr
	switch {
	case w.Rows:
		return end, []timeLike{{end, 0, 0}}
	case w.Gap == 0 && !w.Months && w.Zone == nil:
		times = []timeLike{{bounds[0].Expr, 1 - w.Size, 1 - w.Size}}
	}
	eventTime = expr.New(expr.Subtract, value.Timestamp, end, expr.NewInt(value.Interval, 1))
	return eventTime, append(times, timeLike{end, 1, 1}, timeLike{eventTime, 0, 0})
}

// afterTime says how far an expression is from its row's event time, if that is known.
func (r *relation) afterTime(e *expr.Expr) (low, high int64, known bool) {
	if r.pending() && e.Uses(isBound) { // a row has yet to be given one window
		return 0, 0, false
	}
	for e = r.resolve(e); e != nil && e.Type == value.Timestamp; {
		for _, t := range r.times {
			if same(r.resolve(t.expr), e) {
				return low + t.low, high + t.high, true
			}
		}
		var least, most int64
		e, least, most = shifted(e)
		low, high = low+least, high+most
	}
	return 0, 0, false
}

func same(a, b *expr.Expr) bool { return a.Size == b.Size && a.Identity() == b.Identity() }

// shifted returns the time that an expression moves by a bounded amount, or nil, and the least and the most that it adds.
func shifted(e *expr.Expr) (from *expr.Expr, least, most int64) {
	switch {
	case e.Op == expr.Add, e.Op == expr.Subtract:
		shift, ok := constantMillis(e.Args[1])
		if e.Op == expr.Subtract {
			shift = -shift
		}
		if ok {
			return e.Args[0], shift, shift
		}
	case isCall(e, "ADD_MONTHS"):
		if n := e.Args[1]; n.Op == expr.Constant && !n.Value.Null[0] && n.Value.Ints[0] >= -maxMonths && n.Value.Ints[0] <= maxMonths {
			short, long := n.Value.Ints[0]*28*dayMillis, n.Value.Ints[0]*31*dayMillis
			return e.Args[0], min(short, long), max(short, long)
		}
	case isCall(e, "DATE_BIN"):
		if stride, ok := constantMillis(e.Args[0]); ok && stride > 0 {
			return e.Args[1], -stride, 0
		}
	case isCall(e, "DATE_TRUNC") && len(e.Args) == 2:
		unit, _ := e.Args[0].Text()
		if length, fixed := value.UnitMillis(unit); fixed {
			return e.Args[1], -length, 0
		}
	}
	return nil, 0, 0
}

func isCall(e *expr.Expr, name string) bool { return e.Op == expr.Call && e.Function.Name == name }

// risesWithTime reports whether rows in the order of an expression are in event-time order, and if so, whether
// it is a fixed distance from that time.
func (r *relation) risesWithTime(e *expr.Expr) (rises, inStep bool) {
	if low, high, known := r.afterTime(e); known && low == high {
		return true, true
	}
	e = r.resolve(e)
	return slices.ContainsFunc(r.rising, func(other *expr.Expr) bool { return same(r.resolve(other), e) }), false
}

func constantMillis(e *expr.Expr) (int64, bool) {
	if e.Type != value.Interval || e.Uses(func(*expr.Expr) bool { return true }) {
		return 0, false
	}
	e, err := expr.Fold(e)
	if err != nil || e.Value.Null[0] || max(e.Value.Ints[0], -e.Value.Ints[0]) > value.MaxDuration {
		return 0, false
	}
	return e.Value.Ints[0], true
}

// timeHint says what can stand for the event time.
func (r *relation) timeHint() string {
	if r.window != nil && r.window.Inherited {
		return "These rows come out of a window, and so their time is its window_end."
	}
	for _, s := range r.scopes() {
		for _, c := range s.columns {
			if low, high, known := r.afterTime(c.Expr); known && low == high {
				return "The event time is " + c.Name + ", or _time."
			}
		}
	}
	if n := r.node; n.Op == Scan && r.rising == nil && n.Source.Options.Timestamp != "" { // it is not selected
		return "The event time is " + n.Source.Options.Timestamp + ", or _time."
	}
	if len(r.rising) > 0 {
		return "Use _time, which is the event time as a TIMESTAMP."
	}
	if r.node.Op == IntervalJoin {
		return "Use _time, which is the later of a pair's two times."
	}
	return cmp.Or(r.untimedHint(), "Use _time, or name the column in its stream's timestamp option.")
}

// untimedHint is for the rows of a stream that takes its event time from none of its columns.
func (r *relation) untimedHint() string {
	if r.node.Op != Scan {
		return ""
	}
	s := r.node.Source
	if s.Options.Timestamp != "" || s.implied {
		return ""
	}
	return fmt.Sprintf("No column of %s is its event time: declare it WITH (%s), or use its _time.", quoteName(s.Name), s.LikelyTimestamp())
}

// LikelyTimestamp is the option to suggest for a stream that lacks it.
func (s *Stream) LikelyTimestamp() string {
	name := "column"
	if i := slices.IndexFunc(s.Columns, func(f value.Field) bool { return f.Type == value.Timestamp }); i >= 0 {
		name = s.Columns[i].Name
	}
	return "timestamp = " + quote(name, "'")
}

// namedTime is a column of a query's results that follows their event time.
type namedTime struct {
	Name      string
	Low, High int64
}

// writeTimes is the form that an Object has them in.
func writeTimes(times []namedTime) string {
	var parts []string
	for _, t := range times {
		parts = append(parts, fmt.Sprintf("%q %d %d", t.Name, t.Low, t.High))
	}
	return strings.Join(parts, "\n")
}

func readTimes(text string) (times []namedTime) {
	for line := range strings.Lines(text) {
		var t namedTime
		if _, err := fmt.Sscanf(line, "%q %d %d", &t.Name, &t.Low, &t.High); err == nil {
			times = append(times, t)
		}
	}
	return times
}
