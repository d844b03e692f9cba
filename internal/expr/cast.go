package expr

import (
	"bytes"
	"math"
	"strconv"

	"github.com/weir/weir/internal/jsonrow"
	"github.com/weir/weir/internal/value"
)

// Castable reports whether CAST leads from one type to the other.
func Castable(from, to value.Type) bool {
	switch {
	case from == to, from == value.Unknown, from == value.String, to == value.String, from == value.JSON, to == value.JSON:
		return true
	case from.Nested() && to.Nested():
		return (from.Kind() == value.ArrayKind) == (to.Kind() == value.ArrayKind)
	case from.Numeric():
		return to.Numeric() || to == value.Timestamp || to == value.Boolean
	}
	return from == value.Boolean && to.Numeric()
}

// caster converts values of one type to another.
type caster struct {
	// lossless refuses to round to a BIGINT or a DECIMAL, or to make a STRING of an array or an object.
	lossless  bool
	converter *jsonrow.Converter
	times     value.TimeReader
	text      []byte
}

func newCast(from, to value.Type, lossless bool) Kernel {
	k := &caster{lossless: lossless, converter: jsonrow.NewConverter(to, value.TimeReader{})}
	convert := k.number
	switch {
	case from.Nested() && (from == value.JSON || to != value.String):
		convert = k.fromJSON
	case from == value.String:
		convert = k.fromString
	case to.Textual():
		convert = k.toText
	}
	return func(c *Operands, row int) error { return convert(c.Args[0], c.Out, row) }
}

func (k *caster) toText(in, out *value.Column, row int) error {
	if out.Type == value.JSON {
		k.text = in.AppendJSON(k.text[:0], row)
		return k.converter.SetPart(k.text, out, row)
	}
	start := len(out.Bytes)
	out.Bytes = in.AppendText(out.Bytes, row)
	out.SealText(row, start)
	return nil
}

func (k *caster) fromJSON(in, out *value.Column, row int) error {
	switch text := in.Text(row); {
	case k.lossless, out.Type.Nested():
	case text[0] == '"':
		return k.parse(jsonrow.Unquote(text, &k.text), out, row)
	case out.Type == value.String:
		out.SetText(row, text)
		return nil
	case (text[0] == '-' || text[0]-'0' <= 9) && (out.Type == value.Bigint || out.Type.Kind() == value.DecimalKind):
		return k.round(text, out, row)
	}
	return k.converter.Convert(in.Text(row), out, row)
}

func (k *caster) fromString(in, out *value.Column, row int) error {
	if !out.Type.Nested() {
		return k.parse(in.Text(row), out, row)
	}
	raw, err := jsonrow.Check(in.Text(row))
	if err != nil {
		return err
	}
	return k.converter.Convert(raw, out, row)
}

// truthWords are the spellings of a BOOLEAN that only CAST takes.
var truthWords = [...]struct {
	word  string
	truth bool
}{{"t", true}, {"y", true}, {"yes", true}, {"on", true}, {"f", false}, {"n", false}, {"no", false}, {"off", false}}

func (k *caster) parse(text []byte, out *value.Column, row int) error {
	switch out.Type.Kind() {
	case value.DecimalKind:
		return k.round(text, out, row)
	case value.BooleanKind:
		for _, w := range truthWords {
			if bytes.EqualFold(bytes.TrimSpace(text), []byte(w.word)) {
				out.SetBool(row, w.truth)
				return nil
			}
		}
	}
	return out.Parse(row, text, &k.times)
}

var wholeDecimal = value.DecimalOf(value.MaxDigits, 0)

// round reads a number as a BIGINT or a DECIMAL.
func (k *caster) round(text []byte, out *value.Column, row int) error {
	t := out.Type
	if t == value.Bigint {
		t = wholeDecimal
	}
	x, exact, err := value.ParseDecimal(text, t)
	if err != nil {
		return err
	}
	return k.setDigits(x, exact, out, row)
}

// setDigits sets a BIGINT or a DECIMAL to a number that has its scale.
func (k *caster) setDigits(x value.Int128, exact bool, out *value.Column, row int) error {
	n, narrow := x.Int64()
	switch whole := out.Type == value.Bigint; {
	case !exact && k.lossless && whole:
		return value.ErrFraction
	case !exact && k.lossless:
		return value.ErrScale
	case whole && narrow:
		out.SetInt(row, n)
	case !whole && x.Fits(out.Type.Precision()):
		out.SetDecimal(row, x)
	default:
		return value.ErrOutOfRange
	}
	return nil
}

// number converts a number or a BOOLEAN to a type that is not held as text.
func (k *caster) number(in, out *value.Column, row int) error {
	switch isFloat := in.HoldsFloat(row); {
	case out.Type == value.Double:
		out.SetFloat(row, in.Float(row))
	case out.Type == value.Boolean:
		out.SetBool(row, in.Float(row) != 0)
	case out.Type == value.Number && isFloat:
		out.SetNumberFloat(row, in.Floats[row])
	case out.Type == value.Number && in.Type.Kind() != value.DecimalKind:
		out.SetNumberInt(row, in.Ints[row])
	case out.Type == value.Number, out.Type == value.Timestamp:
		k.text = in.AppendText(k.text[:0], row)
		return out.Parse(row, k.text, &k.times)
	case isFloat:
		return k.fromFloat(in, out, row)
	default:
		places := out.Type.Scale() - in.Type.Scale()
		x, ok := in.Digits(row).Shift(places, value.HalfAway)
		if !ok {
			return value.ErrOutOfRange
		}
		back, _ := x.Shift(-places, value.HalfAway)
		return k.setDigits(x, back == in.Digits(row), out, row)
	}
	return nil
}

func (k *caster) fromFloat(in, out *value.Column, row int) error {
	f := in.Floats[row]
	if out.Type != value.Bigint {
		k.text = strconv.AppendFloat(k.text[:0], f, 'e', -1, 64)
		return k.round(k.text, out, row)
	}
	rounded := math.Round(f)
	if in.Type == value.Double {
		rounded = math.RoundToEven(f) // as PostgreSQL has it
	}
	n, ok := value.WholeFloat(rounded)
	if !ok {
		return value.ErrOutOfRange
	}
	return k.setDigits(value.Int128Of(n), rounded == f, out, row)
}
