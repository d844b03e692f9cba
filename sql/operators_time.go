package sql

import (
	"strings"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
)

// timeArithmetic binds an operator with a TIMESTAMP or an INTERVAL on some side.
// It puts a TIMESTAMP that is added to, or an INTERVAL that is multiplied, on the left.
func timeArithmetic(n *node, args []*expr.Expr) *expr.Expr {
	scales := n.op == expr.Multiply || n.op == expr.Divide
	for i, a := range args {
		text, quoted := a.Text()
		other, at := args[len(args)-1-i].Type, n.args[i].start()
		_, _, notInterval := value.ParseInterval(text)
		switch {
		case scales:
			args[i] = asNumber(a, at)
		case quoted && notInterval == nil, a.Type == value.Unknown && i > 0, n.op == expr.Add && other == value.Timestamp:
			args[i] = coerce(a, value.Interval, at)
		case quoted, a.Type == value.Unknown, a.Type == value.JSON:
			args[i], _ = convert(a, value.Timestamp, at)
		}
	}
	x, y := args[0], args[len(args)-1]
	if n.op == expr.Add && y.Type == value.Timestamp || n.op == expr.Multiply && y.Type == value.Interval {
		x, y = y, x
	}
	switch {
	case n.op == expr.Negate && x.Type == value.Interval:
		return expr.New(n.op, x.Type, x)
	case n.op == expr.Subtract && x.Type == value.Timestamp && y.Type == value.Timestamp:
		return expr.New(n.op, value.Interval, x, y)
	case (n.op == expr.Add || n.op == expr.Subtract) && y.Type == value.Interval && (x.Type == value.Timestamp || x.Type == value.Interval),
		scales && x.Type == value.Interval && y.Type.Numeric():
		return expr.New(n.op, x.Type, x, y)
	}
	fail(n.token.at, "Add or subtract an INTERVAL, as in ts + INTERVAL '5' MINUTE. EXTRACT(EPOCH FROM x) gives a time or an interval in seconds.",
		"%s does not work on a %s and a %s", n.op, args[0].Type, args[len(args)-1].Type)
	return nil
}

// calendarShift binds a time plus or minus an interval that has months, and for anything else returns nil.
func (b *binder) calendarShift(n *node) *expr.Expr {
	if n.op != expr.Add && n.op != expr.Subtract {
		return nil
	}
	base, shift := n.args[0], n.args[1]
	if n.op == expr.Add && base.months != 0 {
		base, shift = shift, base
	}
	months := shift.months
	if months == 0 {
		return nil
	} else if n.op == expr.Subtract {
		months = -months
	}
	start, ok := convert(b.argument(base), value.Timestamp, base.start())
	if !ok {
		refuseMonths(shift)
	}
	e := applyFunction(callOf("ADD_MONTHS", n.token.at, base, shift), []*expr.Expr{start, expr.NewInt(value.Bigint, months)})
	if shift.millis == 0 {
		return e
	}
	return expr.New(n.op, value.Timestamp, e, expr.NewInt(value.Interval, shift.millis))
}

func refuseMonths(n *node) {
	fail(n.token.at, "For a computed number of months, write ADD_MONTHS(time, n).",
		"months and years have no fixed length, so this INTERVAL can only be added to a TIMESTAMP or subtracted from one")
}

// inZone binds AT TIME ZONE where no function takes the zone from it. A TIMESTAMP is an instant,
// so there it can only say which zone a literal is written in.
func (b *binder) inZone(n *node) *expr.Expr {
	name, _ := b.argument(n.args[1]).Text()
	written := n.args[0]
	if written.kind == castNode && written.to == value.Timestamp {
		written = written.args[0]
	}
	if written.kind == literalNode && written.token.kind == stringToken {
		zone, err := value.FindZone(name)
		if err != nil {
			fail(n.args[1].start(), "", "%v", err)
		}
		millis, err := value.TimeReader{Zone: zone}.Parse([]byte(written.token.text))
		if err != nil {
			fail(written.token.at, "", "%s is not a TIMESTAMP: %v", written.token, err)
		}
		return expr.NewInt(value.Timestamp, millis)
	}
	e, ok := convert(b.argument(n.args[0]), value.Timestamp, n.start())
	if !ok || !strings.EqualFold(name, "UTC") {
		fail(n.token.at, "Use it directly inside EXTRACT, DATE_TRUNC or TO_CHAR, as in EXTRACT(HOUR FROM ts AT TIME ZONE 'Europe/Berlin').",
			"a TIMESTAMP is an instant, and is the same in every zone")
	}
	return e
}
