package schemarow

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

var (
	errInexact   = errors.New("a floating-point number would change it; write it as a BIGINT")
	errNotBase64 = errors.New("it is not base64")
	errNotUUID   = errors.New("it is not a UUID")
	errNoSymbol  = errors.New("the enum has no such symbol")
	errNotDate   = errors.New("it is not the start of a day")
	errNotNull   = errors.New("it is not NULL")
)

// scalar adds a value that is not NULL to the tape.
func (s *Shaper) scalar(b *binding, in input) (err error) {
	v := s.tape.Add(b.node)
	if b.node.Kind == JSONText {
		v.Text = s.json(in)
		return nil
	}
	c, row := in.column, in.row
	if c == nil || c.Type.Nested() {
		c, row, err = &s.source, 0, s.readScalar(b, s.json(in))
	}
	if err == nil {
		err = s.convert(b, v, c, row)
	}
	if n := b.node; err == nil && n.Narrow && (n.Kind == Unsigned && uint64(v.Int) > math.MaxUint32 || n.Kind != Unsigned && v.Int != int64(int32(v.Int))) {
		err = value.ErrOutOfRange
	} else if err == nil && n.Fixed && (n.Kind == Bytes && len(v.Text) != n.Size || len(v.Text) > n.Size) {
		err = fmt.Errorf("it has %d bytes, where the schema has %d", len(v.Text), n.Size)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written as %s: %w", excerpt(s.json(in)), b.node.Name, err)
	}
	return nil
}

// readScalar puts JSON in the source column: as its own type if that is known, and otherwise as text.
func (s *Shaper) readScalar(b *binding, raw []byte) error {
	if b.scalar != nil {
		s.source.Reset(b.from, 1)
		return b.scalar.Convert(raw, &s.source, 0)
	}
	if raw[0] == '"' {
		raw = jsonrow.Unquote(raw, &s.text)
	} else if (raw[0] == '{' || raw[0] == '[') && (b.node.Kind != String || b.from == value.Unknown) {
		return errors.New("it is an array or an object")
	}
	s.source.Reset(value.String, 1)
	return s.source.Parse(0, raw, nil)
}

// as returns a row as another type, if its text converts with nothing lost.
func (s *Shaper) as(t value.Type, c *value.Column, row int) (*value.Column, int, error) {
	if c.Type == t {
		return c, row, nil
	}
	s.target.Reset(t, 1)
	return &s.target, 0, s.target.Parse(0, s.textOf(c, row), &s.times)
}

func (s *Shaper) textOf(c *value.Column, row int) []byte {
	if c.Type == value.String {
		return c.Text(row)
	}
	s.text = c.AppendText(s.text[:0], row)
	return s.text
}

func (s *Shaper) convert(b *binding, v *Value, c *value.Column, row int) (err error) {
	n, start := b.node, len(s.arena)
	switch n.Kind {
	case Null:
		return errNotNull
	case Boolean:
		c, row, err = s.as(value.Boolean, c, row)
		v.Int = c.Ints[row]
	case Integer:
		v.Int, err = s.integer(c, row)
	case Unsigned:
		v.Int, err = s.unsigned(c, row)
	case Float32, Float64:
		return s.float(v, c, row)
	case String:
		if c.Type == value.String && c != &s.source {
			v.Text = c.Text(row)
			return nil
		}
		s.arena = c.AppendText(s.arena, row)
	case Bytes:
		if s.arena, err = base64.StdEncoding.AppendDecode(s.arena, c.Text(row)); err != nil {
			return errNotBase64
		}
	case UUID:
		for part := range bytes.SplitSeq(c.Text(row), []byte("-")) {
			if s.arena, err = hex.AppendDecode(s.arena, part); err != nil {
				return errNotUUID
			}
		}
		if len(s.arena)-start != 16 {
			return errNotUUID
		}
	case Enum:
		var known bool
		if v.Int, known = b.symbols[string(s.textOf(c, row))]; known {
			return nil
		} else if v.Int, err = s.integer(c, row); err != nil || !n.Numbered {
			return errNoSymbol
		}
	case Decimal:
		err = s.decimal(b, v, c, row)
	default:
		return s.time(v, c, row)
	}
	v.Text = s.arena[start:]
	return err
}

func (s *Shaper) integer(c *value.Column, row int) (_ int64, err error) {
	if c.Type != value.Timestamp && c.Type != value.Interval && (c.Type != value.Number || c.IsFloat[row]) {
		c, row, err = s.as(value.Bigint, c, row)
	}
	return c.Ints[row], err
}

func (s *Shaper) unsigned(c *value.Column, row int) (int64, error) {
	if n, err := s.integer(c, row); err == nil && n >= 0 {
		return n, nil
	} else if err == nil {
		return 0, value.ErrOutOfRange
	}
	c, row, err := s.as(unsignedType, c, row)
	if err == nil && c.Decimals[row].Hi != 0 {
		err = value.ErrOutOfRange
	}
	return int64(c.Decimals[row].Lo), err
}

// float rounds a fraction, but no integer.
func (s *Shaper) float(v *Value, c *value.Column, row int) (err error) {
	if c.Type == value.String {
		if c, row, err = s.as(value.Number, c, row); err != nil {
			return err
		}
	}
	f := c.Float(row)
	if v.Int = int64(math.Float64bits(f)); v.Node.Kind == Float32 {
		narrow := float32(f)
		if math.IsInf(float64(narrow), 0) && !math.IsInf(f, 0) {
			return value.ErrOutOfRange
		}
		f, v.Int = float64(narrow), int64(math.Float32bits(narrow))
	}
	if !c.HoldsFloat(row) && c.Type.Kind() != value.DecimalKind {
		if n, ok := value.WholeFloat(f); (!ok || n != c.Ints[row]) && !s.printsAs(v, c.Ints[row]) {
			return errInexact
		}
	}
	return nil
}

// printsAs reports whether a float's shortest digits are those of an integer.
func (s *Shaper) printsAs(v *Value, n int64) bool {
	s.text = value.AppendDouble(s.text[:0], v.float())
	printed, err := value.ParseBigint(s.text)
	return err == nil && printed == n
}

func (s *Shaper) decimal(b *binding, v *Value, c *value.Column, row int) (err error) {
	t, ok := c.Type, true
	if n := v.Node; n.Precision > 0 {
		t, ok = b.to, n.Scale <= value.MaxDigits
	} else if t.Kind() != value.DecimalKind {
		t, ok = value.DecimalTypeOf(s.textOf(c, row))
	}
	if !ok {
		return fmt.Errorf("it is not a number of at most %d digits", value.MaxDigits)
	}
	c, row, err = s.as(t, c, row)
	s.arena, v.Int = appendDigits(s.arena, c.Decimals[row]), int64(t.Scale())
	return err
}

func (s *Shaper) time(v *Value, c *value.Column, row int) (err error) {
	n := v.Node
	if n.Numbered && c.Type != value.Timestamp && c.Type != value.Interval {
		if v.Int, err = s.integer(c, row); err == nil || c.Type != value.String {
			return err
		}
	}
	var millis, nanos int64
	var text []byte
	if c.Type == value.String {
		text, nanos = s.cutNanos(c.Text(row))
	}
	switch {
	case c.Type == value.Timestamp || c.Type == value.Interval:
		millis = c.Ints[row]
	case n.Kind == Duration || n.Kind == TimeOfDay:
		v.More, millis, err = value.ParseInterval(value.View(text))
	case text != nil:
		millis, err = s.times.Parse(text)
	default:
		millis, err = s.times.Parse(s.textOf(c, row))
	}
	if err != nil {
		return err
	}
	if n.Kind == LocalTimestamp || n.Kind == Date {
		_, offset := time.UnixMilli(millis).In(cmp.Or(s.times.Zone, time.UTC)).Zone()
		millis += int64(offset) * 1000
	}
	return v.setTime(millis, nanos)
}

func (v *Value) setTime(millis, nanos int64) error {
	switch n := v.Node; {
	case n.Kind == Duration:
		v.Int = millis
	case n.Kind == Date:
		if v.Int = millis / day; millis%day != 0 {
			return errNotDate
		}
	case n.Kind == TimeOfDay && (v.More != 0 || millis < 0 || millis > day):
		return errTimeOfDay
	default:
		each := Millis / n.Unit
		if v.Int, v.More = millis*each+nanos/n.Unit, nanos%n.Unit; value.FloorDiv(v.Int, each) != millis {
			return value.ErrOutOfRange
		}
	}
	return nil
}

// cutNanos takes out the digits of a written time that are finer than a millisecond.
func (s *Shaper) cutNanos(text []byte) (rest []byte, nanos int64) {
	point := bytes.LastIndexByte(text, '.')
	if point < 3 || text[point-3] != ':' {
		return text, 0
	}
	end := point + 1
	for place := int64(1e8); end < len(text) && text[end]-'0' <= 9; end, place = end+1, place/10 {
		nanos += int64(text[end]-'0') * place
	}
	s.text = append(append(s.text[:0], text[:min(end, point+4)]...), text[end:]...)
	return s.text, nanos % Millis
}
