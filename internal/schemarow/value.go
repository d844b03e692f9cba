package schemarow

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/weir/weir/internal/value"
)

// Value is a scalar, or the start of something larger on a Tape. Its Kind says what holds it.
// With no Node it is NULL, or a field that is left out.
type Value struct {
	Node      *Node
	Int, More int64
	Text      []byte
}

// Tape is a tree of values in the order of a walk. A record is followed by a value for each of its
// fields, an array by its elements, and a map by each key and its value; their Int is how many
// places those take. Only a Shaper's tape has unions: More is the branch, and its value follows.
type Tape []Value

// Why a record is too large.
var (
	ErrTooDeep = fmt.Errorf("it nests past the limit of %d levels", MaxDepth)
	ErrTooMany = fmt.Errorf("it has more than the limit of %d values", MaxValues)
)

// Next returns the position after the value at a position, and all that is in it.
func (t Tape) Next(at int) int {
	if v := &t[at]; v.Node != nil && v.Node.Kind >= Record {
		return at + 1 + int(v.Int)
	}
	return at + 1
}

// Open adds a record, an array, a map or a union, and returns its position for Close.
func (t *Tape) Open(n *Node) int {
	*t = append(*t, Value{Node: n})
	return len(*t) - 1
}

// Add adds a scalar, which can be filled in until the tape grows again.
func (t *Tape) Add(n *Node) *Value {
	at := t.Open(n)
	return &(*t)[at]
}

// Close ends what was opened at a position.
func (t Tape) Close(at int) { t[at].Int = int64(len(t) - at - 1) }

const day = 24 * 3600 * 1000

var errTimeOfDay = errors.New("it is not a time within a day")

// split returns a time in milliseconds, and the nanoseconds past those.
func (v *Value) split() (millis, nanos int64, err error) {
	if v.Node.Kind == Date {
		millis = min(max(v.Int, math.MinInt32), math.MaxInt32) * day
	} else {
		each := Millis / v.Node.Unit
		millis = value.FloorDiv(v.Int, each)
		nanos = (v.Int-millis*each)*v.Node.Unit + v.More
	}
	if v.Node.Kind == TimeOfDay && (millis < 0 || millis > day) {
		return 0, 0, errTimeOfDay
	} else if millis < value.MinTime || millis > value.MaxTime {
		return 0, 0, value.ErrTimeRange
	}
	return millis, nanos, nil
}

// float returns a Float32 or a Float64.
func (v *Value) float() float64 {
	if v.Node.Kind == Float32 {
		return widen(math.Float32frombits(uint32(v.Int)))
	}
	return math.Float64frombits(uint64(v.Int))
}

// widen returns the DOUBLE that is written with the same shortest digits, so that 0.1 stays 0.1.
func widen(f float32) float64 {
	wide := float64(f)
	if size := math.Abs(wide); size >= 1e-3 && size < 1e6 {
		scale := 1.0
		for size*scale < 1e5 {
			scale *= 10
		}
		if short := math.Round(wide*scale) / scale; float32(short) == f { // no two numbers of six digits share a float32
			return short
		}
	}
	var text [24]byte
	wide, _ = strconv.ParseFloat(value.View(strconv.AppendFloat(text[:0], wide, 'e', -1, 32)), 64)
	return wide
}

// appendText writes a scalar in full, with no quotes.
func (v *Value) appendText(dst []byte) ([]byte, error) {
	switch v.Node.Kind {
	case Boolean:
		return strconv.AppendBool(dst, v.Int != 0), nil
	case Integer:
		return value.AppendInt(dst, v.Int), nil
	case Unsigned:
		return strconv.AppendUint(dst, uint64(v.Int), 10), nil
	case Float32, Float64:
		return value.AppendDouble(dst, v.float()), nil
	case Bytes:
		return base64.StdEncoding.AppendEncode(dst, v.Text), nil
	case UUID:
		for _, part := range [...][]byte{v.Text[:4], v.Text[4:6], v.Text[6:8], v.Text[8:10]} {
			dst = append(hex.AppendEncode(dst, part), '-')
		}
		return hex.AppendEncode(dst, v.Text[10:]), nil
	case Enum:
		if v.Text == nil {
			return value.AppendInt(dst, v.Int), nil
		}
	case Decimal:
		return appendDecimal(dst, v.Text, v.Int)
	case Timestamp, LocalTimestamp, Date, TimeOfDay:
		return v.appendTime(dst)
	case Duration:
		if v.More != 0 {
			dst = append(value.AppendInt(dst, v.More), " months "...)
		}
		return value.AppendInterval(dst, v.Int), nil
	}
	return append(dst, v.Text...), nil
}

func (v *Value) appendTime(dst []byte) ([]byte, error) {
	millis, nanos, err := v.split()
	if err != nil {
		return dst, err
	}
	start := len(dst)
	dst = value.AppendTime(dst, millis)
	dst = dst[:len(dst)-len("Z")]
	switch v.Node.Kind {
	case Date:
		return dst[:start+len("2025-03-10")], nil
	case TimeOfDay:
		if dst = append(dst[:start], dst[start+len("1970-01-01T"):]...); millis == day {
			copy(dst[start:], "24")
		}
	}
	for ; nanos != 0; nanos = nanos % 1000 * 1000 {
		n := nanos / 1000
		dst = append(dst, '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10))
	}
	if v.Node.Kind == Timestamp {
		dst = append(dst, 'Z')
	}
	return dst, nil
}
