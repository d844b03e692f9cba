package schemarow

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/weir/weir/internal/value"
)

var (
	errNested    = errors.New("it is a record, an array or a map")
	errNotArray  = errors.New("it is not an array")
	errNotObject = errors.New("it is not a record or a map")
)

// convert sets a row of a column that is not nested, if that loses nothing. The rule is that a
// value converts as its text would; the cases are short cuts, but for times and enums as numbers.
func (f *Filler) convert(v *Value, c *value.Column, row int) (err error) {
	kind, to := v.Node.Kind, c.Type.Kind()
	if kind >= Timestamp && kind <= Duration && c.Type.Numeric() || kind == Enum && v.Node.Numbered && c.Type.Numeric() || kind == Unsigned && v.Int >= 0 {
		if kind == Duration && v.More != 0 {
			return value.ErrMonths
		}
		kind, v = Integer, &Value{Node: integerNode, Int: v.Int}
	}
	switch kind {
	case String, JSONText:
		return c.Parse(row, v.Text, &f.times)
	case Boolean:
		if to == value.BooleanKind {
			c.SetInt(row, v.Int)
			return nil
		}
	case Integer:
		if f.setInteger(v.Int, c, row) {
			return nil
		}
	case Float32, Float64:
		switch to {
		case value.DoubleKind:
			c.SetFloat(row, v.float())
			return nil
		case value.NumberKind:
			c.SetNumberFloat(row, v.float())
			return nil
		}
	case Decimal:
		if x, ok := digitsOf(v.Text); ok && to == value.DecimalKind && v.Int >= 0 && v.Int <= int64(c.Type.Scale()) && setDigits(x, int(v.Int), c, row) {
			return nil
		}
	case Timestamp, LocalTimestamp, Date:
		if to == value.TimestampKind {
			return f.setTime(v, c, row)
		}
	case TimeOfDay:
		if to == value.IntervalKind {
			millis, _, err := v.split()
			c.SetInt(row, millis)
			return err
		}
	case Duration:
		if to == value.IntervalKind && v.More == 0 {
			c.SetInt(row, v.Int)
			return nil
		}
	case Record, Array, Map:
		return errNested
	}
	if f.text, err = v.appendText(f.text[:0]); err != nil {
		return err
	}
	return c.Parse(row, f.text, &f.times)
}

var integerNode = &Node{Kind: Integer}

func (f *Filler) setInteger(n int64, c *value.Column, row int) (ok bool) {
	switch c.Type.Kind() {
	case value.BigintKind:
		c.SetInt(row, n)
	case value.NumberKind:
		c.SetNumberInt(row, n)
	case value.DoubleKind:
		c.SetFloat(row, float64(n))
	case value.DecimalKind:
		return setDigits(value.Int128Of(n), 0, c, row)
	case value.TimestampKind:
		n, ok = f.times.FromInt(n)
		c.SetInt(row, n)
		return ok
	default:
		return false
	}
	return true
}

// setDigits takes a scale that is no greater than the column's.
func setDigits(x value.Int128, scale int, c *value.Column, row int) (ok bool) {
	x, ok = x.Shift(c.Type.Scale()-scale, value.TowardZero)
	c.SetDecimal(row, x)
	return ok && x.Fits(c.Type.Precision())
}

func (f *Filler) setTime(v *Value, c *value.Column, row int) error {
	millis, _, err := v.split()
	if err == nil && v.Node.Kind != Timestamp {
		if millis = value.FromLocal(millis, cmp.Or(f.times.Zone, time.UTC)); millis < value.MinTime || millis > value.MaxTime {
			err = value.ErrTimeRange
		}
	}
	c.SetInt(row, millis)
	return err
}

// describe names a value in a message.
func describe(v *Value) string {
	switch v.Node.Kind {
	case Record:
		return "the record " + v.Node.Name
	case Array:
		return "an array"
	case Map:
		return "a map"
	}
	text, err := v.appendText(nil)
	if err != nil && v.Node.Kind == Decimal {
		return "the value"
	} else if err != nil {
		text = value.AppendInt(nil, v.Int)
	}
	if v.Node.quoted() && err == nil {
		return string(value.AppendQuoted(nil, []byte(excerpt(text))))
	}
	return excerpt(text)
}

// quoted reports whether JSON has a string for the scalar.
func (n *Node) quoted() bool { return n.Kind >= String && n.Kind != Decimal }

func excerpt(text []byte) string {
	const limit = 40
	if len(text) > limit {
		return strings.ToValidUTF8(string(text[:limit]), "") + "..."
	}
	return strings.ToValidUTF8(string(text), "\ufffd")
}
